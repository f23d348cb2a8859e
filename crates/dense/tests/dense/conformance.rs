//! Compares the engine with the reference implementation, and with closed-form counts.

use stabcheck_dense::{MAX_TILE_BITS, create_engine, create_engine_with_tile_bits};
use stabcheck_engine::{Budget, Direction, EngineResult, SearchResult, SimdLevel};
use stabcheck_model::Expr;
use stabcheck_testkit::{assert_engine_conformance, get_test_seeds};

use crate::{create_follower_model, ground_model};

/// Checks the random model of `seed`. The SIMD level varies with `seed`.
fn assert_conformance(seed: u64, max_states: u64, tile_bits: usize) {
    let max_simd_level = SimdLevel::ALL[seed as usize % SimdLevel::ALL.len()];
    stabcheck_testkit::assert_conformance(seed, max_states, |model, budget| {
        create_engine_with_tile_bits(model, budget, max_simd_level, tile_bits)
    });
}

#[test]
fn conforms_within_one_tile() {
    get_test_seeds(150).for_each(|seed| assert_conformance(seed, 300, 512));
}

/// Tiny tiles force split and padded variables, and make most steps cross tiles.
#[test]
fn conforms_on_tiny_tiles() {
    get_test_seeds(300)
        .for_each(|seed| assert_conformance(seed, 600, [2, 3, 7, 16, 70][seed as usize % 5]));
}

#[test]
fn conforms_on_tiles_of_many_lines() {
    get_test_seeds(8).for_each(|seed| assert_conformance(seed, 30_000, MAX_TILE_BITS));
}

/// Random models have small domains. These domains are split, and combined state by state.
#[test]
fn conforms_on_large_domains() {
    let pair = "program Pair
        process i {
            public x: 0..69
            action mix[j in nbrs]: x > j.x -> { x := (3 * x + j.x) mod 70 }
        }";
    let counter = "program Counter
        process i {
            public x: 0..1300
            action up: x < 1300 -> { x := min(x + 37, 1300) }
            action halve: x mod 7 == 0 -> { x := x div 2 }
        }";
    for model in [ground_model(pair, "path:2"), ground_model(counter, "path:1")] {
        assert_engine_conformance(1, &*create_engine(model, Budget::default()).unwrap());
    }
}

/// The reachable states are the non-increasing sequences, of which there are C(n + 6, 6).
#[test]
fn result_is_independent_of_threads_and_simd_level() {
    let model = create_follower_model(8);
    let never = Expr::from_bool(false);
    for (threads, max_simd_level) in [1, 3, 8].into_iter().zip(SimdLevel::ALL) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let engine = create_engine_with_tile_bits(
                model.clone(),
                Budget::default(),
                max_simd_level,
                2500,
            )
            .unwrap();
            let Ok(SearchResult::Exhausted(stats)) =
                engine.compute_stats(model.init.expr(), &never)
            else {
                panic!("no state is false");
            };
            assert_eq!((stats.state_count, stats.level_count), (3003_u32.into(), 6 * 8 + 1));
            let all = engine.compute_reachable_states(&Expr::from_bool(true)).unwrap();
            let steps = Default::default();
            assert!(all.space.is_empty(&all.space.trim_sinks(&steps, &all.states).unwrap()));
            assert!(
                all.space.is_empty(&all.space.compute_fair_hull(&steps, &all.states, &[]).unwrap())
            );
        });
    }
}

#[test]
fn reachability_stops_at_the_target() -> EngineResult<()> {
    let model = create_follower_model(6);
    let all = create_engine(model.clone(), Budget::default())?
        .compute_reachable_states(&Expr::from_bool(true))?;
    let (space, start) = (&all.space, all.space.evaluate_predicate(model.init.expr())?);
    let found = space.compute_reachable(
        Direction::Forward,
        &Default::default(),
        &start,
        &all.states,
        Some(&start),
    )?;
    assert!(space.is_equal(&found, &start));
    Ok(())
}
