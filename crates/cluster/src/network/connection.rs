//! Adapts a [`SecureStream`] to `timely`, to which it never returns an error.
//!
//! The network threads of `timely` panic on an I/O error, and have no read timeout. Here an error
//! or a timeout sets the [`FailureSignal`] instead, and parks the calling thread permanently.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use stabcheck_engine::{Budget, StopReason};
use timely::communication::allocator::zero_copy::stream::Stream;

use super::secure_stream::SecureStream;

/// The read timeout of a connection. Every host sends a heartbeat each second.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Records the first network failure, and interrupts the budget of the run.
pub struct FailureSignal {
    reason: OnceLock<StopReason>,
    budget: Budget,
}

impl FailureSignal {
    pub fn new(budget: &Budget) -> Self {
        Self { reason: OnceLock::new(), budget: budget.clone() }
    }

    /// Records `reason` unless a failure is already recorded, and returns the recorded failure.
    pub fn signal_failure(&self, reason: String) -> StopReason {
        let first_reason = self.reason.get_or_init(|| StopReason::HostLost(reason)).clone();
        self.budget.interrupt();
        first_reason
    }

    pub fn reason(&self) -> Option<StopReason> {
        self.reason.get().cloned()
    }
}

#[derive(Clone)]
pub struct Connection {
    stream: Arc<SecureStream>,
    peer_name: String,
    failure_signal: Arc<FailureSignal>,
}

impl Connection {
    pub fn new(
        stream: SecureStream,
        peer_name: String,
        failure_signal: &Arc<FailureSignal>,
    ) -> io::Result<Self> {
        stream.socket().set_read_timeout(Some(READ_TIMEOUT))?;
        Ok(Self { stream: stream.into(), peer_name, failure_signal: failure_signal.clone() })
    }

    /// Returns the byte count of a successful read or write. After a failed one, signals the
    /// failure and never returns.
    fn park_on_failure(&self, result: io::Result<usize>) -> io::Result<usize> {
        let peer_name = &self.peer_name;
        self.failure_signal.signal_failure(match result.map_err(|error| error.kind()) {
            Ok(byte_count @ 1..) => return Ok(byte_count),
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                format!("{peer_name} has sent no data for {} s", READ_TIMEOUT.as_secs())
            }
            Err(ErrorKind::InvalidData) => format!(
                "a frame from {peer_name} failed authentication: traffic was modified, replayed or dropped"
            ),
            Ok(0) | Err(_) => format!("{peer_name} has disconnected"),
        });
        // The shutdown notifies the peer immediately. It fails only if the connection is already
        // closed.
        let _ = self.shutdown(Shutdown::Both);
        loop {
            std::thread::park();
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.park_on_failure((&*self.stream).read(buffer))
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.park_on_failure((&*self.stream).write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Connection {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.socket().set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.stream.socket().shutdown(how)
    }
}
