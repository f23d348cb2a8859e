//! Worst-case steps, by repeatedly removing the sinks from the pre-target states.
//!
//! The *rank* of a state is the maximum number of steps from it to the target. The states that the
//! k-th iteration removes have rank k.

use stabcheck_engine::Direction::Forward;
use stabcheck_engine::{BigUint, Engine, EngineResult, ReachableStates, StateSet, StopReason};
use stabcheck_model::{Predicate, TransitionFilter};
use stabcheck_results::{QueryResult, SpecError};

use super::depth::DepthSearch;
use super::{MAX_UNROLLED_BOUND, WorstCase, remove_dead_ends};
use crate::portfolio::Portfolio;
use crate::property::compute_pre_target_states;
use crate::start_states::StartStates;
use crate::trace::{LassoSearch, StatePath};

/// The worst-case steps to a target.
pub struct StepMeasurement {
    /// A longest path, or `None` if the number of steps is unbounded.
    pub worst_path: Option<StatePath>,
    /// The number of start states of each rank. It is empty unless it was requested.
    pub histogram: Vec<BigUint>,
}

/// Measures the paths from `covered.start` that stay in `within` until their last step. Each state
/// of `within` must have a successor.
pub fn measure_steps(
    engine: &dyn Engine,
    covered: &ReachableStates,
    within: &StateSet,
    needs_histogram: bool,
) -> EngineResult<StepMeasurement> {
    if engine.has_full_space() {
        let search = DepthSearch { covered, within };
        let result = match needs_histogram {
            true => search.compute_histogram(),
            false => search.find_longest_path().map(|path| (Vec::new(), path)),
        };
        match result {
            // The ranking stores fewer sets.
            Err(StopReason::MemoryLimit(_)) => {}
            result => {
                return result
                    .map(|(histogram, worst_path)| StepMeasurement { worst_path, histogram });
            }
        }
    }
    let ranking = StepRanking::new(covered, within)?;
    let worst_path = ranking.find_worst_path()?;
    Ok(StepMeasurement {
        worst_path,
        histogram: if needs_histogram { ranking.histogram } else { Vec::new() },
    })
}

/// The rank of each state.
struct StepRanking<'a> {
    covered: &'a ReachableStates,
    /// The number of start states of each rank.
    histogram: Vec<BigUint>,
    /// For each bit of the rank, the states in which that bit is 1. This takes much less memory
    /// than one set per rank.
    rank_bits: Vec<StateSet>,
    /// The states from which an infinite computation, fair or not, avoids the target.
    unbounded: StateSet,
}

impl<'a> StepRanking<'a> {
    /// Ranks the states of `within`. The other covered states have rank 0.
    fn new(covered: &'a ReachableStates, within: &StateSet) -> EngineResult<Self> {
        let space = &*covered.space;
        let starts_anywhere = space.is_equal(&covered.start, &covered.states);
        let mut histogram = vec![space.count_states(&space.difference(&covered.start, within)?)?];
        let mut rank_bits: Vec<StateSet> = Vec::new();
        let unbounded =
            space.remove_sinks_by_layer(&TransitionFilter::all(), within, &mut |layer| {
                let rank = histogram.len();
                let starts = if starts_anywhere {
                    layer
                } else {
                    &space.intersection(layer, &covered.start)?
                };
                histogram.push(space.count_states(starts)?);
                for (bit, states) in rank_bits.iter_mut().enumerate() {
                    if rank >> bit & 1 == 1 {
                        *states = space.union(states, layer)?;
                    }
                }
                rank_bits.extend(rank.is_power_of_two().then(|| layer.clone()));
                Ok(())
            })?;
        Ok(Self { covered, histogram, rank_bits, unbounded })
    }

    /// Returns the maximum rank of a start state, or `None` if a rank is unbounded.
    fn get_max_steps(&self) -> Option<u64> {
        self.covered.space.is_empty(&self.unbounded).then(|| self.histogram.len() as u64 - 1)
    }

    /// Returns the lexicographically least longest path, or `None` if a rank is unbounded.
    fn find_worst_path(&self) -> EngineResult<Option<StatePath>> {
        let Some(max_steps) = self.get_max_steps() else { return Ok(None) };
        let space = &*self.covered.space;
        let (mut candidates, mut states) = (self.covered.start.clone(), Vec::new());
        for rank in (0..=max_steps).rev() {
            space.budget().check()?;
            let state = space.find_min_state(&self.filter_by_rank(rank, candidates)?)?;
            let state = state.expect("a state of rank k has a successor of rank k - 1");
            let current_set = space.make_singleton(&state)?;
            candidates = space.compute_image(
                Forward,
                &TransitionFilter::all(),
                &current_set,
                &self.covered.states,
            )?;
            states.push(state);
        }
        Ok(Some(StatePath::new(states, &TransitionFilter::all())))
    }

