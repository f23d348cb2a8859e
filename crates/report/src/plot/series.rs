//! Groups the rows of a measurement into the series of a line chart.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use stabcheck_model::TimeUnit;
use stabcheck_results::{Configuration, MeasurementReport};

/// Maps each x value to the maximum of a metric. `None` means unbounded.
pub(super) type Series = BTreeMap<u64, Option<u64>>;

/// The quantity on the x axis.
#[derive(Clone, Copy)]
pub(super) enum XAxis {
    ProcessCount,
    FaultCount,
}

impl XAxis {
    /// Selects the fault count if that varies in `report` and the process count does not.
    pub fn select(report: &MeasurementReport) -> Self {
        let rows = report.rows.iter();
        let is_size_fixed = rows.clone().map(|row| row.configuration.process_count).all_equal();
        let is_fault_count_fixed = rows.map(|row| row.configuration.fault_count).all_equal();
        if is_size_fixed && !is_fault_count_fixed { Self::FaultCount } else { Self::ProcessCount }
    }

    pub fn get_label(self) -> &'static str {
        match self {
            Self::ProcessCount => "processes",
            Self::FaultCount => "corrupted processes",
        }
    }
}

/// Returns one series of the time in `unit` for each topology and setting, by name. If some graph has no
/// named topology, each setting has one series, which is the maximum over all graphs.
pub(super) fn collect_series(
    report: &MeasurementReport,
    x_axis: XAxis,
    unit: TimeUnit,
) -> IndexMap<String, Series> {
    let are_all_named = report.rows.iter().all(|row| row.configuration.topology_name.is_some());
    let mut series_by_name = IndexMap::<_, Series>::new();
    for row in &report.rows {
        let Ok(measurement) = &row.result.value else { continue };
        let Some(max_time) = measurement.get_max_time(unit) else { continue };
        let topology_name = row.configuration.topology_name.filter(|_| are_all_named);
        let graph = topology_name.unwrap_or("the worst graph").into();
        let mut group = Configuration { graph, ..row.configuration.clone() };
        let x = match x_axis {
            XAxis::ProcessCount => group.process_count.map(|count| count as u64),
            XAxis::FaultCount => group.fault_count.take().map(u64::from),
        };
        let series = series_by_name.entry(group.to_string()).or_default();
        let max = series.entry(x.unwrap_or(0)).or_insert(Some(0));
        *max = max.zip(max_time).map(|(old, new)| old.max(new));
    }
    series_by_name
}
