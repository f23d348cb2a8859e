//! Step predicates and global fairness, against a direct evaluation on enumerated runs.

use std::sync::Arc;

use stabcheck_model::{
    Claim, Fairness, FairnessStrength, Formula, GroupKnowledge, KnowledgeSemantics, Model,
    Operator, ProcessView, Property,
};
use stabcheck_results::{Failure, FailureKind, Verdict};
use stabcheck_testkit::{ModelGenerator, get_test_seeds};

use super::enumerated::EnumeratedRuns;
use super::generate::{FormulaGenerator, bound_step_count, generate_views};
use super::{ENGINES, check_formula, create_checkers, generate_start};

const GLOBAL_FAIRNESS: Fairness =
    Fairness { strength: FairnessStrength::Global, per_process: false };

/// Generates a step predicate, which most steps satisfy.
fn generate_step_predicate(random: &mut ModelGenerator, model: &Model) -> Operator {
    let (before, after) = (random.generate_predicate(model), random.generate_predicate(model));
    let mut expr = before.implies(&after.to_primed(model.variables.len()));
    if let Some(id) = random.rng.choice(Vec::from_iter(model.variable_ids())) {
        let code = model.build_variable_expr(id);
        let is_monotonic = code.to_primed(model.variables.len()).less_than(&code).not();
        expr = if random.rng.bool() { expr.or(&is_monotonic) } else { expr.and(&is_monotonic) };
    }
    Operator::Step(random.wrap_predicate(expr))
}

/// Replaces about half of the state predicates of `formula` with step predicates.
fn insert_step_predicates(random: &mut ModelGenerator, model: &Model, formula: &mut Arc<Formula>) {
    let formula = Arc::make_mut(formula);
    if matches!(formula.operator, Operator::State(_)) && random.rng.bool() {
        formula.operator = generate_step_predicate(random, model);
    }
    formula
        .operands_mut()
        .into_iter()
        .for_each(|operand| insert_step_predicates(random, model, operand));
}

fn create_formula(random: &ModelGenerator, operator: Operator) -> Arc<Formula> {
    Arc::new(Formula { operator, span: random.span, bindings: Vec::new() })
}

#[test]
fn step_formulas_match_enumerated_runs() {
    let mut kinds = Vec::new();
    for seed in get_test_seeds(80) {
        let mut random = ModelGenerator::new(seed);
        let mut model = random.generate_model(8);
        if random.rng.bool() {
            model.fairness = GLOBAL_FAIRNESS;
        }
        let start = generate_start(&mut random, &model);
        let (enumerated, checkers) =
            (EnumeratedRuns::from_start(&model, &start, 300), create_checkers(&model, &ENGINES));
        for _ in 0..4 {
            let mut formula = FormulaGenerator::new(&mut random, &model, &[]).generate_formula(3);
            if random.rng.bool() {
                insert_step_predicates(&mut random, &model, &mut formula);
            }
            let failure = check_formula(&checkers, &random, &start, &formula);
            kinds.push((
                model.fairness == GLOBAL_FAIRNESS,
                failure.as_ref().map(|failure| failure.kind),
            ));
            let is_confirmed = match failure {
                None => enumerated.is_satisfied(&formula),
                Some(Failure { kind, trace, .. }) => {
                    EnumeratedRuns::from_trace(&model, &trace, kind).is_refuted_by_all(&formula)
                }
            };
            assert!(is_confirmed, "seed {seed}: {formula:?}");
        }
    }
    for kind in [None, Some(FailureKind::BadPrefix), Some(FailureKind::FairCycle)] {
        assert!(kinds.contains(&(false, kind)) && kinds.contains(&(true, kind)));
    }
}

