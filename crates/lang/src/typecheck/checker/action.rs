//! Checks actions, merges their extensions into them, and resolves `enabled` and `taken`.

use itertools::Itertools;
use stabcheck_source::Span;

use super::TypeChecker;
use super::expr::TypedExprKind;
use super::name::Resolution;
use crate::SymbolKind;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::tree::{
    Action, ActionId, ActionRef, BinaryOp, Expr, ExprKind, Local, Name, Stmt, StmtKind, Ty,
};
use crate::typecheck::builtin_names::is_process_attribute;
use crate::typecheck::reporter::format_count;
use crate::typecheck::resolver::{ActionHead, Signature};
use crate::typecheck::scope::{Dependence, Scope};
use crate::typecheck::symbol_table::{ActionDeclaration, Entity, Located, Site};

impl TypeChecker {
    /// Checks the parameters and the guard of each action called `id`.
    pub(super) fn check_action_heads(&mut self, id: ActionId) -> Signature {
        let declaration_indices = self.table.get_declaration_indices(id).to_vec();
        let types = declaration_indices.into_iter().map(|index| {
            let head = self.check_action_head(&self.table.action_declarations()[index].clone());
            let param_types = head.param_types.clone();
            self.resolver.insert_action_head(index, head);
            param_types
        });
        // If the declarations differ in their parameters, `enabled` cannot select an instance.
        let types = types.collect_vec().into_iter().all_equal_value();
        Signature::with_indices(types.unwrap_or_default(), Ty::Bool)
    }

    fn check_action_head(&mut self, action: &ActionDeclaration) -> ActionHead {
        let syntax = &action.syntax;
        let mut head = self.with_site(action.site, |checker| {
            let (params, param_types, mut conjuncts) =
                checker.check_action_params(&syntax.params, syntax.span);
            let mut guard = checker.check_condition(&syntax.guard, Dependence::State, "a guard");
            if !conjuncts.is_empty() {
                conjuncts.push(guard);
                guard = Expr::new(ExprKind::And(conjuncts), syntax.guard.span);
            }
            ActionHead { params, param_types, guard }
        });
        for Located { syntax: extension, site } in &action.extensions {
            self.reporter.check_distinct(&extension.params);
            for name in &extension.params {
                self.symbols.record_declaration(name, SymbolKind::Local(extension.span), name.span);
            }
            let Some(guard) = &extension.guard else { continue };
            let (condition, mut addition) =
                self.with_params(&head, &extension.params, *site, |checker| {
                    (
                        checker.check_block_condition(),
                        checker.check_condition(guard, Dependence::State, "a guard"),
                    )
                });
            if let Some(condition) = condition {
                let kind = ExprKind::Binary(BinaryOp::Implies, condition.into(), addition.into());
                addition = Expr::new(kind, guard.span);
            }
            if let ExprKind::And(conjuncts) = &mut head.guard.kind {
                conjuncts.push(addition);
            } else {
                let span = head.guard.span;
                head.guard = Expr::new(ExprKind::And(vec![head.guard, addition]), span);
            }
        }
        head
    }

    /// Calls `check` at `site`, with the parameters of `head` in scope under `names`, or under
    /// their declared names if `names` is empty.
    fn with_params<T>(
        &mut self,
        head: &ActionHead,
        names: &[Name],
        site: Site,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.with_site(site, |checker| {
            for (index, (param, ty)) in head.params.iter().zip(&head.param_types).enumerate() {
                let name = names.get(index).unwrap_or(&param.local.name).clone();
                let local = Local { id: param.local.id, name };
                checker.scope.push_local(local, ty.clone(), &mut checker.reporter);
            }
            check(checker)
        })
    }

    pub(super) fn check_action_bodies(&mut self) {
        self.scope = Scope::new(Site::default());
        self.scope.lower_bound(Dependence::State, "a statement");
        for (index, action) in self.table.action_declarations().to_vec().into_iter().enumerate() {
            let Some(head) = self.resolver.take_action_head(index) else { continue };
            let ActionDeclaration { id, syntax, site, new_name, extensions } = action;
            let mut body = self
                .with_params(&head, &[], site, |checker| checker.check_statements(&syntax.body));
            for Located { syntax: extension, site } in extensions {
                let (condition, addition) =
                    self.with_params(&head, &extension.params, site, |checker| {
                        (checker.check_block_condition(), checker.check_statements(&extension.body))
                    });
                match condition {
                    Some(condition) => {
                        body.push(Stmt {
                            kind: StmtKind::If(condition, addition, vec![]),
                            span: extension.span,
                        });
                    }
                    None => body.extend(addition),
                }
            }
            let name = new_name.unwrap_or_else(|| syntax.name.clone());
            let (span, fairness_kind, ActionHead { params, guard, .. }) =
                (syntax.span, syntax.fairness_kind, head);
            let actions = match site.block {
                Some(block) => &mut self.spec.blocks[block].actions,
                None => &mut self.spec.actions,
            };
            actions.push(Action { id, name, span, fairness_kind, params, guard, body });
        }
    }

