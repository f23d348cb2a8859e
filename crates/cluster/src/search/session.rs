//! Synchronizes the hosts during a query, and aborts the query on all hosts when one stops.
//!
//! A stopped host reports its reason in its next round, and then sends nothing until the query is
//! finished. The other hosts receive the reason in that round, and do the same. So all hosts begin
//! the next query in the same round.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxBuildHasher;
use stabcheck_engine::{Budget, EngineResult, StopReason};
use stabcheck_explicit::HostGroupView;
use stabcheck_model::Model;
use stabcheck_sparse::{FrontierStatus, HostGroup, StateSlice};

use super::frontier;
use crate::network::{HostStatus, Message, Transport};

/// The [`HostGroup`] of one engine.
pub struct Session {
    transport: Arc<Transport>,
    pub budget: Budget,
    /// A digest of the model.
    model_digest: u64,
    query_state: Mutex<QueryState>,
}

#[derive(Default)]
struct QueryState {
    /// A digest of the requests in this query. Hosts whose digests differ would mix two searches.
    request_digest: u64,
    stop: Option<StopReason>,
}

impl Session {
    pub fn new(transport: &Arc<Transport>, model: &Model, budget: &Budget) -> Self {
        let expressions = model.actions.iter().flat_map(|action| action.iterate_expressions());
        let model_digest = FxBuildHasher.hash_one(expressions.collect::<Vec<_>>());
        Self {
            transport: transport.clone(),
            budget: budget.clone(),
            model_digest,
            query_state: Mutex::default(),
        }
    }

    /// Calls `run` with this host's view of the group.
    #[inline]
    pub fn with_view<T>(&self, run: impl FnOnce(HostGroupView) -> T) -> T {
        run(HostGroupView::new(self.rank(), self.host_count(), &|words| self.all_gather(words)))
    }

    /// Adds `request` to the digest that the hosts compare in each round.
    pub fn record_request(&self, request: impl Hash) {
        let mut query_state = self.lock_query_state();
        query_state.request_digest = FxBuildHasher.hash_one((query_state.request_digest, request));
    }

    /// Finishes the current query, which `stop` has aborted if it is present. The results of the
    /// query are valid only if this succeeds.
    pub fn finish_query(&self, stop: Option<&StopReason>) -> EngineResult<()> {
        let make_status =
            |digest| stop.cloned().map_or(HostStatus::Done(digest), HostStatus::Stopped);
        let result = self.exchange_round(make_status, vec![Vec::new(); self.host_count()]);
        *self.lock_query_state() = QueryState::default();
        result.map(drop)
    }

    /// Sends `payloads[rank]` to each host, and returns the received payloads by rank.
    pub fn exchange_payloads(&self, payloads: Vec<Vec<u64>>) -> EngineResult<Vec<Vec<u64>>> {
        let stop = self.budget.check().err();
        self.exchange_round(
            |digest| stop.clone().map_or(HostStatus::Working(digest), HostStatus::Stopped),
            payloads,
        )
    }

    fn exchange_round(
        &self,
        make_status: impl Fn(u64) -> HostStatus,
        payloads: Vec<Vec<u64>>,
    ) -> EngineResult<Vec<Vec<u64>>> {
        let mut query_state = self.lock_query_state();
        query_state.stop.clone().map_or(Ok(()), Err)?;
        let status = make_status(self.model_digest ^ query_state.request_digest);
        let payloads =
            self.transport.exchange_messages(&status, payloads).and_then(validate_messages);
        payloads.inspect_err(|stop| query_state.stop = Some(stop.clone()))
    }

    fn lock_query_state(&self) -> MutexGuard<'_, QueryState> {
        self.query_state.lock().expect("nothing panics under the lock")
    }
}

/// Returns the payloads if all hosts have the same status. Every host receives the same statuses,
/// so all succeed or all fail.
fn validate_messages(messages: Vec<Message>) -> EngineResult<Vec<Vec<u64>>> {
    for message in &messages {
        if let HostStatus::Stopped(stop) = &message.status {
            return Err(stop.clone());
        }
    }
    if messages.iter().any(|message| message.status != messages[0].status) {
        return Err(StopReason::HostLost(
            "the hosts are desynchronized: after a limit on one host, their requests differ".into(),
        ));
    }
    Ok(messages.into_iter().map(|message| message.payload).collect())
}

impl HostGroup for Session {
    fn rank(&self) -> usize {
        self.transport.rank()
    }

    fn host_count(&self) -> usize {
        self.transport.host_count()
    }

    fn exchange_frontier(
        &self,
        local_status: FrontierStatus,
        outgoing: &[(usize, StateSlice)],
        receive: &mut dyn FnMut(StateSlice) -> EngineResult<()>,
    ) -> EngineResult<FrontierStatus> {
        let payloads = frontier::encode_payloads(local_status, outgoing, self.host_count());
        frontier::decode_payloads(self.exchange_payloads(payloads)?, receive)
    }

    fn all_gather(&self, words: &[u64]) -> EngineResult<Vec<Vec<u64>>> {
        self.exchange_payloads(vec![words.to_vec(); self.host_count()])
    }
}
