//! Grounding: translates a checked spec and a graph into a model without quantifiers.
//!
//! A partial evaluator does the translation. An expression that depends only on constants and the
//! graph becomes a constant, and any other becomes an expression over the codes of variables. Each
//! runtime error becomes a separate condition on the state.
//!
//! Invariant: this crate never explores the state space.

mod bag_conflicts;
mod claim;
mod declare;
mod environment;
mod eval;
mod grounded;
mod grounding;
pub mod limits;
mod sweep;
mod symmetry;
mod value;
mod variables;

pub use grounded::GroundedSpec;
pub use grounding::{Grounding, GroundingOptions};
pub use sweep::{ConstantSettings, Sweep};
pub use symmetry::ignores_ids;

/// Grounding stops at the first error. Only atomicity violations are accumulated.
type Result<T> = std::result::Result<T, Box<stabcheck_source::Diagnostic>>;

fn create_error(
    message: impl Into<String>,
    span: stabcheck_source::Span,
) -> stabcheck_source::Diagnostic {
    stabcheck_source::Diagnostic::error(message).with_label(span, "")
}
