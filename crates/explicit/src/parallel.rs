//! Shares a sequence of work items among the threads of the current pool.

use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;
use stabcheck_engine::{Budget, EngineResult};

/// Calls `run_worker` once on each thread, with an iterator that takes the next of `items`, and
/// returns the results. A single item runs on the calling thread. `budget` is checked for each item.
pub fn map_workers<I: Iterator + Send, T: Send>(
    items: I,
    budget: &Budget,
    run_worker: impl Fn(&mut dyn Iterator<Item = I::Item>) -> EngineResult<T> + Sync,
) -> EngineResult<Vec<T>> {
    let worker_count = match items.size_hint().1.unwrap_or(usize::MAX) {
        0 | 1 => 1,
        item_count => item_count.min(rayon::current_num_threads()),
    };
    let (items, stop, results) = (Mutex::new(items), OnceLock::new(), Mutex::new(Vec::new()));
    let take_item = || {
        let item = items.lock().ok().filter(|_| stop.get().is_none())?.next()?;
        budget.check().map_err(|reason| stop.set(reason)).ok().map(|()| item)
    };
    run_on_threads(worker_count, &|| match run_worker(&mut std::iter::from_fn(take_item)) {
        Ok(result) => results.lock().expect("`push` does not panic").push(result),
        Err(reason) => drop(stop.set(reason)),
    });
    stop.into_inner().map_or_else(|| Ok(results.into_inner().expect("`push` does not panic")), Err)
}

/// Calls `task` with each of `items`, as [`map_workers`] distributes them.
pub fn run_tasks<I: Iterator + Send>(
    items: I,
    budget: &Budget,
    task: impl Fn(I::Item) + Sync,
) -> EngineResult<()> {
    let run_worker = |items: &mut dyn Iterator<Item = I::Item>| {
        items.for_each(&task);
        Ok(())
    };
    map_workers(items, budget, run_worker).map(drop)
}

fn run_on_threads(thread_count: usize, task: &(dyn Fn() + Sync)) {
    match thread_count {
        1 => task(),
        _ => (0..thread_count).into_par_iter().with_max_len(1).for_each(|_| task()),
    }
}
