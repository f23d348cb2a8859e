//! The steps that global fairness requires of a cycle.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_model::{FairnessStrength, Model, State, Step, TransitionFilter};

use crate::{Trace, TraceMismatch};

/// If global fairness requires more steps of a cycle, a trace may be *abridged*: it need not take
/// them all.
const MAX_REQUIRED_STEP_COUNT: usize = 2000;

/// Enumerates the required steps of a growing set of states that is closed under them.
pub struct RequiredSteps<'a> {
    model: &'a Model,
    filter: &'a TransitionFilter,
    visited: FxHashSet<State>,
    step_count: usize,
}

impl<'a> RequiredSteps<'a> {
    /// Starts with no state. The required steps are those of `model` that `filter` admits.
    pub fn new(model: &'a Model, filter: &'a TransitionFilter) -> Self {
        Self { model, filter, visited: FxHashSet::default(), step_count: 0 }
    }

    /// Adds `states` and all that their required steps reach. Returns each new state with its
    /// required steps, or `None` once there are more than a trace must list.
    pub fn add_states(
        &mut self,
        states: impl IntoIterator<Item = State>,
    ) -> Option<Vec<(State, Vec<Step>)>> {
        let (mut stack, mut added) = (states.into_iter().collect_vec(), Vec::new());
        while let Some(state) = stack.pop() {
            if self.visited.insert(state.clone()) {
                let max_count = MAX_REQUIRED_STEP_COUNT - self.step_count;
                let steps = self.model.enumerate_steps_up_to(&state, self.filter, max_count)?;
                self.step_count += steps.len();
                stack.extend(steps.iter().map(|step| self.model.apply_step(&state, step)));
                added.push((state, steps));
            }
        }
        Some(added)
    }
}

impl Trace {
    /// Whether the trace is a lasso under global fairness, whose cycle has too many required steps
    /// for a trace to list.
    pub fn is_abridged(&self, model: &Model) -> bool {
        model.fairness.strength == FairnessStrength::Global
            && self.list_required_steps(model).is_none()
    }

    fn list_required_steps(&self, model: &Model) -> Option<Vec<(State, Vec<Step>)>> {
        let cycle = &self.states[self.loop_start.unwrap_or(self.states.len())..];
        RequiredSteps::new(model, &model.build_required_step_filter())
            .add_states(cycle.iter().cloned())
    }

    /// Checks that the cycle takes every required step of its states, unless it is abridged.
    pub(crate) fn validate_global_fairness(&self, model: &Model) -> Result<(), TraceMismatch> {
        let Some(required_steps) = self.list_required_steps(model) else { return Ok(()) };
        // Two moves of an action that have the same result are the same step.
        let identify_step = |state: &State, step: &Step| {
            let actions = step.0.iter().map(|choice| choice.action).collect_vec();
            (actions, model.apply_step(state, step))
        };
        let mut taken = FxHashMap::<_, FxHashSet<_>>::default();
        for (state, step) in self.states.iter().zip(&self.steps).skip(self.loop_start.unwrap_or(0))
        {
            taken.entry(state).or_default().insert(identify_step(state, step));
        }
        for (state, steps) in &required_steps {
            let is_omitted = |step: &&Step| {
                taken.get(state).is_none_or(|taken| !taken.contains(&identify_step(state, step)))
            };
            if let Some(step) = steps.iter().find(is_omitted) {
                let names = step.0.iter().map(|choice| &model[choice.action]).join(" with ");
                return Err(TraceMismatch::Unfair(names));
            }
        }
        self.find_fairness_witnesses(model).map(drop)
    }
}
