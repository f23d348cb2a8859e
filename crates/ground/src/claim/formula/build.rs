//! Constructors of formulas, which merge adjacent state predicates into one.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Expr, Formula, FormulaErrors, Operator, Predicate, RuntimeError};
use stabcheck_source::Span;

use super::FormulaRef;
use crate::claim::predicate::{build_conjunction, build_leaf_clause};
use crate::eval::deduplicate_errors;
use crate::value::Junction;

pub fn build_node(operator: Operator, span: Span) -> FormulaRef {
    Arc::new(Formula { operator, span, bindings: Vec::new() })
}

pub fn build_state_formula(expr: Expr, span: Span) -> FormulaRef {
    build_node(Operator::State(Predicate::from_expr(expr, span)), span)
}

/// Returns an operand that raises `error_conditions` and does not affect the value of a `junction`.
pub fn build_error_operand(
    junction: Junction,
    error_conditions: Vec<RuntimeError>,
    span: Span,
) -> FormulaRef {
    let clause = build_leaf_clause(Expr::from_bool(junction.identity()), span);
    build_node(Operator::State(Predicate { clause, error_conditions }), span)
}

fn as_state(formula: &FormulaRef) -> Option<&Predicate> {
    if let Operator::State(predicate) = &formula.operator { Some(predicate) } else { None }
}

/// Returns a necessary condition on the current state for `formula` to evaluate to `truth`. Only
/// the top-level state predicates of `formula` are considered.
pub fn derive_state_condition(formula: &FormulaRef, truth: bool) -> Expr {
    let get_state_condition = |part: &FormulaRef| {
        as_state(part)
            .map(|predicate| if truth { predicate.expr().clone() } else { predicate.expr().not() })
    };
    match (&formula.operator, truth) {
        (Operator::And(parts), true) | (Operator::Or(parts), false) => {
            Expr::all(parts.iter().filter_map(get_state_condition))
        }
        (Operator::Not(operand), _) => derive_state_condition(operand, !truth),
        _ => get_state_condition(formula).unwrap_or(Expr::from_bool(true)),
    }
}

pub fn negate_formula(formula: FormulaRef, span: Span) -> FormulaRef {
    let Some(predicate) = as_state(&formula) else {
        return build_node(Operator::Not(formula), span);
    };
    let clause = build_leaf_clause(predicate.expr().not(), span);
    build_node(
        Operator::State(Predicate { clause, error_conditions: predicate.error_conditions.clone() }),
        span,
    )
}

pub fn build_if_then_else(
    condition: FormulaRef,
    a: FormulaRef,
    b: FormulaRef,
    span: Span,
) -> FormulaRef {
    let otherwise = build_junction(Junction::Or, vec![condition.clone(), b], span);
    build_junction(
        Junction::And,
        vec![
            build_junction(Junction::Or, vec![negate_formula(condition, span), a], span),
            otherwise,
        ],
        span,
    )
}

/// Builds a `junction` of `parts`. Its state predicates are merged into the first operand.
pub fn build_junction(junction: Junction, parts: Vec<FormulaRef>, span: Span) -> FormulaRef {
    let identity = junction.identity();
    let (state_parts, mut temporal_parts): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|operand| as_state(operand).is_some());
    let runtime_errors = state_parts
        .iter()
        .filter_map(as_state)
        .flat_map(|predicate| predicate.error_conditions.clone());
    let mut runtime_errors = runtime_errors.collect_vec();
    let clauses = state_parts.iter().filter_map(|part| {
        let mut clause = as_state(part)?.clause.clone();
        clause.bindings.splice(0..0, part.bindings.iter().cloned());
        (clause.expr.as_constant() != Some(identity.into())).then_some(clause)
    });
    let clause = match clauses.exactly_one() {
        Ok(only) => only,
        Err(clauses) if junction == Junction::And => build_conjunction(clauses.collect(), span),
        Err(clauses) => build_leaf_clause(Expr::any(clauses.map(|clause| clause.expr)), span),
    };
    let constant = clause.expr.as_constant().map(|value| value != 0);
    if constant == Some(!identity) {
        // The values of the other operands do not matter, but their errors do.
        let removed = build_node(Operator::And(std::mem::take(&mut temporal_parts)), span);
        let FormulaErrors { initial, reachable } = removed.collect_errors();
        runtime_errors.extend(initial);
        if !reachable.is_empty() {
            let operand = build_error_operand(junction, deduplicate_errors(reachable), span);
            temporal_parts.push(build_node(Operator::Always(operand), span));
        }
    }
    let runtime_errors = deduplicate_errors(runtime_errors);
    if constant != Some(identity) || !runtime_errors.is_empty() || temporal_parts.is_empty() {
        let span = clause.span;
        temporal_parts.insert(
            0,
            build_node(
                Operator::State(Predicate { clause, error_conditions: runtime_errors }),
                span,
            ),
        );
    }
    match temporal_parts.len() {
        1 => temporal_parts.remove(0),
        _ => build_node(
            match junction {
                Junction::And => Operator::And(temporal_parts),
                Junction::Or => Operator::Or(temporal_parts),
            },
            span,
        ),
    }
}
