//! The representations of the sets of a [`QuotientSpace`], and the conversions between them.

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use stabcheck_engine::{EngineResult, Space, StateSet};
use stabcheck_explicit::packed::{self, BATCH_SIZE};
use stabcheck_explicit::{BudgetedVec, GraphSpace, NodeUniverse};
use stabcheck_model::{ActionSet, Expr};

use super::QuotientSpace;

/// A set of states of the unreduced model.
#[derive(Clone)]
pub enum Representation {
    /// A union of orbits, as a set of nodes of the quotient graph.
    Orbits(StateSet),
    /// The states in which a fairness obligation is disabled. The group need not preserve them.
    Disabled { predicate: Expr, is_empty: bool },
    /// A few distinct packed states, such as those of a trace.
    States(Rc<[u64]>),
    /// A set of nodes of the unreduced graph.
    Unreduced(StateSet),
}

impl From<Representation> for StateSet {
    fn from(representation: Representation) -> Self {
        StateSet::new(representation)
    }
}

pub fn get_representation(set: &StateSet) -> &Representation {
    set.downcast_ref()
}

/// Returns the nodes of the quotient graph, if `set` is represented by them.
pub fn get_orbits(set: &StateSet) -> Option<&StateSet> {
    if let Representation::Orbits(nodes) = get_representation(set) { Some(nodes) } else { None }
}

/// The graph of the unreduced model.
pub struct UnreducedGraph {
    pub graph: Rc<GraphSpace>,
    /// The node of the quotient graph of each node.
    orbit_indices: BudgetedVec<u32>,
}

impl QuotientSpace {
    /// Returns the representation of the states of `predicate`.
    pub(super) fn represent_predicate(&self, predicate: &Expr) -> EngineResult<Representation> {
        if predicate.as_constant().is_some() || self.is_invariant(predicate)? {
            self.nodes.evaluate_predicate(predicate).map(Representation::Orbits)
        } else if let Some(actions) = self.obligations.get(predicate) {
            let any_image = Expr::any(self.list_disabled_predicates(actions));
            let is_empty = self.nodes.is_empty(&self.nodes.evaluate_predicate(&any_image)?);
            Ok(Representation::Disabled { predicate: predicate.clone(), is_empty })
        } else {
            self.get_unreduced()?.graph.evaluate_predicate(predicate).map(Representation::Unreduced)
        }
    }

    fn is_invariant(&self, predicate: &Expr) -> EngineResult<bool> {
        self.context.get_detector()?.is_invariant(self.search.borrow().pool.group(), predicate)
    }

    /// Returns, for each image of `actions`, the predicate that they are all disabled.
    fn list_disabled_predicates(&self, actions: &ActionSet) -> Vec<Expr> {
        let search = self.search.borrow();
        let (mut images, mut visited_count) =
            (IndexSet::<_, FxBuildHasher>::from_iter([actions.clone()]), 0);
        while let Some(image) = images.get_index(visited_count).cloned() {
            images.extend(
                search
                    .pool
                    .group()
                    .generators()
                    .iter()
                    .map(|generator| generator.map_actions(&image)),
            );
            visited_count += 1;
        }
        images
            .iter()
            .map(|image| self.context.model().build_enabled_predicate(image.iter()).not())
            .collect()
    }

    /// Returns the unreduced graph, which is built on the first call.
    pub(super) fn get_unreduced(&self) -> EngineResult<&UnreducedGraph> {
        if let Some(unreduced) = self.unreduced.get() {
            return Ok(unreduced);
        }
        let graph = GraphSpace::from_engine(&self.context.unreduced, &self.from)?;
        let mut orbit_indices = BudgetedVec::default();
        for states in graph.get_packed_states().chunks(64 * BATCH_SIZE * self.get_word_count()) {
            orbit_indices.extend_from_slice(&self.find_orbit_indices(states)?, self.budget())?;
        }
        self.context.record_symmetry(None);
        Ok(self.unreduced.get_or_init(|| UnreducedGraph { graph, orbit_indices }))
    }

    /// Returns the node of the quotient graph of each of the packed `states`.
    pub(super) fn find_orbit_indices(&self, states: &[u64]) -> EngineResult<Vec<u32>> {
        let state_index = self.nodes.state_index().expect("the quotient graph has a state index");
        let mut indices = Vec::<Vec<u32>>::new();
        self.search.borrow_mut().pool.process_batches(
            states,
            &mut indices,
            |worker, batch, indices| {
                let mut representatives = batch.to_vec();
                worker.canonicalizer.canonicalize_states(&mut representatives);
                indices.extend(state_index.find_indices(&representatives));
                Ok(())
            },
        )?;
        Ok(indices.concat())
    }

    /// Returns the nodes of the unreduced graph that are in `set`.
    pub(super) fn expand_set(&self, set: &StateSet) -> EngineResult<StateSet> {
        let UnreducedGraph { graph, orbit_indices } = self.get_unreduced()?;
        match get_representation(set) {
            Representation::Unreduced(nodes) => Ok(nodes.clone()),
            Representation::Disabled { predicate, .. } => graph.evaluate_predicate(predicate),
            Representation::States(states) => {
                let state_index =
                    graph.state_index().expect("a graph from a search has a state index");
                graph.make_set(&state_index.find_indices(states))
            }
            Representation::Orbits(orbits) => graph.collect_set(|insert_node| {
                let nodes = orbit_indices
                    .iter()
                    .positions(|&orbit| self.nodes.contains_node(orbits, orbit));
                nodes.for_each(|node| insert_node(node as u32));
                Ok(())
            }),
        }
    }

    /// Returns those of the distinct packed `states` that are in `orbits` if `is_member`, and
    /// otherwise the others.
    pub(super) fn filter_states(
        &self,
        states: &[u64],
        orbits: &StateSet,
        is_member: bool,
    ) -> EngineResult<StateSet> {
        let indices = self.find_orbit_indices(states)?;

        let rows =
            indices.iter().positions(|&index| self.nodes.contains_node(orbits, index) == is_member);
        let mut kept = Vec::new();
        packed::append_rows(
            self.get_word_count(),
            states,
            &rows.map(|row| row as u32).collect_vec(),
            &mut kept,
        );
        Ok(Representation::States(kept.into()).into())
    }

    /// Calls `visit` with the packed representatives of `orbits`, a few at a time.
    pub(super) fn visit_representatives(
        &self,
        orbits: &StateSet,
        mut visit: impl FnMut(&[u64]) -> EngineResult<()>,
    ) -> EngineResult<()> {
        let nodes: &NodeUniverse = &self.nodes;
        let chunks = nodes.iter_nodes(orbits).chunks(256 * BATCH_SIZE);
        chunks.into_iter().try_for_each(|chunk| {
            let mut states = Vec::new();
            packed::append_rows(
                self.get_word_count(),
                nodes.get_packed_states(),
                &chunk.collect_vec(),
                &mut states,
            );
            visit(&states)
        })
    }

    pub(super) fn get_word_count(&self) -> usize {
        self.nodes.layout().word_count()
    }
}
