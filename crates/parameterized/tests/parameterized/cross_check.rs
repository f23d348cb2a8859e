//! A wrong answer or a limit in a proof never becomes `holds`.

use std::sync::Arc;

use stabcheck_engine::{Budget, StopReason};
use stabcheck_model::Model;
use stabcheck_parameterized::{ParameterizedChecker, ProofError};
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::Verdict;
use stabcheck_source::Severity;

use crate::LoadedSpec;

/// Checks `closed forall u in procs: not u.x`, where an action with `guard` sets `x`.
fn check_closure(
    guard: &str,
    engine: EngineChoice,
    budget: Budget,
) -> (Vec<Verdict>, Result<(), ProofError>) {
    let loaded = LoadedSpec::new(&format!(
        "process i {{ public x: bool action a: {guard} -> {{ x := true }} }}
         property p: closed forall u in procs: not u.x"
    ));
    let mut verdicts = Vec::new();
    let result = loaded.with_checker(|checker, indices| {
        let checker = ParameterizedChecker { engine: &engine, budget, ..checker };
        checker.check_properties(indices, |_, outcome| verdicts.push(outcome.result.verdict))
    });
    (verdicts, result)
}

/// An engine that ignores every action, so that it proves any closure on the abstraction.
fn create_unsound_engine() -> EngineChoice {
    let create_engine = |model: Arc<Model>, budget| {
        let model = Model { actions: Vec::new(), ..Arc::unwrap_or_clone(model) };
        stabcheck_dense::create_engine(Arc::new(model), budget)
    };
    EngineChoice::Other("unsound", Arc::new(create_engine))
}

#[test]
fn false_proof_is_an_internal_error() {
    for (guard, graph) in [
        ("true", "path:2"),
        ("degree == 2 and forall j in nbrs: j > i", "star:3"),
        ("degree == 2 and forall j in nbrs: j < i", "1-3,2-3"),
        ("forall j in nbrs: j.degree == 2 and degree == 2", "ring:3"),
    ] {
        let (verdicts, result) = check_closure(guard, create_unsound_engine(), Budget::default());
        assert!(verdicts.is_empty(), "{guard}: {verdicts:?}");
        let Err(ProofError::Diagnostics(errors)) = result else { panic!("{guard}: {result:?}") };
        let error = &errors[0];
        assert_eq!(error.severity, Severity::Internal);
        assert!(
            error.message.ends_with(&format!("fails on the graph {graph}")),
            "{}",
            error.message
        );
    }
}

#[test]
fn limit_between_proof_and_cross_check_is_unknown() {
    // The abstraction's engine has its own budget, so only the cross-check is interrupted.
    let create_engine = |model, budget: Budget| {
        budget.interrupt();
        stabcheck_dense::create_engine(model, Budget::default())
    };
    let engine = EngineChoice::Other("interrupting", Arc::new(create_engine));
    assert_interrupted(check_closure("x", engine, Budget::default()));
}

#[test]
fn limit_before_proof_is_unknown() {
    for guard in ["x", "degree > 1"] {
        let budget = Budget::default();
        budget.interrupt();
        assert_interrupted(check_closure(guard, EngineChoice::Auto, budget));
    }
}

#[track_caller]
fn assert_interrupted((verdicts, result): (Vec<Verdict>, Result<(), ProofError>)) {
    result.unwrap();
    let [Verdict::Unknown(undecided)] = &verdicts[..] else { panic!("{verdicts:?}") };
    assert_eq!(undecided.stop, StopReason::Interrupted);
}
