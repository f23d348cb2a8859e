//! The limits that the tasks of one run share, and the time slice and progress of each task.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::supervisor::{REVIEW_INTERVAL, SupervisorSlot};
use crate::{Directive, EngineResult, StopReason, Supervisor, system};

/// The resource limits that the user has set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// The maximum duration of the run, from [`Budget::new`].
    pub timeout: Option<Duration>,
    /// The maximum reserved bytes. The default is 7/8 of the free memory of the machine or cgroup.
    pub memory: Option<u64>,
}

/// The progress of the current search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The number of visited states, if the engine counts them during the search.
    pub states: u64,
    /// The number of completed breadth-first levels. The start states are level 1.
    pub levels: u64,
    /// The number of passes over whole state sets.
    pub passes: u64,
}

/// The limits of a run, as seen by one task. Clones share the task.
#[derive(Clone, Debug)]
pub struct Budget {
    run: Arc<SharedLimits>,
    task: Arc<TaskState>,
}

#[derive(Debug)]
struct SharedLimits {
    started: Instant,
    timeout: Duration,
    memory_limit: OnceLock<u64>,
    reserved_bytes: AtomicU64,
    stop: OnceLock<StopReason>,
}

#[derive(Debug)]
struct TaskState {
    /// The end of the time slice, in nanoseconds from the start of the run.
    deadline: AtomicU64,
    progress: Mutex<Progress>,
    supervisor: SupervisorSlot,
}

impl Default for TaskState {
    fn default() -> Self {
        let (progress, supervisor) = Default::default();
        Self { deadline: AtomicU64::new(u64::MAX), progress, supervisor }
    }
}

/// The free memory that is assumed on any machine. Smaller reservations skip the system query.
const MIN_FREE_BYTES: u64 = 32 << 20;

impl Default for Budget {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl Budget {
    /// Creates the budget of a new run, whose timeout starts now.
    pub fn new(limits: Limits) -> Self {
        let run = SharedLimits {
            started: Instant::now(),
            timeout: limits.timeout.unwrap_or(Duration::MAX),
            memory_limit: limits.memory.map_or_else(Default::default, Into::into),
            reserved_bytes: AtomicU64::new(0),
            stop: OnceLock::new(),
        };
        Self { run: Arc::new(run), task: Arc::default() }
    }

    /// Creates a task of the same run, with its own progress and [time
    /// slice](Self::set_time_slice).
    pub fn create_task(&self) -> Self {
        Self { run: self.run.clone(), task: Arc::default() }
    }

    /// Makes this task time out `duration` from now, or with the run if that is earlier.
    pub fn set_time_slice(&self, duration: Duration) {
        let deadline = self.run.started.elapsed().saturating_add(duration).as_nanos();
        self.task.deadline.store(deadline.try_into().unwrap_or(u64::MAX), Relaxed);
    }

    /// Makes every later [`check`](Self::check) of this task obey `supervisor`.
    pub fn set_supervisor(&self, supervisor: Option<Arc<dyn Supervisor>>) {
        self.task.supervisor.replace(supervisor);
    }

    /// The time until the run times out.
    pub fn remaining_time(&self) -> Duration {
        self.run.timeout.saturating_sub(self.run.started.elapsed())
    }

    /// The time until `deadline`, or until the run times out if that is earlier.
    pub fn get_time_until(&self, deadline: Option<Instant>) -> Duration {
        let duration = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        duration.unwrap_or(Duration::MAX).min(self.remaining_time())
    }

    /// Stops the run with [`StopReason::Interrupted`].
    pub fn interrupt(&self) {
        self.stop(StopReason::Interrupted);
    }

    /// Makes every later [`check`](Self::check) fail with `reason`, unless the run has been
    /// stopped.
    pub fn stop(&self, reason: StopReason) {
        self.run.stop.get_or_init(|| reason);
    }

    /// The limit that a caller has reached, given that it has reached one. Only a failed
    /// [reservation](Self::reserve) leaves no record in the budget.
    pub fn stop_reason(&self) -> StopReason {
        self.check().err().unwrap_or_else(|| StopReason::MemoryLimit(self.memory_limit()))
    }

    /// Returns an error if the run was stopped, or this task has timed out or is cancelled. Blocks
    /// while its [`Supervisor`] pauses it. This reads the clock, so loops call it about once a
    /// millisecond.
    pub fn check(&self) -> EngineResult<()> {
        loop {
            let deadline = Duration::from_nanos(self.task.deadline.load(Relaxed));
            let elapsed = self.run.started.elapsed();
            if let Some(reason) = self.run.stop.get() {
                return Err(reason.clone());
            } else if elapsed >= deadline.min(self.run.timeout) {
                return Err(StopReason::Timeout);
            }
            match self.task.supervisor.get_directive(elapsed, || self.progress()) {
                Directive::Run => return Ok(()),
                Directive::Pause => std::thread::sleep(REVIEW_INTERVAL),
                Directive::Cancel => return Err(StopReason::Timeout),
            }
        }
    }

    /// The maximum number of bytes that the run may reserve.
    pub fn memory_limit(&self) -> u64 {
        // One eighth remains for unreserved memory: stacks, tables and the model.
        let get_default = || system::get_free_bytes().map_or(u64::MAX, |bytes| bytes / 8 * 7);
        *self.run.memory_limit.get_or_init(get_default)
    }

    /// The bytes that are not yet reserved.
    pub fn remaining_memory(&self) -> u64 {
        self.memory_limit().saturating_sub(self.run.reserved_bytes.load(Relaxed))
    }

    /// Counts `bytes` towards the memory limit until the reservation is dropped.
    pub fn reserve(&self, bytes: u64) -> EngineResult<Reservation> {
        let is_limit_known = self.run.memory_limit.get().is_some();
        let is_within_limit = |&total: &u64| {
            (!is_limit_known && total <= MIN_FREE_BYTES) || total <= self.memory_limit()
        };
        match self.run.reserved_bytes.try_update(Relaxed, Relaxed, |reserved| {
            reserved.checked_add(bytes).filter(is_within_limit)
        }) {
            Ok(_) => Ok(Reservation { run: self.run.clone(), bytes }),
            Err(_) => Err(StopReason::MemoryLimit(self.memory_limit())),
        }
    }

    /// The progress of this task.
    pub fn progress(&self) -> Progress {
        *self.task.progress.lock().expect("no update panics")
    }

    /// Records progress, for the progress bar and for the report of a stopped run.
    pub fn record_progress(&self, update: impl FnOnce(&mut Progress)) {
        update(&mut self.task.progress.lock().expect("no update panics"));
    }
}

/// Bytes that count towards the memory limit until this value is dropped.
#[derive(Debug)]
pub struct Reservation {
    run: Arc<SharedLimits>,
    bytes: u64,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.run.reserved_bytes.fetch_sub(self.bytes, Relaxed);
    }
}
