//! The last steps of a simulated run that violates a property or raises an error.

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_model::{Choice, Model, Step, VarId};
use stabcheck_results::{TailLocation, Violation};
use stabcheck_source::Sources;
use stabcheck_topology::ProcessId;

use super::render_false_conjunct;
use super::steps::{format_assignment, render_labelled_lines, render_state, render_step};
use crate::explanation::Explanation;
use crate::format::{format_list, format_number, wrap_list};

/// On a graph with more processes than this, a tail shows at most [`MAX_FOCUSED_PROCESSES`].
const MAX_PROCESSES_SHOWN_IN_FULL: usize = 32;
const MAX_FOCUSED_PROCESSES: usize = 6;

/// Renders the steps before a violation, and the conjunct that is false after them.
pub(super) fn render_violation(
    model: &Model,
    sources: &Sources,
    Violation { failure, location }: &Violation,
) -> String {
    let variables = Explanation::from_failure(failure).map(|explanation| explanation.variables);
    let steps =
        render_run_tail(model, sources, &failure.trace, *location, &variables.unwrap_or_default());
    format!("{steps}\n{}", render_false_conjunct(model, sources, failure))
}

/// Renders the steps of `tail`, which starts at `location`, with their numbers in the whole run. On
/// a large graph it shows only the processes of [`select_focused_processes`].
pub(crate) fn render_run_tail(
    model: &Model,
    sources: &Sources,
    tail: &Trace,
    location: TailLocation,
    relevant_variables: &[VarId],
) -> String {
    let focused_processes = (model.graph.process_count() > MAX_PROCESSES_SHOWN_IN_FULL)
        .then(|| select_focused_processes(model, tail, relevant_variables));
    let is_shown =
        |process| focused_processes.as_ref().is_none_or(|focused| focused.contains(&process));
    let variables = model.iter_declared_variables();
    let shown_variables =
        variables.filter(|variable| variable.owner().is_none_or(is_shown)).collect_vec();
    let first_state = &tail.states[0];
    let state_lines = match focused_processes {
        None => render_state(model, first_state),
        Some(_) => wrap_list(
            shown_variables.iter().map(|&variable| format_assignment(variable, first_state)),
        ),
    };
    let state_label = match location {
        TailLocation { is_after_burst: true, .. } => "faults",
        TailLocation { step_offset: 0, .. } => "start",
        _ => "by now",
    };
    let mut entries = vec![(state_label.to_owned(), state_lines)];
    for (index, step) in tail.steps.iter().enumerate() {
        let (before, mut after) = (&tail.states[index], tail.states[index].clone());
        for variable in &shown_variables {
            variable.set_codes(&mut after, variable.get_codes(tail.after(index)));
        }
        let is_shown_choice = |choice: &Choice| model[choice.action].process.is_none_or(&is_shown);
        let focused_step = Step(step.0.iter().copied().filter(is_shown_choice).collect());
        // A hidden process can change a shown variable, such as a global or a channel.
        let shown_step =
            if focused_step.0.is_empty() && after != *before { step } else { &focused_step };
        if !shown_step.0.is_empty() {
            let label = format!("step {}", format_number(location.step_offset + index as u64 + 1));
            entries.push((label, render_step(model, sources, shown_step, before, &after)));
        }
    }
    let focus_note = focused_processes.filter(|focused| !focused.is_empty()).map(|focused| {
        let noun = if focused.len() == 1 { "process" } else { "processes" };
        format!("  This shows only {noun} {}.\n\n", format_list(focused))
    });
    focus_note.unwrap_or_default() + &render_labelled_lines(entries)
}

/// Selects the owners of `relevant_variables`. If there are none or too many, selects among the
/// processes that move in the last step of `tail` and their neighbours.
fn select_focused_processes(
    model: &Model,
    tail: &Trace,
    relevant_variables: &[VarId],
) -> Vec<ProcessId> {
    let owners = relevant_variables.iter().filter_map(|&id| model[id].owner).dedup();
    let owners = owners.take(MAX_FOCUSED_PROCESSES + 1).collect_vec();
    if (1..=MAX_FOCUSED_PROCESSES).contains(&owners.len()) {
        return owners;
    }
    let Some(last_step) = tail.steps.last() else {
        return model.graph.processes().take(MAX_FOCUSED_PROCESSES).collect();
    };
    let get_closed_neighbourhood =
        |process| std::iter::chain([process], model.graph.neighbours(process).iter().copied());
    let active_processes = last_step.0.iter().filter_map(|choice| model[choice.action].process);
    let candidates = active_processes.flat_map(get_closed_neighbourhood).unique();
    candidates.take(MAX_FOCUSED_PROCESSES).sorted().collect()
}
