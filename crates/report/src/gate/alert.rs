//! The messages that all CI formats contain.

use stabcheck_results::{Counterexample, PropertyId, Report, Status};
use stabcheck_source::{ColourMode, Diagnostic, Span};

use crate::format::strip_styles;
use crate::rule::Rule;
use crate::sentences::describe_verdict;
use crate::text;

/// The maximum size of [`Alert::evidence`]. CI services truncate or reject long messages.
const MAX_EVIDENCE_BYTES: usize = 16 << 10;

/// A property that is not met, a diagnostic, or a policy violation.
pub(super) struct Alert<'a> {
    pub report: &'a Report,
    pub rule: Rule<'a>,
    /// The status that the alert causes. That of a warning is [`Status::Met`].
    pub status: Status,
    /// A one-line description.
    pub message: String,
    /// The counterexample or the source lines, without ANSI styles. It can be empty.
    pub evidence: String,
    pub span: Option<Span>,
    pub counterexample: Option<Counterexample<'a>>,
}

impl<'a> Alert<'a> {
    /// Iterates over all alerts of `reports`.
    pub fn iter_all(reports: &'a [Report]) -> impl Iterator<Item = Self> {
        reports.iter().flat_map(|report| {
            let violations = report.policy_violations.iter();
            itertools::chain!(
                report.property_ids().filter_map(|property| Self::from_property(report, property)),
                report
                    .diagnostics
                    .iter()
                    .map(|diagnostic| Self::from_diagnostic(report, diagnostic)),
                violations.map(|violation| Self::from_policy_violation(report, violation)),
            )
        })
    }

    /// Returns `None` if the property `id` has its expected verdict.
    pub fn from_property(report: &'a Report, id: PropertyId) -> Option<Self> {
        let (property, status) = (&report[id], report.standing(id));
        (status != Status::Met).then(|| {
            let counterexample = report.find_counterexample(id);
            let evidence = counterexample.as_ref().map(text::render_counterexample);
            Self {
                report,
                rule: Rule::Property(&property.name),
                status,
                message: format!("{} {}", property.name, describe_verdict(report, id)),
                evidence: elide_middle(
                    strip_styles(&evidence.unwrap_or_default()),
                    MAX_EVIDENCE_BYTES,
                ),
                span: Some(property.name_span),
                counterexample,
            }
        })
    }

    pub fn from_diagnostic(report: &'a Report, diagnostic: &Diagnostic) -> Self {
        // The value of an option is also a source, with the option as its name.
        let is_in_file = |span: &Span| !report.sources.get_name(span.file).starts_with("--");
        Self {
            report,
            rule: Rule::from_severity(diagnostic.severity),
            status: diagnostic.severity.into(),
            message: diagnostic.message.clone(),
            evidence: elide_middle(
                diagnostic.render(&report.sources, ColourMode::Plain),
                MAX_EVIDENCE_BYTES,
            ),
            span: diagnostic.labels.iter().map(|label| label.span).find(is_in_file),
            counterexample: None,
        }
    }

    pub fn from_policy_violation(report: &'a Report, violation: &Diagnostic) -> Self {
        let alert = Self::from_diagnostic(report, violation);
        Self { rule: Rule::PolicyViolation, status: Status::Unmet, ..alert }
    }

    /// Returns the severity, in the spelling of both SARIF and GitHub Actions.
    pub fn get_level(&self) -> &'static str {
        if self.status == Status::Met { "warning" } else { "error" }
    }

    /// Formats the message and the evidence as two paragraphs.
    pub fn format_full_text(&self) -> String {
        format!("{}\n\n{}", self.message, self.evidence).trim_end().to_owned()
    }
}

/// Replaces the middle of `text` with a marker, so that it has at most `max_bytes`.
///
/// The start of a counterexample names the property, and its end names the false conjunct.
pub(super) fn elide_middle(mut text: String, max_bytes: usize) -> String {
    const MARKER: &str = "\n…\n";
    if text.len() > max_bytes {
        let head_end = text.floor_char_boundary(max_bytes / 4);
        let tail_start =
            text.ceil_char_boundary(text.len() - (max_bytes - head_end - MARKER.len()));
        text.replace_range(head_end..tail_start, MARKER);
    }
    text
}
