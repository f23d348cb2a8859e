//! The effects of an evaluation: its runtime errors, and its accesses to variables.

use std::rc::Rc;

use itertools::Itertools;
use stabcheck_model::{Expr, Op, RuntimeError};
use stabcheck_source::{Diagnostic, Span};

use super::access::RecordedAccess;
use super::{Evaluator, check_expr_limits};
use crate::Result;
use crate::value::PartialValue;

/// A path condition with more conjuncts is shared by the runtime errors under it, and not copied.
const MAX_COPIED_CONJUNCTS: usize = 16;

/// What an evaluation produces besides its value.
#[derive(Clone, Default)]
pub struct Effects {
    /// In evaluation order. Each condition assumes that the evaluation is reached.
    runtime_errors: Vec<RuntimeError>,
    accesses: Vec<RecordedAccess>,
}

impl Effects {
    pub fn runtime_errors(&self) -> &[RuntimeError] {
        &self.runtime_errors
    }

    pub fn into_runtime_errors(self) -> Vec<RuntimeError> {
        self.runtime_errors
    }

    pub fn accesses(&self) -> &[RecordedAccess] {
        &self.accesses
    }

    pub fn push_runtime_error(&mut self, runtime_error: RuntimeError) {
        self.runtime_errors.push(runtime_error);
    }

    pub fn push_access(&mut self, access: RecordedAccess) {
        self.accesses.push(access);
    }

    fn len(&self) -> usize {
        self.runtime_errors.len() + self.accesses.len()
    }
}

/// A value whose effects apply at each use, as those of a call-by-name argument do.
#[derive(Clone)]
pub struct ValueWithEffects {
    value: PartialValue,
    effects: Option<Rc<Effects>>,
}

impl ValueWithEffects {
    pub fn value(&self) -> &PartialValue {
        &self.value
    }
}

impl From<PartialValue> for ValueWithEffects {
    fn from(value: PartialValue) -> Self {
        Self { value, effects: None }
    }
}

/// Compares the effects by address.
impl PartialEq for ValueWithEffects {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
            && self.effects.as_ref().map(Rc::as_ptr) == other.effects.as_ref().map(Rc::as_ptr)
    }
}

impl Eq for ValueWithEffects {}

impl std::hash::Hash for ValueWithEffects {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.value.hash(hasher);
    }
}

impl Evaluator<'_> {
    /// Records a runtime error that is raised where `condition` holds.
    pub fn record_runtime_error(
        &mut self,
        condition: Expr,
        span: Span,
        value: Option<&Expr>,
        format_message: impl FnOnce() -> String,
    ) {
        if !condition.is_false() {
            let (message, value) = (format_message(), value.cloned());
            self.effects.push_runtime_error(RuntimeError { condition, message, value, span });
        }
    }

    /// Calls `run`, which reads no variable, and turns its first runtime error into a diagnostic.
    pub fn evaluate_or_fail<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (result, effects) = self.capture_effects(run)?;
        let Some(runtime_error) = effects.runtime_errors.first() else { return Ok(result) };
        let value = runtime_error.value.as_ref().and_then(Expr::as_constant);
        let label = value.map(|value| format!("the value is {value}")).unwrap_or_default();
        Err(Diagnostic::error(&runtime_error.message)
            .with_label(runtime_error.span, label)
            .with_note(self.describe_location())
            .into())
    }

    /// Calls `run`, and restricts its runtime errors to the states where `condition` holds.
    pub fn with_path_condition<T>(
        &mut self,
        condition: &Expr,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.with_lazy_path_condition(|| condition.clone(), run)
    }

    /// Like [`with_path_condition`](Self::with_path_condition), but calls `build_condition` only
    /// if `run` records a runtime error.
    pub fn with_lazy_path_condition<T>(
        &mut self,
        build_condition: impl FnOnce() -> Expr,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let error_count = self.effects.runtime_errors.len();
        let result = run(self)?;
        if self.effects.runtime_errors.len() > error_count {
            let mut condition = build_condition();
            self.charge_steps(
                condition.conjuncts().len(),
                self.effects.runtime_errors[error_count].span,
            )?;
            if condition.conjuncts().len() > MAX_COPIED_CONJUNCTS {
                // `0 < condition` is equivalent, and a conjunction does not flatten it.
                condition = Expr::constant(0).apply_binary(Op::Less, &condition);
            }
            for mut runtime_error in self.effects.runtime_errors.split_off(error_count) {
                self.charge_steps(runtime_error.condition.conjuncts().len(), runtime_error.span)?;
                runtime_error.condition = condition.and(&runtime_error.condition);
                check_expr_limits(&runtime_error.condition, runtime_error.span)?;
                if self.satisfiability_filter.may_hold(&runtime_error.condition) {
                    self.effects.runtime_errors.push(runtime_error);
                }
            }
        }
        Ok(result)
    }

    /// Calls `run`, and returns its effects instead of recording them.
    pub fn capture_effects<T>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Effects)> {
        let outer_effects = std::mem::take(&mut self.effects);
        let result = self.with_lazy_path_condition(|| Expr::from_bool(true), run);
        let Effects { runtime_errors, accesses } =
            std::mem::replace(&mut self.effects, outer_effects);
        // Without deduplication, a chain of `def`s that each call the previous one twice would
        // double both lists at each level.
        let runtime_errors = deduplicate_errors(runtime_errors);
        Ok((result?, Effects { runtime_errors, accesses: accesses.into_iter().unique().collect() }))
    }

    /// Calls `run`, which is reached only where `path_condition` holds, and returns its runtime
    /// errors instead of recording them.
    pub fn capture_runtime_errors<T>(
        &mut self,
        path_condition: &Expr,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<RuntimeError>)> {
        let (result, effects) =
            self.capture_effects(|this| this.with_path_condition(path_condition, run))?;
        Ok((result, effects.runtime_errors))
    }

    /// Calls `run`, and stores its effects with its value for [`apply_effects`](Self::apply_effects).
    pub(super) fn defer_effects(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<PartialValue>,
    ) -> Result<ValueWithEffects> {
        let (value, effects) = self.capture_effects(run)?;
        Ok(ValueWithEffects { value, effects: (effects.len() > 0).then(|| Rc::new(effects)) })
    }

    /// Records the deferred effects of `value_with_effects`, and returns its value.
    pub(super) fn apply_effects(
        &mut self,
        value_with_effects: ValueWithEffects,
        span: Span,
    ) -> Result<PartialValue> {
        if let Some(effects) = value_with_effects.effects {
            self.charge_steps(effects.len(), span)?;
            self.effects.runtime_errors.extend_from_slice(&effects.runtime_errors);
            self.effects.accesses.extend_from_slice(&effects.accesses);
        }
        Ok(value_with_effects.value)
    }
}

/// Keeps the first of the `errors` that have the same condition and span.
pub fn deduplicate_errors(errors: Vec<RuntimeError>) -> Vec<RuntimeError> {
    errors.into_iter().unique_by(|error| (error.condition.clone(), error.span)).collect()
}
