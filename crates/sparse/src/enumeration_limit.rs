//! Refuses a closure check that would enumerate more states than is feasible.
//!
//! The check stores no state, so the memory limit never ends it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use stabcheck_engine::{EngineResult, StopReason};

/// The base-2 logarithm of the maximum state count for each host: several hours of enumeration.
const MAX_LOG2_STATES: f64 = 40.0;

/// An enumeration that ends within this time does not pay for an estimate.
const ESTIMATE_DELAY: Duration = Duration::from_millis(100);

/// Compares the estimated size of one enumeration with the limit.
pub struct EnumerationLimit<F> {
    estimate_log2_count: F,
    max_log2_count: f64,
    /// When the estimate is due, or `None` after it has been made.
    deadline: Cell<Option<Instant>>,
}

impl<F: Fn() -> EngineResult<f64>> EnumerationLimit<F> {
    pub fn new(host_count: usize, estimate_log2_count: F) -> Self {
        let max_log2_count = MAX_LOG2_STATES + (host_count as f64).log2();
        let deadline = Cell::new(Some(Instant::now() + ESTIMATE_DELAY));
        Self { estimate_log2_count, max_log2_count, deadline }
    }

    /// Returns [`StopReason::Unsupported`] if the estimate is due and exceeds the limit.
    pub fn check_estimate(&self) -> EngineResult<()> {
        if self.deadline.get().is_none_or(|deadline| Instant::now() < deadline) {
            return Ok(());
        }
        self.deadline.set(None);
        let (log2_count, max_log2_count) = ((self.estimate_log2_count)()?, self.max_log2_count);
        if log2_count.round() > max_log2_count.round() {
            return Err(StopReason::Unsupported(format!(
                "the sparse engine checks closure on at most 2^{max_log2_count:.0} states; \
                 by a sampled estimate the predicate has 2^{log2_count:.0}"
            )));
        }
        Ok(())
    }
}
