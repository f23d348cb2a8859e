//! Random claims whose verdicts are computed on the [`StateGraph`], apart from the product.

use itertools::Itertools;

use crate::expressions::NameScope;
use crate::semantics::{Scope, Term};
use crate::spec::SpecGenerator;
use crate::state_graph::{Edge, StateGraph};

/// The kinds of claim. Each generated property is named after its kind.
pub const CLAIM_KINDS: [&str; 6] =
    ["reachability", "weak", "limit", "moves", "step", "containment"];

/// Returns whether a claim holds, or `None` if it has no denotation under the spec's fairness.
pub type ClaimDenotation = Box<dyn Fn(&StateGraph) -> Option<bool>>;

impl SpecGenerator {
    /// Generates the text of a claim of `kind`, and its denotation.
    pub fn generate_claim(&mut self, kind: &str) -> (String, ClaimDenotation) {
        let names = NameScope::default();
        let [start, target] = [(); 2].map(|()| self.generate_boolean(&names, 1));
        let (p, q) = (start.format_operand(10), target.format_operand(10));
        let list_covered = |graph: &StateGraph, start_flags: &[bool]| {
            graph.list_reachable(graph.list_allowed(start_flags), |_| true)
        };
        match kind {
            "reachability" => (
                format!("from {p}: reachable {q}"),
                Box::new(move |graph| {
                    let [start, target] =
                        [&start, &target].map(|term| graph.evaluate_everywhere(term));
                    Some(list_covered(graph, &start).into_iter().any(|state| target[state]))
                }),
            ),
            "containment" => {
                let fault_count = self.random.rng.usize(..3);
                (
                    format!("from faults({fault_count}, {p}): always {q}"),
                    Box::new(move |graph| {
                        let start = corrupt_states(graph, &start, fault_count);
                        let target = graph.evaluate_everywhere(&target);
                        Some(list_covered(graph, &start).into_iter().all(|state| target[state]))
                    }),
                )
            }
            "step" => {
                let [after, before] = [(); 2].map(|()| self.generate_number(&names, 1));
                let text = format!("from {p}: always ({})' >= ({})", after.text, before.text);
                let denotation = move |graph: &StateGraph| {
                    let evaluate = |term: &Term, state: usize| {
                        term.evaluate_integer(&Scope::new(graph.states[state].clone())).unwrap()
                    };
                    let covered = list_covered(graph, &graph.evaluate_everywhere(&start));
                    Some(covered.into_iter().all(|state| {
                        let stutter = graph.is_deadlock(state).then_some(state);
                        let mut next_states = graph.iter_successors(state).chain(stutter);
                        next_states.all(|next| evaluate(&after, next) >= evaluate(&before, state))
                    }))
                };
                (text, Box::new(denotation))
            }
            _ => self.generate_convergence_claim(kind, target),
        }
    }

    fn generate_convergence_claim(
        &mut self,
        kind: &str,
        target: Term,
    ) -> (String, ClaimDenotation) {
        let (max_move_count, is_globally_fair) =
            (self.random.rng.usize(..7), self.fairness == "global");
        let is_deadlock_enough = self.random.rng.bool();
        let q = target.format_operand(10) + if is_deadlock_enough { " or deadlock" } else { "" };
        let text = match kind {
            "weak" => format!("stabilizes weakly to {q}"),
            "limit" => format!("stabilizes to {q}"),
            _ => format!("stabilizes to {q} within {max_move_count} moves"),
        };
        let kind = kind.to_owned();
        let denotation = move |graph: &StateGraph| {
            let mut target = graph.evaluate_everywhere(&target);
            for (state, is_target) in target.iter_mut().enumerate() {
                *is_target |= is_deadlock_enough && graph.is_deadlock(state);
            }
            let is_closed = graph
                .list_allowed(&target)
                .into_iter()
                .all(|state| graph.iter_successors(state).all(|next| target[next]));
            // A computation that is cut is no counterexample.
            let can_arrive = |state: usize, is_usable: &dyn Fn(&Edge) -> bool| {
                graph.list_reachable(vec![state], is_usable).into_iter().any(|state| {
                    let mut edges = graph.edges[state].iter();
                    target[state] || edges.any(|edge| is_usable(edge) && edge.target.is_none())
                })
            };
            let outside = graph.list_allowed(&target.iter().map(|flag| !flag).collect_vec());
            let has_deadlock = outside.iter().any(|&state| graph.is_deadlock(state));
            let mut outside = outside.into_iter();
            let converges = match &*kind {
                "weak" => outside.all(|state| can_arrive(state, &|_| true)),
                "limit" if !is_globally_fair => return None,
                "limit" => {
                    !has_deadlock
                        && outside.all(|state| can_arrive(state, &|edge| edge.is_required))
                }
                _ => !has_deadlock && is_within_moves(graph, &target, max_move_count),
            };
            Some(is_closed && converges)
        };
        (text, Box::new(denotation))
    }
}

/// Whether no path makes more than `max_move_count` moves before it reaches `target`.
fn is_within_moves(graph: &StateGraph, target: &[bool], max_move_count: usize) -> bool {
    let mut move_counts = vec![0; target.len()];
    for _ in 0..=max_move_count {
        let count_moves = |state: usize| {
            let edges = graph.edges[state].iter().filter(|_| !target[state]);
            edges.filter_map(|edge| Some(edge.move_count + move_counts[edge.target?])).max()
        };
        move_counts = (0..target.len()).map(|state| count_moves(state).unwrap_or(0)).collect();
    }
    move_counts.into_iter().all(|count| count <= max_move_count)
}

/// Returns the states that differ from one of `predicate` at no more than `fault_count` processes.
fn corrupt_states(graph: &StateGraph, predicate: &Term, fault_count: usize) -> Vec<bool> {
    let flags = graph.evaluate_everywhere(predicate);
    let origins = flags.into_iter().positions(|flag| flag).collect_vec();
    let is_near = |state: usize, origin: usize| {
        let changed = graph.variables.iter().filter(|variable| {
            graph.states[state][&variable.key] != graph.states[origin][&variable.key]
        });
        let owners = changed.map(|variable| variable.owner.filter(|_| !variable.kind.is_input()));
        let owners = owners.unique().collect_vec();
        owners.len() <= fault_count && !owners.contains(&None)
    };
    let states = 0..graph.states.len();
    states.map(|state| origins.iter().any(|&origin| is_near(state, origin))).collect()
}
