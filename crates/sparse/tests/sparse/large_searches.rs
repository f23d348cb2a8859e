//! Searches that are large enough to use tables, sleep sets, retiling and threads, on states of
//! every width.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{Budget, Engine, FairnessConstraint, SearchResult, SimdLevel};
use stabcheck_model::{Expr, Model, State, TransitionFilter};
use stabcheck_results::StateSpaceStats;
use stabcheck_sparse::SparseEngine;

use crate::{SWAPS_SPEC, ground_spec, run_on_threads};

/// Returns the breadth-first levels from `start` and the transition count, as the interpreter
/// computes them.
fn compute_reference_levels(model: &Model, start: State) -> (Vec<BTreeSet<State>>, usize) {
    let (mut visited, mut levels) = (FxHashSet::from_iter([start.clone()]), Vec::new());
    let (mut level, mut transition_count) = (BTreeSet::from([start]), 0);
    while !level.is_empty() {
        let next = level.iter().flat_map(|state| compute_successors(model, state));
        let next =
            next.inspect(|_| transition_count += 1).filter(|s| visited.insert(s.clone())).collect();
        levels.push(std::mem::replace(&mut level, next));
    }
    (levels, transition_count)
}

fn compute_successors(model: &Model, state: &State) -> Vec<State> {
    model.enumerate_steps(state).iter().map(|step| model.apply_step(state, step)).collect()
}

/// Compares the counts, the trace to the spec's predicate and the graph with the interpreter, at
/// each SIMD level with a different thread count.
fn assert_matches_interpreter(text: &str, graph: &str, min_state_count: usize) {
    let (model, targets) = ground_spec(text, graph);
    let (init, target, false_predicate) = (model.init.expr(), &targets[0], Expr::from_bool(false));
    let engine = |simd_level| SparseEngine::new(model.clone(), Budget::default(), simd_level);
    let start = engine(SimdLevel::Portable).find_witness(init).unwrap().unwrap();
    let (levels, transition_count) = compute_reference_levels(&model, start);
    let states: usize = levels.iter().map(BTreeSet::len).sum();
    assert!(states >= min_state_count, "only {states} states");
    let stats = StateSpaceStats {
        start_count: 1_u32.into(),
        state_count: states.into(),
        transition_count: transition_count.into(),
        level_count: levels.len() as u64,
    };
    let find_target =
        |level: &BTreeSet<State>| level.iter().find(|state| target.holds_in(state)).cloned();
    let (depth, end) =
        levels.iter().enumerate().find_map(|(k, l)| Some((k, find_target(l)?))).unwrap();
    let mut trace = vec![end];
    for level in levels[..depth].iter().rev() {
        let predecessor =
            level.iter().find(|state| compute_successors(&model, state).contains(&trace[0]));
        trace.insert(0, predecessor.unwrap().clone());
    }
    let mut graphs = Vec::new();
    for (simd_level, threads) in SimdLevel::ALL.into_iter().zip([3, 1, 2]) {
        run_on_threads(threads, || {
            let engine = engine(simd_level);
            assert_eq!(
                engine.compute_stats(init, &false_predicate),
                Ok(SearchResult::Exhausted(stats.clone()))
            );
            assert_eq!(
                engine.search_path(init, target, &false_predicate),
                Ok(SearchResult::Found(trace.clone()))
            );
            let reachable = engine.compute_reachable_states(init).unwrap();
            let (space, all) = (&*reachable.space, &reachable.states);
            let target = space.evaluate_predicate(target).unwrap();
            let path =
                space.find_shortest_path(&TransitionFilter::all(), &reachable.start, all, &target);
            assert_eq!(path, Ok(Some(trace.clone())));
            let steps =
                TransitionFilter::all().with_forbidden(&model.action_ids().step_by(3).collect());
            let constraints =
                FairnessConstraint::from_obligations(space, &model.build_fairness_obligations())
                    .unwrap();
            let sets = [
                space.compute_reachable(Backward, &steps, &target, all, None),
                space.compute_fair_hull(
                    &TransitionFilter::all(),
                    &space.difference(all, &target).unwrap(),
                    &constraints,
                ),
                space.trim_sinks(&steps, all),
            ];
            graphs.push(sets.map(|set| space.count_states(&set.unwrap())));
        });
    }
    assert!(graphs.iter().all(|counts| *counts == graphs[0]), "{graphs:?}");
}

