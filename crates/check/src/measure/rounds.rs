//! Worst-case rounds and their computations, by reachability on the [instrumented](super::pending)
//! model. It runs on every engine, and is slower than [`counting`](super::counting).
//!
//! The search may end a round late. A segment that contains a complete round still contains one
//! when it is extended, so this never overestimates the count. The search also covers the
//! computations that end each round on time, so the maximum is exact.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{EngineResult, Space, StateSet};
use stabcheck_model::{Predicate, State, TransitionFilter};
use stabcheck_results::{QueryResult, SpecError};

use super::pending::RoundInstrumentation;
use super::{MAX_UNROLLED_BOUND, WorstCase};
use crate::portfolio::Portfolio;
use crate::property::compute_pre_target_states;
use crate::start_states::StartStates;
use crate::trace::{LassoSearch, StatePath};

/// Computes the maximum number of rounds to `target`, and a computation that exceeds `limit` if
/// there is one. Requires that every fair computation reaches `target`.
pub fn compute_worst_case(
    portfolio: &Portfolio,
    start_states: &StartStates,
    target: &Predicate,
    limit: Option<u64>,
) -> Result<QueryResult<WorstCase>, SpecError> {
    let base_model = portfolio.model().clone();
    let (model, instrumentation) = RoundInstrumentation::instrument_model(&base_model);
    // If every state is a start state, leaving the pending bits unconstrained saves a search.
    let states = if start_states.states.is_true() {
        start_states.states.clone()
    } else {
        start_states.states.and(&instrumentation.round_start)
    };
    let start_states = StartStates { states, corruption: start_states.corruption.clone() };
    let required_states = start_states.get_required_states();
    let target = target.clause.clone();
    portfolio.derive_for_model(model).run_job(&required_states, move |engine| {
        let covered = start_states.compute_reachable_states(engine)?;
        let space = &*covered.space;
        let pre_target_states = compute_pre_target_states(&covered, &target)?;
        let round_end = space.evaluate_predicate(&instrumentation.round_end)?;
        let mut first_states = space.intersection(
            &pre_target_states,
            &space.evaluate_predicate(&instrumentation.round_start)?,
        )?;
        if base_model.has_constraint() {
            first_states = space.compute_image(
                Backward,
                &instrumentation.program_steps,
                &covered.states,
                &first_states,
            )?;
        }
        let search =
            RoundSearch { space, instrumentation: &instrumentation, pre_target_states, round_end };
        let retention = if limit.is_some() { Retention::Keep } else { Retention::Discard };
        let (max_rounds, round_start_sets) = search.count_rounds(&first_states, retention)?;
        let Some(limit) =
            limit.filter(|&limit| max_rounds.is_none_or(|max_rounds| max_rounds > limit))
        else {
            return Ok(WorstCase { max: max_rounds, counterexample: None });
        };
        let rounds = match round_start_sets.last() {
            Some(recurrent) if max_rounds.is_none() && limit > MAX_UNROLLED_BOUND => {
                search.find_round_cycle(recurrent)?
            }
            _ => search.unroll_rounds(round_start_sets, limit + 1, &covered.states)?,
        };
        let (all, first) = (TransitionFilter::all(), space.make_singleton(&rounds[0].states[0])?);
        let from = space.intersection(&covered.start, &search.pre_target_states)?;
        let mut stem = LassoSearch { space, steps: &all, constraints: &[] }
            .find_path(&from, &search.pre_target_states, &first)?
            .states;
        stem.dedup_by(|a, b| base_model.variable_ids().all(|id| a[id] == b[id]));
        let mut trace = StatePath::new(stem, &all).to_trace(&base_model)?;
        // Of several steps between two states, only the pending bits identify the one that ends the
        // round.
        for round in rounds {
            for step in round.to_trace(engine.model())?.steps {
                trace.push_step(&base_model, step);
            }
        }
        let counterexample = Some(trace);
        Ok(WorstCase { max: max_rounds, counterexample })
    })
}

/// Whether [`RoundSearch::count_rounds`] returns the start states of each round.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Retention {
    Keep,
    Discard,
}

