//! Product graphs, whose nodes pair a node of another graph with an automaton state.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use stabcheck_engine::{Budget, EngineResult, Reservation, StopReason};
use stabcheck_explicit::{CsrEdges, CsrView, EdgeFormat};

/// A node of another graph, and an automaton state or a flag.
pub type NodePair = (u32, u32);

/// The target of an edge, and its label.
pub type PairEdge = (NodePair, u32);

/// A graph in compressed sparse row form, with its nodes numbered in breadth-first order.
pub struct PairGraph {
    pub pairs: Vec<NodePair>,
    /// The number of initial nodes, which have the lowest indices.
    pub initial_count: u32,
    edges: CsrEdges,
    _memory: MemoryReservation,
}

impl PairGraph {
    /// Builds the graph that is reachable from `initial_pairs`. `successors` appends the outgoing
    /// edges of a pair to its second argument.
    pub fn from_successors(
        initial_pairs: impl IntoIterator<Item = NodePair>,
        budget: &Budget,
        mut successors: impl FnMut(NodePair, &mut Vec<PairEdge>),
    ) -> EngineResult<Self> {
        let mut pairs = Interner::from_iter(initial_pairs);
        let initial_count = narrow_index(pairs.len())?;
        let mut edges = CsrEdges::empty(EdgeFormat::WIDE, budget)?;
        let (mut pair_edges, mut node_edges) = (Vec::new(), Vec::new());
        let mut memory = MemoryReservation::new(budget);
        while let Some(&pair) = pairs.get_index(edges.count_nodes()) {
            successors(pair, &mut pair_edges);
            memory.add_bytes(NODE_BYTES)?;
            node_edges.clear();
            for (target, label) in pair_edges.drain(..) {
                node_edges.push([intern_value(&mut pairs, target)?, label]);
            }
            edges.push_node(&node_edges, budget)?;
        }
        Ok(Self { pairs: pairs.into_iter().collect(), initial_count, edges, _memory: memory })
    }

    /// Iterates over the node indices.
    pub fn iter_nodes(&self) -> std::ops::Range<u32> {
        0..self.pairs.len() as u32
    }

    /// The outgoing edges of each node.
    pub fn edges(&self) -> CsrView<'_> {
        self.edges.as_view()
    }

    /// Returns, for each node, the element of `values` at the first component of its pair.
    pub fn lift_values<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.pairs.iter().map(|&(node, _)| values[node as usize]).collect()
    }
}

/// The estimated size of a node, including its hash table entry and its associated values.
const NODE_BYTES: usize = 64;

/// Assigns consecutive indices to distinct values.
pub type Interner<T> = IndexSet<T, FxBuildHasher>;

/// Returns the index of `value`, which is inserted if it is new.
pub fn intern_value<T: Hash + Eq>(interner: &mut Interner<T>, value: T) -> EngineResult<u32> {
    narrow_index(interner.insert_full(value).0)
}

fn narrow_index(index: usize) -> EngineResult<u32> {
    let narrowed = u32::try_from(index).ok().filter(|&index| index < u32::MAX);
    narrowed.ok_or_else(|| StopReason::Unsupported("knowledge is limited to 2^32 points".into()))
}

/// Reserves memory from a budget in increments, and checks the deadline at each increment.
pub struct MemoryReservation {
    budget: Budget,
    reservations: Vec<Reservation>,
    unreserved_bytes: usize,
}

impl MemoryReservation {
    pub fn new(budget: &Budget) -> Self {
        Self { budget: budget.clone(), reservations: Vec::new(), unreserved_bytes: 0 }
    }

    pub fn add_bytes(&mut self, bytes: usize) -> EngineResult<()> {
        self.unreserved_bytes += bytes;
        if self.unreserved_bytes >= 1 << 18 {
            self.budget.check()?;
            self.reservations
                .push(self.budget.reserve(std::mem::take(&mut self.unreserved_bytes) as u64)?);
        }
        Ok(())
    }
}
