//! Checks binders, which introduce bound variables.

use stabcheck_source::Span;

use super::TypeChecker;
use crate::SymbolKind;
use crate::syntax::ast;
use crate::tree::{Binder, Builtin, Expr, ExprKind, Local, Name, Ty};
use crate::typecheck::scope::Dependence;
use crate::typecheck::unifier::TypeClass;

/// The context name for the set and the filter of an index or of an action's parameter.
const INDEX_CONTEXT: &str = "the set of an index";

impl TypeChecker {
    /// Binds `name`, which is declared at `declaration_span` and visible in `scope_span`.
    pub(super) fn bind_local(
        &mut self,
        name: &Name,
        ty: Ty,
        declaration_span: Span,
        scope_span: Span,
    ) -> Local {
        let local = self.table.create_local(name);
        self.symbols.record_declaration(name, SymbolKind::Local(scope_span), declaration_span);
        self.scope.push_local(local.clone(), ty, &mut self.reporter);
        local
    }

    /// Checks `binder`, and leaves its variables in scope. Also returns their type.
    pub(super) fn check_binder(&mut self, binder: &ast::Binder, scope_span: Span) -> (Binder, Ty) {
        let (mut checked, ty) = self.check_unfiltered_binder(binder, scope_span);
        checked.filter = binder.filter.as_ref().map(|filter| self.check_filter(filter));
        (checked, ty)
    }

    fn check_filter(&mut self, filter: &ast::Expr) -> Expr {
        self.check_condition(filter, Dependence::Transition, "a filter")
    }

    fn check_unfiltered_binder(&mut self, binder: &ast::Binder, scope_span: Span) -> (Binder, Ty) {
        let mut ty = Ty::Int;
        let set = if let Some(second) = &binder.second {
            self.reporter.check_distinct([&binder.name, second]);
            if self.find_built_in(&binder.set) != Some("links") {
                self.reporter.report_error("only `links` holds pairs", binder.set.span, "");
            }
            Expr::new(ExprKind::Builtin(Builtin::Links, Vec::new()), binder.set.span)
        } else {
            ty = self.unifier.create_variable(TypeClass::DATA);
            self.check_collection(&binder.set, &ty)
        };
        let local = self.bind_local(&binder.name, ty.clone(), binder.span, scope_span);
        let second = binder
            .second
            .as_ref()
            .map(|name| self.bind_local(name, Ty::Int, binder.span, scope_span));
        (Binder { local, second, set, filter: None }, ty)
    }

    /// Checks the constant `binders` of a declaration, and leaves their variables in scope. Also
    /// returns their types.
    pub(super) fn check_indices(
        &mut self,
        binders: &[ast::Binder],
        scope_span: Span,
    ) -> (Vec<Binder>, Vec<Ty>) {
        self.reporter.check_distinct(binders.iter().map(|binder| &binder.name));
        binders.iter().map(|binder| self.check_index_binder(binder, scope_span)).unzip()
    }

    /// As [`Self::check_binder`], for a binder over a constant set of keys.
    pub(super) fn check_index_binder(
        &mut self,
        binder: &ast::Binder,
        scope_span: Span,
    ) -> (Binder, Ty) {
        let (binder, ty) =
            self.with_max_dependence(Dependence::MemberDefs, INDEX_CONTEXT, |checker| {
                checker.check_binder(binder, scope_span)
            });
        self.expect_type(binder.set.span, &binder.set.ty, &ty.to_set_type());
        let ty = self.unifier.apply_default(&ty, &Ty::Int);
        let is_key = self.require_key_type(&ty, binder.set.span).is_some();
        (binder, if is_key { ty } else { Ty::Unknown })
    }

    /// Reports an error and returns `None` if the set at `span`, whose members have the type `ty`,
    /// cannot index an array.
    pub(super) fn require_key_type(&mut self, ty: &Ty, span: Span) -> Option<()> {
        if ty.is_scalar() || *ty == Ty::Unknown {
            return Some(());
        }
        let label = format!("each member is {}", self.describe_type(ty));
        self.reporter.report_error(
            "an index is a boolean, an integer or a value of an enumeration",
            span,
            label,
        );
        None
    }

