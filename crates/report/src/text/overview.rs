//! The text report of `ci`: one table for all its checks.

use itertools::Itertools;
use stabcheck_results::{PropertyId, Report, Status};
use stabcheck_source::escape_unprintable;

use super::render_summary;
use super::verdicts::{TraceSelection, render_failures};
use crate::format::{
    DIM_STYLE, FAILURE_STYLE, SUCCESS_STYLE, WARNING_STYLE, apply_style, format_count,
    format_location, format_time_suffix,
};
use crate::sentences::{describe_gate_result, describe_scope};
use crate::table::align_columns;

/// With more properties than this in total, those of a check that are met share a row.
const MAX_LISTED_PROPERTIES: usize = 40;

/// Renders a row for each property, then the unexpected counterexamples, and then the totals.
pub fn render_overview(reports: &[Report]) -> String {
    let property_count: usize = reports.iter().map(|report| report.properties.len()).sum();
    let mut rows = Vec::new();
    for report in reports {
        let (listed, grouped): (Vec<_>, Vec<_>) = report.property_ids().partition(|&property| {
            property_count <= MAX_LISTED_PROPERTIES
                || report.get_gate_status(property) != Status::Met
        });
        // The properties that faults affect were checked in other configurations than the rest.
        let (unaffected, affected): (Vec<_>, Vec<_>) =
            grouped.into_iter().partition(|&property| report.ignores_fault_count(property));
        rows.extend(
            [affected, unaffected].iter().filter_map(|group| render_group_row(report, group)),
        );
        rows.extend(listed.into_iter().map(|property| render_property_row(report, property)));
        rows.extend(render_error_rows(report));
    }
    let failures =
        reports.iter().flat_map(|report| render_failures(report, TraceSelection::Unexpected));
    itertools::chain!([align_columns("  ", &rows)], failures, [render_summary(reports)]).join("\n")
}

/// Renders one row for `properties`, which are met and have the same configurations. Returns `None`
/// if `properties` is empty.
fn render_group_row(report: &Report, properties: &[PropertyId]) -> Option<Vec<String>> {
    let scope = describe_scope(report, *properties.first()?);
    let time = properties.iter().map(|&property| report.get_property_time(property)).sum();
    let detail = format!("as expected on {scope}  {}", format_time_suffix(time));
    Some(render_row(report, Status::Met, format_count(properties.len(), "property"), detail))
}

fn render_property_row(report: &Report, id: PropertyId) -> Vec<String> {
    let location = apply_style(DIM_STYLE, format_location(&report.sources, report[id].name_span));
    let detail = format!("{}  {location}", escape_unprintable(&describe_gate_result(report, id)));
    render_row(report, report.get_gate_status(id), report[id].name.clone(), detail)
}

/// Renders the first diagnostic of each severity except warnings, and each policy violation that
/// belongs to no property.
fn render_error_rows(report: &Report) -> impl Iterator<Item = Vec<String>> {
    let diagnostics = report.diagnostics.iter().unique_by(|diagnostic| diagnostic.severity);
    let errors = diagnostics.map(|diagnostic| (diagnostic.severity.into(), diagnostic));
    let violations =
        report.iter_policy_violations(None).map(|violation| (Status::Unmet, violation));
    errors.chain(violations).filter(|&(status, _)| status != Status::Met).map(|(status, error)| {
        render_row(report, status, String::new(), escape_unprintable(&error.message))
    })
}

fn render_row(report: &Report, status: Status, subject: String, detail: String) -> Vec<String> {
    let label = match status {
        Status::Met => apply_style(SUCCESS_STYLE, "ok"),
        Status::Undecided => apply_style(WARNING_STYLE, "unknown"),
        Status::Unmet => apply_style(FAILURE_STYLE, "FAILED"),
        Status::InvalidInput | Status::Internal => apply_style(FAILURE_STYLE, "ERROR"),
    };
    vec![label, escape_unprintable(&report.title), subject, detail]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stabcheck_results::{
        Configuration, PropertyInfo, PropertyOutcome, PropertyResult, ResultRow, Verdict,
    };
    use stabcheck_source::{Sources, Span};

    use super::*;
    use crate::format::strip_styles;

    #[test]
    fn grouped_rows_have_fault_counts_only_for_affected_properties() {
        let mut sources = Sources::default();
        let span = Span { file: sources.add_file("s.gc", ""), start: 0, end: 0 };
        let properties = (0..=MAX_LISTED_PROPERTIES).map(|index| PropertyInfo {
            name: format!("p{index}"),
            name_span: span,
            span,
            expect_fails: false,
            is_affected_by_faults: index == 0,
        });
        let outcome = PropertyOutcome { result: PropertyResult::new(Verdict::Holds), model: None };
        let rows = [1, 2].map(|fault_count| ResultRow {
            configuration: Configuration {
                graph: "ring:3".into(),
                fault_count: Some(fault_count),
                ..Configuration::default()
            },
            outcomes: vec![outcome.clone(); MAX_LISTED_PROPERTIES + 1].into(),
            representative_graph: None,
        });
        let report = Report {
            title: "s.gc".into(),
            sources: Arc::new(sources),
            properties: properties.collect(),
            rows: rows.into(),
            ..Report::default()
        };
        assert_eq!(
            strip_styles(&render_overview(&[report])).lines().take(2).collect_vec(),
            [
                "  ok  s.gc  1 property     as expected on ring:3 faults=1 and ring:3 faults=2  (0.0 ms)",
                "  ok  s.gc  40 properties  as expected on ring:3  (0.0 ms)",
            ]
        );
    }
}
