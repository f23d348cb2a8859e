//! The document of `mutate`.

use serde::{Deserialize, Serialize};

use super::LocationRecord;

/// The document of `mutate`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MutationDocument {
    pub version: u32,
    pub changes: usize,
    pub survivors: usize,
    pub results: Vec<MutantRecord>,
}

/// A [`MutantResult`](crate::MutantResult).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MutantRecord {
    pub change: String,
    #[serde(flatten)]
    pub location: LocationRecord,
    pub outcome: MutantOutcomeName,
    pub by: Option<String>,
    pub on: Option<String>,
}

/// A [`MutantVerdict`](crate::MutantVerdict) without its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MutantOutcomeName {
    Caught,
    Unknown,
    Survives,
}
