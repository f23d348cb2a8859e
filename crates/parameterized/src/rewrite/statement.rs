//! Rewrites statements. A write outside the link is omitted, since the proof covers it on its own
//! link.

use stabcheck_lang::access::AccessKind;
use stabcheck_lang::tree::{Access, Binder, Expr, ExprKind, Place, Stmt, StmtKind, VariableId};
use stabcheck_lang::visit::{Visitor, walk_stmt, walk_stmts};

use super::build::NodeBuilder;
use super::place::{CachedRead, ResolvedPlace};
use super::{AbstractValue, ClaimPosition, Endpoint, LexicalScope, LinkRewriter};
use crate::{AbstractionResult, reject_and_search, reject_construct};

impl<'s> LinkRewriter<'s> {
    pub(super) fn rewrite_statements(
        &mut self,
        statements: &'s [Stmt],
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<Vec<Stmt>> {
        let (mut scope, mut rewritten) = (scope.clone(), Vec::new());
        for statement in statements {
            self.count_node(statement.span)?;
            let kinds = self.rewrite_statement(statement, &mut scope)?;
            rewritten.extend(
                kinds.into_iter().map(|kind| NodeBuilder(statement.span).build_statement(kind)),
            );
        }
        Ok(rewritten)
    }

    fn rewrite_statement(
        &mut self,
        statement: &'s Stmt,
        scope: &mut LexicalScope<'s>,
    ) -> AbstractionResult<Vec<StmtKind>> {
        let (span, builder) = (statement.span, NodeBuilder(statement.span));
        Ok(vec![match &statement.kind {
            StmtKind::Assign(place, value) => {
                let value = self.rewrite_exact(value, scope)?;
                self.rewrite_write(place, scope, AccessKind::Write, [value], |place, [value]| {
                    StmtKind::Assign(place, value)
                })?
            }
            StmtKind::Send(channel, message) => {
                let message = self.rewrite_exact(message, scope)?;
                self.rewrite_write(
                    channel,
                    scope,
                    AccessKind::Write,
                    [message],
                    |channel, [message]| StmtKind::Send(channel, message),
                )?
            }
            StmtKind::Remove { channel, first, last } => {
                let bounds = [
                    self.rewrite_exact(first, scope)?,
                    self.rewrite_exact(last.as_ref().unwrap_or(first), scope)?,
                ];
                self.rewrite_write(
                    channel,
                    scope,
                    AccessKind::Remove,
                    bounds,
                    |channel, [first, last]| StmtKind::Remove { channel, first, last: Some(last) },
                )?
            }
            StmtKind::Assert(condition) => StmtKind::Assert(self.rewrite_exact(condition, scope)?),
            StmtKind::AssignPart { .. } => {
                return reject_construct(span, "assigns a part of a structured value");
            }
            StmtKind::RemoveMessage(..) => {
                return reject_construct(span, "removes a message by its value");
            }
            StmtKind::Let(original, value) => {
                let (mut abstract_value, local) = (
                    self.rewrite_expr(value, scope, ClaimPosition::Operand)?,
                    self.create_local(span),
                );
                let value = match &mut abstract_value {
                    AbstractValue::Exact(expr)
                    | AbstractValue::Unbounded(expr)
                    | AbstractValue::AtLeast(expr) => {
                        let reference = builder.build_local(&local, expr.ty.clone());
                        std::mem::replace(expr, reference)
                    }
                    AbstractValue::Process(_) => builder.build_int(0),
                };
                *scope = scope.with_binding(original, abstract_value);
                StmtKind::Let(local, value)
            }
            StmtKind::If(condition, then_branch, else_branch) => StmtKind::If(
                self.rewrite_exact(condition, scope)?,
                self.rewrite_statements(then_branch, scope)?,
                self.rewrite_statements(else_branch, scope)?,
            ),
            StmtKind::Choose(binder, body) => match self.find_nbrs_endpoint(binder, scope)? {
                Some(endpoint) => {
                    let (endpoint_case, environment_case) = (
                        self.bind_other_endpoint(binder, endpoint, scope)?,
                        self.bind_environment_neighbour(binder, endpoint, scope)?,
                    );
                    let (binder, is_first) = self.build_two_case_binder(
                        [endpoint_case.condition, environment_case.condition],
                        span,
                    );
                    let (first, second) = (
                        self.rewrite_statements(body, &endpoint_case.scope)?,
                        self.rewrite_statements(body, &environment_case.scope)?,
                    );
                    StmtKind::Choose(
                        binder,
                        vec![builder.build_statement(StmtKind::If(is_first, first, second))],
                    )
                }
                None => {
                    let (binder, body) =
                        self.rewrite_data_binder(binder, scope, |this, scope| {
                            this.rewrite_statements(body, scope)
                        })?;
                    StmtKind::Choose(binder, body)
                }
            },
            StmtKind::For(binder, body) => match self.find_nbrs_endpoint(binder, scope)? {
                Some(endpoint) => {
                    let mut iterations =
                        self.rewrite_environment_iterations(binder, endpoint, body, scope)?;
                    let endpoint_case = self.bind_other_endpoint(binder, endpoint, scope)?;
                    iterations.push(StmtKind::If(
                        endpoint_case.condition,
                        self.rewrite_statements(body, &endpoint_case.scope)?,
                        Vec::new(),
                    ));
                    iterations.extend(
                        self.rewrite_environment_iterations(binder, endpoint, body, scope)?,
                    );
                    return Ok(iterations);
                }
                None => {
                    // The set is evaluated once, before the loop. The filter and the body must not
                    // reuse an earlier read, even the set's, of an element that an iteration may
                    // change.
                    let set = self.rewrite_exact(&binder.set, scope)?;
                    self.cached_reads.retain(|cached_read| !may_change(body, cached_read));
                    let (binder, body) =
                        self.bind_data_set(binder, set, scope, |this, scope| {
                            this.rewrite_statements(body, scope)
                        })?;
                    StmtKind::For(binder, body)
                }
            },
        }])
    }

    /// Returns `build_write` of `place` and `operands`. If `place` is outside the link, returns a
    /// statement that only evaluates them for their runtime errors.
    fn rewrite_write<const N: usize>(
        &mut self,
        place: &'s Place,
        scope: &LexicalScope<'s>,
        access_kind: AccessKind,
        operands: [Expr; N],
        build_write: impl FnOnce(Place, [Expr; N]) -> StmtKind,
    ) -> AbstractionResult<StmtKind> {
        match self.resolve_place(place, scope, access_kind)? {
            ResolvedPlace::OnLink(place) => Ok(build_write(place, operands)),
            ResolvedPlace::OffLink { exists, .. } => {
                // Two environment neighbours may be the same process, so any cached read may alias
                // this variable.
                self.cached_reads.clear();
                let evaluated = ExprKind::Table(operands.into_iter().chain([exists]).collect());
                Ok(StmtKind::Let(
                    self.create_local(place.span),
                    NodeBuilder(place.span).build_expr(evaluated),
                ))
            }
        }
    }

    /// Abstracts any number of iterations of a `for` loop for environment neighbours: each variable
    /// of the link that `body` writes gets an arbitrary value (havoc), and then one iteration runs.
    fn rewrite_environment_iterations(
        &mut self,
        binder: &'s Binder,
        endpoint: Endpoint,
        body: &'s [Stmt],
        scope: &LexicalScope<'s>,
    ) -> AbstractionResult<Vec<StmtKind>> {
        let get_written_places = |this: &Self| {
            this.footprint.as_ref().map_or(Vec::new(), |footprint| footprint.written_places.clone())
        };
        let earlier_write_count = get_written_places(self).len();
        self.cached_reads.clear();
        let environment_case = self.bind_environment_neighbour(binder, endpoint, scope)?;
        let iteration = StmtKind::If(
            environment_case.condition,
            self.rewrite_statements(body, &environment_case.scope)?,
            Vec::new(),
        );
        self.cached_reads.clear();
        let mut iterations = Vec::new();
        for (place, variable) in get_written_places(self).split_off(earlier_write_count) {
            let is_fixed = place.args.iter().all(super::build::is_constant);
            if !is_fixed || variable.access == Access::Channel {
                return reject_and_search(place.span, "is changed once for each neighbour");
            }
            let value = self.create_unknown(variable.domain.clone(), place.span)?;
            iterations.push(StmtKind::Assign(place, value));
        }
        iterations.push(iteration);
        Ok(iterations)
    }
}

/// Whether any of `statements` may change the element of `cached_read`.
fn may_change(statements: &[Stmt], cached_read: &CachedRead) -> bool {
    let mut finder = WriteFinder {
        variable: VariableId::Member(cached_read.variable),
        is_assignable: !cached_read.is_owned_by_environment(),
        is_written: false,
    };
    walk_stmts(&mut finder, statements);
    finder.is_written
}

struct WriteFinder {
    variable: VariableId,
    /// False for an element of an environment neighbour: an assignment or a `send` to it is
    /// rejected, so only `remove` can change it.
    is_assignable: bool,
    is_written: bool,
}

impl Visitor for WriteFinder {
    fn visit_stmt(&mut self, statement: &Stmt) {
        // The match is exhaustive, since a missed write would make the proof unsound.
        match &statement.kind {
            StmtKind::Assign(place, _)
            | StmtKind::AssignPart { place, .. }
            | StmtKind::Send(place, _) => {
                self.is_written |= self.is_assignable && place.id == self.variable
            }
            StmtKind::Remove { channel, .. } | StmtKind::RemoveMessage(channel, _) => {
                self.is_written |= channel.id == self.variable
            }
            StmtKind::If(..) | StmtKind::For(..) | StmtKind::Choose(..) => {
                walk_stmt(self, statement)
            }
            StmtKind::Let(..) | StmtKind::Assert(_) => {}
        }
    }
}
