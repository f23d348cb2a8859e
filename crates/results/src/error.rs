//! The errors of a spec that only a search detects.

use stabcheck_certify::Trace;
use stabcheck_model::{RuntimeError, State};
use stabcheck_source::Span;

/// An error of the spec, which prevents a verdict.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SpecError {
    /// A state that the property covers raises a runtime error.
    #[error("{}", error.message)]
    Runtime {
        /// The error.
        error: Box<RuntimeError>,
        /// A shortest path from a start state to the state that raises the error.
        trace: Trace,
    },
    /// No state satisfies the start predicate with this source range.
    #[error("there is no start state")]
    NoStartState(Span),
    /// The property uses a construct that cannot be checked.
    #[error("{reason}")]
    Unsupported {
        /// The error message.
        reason: String,
        /// The source range of the construct.
        span: Span,
    },
    /// A bug in stabcheck, such as a counterexample that fails validation.
    #[error("internal error: {0}")]
    Internal(String),
}

impl SpecError {
    /// Returns the state that raises the error, if it is a runtime error.
    pub fn get_error_state(&self) -> Option<&State> {
        match self {
            SpecError::Runtime { trace, .. } => Some(trace.last()),
            _ => None,
        }
    }
}
