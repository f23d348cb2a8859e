//! Compares worst-case steps, rounds and moves with longest paths in the explicit state graph.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use stabcheck_check::MeasurementQuery;
use stabcheck_model::{Claim, ConvergenceBound, TimeUnit};
use stabcheck_results::ConvergencePart;
use stabcheck_testkit::{ModelGenerator, get_test_seeds};
use stabcheck_topology::ProcessId;

use crate::state_graph::{StateGraph, StateIndices};
use crate::{check_on_all_engines, create_checkers};

/// Returns the maximum path weight from each node that `starts` reach, or `None` if one is
/// unbounded.
fn compute_max_path_weights<N: Ord + Clone>(
    starts: impl IntoIterator<Item = N>,
    edges: impl Fn(&N) -> Vec<(u64, Option<N>)>,
) -> Option<BTreeMap<N, u64>> {
    let (mut graph, mut stack) = (BTreeMap::new(), Vec::from_iter(starts));
    while let Some(node) = stack.pop() {
        graph.entry(node).or_insert_with_key(|node| {
            let edges = edges(node);
            stack.extend(edges.iter().filter_map(|(_, to)| to.clone()));
            edges
        });
    }
    let mut weights: BTreeMap<N, u64> = graph.keys().map(|node| (node.clone(), 0)).collect();
    for _ in 0..=graph.len() + 1 {
        let compute_path_weight =
            |(weight, to): &(u64, Option<N>)| weight + to.as_ref().map_or(0, |to| weights[to]);
        let best = graph
            .iter()
            .map(|(node, edges)| (node.clone(), edges.iter().map(compute_path_weight).max()));
        let next = best.map(|(node, best)| (node, best.unwrap_or(0))).collect();
        if std::mem::replace(&mut weights, next) == weights {
            return Some(weights);
        }
    }
    None
}

impl StateGraph {
    fn compute_max_steps(&self, start: &StateIndices, target: &StateIndices) -> Option<Vec<u64>> {
        let edge = |to| (1, Some(to).filter(|to| !target.contains(to)));
        let weights = compute_max_path_weights(start - target, |&state| {
            self.iter_successors(state).map(edge).collect()
        })?;
        Some(start.iter().map(|state| weights.get(state).copied().unwrap_or(0)).collect())
    }

    fn compute_max_moves(&self, start: &StateIndices, target: &StateIndices) -> Option<u64> {
        let weights = compute_max_path_weights(start - target, |&state| {
            let edges = self.reference.edges[state].iter();
            edges
                .map(|(step, to)| {
                    (step.0.len() as u64, Some(*to).filter(|to| !target.contains(to)))
                })
                .collect()
        })?;
        Some(weights.into_values().max().unwrap_or(0))
    }

    /// Searches a graph whose nodes are a state and the processes that are pending in the current
    /// round.
    fn compute_max_rounds(&self, start: &StateIndices, target: &StateIndices) -> Option<u64> {
        let model = &self.model;
        let is_enabled = |process, state: usize| {
            model
                .build_enabled_predicate(model.get_required_actions(process))
                .holds_in(&self.reference.states[state])
        };
        let edges = |(state, pending): &(usize, Vec<Option<ProcessId>>)| {
            let enabled = model.list_participants().filter(|&process| is_enabled(process, *state));
            let round_processes =
                if pending.is_empty() { enabled.collect() } else { pending.clone() };
            let edges = self.reference.edges[*state].iter().map(|(step, to)| {
                let mut remaining = round_processes.clone();
                remaining.retain(|&process| {
                    !step.takes_any(&model.get_required_actions(process).collect())
                        && is_enabled(process, *to)
                });
                (pending.is_empty().into(), (!target.contains(to)).then_some((*to, remaining)))
            });
            edges.collect()
        };
        let starts = start.difference(target).map(|&state| (state, Vec::new())).collect_vec();
        let weights = compute_max_path_weights(starts.clone(), edges)?;
        Some(starts.iter().map(|node| weights[node]).max().unwrap_or(0))
    }

    fn compute_corrupted_states(
        &self,
        legitimate: &StateIndices,
        fault_count: u32,
    ) -> StateIndices {
        let (model, states) = (&self.model, &self.reference.states);
        let is_near = |a: usize, b: usize| {
            let differing = model.variable_ids().filter(|&id| states[a][id] != states[b][id]);
            differing.map(|id| model[id].owner).unique().count() <= fault_count as usize
        };
        (0..states.len()).filter(|&a| legitimate.iter().any(|&b| is_near(a, b))).collect()
    }
}

