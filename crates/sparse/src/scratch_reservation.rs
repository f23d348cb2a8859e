//! Accounts for scratch vectors, which are small unless a state has thousands of words.

use stabcheck_engine::{Budget, EngineResult, Reservation, check_address_space};

/// Scratch memory up to this size is part of the allowance for unreserved memory.
const UNRESERVED_BYTES: usize = 8 << 20;

/// A reservation that grows with the peak size of some scratch memory.
#[derive(Default)]
pub struct ScratchReservation {
    reserved_bytes: usize,
    reservations: Vec<Reservation>,
}

impl ScratchReservation {
    /// Grows the reservation, if necessary, to account for `total_bytes` of scratch memory.
    #[inline]
    pub fn grow_to(&mut self, total_bytes: usize, budget: &Budget) -> EngineResult<()> {
        if total_bytes > UNRESERVED_BYTES + self.reserved_bytes {
            let added_bytes = total_bytes - self.reserved_bytes;
            check_address_space(added_bytes, budget)?;
            self.reservations.push(budget.reserve(added_bytes as u64)?);
            self.reserved_bytes = total_bytes;
        }
        Ok(())
    }
}

/// A clone is empty, and reserves the memory of its own vectors at its next `grow_to`.
impl Clone for ScratchReservation {
    fn clone(&self) -> Self {
        Self::default()
    }
}
