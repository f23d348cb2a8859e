//! The options of a simulation.

use std::ops::RangeInclusive;

use crate::{Error, Result};

/// Selects what a [`Simulate`](crate::Simulate) does. A field that is `None` gets a default from the
/// spec's properties or from the size of the graph.
#[derive(Clone, Debug)]
pub struct SimulateOptions {
    /// The target predicate. Steps and rounds are counted until it holds.
    pub to: Option<String>,
    /// The predicate whose states are sampled as start states.
    pub from: Option<String>,
    /// The number of runs.
    pub runs: Option<u64>,
    /// The seed of the random numbers. Equal seeds give equal runs.
    pub seed: u64,
    /// The maximum number of steps to the target or, with no target, the length of a run.
    pub steps: Option<u64>,
    /// The number of steps that a run continues for after it has reached the target.
    pub stay: Option<u64>,
    /// The number of processes that each fault injection corrupts.
    pub faults: Option<u32>,
    /// The number of fault injections in a run, each on reaching the target.
    pub bursts: u64,
    /// Injects faults with this period in steps, instead of on reaching the target.
    pub every: Option<u64>,
    /// The actions and predicates whose occurrences are counted.
    pub count: Vec<String>,
    /// The action whose causal delay between neighbours is measured.
    pub delay: Option<String>,
    /// The number of occurrences that are ignored at the start of each run.
    pub warm_up: u64,
    /// The names of the properties to monitor, or none for all.
    pub properties: Vec<String>,
    /// Disables all monitors, which is faster.
    pub no_watch: bool,
    /// The number of steps before a violation that its report shows.
    pub tail: u32,
}

impl Default for SimulateOptions {
    fn default() -> Self {
        Self {
            to: None,
            from: None,
            runs: None,
            seed: 1,
            steps: None,
            stay: None,
            faults: None,
            bursts: 1,
            every: None,
            count: Vec::new(),
            delay: None,
            warm_up: 0,
            properties: Vec::new(),
            no_watch: false,
            tail: 10,
        }
    }
}

impl SimulateOptions {
    /// The maximum of `runs`.
    pub const MAX_RUN_COUNT: u64 = 10_000_000;
    /// The maximum of `tail`.
    pub const MAX_TAIL_LENGTH: u32 = 10_000;

    pub(super) fn validate_ranges(&self) -> Result<()> {
        validate_range("runs", self.runs, 1..=Self::MAX_RUN_COUNT)?;
        validate_range("faults", self.faults.map(u64::from), 1..=u64::MAX)?;
        validate_range("every", self.every, 1..=u64::MAX)?;
        validate_range("tail", Some(self.tail.into()), 1..=Self::MAX_TAIL_LENGTH.into())
    }
}

fn validate_range(name: &str, value: Option<u64>, range: RangeInclusive<u64>) -> Result<()> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(Error::from_message(format!("`{name}` is {value}, outside {range:?}"))),
        None => Ok(()),
    }
}
