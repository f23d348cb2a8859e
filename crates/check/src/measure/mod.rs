//! Worst-case convergence times, bounds on them, and costs.

mod cost;
mod counting;
mod cycle_mean;
mod delay;
mod depth;
mod explicit;
mod moves;
mod pending;
mod rounds;
mod steps;

use std::sync::Arc;
use std::time::Instant;

pub use cost::{CostMetric, measure_cost};
use counting::{CountedUnit, count_max_time};
use stabcheck_certify::Trace;
use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{Engine, EngineResult, ReachableStates, StateSet};
use stabcheck_model::{ConvergenceBound, Expr, Model, Predicate, TimeUnit, TransitionFilter};
use stabcheck_results::{
    Failure, FailureKind, FailureNote, Measurement, QueryResult, SpecError, Verdict,
};

use crate::CheckResult;
use crate::portfolio::Portfolio;
use crate::property::{compute_pre_target_states, find_divergence};
use crate::runtime_errors::reject_errors_before_target;
use crate::start_states::{Corruption, StartStates, compute_start_states};

/// If the convergence time is unbounded, the counterexample to a bound above this value is not
/// unrolled: it ends after one iteration of a cycle.
const MAX_UNROLLED_BOUND: u64 = 1000;

/// The start states and the target of a measurement.
#[derive(Clone, Debug)]
pub struct MeasurementQuery {
    /// The start states, or `None` for all states. With transient faults, these are the states
    /// before corruption, and `None` means the states of `to`.
    pub from: Option<Predicate>,
    /// The target. A computation is measured up to the first state that satisfies it.
    pub to: Predicate,
    /// The units in which to measure the worst case, in order.
    pub units: Vec<TimeUnit>,
    /// Whether to count the start states by their worst-case steps, which takes a slower search.
    pub needs_histogram: bool,
}

/// Measures `query`, after corrupting at most `fault_count` processes. Before each further search,
/// calls `report_partial` with the figures so far.
pub fn measure_convergence(
    portfolio: &Portfolio,
    query: &MeasurementQuery,
    fault_count: Option<u32>,
    mut report_partial: impl FnMut(QueryResult<Measurement>),
) -> Result<QueryResult<Measurement>, SpecError> {
    let started_at = Instant::now();
    let assumption = portfolio.model().assumption.expr();
    let create_true_predicate =
        || Predicate::from_expr(Expr::from_bool(true), query.to.clause.span);
    let (start_predicate, start_states) = match fault_count {
        Some(process_count) => {
            let legitimate = query.from.as_ref().unwrap_or(&query.to);
            let corruption =
                Some(Corruption { legitimate: legitimate.expr().clone(), process_count });
            (legitimate.clone(), StartStates { states: assumption.clone(), corruption })
        }
        None => {
            let from = query.from.clone().unwrap_or_else(create_true_predicate);
            let states = assumption.and(from.expr());
            (from, StartStates { states, corruption: None })
        }
    };
    let (job_query, start, model) =
        (query.clone(), start_states.clone(), portfolio.model().clone());
    let is_interleaving = model.get_scheduling_rules().is_interleaving();
    let mut result = portfolio.run_job(&start_states.get_required_states(), move |engine| {
        compute_start_states(engine, &start_predicate)?;
        measure_steps(engine, &model, &start.compute_reachable_states(engine)?, &job_query)
    })?;
    let Ok(measurement) = &mut result.value else { return Ok(result) };
    validate_traces(portfolio, measurement)?;
    let max_steps = measurement.get_max_time(TimeUnit::Steps).flatten();
    measurement.max_times.clear();
    for &unit in &query.units {
        let counted_unit = match unit {
            TimeUnit::Rounds if measurement.divergence.is_none() => CountedUnit::Rounds,
            TimeUnit::Moves if max_steps.is_some() && !is_interleaving => CountedUnit::Moves,
            _ => {
                measurement.max_times.push((unit, max_steps));
                continue;
            }
        };
        report_partial(QueryResult {
            value: Ok(measurement.clone()),
            engine: result.engine,
            symmetry: result.symmetry.clone(),
            time: started_at.elapsed(),
        });
        match compute_worst_case(portfolio, &start_states, &query.to, counted_unit, None)?.value {
            Ok(worst_case) => measurement.max_times.push((unit, worst_case.max)),
            Err(reason) => drop(measurement.unknown_reason.get_or_insert(reason)),
        }
    }
    Ok(QueryResult { time: started_at.elapsed(), ..result })
}

/// Computes the maximum time to `target`, and a computation that exceeds `limit` if there is one.
fn compute_worst_case(
    portfolio: &Portfolio,
    start_states: &StartStates,
    target: &Predicate,
    unit: CountedUnit,
    limit: Option<u64>,
) -> Result<QueryResult<WorstCase>, SpecError> {
    let QueryResult { value, engine, symmetry, time } =
        count_max_time(portfolio, start_states, target, unit)?;
    let is_within_limit =
        |max: Option<u64>| limit.is_none_or(|limit| max.is_some_and(|max| max <= limit));
    let value = match (value, unit) {
        (Err(reason), _) => Err(reason),
        (Ok(Some(max)), _) if is_within_limit(max) => Ok(WorstCase { max, counterexample: None }),
        (_, CountedUnit::Rounds) => {
            return rounds::compute_worst_case(portfolio, start_states, target, limit);
        }
        (_, CountedUnit::Moves) => {
            return moves::compute_worst_case(portfolio, start_states, target, limit);
        }
    };
    Ok(QueryResult { value, engine, symmetry, time })
}

