//! The table of the worst cases for each number of processes.

use std::fmt::Display;

use itertools::Itertools;
use stabcheck_results::SizeSummary;

use crate::format::format_number;
use crate::table::render_table;

/// Renders one row for each of `summaries`. Returns `None` if the table of all cases has the same
/// information, because no size has several cases.
pub(super) fn render_worst_cases<T: Copy + Display>(
    summaries: &[SizeSummary<T>],
) -> Option<String> {
    let worst_cases = summaries.iter().flat_map(|summary| &summary.worst_cases);
    let metric_names = worst_cases.map(|(name, _)| *name).unique().collect_vec();
    if metric_names.is_empty() || summaries.iter().all(|summary| summary.case_count == 1) {
        return None;
    }
    let render_row = |summary: &SizeSummary<T>| {
        let mut case_count = format_number(summary.case_count);
        if summary.undecided_count > 0 {
            case_count += &format!(" ({} unknown)", format_number(summary.undecided_count));
        }
        let cells = metric_names.iter().flat_map(|name| {
            let Some((_, worst)) = summary.worst_cases.iter().find(|(other, _)| other == name)
            else {
                return Default::default();
            };
            let value = match worst.value {
                None => "no bound".into(),
                Some(value) if summary.undecided_count > 0 => format!("at least {value}"),
                Some(value) => value.to_string(),
            };
            [value, worst.configuration.to_string()]
        });
        [summary.process_count.to_string(), case_count].into_iter().chain(cells).collect()
    };
    let metric_headings = metric_names.iter().flat_map(|&name| [name, "on"]);
    let header = ["n", "cases"].into_iter().chain(metric_headings).collect_vec();
    let table = render_table(&header, summaries.iter().map(render_row));
    Some(format!("The worst case for each n:\n\n{table}"))
}
