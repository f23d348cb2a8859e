//! Restricts a full state space to the states of the model's constraint.

use num_bigint::BigUint;
use stabcheck_model::{Expr, State, TransitionFilter, VarId};

use crate::{Budget, Direction, EngineResult, FairnessConstraint, Space, StateSet};

/// The space whose universe is the states of `constraint`. Every image is computed within a subset
/// of the universe, so `inner` must apply the constraint only in [`Space::count_transitions`].
pub struct ConstrainedSpace<S> {
    pub inner: S,
    pub constraint: Expr,
}

impl<S: Space> Space for ConstrainedSpace<S> {
    fn budget(&self) -> &Budget {
        self.inner.budget()
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        self.inner.evaluate_predicate(&predicate.and(&self.constraint))
    }

    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let universe = self.inner.evaluate_predicate(&self.constraint)?;
        self.intersection(&self.inner.quantify_exists(set, variables)?, &universe)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        self.inner.make_singleton(state)
    }

    fn intersection(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        self.inner.intersection(left, right)
    }

    fn union(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        self.inner.union(left, right)
    }

    fn difference(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        self.inner.difference(left, right)
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        self.inner.is_empty(set)
    }

    fn is_equal(&self, left: &StateSet, right: &StateSet) -> bool {
        self.inner.is_equal(left, right)
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.inner.count_states(set)
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        self.inner.find_min_state(set)
    }

    fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        self.inner.compute_image(direction, filter, set, within)
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.inner.count_transitions(set)
    }

    fn compute_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        until: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        self.inner.compute_reachable(direction, filter, from, within, until)
    }

    fn visit_levels(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
    ) -> EngineResult<()> {
        self.inner.visit_levels(filter, from, within, visit)
    }

    fn remove_sinks_by_layer(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        self.inner.remove_sinks_by_layer(filter, within, visit)
    }

    fn trim_sinks(&self, filter: &TransitionFilter, within: &StateSet) -> EngineResult<StateSet> {
        self.inner.trim_sinks(filter, within)
    }

    fn compute_fair_hull(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        self.inner.compute_fair_hull(filter, within, constraints)
    }
}
