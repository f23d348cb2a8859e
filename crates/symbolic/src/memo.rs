//! Memoization of fallible computations.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use stabcheck_engine::EngineResult;

/// A cache of values by key. A failed computation stores nothing.
pub struct MemoTable<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for MemoTable<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> MemoTable<K, V> {
    pub fn get_or_compute(
        &self,
        key: K,
        compute: impl FnOnce() -> EngineResult<V>,
    ) -> EngineResult<V> {
        if let Some(cached) = self.0.borrow().get(&key) {
            return Ok(cached.clone());
        }
        let value = compute()?;
        self.0.borrow_mut().insert(key, value.clone());
        Ok(value)
    }
}
