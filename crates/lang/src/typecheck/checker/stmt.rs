//! Checks statements.

use stabcheck_source::{Diagnostic, Span};

use super::TypeChecker;
use crate::syntax::ast::{self, ExprKind as SyntaxExpr, StmtKind as Syntax};
use crate::tree::{Access, BinaryOp, Expr, ExprKind, Place, Selector, Stmt, StmtKind, Ty};
use crate::typecheck::unifier::TypeClass;

impl TypeChecker {
    pub(super) fn check_statements(&mut self, body: &[ast::Stmt]) -> Vec<Stmt> {
        let mut checked = Vec::new();
        self.call_stack.block_depth += 1;
        self.with_scope(|checker| {
            for stmt in body {
                let scope_span = stmt.span.extend_to(body[body.len() - 1].span);
                let kind = checker.check_statement(stmt, scope_span, &mut checked);
                checked.extend(kind.map(|kind| Stmt { kind, span: stmt.span }));
            }
        });
        self.call_stack.block_depth -= 1;
        checked
    }

    /// Checks `stmt`, whose bound variable is visible in `scope_span`. A `receive` or a call is
    /// desugared to several statements: those not returned are appended to `preceding_statements`.
    fn check_statement(
        &mut self,
        stmt: &ast::Stmt,
        scope_span: Span,
        preceding_statements: &mut Vec<Stmt>,
    ) -> Option<StmtKind> {
        let span = stmt.span;
        let make_head_index = || Expr::new(ExprKind::Int(1), span);
        Some(match &stmt.kind {
            Syntax::Skip => return None,
            Syntax::Assign(target, value) => {
                let target = self.check_assignment_target(target);
                let value =
                    self.check_expr(value, target.as_ref().map_or(&Ty::Unknown, |(.., ty)| ty));
                match target? {
                    (place, path, _) if path.is_empty() => StmtKind::Assign(place, value),
                    (place, path, _) => StmtKind::AssignPart { place, path, value },
                }
            }
            Syntax::Assert(condition) => StmtKind::Assert(self.check_expr(condition, &Ty::Bool)),
            Syntax::Call(name, args) => {
                self.expand_call(name, args, span, preceding_statements);
                return None;
            }
            Syntax::Let(name, value) => {
                let (value, ty) = self.infer_expr(value, TypeClass::DATA);
                StmtKind::Let(self.bind_local(name, ty, span, scope_span), value)
            }
            Syntax::If(condition, then_body, else_body) => {
                let condition = self.check_expr(condition, &Ty::Bool);
                StmtKind::If(
                    condition,
                    self.check_statements(then_body),
                    self.check_statements(else_body),
                )
            }
            Syntax::For(binder, body) => self.with_scope(|checker| {
                StmtKind::For(checker.check_binder(binder, span).0, checker.check_statements(body))
            }),
            Syntax::Choose(binder, body) => self.with_scope(|checker| {
                StmtKind::Choose(
                    checker.check_binder(binder, span).0,
                    checker.check_statements(body),
                )
            }),
            Syntax::Send { message, channel } | Syntax::RemoveMessage { message, channel } => {
                let (channel, ty) = self.check_channel(channel).unzip();
                let message = self.check_expr(message, &ty.unwrap_or(Ty::Unknown));
                match stmt.kind {
                    Syntax::Send { .. } => StmtKind::Send(channel?, message),
                    _ => StmtKind::RemoveMessage(channel?, message),
                }
            }
            Syntax::Receive(name, channel) => {
                let (channel, ty) = self.check_channel(channel).unzip();
                let ty = ty.unwrap_or(Ty::Unknown);
                let local = self.bind_local(name, ty.clone(), span, scope_span);
                self.require_ordered_channel(channel.as_ref()?)?;
                let head = Expr {
                    kind: ExprKind::At(channel.clone()?, make_head_index().into()),
                    span,
                    ty,
                };
                preceding_statements.push(Stmt { kind: StmtKind::Let(local, head), span });
                StmtKind::Remove { channel: channel?, first: make_head_index(), last: None }
            }
            Syntax::Remove(messages) => return self.check_remove(messages),
        })
    }

    /// Checks that `target` is assignable. Returns its variable, the path from that to the assigned
    /// part, and the type of the part.
    fn check_assignment_target(
        &mut self,
        target: &ast::Expr,
    ) -> Option<(Place, Vec<Selector>, Ty)> {
        let (mut root, ty) = self.infer_expr(target, TypeClass::ANY);
        let mut path = Vec::new();
        loop {
            let (parent, selector) = match root.kind {
                ExprKind::Entry(parent, key) => (parent, Selector::Entry(*key)),
                ExprKind::Field(id, field, parent) => (parent, Selector::Field(id, field)),
                _ => break,
            };
            path.insert(0, selector);
            root = *parent;
        }
        let iter_accesses = |place: &Place| {
            self.table.iter_variables(place.id.into()).map(|variable| variable.access)
        };
        let label = match (root.kind, self.unifier.resolve_head(&root.ty)) {
            (_, Ty::Unknown) => return None,
            (ExprKind::Read(place), Ty::Channel(_))
                if self.unordered_channels.contains(&place.id) =>
            {
                "a channel changes only by `send` and `remove`; a set value is `subset of TYPE`"
            }
            (ExprKind::At(..), _) | (_, Ty::Channel(_)) => {
                "a channel changes only by `send`, `receive` and `remove`"
            }
            (ExprKind::Read(place), _)
                if iter_accesses(&place).any(|access| access != Access::Input) =>
            {
                return Some((place, path, ty));
            }
            (ExprKind::Read(place), _) if iter_accesses(&place).next().is_some() => {
                "an `input` never changes"
            }
            (ExprKind::Read(_) | ExprKind::Call(..), _) => "it is a `def`, not a variable",
            (ExprKind::Const(_), _) => "it is a constant",
            (ExprKind::Local(_), _) => "a bound name keeps its value",
            (ExprKind::Slice(..), _) => "assign the whole sequence, with `concat`",
            _ => "it is not a variable",
        };
        self.reporter.report_error("this cannot be assigned", target.span, label);
        None
    }

    fn check_remove(&mut self, messages: &ast::Expr) -> Option<StmtKind> {
        if let SyntaxExpr::Index(channel, indices) = &messages.kind
            && let SyntaxExpr::Binary(BinaryOp::Range, first, last) = &indices.kind
        {
            let (channel, _) = self.check_channel(channel)?;
            self.require_ordered_channel(&channel)?;
            let (first, last) = (self.check_expr(first, &Ty::Int), self.check_expr(last, &Ty::Int));
            return Some(StmtKind::Remove { channel, first, last: Some(last) });
        }
        let (checked, ty) = self.infer_expr(messages, TypeClass::ANY);
        if let ExprKind::At(channel, first) = checked.kind {
            return Some(StmtKind::Remove { channel, first: *first, last: None });
        }
        if *self.unifier.resolve_head(&ty) != Ty::Unknown {
            let error = Diagnostic::error("`remove` takes messages of a channel");
            let help = "write `remove M from c`, `remove head(c)`, `remove c[k]` or `remove c[first..last]`";
            self.reporter.report_diagnostic(error.with_label(messages.span, "").with_help(help));
        }
        None
    }
}
