//! Enforces the limits of a run on work that does not observe its budget in time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use stabcheck_budget::{ProcessMemory, StopReason};

use super::{Activity, Event, Run};
use crate::{Error, Result};

/// The interval between two measurements of memory.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The interval between two progress events. A shorter run has none.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// How long work may take to return after a limit, before its thread is detached.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
/// How far the process may grow beyond the budget: code, stacks and small allocations.
const UNRESERVED_BYTES: u64 = 32 << 20;
/// The address space that is kept free for writing the report.
const MIN_FREE_ADDRESS_BYTES: u64 = 16 << 20;

impl Run {
    /// Calls `function` on a worker thread, and waits for it. Returns `None` if it has not returned
    /// in time after a limit: it then ends at its next check of the budget, and its result is
    /// dropped. A panic in it is an internal error.
    pub(super) fn supervise<T: Send + 'static>(
        &self,
        function: impl FnOnce() -> T + Send + 'static,
        get_activity: impl Fn() -> Activity,
    ) -> Result<Option<T>> {
        let (sender, receiver) = channel();
        self.pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(function))));

        let (mut last_event, mut stopped_at) = (Instant::now(), None);
        let result = loop {
            if let Ok(result) = receiver.recv_timeout(POLL_INTERVAL) {
                break Some(result);
            } else if self.is_over_memory_limit() {
                self.budget().stop(StopReason::MemoryLimit(self.budget().memory_limit()));
                break receiver.recv_timeout(POLL_INTERVAL).ok();
            } else if self.budget().check().is_err()
                && stopped_at.get_or_insert_with(Instant::now).elapsed() > GRACE_PERIOD
                && !self.is_writing_checkpoint()
            {
                break None;
            } else if last_event.elapsed() >= PROGRESS_INTERVAL {
                last_event = Instant::now();
                (self.observer)(Event::Progress(&get_activity()));
            }
        };
        (self.observer)(Event::Idle);
        result.transpose().map_err(|payload| Error::from_panic(&*payload))
    }

    /// The memory that the process had before the run is not counted, as it belongs to the caller.
    fn is_over_memory_limit(&self) -> bool {
        ProcessMemory::read().is_some_and(|memory| {
            let initial_bytes = *self.initial_resident_bytes.get_or_init(|| memory.resident_bytes);
            let limit = self.budget().memory_limit();
            memory.free_address_bytes < MIN_FREE_ADDRESS_BYTES
                || memory.resident_bytes.saturating_sub(initial_bytes)
                    > limit.saturating_add(limit / 16 + UNRESERVED_BYTES)
        })
    }

    fn is_writing_checkpoint(&self) -> bool {
        self.environment.checkpoints.as_ref().is_some_and(|checkpoints| checkpoints.is_saving())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;
    use std::time::Duration;

    use crate::{Resources, Run, Status};

    #[test]
    fn panic_in_a_worker_is_an_internal_error() {
        let run = Run::new(&Resources::default()).unwrap();
        let error = run.call_within_limits::<()>(|_| panic!("index {} is invalid", 7)).unwrap_err();
        assert_eq!(error.status().to_exit_code(), 4);
        assert!(error.to_string().contains("internal error: index 7 is invalid"), "{error}");
    }

    #[test]
    fn detaches_work_that_ignores_the_timeout() {
        let run = Run::new(&Resources { timeout: Some(Duration::ZERO), ..Resources::default() });
        let (_sender, receiver) = channel::<()>();
        let error = run.unwrap().call_within_limits(move |_| Ok(receiver.recv())).unwrap_err();
        assert_eq!(error.status(), Status::Undecided);
    }
}
