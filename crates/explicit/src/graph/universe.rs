//! The nodes of a graph, their states, and the operations on node sets.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stabcheck_engine::{Budget, EngineResult, StateSet};
use stabcheck_model::{Expr, State, VarId};

use super::node_set::{NODES_PER_TASK, NodeBitSet, NodeSet, WORDS_PER_TASK};
use crate::packed::{self, BATCH_SIZE};
use crate::table::{EvaluationScratch, StateFilter};
use crate::{BudgetedVec, PackedLayout, StateIndex, Tiling, VisitedSet, parallel};

/// Nodes with indices from 0, each labelled with a state.
pub struct NodeUniverse {
    pub(super) layout: PackedLayout,
    pub(super) budget: Budget,
    pub(super) node_count: usize,
    pub(super) states: BudgetedVec<u64>,
    /// The node of each state, if no two nodes have the same state.
    state_index: Option<StateIndex>,
    predicates: RefCell<FxHashMap<Expr, StateSet>>,
}

impl NodeUniverse {
    /// Creates one node for each of the packed `states`, which need not be distinct.
    pub fn new(layout: &PackedLayout, states: BudgetedVec<u64>, budget: &Budget) -> Self {
        let (node_count, layout, budget) =
            (states.len() / layout.word_count(), layout.clone(), budget.clone());
        Self {
            layout,
            budget,
            node_count,
            states,
            state_index: None,
            predicates: RefCell::default(),
        }
    }

    /// Creates one node for each state of `shards`, which [`Tiling::partition_states`] must have
    /// partitioned.
    pub fn from_shards(
        layout: &PackedLayout,
        shards: Arc<[VisitedSet]>,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let (state_index, states) = StateIndex::new(shards, budget)?;
        Ok(Self { state_index: Some(state_index), ..Self::new(layout, states, budget) })
    }

