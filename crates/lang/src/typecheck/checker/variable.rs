//! Checks the declarations of variables, with their initial values, and the `init` lines.

use std::iter::successors;

use super::TypeChecker;
use super::name::Resolution;
use crate::build::make_binder;
use crate::syntax::ast;
use crate::tree::{
    Access, BinaryOp, Binder, Builtin, Domain, Expr, ExprKind, LocalId, Name, Quantifier, Ty,
    Variable, VariableId,
};
use crate::typecheck::resolver::Signature;
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::{Entity, Located};
use crate::visit::mutable::{Visitor, walk_expr};

impl TypeChecker {
    /// Checks `syntax`, which declares the variable `make_id(id)`.
    pub(super) fn check_variable<Id: Copy>(
        &mut self,
        id: Id,
        make_id: fn(Id) -> VariableId,
        syntax: &ast::Variable,
    ) -> (Option<Variable<Id>>, Signature) {
        let ast::Variable { name, access, span, .. } = syntax;
        let (indices, key_types) = self.check_indices(&syntax.indices, *span);
        let Some(domain) = self.check_domain(&syntax.ty) else {
            return (None, Signature::with_indices(key_types, Ty::Unknown));
        };
        match (access, domain.is_channel()) {
            (Access::Channel, false) => {
                let label =
                    "write `fifo(CAPACITY) of TYPE`, `bag(CAPACITY) of TYPE` or `set of TYPE`";
                self.reporter.report_error("a channel needs a capacity", syntax.ty.span, label);
            }
            (Access::Input, true) => {
                let label = if matches!(domain, Domain::MessageSet(_)) {
                    "a set value is `subset of TYPE`"
                } else {
                    ""
                };
                self.reporter.report_error("an input cannot be a channel", syntax.ty.span, label);
            }
            _ => {}
        }
        if let Domain::Bag { .. } | Domain::MessageSet(_) = domain {
            self.unordered_channels.insert(make_id(id));
        }
        let initial = syntax.initial.as_ref().map(|value| {
            self.with_max_dependence(Dependence::MemberDefs, "an initial value", |checker| {
                checker.check_initial_value(value, &indices, &key_types, &domain)
            })
        });
        let signature = Signature::with_indices(key_types, Ty::from_domain(&domain));
        (
            Some(Variable { id, name: name.clone(), access: *access, indices, domain, initial }),
            signature,
        )
    }

    /// Checks `value` as the initial value of each element of a variable. A literal with one more
    /// level of brackets for each of `indices`, which are then integers, lists the elements.
    fn check_initial_value(
        &mut self,
        value: &ast::Expr,
        indices: &[Binder],
        key_types: &[Ty],
        domain: &Domain,
    ) -> Expr {
        if let Domain::Array { keys, element } = domain
            && self.is_element_literal(value)
        {
            let value = self.check_initial_value(value, &[], &[], element);
            let key = self.table.create_local(&Name { text: "k".to_owned(), span: value.span });
            let (span, binder) = (value.span, make_binder(&key, keys.clone()));
            let kind = ExprKind::TableComprehension(binder.into(), value.into());
            return Expr { kind, span, ty: Ty::from_domain(domain) };
        }
        let is_list = matches!(value.kind, ast::ExprKind::Table(_));
        let is_set = matches!(
            value.kind,
            ast::ExprKind::Set(_) | ast::ExprKind::Comprehension(_) | ast::ExprKind::Binary(..)
        );
        let ty = match (domain, Ty::from_domain(domain)) {
            (Domain::MessageSet(_), Ty::Channel(element)) if !is_list => Ty::Set(element),
            (Domain::Bag { .. }, Ty::Channel(element)) if is_set => Ty::Set(element),
            (_, Ty::Channel(element)) => Ty::Sequence(element),
            (_, ty) => ty,
        };
        let first_entries = successors(Some(value), |value| match &value.kind {
            ast::ExprKind::Table(entries) => entries.first(),
            _ => None,
        });
        let lists_elements = first_entries.count() > self.unifier.iter_table_layers(&ty).count();
        if !lists_elements || key_types.iter().any(|key_type| *key_type != Ty::Int) {
            return self.check_expr(value, &ty);
        }
        let table_type = indices.iter().fold(ty, |ty, _| ty.into_table_type(Ty::Int));
        let table = self.check_expr(value, &table_type);
        let table = self.resolve_types(table);
        indices.iter().fold(table, |table, index| self.select_listed_entry(table, index))
    }

