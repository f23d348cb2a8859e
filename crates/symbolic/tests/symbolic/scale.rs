//! Compares the engine with known results on models that are too large to enumerate.

use std::sync::Arc;

use stabcheck_engine::{BigUint, Budget, Engine, EngineResult, SearchResult};
use stabcheck_model::{Expr, Fairness, Model};
use stabcheck_results::StateSpaceStats;
use stabcheck_symbolic::create_engine;

use crate::{build_token_ring, compute_power, get_variable_expr, ground_model, is_stabilizing};

fn compute_stats(engine: &dyn Engine) -> EngineResult<StateSpaceStats> {
    match engine.compute_stats(engine.model().init.expr(), &Expr::from_bool(false))? {
        SearchResult::Exhausted(stats) => Ok(stats),
        SearchResult::Found(_) => unreachable!("no state is false"),
    }
}

#[test]
fn counts_transitions_symbolically_for_all_daemons() -> EngineResult<()> {
    let process_count = 90;
    // The independent sets of a path are counted by the Fibonacci numbers.
    let independent_set_counts =
        (0..process_count).fold([1_u8, 2].map(BigUint::from), |[a, b], _| [b.clone(), a + b]);
    for (daemon, step_count) in [
        ("central", BigUint::from(process_count)),
        ("distributed", compute_power(2, process_count) - 1_u8),
        ("local", &independent_set_counts[0] - 1_u8),
        ("synchronous", BigUint::from(1_u8)),
    ] {
        let process = "process i { public x: 0..2  action turn: true -> { x := (x + 1) mod 3 } }";
        let model =
            ground_model(&format!("daemon {daemon}\n{process}"), &format!("path:{process_count}"));
        let stats = compute_stats(&*create_engine(model, Budget::default())?)?;
        assert_eq!(
            (stats.state_count, stats.transition_count),
            (compute_power(3, process_count), compute_power(3, process_count) * step_count)
        );
    }
    Ok(())
}

#[test]
fn decides_token_rings_at_counter_bound() -> EngineResult<()> {
    assert!(is_stabilizing(&*create_engine(build_token_ring(8, 9), Budget::default())?)?);
    assert!(!is_stabilizing(&*create_engine(build_token_ring(7, 9), Budget::default())?)?);
    Ok(())
}

#[test]
fn decides_token_rings_with_redundant_fairness() -> EngineResult<()> {
    for (value_count, expected) in [(9, true), (8, false)] {
        let fair_model =
            Model { fairness: Fairness::default(), ..(*build_token_ring(value_count, 10)).clone() };
        assert_eq!(
            is_stabilizing(&*create_engine(Arc::new(fair_model), Budget::default())?)?,
            expected
        );
    }
    Ok(())
}

#[test]
fn counts_transitions_over_large_domains() -> EngineResult<()> {
    let stats =
        compute_stats(&*create_engine(build_token_ring(1_000_000_000, 3), Budget::default())?)?;
    let (value_count, pairs) = (compute_power(10, 9), compute_power(10, 18));
    assert_eq!(stats.transition_count, &pairs + 2_u8 * &pairs * (value_count - 1_u8));
    Ok(())
}

#[test]
fn finds_shallow_target_in_deep_state_space() -> EngineResult<()> {
    let spec = "process i { public x: 0..999999999  action up: x < 999999999 -> { x := x + 1 } }";
    let model = ground_model(spec, "path:1");
    let (x, false_predicate) = (get_variable_expr(&model, 0), Expr::from_bool(false));
    let found = create_engine(model, Budget::default())?.search_path(
        &x.equals_constant(0),
        &x.equals_constant(3000),
        &false_predicate,
    )?;
    assert!(matches!(found, SearchResult::Found(path) if path.len() == 3001));
    Ok(())
}
