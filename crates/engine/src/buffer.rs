//! Large arrays that use huge pages and count towards the memory limit.
//!
//! A page fault can cost more than all later work on the page. One huge page replaces 512 page
//! faults and 512 TLB entries.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::{
    Budget, EngineResult, Reservation, StopReason, check_address_space, make_allocation_error,
};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The alignment that remapping preserves.
const MIN_PAGE_BYTES: usize = 4 << 10;

/// From this size on, zeroing a huge page is faster than faulting in normal pages. The heap gets
/// only smaller requests, because a global allocator may end the process where `mmap` fails.
const MIN_MAPPED_BYTES: usize = HUGE_PAGE_BYTES / 4;

/// A zero-initialized slice that owns its memory reservation. Its elements may be atomics.
pub struct Buffer<T> {
    storage: Storage<T>,
    reservations: Vec<Reservation>,
}

enum Storage<T> {
    Heap(Box<[T]>),
    /// `len` elements from `start`, which lies in `map`.
    Mapped {
        start: *mut T,
        len: usize,
        #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
        map: MmapMut,
    },
}

impl<T: Zeroable> Buffer<T> {
    /// Allocates `len` zeros. The pages of a large buffer use no memory until they are accessed.
    pub fn zeroed(len: usize, budget: &Budget) -> EngineResult<Self> {
        const { assert!(align_of::<T>() <= MIN_PAGE_BYTES && !std::mem::needs_drop::<T>()) };
        let overflow_error = || StopReason::MemoryLimit(budget.memory_limit());
        let bytes = len.checked_mul(size_of::<T>()).ok_or_else(overflow_error)?;
        let allocation_error = || make_allocation_error(0, budget);
        if bytes < MIN_MAPPED_BYTES {
            let reservations = vec![budget.reserve(bytes as u64)?];
            let elements = bytemuck::try_zeroed_slice_box(len).map_err(|()| allocation_error())?;
            return Ok(Self { storage: Storage::Heap(elements), reservations });
        }
        let bytes = bytes.checked_next_multiple_of(HUGE_PAGE_BYTES).ok_or_else(overflow_error)?;
        let reservations = vec![budget.reserve(bytes as u64)?];
        // The extra page, which is never accessed, allows aligning the slice to a huge page.
        let mut map = MmapMut::map_anon(bytes.saturating_add(HUGE_PAGE_BYTES))
            .map_err(|_| allocation_error())?;
        check_address_space(0, budget)?;
        // A kernel without huge pages rejects the advice, and uses normal pages.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let alignment_offset = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        let start = map[alignment_offset..].as_mut_ptr().cast();
        Ok(Self { storage: Storage::Mapped { start, len, map }, reservations })
    }
}

impl<T: Pod> Buffer<T> {
    /// Appends zeros until the length is `new_len`. On an error the buffer is unchanged.
    ///
    /// On Linux a large buffer keeps its pages, so it is not copied and never exists twice.
    pub fn grow(&mut self, new_len: usize, budget: &Budget) -> EngineResult<()> {
        #[cfg(target_os = "linux")]
        if let Storage::Mapped { start, len, map } = &mut self.storage {
            let bytes = new_len.checked_mul(size_of::<T>());
            let bytes = bytes.and_then(|bytes| bytes.checked_next_multiple_of(HUGE_PAGE_BYTES));
            let bytes = bytes.ok_or_else(|| StopReason::MemoryLimit(budget.memory_limit()))?;
            let added_bytes = bytes.saturating_sub(map.len() - HUGE_PAGE_BYTES);
            let reservation = budget.reserve(added_bytes as u64)?;
            check_address_space(added_bytes, budget)?;
            let alignment_offset = start.addr() - map.as_ptr().addr();
            let options = memmap2::RemapOptions::new().may_move(true);
            #[allow(unsafe_code)]
            // SAFETY: the mapping is anonymous, so it cannot extend beyond the end of a file.
            unsafe { map.remap(map.len() + added_bytes, options) }
                .map_err(|_| make_allocation_error(0, budget))?;
            (*start, *len) = (map[alignment_offset..].as_mut_ptr().cast(), new_len.max(*len));
            self.reservations.push(reservation);
            return Ok(());
        }
        let mut larger = Self::zeroed(new_len.max(self.len()), budget)?;
        larger[..self.len()].copy_from_slice(self);
        *self = larger;
        Ok(())
    }
}

