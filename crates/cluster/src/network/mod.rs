//! Authenticated connections between the hosts, and all-to-all message exchange in rounds.
//!
//! Invariant: payloads are opaque words. This module does not depend on the model.

mod connection;
mod fingerprint;
mod handshake;
mod host_list;
mod join;
mod local_secret;
mod secure_stream;
mod transport;

pub use connection::READ_TIMEOUT;
pub use fingerprint::JobFingerprint;
pub use host_list::{HostList, SECRET_VARIABLE};
pub use join::{JOIN_TIMEOUT, JoinError, connect_all_hosts};
pub use transport::{HostStatus, Message, Transport};
