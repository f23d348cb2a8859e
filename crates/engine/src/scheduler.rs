//! The interface between the code that asks queries and the code that selects engines.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use stabcheck_model::{Expr, Model};

use crate::{Advice, Budget, Engine, EngineResult, Progress, StopReason};

/// Creates an engine for a model.
pub type EngineFactory = dyn Fn(Arc<Model>, Budget) -> EngineResult<Box<dyn Engine>> + Send + Sync;

/// Creates a [`JobScheduler`] for each model.
pub trait SchedulerFactory: Sync {
    /// The scheduler sets the time slice of `budget`, and records its progress there.
    fn create_scheduler(&self, model: Arc<Model>, budget: Budget) -> Box<dyn JobScheduler>;
}

/// Owns the engines of one model, and selects among them for each job.
pub trait JobScheduler {
    /// Runs `job` until one engine returns a final result, or every suitable engine has stopped.
    fn run_job(&self, job: &EngineJob) -> JobOutcome;

    /// Creates a scheduler for `model` with the same choice of engines and the same budget.
    fn derive_for_model(&self, model: Arc<Model>) -> Box<dyn JobScheduler>;
}

/// A computation whose result is the same on every engine.
pub struct EngineJob {
    /// What the scheduler must know to select an engine.
    pub kind: JobKind,
    /// When the job times out, unless the budget does so earlier.
    pub deadline: Option<Instant>,
    /// The computation. It may run several times, concurrently, and on any thread.
    pub function: Arc<JobFunction>,
}

/// The computation of an [`EngineJob`].
pub type JobFunction = dyn Fn(&dyn Engine) -> JobResult + Send + Sync;

/// The result of a [`JobFunction`]. Only the job's creator knows the type of the output.
pub type JobResult = Result<Box<dyn Any + Send>, JobError>;

/// The requirements of a job on its engine.
pub enum JobKind {
    /// The job runs on any engine.
    Search {
        /// The states in which its searches begin, from which their cost is estimated.
        start: Expr,
    },
    /// The job calls [`Engine::build_explicit_graph`].
    ExplicitGraph,
}

/// Why a job has no output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobError {
    /// The engine has stopped. Another engine may succeed.
    Stopped(StopReason),
    /// The job has detected a bug. This takes precedence over the output of any other engine.
    Internal(String),
}

impl JobError {
    /// The reason, if the engine has stopped.
    pub fn stop_reason(&self) -> Option<&StopReason> {
        match self {
            Self::Stopped(stop) => Some(stop),
            Self::Internal(_) => None,
        }
    }
}

impl From<StopReason> for JobError {
    fn from(stop: StopReason) -> Self {
        Self::Stopped(stop)
    }
}

/// The result of a job, and how it was obtained.
#[derive(Debug)]
pub struct JobOutcome {
    /// The output, or why there is none.
    pub result: JobResult,
    /// The engine that produced `result`.
    pub engine_name: &'static str,
    /// The progress of the last search.
    pub progress: Progress,
    /// What may let a stopped job finish.
    pub advice: Option<Advice>,
}
