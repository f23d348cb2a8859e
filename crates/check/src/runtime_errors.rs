//! Detects the runtime errors of a spec in the states that a check covers.

use stabcheck_engine::Direction::Forward;
use stabcheck_engine::{Engine, ReachableStates, SearchResult, Space, StateSet};
use stabcheck_model::{Expr, Model, Predicate, RuntimeError, State, TransitionFilter};
use stabcheck_results::SpecError;

use crate::trace::StatePath;
use crate::{CheckError, CheckResult};

/// Fails if a state that satisfies `states` raises one of `runtime_errors`.
pub fn reject_errors_in(
    engine: &dyn Engine,
    states: &Expr,
    runtime_errors: &[RuntimeError],
) -> CheckResult<()> {
    let error_states = states.and(&RuntimeError::build_any_condition(runtime_errors));
    if !error_states.is_false()
        && let Some(state) = engine.find_witness(&error_states)?
    {
        return Err(create_runtime_error(engine.model(), vec![state], runtime_errors));
    }
    Ok(())
}

/// Fails if a state that is reachable from `from` raises one of `runtime_errors`.
pub fn reject_reachable_errors(
    engine: &dyn Engine,
    from: &Expr,
    runtime_errors: &[RuntimeError],
) -> CheckResult<()> {
    let error_states = RuntimeError::build_any_condition(runtime_errors);
    if !error_states.is_false()
        && let SearchResult::Found(path) =
            engine.search_path(from, &error_states, &Expr::from_bool(false))?
    {
        return Err(create_runtime_error(engine.model(), path, runtime_errors));
    }
    Ok(())
}

/// Fails if a state of `within` raises one of `runtime_errors`. Every state of `within` must be
/// reachable from `from` by a path inside `within`.
pub fn reject_errors_within(
    model: &Model,
    space: &dyn Space,
    from: &StateSet,
    within: &StateSet,
    runtime_errors: &[RuntimeError],
) -> CheckResult<()> {
    let error_states = RuntimeError::build_any_condition(runtime_errors);
    if error_states.is_false() {
        return Ok(());
    }
    let error_states = space.intersection(&space.evaluate_predicate(&error_states)?, within)?;
    if !space.is_empty(&error_states)
        && let Some(path) =
            space.find_shortest_path(&TransitionFilter::all(), from, within, &error_states)?
    {
        return Err(create_runtime_error(model, path, runtime_errors));
    }
    Ok(())
}

/// Fails if a step from `pre_target_states` raises a runtime error, or if evaluating `target` does
/// in a start state or in a successor of `pre_target_states`.
pub fn reject_errors_before_target(
    model: &Model,
    covered: &ReachableStates,
    pre_target_states: &StateSet,
    target: &Predicate,
) -> CheckResult<()> {
    let space = &*covered.space;
    let from = space.intersection(&covered.start, pre_target_states)?;
    reject_errors_within(
        model,
        space,
        &from,
        pre_target_states,
        &model.collect_error_conditions(),
    )?;
    if RuntimeError::build_any_condition(&target.error_conditions).is_false() {
        return Ok(());
    }
    let successors = space.compute_image(
        Forward,
        &TransitionFilter::all(),
        pre_target_states,
        &covered.states,
    )?;
    reject_errors_within(
        model,
        space,
        &covered.start,
        &space.union(&covered.start, &successors)?,
        &target.error_conditions,
    )
}

/// Returns the error for `path`, whose last state must raise one of `runtime_errors`.
pub fn create_runtime_error(
    model: &Model,
    path: Vec<State>,
    runtime_errors: &[RuntimeError],
) -> CheckError {
    let error = StatePath::new(path, &TransitionFilter::all()).to_trace(model).map(|trace| {
        match RuntimeError::find_first_raised(runtime_errors, trace.last()) {
            Some(runtime_error) => {
                SpecError::Runtime { error: Box::new(runtime_error.clone()), trace }
            }
            None => {
                SpecError::Internal("the interpreter does not reproduce a runtime error".to_owned())
            }
        }
    });
    error.unwrap_or_else(|internal| internal).into()
}