    /// Returns the subset of `states` whose rank is `rank`.
    fn filter_by_rank(&self, rank: u64, mut states: StateSet) -> EngineResult<StateSet> {
        let space = &*self.covered.space;
        for (bit, states_with_bit) in self.rank_bits.iter().enumerate() {
            let is_one = rank >> bit & 1 == 1;
            states = if is_one {
                space.intersection(&states, states_with_bit)?
            } else {
                space.difference(&states, states_with_bit)?
            };
        }
        Ok(states)
    }

    /// Returns the first `step_count` steps of a computation that never reaches the target.
    fn unroll_divergence(&self, step_count: u64) -> EngineResult<StatePath> {
        let space = &*self.covered.space;
        let unbounded = &self.unbounded;
        let (mut candidates, mut states) =
            (space.intersection(&self.covered.start, unbounded)?, Vec::new());
        for _ in 0..=step_count {
            space.budget().check()?;
            let state = space
                .find_min_state(&candidates)?
                .expect("an unbounded state has an unbounded successor");
            candidates = space.compute_image(
                Forward,
                &TransitionFilter::all(),
                &space.make_singleton(&state)?,
                unbounded,
            )?;
            states.push(state);
        }
        Ok(StatePath::new(states, &TransitionFilter::all()))
    }

    /// Returns a path that avoids the target and ends with a cycle, which need not be fair.
    fn find_cycle(&self) -> EngineResult<StatePath> {
        let (space, steps) = (&*self.covered.space, &TransitionFilter::all());
        let from = space.intersection(&self.covered.start, &self.unbounded)?;
        let search = LassoSearch { space, steps, constraints: &[] };
        let StatePath { mut states, loop_start, .. } =
            search.find_lasso_in(&from, &self.unbounded, self.unbounded.clone())?;
        states.extend(loop_start.map(|index| states[index].clone()));
        Ok(StatePath::new(states, steps))
    }
}

/// Computes the maximum number of steps to `target`, and a computation that exceeds `limit` if
/// there is one.
pub fn compute_worst_case(
    portfolio: &Portfolio,
    start_states: &StartStates,
    target: &Predicate,
    limit: u64,
) -> Result<QueryResult<WorstCase>, SpecError> {
    let (start, target, model) =
        (start_states.clone(), target.clause.clone(), portfolio.model().clone());
    portfolio.run_job(&start_states.get_required_states(), move |engine| {
        let covered = start.compute_reachable_states(engine)?;
        let within =
            &remove_dead_ends(&model, &covered, &compute_pre_target_states(&covered, &target)?)?;
        if engine.has_full_space()
            && let max = (DepthSearch { covered: &covered, within }).count_max_steps()?
            && max.is_some_and(|max| max <= limit)
        {
            return Ok(WorstCase { max, counterexample: None });
        }
        let ranking = StepRanking::new(&covered, within)?;
        let max_steps = ranking.get_max_steps();
        let counterexample = match max_steps {
            Some(max_steps) if max_steps <= limit => None,
            Some(_) => ranking.find_worst_path()?,
            None if limit > MAX_UNROLLED_BOUND => Some(ranking.find_cycle()?),
            None => Some(ranking.unroll_divergence(limit + 1)?),
        };
        Ok(WorstCase {
            max: max_steps,
            counterexample: counterexample.map(|path| path.to_trace(engine.model())).transpose()?,
        })
    })
}

/// Returns the minimum number of steps from a start state to a state outside `pre_target_states`,
/// or `None` if there is no such path.
pub fn compute_min_steps(
    covered: &ReachableStates,
    pre_target_states: &StateSet,
) -> EngineResult<Option<u64>> {
    let (space, mut level) = (&*covered.space, 0);
    let (target_states, mut min_steps) =
        (space.difference(&covered.states, pre_target_states)?, None);
    space.visit_levels(
        &TransitionFilter::all(),
        &covered.start,
        &covered.states,
        &mut |states| {
            min_steps =
                (!space.is_empty(&space.intersection(states, &target_states)?)).then_some(level);
            level += 1;
            Ok(min_steps.is_none())
        },
    )?;
    Ok(min_steps)
}
