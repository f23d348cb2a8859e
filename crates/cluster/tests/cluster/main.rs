//! Tests the distributed engine, with each host as a thread of this process, on loopback.

use std::net::TcpListener;
use std::sync::Arc;

use stabcheck_cluster::{Cluster, HostList, JobFingerprint};
use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{
    BigUint, Budget, Engine, FairnessConstraint, ReachableStates, SearchResult, StopReason,
};
use stabcheck_ground::GroundedSpec;
use stabcheck_model::{Expr, TransitionFilter};
use stabcheck_testkit::{ModelGenerator, assert_engine_conformance, get_test_seeds};

/// Calls `run_host` on each of `host_count` connected hosts, with its rank.
fn run_on_hosts(host_count: usize, run_host: impl Fn(&Cluster, usize) + Sync) {
    let listeners: Vec<_> =
        (0..host_count).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let addresses: Vec<_> =
        listeners.into_iter().map(|listener| listener.local_addr().unwrap().to_string()).collect();
    std::thread::scope(|scope| {
        for rank in 0..host_count {
            let (host_list, run_host) =
                (HostList::parse_text("hosts", &addresses.join("\n"), rank, b"key"), &run_host);
            scope.spawn(move || {
                let cluster = Cluster::connect_hosts(
                    &host_list.unwrap(),
                    JobFingerprint::default(),
                    &Budget::default(),
                );
                let cluster = DisconnectGuard(cluster.unwrap());
                run_host(&cluster.0, rank);
            });
        }
    });
}

/// Disconnects a host even if its test panics, so that the other hosts do not block.
struct DisconnectGuard(Cluster);

impl Drop for DisconnectGuard {
    fn drop(&mut self) {
        self.0.disconnect_hosts();
    }
}

#[test]
fn matches_reference_engine_on_random_models() {
    for host_count in 2..=4 {
        run_on_hosts(host_count, |cluster, _| {
            for seed in get_test_seeds(36).filter(|seed| seed % 3 == host_count as u64 % 3) {
                let model = ModelGenerator::new(seed).generate_model(if seed % 10 == 0 {
                    3000
                } else {
                    200
                });
                let engine = cluster.create_engine(Arc::new(model), Budget::default()).unwrap();
                assert_engine_conformance(seed, &*engine);
                assert_eq!(engine.finish_query(None), Ok(()));
            }
        });
    }
}

/// Counts the states that can reach a fair cycle, with only `spare_bytes` of memory for the search.
fn count_fair_states(engine: &dyn Engine, spare_bytes: u64) -> BigUint {
    let (model, steps) = (engine.model(), &TransitionFilter::all());
    let ReachableStates { space, states, .. } =
        engine.compute_reachable_states(model.init.expr()).unwrap();
    let constraints =
        FairnessConstraint::from_obligations(&*space, &model.build_fairness_obligations()).unwrap();
    // The first backward image allocates the backward edges.
    let non_sinks = space.compute_image(Backward, steps, &states, &states).unwrap();
    let _reservation =
        space.budget().reserve(space.budget().remaining_memory() - spare_bytes).unwrap();
    let hull = space.compute_fair_hull(steps, &non_sinks, &constraints).unwrap();
    let fair_states = space.compute_reachable(Backward, steps, &hull, &states, None).unwrap();
    let count = space.count_states(&fair_states).unwrap();
    assert!(BigUint::ZERO < count && count < space.count_states(&states).unwrap());
    count
}

#[test]
fn fair_cycles_match_one_machine_with_ample_and_scarce_memory() {
    for daemon in ["central", "distributed"] {
        // A phase never decreases, and only a last phase of 2 keeps its clock running forever.
        let text = format!(
            "program Phases daemon {daemon} fairness weak
            process i {{
                public phase: 0..3
                public clock: 0..5
                action advance: phase < 2 -> {{ choose k in 1..2 {{ phase := phase + k }} }}
                action tick: phase < 3 -> {{ clock := (clock + 1) mod 6 }}
            }}
            init zero"
        );
        let model = GroundedSpec::from_text(&text, "path:3".parse().unwrap()).unwrap().model;
        let single = stabcheck_sparse::create_engine(model.clone(), Budget::default()).unwrap();
        let expected = count_fair_states(&*single, 64 << 20);
        run_on_hosts(3, |cluster, _| {
            for spare_bytes in [64 << 20, 80 << 10] {
                let engine = cluster.create_engine(model.clone(), Budget::default()).unwrap();
                assert_eq!(count_fair_states(&*engine, spare_bytes), expected);
                assert_eq!(engine.finish_query(None), Ok(()));
            }
        });
    }
}

#[test]
fn host_limit_aborts_only_current_query() {
    let (true_predicate, false_predicate) = (Expr::from_bool(true), Expr::from_bool(false));
    run_on_hosts(3, |cluster, rank| {
        let model = Arc::new(ModelGenerator::new(1).generate_model(200));
        let engine = cluster.create_engine(model, Budget::default()).unwrap();
        let reachable = engine.compute_reachable_states(&true_predicate).unwrap();
        let stop = StopReason::MemoryLimit(7);
        if rank != 1 {
            // This result is wrong, and only the error from `finish_query` invalidates it.
            assert!(reachable.space.is_empty(&reachable.states));
            assert_eq!(engine.compute_stats(&true_predicate, &false_predicate), Err(stop.clone()));
        }
        assert_eq!(engine.finish_query((rank == 1).then_some(&stop)), Err(stop.clone()));
        assert!(matches!(
            engine.compute_stats(&true_predicate, &false_predicate),
            Ok(SearchResult::Exhausted(_))
        ));
        assert_eq!(engine.finish_query(None), Ok(()));
    });
}

#[test]
fn rejects_diverging_queries() {
    run_on_hosts(2, |cluster, rank| {
        let model = Arc::new(ModelGenerator::new(1).generate_model(200));
        let engine = cluster.create_engine(model, Budget::default()).unwrap();
        let result = engine.compute_stats(&Expr::from_bool(true), &Expr::from_bool(rank == 0));
        assert!(
            matches!(result, Err(StopReason::HostLost(reason)) if reason.contains("desynchronized"))
        );
    });
}
