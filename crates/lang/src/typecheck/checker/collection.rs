//! Checks tables, sequences and tuples, and the operations that sets and channels share with them.

use itertools::Itertools;
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::expr::{TypedExprKind, is_table_literal};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::{BinaryOp, Builtin, Expr, ExprKind, Ty};
use crate::typecheck::limit_tracker::Depth;
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    /// Checks `[entries]`, which takes its keys from `expected` if that is an array.
    pub(super) fn check_table(&mut self, entries: &[ast::Expr], expected: &Ty) -> (ExprKind, Ty) {
        let key_type = match self.unifier.resolve_shape(expected) {
            Ty::Table(key, _) if self.unifier.resolve_head(&key).is_scalar() => *key,
            _ => Ty::Int,
        };
        let entry_type = self.unifier.create_variable(TypeClass::DATA);
        let ty = self.unifier.create_indexed_type(key_type, entry_type.clone());
        self.unifier.unify(&ty, expected);
        (ExprKind::Table(self.check_operands(entries, &entry_type)), ty)
    }

    /// Reports `argument` if it is `[…]` in place of a table whose keys are not integers. A
    /// parameter is neither assigned nor compared, so the literal would keep the keys from 1.
    pub(super) fn check_argument_keys(&mut self, argument: &Expr) {
        if let (ExprKind::Table(_), Ty::Table(key, _)) =
            (&argument.kind, self.unifier.resolve_shape(&argument.ty))
            && matches!(self.unifier.resolve_head(&key), Ty::Bool | Ty::Enum(_))
        {
            let error = Diagnostic::error("the keys of this argument must not be integers")
                .with_label(argument.span, "its keys count from 1")
                .with_help("give the keys, as in `[k in Colour: VALUE]`");
            self.reporter.report_diagnostic(error);
        }
    }

    pub(super) fn check_table_comprehension(
        &mut self,
        binder: &ast::Binder,
        value: &ast::Expr,
        expected: &Ty,
    ) -> (ExprKind, Ty) {
        let (binder, key_type) = self.check_index_binder(binder, binder.span.extend_to(value.span));
        let entry_type = self.unifier.create_variable(TypeClass::DATA);
        let ty = entry_type.clone().into_table_type(key_type);
        self.unifier.unify(&ty, expected);
        let value = self.check_operand(value, &entry_type);
        (ExprKind::TableComprehension(binder.into(), value.into()), ty)
    }

    pub(super) fn check_tuple(
        &mut self,
        components: &[ast::Expr],
        expected: &Ty,
    ) -> (ExprKind, Ty) {
        let types = components.iter().map(|_| self.unifier.create_variable(TypeClass::DATA));
        let types = types.collect_vec();
        let ty = Ty::Tuple(types.clone());
        self.unifier.unify(&ty, expected);
        let components = components.iter().zip(&types);
        (ExprKind::Tuple(components.map(|(expr, ty)| self.check_operand(expr, ty)).collect()), ty)
    }

    /// Checks `container[key]`, where `container` is a table, a sequence or a fifo.
    pub(super) fn check_index(&mut self, container: Expr, key: &ast::Expr) -> TypedExprKind {
        if let Some((channel, element)) = self.to_channel(&container) {
            self.require_ordered_channel(&channel)?;
            return Some((
                ExprKind::At(channel, self.check_operand(key, &Ty::Int).into()),
                element,
            ));
        }
        let entry_type = self.unifier.create_variable(TypeClass::DATA);
        if let Syntax::Binary(BinaryOp::Range, first, last) = &key.kind {
            let ty = Ty::Sequence(entry_type.into());
            self.expect_type(container.span, &container.ty, &ty);
            let [first, last] =
                [first, last].map(|index| self.check_operand(index, &Ty::Int).into());
            return Some((ExprKind::Slice(container.into(), first, last), ty));
        }
        let key_type = self.unifier.create_variable(TypeClass::SCALAR);
        let ty = self.unifier.create_indexed_type(key_type.clone(), entry_type.clone());
        if !self.unifier.unify(&container.ty, &ty) {
            let label = format!("this is {}", self.describe_type(&container.ty));
            let error = Diagnostic::error("one index too many").with_label(key.span, "");
            self.reporter.report_diagnostic(error.with_label(container.span, label));
            return None;
        }
        let key = self.check_operand(key, &key_type);
        Some((ExprKind::Entry(container.into(), key.into()), entry_type))
    }

    /// Checks that `collection` is a set, a sequence or a channel of `element_type`. If its type is
    /// not known yet, it is a set.
    pub(super) fn check_collection(&mut self, collection: &ast::Expr, element_type: &Ty) -> Expr {
        if is_set_expr(collection) {
            return self.check_operand(collection, &element_type.to_set_type());
        }
        let sequence_type = Ty::Sequence(element_type.clone().into());
        if is_table_literal(collection) {
            return self.check_operand(collection, &sequence_type);
        }
        let checked = self.infer_operand(collection, TypeClass::ANY);
        let expected = match self.unifier.resolve_head(&checked.ty) {
            Ty::Channel(_) => Ty::Channel(element_type.clone().into()),
            Ty::Table(..) | Ty::Sequence(_) => sequence_type,
            _ => element_type.to_set_type(),
        };
        self.expect_type(checked.span, &checked.ty, &expected);
        checked
    }

    /// Checks `element in collection`. `(u, v) in links` is desugared to `v in u.nbrs`.
    pub(super) fn check_membership(
        &mut self,
        element: &ast::Expr,
        collection: &ast::Expr,
    ) -> ExprKind {
        let ty = self.unifier.create_variable(TypeClass::DATA);
        let (element, collection) = if let Syntax::Tuple(ends) = &element.kind
            && let [first, second] = &ends[..]
            && self.find_built_in(collection) == Some("links")
        {
            let neighbours =
                ExprKind::Builtin(Builtin::Nbrs, vec![self.check_operand(first, &Ty::Int)]);
            (self.check_operand(second, &Ty::Int), Expr::new(neighbours, collection.span))
        } else if self.is_ambiguous(element) || is_table_literal(element) {
            let collection = self.check_collection(collection, &ty);
            (self.check_operand(element, &ty), collection)
        } else {
            (self.check_operand(element, &ty), self.check_collection(collection, &ty))
        };
        ExprKind::Binary(BinaryOp::In, element.into(), collection.into())
    }

    /// Checks `name(operand)`, where `name` is `len`, `empty`, `head`, `last` or `tail`.
    pub(super) fn check_sequence_function(
        &mut self,
        name: &str,
        operand: &ast::Expr,
        span: Span,
    ) -> TypedExprKind {
        // The desugared forms put a copy of the operand under one more operator.
        let extra_depth =
            if matches!(name, "last" | "tail") { Depth::OPERATOR } else { Depth::default() };
        let previous_count = self.limits.expression_count();
        self.limits.increase_depth(extra_depth);
        let operand = self.infer_operand(operand, TypeClass::ANY);
        self.limits.decrease_depth(extra_depth);
        if matches!(name, "last" | "tail") {
            let operand_count = self.limits.expression_count() - previous_count;
            self.limits.count_expressions(operand_count, span, &mut self.reporter)?;
        }

        let make_expr = |kind| Box::new(Expr::new(kind, span));
        let channel = self.to_channel(&operand).filter(|_| name != "tail");
        let element_type = self.unifier.create_variable(TypeClass::DATA);
        let sequence_type = Ty::Sequence(element_type.clone().into());
        let length = match (&channel, self.unifier.resolve_shape(&operand.ty)) {
            (_, Ty::Unknown) => return None,
            (Some((channel, _)), _) => ExprKind::Length(channel.clone()),
            (_, Ty::Set(_)) if name == "empty" => {
                ExprKind::Builtin(Builtin::Size, vec![operand.clone()])
            }
            _ if self.unifier.unify(&operand.ty, &sequence_type) => {
                ExprKind::Builtin(Builtin::Len, vec![operand.clone()])
            }
            _ => {
                let expected =
                    if name == "tail" { "a sequence" } else { "a channel or a sequence" };
                self.report_wrong_collection(expected, &operand);
                return None;
            }
        };
        let index = match name {
            "len" => return Some((length, Ty::Int)),
            "empty" => {
                let is_empty =
                    ExprKind::Binary(BinaryOp::Eq, make_expr(length), make_expr(ExprKind::Int(0)));
                return Some((is_empty, Ty::Bool));
            }
            "tail" => {
                let slice =
                    ExprKind::Slice(operand.into(), make_expr(ExprKind::Int(2)), make_expr(length));
                return Some((slice, sequence_type));
            }
            "head" => make_expr(ExprKind::Int(1)),
            _ => make_expr(length),
        };
        Some(match channel {
            Some((channel, element_type)) => {
                self.require_ordered_channel(&channel)?;
                (ExprKind::At(channel, index), element_type)
            }
            None => (ExprKind::Entry(operand.into(), index), element_type),
        })
    }

    /// Reports that `found` is not what the noun phrase `expected` describes.
    pub(super) fn report_wrong_collection(&mut self, expected: &str, found: &Expr) {
        let label = match self.unifier.resolve_shape(&found.ty) {
            Ty::Set(_) => "a set has `size(S)`, and changes as in `s := s union {e}`",
            Ty::Sequence(_) => "a sequence changes as in `s := append(s, e)` and `s := tail(s)`",
            _ => "",
        };
        let message = format!("expected {expected}, found {}", self.describe_type(&found.ty));
        self.reporter.report_error(message, found.span, label);
    }
}

/// Whether the syntax of `expr` alone makes it a set.
fn is_set_expr(expr: &ast::Expr) -> bool {
    match &expr.kind {
        Syntax::Set(_) | Syntax::Comprehension(_) | Syntax::Binary(..) => true,
        Syntax::If(_, then_value, else_value) => is_set_expr(then_value) || is_set_expr(else_value),
        _ => false,
    }
}
