//! The shortest and longest causal chain between two occurrences of an action at neighbours.
//!
//! The cause of a step is the step that last made its guard true. The search follows chains
//! forward. For each action, a frontier holds the states in which a chain has enabled the action
//! and it has stayed enabled since. A chain is discarded if an endpoint action occurs elsewhere
//! during it.

use itertools::Itertools;
use num_rational::Rational64;
use stabcheck_engine::Direction::Forward;
use stabcheck_engine::{EngineResult, ReachableStates, Space, StateSet};
use stabcheck_model::{ActionId, ActionSet, Model, TransitionFilter};
use stabcheck_results::CostRange;
use stabcheck_topology::ProcessId;

/// A set of states for each action. An empty set is stored as `None`.
type Frontier = Vec<Option<StateSet>>;

/// Returns the range of the number of steps strictly between two occurrences of `endpoints` on a
/// causal chain, or `None` if there is no such chain.
pub fn compute_delay_range(
    model: &Model,
    covered: &ReachableStates,
    endpoints: &ActionSet,
) -> EngineResult<Option<CostRange>> {
    let space = &*covered.space;
    let enabled = |id: ActionId| {
        space.intersection(&space.evaluate_predicate(&model[id].guard)?, &covered.states)
    };
    let enabled = model.action_ids().map(enabled).try_collect()?;
    let reads = model.actions.iter().map(|action| action.guard.compute_support()).collect_vec();
    let affected = |id: ActionId| {
        let written = model[id].collect_written_variables();
        reads
            .iter()
            .positions(|read| written.iter().any(|variable| read.contains(variable)))
            .collect()
    };
    let search = CausalChainSearch {
        model,
        space,
        endpoints,
        enabled,
        affected: model.action_ids().map(affected).collect(),
    };
    let origins = endpoints.iter().filter_map(|action| model[action].process).dedup();
    let ranges: Vec<_> =
        origins.filter_map(|origin| search.compute_range_from(origin).transpose()).try_collect()?;
    let Some(min) = ranges.iter().map(|range| range.min).min() else { return Ok(None) };
    let max = ranges.iter().try_fold(min, |max, range| Some(max.max(range.max?)));
    Ok(Some(CostRange { min, max }))
}

struct CausalChainSearch<'a> {
    model: &'a Model,
    space: &'a dyn Space,
    endpoints: &'a ActionSet,
    /// For each action, the covered states in which it is enabled.
    enabled: Vec<StateSet>,
    /// For each action, the indices of the actions whose guards read a variable that it writes.
    affected: Vec<Vec<usize>>,
}

impl CausalChainSearch<'_> {
    /// Returns the range of the chains that start at the process `origin`.
    fn compute_range_from(&self, origin: ProcessId) -> EngineResult<Option<CostRange>> {
        let Self { model, space, .. } = self;
        let has_endpoint = |frontier: &Frontier| {
            let mut endpoints = self.endpoints.iter().filter(|end| frontier[end.index()].is_some());
            endpoints.any(|end| {
                model[end].process.is_some_and(|process| model.graph.are_adjacent(origin, process))
            })
        };
        // A breadth-first search finds the shortest chain, and every state that a chain reaches.
        let first_actions =
            self.endpoints.iter().filter(|&first| model[first].process == Some(origin));
        let mut frontier =
            self.compute_effects(first_actions.map(|first| (first, &self.enabled[first.index()])))?;
        let (mut visited, mut min, mut length) = (frontier.clone(), None, 0);
        while frontier.iter().any(Option::is_some) {
            min = min.or(has_endpoint(&frontier).then_some(length));
            (frontier, length) = (self.extend_chains(&frontier)?, length + 1);
            for (new, old) in frontier.iter_mut().zip(&mut visited) {
                if let (Some(states), Some(old)) = (&*new, &*old) {
                    *new = Some(space.difference(states, old)?)
                        .filter(|states| !space.is_empty(states));
                }
                self.merge_states(old, new.clone())?;
            }
        }
        let Some(min) = min.map(Rational64::from) else { return Ok(None) };

        // The states that chains of at least `max` steps reach decrease as `max` increases, so this
        // terminates.
        let is_same = |pair: (&Option<StateSet>, &Option<StateSet>)| match pair {
            (Some(a), Some(b)) => space.is_equal(a, b),
            (a, b) => a.is_none() && b.is_none(),
        };
        let mut max = 0;
        loop {
            let longer = self.extend_chains(&visited)?;
            if !has_endpoint(&longer) {
                return Ok(Some(CostRange { min, max: Some(Rational64::from(max)) }));
            } else if longer.iter().zip(&visited).all(is_same) {
                return Ok(Some(CostRange { min, max: None }));
            }
            (visited, max) = (longer, max + 1);
        }
    }

    /// Extends each chain of `frontier` by one step.
    fn extend_chains(&self, frontier: &Frontier) -> EngineResult<Frontier> {
        let continuing_actions =
            self.model.action_ids().zip(frontier).filter(|(id, _)| !self.endpoints.contains(*id));
        self.compute_effects(
            continuing_actions.filter_map(|(id, states)| Some((id, states.as_ref()?))),
        )
    }

    /// Returns the frontier that results from taking each action of `causes` in its set of states.
    fn compute_effects<'a>(
        &self,
        causes: impl Iterator<Item = (ActionId, &'a StateSet)>,
    ) -> EngineResult<Frontier> {
        let (space, mut frontier) = (self.space, vec![None; self.enabled.len()]);
        for (cause, states) in causes {
            let cause_steps = TransitionFilter::all().with_required(&[cause].into_iter().collect());
            for &effect in &self.affected[cause.index()] {
                space.budget().check()?;
                let enabled = &self.enabled[effect];
                let after = space.compute_image(
                    Forward,
                    &cause_steps,
                    &space.difference(states, enabled)?,
                    enabled,
                )?;
                self.merge_states(
                    &mut frontier[effect],
                    Some(after).filter(|successors| !space.is_empty(successors)),
                )?;
            }
        }
        let other_steps = TransitionFilter::all().with_forbidden(self.endpoints);
        for (states, enabled) in frontier.iter_mut().zip(&self.enabled) {
            if let Some(states) = states {
                *states = space.compute_reachable(Forward, &other_steps, states, enabled, None)?;
            }
        }
        Ok(frontier)
    }

    fn merge_states(
        &self,
        states: &mut Option<StateSet>,
        new_states: Option<StateSet>,
    ) -> EngineResult<()> {
        *states = match (states.take(), new_states) {
            (Some(states), Some(new_states)) => Some(self.space.union(&states, &new_states)?),
            (states, new_states) => states.or(new_states),
        };
        Ok(())
    }
}
