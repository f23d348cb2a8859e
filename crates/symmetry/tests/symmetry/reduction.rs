//! Verdicts, counts and traces are those of the unreduced engine.

use std::sync::Arc;

use stabcheck_check::Checker;
use stabcheck_engine::{BigUint, Budget, Engine, EngineResult, SearchResult, SimdLevel};
use stabcheck_ground::GroundedSpec;
use stabcheck_model::{Expr, Model};
use stabcheck_portfolio::{EngineChoice, EngineSettings};
use stabcheck_results::{PropertyResult, SpecError};
use stabcheck_sparse::SparseEngine;
use stabcheck_symmetry::{SymmetricEngine, Thresholds};
use stabcheck_testkit::{assert_engine_conformance, get_test_seeds};

use crate::generator::generate_spec;
use crate::ground_spec;

/// Creates an engine that reduces every search by any group.
fn create_eager_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    let unreduced = SparseEngine::new(model, budget.clone(), SimdLevel::from_environment()?);
    let thresholds = Thresholds { max_unreduced_states: 0, min_group_order: 2 };
    Ok(Box::new(SymmetricEngine::new(unreduced, budget, thresholds)))
}

/// Returns what must not depend on the reduction.
fn summarize_result(result: &Result<PropertyResult, SpecError>) -> String {
    let Ok(result) = result else { return format!("{result:?}") };
    let verdicts = result.parts.iter().map(|part| &part.1).chain([&result.verdict]);
    let verdicts = verdicts
        .map(|verdict| (verdict.to_string(), verdict.as_failure().map(|failure| &failure.trace)));
    let witness = result.witness.as_ref().map(|witness| &witness.trace);
    format!(
        "{:?} {witness:?} {:?} {:?}",
        verdicts.collect::<Vec<_>>(),
        result.covered_state_count,
        result.note
    )
}

/// Asserts that the reduction changes no result of the spec `text`. Returns, for each property
/// without an error, its verdict and whether it was decided on the quotient.
fn compare_with_unreduced(text: &str, graph: &str) -> Vec<(String, bool)> {
    let GroundedSpec { model, properties, .. } = ground_spec(text, graph);
    let [reduced, unreduced] =
        [create_eager_engine, stabcheck_sparse::create_engine].map(|factory| {
            Checker::new(
                model.clone(),
                &EngineChoice::Other("sparse", Arc::new(factory)),
                Budget::default(),
            )
        });
    let explore = |checker: &Checker| {
        checker.explore_states(&model.init).ok().map(|result| result.value.unwrap())
    };
    assert_eq!(explore(&reduced), explore(&unreduced), "on {graph}:\n{text}");
    let outcomes = properties.iter().filter_map(|property| {
        let [actual, expected] =
            [&reduced, &unreduced].map(|checker| checker.check_property(property));
        let name = &property.name;
        assert_eq!(
            summarize_result(&actual),
            summarize_result(&expected),
            "{name} on {graph}:\n{text}"
        );
        actual.ok().map(|result| (result.verdict.to_string(), result.symmetry.is_some()))
    });
    outcomes.collect()
}

/// Compares the specs of the test seeds, and asserts that both verdicts occur on the quotient.
fn compare_random_specs(is_perturbed: bool) {
    let outcomes = get_test_seeds(50).flat_map(|seed| {
        let (graph, text) = generate_spec(seed, is_perturbed);
        compare_with_unreduced(&text, graph)
    });
    let outcomes = Vec::from_iter(outcomes);
    for verdict in ["holds", "fails"] {
        let reduced_count =
            outcomes.iter().filter(|outcome| outcome.0 == verdict && outcome.1).count();
        assert!(
            reduced_count > outcomes.len() / 25,
            "{verdict}: {reduced_count} of {}",
            outcomes.len()
        );
    }
}

#[test]
fn symmetric_specs_have_the_unreduced_results() {
    compare_random_specs(false);
}

#[test]
fn nearly_symmetric_specs_have_the_unreduced_results() {
    compare_random_specs(true);
}

#[test]
fn every_operation_conforms_to_the_reference() {
    for seed in get_test_seeds(24) {
        let (graph, text) = generate_spec(seed, seed % 4 == 0);
        let model = ground_spec(&text, graph).model;
        if model.get_scheduling_rules().is_interleaving() {
            assert_engine_conformance(
                seed,
                &*create_eager_engine(model, Budget::default()).unwrap(),
            );
        }
    }
}

