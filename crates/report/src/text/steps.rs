//! The text of a trace: its first state, and then the actions and the changed variables of each step.

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_model::{DeclaredVariable, Model, State, Step};
use stabcheck_source::Sources;

use crate::changes::{Change, ChangeKind, list_changes};
use crate::format::{
    BOLD_STYLE, DIM_STYLE, WARNING_STYLE, apply_style, format_count, format_list, format_location,
    wrap_list,
};
use crate::sentences::describe_position;
use crate::table::align_columns;

/// A state with more variables than this lists only those that do not have their first value.
const MAX_LISTED_VARIABLES: usize = 16;
/// A long trace shows only this many steps at each end.
const STEPS_AT_EACH_END: usize = 150;

/// Formats the value of `variable` in `state`: `1.x = true`.
pub(super) fn format_assignment(variable: DeclaredVariable, state: &State) -> String {
    format!("{variable} = {}", variable.read_value(state))
}

/// Renders the values in `state`, as lines with no indentation.
pub fn render_state(model: &Model, state: &State) -> Vec<String> {
    let lists_all = model.iter_declared_variables().nth(MAX_LISTED_VARIABLES).is_none();
    let (shown, hidden): (Vec<_>, Vec<_>) = (model.iter_declared_variables())
        .partition(|variable| lists_all || variable.get_codes(state).iter().any(|&code| code != 0));
    let groups = shown.chunk_by(|a, b| a.owner() == b.owner()).collect_vec();
    let render_assignments = |variables: &[DeclaredVariable]| {
        wrap_list(variables.iter().map(|&variable| format_assignment(variable, state)))
    };
    let mut lines = if groups.iter().all(|variables| variables.len() == 1) {
        render_assignments(&shown)
    } else {
        groups.into_iter().flat_map(render_assignments).collect()
    };
    if !hidden.is_empty() {
        let default_values = hidden
            .iter()
            .map(|variable| variable.read_value(state).to_string())
            .unique()
            .sorted()
            .collect_vec();
        let subject = if shown.is_empty() { "everything" } else { "all else" };
        lines.push(match default_values.len() {
            ..=3 if default_values
                .iter()
                .all(|value| ["0", "false", "nil", "[]", "{}"].contains(&value.as_str())) =>
            {
                format!("{subject} is {}", default_values.join(" or "))
            }
            _ => format!("{subject} has its first value"),
        });
    } else if lines.is_empty() {
        lines.push("there are no variables".into());
    }
    lines
}

/// Renders the actions of `step` and the differences between `before` and `after`, as lines with no
/// indentation.
pub fn render_step(
    model: &Model,
    sources: &Sources,
    step: &Step,
    before: &State,
    after: &State,
) -> Vec<String> {
    let actions = step.0.iter().map(|choice| &model[choice.action]).collect_vec();
    let mut lines = match actions.len() {
        0 => return vec!["the computation has ended, and rests".into()],
        1 => Vec::new(),
        _ => {
            vec![format!(
                "processes {} move together",
                format_list(actions.iter().filter_map(|action| action.process))
            )]
        }
    };
    lines.extend(actions.iter().map(|action| {
        let (name, location) = (
            apply_style(BOLD_STYLE, action.format_local_name()),
            format_location(sources, action.span),
        );
        format!("{} takes {name}    {}", action.format_actor(), apply_style(DIM_STYLE, location))
    }));
    let render_change = |Change { path, kind }| {
        let highlight_value = |text: String| apply_style(BOLD_STYLE, text);
        match kind {
            ChangeKind::Replacement { old, new } => {
                vec![path, old, format!("-> {}", highlight_value(new))]
            }
            ChangeKind::Insertion(text) => vec![path, format!("gains {}", highlight_value(text))],
            ChangeKind::Removal(text) => vec![path, format!("loses {}", highlight_value(text))],
        }
    };
    let changes = list_changes(model, before, after).into_iter().map(render_change).collect_vec();
    if changes.is_empty() {
        lines.push("  nothing changes".into());
    }
    lines.extend(align_columns("  ", &changes).lines().map(String::from));
    lines
}

/// Renders `trace`, with markers at the start and at the end of its cycle.
pub fn render_trace(model: &Model, sources: &Sources, trace: &Trace) -> String {
    render_trace_from(model, sources, trace, 0)
}

/// Renders `trace` without the prefix that it shares with `parent_trace`.
pub(super) fn render_trace_suffix(
    model: &Model,
    sources: &Sources,
    trace: &Trace,
    parent_trace: &Trace,
) -> String {
    let common_step_count =
        trace.steps.iter().zip(&parent_trace.steps).take_while(|(a, b)| a == b).count();
    let common_step_count =
        if trace.states[0] == parent_trace.states[0] { common_step_count } else { 0 };
    render_trace_from(
        model,
        sources,
        trace,
        common_step_count.min(trace.loop_start.unwrap_or(common_step_count)),
    )
}

fn render_trace_from(
    model: &Model,
    sources: &Sources,
    trace: &Trace,
    first_step_index: usize,
) -> String {
    let step_count = trace.steps.len();
    let mut entries = Vec::new();
    let mut add_entry = |label: &str, lines| entries.push((label.to_owned(), lines));
    match first_step_index {
        0 => add_entry("start", render_state(model, &trace.states[0])),
        _ => add_entry(
            "start",
            vec![format!("as above, up to and including step {first_step_index}")],
        ),
    }
    let omitted =
        first_step_index + STEPS_AT_EACH_END..step_count.saturating_sub(STEPS_AT_EACH_END);
    for (index, step) in trace.steps.iter().enumerate().skip(first_step_index) {
        if trace.loop_start == Some(index) {
            add_entry("loop", vec![apply_style(WARNING_STYLE, "what follows repeats for ever")]);
        }
        if !omitted.contains(&index) {
            let lines = render_step(model, sources, step, &trace.states[index], trace.after(index));
            add_entry(&format!("step {}", index + 1), lines);
        } else if index == omitted.start {
            add_entry(
                "…",
                vec![format!(
                    "{}, which `--format json` lists",
                    format_count(omitted.len(), "step")
                )],
            );
        }
    }
    if let Some(start) = trace.loop_start {
        add_entry(
            "",
            vec![apply_style(
                WARNING_STYLE,
                format!("the state is now as it was {}", describe_position(start)),
            )],
        );
    }
    render_labelled_lines(entries)
}

/// Renders pairs of a label and its lines, with each label in the margin of its first line.
pub(super) fn render_labelled_lines(entries: Vec<(String, Vec<String>)>) -> String {
    let width = entries.iter().map(|(label, _)| label.len()).fold("step 1".len(), usize::max);
    let mut text = String::new();
    for (label, lines) in entries {
        for (label, line) in std::iter::chain([&*label], std::iter::repeat("")).zip(lines) {
            text += &format!("  {label:width$}  {line}\n");
        }
    }
    text
}
