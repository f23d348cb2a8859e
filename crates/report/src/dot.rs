//! Graphviz's DOT format, for a counterexample or a small state graph.

use std::collections::HashMap;

use itertools::Itertools;
use stabcheck_model::{Model, State, Step};
use stabcheck_results::{Counterexample, ExplorationReport};
use stabcheck_source::escape_unprintable;

use crate::explanation::Explanation;
use crate::sentences::summarize_failure;
use crate::text;

const START_STATE_ATTRIBUTE: &str = "peripheries=2";
const VIOLATING_STATE_ATTRIBUTE: &str = "color=red";

/// Renders the states and the steps of `counterexample`.
pub fn render_counterexample(counterexample: &Counterexample) -> String {
    let Counterexample { report, property, configuration, failure, model } = counterexample;
    let trace = &failure.trace;
    let violating_index =
        Explanation::from_failure(failure).and_then(|explanation| explanation.state_index);
    let nodes = trace.states.iter().enumerate().map(|(index, state)| {
        let start = (index == 0).then_some(START_STATE_ATTRIBUTE);
        let violating = (violating_index == Some(index)).then_some(VIOLATING_STATE_ATTRIBUTE);
        render_node(model, index, state, std::iter::chain(start, violating))
    });
    let edges = trace.steps.iter().enumerate().map(|(index, step)| {
        let is_last = index + 1 == trace.states.len();
        let target_index = if is_last { trace.loop_start.unwrap_or(index) } else { index + 1 };
        render_edge(model, index, target_index, step)
    });
    let summary = summarize_failure(failure);
    let title = format!("{}: {} on {configuration}: {summary}", report.title, property.name);
    render_digraph(&title, nodes.chain(edges))
}

/// Renders all reachable states and their steps. The graph is empty if `report` has no
/// [`start_states`](ExplorationReport::start_states).
pub fn render_exploration(report: &ExplorationReport) -> String {
    let Some((model, start_states)) = &report.start_states else { return render_empty_graph() };
    let mut states = start_states.clone();
    let mut state_indices: HashMap<_, _> = start_states.iter().cloned().zip(0..).collect();
    let (mut lines, mut source_index) = (Vec::new(), 0);
    while let Some(state) = states.get(source_index).cloned() {
        let start = (source_index < start_states.len()).then_some(START_STATE_ATTRIBUTE);
        lines.push(render_node(model, source_index, &state, start));
        for step in model.enumerate_steps(&state) {
            let entry = state_indices.entry(model.apply_step(&state, &step));
            let target_index = *entry.or_insert_with_key(|successor| {
                states.push(successor.clone());
                states.len() - 1
            });
            lines.push(render_edge(model, source_index, target_index, &step));
        }
        source_index += 1;
    }
    render_digraph(&format!("{} on {}", report.title, report.configuration), lines)
}

/// Renders a graph with no states, which denotes the absence of a counterexample.
pub fn render_empty_graph() -> String {
    render_digraph("", [])
}

fn render_digraph(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    format!(
        "digraph {{\n  graph [label=\"{}\", labelloc=t, fontname=sans]\n  \
         node [shape=box, fontname=monospace]\n  edge [fontname=monospace]\n{}}}\n",
        escape_label(title),
        String::from_iter(lines)
    )
}

fn render_node(
    model: &Model,
    state_index: usize,
    state: &State,
    attributes: impl IntoIterator<Item = &'static str>,
) -> String {
    let label =
        text::render_state(model, state).iter().map(|line| escape_label(line) + "\\l").join("");
    let attributes = attributes.into_iter().map(|attribute| format!(", {attribute}")).join("");
    format!("  {state_index} [label=\"{label}\"{attributes}]\n")
}

fn render_edge(model: &Model, source_index: usize, target_index: usize, step: &Step) -> String {
    let actions = step.0.iter().map(|choice| &model[choice.action]).join(" ");
    let label = escape_label(if actions.is_empty() { "rests" } else { &actions });
    format!("  {source_index} -> {target_index} [label=\" {label}\"]\n")
}

/// In a label, a backslash starts an escape sequence and `&` starts an entity.
fn escape_label(text: &str) -> String {
    escape_unprintable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
