//! The parameters of a simulation.

use stabcheck_model::{ActionSet, Predicate, Property};
use stabcheck_results::FaultInjection;

/// The parameters of a simulation.
#[derive(Clone, Debug)]
pub struct SimulationPlan {
    /// The predicate that start states satisfy, in addition to the model's assumptions.
    pub start: Predicate,
    /// The predicate to which convergence time is measured. If `None`, each run has `max_length`.
    pub target: Option<Predicate>,
    /// The properties to monitor for violations.
    pub properties: Vec<Property>,
    /// The events whose occurrences are counted.
    pub events: Vec<CountedEvent>,
    /// The endpoint actions of the causal chains whose lengths are measured between neighbours.
    /// This requires an interleaving daemon.
    pub delay_actions: Option<ActionSet>,
    /// The number of initial occurrences of each event and of `delay_actions` that a run excludes.
    pub warm_up_count: u64,
    /// The faults to inject.
    pub fault_injection: Option<FaultInjection>,
    /// The number of runs.
    pub run_count: u64,
    /// The seed that determines every random choice.
    pub seed: u64,
    /// The limit on the time to reach `target`, or the length of a run that does not end at
    /// `target`.
    pub max_length: RunLength,
    /// The length of a run after its last arrival at `target`, during which closure is monitored.
    pub length_after_arrival: RunLength,
    /// The number of steps before a violation to report.
    pub tail_length: usize,
}

/// The length of a segment of a computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunLength {
    /// A number of steps of the daemon.
    Steps(u64),
    /// A number of executed actions, which takes the same work under every daemon.
    Actions(u64),
}

/// A recurring event whose occurrences are counted.
#[derive(Clone, Debug)]
pub enum CountedEvent {
    /// A step executes one of these actions.
    ActionTaken(ActionSet),
    /// A step changes this predicate from false to true.
    BecomesTrue(Predicate),
}
