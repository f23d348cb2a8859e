//! Calls of `def`s and guards: their arguments, their scopes, and the memoization of their results.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{self, LocalId};
use stabcheck_model::{Expr, Formula};
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use super::paths::PointerGraphCache;
use super::{AccessChecker, Evaluator, ValueWithEffects};
use crate::Result;
use crate::claim::FormulaGrounder;
use crate::value::{PartialValue, SharedFormula};

/// Everything that the result of a call depends on, except for the store.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallKey {
    body: *const tree::Expr,
    current_process: Option<ProcessId>,
    access_checker: AccessChecker,
    arguments: Vec<(LocalId, ValueWithEffects)>,
}

/// The memoized results of calls.
#[derive(Default)]
pub struct CallCache {
    /// Valid only for the current store.
    values: FxHashMap<CallKey, ValueWithEffects>,
    /// By call and path condition. Formulas do not occur in commands, so their store is empty.
    formulas: FxHashMap<(CallKey, Expr), Arc<Formula>>,
    pub(super) pointer_graphs: PointerGraphCache,
}

impl CallCache {
    /// Discards the results that depend on the store. Call it whenever the store may change.
    pub fn invalidate_values(&mut self) {
        self.values.clear();
        self.pointer_graphs = PointerGraphCache::default();
    }
}

impl Evaluator<'_> {
    /// Returns the key of a call of `def` at `process`. The effects of each of `arguments` are
    /// deferred until the body uses it.
    pub fn prepare_call<Id>(
        &mut self,
        def: &tree::Def<Id>,
        process: Option<ProcessId>,
        arguments: &[tree::Expr],
    ) -> Result<CallKey> {
        let arguments = self.evaluate_arguments(arguments)?;
        Ok(self.create_call_key(&def.body, process, &def.params, arguments))
    }

    pub(super) fn evaluate_arguments(
        &mut self,
        arguments: &[tree::Expr],
    ) -> Result<Vec<ValueWithEffects>> {
        let evaluate_argument = |argument| {
            if self.is_temporal(argument) {
                let formula = FormulaGrounder::new(self).ground_temporal_operand(argument)?;
                return Ok(PartialValue::Formula(SharedFormula(formula)).into());
            }
            self.log_temporal_operand(|this| {
                this.defer_effects(|this| this.evaluate_expr(argument))
            })
        };
        arguments.iter().map(evaluate_argument).collect()
    }

    /// Returns the key for evaluating `body` at `process`, with `parameters` bound to `arguments`.
    pub fn create_call_key<'a>(
        &self,
        body: &tree::Expr,
        process: Option<ProcessId>,
        parameters: impl IntoIterator<Item = &'a tree::Local>,
        arguments: impl IntoIterator<Item = ValueWithEffects>,
    ) -> CallKey {
        let arguments = parameters.into_iter().map(|local| local.id).zip(arguments).collect();
        CallKey { body, current_process: process, access_checker: self.access_checker, arguments }
    }

    /// Calls `run` in the scope of the body of `call`.
    pub fn with_call_scope<T>(
        &mut self,
        call: &CallKey,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer_process = std::mem::replace(&mut self.current_process, call.current_process);
        let outer_locals = std::mem::replace(&mut self.frame.locals, call.arguments.clone());
        let result = run(self);
        (self.current_process, self.frame.locals) = (outer_process, outer_locals);
        result
    }

    /// Returns the value of `call`, and applies its effects. `body` is the body of `call`, and is
    /// evaluated only on a cache miss.
    pub fn evaluate_call(
        &mut self,
        call: CallKey,
        body: &tree::Expr,
        call_site: Span,
    ) -> Result<PartialValue> {
        let cached = self.call_cache.values.get(&call).cloned();
        let is_miss = cached.is_none();
        let value_with_effects = self.log_call(&call, call_site, |this| match cached {
            Some(value_with_effects) => Ok(value_with_effects),
            None => this
                .defer_effects(|this| this.with_call_scope(&call, |this| this.evaluate_expr(body))),
        })?;
        if is_miss {
            self.call_cache.values.insert(call, value_with_effects.clone());
        }
        self.apply_effects(value_with_effects, call_site)
    }

    /// Returns the formula of `call` under `path_condition`. `body` is the body of `call`, and is
    /// grounded only on a cache miss.
    pub fn ground_formula_call(
        &mut self,
        call: &CallKey,
        body: &tree::Expr,
        path_condition: &Expr,
        call_site: Span,
    ) -> Result<Arc<Formula>> {
        self.log_call(call, call_site, |this| {
            let key = (call.clone(), path_condition.clone());
            if let Some(cached) = this.call_cache.formulas.get(&key) {
                return Ok(cached.clone());
            }
            let formula = this.with_call_scope(call, |this| {
                FormulaGrounder::new(this).ground_formula(body, path_condition)
            })?;
            this.call_cache.formulas.insert(key, formula.clone());
            Ok(formula)
        })
    }
}
