//! Checks procedures, and expands each call in place.
//!
//! A body is checked again at each call, with the types of that call's arguments and with new ids
//! for its bound variables. The check of the declaration alone covers a procedure that has no call.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use super::name::Suffix;
use crate::limits::MAX_NESTING;
use crate::syntax::ast;
use crate::syntax::hints::find_word_hint;
use crate::tree::{BinaryOp, Expr, ExprKind, Local, Name, Stmt, StmtKind, Ty};
use crate::typecheck::scope::{Dependence, Scope};
use crate::typecheck::symbol_table::Located;
use crate::typecheck::unifier::TypeClass;

type Procedure = Located<Arc<ast::Procedure>>;

/// The position of the current statement in the expansion of an action.
#[derive(Clone, Default)]
pub struct CallStack {
    /// The procedures that are being expanded, outermost first.
    procedures: Vec<Arc<ast::Procedure>>,
    /// The number of enclosing statement lists.
    pub block_depth: usize,
}

impl TypeChecker {
    pub(super) fn check_procedure_declarations(&mut self) {
        for Located { syntax, site } in self.table.procedures().to_vec() {
            self.scope = Scope::new(site);
            self.scope.lower_bound(Dependence::State, "a statement");
            self.reporter.check_distinct(syntax.params.iter().map(|(name, _)| name));
            let types = syntax.params.iter().map(|(_, ty)| match ty {
                Some(_) => self.check_param_type(ty),
                None => Ty::Unknown,
            });
            for ((name, _), ty) in syntax.params.iter().zip(types.collect_vec()) {
                self.bind_local(name, ty, name.span, syntax.span);
            }
            self.check_procedure_body(&syntax);
        }
    }

    fn check_procedure_body(&mut self, procedure: &Arc<ast::Procedure>) -> Vec<Stmt> {
        self.call_stack.procedures.push(procedure.clone());
        let body = self.check_statements(&procedure.body);
        self.call_stack.procedures.pop();
        body
    }

