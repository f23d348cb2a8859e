//! Charges many small steps and allocations to a [`Budget`] in batches.

use std::sync::Arc;

use stabcheck_budget::{Budget, Reservation};
use stabcheck_source::Diagnostic;

/// The steps between two reads of the clock. A step takes at most about a microsecond.
const STEPS_PER_CHECK: usize = 4096;
/// Allocations are reserved once they add up to this many bytes.
const BYTES_PER_RESERVATION: u64 = 256 << 10;

/// Counts work and memory. The memory stays reserved until the meter and its clones are dropped.
#[derive(Clone, Debug, Default)]
pub(crate) struct BudgetMeter {
    budget: Budget,
    unchecked_steps: usize,
    unreserved_bytes: u64,
    reservations: Vec<Arc<Reservation>>,
}

impl BudgetMeter {
    pub fn new(budget: &Budget) -> Self {
        let budget = budget.clone();
        Self { budget, unchecked_steps: 0, unreserved_bytes: 0, reservations: Vec::new() }
    }

    /// A meter on the same budget, for memory with a shorter lifetime.
    pub fn create_scope(&self) -> Self {
        Self { unchecked_steps: self.unchecked_steps, ..Self::new(&self.budget) }
    }

    /// Counts `step_count` steps, and fails after a timeout or an interrupt.
    #[inline]
    pub fn count_steps(&mut self, step_count: usize) -> Result<(), Diagnostic> {
        self.unchecked_steps += step_count;
        if self.unchecked_steps >= STEPS_PER_CHECK {
            self.unchecked_steps = 0;
            self.budget.check()?;
        }
        Ok(())
    }

    /// Reserves `byte_count` bytes that are about to be allocated, and counts one step.
    pub fn reserve_bytes(&mut self, byte_count: usize) -> Result<(), Diagnostic> {
        self.unreserved_bytes = self.unreserved_bytes.saturating_add(byte_count as u64);
        if self.unreserved_bytes >= BYTES_PER_RESERVATION {
            let reservation = self.budget.reserve(std::mem::take(&mut self.unreserved_bytes))?;
            self.reservations.push(Arc::new(reservation));
        }
        self.count_steps(1)
    }
}
