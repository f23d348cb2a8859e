//! The search for cycles without fairness.

use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{Direction, EngineResult};
use stabcheck_model::TransitionFilter;

use crate::diagram::Bdd;
use crate::fairness::CycleSearch;
use crate::transitions::TransitionRelations;

/// The effort of the first time slice of a race. Most small queries finish within it.
const INITIAL_EFFORT: u64 = 4;

/// A later time slice is the direction's effort so far divided by this number.
const SLICE_DIVISOR: u64 = 2;

/// An image cannot be resumed, so it may take this many time slices more than the race so far.
const OVERRUN_FACTOR: u64 = 8;

/// The maximum ratio between the shares of the two directions.
const MAX_SHARE_RATIO: f64 = 16.0;

/// The cycles under `filter` that have a step of `progress_filter`.
#[derive(Clone, Copy)]
struct CycleQuery<'a> {
    transitions: &'a TransitionRelations,
    filter: &'a TransitionFilter,
    progress_filter: &'a TransitionFilter,
}

/// A resumable Emerson-Lei iteration in one direction.
struct Contender {
    direction: Direction,
    /// A superset of the states on cycles of the query.
    remaining: Bdd,
    /// The part of the next value of `remaining` that is known so far.
    reached: Option<Bdd>,
    iteration_count: u32,
    spent_effort: u64,
}

impl Contender {
    fn new(direction: Direction, within: &Bdd) -> Self {
        Self {
            direction,
            remaining: within.clone(),
            reached: None,
            iteration_count: 0,
            spent_effort: 0,
        }
    }

    /// Iterates with about `max_effort`, and returns whether `remaining` is the fixpoint.
    fn advance_search(&mut self, query: CycleQuery, max_effort: u64) -> EngineResult<bool> {
        let CycleQuery { transitions, filter, progress_filter } = query;
        let (manager, direction) = (&transitions.encoding.manager, self.direction);
        let max_total_effort = manager.get_effort().saturating_add(max_effort);
        while !self.remaining.is_false() {
            let remaining = &self.remaining;
            let reached = match &mut self.reached {
                Some(reached) => reached,
                unknown => unknown.insert(transitions.compute_image(
                    direction,
                    progress_filter,
                    remaining,
                    remaining,
                )?),
            };
            let effort = max_total_effort.saturating_sub(manager.get_effort());
            if !transitions.extend_reachable(direction, filter, reached, remaining, effort)? {
                return Ok(false);
            } else if reached == remaining {
                break;
            }
            (self.remaining, self.reached) = (reached.clone(), None);
            self.iteration_count += 1;
        }
        Ok(true)
    }

    /// Returns the relative share of the effort. Without a cycle, both directions need one iteration
    /// for each move on the longest path, so the one that is ahead on smaller BDDs gets more.
    fn compute_share(&self) -> f64 {
        let sets = self.reached.iter().chain([&self.remaining]);
        let node_count = sets.map(Bdd::count_nodes).max().unwrap_or(1);
        f64::from(self.iteration_count + 1) / node_count as f64
    }

    /// Returns a subset of `remaining`, which must be the fixpoint, that contains all cycles of
    /// `query`, and only states that can reach one.
    fn into_cycle_hull(mut self, query: CycleQuery) -> EngineResult<Bdd> {
        if self.direction == Forward {
            self = Self::new(Backward, &self.remaining);
            self.advance_search(query, u64::MAX)?;
        }
        Ok(self.remaining)
    }
}

impl CycleQuery<'_> {
    /// Returns a subset of `within` that contains all cycles of the query, and only states that can
    /// reach one.
    ///
    /// Either direction can have far smaller BDDs than the other, so they take turns.
    fn race_directions(self, within: &Bdd) -> EngineResult<Bdd> {
        let manager = &self.transitions.encoding.manager;
        // Neither direction is charged for the relations that both use.
        for filter in [self.filter, self.progress_filter] {
            self.transitions.get_schedule(filter, Backward)?;
        }
        let [mut current, mut other] =
            [Backward, Forward].map(|direction| Contender::new(direction, within));
        loop {
            let (initial_effort, race_effort) =
                (manager.get_effort(), current.spent_effort + other.spent_effort);
            let slice = INITIAL_EFFORT.max(current.spent_effort / SLICE_DIVISOR);
            let advance = || current.advance_search(self, slice);
            if manager.run_with_effort_limit(race_effort + slice * OVERRUN_FACTOR, advance)?
                == Some(true)
            {
                return current.into_cycle_hull(self);
            }
            current.spent_effort += manager.get_effort() - initial_effort;
            let share_ratio = (other.compute_share() / current.compute_share())
                .clamp(1.0 / MAX_SHARE_RATIO, MAX_SHARE_RATIO);
            if other.spent_effort as f64 <= share_ratio * current.spent_effort as f64 {
                std::mem::swap(&mut current, &mut other);
            }
        }
    }
}

impl CycleSearch<'_> {
    /// Returns a subset of `within` that contains all its cycles, fair or not, and only states that
    /// can reach one.
    ///
    /// Every cycle has a topmost process that moves in it, so this searches, for each process, the
    /// cycles that move it and none above it. That takes one iteration for each move of that
    /// process, whereas trimming sinks takes one for each move of any process.
    pub fn compute_cycle_hull(&self, within: &Bdd) -> EngineResult<Bdd> {
        let (transitions, manager) = (self.transitions, &self.transitions.encoding.manager);
        let (mut filter, mut cycle_hull) = (self.filter.clone(), manager.make_constant(false));
        if within.is_false() {
            return Ok(cycle_hull);
        }
        for process in transitions.list_participants_by_level() {
            let actions = transitions.model.get_process_actions(process).collect();
            let progress_filter = &filter.with_required(&actions);
            let query = CycleQuery { transitions, filter: &filter, progress_filter };
            cycle_hull = manager.or(&cycle_hull, &query.race_directions(within)?)?;
            filter = filter.with_forbidden(&actions);
        }
        Ok(cycle_hull)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stabcheck_engine::{Budget, Space};
    use stabcheck_testkit::{ModelGenerator, ReferenceSpace, get_test_seeds};

    use super::*;

    /// The backward search decides small models alone, so this test runs the forward one directly.
    #[test]
    fn forward_search_finds_a_cycle_hull() -> EngineResult<()> {
        for seed in get_test_seeds(300) {
            let mut random = ModelGenerator::new(seed);
            let model = Arc::new(random.generate_model(200));
            let (filter, predicate) =
                (&random.generate_transition_filter(&model), random.generate_predicate(&model));
            let transitions = &TransitionRelations::new(model.clone(), Budget::default())?;
            let within = transitions.encoding.encode_predicate(&predicate)?;
            let query = CycleQuery { transitions, filter, progress_filter: filter };
            let mut contender = Contender::new(Forward, &within);
            assert!(contender.advance_search(query, u64::MAX)?);
            let cycle_hull = contender.into_cycle_hull(query)?;
            let diverging =
                transitions.compute_reachable(Backward, filter, &cycle_hull, &within)?;

            let space = ReferenceSpace::new(&model, Budget::default());
            let expected = space.trim_sinks(filter, &space.evaluate_predicate(&predicate)?)?;
            assert_eq!(
                transitions.encoding.count_assignments(&diverging, &[])?,
                space.count_states(&expected)?,
                "seed {seed}"
            );
        }
        Ok(())
    }
}
