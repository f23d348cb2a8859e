//! Executes jobs on a thread pool, within one time limit and one memory limit.

mod checkpoint;
#[cfg(feature = "cluster")]
mod cluster;
mod scheduler;
mod watchdog;
mod workload;

use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use stabcheck_budget::{Budget, Limits, Progress, get_address_space_limit};
use stabcheck_engine::SimdLevel;
use stabcheck_portfolio::EngineSettings;
use stabcheck_source::Diagnostic;
use stabcheck_sparse::CheckpointDirectory;

pub(crate) use workload::{InstanceContext, InstanceResults, Unfinished, Workload};

use crate::{Error, Resources, Result};

/// The stack size of each worker thread. Expressions are traversed recursively, and untouched stack
/// pages use no memory.
const STACK_BYTES: usize = 64 << 20;

/// A request that a [`Run`] executes, such as a [`Check`](crate::Check).
pub trait Job {
    /// The results. Those that a limit prevented are marked as unknown.
    type Output;

    /// Executes the job within the limits of `run`.
    fn execute(&self, run: &Run) -> Result<Self::Output>;
}

/// What a run reports to its observer while it executes a job.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// How an option was interpreted, such as the numbering of the nodes in a graph file.
    Note(&'a str),
    /// The current activity. It is reported five times a second.
    Progress(&'a Activity),
    /// The work that [`Event::Progress`] described has ended.
    Idle,
}

/// A snapshot of what a run is doing.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// The number of instances that are finished.
    pub finished_count: usize,
    /// The number of instances in all.
    pub total_count: usize,
    /// A description of the oldest instance that is running.
    pub description: String,
    /// The progress of that instance's search.
    pub progress: Progress,
}

/// Interrupts a [`Run`] from another thread.
#[derive(Clone, Debug)]
pub struct InterruptHandle(Budget);

impl InterruptHandle {
    /// Ends the current job, whose undecided results are then unknown.
    pub fn interrupt_run(&self) {
        self.0.interrupt();
    }
}

type Observer = Box<dyn Fn(Event) + Send + Sync>;

/// A thread pool, and the limits that all jobs on it share. The timeout starts at [`Run::new`].
///
/// After a limit, an interrupt or an error has ended one job, later jobs on it are undecided.
pub struct Run {
    environment: Arc<Environment>,
    pool: ThreadPool,
    observer: Observer,
    /// The resident set size at the first measurement.
    initial_resident_bytes: OnceLock<u64>,
}

/// The part of a run that worker threads share.
struct Environment {
    engine: EngineSettings,
    budget: Budget,
    checkpoints: Option<Arc<CheckpointDirectory>>,
    #[cfg(feature = "cluster")]
    hosts: Option<crate::Hosts>,
}

impl Run {
    /// Starts the threads and the timeout.
    pub fn new(resources: &Resources) -> Result<Self> {
        SimdLevel::from_environment().map_err(|error| Diagnostic::error(error.to_string()))?;
        let budget = Budget::new(Limits {
            timeout: resources.timeout,
            memory: resources.memory.map(|size| size.0),
        });
        resources.validate_hosts()?;
        let checkpoints = checkpoint::open_store(resources)?;
        let choice = checkpoints
            .as_ref()
            .map_or_else(|| resources.engine.clone(), checkpoint::create_engine_choice);
        let pool = ThreadPoolBuilder::new()
            .num_threads(resources.threads.map_or_else(get_default_thread_count, usize::from))
            .stack_size(STACK_BYTES)
            .build()
            .map_err(|error| {
                Diagnostic::undecided(format!("cannot start the worker threads: {error}"))
                    .with_help("raise `ulimit -v`, or give a smaller `--threads`")
            })?;
        let environment = Arc::new(Environment {
            engine: EngineSettings { choice, uses_symmetry: !resources.no_symmetry },
            budget,
            checkpoints,
            #[cfg(feature = "cluster")]
            hosts: resources.hosts.clone(),
        });
        Ok(Self {
            environment,
            pool,
            observer: Box::new(|_| {}),
            initial_resident_bytes: OnceLock::new(),
        })
    }

    /// Calls `observer` with each event, on the thread that called [`perform`](Self::perform).
    #[must_use]
    pub fn with_observer(self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Executes `job`. Planning, reading graphs and grounding count towards the limits too.
    pub fn perform<J: Job>(&self, job: &J) -> Result<J::Output> {
        job.execute(self)
    }

    /// Creates a handle through which another thread can interrupt this run.
    pub fn create_interrupt_handle(&self) -> InterruptHandle {
        InterruptHandle(self.budget().clone())
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.environment.budget
    }

    /// Calls `function` on a worker thread, without the watchdog.
    pub(crate) fn install<T: Send>(&self, function: impl FnOnce() -> T + Send) -> T {
        self.pool.install(function)
    }

    /// Calls `function` on a worker thread under the watchdog, for work that has no partial result.
    /// If a limit ends it, the error has the status [`Undecided`](crate::Status::Undecided).
    pub(crate) fn call_within_limits<T: Send + 'static>(
        &self,
        function: impl FnOnce(&Budget) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let budget = self.budget().clone();
        let result = self.supervise(move || function(&budget), Activity::default)?;
        result.unwrap_or_else(|| Err(Error::from(Diagnostic::from(self.budget().stop_reason()))))
    }

    /// Calls `build_workload`, which makes a [`Plan`](crate::plan::Plan), under the watchdog. If the
    /// watchdog detaches that call, a second one finds the budget exhausted, and so returns at once
    /// with a plan whose results are all unknown.
    pub(crate) fn plan_within_limits<T: Send + 'static>(
        &self,
        build_workload: impl FnOnce(&Budget) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let (first_call, budget) = (build_workload.clone(), self.budget().clone());
        let result = self.supervise(move || first_call(&budget), Activity::default)?;
        result.unwrap_or_else(|| build_workload(self.budget()))
    }
}

/// One thread for each core, but no more than have stacks in a quarter of the address space.
/// Zero selects rayon's default.
fn get_default_thread_count() -> usize {
    get_address_space_limit().map_or(0, |limit| {
        let core_count = std::thread::available_parallelism().map_or(1, NonZero::get);
        usize::try_from(limit / 4 / STACK_BYTES as u64).unwrap_or(usize::MAX).clamp(1, core_count)
    })
}

/// Locks `mutex` even if it is poisoned: the panic that poisoned it is reported separately.
pub(crate) fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
