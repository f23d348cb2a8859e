//! Replays a trace on the reference interpreter, and checks the fairness of its cycle.

use itertools::Itertools;
use stabcheck_model::{FairnessObligation, FairnessStrength, Model};

use crate::Trace;

/// The reason why a trace is not a computation of a model, or not a counterexample to a claim.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceMismatch {
    /// The model does not allow the step with this index.
    #[error("step {} is not possible", .0 + 1)]
    Disabled(usize),
    /// The result of the step with this index differs from the next state of the trace.
    #[error("step {} leads to a different state", .0 + 1)]
    Diverges(usize),
    /// The cycle violates the fairness obligation of the actions with these names.
    #[error("the loop is not fair to {0}")]
    Unfair(String),
    /// The first state is not a start state of the claim.
    #[error("its first state is not a start state")]
    NotStartState,
    /// The trace is a computation that does not refute the claim.
    #[error("it does not refute the property")]
    NotCounterexample,
    /// The trace is a computation that does not reach the target of a reachability claim.
    #[error("it does not reach the target")]
    NotWitness,
}

/// The reason why a cycle satisfies a fairness obligation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FairnessWitness {
    /// The step with this index takes one of the obligation's actions.
    Taken(usize),
    /// The obligation is weak, and is disabled in the state with this index.
    Disabled(usize),
    /// The obligation is disabled in every state of the cycle.
    NeverEnabled,
}

impl Trace {
    /// Checks that `model` allows each step, and that the cycle, if any, is fair or
    /// [abridged](Self::is_abridged).
    pub fn validate_steps(&self, model: &Model) -> Result<(), TraceMismatch> {
        for (index, (state, step)) in self.states.iter().zip(&self.steps).enumerate() {
            let is_stutter = step.0.is_empty() && model.build_deadlock_predicate().holds_in(state);
            let has_stuttered = index > 0 && self.steps[index - 1].0.is_empty();
            if !is_stutter && (has_stuttered || !model.allows_step(state, step)) {
                return Err(TraceMismatch::Disabled(index));
            } else if model.apply_step(state, step) != *self.after(index) {
                return Err(TraceMismatch::Diverges(index));
            }
        }
        if model.fairness.strength == FairnessStrength::Global {
            return self.validate_global_fairness(model);
        }
        self.find_fairness_witnesses(model).map(drop)
    }

    /// Returns a witness for each fairness obligation of `model`. The result is empty if the trace
    /// has no cycle.
    pub fn find_fairness_witnesses(
        &self,
        model: &Model,
    ) -> Result<Vec<(FairnessObligation, FairnessWitness)>, TraceMismatch> {
        let Some(start) = self.loop_start else { return Ok(Vec::new()) };
        let cycle_indices = || start..self.states.len();
        let find_witness = |obligation: FairnessObligation| {
            let is_disabled = |&index: &usize| !obligation.enabled.holds_in(&self.states[index]);
            let witness = if let Some(index) =
                cycle_indices().find(|&index| self.steps[index].takes_any(&obligation.actions))
            {
                FairnessWitness::Taken(index)
            } else if cycle_indices().all(|index| is_disabled(&index)) {
                FairnessWitness::NeverEnabled
            } else if let Some(index) =
                cycle_indices().find(is_disabled).filter(|_| !obligation.is_strong)
            {
                FairnessWitness::Disabled(index)
            } else {
                let names = obligation.actions.iter().map(|action| &model[action]).join(", ");
                return Err(TraceMismatch::Unfair(names));
            };
            Ok((obligation, witness))
        };
        model.build_fairness_obligations().into_iter().map(find_witness).collect()
    }
}
