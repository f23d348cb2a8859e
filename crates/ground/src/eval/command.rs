//! Symbolic execution of commands. Only `choose` and a `send` to a lossy bag fork a path; the
//! branches of an `if` are merged.

use itertools::{EitherOrBoth, Itertools};
use stabcheck_lang::tree::{self, Binder, Place, Stmt, StmtKind};
use stabcheck_model::{Expr, Move, VarId, VariableWrite};
use stabcheck_source::Span;

use super::{Evaluator, Frame, PendingWrite, check_expr_limits};
use crate::{Result, create_error, limits};

/// One sequence of `choose` outcomes.
#[derive(Clone)]
struct ExecutionPath {
    /// The path condition, given that the guard holds.
    condition: Expr,
    frame: Frame,
}

/// Executes the statements of an action whose guard is `guard`.
struct CommandExecutor<'e, 'w> {
    evaluator: &'e mut Evaluator<'w>,
    guard: &'e Expr,
}

impl Evaluator<'_> {
    pub(super) fn ground_moves(&mut self, body: &[Stmt], guard: &Expr) -> Result<Vec<Move>> {
        let start = ExecutionPath { condition: Expr::from_bool(true), frame: self.frame.clone() };
        let paths = CommandExecutor { evaluator: self, guard }.execute_block(body, start)?;
        let write = |(slot, written): (usize, PendingWrite)| VariableWrite {
            variable: VarId::new(slot),
            value: self.environment.slots[slot].ty.encode_value(&written.value),
            assignment_condition: written.assignment_condition,
        };
        let writes = |frame: Frame| frame.store.into_iter().map(write).collect();
        Ok(paths
            .into_iter()
            .map(|path| Move { condition: path.condition, writes: writes(path.frame) })
            .collect())
    }

    /// Assigns `value` to `slot` in the states where `condition` holds.
    pub(super) fn store_value(
        &mut self,
        slot: usize,
        condition: &Expr,
        value: &Expr,
        span: Span,
    ) -> Result<()> {
        let new =
            PendingWrite { value: value.clone(), assignment_condition: Expr::from_bool(true) };
        let written = self.merge_writes(
            slot,
            condition,
            Some(new),
            self.frame.store.get(&slot).cloned(),
            span,
        )?;
        self.frame.store.insert(slot, written);
        Ok(())
    }

    /// Returns the write `a` where `condition` holds, and `b` elsewhere. `None` leaves `slot`
    /// unassigned.
    fn merge_writes(
        &self,
        slot: usize,
        condition: &Expr,
        a: Option<PendingWrite>,
        b: Option<PendingWrite>,
        span: Span,
    ) -> Result<PendingWrite> {
        let build_unassigned = || PendingWrite {
            value: self.environment.slots[slot].value.clone(),
            assignment_condition: Expr::from_bool(false),
        };
        let (a, b) = (a.unwrap_or_else(build_unassigned), b.unwrap_or_else(build_unassigned));
        let value = condition.select(&a.value, &b.value);
        check_expr_limits(&value, span)?;
        Ok(PendingWrite {
            value,
            assignment_condition: condition
                .select(&a.assignment_condition, &b.assignment_condition),
        })
    }
}

