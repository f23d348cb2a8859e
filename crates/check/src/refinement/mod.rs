//! The parts of `refines`, and `serializable`.

mod completeness;
mod liveness;
mod mapping;
mod serializability;
mod split;
mod symbolic_step;

use std::sync::Arc;
use std::time::Duration;

use mapping::RefinementMapping;
pub use serializability::check_serializability;
use stabcheck_certify::Trace;
use stabcheck_engine::{Engine, SearchResult, StopReason};
use stabcheck_model::{
    Abstraction, Expr, Predicate, RefinementPart, RuntimeError, TransitionFilter,
};
use stabcheck_results::{
    Failure, FailureKind, FailureNote, PropertyResult, QueryResult, SpecError, Verdict,
};
use symbolic_step::SymbolicStep;

use crate::CheckResult;
use crate::portfolio::Portfolio;
use crate::start_states::compute_error_free_start;
use crate::trace::StatePath;

/// Checks `part` of the claim that the model, started in `from`, refines `abstraction`.
pub fn check_refinement(
    portfolio: &Portfolio,
    from: &Predicate,
    abstraction: &Arc<Abstraction>,
    part: RefinementPart,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let mapping = match RefinementMapping::new(portfolio.model(), abstraction) {
        Ok(mapping) => Arc::new(mapping),
        Err(stop) => return Ok(create_undecided_result(stop)),
    };
    match part {
        RefinementPart::Steps => check_steps(portfolio, from, &mapping),
        RefinementPart::Fixpoints => liveness::check_fixpoints(portfolio, from, mapping),
        RefinementPart::Fairness => liveness::check_fairness(portfolio, from, mapping),
        RefinementPart::Completeness
            if portfolio.model().has_constraint() || abstraction.model.has_constraint() =>
        {
            let reason =
                "completeness is not decided under a `constraint`, which cuts computations";
            Ok(create_undecided_result(StopReason::Unsupported(reason.into())))
        }
        RefinementPart::Completeness => completeness::check_completeness(portfolio, from, mapping),
    }
}

fn create_undecided_result(stop: StopReason) -> QueryResult<PropertyResult> {
    QueryResult { value: Err(stop.into()), engine: "auto", symmetry: None, time: Duration::ZERO }
}

/// Checks that every reachable step maps to an abstract step or to a stutter step.
fn check_steps(
    portfolio: &Portfolio,
    from: &Predicate,
    mapping: &RefinementMapping,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let forbidden = mapping.concrete_steps.iter().map(|(symbolic_step, effect)| {
        let matched =
            mapping.abstract_steps.iter().map(|step| mapping.create_match_condition(effect, step));
        (
            symbolic_step.clone(),
            Expr::any(matched.chain([mapping.create_stutter_condition(effect)])).not(),
        )
    });
    let note =
        FailureNote::UnmatchedStep { abstract_program: mapping.abstraction.model.name.clone() };
    check_forbidden_steps(portfolio, from, mapping.list_runtime_errors(), forbidden.collect(), note)
}

/// Checks that no step of `forbidden` is possible in a reachable state that satisfies the predicate
/// paired with that step.
fn check_forbidden_steps(
    portfolio: &Portfolio,
    from: &Predicate,
    runtime_errors: Vec<RuntimeError>,
    forbidden: Vec<(SymbolicStep, Expr)>,
    note: FailureNote,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let forbidden = forbidden.into_iter().map(|(symbolic_step, condition)| {
        (symbolic_step.step, symbolic_step.condition.and(&condition))
    });
    let (forbidden, predicate): (Vec<_>, _) = (forbidden.collect(), from.clone());
    portfolio.run_job(from.expr(), move |engine| {
        let (model, start_states) =
            (engine.model(), compute_error_free_start(engine, &predicate, &runtime_errors)?);
        let violating_states = Expr::any(forbidden.iter().map(|(_, condition)| condition.clone()));
        let states =
            match engine.search_path(&start_states, &violating_states, &Expr::from_bool(false))? {
                SearchResult::Found(states) => states,
                SearchResult::Exhausted(count) => {
                    return Ok(PropertyResult {
                        covered_state_count: Some(count),
                        ..PropertyResult::new(Verdict::Holds)
                    });
                }
            };
        let mut trace = StatePath::new(states, &TransitionFilter::all()).to_trace(model)?;
        if let Some((step, _)) =
            forbidden.iter().find(|(_, condition)| condition.holds_in(trace.last()))
        {
            trace.push_step(model, step.clone());
        }
        Ok(create_failed_result(FailureKind::BadPrefix, trace, note.clone()))
    })
}

/// Checks that the concrete model reaches no runtime error from `from`, and then runs `job` on
/// `split_model` and the start states.
fn run_on_split_model(
    portfolio: &Portfolio,
    from: &Predicate,
    mapping: &RefinementMapping,
    split_model: stabcheck_model::Model,
    job: impl Fn(&dyn Engine, &Expr) -> CheckResult<PropertyResult> + Send + Sync + 'static,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let (predicate, runtime_errors) = (from.clone(), mapping.list_runtime_errors());
    let start_result = portfolio.run_job(from.expr(), move |engine| {
        compute_error_free_start(engine, &predicate, &runtime_errors)
    })?;
    match start_result.value {
        Ok(start_states) => portfolio
            .derive_for_model(split_model)
            .run_job(from.expr(), move |engine| job(engine, &start_states)),
        Err(reason) => Ok(QueryResult {
            value: Err(reason),
            engine: start_result.engine,
            symmetry: None,
            time: start_result.time,
        }),
    }
}

fn create_failed_result(kind: FailureKind, trace: Trace, note: FailureNote) -> PropertyResult {
    PropertyResult::new(Some(Failure { note: Some(note), ..Failure::new(kind, trace) }).into())
}
