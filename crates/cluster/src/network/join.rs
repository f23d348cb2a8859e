//! Builds a full mesh: each host listens on its own address, and connects to all lower ranks.

use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use itertools::Itertools;
use stabcheck_engine::{Budget, StopReason};
use stabcheck_source::Diagnostic;

use super::handshake::{HandshakeRole, PeerHello, establish_session, exchange_hello};
use super::secure_stream::SecureStream;
use super::{HostList, JobFingerprint, SECRET_VARIABLE};

/// How long a host waits for the other hosts to start.
pub const JOIN_TIMEOUT: Duration = Duration::from_secs(30);

/// The interval between checks for incoming connections.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The upper bound of the exponential backoff between connection attempts.
const MAX_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Why this host has not joined the cluster.
#[derive(Debug)]
pub enum JoinError {
    /// The host cannot listen on its address, or its job differs from that of another host.
    Misconfigured(Diagnostic),
    /// A host did not connect before the timeout or an interrupt, or the network did not start.
    Stopped(StopReason),
}

/// The state that the handshake threads share. They stop retrying once it is dropped.
struct HandshakeContext {
    host_list: HostList,
    fingerprint: JobFingerprint,
    peer_sender: Sender<(PeerHello, SecureStream)>,
    has_failed_handshake: AtomicBool,
}

impl HandshakeContext {
    /// Returns whether the peer on `socket` has the secret, and closes `socket` otherwise.
    /// `expected_rank` is the rank that this host connected to, or `None` for an accepted socket.
    fn authenticate_peer(&self, socket: TcpStream, expected_rank: Option<usize>) -> bool {
        let role = expected_rank.map_or(HandshakeRole::Responder, |_| HandshakeRole::Initiator);
        let session = establish_session(socket, role, &self.host_list.key).and_then(|stream| {
            Ok((exchange_hello(&stream, &self.host_list, self.fingerprint)?, stream))
        });
        let Ok((mut hello, stream)) = session else {
            self.has_failed_handshake.store(true, Relaxed);
            return false;
        };
        let initiator_ranks = self.host_list.rank + 1..self.host_list.hosts.len();
        if !expected_rank.map_or(initiator_ranks.contains(&hello.rank), |rank| rank == hello.rank) {
            hello.mismatch = Some("list of hosts");
        }
        // The receiver is dropped once `connect_all_hosts` has returned.
        let _ = self.peer_sender.send((hello, stream));
        true
    }
}

/// Returns the connection to each host by rank, with `None` for this host.
pub fn connect_all_hosts(
    host_list: &HostList,
    fingerprint: JobFingerprint,
    budget: &Budget,
) -> Result<Vec<Option<SecureStream>>, JoinError> {
    let (local_host, start_time) = (&host_list.hosts[host_list.rank], Instant::now());
    let listener = TcpListener::bind(&*local_host.addresses);
    let listener = listener.and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
    let listener = listener.map_err(|error| {
        JoinError::Misconfigured(Diagnostic::error(format!(
            "cannot listen on {}: {error}",
            local_host.name
        )))
    })?;
    let (peer_sender, peer_receiver) = channel();
    let context = HandshakeContext {
        host_list: host_list.clone(),
        fingerprint,
        peer_sender,
        has_failed_handshake: false.into(),
    };
    let context = Arc::new(context);
    for rank in 0..host_list.rank {
        let context = Arc::downgrade(&context);
        std::thread::spawn(move || connect_with_retry(&context, rank));
    }

    // A mismatch does not end the loop, so that every host completes its handshakes and reports it.
    let (mut streams, mut mismatch) = (host_list.hosts.iter().map(|_| None).collect_vec(), None);
    let find_missing_ranks = |streams: &[Option<SecureStream>]| {
        streams
            .iter()
            .positions(Option::is_none)
            .filter(|&rank| rank != host_list.rank)
            .collect_vec()
    };
    while !find_missing_ranks(&streams).is_empty()
        && start_time.elapsed() < JOIN_TIMEOUT
        && budget.check().is_ok()
    {
        if let Ok((stream, _)) = listener.accept() {
            let context = context.clone();
            // If no thread can be spawned, the connection is closed, and its host retries.
            let _ =
                std::thread::Builder::new().spawn(move || context.authenticate_peer(stream, None));
        }
        if let Ok((PeerHello { rank, mismatch: difference }, stream)) =
            peer_receiver.recv_timeout(POLL_INTERVAL)
        {
            mismatch = mismatch.or(difference.map(|field_name| (rank, field_name)));
            if let Some(slot) = streams.get_mut(rank) {
                *slot = Some(stream);
            }
        }
    }

    if let Some((rank, field_name)) = mismatch {
        let error = Diagnostic::error(format!("host {rank} has a different {field_name}"));
        return Err(JoinError::Misconfigured(
            error.with_help("run the same command on the same files everywhere"),
        ));
    }
    let missing_hosts = find_missing_ranks(&streams)
        .into_iter()
        .map(|rank| host_list.describe_host(rank))
        .join(", ");
    if missing_hosts.is_empty() {
        return Ok(streams);
    }
    let mut reason =
        format!("{missing_hosts} did not join in {} s", start_time.elapsed().as_secs());
    if context.has_failed_handshake.load(Relaxed) {
        reason += &format!(", and a connection failed authentication with {SECRET_VARIABLE}");
    }
    Err(JoinError::Stopped(StopReason::HostLost(reason)))
}

fn connect_with_retry(context: &Weak<HandshakeContext>, rank: usize) {
    let mut retry_delay = POLL_INTERVAL;
    while let Some(context) = context.upgrade() {
        let mut addresses = context.host_list.hosts[rank].addresses.iter();
        let stream = addresses
            .find_map(|address| TcpStream::connect_timeout(address, JOIN_TIMEOUT / 6).ok());
        if stream.is_some_and(|stream| context.authenticate_peer(stream, Some(rank))) {
            return;
        }
        drop(context);
        std::thread::sleep(retry_delay);
        retry_delay = MAX_RETRY_DELAY.min(retry_delay * 2);
    }
}
