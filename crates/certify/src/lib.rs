//! Traces, and their validation by replay on the reference interpreter.
//!
//! Invariant: `stabcheck-model` is the only workspace crate that this crate depends on. A bug in an
//! engine or in the automaton construction therefore cannot affect the validation of its output.

mod counterexample;
mod reachability;
mod refinement;
mod replay;
mod required_steps;
mod temporal;
mod trace;

pub use counterexample::{validate_counterexample, validate_counterexample_after_faults};
pub use reachability::validate_witness;
pub use refinement::list_liveness_obligations;
pub use replay::{FairnessWitness, TraceMismatch};
pub use required_steps::RequiredSteps;
pub use temporal::{KnowledgeOracle, TraceEvaluator};
pub use trace::Trace;
