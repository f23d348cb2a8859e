//! One job on several engines, of which the first final result cancels the others.

use std::fmt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use stabcheck_budget::{Budget, Directive, Progress, StopReason, Supervisor};
use stabcheck_engine::{EngineJob, JobFunction};

use crate::Attempt;
use crate::lazy_engine::LazyEngine;
use crate::schedule::{CostEstimate, EngineKind, Schedule};
use crate::worker::EngineWorker;

/// The interval at which a waiting caller checks the limits and starts the workers that are due.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The caller's handle to a race. Dropping it cancels every engine.
pub struct Race {
    shared: Arc<SharedRace>,
    /// The budget of the engines that run on the caller's thread.
    budget: Budget,
}

struct SharedRace {
    started_at: Instant,
    function: Arc<JobFunction>,
    deadline: Option<Instant>,
    state: Mutex<RaceState>,
    attempt_recorded: Condvar,
}

#[derive(Default)]
struct RaceState {
    schedule: Schedule,
    /// The engines that have entered the race and have not stopped.
    active_engines: Vec<EngineKind>,
    /// The workers that start when their first turn comes.
    pending_workers: Vec<(EngineKind, Arc<EngineWorker>)>,
    /// In the order in which they ended.
    attempts: Vec<(EngineKind, Attempt)>,
    is_over: bool,
}

impl RaceState {
    fn may_run(&self, engine: EngineKind, now: Duration) -> bool {
        self.schedule.may_run(engine, now, |other| self.active_engines.contains(&other))
    }
}

impl Race {
    /// Creates a race for `job` with no engine. `budget` must have the time slice of `job`.
    pub fn new(job: &EngineJob, schedule: Schedule, budget: &Budget) -> Self {
        let shared = SharedRace {
            started_at: Instant::now(),
            function: job.function.clone(),
            deadline: job.deadline,
            state: Mutex::new(RaceState { schedule, ..RaceState::default() }),
            attempt_recorded: Condvar::new(),
        };
        Self { shared: Arc::new(shared), budget: budget.clone() }
    }

    /// Enters `worker`, whose thread starts at the first turn of `engine`.
    pub fn enter_lazily(&self, engine: EngineKind, worker: &Arc<EngineWorker>) {
        let mut state = self.shared.lock_state();
        state.active_engines.push(engine);
        state.pending_workers.push((engine, worker.clone()));
    }

    /// Enters `worker`, whose thread starts now. Its first turn then does not wait for another
    /// engine to check its budget.
    pub fn enter(&self, engine: EngineKind, worker: &EngineWorker) {
        self.shared.lock_state().active_engines.push(engine);
        self.shared.start_worker(engine, worker);
    }

    /// Makes `engine` the one that runs on the caller's thread, in place of `previous`.
    pub fn assign_caller(&self, previous: Option<EngineKind>, engine: EngineKind) {
        let mut state = self.shared.lock_state();
        state.active_engines.retain(|&other| Some(other) != previous);
        state.active_engines.push(engine);
        self.budget.set_supervisor(Some(Arc::new(Lane { race: self.shared.clone(), engine })));
    }

    /// Sets the turns of the explicit engines.
    pub fn apply_estimate(&self, estimate: CostEstimate) {
        self.shared
            .lock_state()
            .schedule
            .apply_estimate(estimate, self.shared.started_at.elapsed());
    }

    /// Runs the job on `instance` of `engine`, which has been assigned to the caller's thread.
    pub fn run_on_caller(&self, engine: EngineKind, instance: &LazyEngine) {
        self.shared.record_attempt(engine, instance.run_supervised_job(&*self.shared.function));
    }

    /// Waits for a final result, for every engine to stop, or for a limit. Returns the attempts in
    /// the order in which they ended, and at least one.
    pub fn collect_attempts(self) -> Vec<(EngineKind, Attempt)> {
        self.budget.set_supervisor(None);
        loop {
            self.shared.start_due_workers();
            let is_running =
                |state: &mut RaceState| !state.is_over && !state.active_engines.is_empty();
            let wait_result = self.shared.attempt_recorded.wait_timeout_while(
                self.shared.lock_state(),
                POLL_INTERVAL,
                is_running,
            );
            let (mut state, _) = wait_result.expect("nothing panics under the lock");
            if is_running(&mut state) {
                let Err(stop) = self.budget.check() else { continue };
                let engine = state.active_engines[0];
                state.attempts.push((engine, Attempt::from_stop(engine.into(), stop)));
            }
            return std::mem::take(&mut state.attempts);
        }
    }
}

impl Drop for Race {
    fn drop(&mut self) {
        self.budget.set_supervisor(None);
        self.shared.lock_state().is_over = true;
    }
}

impl SharedRace {
    fn lock_state(&self) -> MutexGuard<'_, RaceState> {
        self.state.lock().expect("nothing panics under the lock")
    }

    fn record_attempt(&self, engine: EngineKind, attempt: Attempt) {
        let mut state = self.lock_state();
        state.is_over |= attempt.is_final();
        state.active_engines.retain(|&other| other != engine);
        state.attempts.push((engine, attempt));
        self.attempt_recorded.notify_one();
    }

    fn start_due_workers(self: &Arc<Self>) {
        let (mut state, now) = (self.lock_state(), self.started_at.elapsed());
        let due_workers: Vec<_>;
        (due_workers, state.pending_workers) = std::mem::take(&mut state.pending_workers)
            .into_iter()
            .partition(|&(engine, _)| !state.is_over && state.may_run(engine, now));
        drop(state);
        due_workers.into_iter().for_each(|(engine, worker)| self.start_worker(engine, &worker));
    }

    fn start_worker(self: &Arc<Self>, engine: EngineKind, worker: &EngineWorker) {
        let (race, lane) = (self.clone(), Arc::new(Lane { race: self.clone(), engine }));
        let record_attempt = move |attempt| race.record_attempt(engine, attempt);
        let submission = worker.submit_job(&self.function, self.deadline, lane, record_attempt);
        submission.unwrap_or_else(|stop: StopReason| {
            self.record_attempt(engine, Attempt::from_stop(engine.into(), stop));
        });
    }
}

/// The supervisor of one engine in a race.
struct Lane {
    race: Arc<SharedRace>,
    engine: EngineKind,
}

impl Supervisor for Lane {
    fn select_directive(&self, progress: Progress) -> Directive {
        self.race.start_due_workers();
        let (mut state, now) = (self.race.lock_state(), self.race.started_at.elapsed());
        if self.engine == EngineKind::Sparse {
            state.schedule.record_sparse_progress(progress, now);
        }
        match (state.is_over, state.may_run(self.engine, now)) {
            (true, _) => Directive::Cancel,
            (false, true) => Directive::Run,
            (false, false) => Directive::Pause,
        }
    }
}

impl fmt::Debug for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(f)
    }
}
