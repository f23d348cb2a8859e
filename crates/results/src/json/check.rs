//! The document of `check` and `ci`.

use serde::{Deserialize, Serialize};

use super::{
    ConfigurationRecord, LocationRecord, OrderedMap, SymmetryRecord, TraceRecord, UnknownRecord,
    VerdictName,
};
use crate::HeaderOverrides;

/// The document of `check` and `ci`. `Results` is a sequence of [`PropertyRecord`]s, which a writer
/// can produce lazily.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckDocument<Results = Vec<PropertyRecord>> {
    pub version: u32,
    /// Whether any result is constrained.
    #[serde(default)]
    pub constrained: bool,
    pub results: Results,
    #[serde(default)]
    pub diagnostics: Vec<DiagnosticRecord>,
}

/// The result of one property in one configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PropertyRecord {
    pub property: String,
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
    #[serde(default)]
    pub verdict: VerdictName,
    #[serde(default)]
    pub expected: VerdictName,
    #[serde(default)]
    pub engine: String,
    #[serde(default)]
    pub symmetry: Option<SymmetryRecord>,
    #[serde(default)]
    pub seconds: f64,
    pub states: Option<String>,
    #[serde(default)]
    pub parts: OrderedMap<VerdictName>,
    pub note: Option<String>,
    #[serde(default)]
    pub constrained: bool,
    pub same_shape_as: Option<String>,
    #[serde(default)]
    pub check: String,
    pub overrides: HeaderOverrides,
    #[serde(flatten)]
    pub location: LocationRecord,
    #[serde(flatten)]
    pub unknown: Option<UnknownRecord>,
    pub trace: Option<TraceRecord>,
}

/// A warning, an error or a policy violation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DiagnosticRecord {
    pub severity: SeverityName,
    pub rule: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// Whether a diagnostic affects the exit code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeverityName {
    Warning,
    #[default]
    Error,
}