struct RoundSearch<'a> {
    space: &'a dyn Space,
    instrumentation: &'a RoundInstrumentation,
    pre_target_states: StateSet,
    round_end: StateSet,
}

impl RoundSearch<'_> {
    /// Returns the maximum number of rounds that begin, or `None` if that is unbounded. With
    /// [`Retention::Keep`], also returns the states in which each round can begin; if the number is
    /// unbounded, the last set applies to all later rounds. A round begins in one of `first_states`.
    fn count_rounds(
        &self,
        first_states: &StateSet,
        retention: Retention,
    ) -> EngineResult<(Option<u64>, Vec<StateSet>)> {
        let space = self.space;
        // No pre-target state has more remaining rounds than the worst start state, so the first
        // round may begin in any of them. The states of each round are then a subset of those of
        // the previous round.
        let mut round_starts = first_states.clone();
        let mut within = self.pre_target_states.clone();
        let (mut rounds, mut round_start_sets) = (0, Vec::new());
        while !space.is_empty(&round_starts) {
            rounds += 1;
            within = space.compute_reachable(
                Forward,
                &self.instrumentation.program_steps,
                &round_starts,
                &within,
                None,
            )?;
            let ends = space.intersection(&within, &self.round_end)?;
            let next = space.compute_image(
                Forward,
                &self.instrumentation.reset_steps,
                &ends,
                first_states,
            )?;
            let is_fixpoint = space.is_equal(&next, &round_starts);
            round_start_sets.extend((retention == Retention::Keep).then_some(round_starts));
            if is_fixpoint {
                return Ok((None, round_start_sets));
            }
            round_starts = next;
        }
        Ok((Some(rounds), round_start_sets))
    }

    /// Returns the rounds of a computation, up to the first step of round `round_count`.
    fn unroll_rounds(
        &self,
        round_start_sets: Vec<StateSet>,
        round_count: u64,
        covered: &StateSet,
    ) -> EngineResult<Vec<StatePath>> {
        let (space, RoundInstrumentation { program_steps, .. }) =
            (self.space, self.instrumentation);
        let get_round_starts =
            |round: u64| &round_start_sets[(round as usize).min(round_start_sets.len()) - 1];
        let last = space
            .find_min_state(get_round_starts(round_count))?
            .expect("round `round_count` can begin");
        let next =
            space.compute_image(Forward, program_steps, &space.make_singleton(&last)?, covered)?;
        let next = space.find_min_state(&next)?.expect("a pre-target state is not a deadlock");
        let mut paths = VecDeque::from([StatePath::new(vec![last, next], program_steps)]);
        for round in (1..round_count).rev() {
            paths.push_front(
                self.find_previous_round(get_round_starts(round), &paths[0].states[0])?,
            );
        }
        Ok(paths.into())
    }

    /// Returns complete rounds that form a cycle. Each state of `recurrent` must follow a round
    /// that begins in `recurrent`.
    fn find_round_cycle(&self, recurrent: &StateSet) -> EngineResult<Vec<StatePath>> {
        let mut state = self.space.find_min_state(recurrent)?.expect("`recurrent` is not empty");
        let (mut rounds, mut indices) = (Vec::new(), FxHashMap::default());
        while !indices.contains_key(&state) {
            let round = self.find_previous_round(recurrent, &state)?;
            indices.insert(std::mem::replace(&mut state, round.states[0].clone()), rounds.len());
            rounds.push(round);
        }
        Ok(rounds.drain(indices[&state]..).rev().collect())
    }

    /// Returns a shortest round that begins in `round_starts`, such that the next round begins in
    /// `next_state`.
    fn find_previous_round(
        &self,
        round_starts: &StateSet,
        next_state: &State,
    ) -> EngineResult<StatePath> {
        let (space, RoundInstrumentation { program_steps, reset_steps, .. }) =
            (self.space, self.instrumentation);
        space.budget().check()?;
        let ends = space.compute_image(
            Backward,
            reset_steps,
            &space.make_singleton(next_state)?,
            &self.round_end,
        )?;
        LassoSearch { space, steps: program_steps, constraints: &[] }.find_path(
            round_starts,
            &self.pre_target_states,
            &ends,
        )
    }
}
