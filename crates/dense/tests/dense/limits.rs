//! The timeout, the memory limit, and the models that the engine rejects.

use std::time::Duration;

use stabcheck_dense::create_engine;
use stabcheck_engine::{Budget, EngineResult, Limits, StopReason};
use stabcheck_model::Expr;

use crate::{create_follower_model, ground_model};

#[test]
fn rejects_models_beyond_the_memory_or_tile_limit() {
    let budget = Budget::new(Limits { timeout: None, memory: Some(1 << 20) });
    assert_eq!(
        create_engine(create_follower_model(9), budget.clone()).err(),
        Some(StopReason::MemoryLimit(1 << 20))
    );
    assert!(matches!(
        create_engine(create_follower_model(30), budget.clone()).err(),
        Some(StopReason::Unsupported(_))
    ));
    assert!(create_engine(create_follower_model(4), budget).is_ok());
}

#[test]
fn recovers_from_timeout_and_releases_memory() {
    let (model, memory) = (create_follower_model(6), 64 << 20);
    let budget = Budget::new(Limits { timeout: None, memory: Some(memory) });
    let engine = create_engine(model.clone(), budget.clone()).unwrap();
    let count_reachable = || {
        let reached = engine.compute_reachable_states(model.init.expr())?;
        reached.space.count_states(&reached.states)
    };
    budget.set_time_slice(Duration::ZERO);
    assert_eq!(count_reachable(), Err(StopReason::Timeout));
    budget.set_time_slice(Duration::MAX);
    assert_eq!(count_reachable(), Ok(924_u32.into()));
    assert!(budget.remaining_memory() < memory);
    drop(engine);
    assert_eq!(budget.remaining_memory(), memory);
}

#[test]
fn layout_selection_observes_the_timeout() {
    let budget = Budget::new(Limits { timeout: Some(Duration::ZERO), memory: None });
    assert_eq!(create_engine(create_follower_model(8), budget).err(), Some(StopReason::Timeout));
}

#[test]
fn rejects_joint_steps_of_more_processes_than_the_stack_allows() -> EngineResult<()> {
    let text = "program Idle daemon distributed
        process i { public x: 0..0  action idle: true -> { x := 0 } }";
    let engine = create_engine(ground_model(text, "ring:4097"), Budget::default())?;
    let result = engine.compute_stats(&Expr::from_bool(true), &Expr::from_bool(false));
    assert!(
        matches!(result, Err(StopReason::Unsupported(reason)) if reason.contains("4096 processes"))
    );
    Ok(())
}
