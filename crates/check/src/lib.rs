//! Decides properties and computes measurements, through the engine interface.
//!
//! [`Checker`] is the entry point. Each algorithm is written once, as operations on sets of states.
//!
//! Invariant: this crate depends on no engine and on no output format. Verdicts, counts and traces
//! are the same on every engine and for any thread count.

mod checker;
mod cut_steps;
mod error;
mod instrument;
mod knowledge;
mod measure;
mod portfolio;
mod property;
mod refinement;
mod runtime_errors;
mod start_states;
mod temporal;
mod trace;
mod vacuity;

pub use checker::Checker;
use error::{CheckError, CheckResult};
pub use measure::{CostMetric, MeasurementQuery};
