//! Builds a graph node by node.

use stabcheck_engine::{Budget, EngineResult, StopReason};
use stabcheck_model::{State, Step};

use super::edges::{CsrEdges, EdgeFormat};
use super::{BudgetPoller, GraphSpace, NodeUniverse};
use crate::{BudgetedVec, LabelTable, PackedLayout};

/// Builds a [`GraphSpace`] from nodes and edges in any order. Several nodes may have the same
/// state.
pub struct GraphBuilder {
    layout: PackedLayout,
    budget: Budget,
    labels: LabelTable,
    states: BudgetedVec<u64>,
    /// Each edge is a source, a target and a label.
    edges: BudgetedVec<[u32; 3]>,
}

impl GraphBuilder {
    /// Creates an empty graph whose states are packed by `layout`, and whose labels extend
    /// `labels`.
    pub fn new(layout: &PackedLayout, labels: LabelTable, budget: &Budget) -> Self {
        let (states, edges) = Default::default();
        Self { layout: layout.clone(), budget: budget.clone(), labels, states, edges }
    }

    /// Adds a node for `state`, and returns its index. Indices start at 0.
    pub fn add_node(&mut self, state: &State) -> EngineResult<u32> {
        self.add_packed_node(&self.layout.pack_state(state))
    }

    /// Adds a node for the packed `state`, and returns its index.
    pub fn add_packed_node(&mut self, state: &[u64]) -> EngineResult<u32> {
        let node_index = u32::try_from(self.states.len() / state.len())
            .ok()
            .filter(|&index| index < u32::MAX - 1);
        let node_index = node_index.ok_or_else(super::make_node_limit_error)?;
        self.states.extend_from_slice(state, &self.budget)?;
        Ok(node_index)
    }

    /// Returns the label of `step`, which must take at least one action.
    pub fn intern_label(&mut self, step: &Step) -> EngineResult<u32> {
        let label = step
            .0
            .iter()
            .fold(None, |label, choice| Some(self.labels.extend_label(label, choice.action)));
        label.ok_or_else(|| {
            StopReason::Unsupported("the step of an edge must take at least one action".into())
        })
    }

    /// Adds an edge. Its nodes may be added later.
    pub fn add_edge(&mut self, source: u32, target: u32, label: u32) -> EngineResult<()> {
        self.edges.push([source, target, label], &self.budget)
    }

    /// Returns the space whose universe is the nodes.
    pub fn into_graph(self) -> EngineResult<GraphSpace> {
        let Self { layout, budget, labels, states, edges } = self;
        let (universe, mut poller) =
            (NodeUniverse::new(&layout, states, &budget), BudgetPoller::new(&budget));
        let forward = CsrEdges::from_counting_sort(universe.node_count, &budget, |builder| {
            for &[source, target, label] in edges.iter() {
                poller.poll_budget()?;
                builder.add_edge(source, [target, label]);
            }
            Ok(EdgeFormat::new(universe.node_count, labels.count_labels()))
        })?;
        Ok(GraphSpace::new(universe, forward, labels))
    }
}
