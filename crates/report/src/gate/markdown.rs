//! A step summary in GitHub's Markdown. User-supplied text occurs only in code spans and code blocks.

use itertools::Itertools;
use stabcheck_results::{Report, Status};
use stabcheck_source::escape_unprintable;

use super::alert::Alert;
use crate::format::{format_count, strip_styles};
use crate::sentences::describe_gate_result;
use crate::text;

/// GitHub rejects a step summary above 1 MiB. The rest is for the table header and omission notes.
const MAX_CONTENT_BYTES: usize = (1 << 20) - 1024;

/// Renders the totals, the alerts, and a table of all properties of `reports`, in at most 1 MiB.
pub fn render_markdown(reports: &[Report]) -> String {
    let status = Status::combine_all(reports.iter().map(Report::status));
    let mut page = format!(
        "## {} stabcheck\n\n{}\n",
        get_status_icon(status),
        strip_styles(&text::render_summary(reports))
    );
    // Warnings come last, so that they are the first to be omitted.
    let alerts = Alert::iter_all(reports).sorted_by_key(|alert| alert.status == Status::Met);
    let sections = alerts.map(|alert| {
        let text = if alert.evidence.is_empty() { &alert.message } else { &alert.evidence };
        let (title, delimiter) = (format_code_span(&alert.report.title), make_fence(text, 3));
        let heading = format!(
            "### {} {} in {title}",
            get_status_icon(alert.status),
            format_code_span(alert.rule.get_id())
        );
        format!("{heading}\n\n{delimiter}text\n{}\n{delimiter}\n\n", text.trim_end())
    });
    append_within_limit(&mut page, sections, MAX_CONTENT_BYTES / 4 * 3, "message");

    page += "| | Check | Property | Result |\n|---|---|---|---|\n";
    let rows = reports.iter().flat_map(|report| {
        report.property_ids().map(|property| {
            let cells =
                [&report.title, &report[property].name, &describe_gate_result(report, property)];
            let cells = cells.map(|cell| format_code_span(cell).replace('|', "\\|")).join(" | ");
            format!("| {} | {cells} |\n", get_status_icon(report.get_gate_status(property)))
        })
    });
    append_within_limit(&mut page, rows, MAX_CONTENT_BYTES, "row");
    page
}

/// Appends each of `blocks` that keeps `page` within `max_bytes`, and then the count of the others.
fn append_within_limit(
    page: &mut String,
    blocks: impl Iterator<Item = String>,
    max_bytes: usize,
    block_noun: &str,
) {
    let mut omitted_count = 0;
    for block in blocks {
        if page.len() + block.len() <= max_bytes {
            *page += &block;
        } else {
            omitted_count += 1;
        }
    }
    if omitted_count > 0 {
        *page += &format!(
            "\nOmitted to stay within 1 MiB: {}.\n\n",
            format_count(omitted_count, block_noun)
        );
    }
}

fn get_status_icon(status: Status) -> &'static str {
    match status {
        Status::Met => "✅",
        Status::Undecided => "❔",
        Status::Unmet | Status::InvalidInput | Status::Internal => "❌",
    }
}

fn format_code_span(text: &str) -> String {
    let (delimiter, padding) = (make_fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{delimiter}{padding}{}{padding}{delimiter}", escape_unprintable(text))
}

/// Returns at least `min_length` backticks, and more than the longest run of backticks in `text`.
fn make_fence(text: &str, min_length: usize) -> String {
    let backtick_runs = text.chars().dedup_with_count().filter(|&(_, character)| character == '`');
    "`".repeat(backtick_runs.map(|(length, _)| length + 1).fold(min_length, usize::max))
}
