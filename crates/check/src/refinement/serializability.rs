//! `serializable`: each step of several processes has the result of a sequential order of its
//! actions.

use itertools::Itertools;
use stabcheck_model::{ActionId, Expr, Model, Predicate};
use stabcheck_results::{FailureNote, PropertyResult, QueryResult, ResultNote, SpecError};

use super::symbolic_step::{SymbolicEffect, SymbolicStep, list_symbolic_steps};
use super::{check_forbidden_steps, create_undecided_result};
use crate::portfolio::Portfolio;

/// Checks every step from the states that are reachable from `from`.
pub fn check_serializability(
    portfolio: &Portfolio,
    from: &Predicate,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let model = portfolio.model();
    let symbolic_steps = match list_symbolic_steps(model) {
        Ok(symbolic_steps) => symbolic_steps,
        Err(stop) => return Ok(create_undecided_result(stop)),
    };
    let mut forbidden = Vec::new();
    for symbolic_step in symbolic_steps {
        let actions = symbolic_step.step.0.iter().map(|choice| choice.action).collect_vec();
        if !has_conflict_free_order(model, actions.clone()) {
            match create_serialization_condition(
                portfolio,
                &actions,
                &SymbolicEffect::default(),
                &symbolic_step,
            ) {
                Ok(equal) => forbidden.push((symbolic_step, equal.not())),
                Err(stop) => return Ok(create_undecided_result(stop)),
            }
        }
    }
    let note = FailureNote::UnserializableStep;
    let mut result =
        check_forbidden_steps(portfolio, from, model.collect_error_conditions(), forbidden, note)?;
    if let Ok(property_result) = &mut result.value
        && model.get_scheduling_rules().is_interleaving()
    {
        property_result.note = Some(ResultNote::TriviallySerializable);
    }
    Ok(result)
}

/// Whether `actions` have an order in which no action writes a variable that a later one accesses.
fn has_conflict_free_order(model: &Model, mut actions: Vec<ActionId>) -> bool {
    let has_conflict = |a: ActionId, b: ActionId| {
        let support = model[b].compute_support();
        a != b
            && model[a]
                .collect_written_variables()
                .iter()
                .any(|variable| support.contains(variable))
    };
    while let Some(first) =
        actions.iter().position(|&a| !actions.iter().any(|&b| has_conflict(a, b)))
    {
        actions.remove(first);
    }
    actions.is_empty()
}

/// Returns the states in which `prefix_effect`, followed by some sequential order of `actions`, has
/// the same result as `symbolic_step`.
fn create_serialization_condition(
    portfolio: &Portfolio,
    actions: &[ActionId],
    prefix_effect: &SymbolicEffect,
    symbolic_step: &SymbolicStep,
) -> stabcheck_engine::EngineResult<Expr> {
    let model = portfolio.model();
    if actions.is_empty() {
        let written = prefix_effect.0.keys().merge(symbolic_step.effect.0.keys());
        return Ok(Expr::all(written.map(|&id| {
            prefix_effect
                .get_next_code(model, id)
                .equals(&symbolic_step.effect.get_next_code(model, id))
        })));
    }
    portfolio.check_budget()?;
    let mut orders = Vec::new();
    for &first in actions {
        let remaining = actions.iter().copied().filter(|&other| other != first).collect_vec();
        for action_move in &model[first].moves {
            let mut extended_effect = prefix_effect.clone();
            extended_effect.0.extend(
                action_move
                    .writes
                    .iter()
                    .map(|write| (write.variable, prefix_effect.substitute_into(&write.value))),
            );
            let is_applicable =
                prefix_effect.substitute_into(&model[first].build_move_condition(action_move));
            orders.push(is_applicable.and(&create_serialization_condition(
                portfolio,
                &remaining,
                &extended_effect,
                symbolic_step,
            )?));
        }
    }
    Ok(Expr::any(orders))
}
