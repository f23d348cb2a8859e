//! The worst case of each metric for each number of processes.

use std::collections::BTreeMap;

use num_rational::Rational64;

use crate::{Configuration, CostReport, MeasurementReport};

/// The maximum of one metric over several configurations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorstCase<'a, T> {
    /// The maximum, or `None` if the metric is unbounded.
    pub value: Option<T>,
    /// The first configuration that attains it.
    pub configuration: &'a Configuration,
}

/// The worst cases of the configurations that have the same number of processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeSummary<'a, T> {
    /// The number of processes.
    pub process_count: usize,
    /// The number of configurations.
    pub case_count: usize,
    /// The number of undecided configurations. If it is positive, each maximum is a lower bound.
    pub undecided_count: usize,
    /// The name and the worst case of each metric that some configuration has.
    pub worst_cases: Vec<(&'static str, WorstCase<'a, T>)>,
}

impl MeasurementReport {
    /// Returns the worst time in each unit for each number of processes, in ascending order.
    pub fn summarize_by_size(&self) -> Vec<SizeSummary<'_, u64>> {
        summarize_cases(self.rows.iter().map(|row| {
            let measurement =
                row.result.value.as_ref().ok().filter(|_| row.get_unknown_reason().is_none());
            let max_times = measurement.map(|measurement| measurement.max_times.iter());
            let metrics = max_times.map(|times| times.map(|&(unit, time)| (unit.get_name(), time)));
            (&row.configuration, metrics)
        }))
    }
}

impl CostReport {
    /// Returns the maximum cost, named `most`, for each number of processes, in ascending order.
    pub fn summarize_by_size(&self) -> Vec<SizeSummary<'_, Rational64>> {
        summarize_cases(self.rows.iter().map(|row| {
            let range = row.result.value.as_ref().ok();
            (&row.configuration, range.map(|range| range.map(|range| ("most", range.max))))
        }))
    }
}

/// Each of `cases` has the name and the value of each metric, or `None` if it is undecided.
fn summarize_cases<'a, T: Copy + Ord>(
    cases: impl Iterator<
        Item = (&'a Configuration, Option<impl IntoIterator<Item = (&'static str, Option<T>)>>),
    >,
) -> Vec<SizeSummary<'a, T>> {
    let mut summaries = BTreeMap::new();
    for (configuration, metrics) in cases {
        let Some(process_count) = configuration.process_count else { continue };
        let summary = summaries.entry(process_count).or_insert_with(|| SizeSummary {
            process_count,
            case_count: 0,
            undecided_count: 0,
            worst_cases: Vec::new(),
        });
        summary.case_count += 1;
        summary.undecided_count += usize::from(metrics.is_none());
        for (name, value) in metrics.into_iter().flatten() {
            let case = WorstCase { value, configuration };
            let to_sort_key = |value: Option<T>| (value.is_none(), value);
            match summary.worst_cases.iter_mut().find(|(other, _)| *other == name) {
                Some((_, worst)) if to_sort_key(value) > to_sort_key(worst.value) => *worst = case,
                Some(_) => {}
                None => summary.worst_cases.push((name, case)),
            }
        }
    }
    summaries.into_values().collect()
}
