//! Tables of the verdicts in several configurations.

use std::collections::HashMap;

use itertools::{Itertools, izip};
use stabcheck_results::{PropertyId, PropertyInfo, Report, Status, Verdict};
use stabcheck_source::escape_unprintable;

use crate::format::{
    BOLD_STYLE, DIM_STYLE, FAILURE_STYLE, SUCCESS_STYLE, WARNING_STYLE, apply_style, format_count,
    format_first_of, format_list, format_number,
};
use crate::sentences::{describe_symmetry, describe_unknown_verdict};
use crate::table::{align_columns, get_display_width};

/// A table with more rows than this merges the rows that have the same verdicts.
const MAX_LISTED_ROWS: usize = 64;
/// A sweep with more settings than this has one row for each setting, instead of one column.
const MAX_SWEEP_COLUMNS: usize = 12;
/// A table that is wider than this is transposed, if that makes it narrower.
const PREFERRED_TABLE_WIDTH: usize = 100;

/// Formats one verdict on `property`, whose status over all configurations is `status`. A verdict
/// that causes [`Status::Unmet`] is in upper case.
pub(super) fn format_verdict_cell(
    verdict: &Verdict,
    property: &PropertyInfo,
    status: Status,
) -> String {
    match verdict {
        Verdict::Unknown(_) => apply_style(WARNING_STYLE, verdict),
        Verdict::Fails(_) if !property.expect_fails => apply_style(FAILURE_STYLE, "FAILS"),
        Verdict::Holds if property.expect_fails && status == Status::Unmet => {
            apply_style(FAILURE_STYLE, "HOLDS")
        }
        Verdict::Fails(_) => verdict.to_string(),
        Verdict::Holds => apply_style(SUCCESS_STYLE, verdict),
    }
}

/// Renders the verdicts of `report`. A small sweep over both graphs and settings has one table for
/// each property. Any other report has one table.
pub(crate) fn render_verdict_tables(report: &Report) -> String {
    let statuses = report.property_ids().map(|property| report.standing(property)).collect_vec();
    let cell_rows = report.rows.iter().map(|row| {
        izip!(&*row.outcomes, &report.properties, &statuses)
            .map(|(outcome, property, &status)| {
                format_verdict_cell(&outcome.result.verdict, property, status)
            })
            .collect_vec()
    });
    let cell_rows = cell_rows.collect_vec();
    render_sweep_tables(report, &cell_rows)
        .unwrap_or_else(|| render_single_table(report, &cell_rows))
}

/// Renders a table of graphs by settings for each property. `cell_rows` has the formatted verdicts
/// of each row of `report`. Returns `None` if there are too few or too many graphs or settings.
fn render_sweep_tables(report: &Report, cell_rows: &[Vec<String>]) -> Option<String> {
    let keys = (report.rows.iter())
        .map(|row| (&*row.configuration.graph, row.configuration.format_settings()))
        .collect_vec();
    let graphs = keys.iter().map(|&(graph, _)| graph).unique().collect_vec();
    let settings = keys.iter().map(|(_, setting)| setting.as_str()).unique().collect_vec();
    if !(2..=MAX_LISTED_ROWS).contains(&graphs.len())
        || !(2..=MAX_SWEEP_COLUMNS).contains(&settings.len())
    {
        return None;
    }
    let cells_by_key: HashMap<_, _> =
        keys.iter().map(|(graph, setting)| (*graph, setting.as_str())).zip(cell_rows).collect();
    let mut tables = report.property_ids().map(|property| {
        let name = apply_style(BOLD_STYLE, &report[property].name);
        let mut lines = vec![prepend_label(name, settings.iter().copied())];
        for &graph in &graphs {
            let cells = settings.iter().map(|&setting| {
                cells_by_key.get(&(graph, setting)).map_or("", |cells| &cells[property.index()])
            });
            lines.push(prepend_label(escape_unprintable(graph), cells));
        }
        align_columns("  ", &lines)
    });
    Some(tables.join("\n"))
}