    /// Checks the parameters of an action, and leaves them in scope. Also returns their types, and
    /// the conjuncts of their filters that belong in the guard.
    pub(super) fn check_action_params(
        &mut self,
        binders: &[ast::Binder],
        scope_span: Span,
    ) -> (Vec<Binder>, Vec<Ty>, Vec<Expr>) {
        self.reporter.check_distinct(binders.iter().map(|binder| &binder.name));
        let (mut params, mut types, mut guard_conjuncts) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_variable_set = false;
        for binder in binders {
            let (mut param, ty, is_variable_set) = self.check_action_param(binder, scope_span);
            has_variable_set |= is_variable_set;
            param.filter = binder.filter.as_ref().and_then(|filter| match has_variable_set {
                true => self.split_filter(filter, &mut guard_conjuncts),
                false => Some(self.check_condition(filter, Dependence::MemberDefs, INDEX_CONTEXT)),
            });
            params.push(param);
            types.push(self.unifier.apply_default(&ty, &Ty::Int));
        }
        (params, types, guard_conjuncts)
    }

    /// Checks `binder` without its filter. Also returns its type, and whether it ranges over the
    /// contents of a variable.
    fn check_action_param(&mut self, binder: &ast::Binder, scope_span: Span) -> (Binder, Ty, bool) {
        let (base, mut selectors) = binder.set.split_indices();
        let dimension_count = self
            .find_declaration(base)
            .and_then(|entity| self.table.iter_variables(entity).next())
            .map(|variable| variable.indices.len());
        let may_be_variable = dimension_count == Some(selectors.len());
        if let ast::ExprKind::Member(owner, _) = &base.kind {
            selectors.push(owner);
        }
        if may_be_variable {
            // The owner and the indices must be constant, although the variable is not.
            self.with_max_dependence(
                Dependence::MemberDefs,
                "the owner or index of a parameter's set",
                |checker| {
                    checker.without_declarations(|checker| {
                        selectors
                            .iter()
                            .for_each(|selector| _ = checker.check_expr(selector, &Ty::Unknown));
                    });
                },
            );
        }
        let max_level = if may_be_variable { Dependence::State } else { Dependence::MemberDefs };
        let ((param, ty), is_variable_set) =
            self.with_max_dependence(max_level, INDEX_CONTEXT, |checker| {
                checker
                    .detect_state_use(|checker| checker.check_unfiltered_binder(binder, scope_span))
            });
        if !is_variable_set {
            self.expect_type(param.set.span, &param.set.ty, &ty.to_set_type());
        }
        (param, ty, is_variable_set)
    }

    /// Returns the constant conjuncts with which `filter` starts, and appends the others to
    /// `guard_conjuncts`.
    fn split_filter(
        &mut self,
        filter: &ast::Expr,
        guard_conjuncts: &mut Vec<Expr>,
    ) -> Option<Expr> {
        let conjuncts = match &filter.kind {
            ast::ExprKind::And(conjuncts) => conjuncts,
            _ => std::slice::from_ref(filter),
        };
        let (mut constant_conjuncts, previous_count) = (Vec::new(), guard_conjuncts.len());
        for conjunct in conjuncts {
            let (conjunct, uses_state) = self.detect_state_use(|checker| {
                checker.check_condition(conjunct, Dependence::State, "a guard")
            });
            match uses_state || guard_conjuncts.len() > previous_count {
                true => guard_conjuncts.push(conjunct),
                false => constant_conjuncts.push(conjunct),
            }
        }
        match constant_conjuncts.len() {
            0 | 1 => constant_conjuncts.pop(),
            _ => Some(Expr::new(ExprKind::And(constant_conjuncts), filter.span)),
        }
    }
}
