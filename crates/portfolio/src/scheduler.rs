//! Runs each job on the chosen engine, or in a [`Race`] of all engines.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stabcheck_engine::{
    Budget, EngineFactory, EngineJob, JobError, JobKind, JobOutcome, JobScheduler, Progress,
    StopReason,
};
use stabcheck_model::{Expr, Model};

use crate::lazy_engine::{EngineConfig, LazyEngine};
use crate::race::Race;
use crate::schedule::{CostEstimate, EngineKind, Schedule, WinningStreak};
use crate::worker::EngineWorker;
use crate::{Attempt, EngineChoice};

/// Up to this log2 of the state count, an explicit engine usually ends before a thread could start.
const MAX_TRIVIAL_STATE_BITS: f64 = 12.0;

/// The constructors of the engines in the portfolio.
#[derive(Clone)]
pub struct EngineFactories {
    pub dense: Arc<EngineFactory>,
    pub sparse: Arc<EngineFactory>,
    pub symbolic: Arc<EngineFactory>,
}

/// The engines of one model. Each is created on first use, and keeps its caches between jobs.
pub struct PortfolioScheduler {
    model: Arc<Model>,
    choice: EngineChoice,
    factories: EngineFactories,
    budget: Budget,
    streak: Cell<Option<WinningStreak>>,
    estimates: RefCell<HashMap<Expr, CostEstimate>>,
    dense: LazyEngine,
    sparse: LazyEngine,
    other: OnceCell<LazyEngine>,
    /// The dense engine that takes turns with `sparse`. A paused engine keeps its threads.
    dense_worker: Arc<EngineWorker>,
    symbolic: Arc<EngineWorker>,
}

impl JobScheduler for PortfolioScheduler {
    fn run_job(&self, job: &EngineJob) -> JobOutcome {
        let JobKind::Search { start } = &job.kind else {
            let engine = match &self.choice {
                EngineChoice::Other(name, factory) if *name == EngineChoice::Sparse.name() => {
                    self.get_custom_engine(name, factory)
                }
                _ => &self.sparse,
            };
            return self.run_query(job, &EngineChoice::Auto, || engine.run_job(&*job.function));
        };
        self.run_query(job, &self.choice, || match &self.choice {
            EngineChoice::Auto => self.race_engines(job, start, Schedule::new(self.streak.get())),
            EngineChoice::Dense => self.dense.run_job(&*job.function),
            EngineChoice::Sparse => self.sparse.run_job(&*job.function),
            EngineChoice::Symbolic => self.run_symbolic(job),
            EngineChoice::Other(name, factory) => {
                self.get_custom_engine(name, factory).run_job(&*job.function)
            }
        })
    }

    fn derive_for_model(&self, model: Arc<Model>) -> Box<dyn JobScheduler> {
        Box::new(Self::new(model, self.choice.clone(), self.factories.clone(), self.budget.clone()))
    }
}

impl PortfolioScheduler {
    /// The explicit engines record their progress in `budget`.
    pub fn new(
        model: Arc<Model>,
        choice: EngineChoice,
        factories: EngineFactories,
        budget: Budget,
    ) -> Self {
        let create_config = |engine: EngineChoice, factory: &Arc<_>, budget| EngineConfig {
            name: engine.name(),
            factory: Arc::clone(factory),
            model: model.clone(),
            budget,
        };
        let EngineFactories { dense, sparse, symbolic } = &factories;
        let symbolic = create_config(EngineChoice::Symbolic, symbolic, budget.create_task());
        let dense_worker = create_config(EngineChoice::Dense, dense, budget.create_task());
        Self {
            dense: LazyEngine::new(create_config(EngineChoice::Dense, dense, budget.clone())),
            sparse: LazyEngine::new(create_config(EngineChoice::Sparse, sparse, budget.clone())),
            other: OnceCell::new(),
            dense_worker: EngineWorker::new(dense_worker, rayon::current_num_threads()),
            symbolic: EngineWorker::new(symbolic, 1),
            streak: Cell::new(None),
            estimates: RefCell::default(),
            model,
            choice,
            factories,
            budget,
        }
    }

