//! The synchronous product of a Kripke structure and an automaton, as a [`Space`].
//!
//! A product set holds one set of the base space for each automaton state. A product state is a
//! base state with the index of an automaton state as an additional last variable. Fixpoints within
//! one automaton state are delegated to the engine.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use stabcheck_engine::Direction::{self, Backward, Forward};
use stabcheck_engine::{
    BigUint, Budget, EngineResult, FairnessConstraint, Space, StateSet, StopReason, defaults,
};
use stabcheck_model::{Expr, State, Step, TransitionFilter, VarId};

use super::automaton::{Automaton, AutomatonEdge, AutomatonState};

/// The base set for each automaton state. An empty set is always stored as `None`.
type ProductParts = Vec<Option<StateSet>>;

pub struct ProductSpace<'a> {
    pub base: &'a dyn Space,
    pub automaton_states: Vec<AutomatonState>,
    pub edges: Vec<AutomatonEdge>,
    /// For each automaton state, the indices of its outgoing edges.
    outgoing: Vec<Vec<usize>>,
    /// For each automaton state, the indices of its incoming edges.
    incoming: Vec<Vec<usize>>,
}

impl<'a> ProductSpace<'a> {
    pub fn new(base: &'a dyn Space, Automaton { automaton_states, edges }: Automaton) -> Self {
        let mut outgoing = vec![Vec::new(); automaton_states.len()];
        let mut incoming = outgoing.clone();
        for (edge_index, edge) in edges.iter().enumerate() {
            outgoing[edge.from].push(edge_index);
            incoming[edge.to].push(edge_index);
        }
        Self { base, automaton_states, edges, outgoing, incoming }
    }

    /// Builds the product set whose part for each automaton state is the result of `get_part`.
    pub fn build_set(
        &self,
        mut get_part: impl FnMut(usize, &AutomatonState) -> EngineResult<Option<StateSet>>,
    ) -> EngineResult<StateSet> {
        let parts = self.automaton_states.iter().enumerate().map(|(index, automaton_state)| {
            Ok(get_part(index, automaton_state)?.filter(|set| !self.base.is_empty(set)))
        });
        parts.collect::<EngineResult<ProductParts>>().map(StateSet::new)
    }

    /// Pairs the base set `set` with each automaton state that `is_selected` accepts.
    pub fn lift_set(
        &self,
        set: &StateSet,
        is_selected: impl Fn(usize, &AutomatonState) -> bool,
    ) -> EngineResult<StateSet> {
        self.build_set(|index, automaton_state| {
            Ok(is_selected(index, automaton_state).then(|| set.clone()))
        })
    }

    /// Restricts the product set `set` to the automaton states that `is_selected` accepts.
    pub fn filter_set(
        &self,
        set: &StateSet,
        is_selected: impl Fn(usize, &AutomatonState) -> bool,
    ) -> EngineResult<StateSet> {
        self.build_set(|index, automaton_state| {
            Ok(get_product_parts(set)[index]
                .clone()
                .filter(|_| is_selected(index, automaton_state)))
        })
    }

    /// Projects the product set `set` onto the base space.
    pub fn project_set(&self, set: &StateSet) -> EngineResult<StateSet> {
        let union = get_product_parts(set)
            .iter()
            .try_fold(None, |all, part| self.unite_parts(all, part.clone()))?;
        union.map_or_else(|| self.base.evaluate_predicate(&Expr::from_bool(false)), Ok)
    }

    /// Iterates over the outgoing (`Forward`) or incoming (`Backward`) edges of `automaton_state`.
    pub fn iter_edges(
        &self,
        direction: Direction,
        automaton_state: usize,
    ) -> impl Iterator<Item = &AutomatonEdge> {
        let edge_indices = if direction == Forward { &self.outgoing } else { &self.incoming };
        edge_indices[automaton_state].iter().map(|&edge_index| &self.edges[edge_index])
    }

