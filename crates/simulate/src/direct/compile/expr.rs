//! Compiles scalar expressions.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_lang::tree::{self, ActionRef, BinaryOp, Builtin, ExprKind, Ty};
use stabcheck_model::Op;
use stabcheck_topology::ProcessId;

use super::{ColumnValue, Context, DirectCompiler, Local, Scope, Value, ValueInfo, join_paths};
use crate::direct::code::Code;
use crate::direct::model::{Hop, get_left, get_right};

/// The maximum absolute value of an expression. Grounding decides whether a larger one may overflow.
const MAX_MAGNITUDE: f64 = (1_u64 << 60) as f64;

impl<'s> DirectCompiler<'s> {
    pub(super) fn compile_scalar<'e>(
        &mut self,
        expr: &'e tree::Expr,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        self.count_node()?;
        let value = match &expr.kind {
            ExprKind::Bool(value) => Value::from_bool(Code::Constant((*value).into())),
            ExprKind::Int(value) => Value::from_constant(*value),
            ExprKind::Nil => Value::from_constant(0),
            ExprKind::Enum(_, index) => create_typed_constant(*index as i64, false),
            ExprKind::Const(id) => create_typed_constant(self.constants[id.0]?, expr.ty == Ty::Int),
            ExprKind::This => scope.process.clone()?,
            ExprKind::Local(id) => match scope.find_local(*id)? {
                Local::Value(value) => value.clone(),
                Local::Argument(argument, caller) => self.compile_scalar(argument, caller)?,
            },
            ExprKind::Read(place) => self.compile_read(place, scope)?,
            ExprKind::Call(id, arguments) => self.compile_call(*id, arguments, scope)?,
            ExprKind::Builtin(builtin, arguments) => {
                self.compile_builtin(*builtin, arguments, scope)?
            }
            ExprKind::Not(operand) => {
                let operand = self.compile_scalar(operand, scope)?.code;
                Value::from_bool(Code::from_test(move |frame| !operand.is_true(frame)))
            }
            ExprKind::Negate(operand) => {
                let Value { code, info } = self.compile_scalar(operand, scope)?;
                Value::from_integer(
                    Code::from_binary(Code::Constant(0), code, i64::wrapping_sub),
                    info.magnitude,
                )
            }
            ExprKind::And(operands) | ExprKind::Or(operands) => {
                let operands =
                    operands.iter().map(|operand| Some(self.compile_scalar(operand, scope)?.code));
                let operands: Box<[_]> = operands.collect::<Option<_>>()?;
                Value::from_bool(match expr.kind {
                    ExprKind::And(_) => {
                        Code::from_test(move |frame| frame.evaluate_conjunction(&operands))
                    }
                    _ => Code::from_test(move |frame| {
                        operands.iter().any(|operand| operand.is_true(frame))
                    }),
                })
            }
            ExprKind::Binary(BinaryOp::In, element, set) => {
                self.compile_membership(element, set, scope)?
            }
            ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), set, other)
            | ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), other, set)
                if other.kind == ExprKind::Set(Vec::new()) =>
            {
                let size = self.compile_size(set, scope)?;
                self.apply_operator(*op, size, Value::from_constant(0), expr)?
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.compile_scalar(a, scope)?, self.compile_scalar(b, scope)?);
                self.apply_operator(*op, a, b, expr)?
            }
            ExprKind::If(condition, a, b) => {
                let condition = self.compile_scalar(condition, scope)?.code;
                let (a, b) = (self.compile_scalar(a, scope)?, self.compile_scalar(b, scope)?);
                Value {
                    code: Code::from_branches(condition, a.code, b.code),
                    info: a.info.merge(b.info)?,
                }
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                self.compile_quantifier(*quantifier, binder, body, expr.span, scope)?
            }
            ExprKind::Enabled(ActionRef { process: Some(process), action: None, .. }) => {
                let column = ColumnValue {
                    column: self.enabled_column?,
                    info: ValueInfo::from_bool(),
                    may_fail: false,
                };
                let process = self.compile_process(process, scope)?;
                self.read_column(&column, process)?
            }
            _ => return None,
        };
        (value.info.magnitude <= MAX_MAGNITUDE).then_some(value)
    }

    /// Compiles `expr`, with a runtime error where its value is not a process id.
    pub(super) fn compile_process<'e>(
        &mut self,
        expr: &'e tree::Expr,
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        let (Value { code, info }, processes) =
            (self.compile_scalar(expr, scope)?, 1..=self.get_process_count());
        let code = if info.is_process
            || matches!(code, Code::Constant(value) if processes.contains(&value))
        {
            code
        } else {
            let site = self.add_error_site(expr.span, "this is not a process")?;
            Code::from_fn(move |frame| match code.evaluate(frame) {
                process if processes.contains(&process) => process,
                _ => frame.raise_error(site),
            })
        };
        Some(Value { code, info: self.describe_process(info.path) })
    }

    fn apply_operator(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        expr: &tree::Expr,
    ) -> Option<Value> {
        if a.info.is_integer != b.info.is_integer {
            return None;
        }
        let (a_magnitude, b_magnitude, a, b) = (a.info.magnitude, b.info.magnitude, a.code, b.code);
        let sum_magnitude = a_magnitude + b_magnitude;
        Some(match op {
            BinaryOp::Implies => Value::from_bool(Code::from_branches(a, b, Code::Constant(1))),
            BinaryOp::Eq | BinaryOp::Iff => {
                Value::from_bool(Code::from_binary(a, b, |a, b| (a == b).into()))
            }
            BinaryOp::Ne => Value::from_bool(Code::from_binary(a, b, |a, b| (a != b).into())),
            BinaryOp::Lt => Value::from_bool(Code::from_binary(a, b, |a, b| (a < b).into())),
            BinaryOp::Le => Value::from_bool(Code::from_binary(a, b, |a, b| (a <= b).into())),
            BinaryOp::Gt => Value::from_bool(Code::from_binary(a, b, |a, b| (a > b).into())),
            BinaryOp::Ge => Value::from_bool(Code::from_binary(a, b, |a, b| (a >= b).into())),
            BinaryOp::Add => {
                Value::from_integer(Code::from_binary(a, b, i64::wrapping_add), sum_magnitude)
            }
            BinaryOp::Sub => {
                Value::from_integer(Code::from_binary(a, b, i64::wrapping_sub), sum_magnitude)
            }
            BinaryOp::Mul => Value::from_integer(
                Code::from_binary(a, b, i64::wrapping_mul),
                a_magnitude * b_magnitude,
            ),
            BinaryOp::Div | BinaryOp::Mod => {
                let divisor = if matches!(b, Code::Constant(value) if value != 0) {
                    b
                } else {
                    let site = self.add_error_site(expr.span, "division by zero")?;
                    Code::from_fn(move |frame| match b.evaluate(frame) {
                        0 => frame.raise_error(site),
                        divisor => divisor,
                    })
                };
                match op {
                    BinaryOp::Div => Value::from_integer(
                        Code::from_binary(a, divisor, |a, b| Op::Div.apply(2, |k| [a, b][k])),
                        a_magnitude,
                    ),
                    _ => Value::from_integer(
                        Code::from_binary(a, divisor, |a, b| Op::Mod.apply(2, |k| [a, b][k])),
                        a_magnitude.max(b_magnitude),
                    ),
                }
            }
            _ => return None,
        })
    }

    fn compile_builtin<'e>(
        &mut self,
        builtin: Builtin,
        arguments: &'e [tree::Expr],
        scope: &Scope<'e>,
    ) -> Option<Value>
    where
        's: 'e,
    {
        Some(match builtin {
            Builtin::N => Value::from_constant(self.get_process_count()),
            Builtin::Degree => {
                let process = self.compile_process(&arguments[0], scope)?.code;
                let code = Code::from_fn(move |frame| {
                    let process = ProcessId(process.evaluate(frame) as u32);
                    frame.graph.neighbours(process).len() as i64
                });
                Value::from_integer(code, self.degrees.max)
            }
            Builtin::Left | Builtin::Right => {
                let Value { code, info } = self.compile_process(&arguments[0], scope)?;
                let (hop, code) = match builtin {
                    Builtin::Left => (
                        Hop::Left,
                        Code::from_fn(move |frame| {
                            get_left(code.evaluate(frame) as u32, frame.graph).into()
                        }),
                    ),
                    _ => (
                        Hop::Right,
                        Code::from_fn(move |frame| {
                            get_right(code.evaluate(frame) as u32, frame.graph).into()
                        }),
                    ),
                };
                Value {
                    code,
                    info: self.describe_process(join_paths(info.path.as_ref(), Some(&[hop]))),
                }
            }
            Builtin::Dist => {
                let (u, v) = (
                    self.compile_process(&arguments[0], scope)?,
                    self.compile_process(&arguments[1], scope)?,
                );
                let ((Code::Constant(source), target) | (target, Code::Constant(source))) =
                    (u.code, v.code)
                else {
                    return None;
                };
                let distances = self.compute_distances(source)?;
                let code = Code::from_fn(move |frame| {
                    distances[target.evaluate(frame) as usize - 1].into()
                });
                Value::from_integer(code, self.get_process_count() as f64)
            }
            Builtin::Min | Builtin::Max => {
                let operands: Vec<_> = arguments
                    .iter()
                    .map(|operand| self.compile_scalar(operand, scope))
                    .collect::<Option<_>>()?;
                operands.into_iter().tree_reduce(|a, b| {
                    let code = match builtin {
                        Builtin::Min => Code::from_binary(a.code, b.code, i64::min),
                        _ => Code::from_binary(a.code, b.code, i64::max),
                    };
                    Value::from_integer(code, a.info.magnitude.max(b.info.magnitude))
                })?
            }
            Builtin::Abs => {
                let Value { code, info } = self.compile_scalar(&arguments[0], scope)?;
                Value::from_integer(
                    Code::from_fn(move |frame| code.evaluate(frame).abs()),
                    info.magnitude,
                )
            }
            Builtin::Size => self.compile_size(&arguments[0], scope)?,
            Builtin::Deadlock if self.unit.context == Context::Predicate => {
                let column = self.enabled_column?;
                Value::from_bool(Code::from_test(move |frame| frame.totals[column].sum == 0))
            }
            Builtin::Init => match &self.spec.init {
                Some(init) => self.compile_scalar(init, &Scope::default())?,
                None => Value::from_bool(Code::Constant(1)),
            },
            Builtin::Zero | Builtin::Defaults => {
                self.compile_first_values(builtin == Builtin::Defaults)?
            }
            _ => return None,
        })
    }

    /// Returns the distance of each process from `source`, if the graph is connected.
    fn compute_distances(&mut self, source: i64) -> Option<Arc<[u32]>> {
        if !self.distances.contains_key(&source) {
            self.reserve_bytes(self.model.get_stride() * size_of::<u32>())?;
            let distances = self.model.header.graph.compute_distances(ProcessId(source as u32));
            self.distances.insert(source, distances.into_iter().collect::<Option<_>>()?);
        }
        self.distances.get(&source).cloned()
    }
}

fn create_typed_constant(value: i64, is_integer: bool) -> Value {
    let Value { code, info } = Value::from_constant(value);
    Value { code, info: ValueInfo { is_integer, ..info } }
}
