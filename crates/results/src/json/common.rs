//! The records that the documents of several commands contain.

use serde::{Deserialize, Serialize};
use stabcheck_budget::{Progress, StopReason};
use stabcheck_source::SourceLocation;

use super::{OrderedMap, SafeU64};
use crate::{Configuration, SymmetryOrder, Verdict};

/// A [`Configuration`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigurationRecord {
    pub graph: String,
    pub processes: Option<usize>,
    pub set: OrderedMap<String>,
    pub faults: Option<u32>,
}

impl From<&Configuration> for ConfigurationRecord {
    fn from(configuration: &Configuration) -> Self {
        Self {
            graph: configuration.graph.clone(),
            processes: configuration.process_count,
            set: configuration.settings.iter().cloned().collect(),
            faults: configuration.fault_count,
        }
    }
}

/// A line of a source file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocationRecord {
    pub file: String,
    pub line: usize,
}

impl From<SourceLocation<'_>> for LocationRecord {
    fn from(location: SourceLocation<'_>) -> Self {
        Self { file: location.file.to_owned(), line: location.line }
    }
}

/// A [`Verdict`] without its evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VerdictName {
    Holds,
    Fails,
    #[default]
    Unknown,
}

impl VerdictName {
    /// Returns the name of a decided verdict.
    pub fn from_is_failing(is_failing: bool) -> Self {
        if is_failing { Self::Fails } else { Self::Holds }
    }
}

impl From<&Verdict> for VerdictName {
    fn from(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Holds,
            Verdict::Fails(_) => Self::Fails,
            Verdict::Unknown(_) => Self::Unknown,
        }
    }
}

/// The engine and the time of a [`QueryResult`](crate::QueryResult).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EngineRecord {
    pub engine: String,
    #[serde(default)]
    pub symmetry: Option<SymmetryRecord>,
    pub seconds: f64,
    /// [`VerdictName::Unknown`] if the query is undecided, and otherwise absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<VerdictName>,
    #[serde(flatten)]
    pub unknown: Option<UnknownRecord>,
}

/// A [`SymmetryOrder`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymmetryRecord {
    pub processes: String,
    pub values: String,
}

impl From<&SymmetryOrder> for SymmetryRecord {
    fn from(order: &SymmetryOrder) -> Self {
        Self { processes: order.process_count.to_string(), values: order.value_count.to_string() }
    }
}

/// The reason why a result is [`Undecided`](crate::Undecided).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnknownRecord {
    pub stop: StopName,
    pub reason: String,
    pub progress: ProgressRecord,
}

/// The category of a [`StopReason`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopName {
    Timeout,
    Interrupted,
    Memory,
    Unfit,
}

impl From<&StopReason> for StopName {
    fn from(stop: &StopReason) -> Self {
        match stop {
            StopReason::Timeout => Self::Timeout,
            StopReason::Interrupted => Self::Interrupted,
            StopReason::MemoryLimit(_) => Self::Memory,
            StopReason::Unsupported(_)
            | StopReason::Inconclusive(_)
            | StopReason::Io(_)
            | StopReason::HostLost(_) => Self::Unfit,
        }
    }
}

/// The [`Progress`] of a stopped search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgressRecord {
    pub states: String,
    pub levels: SafeU64,
    pub passes: SafeU64,
}

impl From<Progress> for ProgressRecord {
    fn from(Progress { states, levels, passes }: Progress) -> Self {
        Self { states: states.to_string(), levels: SafeU64(levels), passes: SafeU64(passes) }
    }
}
