//! Validates counterexamples to `refines` and `serializable` by interpreting both models.

use itertools::Itertools;
use stabcheck_model::{
    Abstraction, ActionId, FairnessObligation, Model, RefinementPart, State, Step, TransitionFilter,
};

use crate::Trace;

/// Whether `trace` refutes `part` of the refinement. One trace cannot refute completeness, so for
/// that part every trace whose states have abstract images is accepted.
pub fn is_possible_counterexample(
    model: &Model,
    abstraction: &Abstraction,
    part: RefinementPart,
    trace: &Trace,
) -> bool {
    let abstract_model = &abstraction.model;
    let states = trace.states.iter().map(|state| project_state(abstraction, state));
    let Some(states) = states.collect::<Option<Vec<_>>>() else { return false };
    let abstract_trace = Trace { states, ..trace.clone() };
    // A finite computation stutters in its last state.
    let cycle_indices =
        trace.loop_start.unwrap_or(abstract_trace.states.len() - 1)..abstract_trace.states.len();
    let is_taken = |index: usize, steps: &TransitionFilter| {
        let state = &abstract_trace.states[index];
        [state, abstract_trace.after(index)]
            .iter()
            .any(|next| abstract_model.find_step_between(state, next, steps).is_some())
    };
    let is_violated = |FairnessObligation { actions, enabled, is_strong }: &FairnessObligation| {
        let is_enabled = |index: usize| enabled.holds_in(&abstract_trace.states[index]);
        !cycle_indices
            .clone()
            .any(|index| is_taken(index, &TransitionFilter::all().with_required(actions)))
            && if *is_strong {
                cycle_indices.clone().any(is_enabled)
            } else {
                cycle_indices.clone().all(is_enabled)
            }
    };
    match part {
        RefinementPart::Steps => {
            abstract_trace.states.iter().tuple_windows().any(|(state, next)| {
                state != next
                    && abstract_model
                        .find_step_between(state, next, &TransitionFilter::all())
                        .is_none()
            })
        }
        RefinementPart::Fixpoints => {
            let is_fixpoint =
                abstract_model.build_deadlock_predicate().holds_in(abstract_trace.last());
            let is_constant = abstract_trace.states[cycle_indices].iter().all_equal();
            trace.is_complete(model) && is_constant && is_fixpoint == trace.loop_start.is_some()
        }
        RefinementPart::Fairness => {
            trace.is_complete(model)
                && list_liveness_obligations(abstract_model).iter().any(is_violated)
        }
        RefinementPart::Completeness => true,
    }
}

/// Applies the refinement mapping to `state`. Returns `None` if a code does not fit in `u32`.
fn project_state(abstraction: &Abstraction, state: &State) -> Option<State> {
    abstraction.mapping.iter().map(|code| u32::try_from(code.evaluate(state)).ok()).collect()
}

/// Returns the fairness obligations of `model`, followed by a weak obligation to take some action
/// unless the state is a deadlock.
pub fn list_liveness_obligations(model: &Model) -> Vec<FairnessObligation> {
    let progress_obligation = FairnessObligation {
        actions: model.action_ids().collect(),
        enabled: model.build_deadlock_predicate().not(),
        is_strong: false,
    };
    model.build_fairness_obligations().into_iter().chain([progress_obligation]).collect()
}

/// Whether `trace` has a step whose result differs from every sequential order of its actions.
pub fn is_unserializable(model: &Model, trace: &Trace) -> bool {
    trace.steps.iter().enumerate().any(|(index, step)| {
        let actions = step.0.iter().map(|choice| choice.action).collect_vec();
        !has_serialization(model, &trace.states[index], &actions, trace.after(index))
    })
}

/// Whether some sequential order of `actions` leads from `state` to `end`.
fn has_serialization(model: &Model, state: &State, actions: &[ActionId], end: &State) -> bool {
    let has_order_starting_with = |&first: &ActionId| {
        let remaining = actions.iter().copied().filter(|&other| other != first).collect_vec();
        let mut next = model
            .iterate_choices(first, state)
            .map(|choice| model.apply_step(state, &Step(vec![choice])));
        next.any(|next| has_serialization(model, &next, &remaining, end))
    };
    if actions.is_empty() { state == end } else { actions.iter().any(has_order_starting_with) }
}
