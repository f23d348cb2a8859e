//! The JSON report of `check` and `ci`.

use serde::ser::{Serialize, SerializeSeq, Serializer};
use stabcheck_results::json::{
    CheckDocument, DiagnosticRecord, PropertyRecord, SeverityName, VERSION, VerdictName,
};
use stabcheck_results::{ConvergencePart, PropertyId, PropertyOutcome, Report, ResultRow};
use stabcheck_source::{Diagnostic, Severity, Sources};

use super::trace::build_counterexample_record;
use super::{build_record_if_unknown, serialize_document};
use crate::rule::Rule;
use crate::sentences::summarize_failure;

/// Renders the report of `check`, or the reports of all checks of `ci`.
pub fn render_reports(reports: &[Report]) -> String {
    let results = LazyRecords(reports);
    let diagnostics = reports.iter().flat_map(|report| {
        let diagnostics = report.diagnostics.iter();
        let violations = report.policy_violations.iter();
        diagnostics
            .map(|diagnostic| (Rule::from_severity(diagnostic.severity), diagnostic))
            .chain(violations.map(|violation| (Rule::PolicyViolation, violation)))
            .map(|(rule, diagnostic)| build_diagnostic_record(&report.sources, rule, diagnostic))
    });
    let diagnostics = diagnostics.collect();
    let mut outcomes =
        reports.iter().flat_map(|report| &report.rows).flat_map(|row| &*row.outcomes);
    let constrained = outcomes.any(|outcome| outcome.result.is_constrained());
    serialize_document(&CheckDocument { version: VERSION, constrained, results, diagnostics })
}

/// Serializes the results of reports one record at a time, as a family can have 300,000 rows.
struct LazyRecords<'a>(&'a [Report]);

impl Serialize for LazyRecords<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sequence = serializer.serialize_seq(None)?;
        for report in self.0.iter().flat_map(Report::split_by_faults) {
            for row in &report.rows {
                for property in report.property_ids() {
                    sequence.serialize_element(&build_property_record(&report, row, property))?;
                }
            }
        }
        sequence.end()
    }
}

fn build_property_record(report: &Report, row: &ResultRow, id: PropertyId) -> PropertyRecord {
    let (property, outcome @ PropertyOutcome { result, .. }) = (&report[id], &row[id]);
    let parts =
        result.parts.iter().map(|(part, verdict)| (get_part_key(*part).into(), verdict.into()));
    PropertyRecord {
        property: property.name.clone(),
        configuration: (&row.configuration).into(),
        verdict: (&result.verdict).into(),
        expected: VerdictName::from_is_failing(property.expect_fails),
        engine: result.engine.into(),
        symmetry: result.symmetry.as_ref().map(Into::into),
        seconds: result.time.as_secs_f64(),
        states: result.covered_state_count.as_ref().map(ToString::to_string),
        parts: parts.collect(),
        constrained: result.is_constrained(),
        note: result.note.as_ref().map(ToString::to_string),
        same_shape_as: row.representative_graph.clone(),
        check: report.title.clone(),
        overrides: report.overrides,
        location: report.sources.locate_span(property.name_span).into(),
        unknown: build_record_if_unknown(&result.verdict),
        trace: outcome.get_counterexample().or(outcome.get_witness()).map(|(failure, model)| {
            build_counterexample_record(model, &report.sources, failure, summarize_failure(failure))
        }),
    }
}

fn get_part_key(part: ConvergencePart) -> &'static str {
    match part {
        ConvergencePart::SourceClosed => "source_closed",
        ConvergencePart::TargetClosed => "target_closed",
        ConvergencePart::Arrives => "arrives",
        ConvergencePart::Silent => "silent",
        ConvergencePart::InTime => "in_time",
    }
}

fn build_diagnostic_record(
    sources: &Sources,
    rule: Rule,
    diagnostic: &Diagnostic,
) -> DiagnosticRecord {
    let is_warning = diagnostic.severity == Severity::Warning;
    let location = diagnostic.labels.first().map(|label| sources.locate_span(label.span));
    DiagnosticRecord {
        severity: if is_warning { SeverityName::Warning } else { SeverityName::Error },
        rule: rule.get_id().into(),
        message: diagnostic.message.clone(),
        file: location.map(|location| location.file.into()),
        line: location.map(|location| location.line),
    }
}
