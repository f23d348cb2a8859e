//! Searches that reach a limit.

use std::time::Duration;

use stabcheck_engine::{
    Budget, Direction, Limits, ReachableStates, SearchResult, SimdLevel, StopReason,
};
use stabcheck_explicit::PackedLayout;
use stabcheck_model::{Expr, TransitionFilter};
use stabcheck_sparse::SuccessorGenerator;

use crate::{SWAPS_SPEC, ground_spec};

#[test]
fn memory_limit_stops_search_and_releases_memory() {
    let (model, _) = ground_spec(SWAPS_SPEC, "path:12");
    let budget = Budget::new(Limits { timeout: None, memory: Some(4 << 20) });
    let engine = stabcheck_sparse::create_engine(model.clone(), budget.clone()).unwrap();
    let (init, never) = (model.init.expr(), Expr::from_bool(false));
    assert_eq!(engine.compute_stats(init, &never), Err(StopReason::MemoryLimit(4 << 20)));
    assert!(budget.progress().states > 1000 && budget.progress().levels > 3);
    assert_eq!(
        engine.compute_reachable_states(&Expr::from_bool(true)).err(),
        Some(StopReason::MemoryLimit(4 << 20))
    );
    assert_eq!(budget.remaining_memory(), 4 << 20);
    assert!(matches!(engine.search_path(init, &init.not(), &never), Ok(SearchResult::Found(_))));
}

#[test]
fn every_query_observes_the_timeout() {
    let text = "program Crowd daemon distributed
        process i { public x: 0..2  action turn: true -> { x := (x + 1) mod 3 } }
        init zero
        property odd: closed (sum u in procs: 2 * u.x) mod 2 == 1
        property even: closed (sum u in procs: 2 * u.x) mod 2 == 0";
    let (model, predicates) = ground_spec(text, "ring:50");
    let budget = Budget::default();
    let engine = stabcheck_sparse::create_engine(model.clone(), budget.clone()).unwrap();
    let calls: [&dyn Fn() -> Option<StopReason>; 4] = [
        &|| engine.compute_stats(model.init.expr(), &Expr::from_bool(false)).err(),
        &|| engine.compute_reachable_states(model.init.expr()).err(),
        &|| engine.find_witness(&predicates[0]).err(),
        &|| engine.find_closure_violation(&predicates[1]).err(),
    ];
    for call in calls {
        budget.set_time_slice(Duration::from_millis(30));
        assert_eq!(call(), Some(StopReason::Timeout));
    }
}

#[test]
fn graph_fixpoints_observe_the_timeout() {
    let (model, _) = ground_spec(SWAPS_SPEC, "path:4");
    let budget = Budget::default();
    let engine = stabcheck_sparse::create_engine(model.clone(), budget.clone()).unwrap();
    let ReachableStates { space, start, states } =
        engine.compute_reachable_states(model.init.expr()).unwrap();
    let steps = &TransitionFilter::all();
    budget.set_time_slice(Duration::ZERO);
    let reachable = space.compute_reachable(Direction::Forward, steps, &start, &states, None);
    for outcome in
        [reachable, space.trim_sinks(steps, &states), space.compute_fair_hull(steps, &states, &[])]
    {
        assert_eq!(outcome.err(), Some(StopReason::Timeout));
    }
}

#[test]
fn closure_check_on_a_huge_set_is_refused_with_an_estimate() {
    for daemon in ["central", "distributed"] {
        let text = format!(
            "program Colors daemon {daemon}
            process i {{ public x: 0..2  action idle: true -> {{ x := x }} }}
            property proper: closed forall (u, v) in links: u.x != v.x"
        );
        // A ring of 60 processes has 2^60 + 2 proper 3-colorings.
        let (model, predicates) = ground_spec(&text, "ring:60");
        let engine = stabcheck_sparse::create_engine(model, Budget::default()).unwrap();
        let Err(StopReason::Unsupported(reason)) = engine.find_closure_violation(&predicates[0])
        else {
            panic!("the closure check was not refused")
        };
        assert!(reason.ends_with("the predicate has 2^60"), "{reason}");
    }
}

#[test]
fn rule_compilation_observes_the_timeout() {
    let (model, _) = ground_spec(SWAPS_SPEC, "path:4");
    let budget = Budget::new(Limits { timeout: Some(Duration::ZERO), memory: None });
    let layout = PackedLayout::new(&model, SimdLevel::Portable);
    assert_eq!(SuccessorGenerator::new(&model, &layout, &budget).err(), Some(StopReason::Timeout));
}

#[test]
fn scratch_memory_for_wide_states_counts_towards_the_limit() {
    let text = "program Wide daemon distributed
        process i { public x: 0..1999999999  action increment: x < 9 -> { x := x + 1 } }
        init zero";
    let (model, _) = ground_spec(text, "ring:3000");
    let budget = Budget::new(Limits { timeout: None, memory: Some(16 << 20) });
    let (layout, expected) =
        (PackedLayout::new(&model, SimdLevel::Portable), StopReason::MemoryLimit(16 << 20));
    let mut generator = SuccessorGenerator::new(&model, &layout, &budget).unwrap();
    let sink = &mut |_: &_| panic!("the moves of one state exceed the limit");
    assert_eq!(generator.generate_successors(&vec![0; layout.word_count()], sink), Err(expected));
}

#[test]
fn exhausted_search_answers_later_queries_until_memory_is_needed() {
    let (model, predicates) = ground_spec(SWAPS_SPEC, "path:8");
    let budget = Budget::new(Limits { timeout: None, memory: Some(64 << 20) });
    let engine = stabcheck_sparse::create_engine(model.clone(), budget.clone()).unwrap();
    let (init, never) = (model.init.expr(), Expr::from_bool(false));
    let stats = engine.compute_stats(init, &never);
    assert!(matches!(stats, Ok(SearchResult::Exhausted(_))));

    // With no memory to spare, only the retained states can answer.
    let reservation = budget.reserve(budget.remaining_memory()).unwrap();
    let first_two = model.variable_ids().take(2).map(|id| model.build_variable_expr(id));
    let are_equal = first_two.reduce(|a, b| a.equals(&b)).unwrap();
    assert_eq!(engine.compute_stats(init, &are_equal), stats);
    assert_eq!(engine.is_reachable(init, &are_equal), Ok(false));
    assert_eq!(engine.is_reachable(init, &predicates[0]), Ok(true));
    assert_eq!(budget.remaining_memory(), 0);

    assert!(matches!(engine.search_path(init, &init.not(), &never), Ok(SearchResult::Found(_))));
    drop(reservation);
    assert_eq!(budget.remaining_memory(), 64 << 20);
}
