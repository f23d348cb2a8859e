//! Differential tests on random specs over the whole language.
//!
//! Each construct is generated as text together with a denotation that shares no code with the
//! product. The denotations are the oracle for the front end, the interpreter and some claims,
//! and the interpreter's state graph is the oracle for every engine. A rewritten spec must get the same
//! verdicts as the original (metamorphic testing).

mod actions;
mod claims;
mod commands;
mod data;
mod expressions;
mod graph;
mod networks;
mod properties;
mod semantics;
mod spec;
mod state_graph;
mod structured;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

use actions::Move;
use data::Data;
use itertools::Itertools;
use rayon::prelude::*;
use semantics::{Scope, decode_valuation};
use spec::{GeneratedSpec, SpecSize};
use stabcheck::model::{Daemon, Expr, FairnessKind, Predicate, Property, RuntimeError};
use stabcheck::{
    EngineChoice, Ground, GroundOutput, Model, Options, Resources, Run, Spec, Trace, Verdict,
};
use stabcheck_check::Checker;
use stabcheck_engine::{Budget, SimdLevel};
use stabcheck_results::SpecError;
use stabcheck_sparse::SparseEngine;
use stabcheck_testkit::{ModelGenerator, create_reference_engine, get_test_seeds};
use state_graph::StateGraph;

/// The number of random states in which each spec is compared with its denotation.
const SAMPLE_STATE_COUNT: usize = 12;

#[test]
fn engines_match_reference_on_random_specs() {
    let outcome_counts = count_outcomes(400, SpecSize::SMALL, compare_engines);
    let kinds = properties::PROPERTY_KINDS.iter().chain(&claims::CLAIM_KINDS);
    for (kind, verdict) in kinds.cartesian_product(["holds", "fails"]) {
        assert!(outcome_counts.contains_key(&format!("{kind} {verdict}")), "no {kind} {verdict}");
    }
    for kind in claims::CLAIM_KINDS {
        assert!(
            outcome_counts.contains_key(&format!("{kind} matches its denotation")),
            "no {kind}"
        );
    }
}

#[test]
fn steps_match_denotations_on_random_specs_with_nested_types() {
    count_outcomes(400, SpecSize::LARGE, |seed, generated| {
        compare_semantics(seed, generated);
        Vec::new()
    });
}

/// Calls `compare` on `spec_count` specs, and counts the outcomes that it returns. Panics after
/// printing each spec on which `compare` does.
fn count_outcomes(
    spec_count: u64,
    size: SpecSize,
    compare: fn(u64, &GeneratedSpec) -> Vec<String>,
) -> BTreeMap<String, usize> {
    let outcomes = get_test_seeds(spec_count).into_par_iter().flat_map_iter(|seed| {
        let generated = GeneratedSpec::new(seed, size);
        let run_comparison = std::panic::AssertUnwindSafe(|| compare(seed, &generated));
        std::panic::catch_unwind(run_comparison).unwrap_or_else(|_| {
            eprintln!("seed {seed}:\n{}", generated.render_text());
            vec!["DISAGREEMENT".into()]
        })
    });
    let outcome_counts: BTreeMap<_, _> =
        outcomes.collect::<Vec<_>>().into_iter().counts().into_iter().collect();
    println!("{outcome_counts:#?}");
    assert_eq!(outcome_counts.get("DISAGREEMENT"), None);
    outcome_counts
}

/// Returns the name and the verdict of each property. Panics if two engines disagree.
fn compare_engines(seed: u64, generated: &GeneratedSpec) -> Vec<String> {
    let (model, properties) =
        ground_spec(&Spec::parse("random.gc", &generated.render_text()).unwrap(), None);
    compare_semantics(seed, generated);

    let check_properties = |model: &Arc<Model>, properties: &[Property], engine: EngineChoice| {
        let checker = Checker::new(model.clone(), &engine, Budget::default());
        properties
            .iter()
            .map(|property| ComparableResult::from_check(&checker, property))
            .collect_vec()
    };
    let expected = check_properties(
        &model,
        &properties,
        EngineChoice::Other("reference", Arc::new(create_reference_engine)),
    );
    for engine in list_engines(SimdLevel::ALL[seed as usize % 3]) {
        assert_eq!(check_properties(&model, &properties, engine.clone()), expected, "{engine:?}");
    }

    let mut outcomes = compare_claims(generated, &model, &properties, &expected);

    let (directory, files) = (tempfile::tempdir().unwrap(), generated.render_rewritten_files());
    files
        .iter()
        .for_each(|(name, text)| std::fs::write(directory.path().join(name), text).unwrap());
    let (model, properties) =
        ground_spec(&Spec::load(directory.path().join(&files[0].0)).unwrap(), None);
    let rewritten = check_properties(&model, &properties, EngineChoice::Auto);
    let collect_verdicts = |results: &[ComparableResult]| {
        results
            .iter()
            .map(|result| (result.verdict.clone(), result.get_trace_length()))
            .collect_vec()
    };
    assert_eq!(collect_verdicts(&rewritten), collect_verdicts(&expected), "rewritten");
    let results = properties.iter().zip(expected);
    outcomes
        .extend(results.map(|(property, result)| format!("{} {}", property.name, result.verdict)));
    outcomes
}

