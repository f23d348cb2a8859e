//! Grounds temporal and knowledge formulas.
//!
//! A formula is grounded under a *path condition* on the current state: the condition under which
//! the enclosing Boolean operators, up to the nearest temporal or knowledge operator, evaluate it.
//! Its runtime errors are raised only where the path condition holds.

mod build;
mod knowledge;
mod primes;

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{
    self, BinaryOp, Binder, ExprKind, KnowledgeKind, LocalId, Place, Quantifier, TemporalOp,
};
use stabcheck_model::{ActionId, Expr, Formula, GroupKnowledge, Operator, Predicate, RuntimeError};
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

pub use build::build_state_formula;
pub use primes::{evaluate_primed, mark_step_predicates};

use super::predicate::{build_binding, ground_predicate_under};
use crate::Result;
use crate::eval::Evaluator;
use crate::value::{Cases, Junction, PartialValue, SharedFormula};
use build::{
    build_error_operand, build_if_then_else, build_junction, build_node, derive_state_condition,
    negate_formula,
};
use knowledge::{evaluate_group, ground_view};

type FormulaRef = Arc<Formula>;

/// An operand of a junction.
enum Operand<'a> {
    Positive(&'a tree::Expr),
    /// The left side of `=>`, which is negated and logged.
    Premise(&'a tree::Expr),
}

/// Grounds formulas in the current scope of an evaluator.
pub struct FormulaGrounder<'e, 'w> {
    evaluator: &'e mut Evaluator<'w>,
}

impl<'e, 'w> FormulaGrounder<'e, 'w> {
    pub fn new(evaluator: &'e mut Evaluator<'w>) -> Self {
        Self { evaluator }
    }

    /// Grounds `expr`, which is evaluated only where `path_condition` holds.
    pub fn ground_formula(
        &mut self,
        expr: &tree::Expr,
        path_condition: &Expr,
    ) -> Result<FormulaRef> {
        let span = expr.span;
        self.evaluator.charge_steps(1, span)?;
        if !self.evaluator.is_temporal(expr) {
            return self.ground_state_formula(expr, path_condition);
        }
        match &expr.kind {
            ExprKind::Not(operand) => {
                Ok(negate_formula(self.ground_formula(operand, path_condition)?, span))
            }
            ExprKind::And(operands) => {
                let operands = operands.iter().map(Operand::Positive);
                self.ground_junction(Junction::And, operands, path_condition, span)
            }
            ExprKind::Or(operands) => {
                let operands = operands.iter().map(Operand::Positive);
                self.ground_junction(Junction::Or, operands, path_condition, span)
            }
            ExprKind::Binary(BinaryOp::Implies, a, b) => {
                let operands = [Operand::Premise(a), Operand::Positive(b)];
                self.ground_junction(Junction::Or, operands, path_condition, span)
            }
            ExprKind::Binary(BinaryOp::Iff, a, b) => {
                let a = self.ground_formula(a, path_condition)?;
                let b = self.ground_formula(b, path_condition)?;
                Ok(build_if_then_else(a, b.clone(), negate_formula(b, span), span))
            }
            ExprKind::Binary(op, a, b) => self.ground_temporal_binary(*op, a, b, span),
            ExprKind::If(condition, a, b) => {
                let condition = self.ground_formula(condition, path_condition)?;
                let mut ground_branch = |branch, branch_condition: Expr| {
                    if branch_condition.is_false() {
                        return Ok(build_state_formula(branch_condition, span));
                    }
                    self.ground_formula(branch, &path_condition.and(&branch_condition))
                };
                let a = ground_branch(a, derive_state_condition(&condition, true))?;
                let b = ground_branch(b, derive_state_condition(&condition, false))?;
                Ok(build_if_then_else(condition, a, b, span))
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                let junction =
                    if *quantifier == Quantifier::Forall { Junction::And } else { Junction::Or };
                self.ground_quantifier(junction, binder, body, path_condition, span)
            }
            ExprKind::Temporal(op, operand) => {
                let build_operator = match op {
                    TemporalOp::Always => Operator::Always,
                    TemporalOp::Eventually => Operator::Eventually,
                    TemporalOp::Next => Operator::Next,
                    TemporalOp::Previous => Operator::Previous,
                    TemporalOp::Once => Operator::Once,
                };
                Ok(build_node(build_operator(self.ground_temporal_operand(operand)?), span))
            }
            ExprKind::Taken(reference) => self.ground_cases(
                path_condition,
                span,
                |evaluator| evaluator.resolve_action_ref(reference, span),
                |_, instances, _| {
                    let actions = instances.into_iter().map(ActionId::new).collect();
                    Ok(build_node(Operator::Taken(actions), span))
                },
            ),
            ExprKind::Knows(kind, knower, fact) => {
                self.ground_knows(*kind, knower, fact, path_condition, span)
            }
            ExprKind::Local(id) => self.ground_argument_use(*id, path_condition),
            ExprKind::Call(id, arguments) => {
                let def = &self.evaluator.environment().spec.defs[id.0];
                let call = self.evaluator.prepare_call(def, None, arguments)?;
                self.evaluator.ground_formula_call(&call, &def.body, path_condition, span)
            }
            ExprKind::Read(place) => self.ground_member_call(expr, place, path_condition),
            _ => unreachable!("no other kind of expression is temporal"),
        }
    }

    /// Grounds `expr`, which may be evaluated in every reachable state: an operand of a temporal or
    /// knowledge operator, or an argument of a `def`.
    pub fn ground_temporal_operand(&mut self, expr: &tree::Expr) -> Result<FormulaRef> {
        self.evaluator.log_temporal_operand(|evaluator| {
            FormulaGrounder::new(evaluator).ground_formula(expr, &Expr::from_bool(true))
        })
    }

    fn ground_state_formula(
        &mut self,
        expr: &tree::Expr,
        path_condition: &Expr,
    ) -> Result<FormulaRef> {
        let predicate = ground_predicate_under(self.evaluator, expr, path_condition)?;
        Ok(build_node(Operator::State(predicate), expr.span))
    }

    fn ground_temporal_binary(
        &mut self,
        op: BinaryOp,
        left: &tree::Expr,
        right: &tree::Expr,
        span: Span,
    ) -> Result<FormulaRef> {
        let (a, b) = (self.ground_temporal_operand(left)?, self.ground_temporal_operand(right)?);
        let operator = match op {
            BinaryOp::Until => Operator::Until(a, b),
            BinaryOp::Unless => Operator::Unless(a, b),
            BinaryOp::Since => Operator::Since(a, b),
            BinaryOp::Leadsto => {
                let negated_premise = self.evaluator.log_temporal_operand(|evaluator| {
                    Ok(FormulaGrounder::new(evaluator).negate_premise(a, left.span))
                })?;
                let response = build_node(Operator::Eventually(b.clone()), b.span);
                Operator::Always(build_junction(
                    Junction::Or,
                    vec![negated_premise, response],
                    span,
                ))
            }
            _ => unreachable!("no other binary operator is temporal"),
        };
        Ok(build_node(operator, span))
    }

    /// Logs `premise`, the left side of `=>` or `leadsto`, and returns its negation.
    fn negate_premise(&mut self, premise: FormulaRef, span: Span) -> FormulaRef {
        self.evaluator.log_premise(span, &premise);
        negate_formula(premise, span)
    }

    /// Grounds a `junction` of `operands`, which is evaluated from left to right and short-circuits.
    fn ground_junction<'a>(
        &mut self,
        junction: Junction,
        operands: impl IntoIterator<Item = Operand<'a>>,
        path_condition: &Expr,
        span: Span,
    ) -> Result<FormulaRef> {
        let (mut path_condition, mut parts) = (path_condition.clone(), Vec::new());
        for operand in operands {
            let part = match operand {
                Operand::Positive(expr) => self.ground_formula(expr, &path_condition)?,
                Operand::Premise(expr) => {
                    let premise = self.ground_formula(expr, &path_condition)?;
                    self.negate_premise(premise, expr.span)
                }
            };
            let continuation_condition = derive_state_condition(&part, junction.identity());
            parts.push(part);
            if continuation_condition.is_false() {
                break;
            }
            self.evaluator.charge_steps(path_condition.conjuncts().len(), span)?;
            path_condition = path_condition.and(&continuation_condition);
        }
        Ok(build_junction(junction, parts, span))
    }

    /// Unrolls `forall` or `exists` into a `junction` over the members of `binder`.
    fn ground_quantifier(
        &mut self,
        junction: Junction,
        binder: &Binder,
        body: &tree::Expr,
        path_condition: &Expr,
        span: Span,
    ) -> Result<FormulaRef> {
        let (bodies, errors) =
            self.evaluator.capture_runtime_errors(path_condition, |evaluator| {
                evaluator.map_constant_members(binder, |evaluator, member| {
                    FormulaGrounder::new(evaluator)
                        .ground_formula(body, &path_condition.and(&member.condition))
                })
            })?;
        let mut parts = vec![build_error_operand(junction, errors, span)];
        for (member, body_formula) in bodies {
            let membership = match junction {
                Junction::And => member.condition.not(),
                Junction::Or => member.condition.clone(),
            };
            let operands = vec![build_state_formula(membership, binder.set.span), body_formula];
            let mut part =
                Arc::unwrap_or_clone(build_junction(junction.to_dual(), operands, body.span));
            part.bindings.insert(0, build_binding(binder, &member));
            parts.push(Arc::new(part));
        }
        Ok(build_junction(junction, parts, span))
    }

    /// Returns the formula of whichever case of `list_cases` applies in the current state.
    fn ground_cases<T>(
        &mut self,
        path_condition: &Expr,
        span: Span,
        list_cases: impl FnOnce(&mut Evaluator<'w>) -> Result<Cases<T>>,
        mut ground_case: impl FnMut(&mut Self, T, &Expr) -> Result<FormulaRef>,
    ) -> Result<FormulaRef> {
        let (cases, errors) = self.evaluator.capture_runtime_errors(path_condition, list_cases)?;
        let mut parts = vec![build_error_operand(Junction::Or, errors, span)];
        for (condition, case) in cases {
            let formula = ground_case(self, case, &path_condition.and(&condition))?;
            let operands = vec![build_state_formula(condition, span), formula];
            parts.push(build_junction(Junction::And, operands, span));
        }
        Ok(build_junction(Junction::Or, parts, span))
    }

    /// Grounds `expr`, which reads `place`: a member that is a temporal `def` at some processes.
    fn ground_member_call(
        &mut self,
        expr: &tree::Expr,
        place: &Place,
        path_condition: &Expr,
    ) -> Result<FormulaRef> {
        let owner = place.process.as_ref().expect("only a process's `def` can be temporal");
        self.ground_cases(
            path_condition,
            expr.span,
            |evaluator| evaluator.evaluate_processes(owner),
            |this, process, path_condition| {
                let Some(def) = this.evaluator.find_member_def(place, process)? else {
                    return this.ground_state_formula(expr, path_condition);
                };
                let call = this.evaluator.prepare_call(def, Some(process), &place.args)?;
                this.evaluator.ground_formula_call(&call, &def.body, path_condition, expr.span)
            },
        )
    }

    fn ground_knows(
        &mut self,
        kind: KnowledgeKind,
        knower: &tree::Expr,
        fact: &tree::Expr,
        path_condition: &Expr,
        span: Span,
    ) -> Result<FormulaRef> {
        let fact = self.ground_temporal_operand(fact)?;
        let group_knowledge = match kind {
            KnowledgeKind::Common => GroupKnowledge::Common,
            _ => GroupKnowledge::Distributed,
        };
        let build_knows = |this: &mut Self, group: &[ProcessId]| {
            let views = group.iter().map(|&process| ground_view(this.evaluator, process));
            Ok(build_node(
                Operator::Knows(group_knowledge, views.try_collect()?, fact.clone()),
                span,
            ))
        };
        if kind == KnowledgeKind::Process {
            return self.ground_cases(
                path_condition,
                span,
                |evaluator| evaluator.evaluate_processes(knower),
                |this, process, _| build_knows(this, &[process]),
            );
        }
        let group = evaluate_group(self.evaluator, knower)?;
        build_knows(self, &group)
    }

    /// Returns the formula that the parameter `id` is bound to, for a use under `path_condition`.
    fn ground_argument_use(&mut self, id: LocalId, path_condition: &Expr) -> Result<FormulaRef> {
        let Some(PartialValue::Formula(SharedFormula(argument))) =
            self.evaluator.find_local_value(id).cloned()
        else {
            unreachable!("only a name that is bound to a formula is temporal")
        };
        // An unchanged address lets a call that forwards the argument be memoized.
        if path_condition.is_true() || argument.collect_errors().initial.is_empty() {
            return Ok(argument);
        }
        self.restrict_errors(&argument, path_condition, &mut FxHashMap::default())
    }

    /// Returns `formula` with its runtime errors in the current state restricted to
    /// `path_condition`. `cache` memoizes the results by address.
    fn restrict_errors(
        &mut self,
        formula: &FormulaRef,
        path_condition: &Expr,
        cache: &mut FxHashMap<*const Formula, FormulaRef>,
    ) -> Result<FormulaRef> {
        if let Some(cached) = cache.get(&Arc::as_ptr(formula)) {
            return Ok(cached.clone());
        }
        self.evaluator.charge_steps(1, formula.span)?;
        let mut restrict_operand = |operand| self.restrict_errors(operand, path_condition, cache);
        let operator = match &formula.operator {
            Operator::And(operands) => {
                Operator::And(operands.iter().map(restrict_operand).try_collect()?)
            }
            Operator::Or(operands) => {
                Operator::Or(operands.iter().map(restrict_operand).try_collect()?)
            }
            Operator::Not(operand) => Operator::Not(restrict_operand(operand)?),
            Operator::State(Predicate { clause, error_conditions }) => {
                let record_errors = |evaluator: &mut Evaluator| {
                    for RuntimeError { condition, message, value, span } in error_conditions {
                        evaluator.record_runtime_error(
                            condition.clone(),
                            *span,
                            value.as_ref(),
                            || message.clone(),
                        );
                    }
                    Ok(())
                };
                let ((), error_conditions) =
                    self.evaluator.capture_runtime_errors(path_condition, record_errors)?;
                Operator::State(Predicate { clause: clause.clone(), error_conditions })
            }
            _ => return Ok(formula.clone()),
        };
        let bindings = formula.bindings.clone();
        let restricted = Arc::new(Formula { operator, span: formula.span, bindings });
        cache.insert(Arc::as_ptr(formula), restricted.clone());
        Ok(restricted)
    }
}
