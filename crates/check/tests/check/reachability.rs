//! Compares reachability, weak convergence and global fairness with the explicit state graph.

use std::collections::BTreeSet;

use stabcheck_model::{Claim, Fairness, FairnessStrength};
use stabcheck_results::{ConvergencePart, PropertyResult};
use stabcheck_testkit::{ModelGenerator, get_test_seeds};

use crate::state_graph::{StateGraph, StateIndices};
use crate::{check_on_all_engines, create_checkers};

impl StateGraph {
    /// Whether a globally fair cycle lies in `within`: the greatest subset that its required steps do
    /// not leave, and in which every state has a successor, is not empty.
    fn has_globally_fair_cycle(&self, mut within: StateIndices) -> bool {
        let required_steps = self.model.build_required_step_filter();
        loop {
            let is_kept = |&state: &usize| {
                let edges = &self.reference.edges[state];
                edges.iter().any(|(_, to)| within.contains(to))
                    && edges
                        .iter()
                        .all(|(step, to)| within.contains(to) || !required_steps.admits_step(step))
            };
            let kept: StateIndices = within.iter().copied().filter(is_kept).collect();
            if std::mem::replace(&mut within, kept) == within {
                return !within.is_empty();
            }
        }
    }
}

fn get_part_verdict(result: &PropertyResult, part: ConvergencePart) -> String {
    result.parts.iter().find(|(other, _)| *other == part).unwrap().1.to_string()
}

#[test]
fn existential_claims_match_state_graph() {
    let mut observed_cases = BTreeSet::new();
    for seed in get_test_seeds(150) {
        let mut random = ModelGenerator::new(seed);
        let mut model = random.generate_model(40);
        model.fairness = Fairness { strength: FairnessStrength::Global, per_process: false };
        let graph = StateGraph::new(model);
        let (from, to) =
            (graph.generate_start(&mut random), random.generate_predicate(&graph.model));
        let (start, target, none) =
            (graph.filter_states(&from), graph.filter_states(&to), StateIndices::new());
        let (from, to) = (random.wrap_predicate(from), random.wrap_predicate(to));
        let checkers = create_checkers(&graph.model);
        let mut assert_verdict = |claim: &str, actual: String, holds: bool| {
            assert_eq!(actual, if holds { "holds" } else { "fails" }, "seed {seed}, {claim}");
            observed_cases.insert(format!("{claim} {actual}"));
        };

        let distances = graph.compute_distances(&start, &none);
        let distance = target.iter().filter_map(|state| distances.get(state).copied()).min();
        let result = check_on_all_engines(
            seed,
            &checkers,
            Claim::Reachable { from: from.clone(), to: to.clone() },
        );
        assert_verdict("reachable", result.verdict.to_string(), distance.is_some());
        assert_eq!(
            result.witness.map(|witness| witness.trace.steps.len()),
            distance,
            "seed {seed}"
        );

        let can_arrive =
            |&state: &usize| !graph.compute_reachable(&[state].into(), &none).is_disjoint(&target);
        let result = check_on_all_engines(
            seed,
            &checkers,
            Claim::ConvergesWeakly { from: from.clone(), to: to.clone() },
        );
        assert_verdict(
            "weak",
            get_part_verdict(&result, ConvergencePart::Arrives),
            distances.keys().all(can_arrive),
        );

        let result = check_on_all_engines(
            seed,
            &checkers,
            Claim::Converges { from, to, silently: true, within: None },
        );
        let pre_target_states = graph.compute_reachable(&start, &target);
        let arrives = pre_target_states
            .is_disjoint(&graph.filter_states(&graph.model.build_deadlock_predicate()))
            && !graph.has_globally_fair_cycle(pre_target_states);
        assert_verdict("arrives", get_part_verdict(&result, ConvergencePart::Arrives), arrives);
        let is_silent = !graph.has_globally_fair_cycle(distances.into_keys().collect());
        assert_verdict("silent", get_part_verdict(&result, ConvergencePart::Silent), is_silent);
    }
    assert_eq!(observed_cases.len(), 8, "each claim must both hold and fail: {observed_cases:?}");
}