/// `not eventually not S` is not an invariant syntactically, so it is decided by history variables.
#[test]
fn step_invariants_match_history_variables() {
    let mut verdicts = Vec::new();
    for seed in get_test_seeds(150) {
        let mut random = ModelGenerator::new(seed);
        let model = if random.rng.bool() {
            random.generate_model(40)
        } else {
            random.generate_constrained_model(40)
        };
        let (start, checkers) = (model.init.expr().clone(), create_checkers(&model, &ENGINES));
        let operator = generate_step_predicate(&mut random, &model);
        let atom = create_formula(&random, operator);
        let operators: [fn(_) -> _; 3] = [Operator::Not, Operator::Eventually, Operator::Not];
        let dual = operators
            .iter()
            .fold(atom.clone(), |operand, operator| create_formula(&random, operator(operand)));
        let [invariant_failure, dual_failure] =
            [create_formula(&random, Operator::Always(atom)), dual]
                .map(|formula| check_formula(&checkers, &random, &start, &formula));
        assert_eq!(invariant_failure.is_some(), dual_failure.is_some(), "seed {seed}");
        verdicts.push(dual_failure.is_some());
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}

#[test]
fn knowledge_of_steps_matches_enumerated_runs() {
    use KnowledgeSemantics::*;
    for seed in get_test_seeds(60) {
        let mut random = ModelGenerator::new(seed);
        let mut model = random.generate_model(24);
        model.knowledge = random.pick_item(&[Observation, Recall, Clocked]);
        let start = generate_start(&mut random, &model).and(&bound_step_count(&mut model, 3));
        let enumerated = EnumeratedRuns::from_start(&model, &start, 300);
        let engine_count = if model.knowledge == Observation { ENGINES.len() } else { 1 };
        let (checkers, views) = (
            create_checkers(&model, &ENGINES[..engine_count]),
            generate_views(&mut random, &model),
        );
        for _ in (0..3).filter(|_| enumerated.is_complete) {
            let mut formula =
                FormulaGenerator::new(&mut random, &model, &views).generate_formula(3);
            insert_step_predicates(&mut random, &model, &mut formula);
            let is_confirmed = match check_formula(&checkers, &random, &start, &formula) {
                None => enumerated.is_satisfied(&formula),
                Some(failure) => enumerated.is_bad_prefix(&formula, &failure.trace, failure.kind),
            };
            assert!(is_confirmed, "seed {seed}: {formula:?}");
        }
    }
}

/// At the start, a process that sees the whole state knows F if and only if F holds, for
/// an F with no past operator.
#[test]
fn full_knowledge_matches_global_fairness() {
    use KnowledgeSemantics::*;
    let mut verdicts = Vec::new();
    for seed in get_test_seeds(120) {
        let mut random = ModelGenerator::new(seed);
        let mut model = random.generate_model(12);
        (model.fairness, model.knowledge) =
            (GLOBAL_FAIRNESS, random.pick_item(&[Observation, Recall, Clocked]));
        let formula = FormulaGenerator::new(&mut random, &model, &[]).generate_formula(3);
        if formula.has_operator(|operator| {
            matches!(operator, Operator::Previous(_) | Operator::Once(_) | Operator::Since(..))
        }) {
            continue;
        }
        let (start, checkers) =
            (generate_start(&mut random, &model), create_checkers(&model, &ENGINES[..1]));
        let view = ProcessView {
            process: model.graph.processes().next().unwrap(),
            variables: model.variable_ids().collect(),
            observed: Vec::new(),
            error_conditions: Vec::new(),
        };
        let knows = create_formula(
            &random,
            Operator::Knows(GroupKnowledge::Distributed, vec![view], formula.clone()),
        );
        let claim = Claim::Temporal {
            from: random.wrap_predicate(start.clone()),
            formula: (*knows).clone(),
        };
        let property = Property {
            name: "knows".into(),
            expect_fails: false,
            claim,
            premises: Vec::new(),
            span: random.span,
        };
        let is_known =
            matches!(checkers[0].check_property(&property).unwrap().verdict, Verdict::Holds);
        assert_eq!(
            is_known,
            check_formula(&checkers, &random, &start, &formula).is_none(),
            "seed {seed}"
        );
        verdicts.push(is_known);
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}
