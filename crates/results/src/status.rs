//! The overall status of a command, which determines its exit code.

use stabcheck_source::Severity;

use crate::QueryResult;

/// The status of a command or of one property. Variants are ordered by severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// Every result is decided, and is the one that the spec expects.
    #[default]
    Met,
    /// At least one result is unknown.
    Undecided,
    /// At least one result differs from the one that the spec expects.
    Unmet,
    /// The spec, a graph or an option is invalid.
    InvalidInput,
    /// An internal error: a bug in stabcheck.
    Internal,
}

impl Status {
    /// Returns the most severe of `statuses`, or [`Status::Met`] if there are none.
    pub fn combine_all(statuses: impl IntoIterator<Item = Status>) -> Self {
        statuses.into_iter().max().unwrap_or_default()
    }

    /// Returns the exit code of a command with this status.
    pub fn to_exit_code(self) -> u8 {
        match self {
            Status::Met => 0,
            Status::Unmet => 1,
            Status::InvalidInput => 2,
            Status::Undecided => 3,
            Status::Internal => 4,
        }
    }

    pub(crate) fn from_query_result<T>(result: &QueryResult<T>) -> Self {
        if result.value.is_ok() { Status::Met } else { Status::Undecided }
    }
}

impl From<Severity> for Status {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Internal => Status::Internal,
            Severity::Error => Status::InvalidInput,
            Severity::Undecided => Status::Undecided,
            Severity::Warning => Status::Met,
        }
    }
}
