//! The steps of the concrete and the abstract model, as expressions over the concrete state.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::EngineResult;
use stabcheck_model::{Abstraction, Expr, Model, RuntimeError, State, VarId};

use super::symbolic_step::{SymbolicEffect, SymbolicStep, list_symbolic_steps};

/// A concrete model, an abstract model, and the refinement mapping between them.
pub struct RefinementMapping {
    /// The concrete model.
    pub model: Arc<Model>,
    /// The abstract model and the mapping.
    pub abstraction: Arc<Abstraction>,
    /// Each concrete step, with its effect on the abstract variables.
    pub concrete_steps: Vec<(SymbolicStep, SymbolicEffect)>,
    /// Each abstract step, with the mapping substituted into its condition and its values.
    pub abstract_steps: Vec<SymbolicStep>,
}

/// Converts `expr` from an expression over the abstract state to one over the concrete state.
pub fn lift_expr(abstraction: &Abstraction, expr: &Expr) -> Expr {
    expr.substitute_variables(|variable| Some(abstraction.mapping[variable.index()].clone()))
}

impl RefinementMapping {
    pub fn new(model: &Arc<Model>, abstraction: &Arc<Abstraction>) -> EngineResult<Self> {
        let attach_abstract_effect = |symbolic_step: SymbolicStep| {
            let codes = abstraction.model.variable_ids().zip(&abstraction.mapping);
            let changed = codes.filter_map(|(id, code)| {
                Some((id, symbolic_step.effect.substitute_into(code)))
                    .filter(|(_, next_code)| next_code != code)
            });
            let effect = SymbolicEffect(changed.collect());
            (symbolic_step, effect)
        };
        let lift_step = |SymbolicStep { step, condition, effect }| {
            let values =
                effect.0.into_iter().map(|(id, value)| (id, lift_expr(abstraction, &value)));
            SymbolicStep {
                step,
                condition: lift_expr(abstraction, &condition),
                effect: SymbolicEffect(values.collect()),
            }
        };
        Ok(Self {
            concrete_steps: list_symbolic_steps(model)?
                .into_iter()
                .map(attach_abstract_effect)
                .collect(),
            // A constraint bounds a search, and does not forbid an abstract step.
            abstract_steps: list_symbolic_steps(&abstraction.model.without_constraint())?
                .into_iter()
                .map(lift_step)
                .collect(),
            model: model.clone(),
            abstraction: abstraction.clone(),
        })
    }

    /// Returns the runtime errors of both models and of the mapping.
    pub fn list_runtime_errors(&self) -> Vec<RuntimeError> {
        let lifted_errors =
            self.abstraction.model.collect_error_conditions().into_iter().map(|runtime_error| {
                RuntimeError {
                    condition: self.lift_expr(&runtime_error.condition),
                    value: runtime_error.value.as_ref().map(|value| self.lift_expr(value)),
                    ..runtime_error
                }
            });
        [
            self.model.collect_error_conditions(),
            self.abstraction.error_conditions.clone(),
            lifted_errors.collect(),
        ]
        .concat()
    }

    /// Calls [`lift_expr`] with this mapping.
    pub fn lift_expr(&self, expr: &Expr) -> Expr {
        lift_expr(&self.abstraction, expr)
    }

    /// Returns the concrete states that map to the same abstract state as `state`.
    pub fn create_same_image_predicate(&self, state: &State) -> Expr {
        Expr::all(
            self.abstraction.mapping.iter().map(|code| code.equals_constant(code.evaluate(state))),
        )
    }

    /// Returns the states in which `effect` does not change the abstract state.
    pub fn create_stutter_condition(&self, effect: &SymbolicEffect) -> Expr {
        self.create_agreement_condition(effect, &SymbolicEffect::default())
    }

    /// Returns the states in which `effect` changes the abstract state exactly as `abstract_step`
    /// does.
    pub fn create_match_condition(
        &self,
        effect: &SymbolicEffect,
        abstract_step: &SymbolicStep,
    ) -> Expr {
        if effect.0.keys().all(|variable| !abstract_step.effect.0.contains_key(variable)) {
            return Expr::from_bool(false);
        }
        Expr::all([
            abstract_step.condition.clone(),
            self.create_agreement_condition(effect, &abstract_step.effect),
            self.create_stutter_condition(effect).not(),
        ])
    }

    /// Returns the states in which `a` and `b` produce the same abstract state.
    fn create_agreement_condition(&self, a: &SymbolicEffect, b: &SymbolicEffect) -> Expr {
        let get_code = |effect: &SymbolicEffect, id: &VarId| {
            effect.0.get(id).unwrap_or(&self.abstraction.mapping[id.index()]).clone()
        };
        Expr::all(
            a.0.keys().merge(b.0.keys()).dedup().map(|id| get_code(a, id).equals(&get_code(b, id))),
        )
    }
}
