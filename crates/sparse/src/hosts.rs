//! Collective communication among the hosts of a distributed search. Every host makes the same
//! sequence of calls.

use stabcheck_engine::EngineResult;
use stabcheck_explicit::packed;

use crate::search::StateSlice;

/// The status of a search between two rounds, on one host or summed over all hosts.
#[derive(Clone, Copy, Debug)]
pub struct FrontierStatus {
    /// The number of states in the current level.
    pub level_size: usize,
    /// The number of states of the current level that are not yet expanded.
    pub unexpanded_count: usize,
    /// The number of states in the visited set.
    pub visited_count: u64,
    /// Whether a target state has been found.
    pub has_found_target: bool,
}

/// One host's handle on the group.
pub trait HostGroup: Send + Sync {
    /// The index of this host, from 0.
    fn rank(&self) -> usize;

    /// The number of hosts.
    fn host_count(&self) -> usize;

    /// Sends each slice of `outgoing` to the host of its rank, and calls `receive` with each slice
    /// that is sent to this host. Returns the sum of `local_status` over all hosts.
    fn exchange_frontier(
        &self,
        local_status: FrontierStatus,
        outgoing: &[(usize, StateSlice)],
        receive: &mut dyn FnMut(StateSlice) -> EngineResult<()>,
    ) -> EngineResult<FrontierStatus>;

    /// Returns the `words` of every host, by rank.
    fn all_gather(&self, words: &[u64]) -> EngineResult<Vec<Vec<u64>>>;

    /// Returns the sum of `value` over all hosts.
    fn all_reduce_sum(&self, value: u64) -> EngineResult<u64> {
        Ok(self.all_gather(&[value])?.iter().flatten().sum())
    }

    /// Returns the minimum of the packed `state` over all hosts.
    fn all_reduce_min_state(&self, state: Option<&[u64]>) -> EngineResult<Option<Vec<u64>>> {
        let states = self.all_gather(state.unwrap_or_default())?.into_iter();
        Ok(states.filter(|state| !state.is_empty()).min_by(|a, b| packed::compare_states(a, b)))
    }
}

/// A group of one host.
pub struct SingleHost;

impl HostGroup for SingleHost {
    fn rank(&self) -> usize {
        0
    }

    fn host_count(&self) -> usize {
        1
    }

    fn exchange_frontier(
        &self,
        local_status: FrontierStatus,
        outgoing: &[(usize, StateSlice)],
        receive: &mut dyn FnMut(StateSlice) -> EngineResult<()>,
    ) -> EngineResult<FrontierStatus> {
        outgoing.iter().try_for_each(|&(_, slice)| receive(slice))?;
        Ok(local_status)
    }

    fn all_gather(&self, words: &[u64]) -> EngineResult<Vec<Vec<u64>>> {
        Ok(vec![words.to_vec()])
    }
}
