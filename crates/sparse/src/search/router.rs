//! Distributed search with a hash-partitioned state space (Stern and Dill, "Parallelizing the
//! Murphi verifier", CAV 1997). Each host stores the states whose tiles hash to its rank, and sends
//! the others to their owners.

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::Tiling;

use super::queue::{StateQueue, StateSlice};

/// Partitions one worker's successors by owning host.
pub struct HostRouter {
    host_partition: Tiling,
    rank: usize,
    buckets: Vec<Vec<u32>>,
    /// The states for each host. Those for this host are consumed immediately.
    outbox: Vec<StateQueue>,
}

impl HostRouter {
    /// Creates a router for the host of `rank`, among `host_count`.
    pub fn new(host_partition: &Tiling, rank: usize, host_count: usize) -> Self {
        let (buckets, outbox) = (0..host_count).map(|_| Default::default()).unzip();
        Self { host_partition: host_partition.clone(), rank, buckets, outbox }
    }

    /// Returns an empty router with the same partition, for another worker.
    pub fn clone_empty(&self) -> Self {
        Self::new(&self.host_partition, self.rank, self.outbox.len())
    }

    /// Returns the states of `slice` that this host owns, and queues the others for the next
    /// exchange.
    pub fn route_states(
        &mut self,
        slice: StateSlice,
        budget: &Budget,
    ) -> EngineResult<StateSlice<'_>> {
        self.host_partition.partition_states_by_host(slice.states, &mut self.buckets);
        self.outbox[self.rank].clear();
        for (rows, outbox) in self.buckets.iter().zip(&mut self.outbox) {
            outbox.append_rows(slice, rows, budget)?;
        }
        Ok(self.outbox[self.rank].as_slice(slice.words))
    }

    /// Discards all queued states.
    pub fn clear(&mut self) {
        self.outbox.iter_mut().for_each(StateQueue::clear);
    }

    /// Yields the rank of each other host with its queued states, which have `words` words each.
    pub fn iter_outgoing(&self, words: usize) -> impl Iterator<Item = (usize, StateSlice<'_>)> {
        let slices = self.outbox.iter().map(move |queue| queue.as_slice(words));
        slices.enumerate().filter(|&(rank, _)| rank != self.rank)
    }
}