#[test]
fn matches_interpreter_with_commuting_actions() {
    assert_matches_interpreter(SWAPS_SPEC, "path:8", 40_320);
}

#[test]
fn matches_interpreter_under_every_daemon() {
    for daemon in ["distributed", "local", "synchronous"] {
        let text = format!(
            "program Clocks daemon {daemon}
            process i {{
                public c: 0..28
                action tick: c != right.c or i == 1 -> {{ c := (c + 1) mod 29 }}
                optional action jump: c mod 2 == 0 -> {{ c := (3 * c + i) mod 29 }}
            }}
            init zero
            property late: closed 1.c == 27 and 2.c == 13 and 3.c > 24"
        );
        assert_matches_interpreter(&text, "ring:3", 20_000);
    }
}

#[test]
fn matches_interpreter_on_multiword_states() {
    for padding_count in [0, 4] {
        let text = format!(
            "program Wide
            process i {{
                public x: 0..999999999
                private unused[k in 1..{padding_count}]: 0..9999
                def step = x div 1000003
                action grow: step < 11 and (sum j in nbrs: j.step) mod 5 != 3 -> {{ x := x + 1000003 }}
                action drop: step == 11 -> {{ x := 1000003 * (min j in nbrs: j.step) }}
                private sticky: bool
                action stick: i == 1 and step == 7 -> {{ sticky := true }}
            }}
            init zero
            property late: closed (count u in procs: u.step > 9) == 3"
        );
        assert_matches_interpreter(&text, "ring:4", 17_000);
    }
}

#[test]
fn matches_interpreter_with_several_rule_groups() {
    let text = "program Choices
        process i {
            public x: 0..49
            action leap: x mod 7 == i -> { choose v in 0..49 if v mod 3 == x mod 3 { x := v } }
            action creep: x < 49 -> { x := x + 1 }
        }
        init zero
        property late: closed 1.x == 49 and 2.x == 48";
    assert_matches_interpreter(text, "path:2", 2500);
}

#[test]
fn matches_interpreter_on_deep_narrow_search() {
    let text = "program Counter
        process i { public x: 0..999999  action tick: x < 20000 -> { x := x + 1 } }
        init zero
        property late: closed 1.x == 19000";
    assert_matches_interpreter(text, "path:1", 20_001);
}

#[test]
fn start_states_are_found_without_scanning_the_space() {
    let text = "program Huge
        process i { public x: 0..1999999999  public on: bool }
        property few: closed (count u in procs: u.on) == 1
            and forall (u, v) in links if u < v: v.x == u.x + 3 and 1.x > 1999999000 and 1.x < 1999999011";
    let (model, predicates) = ground_spec(text, "path:30");
    let engine = SparseEngine::new(model.clone(), Budget::default(), SimdLevel::Avx512);
    let (few, false_predicate) = (&predicates[0], Expr::from_bool(false));
    assert_eq!(
        engine.search_path(few, &false_predicate, &false_predicate),
        Ok(SearchResult::Exhausted(300_u32.into()))
    );
    let codes = (0..30).flat_map(|u| [1_999_999_001 + 3 * u, u32::from(u == 29)]);
    let min_state = codes.collect::<State>();
    assert_eq!(engine.find_witness(few), Ok(Some(min_state.clone())));
    // A search ends at a start state that is a target, however many others there are.
    assert_eq!(
        engine.search_path(&Expr::from_bool(true), few, &false_predicate),
        Ok(SearchResult::Found(vec![min_state]))
    );
}
