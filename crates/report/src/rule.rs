//! The rule ids that JSON and the CI formats attach to each message.

use stabcheck_source::Severity;

/// The category of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rule<'a> {
    /// The property with this name is unknown, or does not have its expected verdict.
    Property(&'a str),
    InternalError,
    SpecError,
    LimitReached,
    SpecWarning,
    PolicyViolation,
}

impl<'a> Rule<'a> {
    /// Returns the rule of a diagnostic that is not a policy violation.
    pub fn from_severity(severity: Severity) -> Self {
        match severity {
            Severity::Internal => Self::InternalError,
            Severity::Error => Self::SpecError,
            Severity::Undecided => Self::LimitReached,
            Severity::Warning => Self::SpecWarning,
        }
    }

    /// Returns the id. The fixed ids contain `-`, so no property's name collides with one.
    pub fn get_id(self) -> &'a str {
        match self {
            Self::Property(name) => name,
            Self::InternalError => "internal-error",
            Self::SpecError => "spec-error",
            Self::LimitReached => "limit-reached",
            Self::SpecWarning => "spec-warning",
            Self::PolicyViolation => "gate-objection",
        }
    }
}
