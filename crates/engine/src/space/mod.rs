//! The operations on state sets in which all properties are expressed.

pub mod defaults;

use std::any::Any;
use std::rc::Rc;

use num_bigint::BigUint;
use stabcheck_model::{ActionSet, Expr, FairnessObligation, State, TransitionFilter, VarId};

use crate::{Budget, EngineResult};

/// A subset of a space's universe. Only the space that created it can read it. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct StateSet(Rc<dyn Any>);

impl StateSet {
    /// Wraps an engine's representation of a set.
    pub fn new<T: Any>(representation: T) -> Self {
        Self(Rc::new(representation))
    }

    /// Returns the representation that was passed to [`new`](Self::new).
    pub fn downcast_ref<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect("a set is used only with the space that made it")
    }

    /// Returns whether `self` and `other` share one allocation.
    pub fn ptr_eq(&self, other: &StateSet) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// The direction in which transitions are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// To successors.
    Forward,
    /// To predecessors.
    Backward,
}

/// A fairness constraint: justice (weak fairness) or compassion (strong fairness).
#[derive(Clone, Debug)]
pub struct FairnessConstraint {
    /// A step that takes one of these actions satisfies the constraint.
    pub actions: ActionSet,
    /// The states in which the constraint is disabled.
    pub disabled_states: StateSet,
    /// A weak constraint is also satisfied if it is disabled infinitely often. A strong one is also
    /// satisfied only if it is eventually always disabled.
    pub is_strong: bool,
}

impl FairnessConstraint {
    /// Evaluates `obligations` to constraints on the sets of `space`.
    pub fn from_obligations(
        space: &dyn Space,
        obligations: &[FairnessObligation],
    ) -> EngineResult<Vec<Self>> {
        let to_constraint =
            |FairnessObligation { actions, enabled, is_strong }: &FairnessObligation| {
                let disabled_states = space.evaluate_predicate(&enabled.not())?;
                Ok(Self { actions: actions.clone(), disabled_states, is_strong: *is_strong })
            };
        obligations.iter().map(to_constraint).collect()
    }
}

/// A universe of states that is closed under transitions, and the operations on its subsets.
///
/// A step is a step of the model's daemon: several processes may move in it, and it may be a
/// self-loop. A terminated computation has no step.
pub trait Space {
    /// The limits that every method observes.
    fn budget(&self) -> &Budget;

    /// Returns the states that satisfy `predicate`. The result is cached.
    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet>;

    /// Returns the set that contains only `state`, which must be in the universe.
    fn make_singleton(&self, state: &State) -> EngineResult<StateSet>;

    /// The intersection.
    fn intersection(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet>;

    /// The union.
    fn union(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet>;

    /// The states of `left` that are not in `right`.
    fn difference(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet>;

    /// Whether `set` has no state.
    fn is_empty(&self, set: &StateSet) -> bool;

    /// Whether `left` and `right` have the same states.
    fn is_equal(&self, left: &StateSet, right: &StateSet) -> bool;

    /// Counts the states of `set`.
    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint>;

    /// Returns the minimum of `set` in the order of [`State`], regardless of the engine's layout.
    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>>;

    /// Returns the successors or predecessors of `set` under `filter` that are in `within`.
    fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet>;

    /// Counts the transitions from the states of `set`, including duplicates and self-loops.
    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint>;

    /// Quantifies `variables` existentially: returns the states that agree with a state of `set` on
    /// all other variables.
    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet>;

    /// Whether no step leaves `set`.
    fn is_closed(&self, set: &StateSet) -> EngineResult<bool> {
        defaults::is_closed(self, set)
    }

    /// Returns the states that are reachable from `from` in `direction`, by steps that `filter`
    /// admits inside `within`. `from` must be a subset of `within`.
    ///
    /// If a state of `until` is reachable, the result may be any subset of those that includes one.
    fn compute_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        until: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        defaults::compute_reachable(self, direction, filter, from, within, until)
    }

    /// Calls `visit` with each breadth-first level from `from` inside `within`, until it returns
    /// `false`. `from` must be a subset of `within`.
    fn visit_levels(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
    ) -> EngineResult<()> {
        defaults::visit_levels(self, filter, from, within, visit)
    }

    /// Returns a shortest path from `from` to `to` inside `within`. `from` must be a subset of
    /// `within`.
    ///
    /// The path is canonical: its last state is the minimum nearest state of `to`, and each earlier
    /// state is the minimum predecessor in its level.
    fn find_shortest_path(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        to: &StateSet,
    ) -> EngineResult<Option<Vec<State>>> {
        defaults::find_shortest_path(self, filter, from, within, to)
    }

    /// Repeatedly removes all sinks from `within`: the states with no successor among the remaining
    /// ones. Calls `visit` with each removed layer, and returns the remaining states.
    fn remove_sinks_by_layer(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        defaults::remove_sinks_by_layer(self, filter, within, visit)
    }

    /// Returns the states with an infinite path inside `within`: the result of
    /// [`Self::remove_sinks_by_layer`].
    fn trim_sinks(&self, filter: &TransitionFilter, within: &StateSet) -> EngineResult<StateSet> {
        self.remove_sinks_by_layer(filter, within, &mut |_| Ok(()))
    }

    /// Returns a subset of `within` that contains every cycle under `filter` that satisfies all
    /// `constraints`, and only states with a path inside `within` to such a cycle. It is empty if
    /// and only if there is no fair cycle.
    fn compute_fair_hull(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        defaults::compute_fair_hull(self, filter, within, constraints)
    }
}
