//! The state graph of a random spec, built from its denotations alone.

use itertools::Itertools;

use crate::actions::Move;
use crate::semantics::{Scope, Term, Valuation};
use crate::spec::GeneratedSpec;
use crate::variables::GroundVariable;

pub struct Edge {
    /// The index of the next state, or `None` if the constraint cuts the step.
    pub target: Option<usize>,
    pub move_count: usize,
    /// Whether the step has no optional action.
    pub is_required: bool,
}

/// For each state, whether it is in a set.
pub type StateFlags = Vec<bool>;

pub struct StateGraph<'a> {
    pub variables: &'a [GroundVariable],
    /// Every valuation, in ascending order, and whether it satisfies the constraint.
    pub states: Vec<Valuation>,
    pub is_allowed: StateFlags,
    /// The steps from each state. A state outside the constraint has none.
    pub edges: Vec<Vec<Edge>>,
}

impl<'a> StateGraph<'a> {
    /// Returns `None` if some state raises a runtime error, or if two processes that move together
    /// may write one variable.
    pub fn new(spec: &'a GeneratedSpec) -> Option<Self> {
        if spec.daemon != "central" && spec.has_shared_variables() {
            return None;
        }
        let assignments = spec.variables.iter().map(|variable| {
            let values = spec.generator.list_values(variable).into_iter();
            values.map(|value| (variable.key.clone(), value)).collect_vec()
        });
        let states = assignments.multi_cartesian_product().map(Valuation::from_iter).sorted();
        let (is_allowed, edges) = Default::default();
        let mut graph =
            Self { variables: &spec.variables, states: states.collect(), is_allowed, edges };
        graph.is_allowed = graph.evaluate_everywhere(&spec.constraint);
        for (state, &is_allowed) in graph.states.iter().zip(&graph.is_allowed) {
            let moves = spec.compute_moves(&Scope::new(state.clone()))?;
            let steps = list_steps(spec, &moves).into_iter().filter(|_| is_allowed);
            let edges = steps.map(|step| {
                let mut target = state.clone();
                let writes = step.iter().flat_map(|action_move| &action_move.target);
                for (key, value) in writes.filter(|&(key, value)| state[key] != *value) {
                    target.insert(key.clone(), value.clone());
                }
                let index = graph.states.binary_search(&target).expect("a step stays in the types");
                Edge {
                    target: graph.is_allowed[index].then_some(index),
                    move_count: step.len(),
                    is_required: step.iter().all(|action_move| !action_move.is_optional),
                }
            });
            graph.edges.push(edges.collect());
        }
        Some(graph)
    }

    /// Evaluates `predicate`, which raises no error, also outside the constraint.
    pub fn evaluate_everywhere(&self, predicate: &Term) -> StateFlags {
        let scopes = self.states.iter().cloned().map(Scope::new);
        scopes.map(|scope| predicate.evaluate_boolean(&scope).unwrap()).collect()
    }

    /// Lists the states of `flags` that satisfy the constraint.
    pub fn list_allowed(&self, flags: &[bool]) -> Vec<usize> {
        (0..flags.len()).filter(|&state| flags[state] && self.is_allowed[state]).collect()
    }

    pub fn is_deadlock(&self, state: usize) -> bool {
        !self.edges[state].iter().any(|edge| edge.is_required)
    }

    pub fn iter_successors(&self, state: usize) -> impl Iterator<Item = usize> {
        self.edges[state].iter().filter_map(|edge| edge.target)
    }

    /// Lists the states that are reachable from `start` by the edges that `is_usable` accepts.
    pub fn list_reachable(
        &self,
        start: Vec<usize>,
        is_usable: impl Fn(&Edge) -> bool,
    ) -> Vec<usize> {
        let (mut reached, mut expanded_count) = (start, 0);
        while let Some(&state) = reached.get(expanded_count) {
            expanded_count += 1;
            for edge in self.edges[state].iter().filter(|edge| is_usable(edge)) {
                reached.extend(edge.target.filter(|target| !reached.contains(target)));
            }
        }
        reached
    }
}

/// Lists the sets of `moves` that the daemon of `spec` may take in one step.
fn list_steps<'m>(spec: &GeneratedSpec, moves: &'m [Move]) -> Vec<Vec<&'m Move>> {
    let (single, joint): (Vec<_>, Vec<_>) = moves
        .iter()
        .partition(|action_move| spec.daemon == "central" || action_move.process.is_none());
    let choices = (1..=spec.generator.process_count()).map(|process| {
        let own = joint.iter().copied().filter(|action_move| action_move.process == Some(process));
        let must_move = spec.daemon == "synchronous" && own.clone().any(|own| !own.is_optional);
        own.map(Some).chain((!must_move).then_some(None)).collect_vec()
    });
    let joint_steps =
        choices.multi_cartesian_product().map(|step| step.into_iter().flatten().collect_vec());
    let are_neighbours = |[a, b]: [&&Move; 2]| {
        spec.generator.graph.get_neighbours(a.process.unwrap()).contains(&b.process.unwrap())
    };
    let joint_steps = joint_steps.filter(|step| {
        !(step.is_empty()
            || spec.daemon == "local" && step.iter().array_combinations().any(are_neighbours))
    });
    joint_steps.chain(single.into_iter().map(|action_move| vec![action_move])).collect()
}
