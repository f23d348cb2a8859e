//! Rewrites expressions.

use std::rc::Rc;

use stabcheck_lang::tree::{
    BinaryOp, Builtin, Domain, Expr, ExprKind, Local, Place, TemporalOp, Ty,
};
use stabcheck_source::Span;

use super::build::{NodeBuilder, is_constant};
use super::{
    AbstractProcess, AbstractValue, ClaimPosition, Connective, LexicalScope, LinkRewriter,
    LocalBinding, Precision,
};
use crate::{AbstractionResult, reject_construct};

const ID_ARITHMETIC_REASON: &str = "uses an id for more than comparing it with another";
const WHOLE_GRAPH_REASON: &str = "depends on the whole graph";
const SEQUENCE_REASON: &str = "operates on a sequence";

impl AbstractValue {
    pub(super) fn into_exact(self, span: Span) -> AbstractionResult<Expr> {
        match self {
            AbstractValue::Exact(expr) => Ok(expr),
            AbstractValue::Process(_) => reject_construct(span, ID_ARITHMETIC_REASON),
            AbstractValue::Unbounded(_) | AbstractValue::AtLeast(_) => {
                reject_construct(span, "can grow with the degree")
            }
        }
    }

    /// Returns the expression of a value that is not a process.
    pub(super) fn into_number(self, span: Span) -> AbstractionResult<(Expr, Precision)> {
        match self {
            AbstractValue::Unbounded(expr) | AbstractValue::AtLeast(expr) => {
                Ok((expr, Precision::Inexact))
            }
            exact => Ok((exact.into_exact(span)?, Precision::Exact)),
        }
    }

    pub(super) fn from_number(expr: Expr, precision: Precision) -> Self {
        match precision {
            Precision::Exact => AbstractValue::Exact(expr),
            Precision::Inexact => AbstractValue::Unbounded(expr),
        }
    }
}