/// Removes from `states` those whose steps the constraint of `model` all cuts. A computation is
/// measured up to such a state.
fn remove_dead_ends(
    model: &Model,
    covered: &ReachableStates,
    states: &StateSet,
) -> EngineResult<StateSet> {
    if !model.has_constraint() {
        return Ok(states.clone());
    }
    covered.space.compute_image(Backward, &TransitionFilter::all(), &covered.states, states)
}

/// Searches for a fair computation that never reaches the target of `query`. If there is none, also
/// measures the worst-case steps, unless `query` asks only for rounds.
fn measure_steps(
    engine: &dyn Engine,
    model: &Arc<Model>,
    covered: &ReachableStates,
    query: &MeasurementQuery,
) -> CheckResult<Measurement> {
    let target = &query.to;
    let (space, pre_target_states) =
        (&*covered.space, compute_pre_target_states(covered, &target.clause)?);
    reject_errors_before_target(model, covered, &pre_target_states, target)?;
    let mut measurement = Measurement {
        start_count: space.count_states(&covered.start)?,
        min_steps: steps::compute_min_steps(covered, &pre_target_states)?,
        ..Measurement::default()
    };
    let deadlocked_states = space.intersection(
        &pre_target_states,
        &space.evaluate_predicate(&model.build_deadlock_predicate())?,
    )?;
    let mut steps = None;
    if query.units != [TimeUnit::Rounds] && space.is_empty(&deadlocked_states) {
        let within = remove_dead_ends(model, covered, &pre_target_states)?;
        steps = Some(steps::measure_steps(engine, covered, &within, query.needs_histogram)?);
    }
    let max_steps =
        steps.as_ref().and_then(|steps| Some(steps.worst_path.as_ref()?.filters.len() as u64));
    if max_steps.is_none() {
        measurement.divergence =
            find_divergence(model, covered, &pre_target_states, &target.clause)?;
    }
    if let Some(steps) = steps.filter(|_| measurement.divergence.is_none()) {
        measurement.max_times.push((TimeUnit::Steps, max_steps));
        measurement.worst_trace = steps.worst_path.map(|path| path.to_trace(model)).transpose()?;
        measurement.histogram = steps.histogram;
    }
    Ok(measurement)
}

fn validate_traces(portfolio: &Portfolio, measurement: &Measurement) -> Result<(), SpecError> {
    let mut traces = measurement
        .worst_trace
        .iter()
        .chain(measurement.divergence.iter().map(|failure| &failure.trace));
    let replayed = traces.try_for_each(|trace| trace.validate_steps(portfolio.model()));
    replayed.map_err(|mismatch| {
        SpecError::Internal(format!("invalid trace of a measurement: {mismatch}"))
    })
}

/// Checks that no computation exceeds `bound` before it reaches `target`. Requires that every fair
/// computation reaches `target`.
pub fn check_bound(
    portfolio: &Portfolio,
    start_states: &StartStates,
    target: &Predicate,
    bound: ConvergenceBound,
) -> Result<Verdict, SpecError> {
    let (limit, is_interleaving) =
        (bound.max_count, portfolio.model().get_scheduling_rules().is_interleaving());
    let worst_case = match bound.unit {
        TimeUnit::Rounds => {
            compute_worst_case(portfolio, start_states, target, CountedUnit::Rounds, Some(limit))?
        }
        TimeUnit::Steps | TimeUnit::Moves => {
            // A step has at least one move, so unbounded steps refute a bound on moves too.
            let steps = steps::compute_worst_case(portfolio, start_states, target, limit)?;
            let is_bounded = steps.value.as_ref().is_ok_and(|steps| steps.max.is_some());
            match bound.unit == TimeUnit::Moves && is_bounded && !is_interleaving {
                true => compute_worst_case(
                    portfolio,
                    start_states,
                    target,
                    CountedUnit::Moves,
                    Some(limit),
                )?,
                false => steps,
            }
        }
    };
    Ok(worst_case.value.map_or_else(Verdict::Unknown, |WorstCase { max, counterexample }| {
        let create_failure = |trace: Trace| {
            let is_abridged = max.is_none() && bound.max_count > MAX_UNROLLED_BOUND;
            let note = trace
                .find_cycle_start()
                .filter(|_| is_abridged)
                .map(|start_index| FailureNote::RepeatableCycle { start_index });
            Failure {
                note,
                ..Failure::new(FailureKind::BoundExceeded { bound, worst_case: max }, trace)
            }
        };
        counterexample.map(create_failure).into()
    }))
}

/// The worst-case convergence time in one unit, given that every fair computation converges.
struct WorstCase {
    /// The maximum time, or `None` if the time is unbounded.
    max: Option<u64>,
    /// A prefix of a computation that exceeds the requested limit, possibly only after its final
    /// cycle is repeated.
    counterexample: Option<Trace>,
}