    /// Checks the call `name(args)` at `span`, and appends its expansion to `statements`.
    pub(super) fn expand_call(
        &mut self,
        name: &Name,
        args: &[ast::Expr],
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Option<()> {
        let procedures = self.resolve_procedure(name)?;
        for Located { syntax, .. } in &procedures {
            self.check_arity(name, syntax.params.len(), &Suffix::Arguments(args), span)?;
            self.check_call_limits(syntax, name)?;
        }
        let types =
            args.iter().map(|_| self.unifier.create_variable(TypeClass::DATA)).collect_vec();
        let mut declared_types = Vec::new();
        for procedure in &procedures {
            declared_types.push(self.with_procedure_scope(procedure, |checker| {
                procedure
                    .syntax
                    .params
                    .iter()
                    .map(|(_, ty)| checker.check_param_type(ty))
                    .collect_vec()
            }));
        }
        let mut locals = Vec::new();
        for (index, (arg, ty)) in args.iter().zip(&types).enumerate() {
            declared_types
                .iter()
                .for_each(|declared| self.expect_type(arg.span, ty, &declared[index]));
            let value = self.check_expr(arg, ty);
            self.check_argument_keys(&value);
            let local = self.table.create_local(&procedures[0].syntax.params[index].0);
            statements.push(Stmt { kind: StmtKind::Let(local.clone(), value), span: arg.span });
            locals.push(local);
        }

        let caller_block = self.scope.site().block;
        let mut alternatives = Vec::new();
        for procedure in &procedures {
            let (condition, body) = self.with_procedure_scope(procedure, |checker| {
                for (((name, _), local), ty) in
                    procedure.syntax.params.iter().zip(&locals).zip(&types)
                {
                    let local = Local { id: local.id, name: name.clone() };
                    checker.scope.push_local(local, ty.clone(), &mut checker.reporter);
                }
                (checker.check_block_condition(), checker.check_procedure_body(&procedure.syntax))
            });
            match condition.filter(|_| procedure.site.block != caller_block) {
                Some(condition) => alternatives.push((condition, body)),
                None => statements.extend(body),
            }
        }
        statements.extend(make_dispatch(alternatives, span));
        Some(())
    }

    /// Calls `check` at the site of `procedure`, where the caller's variables are not visible.
    fn with_procedure_scope<T>(
        &mut self,
        procedure: &Procedure,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let locals = self.scope.replace_locals(Vec::new());
        let result = self.without_declarations(|checker| checker.with_site(procedure.site, check));
        self.scope.replace_locals(locals);
        result
    }

    /// The declarations that a call of `name` may run. Reports an error if there is none.
    fn resolve_procedure(&mut self, name: &Name) -> Option<Vec<Procedure>> {
        let site = self.scope.site();
        let procedures = self.table.find_procedures(&name.text, site);
        let Some(first) = procedures.first() else {
            let known_names =
                self.table.procedures().iter().map(|procedure| &*procedure.syntax.name.text);
            let error = self.reporter.make_unknown_name_error("`proc`", name, known_names);
            let is_value = self.find_member(&name.text).is_some()
                || self.table.find_top_level(&name.text).is_some();
            let help = match &*name.text {
                _ if is_value => Some("this is a value; an assignment is written `x := E`"),
                _ if self.table.is_action_name(&name.text) => {
                    Some("an action cannot be called: move its statements to a `proc`")
                }
                "append" => find_word_hint("Append"),
                text => find_word_hint(text),
            };
            self.reporter.report_diagnostic(Diagnostic { help: help.map(str::to_owned), ..error });
            return None;
        };
        self.symbols.record_use(name, first.syntax.name.span);
        if site.block.is_none() && first.site.block.is_some() {
            let error = Diagnostic::error(format!("`{}` is a `proc` of a process", name.text))
                .with_label(name.span, "this call is outside any block")
                .with_label(first.syntax.name.span, "declared here");
            self.reporter.report_diagnostic(error);
            return None;
        }
        Some(procedures)
    }

    /// Reports an error if the call `name` of `procedure` is recursive or exceeds a limit.
    fn check_call_limits(&mut self, procedure: &Arc<ast::Procedure>, name: &Name) -> Option<()> {
        let CallStack { procedures, block_depth } = &self.call_stack;
        if procedures.iter().any(|caller| Arc::ptr_eq(caller, procedure)) {
            let message = format!("`{}` calls itself", name.text);
            self.reporter.report_error(message, name.span, "recursion is not allowed");
            return None;
        }
        if block_depth + get_block_depth(&procedure.body) > MAX_NESTING {
            let label = format!("more than {MAX_NESTING} levels, with each `proc` written out");
            self.reporter.report_error("this is nested too deeply", name.span, label);
            return None;
        }
        let statement_count = 1 + count_statements(&procedure.body);
        self.limits.count_expressions(statement_count, name.span, &mut self.reporter)
    }
}

/// The statement lists directly in `stmt`.
fn list_blocks(stmt: &ast::Stmt) -> [&[ast::Stmt]; 2] {
    match &stmt.kind {
        ast::StmtKind::If(_, then_body, else_body) => [then_body, else_body],
        ast::StmtKind::For(_, body) | ast::StmtKind::Choose(_, body) => [body, &[]],
        _ => [&[], &[]],
    }
}

fn get_block_depth(body: &[ast::Stmt]) -> usize {
    body.iter().flat_map(list_blocks).map(|block| 1 + get_block_depth(block)).max().unwrap_or(0)
}

fn count_statements(body: &[ast::Stmt]) -> usize {
    body.len() + body.iter().flat_map(list_blocks).map(count_statements).sum::<usize>()
}

/// Runs the one of `alternatives` whose block condition is true. If not exactly one is, the call at
/// `span` is a runtime error. The assertion and its condition have the same span, by which grounding
/// recognizes that error.
fn make_dispatch(alternatives: Vec<(Expr, Vec<Stmt>)>, span: Span) -> Vec<Stmt> {
    let make_expr = |kind| Box::new(Expr::new(kind, span));
    let make_int = |value| make_expr(ExprKind::Int(value));
    let counts = alternatives.iter().map(|(condition, _)| {
        make_expr(ExprKind::If(condition.clone().into(), make_int(1), make_int(0)))
    });
    let Some(count) = counts.tree_reduce(|a, b| make_expr(ExprKind::Binary(BinaryOp::Add, a, b)))
    else {
        return Vec::new();
    };
    let assertion =
        StmtKind::Assert(*make_expr(ExprKind::Binary(BinaryOp::Eq, count, make_int(1))));
    let branches =
        alternatives.into_iter().map(|(condition, body)| StmtKind::If(condition, body, Vec::new()));
    [assertion].into_iter().chain(branches).map(|kind| Stmt { kind, span }).collect()
}
