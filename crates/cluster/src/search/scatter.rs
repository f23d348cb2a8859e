//! All-to-all transfer of any number of records, in rounds of bounded size.

use stabcheck_engine::EngineResult;
use stabcheck_sparse::HostGroup;

use super::session::Session;

/// A host begins a round once it has this many words to send.
const FLUSH_THRESHOLD_WORDS: usize = 1 << 17;

/// Receives the rank of a sender and its words, which are a whole number of records.
pub type ReceiveCallback<'a> = &'a mut dyn FnMut(usize, &[u64]) -> EngineResult<()>;

/// The last word of each payload: whether the sender has more records.
#[derive(Clone, Copy)]
enum SenderStatus {
    Finished,
    Sending,
}

/// Buffers outgoing records, and starts a round when the buffer is full.
pub struct Outbox<'a> {
    session: &'a Session,
    receive: ReceiveCallback<'a>,
    payloads: Vec<Vec<u64>>,
    word_count: usize,
}

impl Outbox<'_> {
    /// Queues `record` for the host of `rank`.
    #[inline]
    pub fn send_record(&mut self, rank: usize, record: &[u64]) -> EngineResult<()> {
        self.payloads[rank].extend_from_slice(record);
        self.word_count += record.len();
        if self.word_count >= FLUSH_THRESHOLD_WORDS {
            self.exchange_round(SenderStatus::Sending).map(drop)
        } else {
            Ok(())
        }
    }

    /// Exchanges the buffered records, and returns whether any host is still sending.
    fn exchange_round(&mut self, status: SenderStatus) -> EngineResult<bool> {
        self.payloads.iter_mut().for_each(|payload| payload.push(status as u64));
        self.payloads = self.session.exchange_payloads(std::mem::take(&mut self.payloads))?;
        self.word_count = 0;
        let mut any_host_has_more = false;
        for (rank, payload) in self.payloads.iter_mut().enumerate() {
            any_host_has_more |= payload.pop() == Some(SenderStatus::Sending as u64);
            (self.receive)(rank, payload)?;
            payload.clear();
        }
        Ok(any_host_has_more)
    }
}

/// Runs `send` on each host, and calls `receive` with all records that are sent to this host.
pub fn scatter_records(
    session: &Session,
    send: impl FnOnce(&mut Outbox) -> EngineResult<()>,
    receive: ReceiveCallback,
) -> EngineResult<()> {
    let mut outbox = Outbox {
        session,
        receive,
        payloads: vec![Vec::new(); session.host_count()],
        word_count: 0,
    };
    send(&mut outbox)?;
    while outbox.exchange_round(SenderStatus::Finished)? {}
    Ok(())
}
