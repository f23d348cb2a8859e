//! The JSON records of states, traces and counterexamples.

use serde_json::Value as Json;
use stabcheck_certify::Trace;
use stabcheck_model::{Model, State, Step};
use stabcheck_results::json::{
    AlternativeRecord, BlameRecord, FailureRecord, StateRecord, TraceRecord, ValueRecord,
};
use stabcheck_results::{AlternativeRun, Failure};
use stabcheck_source::Sources;

use crate::explanation::Explanation;
use crate::format::collapse_source;

/// Returns an object that maps the name of each declared variable to its value in `state`, as in the
/// `states` of a trace in a JSON report.
pub fn state(model: &Model, state: &State) -> Json {
    serde_json::to_value(build_state_record(model, state)).expect("every key is a string")
}

fn build_state_record(model: &Model, state: &State) -> StateRecord {
    let variables = model.iter_declared_variables();
    variables
        .map(|variable| (variable.to_string(), ValueRecord::from_variable(variable, state)))
        .collect()
}

pub(super) fn build_trace_record(model: &Model, trace: &Trace) -> TraceRecord {
    let list_action_names =
        |step: &Step| step.0.iter().map(|choice| model[choice.action].to_string()).collect();
    TraceRecord {
        steps: trace.count_steps(),
        loop_start: trace.loop_start,
        graph: (&*model.graph).into(),
        states: trace.states.iter().map(|state| build_state_record(model, state)).collect(),
        actions: trace.steps.iter().map(list_action_names).collect(),
        failure: None,
    }
}

/// Builds the record of `failure`, with `summary` as its one-line description.
pub(super) fn build_counterexample_record(
    model: &Model,
    sources: &Sources,
    failure: &Failure,
    summary: String,
) -> TraceRecord {
    let build_alternative_record = |alternative: &AlternativeRun| AlternativeRecord {
        processes: alternative.processes.iter().map(|process| process.0).collect(),
        instead_of: alternative.original_point_index,
        state: alternative.point_index,
        fact: collapse_source(sources.get_slice(alternative.fact_span)),
        trace: build_trace_record(model, &alternative.trace),
    };
    let explanation = Explanation::from_failure(failure);
    let record = FailureRecord {
        kind: failure.kind.into(),
        summary,
        note: failure.note.as_ref().map(ToString::to_string),
        blame: explanation.map(|explanation| build_blame_record(sources, explanation)),
        alternatives: failure.alternatives.iter().map(build_alternative_record).collect(),
    };
    TraceRecord { failure: Some(record), ..build_trace_record(model, &failure.trace) }
}

fn build_blame_record(sources: &Sources, explanation: Explanation) -> BlameRecord {
    let bindings = (explanation.bindings.iter())
        .map(|binding| (binding.pattern.to_string(), binding.value.to_string()));
    BlameRecord {
        text: collapse_source(sources.get_slice(explanation.span)),
        bindings: bindings.collect(),
        names: explanation.def_names,
        state: explanation.state_index,
        location: sources.locate_span(explanation.span).into(),
    }
}
