//! All-to-all message exchange on a `timely` dataflow, with one epoch for each round.
//!
//! The dataflow has its own thread, so heartbeats continue while the search computes.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::Thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stabcheck_engine::{Budget, EngineResult, StopReason};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{AllocatorBuilder, Hooks};
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::{Input, Operator};
use timely::execute::execute_from;
use timely::worker::Worker;

use super::HostList;
use super::connection::{Connection, FailureSignal};
use super::secure_stream::SecureStream;

/// The maximum interval between two transmissions to each host.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The interval at which a pending exchange checks the failure signal.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The status of the sender of a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostStatus {
    /// The host is executing a query. The value is the digest of its requests so far.
    Working(u64),
    /// The host has finished the query. The value is the digest of all its requests.
    Done(u64),
    /// The host has aborted the query.
    Stopped(#[serde(with = "StopReasonDef")] StopReason),
    /// The host is disconnecting, and executes no more queries.
    Leaving,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StopReason")]
enum StopReasonDef {
    Timeout,
    Interrupted,
    MemoryLimit(u64),
    Unsupported(String),
    Inconclusive(String),
    Io(String),
    HostLost(String),
}

/// The data from one host to another in one round.
#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    pub status: HostStatus,
    pub payload: Vec<u64>,
}

/// A message with its routing information.
#[derive(Clone, Serialize, Deserialize)]
struct Envelope {
    receiver_rank: usize,
    sender_rank: usize,
    message: Message,
}

/// This host's end of the dataflow.
pub struct Transport {
    host_list: HostList,
    failure_signal: Arc<FailureSignal>,
    worker_thread: Thread,
    outgoing: Sender<Vec<Envelope>>,
    incoming: Mutex<Receiver<Vec<Envelope>>>,
}

impl Transport {
    pub fn start_dataflow(
        host_list: &HostList,
        streams: Vec<Option<SecureStream>>,
        budget: &Budget,
    ) -> io::Result<Self> {
        let (failure_signal, hooks) = (Arc::new(FailureSignal::new(budget)), Hooks::default());
        let connections = streams.into_iter().enumerate().map(|(rank, stream)| {
            stream
                .map(|stream| {
                    Connection::new(stream, host_list.describe_host(rank), &failure_signal)
                })
                .transpose()
        });
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, threads) = initialize_networking_from_sockets(
            local,
            connections.try_collect()?,
            host_list.rank,
            1,
            hooks,
        )?;
        let ((outgoing, outgoing_receiver), (incoming_sender, incoming)) = (channel(), channel());
        let (builders, outgoing_receiver) =
            (vec![AllocatorBuilder::Tcp(builders.remove(0))], Mutex::new(outgoing_receiver));
        let worker_guards =
            execute_from(builders, Box::new(threads), Default::default(), move |worker| {
                run_dataflow(
                    worker,
                    &outgoing_receiver.lock().expect("there is one worker"),
                    incoming_sender.clone(),
                );
            });
        let worker_guards = worker_guards.map_err(io::Error::other)?;
        let (host_list, worker_thread) =
            (host_list.clone(), worker_guards.guards()[0].thread().clone());
        // Dropping the guards would join threads that run until the process exits.
        std::mem::forget(worker_guards);
        Ok(Self { host_list, failure_signal, worker_thread, outgoing, incoming: incoming.into() })
    }

    pub fn rank(&self) -> usize {
        self.host_list.rank
    }

    pub fn host_count(&self) -> usize {
        self.host_list.hosts.len()
    }

    pub fn get_failure(&self) -> Option<StopReason> {
        self.failure_signal.reason()
    }

    /// Sends `payloads[rank]` with `status` to each host, and returns the received messages by
    /// rank.
    pub fn exchange_messages(
        &self,
        status: &HostStatus,
        payloads: Vec<Vec<u64>>,
    ) -> EngineResult<Vec<Message>> {
        let (sender_rank, incoming) = (self.rank(), self.incoming.lock().expect("no round panics"));
        self.get_failure().map_or(Ok(()), Err)?;
        let messages =
            payloads.into_iter().map(|payload| Message { status: status.clone(), payload });
        // If the dataflow thread has exited, the receive loop below reports the failure.
        let _ = self.outgoing.send(
            (0..)
                .zip(messages)
                .map(|(receiver_rank, message)| Envelope { receiver_rank, sender_rank, message })
                .collect(),
        );
        self.worker_thread.unpark();
        let envelopes = loop {
            match incoming.recv_timeout(POLL_INTERVAL) {
                Ok(envelopes) => break envelopes,
                Err(RecvTimeoutError::Timeout) => self.get_failure().map_or(Ok(()), Err)?,
                Err(_) => {
                    return Err(self
                        .failure_signal
                        .signal_failure("the network thread has exited".into()));
                }
            }
        };
        if let Some(&Envelope { sender_rank: leaving_rank, .. }) =
            envelopes.iter().find(|envelope| envelope.message.status == HostStatus::Leaving)
            && *status != HostStatus::Leaving
        {
            return Err(self.failure_signal.signal_failure(format!(
                "{} has finished its run before this host",
                self.host_list.describe_host(leaving_rank)
            )));
        }
        Ok(envelopes
            .into_iter()
            .sorted_by_key(|envelope| envelope.sender_rank)
            .map(|envelope| envelope.message)
            .collect())
    }

    /// Runs a final round. Its failure is ignored: a host that has reached this round has received
    /// all earlier messages.
    pub fn announce_leaving(&self) {
        let _ = self.exchange_messages(&HostStatus::Leaving, vec![Vec::new(); self.host_count()]);
    }
}

/// Runs the dataflow. A round is an epoch, which is complete when the frontier has passed it.
fn run_dataflow(
    worker: &mut Worker,
    outgoing_receiver: &Receiver<Vec<Envelope>>,
    incoming_sender: Sender<Vec<Envelope>>,
) {
    let mut buffered_envelopes = Vec::<(u64, Envelope)>::new();
    let mut messages = worker.dataflow::<u64, _, _>(|scope| {
        let (input, stream) = scope.new_input::<Vec<Envelope>>();
        let (by_receiver, mut epoch) =
            (Exchange::new(|envelope: &Envelope| envelope.receiver_rank as u64), 0);
        stream.sink(by_receiver, "messages", move |(input, frontier)| {
            input.for_each(|time, batch| {
                buffered_envelopes.extend(
                    batch.drain(..).map(|envelope| (*time.stamp().expect_singleton(), envelope)),
                )
            });
            if !frontier.less_equal(&epoch) {
                let completed_envelopes =
                    buffered_envelopes.extract_if(.., |(time, _)| *time == epoch);
                // The receiver is dropped at the end of the run.
                let _ = incoming_sender
                    .send(completed_envelopes.map(|(_, envelope)| envelope).collect());
                epoch += 1;
            }
        });
        input
    });
    // This dataflow has no data. Advancing its timestamp sends a progress update to every host.
    let mut heartbeat = worker.dataflow::<u64, _, _>(|scope| {
        let (input, stream) = scope.new_input::<Vec<()>>();
        stream.sink(Pipeline, "heartbeat", |_| ());
        input
    });
    let start_time = Instant::now();
    loop {
        if let Ok(mut envelopes) = outgoing_receiver.try_recv() {
            messages.send_batch(&mut envelopes);
            messages.advance_to(messages.time() + 1);
        }
        heartbeat.advance_to(start_time.elapsed().as_secs());
        worker.step_or_park(Some(HEARTBEAT_INTERVAL));
    }
}
