//! A buffer pool, because faulting in new pages costs more than a pass over them.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard};

use stabcheck_engine::{Budget, Buffer, EngineResult, Reservation};

use super::Bits512;

/// The maximum number of free buffers of each size.
const MAX_FREE_BUFFERS: usize = 3;

/// The allocator for all of the engine's reserved memory.
#[derive(Clone)]
pub struct BufferPool {
    budget: Budget,
    /// The number of lines in a bitmap of all states.
    universe_line_count: usize,
    free_buffers: Arc<Mutex<Vec<Buffer<Bits512>>>>,
}

impl BufferPool {
    pub fn new(budget: Budget, universe_line_count: usize) -> Self {
        Self { budget, universe_line_count, free_buffers: Arc::default() }
    }

    /// Returns a buffer of at least `line_count` lines, with unspecified contents.
    pub fn acquire_buffer(&self, line_count: usize) -> EngineResult<PooledBuffer> {
        let capacity = line_count.next_power_of_two().min(self.universe_line_count).max(line_count);
        let found =
            self.lock_free_buffers().extract_if(.., |buffer| buffer.len() == capacity).next();
        let buffer = match found {
            Some(buffer) => buffer,
            None => self.retry_after_eviction(|| Buffer::zeroed(capacity, &self.budget))?,
        };
        Ok(PooledBuffer { buffer: Some(buffer), pool: self.clone() })
    }

    /// Reserves memory for `count` values of `T`.
    pub fn reserve_items<T>(&self, count: usize) -> EngineResult<Reservation> {
        self.retry_after_eviction(|| {
            self.budget.reserve(count.saturating_mul(size_of::<T>()) as u64)
        })
    }

    /// Ensures capacity for `additional` values in `vector`. Returns a reservation if it has grown.
    pub fn grow_vector<T>(
        &self,
        vector: &mut Vec<T>,
        additional: usize,
    ) -> EngineResult<Option<Reservation>> {
        let spare_capacity = vector.capacity() - vector.len();
        if additional <= spare_capacity {
            return Ok(None);
        }
        let added = vector.capacity().max(additional);
        let reservation = self.reserve_items::<T>(added)?;
        vector.reserve_exact(spare_capacity + added);
        Ok(Some(reservation))
    }

    fn retry_after_eviction<T>(&self, allocate: impl Fn() -> EngineResult<T>) -> EngineResult<T> {
        allocate().or_else(|_| {
            self.lock_free_buffers().clear();
            allocate()
        })
    }

    fn lock_free_buffers(&self) -> MutexGuard<'_, Vec<Buffer<Bits512>>> {
        self.free_buffers.lock().expect("nothing panics with the lock")
    }
}

/// A buffer that returns to its pool when it is dropped.
pub struct PooledBuffer {
    buffer: Option<Buffer<Bits512>>,
    pool: BufferPool,
}

impl Deref for PooledBuffer {
    type Target = [Bits512];

    #[inline(always)]
    fn deref(&self) -> &[Bits512] {
        self.buffer.as_deref().unwrap_or_default()
    }
}

impl DerefMut for PooledBuffer {
    fn deref_mut(&mut self) -> &mut [Bits512] {
        self.buffer.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        let mut free_buffers = self.pool.lock_free_buffers();
        if free_buffers.iter().filter(|buffer| buffer.len() == self.len()).count()
            < MAX_FREE_BUFFERS
        {
            free_buffers.extend(self.buffer.take());
        }
    }
}
