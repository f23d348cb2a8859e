//! Checks operators and quantifiers.

use stabcheck_source::Span;

use super::TypeChecker;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::{BinaryOp, Expr, ExprKind, KnowledgeKind, Quantifier, Ty};
use crate::typecheck::limit_tracker::Depth;
use crate::typecheck::scope::Dependence;
use crate::typecheck::unifier::TypeClass;

/// A checked expression and its type, or `None` if an error has been reported.
pub type TypedExprKind = Option<(ExprKind, Ty)>;

/// The context name for an operand of a comparison, of arithmetic or of a function.
pub const OPERAND_CONTEXT: &str = "this operand";

impl TypeChecker {
    /// Checks `expr` against the type `expected`.
    pub(super) fn check_expr(&mut self, expr: &ast::Expr, expected: &Ty) -> Expr {
        let span = expr.span;
        let typed = self.limits.count_expressions(1, span, &mut self.reporter);
        let typed = typed.and_then(|()| self.check_depth(Depth::default(), span));
        self.limits.increase_depth(Depth::OPERATOR);
        let typed = typed.and_then(|()| self.check_expr_kind(expr, expected));
        self.limits.decrease_depth(Depth::OPERATOR);
        let (kind, ty) = typed.unwrap_or((ExprKind::Nil, Ty::Unknown));
        self.expect_type(span, &ty, expected);
        self.check_type_size(span);
        Expr { kind, span, ty }
    }

    /// Checks `expr`, and infers its type within `class`.
    pub(super) fn infer_expr(&mut self, expr: &ast::Expr, class: TypeClass) -> (Expr, Ty) {
        let ty = self.unifier.create_variable(class);
        (self.check_expr(expr, &ty), ty)
    }

    /// Checks a Boolean `expr` whose dependence is at most `max_level` in the context
    /// `context_name`.
    pub(super) fn check_condition(
        &mut self,
        expr: &ast::Expr,
        max_level: Dependence,
        context_name: &'static str,
    ) -> Expr {
        self.with_max_dependence(max_level, context_name, |checker| {
            checker.check_expr(expr, &Ty::Bool)
        })
    }

    /// Checks `expr`, which is a value and so cannot be temporal.
    pub(super) fn check_operand(&mut self, expr: &ast::Expr, expected: &Ty) -> Expr {
        self.with_max_dependence(Dependence::Transition, OPERAND_CONTEXT, |checker| {
            checker.check_expr(expr, expected)
        })
    }

    /// As [`Self::check_operand`], and infers the type within `class`.
    pub(super) fn infer_operand(&mut self, expr: &ast::Expr, class: TypeClass) -> Expr {
        let ty = self.unifier.create_variable(class);
        Expr { ty: ty.clone(), ..self.check_operand(expr, &ty) }
    }

    /// `expected` only disambiguates values of the same name; the caller enforces it.
    fn check_expr_kind(&mut self, expr: &ast::Expr, expected: &Ty) -> TypedExprKind {
        let span = expr.span;
        Some(match &expr.kind {
            Syntax::Bool(value) => (ExprKind::Bool(*value), Ty::Bool),
            Syntax::Int(value) => (ExprKind::Int(*value), Ty::Int),
            Syntax::Name(_) | Syntax::Member(..) | Syntax::Call(..) | Syntax::Index(..) => {
                return self.check_reference(expr, expected);
            }
            Syntax::Not(operand) => (ExprKind::Not(self.check_formula(operand)), Ty::Bool),
            Syntax::Negate(operand) => {
                (ExprKind::Negate(self.check_operand(operand, &Ty::Int).into()), Ty::Int)
            }
            Syntax::And(exprs) => (ExprKind::And(self.check_junction("and", exprs)), Ty::Bool),
            Syntax::Or(exprs) => (ExprKind::Or(self.check_junction("or", exprs)), Ty::Bool),
            Syntax::Binary(BinaryOp::In, element, collection) => {
                (self.check_membership(element, collection), Ty::Bool)
            }
            Syntax::Binary(op, left, right) => {
                self.check_binary(*op, [left, right], expected, span)
            }
            Syntax::If(condition, then_value, else_value) => {
                let condition = self.check_formula(condition);
                let ty = self.unifier.create_variable(TypeClass::DATA);
                self.unifier.unify(&ty, expected);
                let [then_value, else_value] =
                    self.check_operand_pair([then_value, else_value], [&ty, &ty], Self::check_expr);
                (ExprKind::If(condition, then_value, else_value), ty)
            }
            Syntax::Quantified(quantifier, binder, body) => {
                self.with_scope(|checker| checker.check_quantified(*quantifier, binder, body))
            }
            Syntax::Set(members) => {
                let member_type = self.infer_member_type(expected);
                (
                    ExprKind::Set(self.check_operands(members, &member_type)),
                    member_type.to_set_type(),
                )
            }
            Syntax::Comprehension(binder) => {
                let (binder, member_type) =
                    self.with_scope(|checker| checker.check_binder(binder, span));
                (ExprKind::Comprehension(binder.into()), member_type.to_set_type())
            }
            Syntax::Table(entries) => self.check_table(entries, expected),
            Syntax::TableComprehension(binder, value) => self
                .with_scope(|checker| checker.check_table_comprehension(binder, value, expected)),
            Syntax::Tuple(components) => self.check_tuple(components, expected),
            Syntax::Primed(operand) => self.check_primed(operand, expected, span),
            Syntax::Is(message, kind) => return self.check_kind_test(message, kind),
            Syntax::Enabled(action) => return self.check_enabled(action, span),
            Syntax::Taken(action) => return self.check_taken(action, span),
            Syntax::Temporal { op, operand, argument } => {
                return self.check_temporal_operator(*op, operand, *argument, span);
            }
            Syntax::Knows(knowledge_kind, processes, formula) => {
                self.check_temporal(span, |checker| {
                    let ty = if *knowledge_kind == KnowledgeKind::Process {
                        Ty::Int
                    } else {
                        Ty::Int.to_set_type()
                    };
                    ExprKind::Knows(
                        *knowledge_kind,
                        checker.check_operand(processes, &ty).into(),
                        checker.check_formula(formula),
                    )
                })
            }
        })
    }

