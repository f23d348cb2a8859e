//! Compares `refines` and `serializable` verdicts with searches of the explicit state graphs.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::{FairnessConstraint, StateSet};
use stabcheck_model::{
    Abstraction, ActionSet, Claim, Daemon, Expr, FairnessObligation, Model, RefinementPart, State,
    Step,
};
use stabcheck_results::Verdict;
use stabcheck_testkit::{ModelGenerator, get_test_seeds};

use crate::state_graph::{StateGraph, StateIndices};
use crate::{check_on_all_engines, create_checkers};

/// A concrete and an abstract model, the image of each concrete state, and the start states.
struct RefinementPair {
    concrete: StateGraph,
    abstract_graph: StateGraph,
    image: Vec<usize>,
    start: StateIndices,
    covered: StateIndices,
}

/// Generates a mutated copy of `model` with some variables hidden.
fn generate_abstraction(random: &mut ModelGenerator, model: &Model) -> Abstraction {
    let hidden = model.variable_ids().filter(|_| random.sample_one_in(4)).collect_vec();
    let hide = |expr: &Expr| {
        expr.substitute_variables(|id| hidden.contains(&id).then(|| Expr::constant(0)))
    };
    let mut abstract_model = model.clone();
    abstract_model.actions.retain(|_| !random.sample_one_in(8));
    for action in &mut abstract_model.actions {
        action.guard =
            if random.sample_one_in(8) { Expr::from_bool(true) } else { hide(&action.guard) };
        for action_move in &mut action.moves {
            action_move.writes.retain(|write| !hidden.contains(&write.variable));
        }
    }
    let unrelated = random.generate_model(2);
    abstract_model.fairness = random.pick_item(&[model.fairness, unrelated.fairness]);
    // Only a model for the central daemon can have writes that conflict under another daemon.
    if model.daemon != Daemon::Central && random.rng.bool() {
        abstract_model.daemon = unrelated.daemon;
    }
    let mapping = model.variable_ids().map(|id| hide(&model.build_variable_expr(id))).collect();
    Abstraction { model: Arc::new(abstract_model), mapping, error_conditions: Vec::new() }
}

impl RefinementPair {
    fn has_step(&self, from: usize, to: usize, actions: &ActionSet) -> bool {
        let mut edges = self.abstract_graph.reference.edges[self.image[from]].iter();
        edges.any(|(step, next)| *next == self.image[to] && step.takes_any(actions))
    }

    fn compute_preimage(&self, predicate: &Expr) -> StateIndices {
        let holds = self.abstract_graph.filter_states(predicate);
        self.covered.iter().copied().filter(|&state| holds.contains(&self.image[state])).collect()
    }

    fn find_deadlocks(&self) -> StateIndices {
        &self.covered
            & &self.concrete.filter_states(&self.concrete.model.build_deadlock_predicate())
    }

    /// Returns the states on fair cycles in `within` whose transitions all satisfy `is_kept`.
    fn find_fair_cycles(
        &self,
        within: StateIndices,
        is_kept: impl Fn(usize, usize) -> bool,
    ) -> StateIndices {
        let mut graph = StateGraph::new(Model::clone(&self.concrete.model)).reference;
        for (from, edges) in graph.edges.iter_mut().enumerate() {
            edges.retain(|&(_, to)| is_kept(from, to));
        }
        let constraints = FairnessConstraint::from_obligations(
            &graph,
            &self.concrete.model.build_fairness_obligations(),
        )
        .unwrap();
        graph
            .find_fair_cycles(&Default::default(), &StateSet::new(within), &constraints)
            .downcast_ref::<StateIndices>()
            .clone()
    }

    fn are_steps_refined(&self) -> bool {
        let all = self.abstract_graph.model.action_ids().collect();
        self.covered.iter().all(|&from| {
            let mut next = self.concrete.iter_successors(from);
            next.all(|to| self.image[from] == self.image[to] || self.has_step(from, to, &all))
        })
    }

    fn are_fixpoints_refined(&self) -> bool {
        let fixpoints =
            self.compute_preimage(&self.abstract_graph.model.build_deadlock_predicate());
        self.find_deadlocks().is_subset(&fixpoints)
            && self
                .find_fair_cycles(fixpoints, |from, to| self.image[from] == self.image[to])
                .is_empty()
    }

    fn is_fairness_refined(&self) -> bool {
        let abstract_model = &self.abstract_graph.model;
        let (actions, enabled) = (
            abstract_model.action_ids().collect(),
            abstract_model.build_deadlock_predicate().not(),
        );
        let mut obligations = abstract_model.build_fairness_obligations();
        obligations.push(FairnessObligation { actions, enabled, is_strong: false });
        obligations.iter().all(|FairnessObligation { actions, enabled, is_strong }| {
            let mut non_stuttering = self.covered.clone();
            non_stuttering.retain(|&state| !self.has_step(state, state, actions));
            let enabled_states = &non_stuttering & &self.compute_preimage(enabled);
            let within = if *is_strong { non_stuttering } else { enabled_states.clone() };
            let cycles =
                self.find_fair_cycles(within, |from, to| !self.has_step(from, to, actions));
            enabled_states.is_disjoint(&self.find_deadlocks())
                && enabled_states.is_disjoint(&cycles)
        })
    }

