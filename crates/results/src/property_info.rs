//! The identity of a property within a report.

use stabcheck_source::Span;

/// An index into the `properties` of a [`Report`](crate::Report) or of a
/// [`SimulationReport`](crate::SimulationReport).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PropertyId(usize);

impl PropertyId {
    /// Returns the index.
    pub fn index(self) -> usize {
        self.0
    }
}

impl From<usize> for PropertyId {
    fn from(index: usize) -> Self {
        Self(index)
    }
}

/// The declaration of a property.
#[derive(Clone, Debug)]
pub struct PropertyInfo {
    /// The name.
    pub name: String,
    /// The source range of the name.
    pub name_span: Span,
    /// The source range of the claim.
    pub span: Span,
    /// Whether the property is marked `expect fails`.
    pub expect_fails: bool,
    /// Whether the verdict depends on
    /// [`Configuration::fault_count`](crate::Configuration::fault_count).
    pub is_affected_by_faults: bool,
}
