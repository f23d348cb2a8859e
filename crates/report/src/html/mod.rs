//! A self-contained HTML page with the verdicts, and a step-by-step viewer for each counterexample.
//!
//! The page has no script, so it also works on CI services that forbid scripts. The steps of a trace
//! are a group of radio buttons, and the style sheet displays the frame of the selected one.

mod state_diagram;
mod trace_viewer;

use itertools::Itertools;
use maud::{DOCTYPE, Html, html};
use stabcheck_results::{Counterexample, PropertyId, Report, Status};
use stabcheck_source::ColourMode;

use crate::format::{collapse_source, format_location, strip_styles};
use crate::markup::serialize_markup;
use crate::sentences::describe_gate_result;
use crate::text;

const STYLE_SHEET: &str = include_str!("style.css");

/// Renders the report of `check`, or the reports of all checks of `ci`.
pub fn render_reports(reports: &[Report]) -> String {
    let counterexamples = Report::list_counterexamples(reports);
    let title = reports.iter().exactly_one().map_or("stabcheck", |report| &report.title);
    serialize_markup(html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta http-equiv="Content-Security-Policy"
                content="default-src 'none'; style-src 'unsafe-inline'";
            meta name="viewport" content="width=device-width";
            title { (title) }
            style { (Html::from_already_escaped_const(STYLE_SHEET)) }
            h1 { (title) }
            p { (strip_styles(&text::render_summary(reports)).trim_end()) }
            (render_verdict_table(reports, &counterexamples))
            @for report in reports.iter().flat_map(Report::split_by_faults) {
                @if report.rows.len() > 1 {
                    details {
                        summary { (report.title) ", case by case" }
                        pre { (strip_styles(&text::render_verdict_tables(&report))) }
                    }
                }
            }
            @for report in reports {
                @for diagnostic in report.diagnostics.iter().chain(&report.policy_violations) {
                    pre.diagnostic { (diagnostic.render(&report.sources, ColourMode::Plain)) }
                }
            }
            @for (trace_index, counterexample) in counterexamples.iter().enumerate() {
                (trace_viewer::render_section(counterexample, trace_index))
            }
        }
    })
}

/// Renders one row for each property. The row of a failing property links to its counterexample.
fn render_verdict_table(reports: &[Report], counterexamples: &[Counterexample]) -> Html {
    let render_row = |report: &Report, id: PropertyId| {
        let (property, description) = (&report[id], describe_gate_result(report, id));
        let trace_index = (counterexamples.iter())
            .position(|counterexample| std::ptr::eq(counterexample.property, property));
        let claim = collapse_source(report.sources.get_slice(property.span));
        html! {
            tr {
                td { (render_badge(report.get_gate_status(id))) }
                @if reports.len() > 1 { td { (report.title) } }
                td { code title=(claim) { (property.name) } }
                td {
                    @match trace_index {
                        Some(index) => { a href={ "#trace-" (index) } { (description) } }
                        None => { (description) }
                    }
                }
                td.muted { (format_location(&report.sources, property.name_span)) }
            }
        }
    };
    html! {
        table {
            @for report in reports {
                @for property in report.property_ids() { (render_row(report, property)) }
            }
        }
    }
}

fn render_badge(status: Status) -> Html {
    let (class, label) = match status {
        Status::Met => ("good", "ok"),
        Status::Undecided => ("warning", "unknown"),
        Status::Unmet | Status::InvalidInput | Status::Internal => ("bad", "failed"),
    };
    html! { span.badge.(class) { (label) } }
}