    fn is_simulated(&self) -> bool {
        let mut simulation = self.covered.clone();
        loop {
            let can_match = |&state: &usize| {
                let current_image = self.image[state];
                let other_image_states = self
                    .covered
                    .iter()
                    .copied()
                    .filter(|&index| self.image[index] != current_image);
                let stutter_closure =
                    self.concrete.compute_reachable(&[state].into(), &other_image_states.collect());
                let next =
                    stutter_closure.iter().flat_map(|&index| self.concrete.iter_successors(index));
                let next = next
                    .filter(|to| simulation.contains(to))
                    .map(|to| self.image[to])
                    .collect_vec();
                self.abstract_graph
                    .iter_successors(current_image)
                    .all(|to| to == current_image || next.contains(&to))
            };
            let refined = simulation.iter().copied().filter(can_match).collect();
            if std::mem::replace(&mut simulation, refined) == simulation {
                let images = |set: &StateIndices| {
                    set.iter().map(|&index| self.image[index]).collect::<StateIndices>()
                };
                return images(&self.start) == images(&(&self.start & &simulation));
            }
        }
    }
}

#[test]
fn refinement_parts_match_state_graphs() {
    let mut observed_cases = BTreeSet::new();
    for seed in get_test_seeds(150) {
        let mut random = ModelGenerator::new(seed);
        let concrete = StateGraph::new(random.generate_model(60));
        let abstraction = Arc::new(generate_abstraction(&mut random, &concrete.model));
        let (abstract_graph, from) = (
            StateGraph::new(Model::clone(&abstraction.model)),
            concrete.generate_start(&mut random),
        );
        let image = |state: &State| {
            let codes = abstraction.mapping.iter().map(|code| code.evaluate(state) as u32);
            abstract_graph.reference.states.binary_search(&codes.collect()).unwrap()
        };
        let (image, start) =
            (concrete.reference.states.iter().map(image).collect(), concrete.filter_states(&from));
        let covered = concrete.compute_reachable(&start, &StateIndices::new());
        let checkers = create_checkers(&concrete.model);
        let pair = RefinementPair { concrete, abstract_graph, image, start, covered };
        for (part, holds) in [
            (RefinementPart::Steps, pair.are_steps_refined()),
            (RefinementPart::Fixpoints, pair.are_fixpoints_refined()),
            (RefinementPart::Fairness, pair.is_fairness_refined()),
            (RefinementPart::Completeness, pair.is_simulated()),
        ] {
            let (from, abstraction) = (random.wrap_predicate(from.clone()), abstraction.clone());
            let verdict =
                check_on_all_engines(seed, &checkers, Claim::Refines { from, abstraction, part })
                    .verdict;
            assert_eq!(matches!(verdict, Verdict::Holds), holds, "seed {seed}, {part:?}");
            if !matches!(verdict, Verdict::Unknown(_)) {
                observed_cases.insert(format!("{part:?} {verdict}"));
            }
        }
    }
    assert_eq!(observed_cases.len(), 8, "each part must both hold and fail: {observed_cases:?}");
}

#[test]
fn serializability_matches_permutation_search() {
    let mut observed_cases = BTreeSet::new();
    for seed in get_test_seeds(100) {
        let mut random = ModelGenerator::new(seed);
        let graph = StateGraph::new(random.generate_model(60));
        let (model, from) = (&graph.model, graph.generate_start(&mut random));
        let is_serial = |state: &State, step: &Step, end: &State| {
            step.0.iter().permutations(step.0.len()).any(|order| {
                let ends = order.iter().fold(vec![state.clone()], |states, choice| {
                    let after = |state| {
                        let choices = model.iterate_choices(choice.action, state);
                        choices.map(move |action_move| {
                            model.apply_step(state, &Step(vec![action_move]))
                        })
                    };
                    states.iter().flat_map(after).collect()
                });
                ends.contains(end)
            })
        };
        let states = &graph.reference.states;
        let holds = graph
            .compute_reachable(&graph.filter_states(&from), &StateIndices::new())
            .into_iter()
            .all(|index| {
                graph.reference.edges[index]
                    .iter()
                    .all(|(step, to)| is_serial(&states[index], step, &states[*to]))
            });
        let result = check_on_all_engines(
            seed,
            &create_checkers(model),
            Claim::Serializable(random.wrap_predicate(from)),
        );
        assert_eq!(
            result.verdict.to_string(),
            if holds { "holds" } else { "fails" },
            "seed {seed}"
        );
        observed_cases.insert(holds);
    }
    assert_eq!(observed_cases.len(), 2, "it must both hold and fail");
}
