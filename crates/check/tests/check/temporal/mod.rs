//! Compares the verdicts of random formulas with a direct evaluation on enumerated runs.

mod enumerated;
mod generate;
mod steps;

use std::sync::Arc;

use enumerated::EnumeratedRuns;
use generate::FormulaGenerator;
use stabcheck_check::Checker;
use stabcheck_engine::Budget;
use stabcheck_model::{Claim, Expr, Formula, KnowledgeSemantics, Model, Property};
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::{Failure, FailureKind, Verdict};
use stabcheck_testkit::{ModelGenerator, enumerate_states, get_test_seeds};

const ENGINES: [EngineChoice; 3] =
    [EngineChoice::Sparse, EngineChoice::Dense, EngineChoice::Symbolic];

/// Creates a checker of `model` for each of `engines`.
fn create_checkers(model: &Model, engines: &[EngineChoice]) -> Vec<Checker> {
    let create_checker =
        |engine: &EngineChoice| Checker::new(model.clone().into(), engine, Budget::default());
    engines.iter().map(create_checker).collect()
}

/// Checks `formula` on each of `checkers`, asserts that their traces are equal, and returns the
/// counterexample.
fn check_formula(
    checkers: &[Checker],
    random: &ModelGenerator,
    start: &Expr,
    formula: &Arc<Formula>,
) -> Option<Failure> {
    let claim = Claim::Temporal {
        from: random.wrap_predicate(start.clone()),
        formula: (**formula).clone(),
    };
    let (name, span) = ("random".to_owned(), random.span);
    let property = Property { name, expect_fails: false, claim, premises: Vec::new(), span };
    let mut failures = checkers.iter().map(|checker| match checker.check_property(&property) {
        Ok(result) if !matches!(result.verdict, Verdict::Unknown(_)) => {
            result.verdict.as_failure().cloned()
        }
        other => panic!("{other:?}"),
    });
    let first = failures.next().expect("there is an engine");
    for other in failures {
        assert_eq!(
            other.map(|failure| failure.trace),
            first.as_ref().map(|failure| failure.trace.clone())
        );
    }
    first
}

fn generate_start(random: &mut ModelGenerator, model: &Model) -> Expr {
    let start = random.generate_start_predicate(model);
    let is_empty = !enumerate_states(model).into_iter().any(|state| start.holds_in(&state));
    if is_empty { model.init.expr().clone() } else { start }
}

#[test]
fn temporal_verdicts_match_enumerated_runs() {
    let mut kinds = Vec::new();
    for seed in get_test_seeds(100) {
        let mut random = ModelGenerator::new(seed);
        let model = random.generate_model(8);
        let start = generate_start(&mut random, &model);
        let (enumerated, checkers) =
            (EnumeratedRuns::from_start(&model, &start, 300), create_checkers(&model, &ENGINES));
        for _ in 0..6 {
            let formula = FormulaGenerator::new(&mut random, &model, &[]).generate_formula(3);
            let failure = check_formula(&checkers, &random, &start, &formula);
            kinds.push(failure.as_ref().map(|failure| failure.kind));
            let Some(Failure { kind, trace, .. }) = failure else {
                assert!(enumerated.is_satisfied(&formula), "seed {seed}: {formula:?}");
                continue;
            };
            // The enumeration is incomplete, so the counterexample is evaluated separately.
            let continued = EnumeratedRuns::from_trace(&model, &trace, kind);
            assert!(continued.is_refuted_by_all(&formula), "seed {seed}: {formula:?}");
            let length =
                if kind == FailureKind::FairCycle { usize::MAX } else { trace.steps.len() };
            assert!(
                length <= enumerated.find_min_refuting_length(&formula),
                "seed {seed}: {formula:?}"
            );
        }
    }
    for kind in [FailureKind::BadPrefix, FailureKind::Deadlock, FailureKind::FairCycle] {
        assert!(kinds.contains(&Some(kind)) && kinds.contains(&None));
    }
}

#[test]
fn knowledge_verdicts_match_enumerated_runs() {
    let (mut holds_count, mut alternative_count) = (0, 0);
    for seed in get_test_seeds(180) {
        let mut random = ModelGenerator::new(seed);
        let mut model = random.generate_model(24);
        model.knowledge = random.pick_item(&[
            KnowledgeSemantics::Observation,
            KnowledgeSemantics::Recall,
            KnowledgeSemantics::Clocked,
        ]);
        let start =
            generate_start(&mut random, &model).and(&generate::bound_step_count(&mut model, 3));
        let enumerated = EnumeratedRuns::from_start(&model, &start, 300);
        if !enumerated.is_complete {
            continue;
        }
        let engine_count =
            if model.knowledge == KnowledgeSemantics::Observation { ENGINES.len() } else { 1 };
        let checkers = create_checkers(&model, &ENGINES[..engine_count]);
        let views = generate::generate_views(&mut random, &model);
        for _ in 0..8 {
            let formula = FormulaGenerator::new(&mut random, &model, &views).generate_formula(4);
            let Some(failure) = check_formula(&checkers, &random, &start, &formula) else {
                assert!(enumerated.is_satisfied(&formula), "seed {seed}: {formula:?}");
                holds_count += 1;
                continue;
            };
            assert!(
                enumerated.is_bad_prefix(&formula, &failure.trace, failure.kind),
                "seed {seed}: {formula:?}"
            );
            alternative_count += failure.alternatives.len();
        }
    }
    assert!(holds_count > 0 && alternative_count > 0);
}
