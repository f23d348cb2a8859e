//! The reachable states as a [`Space`] that computes on the quotient graph where it can.
//!
//! Invariant: every set denotes states of the unreduced model, and every operation has its usual
//! result. One whose arguments the group does not preserve falls back to the unreduced graph.

mod fair;
mod sets;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{
    BigUint, Budget, Direction, EngineResult, FairnessConstraint, Space, StateSet, defaults,
};
use stabcheck_explicit::packed::{self, compare_states};
use stabcheck_explicit::{GraphSpace, NodeUniverse};
use stabcheck_model::{ActionSet, Expr, State, TransitionFilter, VarId};

use crate::context::EngineContext;
use crate::search::OrbitSearch;
use crate::workers::Counted;
use fair::{ConstraintFamily, QuotientConstraint};
use sets::Representation::{self, Disabled, Orbits, States, Unreduced};
use sets::{UnreducedGraph, get_orbits, get_representation};

pub struct QuotientSpace {
    context: Rc<EngineContext>,
    from: Expr,
    search: Rc<RefCell<OrbitSearch>>,
    /// The nodes of the quotient graph. Its edges are generated only if they are needed.
    nodes: NodeUniverse,
    quotient: OnceCell<GraphSpace>,
    unreduced: OnceCell<UnreducedGraph>,
    /// The actions of a fairness obligation, under the predicate that it is disabled.
    obligations: FxHashMap<Expr, ActionSet>,
    predicates: RefCell<FxHashMap<Expr, StateSet>>,
}

/// The graph on which an operation runs, and its arguments as nodes of that graph.
struct Operands<'a, const N: usize> {
    graph: &'a GraphSpace,
    sets: [StateSet; N],
    /// Converts nodes of `graph` to a representation.
    wrap: fn(StateSet) -> Representation,
}

impl QuotientSpace {
    /// Creates the space of the states that are reachable from `from`, which `search` starts from.
    pub fn new(
        context: Rc<EngineContext>,
        from: Expr,
        search: Rc<RefCell<OrbitSearch>>,
    ) -> EngineResult<Self> {
        let nodes = search.borrow_mut().create_universe()?;
        let obligations = context.model().build_fairness_obligations().into_iter();
        let obligations =
            obligations.map(|obligation| (obligation.enabled.not(), obligation.actions)).collect();
        let (quotient, unreduced, predicates) = Default::default();
        Ok(Self { context, from, search, nodes, quotient, unreduced, obligations, predicates })
    }

    /// Whether no operation has needed the unreduced graph.
    pub fn is_reduced(&self) -> bool {
        self.unreduced.get().is_none()
    }

    fn get_quotient(&self) -> EngineResult<&GraphSpace> {
        if let Some(quotient) = self.quotient.get() {
            return Ok(quotient);
        }
        let search = &mut *self.search.borrow_mut();
        let universe = search.create_universe()?;
        let workers = search.pool.get_workers(universe.node_count());
        let mut generators = workers.iter().map(|worker| worker.generator.clone()).collect_vec();
        let canonicalizer = workers[0].canonicalizer.clone();
        let canonicalize = |states: &mut [u64]| canonicalizer.clone().canonicalize_states(states);
        let quotient =
            stabcheck_sparse::build_graph(&mut generators, universe, Some(&canonicalize))?;
        Ok(self.quotient.get_or_init(|| quotient))
    }

    fn is_invariant_filter(&self, filter: &TransitionFilter) -> bool {
        self.search.borrow().pool.group().generators().iter().all(|generator| {
            let mut sets = filter.required.iter().chain([&filter.forbidden]);
            sets.all(|actions| actions.is_empty() || generator.map_actions(actions) == *actions)
        })
    }