/// Renders a table of configurations by properties, or its transpose. `cell_rows` has the formatted
/// verdicts of each row of `report`.
fn render_single_table(report: &Report, cell_rows: &[Vec<String>]) -> String {
    let names = report.properties.iter().map(|property| &property.name);
    let mut lines = vec![prepend_label(String::new(), names)];
    let rows = report.rows.iter().zip(cell_rows);
    if report.rows.len() <= MAX_LISTED_ROWS {
        lines.extend(rows.map(|(row, cells)| prepend_label(row.configuration.to_string(), cells)));
    } else {
        let row_counts = cell_rows.iter().counts();
        lines.extend(rows.unique_by(|&(_, cells)| cells).map(|(row, cells)| {
            prepend_label(format_first_of(&row.configuration, row_counts[cells] - 1), cells)
        }));
    }
    let transposed = (0..lines[0].len())
        .map(|column_index| lines.iter().map(|line| line[column_index].clone()).collect())
        .collect_vec();
    let get_table_width = |table: &String| {
        table.lines().map(get_display_width).fold(PREFERRED_TABLE_WIDTH, usize::max)
    };
    std::cmp::min_by_key(
        align_columns("  ", &lines),
        align_columns("  ", &transposed),
        get_table_width,
    )
}

fn prepend_label(label: String, cells: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    std::iter::once(label).chain(cells.into_iter().map(Into::into)).collect()
}

/// Renders the details that the tables omit: failure counts, the reasons for `unknown`, notes, and
/// the engines.
pub(super) fn render_table_notes(report: &Report) -> String {
    let mut lines = Vec::new();
    for property in report.property_ids() {
        let name = &report[property].name;
        let outcomes = report.rows.iter().map(|row| &row[property]);
        let failure_count = outcomes.clone().filter(|outcome| outcome.is_failure()).count();
        if failure_count > 0 && report.rows.len() > MAX_LISTED_ROWS {
            let total = format_count(report.rows.len(), "case");
            lines.push(format!("{name} fails in {} of {total}", format_number(failure_count)));
            lines.extend(describe_failures_by_size(report, property));
        }
        let unknown = describe_unknown_verdict(report, property);
        lines.extend(unknown.map(|description| format!("{name} {description}")));
        let notes = outcomes.filter_map(|outcome| outcome.result.note.as_ref()).unique();
        lines.extend(notes.map(|note| format!("{name}: {note}")));
    }
    let reused_count = report.rows.iter().filter(|row| row.representative_graph.is_some()).count();
    lines.extend(describe_isomorphic_cases(report.rows.len(), reused_count));
    let outcomes = report.rows.iter().flat_map(|row| &*row.outcomes);
    let symmetries = outcomes.clone().filter_map(|outcome| outcome.result.symmetry.as_ref());
    let largest_symmetry = symmetries.max_by_key(|order| &order.process_count * &order.value_count);
    let engines = outcomes.map(|outcome| outcome.result.engine).filter(|engine| !engine.is_empty());
    let engines = format_list(engines.unique().sorted());
    if !engines.is_empty() {
        lines.push(apply_style(DIM_STYLE, format!("Checked on {engines}.")));
    }
    lines.extend(
        largest_symmetry
            .map(|order| apply_style(DIM_STYLE, format!("Largest {}.", describe_symmetry(order)))),
    );
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

/// Describes, for each number of processes, in how many cases `property` fails and the first one.
fn describe_failures_by_size(report: &Report, property: PropertyId) -> Vec<String> {
    let groups = report.rows.chunk_by(|first, second| {
        first.configuration.process_count == second.configuration.process_count
    });
    let lines = groups.filter_map(|rows| {
        let mut failures = rows.iter().filter(|row| row[property].is_failure());
        let first = &failures.next()?.configuration;
        Some(format!(
            "  n = {}: {} of {}, first {first}",
            first.process_count?,
            format_number(1 + failures.count()),
            format_number(rows.len())
        ))
    });
    lines.collect()
}

/// Describes that `reused_count` of `total_count` results are those of an isomorphic graph. Returns
/// `None` if `reused_count` is 0.
pub(super) fn describe_isomorphic_cases(total_count: usize, reused_count: usize) -> Option<String> {
    (reused_count > 0).then(|| {
        format!(
            "Ids do not matter, so one graph of each shape stands for the rest: {} of {}.",
            format_number(total_count - reused_count),
            format_count(total_count, "case")
        )
    })
}
