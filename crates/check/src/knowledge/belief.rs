//! The subset construction of the states that a process with perfect recall considers possible.

use bitvec::slice::BitSlice;
use bitvec::vec::BitVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::CsrView;
use stabcheck_model::KnowledgeSemantics;

use super::pair_graph::{Interner, MemoryReservation, PairGraph, intern_value};

/// A deterministic automaton that reads views. Its state, a *belief*, is the set of graph nodes at
/// which a path with that sequence of views can end.
pub struct BeliefAutomaton {
    beliefs: Interner<Box<[u32]>>,
    /// The successor of a belief and a view. The belief is `None` before the first view.
    transitions: FxHashMap<(Option<u32>, u32), u32>,
    _memory: MemoryReservation,
}

impl BeliefAutomaton {
    /// Constructs the automaton of `graph`, where `views` has the view of each node. Unless
    /// `semantics` is clocked, a step that does not change the view is unobservable.
    pub fn new(
        graph: &PairGraph,
        views: &[u32],
        semantics: KnowledgeSemantics,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let is_clocked = semantics == KnowledgeSemantics::Clocked;
        let (edges, get_view) = (graph.edges(), |node: u32| views[node as usize]);
        let (mut beliefs, mut transitions) =
            (Interner::<Box<[u32]>>::default(), FxHashMap::default());
        let mut memory = MemoryReservation::new(budget);
        // Many beliefs have the same successor nodes, so their closure under unobservable steps is
        // cached.
        let mut closures = Interner::<Box<[u32]>>::default();
        let (mut closure_beliefs, mut is_member) = (Vec::new(), vec![false; views.len()]);
        for belief in std::iter::once(None).chain((0..).map(Some)) {
            budget.check()?;
            let mut successors = match belief.map(|belief| beliefs.get_index(belief as usize)) {
                None => (0..graph.initial_count).map(|node| (get_view(node), node)).collect_vec(),
                Some(None) => break,
                Some(Some(members)) => {
                    let current_view = get_view(members[0]);
                    if !is_clocked {
                        transitions.insert((belief, current_view), belief.unwrap_or_default());
                    }
                    members
                        .iter()
                        .flat_map(|&member| edges.iter_edges(member))
                        .map(|[node, _]| (get_view(node), node))
                        .filter(|&(next_view, _)| is_clocked || next_view != current_view)
                        .collect()
                }
            };
            successors.sort_unstable();
            successors.dedup();
            for group in successors.chunk_by(|a, b| a.0 == b.0) {
                let (next_view, mut members) =
                    (group[0].0, group.iter().map(|arrival| arrival.1).collect_vec());
                let previous_counts = (beliefs.len(), closures.len());
                let next_belief = if is_clocked {
                    intern_value(&mut beliefs, members[..].into())?
                } else if let Some(&cached) =
                    closure_beliefs.get(intern_value(&mut closures, members[..].into())? as usize)
                {
                    cached
                } else {
                    close_under_same_view(
                        edges,
                        &mut members,
                        |node| get_view(node) == next_view,
                        &mut is_member,
                    );
                    closure_beliefs.push(intern_value(&mut beliefs, members[..].into())?);
                    closure_beliefs[previous_counts.1]
                };
                let copy_count =
                    beliefs.len() - previous_counts.0 + closures.len() - previous_counts.1;
                memory.add_bytes(32 + copy_count * (64 + size_of_val(&members[..])))?;
                transitions.insert((belief, next_view), next_belief);
            }
        }
        Ok(Self { beliefs, transitions, _memory: memory })
    }

    /// Returns the successor of `belief`, or the initial belief, for `view`. Panics if no path has
    /// that view there.
    pub fn get_next_belief(&self, belief: Option<u32>, view: u32) -> u32 {
        self.transitions[&(belief, view)]
    }

    /// Returns the set of the beliefs that contain no node of `refuting_nodes`.
    pub fn compute_known_beliefs(&self, refuting_nodes: &BitSlice) -> BitVec {
        let is_certain =
            |members: &[u32]| !members.iter().any(|&node| refuting_nodes[node as usize]);
        self.beliefs.iter().map(|members| is_certain(members)).collect()
    }
}

/// Extends `members` with the nodes that they reach through nodes that satisfy `has_same_view`, and
/// sorts them. The scratch buffer `is_member` is all false before and after the call; it has a byte
/// per node because this is the inner loop.
fn close_under_same_view(
    edges: CsrView,
    members: &mut Vec<u32>,
    has_same_view: impl Fn(u32) -> bool,
    is_member: &mut [bool],
) {
    members.iter().for_each(|&node| is_member[node as usize] = true);
    let mut processed_count = 0;
    while let Some(&node) = members.get(processed_count) {
        processed_count += 1;
        for [next, _] in edges.iter_edges(node) {
            if has_same_view(next) && !std::mem::replace(&mut is_member[next as usize], true) {
                members.push(next);
            }
        }
    }
    members.iter().for_each(|&node| is_member[node as usize] = false);
    members.sort_unstable();
}
