//! An engine that is created on demand, and dropped when it reaches the memory limit.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use stabcheck_engine::{
    Budget, Engine, EngineFactory, EngineResult, JobError, JobFunction, JobResult, StopReason,
};
use stabcheck_model::{Expr, Model};

use crate::Attempt;

/// What is needed to create an engine, on any thread.
#[derive(Clone)]
pub struct EngineConfig {
    pub name: &'static str,
    pub factory: Arc<EngineFactory>,
    pub model: Arc<Model>,
    pub budget: Budget,
}

pub struct LazyEngine {
    config: EngineConfig,
    engine: RefCell<Option<Box<dyn Engine>>>,
    /// Whether `engine` has run a job.
    has_caches: Cell<bool>,
}

impl LazyEngine {
    pub fn new(config: EngineConfig) -> Self {
        Self { config, engine: None.into(), has_caches: false.into() }
    }

    /// Runs `function`. If it reaches the memory limit on an engine that holds the caches of
    /// earlier jobs, it runs once more on a new engine.
    pub fn run_job(&self, function: &JobFunction) -> Attempt {
        let had_caches = self.has_caches.get();
        let result = self.run_job_once(function);
        let should_retry = had_caches && !self.has_caches.get();
        let result = if should_retry { self.run_job_once(function) } else { result };
        Attempt { engine_name: self.config.name, result }
    }

    /// Like [`Self::run_job`], but first waits while the budget's supervisor pauses the engine.
    pub fn run_supervised_job(&self, function: &JobFunction) -> Attempt {
        match self.config.budget.check() {
            Ok(()) => self.run_job(function),
            Err(stop) => Attempt::from_stop(self.config.name, stop),
        }
    }

    /// Calls [`Engine::estimate_start_bits`], after any pause.
    pub fn estimate_start_bits(&self, start: &Expr) -> EngineResult<f64> {
        self.config.budget.check()?;
        let engine = self.take_engine()?;
        self.engine.borrow_mut().insert(engine).estimate_start_bits(start)
    }

    fn take_engine(&self) -> EngineResult<Box<dyn Engine>> {
        let EngineConfig { factory, model, budget, .. } = &self.config;
        self.engine.take().map_or_else(|| factory(model.clone(), budget.clone()), Ok)
    }

    fn run_job_once(&self, function: &JobFunction) -> JobResult {
        let engine = self.take_engine()?;
        let result = function(&*engine);
        let stop = result.as_ref().err().and_then(JobError::stop_reason);
        let result = match (engine.finish_query(stop), result) {
            (_, Err(error @ JobError::Internal(_))) => Err(error),
            (finish_result, result) => finish_result.map_err(JobError::from).and(result),
        };
        self.has_caches.set(!matches!(result, Err(JobError::Stopped(StopReason::MemoryLimit(_)))));
        self.engine.replace(self.has_caches.get().then_some(engine));
        result
    }
}
