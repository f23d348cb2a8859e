//! Tests of the symbolic engine.

mod conformance;
mod limits;
mod scale;

use std::sync::Arc;

use stabcheck_engine::{BigUint, Engine, EngineResult, FairnessConstraint};
use stabcheck_ground::GroundedSpec;
use stabcheck_model::{Expr, Model, TransitionFilter, VarId};

fn ground_model(spec: &str, graph: &str) -> Arc<Model> {
    GroundedSpec::from_text(&format!("program Test\n{spec}"), graph.parse().unwrap()).unwrap().model
}

fn get_variable_expr(model: &Model, variable: u32) -> Expr {
    model.build_variable_expr(VarId(variable))
}

fn compute_power(base: u32, exponent: u32) -> BigUint {
    BigUint::from(base).pow(exponent)
}

/// A token ring whose counters have `value_count` values.
fn build_token_ring(value_count: u32, process_count: u32) -> Arc<Model> {
    let spec = format!(
        "fairness none
        process i {{
            public x: 0..{value_count}-1
            action advance: i == 1 and x == left.x -> {{ x := (x + 1) mod {value_count} }}
            action copy: i != 1 and x != left.x -> {{ x := left.x }}
        }}"
    );
    ground_model(&spec, &format!("ring:{process_count}"))
}

/// Returns whether every computation of the ring reaches a state with one token.
fn is_stabilizing(engine: &dyn Engine) -> EngineResult<bool> {
    let model = engine.model();
    let tokens = Expr::sum(model.actions.iter().map(|action| action.guard.clone()));
    let space = engine.compute_reachable_states(&Expr::from_bool(true))?.space;
    let constraints =
        FairnessConstraint::from_obligations(&*space, &model.build_fairness_obligations())?;
    Ok(space.is_empty(&space.compute_fair_hull(
        &TransitionFilter::all(),
        &space.evaluate_predicate(&tokens.equals_constant(1).not())?,
        &constraints,
    )?))
}