/// In the quotient, the holder of the token is always at one position. Only the annotations of the
/// edges tell whether a cycle passes the token around or keeps it.
#[test]
fn fairness_follows_each_process_through_the_quotient() {
    let check_rule = |fairness: &str, rule: &str, graph: &str| {
        let text = format!(
            "program Token atomicity none fairness {fairness}
            global done: bool
            process i {{
                public token, tick: bool
                {rule}
                action finish: not token and not done -> {{ done := true }}
            }}
            property finishes: from (count u in procs: u.token) == 1: eventually done"
        );
        compare_with_unreduced(&text, graph).remove(0)
    };
    let keep = "action spin: token -> { tick := not tick }";
    let pass = "action pass[j in nbrs]: token -> { token := false; j.token := true }";
    for graph in ["complete:4", "ring:5"] {
        assert_eq!(check_rule("weak", keep, graph), ("holds".into(), true));
        assert_eq!(check_rule("strong", pass, graph), ("holds".into(), true));
        assert_eq!(check_rule("weak", pass, graph).0, "fails");
        assert_eq!(check_rule("none", keep, graph).0, "fails");
    }
}

/// If an orbit had two representatives or a wrong size, the sizes would not add up.
#[test]
fn orbit_sizes_add_up_to_the_state_count() {
    let cases = [
        ("process i { public p: nbrs or nil }", "complete:8", 8_u64.pow(8)),
        ("process i { public p: procs action a: true -> { p := i } }", "complete:5", 5_u64.pow(5)),
        ("process i { public e[j in nbrs]: bool }", "complete:4", 1 << 12),
        (
            "process i { public s: subset of procs action a: true -> { s := {i} } }",
            "complete:4",
            1 << 16,
        ),
        (
            "global a, b: procs or nil process i { public c: bool action s: c -> { b := a; a := i } }",
            "complete:5",
            36 * 32,
        ),
        ("process i { public x: 0..4 }", "complete:6", 5_u64.pow(6)),
        ("process i { public x: 0..3 }", "ring:6", 4_u64.pow(6)),
        ("process i { public p: nbrs or nil }", "grid:3x3", 81 * 256 * 5),
        (
            "channel q: lossy fifo(3) of procs process i { public b: bool action a: b -> { send i to q } }",
            "complete:4",
            85 * 16,
        ),
    ];
    for (declarations, graph, state_count) in cases {
        let model =
            ground_spec(&format!("program Test\natomicity none\n{declarations}"), graph).model;
        let engine = create_eager_engine(model, Budget::default()).unwrap();
        let result = engine.compute_stats(&Expr::from_bool(true), &Expr::from_bool(false)).unwrap();
        let SearchResult::Exhausted(stats) = result else { panic!("the target is empty") };
        assert_eq!(stats.state_count, BigUint::from(state_count), "{declarations} on {graph}");
        assert!(engine.take_symmetry().is_some(), "{declarations} on {graph}");
    }
}

#[test]
fn counts_beyond_128_bits_are_exact() {
    let text = "program Count process i { public x: 0..2 action step: x == 0 -> { x := 2 } }
        init zero";
    let model = ground_spec(text, "star:131").model;
    let engine = create_eager_engine(model.clone(), Budget::default()).unwrap();
    let result = engine.compute_stats(model.init.expr(), &Expr::from_bool(false)).unwrap();
    let SearchResult::Exhausted(stats) = result else { panic!("the target is empty") };
    assert_eq!(stats.state_count, BigUint::from(1_u8) << 131);
    assert_eq!((stats.transition_count, stats.level_count), (BigUint::from(131_u8) << 130, 132));
}

/// The states of a perfect matching have large stabilizers that are not generated by transpositions.
#[test]
fn trace_through_states_with_large_stabilizers_is_canonical() {
    let text = "program Pairs atomicity none
        process i {
            public p: nbrs or nil
            action pair[j in nbrs]: p == nil and j.p == nil -> { p := j; j.p := i }
        }
        property some_single: from zero: always exists u in procs: u.p == nil";
    assert_eq!(compare_with_unreduced(text, "complete:8"), [("fails".into(), true)]);
}

#[test]
fn default_thresholds_reduce_large_searches_unless_symmetry_is_disabled() {
    let text = "program Count process i { public x: 0..3 action step: x < 3 -> { x := x + 1 } }
        init zero";
    let explore = |graph, uses_symmetry| {
        let model = ground_spec(text, graph).model;
        let settings = EngineSettings { choice: EngineChoice::Sparse, uses_symmetry };
        let checker = Checker::new(model.clone(), &settings, Budget::default());
        let result = checker.explore_states(&model.init).unwrap();
        (result.value.unwrap(), result.symmetry.map(|order| order.process_count))
    };
    let (reduced, unreduced) = (explore("complete:8", true), explore("complete:8", false));
    assert_eq!(reduced, (unreduced.0, Some(40_320_u32.into())));
    assert_eq!([unreduced.1, explore("complete:7", true).1], [None, None]);
}
