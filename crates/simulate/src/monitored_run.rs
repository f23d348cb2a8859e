//! One run of a plan: an execution with fault injection, monitors and statistics.

use fastrand::Rng;
use stabcheck_engine::StopReason;
use stabcheck_model::RuntimeError;
use stabcheck_results::{
    ConvergenceStats, EventCounts, EventSpan, FailureKind, FaultInjection, FaultTiming,
    SimulationSummary,
};

use crate::causal_chains::CausalChainTracker;
use crate::computation::Computation;
use crate::execution::LogicalTime;
use crate::monitor::{Monitor, MonitorAlarm, MonitorState};
use crate::observer::Observer;
use crate::step_checker::StepChecker;
use crate::{CountedEvent, Execution, RunLength, StepError};

pub(crate) struct MonitoredRun<'a, C> {
    observer: &'a Observer<'a>,
    pub execution: C,
    rng: Rng,
    /// The number of calls of `advance_state` that have succeeded.
    pub advance_count: u64,
    /// The time in steps that has elapsed with no action enabled.
    idle_step_count: u64,
    /// The elapsed length at which the run ends.
    deadline: RunLength,
    /// The elapsed steps at which the next periodic burst is due.
    next_burst: u64,
    /// The time at which convergence started, or `None` if the run is not waiting for the target.
    wait_start: Option<LogicalTime>,
    pub monitor_states: Vec<MonitorState>,
    counters: Vec<EventCounter>,
    chain_tracker: Option<CausalChainTracker<'a>>,
    /// `None` if no monitor has a step invariant.
    step_checker: Option<StepChecker<'a>>,
    /// The violations so far, in order of time.
    pub violations: Vec<MonitorViolation>,
    summary: SimulationSummary,
}

/// A violation that a monitor detected in a run.
#[derive(Clone, Copy)]
pub struct MonitorViolation {
    pub monitor_index: usize,
    pub kind: FailureKind,
    /// The run's `advance_count` in the violating state.
    pub advance_count: u64,
}

/// The result of one call of [`MonitoredRun::advance_state`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AdvanceKind {
    Step,
    Burst,
    End,
}

/// The source of a runtime error in the current state.
pub enum ErrorSource {
    /// An action, or a predicate that is evaluated in every state.
    ActionOrPredicate,
    /// The predicate of the monitor at this index.
    Monitor(usize),
    /// A write conflict of the next step, or a step invariant on the last one.
    Step(Box<RuntimeError>),
}

#[derive(Clone, Copy, Default)]
struct EventCounter {
    occurrence_count: u64,
    was_true: bool,
    /// The time of the last occurrence that belongs to the warm-up.
    warm_up_end: LogicalTime,
    last_occurrence: LogicalTime,
}

impl<'a, C: Computation> MonitoredRun<'a, C> {
    pub fn new(observer: &'a Observer, execution: C, rng: Rng) -> Self {
        let plan = observer.plan;
        let events = vec![EventCounts::default(); plan.events.len()];
        let mut run = Self {
            observer,
            execution,
            rng,
            advance_count: 0,
            idle_step_count: 0,
            deadline: plan.max_length,
            next_burst: observer.get_fault_period().unwrap_or(u64::MAX),
            wait_start: None,
            monitor_states: vec![MonitorState::default(); observer.monitors.len()],
            counters: vec![EventCounter::default(); plan.events.len()],
            chain_tracker: plan.delay_actions.as_ref().map(|endpoint_actions| {
                CausalChainTracker::new(observer.model, endpoint_actions, plan.warm_up_count)
            }),
            step_checker: None,
            violations: Vec::new(),
            summary: SimulationSummary { run_count: 1, events, ..SimulationSummary::default() },
        };
        run.begin_computation();
        run
    }

    /// Returns the number of executed actions.
    pub fn get_action_count(&self) -> u64 {
        self.execution.get_time().moves
    }

