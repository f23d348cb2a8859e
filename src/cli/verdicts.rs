//! The formats that `check` and `ci` write their verdicts in.

use stabcheck::report::{dot, gate, html, itf, json};
use stabcheck::{Report, Result, Status};
use stabcheck_results::Counterexample;

use super::output::{self, FormatArgs};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum VerdictFormat {
    #[default]
    Text,
    Json,
    Junit,
    Sarif,
    Github,
    Markdown,
    Html,
    Itf,
    Dot,
}

impl output::OutputFormat for VerdictFormat {
    fn is_line_oriented(self) -> bool {
        matches!(self, VerdictFormat::Text | VerdictFormat::Github)
    }
}

/// Prints the diagnostics of `reports`, and writes them in each format. `text` renders the
/// default format.
pub fn write_verdicts(
    formats: &FormatArgs<VerdictFormat>,
    reports: &[Report],
    render_text: impl Fn() -> String,
) -> Result<Status> {
    // A conflict that a read found is among the diagnostics too, and is printed only once.
    formats.register_outputs()?;
    for report in reports {
        output::print_diagnostics(&report.diagnostics, &report.sources);
        output::print_diagnostics(&report.policy_violations, &report.sources);
    }
    formats.write_reports(|format| {
        Ok(match format {
            VerdictFormat::Text => render_text(),
            VerdictFormat::Json => json::render_reports(reports),
            VerdictFormat::Junit => gate::render_junit(reports),
            VerdictFormat::Sarif => gate::render_sarif(reports),
            VerdictFormat::Github => gate::render_github(reports),
            VerdictFormat::Markdown => gate::render_markdown(reports),
            VerdictFormat::Html => html::render_reports(reports),
            VerdictFormat::Itf => render_first_counterexample(reports, itf::render_counterexample)
                .unwrap_or_else(itf::render_empty_trace),
            VerdictFormat::Dot => render_first_counterexample(reports, dot::render_counterexample)
                .unwrap_or_else(dot::render_empty_graph),
        })
    })?;
    Ok(Status::combine_all(reports.iter().map(Report::status)))
}

/// The first counterexample, for a format that holds one.
fn render_first_counterexample(
    reports: &[Report],
    render: fn(&Counterexample) -> String,
) -> Option<String> {
    let counterexamples = Report::list_counterexamples(reports);
    let first = counterexamples.first()?;
    if counterexamples.len() > 1 {
        let name = &first.property.name;
        output::print_stderr(&format!(
            "note: ITF and DOT hold one trace, here that of `{name}`; --property chooses"
        ));
    }
    Some(render(first))
}
