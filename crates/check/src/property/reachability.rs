//! Reachability: `from P: reachable Q`.

use stabcheck_certify::Trace;
use stabcheck_engine::{Engine, SearchResult};
use stabcheck_model::{Predicate, RuntimeError, TransitionFilter};
use stabcheck_results::{Failure, FailureKind, PropertyResult, SpecError, Verdict};

use crate::CheckResult;
use crate::runtime_errors::create_runtime_error;
use crate::start_states::compute_start_states;
use crate::trace::StatePath;

/// Searches for a shortest path from `from` to `to`. A runtime error that is no further than the
/// nearest state of `to` is reported instead.
pub fn check_reachability(
    engine: &dyn Engine,
    from: &Predicate,
    to: &Predicate,
) -> CheckResult<PropertyResult> {
    let (model, start) = (engine.model(), compute_start_states(engine, from)?);
    let runtime_errors = [model.collect_error_conditions(), to.error_conditions.clone()].concat();
    let error_states = RuntimeError::build_any_condition(&runtime_errors);
    match engine.search_path(&start, &to.expr().or(&error_states), &error_states)? {
        SearchResult::Found(path) if error_states.holds_in(&path[path.len() - 1]) => {
            Err(create_runtime_error(model, path, &runtime_errors))
        }
        SearchResult::Found(path) => {
            let witness = StatePath::new(path, &TransitionFilter::all()).to_trace(model)?;
            Ok(PropertyResult {
                witness: Some(Box::new(Failure::new(FailureKind::Witness, witness))),
                ..PropertyResult::new(Verdict::Holds)
            })
        }
        SearchResult::Exhausted(count) => {
            let state =
                engine.find_witness(&start)?.ok_or(SpecError::NoStartState(from.clause.span))?;
            let trace = Trace { states: vec![state], steps: Vec::new(), loop_start: None };
            let verdict = Some(Failure::new(FailureKind::NoWitness, trace)).into();
            Ok(PropertyResult { covered_state_count: Some(count), ..PropertyResult::new(verdict) })
        }
    }
}
