//! The reference space, which stores every state and every step of the interpreter.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_engine::{
    BigUint, Budget, Direction, Engine, EngineResult, FairnessConstraint, FullSpaceEngine, Space,
    StateSet,
};
use stabcheck_model::{Expr, Model, State, Step, TransitionFilter, VarId};

/// A set of indices into [`ReferenceSpace::states`].
type StateIndexSet = BTreeSet<usize>;

/// Returns every state of `model`, in ascending order.
pub fn enumerate_states(model: &Model) -> Vec<State> {
    let codes = model.variable_ids().map(|id| 0..model.get_domain_size(id));
    codes.multi_cartesian_product().map(State::from_iter).collect()
}

/// Creates an engine on the [`ReferenceSpace`] of `model`.
pub fn create_reference_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    Ok(Box::new(FullSpaceEngine::new(model.clone(), ReferenceSpace::new(&model, budget))))
}

/// The whole state graph of a small model.
pub struct ReferenceSpace {
    /// Every state, ascending.
    pub states: Vec<State>,
    /// For each state, its steps and the indices of their successor states.
    pub edges: Vec<Vec<(Step, usize)>>,
    budget: Budget,
}

impl ReferenceSpace {
    /// Runs the interpreter on every state.
    pub fn new(model: &Model, budget: Budget) -> Self {
        let states = enumerate_states(model);
        let compute_edges = |state| {
            let create_edge = |step| {
                let next = states
                    .binary_search(&model.apply_step(state, &step))
                    .expect("`states` contains every successor");
                (step, next)
            };
            model.enumerate_steps(state).into_iter().map(create_edge).collect()
        };
        Self { edges: states.iter().map(compute_edges).collect(), states, budget }
    }

    /// Returns the states on a cycle that stays in `within`, takes only steps that `filter` admits,
    /// and satisfies all `constraints`.
    pub fn find_fair_cycles(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> StateSet {
        let (mut fair_states, mut worklist) =
            (StateIndexSet::new(), vec![get_members(within).clone()]);
        while let Some(mut remaining) = worklist.pop() {
            let Some(&first) = remaining.first() else { continue };
            let component = self.find_component(filter, first, &remaining);
            remaining.retain(|state| !component.contains(state));
            worklist.push(remaining);
            let internal_steps = component.iter().flat_map(|&state| &self.edges[state]);
            let internal_steps = internal_steps
                .filter(|(step, to)| filter.admits_step(step) && component.contains(to));
            let internal_steps = internal_steps.map(|(step, _)| step).collect_vec();
            let is_satisfied = |constraint: &&FairnessConstraint| {
                let disabled_count =
                    component.intersection(get_members(&constraint.disabled_states)).count();
                internal_steps.iter().any(|step| step.takes_any(&constraint.actions))
                    || if constraint.is_strong {
                        disabled_count == component.len()
                    } else {
                        disabled_count > 0
                    }
            };
            match constraints.iter().find(|constraint| !is_satisfied(constraint)) {
                None if !internal_steps.is_empty() => fair_states.extend(component),
                Some(constraint) if constraint.is_strong => {
                    worklist.push(&component & get_members(&constraint.disabled_states))
                }
                _ => {}
            }
        }
        StateSet::new(fair_states)
    }

    fn find_component(
        &self,
        filter: &TransitionFilter,
        root: usize,
        within: &StateIndexSet,
    ) -> StateIndexSet {
        let compute_closure = |edges: &[(usize, usize)]| {
            let next = edges.iter().copied().into_group_map();
            let (mut visited, mut worklist) = (StateIndexSet::from([root]), vec![root]);
            while let Some(state) = worklist.pop() {
                worklist.extend(
                    next.get(&state).into_iter().flatten().filter(|&&to| visited.insert(to)),
                );
            }
            visited
        };
        let (mut visited, mut worklist, mut reverse_edges) =
            (StateIndexSet::from([root]), vec![root], Vec::new());
        while let Some(state) = worklist.pop() {
            for to in self.iterate_successors(filter, state).filter(|to| within.contains(to)) {
                reverse_edges.push((to, state));
                worklist.extend(visited.insert(to).then_some(to));
            }
        }
        compute_closure(&reverse_edges)
    }

    fn iterate_successors(
        &self,
        filter: &TransitionFilter,
        state: usize,
    ) -> impl Iterator<Item = usize> {
        self.edges[state].iter().filter(|(step, _)| filter.admits_step(step)).map(|&(_, to)| to)
    }

    fn select_states(&self, is_member: impl Fn(&State) -> bool) -> EngineResult<StateSet> {
        Ok(StateSet::new(self.states.iter().positions(is_member).collect::<StateIndexSet>()))
    }
}

fn get_members(set: &StateSet) -> &StateIndexSet {
    set.downcast_ref()
}

impl Space for ReferenceSpace {
    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        self.select_states(|state| predicate.holds_in(state))
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        self.select_states(|other| other == state)
    }

    fn intersection(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        Ok(StateSet::new(get_members(a) & get_members(b)))
    }

    fn union(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        Ok(StateSet::new(get_members(a) | get_members(b)))
    }

    fn difference(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        Ok(StateSet::new(get_members(a) - get_members(b)))
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        get_members(set).is_empty()
    }

    fn is_equal(&self, a: &StateSet, b: &StateSet) -> bool {
        get_members(a) == get_members(b)
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        Ok(get_members(set).len().into())
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        Ok(get_members(set).first().map(|&state| self.states[state].clone()))
    }

    fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        let (set, within) = (get_members(set), get_members(within));
        let image: StateIndexSet = match direction {
            Direction::Forward => {
                let next = set.iter().flat_map(|&state| self.iterate_successors(filter, state));
                next.filter(|to| within.contains(to)).collect()
            }
            Direction::Backward => {
                let has_successor_in_set = |&from: &usize| {
                    self.iterate_successors(filter, from).any(|to| set.contains(&to))
                };
                within.iter().copied().filter(has_successor_in_set).collect()
            }
        };
        Ok(StateSet::new(image))
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        Ok(get_members(set).iter().map(|&state| self.edges[state].len()).sum::<usize>().into())
    }

    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        let project_state = |state: &State| {
            let mut projection = state.clone();
            variables.iter().for_each(|&variable| projection[variable] = 0);
            projection
        };
        let projections: FxHashSet<_> =
            get_members(set).iter().map(|&index| project_state(&self.states[index])).collect();
        self.select_states(|state| projections.contains(&project_state(state)))
    }

    fn compute_fair_hull(
        &self,
        filter: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        Ok(self.find_fair_cycles(filter, within, constraints))
    }
}
