//! The statistics and the violations of the runs of one simulation.

use std::time::Duration;

use stabcheck_budget::StopReason;

use crate::{Distribution, Failure, MeanEstimate};

/// The combined results of all runs of a simulation.
#[derive(Clone, Debug, Default)]
pub struct SimulationSummary {
    /// The number of started runs.
    pub run_count: u64,
    /// The total number of steps.
    pub step_count: u64,
    /// The total number of actions in those steps.
    pub action_count: u64,
    /// The total number of fault bursts.
    pub burst_count: u64,
    /// The number of runs that ended because no action was enabled.
    pub deadlock_count: u64,
    /// Whether the constraint cut a step that a run drew.
    pub is_constrained: bool,
    /// The times from a start state to the target.
    pub convergence: ConvergenceStats,
    /// The times from a fault burst to the target.
    pub recovery: ConvergenceStats,
    /// The time spent in the target under periodic faults.
    pub availability: Availability,
    /// One entry for each counted event.
    pub events: Vec<EventCounts>,
    /// The delays of the selected action. It is empty if no action was selected.
    pub delays: DelayStats,
    /// One entry for each selected property.
    pub properties: Vec<MonitorResult>,
    /// The limit that stopped the simulation. The statistics then cover the completed steps.
    pub stop: Option<StopReason>,
    /// The elapsed time of the runs.
    pub time: Duration,
}

impl SimulationSummary {
    /// Adds the statistics of `later`, whose runs follow those of `self`. It does not change
    /// `properties` or `time`.
    pub fn merge(&mut self, later: Self) {
        self.run_count += later.run_count;
        self.step_count += later.step_count;
        self.action_count += later.action_count;
        self.burst_count += later.burst_count;
        self.is_constrained |= later.is_constrained;
        self.deadlock_count += later.deadlock_count;
        self.convergence.merge(&later.convergence);
        self.recovery.merge(&later.recovery);
        self.availability.merge(later.availability);
        for (counts, later_counts) in self.events.iter_mut().zip(later.events) {
            counts.occurrences.merge(&later_counts.occurrences);
            counts.gaps.merge(&later_counts.gaps);
            counts.spans.extend(later_counts.spans);
        }
        self.delays.lengths.merge(&later.delays.lengths);
        self.delays.means.extend(later.delays.means);
        self.stop = self.stop.take().or(later.stop);
    }
}

/// The fraction of time during which the target predicate holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Availability {
    /// The number of steps during which the target holds.
    pub target_step_count: u64,
    /// The number of all steps, including the time during which no action is enabled.
    pub total_step_count: u64,
}

impl Availability {
    fn merge(&mut self, other: Self) {
        self.target_step_count = self.target_step_count.saturating_add(other.target_step_count);
        self.total_step_count = self.total_step_count.saturating_add(other.total_step_count);
    }
}

/// The outcomes of attempts to reach the target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConvergenceStats {
    /// The step counts of the successful attempts.
    pub steps: Distribution,
    /// The round counts of the successful attempts.
    pub rounds: Distribution,
    /// The move counts of the successful attempts.
    pub moves: Distribution,
    /// The number of attempts that ended in a deadlock outside the target.
    pub deadlock_count: u64,
    /// The number of attempts that a limit or the next fault burst ended.
    pub unfinished_count: u64,
    /// The part of `unfinished_count` that a timeout or an interrupt ended.
    pub interrupted_count: u64,
}

impl ConvergenceStats {
    /// Counts all attempts.
    pub fn count_attempts(&self) -> u64 {
        self.steps.count_samples() + self.deadlock_count + self.unfinished_count
    }

    fn merge(&mut self, other: &Self) {
        self.steps.merge(&other.steps);
        self.rounds.merge(&other.rounds);
        self.moves.merge(&other.moves);
        self.deadlock_count += other.deadlock_count;
        self.unfinished_count += other.unfinished_count;
        self.interrupted_count += other.interrupted_count;
    }
}

/// The occurrences of an event after the warm-up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventCounts {
    /// The number of occurrences in each run.
    pub occurrences: Distribution,
    /// The number of steps to each occurrence from the previous one, or from the start of the run.
    pub gaps: Distribution,
    /// One entry for each run with at least one occurrence, in run order.
    pub spans: Vec<EventSpan>,
}

/// The part of one run from the end of the warm-up to the last occurrence of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventSpan {
    /// The number of occurrences, which is at least 1.
    pub occurrence_count: u64,
    /// The number of steps.
    pub step_count: u64,
    /// The number of rounds.
    pub round_count: u64,
}

impl EventCounts {
    /// Estimates the number of steps per occurrence, as the mean over `spans`.
    pub fn estimate_steps_per_event(&self) -> Option<MeanEstimate> {
        self.estimate_cost_per_event(|span| span.step_count)
    }

    /// Estimates the number of rounds per occurrence, as the mean over `spans`.
    pub fn estimate_rounds_per_event(&self) -> Option<MeanEstimate> {
        self.estimate_cost_per_event(|span| span.round_count)
    }

    fn estimate_cost_per_event(&self, get_cost: fn(&EventSpan) -> u64) -> Option<MeanEstimate> {
        let to_sample =
            |span: &EventSpan| (get_cost(span) as f64 / span.occurrence_count as f64, 1);
        MeanEstimate::from_samples(self.spans.iter().map(to_sample))
    }
}

/// The causal chains from an occurrence of an action to the next occurrence, at a neighbour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DelayStats {
    /// The number of steps strictly between the ends of each chain.
    pub lengths: Distribution,
    /// The mean length in each run with at least one chain, in run order.
    pub means: Vec<f64>,
}

impl DelayStats {
    /// Estimates the mean length from `means`, because runs are independent samples and the chains
    /// of one run are not.
    pub fn estimate_mean(&self) -> Option<MeanEstimate> {
        MeanEstimate::from_samples(self.means.iter().map(|&mean| (mean, 1)))
    }
}

/// The result of monitoring one property over all runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum MonitorResult {
    /// The first violation in the first run that has one.
    Violated(Box<Violation>),
    /// At least one run reached a start state of the property, and no run violated it.
    NoViolation,
    /// No run reached a start state of the property.
    NeverApplied,
    /// The property has no part that a simulation can monitor.
    NotMonitored,
}

/// A violation of a property in a simulated run.
#[derive(Clone, Debug)]
pub struct Violation {
    /// The counterexample. Its trace is a suffix (the tail) of the run.
    pub failure: Failure,
    /// The position of that suffix.
    pub location: TailLocation,
}

/// The position of a suffix of a simulated run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TailLocation {
    /// The number of the run, counted from 1.
    pub run_number: u64,
    /// The number of steps before the suffix.
    pub step_offset: u64,
    /// Whether the first state of the suffix is the result of a fault burst.
    pub is_after_burst: bool,
}
