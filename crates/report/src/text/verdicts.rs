//! The text report of `check`.

use itertools::Itertools;
use stabcheck_results::{ConvergencePart, PropertyResult, Report, ResultRow, Status, Verdict};

use super::verdict_table::{format_verdict_cell, render_table_notes, render_verdict_tables};
use super::{render_counterexample, render_summary};
use crate::format::{
    BOLD_STYLE, DIM_STYLE, FAILURE_STYLE, apply_style, format_duration, format_large_count,
    format_location, format_title, format_unknown_reason,
};
use crate::sentences::{describe_symmetry, summarize_failure};
use crate::table::align_columns;

/// Selects the counterexamples to render.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceSelection {
    /// Those to properties that are not marked `expect fails`.
    Unexpected,
    /// Those to all properties.
    All,
}

/// Renders the verdicts, then the counterexamples that `traces` selects, the witnesses and the totals.
/// The verdicts are a list for one configuration, and a table for several.
pub fn render_report(report: &Report, traces: TraceSelection) -> String {
    let title = format_title(&report.title);
    let scheduling = apply_style(DIM_STYLE, format!("({})", report.scheduling));
    let mut sections = Vec::new();
    for part in report.split_by_faults() {
        sections.extend(match &part.rows[..] {
            [] => return String::new(),
            [row] => vec![
                format!("{title} on {}  {scheduling}\n", row.configuration),
                render_verdict_list(&part, row),
            ],
            _ => vec![
                format!("{title}  {scheduling}\n"),
                render_verdict_tables(&part),
                render_table_notes(&part),
            ],
        });
    }
    sections.extend(render_failures(report, traces));
    let witnesses = report.property_ids().filter_map(|id| report.find_witness(id));
    sections.extend(witnesses.map(|witness| render_counterexample(&witness)));
    sections.push(render_summary(std::slice::from_ref(report)));
    sections.iter().filter(|section| !section.is_empty()).join("\n")
}

/// Renders the counterexamples that `traces` selects, and a line for each property that holds
/// although it is marked `expect fails`.
pub(super) fn render_failures(
    report: &Report,
    traces: TraceSelection,
) -> impl Iterator<Item = String> {
    report.property_ids().filter_map(move |id| {
        let property = &report[id];
        let render_trace = || report.find_counterexample(id).as_ref().map(render_counterexample);
        match (report.standing(id), property.expect_fails) {
            (Status::Unmet, true) => Some(format!(
                "{}  {} is marked `expect fails`, but nothing refutes it    {}\n",
                apply_style(FAILURE_STYLE, "HOLDS"),
                apply_style(BOLD_STYLE, &property.name),
                apply_style(DIM_STYLE, format_location(&report.sources, property.name_span))
            )),
            (Status::Unmet, false) => render_trace(),
            (Status::Met, true) if traces == TraceSelection::All => render_trace(),
            _ => None,
        }
    })
}

/// Renders the verdict, the engine, the time and the details of each property in `row`.
fn render_verdict_list(report: &Report, row: &ResultRow) -> String {
    let mut lines = Vec::new();
    for id in report.property_ids() {
        let (property, result) = (&report[id], &row[id].result);
        let (headline, parts) = match &result.verdict {
            Verdict::Holds => {
                let state_count = result.covered_state_count.iter();
                let state_count = state_count.map(|count| format_large_count(count, "state"));
                let witness = result.witness.as_deref().map(summarize_failure);
                (
                    state_count.chain(describe_convergence_parts(result)).chain(witness).join("; "),
                    None,
                )
            }
            Verdict::Fails(failure) => {
                let expected = if property.expect_fails { "as expected: " } else { "" };
                let headline = format!("{expected}{}", summarize_failure(failure));
                (headline, describe_convergence_parts(result))
            }
            Verdict::Unknown(reason) => (format_unknown_reason(reason), None),
        };
        // A check that a limit prevented from starting has no time.
        let time =
            (!result.time.is_zero()).then(|| apply_style(DIM_STYLE, format_duration(result.time)));
        lines.push(vec![
            format_verdict_cell(&result.verdict, property, report.standing(id)),
            property.name.clone(),
            apply_style(DIM_STYLE, result.engine),
            time.unwrap_or_default(),
            headline,
        ]);
        let symmetry =
            result.symmetry.as_ref().map(|order| apply_style(DIM_STYLE, describe_symmetry(order)));
        for detail in
            parts.into_iter().chain(result.note.as_ref().map(ToString::to_string)).chain(symmetry)
        {
            lines.push(["", "", "", "", &detail].map(String::from).into());
        }
    }
    align_columns("  ", &lines)
}

/// Describes the verdict on each part of a convergence property. Returns `None` for other properties.
fn describe_convergence_parts(result: &PropertyResult) -> Option<String> {
    let describe_part = |(part, verdict): &(ConvergencePart, Verdict)| {
        let (holds_text, fails_text) = match part {
            ConvergencePart::SourceClosed => ("source closed", "source NOT closed"),
            ConvergencePart::TargetClosed => ("target closed", "target NOT closed"),
            ConvergencePart::Arrives => ("reached", "NOT reached"),
            ConvergencePart::Silent => ("silent", "NOT silent"),
            ConvergencePart::InTime => ("in time", "NOT in time"),
        };
        match verdict {
            Verdict::Holds => holds_text.to_owned(),
            Verdict::Fails(_) => fails_text.to_owned(),
            Verdict::Unknown(_) => format!("unknown whether {holds_text}"),
        }
    };
    (!result.parts.is_empty()).then(|| result.parts.iter().map(describe_part).join(", "))
}
