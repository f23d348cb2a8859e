//! The errors that end a query on one engine.

use stabcheck_engine::StopReason;
use stabcheck_results::SpecError;

/// The reason why a query on one engine has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CheckError {
    /// The engine reached a limit. Another engine may succeed.
    #[error(transparent)]
    Stopped(#[from] StopReason),
    /// The spec has an error, which every engine would report.
    #[error(transparent)]
    Spec(#[from] SpecError),
}

/// The result of a query on one engine.
pub type CheckResult<T> = Result<T, CheckError>;
