//! The document of `replay`.

use serde::{Deserialize, Serialize};

use super::{ConfigurationRecord, TraceRecord, UnknownRecord, VerdictName};

/// The document of `replay`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplayDocument {
    pub version: u32,
    pub results: Vec<ReplayRecord>,
}

/// A [`ReplayResult`](crate::ReplayResult).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplayRecord {
    pub property: String,
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
    pub verdict: VerdictName,
    pub expected: VerdictName,
    pub counterexample: Option<bool>,
    pub step: Option<usize>,
    pub reason: Option<String>,
    pub recheck: Option<RecheckRecord>,
    pub notes: Vec<String>,
}

/// A [`Recheck`](crate::Recheck).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecheckRecord {
    pub scope: String,
    pub engine: String,
    pub seconds: f64,
    pub trace: Option<TraceRecord>,
    #[serde(flatten)]
    pub unknown: Option<UnknownRecord>,
}
