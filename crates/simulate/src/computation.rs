//! The interface between a run and the evaluator that executes it.

use fastrand::Rng;
use rustc_hash::FxHashSet;
use stabcheck_model::{ActionId, State, Step};

use crate::execution::LogicalTime;
use crate::sparse_set::draw_index;
use crate::{Execution, StepError};

/// A computation that stores only its current state. See the methods of [`Execution`].
pub(crate) trait Computation {
    fn get_time(&self) -> LogicalTime;
    fn get_probe_value(&self, index: usize) -> i64;
    fn is_deadlock(&self) -> bool;
    fn has_enabled_action(&self) -> bool;
    fn has_runtime_error(&self) -> bool;
    fn take_step(&mut self, rng: &mut Rng) -> Result<(), StepError>;
    fn inject_faults(&mut self, process_count: usize, rng: &mut Rng);
    fn iter_taken_actions(&self) -> impl Iterator<Item = ActionId>;
    fn get_last_step(&self) -> Step;
    fn to_state(&self) -> State;

    /// Returns the execution of the ground model, if this is one. Step invariants, causal chains and
    /// constraints need it.
    fn as_ground(&self) -> Option<&Execution<'_>>;
}

impl Computation for Execution<'_> {
    #[inline]
    fn get_time(&self) -> LogicalTime {
        self.get_time()
    }

    #[inline]
    fn get_probe_value(&self, index: usize) -> i64 {
        self.get_probe_value(index)
    }

    #[inline]
    fn is_deadlock(&self) -> bool {
        self.is_deadlock()
    }

    fn has_enabled_action(&self) -> bool {
        self.iter_enabled_actions().next().is_some()
    }

    #[inline]
    fn has_runtime_error(&self) -> bool {
        self.has_runtime_error()
    }

    #[inline]
    fn take_step(&mut self, rng: &mut Rng) -> Result<(), StepError> {
        self.take_step(rng)
    }

    fn inject_faults(&mut self, process_count: usize, rng: &mut Rng) {
        self.inject_faults(process_count, rng);
    }

    fn iter_taken_actions(&self) -> impl Iterator<Item = ActionId> {
        self.iter_taken_actions()
    }

    fn get_last_step(&self) -> Step {
        self.get_last_step()
    }

    fn to_state(&self) -> State {
        self.to_state()
    }

    #[inline]
    fn as_ground(&self) -> Option<&Execution<'_>> {
        Some(self)
    }
}

/// Calls `visit` with `sample_size` distinct random indices below `index_count`, or with all if there
/// are fewer. Floyd's algorithm (Bentley and Floyd, 1987) takes time linear in `sample_size`.
pub(crate) fn sample_indices(
    index_count: usize,
    sample_size: usize,
    rng: &mut Rng,
    mut visit: impl FnMut(usize, &mut Rng),
) {
    let mut sampled_indices = FxHashSet::default();
    for max_index in index_count.saturating_sub(sample_size)..index_count {
        let drawn = draw_index(max_index + 1, rng);
        let index = if sampled_indices.contains(&drawn) { max_index } else { drawn };
        sampled_indices.insert(index);
        visit(index, rng);
    }
}