    /// Returns the strongly connected components of the automaton states that `set` has, each in
    /// ascending order. An automaton state with no edge among those is omitted.
    pub fn list_automaton_components(&self, set: &StateSet) -> Vec<Vec<usize>> {
        let is_used = |automaton_state: usize| get_product_parts(set)[automaton_state].is_some();
        let used_edges = self.edges.iter().filter(|edge| is_used(edge.from) && is_used(edge.to));
        let graph = DiGraphMap::<_, ()>::from_edges(used_edges.map(|edge| (edge.from, edge.to)));
        let mut components = kosaraju_scc(&graph);
        components.iter_mut().for_each(|component| component.sort_unstable());
        components
    }

    /// Returns the image of `set` in `within` under the automaton edges that admit `step`. `step`
    /// must lead from each model state of the sources to each of the targets.
    pub fn compute_step_image(
        &self,
        direction: Direction,
        step: &Step,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        let all = &TransitionFilter::all();
        self.unite_edge_images(direction, set, within, |edge, set, within| {
            if !edge.steps.admits_step(step) {
                return Ok(None);
            }
            let edge = AutomatonEdge { steps: all.clone(), guard: edge.guard.clone(), ..*edge };
            self.compute_edge_image(&edge, direction, all, set, within)
        })
    }

    /// Unites the results of `compute_image` on each edge and the parts of `set` and `within`.
    fn unite_edge_images(
        &self,
        direction: Direction,
        set: &StateSet,
        within: &StateSet,
        compute_image: impl Fn(&AutomatonEdge, &StateSet, &StateSet) -> EngineResult<Option<StateSet>>,
    ) -> EngineResult<StateSet> {
        let mut image: ProductParts = vec![None; self.automaton_states.len()];
        for (automaton_state, part) in get_product_parts(set).iter().enumerate() {
            let Some(part) = part else { continue };
            for edge in self.iter_edges(direction, automaton_state) {
                let next_endpoint = get_next_endpoint(edge, direction);
                if let Some(within) = &get_product_parts(within)[next_endpoint] {
                    let found = compute_image(edge, part, within)?;
                    image[next_endpoint] = self.unite_parts(image[next_endpoint].take(), found)?;
                }
            }
        }
        Ok(StateSet::new(image))
    }

    fn keep_nonempty(&self, set: StateSet) -> Option<StateSet> {
        (!self.base.is_empty(&set)).then_some(set)
    }

    fn unite_parts(
        &self,
        a: Option<StateSet>,
        b: Option<StateSet>,
    ) -> EngineResult<Option<StateSet>> {
        match (a, b) {
            (Some(a), Some(b)) => self.base.union(&a, &b).map(Some),
            (a, b) => Ok(a.or(b)),
        }
    }

    fn subtract_parts(
        &self,
        a: &Option<StateSet>,
        b: &Option<StateSet>,
    ) -> EngineResult<Option<StateSet>> {
        match (a, b) {
            (Some(a), Some(b)) => Ok(self.keep_nonempty(self.base.difference(a, b)?)),
            _ => Ok(a.clone()),
        }
    }

