//! Grounds the `constraint` lines.

use rustc_hash::FxHashSet;
use stabcheck_model::{Expr, Predicate};

use super::Evaluator;
use super::access::{AccessChecker, RecordedAccess};
use crate::Result;

impl Evaluator<'_> {
    /// Returns the conjunction of the `constraint` lines, and the slots that they read. Those can
    /// exceed its support, because a bound that a type implies simplifies to `true`.
    pub fn ground_constraints(&mut self) -> Result<(Predicate, FxHashSet<usize>)> {
        let spec = self.environment.spec;
        let evaluate_lines = |this: &mut Self| {
            spec.constraints.iter().try_fold(Expr::from_bool(true), |earlier, line| {
                Ok(earlier
                    .and(&this.with_path_condition(&earlier, |this| this.evaluate_scalar(line))?))
            })
        };
        let (expr, effects) = self
            .with_access_checker(AccessChecker::for_constraint(), |this| {
                this.capture_effects(evaluate_lines)
            })?;
        let slots = effects.accesses().iter().filter_map(|access| match *access {
            RecordedAccess::ConstraintRead { slot } => Some(slot),
            _ => None,
        });
        let slots = slots.collect();
        let span = spec.constraints.first().map_or(spec.name.span, |line| line.span);
        let error_conditions = effects.into_runtime_errors();
        Ok((Predicate { error_conditions, ..Predicate::from_expr(expr, span) }, slots))
    }
}
