//! Grounds action instances, and resolves the references to them in `enabled` and `taken`.

use itertools::Itertools;
use stabcheck_lang::tree::{self, ActionRef};
use stabcheck_model::{Action, Expr, Move};
use stabcheck_source::{Diagnostic, Span};
use stabcheck_topology::ProcessId;

use super::access::check_atomicity;
use super::{CallKey, Evaluator};
use crate::Result;
use crate::environment::ActionInstance;
use crate::value::{Cases, PartialValue};
use crate::variables::partition_point;

/// The guard and the command of one action instance.
struct GuardedMoves {
    guard: Expr,
    moves: Vec<Move>,
    /// The states in which the command raises no runtime error.
    no_error: Expr,
}

impl Evaluator<'_> {
    /// Grounds the action instance at `index`, and returns it with its first atomicity violation.
    pub fn ground_action(&mut self, index: usize) -> Result<(Action, Option<Diagnostic>)> {
        let instance = &self.environment.instances[index];
        let (action, process) = (instance.action, instance.process);
        let access_checker = self.access_checker.with_default_actor(process);
        self.call_cache.invalidate_values();
        let (GuardedMoves { guard, mut moves, no_error }, effects) =
            self.with_access_checker(access_checker, |this| {
                let call = this.create_guard_call(index);
                this.capture_effects(|this| {
                    this.with_call_scope(&call, |this| this.ground_guarded_moves(action))
                })
            })?;
        self.call_cache.invalidate_values();
        let violation = check_atomicity(self.environment, instance, effects.accesses());
        if !no_error.is_true() {
            self.charge_steps(moves.len().saturating_mul(no_error.conjuncts().len()), action.span)?;
            moves.iter_mut().for_each(|branch| branch.condition = branch.condition.and(&no_error));
        }
        let ground_action = Action {
            name: action.name.text.as_str().into(),
            indices: instance.key.to_values(),
            process,
            fairness_kind: action.fairness_kind,
            guard,
            moves,
            error_conditions: effects.into_runtime_errors(),
            span: action.span,
        };
        Ok((ground_action, violation))
    }

    fn ground_guarded_moves(&mut self, action: &tree::Action) -> Result<GuardedMoves> {
        let guard =
            self.evaluate_enabling_condition(action, |this| this.evaluate_scalar(&action.guard))?;
        if guard.is_false() {
            return Ok(GuardedMoves { guard, moves: Vec::new(), no_error: Expr::from_bool(true) });
        }
        let guard_error_count = self.effects.runtime_errors().len();
        let moves =
            self.with_path_condition(&guard, |this| this.ground_moves(&action.body, &guard))?;
        let command_errors = &self.effects.runtime_errors()[guard_error_count..];
        let no_error = Expr::any(command_errors.iter().map(|error| error.condition.clone())).not();
        Ok(GuardedMoves { guard, moves, no_error })
    }

    fn create_guard_call(&self, index: usize) -> CallKey {
        let instance = &self.environment.instances[index];
        let parameters = instance.action.params.iter().map(|binder| &binder.local);
        let values = instance.key.iter_constants().map(Into::into);
        self.create_call_key(&instance.action.guard, instance.process, parameters, values)
    }

    /// Returns the condition under which at least one of `instances` is enabled.
    fn build_any_enabled(&mut self, instances: &[usize], span: Span) -> Result<Expr> {
        let mut guards = Vec::new();
        for &index in instances {
            let ActionInstance { action, process, .. } = self.environment.instances[index];
            guards.push(self.with_access_checker(
                self.access_checker.with_default_actor(process),
                |this| {
                    let call = this.create_guard_call(index);
                    this.with_call_scope(&call, |this| {
                        this.evaluate_enabling_condition(action, |this| {
                            let value = this.evaluate_call(call.clone(), &action.guard, span)?;
                            Ok(this.require_operand(value, action.guard.span).into_scalar())
                        })
                    })
                },
            )?);
        }
        self.charge_steps(guards.len(), span)?;
        Ok(Expr::any(guards))
    }

    fn select_required_instances(&self, instances: std::ops::Range<usize>) -> Vec<usize> {
        let is_required = |&index: &usize| {
            self.environment.instances[index].action.fairness_kind != tree::FairnessKind::Optional
        };
        instances.filter(is_required).collect()
    }

    pub(super) fn evaluate_deadlock(&mut self, span: Span) -> Result<Expr> {
        Ok(self
            .build_any_enabled(
                &self.select_required_instances(0..self.environment.instances.len()),
                span,
            )?
            .not())
    }

    pub(super) fn evaluate_enabled(
        &mut self,
        reference: &ActionRef,
        span: Span,
    ) -> Result<PartialValue> {
        let mut cases = Vec::new();
        for (condition, instances) in self.resolve_action_ref(reference, span)? {
            let build_enabled = |this: &mut Self| this.build_any_enabled(&instances, span);
            cases.push(condition.and(&self.with_path_condition(&condition, |this| {
                this.with_selection_condition(&condition, build_enabled)
            })?));
        }
        Ok(PartialValue::from_bool(Expr::any(cases)))
    }

    /// Returns the indices of the instances that `reference` denotes, by cases on the state.
    pub fn resolve_action_ref(
        &mut self,
        reference: &ActionRef,
        span: Span,
    ) -> Result<Cases<Vec<usize>>> {
        let mut cases = Vec::new();
        let Some(process) = &reference.process else {
            return self.resolve_action_ref_at(reference, None, span);
        };
        for (condition, process) in self.evaluate_processes(process)? {
            let process_cases = self.with_path_condition(&condition, |this| {
                this.resolve_action_ref_at(reference, Some(process), span)
            })?;
            cases.extend(
                process_cases.into_iter().map(|(index_condition, instances)| {
                    (condition.and(&index_condition), instances)
                }),
            );
        }
        Ok(cases)
    }

    fn resolve_action_ref_at(
        &mut self,
        reference: &ActionRef,
        process: Option<ProcessId>,
        span: Span,
    ) -> Result<Cases<Vec<usize>>> {
        let environment = self.environment;
        let process_instances = environment.get_instance_range(process);
        let Some(id) = reference.action else {
            return Ok(vec![(
                Expr::from_bool(true),
                self.select_required_instances(process_instances),
            )]);
        };
        // The instances of one declaration are contiguous, so a binary search skips each group.
        let mut named_instances = process_instances.start..process_instances.start;
        while named_instances.start < process_instances.end {
            let action_id = environment.instances[named_instances.start].action.id;
            named_instances.end =
                partition_point(named_instances.start..process_instances.end, |index| {
                    environment.instances[index].action.id == action_id
                });
            if action_id == id {
                break;
            }
            named_instances.start = named_instances.end;
        }
        if reference.args.is_empty() {
            return Ok(vec![(Expr::from_bool(true), named_instances.collect_vec())]);
        }
        let (key, name) = (
            |index: usize| &environment.instances[index].key,
            &environment.spec.action_names[id.0],
        );
        let describe_missing = |description| match process {
            Some(process) => format!("process {process} has no action {description}"),
            None => format!("there is no action {description}"),
        };
        let cases = self.resolve_indices(
            named_instances,
            key,
            name,
            &reference.args,
            span,
            describe_missing,
        )?;
        Ok(cases.into_iter().map(|(condition, indices)| (condition, indices.collect())).collect())
    }
}
