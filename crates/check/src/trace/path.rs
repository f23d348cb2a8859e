//! Paths of a state space, before their steps are resolved.

use stabcheck_certify::Trace;
use stabcheck_model::{Model, State, TransitionFilter};
use stabcheck_results::SpecError;

use super::find_irredundant_indices;

/// A finite path or a lasso in a state space, with a filter on each step.
#[derive(Clone, Debug)]
pub struct StatePath {
    /// The states, in order. There is at least one.
    pub states: Vec<State>,
    /// The filter for the step from each state. The last state has one only in a lasso.
    pub filters: Vec<TransitionFilter>,
    /// In a lasso, the index of the successor of the last state.
    pub loop_start: Option<usize>,
}

impl StatePath {
    /// Creates a finite path through `states` whose steps all have the filter `steps`.
    pub fn new(states: Vec<State>, steps: &TransitionFilter) -> Self {
        Self { filters: vec![steps.clone(); states.len() - 1], states, loop_start: None }
    }

    /// Returns the last state.
    pub fn last_state(&self) -> &State {
        &self.states[self.states.len() - 1]
    }

    /// Appends `suffix`, whose first state must be the last state of this path.
    pub fn append_path(&mut self, suffix: StatePath) {
        self.states.pop();
        self.loop_start = suffix.loop_start.map(|start| self.states.len() + start);
        self.states.extend(suffix.states);
        self.filters.extend(suffix.filters);
    }

    /// Converts the path to a trace of `model`. Drops the auxiliary variables that follow the
    /// model's.
    pub fn to_trace(&self, model: &Model) -> Result<Trace, SpecError> {
        let states = self.states.iter().map(|state| model.project_state(state)).collect();
        let mut trace = Trace { states, steps: Vec::new(), loop_start: self.loop_start };
        for (index, filter) in self.filters.iter().enumerate() {
            let step = model.find_step_between(&trace.states[index], trace.after(index), filter);
            let create_error = || {
                SpecError::Internal(format!(
                    "step {} of a trace is not a transition of the model",
                    index + 1
                ))
            };
            trace.steps.push(step.ok_or_else(create_error)?);
        }
        Ok(trace.select_indices(&find_irredundant_indices(
            &self.states,
            &trace.steps,
            self.loop_start,
        )))
    }
}