    fn check_formula(&mut self, expr: &ast::Expr) -> Box<Expr> {
        self.check_expr(expr, &Ty::Bool).into()
    }

    pub(super) fn check_operands(&mut self, exprs: &[ast::Expr], expected: &Ty) -> Vec<Expr> {
        exprs.iter().map(|expr| self.check_operand(expr, expected)).collect()
    }

    /// Checks the temporal operator at `span`, whose operands `check` checks.
    pub(super) fn check_temporal(
        &mut self,
        span: Span,
        check: impl FnOnce(&mut Self) -> ExprKind,
    ) -> (ExprKind, Ty) {
        self.scope.record_dependence(Dependence::Computation, span, span, &mut self.reporter);
        let saved_levels = self.scope.enter_temporal_operator();
        let kind = check(self);
        self.scope.leave_temporal_operator(saved_levels);
        (kind, Ty::Bool)
    }

    /// A type variable for the members of a set whose type should be `expected`.
    fn infer_member_type(&mut self, expected: &Ty) -> Ty {
        let member_type = self.unifier.create_variable(TypeClass::DATA);
        self.unifier.unify(&member_type.to_set_type(), expected);
        member_type
    }

    /// Checks two operands with related `types`. An ambiguous one is checked second, when its type
    /// is known.
    fn check_operand_pair(
        &mut self,
        [left, right]: [&ast::Expr; 2],
        types: [&Ty; 2],
        check: fn(&mut Self, &ast::Expr, &Ty) -> Expr,
    ) -> [Box<Expr>; 2] {
        if self.is_ambiguous(left) || (is_table_literal(left) && !is_table_literal(right)) {
            let right = check(self, right, types[1]).into();
            [check(self, left, types[0]).into(), right]
        } else {
            [check(self, left, types[0]).into(), check(self, right, types[1]).into()]
        }
    }

    fn check_binary(
        &mut self,
        op: BinaryOp,
        operands: [&ast::Expr; 2],
        expected: &Ty,
        span: Span,
    ) -> (ExprKind, Ty) {
        use BinaryOp::*;
        let with_equal_operands = |ty: Ty, result_type| (ty.clone(), ty, result_type);
        let check_connective = |checker: &mut Self| {
            ExprKind::Binary(
                op,
                checker.check_formula(operands[0]),
                checker.check_formula(operands[1]),
            )
        };
        let (left, right, result_type) = match op {
            Implies | Iff => return (check_connective(self), Ty::Bool),
            Until | Unless | Since | Leadsto => return self.check_temporal(span, check_connective),
            Eq | Ne => with_equal_operands(self.unifier.create_variable(TypeClass::DATA), Ty::Bool),
            Lt | Le | Gt | Ge => {
                with_equal_operands(self.unifier.create_variable(TypeClass::ORDERED), Ty::Bool)
            }
            Add | Sub | Mul | Div | Mod => with_equal_operands(Ty::Int, Ty::Int),
            Range => with_equal_operands(Ty::Int, Ty::Int.to_set_type()),
            In => unreachable!("`check_membership` checks `in`"),
            Subset => with_equal_operands(
                self.unifier.create_variable(TypeClass::DATA).to_set_type(),
                Ty::Bool,
            ),
            Union | Minus | Intersect => {
                let set = self.infer_member_type(expected).to_set_type();
                with_equal_operands(set.clone(), set)
            }
        };
        let [left, right] = self.check_operand_pair(operands, [&left, &right], Self::check_operand);
        (ExprKind::Binary(op, left, right), result_type)
    }

    fn check_quantified(
        &mut self,
        quantifier: Quantifier,
        binder: &ast::Binder,
        body: &ast::Expr,
    ) -> (ExprKind, Ty) {
        use Quantifier::*;
        let (binder, member_type) = self.check_binder(binder, binder.span.extend_to(body.span));
        let (body, ty) = match quantifier {
            Forall | Exists => (self.check_expr(body, &Ty::Bool), Ty::Bool),
            Count => {
                (self.check_condition(body, Dependence::Transition, "the body of `count`"), Ty::Int)
            }
            Sum | Min | Max => (self.check_operand(body, &Ty::Int), Ty::Int),
            Argmin | Argmax => (self.infer_operand(body, TypeClass::RANK), member_type),
        };
        (ExprKind::Quantified(quantifier, binder.into(), body.into()), ty)
    }
}

/// Whether `expr` is `[…]`, whose keys are those of the array that it is compared with.
pub(super) fn is_table_literal(expr: &ast::Expr) -> bool {
    matches!(expr.kind, Syntax::Table(_))
}
