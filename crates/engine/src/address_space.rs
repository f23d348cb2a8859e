//! Tests for free address space before an allocation that cannot report failure.
//!
//! The test maps pages directly. A global allocator may end the process if it fails.

use memmap2::MmapMut;

use crate::{Budget, EngineResult, StopReason};

/// The address space that must remain free for small allocations and for writing the report.
const HEADROOM_BYTES: usize = 20 << 20;

/// Returns [`StopReason::MemoryLimit`] if the system would refuse a mapping of `byte_count` bytes,
/// or would leave too little address space after it, as under `ulimit -v`. No page is touched.
pub fn check_address_space(byte_count: usize, budget: &Budget) -> EngineResult<()> {
    let mapping = MmapMut::map_anon(byte_count.saturating_add(HEADROOM_BYTES));
    mapping.map(drop).map_err(|_| make_allocation_error(byte_count, budget))
}

/// The stop reason for `byte_count` unreserved bytes that the system has refused. It reports the
/// bytes that are needed, which may be far fewer than the limit of `budget`.
pub fn make_allocation_error(byte_count: usize, budget: &Budget) -> StopReason {
    let reserved_bytes = budget.memory_limit() - budget.remaining_memory();
    StopReason::MemoryLimit(
        reserved_bytes.saturating_add(byte_count as u64).min(budget.memory_limit()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    #[test]
    fn refused_mapping_is_a_memory_stop() {
        let budget = Budget::new(Limits { timeout: None, memory: Some(1 << 30) });
        assert_eq!(check_address_space(1 << 20, &budget), Ok(()));
        assert_eq!(
            check_address_space(usize::MAX / 2, &budget),
            Err(StopReason::MemoryLimit(1 << 30))
        );
    }
}
