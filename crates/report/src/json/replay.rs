//! The JSON report of `replay`.

use stabcheck_results::json::{RecheckRecord, ReplayDocument, ReplayRecord, VERSION, VerdictName};
use stabcheck_results::{Deviation, Recheck, ReplayResult, TraceStatus};

use super::trace::build_counterexample_record;
use super::{build_record_if_unknown, serialize_document};
use crate::format::format_configurations;
use crate::sentences::{describe_replay_note, summarize_recheck_failure};

/// Renders the report of `replay`.
pub fn render_replays(results: &[ReplayResult]) -> String {
    let results = results.iter().map(build_replay_record).collect();
    serialize_document(&ReplayDocument { version: VERSION, results })
}

fn build_replay_record(result: &ReplayResult) -> ReplayRecord {
    let (counterexample, step, reason) = match &result.trace_status {
        TraceStatus::Refutes => (Some(true), None, None),
        TraceStatus::Proves => (Some(false), None, None),
        TraceStatus::Invalid(Deviation { step_number, cause }) => {
            (Some(false), Some(*step_number), Some(cause.to_string()))
        }
        // No trace refutes a property that holds, but one that fails may have another trace.
        TraceStatus::Inconclusive(cause) => {
            (result.is_failing().filter(|is_failing| !is_failing), None, Some(cause.to_string()))
        }
        TraceStatus::NotReplayed => (None, None, None),
    };
    ReplayRecord {
        property: result.property.clone(),
        configuration: (&result.configuration).into(),
        verdict: result.is_failing().map_or(VerdictName::Unknown, VerdictName::from_is_failing),
        expected: VerdictName::from_is_failing(result.expect_fails),
        counterexample,
        step,
        reason,
        recheck: result.recheck.as_ref().map(build_recheck_record),
        notes: result.notes.iter().map(describe_replay_note).collect(),
    }
}

fn build_recheck_record(recheck: &Recheck) -> RecheckRecord {
    let result = &recheck.outcome.result;
    let counterexample = recheck.outcome.get_counterexample();
    RecheckRecord {
        scope: format_configurations(recheck.configurations.iter()),
        engine: result.engine.into(),
        seconds: result.time.as_secs_f64(),
        trace: counterexample.zip(summarize_recheck_failure(recheck)).map(
            |((failure, model), summary)| {
                build_counterexample_record(model, &recheck.sources, failure, summary)
            },
        ),
        unknown: build_record_if_unknown(&result.verdict),
    }
}
