//! The timeout, the memory limit, and the models that the engine rejects.

use std::time::Duration;

use stabcheck_engine::{Budget, Engine, EngineResult, Limits, SearchResult, StopReason};
use stabcheck_model::{Expr, Op, VarId};
use stabcheck_symbolic::create_engine;

use crate::{build_token_ring, compute_power, get_variable_expr, ground_model, is_stabilizing};

/// An engine, and a predicate whose diagram is huge in every order.
fn build_multiplier(budget: Budget) -> (Box<dyn Engine>, Expr) {
    let model = ground_model("process i { public x, y: 0..16777215 }", "path:1");
    let product =
        get_variable_expr(&model, 0).apply_binary(Op::Product, &get_variable_expr(&model, 1));
    (create_engine(model, budget).unwrap(), product.equals_constant(123_456_789_012))
}

fn is_usable(engine: &dyn Engine) -> bool {
    let witness =
        engine.find_witness(&get_variable_expr(engine.model(), 0).equals_constant(7)).unwrap();
    witness.is_some_and(|state| state[VarId(0)] == 7)
}

#[test]
fn remains_usable_after_timeout() {
    let budget = Budget::default();
    let (engine, product_predicate) = build_multiplier(budget.clone());
    budget.set_time_slice(Duration::from_millis(20));
    assert_eq!(engine.find_witness(&product_predicate), Err(StopReason::Timeout));
    budget.set_time_slice(Duration::MAX);
    assert!(is_usable(&*engine));
}

#[test]
fn remains_usable_after_out_of_memory() {
    let (engine, product_predicate) =
        build_multiplier(Budget::new(Limits { timeout: None, memory: Some(8 << 20) }));
    assert_eq!(engine.find_witness(&product_predicate), Err(StopReason::MemoryLimit(8 << 20)));
    assert!(is_usable(&*engine));
}

#[test]
fn collects_garbage_during_fixpoint() -> EngineResult<()> {
    let create_budget = || Budget::new(Limits { timeout: None, memory: Some(4 << 20) });
    assert!(is_stabilizing(&*create_engine(build_token_ring(9, 9), create_budget())?)?);
    assert!(!is_stabilizing(&*create_engine(build_token_ring(7, 9), create_budget())?)?);
    Ok(())
}

#[test]
fn supports_max_bits_on_default_stack_and_rejects_more() -> EngineResult<()> {
    let spec = "process i { public x[k in 0..63]: bool  action set[k in 0..63]: true -> { x[k] := true } }";
    let widest_engine = create_engine(ground_model(spec, "path:64"), Budget::default())?;
    let zero = Expr::all(
        widest_engine
            .model()
            .variable_ids()
            .map(|id| widest_engine.model().build_variable_expr(id).not()),
    );
    let false_predicate = Expr::from_bool(false);
    assert_eq!(
        widest_engine.search_path(&zero, &false_predicate, &false_predicate)?,
        SearchResult::Exhausted(compute_power(2, 4096))
    );
    assert!(matches!(
        create_engine(ground_model(spec, "path:65"), Budget::default()),
        Err(StopReason::Unsupported(_))
    ));
    Ok(())
}

#[test]
fn variable_ordering_observes_the_timeout() {
    let budget = Budget::new(Limits { timeout: Some(Duration::ZERO), memory: None });
    assert_eq!(create_engine(build_token_ring(4, 100), budget).err(), Some(StopReason::Timeout));
}
