//! Checks enumeration values, messages, records and channels.

use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::expr::TypedExprKind;
use super::name::Suffix;
use crate::syntax::ast;
use crate::tree::{Expr, ExprKind, MessageId, Name, Place, Ty};
use crate::typecheck::symbol_table::Entity;
use crate::typecheck::symbol_table::NamedValue;
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    /// Checks an enumeration value, or a message constructor with the fields in `suffix`.
    pub(super) fn check_named_value(
        &mut self,
        value: &NamedValue,
        name: &Name,
        suffix: &Suffix,
        span: Span,
    ) -> TypedExprKind {
        self.symbols.record_use(name, value.span);
        let kind = match value.ty {
            Ty::Enum(id) => {
                self.check_arity(name, 0, suffix, span)?;
                ExprKind::Enum(id, value.index)
            }
            Ty::Message(id) => self.check_constructor(id, value.index, name, suffix, span)?,
            _ => unreachable!("no other type names its values"),
        };
        Some((kind, value.ty.clone()))
    }

    /// Checks a message or a record of the type `id`, whose kind `name` has the index `kind_index`.
    pub(super) fn check_constructor(
        &mut self,
        id: MessageId,
        kind_index: usize,
        name: &Name,
        suffix: &Suffix,
        span: Span,
    ) -> Option<ExprKind> {
        self.use_entity(Entity::Message(id), span)?;
        let message = self.table.get_message(id).syntax;
        let fields = &message.kinds[kind_index].fields;
        self.check_arity(name, fields.len(), suffix, span)?;
        let check_field = |(arg, (field, _)): (&ast::Expr, &(Name, _))| {
            self.check_operand(arg, &self.get_field_type(id, &field.text))
        };
        let args = suffix.to_exprs().into_iter().zip(fields).map(check_field).collect();
        Some(ExprKind::Message(id, kind_index, args))
    }

    fn get_field_type(&self, id: MessageId, name: &str) -> Ty {
        let mut fields = self.spec.messages[id.0].kinds.iter().flat_map(|kind| &kind.fields);
        fields
            .find(|(field, _)| field.text == name)
            .map_or(Ty::Unknown, |(_, ty)| Ty::from_domain(ty))
    }

    /// Checks `message.name`, where `message` has the type `id`.
    pub(super) fn check_field(
        &mut self,
        id: MessageId,
        message: Expr,
        name: &Name,
    ) -> TypedExprKind {
        self.use_entity(Entity::Message(id), name.span)?;
        let Some(declared_name) =
            self.table.iter_field_names(id).find(|field| field.text == name.text).cloned()
        else {
            self.reporter.report_diagnostic(self.reporter.make_unknown_name_error(
                "field",
                name,
                self.table.iter_field_names(id).map(|field| &*field.text),
            ));
            return None;
        };
        self.symbols.record_use(name, declared_name.span);
        Some((
            ExprKind::Field(id, declared_name.text, message.into()),
            self.get_field_type(id, &name.text),
        ))
    }

    /// Checks `message is kind`.
    pub(super) fn check_kind_test(&mut self, message: &ast::Expr, kind: &Name) -> TypedExprKind {
        let ty = self.unifier.create_variable(TypeClass::VALUE);
        let message = self.check_operand(message, &ty);
        let values = self.table.find_values(&kind.text).iter();
        let kinds = values.filter(|value| matches!(value.ty, Ty::Message(_)));
        let found = kinds.min_by_key(|value| value.ty != *self.unifier.resolve_head(&ty)).cloned();
        let Some(NamedValue { ty: Ty::Message(id), index, span, .. }) = found else {
            let error = self.reporter.make_unknown_name_error(
                "kind of message",
                kind,
                self.table.iter_message_kind_names(),
            );
            let is_scalar =
                matches!(self.unifier.resolve_head(&ty), Ty::Enum(_) | Ty::Int | Ty::Bool);
            self.reporter.report_diagnostic(if is_scalar {
                error.with_help("to compare, write `==`")
            } else {
                error
            });
            return None;
        };
        self.symbols.record_use(kind, span);
        self.use_entity(Entity::Message(id), kind.span)?;
        self.expect_type(message.span, &ty, &Ty::Message(id));
        Some((ExprKind::Is(id, index, message.into()), Ty::Bool))
    }

    /// The place and the element type of `expr`, if it is a channel.
    pub(super) fn to_channel(&self, expr: &Expr) -> Option<(Place, Ty)> {
        match (&expr.kind, self.unifier.resolve_head(&expr.ty)) {
            (ExprKind::Read(place), Ty::Channel(element)) => {
                Some((place.clone(), (**element).clone()))
            }
            _ => None,
        }
    }

    /// Checks that `expr` is a channel. Also returns its element type.
    pub(super) fn check_channel(&mut self, expr: &ast::Expr) -> Option<(Place, Ty)> {
        let checked = self.infer_operand(expr, TypeClass::ANY);
        match self.unifier.resolve_head(&checked.ty) {
            Ty::Unknown | Ty::Channel(_) => {}
            Ty::Variable(_) => {
                self.reporter.report_error("a channel cannot be a parameter", expr.span, "")
            }
            _ => self.report_wrong_collection("a channel", &checked),
        }
        self.to_channel(&checked)
    }

    /// Reports an error and returns `None` if `channel` is a `bag` or a `set`.
    pub(super) fn require_ordered_channel(&mut self, channel: &Place) -> Option<()> {
        if !self.unordered_channels.contains(&channel.id) {
            return Some(());
        }
        let error = Diagnostic::error("the messages of this channel have no order")
            .with_label(channel.span, "this is a `bag` or a `set`")
            .with_help("bind a message with `action deliver[m in c]` or `choose m in c`, and write `remove m from c`");
        self.reporter.report_diagnostic(error);
        None
    }
}
