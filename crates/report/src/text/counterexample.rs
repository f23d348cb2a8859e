//! The text of a counterexample: its trace, and the reason why that refutes the property.

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_model::Model;
use stabcheck_results::{AlternativeRun, Counterexample, Failure, FailureKind, PropertyInfo};
use stabcheck_source::Sources;

use super::cycle;
use super::steps::{format_assignment, render_trace, render_trace_suffix};
use crate::explanation::Explanation;
use crate::format::{
    BOLD_STYLE, DIM_STYLE, FAILURE_STYLE, apply_style, collapse_source, format_list,
    format_location, wrap_list,
};
use crate::sentences::{describe_position, summarize_failure};

/// A false conjunct that reads more variables than this is rendered without their values.
const MAX_DISPLAYED_VALUES: usize = 24;

/// Renders `counterexample` below a heading that names its property and its configuration.
pub fn render_counterexample(counterexample: &Counterexample) -> String {
    let Counterexample { report, property, configuration, failure, model } = counterexample;
    let is_witness = failure.kind == FailureKind::Witness;
    format!(
        "{}\n       on {}{}: {}\n\n{}",
        match is_witness {
            true => format_heading(&report.sources, property, apply_style(BOLD_STYLE, "holds")),
            false => format_failure_heading(&report.sources, property),
        },
        report.overrides.append_to(configuration),
        if property.expect_fails && !is_witness { ", as expected" } else { "" },
        summarize_failure(failure),
        render_evidence(model, &report.sources, failure)
    )
}

/// Formats the verdict, the name, the claim and the location of the failing `property`.
pub(super) fn format_failure_heading(sources: &Sources, property: &PropertyInfo) -> String {
    let verdict = if property.expect_fails {
        apply_style(BOLD_STYLE, "fails")
    } else {
        apply_style(FAILURE_STYLE, "FAILS")
    };
    format_heading(sources, property, verdict)
}

fn format_heading(sources: &Sources, property: &PropertyInfo, verdict: String) -> String {
    format!(
        "{verdict}  {}: {}    {}",
        apply_style(BOLD_STYLE, &property.name),
        collapse_source(sources.get_slice(property.span)),
        apply_style(DIM_STYLE, format_location(sources, property.name_span))
    )
}

/// Renders the trace of `failure`, and the reason why it is a counterexample.
pub(crate) fn render_evidence(model: &Model, sources: &Sources, failure: &Failure) -> String {
    let mut paragraphs = vec![render_trace(model, sources, &failure.trace)];
    if let Some(cycle_start) = failure.trace.loop_start {
        paragraphs.extend(cycle::render_cycle_table(model, &failure.trace, cycle_start));
        paragraphs.push(cycle::explain_fairness(model, &failure.trace, cycle_start));
    }
    if failure.kind == FailureKind::Deadlock {
        let are_all_disabled =
            model.actions.iter().all(|action| !action.guard.holds_in(failure.trace.last()));
        paragraphs.push(match are_all_disabled {
            true => "  No action is enabled now, so the computation ends.\n".into(),
            false => {
                "  Only optional actions are enabled now, so the computation may end.\n".into()
            }
        });
    }
    if failure.kind == FailureKind::TargetUnreachable {
        paragraphs.push("  No computation from here reaches the target.\n".into());
    }
    paragraphs.extend(
        Explanation::from_failure(failure)
            .map(|explanation| render_explanation(model, sources, failure, &explanation)),
    );
    paragraphs.extend(failure.note.iter().map(|note| format!("  {note}\n")));
    let mut parent_trace = &failure.trace;
    for alternative_run in &failure.alternatives {
        paragraphs.push(render_alternative(model, sources, alternative_run, parent_trace));
        parent_trace = &alternative_run.trace;
    }
    paragraphs.join("\n")
}

/// Renders the conjunct that is false at the end of `failure`, which a simulation found. It omits
/// the `def`s that hold, because a simulation cannot show that they are closed.
pub fn render_false_conjunct(model: &Model, sources: &Sources, failure: &Failure) -> String {
    let Some(mut explanation) = Explanation::from_failure(failure) else { return String::new() };
    explanation.satisfied_defs.clear();
    render_explanation(model, sources, failure, &explanation)
}

