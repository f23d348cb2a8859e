//! Implements [`Space`] on BDDs.

use std::rc::Rc;
use std::sync::Arc;

use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{
    BigUint, Budget, Direction, EngineResult, FairnessConstraint, Space, StateSet,
};
use stabcheck_model::{Expr, Model, State, TransitionFilter, VarId};

use crate::diagram::{Bdd, BddManager};
use crate::encoding::BddEncoding;
use crate::fair_hull;
use crate::fairness::{BddFairnessConstraint, CycleSearch};
use crate::lemmas::LemmaStore;
use crate::memo::MemoTable;
use crate::projections::ProjectionSet;
use crate::transitions::TransitionRelations;

/// The full state space of a model.
pub struct SymbolicSpace {
    transitions: TransitionRelations,
    projections: MemoTable<(), Rc<ProjectionSet>>,
    lemmas: LemmaStore,
}

fn as_bdd(set: &StateSet) -> &Bdd {
    set.downcast_ref()
}

impl SymbolicSpace {
    pub fn new(model: Arc<Model>, budget: Budget) -> EngineResult<Self> {
        Ok(Self {
            transitions: TransitionRelations::new(model, budget)?,
            projections: MemoTable::default(),
            lemmas: LemmaStore::default(),
        })
    }

    fn encoding(&self) -> &BddEncoding {
        &self.transitions.encoding
    }

    fn manager(&self) -> &BddManager {
        &self.encoding().manager
    }
}

impl Space for SymbolicSpace {
    fn budget(&self) -> &Budget {
        &self.transitions.budget
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        self.encoding().encode_predicate(predicate).map(StateSet::new)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        self.encoding().encode_state(state).map(StateSet::new)
    }

    fn intersection(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        self.manager().and(as_bdd(left), as_bdd(right)).map(StateSet::new)
    }

    fn union(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        self.manager().or(as_bdd(left), as_bdd(right)).map(StateSet::new)
    }

    fn difference(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        self.manager().and_not(as_bdd(left), as_bdd(right)).map(StateSet::new)
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        as_bdd(set).is_false()
    }

    fn is_equal(&self, left: &StateSet, right: &StateSet) -> bool {
        as_bdd(left) == as_bdd(right)
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.encoding().count_assignments(as_bdd(set), &[])
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        self.encoding().find_min_state(as_bdd(set))
    }

    fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        self.transitions
            .compute_image(direction, filter, as_bdd(set), as_bdd(within))
            .map(StateSet::new)
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.transitions.count_transitions(as_bdd(set))
    }

    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let levels = self.encoding().layout.collect_levels(variables);
        self.manager().quantify_exists(as_bdd(set), &levels).map(StateSet::new)
    }

    fn is_closed(&self, set: &StateSet) -> EngineResult<bool> {
        let complement = StateSet::new(as_bdd(set).not());
        Ok(self.is_empty(&self.compute_image(
            Backward,
            &TransitionFilter::all(),
            &complement,
            set,
        )?))
    }

    fn trim_sinks(&self, filter: &TransitionFilter, within: &StateSet) -> EngineResult<StateSet> {
        self.compute_reachable(
            Backward,
            filter,
            &self.compute_fair_hull(filter, within, &[])?,
            within,
            None,
        )
    }

    fn compute_fair_hull(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        let constraints = constraints.iter().map(|constraint| BddFairnessConstraint {
            actions: constraint.actions.clone(),
            disabled_states: as_bdd(&constraint.disabled_states).clone(),
            is_strong: constraint.is_strong,
        });
        let constraints: Vec<_> = constraints.collect();
        let cycle_search =
            CycleSearch { transitions: &self.transitions, filter, constraints: &constraints };
        let projections = self
            .projections
            .get_or_compute((), || ProjectionSet::new(&self.transitions).map(Rc::new))?;
        fair_hull::compute_fair_hull(cycle_search, &projections, &self.lemmas, as_bdd(within))
            .map(StateSet::new)
    }

    fn compute_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        until: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        let (from, within) = (as_bdd(from), as_bdd(within));
        let reached = match until {
            Some(until) => {
                self.transitions.search_until(direction, filter, from, within, as_bdd(until))
            }
            None => self.transitions.compute_reachable(direction, filter, from, within),
        };
        reached.map(StateSet::new)
    }
}
