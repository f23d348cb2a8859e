//! Submits typed jobs to the [`JobScheduler`] of one model.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stabcheck_engine::{
    Budget, Engine, EngineJob, EngineResult, JobError, JobKind, JobOutcome, JobResult,
    JobScheduler, SchedulerFactory,
};
use stabcheck_model::{Expr, Model};
use stabcheck_results::{QueryResult, SpecError, SymmetryOrder, Undecided};

use crate::{CheckError, CheckResult};

/// The result of a job, and the symmetry by which the engine reduced it.
type JobOutput<T> = (Result<T, SpecError>, Option<SymmetryOrder>);

/// The engines of one model, and the deadline of their jobs.
pub struct Portfolio {
    model: Arc<Model>,
    budget: Budget,
    deadline: Cell<Option<Instant>>,
    scheduler: Box<dyn JobScheduler>,
}

impl Portfolio {
    /// Creates the engines that `engines` selects for `model`. They record progress in `budget`.
    pub fn new(model: Arc<Model>, engines: &dyn SchedulerFactory, budget: Budget) -> Self {
        let scheduler = engines.create_scheduler(prepare_for_engines(&model), budget.clone());
        Self { model, budget, deadline: Cell::new(None), scheduler }
    }

    /// Creates engines with the same choice and limits for `model`, which is derived from this one.
    pub fn derive_for_model(&self, model: Model) -> Self {
        let model = Arc::new(model);
        let scheduler = self.scheduler.derive_for_model(prepare_for_engines(&model));
        Self { model, budget: self.budget.clone(), deadline: self.deadline.clone(), scheduler }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Sets the deadline of later jobs to `timeout` from now, or to the run's deadline if that is
    /// earlier.
    pub fn set_timeout(&self, timeout: Duration) {
        self.deadline.set(Instant::now().checked_add(timeout));
    }

    /// Checks the deadline, for work outside the engines.
    pub fn check_budget(&self) -> EngineResult<()> {
        self.budget.set_time_slice(self.budget.get_time_until(self.deadline.get()));
        self.budget.check()
    }

    /// Runs `job`, whose searches begin in the states of `start`.
    pub fn run_job<T: Send + 'static>(
        &self,
        start: &Expr,
        job: impl Fn(&dyn Engine) -> CheckResult<T> + Send + Sync + 'static,
    ) -> Result<QueryResult<T>, SpecError> {
        self.submit_job(JobKind::Search { start: start.clone() }, job)
    }

    /// Runs `job` on an engine that supports [`Engine::build_explicit_graph`].
    pub fn run_graph_job<T: Send + 'static>(
        &self,
        job: impl Fn(&dyn Engine) -> CheckResult<T> + Send + Sync + 'static,
    ) -> Result<QueryResult<T>, SpecError> {
        self.submit_job(JobKind::ExplicitGraph, job)
    }

    fn submit_job<T: Send + 'static>(
        &self,
        kind: JobKind,
        job: impl Fn(&dyn Engine) -> CheckResult<T> + Send + Sync + 'static,
    ) -> Result<QueryResult<T>, SpecError> {
        let started_at = Instant::now();
        let function = Arc::new(move |engine: &dyn Engine| {
            convert_to_job_result(job(engine), engine.take_symmetry())
        });
        let JobOutcome { result, engine_name, progress, advice } =
            self.scheduler.run_job(&EngineJob { kind, deadline: self.deadline.get(), function });
        let (value, symmetry) = match result {
            Ok(output) => {
                let output = output.downcast::<JobOutput<T>>();
                let (value, symmetry) =
                    *output.expect("the scheduler returns the output of this job");
                (Ok(value?), symmetry)
            }
            Err(JobError::Stopped(stop)) => (Err(Undecided { stop, progress, advice }), None),
            Err(JobError::Internal(message)) => return Err(SpecError::Internal(message)),
        };
        Ok(QueryResult { value, engine: engine_name, symmetry, time: started_at.elapsed() })
    }
}

/// Returns the model that the engines search. Traces are validated on the original.
fn prepare_for_engines(model: &Arc<Model>) -> Arc<Model> {
    if model.has_constraint() { Arc::new(model.fold_constraint()) } else { model.clone() }
}

/// An error of the spec is the same on every engine, so it is part of the job's output.
fn convert_to_job_result<T: Send + 'static>(
    result: CheckResult<T>,
    symmetry: Option<SymmetryOrder>,
) -> JobResult {
    let output: Result<T, SpecError> = match result {
        Ok(value) => Ok(value),
        Err(CheckError::Stopped(stop)) => return Err(stop.into()),
        Err(CheckError::Spec(SpecError::Internal(message))) => {
            return Err(JobError::Internal(message));
        }
        Err(CheckError::Spec(error)) => Err(error),
    };
    Ok(Box::<JobOutput<T>>::new((output, symmetry)))
}

#[cfg(test)]
mod tests {
    use stabcheck_engine::{Advice, StopReason};
    use stabcheck_portfolio::EngineChoice;
    use stabcheck_testkit::ModelGenerator;

    use super::*;

    #[test]
    fn timeout_reports_the_elapsed_time_and_advice() {
        let model = Arc::new(ModelGenerator::new(1).generate_model(100));
        let portfolio = Portfolio::new(model, &EngineChoice::Sparse, Budget::default());
        let duration = Duration::from_millis(5);
        let result = portfolio.run_job::<()>(&Expr::from_bool(true), move |_| {
            std::thread::sleep(duration);
            Err(StopReason::Timeout.into())
        });
        let QueryResult { value, time, .. } = result.unwrap();
        assert!(time >= duration);
        assert_eq!(value.unwrap_err().advice, Some(Advice::RaiseTimeoutOrUsePortfolio));
    }
}
