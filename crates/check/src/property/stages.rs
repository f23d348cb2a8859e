//! Decomposes the search for a cycle by the closed conjuncts of the target, as in a convergence
//! stair (Gouda and Multari, "Stabilizing Communication Protocols", 1991).
//!
//! A cycle that visits a closed set lies entirely in that set. Searching outside a closed conjunct,
//! and then recursively inside it, therefore finds every cycle, and each search is over a much
//! simpler set.

use stabcheck_engine::{BigUint, EngineResult, Space, StateSet};
use stabcheck_model::{Clause, Expr};

/// Below this many states, checking the conjuncts for closure costs more than it saves.
const MIN_STAGED_STATE_COUNT: u64 = 1 << 24;

/// Partitions a set of states into regions such that every cycle lies in one region.
pub struct ConvergenceStages<'a> {
    space: &'a dyn Space,
    /// The unused conjuncts, in post-order.
    conjuncts: Vec<&'a Expr>,
    /// The intersection of the covered states and the used conjuncts, which is closed.
    closed_states: StateSet,
    /// The states that no region has contained yet.
    remaining: Option<StateSet>,
}

impl<'a> ConvergenceStages<'a> {
    /// Partitions `pre_target_states`, a subset of the closed set `covered`, by the conjuncts of
    /// `target`.
    pub fn new(
        space: &'a dyn Space,
        covered: &StateSet,
        pre_target_states: &StateSet,
        target: &'a Clause,
    ) -> EngineResult<Self> {
        let is_large =
            space.count_states(pre_target_states)? > BigUint::from(MIN_STAGED_STATE_COUNT);
        Ok(Self::from_conjuncts(
            space,
            covered,
            pre_target_states,
            if is_large { &target.parts } else { &[] },
        ))
    }

    fn from_conjuncts(
        space: &'a dyn Space,
        covered: &StateSet,
        pre_target_states: &StateSet,
        parts: &'a [Clause],
    ) -> Self {
        let mut conjuncts = Vec::new();
        parts.iter().for_each(|part| collect_conjuncts(part, &mut conjuncts));
        Self {
            space,
            conjuncts,
            closed_states: covered.clone(),
            remaining: Some(pre_target_states.clone()),
        }
    }

    /// Returns the next region, or `None` after the last.
    pub fn next_region(&mut self) -> EngineResult<Option<StateSet>> {
        let space = self.space;
        let Some(remaining) = self.remaining.take().filter(|remaining| !space.is_empty(remaining))
        else {
            return Ok(None);
        };
        for index in 0..self.conjuncts.len() {
            let restricted_states = space.intersection(
                &self.closed_states,
                &space.evaluate_predicate(self.conjuncts[index])?,
            )?;
            if space.is_closed(&restricted_states)? {
                self.conjuncts.remove(index);
                self.remaining = Some(space.intersection(&remaining, &restricted_states)?);
                self.closed_states = restricted_states;
                return space.difference(&remaining, &self.closed_states).map(Some);
            }
        }
        Ok(Some(remaining))
    }
}

/// Appends the conjuncts of `clause` in post-order. Skips the instances of a quantifier: there are
/// many, and each stage costs a search.
fn collect_conjuncts<'a>(clause: &'a Clause, conjuncts: &mut Vec<&'a Expr>) {
    if !clause.bindings.is_empty() {
        return;
    }
    clause.parts.iter().for_each(|part| collect_conjuncts(part, conjuncts));
    if !conjuncts.contains(&&clause.expr) {
        conjuncts.push(&clause.expr);
    }
}

#[cfg(test)]
mod tests {
    use stabcheck_engine::{Budget, FairnessConstraint};
    use stabcheck_model::TransitionFilter;
    use stabcheck_testkit::{ModelGenerator, ReferenceSpace, get_test_seeds};

    use super::*;

    #[test]
    fn regions_contain_every_fair_cycle() -> EngineResult<()> {
        let mut staged_count = 0;
        for seed in get_test_seeds(400) {
            let mut random = ModelGenerator::new(seed);
            let model = random.generate_model(100);
            let parts = [(); 3].map(|()| {
                let conjunct = random.generate_predicate(&model);
                random.wrap_predicate(conjunct).clause
            });
            let space = ReferenceSpace::new(&model, Budget::default());
            let constraints =
                FairnessConstraint::from_obligations(&space, &model.build_fairness_obligations())?;
            let pre_target_states = space
                .evaluate_predicate(&Expr::all(parts.iter().map(|part| part.expr.clone())).not())?;
            let mut cycles =
                space.find_fair_cycles(&TransitionFilter::all(), &pre_target_states, &constraints);
            let all = space.evaluate_predicate(&Expr::from_bool(true))?;
            let mut stages =
                ConvergenceStages::from_conjuncts(&space, &all, &pre_target_states, &parts);
            while let Some(region) = stages.next_region()? {
                cycles = space.difference(
                    &cycles,
                    &space.find_fair_cycles(&TransitionFilter::all(), &region, &constraints),
                )?;
                staged_count += usize::from(!space.is_equal(&region, &pre_target_states));
            }
            assert!(space.is_empty(&cycles), "seed {seed}");
        }
        assert!(staged_count > 0);
        Ok(())
    }
}
