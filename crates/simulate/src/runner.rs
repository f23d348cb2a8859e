//! Executes the runs of a plan in parallel, and merges their results.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use stabcheck_certify::Trace;
use stabcheck_engine::Budget;
use stabcheck_results::{
    EventCounts, Failure, MonitorResult, SimulationSummary, TailLocation, Violation,
};

use crate::SimulationError;
use crate::computation::Computation;
use crate::monitored_run::{AdvanceKind, ErrorSource, MonitorViolation, MonitoredRun};
use crate::observer::Observer;

/// The number of steps plus executed actions between two checks of the budget.
const BUDGET_CHECK_INTERVAL: u64 = 1 << 13;
/// The maximum total number of variable codes in the states of a trace tail.
const MAX_TAIL_CODES: usize = 1 << 26;

/// An evaluator of a program, which starts computations and has their findings confirmed.
pub(crate) trait Backend: Sync {
    type Computation<'s>: Computation
    where
        Self: 's;

    /// Returns an estimate of the memory of one run.
    fn estimate_run_bytes(&self) -> u64;

    /// Returns the computation of run `run_index`, and the generator for its later choices.
    fn start_computation(
        &self,
        run_index: u64,
        budget: &Budget,
    ) -> Result<(Self::Computation<'_>, Rng), SimulationError>;

    /// Replays `tail`, which ends in `violation`, in the interpreter.
    fn confirm_violation(
        &self,
        violation: MonitorViolation,
        tail: Trace,
        location: TailLocation,
    ) -> Result<Failure, SimulationError>;

    /// Replays `tail`, which ends in the current state of `computation`, in the interpreter, and
    /// returns the runtime error of `source`.
    fn confirm_runtime_error(
        &self,
        computation: &Self::Computation<'_>,
        source: &ErrorSource,
        tail: Trace,
        location: TailLocation,
    ) -> SimulationError;
}

/// Executes the runs of the plan of `observer` on `backend`.
pub(crate) struct Runner<'a, B> {
    pub observer: &'a Observer<'a>,
    pub backend: &'a B,
}

/// The merged results of a consecutive range of runs.
struct PartialSummary {
    summary: SimulationSummary,
    properties: Vec<PropertyStatus>,
}

#[derive(Clone, Copy, Default)]
struct PropertyStatus {
    /// Whether some monitor of the property has been active.
    has_applied: bool,
    first_violation: Option<ViolationLocation>,
}

#[derive(Clone, Copy)]
struct ViolationLocation {
    run_index: u64,
    violation: MonitorViolation,
}

/// Returns the random number generator of run `run_index`.
pub(crate) fn create_run_rng(seed: u64, run_index: u64) -> Rng {
    // Nearby seeds give overlapping streams, so `seed` and `run_index` are hashed first.
    let mix_seed = |seed| Rng::with_seed(seed).u64(..);
    Rng::with_seed(mix_seed(mix_seed(seed) ^ run_index))
}