#[allow(unsafe_code)]
impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.storage {
            Storage::Heap(elements) => elements,
            // SAFETY: `zeroed` or `grow` put `start` at an address aligned for `T`, followed by `len`
            // elements in a mapping that lives as long as `self`. They were initially zero, which
            // `Zeroable` makes valid, and only borrows of `self` access them.
            Storage::Mapped { start, len, .. } => unsafe {
                std::slice::from_raw_parts(*start, *len)
            },
        }
    }
}

#[allow(unsafe_code)]
impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.storage {
            Storage::Heap(elements) => elements,
            // SAFETY: as in `deref`, and `self` is borrowed exclusively.
            Storage::Mapped { start, len, .. } => unsafe {
                std::slice::from_raw_parts_mut(*start, *len)
            },
        }
    }
}

// SAFETY: a buffer owns its elements, as a `Box<[T]>` does.
#[allow(unsafe_code)]
unsafe impl<T: Send> Send for Buffer<T> {}

// SAFETY: a shared buffer exposes only `&[T]`.
#[allow(unsafe_code)]
unsafe impl<T: Sync> Sync for Buffer<T> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    #[test]
    fn is_zeroed_and_writable_at_every_size() {
        for len in [0, 1, MIN_MAPPED_BYTES / 8, HUGE_PAGE_BYTES / 8 + 1] {
            let mut buffer = Buffer::<u64>::zeroed(len, &Budget::default()).unwrap();
            assert!(*buffer == *vec![0; len]);
            buffer.iter_mut().zip(0..).for_each(|(word, value)| *word = value);
            assert!(buffer.iter().copied().eq(0..len as u64));
        }
    }

    #[test]
    fn growth_keeps_the_elements_and_appends_zeros() {
        let budget = Budget::new(Limits { timeout: None, memory: Some(16 << 20) });
        let mut buffer = Buffer::<u64>::zeroed(0, &budget).unwrap();
        for len in [5, MIN_MAPPED_BYTES / 8, MIN_MAPPED_BYTES / 4, 3 * HUGE_PAGE_BYTES / 8 + 1] {
            let old_len = buffer.len();
            buffer.grow(len, &budget).unwrap();
            assert!(buffer[..old_len].iter().copied().eq(0..old_len as u64));
            assert!(buffer[old_len..] == *vec![0; len - old_len]);
            buffer.iter_mut().zip(0..).for_each(|(word, value)| *word = value);
        }
        assert_eq!(budget.remaining_memory(), 8 << 20);
        assert_eq!(buffer.grow(3 << 20, &budget), Err(StopReason::MemoryLimit(16 << 20)));
        assert_eq!(buffer.len(), 3 * HUGE_PAGE_BYTES / 8 + 1);
    }

    #[test]
    fn holds_its_reservation_until_dropped() {
        let budget = Budget::new(Limits { timeout: None, memory: Some(5 << 20) });
        let first = Buffer::<u8>::zeroed(3 << 20, &budget).unwrap();
        assert_eq!(
            Buffer::<u8>::zeroed(3 << 20, &budget).err(),
            Some(StopReason::MemoryLimit(5 << 20))
        );
        drop(first);
        assert!(Buffer::<u8>::zeroed(3 << 20, &budget).is_ok());
        assert!(Buffer::<u64>::zeroed(usize::MAX, &budget).is_err());
    }
}