    /// Selects the quotient graph if the group preserves `sets` and `filter`.
    fn select_graph<const N: usize>(
        &self,
        filter: &TransitionFilter,
        sets: [&StateSet; N],
    ) -> EngineResult<Operands<'_, N>> {
        self.context.check_deferred_error()?;
        let orbits = sets.into_iter().filter_map(get_orbits).cloned().collect_array();
        match orbits.filter(|_| self.is_invariant_filter(filter)) {
            Some(sets) => Ok(Operands { graph: self.get_quotient()?, sets, wrap: Orbits }),
            None => self.expand_sets(sets),
        }
    }

    fn expand_sets<const N: usize>(&self, sets: [&StateSet; N]) -> EngineResult<Operands<'_, N>> {
        self.context.check_deferred_error()?;
        let sets: Vec<_> = sets.into_iter().map(|set| self.expand_set(set)).try_collect()?;
        let sets = sets.try_into().expect("there is one result for each set");
        Ok(Operands { graph: &self.get_unreduced()?.graph, sets, wrap: Unreduced })
    }

    /// Applies a Boolean `operation` on sets of nodes to `left` and `right`.
    fn combine_sets(
        &self,
        left: &StateSet,
        right: &StateSet,
        operation: fn(&NodeUniverse, &StateSet, &StateSet) -> EngineResult<StateSet>,
    ) -> EngineResult<StateSet> {
        if let (Some(left), Some(right)) = (get_orbits(left), get_orbits(right)) {
            return Ok(Orbits(operation(&self.nodes, left, right)?).into());
        }
        let Operands { graph, sets: [left, right], wrap } = self.expand_sets([left, right])?;
        Ok(wrap(operation(graph, &left, &right)?).into())
    }

    fn count_in_set(&self, set: &StateSet, counted: Counted) -> EngineResult<BigUint> {
        let Some(orbits) = get_orbits(set) else {
            let Operands { graph, sets: [set], .. } = self.expand_sets([set])?;
            return match counted {
                Counted::States => graph.count_states(&set),
                Counted::Transitions => graph.count_transitions(&set),
            };
        };
        let mut count = BigUint::ZERO;
        self.visit_representatives(orbits, |states| {
            count += self.search.borrow_mut().pool.count_in_orbits(states, counted)?;
            Ok(())
        })?;
        Ok(count)
    }

    /// Returns the distinct successors of the packed `states` by steps that `filter` admits.
    fn compute_successors(
        &self,
        states: &[u64],
        filter: &TransitionFilter,
    ) -> EngineResult<Vec<u64>> {
        let search = &mut *self.search.borrow_mut();
        let generator = &mut search.pool.get_first_worker().generator;
        let (mut targets, mut labels) = (Vec::new(), Vec::<u32>::new());
        generator.generate_successors(states, &mut |successors| {
            targets.extend_from_slice(&successors.states);
            labels.extend(&successors.labels);
            self.budget().check()
        })?;
        let is_admitted = generator.labels().find_admitted_labels(filter);
        let edges = targets.chunks(self.get_word_count()).zip(labels);
        let targets =
            edges.filter_map(|(target, label)| is_admitted[label as usize].then_some(target));
        Ok(targets.unique().flatten().copied().collect())
    }

    /// Returns the predecessors of the packed `state` in `orbits`. The group must preserve `filter`.
    fn compute_predecessors(
        &self,
        state: &[u64],
        filter: &TransitionFilter,
        orbits: &StateSet,
    ) -> EngineResult<StateSet> {
        let orbit = self.nodes.make_set(&self.find_orbit_indices(state)?)?;
        let candidates =
            self.get_quotient()?.compute_image(Direction::Backward, filter, &orbit, orbits)?;
        let mut predecessors = Vec::new();
        self.visit_representatives(&candidates, |states| {
            predecessors.extend_from_slice(
                &self.search.borrow_mut().pool.find_predecessors(state, states, filter)?,
            );
            Ok(())
        })?;
        Ok(States(predecessors.into()).into())
    }

    /// Returns `constraint` on the quotient graph, if the group determines its images.
    fn convert_constraint(
        &self,
        constraint: &FairnessConstraint,
    ) -> EngineResult<Option<QuotientConstraint>> {
        let (disabled_states, follows_actions) =
            match get_representation(&constraint.disabled_states) {
                Orbits(orbits) => (orbits.clone(), false),
                Disabled { predicate, .. }
                    if *predicate
                        == self
                            .context
                            .model()
                            .build_enabled_predicate(constraint.actions.iter())
                            .not() =>
                {
                    (self.nodes.evaluate_predicate(predicate)?, true)
                }
                _ => return Ok(None),
            };
        let constraint = FairnessConstraint { disabled_states, ..constraint.clone() };
        Ok(Some(QuotientConstraint { constraint, follows_actions }))
    }
}

impl Space for QuotientSpace {
    fn budget(&self) -> &Budget {
        self.nodes.budget()
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        if let Some(cached) = self.predicates.borrow().get(predicate) {
            return Ok(cached.clone());
        }
        let set = StateSet::from(self.represent_predicate(predicate)?);
        self.predicates.borrow_mut().insert(predicate.clone(), set.clone());
        Ok(set)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        Ok(States(self.nodes.layout().pack_state(state).into()).into())
    }

    fn intersection(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        match (get_representation(left), get_representation(right)) {
            (States(states), Orbits(orbits)) | (Orbits(orbits), States(states)) => {
                self.filter_states(states, orbits, true)
            }
            _ => self.combine_sets(left, right, NodeUniverse::intersection),
        }
    }

    fn union(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        match (get_representation(left), get_representation(right)) {
            _ if left.ptr_eq(right) => Ok(left.clone()),
            (States(left), States(right)) => {
                let states = [left, right]
                    .into_iter()
                    .flat_map(|states| states.chunks(self.get_word_count()));
                Ok(States(states.unique().flatten().copied().collect()).into())
            }
            _ => self.combine_sets(left, right, NodeUniverse::union),
        }
    }

    fn difference(&self, left: &StateSet, right: &StateSet) -> EngineResult<StateSet> {
        match (get_representation(left), get_representation(right)) {
            (States(states), Orbits(orbits)) => self.filter_states(states, orbits, false),
            _ => self.combine_sets(left, right, NodeUniverse::difference),
        }
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        match get_representation(set) {
            Orbits(nodes) => self.nodes.is_empty(nodes),
            Unreduced(nodes) => {
                self.unreduced.get().is_none_or(|unreduced| unreduced.graph.is_empty(nodes))
            }
            Disabled { is_empty, .. } => *is_empty,
            States(states) => states.is_empty(),
        }
    }

