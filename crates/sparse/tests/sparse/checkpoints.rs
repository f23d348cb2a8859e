//! Searches that are repeatedly stopped, and resumed with a different thread count.

use std::fmt::Debug;
use std::time::Duration;

use stabcheck_engine::{Budget, Engine, EngineResult, Limits, SimdLevel, StopReason};
use stabcheck_model::{Expr, TransitionFilter};
use stabcheck_sparse::{CheckpointDirectory, SparseEngine};

use crate::{SWAPS_SPEC, ground_spec, run_on_threads};

/// Runs `query` under growing time or memory limits, resuming from a checkpoint each time, and
/// compares the result with an unlimited run.
fn assert_resumes_correctly<T: PartialEq + Debug + Send>(
    text: &str,
    graph: &str,
    query: impl Fn(&SparseEngine, &Expr, &Expr) -> EngineResult<T> + Sync,
) {
    let (model, targets) = ground_spec(text, graph);
    let run_query = |engine| query(&engine, model.init.expr(), &targets[0]);
    let expected =
        run_query(SparseEngine::new(model.clone(), Budget::default(), SimdLevel::Avx512)).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    for is_timed in [false, true] {
        let directory = tempfile::tempdir().unwrap();
        let attempt = |limits, threads, simd_level| {
            let checkpoints = CheckpointDirectory::open(directory.path(), None).unwrap().into();
            let engine = || SparseEngine::new(model.clone(), Budget::new(limits), simd_level);
            run_on_threads(threads, || run_query(engine().with_checkpoints(checkpoints)))
        };
        let mut stop_count = 0;
        let result = loop {
            let limit = 1.25_f64.powi(stop_count);
            let limits = Limits {
                timeout: is_timed.then(|| Duration::from_micros(200).mul_f64(limit)),
                memory: (!is_timed).then_some((100_000.0 * limit) as u64),
            };
            match attempt(limits, random.usize(1..=3), SimdLevel::ALL[random.usize(..3)]) {
                Err(StopReason::Timeout | StopReason::MemoryLimit(_)) => stop_count += 1,
                result => break result,
            }
        };
        assert!(stop_count > 3);
        assert_eq!(result.as_ref(), Ok(&expected));
        assert_eq!(attempt(Limits::default(), 2, SimdLevel::Avx512).as_ref(), Ok(&expected));
    }
}

#[test]
fn resumes_state_count() {
    assert_resumes_correctly(SWAPS_SPEC, "path:9", |engine, init, _| {
        engine.compute_stats(init, &Expr::from_bool(false))
    });
}

#[test]
fn resumes_with_multiword_states() {
    let wide = SWAPS_SPEC.replace("public t:", "private pad: 0..999  public t:");
    let wide = wide.replace("u.t == u", "u.t == u and u.pad == u");
    assert_resumes_correctly(&wide, "path:8", |engine, init, _| {
        let all = engine.compute_reachable_states(init)?;
        Ok((
            all.space.count_states(&all.states)?,
            engine.compute_stats(init, &Expr::from_bool(false))?,
        ))
    });
}

#[test]
fn resumes_path_search() {
    assert_resumes_correctly(SWAPS_SPEC, "path:8", |engine, init, target| {
        engine.search_path(init, target, &Expr::from_bool(false))
    });
}

#[test]
fn resumes_graph_construction() {
    assert_resumes_correctly(SWAPS_SPEC, "path:8", |engine, init, target| {
        let all = engine.compute_reachable_states(init)?;
        let (space, target) = (&all.space, all.space.evaluate_predicate(target)?);
        let path =
            space.find_shortest_path(&TransitionFilter::all(), &all.start, &all.states, &target)?;
        Ok((space.count_states(&all.states)?, space.count_transitions(&all.states)?, path))
    });
}

#[test]
fn resumes_with_many_start_states_and_joint_steps() {
    let text = "program Rise daemon distributed
        process i { public x: 0..59  action rise: x < 59 -> { x := x + 1 } }
        init forall u in procs: u.x < 45
        property unused: closed true";
    assert_resumes_correctly(text, "path:3", |engine, init, _| {
        engine.compute_stats(init, &Expr::from_bool(false))
    });
}
