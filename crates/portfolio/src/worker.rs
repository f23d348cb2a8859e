//! Runs an engine on its own threads, so that it can be paused, and so that the caller never waits
//! for a call that cannot be cancelled.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use stabcheck_budget::Supervisor;
use stabcheck_engine::{
    EngineResult, JobError, JobFunction, Progress, check_address_space, make_allocation_error,
};

use crate::Attempt;
use crate::lazy_engine::{EngineConfig, LazyEngine};

/// Expressions and BDDs are traversed recursively. Untouched stack pages use no memory.
const STACK_BYTES: usize = 64 << 20;

type WorkerTask = Box<dyn FnOnce(&LazyEngine) + Send>;

/// A bug that a job has met on the worker thread.
enum Bug {
    Panic(Box<dyn Any + Send>),
    InternalError(String),
}

pub struct EngineWorker {
    config: EngineConfig,
    thread_count: usize,
    tasks: OnceLock<Sender<WorkerTask>>,
    /// The first bug of any job, including those whose result is no longer awaited.
    bug: Arc<Mutex<Option<Bug>>>,
}

impl EngineWorker {
    /// `config.budget` must be a task that no other engine uses. The engine's parallel loops run on
    /// `thread_count` threads.
    pub fn new(config: EngineConfig, thread_count: usize) -> Arc<Self> {
        Arc::new(Self { config, thread_count, tasks: OnceLock::new(), bug: Arc::default() })
    }

    pub fn get_progress(&self) -> Progress {
        self.config.budget.progress()
    }

    /// Discards the progress of earlier jobs.
    pub fn reset_progress(&self) {
        self.config.budget.record_progress(|progress| *progress = Progress::default());
    }

    /// Resumes a panic of any job, or returns its internal error, even if the job was cancelled.
    pub fn propagate_bug(&self) -> Result<(), JobError> {
        let bug = self.bug.lock().expect("nothing panics under the lock").take();
        match bug {
            Some(Bug::Panic(payload)) => resume_unwind(payload),
            Some(Bug::InternalError(message)) => Err(JobError::Internal(message)),
            None => Ok(()),
        }
    }

    /// Runs `function` after the earlier jobs, under `supervisor` and until `deadline`, and passes
    /// the result to `record_attempt`.
    ///
    /// Fails at the memory limit if the threads cannot be started. The next job then tries again.
    pub fn submit_job(
        &self,
        function: &Arc<JobFunction>,
        deadline: Option<Instant>,
        supervisor: Arc<dyn Supervisor>,
        record_attempt: impl FnOnce(Attempt) + Send + 'static,
    ) -> EngineResult<()> {
        let (function, budget) = (function.clone(), self.config.budget.clone());
        let (name, bug_slot) = (self.config.name, self.bug.clone());
        let record_bug = move |bug| {
            bug_slot.lock().expect("nothing panics under the lock").get_or_insert(bug);
        };
        let task = move |engine: &LazyEngine| {
            budget.set_time_slice(budget.get_time_until(deadline));
            budget.record_progress(|progress| *progress = Progress::default());
            budget.set_supervisor(Some(supervisor));
            let attempt = catch_unwind(AssertUnwindSafe(|| engine.run_supervised_job(&*function)));
            budget.set_supervisor(None);
            let attempt = attempt.unwrap_or_else(|payload| {
                record_bug(Bug::Panic(payload));
                let error = JobError::Internal(format!("the {name} engine panicked"));
                Attempt { engine_name: name, result: Err(error) }
            });
            if let Err(JobError::Internal(message)) = &attempt.result {
                record_bug(Bug::InternalError(message.clone()));
            }
            record_attempt(attempt);
        };
        let tasks = self.get_or_spawn_threads()?;
        tasks.send(Box::new(task)).expect("the worker thread catches the panics of its jobs");
        Ok(())
    }

    fn get_or_spawn_threads(&self) -> EngineResult<&Sender<WorkerTask>> {
        if let Some(sender) = self.tasks.get() {
            return Ok(sender);
        }
        let (config, stack_bytes) = (self.config.clone(), STACK_BYTES * self.thread_count);
        check_address_space(stack_bytes, &config.budget)?;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.thread_count)
            .stack_size(STACK_BYTES)
            .thread_name(move |_| config.name.into())
            .build()
            .map_err(|_| make_allocation_error(stack_bytes, &config.budget))?;
        let (sender, tasks) = channel::<WorkerTask>();
        // The threads outlive `pool` until this closure returns, which it does when `self` is dropped.
        pool.spawn(move || {
            let engine = LazyEngine::new(config);
            tasks.into_iter().for_each(|task| task(&engine));
        });
        Ok(self.tasks.get_or_init(|| sender))
    }
}
