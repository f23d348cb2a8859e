//! Checks primes and the unary temporal operators, and rejects an operator that is written as a
//! function of a value.
//!
//! `next(x) >= x` and `next x >= x` parse as `next (x >= x)`, which holds whatever the program does.

use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::expr::{OPERAND_CONTEXT, TypedExprKind};
use crate::syntax::ast;
use crate::tree::{BinaryOp, Expr, ExprKind, Keyword, Place, TemporalOp, Ty};
use crate::typecheck::scope::{Dependence, DependenceBound};
use crate::typecheck::unifier::TypeClass;
use crate::visit::{Visitor, walk_expr};

impl TypeChecker {
    /// Checks `operand'`.
    pub(super) fn check_primed(
        &mut self,
        operand: &ast::Expr,
        expected: &Ty,
        span: Span,
    ) -> (ExprKind, Ty) {
        self.scope.record_dependence(Dependence::Transition, span, span, &mut self.reporter);
        let ty = self.unifier.create_variable(TypeClass::ANY);
        self.unifier.unify(&ty, expected);
        let operand =
            self.with_max_dependence(Dependence::StateSpace, "a primed value", |checker| {
                checker.check_expr(operand, &ty)
            });
        if let Ty::Channel(_) = self.unifier.resolve_head(&ty) {
            let label = "prime a value that is read from it, as in `len(c)'` or `(m in c)'`";
            self.reporter.report_error("a whole channel cannot be primed", span, label);
            return (ExprKind::Nil, Ty::Unknown);
        }
        (ExprKind::Primed(operand.into()), ty)
    }

    /// Checks `op operand`. `argument` is the span of the parentheses that start `operand`, if they
    /// do not enclose all of it.
    pub(super) fn check_temporal_operator(
        &mut self,
        op: TemporalOp,
        operand: &ast::Expr,
        argument: Option<Span>,
        span: Span,
    ) -> TypedExprKind {
        if !matches!(op, TemporalOp::Next | TemporalOp::Previous) {
            return Some(self.check_temporal(span, |checker| {
                let operand = checker.check_expr(operand, &Ty::Bool);
                if let Some(argument) = argument {
                    checker.check_compared_argument(op, &operand, argument);
                }
                ExprKind::Temporal(op, operand.into())
            }));
        }
        if let Some(argument) = argument {
            self.reporter
                .report_diagnostic(make_value_error(op, Span { end: argument.end, ..span }));
            return None;
        }
        // As the operand of a comparison or of arithmetic, the operator is used as a value too.
        let is_operand = self.scope.bound()
            == DependenceBound { max_level: Dependence::Transition, context_name: OPERAND_CONTEXT };
        if is_operand {
            self.reporter.report_diagnostic(make_value_error(op, span));
            return None;
        }
        Some(self.check_temporal(span, |checker| {
            let (operand, ty) = checker.infer_expr(operand, TypeClass::ANY);
            if !checker.unifier.unify(&ty, &Ty::Bool) {
                checker.reporter.report_diagnostic(make_value_error(op, span));
            } else if let Some(Span { end, .. }) = find_repeated_value(&operand) {
                checker.reporter.report_diagnostic(make_value_error(op, Span { end, ..span }));
            }
            ExprKind::Temporal(op, operand.into())
        }))
    }

    /// Checks the `operands` of `connective`, which is `and` or `or`. Warns of `always p or q` for a
    /// state predicate `q`, which is evaluated outside the temporal operator.
    pub(super) fn check_junction(&mut self, connective: &str, operands: &[ast::Expr]) -> Vec<Expr> {
        let mut checked = Vec::<Expr>::with_capacity(operands.len());
        for operand in operands {
            let (operand, level) =
                self.detect_dependence(|checker| checker.check_expr(operand, &Ty::Bool));
            // A span includes the enclosing parentheses, which end after the operand.
            if let Some(Expr { kind: ExprKind::Temporal(op, inner), span, .. }) = checked.last()
                && matches!(op, TemporalOp::Always | TemporalOp::Eventually)
                && inner.span.end == span.end
                && (Dependence::State..Dependence::Computation).contains(&level)
            {
                let keyword = op.to_keyword();
                let actual = format!("`({keyword} p) {connective} q`");
                let warning =
                    Diagnostic::warning(format!("`{keyword} p {connective} q` means {actual}"))
                        .with_label(*span, format!("`{keyword}` covers only this"))
                        .with_help(format!(
                            "write `{keyword} (p {connective} q)`, or {actual} if that is meant"
                        ));
                self.reporter.report_diagnostic(warning);
            }
            checked.push(operand);
        }
        checked
    }

