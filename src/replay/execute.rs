//! Executes the actions of a saved trace in a model that may have changed since.

use std::collections::HashMap;

use itertools::Itertools;
use stabcheck_budget::{Budget, EngineResult};
use stabcheck_certify::Trace;
use stabcheck_model::{
    ActionId, Choice, DeclaredVariable, Model, RuntimeError, State, Step, VarId,
};
use stabcheck_results::json::{StateRecord, TraceRecord};
use stabcheck_results::{Deviation, DeviationCause};

/// The result of executing a saved trace.
pub(super) struct TraceExecution {
    /// The longest executable prefix, or `None` if the first state is not one of the model's.
    pub trace: Option<Trace>,
    /// The first difference from the saved trace.
    pub deviation: Option<Deviation>,
}

/// Translates the names of a saved trace to the variables and actions of a model.
pub(super) struct TraceExecutor<'a> {
    model: &'a Model,
    /// Each declared variable, with its name.
    variables: Vec<(String, DeclaredVariable<'a>)>,
    action_ids: HashMap<String, ActionId>,
}

impl<'a> TraceExecutor<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            variables: model
                .iter_declared_variables()
                .map(|variable| (variable.to_string(), variable))
                .collect(),
            action_ids: model.action_ids().map(|id| (model[id].to_string(), id)).collect(),
        }
    }

    /// Returns the names of the model's variables that `saved` does not have. They start at their first values.
    pub fn list_new_variables(&self, saved: &TraceRecord) -> Vec<String> {
        let names = self.variables.iter().map(|(name, _)| name);
        names.filter(|&name| !saved.states[0].contains_key(name)).cloned().collect()
    }

    /// Executes the actions of `saved`. It continues after a step that now has a different successor,
    /// because the resulting trace may still be a counterexample.
    pub fn execute_trace(
        &self,
        saved: &TraceRecord,
        budget: &Budget,
    ) -> EngineResult<TraceExecution> {
        let start = match self.decode_state(&saved.states[0]) {
            Ok(start) => start,
            Err(cause) => {
                let deviation = Some(Deviation { step_number: 0, cause });
                return Ok(TraceExecution { trace: None, deviation });
            }
        };
        let runtime_errors = self.model.collect_error_conditions();
        let mut trace = Trace { states: vec![start], steps: Vec::new(), loop_start: None };
        let mut deviation = None;
        for (index, action_names) in saved.actions.iter().enumerate() {
            budget.check()?;
            let (state, expected) = (trace.last(), saved.get_successor(index));
            let to_deviation = |cause| Deviation { step_number: index + 1, cause };
            // A runtime error is an error of the spec only in a state that the property covers. The
            // new check decides that.
            let step = match RuntimeError::find_first_raised(&runtime_errors, state) {
                Some(error) => Err(DeviationCause::RuntimeError(error.message.to_string())),
                None => self.resolve_step(state, action_names, expected),
            };
            let step = match step {
                Ok(step) => step,
                Err(cause) => {
                    deviation.get_or_insert(to_deviation(cause));
                    return Ok(TraceExecution { trace: Some(trace), deviation });
                }
            };
            let successor = self.model.apply_step(state, &step);
            deviation =
                deviation.or_else(|| self.find_difference(&successor, expected).map(to_deviation));
            trace.states.push(successor);
            trace.steps.push(step);
        }
        match saved.loop_start {
            Some(start) if trace.states[start] == *trace.last() => {
                trace.states.pop();
                trace.loop_start = Some(start);
            }
            Some(_) => {
                let step_number = trace.steps.len();
                deviation
                    .get_or_insert(Deviation { step_number, cause: DeviationCause::OpenCycle });
            }
            None => {}
        }
        Ok(TraceExecution { trace: Some(trace), deviation })
    }

    fn decode_state(&self, saved: &StateRecord) -> Result<State, DeviationCause> {
        let mut state: State = self.model.variable_ids().map(|_| 0).collect();
        for (name, variable) in &self.variables {
            let Some(value) = saved.get(name) else { continue };
            let codes =
                value.to_codes(*variable).ok_or_else(|| DeviationCause::ValueOutsideDomain {
                    variable: name.clone(),
                    saved_value: value.to_string(),
                })?;
            variable.set_codes(&mut state, &codes);
        }
        Ok(state)
    }

    /// Returns the code of each scalar, or `None` if `saved` has no value of its variable's type.
    fn decode_known_codes(&self, saved: &StateRecord) -> Vec<Option<u32>> {
        let mut known_codes = vec![None; self.model.variables.len()];
        for (name, variable) in &self.variables {
            let codes = saved.get(name).and_then(|value| value.to_codes(*variable));
            for (id, code) in variable.scalar_ids().zip(codes.into_iter().flatten()) {
                known_codes[id.index()] = Some(code);
            }
        }
        known_codes
    }

    /// Returns the step of `action_names`. For each action it selects the move whose result has the
    /// smallest Hamming distance from `expected`.
    fn resolve_step(
        &self,
        state: &State,
        action_names: &[String],
        expected: &StateRecord,
    ) -> Result<Step, DeviationCause> {
        let model = self.model;
        let expected_codes = self.decode_known_codes(expected);
        let is_different = |id: VarId, code| {
            i64::from(expected_codes[id.index()].is_some_and(|expected| expected != code))
        };
        let compute_distance_change = |&choice: &Choice| -> i64 {
            let writes = model.get_move(choice).writes.iter();
            (writes.filter(|write| write.assignment_condition.holds_in(state)))
                .map(|write| {
                    let id = write.variable;
                    is_different(id, write.evaluate_code(state)) - is_different(id, state[id])
                })
                .sum()
        };
        let choices = action_names.iter().map(|name| {
            let action = self.action_ids.get(name);
            let &action = action.ok_or_else(|| DeviationCause::UnknownAction(name.clone()))?;
            let nearest = model.iterate_choices(action, state).min_by_key(compute_distance_change);
            nearest.ok_or_else(|| DeviationCause::DisabledAction(name.clone()))
        });
        match Step(choices.try_collect()?) {
            step if action_names.is_empty() && model.build_deadlock_predicate().holds_in(state) => {
                Ok(step)
            }
            _ if action_names.is_empty() => Err(DeviationCause::NotDeadlock),
            step if model.allows_step(state, &step) => Ok(step),
            step if model.without_constraint().allows_step(state, &step) => {
                Err(DeviationCause::CutStep)
            }
            _ => Err(DeviationCause::StepNotAllowed(model.daemon)),
        }
    }

    /// Finds the first variable whose value in `state` differs from that in `expected`.
    fn find_difference(&self, state: &State, expected: &StateRecord) -> Option<DeviationCause> {
        self.variables.iter().find_map(|(name, variable)| {
            let saved = expected.get(name)?;
            let saved_value = match saved.to_codes(*variable) {
                Some(codes) if codes == variable.get_codes(state) => return None,
                Some(codes) => variable.get_type().decode_value(&codes).to_string(),
                None => saved.to_string(),
            };
            let (variable, actual_value) = (name.clone(), variable.read_value(state));
            Some(DeviationCause::DifferentValue { variable, saved_value, actual_value })
        })
    }
}
