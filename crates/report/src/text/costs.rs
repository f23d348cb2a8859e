//! The text report of `measure --per` and `measure --delay`.

use stabcheck_results::{CostKind, CostRange, CostReport, CostRow};
use stabcheck_source::escape_unprintable;

use super::metrics::{format_engine_usage, format_unknown_cell};
use super::worst_cases::render_worst_cases;
use crate::format::{collapse_source, format_title};
use crate::table::render_table;

/// Renders a table with the range of the cost in each configuration.
pub fn render_costs(report: &CostReport) -> String {
    let action = escape_unprintable(&report.action);
    let (metric, no_range_message) = match report.kind {
        CostKind::Delay => {
            (format!("the delay from {action} to a neighbour's"), "none causes a neighbour's")
        }
        CostKind::StepsPerOccurrence => {
            (format!("the steps for each {action}"), "no cycle runs it")
        }
    };
    let render_row =
        |CostRow { configuration, result, is_constrained }: &CostRow| match &result.value {
            Ok(Some(CostRange { min, max })) => vec![
                configuration.to_string(),
                min.to_string(),
                max.map_or("no bound".into(), |max| max.to_string()),
                format_engine_usage(result, *is_constrained),
            ],
            Ok(None) => vec![configuration.to_string(), no_range_message.into()],
            Err(reason) => vec![configuration.to_string(), format_unknown_cell(reason)],
        };
    let worst_cases = render_worst_cases(&report.summarize_by_size());
    format!(
        "{}: {metric}, from {}\n\n{}{}",
        format_title(&report.title),
        collapse_source(&report.start_predicate),
        render_table(&["graph", "least", "most", ""], report.rows.iter().map(render_row)),
        worst_cases.map(|table| format!("\n{table}")).unwrap_or_default()
    )
}
