//! The partial evaluator, which folds constants and builds expressions over the codes of variables.
//!
//! This module holds the evaluator's state. Each part of that state is a type with private fields,
//! and each remaining submodule evaluates one group of language constructs.

mod access;
mod actions;
mod assign;
mod binder;
mod call;
mod channel;
mod command;
mod constraint;
mod distance;
mod effects;
mod expr;
mod graph_facts;
mod message;
mod parameters;
mod paths;
mod place;
mod premise;
mod satisfiability;
mod steps;
mod structure;
mod temporal;
mod types;

use std::collections::BTreeMap;

use stabcheck_lang::tree::{self, LocalId};
use stabcheck_model::Expr;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

pub use binder::BinderMember;
pub use call::CallKey;
pub use effects::deduplicate_errors;

use crate::environment::Environment;
use crate::value::{GuardedSet, PartialValue, Sort};
use crate::{Result, create_error, limits};
use access::AccessChecker;
use call::CallCache;
use distance::DistanceCache;
use effects::{Effects, ValueWithEffects};
use paths::WeightedGraphCache;
use premise::PremiseLog;
use satisfiability::SatisfiabilityFilter;
use steps::StepCounter;
use temporal::TemporalClassifier;
use types::TypeCache;

/// The cost of one case of a state-dependent selection, in evaluation steps.
const STEPS_PER_CASE: usize = 16;

/// Evaluates the expressions and commands of one spec on one graph.
pub struct Evaluator<'w> {
    environment: &'w Environment<'w>,
    /// The process that `i` denotes.
    current_process: Option<ProcessId>,
    frame: Frame,
    /// The effects since the start of the innermost [`capture_effects`](Self::capture_effects).
    effects: Effects,
    access_checker: AccessChecker,
    call_cache: CallCache,
    temporal_classifier: TemporalClassifier<'w>,
    /// `None` unless premises are being collected.
    premise_log: Option<PremiseLog>,
    type_cache: TypeCache,
    distance_cache: DistanceCache<'w>,
    weighted_graphs: WeightedGraphCache,
    satisfiability_filter: SatisfiabilityFilter,
    step_counter: StepCounter<'w>,
}

/// The local bindings and the symbolic store of one execution path.
#[derive(Clone, Default)]
struct Frame {
    /// The bound names, innermost last.
    locals: Vec<(LocalId, ValueWithEffects)>,
    /// The writes that the command has made so far, by slot index.
    store: BTreeMap<usize, PendingWrite>,
}

#[derive(Clone, PartialEq)]
struct PendingWrite {
    /// The variable's current value, as a function of the state before the command.
    value: Expr,
    /// The states in which the command has assigned the variable.
    assignment_condition: Expr,
}

impl<'w> Evaluator<'w> {
    /// Creates an evaluator for expressions that belong to no process.
    pub fn new(environment: &'w Environment<'w>) -> Self {
        Self {
            environment,
            current_process: None,
            frame: Frame::default(),
            effects: Effects::default(),
            access_checker: AccessChecker::default(),
            call_cache: CallCache::default(),
            temporal_classifier: TemporalClassifier::new(environment.spec),
            premise_log: None,
            type_cache: TypeCache::default(),
            distance_cache: DistanceCache::new(environment),
            weighted_graphs: WeightedGraphCache::default(),
            satisfiability_filter: SatisfiabilityFilter::default(),
            step_counter: StepCounter::new(environment),
        }
    }

    pub fn environment(&self) -> &'w Environment<'w> {
        self.environment
    }

    pub fn current_process(&self) -> Option<ProcessId> {
        self.current_process
    }

    /// Makes `i` denote `process`.
    pub fn set_current_process(&mut self, process: ProcessId) {
        self.current_process = Some(process);
    }

    /// Returns the current process, if any, and the graph, for the note of a diagnostic.
    fn describe_location(&self) -> String {
        let graph_name = &self.environment.graph.name;
        match self.current_process {
            Some(process) => format!("at process {process} on `{graph_name}`"),
            None => format!("on `{graph_name}`"),
        }
    }

    /// See [`StepCounter::charge_steps`].
    pub fn charge_steps(&mut self, step_count: usize, span: Span) -> Result<()> {
        self.step_counter.charge_steps(step_count, span)
    }

    pub fn evaluate_expr(&mut self, expr: &tree::Expr) -> Result<PartialValue> {
        self.charge_steps(1, expr.span)?;
        let value = self.evaluate_by_kind(expr)?;
        if let PartialValue::Scalar(scalar, _) = &value {
            check_expr_limits(scalar, expr.span)?;
        }
        Ok(value)
    }

    pub fn evaluate_scalar(&mut self, expr: &tree::Expr) -> Result<Expr> {
        let value = self.evaluate_expr(expr)?;
        Ok(self.require_operand(value, expr.span).into_scalar())
    }

    pub fn evaluate_set(&mut self, expr: &tree::Expr) -> Result<(GuardedSet, Sort)> {
        Ok(self.evaluate_unfolded(expr)?.into_set())
    }

    /// Returns the value of `expr`, which the type checker has found to be constant.
    pub fn evaluate_constant(&mut self, expr: &tree::Expr) -> Result<i64> {
        let value = self.evaluate_or_fail(|this| this.evaluate_scalar(expr))?.as_constant();
        Ok(value.ok_or_else(|| create_error("this must be constant", expr.span))?)
    }

    /// Whether `expr` may contain a temporal or knowledge operator, or `taken`.
    pub fn is_temporal(&mut self, expr: &tree::Expr) -> bool {
        self.temporal_classifier.is_temporal(expr, &self.frame.locals)
    }

    /// Returns the value of the innermost binding of `id`, without applying its effects.
    pub fn find_local_value(&self, id: LocalId) -> Option<&PartialValue> {
        find_local(&self.frame.locals, id).map(ValueWithEffects::value)
    }

    /// Calls `run` with `locals` bound.
    pub fn with_locals<T>(
        &mut self,
        locals: impl IntoIterator<Item = (LocalId, ValueWithEffects)>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let scope_len = self.frame.locals.len();
        self.frame.locals.extend(locals);
        let result = run(self);
        self.frame.locals.truncate(scope_len);
        result
    }

    /// Calls `run` with `access_checker` in place of the current one.
    fn with_access_checker<T>(
        &mut self,
        access_checker: AccessChecker,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer_checker = std::mem::replace(&mut self.access_checker, access_checker);
        let result = run(self);
        self.access_checker = outer_checker;
        result
    }

    /// Calls `run` for a process, element or member that is selected where `condition` holds.
    fn with_selection_condition<T>(
        &mut self,
        condition: &Expr,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.with_access_checker(self.access_checker.with_selection_condition(condition), run)
    }
}

fn find_local(locals: &[(LocalId, ValueWithEffects)], id: LocalId) -> Option<&ValueWithEffects> {
    locals.iter().rfind(|(local_id, _)| *local_id == id).map(|(_, value)| value)
}

fn check_expr_limits(expr: &Expr, span: Span) -> Result<()> {
    if expr.may_overflow() {
        return Err(create_error("this value may not fit in 64 bits", span).into());
    }
    if expr.depth() > limits::MAX_EXPR_DEPTH {
        let message =
            format!("unrolled, this is more than {} operations deep", limits::MAX_EXPR_DEPTH);
        let help = "use `sum` or `count` in place of a loop that builds on its own result";
        return Err(create_error(message, span).with_help(help).into());
    }
    Ok(())
}
