//! Primed values, which read the next state.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_lang::tree;
use stabcheck_model::{Expr, Formula, Op, Operator, Predicate, RuntimeError};
use stabcheck_source::Span;

use super::FormulaRef;
use crate::eval::Evaluator;
use crate::value::PartialValue;
use crate::{Result, create_error};

/// Evaluates `operand'`, whose text is `span`.
pub fn evaluate_primed(
    evaluator: &mut Evaluator,
    operand: &tree::Expr,
    span: Span,
) -> Result<PartialValue> {
    let (variable_count, mut has_two_primes) = (evaluator.environment().slots.len(), false);
    let (value, errors) = evaluator.log_temporal_operand(|evaluator| {
        evaluator.capture_runtime_errors(&Expr::from_bool(true), |this| this.evaluate_expr(operand))
    })?;
    evaluator.charge_steps(value.count_parts(), span)?;
    let mut add_prime = |expr: &Expr| {
        has_two_primes |= expr.has_primed_variable(variable_count);
        expr.to_primed(variable_count)
    };
    for RuntimeError { condition, message, value, span } in errors {
        let (condition, value) = (add_prime(&condition), value.as_ref().map(&mut add_prime));
        evaluator.record_runtime_error(condition, span, value.as_ref(), || message);
    }
    let value = value.map_exprs(&mut add_prime);
    if has_two_primes {
        return Err(create_error("a primed value cannot be primed again", span).into());
    }
    Ok(value)
}

/// Turns each [`Operator::State`] of `formulas` that reads a primed variable into an
/// [`Operator::Step`]. Until then the two are not distinguished, so that they merge.
pub fn mark_step_predicates(formulas: Vec<&mut FormulaRef>, variable_count: usize) {
    let subformulas = Formula::collect_subformulas(formulas.iter().map(|formula| &***formula));
    let predicates = subformulas.into_iter().filter_map(|formula| match &formula.operator {
        Operator::State(predicate) => Some(predicate),
        _ => None,
    });
    let mut marker = StepMarker::default();
    for expr in Expr::collect_subexpressions(predicates.flat_map(iter_exprs)) {
        if matches!(expr.op(), Op::Variable { id, .. } if id.index() >= variable_count)
            || !marker.primed_exprs.is_empty()
                && expr.operands().iter().any(|operand| marker.primed_exprs.contains(operand))
        {
            marker.primed_exprs.insert(expr.clone());
        }
    }
    if !marker.primed_exprs.is_empty() {
        formulas.into_iter().for_each(|formula| marker.mark_formula(formula));
    }
}

fn iter_exprs(predicate: &Predicate) -> impl Iterator<Item = &Expr> {
    let errors = predicate.error_conditions.iter();
    errors.flat_map(|error| error.value.iter().chain([&error.condition])).chain([predicate.expr()])
}

#[derive(Default)]
struct StepMarker {
    primed_exprs: FxHashSet<Expr>,
    /// By address. Each entry has the original, which keeps its address in use, and the result.
    cache: FxHashMap<*const Formula, (FormulaRef, FormulaRef)>,
}

impl StepMarker {
    fn mark_formula(&mut self, formula: &mut FormulaRef) {
        if let Some((_, marked)) = self.cache.get(&Arc::as_ptr(formula)) {
            *formula = marked.clone();
            return;
        }
        let mut marked = Formula::clone(formula);
        match &marked.operator {
            Operator::State(predicate)
                if iter_exprs(predicate).any(|expr| self.primed_exprs.contains(expr)) =>
            {
                marked.operator = Operator::Step(predicate.clone());
            }
            _ => marked.operands_mut().into_iter().for_each(|operand| self.mark_formula(operand)),
        }
        let original = std::mem::replace(formula, Arc::new(marked));
        self.cache.insert(Arc::as_ptr(&original), (original, formula.clone()));
    }
}