/// Renders the false conjunct of `failure`, and the values of the variables that it reads.
fn render_explanation(
    model: &Model,
    sources: &Sources,
    failure: &Failure,
    explanation: &Explanation,
) -> String {
    let satisfied_text = match (&explanation.satisfied_defs[..], failure.kind) {
        ([name], FailureKind::ClosureViolation) => format!("{name} still holds.\n  "),
        ([_, ..], FailureKind::ClosureViolation) => {
            format!("{} still hold.\n  ", format_list(&explanation.satisfied_defs))
        }
        _ => String::new(),
    };
    let subject = match &explanation.def_names[..] {
        [] => "This".to_owned(),
        [name] => apply_style(BOLD_STYLE, name),
        [outer, .., inner] => {
            format!("{}, which is part of {outer},", apply_style(BOLD_STYLE, inner))
        }
    };
    let verb = match explanation.state_index {
        None => "is false of this computation".into(),
        Some(state_index) if !explanation.primed_variables.is_empty() => {
            match state_index < failure.trace.steps.len() {
                true => format!("is false of step {}", state_index + 1),
                false => "is false of the step from here".into(),
            }
        }
        Some(_) if explanation.is_false_in_whole_cycle => "stays false all through the loop".into(),
        Some(state_index) if state_index > 0 && state_index == failure.trace.steps.len() => {
            "is now false".into()
        }
        Some(state_index) => format!("is false {}", describe_position(state_index)),
    };
    let sentence = [verb, explanation.describe_bindings(model)]
        .iter()
        .filter(|part| !part.is_empty())
        .join(" ");
    let location = apply_style(DIM_STYLE, format_location(sources, explanation.span));
    let mut text = format!(
        "  {satisfied_text}{subject} {sentence}:    {location}\n      {}\n",
        collapse_source(sources.get_slice(explanation.span))
    );
    let [variables, primed_variables] = [&explanation.variables, &explanation.primed_variables]
        .map(|scalars| {
            let variables = scalars.iter().map(|&id| model.get_declared_variable(id));
            variables.dedup_by(|a, b| a.first_id() == b.first_id()).collect_vec()
        });
    if let Some(state_index) =
        explanation.state_index.filter(|_| variables.len() <= MAX_DISPLAYED_VALUES)
    {
        let (state, next_state) =
            (&failure.trace.states[state_index], || failure.trace.after(state_index));
        let values = variables.into_iter().map(|variable| format_assignment(variable, state));
        let format_primed =
            |variable| format_assignment(variable, next_state()).replacen(" = ", "' = ", 1);
        let values = values.chain(primed_variables.into_iter().map(format_primed));
        let prefix = if explanation.is_false_in_whole_cycle {
            format!("{},", describe_position(state_index))
        } else {
            "with".into()
        };
        let prefixes = std::iter::chain([prefix.as_str()], std::iter::repeat(""));
        text.extend(
            prefixes.zip(wrap_list(values)).map(|(line_prefix, line)| {
                format!("      {line_prefix:0$} {line}\n", prefix.len())
            }),
        );
    }
    text
}

/// Renders a run that some processes cannot distinguish from `parent_trace`.
fn render_alternative(
    model: &Model,
    sources: &Sources,
    alternative_run: &AlternativeRun,
    parent_trace: &Trace,
) -> String {
    let subject = match &alternative_run.processes[..] {
        [process] => format!("Process {process}"),
        processes => format!("Processes {}, even together,", format_list(processes)),
    };
    format!(
        "  {subject} cannot tell the point {} of the run above from the point {} of this run:\n\n{}\n  \
         There, this is false:    {}\n      {}\n",
        describe_position(alternative_run.original_point_index),
        describe_position(alternative_run.point_index),
        render_trace_suffix(model, sources, &alternative_run.trace, parent_trace),
        apply_style(DIM_STYLE, format_location(sources, alternative_run.fact_span)),
        collapse_source(sources.get_slice(alternative_run.fact_span)),
    )
}