    /// Reports `op(F) == G` for a Boolean `F`, which can be misread as `(op F) <=> G`.
    fn check_compared_argument(&mut self, op: TemporalOp, operand: &Expr, argument: Span) {
        let ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, left, _) = &operand.kind else { return };
        if left.span != argument || *self.unifier.resolve_head(&left.ty) != Ty::Bool {
            return;
        }
        let keyword = op.to_keyword();
        let message =
            format!("`{keyword}` applies to the whole comparison, not to its left operand");
        // Parentheses around a name can only be meant as a call; others may be needed for grouping.
        let diagnostic = match left.kind {
            ExprKind::Read(_) | ExprKind::Call(..) | ExprKind::Local(_) => {
                Diagnostic::error(message)
            }
            _ => Diagnostic::warning(message),
        };
        let help =
            format!("write `({keyword} F) <=> G`, or `{keyword} ((F) == G)` if that is meant");
        self.reporter.report_diagnostic(diagnostic.with_label(argument, "").with_help(help));
    }
}

/// If `operand` is a comparison without enclosing parentheses, and its first value occurs in it
/// again, returns the span of that first value. The two occurrences look like values in two states.
fn find_repeated_value(operand: &Expr) -> Option<Span> {
    // A span includes the enclosing parentheses, which end after the last operand.
    match &operand.kind {
        ExprKind::Not(inner) if inner.span.end == operand.span.end => find_repeated_value(inner),
        ExprKind::Binary(_, _, right) if right.span.end == operand.span.end => {
            let mut finder = RepeatedValueFinder::default();
            finder.visit_expr(operand);
            finder.first_value.filter(|_| finder.is_repeated).map(|value| value.span)
        }
        _ => None,
    }
}

/// Finds the first expression that may depend on the state, and whether it occurs again.
#[derive(Default)]
struct RepeatedValueFinder {
    first_value: Option<Expr>,
    is_repeated: bool,
}

impl Visitor for RepeatedValueFinder {
    fn visit_expr(&mut self, expr: &Expr) {
        // A local may be a parameter of a `def`, whose argument is substituted.
        let is_value = matches!(
            expr.kind,
            ExprKind::Read(_)
                | ExprKind::Length(_)
                | ExprKind::At(..)
                | ExprKind::Call(..)
                | ExprKind::Local(_)
        );
        match &self.first_value {
            None if is_value => self.first_value = Some(expr.clone()),
            Some(first_value) if first_value == expr => self.is_repeated = true,
            _ => walk_expr(self, expr),
        }
    }

    /// The owner and the indices of a variable are not compared, as in `next k < u.a[k]`.
    fn visit_place(&mut self, _: &Place) {}
}

/// The error for `op`, which is `next` or `previous`, applied to a value at `span`.
fn make_value_error(op: TemporalOp, span: Span) -> Diagnostic {
    let keyword = op.to_keyword();
    Diagnostic::error(format!("`{keyword}` applies to a formula, not to a value"))
        .with_label(span, format!("this does not denote the value in the {keyword} state"))
        .with_note(format!(
            "to evaluate a whole comparison in that state, enclose it: `{keyword} (x + 1 == y)`"
        ))
        .with_help(format!(
            "to compare two states, write a prime: `u.x' >= u.x`; or bind the current value: \
             `forall v in 0..3: x == v => {keyword} (x >= v)`; for a Boolean, `b <=> {keyword} b`"
        ))
}
