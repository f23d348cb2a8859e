//! The document of `simulate`.

use serde::{Deserialize, Serialize};

use super::{ConfigurationRecord, SafeU64, TraceRecord, UnknownRecord};
use crate::{HeaderOverrides, MeanEstimate, MonitorResult};

/// The document of `simulate`. Reports of stabcheck 0.1.0 have no `overrides`, `max_steps`,
/// `bursts_per_run` or `every`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SimulationDocument {
    pub version: u32,
    pub daemon: String,
    pub overrides: Option<HeaderOverrides>,
    pub seed: SafeU64,
    pub from: String,
    pub to: Option<String>,
    pub max_steps: Option<SafeU64>,
    pub bursts_per_run: Option<SafeU64>,
    pub every: Option<SafeU64>,
    /// Whether any result is constrained.
    #[serde(default)]
    pub constrained: bool,
    pub results: Vec<SimulationRecord>,
}

/// A [`SimulationRow`](crate::SimulationRow).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SimulationRecord {
    /// Its `faults` is the number of processes that each burst corrupts.
    #[serde(flatten)]
    pub configuration: ConfigurationRecord,
    pub runs: SafeU64,
    #[serde(default)]
    pub steps: SafeU64,
    #[serde(default)]
    pub actions: SafeU64,
    pub bursts: SafeU64,
    #[serde(default)]
    pub ended: SafeU64,
    /// Whether the constraint cut a step that a run drew.
    #[serde(default)]
    pub constrained: bool,
    #[serde(default)]
    pub seconds: f64,
    pub convergence: Option<ConvergenceRecord>,
    pub recovery: Option<ConvergenceRecord>,
    pub availability: Option<f64>,
    #[serde(default)]
    pub counts: Vec<EventRecord>,
    pub delay: Option<DistributionRecord>,
    #[serde(default)]
    pub properties: Vec<MonitorRecord>,
    #[serde(flatten)]
    pub unknown: Option<UnknownRecord>,
}

/// [`ConvergenceStats`](crate::ConvergenceStats).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConvergenceRecord {
    pub arrived: SafeU64,
    pub stuck: SafeU64,
    pub unfinished: SafeU64,
    pub cut_short: SafeU64,
    pub steps: Option<DistributionRecord>,
    pub rounds: Option<DistributionRecord>,
    pub moves: Option<DistributionRecord>,
}

/// The [`EventCounts`](crate::EventCounts) of the event whose source text is `count`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EventRecord {
    pub count: String,
    pub occurrences: Option<DistributionRecord>,
    pub steps_each: Option<EstimateRecord>,
    pub rounds_each: Option<EstimateRecord>,
    pub gaps: Option<DistributionRecord>,
}

/// A [`Distribution`](crate::Distribution) with at least one sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DistributionRecord {
    #[serde(flatten)]
    pub estimate: EstimateRecord,
    pub min: SafeU64,
    pub median: SafeU64,
    pub p90: SafeU64,
    pub p99: SafeU64,
    pub max: SafeU64,
    /// Pairs of a value and its frequency.
    pub histogram: Vec<(SafeU64, SafeU64)>,
}

/// A [`MeanEstimate`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EstimateRecord {
    pub mean: f64,
    pub error: Option<f64>,
}

impl From<MeanEstimate> for EstimateRecord {
    fn from(MeanEstimate { mean, standard_error }: MeanEstimate) -> Self {
        Self { mean, error: standard_error }
    }
}

/// The [`MonitorResult`] of one property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MonitorRecord {
    pub property: String,
    #[serde(default)]
    pub seen: MonitorResultName,
    #[serde(default)]
    pub expect_fails: bool,
    pub trace: Option<ViolationRecord>,
}

/// A [`MonitorResult`] without its violation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MonitorResultName {
    Fails,
    NoViolation,
    NeverApplied,
    #[default]
    NotWatched,
}

impl From<&MonitorResult> for MonitorResultName {
    fn from(result: &MonitorResult) -> Self {
        match result {
            MonitorResult::Violated(_) => Self::Fails,
            MonitorResult::NoViolation => Self::NoViolation,
            MonitorResult::NeverApplied => Self::NeverApplied,
            MonitorResult::NotMonitored => Self::NotWatched,
        }
    }
}

/// A [`Violation`](crate::Violation).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViolationRecord {
    #[serde(flatten)]
    pub tail: TraceRecord,
    #[serde(default)]
    pub run: SafeU64,
    pub steps_before: SafeU64,
}