    /// Checks the current state, and then takes a step, injects a burst or ends the run.
    #[inline]
    pub fn advance_state(&mut self) -> Result<AdvanceKind, ErrorSource> {
        self.check_state()?;
        self.advance_count += 1;
        let is_in_target = self
            .observer
            .target_probe
            .is_some_and(|probe| self.execution.get_probe_value(probe) != 0);
        if is_in_target && self.wait_start.is_some() && self.record_arrival() {
            return Ok(self.inject_burst());
        } else if self.get_remaining_steps() == 0 {
            return Ok(AdvanceKind::End);
        } else if self.get_elapsed_steps() >= self.next_burst {
            return Ok(self.inject_burst());
        }
        match self.execution.take_step(&mut self.rng) {
            Ok(()) => {
                self.summary.availability.target_step_count += u64::from(is_in_target);
                self.count_events();
                if let Some(execution) = self.execution.as_ground() {
                    self.step_checker.iter_mut().for_each(|checker| checker.record_step(execution));
                    self.chain_tracker
                        .iter_mut()
                        .for_each(|tracker| tracker.record_step(execution));
                }
                Ok(AdvanceKind::Step)
            }
            Err(StepError::NoEnabledAction) => Ok(self.idle_until_burst(is_in_target)),
            Err(StepError::Cut) => {
                if self.wait_start.is_some() {
                    self.get_current_stats().interrupted_count += 1;
                }
                Ok(AdvanceKind::End)
            }
            Err(StepError::WriteConflict(error)) => {
                self.advance_count -= 1;
                Err(ErrorSource::Step(error))
            }
        }
    }

    #[inline]
    fn check_state(&mut self) -> Result<(), ErrorSource> {
        if self.execution.has_runtime_error()
            || self.execution.get_probe_value(self.observer.error_probe) != 0
        {
            return Err(ErrorSource::ActionOrPredicate);
        }
        let monitors = self.observer.monitors.iter().zip(&mut self.monitor_states);
        for (index, (monitor, monitor_state)) in monitors.enumerate() {
            match monitor.check_state(&self.execution, self.step_checker.as_ref(), monitor_state) {
                None => {}
                Some(MonitorAlarm::StepError(error)) => return Err(ErrorSource::Step(error)),
                Some(MonitorAlarm::Violation(kind)) => self.violations.push(MonitorViolation {
                    monitor_index: index,
                    kind,
                    advance_count: self.advance_count,
                }),
                Some(MonitorAlarm::RuntimeError) => return Err(ErrorSource::Monitor(index)),
            }
        }
        Ok(())
    }

    fn get_elapsed_steps(&self) -> u64 {
        self.execution.get_time().steps + self.idle_step_count
    }

    fn get_remaining_steps(&self) -> u64 {
        match self.deadline {
            RunLength::Steps(deadline) => deadline.saturating_sub(self.get_elapsed_steps()),
            RunLength::Actions(deadline) => {
                deadline.saturating_sub(self.get_action_count() + self.idle_step_count)
            }
        }
    }

    fn set_deadline(&mut self, length: RunLength) {
        self.deadline = match length {
            RunLength::Steps(steps) => {
                RunLength::Steps(steps.saturating_add(self.get_elapsed_steps()))
            }
            RunLength::Actions(action_count) => {
                RunLength::Actions(action_count.saturating_add(self.get_action_count()))
            }
        };
    }

    fn get_current_stats(&mut self) -> &mut ConvergenceStats {
        let SimulationSummary { burst_count, convergence, recovery, .. } = &mut self.summary;
        if *burst_count == 0 { convergence } else { recovery }
    }

    /// Records an arrival at the target, and returns whether a burst of faults is due.
    fn record_arrival(&mut self) -> bool {
        let wait_start = self.wait_start.take().expect("the run is waiting for the target");
        let LogicalTime { steps, rounds, moves } = self.execution.get_time() - wait_start;
        self.get_current_stats().steps.add_sample(steps);
        self.get_current_stats().rounds.add_sample(rounds);
        self.get_current_stats().moves.add_sample(moves);
        let plan = self.observer.plan;
        match plan.fault_injection.map(|faults| faults.timing) {
            Some(FaultTiming::Periodic(_)) => false,
            Some(FaultTiming::OnArrival(bursts)) if self.summary.burst_count < bursts => {
                self.set_deadline(plan.max_length);
                true
            }
            Some(FaultTiming::OnArrival(_)) | None => {
                self.set_deadline(plan.length_after_arrival);
                false
            }
        }
    }

