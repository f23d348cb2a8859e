//! Finite paths and lassos of a model.

use stabcheck_model::{Model, State, Step};

/// A computation, or a finite prefix of one. An infinite computation is stored as a lasso: a stem
/// and a cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The states, in order. There is at least one.
    pub states: Vec<State>,
    /// The step from each state. The last state has a step only in a lasso.
    pub steps: Vec<Step>,
    /// In a lasso, the index of the successor of the last state.
    pub loop_start: Option<usize>,
}

impl Trace {
    /// Returns the last state.
    pub fn last(&self) -> &State {
        &self.states[self.states.len() - 1]
    }

    /// Counts the steps that take an action. Under clocked knowledge, a terminated computation can
    /// continue with stutter steps, which are not counted.
    pub fn count_steps(&self) -> usize {
        self.steps.iter().filter(|step| !step.0.is_empty()).count()
    }

    /// Appends `step` and its result. `model` must allow `step` in the last state.
    pub fn push_step(&mut self, model: &Model, step: Step) {
        self.states.push(model.apply_step(self.last(), &step));
        self.steps.push(step);
    }

    /// Returns the index of the first occurrence of the last state, if that state occurs twice.
    pub fn find_cycle_start(&self) -> Option<usize> {
        self.states[..self.states.len() - 1].iter().position(|state| state == self.last())
    }

    /// Returns the state after the step at `step_index`.
    pub fn after(&self, step_index: usize) -> &State {
        self.states
            .get(step_index + 1)
            .unwrap_or_else(|| &self.states[self.loop_start.unwrap_or(step_index)])
    }

    /// Returns the trace of the states at `indices` and their steps. `indices` must include every
    /// index of the stem.
    pub fn select_indices(&self, indices: &[usize]) -> Self {
        Self {
            states: indices.iter().map(|&index| self.states[index].clone()).collect(),
            steps: indices.iter().filter_map(|&index| self.steps.get(index).cloned()).collect(),
            loop_start: self.loop_start,
        }
    }

    /// Whether the trace is a maximal computation: it is a lasso, or ends in a deadlock of `model`.
    pub fn is_complete(&self, model: &Model) -> bool {
        self.loop_start.is_some() || model.build_deadlock_predicate().holds_in(self.last())
    }

    /// Returns the index of the first step of each round.
    pub fn compute_round_starts(&self, model: &Model) -> Vec<usize> {
        let (mut starts, mut pending) = (Vec::new(), Vec::new());
        let is_enabled = |process, state| {
            model.build_enabled_predicate(model.get_required_actions(process)).holds_in(state)
        };
        for (index, step) in self.steps.iter().enumerate() {
            if pending.is_empty() {
                starts.push(index);
                let processes = model.list_participants();
                pending
                    .extend(processes.filter(|&process| is_enabled(process, &self.states[index])));
            }
            pending.retain(|&process| {
                !step.takes_any(&model.get_required_actions(process).collect())
                    && is_enabled(process, self.after(index))
            });
        }
        starts
    }
}
