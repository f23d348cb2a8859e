//! Compares closure and convergence verdicts with searches of the explicit state graph.

use std::collections::BTreeSet;

use stabcheck_model::Claim;
use stabcheck_results::{ConvergencePart, FailureKind};
use stabcheck_testkit::{ModelGenerator, get_test_seeds};

use crate::state_graph::{StateGraph, StateIndices};
use crate::{check_on_all_engines, create_checkers};

#[test]
fn closure_and_convergence_parts_match_state_graph() {
    let mut observed_cases = BTreeSet::new();
    for seed in get_test_seeds(500) {
        let mut random = ModelGenerator::new(seed);
        let graph = StateGraph::new(random.generate_model(120));
        let checkers = create_checkers(&graph.model);
        let (from, to) = (graph.generate_start(&mut random), graph.generate_target(&mut random));
        let (start, target) = (graph.filter_states(&from), graph.filter_states(&to));
        let is_closed = |set: &StateIndices| {
            set.iter().flat_map(|&state| graph.iter_successors(state)).all(|to| set.contains(&to))
        };

        let (from, to) = (random.wrap_predicate(from), random.wrap_predicate(to));
        let closure = check_on_all_engines(seed, &checkers, Claim::Closed(from.clone()));
        assert_eq!(closure.verdict.as_failure().is_none(), is_closed(&start), "seed {seed}");

        let claim = Claim::Converges { from, to, silently: true, within: None };
        let (result, pre_target_distances) = (
            check_on_all_engines(seed, &checkers, claim),
            graph.compute_distances(&start, &target),
        );
        for (part, verdict) in &result.parts {
            let holds = match part {
                ConvergencePart::SourceClosed => is_closed(&start),
                ConvergencePart::TargetClosed => is_closed(&target),
                ConvergencePart::Arrives => {
                    !graph.has_divergence(&pre_target_distances.keys().copied().collect())
                }
                ConvergencePart::Silent => graph
                    .find_fair_cycles(&graph.compute_reachable(&start, &StateIndices::new()))
                    .is_empty(),
                ConvergencePart::InTime => unreachable!("the claim has no bound"),
            };
            assert_eq!(verdict.to_string(), if holds { "holds" } else { "fails" }, "seed {seed}");
            observed_cases.insert(format!("{part:?} {verdict}"));
            if let Some(stuck) =
                verdict.as_failure().filter(|failure| failure.kind == FailureKind::Deadlock)
            {
                let deadlocked_states =
                    graph.filter_states(&graph.model.build_deadlock_predicate());
                let nearest =
                    deadlocked_states.iter().filter_map(|end| pre_target_distances.get(end)).min();
                assert_eq!(Some(&stuck.trace.steps.len()), nearest, "seed {seed}");
            }
        }
        let all_hold = result.parts.iter().all(|(_, verdict)| verdict.as_failure().is_none());
        assert_eq!(result.verdict.as_failure().is_none(), all_hold, "seed {seed}");
    }
    assert_eq!(observed_cases.len(), 8, "each part must both hold and fail: {observed_cases:?}");
}