    /// Advances the time to the next periodic burst, or ends the run. No action is enabled.
    fn idle_until_burst(&mut self, is_in_target: bool) -> AdvanceKind {
        if self.wait_start.take().is_some() {
            self.get_current_stats().deadlock_count += 1;
        }
        if self.observer.get_fault_period().is_none() {
            self.summary.deadlock_count = 1;
            return AdvanceKind::End;
        }
        let idle_steps = self.get_remaining_steps().min(self.next_burst - self.get_elapsed_steps());
        self.idle_step_count += idle_steps;
        self.summary.availability.target_step_count += if is_in_target { idle_steps } else { 0 };
        if self.get_remaining_steps() == 0 { AdvanceKind::End } else { self.inject_burst() }
    }

    fn inject_burst(&mut self) -> AdvanceKind {
        let FaultInjection { process_count, .. } =
            self.observer.plan.fault_injection.expect("a burst is planned");
        self.record_unfinished_wait();
        self.summary.burst_count += 1;
        self.next_burst =
            self.next_burst.saturating_add(self.observer.get_fault_period().unwrap_or(0));
        self.execution.inject_faults(process_count as usize, &mut self.rng);
        if let (Some(tracker), Some(execution)) =
            (&mut self.chain_tracker, self.execution.as_ground())
        {
            tracker.record_burst(execution);
        }
        self.begin_computation();
        AdvanceKind::Burst
    }

    fn begin_computation(&mut self) {
        self.wait_start = self.observer.target_probe.map(|_| self.execution.get_time());
        self.monitor_states.iter_mut().for_each(MonitorState::reset);
        if self.observer.monitors.iter().any(Monitor::has_step_invariant) {
            self.step_checker = self
                .execution
                .as_ground()
                .map(|execution| StepChecker::new(self.observer.model, execution));
        }
        for (counter, probe) in self.counters.iter_mut().zip(&self.observer.event_probes) {
            counter.was_true =
                probe.is_some_and(|probe| self.execution.get_probe_value(probe) != 0);
        }
    }

    fn record_unfinished_wait(&mut self) {
        if self.wait_start.take().is_some() {
            self.get_current_stats().unfinished_count += 1;
        }
    }

    #[inline]
    fn count_events(&mut self) {
        let plan = self.observer.plan;
        for (index, (counter, event)) in self.counters.iter_mut().zip(&plan.events).enumerate() {
            let occurrences = match event {
                CountedEvent::ActionTaken(actions) => self
                    .execution
                    .iter_taken_actions()
                    .filter(|&action| actions.contains(action))
                    .count(),
                CountedEvent::BecomesTrue(_) => {
                    let probe = self.observer.event_probes[index].expect("a predicate has a probe");
                    let was_true = std::mem::replace(
                        &mut counter.was_true,
                        self.execution.get_probe_value(probe) != 0,
                    );
                    usize::from(counter.was_true && !was_true)
                }
            };
            for _ in 0..occurrences {
                let now = self.execution.get_time();
                counter.occurrence_count += 1;
                if counter.occurrence_count <= plan.warm_up_count {
                    counter.warm_up_end = now;
                } else {
                    self.summary.events[index]
                        .gaps
                        .add_sample(now.steps - counter.last_occurrence.steps);
                }
                counter.last_occurrence = now;
            }
        }
    }

    /// Returns the run's statistics, without the monitor results. `stop` is the limit that
    /// interrupted the run.
    pub fn into_summary(mut self, stop: Option<StopReason>) -> SimulationSummary {
        if stop.is_some() && self.wait_start.is_some() {
            self.get_current_stats().interrupted_count += 1;
        }
        self.summary.stop = stop;
        self.summary.is_constrained =
            self.execution.as_ground().is_some_and(Execution::has_cut_step);
        self.record_unfinished_wait();
        self.summary.action_count = self.get_action_count();
        self.summary.step_count = self.execution.get_time().steps;
        self.summary.availability.total_step_count = self.get_elapsed_steps();
        self.summary.delays =
            self.chain_tracker.map(CausalChainTracker::into_delay_stats).unwrap_or_default();
        for (counts, EventCounter { occurrence_count, warm_up_end, last_occurrence, .. }) in
            self.summary.events.iter_mut().zip(self.counters)
        {
            let measured_count = occurrence_count.saturating_sub(self.observer.plan.warm_up_count);
            counts.occurrences.add_sample(measured_count);
            if measured_count > 0 {
                let LogicalTime { steps, rounds, .. } = last_occurrence - warm_up_end;
                counts.spans.push(EventSpan {
                    occurrence_count: measured_count,
                    step_count: steps,
                    round_count: rounds,
                });
            }
        }
        self.summary
    }
}
