//! Converts the errors that a search or a simulation finds in a spec to diagnostics.

use stabcheck_certify::Trace;
use stabcheck_model::{Model, RuntimeError, State};
use stabcheck_results::{SpecError, TailLocation};
use stabcheck_source::{Diagnostic, Sources, escape_unprintable};

use crate::format::strip_styles;
use crate::sentences::{describe_position, describe_run_position};
use crate::text::{render_run_tail, render_trace};

/// Converts `error`, which a search of `model` found. A runtime error includes its trace as a note.
pub fn convert_spec_error(model: &Model, sources: &Sources, error: &SpecError) -> Diagnostic {
    let diagnostic = Diagnostic::error(escape_unprintable(&error.to_string()));
    match error {
        SpecError::Runtime { error, trace } => {
            let position = describe_position(trace.steps.len());
            convert_runtime_error(error, trace.last())
                .with_note(format_trace_note(&position, &render_trace(model, sources, trace)))
        }
        SpecError::NoStartState(span)
            if model.has_constraint() && *span != model.constraint.clause.span =>
        {
            diagnostic
                .with_label(*span, "this is false in every state of the constraint")
                .with_label(model.constraint.clause.span, "")
        }
        SpecError::NoStartState(span) => {
            diagnostic.with_label(*span, "this is false in every state")
        }
        SpecError::Unsupported { span, .. } => diagnostic.with_label(*span, ""),
        SpecError::Internal(message) => Diagnostic::internal(escape_unprintable(message)),
    }
}

/// Converts `error`, which a simulated run raised in the last state of `tail`. `tail` is the suffix
/// of that run that starts at `location`.
pub fn convert_run_error(
    model: &Model,
    sources: &Sources,
    error: &RuntimeError,
    tail: &Trace,
    location: TailLocation,
) -> Diagnostic {
    let steps = render_run_tail(model, sources, tail, location, &error.condition.compute_support());
    convert_runtime_error(error, tail.last())
        .with_note(format_trace_note(&describe_run_position(tail, location), &steps))
}

/// Converts `error`, which `state` raises. The label gives the offending value, if there is one.
pub fn convert_runtime_error(error: &RuntimeError, state: &State) -> Diagnostic {
    let label = error.value.as_ref().map(|value| format!("the value is {}", value.evaluate(state)));
    Diagnostic::error(escape_unprintable(&error.message))
        .with_label(error.span, label.unwrap_or_default())
}

fn format_trace_note(position: &str, styled_steps: &str) -> String {
    format!("it happens {position}:\n{}", strip_styles(styled_steps).trim_end())
}
