//! The viewer of one counterexample: a list of steps, each with a frame that shows the state diagram
//! and the source text of its actions.

use itertools::Itertools;
use maud::{Html, html};
use stabcheck_certify::Trace;
use stabcheck_model::{Action, Model};
use stabcheck_results::Counterexample;
use stabcheck_source::{Sources, Span};

use super::state_diagram::{DiagramLayout, Frame};
use crate::explanation::Explanation;
use crate::format::{collapse_source, format_count, format_list, format_location, strip_styles};
use crate::sentences::summarize_failure;
use crate::text;

/// The maximum number of values in all frames of one trace. A longer trace omits its middle steps.
const MAX_DISPLAYED_VALUES: usize = 20_000;
/// The size of the markup of a frame other than its diagram, as a number of values.
const FRAME_OVERHEAD: usize = 20;

struct TraceViewer<'a> {
    model: &'a Model,
    sources: &'a Sources,
    trace: &'a Trace,
    explanation: Option<Explanation>,
    layout: DiagramLayout<'a>,
    trace_index: usize,
}

/// Renders the viewer of `counterexample`. `trace_index` is its position in the page.
pub(super) fn render_section(counterexample: &Counterexample, trace_index: usize) -> Html {
    let Counterexample { report, property, configuration, failure, model } = counterexample;
    let (sources, trace) = (&*report.sources, &failure.trace);
    let viewer = TraceViewer {
        model,
        sources,
        trace,
        explanation: Explanation::from_failure(failure),
        layout: DiagramLayout::new(model, trace),
        trace_index,
    };
    let frame_size = model.variables.len() + model.graph.process_count() + FRAME_OVERHEAD;
    let frames_at_each_end = (MAX_DISPLAYED_VALUES / frame_size / 2).max(1);
    let omitted = frames_at_each_end..(trace.steps.len() + 1).saturating_sub(frames_at_each_end);
    html! {
        section id={ "trace-" (trace_index) } {
            h2 { code { (property.name) ": " (collapse_source(sources.get_slice(property.span))) } }
            p {
                "On " (report.overrides.append_to(configuration)) ": "
                (summarize_failure(failure)) ". "
                span.muted { "The arrow keys step through it. Click it if they do not." }
            }
            div.viewer {
                div.steps {
                    @for step_count in 0..=trace.steps.len() {
                        @if !omitted.contains(&step_count) {
                            (viewer.render_step(step_count))
                        } @else if step_count == omitted.start {
                            p.muted { "… " (format_count(omitted.len(), "step")) }
                        }
                    }
                }
            }
            details open[!failure.alternatives.is_empty()] {
                summary { "As text" }
                pre { (strip_styles(&text::render_evidence(model, sources, failure))) }
            }
        }
    }
}

impl TraceViewer<'_> {
    /// Renders the list entry and the frame of the state after `step_count` steps.
    fn render_step(&self, step_count: usize) -> Html {
        let (trace, trace_index) = (self.trace, self.trace_index);
        let last_step_index = step_count.checked_sub(1);
        let choices = last_step_index.iter().flat_map(|&step_index| &trace.steps[step_index].0);
        let actions = choices.map(|choice| &self.model[choice.action]).collect_vec();
        let explanation = self.get_explanation(step_count);
        let frame = Frame {
            state: last_step_index.map_or(&trace.states[0], |step_index| trace.after(step_index)),
            previous_state: &trace.states[last_step_index.unwrap_or(0)],
            active_processes: actions.iter().filter_map(|action| action.process).collect(),
            explanation,
        };
        let name = match (step_count, &actions[..]) {
            (0, _) => "start".into(),
            (_, []) => "rests".into(),
            _ => actions.iter().join(" "),
        };
        let is_in_cycle = trace.loop_start.is_some_and(|cycle_start| step_count > cycle_start);
        let input_id = format!("step-{trace_index}-{step_count}");
        html! {
            label.step."loop"[is_in_cycle] {
                input type="radio" name={ "trace-" (trace_index) } id=(input_id)
                    checked[step_count == 0] autofocus[step_count == 0 && trace_index == 0];
                span.muted { (step_count) } " " (name)
            }
            div.frame {
                label for=(input_id) { (self.layout.render_frame(&frame)) }
                aside {
                    (self.render_actions(step_count, &actions))
                    @if let Some(note) = describe_cycle_position(trace, step_count) {
                        p.cycle-note { (note) }
                    }
                    @if let Some(explanation) = explanation {
                        (self.render_explanation(explanation))
                    }
                }
            }
        }
    }

    /// Returns the explanation, if its conjunct is false in the state after `step_count` steps.
    fn get_explanation(&self, step_count: usize) -> Option<&Explanation> {
        let explanation = self.explanation.as_ref()?;
        let is_false = match (explanation.state_index, self.trace.loop_start) {
            (Some(_), Some(cycle_start)) if explanation.is_false_in_whole_cycle => {
                step_count >= cycle_start
            }
            (state_index, _) => step_count == state_index.unwrap_or(self.trace.steps.len()),
        };
        is_false.then_some(explanation)
    }

    /// Renders the heading of the step with the number `step_number`, and the source of `actions`.
    fn render_actions(&self, step_number: usize, actions: &[&Action]) -> Html {
        let heading = match (step_number, actions) {
            (0, _) => "The start".into(),
            (_, []) => format!("Step {step_number}: the computation has ended, and rests"),
            (_, [action]) => format!(
                "Step {step_number}: {} takes {}",
                action.format_actor(),
                action.format_local_name()
            ),
            _ => {
                let processes = format_list(actions.iter().filter_map(|action| action.process));
                format!("Step {step_number}: processes {processes} move together")
            }
        };
        html! {
            h3 { (heading) }
            @for span in actions.iter().map(|action| action.span).unique() {
                (self.render_source(span))
            }
        }
    }

    fn render_explanation(&self, explanation: &Explanation) -> Html {
        let subject = explanation.def_names.last().map_or("This", String::as_str);
        let heading = format!("{subject} is false {}", explanation.describe_bindings(self.model));
        html! {
            div.blame { h3 { (heading.trim_end()) } (self.render_source(explanation.span)) }
        }
    }

    /// Renders the location and the text of `span`, without the indentation of its first line.
    fn render_source(&self, span: Span) -> Html {
        let preceding_text = &self.sources.get_text(span.file)[..span.start as usize];
        let line_prefix = preceding_text.rsplit('\n').next().unwrap_or_default();
        let indent = &line_prefix[..line_prefix.len() - line_prefix.trim_start().len()];
        let lines = self.sources.get_slice(span).lines();
        html! {
            p.muted { (format_location(self.sources, span)) }
            pre { (lines.map(|line| line.strip_prefix(indent).unwrap_or(line)).join("\n")) }
        }
    }
}

/// Returns a note if the state after `step_count` steps starts or closes the cycle of `trace`.
fn describe_cycle_position(trace: &Trace, step_count: usize) -> Option<String> {
    let cycle_start = trace.loop_start?;
    if step_count == cycle_start {
        return Some("The loop starts here.".into());
    }
    (step_count == trace.steps.len()).then(|| {
        let cycle_length = format_count(step_count - cycle_start, "step");
        format!(
            "This is state {cycle_start} again, so the last {cycle_length} can repeat for ever."
        )
    })
}
