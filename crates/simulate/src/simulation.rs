//! The simulation of a ground model.

use fastrand::Rng;
use stabcheck_certify::Trace;
use stabcheck_engine::{Budget, EngineFactory, StopReason};
use stabcheck_model::{Model, RuntimeError, State};
use stabcheck_results::{Failure, SimulationSummary, TailLocation};
use stabcheck_source::Span;

use crate::monitored_run::{ErrorSource, MonitorViolation};
use crate::observer::Observer;
use crate::runner::{Backend, Runner, create_run_rng};
use crate::start_states::StartStateSampler;
use crate::{CompiledModel, Execution, SimulationPlan};

/// A plan, compiled for one model.
pub struct Simulation<'a> {
    pub(crate) observer: Observer<'a>,
    pub(crate) compiled_model: CompiledModel<'a>,
    sampler: StartStateSampler<'a>,
}

/// The reason why a simulation produced no summary.
#[derive(Clone, Debug)]
pub enum SimulationError {
    /// The spec has a runtime error in the last state of `tail`.
    RuntimeError {
        /// The runtime error.
        runtime_error: Box<RuntimeError>,
        /// The last steps before the error.
        tail: Trace,
        /// The position of `tail` in the simulation.
        location: TailLocation,
    },
    /// A direct simulation found a violation or a runtime error, and has no trace for it because the
    /// model cannot be grounded.
    Untraced {
        /// What was found.
        message: String,
        /// The source text of the property or of the failing operation.
        span: Span,
        /// The number of the run, from 1.
        run_number: u64,
        /// The number of steps of that run until the finding.
        step_count: u64,
    },
    /// No state satisfies the start predicate and the assumptions.
    NoStartState,
    /// A limit was reached before the first run started.
    Stopped(StopReason),
    /// A bug in the simulator: the interpreter does not confirm a result.
    Internal(String),
}

impl From<StopReason> for SimulationError {
    fn from(stop: StopReason) -> Self {
        Self::Stopped(stop)
    }
}

impl<'a> Simulation<'a> {
    /// Compiles `plan`, and decides whether it has a start state. `witness_engine` is used only if
    /// sampling and backtracking find none.
    pub fn new(
        model: &'a Model,
        plan: &'a SimulationPlan,
        budget: &Budget,
        witness_engine: &EngineFactory,
    ) -> Result<Self, SimulationError> {
        let (observer, probes) = Observer::new(model, plan);
        let (compiled_model, sampler) = rayon::join(
            || CompiledModel::new(model, &probes.0, budget),
            || {
                StartStateSampler::new(
                    model,
                    &model.assumption.expr().and(plan.start.expr()),
                    budget,
                    witness_engine,
                )
            },
        );
        // An error of the sampler takes precedence over a limit that compilation has reached.
        let (sampler, compiled_model) = (sampler?, compiled_model?);
        Ok(Self { observer, compiled_model, sampler })
    }

    /// Executes all runs. Their steps are recorded in `budget` as the progress in states.
    pub fn run_all(&self, budget: &Budget) -> Result<SimulationSummary, SimulationError> {
        Runner { observer: &self.observer, backend: self }.run_all(budget)
    }

    /// Returns the start state of run `run_index`, and the generator for its later choices.
    pub fn draw_start_state(
        &self,
        run_index: u64,
        budget: &Budget,
    ) -> Result<(State, Rng), SimulationError> {
        let mut rng = create_run_rng(self.observer.plan.seed, run_index);
        let state = self.sampler.draw_state(&mut rng, budget)?;
        let error_conditions = self
            .compiled_model
            .model
            .assumption
            .error_conditions
            .iter()
            .chain(&self.observer.plan.start.error_conditions);
        match RuntimeError::find_first_raised(error_conditions, &state) {
            None => Ok((state, rng)),
            Some(runtime_error) => Err(SimulationError::RuntimeError {
                runtime_error: Box::new(runtime_error.clone()),
                tail: Trace { states: vec![state], steps: Vec::new(), loop_start: None },
                location: TailLocation {
                    run_number: run_index + 1,
                    step_offset: 0,
                    is_after_burst: false,
                },
            }),
        }
    }
}

impl Backend for Simulation<'_> {
    type Computation<'s>
        = Execution<'s>
    where
        Self: 's;

    fn estimate_run_bytes(&self) -> u64 {
        // The enabled set and the round counter take about as much memory as the cells.
        2 * self.compiled_model.circuit.get_state_bytes()
    }

    fn start_computation(
        &self,
        run_index: u64,
        budget: &Budget,
    ) -> Result<(Execution<'_>, Rng), SimulationError> {
        let (start, rng) = self.draw_start_state(run_index, budget)?;
        Ok((Execution::new(&self.compiled_model, &start), rng))
    }

    fn confirm_violation(
        &self,
        violation: MonitorViolation,
        tail: Trace,
        _: TailLocation,
    ) -> Result<Failure, SimulationError> {
        validate_tail(self.observer.model, &tail)?;
        let failure =
            self.observer.monitors[violation.monitor_index].confirm_failure(violation.kind, tail);
        failure.ok_or_else(|| create_unconfirmed_error("a violation"))
    }

    fn confirm_runtime_error(
        &self,
        _: &Execution,
        source: &ErrorSource,
        tail: Trace,
        location: TailLocation,
    ) -> SimulationError {
        let runtime_error = self.observer.find_runtime_error(source, tail.last());
        build_runtime_error(self.observer.model, runtime_error, tail, location)
    }
}

pub(crate) fn validate_tail(model: &Model, tail: &Trace) -> Result<(), SimulationError> {
    tail.validate_steps(model).map_err(|mismatch| SimulationError::Internal(mismatch.to_string()))
}

pub(crate) fn create_unconfirmed_error(finding: &str) -> SimulationError {
    SimulationError::Internal(format!("the interpreter does not confirm {finding}"))
}

/// `runtime_error` is the error that the interpreter raises in the last state of `tail`, if any.
pub(crate) fn build_runtime_error(
    model: &Model,
    runtime_error: Option<RuntimeError>,
    tail: Trace,
    location: TailLocation,
) -> SimulationError {
    match (validate_tail(model, &tail), runtime_error) {
        (Err(error), _) => error,
        (Ok(()), Some(error)) => {
            SimulationError::RuntimeError { runtime_error: Box::new(error), tail, location }
        }
        (Ok(()), None) => create_unconfirmed_error("a runtime error"),
    }
}