impl<'w> CommandExecutor<'_, 'w> {
    /// Calls `run` with the frame and the condition of `path`.
    fn run_on_path<T>(
        &mut self,
        path: &mut ExecutionPath,
        run: impl FnOnce(&mut Evaluator<'w>) -> Result<T>,
    ) -> Result<T> {
        self.evaluator.call_cache.invalidate_values();
        std::mem::swap(&mut self.evaluator.frame, &mut path.frame);
        let result = self.evaluator.with_path_condition(&path.condition, run);
        std::mem::swap(&mut self.evaluator.frame, &mut path.frame);
        result
    }

    /// Replaces each of `paths` with the paths that `step` returns for it.
    fn extend_paths(
        &mut self,
        paths: Vec<ExecutionPath>,
        span: Span,
        mut step: impl FnMut(&mut Self, ExecutionPath) -> Result<Vec<ExecutionPath>>,
    ) -> Result<Vec<ExecutionPath>> {
        let mut extended = Vec::new();
        for path in paths {
            extended.extend(step(self, path)?);
            check_move_limit(&extended, span)?;
        }
        Ok(extended)
    }

    fn execute_block(
        &mut self,
        statements: &[Stmt],
        path: ExecutionPath,
    ) -> Result<Vec<ExecutionPath>> {
        let scope_len = path.frame.locals.len();
        let mut paths = vec![path];
        for statement in statements {
            paths = self.extend_paths(paths, statement.span, |this, path| {
                this.execute_statement(statement, path)
            })?;
        }
        paths.iter_mut().for_each(|path| path.frame.locals.truncate(scope_len));
        Ok(paths)
    }

    fn execute_statement(
        &mut self,
        statement: &Stmt,
        mut path: ExecutionPath,
    ) -> Result<Vec<ExecutionPath>> {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Assign(place, value) => self.run_on_path(&mut path, |evaluator| {
                evaluator.execute_assignment(place, &[], value, span)
            })?,
            StmtKind::Assert(condition) => self.run_on_path(&mut path, |evaluator| {
                let is_false = evaluator.evaluate_scalar(condition)?.not();
                evaluator.record_runtime_error(is_false, condition.span, None, || {
                    // Only the assertion that the type checker puts before a call has no keyword.
                    match condition.span == span {
                        true => "the process does not have exactly one `proc` of this name".into(),
                        false => "an assertion is false".into(),
                    }
                });
                Ok(())
            })?,
            StmtKind::AssignPart { place, path: selectors, value } => {
                self.run_on_path(&mut path, |evaluator| {
                    evaluator.execute_assignment(place, selectors, value, span)
                })?;
            }
            StmtKind::RemoveMessage(channel, message) => {
                self.run_on_path(&mut path, |evaluator| {
                    evaluator.execute_remove_message(channel, message, span)
                })?;
            }
            StmtKind::Let(local, value) => {
                let value =
                    self.run_on_path(&mut path, |evaluator| evaluator.evaluate_expr(value))?;
                path.frame.locals.push((local.id, value.into()));
            }
            StmtKind::Send(channel, message) => {
                return self.execute_send(channel, message, path, span);
            }
            StmtKind::Remove { channel, first, last } => {
                self.run_on_path(&mut path, |evaluator| {
                    evaluator.execute_remove(channel, first, last.as_ref(), span)
                })?;
            }
            StmtKind::If(condition, then_branch, else_branch) => {
                let condition =
                    self.run_on_path(&mut path, |evaluator| evaluator.evaluate_scalar(condition))?;
                return self.execute_if(&condition, then_branch, else_branch, path, span);
            }
            StmtKind::For(binder, body) => return self.execute_for(binder, body, path, span),
            StmtKind::Choose(binder, body) => return self.execute_choose(binder, body, path, span),
        }
        Ok(vec![path])
    }

    /// Returns a copy of `path` whose path condition includes `condition`.
    fn fork_path(
        &mut self,
        path: &ExecutionPath,
        condition: &Expr,
        span: Span,
    ) -> Result<ExecutionPath> {
        let copied_count =
            path.frame.store.len() + path.frame.locals.len() + path.condition.conjuncts().len();
        self.evaluator.charge_steps(copied_count, span)?;
        Ok(ExecutionPath { condition: path.condition.and(condition), frame: path.frame.clone() })
    }

    /// Executes `send`, with one path for each message that a full lossy bag may drop.
    fn execute_send(
        &mut self,
        channel: &Place,
        message: &tree::Expr,
        mut path: ExecutionPath,
        span: Span,
    ) -> Result<Vec<ExecutionPath>> {
        let send =
            self.run_on_path(&mut path, |evaluator| evaluator.prepare_send(channel, message))?;
        let mut paths = Vec::new();
        for (condition, position) in
            self.run_on_path(&mut path, |evaluator| evaluator.list_other_losses(&send, span))?
        {
            paths.push((self.fork_path(&path, &condition, span)?, position));
        }
        let execute_on_path = |(mut path, position)| {
            self.run_on_path(&mut path, |evaluator| evaluator.execute_send(&send, position, span))?;
            Ok(path)
        };
        [(path, 1)].into_iter().chain(paths).map(execute_on_path).collect()
    }

    fn execute_if(
        &mut self,
        condition: &Expr,
        then_branch: &[Stmt],
        else_branch: &[Stmt],
        path: ExecutionPath,
        span: Span,
    ) -> Result<Vec<ExecutionPath>> {
        if let Some(value) = condition.as_constant() {
            return self.execute_block(if value != 0 { then_branch } else { else_branch }, path);
        }
        let (first, second) = (
            self.fork_path(&path, condition, span)?,
            self.fork_path(&path, &condition.not(), span)?,
        );
        let (mut then_branch, mut else_branch) =
            (self.execute_block(then_branch, first)?, self.execute_block(else_branch, second)?);
        let ([first], [second]) = (&mut then_branch[..], &mut else_branch[..]) else {
            return Ok(then_branch
                .into_iter()
                .chain(else_branch)
                .filter(|path| !path.condition.is_false())
                .collect());
        };
        let stores = [first, second].map(|side| std::mem::take(&mut side.frame.store));
        let [first, second] = stores.map(IntoIterator::into_iter);
        let mut joined = path;
        for pair in first.merge_join_by(second, |a, b| a.0.cmp(&b.0)) {
            let slot = pair.as_ref().map_any(|a| a.0, |b| b.0).reduce(|slot, _| slot);
            if matches!(&pair, EitherOrBoth::Both(a, b) if a.1 == b.1) {
                joined.frame.store.extend(pair.left());
                continue;
            }
            let (a, b) = pair.map_any(|a| a.1, |b| b.1).left_and_right();
            joined
                .frame
                .store
                .insert(slot, self.evaluator.merge_writes(slot, condition, a, b, span)?);
        }
        Ok(vec![joined])
    }

    /// Executes `for`. The set is evaluated once, and the filter at the start of each iteration.
    fn execute_for(
        &mut self,
        binder: &Binder,
        body: &[Stmt],
        mut path: ExecutionPath,
        span: Span,
    ) -> Result<Vec<ExecutionPath>> {
        let scope_len = path.frame.locals.len();
        let members = self.run_on_path(&mut path, |evaluator| evaluator.list_members(binder))?;
        let mut paths = vec![path];
        for member in members {
            paths = self.extend_paths(paths, span, |this, mut path| {
                path.frame.locals.extend(member.to_locals(binder));
                this.with_selection_condition(&member.condition, |this| {
                    let filter_condition = this.run_on_path(&mut path, |evaluator| {
                        evaluator.evaluate_filter(binder, &member)
                    })?;
                    this.execute_if(&filter_condition, body, &[], path, span)
                })
            })?;
            paths.iter_mut().for_each(|path| path.frame.locals.truncate(scope_len));
        }
        Ok(paths)
    }

    fn execute_choose(
        &mut self,
        binder: &Binder,
        body: &[Stmt],
        mut path: ExecutionPath,
        span: Span,
    ) -> Result<Vec<ExecutionPath>> {
        let scope_len = path.frame.locals.len();
        let (mut paths, mut filter_conditions) = (Vec::new(), Vec::new());
        for member in self.run_on_path(&mut path, |evaluator| evaluator.list_members(binder))? {
            path.frame.locals.extend(member.to_locals(binder));
            self.with_selection_condition(&member.condition, |this| {
                let filter_condition = this.run_on_path(&mut path, |evaluator| {
                    evaluator.evaluate_filter(binder, &member)
                })?;
                if !filter_condition.is_false() {
                    let chosen = this.fork_path(&path, &filter_condition, span)?;
                    paths.extend(this.execute_block(body, chosen)?);
                    filter_conditions.push(filter_condition);
                }
                check_move_limit(&paths, span)
            })?;
            path.frame.locals.truncate(scope_len);
        }
        path.condition = path.condition.and(&Expr::any(filter_conditions).not());
        if paths.is_empty()
            || self.evaluator.satisfiability_filter.may_hold(&self.guard.and(&path.condition))
        {
            paths.push(path);
        }
        paths.iter_mut().for_each(|path| path.frame.locals.truncate(scope_len));
        Ok(paths)
    }

    fn with_selection_condition<T>(
        &mut self,
        condition: &Expr,
        run: impl FnOnce(&mut CommandExecutor<'_, 'w>) -> Result<T>,
    ) -> Result<T> {
        let guard = self.guard;
        self.evaluator.with_selection_condition(condition, |evaluator| {
            run(&mut CommandExecutor { evaluator, guard })
        })
    }
}

fn check_move_limit(paths: &[ExecutionPath], span: Span) -> Result<()> {
    if paths.len() > limits::MAX_MOVES {
        let message = format!("the action can be taken in more than {} ways", limits::MAX_MOVES);
        return Err(create_error(message, span)
            .with_help("make the choices in separate steps")
            .into());
    }
    Ok(())
}
