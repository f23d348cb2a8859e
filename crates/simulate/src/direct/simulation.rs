//! Executes the runs of a plan on a [`DirectModel`], and confirms their findings on the ground model.

use std::sync::{Arc, OnceLock};

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_engine::Budget;
use stabcheck_model::{Choice, Model};
use stabcheck_results::{Failure, SimulationSummary, TailLocation};
use stabcheck_source::Span;

use super::DirectModel;
use super::execution::DirectExecution;
use crate::monitor::{Monitor, ProbeList};
use crate::monitored_run::{ErrorSource, MonitorViolation};
use crate::observer::Observer;
use crate::runner::{Backend, Runner, create_run_rng};
use crate::simulation::{build_runtime_error, create_unconfirmed_error, validate_tail};
use crate::{SimulationError, SimulationPlan};

/// Grounds the model and the plan of a direct simulation. Returns `None` if they exceed a limit.
pub type GroundProvider<'a> = dyn Fn() -> Option<(Arc<Model>, SimulationPlan)> + Sync + 'a;

/// A simulation that grounds the model only to report a violation or a runtime error.
pub struct DirectSimulation<'a> {
    model: &'a DirectModel,
    observer: Observer<'a>,
    probes: ProbeList,
    provide_ground: &'a GroundProvider<'a>,
    ground: OnceLock<Option<(Arc<Model>, SimulationPlan)>>,
}

impl<'a> DirectSimulation<'a> {
    /// The predicates and the properties of `plan` must be from the compiler of `model`, and `plan`
    /// must have no `delay_actions`.
    pub fn new(
        model: &'a DirectModel,
        plan: &'a SimulationPlan,
        provide_ground: &'a GroundProvider<'a>,
    ) -> Self {
        let (observer, probes) = Observer::new(&model.header, plan);
        Self { model, observer, probes, provide_ground, ground: OnceLock::new() }
    }

    /// Executes all runs. Their steps are recorded in `budget` as the progress in states.
    pub fn run_all(&self, budget: &Budget) -> Result<SimulationSummary, SimulationError> {
        Runner { observer: &self.observer, backend: self }.run_all(budget)
    }

    /// Returns the ground model, if a finding has needed it.
    pub fn into_ground_model(self) -> Option<Arc<Model>> {
        self.ground.into_inner().flatten().map(|(model, _)| model)
    }

    /// Returns the observer of the ground model, and sets the move indices of `tail` to that model's.
    fn ground_tail(&self, tail: &mut Trace) -> Option<Observer<'_>> {
        let (model, plan) = self.ground.get_or_init(self.provide_ground).as_ref()?;
        resolve_move_indices(model, tail);
        Some(Observer::new(model, plan).0)
    }
}

/// Sets each move index of `trace` to that of a move of `model` with the same effect, if there is one.
pub(super) fn resolve_move_indices(model: &Model, trace: &mut Trace) {
    for (step, (state, next)) in trace.steps.iter_mut().zip(trace.states.iter().tuple_windows()) {
        for choice in &mut step.0 {
            let variables = model[choice.action].collect_written_variables();
            let has_same_effect = |&candidate: &Choice| {
                let writes = &model.get_move(candidate).writes;
                variables.iter().all(|&id| {
                    let write = writes.iter().find(|write| write.variable == id);
                    write.map_or(state[id], |write| write.evaluate_code(state)) == next[id]
                })
            };
            *choice = model
                .iterate_choices(choice.action, state)
                .find(has_same_effect)
                .unwrap_or(*choice);
        }
    }
}

fn create_untraced_error(
    message: String,
    span: Span,
    tail: &Trace,
    location: TailLocation,
) -> SimulationError {
    let step_count = location.step_offset + tail.steps.len() as u64;
    SimulationError::Untraced { message, span, run_number: location.run_number, step_count }
}

/// Returns the monitors of the ground model that may correspond to the direct one at `index`.
///
/// Grounding may remove the first monitor of a property, if its source is constant, and may split
/// the last, if it is an invariant. So monitors are matched from the end.
fn iter_matching_monitors<'o>(
    direct: &Observer,
    ground: &'o Observer,
    index: usize,
) -> impl Iterator<Item = (usize, &'o Monitor<'o>)> {
    let property_index = direct.monitors[index].property_index;
    let has_property = move |monitor: &Monitor| monitor.property_index == property_index;
    let later_count =
        direct.monitors[index + 1..].iter().filter(|monitor| has_property(monitor)).count();
    ground
        .monitors
        .iter()
        .enumerate()
        .rev()
        .filter(move |(_, monitor)| has_property(monitor))
        .skip(later_count)
}

impl Backend for DirectSimulation<'_> {
    type Computation<'s>
        = DirectExecution<'s>
    where
        Self: 's;

    fn estimate_run_bytes(&self) -> u64 {
        DirectExecution::estimate_bytes(self.model)
    }

    fn start_computation(
        &self,
        run_index: u64,
        _: &Budget,
    ) -> Result<(DirectExecution<'_>, Rng), SimulationError> {
        let plan = self.observer.plan;
        let mut rng = create_run_rng(plan.seed, run_index);
        // A thread that waits for parallel tasks could start another run, whose memory is not reserved.
        let is_parallel = plan.run_count <= rayon::current_num_threads() as u64;
        Ok((DirectExecution::new(self.model, &self.probes.0, is_parallel, &mut rng), rng))
    }

    fn confirm_violation(
        &self,
        violation: MonitorViolation,
        mut tail: Trace,
        location: TailLocation,
    ) -> Result<Failure, SimulationError> {
        let Some(ground) = self.ground_tail(&mut tail) else {
            let property_index = self.observer.monitors[violation.monitor_index].property_index;
            let property = &self.observer.plan.properties[property_index];
            let message = format!("`{}` fails", property.name);
            return Err(create_untraced_error(message, property.span, &tail, location));
        };
        validate_tail(ground.model, &tail)?;
        iter_matching_monitors(&self.observer, &ground, violation.monitor_index)
            .find_map(|(_, monitor)| monitor.confirm_failure(violation.kind, tail.clone()))
            .ok_or_else(|| create_unconfirmed_error("a violation"))
    }

    fn confirm_runtime_error(
        &self,
        execution: &DirectExecution,
        source: &ErrorSource,
        mut tail: Trace,
        location: TailLocation,
    ) -> SimulationError {
        let Some(ground) = self.ground_tail(&mut tail) else {
            let (span, message) = match execution.action_error {
                Some(site) => self.model.error_sites[usize::from(site.0)].clone(),
                None => match self.observer.find_runtime_error(source, &execution.outcomes) {
                    Some(error) => (error.span, error.message),
                    None => return create_unconfirmed_error("a runtime error"),
                },
            };
            return create_untraced_error(message, span, &tail, location);
        };
        let runtime_error = match *source {
            ErrorSource::Monitor(index) => iter_matching_monitors(&self.observer, &ground, index)
                .find_map(|(index, _)| {
                    ground.find_runtime_error(&ErrorSource::Monitor(index), tail.last())
                }),
            _ => ground.find_runtime_error(source, tail.last()),
        };
        build_runtime_error(ground.model, runtime_error, tail, location)
    }
}
