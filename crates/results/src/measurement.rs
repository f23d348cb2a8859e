//! The results of `measure --to`: convergence times.

use std::sync::Arc;

use num_bigint::BigUint;
use stabcheck_certify::Trace;
use stabcheck_model::{Model, TimeUnit};
use stabcheck_source::Sources;

use crate::{Configuration, Failure, QueryResult, Scheduling, Status, Undecided};

/// The time that computations from the start states take to reach a target.
#[derive(Clone, Debug, Default)]
pub struct Measurement {
    /// The number of start states.
    pub start_count: BigUint,
    /// The minimum number of steps, or `None` if no computation reaches the target.
    pub min_steps: Option<u64>,
    /// The maximum time in each unit that has been measured. `None` means unbounded.
    pub max_times: Vec<(TimeUnit, Option<u64>)>,
    /// The reason why a requested unit is missing from `max_times`.
    pub unknown_reason: Option<Undecided>,
    /// At index `n`, the number of start states whose worst case is `n` steps. Start states with an
    /// unbounded worst case are not counted.
    pub histogram: Vec<BigUint>,
    /// A computation with the maximum number of steps.
    pub worst_trace: Option<Trace>,
    /// A fair computation that never reaches the target.
    pub divergence: Option<Failure>,
    /// Whether the constraint cuts a step from a covered state.
    pub is_constrained: bool,
}

impl Measurement {
    /// Returns the maximum time in `unit` if it has been measured. `Some(None)` means unbounded.
    pub fn get_max_time(&self, unit: TimeUnit) -> Option<Option<u64>> {
        self.max_times.iter().find(|(other, _)| *other == unit).map(|&(_, max_time)| max_time)
    }
}

/// The measurement in one configuration.
#[derive(Clone, Debug)]
pub struct MeasurementRow {
    /// The configuration.
    pub configuration: Configuration,
    /// The measurement, or the reason why it is unknown.
    pub result: QueryResult<Measurement>,
    /// The model of the measurement's traces.
    pub model: Option<Arc<Model>>,
    /// The name of the isomorphic graph whose measurement this row reuses.
    pub representative_graph: Option<String>,
}

impl MeasurementRow {
    /// Whether the constraint cuts a step from a covered state.
    pub fn is_constrained(&self) -> bool {
        self.result.value.as_ref().is_ok_and(|measurement| measurement.is_constrained)
    }

    /// Returns the reason why some or all of the requested figures are unknown.
    pub fn get_unknown_reason(&self) -> Option<&Undecided> {
        self.result
            .value
            .as_ref()
            .map_or_else(Some, |measurement| measurement.unknown_reason.as_ref())
    }
}

/// The measurements of one spec.
#[derive(Clone, Debug)]
pub struct MeasurementReport {
    /// The path of the spec.
    pub title: String,
    /// The daemon and the fairness assumption.
    pub scheduling: Scheduling,
    /// The source text of the target predicate.
    pub target_predicate: String,
    /// The requested units, in the order steps, rounds, moves.
    pub units: Vec<TimeUnit>,
    /// The source texts that spans refer to.
    pub sources: Arc<Sources>,
    /// One row for each configuration, smallest graph first.
    pub rows: Vec<MeasurementRow>,
}

impl MeasurementReport {
    /// Returns [`Status::Undecided`] if any figure is unknown.
    pub fn get_status(&self) -> Status {
        let is_decided = self.rows.iter().all(|row| row.get_unknown_reason().is_none());
        if is_decided { Status::Met } else { Status::Undecided }
    }

    /// Returns the first row with the maximum time in `unit`, among those that have one.
    pub fn find_worst_row(&self, unit: TimeUnit) -> Option<(&MeasurementRow, &Measurement)> {
        let measured_rows = self.rows.iter().filter_map(|row| {
            let measurement = row.result.value.as_ref().ok()?;
            Some((measurement.get_max_time(unit)?.unwrap_or(u64::MAX), (row, measurement)))
        });
        measured_rows.rev().max_by_key(|&(max_time, _)| max_time).map(|(_, worst)| worst)
    }

    /// Returns the worst row in the first of [`Self::units`]. A report shows its details.
    pub fn find_primary_row(&self) -> Option<(&MeasurementRow, &Measurement)> {
        self.find_worst_row(*self.units.first()?)
    }
}
