//! The results of queries that a limit can stop.

use std::time::Duration;

use num_bigint::BigUint;
use stabcheck_budget::{Advice, Progress, StopReason};

/// The result of a query other than a property, such as a state count.
#[derive(Clone, Debug)]
pub struct QueryResult<T> {
    /// The value, or the reason why it is unknown.
    pub value: Result<T, Undecided>,
    /// The name of the engine that computed `value`, or of the last one that tried.
    pub engine: &'static str,
    /// The symmetry by which the engine reduced its search, if any.
    pub symmetry: Option<SymmetryOrder>,
    /// The elapsed time.
    pub time: Duration,
}

/// The order of the symmetry group that has reduced a search, as the product of two factors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SymmetryOrder {
    /// The number of permutations of processes.
    pub process_count: BigUint,
    /// The number of permutations of values.
    pub value_count: BigUint,
}

/// The order of the trivial group.
impl Default for SymmetryOrder {
    fn default() -> Self {
        Self { process_count: 1_u8.into(), value_count: 1_u8.into() }
    }
}

/// The reason why a result is unknown.
#[derive(Clone, Debug)]
pub struct Undecided {
    /// The limit or the error that stopped the query.
    pub stop: StopReason,
    /// The progress of the search when it stopped.
    pub progress: Progress,
    /// A change that may let the query finish.
    pub advice: Option<Advice>,
}

impl From<StopReason> for Undecided {
    fn from(stop: StopReason) -> Self {
        Self { stop, progress: Progress::default(), advice: None }
    }
}

/// The size of a reachable state space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateSpaceStats {
    /// The number of start states.
    pub start_count: BigUint,
    /// The number of reachable states.
    pub state_count: BigUint,
    /// The number of transitions from reachable states, including duplicates and self-loops.
    pub transition_count: BigUint,
    /// The number of breadth-first levels. The start states are the first level.
    pub level_count: u64,
}
