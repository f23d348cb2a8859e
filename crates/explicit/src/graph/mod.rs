//! An explicit graph as a [`Space`]: indexed nodes, each with a state, and labelled edges.
//!
//! Invariant: every fixpoint takes time linear in the size of the subgraph that it visits.

mod builder;
mod edges;
mod fair;
mod level;
mod node_set;
mod traversal;
mod universe;

use std::cell::OnceCell;
use std::rc::Rc;

use stabcheck_engine::{
    BigUint, Budget, Direction, Engine, EngineResult, FairnessConstraint, Space, StateSet,
    StopReason,
};
use stabcheck_model::{Expr, State, TransitionFilter, VarId};

use crate::LabelTable;
pub use builder::GraphBuilder;
pub use edges::{CsrBuilder, CsrEdges, CsrView, Edge, EdgeFormat};
pub use fair::{CycleCandidates, HostGroupView};
use node_set::NodeSet;
pub use universe::NodeUniverse;

/// A space whose universe is the nodes of a graph.
///
/// If several nodes have the same state, a predicate or a singleton contains all of them, counts
/// are of nodes, and the lower node index breaks ties.
pub struct GraphSpace {
    universe: NodeUniverse,
    labels: LabelTable,
    forward: CsrEdges,
    backward: OnceCell<CsrEdges>,
}

pub(crate) fn make_node_limit_error() -> StopReason {
    StopReason::Unsupported("the state graph exceeds the sparse engine's 32-bit indices".into())
}

/// Checks the budget once in 2^15 iterations of a hot loop.
struct BudgetPoller<'a> {
    budget: &'a Budget,
    iterations_until_check: usize,
}

impl<'a> BudgetPoller<'a> {
    fn new(budget: &'a Budget) -> Self {
        Self { budget, iterations_until_check: 0 }
    }

    #[inline]
    fn poll_budget(&mut self) -> EngineResult<()> {
        self.poll_budget_after(1)
    }

    #[inline]
    fn poll_budget_after(&mut self, iteration_count: usize) -> EngineResult<()> {
        let remaining_count = self.iterations_until_check.checked_sub(iteration_count);
        self.iterations_until_check = remaining_count.unwrap_or(1 << 15);
        if remaining_count.is_none() { self.budget.check() } else { Ok(()) }
    }
}

impl std::ops::Deref for GraphSpace {
    type Target = NodeUniverse;

    #[inline]
    fn deref(&self) -> &NodeUniverse {
        &self.universe
    }
}

impl GraphSpace {
    /// Creates the graph on `universe` with the edges `forward`, whose labels are from `labels`.
    pub fn new(universe: NodeUniverse, forward: CsrEdges, labels: LabelTable) -> Self {
        Self { universe, labels, forward, backward: OnceCell::new() }
    }

    /// Returns the graph that `engine` builds on the states that are reachable from `from`.
    pub fn from_engine(engine: &dyn Engine, from: &Expr) -> EngineResult<Rc<Self>> {
        let graph = engine.build_explicit_graph(from)?;
        Ok(graph.downcast().expect("`Engine::build_explicit_graph` returns a `GraphSpace`"))
    }

    /// Yields the target and the label of each edge from `node`.
    #[inline]
    pub fn iter_edges(&self, node: u32) -> impl Iterator<Item = [u32; 2]> {
        self.forward.as_view().iter_edges(node)
    }

    /// The action sets that the edge labels represent.
    #[inline]
    pub fn labels(&self) -> &LabelTable {
        &self.labels
    }

    fn get_edges(&self, direction: Direction) -> EngineResult<CsrView<'_>> {
        if direction == Direction::Forward {
            return Ok(self.forward.as_view());
        }
        if let Some(cached) = self.backward.get() {
            return Ok(cached.as_view());
        }
        let reversed = self.forward.to_transposed(&self.budget)?;
        Ok(self.backward.get_or_init(|| reversed).as_view())
    }
}

impl Space for GraphSpace {
    fn budget(&self) -> &Budget {
        &self.budget
    }

    fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        self.universe.evaluate_predicate(predicate)
    }

    fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        self.universe.make_singleton(state)
    }

    fn intersection(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.universe.intersection(a, b)
    }

    fn union(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.universe.union(a, b)
    }

    fn difference(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.universe.difference(a, b)
    }

    fn is_empty(&self, set: &StateSet) -> bool {
        self.universe.is_empty(set)
    }

    fn is_equal(&self, a: &StateSet, b: &StateSet) -> bool {
        self.universe.is_equal(a, b)
    }

    fn count_states(&self, set: &StateSet) -> EngineResult<BigUint> {
        Ok(self.universe.count_nodes(set).into())
    }

    fn find_min_state(&self, set: &StateSet) -> EngineResult<Option<State>> {
        Ok(self.universe.find_min_state(set).map(|state| self.layout.unpack_state(state)))
    }

    fn compute_image(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        set: &StateSet,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        self.compute_node_image(
            direction,
            &self.labels.find_admitted_labels(steps),
            set.downcast_ref(),
            within.downcast_ref(),
        )
    }

    fn count_transitions(&self, set: &StateSet) -> EngineResult<BigUint> {
        Ok(self
            .iter_nodes(set)
            .map(|node| self.forward.as_view().get_edge_range(node).len())
            .sum::<usize>()
            .into())
    }

    fn quantify_exists(&self, set: &StateSet, variables: &[VarId]) -> EngineResult<StateSet> {
        self.find_nodes_with_projection(&self.project_states(set, variables)?, variables)
    }

    fn compute_reachable(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        until: Option<&StateSet>,
    ) -> EngineResult<StateSet> {
        let until = until.map(StateSet::downcast_ref::<NodeSet>);
        let should_continue = &mut |level: &[u32]| {
            Ok(!until.is_some_and(|until| level.iter().any(|&node| until.contains(node))))
        };
        let unvisited =
            self.search_breadth_first(direction, steps, from, within, should_continue)?.unvisited;
        self.difference(within, &StateSet::new(NodeSet::Dense(unvisited)))
    }

    fn visit_levels(
        &self,
        steps: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
    ) -> EngineResult<()> {
        let visit = &mut |level: &[u32]| visit(&self.make_set(level)?);
        self.search_breadth_first(Direction::Forward, steps, from, within, visit).map(drop)
    }

    fn find_shortest_path(
        &self,
        steps: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        to: &StateSet,
    ) -> EngineResult<Option<Vec<State>>> {
        let path = self.find_shortest_node_path(steps, from, within, to)?;
        Ok(path.map(|nodes| nodes.into_iter().map(|node| self.get_state(node)).collect()))
    }

    fn remove_sinks_by_layer(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        self.remove_sink_nodes(steps, within, &mut |layer| visit(&self.make_set(layer)?))
    }

    fn trim_sinks(&self, steps: &TransitionFilter, within: &StateSet) -> EngineResult<StateSet> {
        self.remove_sink_nodes(steps, within, &mut |_| Ok(()))
    }

    fn compute_fair_hull(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        self.find_fair_components(steps, within, constraints)
    }
}