    fn get_custom_engine(&self, name: &'static str, factory: &Arc<EngineFactory>) -> &LazyEngine {
        self.other.get_or_init(|| {
            let (model, budget) = (self.model.clone(), self.budget.clone());
            LazyEngine::new(EngineConfig { name, factory: factory.clone(), model, budget })
        })
    }

    /// Resets the progress and the time slice for `job`, and calls `run_attempt`. `choice` is how
    /// the engine was selected, which determines the advice.
    fn run_query(
        &self,
        job: &EngineJob,
        choice: &EngineChoice,
        run_attempt: impl FnOnce() -> Attempt,
    ) -> JobOutcome {
        self.budget.record_progress(|progress| *progress = Progress::default());
        self.budget.set_time_slice(self.budget.get_time_until(job.deadline));
        let workers = [&self.dense_worker, &self.symbolic];
        workers.iter().for_each(|worker| worker.reset_progress());
        let Attempt { engine_name, result } = run_attempt();
        let result = workers.iter().try_for_each(|worker| worker.propagate_bug()).and(result);
        let stop = result.as_ref().err().and_then(JobError::stop_reason);
        let advice = stop.and_then(|stop| choice.select_advice(stop));
        let progress = std::iter::once(self.budget.progress())
            .chain(workers.map(|worker| worker.get_progress()))
            .find(|progress| *progress != Progress::default());
        JobOutcome { result, engine_name, progress: progress.unwrap_or_default(), advice }
    }

    fn run_symbolic(&self, job: &EngineJob) -> Attempt {
        let race = Race::new(job, Schedule::default(), &self.budget);
        race.enter(EngineKind::Symbolic, &self.symbolic);
        select_attempt(race.collect_attempts()).1
    }

    fn run_alone(&self, engine: EngineKind, job: &EngineJob) -> Attempt {
        match engine {
            EngineKind::Dense => self.dense.run_job(&*job.function),
            EngineKind::Sparse => self.sparse.run_job(&*job.function),
            EngineKind::Symbolic => self.run_symbolic(job),
        }
    }

    /// Races all engines on `job`, whose searches begin in `start`.
    fn race_engines(&self, job: &EngineJob, start: &Expr, schedule: Schedule) -> Attempt {
        let started_at = Instant::now();
        let mut attempts = self.run_race(job, start, schedule);
        // Engines that have shared the memory may each fit alone. Those that stopped earlier have
        // released theirs.
        let out_of_memory = attempts.iter().filter(|(_, attempt)| attempt.is_out_of_memory());
        let mut retries: Vec<_> = out_of_memory.map(|&(engine, _)| engine).collect();
        if retries.len() == 1 && attempts.last().is_some_and(|(last, _)| *last == retries[0]) {
            retries.clear();
        }
        for engine in retries {
            if !attempts.iter().any(|(_, attempt)| attempt.is_final()) {
                attempts.push((engine, self.run_alone(engine, job)));
            }
        }
        let (engine, attempt) = select_attempt(attempts);
        let streak = self.streak.get().filter(|streak| streak.engine == engine);
        let time = streak.map_or(Duration::ZERO, |streak| streak.time) + started_at.elapsed();
        self.streak.set(attempt.is_final().then_some(WinningStreak { engine, time }));
        attempt
    }

    fn run_race(
        &self,
        job: &EngineJob,
        start: &Expr,
        schedule: Schedule,
    ) -> Vec<(EngineKind, Attempt)> {
        use EngineKind::{Dense, Sparse, Symbolic};
        let race = Race::new(job, schedule, &self.budget);
        race.assign_caller(None, Sparse);
        if self.model.compute_state_bits() <= MAX_TRIVIAL_STATE_BITS {
            race.enter_lazily(Symbolic, &self.symbolic);
        } else {
            race.enter(Symbolic, &self.symbolic);
        }
        let estimate = self.estimate_cost(start);
        race.apply_estimate(estimate);
        if estimate.select_first_engine() == Dense {
            race.assign_caller(Some(Sparse), Dense);
            race.run_on_caller(Dense, &self.dense);
            race.assign_caller(None, Sparse);
        } else {
            race.enter_lazily(Dense, &self.dense_worker);
        }
        race.run_on_caller(Sparse, &self.sparse);
        race.collect_attempts()
    }

