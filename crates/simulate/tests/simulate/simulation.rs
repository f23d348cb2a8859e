//! Monitors, start states, determinism and limits of complete simulations.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use stabcheck_check::Checker;
use stabcheck_engine::{Budget, Limits, StopReason};
use stabcheck_model::{
    ActionId, Claim, ConvergenceBound, Expr, Formula, Model, Operator, Property, TimeUnit,
};
use stabcheck_portfolio::{EngineChoice, create_witness_engine};
use stabcheck_results::{FaultInjection, FaultTiming, MonitorResult, SimulationSummary};
use stabcheck_simulate::{RunLength, Simulation, SimulationError, SimulationPlan};
use stabcheck_testkit::{ModelGenerator, enumerate_states, get_test_seeds};

use crate::generate_model;

fn generate_plan(random: &mut ModelGenerator, model: &Model) -> SimulationPlan {
    let predicate = |random: &mut ModelGenerator| {
        let expr = random.generate_predicate(model);
        random.wrap_predicate(expr)
    };
    let (p, q) = (predicate(random), predicate(random));
    let formula = |operator| Formula { operator, span: random.span, bindings: Vec::new() };
    let always = formula(Operator::Always(Arc::new(formula(Operator::State(q.clone())))));
    let converges =
        |from, within| Claim::Converges { from, to: q.clone(), silently: false, within };
    let (any_state, max_length) =
        (random.wrap_predicate(Expr::from_bool(true)), random.rng.u64(1..4));
    let claims = [
        Claim::Closed(p.clone()),
        Claim::Temporal { from: p.clone(), formula: always },
        converges(p.clone(), None),
        converges(p, Some(ConvergenceBound { max_count: max_length, unit: TimeUnit::Rounds })),
        converges(
            any_state.clone(),
            Some(ConvergenceBound { max_count: max_length, unit: TimeUnit::Steps }),
        ),
    ];
    let span = random.span;
    let property = |claim| Property {
        name: String::new(),
        expect_fails: false,
        claim,
        premises: Vec::new(),
        span,
    };
    let timing = random.pick_item(&[FaultTiming::OnArrival(2), FaultTiming::Periodic(7)]);
    SimulationPlan {
        start: any_state,
        target: Some(q),
        properties: claims.map(property).into(),
        events: Vec::new(),
        delay_actions: None,
        warm_up_count: 0,
        fault_injection: random.rng.bool().then_some(FaultInjection { process_count: 1, timing }),
        run_count: 40,
        seed: random.rng.u64(..),
        max_length: RunLength::Steps(30),
        length_after_arrival: RunLength::Actions(10),
        tail_length: 4,
    }
}

fn run_simulation(model: &Model, plan: &SimulationPlan) -> SimulationSummary {
    let budget = Budget::default();
    Simulation::new(model, plan, &budget, &create_witness_engine).unwrap().run_all(&budget).unwrap()
}

#[test]
fn checker_confirms_every_violation() {
    let (mut refuted_counts, mut unrefuted_counts) = ([0; 5], [0; 5]);
    for seed in get_test_seeds(150) {
        let random = &mut ModelGenerator::new(seed);
        let model = Arc::new(generate_model(random, 100));
        let plan = generate_plan(random, &model);
        let Claim::Closed(start) = &plan.properties[0].claim else { unreachable!() };
        if !enumerate_states(&model).into_iter().any(|state| start.expr().holds_in(&state)) {
            continue;
        }
        let checker = Checker::new(model.clone(), &EngineChoice::Auto, Budget::default());
        for (index, monitor_result) in run_simulation(&model, &plan).properties.iter().enumerate() {
            if let MonitorResult::Violated(_) = monitor_result {
                let result = checker.check_property(&plan.properties[index]).unwrap();
                assert!(result.verdict.as_failure().is_some(), "seed {seed}, property {index}");
                refuted_counts[index] += 1;
            } else {
                unrefuted_counts[index] += 1;
            }
        }
    }
    assert!(
        !refuted_counts.contains(&0) && !unrefuted_counts.contains(&0),
        "{refuted_counts:?} {unrefuted_counts:?}"
    );
}

#[test]
fn results_do_not_depend_on_thread_count() {
    let pools = [1, 3].map(|count| rayon::ThreadPoolBuilder::new().num_threads(count).build());
    for seed in get_test_seeds(30) {
        let random = &mut ModelGenerator::new(seed);
        let model = generate_model(random, 5000);
        let mut plan = generate_plan(random, &model);
        plan.events.push(stabcheck_simulate::CountedEvent::ActionTaken(
            [ActionId(0)].into_iter().collect(),
        ));
        let [single_threaded, multi_threaded] = pools.each_ref().map(|pool| {
            let summary = pool.as_ref().unwrap().install(|| run_simulation(&model, &plan));
            format!("{:?}", SimulationSummary { time: Default::default(), ..summary })
        });
        assert_eq!(single_threaded, multi_threaded, "{seed}");
    }
}

#[test]
fn finds_a_start_state_if_one_exists() {
    for seed in get_test_seeds(200) {
        let random = &mut ModelGenerator::new(seed);
        let model = generate_model(random, 2000);
        let conjuncts = (0..random.rng.u32(1..5)).map(|_| random.generate_predicate(&model));
        let start = Expr::all(conjuncts.collect_vec());
        let plan = SimulationPlan {
            start: random.wrap_predicate(start.clone()),
            ..generate_plan(random, &model)
        };
        let budget = Budget::default();
        let simulation = Simulation::new(&model, &plan, &budget, &create_witness_engine);
        match simulation.and_then(|simulation| simulation.draw_start_state(0, &budget)) {
            Ok((state, _)) => assert!(start.holds_in(&state), "{seed}"),
            Err(SimulationError::NoStartState) => {
                assert!(
                    !enumerate_states(&model).into_iter().any(|state| start.holds_in(&state)),
                    "{seed}"
                );
            }
            Err(error) => panic!("{seed}: {error:?}"),
        }
    }
}

#[test]
fn compilation_observes_time_and_memory_limits() {
    let random = &mut ModelGenerator::new(1);
    let model = generate_model(random, 2000);
    let plan = generate_plan(random, &model);
    for (limits, expected) in [
        (Limits { timeout: Some(Duration::ZERO), memory: None }, StopReason::Timeout),
        (Limits { timeout: None, memory: Some(16) }, StopReason::MemoryLimit(16)),
    ] {
        let error =
            Simulation::new(&model, &plan, &Budget::new(limits), &create_witness_engine).err();
        assert!(
            matches!(&error, Some(SimulationError::Stopped(stop)) if *stop == expected),
            "{error:?}"
        );
    }
}
