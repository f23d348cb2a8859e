//! Distributed model checking: each host stores the states that hash to its rank.
//!
//! Every host runs the same checks on its own [`Engine`]. The engines answer each call together, in
//! bulk-synchronous rounds (Valiant, "A bridging model for parallel computation", 1990).
//!
//! Invariant: a query has a result only if every host has finished it without a [`StopReason`].

mod network;
mod search;

use std::sync::Arc;

use network::Transport;
pub use network::{
    HostList, JOIN_TIMEOUT, JobFingerprint, JoinError, READ_TIMEOUT, SECRET_VARIABLE,
};
use stabcheck_engine::{Budget, Engine, EngineResult, SimdLevel, StopReason};
use stabcheck_model::Model;

/// This host's connections to the other hosts.
pub struct Cluster {
    transport: Arc<Transport>,
}

impl Cluster {
    /// Connects to all hosts of `host_list`, and verifies that they have the same `fingerprint`.
    /// Losing a host afterwards interrupts `budget`.
    pub fn connect_hosts(
        host_list: &HostList,
        fingerprint: JobFingerprint,
        budget: &Budget,
    ) -> Result<Self, JoinError> {
        let streams = network::connect_all_hosts(host_list, fingerprint, budget)?;
        let transport = Transport::start_dataflow(host_list, streams, budget);
        let transport =
            transport.map_err(|error| StopReason::Io(format!("cannot start the network: {error}")));
        Ok(Self { transport: transport.map_err(JoinError::Stopped)?.into() })
    }

    /// Creates the distributed engine for `model`. All hosts must make the same sequence of calls,
    /// on one engine at a time.
    pub fn create_engine(
        &self,
        model: Arc<Model>,
        budget: Budget,
    ) -> EngineResult<Box<dyn Engine>> {
        Ok(Box::new(search::ClusterEngine::new(
            &self.transport,
            model,
            budget,
            SimdLevel::from_environment()?,
        )))
    }

    /// Returns the network failure that has ended the cluster, if any.
    pub fn get_failure(&self) -> Option<StopReason> {
        self.transport.get_failure()
    }

    /// Waits until the other hosts have received all messages, so that this process may exit.
    pub fn disconnect_hosts(&self) {
        self.transport.announce_leaving();
    }
}
