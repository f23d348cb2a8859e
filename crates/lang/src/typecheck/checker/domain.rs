//! Checks the type annotations of variables, fields and `type` declarations.

use rustc_hash::FxHashMap;
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::name::Resolution;
use crate::syntax::ast::{self, Container, TypeKind};
use crate::tree::{BinaryOp, Domain, Expr, ExprKind, MessageId, MessageKind, Ty};
use crate::typecheck::limit_tracker::Depth;
use crate::typecheck::resolver::{ResolvedAlias, Signature};
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::{Entity, Located};
use crate::typecheck::unifier::TypeClass;

/// The context name for the type of a field of a record or a message.
pub const FIELD_CONTEXT: &str = "a field's type";

impl TypeChecker {
    /// The domain that `ty` denotes, or `None` after an error.
    pub(super) fn check_domain(&mut self, ty: &ast::Type) -> Option<Domain> {
        self.with_max_dependence(Dependence::MemberDefs, "a type", |checker| match &ty.kind {
            TypeKind::Enum(values) => {
                checker.limits.count_expressions(values.len(), ty.span, &mut checker.reporter)?;
                checker.table.find_enum(values).map(Domain::Enum)
            }
            TypeKind::Values(set) => checker.check_value_set(set),
            TypeKind::Record(record) => {
                let id = checker.table.get_anonymous_record(record);
                checker.resolve_named_type(Entity::Message(id), ty.span)
            }
            TypeKind::Optional(value) => checker.check_optional(value),
            TypeKind::Container(container, element) => checker.check_container(container, element),
        })
    }

    /// Checks `value or nil`.
    fn check_optional(&mut self, value: &ast::Type) -> Option<Domain> {
        let domain = self.check_inner_domain(value, "a channel cannot be `nil`")?;
        let ty = Ty::from_domain(&domain);
        Some(match domain {
            Domain::Range(low, high) => {
                Domain::Set { set: make_range(low, high, value.span), nil: true }
            }
            Domain::Set { set, .. } if ty == Ty::Int => Domain::Set { set, nil: true },
            Domain::Optional(_) => domain,
            _ => {
                self.nil_uses.add_optional_type(ty);
                Domain::Optional(domain.into())
            }
        })
    }

    fn check_container(&mut self, container: &Container, element: &ast::Type) -> Option<Domain> {
        let message = match container {
            Container::Fifo { .. } | Container::Bag { .. } | Container::MessageSet => {
                "a channel cannot carry channels"
            }
            _ => "a value cannot hold channels",
        };
        let element = self.check_inner_domain(element, message)?.into();
        Some(match container {
            Container::Fifo { lossy, capacity } => Domain::Channel {
                lossy: *lossy,
                capacity: self.check_expr(capacity, &Ty::Int),
                element,
            },
            Container::Bag { lossy, capacity } => Domain::Bag {
                lossy: *lossy,
                capacity: self.check_expr(capacity, &Ty::Int),
                element,
            },
            Container::MessageSet => Domain::MessageSet(element),
            Container::Subset => Domain::Subset(element),
            Container::Sequence(capacity) => {
                Domain::Sequence { capacity: self.check_expr(capacity, &Ty::Int), element }
            }
            Container::Array(key_syntax) => {
                let domain = self.check_domain(key_syntax)?;
                let (keys, key_type) = self.make_domain_set(domain, key_syntax.span)?;
                self.require_key_type(&key_type, key_syntax.span)?;
                Domain::Array { keys, element }
            }
        })
    }

    /// Checks `ty`, which is nested in another type. Reports `message` if it is a channel.
    fn check_inner_domain(&mut self, ty: &ast::Type, message: &str) -> Option<Domain> {
        self.limits.count_expressions(1, ty.span, &mut self.reporter)?;
        self.check_depth(Depth::OPERATOR, ty.span)?;
        self.limits.increase_depth(Depth::OPERATOR);
        let domain = self.check_domain(ty);
        self.limits.decrease_depth(Depth::OPERATOR);
        if domain.as_ref()?.is_channel() {
            let label = "a set value is `subset of T`, a queue `seq(K) of T`, and several channels `c[k in S]`";
            self.reporter.report_error(message, ty.span, label);
            return None;
        }
        domain
    }