#[test]
fn worst_cases_match_longest_paths() {
    let mut observed_cases = BTreeSet::new();
    for seed in get_test_seeds(400) {
        let mut random = ModelGenerator::new(seed);
        let is_constrained = seed % 5 == 0;
        let graph = StateGraph::new(match is_constrained {
            true => random.generate_constrained_model(60),
            false => random.generate_model(60),
        });
        let (from, to) = (graph.generate_start(&mut random), graph.generate_target(&mut random));
        let from = from.and(graph.model.assumption.expr());
        let from = if is_constrained { from.or(graph.model.init.expr()) } else { from };
        let fault_count =
            (random.sample_one_in(4) && !is_constrained).then(|| random.rng.u32(0..3));
        let (source, target) = (graph.filter_states(&from), graph.filter_states(&to));
        let start = fault_count
            .map_or(source.clone(), |count| graph.compute_corrupted_states(&source, count));
        let arrives = !graph.has_divergence(&graph.compute_reachable(&start, &target));
        let step_counts = graph.compute_max_steps(&start, &target).filter(|_| arrives);
        let steps = step_counts.as_ref().and_then(|step_counts| step_counts.iter().copied().max());
        let rounds = graph.compute_max_rounds(&start, &target).filter(|_| arrives);
        let moves = graph.compute_max_moves(&start, &target).filter(|_| arrives);
        let max_times =
            [(TimeUnit::Steps, steps), (TimeUnit::Rounds, rounds), (TimeUnit::Moves, moves)];
        observed_cases.insert((arrives, steps.is_some(), rounds.is_some()));

        let query = MeasurementQuery {
            from: Some(random.wrap_predicate(from)),
            to: random.wrap_predicate(to),
            units: max_times.map(|(unit, _)| unit).into(),
            needs_histogram: seed % 3 != 0,
        };
        let mut worst_traces = Vec::new();
        for checker in create_checkers(&graph.model) {
            let query_result =
                checker.with_faults(fault_count).measure_convergence(&query, drop).unwrap();
            // The constraint then cuts every computation.
            if arrives && graph.compute_reachable(&start, &StateIndices::new()).is_disjoint(&target)
            {
                assert!(query_result.value.is_err(), "seed {seed}");
                continue;
            }
            let (actual, case) =
                (query_result.value.unwrap(), format!("seed {seed}, {}", query_result.engine));
            assert_eq!(actual.max_times, max_times, "{case}");
            assert_eq!(
                (actual.divergence.is_none(), actual.start_count),
                (arrives, start.len().into()),
                "{case}"
            );
            worst_traces.push(actual.worst_trace.clone());
            assert_eq!(actual.worst_trace.map(|trace| trace.steps.len() as u64), steps, "{case}");
            assert!(query.needs_histogram || actual.histogram.is_empty(), "{case}");
            for (steps, count) in
                step_counts.iter().flatten().filter(|_| query.needs_histogram).counts()
            {
                assert_eq!(actual.histogram[*steps as usize], count.into(), "{case}");
            }
        }
        assert!(worst_traces.iter().all_equal(), "seed {seed}");

        if fault_count.is_none() {
            let (unit, worst) = random.pick_item(&max_times);
            // The counterexample to a large bound is a cycle, and that to a small one is unrolled.
            let fallback_bound = if seed % 2 == 0 { 5 } else { 1_000_000_000 };
            let limit = worst.unwrap_or(fallback_bound).saturating_sub(random.rng.u64(..2));
            let (from, to) = (query.from.unwrap(), query.to);
            let claim = Claim::Converges {
                from,
                to,
                silently: false,
                within: Some(ConvergenceBound { max_count: limit, unit }),
            };
            let result = check_on_all_engines(seed, &create_checkers(&graph.model), claim);
            let (part, verdict) = result.parts.last().unwrap();
            let is_in_time = worst.is_some_and(|worst| worst <= limit);
            assert_eq!(
                (*part, verdict.as_failure().is_none()),
                (ConvergencePart::InTime, is_in_time),
                "seed {seed}"
            );
        }
    }
    assert!(
        observed_cases.len() >= 3,
        "expected both bounded and unbounded cases: {observed_cases:?}"
    );
}
