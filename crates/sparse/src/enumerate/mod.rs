//! Enumerates the states of a predicate by backtracking over batches of partial states.
//!
//! Each stage assigns a few bits of one variable, and prunes the partial states that falsify a
//! conjunct. The cost therefore usually depends on the number of solutions rather than on the size
//! of the state space.

mod plan;
mod relax;

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::packed::{self, PackedLayout};
use stabcheck_explicit::table::{EvaluationScratch, collect_disjuncts};
use stabcheck_explicit::unroll_words;
use stabcheck_model::{Expr, Model, VarId};

use crate::scratch_reservation::ScratchReservation;
use plan::{EnumerationPlan, EnumerationStage};

/// The batch size of a search for a single state.
const WITNESS_BATCH_SIZE: usize = 32;

/// The number of partial states that a size estimate keeps after each stage.
const SAMPLE_SIZE: usize = 256;

/// Yields each state of a predicate once, in batches, in a deterministic order.
pub struct StateEnumerator {
    words: usize,
    stages: Vec<EnumerationStage>,
    /// For each depth, the partial states that have passed that many stages and await the next.
    pending: Vec<Vec<u64>>,
    /// The depth of the deepest pending partial states.
    depth: usize,
    /// The maximum number of partial states that a stage creates at a time.
    batch_size: usize,
    candidates: Vec<u64>,
    scratch: EvaluationScratch,
    /// The total capacity of `pending`, in words, and the reservation for it.
    capacity_words: usize,
    reservation: ScratchReservation,
    _plan_reservation: ScratchReservation,
}

impl StateEnumerator {
    /// Creates an enumerator of the states of `predicate`.
    pub fn new(
        model: &Model,
        layout: &PackedLayout,
        predicate: &Expr,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let plan = EnumerationPlan::new(model, layout, predicate, model.variable_ids(), budget)?;
        Ok(Self::from_plan(layout, plan, layout.get_batch_size()))
    }

    fn from_plan(
        layout: &PackedLayout,
        EnumerationPlan { root, stages, reservation }: EnumerationPlan,
        batch_size: usize,
    ) -> Self {
        let mut pending = vec![Vec::new(); stages.len() + 1];
        pending[0] = root.unwrap_or_default();
        let capacity_words = pending[0].capacity();
        let (candidates, scratch) = Default::default();
        Self {
            words: layout.word_count(),
            stages,
            pending,
            depth: 0,
            batch_size,
            candidates,
            scratch,
            capacity_words,
            reservation: ScratchReservation::default(),
            _plan_reservation: reservation,
        }
    }

    /// Estimates the base-2 logarithm of the number of states, before any call to `next_batch`.
    ///
    /// This is stochastic enumeration (Rubinstein, 2013), which extends the estimator of Knuth
    /// ("Estimating the efficiency of backtrack programs", 1975) from one path to a sample of
    /// paths.
    pub fn estimate_log2_count(mut self, budget: &Budget) -> EngineResult<f64> {
        let (mut random, mut log2_count) = (fastrand::Rng::with_seed(0), 0.0);
        let (words, sample_size) = (self.words, SAMPLE_SIZE.min(self.batch_size));
        self.batch_size *= 1 << plan::STAGE_BITS;
        while self.depth < self.stages.len() && !self.pending[self.depth].is_empty() {
            budget.check()?;
            self.expand_stage();
            self.pending[self.depth - 1] = Vec::new();
            let children = &mut self.pending[self.depth];
            let sample = random.choose_multiple(children.chunks(words), sample_size).concat();
            log2_count += (children.len().max(1) as f64 / sample.len().max(1) as f64).log2();
            *children = sample;
        }
        Ok(log2_count + ((self.pending[self.depth].len() / words) as f64).log2())
    }

    /// Returns the next batch of states, or `None` after the last.
    pub fn next_batch(&mut self, budget: &Budget) -> EngineResult<Option<&[u64]>> {
        for iteration in 0_u64.. {
            if iteration % 256 == 0 {
                budget.check()?;
            }
            if self.pending[self.depth].is_empty() {
                let Some(depth) = self.depth.checked_sub(1) else { break };
                self.depth = depth;
            } else if self.depth < self.stages.len() {
                let old_capacity = self.pending[self.depth + 1].capacity();
                self.expand_stage();
                let new_capacity = self.pending[self.depth].capacity();
                self.capacity_words = self.capacity_words + new_capacity - old_capacity;
                self.reservation.grow_to(self.capacity_words * size_of::<u64>(), budget)?;
            } else {
                self.capacity_words += self.candidates.capacity();
                self.capacity_words -= self.pending[self.depth].capacity();
                std::mem::swap(&mut self.candidates, &mut self.pending[self.depth]);
                self.pending[self.depth].clear();
                return Ok(Some(&self.candidates));
            }
        }
        Ok(None)
    }

