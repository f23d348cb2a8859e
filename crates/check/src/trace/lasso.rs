//! Finds a fair lasso within a set of states.
//!
//! Invariant: every choice is a minimum state or a canonical shortest path. The lasso is therefore
//! the same on every engine, although engines may return different fair hulls.

use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{EngineResult, FairnessConstraint, Space, StateSet};
use stabcheck_model::{State, TransitionFilter};

use super::StatePath;

/// A search for fair computations.
#[derive(Clone, Copy)]
pub struct LassoSearch<'a> {
    /// The state space.
    pub space: &'a dyn Space,
    /// The steps that a computation may take.
    pub steps: &'a TransitionFilter,
    /// The constraints that a cycle must satisfy.
    pub constraints: &'a [FairnessConstraint],
}

impl LassoSearch<'_> {
    /// Returns a fair lasso in `within` that starts in `from` and has its cycle in `region`. `from`
    /// must be a subset of `within`, and must reach every state of `region` within `within`.
    pub fn find_lasso(
        &self,
        from: &StateSet,
        within: &StateSet,
        region: &StateSet,
    ) -> EngineResult<Option<StatePath>> {
        self.find_fair_states(region)?
            .map(|fair_states| self.find_lasso_in(from, within, fair_states))
            .transpose()
    }

    /// Like [`find_lasso`](Self::find_lasso), given the `fair_states` that
    /// [`find_fair_states`](Self::find_fair_states) returned for the region.
    pub fn find_lasso_in(
        &self,
        from: &StateSet,
        within: &StateSet,
        fair_states: StateSet,
    ) -> EngineResult<StatePath> {
        let nearest = self.find_path(from, within, &fair_states)?;
        let component = self.find_fair_component(nearest.last_state(), fair_states)?;
        let mut path = self.find_path(from, within, &component)?;
        path.append_path(self.find_fair_cycle(path.last_state(), &component)?);
        Ok(path)
    }

    /// Returns the states from which a fair computation stays in `within`, or `None` if there are
    /// none.
    pub fn find_fair_states(&self, within: &StateSet) -> EngineResult<Option<StateSet>> {
        let fair_hull = self.space.compute_fair_hull(self.steps, within, self.constraints)?;
        if self.space.is_empty(&fair_hull) {
            return Ok(None);
        }
        self.space.compute_reachable(Backward, self.steps, &fair_hull, within, None).map(Some)
    }

    /// Returns the shortest path in `within` from `from` to `to`. Panics if there is none.
    pub fn find_path(
        &self,
        from: &StateSet,
        within: &StateSet,
        to: &StateSet,
    ) -> EngineResult<StatePath> {
        let states = self.space.find_shortest_path(self.steps, from, within, to)?;
        Ok(StatePath::new(states.expect("the target is reachable"), self.steps))
    }

    /// Returns a strongly connected subset of `fair_states` that is reachable from `start` and
    /// satisfies every constraint. Components are computed by forward-backward search.
    fn find_fair_component(
        &self,
        start: &State,
        mut fair_states: StateSet,
    ) -> EngineResult<StateSet> {
        let (space, steps) = (self.space, self.steps);
        let mut seed = space.make_singleton(start)?;
        loop {
            let descendants = space.compute_reachable(Forward, steps, &seed, &fair_states, None)?;
            let component = space.compute_reachable(Backward, steps, &seed, &descendants, None)?;
            let Some(restricted) = self.restrict_to_constraints(&component)? else {
                (seed, fair_states) = self.find_deepest_seed(&seed, &descendants, &component)?;
                continue;
            };
            if space.is_equal(&restricted, &component) {
                return Ok(component);
            }
            (seed, fair_states) = match self.find_fair_states(&restricted)? {
                Some(inner) => (self.make_min_singleton(&inner)?, inner),
                None => self.find_deepest_seed(&seed, &descendants, &component)?,
            };
        }
    }

    /// Returns a strongly connected component of `set`, which must not be empty, that no step leaves
    /// within `set`.
    pub fn find_bottom_component(&self, set: &StateSet) -> EngineResult<StateSet> {
        let (space, steps) = (self.space, self.steps);
        let (mut seed, mut within) = (self.make_min_singleton(set)?, set.clone());
        loop {
            let descendants = space.compute_reachable(Forward, steps, &seed, &within, None)?;
            let component = space.compute_reachable(Backward, steps, &seed, &descendants, None)?;
            if space.is_equal(&component, &descendants) {
                return Ok(component);
            }
            (seed, within) = self.find_deepest_seed(&seed, &descendants, &component)?;
        }
    }

    /// Removes from `component` the states that enable a strong constraint whose actions it never
    /// takes. Returns `None` if `component` has no transition or violates a weak constraint.
    fn restrict_to_constraints(&self, component: &StateSet) -> EngineResult<Option<StateSet>> {
        let space = self.space;
        if space.is_empty(&space.compute_image(Backward, self.steps, component, component)?) {
            return Ok(None);
        }
        let mut restricted = component.clone();
        for constraint in self.constraints {
            if !space.is_empty(&self.compute_action_sources(constraint, component)?) {
                continue;
            } else if constraint.is_strong {
                restricted = space.intersection(&restricted, &constraint.disabled_states)?;
            } else if space.is_empty(&space.intersection(component, &constraint.disabled_states)?) {
                return Ok(None);
            }
        }
        Ok(Some(restricted))
    }

    /// Returns a new seed, the state of `descendants` outside `component` that is furthest from
    /// `seed`, and the set of all those states. Bottom components are fair, so a deep seed needs
    /// few iterations.
    fn find_deepest_seed(
        &self,
        seed: &StateSet,
        descendants: &StateSet,
        component: &StateSet,
    ) -> EngineResult<(StateSet, StateSet)> {
        let space = self.space;
        let remaining = space.difference(descendants, component)?;
        let mut deepest = remaining.clone();
        space.visit_levels(self.steps, seed, descendants, &mut |level| {
            let outside = space.intersection(level, &remaining)?;
            if !space.is_empty(&outside) {
                deepest = outside;
            }
            Ok(true)
        })?;
        Ok((self.make_min_singleton(&deepest)?, remaining))
    }

    /// Returns a short fair cycle through `start`, by greedily visiting the nearest unmet
    /// constraint.
    pub fn find_fair_cycle(&self, start: &State, component: &StateSet) -> EngineResult<StatePath> {
        let space = self.space;
        let mut unmet_constraints = Vec::new();
        for constraint in self.constraints {
            let action_sources = self.compute_action_sources(constraint, component)?;
            let disabled_states = space.intersection(component, &constraint.disabled_states)?;
            if !space.is_equal(&disabled_states, component) {
                let goal = if constraint.is_strong {
                    action_sources
                } else {
                    space.union(&action_sources, &disabled_states)?
                };
                unmet_constraints.push((constraint, goal));
            }
        }
        let start_set = space.make_singleton(start)?;
        let mut path = StatePath::new(vec![start.clone()], self.steps);
        while let Some((_, first_goal)) = unmet_constraints.first() {
            let goals = unmet_constraints
                .iter()
                .try_fold(first_goal.clone(), |union, unmet_constraint| {
                    space.union(&union, &unmet_constraint.1)
                })?;
            path.append_path(self.find_path(
                &space.make_singleton(path.last_state())?,
                component,
                &goals,
            )?);
            let current_set = space.make_singleton(path.last_state())?;
            let contains_current = |set: &StateSet| {
                space.intersection(&current_set, set).map(|both| !space.is_empty(&both))
            };
            let (mut remaining, mut required_steps) = (Vec::new(), None);
            for (constraint, goal) in unmet_constraints {
                if !constraint.is_strong && contains_current(&constraint.disabled_states)? {
                    continue;
                } else if required_steps.is_none() && contains_current(&goal)? {
                    required_steps = Some(self.steps.with_required(&constraint.actions));
                } else {
                    remaining.push((constraint, goal));
                }
            }
            unmet_constraints = remaining;
            if let Some(steps) = required_steps {
                let next = space.compute_image(Forward, &steps, &current_set, component)?;
                let closing = space.intersection(&next, &start_set)?;
                let next =
                    self.find_min_state(if space.is_empty(&closing) { &next } else { &closing })?;
                path.append_path(StatePath::new(vec![path.last_state().clone(), next], &steps));
            }
        }
        if path.filters.is_empty() {
            let next = space.compute_image(Forward, self.steps, &start_set, component)?;
            let return_path = self.find_path(&next, component, &start_set)?;
            path = StatePath::new([vec![start.clone()], return_path.states].concat(), self.steps);
        } else {
            path.append_path(self.find_path(
                &space.make_singleton(path.last_state())?,
                component,
                &start_set,
            )?);
        }
        path.states.pop();
        path.loop_start = Some(0);
        Ok(path)
    }

    /// Returns the states with a step inside `component` that takes an action of `constraint`.
    fn compute_action_sources(
        &self,
        constraint: &FairnessConstraint,
        component: &StateSet,
    ) -> EngineResult<StateSet> {
        self.space.compute_image(
            Backward,
            &self.steps.with_required(&constraint.actions),
            component,
            component,
        )
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<State> {
        Ok(self
            .space
            .find_min_state(set)?
            .expect("the set contains a state that leads to a fair cycle"))
    }

    fn make_min_singleton(&self, set: &StateSet) -> EngineResult<StateSet> {
        self.space.make_singleton(&self.find_min_state(set)?)
    }
}
