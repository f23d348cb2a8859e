//! Grounds predicates, with the tree of conjuncts from which a report names the false one.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_lang::tree::{self, Binder, Builtin, ExprKind, Quantifier};
use stabcheck_model::{Binding, Clause, Expr, Predicate};
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use crate::Result;
use crate::eval::{BinderMember, CallKey, Evaluator};

/// Grounds `expr`, a predicate that may be evaluated in any state.
pub fn ground_predicate(evaluator: &mut Evaluator, expr: &tree::Expr) -> Result<Predicate> {
    ground_predicate_under(evaluator, expr, &Expr::from_bool(true))
}

/// Grounds `expr`, a predicate that is evaluated only where `path_condition` holds.
pub(super) fn ground_predicate_under(
    evaluator: &mut Evaluator,
    expr: &tree::Expr,
    path_condition: &Expr,
) -> Result<Predicate> {
    let (clause, error_conditions) = evaluator
        .capture_runtime_errors(path_condition, |evaluator| {
            ClauseGrounder::default().ground_clause(evaluator, expr)
        })?;
    Ok(Predicate { clause, error_conditions })
}

/// Builds the clause tree of one predicate.
#[derive(Default)]
struct ClauseGrounder {
    /// The calls that already have a subtree.
    expanded_calls: FxHashSet<CallKey>,
}

impl ClauseGrounder {
    fn ground_clause(&mut self, evaluator: &mut Evaluator, expr: &tree::Expr) -> Result<Clause> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::And(operands) => {
                let mut parts: Vec<Clause> = Vec::new();
                for operand in operands {
                    let build_path_condition =
                        || Expr::all(parts.iter().map(|part| part.expr.clone()));
                    parts.push(
                        evaluator.with_lazy_path_condition(build_path_condition, |evaluator| {
                            self.ground_clause(evaluator, operand)
                        })?,
                    );
                    if parts[parts.len() - 1].expr.is_false() {
                        break;
                    }
                }
                Ok(build_conjunction(parts, span))
            }
            ExprKind::Quantified(Quantifier::Forall, binder, body) => {
                ground_forall_clause(evaluator, binder, body, span, |evaluator| {
                    self.ground_clause(evaluator, body)
                })
            }
            ExprKind::Not(operand)
                if let ExprKind::Quantified(Quantifier::Exists, binder, body) = &operand.kind =>
            {
                // The span of a clause must cover text that is false, so each part has the span of
                // the whole negation, with the witness as its binding.
                ground_forall_clause(evaluator, binder, body, span, |evaluator| {
                    Ok(build_leaf_clause(evaluator.evaluate_scalar(body)?.not(), span))
                })
            }
            ExprKind::Call(id, arguments) => {
                let def = &evaluator.environment().spec.defs[id.0];
                let call = evaluator.prepare_call(def, None, arguments)?;
                // A second expansion of `call` adds no conjunct, and could make the tree exponential.
                if !self.expanded_calls.insert(call.clone()) {
                    let value = evaluator.evaluate_call(call, &def.body, span)?;
                    return Ok(build_leaf_clause(value.into_scalar(), span));
                }
                let body = evaluator.log_call(&call, span, |evaluator| {
                    evaluator.with_call_scope(&call, |evaluator| {
                        self.ground_clause(evaluator, &def.body)
                    })
                })?;
                Ok(Clause {
                    name: Some(def.name.text.as_str().into()),
                    ..build_conjunction(vec![body], span)
                })
            }
            _ => Ok(build_leaf_clause(evaluator.evaluate_scalar(expr)?, span)),
        }
    }
}

fn ground_forall_clause(
    evaluator: &mut Evaluator,
    binder: &Binder,
    body: &tree::Expr,
    span: Span,
    mut ground_body: impl FnMut(&mut Evaluator) -> Result<Clause>,
) -> Result<Clause> {
    let bind_member = |(member, clause): (BinderMember, Clause)| {
        let mut clause = match member.condition.is_true() {
            true => clause,
            false => build_leaf_clause(member.condition.implies(&clause.expr), clause.span),
        };
        clause.bindings.insert(0, build_binding(binder, &member));
        clause
    };
    let bodies = evaluator
        .map_quantified_members(binder, Some(body), |evaluator, _| ground_body(evaluator))?;
    Ok(build_conjunction(bodies.into_iter().map(bind_member).collect(), span))
}

pub(super) fn build_leaf_clause(expr: Expr, span: Span) -> Clause {
    Predicate::from_expr(expr, span).clause
}

pub(super) fn build_conjunction(mut parts: Vec<Clause>, span: Span) -> Clause {
    parts.retain(|part| !part.expr.is_true());
    let expr = Expr::all(parts.iter().map(|part| part.expr.clone()));
    Clause { parts, ..build_leaf_clause(expr, span) }
}

pub(super) fn build_binding(binder: &Binder, member: &BinderMember) -> Binding {
    let (first, numbers) =
        (&binder.local.name.text, [member.value].into_iter().chain(member.second));
    let (pattern, value) = match &binder.second {
        Some(second) => (
            format!("({first}, {})", second.name.text),
            format!("({})", numbers.clone().format(", ")),
        ),
        None => (first.clone(), member.sort.to_value(member.value).to_string()),
    };
    let is_over_processes = matches!(
        binder.set.kind,
        ExprKind::Builtin(
            Builtin::Procs | Builtin::Nbrs | Builtin::InNbrs | Builtin::OutNbrs | Builtin::Links,
            _
        )
    );
    let processes = numbers.filter(|_| is_over_processes).map(|number| ProcessId(number as u32));
    Binding { pattern: pattern.into(), value, processes: processes.collect() }
}
