//! Adapts the tiling and the number of workers as a search grows.

use stabcheck_engine::EngineResult;
use stabcheck_explicit::{Tiling, VisitedSet, packed};

use super::ParallelBfs;
use super::queue::StateQueue;
use super::router::HostRouter;
use super::worker::{BfsWorker, STATES_PER_CHUNK, WorkerShard};

/// The state count at the first rebalance. A rebalance costs as much as filling the visited set
/// did, so the thresholds grow geometrically and their total cost is a small part of a search.
const FIRST_REBALANCE_STATES: u64 = 1 << 14;
const REBALANCE_GROWTH_FACTOR: u64 = 16;
const LAST_REBALANCE_STATES: u64 = 1 << 22;

/// The level size from which the search uses several workers.
const MIN_PARALLEL_LEVEL_SIZE: usize = 1 << 10;

/// The maximum number of workers. The number of message queues is quadratic in it.
const MAX_WORKERS: usize = 128;

pub struct RebalanceSchedule {
    next_state_count: u64,
    is_parallel: bool,
}

impl Default for RebalanceSchedule {
    fn default() -> Self {
        Self { next_state_count: FIRST_REBALANCE_STATES, is_parallel: false }
    }
}

impl RebalanceSchedule {
    /// Records that the search has chosen its final number of workers.
    pub fn mark_parallel(&mut self) {
        self.is_parallel = true;
    }

    /// Advances the next threshold beyond `state_count`.
    pub fn advance_past(&mut self, state_count: u64) {
        while self.next_state_count <= state_count {
            self.next_state_count *= REBALANCE_GROWTH_FACTOR;
        }
    }
}

/// Returns the number of workers for large levels.
pub fn get_worker_count() -> usize {
    rayon::current_num_threads().min(MAX_WORKERS)
}

impl ParallelBfs {
    /// Rebuilds the visited set if another tiling or worker count is better. Must be called between
    /// rounds.
    pub(super) fn rebalance_if_due(&mut self) -> EngineResult<()> {
        let state_count = self.count_states();
        let should_parallelize = !self.schedule.is_parallel
            && state_count >= FIRST_REBALANCE_STATES
            && self.count_queued_states() >= MIN_PARALLEL_LEVEL_SIZE;
        let is_due = state_count >= self.schedule.next_state_count
            && self.schedule.next_state_count <= LAST_REBALANCE_STATES;
        if !should_parallelize && !is_due {
            return Ok(());
        }
        self.schedule.is_parallel |= should_parallelize;
        self.schedule.advance_past(state_count);
        let shard_count = if should_parallelize { get_worker_count() } else { self.workers.len() };
        let tiling = self.workers[0].shard.visited.tiling().clone();
        let sample = self.workers[0].shard.visited.sample_states();
        let better_tiling = tiling.find_better_tiling(
            &sample,
            |states| self.count_members(states),
            &self.budget,
        )?;
        if better_tiling.is_none() && shard_count == self.workers.len() {
            return Ok(());
        }
        // Queued messages were partitioned by the old tiling, so they are delivered first.
        self.deliver_messages()?;
        // If a limit prevents the rebuild, the old tables remain valid.
        if let Ok(tables) = self.rebuild_tables(&better_tiling.unwrap_or(tiling), shard_count) {
            self.install_tables(tables);
        }
        Ok(())
    }

    fn deliver_messages(&mut self) -> EngineResult<()> {
        let (words, worker_count) =
            (self.get_generator().layout().word_count(), self.workers.len());
        for (from, to) in itertools::iproduct!(0..worker_count, 0..worker_count) {
            if let Ok([sender, receiver]) = self.workers.get_disjoint_mut([from, to]) {
                let messages = &mut sender.shard.outbox[to];
                messages
                    .as_slice(words)
                    .iter_chunks(STATES_PER_CHUNK)
                    .try_for_each(|slice| receiver.shard.enqueue_new_states(slice))?;
                messages.clear();
            }
        }
        Ok(())
    }

    fn count_members(&self, states: &[u64]) -> usize {
        let mut count = 0;
        self.workers
            .iter()
            .for_each(|worker| worker.shard.visited.visit_members(states, &mut |_| count += 1));
        count
    }

    fn rebuild_tables(&self, tiling: &Tiling, shard_count: usize) -> EngineResult<Vec<VisitedSet>> {
        let old_tables = self.workers.iter().map(|worker| &worker.shard.visited);
        let tile_count =
            old_tables.clone().map(VisitedSet::tile_count).sum::<usize>() / shard_count;
        let new_tables =
            (0..shard_count).map(|_| VisitedSet::new(tiling, tile_count, &self.budget));
        let mut new_tables = new_tables.collect::<EngineResult<Vec<_>>>()?;
        let words = self.get_generator().layout().word_count();
        let (mut buckets, mut local_states, mut new_rows) =
            (vec![Vec::new(); shard_count], Vec::new(), Vec::new());
        for table in old_tables {
            table.visit_states(|states| {
                tiling.partition_states(states, &mut buckets);
                new_tables.iter_mut().zip(&buckets).try_for_each(|(table, rows)| {
                    local_states.clear();
                    packed::append_rows(words, states, rows, &mut local_states);
                    table.insert_batch(&local_states, &mut new_rows)
                })
            })?;
        }
        Ok(new_tables)
    }

    /// Replaces the shards with `tables`, and adds workers as needed. Queued states are not moved,
    /// because any worker can expand any state.
    pub(super) fn install_tables(&mut self, tables: Vec<VisitedSet>) {
        let shard_count = tables.len();
        for (worker_index, table) in tables.into_iter().enumerate() {
            let shard = WorkerShard::new(table, worker_index, shard_count, &self.budget);
            if let Some(worker) = self.workers.get_mut(worker_index) {
                let old_shard = std::mem::replace(&mut worker.shard, shard);
                worker.shard.next = old_shard.next;
                worker.inbox.resize_with(shard_count, StateQueue::default);
            } else {
                let BfsWorker { generator, target_tracker, router, .. } = &self.workers[0];
                let router = router.as_ref().map(HostRouter::clone_empty);
                let worker = BfsWorker::new(generator.clone(), target_tracker.clone(), shard);
                self.workers.push(BfsWorker { level: self.level, router, ..worker });
            }
        }
    }
}