    /// Checks the guards that `user`, which is `Enabled` or `Deadlock`, depends on.
    pub(super) fn check_required_guards(&mut self, user: Entity) -> Signature {
        for id in self.table.iter_action_ids() {
            if self.table.is_required_action(id)
                && (user == Entity::Deadlock || !self.table.is_global_action(id))
            {
                let entity = Entity::Action(id);
                self.use_entity(entity, self.table.get_name(entity).span);
            }
        }
        Signature::without_params(Ty::Bool)
    }

    pub(super) fn check_enabled(&mut self, target: &ast::Expr, span: Span) -> TypedExprKind {
        let action = self.check_action_ref(target, span)?;
        Some((action.map_or(ExprKind::Bool(false), ExprKind::Enabled), Ty::Bool))
    }

    pub(super) fn check_taken(&mut self, target: &ast::Expr, span: Span) -> TypedExprKind {
        Some(self.check_temporal(span, |checker| {
            checker
                .check_action_ref(target, span)
                .flatten()
                .map_or(ExprKind::Bool(false), ExprKind::Taken)
        }))
    }

    /// Checks the operand of `enabled` or `taken`: `u`, `u.a` or `u.a[v]`, and in a block or for an
    /// action of no process also `a` or `a[v]`. Returns `Some(None)` for an action that a derived program drops.
    fn check_action_ref(&mut self, target: &ast::Expr, span: Span) -> Option<Option<ActionRef>> {
        let (base, indices) = target.split_indices();
        let is_action = |name: &Name| self.table.is_action_name(&name.text);
        let (process, name) = match &base.kind {
            Syntax::Member(process, name) if is_action(name) || !self.is_member_or_field(name) => {
                (Some(self.check_operand(process, &Ty::Int).into()), name)
            }
            Syntax::Name(name)
                if self.table.is_global_action_name(&name.text) && !self.is_bound(name) =>
            {
                (None, name)
            }
            Syntax::Name(name)
                if is_action(name) && self.scope.site().block.is_some() && !self.is_bound(name) =>
            {
                (Some(Expr::new(ExprKind::This, base.span).into()), name)
            }
            _ => {
                let process = self.check_operand(target, &Ty::Int).into();
                self.use_entity(Entity::Enabled, span)?;
                return Some(Some(ActionRef {
                    process: Some(process),
                    action: None,
                    args: Vec::new(),
                }));
            }
        };
        if self.table.is_dropped_later(&name.text, self.scope.site()) {
            return Some(None);
        }
        let id = self.table.resolve_action(name, &mut self.symbols, &mut self.reporter)?;
        if process.is_some() && self.table.is_global_action(id) {
            let (message, label) =
                (format!("`{}` is an action of no process", name.text), "write its name alone");
            self.reporter.report_error(message, base.span, label);
            return None;
        }
        let (Signature { params, .. }, depth) = self.use_entity(Entity::Action(id), span)?;
        if !indices.is_empty() && indices.len() != params.len() {
            let message =
                format!("`{}` takes {}", name.text, format_count(params.len(), "index", "indices"));
            self.reporter.report_error(
                message,
                target.span,
                "with none, this means any of its instances",
            );
            return None;
        }
        self.limits.increase_depth(depth);
        let args = indices
            .iter()
            .zip(&params)
            .map(|(index, param)| self.check_operand(index, &param.ty))
            .collect();
        self.limits.decrease_depth(depth);
        Some(Some(ActionRef { process, action: Some(id), args }))
    }

    /// Whether `x.name` can denote a value, which may be a process.
    fn is_member_or_field(&self, name: &Name) -> bool {
        self.find_member(&name.text).is_some()
            || is_process_attribute(&name.text)
            || self.table.find_message_with_field(name).is_some()
    }

    fn is_bound(&self, name: &Name) -> bool {
        matches!(self.resolve_name(name, &Ty::Unknown), Resolution::Local(_) | Resolution::This)
    }
}
