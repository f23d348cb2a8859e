//! The results of `simulate`.

mod distribution;
mod summary;

use std::sync::Arc;

pub use distribution::{Distribution, MeanEstimate};
use stabcheck_model::Model;
use stabcheck_semantics::Daemon;
use stabcheck_source::Sources;
pub use summary::{
    Availability, ConvergenceStats, DelayStats, EventCounts, EventSpan, MonitorResult,
    SimulationSummary, TailLocation, Violation,
};

use crate::{Configuration, HeaderOverrides, PropertyId, PropertyInfo, Status};

/// The results of simulating one spec.
#[derive(Clone, Debug)]
pub struct SimulationReport {
    /// The path of the spec.
    pub title: String,
    /// The daemon, after overrides.
    pub daemon: Daemon,
    /// The header declarations that options replaced.
    pub overrides: HeaderOverrides,
    /// The value of `--steps`.
    pub max_steps: Option<u64>,
    /// The seed of the random number generator.
    pub seed: u64,
    /// The source text of the start predicate.
    pub start_predicate: String,
    /// The source text of the target predicate.
    pub target_predicate: Option<String>,
    /// The injected transient faults.
    pub fault_injection: Option<FaultInjection>,
    /// The source text of each counted event.
    pub events: Vec<String>,
    /// The name of the action whose delays were measured.
    pub delay_action: Option<String>,
    /// The selected properties.
    pub properties: Vec<PropertyInfo>,
    /// The source texts that spans refer to.
    pub sources: Arc<Sources>,
    /// One row for each configuration, smallest graph first.
    pub rows: Vec<SimulationRow>,
}

impl SimulationReport {
    /// Returns [`Status::Unmet`] if a property without `expect fails` is violated, and otherwise
    /// [`Status::Undecided`] if a limit stopped the runs.
    pub fn get_status(&self) -> Status {
        Status::combine_all(self.rows.iter().map(|row| {
            let is_unmet = |(id, property): (PropertyId, &PropertyInfo)| {
                !property.expect_fails && row.get_violation(id).is_some()
            };
            if self.iter_properties().any(is_unmet) {
                Status::Unmet
            } else if row.summary.stop.is_some() {
                Status::Undecided
            } else {
                Status::Met
            }
        }))
    }

    /// Iterates over the properties, with their ids.
    pub fn iter_properties(&self) -> impl Iterator<Item = (PropertyId, &PropertyInfo)> {
        (0..).map(PropertyId::from).zip(&self.properties)
    }
}

/// The runs in one configuration.
#[derive(Clone, Debug)]
pub struct SimulationRow {
    /// The configuration.
    pub configuration: Configuration,
    /// The statistics of the runs. If no run started, its events and properties may be empty.
    pub summary: SimulationSummary,
    /// The model, if `summary` has a violation.
    pub model: Option<Arc<Model>>,
}

impl SimulationRow {
    /// Returns the result of monitoring `property`, or `None` if no run started.
    pub fn get_monitor_result(&self, property: PropertyId) -> Option<&MonitorResult> {
        self.summary.properties.get(property.index())
    }

    /// Returns the violation of `property`, and the model of its trace.
    pub fn get_violation(&self, property: PropertyId) -> Option<(&Violation, &Model)> {
        match self.get_monitor_result(property)? {
            MonitorResult::Violated(violation) => Some((violation, self.model.as_deref()?)),
            MonitorResult::NoViolation
            | MonitorResult::NeverApplied
            | MonitorResult::NotMonitored => None,
        }
    }
}

/// The size and the timing of bursts of transient faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultInjection {
    /// The number of processes that each burst corrupts.
    pub process_count: u32,
    /// The timing of the bursts.
    pub timing: FaultTiming,
}

/// The timing of bursts of transient faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultTiming {
    /// A burst occurs whenever a run reaches the target, up to this number of bursts.
    OnArrival(u64),
    /// Bursts occur with this period in steps, which is at least 1. Time also advances while no
    /// action is enabled.
    Periodic(u64),
}
