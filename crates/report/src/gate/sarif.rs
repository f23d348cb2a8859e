//! SARIF 2.1.0, which code scanning reads. A counterexample is a code flow through its actions.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use stabcheck_results::{Counterexample, Report, Status};
use stabcheck_source::{SourceLocation, Sources, Span};
use url::form_urlencoded::byte_serialize;

use super::alert::Alert;
use super::normalize_path;
use crate::json::serialize_document;
use crate::rule::Rule;

const SCHEMA_URL: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// The maximum number of actions in a code flow.
const MAX_FLOW_LENGTH: usize = 200;

/// Renders a log with one run, which has a result for each alert of `reports`.
pub fn render_sarif(reports: &[Report]) -> String {
    let alerts = Alert::iter_all(reports).collect_vec();
    let rules = alerts.iter().map(|alert| alert.rule).unique().map(encode_rule);
    let driver = json!({"name": "stabcheck", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec()});
    let status = Status::combine_all(reports.iter().map(Report::status));
    serialize_document(&json!({
        "$schema": SCHEMA_URL,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "invocations": [{"executionSuccessful": status < Status::InvalidInput, "exitCode": status.to_exit_code()}],
            "columnKind": "unicodeCodePoints",
            "results": alerts.iter().map(encode_result).collect_vec(),
        }],
    }))
}

/// GitHub requires all three texts for every rule.
fn encode_rule(rule: Rule) -> Value {
    let (summary, description, help) = match rule {
        Rule::InternalError => (
            "Internal error",
            "stabcheck found an inconsistency in its own computation, and gives no verdict.",
            "This is a bug in stabcheck. Report it with the spec and the command.",
        ),
        Rule::SpecError => (
            "Invalid input",
            "The spec, a graph or an option has an error, so the check gives no verdict.",
            "Correct the error that the message describes.",
        ),
        Rule::LimitReached => (
            "Limit reached",
            "A time limit, a memory limit or an interrupt ended the check before it had a result.",
            "Raise `timeout` or `memory`, or check smaller graphs.",
        ),
        Rule::SpecWarning => (
            "Warning",
            "The input is valid, but probably checks less than intended.",
            "Review the code that the message points to.",
        ),
        Rule::PolicyViolation => (
            "Gate policy violated",
            "The run differs from the baseline, or is vacuous while vacuity is denied.",
            "Revert the change. If it is intended, run `stabcheck ci --update-baseline`.",
        ),
        Rule::Property(name) => (
            &*format!("Property {name}"),
            "The property must be decided, with the verdict that the spec expects.",
            "Run `stabcheck check` with `--property` to see the verdict and any counterexample.",
        ),
    };
    json!({
        "id": rule.get_id(),
        "shortDescription": {"text": summary},
        "fullDescription": {"text": description},
        "help": {"text": help},
    })
}

fn encode_result(alert: &Alert) -> Value {
    let (report, sources) = (alert.report, &*alert.report.sources);
    // GitHub rejects the whole log if a result has no location. The first source is the spec.
    let location = alert.span.map_or_else(
        || {
            let file =
                sources.file_ids().next().map_or(&*report.title, |file| sources.get_name(file));
            let start = SourceLocation { file, line: 1, column: 1 };
            encode_region(start, start)
        },
        |span| encode_span(sources, span),
    );
    json!({
        "ruleId": alert.rule.get_id(),
        "level": alert.get_level(),
        "message": encode_message(&alert.format_full_text()),
        "locations": [{"physicalLocation": location}],
        "codeFlows": alert.counterexample.iter().filter_map(encode_code_flow).collect_vec(),
    })
}

/// Returns `None` if `counterexample` has no action, because a thread flow must not be empty.
fn encode_code_flow(counterexample: &Counterexample) -> Option<Value> {
    let Counterexample { report, failure, model, .. } = counterexample;
    let actions = (1..).zip(&failure.trace.steps).flat_map(|(step_number, step)| {
        step.0.iter().map(move |choice| (step_number, &model[choice.action]))
    });
    let locations = actions.take(MAX_FLOW_LENGTH).map(|(step_number, action)| {
        let (actor, name) = (action.format_actor(), action.format_local_name());
        json!({"location": {
            "physicalLocation": encode_span(&report.sources, action.span),
            "message": encode_message(&format!("step {step_number}: {actor} takes {name}")),
        }})
    });
    let locations = locations.collect_vec();
    (!locations.is_empty()).then(|| json!({"threadFlows": [{"locations": locations}]}))
}

/// Escapes single braces, which SARIF reads as placeholders, and `[text](target)`, which is a link.
fn encode_message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}

fn encode_span(sources: &Sources, span: Span) -> Value {
    encode_region(sources.locate_span(span), sources.locate_span(Span { start: span.end, ..span }))
}

fn encode_region(start: SourceLocation, end: SourceLocation) -> Value {
    json!({
        "artifactLocation": {"uri": encode_uri(start.file)},
        "region": {"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column},
    })
}

/// Returns a relative reference for a relative `path`, and a `file:` URI for an absolute one.
fn encode_uri(path: &str) -> String {
    // `Url` leaves `[` and `|` in a path, which RFC 3986 forbids. The form encoding escapes every
    // reserved character, and writes a space as `+`.
    let encode_segment = |segment: &str| String::from_iter(byte_serialize(segment.as_bytes()));
    let encoded = normalize_path(path).split('/').map(encode_segment).join("/").replace('+', "%20");
    if Path::new(path).is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}