    fn is_equal(&self, left: &StateSet, right: &StateSet) -> bool {
        if let (Some(left), Some(right)) = (get_orbits(left), get_orbits(right)) {
            return self.nodes.is_equal(left, right);
        }
        let operands =
            self.expand_sets([left, right]).map_err(|stop| self.context.defer_error(stop));
        operands
            .is_ok_and(|Operands { graph, sets: [left, right], .. }| graph.is_equal(&left, &right))
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.count_in_set(set, Counted::States)
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        self.count_in_set(set, Counted::Transitions)
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        let mut min_state = None;
        match get_representation(set) {
            States(states) => {
                min_state = states
                    .chunks(self.get_word_count())
                    .min_by(|a, b| compare_states(a, b))
                    .map(<[u64]>::to_vec);
            }
            Orbits(orbits) if self.is_reduced() => {
                self.visit_representatives(orbits, |states| {
                    let candidate = self.search.borrow().pool.find_min_in_orbits(states)?;
                    candidate
                        .iter()
                        .for_each(|state| packed::update_min_state(&mut min_state, state));
                    Ok(())
                })?
            }
            _ => {
                let Operands { graph, sets: [set], .. } = self.expand_sets([set])?;
                return Space::find_min_state(graph, &set);
            }
        }
        Ok(min_state.map(|state| self.nodes.layout().unpack_state(&state)))
    }

    fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        if let (States(states), Orbits(orbits)) =
            (get_representation(set), get_representation(within))
        {
            if direction == Direction::Forward {
                return self.filter_states(&self.compute_successors(states, filter)?, orbits, true);
            } else if states.len() == self.get_word_count() && self.is_invariant_filter(filter) {
                return self.compute_predecessors(states, filter, orbits);
            }
        }
        let Operands { graph, sets: [set, within], wrap } =
            self.select_graph(filter, [set, within])?;
        Ok(wrap(graph.compute_image(direction, filter, &set, &within)?).into())
    }

    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let Operands { graph, sets: [set], wrap } = self.expand_sets([set])?;
        Ok(wrap(graph.quantify_exists(&set, variables)?).into())
    }

    fn compute_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        until: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        let Operands { graph, sets: [from, within, goal], wrap } =
            self.select_graph(filter, [from, within, until.unwrap_or(within)])?;
        Ok(wrap(graph.compute_reachable(
            direction,
            filter,
            &from,
            &within,
            until.map(|_| &goal),
        )?)
        .into())
    }

    fn visit_levels(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
    ) -> EngineResult<()> {
        let Operands { graph, sets: [from, within], wrap } =
            self.select_graph(filter, [from, within])?;
        graph.visit_levels(filter, &from, &within, &mut |level| visit(&wrap(level.clone()).into()))
    }

    fn find_shortest_path(
        &self,
        filter: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        to: &StateSet,
    ) -> EngineResult<Option<Vec<State>>> {
        if [from, within, to].into_iter().all(|set| get_orbits(set).is_some())
            && self.is_invariant_filter(filter)
        {
            return defaults::find_shortest_path(self, filter, from, within, to);
        }
        let Operands { graph, sets: [from, within, to], .. } =
            self.expand_sets([from, within, to])?;
        graph.find_shortest_path(filter, &from, &within, &to)
    }

    fn remove_sinks_by_layer(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        let Operands { graph, sets: [within], wrap } = self.select_graph(filter, [within])?;
        let remaining = graph.remove_sinks_by_layer(filter, &within, &mut |layer| {
            visit(&wrap(layer.clone()).into())
        })?;
        Ok(wrap(remaining).into())
    }

    fn trim_sinks(&self, filter: &TransitionFilter, within: &StateSet) -> EngineResult<StateSet> {
        let Operands { graph, sets: [within], wrap } = self.select_graph(filter, [within])?;
        Ok(wrap(graph.trim_sinks(filter, &within)?).into())
    }

    fn compute_fair_hull(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        if let Some(orbits) = get_orbits(within).filter(|_| self.is_invariant_filter(filter))
            && let Some(converted) = constraints
                .iter()
                .map(|constraint| self.convert_constraint(constraint))
                .try_collect::<_, Option<Vec<_>>, _>()?
        {
            let quotient = self.get_quotient()?;
            let pool = &mut self.search.borrow_mut().pool;
            if let Some(family) =
                ConstraintFamily::new(quotient, converted, pool.group().generators())
            {
                return Ok(Orbits(family.compute_fair_hull(pool, filter, orbits)?).into());
            }
        }
        let Operands { graph, sets: [within], wrap } = self.expand_sets([within])?;
        let expand_constraint = |constraint: &FairnessConstraint| {
            let disabled_states = self.expand_set(&constraint.disabled_states)?;
            Ok(FairnessConstraint { disabled_states, ..constraint.clone() })
        };
        let constraints =
            constraints.iter().map(expand_constraint).collect::<EngineResult<Vec<_>>>()?;
        Ok(wrap(graph.compute_fair_hull(filter, &within, &constraints)?).into())
    }
}