    /// The limits of all operations on this universe.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The number of nodes.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.node_count
    }

    /// The layout of the packed states.
    #[inline]
    pub fn layout(&self) -> &PackedLayout {
        &self.layout
    }

    /// Returns the packed states of all nodes, by node index.
    #[inline]
    pub fn get_packed_states(&self) -> &[u64] {
        &self.states
    }

    /// The index from states to nodes, if the nodes come from a search.
    pub fn state_index(&self) -> Option<&StateIndex> {
        self.state_index.as_ref()
    }

    /// Returns the set of the nodes that `fill` passes to its callback, in any order and with
    /// duplicates allowed.
    pub fn collect_set(
        &self,
        fill: impl FnOnce(&mut dyn FnMut(u32)) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        let mut bits = self.create_empty_bits()?;
        fill(&mut |node| bits.insert(node))?;
        Ok(StateSet::new(NodeSet::Dense(bits)))
    }

    /// The set of `nodes`, which may come in any order.
    pub fn make_set(&self, nodes: &[u32]) -> EngineResult<StateSet> {
        NodeSet::from_nodes(nodes, self.node_count, &self.budget).map(StateSet::new)
    }

    /// The nodes of `set`, ascending.
    #[inline]
    pub fn iter_nodes<'a>(&self, set: &'a StateSet) -> impl Iterator<Item = u32> + use<'a> {
        set.downcast_ref::<NodeSet>().iter()
    }

    /// Returns whether `node` is in `set`.
    #[inline]
    pub fn contains_node(&self, set: &StateSet, node: u32) -> bool {
        set.downcast_ref::<NodeSet>().contains(node)
    }

    /// The state of `node`.
    pub fn get_state(&self, node: u32) -> State {
        self.layout.unpack_state(self.get_packed_state(node))
    }

    /// The state of `node`, packed.
    #[inline]
    pub fn get_packed_state(&self, node: u32) -> &[u64] {
        &self.states[node as usize * self.layout.word_count()..][..self.layout.word_count()]
    }

    pub(super) fn find_min_node(&self, nodes: impl Iterator<Item = u32>) -> Option<u32> {
        nodes.min_by(|&a, &b| {
            packed::compare_states(self.get_packed_state(a), self.get_packed_state(b))
                .then(a.cmp(&b))
        })
    }

    pub(super) fn create_empty_bits(&self) -> EngineResult<NodeBitSet> {
        NodeBitSet::empty(self.node_count, &self.budget)
    }

    pub(super) fn copy_to_bits(&self, set: &StateSet) -> EngineResult<NodeBitSet> {
        set.downcast_ref::<NodeSet>().to_bits(self.node_count, &self.budget)
    }

    fn combine_sets(
        &self,
        a: &StateSet,
        b: &StateSet,
        op: impl Fn(u64, u64) -> u64,
    ) -> EngineResult<StateSet> {
        a.downcast_ref::<NodeSet>()
            .combine_bitwise(b.downcast_ref(), op, self.node_count, &self.budget)
            .map(StateSet::new)
    }

    /// Returns the nodes whose state satisfies `predicate`. The result is cached.
    pub fn evaluate_predicate(&self, predicate: &Expr) -> EngineResult<StateSet> {
        if let Some(cached) = self.predicates.borrow().get(predicate) {
            return Ok(cached.clone());
        }
        let (filter, words) = (StateFilter::new(&self.layout, predicate), self.layout.word_count());
        let mut bits = self.create_empty_bits()?;
        let tasks =
            self.states.chunks(NODES_PER_TASK * words).zip(bits.0.chunks_mut(WORDS_PER_TASK));
        parallel::map_workers(tasks, &self.budget, |tasks| {
            let (mut filter, mut scratch) = (filter.clone(), EvaluationScratch::default());
            for (states, bits) in tasks {
                let batches =
                    states.chunks(BATCH_SIZE * words).zip(bits.chunks_mut(BATCH_SIZE / 64));
                batches.for_each(|(states, bits)| filter.compute_bits(states, bits, &mut scratch));
            }
            Ok(())
        })?;
        let set = StateSet::new(NodeSet::Dense(bits));
        self.predicates.borrow_mut().insert(predicate.clone(), set.clone());
        Ok(set)
    }

    /// The nodes that have `state`.
    pub fn make_singleton(&self, state: &State) -> EngineResult<StateSet> {
        let state = self.layout.pack_state(state);
        let mut nodes = match &self.state_index {
            Some(state_index) => state_index.find_indices(&state),
            None => (0..self.node_count as u32)
                .filter(|&node| self.get_packed_state(node) == state)
                .collect(),
        };
        nodes.retain(|&node| node != u32::MAX);
        self.make_set(&nodes)
    }

    /// Returns the nodes that are in both `a` and `b`.
    pub fn intersection(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.combine_sets(a, b, |a, b| a & b)
    }

    /// Returns the nodes that are in `a` or in `b`.
    pub fn union(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.combine_sets(a, b, |a, b| a | b)
    }

    /// The nodes of `a` that are not in `b`.
    pub fn difference(&self, a: &StateSet, b: &StateSet) -> EngineResult<StateSet> {
        self.combine_sets(a, b, |a, b| a & !b)
    }

    /// Whether `set` has no node.
    pub fn is_empty(&self, set: &StateSet) -> bool {
        self.iter_nodes(set).next().is_none()
    }

    /// Whether `a` and `b` have the same nodes.
    pub fn is_equal(&self, a: &StateSet, b: &StateSet) -> bool {
        match (a.downcast_ref(), b.downcast_ref()) {
            (NodeSet::Dense(a), NodeSet::Dense(b)) => *a.0 == *b.0,
            (a, b) => a.iter().eq(b.iter()),
        }
    }

    /// Counts the nodes of `set`.
    pub fn count_nodes(&self, set: &StateSet) -> u64 {
        set.downcast_ref::<NodeSet>().len()
    }

    /// Returns the minimum packed state of `set`.
    pub fn find_min_state(&self, set: &StateSet) -> Option<&[u64]> {
        self.find_min_node(self.iter_nodes(set)).map(|node| self.get_packed_state(node))
    }

    /// Returns the projections of the states of `set`, in which the `hidden` variables are zero.
    pub fn project_states(&self, set: &StateSet, hidden: &[VarId]) -> EngineResult<VisitedSet> {
        let (mut projections, mut new_rows) =
            (VisitedSet::new(&Tiling::new(&self.layout), 0, &self.budget)?, Vec::new());
        self.visit_projections(self.iter_nodes(set), hidden, |batch| {
            projections.insert_batch(batch, &mut new_rows)
        })?;
        Ok(projections)
    }

    /// Returns the nodes whose [projection](Self::project_states) is in `projections`.
    pub fn find_nodes_with_projection(
        &self,
        projections: &VisitedSet,
        hidden: &[VarId],
    ) -> EngineResult<StateSet> {
        self.collect_set(|insert_node| {
            let mut first_node = 0;
            self.visit_projections(0..self.node_count as u32, hidden, |batch| {
                projections.visit_members(batch, &mut |row| insert_node((first_node + row) as u32));
                first_node += BATCH_SIZE;
                Ok(())
            })
        })
    }

    fn visit_projections(
        &self,
        mut nodes: impl Iterator<Item = u32>,
        hidden: &[VarId],
        mut visit: impl FnMut(&[u64]) -> EngineResult<()>,
    ) -> EngineResult<()> {
        let (hidden, mut batch) = (self.layout.create_mask(hidden.iter().copied()), Vec::new());
        loop {
            self.budget.check()?;
            batch.clear();
            for state in nodes.by_ref().take(BATCH_SIZE).map(|node| self.get_packed_state(node)) {
                batch.extend(state.iter().zip(&hidden).map(|(word, hidden)| word & !hidden));
            }
            if batch.is_empty() {
                return Ok(());
            }
            visit(&batch)?;
        }
    }
}
