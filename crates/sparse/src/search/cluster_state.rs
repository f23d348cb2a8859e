//! The participation of one host in a distributed search.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::EngineResult;

use super::worker::{BfsWorker, STATES_PER_CHUNK};
use crate::hosts::{FrontierStatus, HostGroup, SingleHost};

/// The hosts of a search. The default is this host alone.
pub struct ClusterState {
    hosts: Arc<dyn HostGroup>,
    remote_state_count: u64,
}

impl Default for ClusterState {
    fn default() -> Self {
        Self::new(Arc::new(SingleHost))
    }
}

impl ClusterState {
    pub fn new(hosts: Arc<dyn HostGroup>) -> Self {
        Self { hosts, remote_state_count: 0 }
    }

    pub fn hosts(&self) -> &dyn HostGroup {
        &*self.hosts
    }

    /// The number of states that the other hosts had visited at the last exchange.
    pub fn remote_state_count(&self) -> u64 {
        self.remote_state_count
    }

    /// Sends the states in the routers of `workers` to their hosts, and gives the received states
    /// to the first worker. Returns the sum of `local_status` over all hosts.
    pub fn exchange_states(
        &mut self,
        workers: &mut [BfsWorker],
        local_status: FrontierStatus,
    ) -> EngineResult<FrontierStatus> {
        let words = workers[0].generator.layout().word_count();
        let (routers, mut shards): (Vec<_>, Vec<_>) =
            workers.iter_mut().map(|worker| (&mut worker.router, &mut worker.shard)).unzip();
        let mut routers = routers.into_iter().flatten().collect_vec();
        let outgoing = routers.iter().flat_map(|router| router.iter_outgoing(words)).collect_vec();
        let global_status =
            self.hosts.exchange_frontier(local_status, &outgoing, &mut |received| {
                received
                    .iter_chunks(STATES_PER_CHUNK)
                    .try_for_each(|chunk| shards[0].route_to_workers(chunk))
            })?;
        routers.iter_mut().for_each(|router| router.clear());
        self.remote_state_count = global_status.visited_count - local_status.visited_count;
        Ok(global_status)
    }
}
