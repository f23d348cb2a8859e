//! Compares the costs of an action with brute-force searches on the interpreter.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use num_rational::Rational64;
use stabcheck_check::{Checker, CostMetric};
use stabcheck_engine::Budget;
use stabcheck_model::{ActionId, ActionSet, Daemon, Expr, Model, State, Step};
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::CostRange;
use stabcheck_testkit::{ModelGenerator, enumerate_states, get_test_seeds};

/// Returns, for each of `states`, its steps and the indices of their successors.
fn list_edges(model: &Model, states: &[State]) -> Vec<Vec<(Step, usize)>> {
    let state_indices: HashMap<_, _> = states.iter().zip(0..).collect();
    let create_edge = |state, step| {
        let target = state_indices[&model.apply_step(state, &step)];
        (step, target)
    };
    states
        .iter()
        .map(|state| {
            model.enumerate_steps(state).into_iter().map(|step| create_edge(state, step)).collect()
        })
        .collect()
}

fn measure_cost(
    model: &Model,
    random: &ModelGenerator,
    cost: &CostMetric,
    engine: EngineChoice,
) -> Option<CostRange> {
    let checker = Checker::new(Arc::new(model.clone()), &engine, Budget::default());
    checker
        .measure_cost(&random.wrap_predicate(Expr::from_bool(true)), cost)
        .unwrap()
        .value
        .unwrap()
}

/// Returns the maximum mean of `weight` over the closed walks of at most `edges.len()` steps.
fn compute_max_cycle_mean(
    edges: &[Vec<(Step, usize)>],
    weight: impl Fn(&Step) -> i64,
) -> Option<Rational64> {
    let mut means = Vec::new();
    for first in 0..edges.len() {
        let mut max_weights = HashMap::from([(first, 0)]);
        for length in 1..=edges.len() as i64 {
            let longer = max_weights.iter().flat_map(|(&state, &total)| {
                edges[state].iter().map(|(step, next)| (*next, total + weight(step))).collect_vec()
            });
            max_weights = longer.into_grouping_map().max();
            means.extend(max_weights.get(&first).map(|&total| Rational64::new(total, length)));
        }
    }
    means.into_iter().max()
}

#[test]
fn steps_per_action_match_extreme_cycle_means() {
    let mut kinds = BTreeSet::new();
    for seed in get_test_seeds(300) {
        let random = &mut ModelGenerator::new(seed);
        let model = random.generate_model(24);
        let actions: ActionSet = model.action_ids().filter(|_| !random.sample_one_in(3)).collect();
        let edges = list_edges(&model, &enumerate_states(&model).into_iter().collect_vec());
        let count_occurrences = |step: &Step| {
            step.0.iter().filter(|choice| actions.contains(choice.action)).count() as i64
        };
        let [min, max] = [1, -1].map(|sign| {
            let mean = compute_max_cycle_mean(&edges, |step| sign * count_occurrences(step))
                .filter(|mean| *mean.numer() != 0);
            mean.map(|mean| Rational64::new(*mean.denom(), mean.numer().abs()))
        });
        let actual =
            measure_cost(&model, random, &CostMetric::StepsPer(actions), EngineChoice::Auto);
        assert_eq!(actual, min.map(|min| CostRange { min, max }), "{seed}");
        kinds.insert(actual.map(|range| range.max.map(|max| max == range.min)));
    }
    assert_eq!(kinds.len(), 4);
}

/// The length at which delays saturate. Every bounded delay of these models is lower.
const MAX_DELAY: i64 = 40;

/// Returns every delay, by a search over (state, enabled action, origin process, length).
fn compute_delays(model: &Model, endpoints: &ActionSet) -> BTreeSet<i64> {
    let states = enumerate_states(model).into_iter().collect_vec();
    let edges = list_edges(model, &states);
    let is_enabled = |action: ActionId, state: usize| model[action].guard.holds_in(&states[state]);
    let effects = |state, next| {
        model
            .action_ids()
            .filter(move |&action_id| !is_enabled(action_id, state) && is_enabled(action_id, next))
    };
    let (mut stack, mut visited, mut delays) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (state, edges) in edges.iter().enumerate() {
        for (step, next) in edges.iter().filter(|(step, _)| step.takes_any(endpoints)) {
            let origin = model[step.0[0].action].process;
            stack.extend(effects(state, *next).map(|effect| (*next, effect, origin, 0)));
        }
    }
    while let Some(chain @ (state, action, origin, length)) = stack.pop() {
        if !visited.insert(chain) {
            continue;
        } else if endpoints.contains(action)
            && Option::zip(origin, model[action].process)
                .is_some_and(|(u, v)| model.graph.are_adjacent(u, v))
        {
            delays.insert(length);
        }
        for &(ref step, next) in edges[state].iter().filter(|(step, _)| !step.takes_any(endpoints))
        {
            stack.extend(is_enabled(action, next).then_some((next, action, origin, length)));
            if step.0[0].action == action {
                stack.extend(
                    effects(state, next)
                        .map(|effect| (next, effect, origin, MAX_DELAY.min(length + 1))),
                );
            }
        }
    }
    delays
}

#[test]
fn delays_match_extreme_causal_chains() {
    let mut kinds = BTreeSet::new();
    for seed in get_test_seeds(400) {
        let random = &mut ModelGenerator::new(seed);
        let model = Model { daemon: Daemon::Central, ..random.generate_model(60) };
        let endpoints = random.generate_action_set(&model);
        let delays = compute_delays(&model, &endpoints);
        let max = delays.last().filter(|&&max| max < MAX_DELAY).map(|&max| Rational64::from(max));
        let expected = delays.first().map(|&min| CostRange { min: Rational64::from(min), max });
        let engine =
            random.pick_item(&[EngineChoice::Dense, EngineChoice::Sparse, EngineChoice::Symbolic]);
        assert_eq!(
            measure_cost(&model, random, &CostMetric::Delay(endpoints), engine),
            expected,
            "{seed}"
        );
        kinds.insert(expected.map(|range| range.max.map(|max| max == range.min)));
    }
    assert_eq!(kinds.len(), 4);
}