    /// Whether `value` is evidently not an array, so that it initializes each element of one.
    fn is_element_literal(&mut self, value: &ast::Expr) -> bool {
        use ast::ExprKind::{Binary, Bool, Comprehension, Int, Negate, Set};
        match &value.kind {
            Bool(_) | Int(_) | Negate(_) | Binary(..) | Set(_) | Comprehension(_) => true,
            ast::ExprKind::Name(name) => match self.resolve_name(name, &Ty::Unknown) {
                Resolution::Declared(entity @ Entity::Const(_)) => self
                    .resolve_entity(entity, value.span)
                    .is_some_and(|resolved| resolved.signature.ty.is_scalar()),
                Resolution::Declared(_) => false,
                _ => true,
            },
            _ => false,
        }
    }

    /// The entry of `table` at the rank of the variable of `index` among the values that it takes.
    /// If `table` is a literal of another length, that is the entry 0, which does not exist.
    /// The key has the span of `table`, by which grounding recognizes that error.
    fn select_listed_entry(&mut self, table: Expr, index: &Binder) -> Expr {
        let span = table.span;
        let make_expr = |kind| Box::new(Expr::new(kind, span));
        let make_local = |id| Box::new(Expr { kind: ExprKind::Local(id), span, ty: Ty::Int });
        // `{KEY in SET if FILTER}`, with a variable of its own, since that of `index` is in scope.
        let mut key_binder =
            Binder { local: self.table.create_local(&index.local.name), ..index.clone() };
        let other_key = self.table.create_local(&index.local.name);
        LocalRenamer { old_id: index.local.id, new_id: key_binder.local.id }
            .visit_binder(&mut key_binder);
        let keys = *make_expr(ExprKind::Comprehension(key_binder.into()));
        let is_earlier =
            ExprKind::Binary(BinaryOp::Le, make_local(other_key.id), make_local(index.local.id));
        let binder = make_binder(&other_key, keys.clone());
        let mut rank = make_expr(ExprKind::Quantified(
            Quantifier::Count,
            binder.into(),
            make_expr(is_earlier),
        ));
        if let ExprKind::Table(entries) = &table.kind {
            let key_count = make_expr(ExprKind::Builtin(Builtin::Size, vec![keys]));
            let entry_count = make_expr(ExprKind::Int(entries.len() as i64));
            let has_same_length = make_expr(ExprKind::Binary(BinaryOp::Eq, key_count, entry_count));
            rank = make_expr(ExprKind::If(has_same_length, rank, make_expr(ExprKind::Int(0))));
        }
        *make_expr(ExprKind::Entry(table.into(), rank))
    }

    pub(super) fn check_init(&mut self) -> Signature {
        let mut conjuncts = Vec::new();
        for Located { syntax: init, site } in self.table.inits().to_vec() {
            self.scope.replace_site(site);
            conjuncts.push(self.check_condition(&init, Dependence::StateSpace, "`init`"));
        }
        self.spec.init = match &conjuncts[..] {
            [] => self.table.iter_initial_values().next().map(|(value, _)| {
                Expr::new(ExprKind::Builtin(Builtin::Defaults, Vec::new()), value.span)
            }),
            [_] => conjuncts.pop(),
            [first, ..] => Some(Expr::new(ExprKind::And(conjuncts.clone()), first.span)),
        };
        Signature::without_params(Ty::Bool)
    }
}

/// Replaces each use of one bound variable by a use of another.
struct LocalRenamer {
    old_id: LocalId,
    new_id: LocalId,
}

impl Visitor for LocalRenamer {
    fn visit_expr(&mut self, expr: &mut Expr) {
        if expr.kind == ExprKind::Local(self.old_id) {
            expr.kind = ExprKind::Local(self.new_id);
        }
        walk_expr(self, expr);
    }
}
