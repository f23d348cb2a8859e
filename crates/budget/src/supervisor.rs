//! Lets a scheduler pause and cancel a task at its checks of the budget.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::Progress;

/// The minimum time between two queries of a [`Supervisor`] by one thread.
pub(crate) const REVIEW_INTERVAL: Duration = Duration::from_micros(250);

/// What a task must do until its supervisor is next queried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    /// Continue.
    Run,
    /// Block in [`Budget::check`](crate::Budget::check), keeping all state.
    Pause,
    /// Stop, as at a timeout.
    Cancel,
}

/// Decides when a task runs.
pub trait Supervisor: Debug + Send + Sync {
    /// Returns the directive for the task, which has made `progress`.
    fn select_directive(&self, progress: Progress) -> Directive;
}

/// The supervisor of one task, if it has one.
#[derive(Debug, Default)]
pub(crate) struct SupervisorSlot {
    supervisor: Mutex<Option<Arc<dyn Supervisor>>>,
    /// The microseconds from the start of the run until which the task runs without a query.
    next_review: AtomicU64,
}

impl SupervisorSlot {
    pub fn replace(&self, supervisor: Option<Arc<dyn Supervisor>>) {
        *self.supervisor.lock().expect("nothing panics under the lock") = supervisor;
        self.next_review.store(0, Relaxed);
    }

    /// Returns the directive at `elapsed` from the start of the run.
    pub fn get_directive(
        &self,
        elapsed: Duration,
        get_progress: impl FnOnce() -> Progress,
    ) -> Directive {
        let to_micros = |time: Duration| u64::try_from(time.as_micros()).unwrap_or(u64::MAX);
        if to_micros(elapsed) < self.next_review.load(Relaxed) {
            return Directive::Run;
        }
        let supervisor = self.supervisor.lock().expect("nothing panics under the lock").clone();
        let directive = supervisor
            .map_or(Directive::Run, |supervisor| supervisor.select_directive(get_progress()));
        // Only `Run` is cached, so that every thread of the task sees a pause or a cancellation.
        let is_running = directive == Directive::Run;
        let next_review = if is_running { to_micros(elapsed + REVIEW_INTERVAL) } else { 0 };
        self.next_review.store(next_review, Relaxed);
        directive
    }
}