    /// Returns the image of the base set `set` under `edge` and `steps`, restricted to `within`.
    fn compute_edge_image(
        &self,
        edge: &AutomatonEdge,
        direction: Direction,
        steps: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<Option<StateSet>> {
        let base = self.base;
        let is_stutter = self.automaton_states[edge.to].is_stuttering;
        if steps.required.iter().any(|actions| is_stutter || actions.is_empty()) {
            return Ok(None);
        }
        let Some(guarded) = self.keep_nonempty(
            base.intersection(&edge.guard, if direction == Forward { set } else { within })?,
        ) else {
            return Ok(None);
        };
        let (set, within) = if direction == Forward { (&guarded, within) } else { (set, &guarded) };
        Ok(self.keep_nonempty(match is_stutter {
            true => base.intersection(set, within)?,
            false => {
                base.compute_image(direction, &intersect_filters(steps, &edge.steps), set, within)?
            }
        }))
    }

    /// Like [`Space::compute_fair_hull`], within one strongly connected `component` of the
    /// automaton. The indices in `component` must be ascending.
    fn compute_component_fair_hull(
        &self,
        component: &[usize],
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        let is_inside =
            |automaton_state, _: &AutomatonState| component.binary_search(&automaton_state).is_ok();
        let inner_edges =
            component.iter().flat_map(|&automaton_state| self.iter_edges(Forward, automaton_state));
        let inner_edges =
            inner_edges.filter(|edge| component.binary_search(&edge.to).is_ok()).collect_vec();
        let is_unsatisfiable = |constraint: &FairnessConstraint| {
            constraint.actions.is_empty()
                && component
                    .iter()
                    .all(|&member| get_product_parts(&constraint.disabled_states)[member].is_none())
        };
        if inner_edges.is_empty() || constraints.iter().any(is_unsatisfiable) {
            return self.build_set(|_, _| Ok(None));
        }
        let within = self.filter_set(within, is_inside)?;
        if self.is_empty(&within) || self.automaton_states[component[0]].is_stuttering {
            return defaults::compute_fair_hull(self, steps, &within, constraints);
        }
        // A fair cycle of the product projects to one of the base space, which the engine finds
        // faster.
        let project_constraint = |constraint: &FairnessConstraint| {
            let disabled_states =
                self.project_set(&self.filter_set(&constraint.disabled_states, is_inside)?)?;
            Ok(FairnessConstraint { disabled_states, ..constraint.clone() })
        };
        let projected: Vec<_> = constraints.iter().map(project_constraint).try_collect()?;
        let states = self.project_set(&within)?;
        if let [only_edge] = inner_edges[..] {
            let states = self.base.intersection(&states, &only_edge.guard)?;
            let fair_hull = self.base.compute_fair_hull(
                &intersect_filters(steps, &only_edge.steps),
                &states,
                &projected,
            )?;
            return self.lift_set(&fair_hull, is_inside);
        }
        let fair_hull =
            self.lift_set(&self.base.compute_fair_hull(steps, &states, &projected)?, is_inside)?;
        defaults::compute_fair_hull(
            self,
            steps,
            &self.intersection(&within, &fair_hull)?,
            constraints,
        )
    }
}

/// Returns the base set of the product set `set` for each automaton state, or `None` if it is
/// empty.
pub fn get_product_parts(set: &StateSet) -> &[Option<StateSet>] {
    set.downcast_ref::<ProductParts>()
}

/// Splits a product state into its base state and the index of its automaton state.
pub fn split_product_state(state: &State) -> (State, usize) {
    let (automaton_state, base_state) =
        state.0.split_last().expect("a product state ends with an automaton state");
    (State(base_state.into()), *automaton_state as usize)
}

/// Returns the filter that admits the steps that both `a` and `b` admit.
pub fn intersect_filters(a: &TransitionFilter, b: &TransitionFilter) -> TransitionFilter {
    b.required
        .iter()
        .fold(a.with_forbidden(&b.forbidden), |steps, actions| steps.with_required(actions))
}

fn get_next_endpoint(edge: &AutomatonEdge, direction: Direction) -> usize {
    if direction == Forward { edge.to } else { edge.from }
}

impl Space for ProductSpace<'_> {
    fn budget(&self) -> &Budget {
        self.base.budget()
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        self.lift_set(&self.base.evaluate_predicate(predicate)?, |_, _| true)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        let (base_state, automaton_state) = split_product_state(state);
        self.lift_set(&self.base.make_singleton(&base_state)?, |index, _| index == automaton_state)
    }

    fn intersection(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.build_set(|automaton_state, _| {
            let pair = get_product_parts(a)[automaton_state]
                .as_ref()
                .zip(get_product_parts(b)[automaton_state].as_ref());
            pair.map(|(a, b)| self.base.intersection(a, b)).transpose()
        })
    }

    fn union(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.build_set(|automaton_state, _| {
            self.unite_parts(
                get_product_parts(a)[automaton_state].clone(),
                get_product_parts(b)[automaton_state].clone(),
            )
        })
    }

