//! One thread's part of a search. It has exclusive access to its shard of the visited set, and
//! sends other states to their owners through message queues, so it needs no locks or atomics.

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::VisitedSet;
use stabcheck_explicit::packed::BATCH_SIZE;

use super::queue::{StateQueue, StateSlice};
use super::recent::RecentStateFilter;
use super::router::HostRouter;
use super::target::TargetTracker;
use crate::step::{FLUSH_THRESHOLD, SuccessorGenerator, Successors};

/// The number of states that are expanded or inserted in one call.
pub const STATES_PER_CHUNK: usize = 2 * BATCH_SIZE;

/// A worker's round ends after about this many states and successors, so that the message queues
/// stay in the cache.
pub const STATES_PER_ROUND: usize = 1 << 17;

/// Aligned to prevent false sharing between workers.
#[repr(align(128))]
pub struct BfsWorker {
    pub generator: SuccessorGenerator,
    pub target_tracker: TargetTracker,
    pub shard: WorkerShard,
    /// Present only in a distributed search.
    pub router: Option<HostRouter>,
    /// The states received from each worker.
    pub inbox: Vec<StateQueue>,
    /// The depth of the states in `current`, of which the first `expanded_count` are expanded.
    pub level: u64,
    pub current: StateQueue,
    pub expanded_count: usize,
    pub transition_count: u64,
    pub recent_states: RecentStateFilter,
}

/// A worker's shard of the visited set, and its queues for the next level.
pub struct WorkerShard {
    pub visited: VisitedSet,
    pub next: StateQueue,
    /// The states to send to each worker. The entry at `worker_index` is unused.
    pub outbox: Vec<StateQueue>,
    worker_index: usize,
    budget: Budget,
    buckets: Vec<Vec<u32>>,
    local_states: StateQueue,
    new_rows: Vec<u32>,
}

impl WorkerShard {
    /// Creates the shard of the worker at `worker_index`, among `worker_count`.
    pub fn new(
        visited: VisitedSet,
        worker_index: usize,
        worker_count: usize,
        budget: &Budget,
    ) -> Self {
        Self {
            visited,
            next: StateQueue::default(),
            outbox: (0..worker_count).map(|_| StateQueue::default()).collect(),
            worker_index,
            budget: budget.clone(),
            buckets: vec![Vec::new(); worker_count],
            local_states: StateQueue::default(),
            new_rows: Vec::new(),
        }
    }

    /// Like [`Self::route_to_workers`], for the states of `slice` that `router` assigns to this
    /// host.
    pub fn route_via_hosts(
        &mut self,
        router: &mut Option<HostRouter>,
        slice: StateSlice,
    ) -> EngineResult<()> {
        match router {
            Some(router) => self.route_to_workers(router.route_states(slice, &self.budget)?),
            None => self.route_to_workers(slice),
        }
    }

    /// Enqueues the states of `slice` that this worker owns, and sends the others to their owners.
    pub fn route_to_workers(&mut self, slice: StateSlice) -> EngineResult<()> {
        if self.outbox.len() == 1 {
            return self.enqueue_new_states(slice);
        }
        self.visited.tiling().partition_states(slice.states, &mut self.buckets);
        self.local_states.clear();
        for (destination_index, (rows, messages)) in
            self.buckets.iter().zip(&mut self.outbox).enumerate()
        {
            let queue = if destination_index == self.worker_index {
                &mut self.local_states
            } else {
                messages
            };
            queue.append_rows(slice, rows, &self.budget)?;
        }
        let local_states = std::mem::take(&mut self.local_states);
        let outcome = self.enqueue_new_states(local_states.as_slice(slice.words));
        self.local_states = local_states;
        outcome
    }

    /// Enqueues the unvisited states of `slice`. A limit cannot leave a state visited but not
    /// queued.
    pub fn enqueue_new_states(&mut self, slice: StateSlice) -> EngineResult<()> {
        self.next.reserve_for(slice, &self.budget)?;
        self.visited.insert_batch(slice.states, &mut self.new_rows)?;
        self.next.append_rows(slice, &self.new_rows, &self.budget)
    }
}

impl BfsWorker {
    pub fn new(
        generator: SuccessorGenerator,
        target_tracker: TargetTracker,
        shard: WorkerShard,
    ) -> Self {
        let inbox = shard.outbox.iter().map(|_| StateQueue::default()).collect();
        let (current, router) = Default::default();
        Self {
            generator,
            target_tracker,
            shard,
            router,
            inbox,
            level: 0,
            current,
            expanded_count: 0,
            transition_count: 0,
            recent_states: RecentStateFilter::new(),
        }
    }

    /// Returns the number of unexpanded states in the current level.
    pub fn count_unexpanded(&self) -> usize {
        self.current.len() - self.expanded_count
    }

    /// Processes the inbox, advances to `level` if necessary, and expands up to a quota of states.
    /// With `has_all_states` it only counts their transitions.
    pub fn run_round(&mut self, level: u64, has_all_states: bool) -> EngineResult<()> {
        let words = self.generator.layout().word_count();
        for messages in &mut self.inbox {
            messages
                .as_slice(words)
                .iter_chunks(STATES_PER_CHUNK)
                .try_for_each(|slice| self.shard.enqueue_new_states(slice))?;
            messages.clear();
        }
        if self.level < level {
            std::mem::swap(&mut self.current, &mut self.shard.next);
            self.shard.next.clear();
            (self.level, self.expanded_count) = (level, 0);
            for states in self.current.states.chunks(STATES_PER_CHUNK * words) {
                self.target_tracker.observe_states(states);
                if states.len() >= STATES_PER_CHUNK {
                    self.shard.budget.check()?;
                }
            }
        }
        let mut work = 0;
        for slice in
            self.current.get_suffix(words, self.expanded_count).iter_chunks(STATES_PER_CHUNK)
        {
            if work >= STATES_PER_ROUND || self.target_tracker.get_best_state().is_some() {
                break;
            }
            let sink = &mut |successors: &Successors| {
                work += successors.labels.len();
                if successors.states.len() >= FLUSH_THRESHOLD {
                    self.shard.budget.check()?;
                }
                let unseen = self.recent_states.filter_successors(slice, successors);
                self.shard.route_via_hosts(&mut self.router, unseen)
            };
            self.transition_count += match has_all_states {
                true => self.generator.count_transitions(slice.states)?,
                false => self.generator.generate_reduced_successors(
                    slice.states,
                    slice.incoming_labels,
                    sink,
                )?,
            };
            self.expanded_count += slice.incoming_labels.len();
            work += slice.incoming_labels.len();
        }
        Ok(())
    }
}