    /// Applies the next stage to a batch of the deepest partial states. They are popped from the
    /// end, so children are pushed in descending order to visit low codes first.
    fn expand_stage(&mut self) {
        let Self { words, candidates, scratch, .. } = self;
        let (words, stage) = (*words, &mut self.stages[self.depth]);
        let [parents, children] = &mut self.pending[self.depth..][..2] else { unreachable!() };
        let first = parents.len().saturating_sub((self.batch_size >> stage.bits).max(1) * words);
        candidates.clear();
        unroll_words!(words, {
            for parent in parents[first..].chunks_exact(words) {
                let fixed_bits = stage.field.read_code(parent);
                let max_digit = ((stage.size - 1 - fixed_bits) >> stage.unassigned_bits)
                    .min((1 << stage.bits) - 1);
                for digit in (0..=max_digit).rev() {
                    let child = candidates.len();
                    candidates.extend_from_slice(parent);
                    let shift = stage.field.shift + stage.unassigned_bits;
                    candidates[child + stage.field.word_index] |= u64::from(digit) << shift;
                }
            }
        });
        parents.truncate(first);
        match &mut stage.filter {
            Some(filter) => {
                packed::append_rows(
                    words,
                    candidates,
                    filter.find_matching_rows(candidates, scratch),
                    children,
                );
            }
            None => std::mem::swap(candidates, children),
        }
        self.depth += 1;
    }
}

/// Returns the minimum packed state of `predicate`.
pub fn find_min_state(
    model: &Model,
    layout: &PackedLayout,
    predicate: &Expr,
    budget: &Budget,
) -> EngineResult<Option<Vec<u64>>> {
    let mut min_state = None;
    for disjunct in collect_disjuncts(predicate) {
        if let Some(state) = find_min_state_of_disjunct(model, layout, disjunct, budget)? {
            packed::update_min_state(&mut min_state, &state);
        }
    }
    Ok(min_state)
}

/// The enumeration order differs from the order of states. So this finds any solution, and then
/// minimizes each variable in declaration order by binary search.
fn find_min_state_of_disjunct(
    model: &Model,
    layout: &PackedLayout,
    mut residual: Expr,
    budget: &Budget,
) -> EngineResult<Option<Vec<u64>>> {
    let find_any_state = |predicate: &Expr| {
        let plan =
            EnumerationPlan::new(model, layout, predicate, predicate.compute_support(), budget)?;
        let mut enumerator = StateEnumerator::from_plan(
            layout,
            plan,
            WITNESS_BATCH_SIZE.min(layout.get_batch_size()),
        );
        let batch = enumerator.next_batch(budget)?.unwrap_or_default().chunks(layout.word_count());
        EngineResult::Ok(batch.min_by(|a, b| packed::compare_states(a, b)).map(<[u64]>::to_vec))
    };
    let Some(mut solution) = find_any_state(&residual)? else { return Ok(None) };
    let (mut min_state, mut fixed_variables) = (vec![0; layout.word_count()], Vec::<VarId>::new());
    for variable in residual.compute_support() {
        let (field, mut lower_bound) = (layout.get_field(variable), 0);
        while lower_bound < field.read_code(&solution) {
            // Substituting lazily avoids the cost for variables that are already 0.
            let code = |id| Expr::constant(layout.get_field(id).read_code(&min_state).into());
            residual = residual.substitute_variables(|id| {
                fixed_variables.binary_search(&id).is_ok().then(|| code(id))
            });
            let middle = lower_bound + (field.read_code(&solution) - lower_bound).div_ceil(2);
            match find_any_state(&residual.and(
                &model.build_variable_expr(variable).less_than(&Expr::constant(middle.into())),
            ))? {
                Some(smaller_solution) => solution = smaller_solution,
                None => lower_bound = middle,
            }
        }
        field.write_code(&mut min_state, lower_bound);
        fixed_variables.push(variable);
    }
    Ok(Some(min_state))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use stabcheck_engine::{Limits, SimdLevel, StopReason};
    use stabcheck_ground::GroundedSpec;

    use super::*;

    /// Creates an enumerator of all states of a model with one 31-bit variable for each process.
    fn enumerate_wide_states(graph: &str, budget: &Budget) -> EngineResult<StateEnumerator> {
        let text = "program Wide process i { public x: 0..1999999999 }";
        let model = GroundedSpec::from_text(text, graph.parse().unwrap()).unwrap().model;
        let layout = PackedLayout::new(&model, SimdLevel::Portable);
        StateEnumerator::new(&model, &layout, &Expr::from_bool(true), budget)
    }

    #[test]
    fn planning_observes_the_timeout() {
        let budget = Budget::new(Limits { timeout: Some(Duration::ZERO), memory: None });
        assert_eq!(enumerate_wide_states("path:4", &budget).err(), Some(StopReason::Timeout));
    }

    #[test]
    fn partial_states_count_towards_the_memory_limit() {
        let budget = Budget::new(Limits { timeout: None, memory: Some(16 << 20) });
        let mut enumerator = enumerate_wide_states("ring:3000", &budget).unwrap();
        assert_eq!(enumerator.next_batch(&budget), Err(StopReason::MemoryLimit(16 << 20)));
    }
}