    fn difference(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.build_set(|automaton_state, _| {
            self.subtract_parts(
                &get_product_parts(a)[automaton_state],
                &get_product_parts(b)[automaton_state],
            )
        })
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        get_product_parts(set).iter().all(Option::is_none)
    }

    fn is_equal(&self, a: &StateSet, b: &StateSet) -> bool {
        get_product_parts(a).iter().zip(get_product_parts(b)).all(|pair| match pair {
            (Some(a), Some(b)) => self.base.is_equal(a, b),
            (a, b) => a.is_none() && b.is_none(),
        })
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        get_product_parts(set).iter().flatten().map(|part| self.base.count_states(part)).sum()
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        let mut candidates = Vec::new();
        for (automaton_state, part) in (0..).zip(get_product_parts(set)) {
            let min_state =
                part.as_ref().map(|part| self.base.find_min_state(part)).transpose()?.flatten();
            candidates.extend(min_state.map(|base_state| {
                base_state.0.into_iter().chain([automaton_state]).collect::<State>()
            }));
        }
        Ok(candidates.into_iter().min())
    }

    fn compute_image(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        self.unite_edge_images(direction, set, within, |edge, set, within| {
            self.compute_edge_image(edge, direction, steps, set, within)
        })
    }

    fn count_transitions(&self, _: &StateSet) -> EngineResult<BigUint> {
        Err(StopReason::Unsupported("the steps of an automaton are not counted".into()))
    }

    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let quantify_part = |part| self.base.quantify_exists(part, variables);
        self.build_set(|automaton_state, _| {
            get_product_parts(set)[automaton_state].as_ref().map(quantify_part).transpose()
        })
    }

    fn compute_reachable(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        _: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        let base = self.base;
        let mut frontier = get_product_parts(from).to_vec();
        let mut unvisited = get_product_parts(&self.difference(within, from)?).to_vec();
        // Most edges lead to a higher index, so this order seldom revisits an automaton state.
        let select_next = |frontier: &ProductParts| match direction {
            Forward => frontier.iter().position(Option::is_some),
            Backward => frontier.iter().rposition(Option::is_some),
        };
        while let Some(automaton_state) = select_next(&frontier) {
            base.budget().check()?;
            let mut new_states =
                frontier[automaton_state].take().expect("`select_next` returns a nonempty part");
            for edge in
                self.iter_edges(direction, automaton_state).filter(|edge| edge.from == edge.to)
            {
                if !self.automaton_states[automaton_state].is_stuttering
                    && let Some(allowed_states) = &unvisited[automaton_state]
                    && let Some(seeds) =
                        self.keep_nonempty(base.intersection(&new_states, &edge.guard)?)
                {
                    let allowed_states =
                        base.union(&seeds, &base.intersection(allowed_states, &edge.guard)?)?;
                    let found = base.compute_reachable(
                        direction,
                        &intersect_filters(steps, &edge.steps),
                        &seeds,
                        &allowed_states,
                        None,
                    )?;
                    new_states = base.union(&new_states, &found)?;
                    unvisited[automaton_state] =
                        self.subtract_parts(&unvisited[automaton_state], &Some(found))?;
                }
            }
            for edge in self.iter_edges(direction, automaton_state) {
                let next_endpoint = get_next_endpoint(edge, direction);
                if let Some(allowed_states) = &unvisited[next_endpoint] {
                    let found = self.compute_edge_image(
                        edge,
                        direction,
                        steps,
                        &new_states,
                        allowed_states,
                    )?;
                    unvisited[next_endpoint] =
                        self.subtract_parts(&unvisited[next_endpoint], &found)?;
                    frontier[next_endpoint] =
                        self.unite_parts(frontier[next_endpoint].take(), found)?;
                }
            }
        }
        self.difference(within, &StateSet::new(unvisited))
    }

    fn compute_fair_hull(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        let mut fair_hull = self.build_set(|_, _| Ok(None))?;
        for component in self.list_automaton_components(within) {
            fair_hull = self.union(
                &fair_hull,
                &self.compute_component_fair_hull(&component, steps, within, constraints)?,
            )?;
        }
        Ok(fair_hull)
    }
}