    /// Waits for the sparse engine's turn, and lets it sample `start`. If it stops, every state is
    /// assumed to be a start state.
    fn estimate_cost(&self, start: &Expr) -> CostEstimate {
        let cached = self.estimates.borrow().get(start).copied();
        if let (Ok(()), Some(estimate)) = (self.budget.check(), cached) {
            return estimate;
        }
        let Ok(start_bits) = self.sparse.estimate_start_bits(start) else {
            return CostEstimate::new(&self.model, self.model.compute_state_bits());
        };
        let estimate = CostEstimate::new(&self.model, start_bits);
        self.estimates.borrow_mut().insert(start.clone(), estimate);
        estimate
    }
}

/// Selects the attempt to report: a bug, or else the first final result. If every engine has
/// stopped, a limit that the user can raise is more relevant than an unsupported model.
fn select_attempt(attempts: Vec<(EngineKind, Attempt)>) -> (EngineKind, Attempt) {
    let get_rank = |(_, attempt): &(_, Attempt)| match &attempt.result {
        Err(JobError::Internal(_)) => 0,
        Ok(_) => 1,
        Err(JobError::Stopped(StopReason::Timeout | StopReason::Interrupted)) => 2,
        Err(JobError::Stopped(StopReason::MemoryLimit(_))) => 3,
        Err(JobError::Stopped(_)) => 4,
    };
    attempts.into_iter().min_by_key(get_rank).expect("a race has at least one attempt")
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::{Barrier, Mutex};

    use stabcheck_engine::{
        Advice, BigUint, Engine, EngineResult, JobResult, ReachableStates, SearchResult,
    };
    use stabcheck_model::{Expr, State};
    use stabcheck_results::StateSpaceStats;
    use stabcheck_testkit::ModelGenerator;

    use super::*;

    type Behavior = dyn Fn(&Budget) -> EngineResult<bool> + Send + Sync;

    /// An engine that answers `is_reachable` with `behavior`, and supports no other query.
    struct MockEngine {
        model: Arc<Model>,
        budget: Budget,
        behavior: Arc<Behavior>,
    }

    fn reject_query<T>() -> EngineResult<T> {
        Err(StopReason::Unsupported("unsupported by the mock".into()))
    }

    impl Engine for MockEngine {
        fn model(&self) -> &Arc<Model> {
            &self.model
        }
        fn is_reachable(&self, _: &Expr, _: &Expr) -> EngineResult<bool> {
            (self.behavior)(&self.budget)
        }
        fn estimate_start_bits(&self, _: &Expr) -> EngineResult<f64> {
            Ok(f64::NEG_INFINITY)
        }
        fn find_witness(&self, _: &Expr) -> EngineResult<Option<State>> {
            reject_query()
        }
        fn find_closure_violation(&self, _: &Expr) -> EngineResult<Option<Vec<State>>> {
            reject_query()
        }
        fn search_path(&self, _: &Expr, _: &Expr, _: &Expr) -> EngineResult<SearchResult<BigUint>> {
            reject_query()
        }
        fn compute_stats(&self, _: &Expr, _: &Expr) -> EngineResult<SearchResult<StateSpaceStats>> {
            reject_query()
        }
        fn compute_reachable_states(&self, _: &Expr) -> EngineResult<ReachableStates> {
            reject_query()
        }
    }

    fn create_mock(
        behavior: impl Fn(&Budget) -> EngineResult<bool> + Send + Sync + 'static,
    ) -> Arc<EngineFactory> {
        let behavior: Arc<Behavior> = Arc::new(behavior);
        Arc::new(move |model, budget| {
            Ok(Box::new(MockEngine { model, budget, behavior: behavior.clone() }))
        })
    }

    /// A mock that returns `results` in order, over all of its instances.
    fn create_scripted_mock<const N: usize>(
        results: [EngineResult<bool>; N],
    ) -> Arc<EngineFactory> {
        let results = Mutex::new(results.into_iter());
        create_mock(move |_| results.lock().unwrap().next().expect("too many queries"))
    }

    /// A mock that waits at `barrier`, and then runs until its time slice expires.
    fn create_nonterminating_mock(barrier: Arc<Barrier>) -> Arc<EngineFactory> {
        create_mock(move |budget| {
            barrier.wait();
            loop {
                budget.check()?;
                std::thread::sleep(Duration::from_millis(1));
            }
        })
    }

    /// A scheduler for a trivial model, whose sparse engine is `explicit`. Its dense engine
    /// supports no model.
    fn create_scheduler(
        choice: EngineChoice,
        explicit: Arc<EngineFactory>,
        symbolic: Arc<EngineFactory>,
    ) -> PortfolioScheduler {
        let model = Arc::new(ModelGenerator::new(1).generate_model(100));
        let dense = Arc::new(|_, _| reject_query());
        let factories = EngineFactories { dense, sparse: explicit, symbolic };
        PortfolioScheduler::new(model, choice, factories, Budget::default())
    }

    fn create_job(
        function: impl Fn(&dyn Engine) -> JobResult + Send + Sync + 'static,
    ) -> EngineJob {
        let kind = JobKind::Search { start: Expr::from_bool(true) };
        EngineJob { kind, deadline: None, function: Arc::new(function) }
    }

    fn create_reachability_job() -> EngineJob {
        create_job(|engine| {
            let all_states = Expr::from_bool(true);
            Ok(Box::new(engine.is_reachable(&all_states, &all_states)?))
        })
    }

    fn get_answer(outcome: JobOutcome) -> (&'static str, Result<bool, JobError>) {
        (outcome.engine_name, outcome.result.map(|output| *output.downcast().unwrap()))
    }

    /// Starts `job` on the sparse and the symbolic engine at once, and waits for both.
    fn run_race(scheduler: &PortfolioScheduler, job: &EngineJob) -> JobOutcome {
        scheduler.run_query(job, &EngineChoice::Auto, || {
            let attempt = scheduler.race_engines(job, &Expr::from_bool(true), Schedule::default());
            // The worker runs its jobs in order, so this waits for the cancelled one.
            assert!(scheduler.run_symbolic(&create_job(|_| Ok(Box::new(())))).result.is_ok());
            attempt
        })
    }

    /// Races a job that calls `symbolic_job` on the symbolic engine and `explicit_job` on the
    /// sparse one, after both have started.
    fn race_jobs(symbolic_job: fn() -> JobResult, explicit_job: fn() -> JobResult) -> JobOutcome {
        let scheduler = create_scheduler(
            EngineChoice::Auto,
            create_scripted_mock([]),
            create_scripted_mock([]),
        );
        let (barrier, caller) = (Barrier::new(2), std::thread::current().id());
        let job = create_job(move |_| {
            barrier.wait();
            if std::thread::current().id() == caller { explicit_job() } else { symbolic_job() }
        });
        run_race(&scheduler, &job)
    }

    fn return_true() -> JobResult {
        Ok(Box::new(true))
    }

    fn return_timeout() -> JobResult {
        Err(StopReason::Timeout.into())
    }

    #[test]
    fn falls_back_to_symbolic_engine_on_unsupported_model_or_memory_limit() {
        for result in [reject_query(), Err(StopReason::MemoryLimit(1))] {
            let explicit = create_mock(move |_| result.clone());
            let scheduler =
                create_scheduler(EngineChoice::Auto, explicit, create_scripted_mock([Ok(true)]));
            let outcome = scheduler.run_job(&create_reachability_job());
            assert_eq!(get_answer(outcome), ("symbolic", Ok(true)));
        }
    }

    #[test]
    fn chosen_engine_has_no_fallback() {
        let explicit = create_scripted_mock([reject_query()]);
        let scheduler = create_scheduler(EngineChoice::Sparse, explicit, create_scripted_mock([]));
        let outcome = scheduler.run_job(&create_reachability_job());
        assert_eq!(outcome.advice, Some(Advice::UsePortfolio));
        assert_eq!(get_answer(outcome), ("sparse", reject_query().map_err(JobError::from)));
    }

    #[test]
    fn explicit_graph_job_runs_on_custom_engine_only_if_it_is_sparse() {
        let create_custom = |name| EngineChoice::Other(name, create_scripted_mock([Ok(false)]));
        for (choice, expected) in [
            (EngineChoice::Symbolic, true),
            (create_custom("cluster"), true),
            (create_custom("sparse"), false),
        ] {
            let explicit = create_scripted_mock([Ok(true)]);
            let scheduler = create_scheduler(choice, explicit, create_scripted_mock([]));
            let job = EngineJob { kind: JobKind::ExplicitGraph, ..create_reachability_job() };
            assert_eq!(get_answer(scheduler.run_job(&job)), ("sparse", Ok(expected)));
        }
    }

    #[test]
    fn memory_limit_retries_only_if_engine_has_caches() {
        let stop = StopReason::MemoryLimit(1);
        let mock =
            create_scripted_mock([Err(stop.clone()), Ok(true), Err(stop.clone()), Ok(false)]);
        let instance_count = Arc::new(AtomicUsize::new(0));
        let counter = instance_count.clone();
        let explicit: Arc<EngineFactory> = Arc::new(move |model, budget| {
            counter.fetch_add(1, SeqCst);
            mock(model, budget)
        });
        let scheduler = create_scheduler(EngineChoice::Sparse, explicit, create_scripted_mock([]));
        for (expected, expected_count) in [(Err(stop.into()), 1), (Ok(true), 2), (Ok(false), 3)] {
            assert_eq!(get_answer(scheduler.run_job(&create_reachability_job())).1, expected);
            assert_eq!(instance_count.load(SeqCst), expected_count);
        }
    }

    #[test]
    fn each_engine_runs_again_alone_after_both_reach_memory_limit() {
        for expected_winner in ["sparse", "symbolic"] {
            let [sparse, symbolic] = ["sparse", "symbolic"].map(|name| {
                let stop = Err(StopReason::MemoryLimit(1));
                let retry = if name == expected_winner { Ok(true) } else { stop.clone() };
                create_scripted_mock([stop, retry])
            });
            let scheduler = create_scheduler(EngineChoice::Auto, sparse, symbolic);
            let outcome = run_race(&scheduler, &create_reachability_job());
            assert_eq!(get_answer(outcome), (expected_winner, Ok(true)));
        }
    }

    #[test]
    fn first_result_cancels_the_other_side() {
        for expected_winner in ["sparse", "symbolic"] {
            let barrier = Arc::new(Barrier::new(2));
            let loser = create_nonterminating_mock(barrier.clone());
            let winner = create_mock(move |_| {
                barrier.wait();
                Ok(true)
            });
            let (explicit, symbolic) =
                if expected_winner == "sparse" { (winner, loser) } else { (loser, winner) };
            let scheduler = create_scheduler(EngineChoice::Auto, explicit, symbolic);
            let outcome = run_race(&scheduler, &create_reachability_job());
            assert_eq!(get_answer(outcome), (expected_winner, Ok(true)));
        }
    }

    #[test]
    fn internal_error_of_either_side_overrides_the_answer_of_the_other() {
        let fail = || Err(JobError::Internal("invalid trace".into()));
        for outcome in [race_jobs(fail, return_true), race_jobs(return_true, fail)] {
            assert_eq!(get_answer(outcome).1, Err(JobError::Internal("invalid trace".into())));
        }
    }

    #[test]
    fn panic_of_the_symbolic_side_reaches_the_caller() {
        for explicit_job in [return_true, return_timeout] {
            let race = || race_jobs(|| panic!("invalid node"), explicit_job);
            let payload = catch_unwind(AssertUnwindSafe(race)).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"invalid node"));
        }
    }

    #[test]
    fn timeout_is_reported_rather_than_unsupported_model_of_the_other_side() {
        let outcome =
            race_jobs(|| Err(StopReason::Unsupported("too wide".into()).into()), return_timeout);
        assert_eq!(get_answer(outcome).1, Err(StopReason::Timeout.into()));
    }
}
