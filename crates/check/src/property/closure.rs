//! Closure: `closed P`.

use stabcheck_engine::Engine;
use stabcheck_model::{Expr, Predicate, TransitionFilter};
use stabcheck_results::{Failure, FailureKind, PropertyResult};

use crate::CheckResult;
use crate::runtime_errors::reject_errors_in;
use crate::start_states::compute_start_states;
use crate::trace::StatePath;

/// Checks that no step leads from a state of `predicate` to a state outside it.
pub fn check_closure(engine: &dyn Engine, predicate: &Predicate) -> CheckResult<PropertyResult> {
    let states = compute_start_states(engine, predicate)?;
    reject_errors_in(engine, &states, &engine.model().collect_error_conditions())?;
    Ok(PropertyResult::new(find_closure_failure(engine, predicate, &states)?.into()))
}

/// Returns a step that leaves `states`, the conjunction of `predicate` and the model's assumption.
pub fn find_closure_failure(
    engine: &dyn Engine,
    predicate: &Predicate,
    states: &Expr,
) -> CheckResult<Option<Failure>> {
    if predicate.expr().as_constant().is_some() {
        return Ok(None);
    }
    let Some(path) = engine.find_closure_violation(states)? else { return Ok(None) };
    let trace = StatePath::new(path, &TransitionFilter::all()).to_trace(engine.model())?;
    Ok(Some(Failure::new(FailureKind::ClosureViolation, trace).with_blame(&predicate.clause, 1)))
}