/// Compares the state count and the `results` of `properties` with those of the [`StateGraph`], if
/// there is one. Returns an outcome for each property that was compared.
fn compare_claims(
    generated: &GeneratedSpec,
    model: &Arc<Model>,
    properties: &[Property],
    results: &[ComparableResult],
) -> Vec<String> {
    let Some(graph) = StateGraph::new(generated) else { return Vec::new() };
    let all_states = Predicate::from_expr(Expr::from_bool(true), properties[0].span);
    let checker = Checker::new(model.clone(), &EngineChoice::Auto, Budget::default());
    let state_count = match checker.explore_states(&all_states) {
        Err(SpecError::NoStartState(_)) => 0_u8.into(),
        result => result.unwrap().value.unwrap().state_count,
    };
    assert_eq!(state_count, graph.list_allowed(&graph.is_allowed).len().into());
    let claims = generated.properties.iter().zip(properties).zip(results);
    let outcomes = claims.filter_map(|((claim, property), result)| {
        let expected = if claim.denotation.as_ref()?(&graph)? { "holds" } else { "fails" };
        (result.verdict != "has no start").then(|| {
            assert_eq!(result.verdict, expected, "{}", property.name);
            format!("{} matches its denotation", property.name)
        })
    });
    outcomes.collect()
}

fn list_engines(max_simd_level: SimdLevel) -> [EngineChoice; 3] {
    let dense = move |model, budget| {
        stabcheck_dense::create_engine_with_simd_level(model, budget, max_simd_level)
    };
    let sparse =
        move |model, budget| Ok(Box::new(SparseEngine::new(model, budget, max_simd_level)) as _);
    [
        EngineChoice::Other("dense", Arc::new(dense)),
        EngineChoice::Other("sparse", Arc::new(sparse)),
        EngineChoice::Symbolic,
    ]
}

fn ground_spec(spec: &Spec, daemon: Option<Daemon>) -> (Arc<Model>, Vec<Property>) {
    let job = Ground::new(spec, &Options { daemon, ..Options::default() }, &[]);
    let run = Run::new(&Resources { threads: Some(1), ..Resources::default() }).unwrap();
    let GroundOutput { model, properties, .. } = run.perform(&job).unwrap();
    (model, properties)
}

/// Compares the runtime errors, successors and `init` of `generated` under the central daemon with
/// its denotations, in [`SAMPLE_STATE_COUNT`] random states.
fn compare_semantics(seed: u64, generated: &GeneratedSpec) {
    let spec = Spec::parse("random.gc", &generated.render_program()).unwrap();
    let model = &*ground_spec(&spec, Some(Daemon::Central)).0;
    let (mut random, error_condition) = (
        ModelGenerator::new(seed),
        RuntimeError::build_any_condition(&model.collect_error_conditions()),
    );
    for _ in 0..SAMPLE_STATE_COUNT {
        let mut state = random.generate_state(model);
        for variable in model.iter_declared_variables() {
            variable.sample_value(&mut random.rng, |id, code| state[id] = code);
        }
        let scope = Scope::new(decode_valuation(model, &state));
        let moves = (!error_condition.holds_in(&state)).then(|| {
            let moves = model.enumerate_steps(&state).into_iter().map(|step| {
                let action = &model[step.0[0].action];
                Move {
                    process: action.process.map(|process| process.to_string().parse().unwrap()),
                    action_name: action.name.to_string(),
                    indices: action.indices.iter().map(Data::from_value).collect(),
                    is_optional: action.fairness_kind == FairnessKind::Optional,
                    target: decode_valuation(model, &model.apply_step(&state, &step)),
                }
            });
            moves.sorted().dedup().collect_vec()
        });
        let is_allowed =
            |target| generated.constraint.evaluate_boolean(&Scope::new(target)) == Some(true);
        let mut expected = generated.compute_moves(&scope);
        expected.iter_mut().for_each(|moves| moves.retain(|next| is_allowed(next.target.clone())));
        assert_eq!(moves, expected, "in {:?}", scope.state);
        let is_initial = model.init.expr().holds_in(&state);
        assert_eq!(
            Some(is_initial.into()),
            generated.init.evaluate_integer(&scope),
            "in {:?}",
            scope.state
        );
    }
}

/// The parts of a result that must be equal on every engine.
#[derive(Debug, PartialEq)]
struct ComparableResult {
    verdict: String,
    trace: Option<Trace>,
    parts: Vec<String>,
}

impl ComparableResult {
    fn from_check(checker: &Checker, property: &Property) -> Self {
        let create_result =
            |verdict: &str, trace| Self { verdict: verdict.into(), trace, parts: Vec::new() };
        match checker.check_property(property) {
            Ok(result) => {
                assert!(!matches!(result.verdict, Verdict::Unknown(_)), "{result:?}");
                Self {
                    verdict: result.verdict.to_string(),
                    trace: result.verdict.as_failure().map(|failure| failure.trace.clone()),
                    parts: result.parts.iter().map(|(_, verdict)| verdict.to_string()).collect(),
                }
            }
            Err(SpecError::Runtime { trace, .. }) => create_result("is an error", Some(trace)),
            Err(SpecError::NoStartState(_)) => create_result("has no start", None),
            Err(SpecError::Unsupported { .. }) => create_result("is refused", None),
            Err(SpecError::Internal(message)) => panic!("{}: {message}", property.name),
        }
    }

    fn get_trace_length(&self) -> Option<usize> {
        self.trace
            .as_ref()
            .filter(|trace| trace.loop_start.is_none())
            .map(|trace| trace.count_steps())
    }
}