impl<'s> LinkRewriter<'s> {
    pub(super) fn rewrite_exact(
        &mut self,
        expr: &'s Expr,
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<Expr> {
        self.rewrite_exact_at(expr, scope, ClaimPosition::Operand)
    }

    pub(super) fn rewrite_exact_at(
        &mut self,
        expr: &'s Expr,
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
    ) -> AbstractionResult<Expr> {
        self.rewrite_expr(expr, scope, claim_position)?.into_exact(expr.span)
    }

    fn rewrite_exact_list(
        &mut self,
        operands: &'s [Expr],
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
    ) -> AbstractionResult<Vec<Expr>> {
        operands.iter().map(|expr| self.rewrite_exact_at(expr, scope, claim_position)).collect()
    }

    pub(super) fn rewrite_process(
        &mut self,
        expr: &'s Expr,
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<AbstractProcess> {
        match self.rewrite_expr(expr, scope, ClaimPosition::Operand)? {
            AbstractValue::Process(process) => Ok(process),
            _ => reject_construct(expr.span, "names a process by its number"),
        }
    }

    pub(super) fn rewrite_expr(
        &mut self,
        expr: &'s Expr,
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
    ) -> AbstractionResult<AbstractValue> {
        let (span, builder) = (expr.span, NodeBuilder(expr.span));
        self.count_node(span)?;
        let mut rewrite_operand =
            |operand: &'s Expr| self.rewrite_exact(operand, scope).map(Box::new);
        // A variable is never polymorphic, so inlining does not change the type of a read.
        let build_read =
            |kind, place: &Place| NodeBuilder(place.span).build_typed(kind, expr.ty.clone());
        let kind = match &expr.kind {
            ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Enum(..) | ExprKind::Const(_) => {
                expr.kind.clone()
            }
            ExprKind::Nil => ExprKind::Nil,
            ExprKind::Entry(table, key) => {
                ExprKind::Entry(rewrite_operand(table)?, rewrite_operand(key)?)
            }
            ExprKind::Is(id, kind, message) => ExprKind::Is(*id, *kind, rewrite_operand(message)?),
            ExprKind::Field(id, name, message) => {
                ExprKind::Field(*id, name.clone(), rewrite_operand(message)?)
            }
            ExprKind::Set(operands) => {
                ExprKind::Set(self.rewrite_exact_list(operands, scope, ClaimPosition::Operand)?)
            }
            ExprKind::Table(operands) => {
                ExprKind::Table(self.rewrite_exact_list(operands, scope, ClaimPosition::Operand)?)
            }
            ExprKind::Tuple(operands) => {
                ExprKind::Tuple(self.rewrite_exact_list(operands, scope, ClaimPosition::Operand)?)
            }
            ExprKind::Message(id, kind, operands) => ExprKind::Message(
                *id,
                *kind,
                self.rewrite_exact_list(operands, scope, ClaimPosition::Operand)?,
            ),
            ExprKind::Not(operand) => ExprKind::Not(
                self.rewrite_exact_at(operand, scope, claim_position.flip_polarity())?.into(),
            ),
            ExprKind::And(operands) => ExprKind::And(self.rewrite_exact_list(
                operands,
                scope,
                claim_position.enter_connective(Connective::Conjunction),
            )?),
            ExprKind::Or(operands) => ExprKind::Or(self.rewrite_exact_list(
                operands,
                scope,
                claim_position.enter_connective(Connective::Disjunction),
            )?),
            ExprKind::Temporal(op, operand) => {
                let claim_position = if *op == TemporalOp::Always {
                    claim_position.enter_connective(Connective::Conjunction)
                } else {
                    ClaimPosition::Operand
                };
                ExprKind::Temporal(
                    *op,
                    self.rewrite_exact_at(operand, scope, claim_position)?.into(),
                )
            }
            ExprKind::Binary(BinaryOp::Implies, left, right) => {
                let (left, right) = (
                    rewrite_operand(left)?,
                    self.rewrite_exact_at(
                        right,
                        scope,
                        claim_position.enter_connective(Connective::Conjunction),
                    )?,
                );
                ExprKind::Binary(BinaryOp::Implies, left, right.into())
            }
            ExprKind::Binary(op, left, right)
                if let (ExprKind::Tuple(left), ExprKind::Tuple(right)) =
                    (&left.kind, &right.kind) =>
            {
                let [left, right] = self.rewrite_compared_tuples(left, right, scope)?;
                let build_tuple =
                    |components| builder.build_expr(ExprKind::Tuple(components)).into();
                ExprKind::Binary(*op, build_tuple(left), build_tuple(right))
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (
                    self.rewrite_expr(left, scope, ClaimPosition::Operand)?,
                    self.rewrite_expr(right, scope, ClaimPosition::Operand)?,
                );
                return self.rewrite_binary(*op, left, right, span);
            }
            ExprKind::Negate(operand) => {
                let operand = self.rewrite_expr(operand, scope, ClaimPosition::Operand)?;
                return self.rewrite_binary(
                    BinaryOp::Sub,
                    AbstractValue::Exact(builder.build_int(0)),
                    operand,
                    span,
                );
            }
            ExprKind::If(condition, then_value, else_value) => {
                let condition = *rewrite_operand(condition)?;
                let (then_value, then_precision) = self
                    .rewrite_expr(then_value, scope, claim_position)?
                    .into_number(then_value.span)?;
                let (else_value, else_precision) = self
                    .rewrite_expr(else_value, scope, claim_position)?
                    .into_number(else_value.span)?;
                return Ok(AbstractValue::from_number(
                    builder.build_if(condition, then_value, else_value),
                    then_precision.min(else_precision),
                ));
            }
            ExprKind::This => match &scope.current_process {
                Some(process) => return Ok(AbstractValue::Process(process.clone())),
                None => return reject_construct(span, "makes processes differ from each other"),
            },
            ExprKind::Local(id) => {
                return match scope
                    .bindings
                    .iter()
                    .rfind(|(local, _)| local == id)
                    .map(|(_, binding)| &**binding)
                {
                    Some(LocalBinding::Value(value)) => Ok(value.clone()),
                    Some(LocalBinding::Argument(argument, outer)) => {
                        self.rewrite_expr(argument, outer, claim_position)
                    }
                    None => reject_construct(
                        span,
                        "makes a domain or a set of indices depend on an index",
                    ),
                };
            }
            ExprKind::Call(id, arguments) => {
                let def = &self.spec.defs[id.0];
                return self.rewrite_expr(
                    &def.body,
                    &create_call_scope(None, &def.params, arguments, scope),
                    claim_position,
                );
            }
            ExprKind::Read(place) => match self.find_member_def(place) {
                Some(def) => {
                    let owner = Some(self.rewrite_owner(place, scope)?);
                    return self.rewrite_expr(
                        &def.body,
                        &create_call_scope(owner, &def.params, &place.args, scope),
                        claim_position,
                    );
                }
                None if matches!(expr.ty, Ty::Channel(_)) => {
                    return reject_construct(span, "searches a whole channel");
                }
                None => {
                    return self
                        .rewrite_read(place, scope, |source| {
                            build_read(ExprKind::Read(source), place)
                        })
                        .map(AbstractValue::Exact);
                }
            },
            ExprKind::Length(channel) => {
                return self
                    .rewrite_read(channel, scope, |source| {
                        build_read(ExprKind::Length(source), channel)
                    })
                    .map(AbstractValue::Exact);
            }
            ExprKind::At(channel, position) => {
                let position = rewrite_operand(position)?;
                return self
                    .rewrite_read(channel, scope, |source| {
                        build_read(ExprKind::At(source, position.clone()), channel)
                    })
                    .map(AbstractValue::Exact);
            }
            ExprKind::Builtin(builtin, arguments) => {
                return self.rewrite_builtin(*builtin, arguments, scope, claim_position, span);
            }
            ExprKind::Quantified(quantifier, binder, body) => {
                let body = &mut |this: &mut Self, scope: &LexicalScope<'s>, claim_position| {
                    this.rewrite_expr(body, scope, claim_position)
                };
                return self.rewrite_quantifier(
                    *quantifier,
                    binder,
                    scope,
                    claim_position,
                    span,
                    body,
                );
            }
            ExprKind::Comprehension(binder) => ExprKind::Comprehension(
                self.rewrite_data_binder(binder, scope, |_, _| Ok(()))?.0.into(),
            ),
            ExprKind::Enabled(reference) => {
                return self
                    .rewrite_enabled(reference, scope, claim_position, span)
                    .map(AbstractValue::Exact);
            }
            ExprKind::Taken(_) => {
                return reject_construct(span, "speaks of steps, and not of states");
            }
            ExprKind::Knows(..) | ExprKind::Reaches(_) | ExprKind::WeightedDist(_) => {
                return reject_construct(span, WHOLE_GRAPH_REASON);
            }
            ExprKind::Primed(_) => return reject_construct(span, "is a primed value"),
            ExprKind::Slice(..) => return reject_construct(span, SEQUENCE_REASON),
            ExprKind::TableComprehension(..) => return reject_construct(span, "builds an array"),
            ExprKind::Values(_) => {
                return reject_construct(span, "ranges over a message type or a structured type");
            }
        };
        // Other types are derived from the operands, since `expr` may be in a polymorphic `def`.
        Ok(AbstractValue::Exact(match &kind {
            ExprKind::Const(_) | ExprKind::Field(..) => builder.build_typed(kind, expr.ty.clone()),
            ExprKind::Set(members) if members.is_empty() => {
                builder.build_typed(kind, expr.ty.clone())
            }
            _ => builder.build_expr(kind),
        }))
    }

    /// Returns the components of two tuples that compare as `left` and `right` do. Two ids become
    /// the sign of their difference, and 0.
    fn rewrite_compared_tuples(
        &mut self,
        left: &'s [Expr],
        right: &'s [Expr],
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<[Vec<Expr>; 2]> {
        let pairs = left.iter().zip(right).map(|(left, right)| {
            let left_value = self.rewrite_expr(left, scope, ClaimPosition::Operand)?;
            Ok(match (left_value, self.rewrite_expr(right, scope, ClaimPosition::Operand)?) {
                (AbstractValue::Process(a), AbstractValue::Process(b)) => {
                    (self.compare_ids(&a, &b, left.span)?, NodeBuilder(right.span).build_int(0))
                }
                (a, b) => (a.into_exact(left.span)?, b.into_exact(right.span)?),
            })
        });
        pairs.collect::<AbstractionResult<(Vec<_>, Vec<_>)>>().map(Into::into)
    }

    fn rewrite_binary(
        &mut self,
        op: BinaryOp,
        left: AbstractValue,
        right: AbstractValue,
        span: Span,
    ) -> AbstractionResult<AbstractValue> {
        use BinaryOp::{Add, Div, Eq, Ge, Gt, Le, Lt, Mod, Mul, Ne, Sub};
        let (builder, is_comparison) =
            (NodeBuilder(span), matches!(op, Eq | Ne | Lt | Le | Gt | Ge));
        let (left, right) = match (left, right) {
            (AbstractValue::Process(left), AbstractValue::Process(right)) if is_comparison => {
                return Ok(AbstractValue::Exact(builder.build_binary(
                    op,
                    self.compare_ids(&left, &right, span)?,
                    builder.build_int(0),
                )));
            }
            (left, right) if is_comparison => self.saturate_counts(left, right, span)?,
            pair => pair,
        };
        let ((left, left_precision), (right, right_precision)) =
            (left.into_number(span)?, right.into_number(span)?);
        let is_right_exact = right_precision == Precision::Exact;
        Ok(match op {
            _ if left_precision == Precision::Exact && is_right_exact => {
                AbstractValue::Exact(builder.build_binary(op, left, right))
            }
            _ if is_comparison => AbstractValue::Exact(builder.build_sequence(
                builder.build_binary(Sub, left, right),
                self.create_unknown_bool(span)?,
            )),
            Mod if is_right_exact && is_constant(&right) => {
                let remainders = Domain::Range(
                    builder.build_int(0),
                    builder.build_binary(Sub, right, builder.build_int(1)),
                );
                AbstractValue::Exact(
                    builder.build_sequence(left, self.create_unknown(remainders, span)?),
                )
            }
            Div | Mod if is_right_exact => {
                AbstractValue::Unbounded(builder.build_binary(op, left, right))
            }
            Add | Sub | Mul => AbstractValue::Unbounded(builder.build_binary(op, left, right)),
            _ => return reject_construct(span, "can grow with the degree"),
        })
    }

    /// Makes a count exact if the other operand is a constant. All counts above that constant give
    /// the same result, so a bounded unknown can represent the other neighbours.
    fn saturate_counts(
        &mut self,
        left: AbstractValue,
        right: AbstractValue,
        span: Span,
    ) -> AbstractionResult<(AbstractValue, AbstractValue)> {
        let builder = NodeBuilder(span);
        let mut saturate = |count: Expr, limit: &Expr| {
            let max_limit =
                builder.build_builtin(Builtin::Max, vec![limit.clone(), builder.build_int(0)]);
            let extra = Domain::Range(
                builder.build_int(0),
                builder.build_binary(BinaryOp::Add, max_limit, builder.build_int(1)),
            );
            AbstractionResult::Ok(AbstractValue::Exact(builder.build_binary(
                BinaryOp::Add,
                count,
                self.create_unknown(extra, span)?,
            )))
        };
        Ok(match (left, right) {
            (AbstractValue::AtLeast(left), AbstractValue::Exact(right)) if is_constant(&right) => {
                (saturate(left, &right)?, AbstractValue::Exact(right))
            }
            (AbstractValue::Exact(left), AbstractValue::AtLeast(right)) if is_constant(&left) => {
                (AbstractValue::Exact(left.clone()), saturate(right, &left)?)
            }
            pair => pair,
        })
    }

    /// An integer with the sign of `left - right`.
    pub(super) fn compare_ids(
        &mut self,
        left: &AbstractProcess,
        right: &AbstractProcess,
        span: Span,
    ) -> AbstractionResult<Expr> {
        let builder = NodeBuilder(span);
        let build_sign = |is_lower: Expr, sign: i64| {
            builder.build_if(is_lower, builder.build_int(-sign), builder.build_int(sign))
        };
        Ok(match (left, right) {
            _ if left == right => builder.build_int(0),
            (AbstractProcess::Endpoint(left), AbstractProcess::Endpoint(right)) => {
                builder.build_int(left - right)
            }
            (AbstractProcess::Environment(neighbour), AbstractProcess::Endpoint(endpoint))
                if neighbour.endpoint == *endpoint =>
            {
                build_sign(neighbour.is_lower.clone(), 1)
            }
            (AbstractProcess::Endpoint(endpoint), AbstractProcess::Environment(neighbour))
                if neighbour.endpoint == *endpoint =>
            {
                build_sign(neighbour.is_lower.clone(), -1)
            }
            (AbstractProcess::Environment(_), AbstractProcess::Environment(_)) => self
                .create_unknown(Domain::Range(builder.build_int(-1), builder.build_int(1)), span)?,
            _ => build_sign(self.create_unknown_bool(span)?, 1),
        })
    }

    fn rewrite_builtin(
        &mut self,
        builtin: Builtin,
        arguments: &'s [Expr],
        scope: &LexicalScope<'s>,
        claim_position: ClaimPosition,
        span: Span,
    ) -> AbstractionResult<AbstractValue> {
        let builder = NodeBuilder(span);
        Ok(match builtin {
            Builtin::Min | Builtin::Max | Builtin::Abs | Builtin::Size => {
                let values = arguments
                    .iter()
                    .map(|argument| self.rewrite_expr(argument, scope, ClaimPosition::Operand));
                let mut values = values.collect::<AbstractionResult<Vec<_>>>()?;
                if let (Builtin::Min, [left, right]) = (builtin, &mut values[..]) {
                    (*left, *right) = self.saturate_counts(left.clone(), right.clone(), span)?;
                }
                let numbers = values.into_iter().map(|value| value.into_number(span));
                let (numbers, precisions): (Vec<_>, Vec<_>) =
                    numbers.collect::<AbstractionResult<_>>()?;
                AbstractValue::from_number(
                    builder.build_builtin(builtin, numbers),
                    precisions.into_iter().min().unwrap_or(Precision::Exact),
                )
            }
            Builtin::Degree => self
                .rewrite_process(&arguments[0], scope)
                .map(|_| AbstractValue::AtLeast(builder.build_int(1)))?,
            Builtin::Zero if claim_position == ClaimPosition::TOP_LEVEL => {
                AbstractValue::Exact(builder.build_builtin(builtin, Vec::new()))
            }
            Builtin::Defaults if claim_position == ClaimPosition::TOP_LEVEL => {
                self.check_initial_values()?;
                AbstractValue::Exact(builder.build_builtin(builtin, Vec::new()))
            }
            Builtin::Init => match &self.spec.init {
                Some(init) => self.rewrite_expr(init, &LexicalScope::default(), claim_position)?,
                None => AbstractValue::Exact(builder.build_bool(true)),
            },
            Builtin::Left | Builtin::Right => return reject_construct(span, ID_ARITHMETIC_REASON),
            Builtin::Nbrs => return reject_construct(span, "uses the neighbours as a value"),
            Builtin::Procs | Builtin::Links => {
                return reject_construct(
                    span,
                    "ranges over the whole graph, and not as an outermost `forall`",
                );
            }
            Builtin::N
            | Builtin::Diameter
            | Builtin::Dist
            | Builtin::Deadlock
            | Builtin::Zero
            | Builtin::Defaults
            | Builtin::Faults => {
                return reject_construct(span, WHOLE_GRAPH_REASON);
            }
            Builtin::InNbrs | Builtin::OutNbrs => {
                return reject_construct(span, "depends on the direction of the edges");
            }
            Builtin::Subsets => return reject_construct(span, "is a set of sets"),
            Builtin::Len | Builtin::Append | Builtin::Concat => {
                return reject_construct(span, SEQUENCE_REASON);
            }
        })
    }
}

/// The scope of a `def`'s body.
fn create_call_scope<'s>(
    current_process: Option<AbstractProcess>,
    parameters: &[Local],
    arguments: &'s [Expr],
    outer: &LexicalScope<'s>,
) -> LexicalScope<'s> {
    let bindings =
        arguments.iter().map(|argument| Rc::new(LocalBinding::Argument(argument, outer.clone())));
    LexicalScope {
        current_process,
        bindings: parameters.iter().map(|local| local.id).zip(bindings).collect(),
    }
}
