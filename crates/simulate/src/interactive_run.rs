//! A computation whose steps the user selects and can undo. It runs on the interpreter.

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_engine::Budget;
use stabcheck_model::{Choice, Model, Predicate, Property, RuntimeError, State, Step};
use stabcheck_results::Failure;
use stabcheck_topology::ProcessId;

use crate::execution::MAX_DRAW_COUNT;
use crate::monitor::{get_violation_kind, list_invariants};
use crate::observer::iter_evaluated_predicates;
use crate::{Execution, Simulation, SimulationError};

/// A computation whose steps the user selects.
pub struct InteractiveRun<'a> {
    simulation: &'a Simulation<'a>,
    error_conditions: Vec<RuntimeError>,
    rng: Rng,
    /// One trace from the start state, and one from each later corruption. Never empty.
    segments: Vec<Trace>,
}

impl<'a> InteractiveRun<'a> {
    /// Starts in the start state of the first run of `simulation`.
    pub fn new(simulation: &'a Simulation, budget: &Budget) -> Result<Self, SimulationError> {
        let (start, rng) = simulation.draw_start_state(0, budget)?;
        let error_conditions = simulation.compiled_model.model.collect_error_conditions();
        let mut run = Self { simulation, error_conditions, rng, segments: Vec::new() };
        run.restart_from(start);
        Ok(run)
    }

    /// Returns the simulated model.
    pub fn get_model(&self) -> &'a Model {
        self.simulation.compiled_model.model
    }

    /// Returns the trace since the start or the last corruption.
    pub fn get_trace(&self) -> &Trace {
        self.segments.last().expect("`segments` is never empty")
    }

    /// Returns the first runtime error in the current state. A state with one has no next step.
    pub fn find_runtime_error(&self) -> Option<&RuntimeError> {
        let predicate_errors = iter_evaluated_predicates(self.simulation.observer.plan)
            .flat_map(|predicate| &predicate.error_conditions);
        let active_invariants = self
            .simulation
            .observer
            .plan
            .properties
            .iter()
            .flat_map(|property| self.iter_active_invariants(property));
        let error_conditions = self
            .error_conditions
            .iter()
            .chain(predicate_errors)
            .chain(active_invariants.flat_map(|invariant| &invariant.error_conditions));
        RuntimeError::find_first_raised(error_conditions, self.get_trace().last())
    }

    /// Returns every enabled move in the current state.
    pub fn list_choices(&self) -> Vec<Choice> {
        let (model, state) = (self.get_model(), self.get_trace().last());
        let is_error_free = self.is_error_free();
        let actions = model.action_ids().filter(|_| is_error_free);
        actions.flat_map(|action| model.iterate_choices(action, state)).collect()
    }

    fn is_error_free(&self) -> bool {
        self.find_runtime_error().is_none()
    }

    /// Returns the properties with an active invariant that is false in the current state.
    pub fn list_violations(&self) -> Vec<(&'a Property, Failure)> {
        let find_violation = |property: &'a Property| {
            let trace = self.get_trace();
            let violated = self
                .iter_active_invariants(property)
                .find(|invariant| !invariant.expr().holds_in(trace.last()))?;
            let failure = Failure::new(get_violation_kind(&property.claim), trace.clone());
            Some((property, failure.with_blame(&violated.clause, trace.steps.len())))
        };
        self.simulation.observer.plan.properties.iter().filter_map(find_violation).collect()
    }

    /// Returns the invariants of `property` whose source predicate has held in the current trace.
    fn iter_active_invariants(
        &self,
        property: &'a Property,
    ) -> impl Iterator<Item = &'a Predicate> {
        let has_held = |from: &Predicate| {
            self.get_trace().states.iter().any(|state| from.expr().holds_in(state))
        };
        list_invariants(&property.claim)
            .into_iter()
            .filter(move |invariant| has_held(invariant.source))
            .map(|invariant| invariant.predicate)
    }

    /// Takes `choices` as one step if the daemon allows that step, and returns whether it does.
    pub fn take_step(&mut self, choices: impl IntoIterator<Item = Choice>) -> bool {
        let step = Step(choices.into_iter().sorted().collect());
        let (model, state) = (self.get_model(), self.get_trace().last());
        let is_allowed = self.is_error_free() && model.allows_step(state, &step);
        if is_allowed {
            let next = model.apply_step(state, &step);
            let trace = self.segments.last_mut().expect("`segments` is never empty");
            trace.states.push(next);
            trace.steps.push(step);
        }
        is_allowed
    }

    /// Takes a random step, and returns whether a step was possible.
    pub fn take_random_step(&mut self) -> Result<bool, SimulationError> {
        let mut execution =
            Execution::new(&self.simulation.compiled_model, self.get_trace().last());
        let has_step = self.is_error_free() && execution.take_step(&mut self.rng).is_ok();
        if has_step && !self.take_step(execution.get_last_step().0) {
            return Err(SimulationError::Internal(
                "the interpreter rejects a simulated step".into(),
            ));
        }
        Ok(has_step)
    }

    /// Assigns random values to the non-input variables of `process`, and returns whether it found
    /// values that satisfy the constraint.
    pub fn corrupt_process(&mut self, process: ProcessId) -> bool {
        (0..MAX_DRAW_COUNT).any(|_| {
            let mut state = self.get_trace().last().clone();
            let compiled_model = &self.simulation.compiled_model;
            for &first_id in &compiled_model.corruptible_variables[process.index()] {
                let variable = compiled_model.model.get_declared_variable(first_id);
                variable.sample_value(&mut self.rng, |id, code| state[id] = code);
            }
            self.restart_from(state)
        })
    }

    /// Starts a new computation in `state`, as after a transient fault, if `state` satisfies the
    /// constraint. Returns whether it does.
    pub fn restart_from(&mut self, state: State) -> bool {
        let is_entered = self.get_model().constraint.expr().holds_in(&state);
        self.segments.extend(is_entered.then(|| Trace {
            states: vec![state],
            steps: Vec::new(),
            loop_start: None,
        }));
        is_entered
    }

    /// Undoes the last step or corruption, and returns whether there was one.
    pub fn undo_step(&mut self) -> bool {
        match &mut self.segments[..] {
            [.., last] if !last.steps.is_empty() => {
                last.states.pop();
                last.steps.pop().is_some()
            }
            [_] => false,
            _ => self.segments.pop().is_some(),
        }
    }
}
