//! Compares the engine with the interpreter.

use stabcheck_engine::{Budget, EngineResult, FairnessConstraint};
use stabcheck_model::{ActionId, Expr, Op, TransitionFilter};
use stabcheck_symbolic::create_engine;
use stabcheck_testkit::{assert_conformance, enumerate_states, get_test_seeds};

use crate::{get_variable_expr, ground_model};

#[test]
fn matches_interpreter_on_random_models() {
    for seed in get_test_seeds(400) {
        assert_conformance(seed, if seed % 50 == 0 { 5000 } else { 300 }, create_engine);
    }
}

#[test]
fn operators_match_interpreter_on_signed_operands() -> EngineResult<()> {
    let model = ground_model("process i { public x: 0..18  public y: 0..10 }", "path:1");
    let space = create_engine(model.clone(), Budget::default())?
        .compute_reachable_states(&Expr::from_bool(true))?
        .space;
    for scale in [1, -3, 1 << 27] {
        let operand = |variable, middle: i64| {
            let signed = get_variable_expr(&model, variable).minus(&Expr::constant(middle));
            signed.apply_binary(Op::Product, &Expr::constant(scale))
        };
        let (x, y) = (operand(0, 9), operand(1, 4));
        let binary =
            [Op::Sum, Op::Product, Op::Div, Op::Mod, Op::Min, Op::Max, Op::Equal, Op::Less];
        let lookup = Expr::lookup(x.clone(), [5, -8, 0, i64::MAX, 3, i64::MIN].into());
        for expr in binary.map(|op| x.apply_binary(op, &y)).into_iter().chain([lookup]) {
            for state in enumerate_states(&model) {
                let matching_states =
                    space.evaluate_predicate(&expr.equals_constant(expr.evaluate(&state)))?;
                let unmatched_states =
                    space.difference(&space.make_singleton(&state)?, &matching_states)?;
                assert!(space.is_empty(&unmatched_states), "{expr:?} in {state:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn proof_under_fairness_is_not_reused_without_it() -> EngineResult<()> {
    let spec = "process i { public x, done: bool
        action finish: not done -> { done := true }
        action toggle: true -> { x := not x } }";
    let model = ground_model(spec, "path:1");
    let space = create_engine(model.clone(), Budget::default())?
        .compute_reachable_states(&Expr::from_bool(true))?
        .space;
    let constraints =
        FairnessConstraint::from_obligations(&*space, &model.build_fairness_obligations())?;
    let has_fair_cycle = |filter: &TransitionFilter, within: &Expr, constraints| {
        let within = space.evaluate_predicate(within)?;
        space.compute_fair_hull(filter, &within, constraints).map(|hull| !space.is_empty(&hull))
    };
    let (all_steps, all_states) = (TransitionFilter::all(), Expr::from_bool(true));
    let not_done = get_variable_expr(&model, 1).not();
    let without_toggle = all_steps.with_forbidden(&[ActionId(1)].into_iter().collect());
    assert!(!has_fair_cycle(&all_steps, &not_done, &constraints)?);
    assert!(!has_fair_cycle(&without_toggle, &all_states, &constraints)?);
    assert!(has_fair_cycle(&all_steps, &not_done, &constraints[1..])?);
    assert!(has_fair_cycle(&all_steps, &all_states, &constraints)?);
    Ok(())
}
