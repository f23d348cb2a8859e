//! Random models, and the reference implementation for differential tests of the engines.
//!
//! Invariant: the reference computes every step with the interpreter and every fixpoint from its
//! definition, so it shares no optimization with an engine.

mod conformance;
mod random;
mod reference;

pub use conformance::{assert_conformance, assert_engine_conformance};
pub use random::{DAEMONS, ModelGenerator};
pub use reference::{ReferenceSpace, create_reference_engine, enumerate_states};

/// Returns the seeds `0..default_count`, or those of the variable `STABCHECK_SEEDS=FIRST..END`.
pub fn get_test_seeds(default_count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("STABCHECK_SEEDS") else { return 0..default_count };
    let parse_bound = |text: &str| text.parse().expect("STABCHECK_SEEDS is FIRST..END");
    let (first, end) = range.split_once("..").expect("STABCHECK_SEEDS is FIRST..END");
    parse_bound(first)..parse_bound(end)
}