impl<B: Backend> Runner<'_, B> {
    /// Executes all runs. Their steps are recorded in `budget` as the progress in states.
    pub fn run_all(&self, budget: &Budget) -> Result<SimulationSummary, SimulationError> {
        let start_time = Instant::now();
        let concurrent_run_count =
            self.observer.plan.run_count.min(rayon::current_num_threads() as u64);
        let _memory = budget.reserve(self.backend.estimate_run_bytes() * concurrent_run_count)?;
        // Only the runtime error of the lowest run index is reported, so later runs are skipped.
        let first_error_index = AtomicU64::new(u64::MAX);
        let simulate_run = |run_index| {
            let result = self.simulate_run(run_index, budget, &first_error_index);
            result.inspect_err(|_| _ = first_error_index.fetch_min(run_index, Relaxed))
        };
        let PartialSummary { mut summary, properties } = ((0..self.observer.plan.run_count)
            .into_par_iter())
        .take_any_while(|_| budget.check().is_ok())
        .filter(|&run_index| run_index < first_error_index.load(Relaxed))
        .map(simulate_run)
        .reduce(
            || Ok(self.create_empty_summary()),
            |earlier, later| match (earlier, later) {
                (_, Err(internal @ SimulationError::Internal(_))) => Err(internal),
                (earlier, later) => Ok(earlier?.merge_later(later?)),
            },
        )?;
        summary.time = start_time.elapsed();
        if summary.run_count < self.observer.plan.run_count {
            summary.stop = summary.stop.or(budget.check().err());
        }
        let to_monitor_result =
            |(index, PropertyStatus { has_applied, first_violation })| match first_violation {
                Some(violation_location) => self
                    .build_violation(violation_location, budget)
                    .map(|violation| MonitorResult::Violated(Box::new(violation))),
                None if has_applied => Ok(MonitorResult::NoViolation),
                None if self
                    .observer
                    .monitors
                    .iter()
                    .any(|monitor| monitor.property_index == index) =>
                {
                    Ok(MonitorResult::NeverApplied)
                }
                None => Ok(MonitorResult::NotMonitored),
            };
        summary.properties =
            properties.into_iter().enumerate().map(to_monitor_result).try_collect()?;
        Ok(summary)
    }

    fn create_empty_summary(&self) -> PartialSummary {
        let events = vec![EventCounts::default(); self.observer.plan.events.len()];
        let properties = vec![PropertyStatus::default(); self.observer.plan.properties.len()];
        PartialSummary {
            summary: SimulationSummary { events, ..SimulationSummary::default() },
            properties,
        }
    }

    fn simulate_run(
        &self,
        run_index: u64,
        budget: &Budget,
        first_error_index: &AtomicU64,
    ) -> Result<PartialSummary, SimulationError> {
        let (execution, rng) = match self.backend.start_computation(run_index, budget) {
            Err(SimulationError::Stopped(stop)) => {
                let mut partial_summary = self.create_empty_summary();
                partial_summary.summary.stop = Some(stop);
                return Ok(partial_summary);
            }
            start => start?,
        };
        let mut run = MonitoredRun::new(self.observer, execution, rng);
        let (mut stop, mut has_ended) = (None, false);
        while !has_ended && stop.is_none() && run_index < first_error_index.load(Relaxed) {
            let (previous_step_count, next_budget_check) = (
                run.execution.get_time().steps,
                run.advance_count + run.get_action_count() + BUDGET_CHECK_INTERVAL,
            );
            while !has_ended && run.advance_count + run.get_action_count() < next_budget_check {
                match run.advance_state() {
                    Ok(advance) => has_ended = advance == AdvanceKind::End,
                    Err(source) => {
                        let (tail, location) =
                            self.replay_tail(run_index, run.advance_count, budget)?;
                        return Err(self.backend.confirm_runtime_error(
                            &run.execution,
                            &source,
                            tail,
                            location,
                        ));
                    }
                }
            }
            budget.record_progress(|progress| {
                progress.states += run.execution.get_time().steps - previous_step_count
            });
            stop = budget.check().err().filter(|_| !has_ended);
        }
        let PartialSummary { mut properties, .. } = self.create_empty_summary();
        for (monitor, monitor_state) in self.observer.monitors.iter().zip(&run.monitor_states) {
            properties[monitor.property_index].has_applied |= monitor_state.has_applied;
        }
        for &violation in &run.violations {
            let status =
                &mut properties[self.observer.monitors[violation.monitor_index].property_index];
            status.first_violation.get_or_insert(ViolationLocation { run_index, violation });
        }
        Ok(PartialSummary { summary: run.into_summary(stop), properties })
    }

    fn build_violation(
        &self,
        ViolationLocation { run_index, violation }: ViolationLocation,
        budget: &Budget,
    ) -> Result<Violation, SimulationError> {
        let (tail, location) = self.replay_tail(run_index, violation.advance_count, budget)?;
        Ok(Violation {
            failure: self.backend.confirm_violation(violation, tail, location)?,
            location,
        })
    }

    /// Returns the last steps among the first `advance_count` advances of run `run_index`.
    ///
    /// Repeating one run is cheaper than recording a tail in every run. The timeout is ignored, so
    /// that a violation that was found is always reported.
    fn replay_tail(
        &self,
        run_index: u64,
        advance_count: u64,
        budget: &Budget,
    ) -> Result<(Trace, TailLocation), SimulationError> {
        let (execution, rng) = self.backend.start_computation(run_index, &Budget::default())?;
        let code_count = execution.to_state().0.len();
        let mut run = MonitoredRun::new(self.observer, execution, rng);
        let advance = |run: &mut MonitoredRun<_>| {
            run.advance_state().map_err(|_| {
                SimulationError::Internal("a repeated run diverges from the original".to_owned())
            })
        };
        let mut length =
            self.observer.plan.tail_length.min(MAX_TAIL_CODES / code_count.max(1)).max(1);
        let state_bytes = (code_count * size_of::<u32>()) as u64;
        while length > 1 && budget.reserve(advance_count.min(length as u64) * state_bytes).is_err()
        {
            length /= 2;
        }
        let mut is_after_burst = false;
        while run.advance_count.saturating_add(length as u64) < advance_count {
            is_after_burst = advance(&mut run)? == AdvanceKind::Burst;
        }
        let (mut states, mut steps) = (vec![run.execution.to_state()], Vec::new());
        while run.advance_count < advance_count {
            if advance(&mut run)? == AdvanceKind::Burst {
                (states, steps, is_after_burst) = (Vec::new(), Vec::new(), true);
            } else {
                steps.push(run.execution.get_last_step());
            }
            states.push(run.execution.to_state());
        }
        let location = TailLocation {
            run_number: run_index + 1,
            step_offset: run.execution.get_time().steps - steps.len() as u64,
            is_after_burst,
        };
        Ok((Trace { states, steps, loop_start: None }, location))
    }
}

impl PartialSummary {
    fn merge_later(mut self, later: Self) -> Self {
        self.summary.merge(later.summary);
        for (status, later_status) in self.properties.iter_mut().zip(later.properties) {
            status.has_applied |= later_status.has_applied;
            status.first_violation = status.first_violation.or(later_status.first_violation);
        }
        self
    }
}
