//! Evaluates each kind of expression.

use itertools::Itertools;
use stabcheck_lang::tree::{self, BinaryOp, Builtin, ExprKind};
use stabcheck_model::{Expr, Op};
use stabcheck_source::Span;

use super::structure::apply_set_op;
use super::{Evaluator, STEPS_PER_CASE, find_local};
use crate::claim::{evaluate_faults, evaluate_primed};
use crate::value::{Cases, GuardedSet, Junction, PartialValue, Sort, Table};
use crate::{Result, create_error};

impl Evaluator<'_> {
    pub(super) fn evaluate_by_kind(&mut self, expr: &tree::Expr) -> Result<PartialValue> {
        let (environment, span) = (self.environment, expr.span);
        Ok(match &expr.kind {
            ExprKind::Bool(value) => PartialValue::from_bool(Expr::from_bool(*value)),
            ExprKind::Int(value) => PartialValue::from_constant(*value, &Sort::Int),
            ExprKind::Nil => PartialValue::nil(),
            ExprKind::Enum(id, position) => {
                PartialValue::from_constant(*position as i64, &environment.enums[id.0])
            }
            ExprKind::Const(id) => match environment.constants.get(id.0) {
                Some(value) => value.clone(),
                None => Err(create_error("this constant is needed before it has a value", span))?,
            },
            ExprKind::Local(id) => {
                let value_with_effects = find_local(&self.frame.locals, *id)
                    .expect("the checker has resolved every name")
                    .clone();
                self.apply_effects(value_with_effects, span)?
            }
            ExprKind::This => {
                let process = self.current_process.expect("`i` stands only in a process");
                PartialValue::from_constant(process.0.into(), &Sort::Int)
            }
            ExprKind::Read(place) => self.evaluate_read(place)?,
            ExprKind::Call(id, arguments) => {
                let def = &environment.spec.defs[id.0];
                let call = self.prepare_call(def, None, arguments)?;
                self.evaluate_call(call, &def.body, span)?
            }
            ExprKind::Builtin(builtin, arguments) => {
                self.evaluate_builtin(*builtin, arguments, span)?
            }
            ExprKind::Not(operand) => PartialValue::from_bool(self.evaluate_scalar(operand)?.not()),
            ExprKind::Negate(operand) => {
                PartialValue::from_int(Expr::constant(0).minus(&self.evaluate_scalar(operand)?))
            }
            ExprKind::And(operands) => PartialValue::from_bool(Expr::all(
                self.evaluate_short_circuit(Junction::And, operands)?,
            )),
            ExprKind::Or(operands) => PartialValue::from_bool(Expr::any(
                self.evaluate_short_circuit(Junction::Or, operands)?,
            )),
            ExprKind::Binary(op, a, b) => self.evaluate_binary(*op, a, b, span)?,
            ExprKind::If(condition, a, b) => {
                let condition = self.evaluate_scalar(condition)?;
                let cases = vec![(condition.clone(), a), (condition.not(), b)];
                self.evaluate_cases(cases, span, |this, branch| this.evaluate_expr(branch))?
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                self.evaluate_quantifier(*quantifier, binder, body, span)?
            }
            ExprKind::Set(members) => {
                let members = self.evaluate_elements(members)?;
                let (set, sort) = self.collect_set(members, span)?;
                PartialValue::Set(set, sort)
            }
            ExprKind::Values(domain) => {
                let name = tree::Name { text: "this type".to_owned(), span };
                let (set, sort) = self.list_domain_values(domain, &name)?;
                PartialValue::Set(set, sort)
            }
            ExprKind::Tuple(components) => PartialValue::Tuple(
                components.iter().map(|component| self.evaluate_expr(component)).try_collect()?,
            ),
            ExprKind::Comprehension(binder) => self.evaluate_comprehension(binder)?,
            ExprKind::Table(entries) => {
                PartialValue::Table(Table::from_elements(self.evaluate_elements(entries)?))
            }
            ExprKind::TableComprehension(binder, value) => {
                self.evaluate_table_comprehension(binder, value)?
            }
            ExprKind::Entry(table, key) => self.evaluate_entry(table, key)?,
            ExprKind::Slice(sequence, first, last) => {
                self.evaluate_slice(sequence, first, last, span)?
            }
            ExprKind::Message(id, kind, fields) => self.evaluate_message(*id, *kind, fields)?,
            ExprKind::Is(id, kind, message) => self.evaluate_kind_test(*id, *kind, message)?,
            ExprKind::Field(id, name, message) => self.evaluate_field(*id, name, message, span)?,
            ExprKind::Length(channel) => self.evaluate_length(channel)?,
            ExprKind::At(channel, position) => self.evaluate_message_at(channel, position, span)?,
            ExprKind::Enabled(reference) => self.evaluate_enabled(reference, span)?,
            ExprKind::Taken(_) | ExprKind::Temporal(..) | ExprKind::Knows(..) => {
                Err(create_temporal_operand_error(span))?
            }
            ExprKind::Reaches(query) => self.evaluate_reaches(query, span)?,
            ExprKind::WeightedDist(query) => self.evaluate_weighted_distance(query, span)?,
            ExprKind::Primed(operand) => evaluate_primed(self, operand, span)?,
        })
    }

    /// Returns the value of whichever of `cases` applies. A case whose condition is constantly
    /// false is not evaluated.
    pub(super) fn evaluate_cases<T>(
        &mut self,
        cases: Cases<T>,
        span: Span,
        mut evaluate_case: impl FnMut(&mut Self, T) -> Result<PartialValue>,
    ) -> Result<PartialValue> {
        let mut values = Vec::with_capacity(cases.len());
        for (condition, case) in cases.into_iter().filter(|(condition, _)| !condition.is_false()) {
            let value = self.with_path_condition(&condition, |this| evaluate_case(this, case))?;
            if condition.is_true() {
                return Ok(value);
            }
            self.charge_steps(value.count_parts().saturating_add(STEPS_PER_CASE), span)?;
            values.push((condition, value));
        }
        Ok(PartialValue::merge_cases(values))
    }

    /// Evaluates the `operands` of a `junction`. Each is reached only where no earlier operand
    /// determines the result.
    fn evaluate_short_circuit(
        &mut self,
        junction: Junction,
        operands: &[tree::Expr],
    ) -> Result<Vec<Expr>> {
        let mut values: Vec<Expr> = Vec::with_capacity(operands.len());
        for operand in operands {
            let build_path_condition = || {
                Expr::all(values.iter().map(|value| match junction {
                    Junction::And => value.clone(),
                    Junction::Or => value.not(),
                }))
            };
            let value = self.with_lazy_path_condition(build_path_condition, |this| {
                this.evaluate_scalar(operand)
            })?;
            if value.as_constant() == Some((!junction.identity()).into()) {
                return Ok(vec![value]);
            }
            values.push(value);
        }
        Ok(values)
    }

    fn evaluate_binary(
        &mut self,
        op: BinaryOp,
        a: &tree::Expr,
        b: &tree::Expr,
        span: Span,
    ) -> Result<PartialValue> {
        let left = self.evaluate_expr(a)?;
        if op == BinaryOp::Implies {
            let premise = self.require_operand(left, a.span).into_scalar();
            self.log_state_premise(a.span, &premise);
            if premise.is_false() {
                return Ok(PartialValue::from_bool(Expr::from_bool(true)));
            }
            return Ok(PartialValue::from_bool(
                premise
                    .implies(&self.with_path_condition(&premise, |this| this.evaluate_scalar(b))?),
            ));
        }
        if op == BinaryOp::In {
            return self.evaluate_membership(&left, b);
        }
        let right = self.evaluate_expr(b)?;
        if matches!(left, PartialValue::Undefined) || matches!(right, PartialValue::Undefined) {
            return Ok(PartialValue::Undefined);
        }
        if left.as_scalar().and(right.as_scalar()).is_none() {
            self.charge_steps(left.count_parts().saturating_add(right.count_parts()), span)?;
        }
        if let BinaryOp::Eq | BinaryOp::Ne = op {
            let is_equal = left.build_equality(&right);
            return Ok(PartialValue::from_bool(if op == BinaryOp::Eq {
                is_equal
            } else {
                is_equal.not()
            }));
        }
        if let BinaryOp::Subset | BinaryOp::Union | BinaryOp::Minus | BinaryOp::Intersect = op {
            let (left, right) =
                (self.require_present(left, a.span), self.require_present(right, b.span));
            return Ok(apply_set_op(op, left, right));
        }
        let (left, right) =
            (self.require_operand(left, a.span), self.require_operand(right, b.span));
        Ok(match op {
            BinaryOp::Lt => PartialValue::from_bool(left.build_less_than(&right)),
            BinaryOp::Le => PartialValue::from_bool(right.build_less_than(&left).not()),
            BinaryOp::Gt => PartialValue::from_bool(right.build_less_than(&left)),
            BinaryOp::Ge => PartialValue::from_bool(left.build_less_than(&right).not()),
            BinaryOp::Range => PartialValue::Set(build_range(left, right), Sort::Int),
            _ => self.apply_scalar_op(op, &left.into_scalar(), &right.into_scalar(), span)?,
        })
    }

    fn apply_scalar_op(
        &mut self,
        op: BinaryOp,
        a: &Expr,
        b: &Expr,
        span: Span,
    ) -> Result<PartialValue> {
        Ok(match op {
            BinaryOp::Iff => PartialValue::from_bool(a.equals(b)),
            BinaryOp::Add => PartialValue::from_int(Expr::sum([a.clone(), b.clone()])),
            BinaryOp::Sub => PartialValue::from_int(a.minus(b)),
            BinaryOp::Mul => PartialValue::from_int(a.apply_binary(Op::Product, b)),
            BinaryOp::Div | BinaryOp::Mod => {
                self.record_runtime_error(b.equals_constant(0), span, None, || {
                    "division by zero".to_owned()
                });
                PartialValue::from_int(
                    a.apply_binary(if op == BinaryOp::Div { Op::Div } else { Op::Mod }, b),
                )
            }
            _ => Err(create_temporal_operand_error(span))?,
        })
    }

    fn evaluate_builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[tree::Expr],
        span: Span,
    ) -> Result<PartialValue> {
        Ok(match builtin {
            Builtin::N => PartialValue::from_constant(self.environment.process_count(), &Sort::Int),
            Builtin::Procs => PartialValue::Set(
                GuardedSet::from_range(1, self.environment.process_count()),
                Sort::Int,
            ),
            Builtin::Links => unreachable!("`links` stands only in a binder"),
            Builtin::Diameter => {
                let diameter =
                    self.distance_cache.compute_diameter(&mut self.step_counter, span)?;
                PartialValue::from_constant(diameter, &Sort::Int)
            }
            Builtin::Nbrs
            | Builtin::InNbrs
            | Builtin::OutNbrs
            | Builtin::Degree
            | Builtin::Left
            | Builtin::Right => self.evaluate_process_builtin(builtin, &arguments[0])?,
            Builtin::Dist => self.evaluate_distance(&arguments[0], &arguments[1], span)?,
            Builtin::Min | Builtin::Max => {
                let op = if builtin == Builtin::Min { Op::Min } else { Op::Max };
                let values: Vec<_> =
                    arguments.iter().map(|operand| self.evaluate_scalar(operand)).try_collect()?;
                let extreme = values.into_iter().tree_reduce(|a, b| a.apply_binary(op.clone(), &b));
                extreme.map_or(PartialValue::Undefined, PartialValue::from_int)
            }
            Builtin::Abs => {
                let value = self.evaluate_scalar(&arguments[0])?;
                let magnitude = value.apply_binary(Op::Max, &Expr::constant(0).minus(&value));
                // The outer `max` lets interval analysis derive that the result is nonnegative.
                PartialValue::from_int(magnitude.apply_binary(Op::Max, &Expr::constant(0)))
            }
            Builtin::Size => {
                PartialValue::from_int(self.evaluate_set(&arguments[0])?.0.build_cardinality())
            }
            Builtin::Deadlock => PartialValue::from_bool(self.evaluate_deadlock(span)?),
            Builtin::Init => match &self.environment.spec.init {
                Some(init) => {
                    self.evaluate_call(self.create_call_key(init, None, [], []), init, init.span)?
                }
                None => PartialValue::from_bool(Expr::from_bool(true)),
            },
            Builtin::Faults => {
                PartialValue::from_bool(evaluate_faults(self, &arguments[0], &arguments[1], span)?)
            }
            Builtin::Zero | Builtin::Defaults => PartialValue::from_bool(
                self.evaluate_first_values(builtin == Builtin::Defaults, span)?,
            ),
            Builtin::Subsets => self.evaluate_subsets(&arguments[0], span)?,
            Builtin::Len | Builtin::Append | Builtin::Concat => {
                self.evaluate_sequence_builtin(builtin, arguments, span)?
            }
        })
    }
}

/// Returns the set `low..high`.
fn build_range(low: PartialValue, high: PartialValue) -> GuardedSet {
    match (low.into_scalar(), high) {
        (low, length @ PartialValue::Scalar(_, Sort::Length(_)))
            if let Some(low @ 0..) = low.as_constant() =>
        {
            let build_candidate = |member| {
                (
                    member,
                    length.build_less_than(&PartialValue::from_constant(member, &Sort::Int)).not(),
                )
            };
            GuardedSet::from_candidates(
                (low..=length.clone().into_scalar().bounds().high).map(build_candidate),
            )
        }
        (low, high) => GuardedSet::Range(low, high.into_scalar()),
    }
}

fn create_temporal_operand_error(span: Span) -> stabcheck_source::Diagnostic {
    create_error("a formula of time or knowledge cannot stand here", span)
}