    fn check_value_set(&mut self, set: &ast::Expr) -> Option<Domain> {
        if let ast::ExprKind::Name(name) = &set.kind {
            match self.resolve_name(name, &Ty::Unknown) {
                Resolution::BuiltIn("bool") => return Some(Domain::Bool),
                Resolution::Declared(entity @ (Entity::Alias(_) | Entity::Message(_))) => {
                    self.symbols.record_use(name, self.table.get_name(entity).span);
                    return self.resolve_named_type(entity, set.span);
                }
                Resolution::None if ["int", "integer", "nat"].contains(&&*name.text) => {
                    let error = Diagnostic::error("a variable has finitely many values");
                    self.reporter.report_diagnostic(
                        error.with_label(set.span, "").with_help("give a range, such as `0..7`"),
                    );
                    return None;
                }
                _ => {}
            }
        }
        let is_unknown_name = |member: &ast::Expr| {
            matches!(&member.kind, ast::ExprKind::Name(name)
            if matches!(self.resolve_name(name, &Ty::Unknown), Resolution::None))
        };
        if matches!(&set.kind, ast::ExprKind::Set(members) if members.len() > 1 && members.iter().all(is_unknown_name))
        {
            self.reporter.report_error(
                "these names are unknown",
                set.span,
                "to declare them, write `enum { … }`",
            );
            return None;
        }
        let previous_count = self.reporter.diagnostic_count();
        let set_type = self.unifier.create_variable(TypeClass::DATA).to_set_type();
        let set = self.check_expr(set, &set_type);
        self.unifier.apply_default(&set_type, &Ty::Int);
        let set = self.resolve_types(set);
        match set.kind {
            ExprKind::Binary(BinaryOp::Range, low, high) => Some(Domain::Range(*low, *high)),
            _ => (self.reporter.diagnostic_count() == previous_count)
                .then_some(Domain::Set { set, nil: false }),
        }
    }

    /// The domain of `entity`, an alias or a message type that is used at `span`.
    pub(super) fn resolve_named_type(&mut self, entity: Entity, span: Span) -> Option<Domain> {
        self.use_entity(entity, span)?;
        let index = match entity {
            Entity::Alias(index) => index,
            Entity::Message(id) => return Some(Domain::Message(id)),
            _ => unreachable!("{entity:?} is not a type"),
        };
        let alias = self.resolver.get_alias(index)?;
        self.limits.count_expressions(alias.expression_count, span, &mut self.reporter)?;
        if alias.uses_current_process && !self.scope.use_current_process() {
            self.reporter.report_error(
                "this type is valid only inside a process",
                span,
                "its declaration refers to the current process",
            );
            return None;
        }
        Some(alias.domain.clone())
    }

    /// `domain` as a set, with the type of its members.
    pub(super) fn make_domain_set(&mut self, domain: Domain, span: Span) -> Option<(Expr, Ty)> {
        let ty = Ty::from_domain(&domain);
        let make_expr = |kind| Expr::new(kind, span);
        let set = match domain {
            Domain::Bool => {
                make_expr(ExprKind::Set([false, true].map(ExprKind::Bool).map(make_expr).into()))
            }
            Domain::Range(low, high) => make_range(low, high, span),
            Domain::Set { set, nil: false } => set,
            Domain::Set { set, nil: true } => {
                let nil = make_expr(ExprKind::Set(vec![make_expr(ExprKind::Nil)]));
                make_expr(ExprKind::Binary(BinaryOp::Union, nil.into(), set.into()))
            }
            Domain::Enum(id) => {
                let indices = 0..self.table.enums()[id.0].values.len();
                make_expr(ExprKind::Set(
                    indices.map(|index| make_expr(ExprKind::Enum(id, index))).collect(),
                ))
            }
            _ if domain.is_channel() => {
                self.reporter.report_error("a set holds no channels", span, "");
                return None;
            }
            _ => make_expr(ExprKind::Values(domain.into())),
        };
        Some((set, ty))
    }

    pub(super) fn check_alias(&mut self, index: usize) -> Signature {
        let Located { syntax: alias, site } = self.table.get_alias(index);
        self.scope.enter_alias(site);
        let previous_count = self.limits.expression_count();
        if let Some(domain) = self.check_domain(&alias.ty) {
            let uses_current_process = self.scope.uses_current_process();
            let expression_count = self.limits.expression_count() - previous_count;
            self.resolver.insert_alias(
                index,
                ResolvedAlias { domain, uses_current_process, expression_count },
            );
        }
        Signature::without_params(Ty::Unknown)
    }

    pub(super) fn check_message(&mut self, id: MessageId) -> Signature {
        let Located { syntax: message, site } = self.table.get_message(id);
        self.scope.replace_site(site);
        let mut field_types = FxHashMap::default();
        for ast::MessageKind { name, fields: field_syntax } in &message.kinds {
            let mut fields = Vec::new();
            for (field, ty) in field_syntax {
                let Some(domain) =
                    self.with_max_dependence(Dependence::Constants, FIELD_CONTEXT, |checker| {
                        checker.check_inner_domain(ty, "a field holds no channel")
                    })
                else {
                    continue;
                };
                let field_type = Ty::from_domain(&domain);
                // `m.FIELD` has one type, whatever the kind of `m`.
                self.expect_type(
                    ty.span,
                    &field_type,
                    field_types.entry(&field.text).or_insert(field_type.clone()),
                );
                fields.push((field.clone(), domain));
            }
            let checked = &mut self.spec.messages[id.0];
            let name = if checked.is_record { checked.name.clone() } else { name.clone() };
            checked.kinds.push(MessageKind { name, fields });
        }
        Signature::without_params(Ty::Message(id))
    }
}

fn make_range(low: Expr, high: Expr, span: Span) -> Expr {
    Expr::new(ExprKind::Binary(BinaryOp::Range, low.into(), high.into()), span)
}
