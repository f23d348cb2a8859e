//! A vector that counts towards the memory limit.

use bytemuck::Pod;
use stabcheck_engine::{Budget, Buffer, EngineResult};

/// From this size on, the capacity grows by a quarter instead of doubling.
const LARGE_VECTOR_BYTES: usize = 16 << 20;

/// A growable vector whose capacity is reserved in the budget. A large one uses huge pages.
pub struct BudgetedVec<T> {
    buffer: Option<Buffer<T>>,
    len: usize,
}

impl<T> Default for BudgetedVec<T> {
    fn default() -> Self {
        Self { buffer: None, len: 0 }
    }
}

impl<T: Pod> BudgetedVec<T> {
    /// Creates a vector of `len` zeros.
    pub fn zeroed(len: usize, budget: &Budget) -> EngineResult<Self> {
        Ok(Self { buffer: Some(Buffer::zeroed(len, budget)?), len })
    }

    /// Returns `additional` elements of spare capacity, with unspecified contents.
    /// [`Self::set_len`] can then include them.
    #[inline]
    pub fn reserve_spare(&mut self, additional: usize, budget: &Budget) -> EngineResult<&mut [T]> {
        if self.len + additional > self.buffer.as_deref().map_or(0, <[T]>::len) {
            self.grow_buffer(additional, budget)?;
        }
        Ok(&mut self.buffer.as_deref_mut().unwrap_or_default()[self.len..][..additional])
    }

    #[cold]
    fn grow_buffer(&mut self, additional: usize, budget: &Budget) -> EngineResult<()> {
        let required_len = self.len + additional;
        let mut grow_to = |capacity| match &mut self.buffer {
            Some(buffer) => buffer.grow(capacity, budget),
            None => Buffer::zeroed(capacity, budget).map(|buffer| self.buffer = Some(buffer)),
        };
        let is_large = required_len * size_of::<T>() >= LARGE_VECTOR_BYTES;
        grow_to(required_len + if is_large { required_len / 4 } else { required_len })
            .or_else(|_| grow_to(required_len + required_len / 16))
    }

    /// Sets the length to `len`, which must not exceed the capacity.
    pub fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// Appends `elements`.
    #[inline]
    pub fn extend_from_slice(&mut self, elements: &[T], budget: &Budget) -> EngineResult<()> {
        self.reserve_spare(elements.len(), budget)?.copy_from_slice(elements);
        self.len += elements.len();
        Ok(())
    }

    /// Appends `element`.
    #[inline]
    pub fn push(&mut self, element: T, budget: &Budget) -> EngineResult<()> {
        self.extend_from_slice(&[element], budget)
    }

    /// Removes the last element.
    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.len -= 1;
        Some(last)
    }
}

impl<T> std::ops::Deref for BudgetedVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.buffer.as_deref().unwrap_or_default()[..self.len]
    }
}

impl<T> std::ops::DerefMut for BudgetedVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer.as_deref_mut().unwrap_or_default()[..self.len]
    }
}
