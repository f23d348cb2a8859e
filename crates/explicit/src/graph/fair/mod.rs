//! Fair-cycle detection by partition refinement.
//!
//! The nodes are partitioned into classes, such that every fair cycle lies in one class. A class
//! that cannot satisfy a weak constraint is removed. From one that cannot satisfy a strong
//! constraint, the nodes that enable it are removed. When the classes are the strongly connected
//! components, this is the standard emptiness check for Streett conditions (Emerson and Lei,
//! "Modalities for model checking: branching time logic strikes back", 1987).
//!
//! A depth-first search is sequential and waits for memory at each node. So a large graph is first
//! split by [`projection`] and trimmed, in parallel passes over the edges in memory order. Threads
//! then search the remaining classes independently.

mod components;
mod hosts;
mod partition;
mod projection;
#[cfg(test)]
mod tests;

use stabcheck_engine::{Buffer, EngineResult, FairnessConstraint, StateSet};
use stabcheck_model::TransitionFilter;

use super::node_set::NodeSet;
use super::{CsrView, GraphSpace, NodeUniverse};
use crate::LabelTable;
pub use hosts::HostGroupView;
use partition::{ConstraintGroup, Partition};

/// With fewer nodes, a depth-first search stays in the cache, and is faster than any preparation.
const MIN_PROJECTED_NODE_COUNT: u64 = 1 << 16;

/// A projection also saves traffic among hosts, so it pays off on fewer nodes.
const MIN_DISTRIBUTED_NODE_COUNT: u64 = 1 << 13;

/// The nodes of a distributed graph that may be on a fair cycle, in classes that no such cycle leaves.
pub struct CycleCandidates {
    /// This host's nodes.
    pub nodes: StateSet,
    /// The class of each of `nodes`, by node index.
    pub classes: Buffer<u32>,
    /// The number of nodes of each class, on all hosts.
    pub class_sizes: Vec<u64>,
}

impl CycleCandidates {
    /// Finds the candidates in `within`, by projections. Every host of `hosts` must call it, with its
    /// own `universe` and `edges`, and the same `labels`. It takes two bytes for each node of any host.
    pub fn new(
        hosts: HostGroupView,
        (universe, edges, labels): (&NodeUniverse, CsrView, &LabelTable),
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<Self> {
        let (admitted, budget) = (labels.find_admitted_labels(steps), &universe.budget);
        let groups = ConstraintGroup::group_constraints(constraints, labels, budget)?;
        let local = Partition::new(edges, &admitted, universe.copy_to_bits(within)?, budget)?;
        let mut partition = Partition { hosts, ..local };
        let class_sizes =
            partition.refine_by_projections(universe, &groups, MIN_DISTRIBUTED_NODE_COUNT)?;
        let nodes = StateSet::new(NodeSet::Dense(partition.nodes));
        Ok(Self { nodes, classes: partition.classes, class_sizes })
    }
}

impl GraphSpace {
    /// The union of the fair components of `within`.
    pub(super) fn find_fair_components(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
    ) -> EngineResult<StateSet> {
        self.refine_to_fair_components(steps, within, constraints, MIN_PROJECTED_NODE_COUNT)
    }

    fn refine_to_fair_components(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        constraints: &[FairnessConstraint],
        min_projected_count: u64,
    ) -> EngineResult<StateSet> {
        let admitted = self.labels.find_admitted_labels(steps);
        let groups = ConstraintGroup::group_constraints(constraints, &self.labels, &self.budget)?;
        let mut partition = Partition::new(
            self.forward.as_view(),
            &admitted,
            self.copy_to_bits(within)?,
            &self.budget,
        )?;
        let sizes =
            partition.refine_by_projections(&self.universe, &groups, min_projected_count)?;
        // One thread would search a dominant class, whereas all threads trim it.
        let max_size = sizes.iter().copied().max().unwrap_or(0);
        if max_size >= min_projected_count && 2 * max_size > sizes.iter().sum() {
            partition.trim_sources()?;
        }
        let mut fair_nodes = self.create_empty_bits()?;
        while partition.nodes.iter().next().is_some() {
            partition.split_into_components()?;
            let is_pruned = partition.prune_unfair_nodes(&groups, None)?;
            partition.extract_classes(|class| !is_pruned[class], &mut fair_nodes)?;
        }
        Ok(StateSet::new(NodeSet::Dense(fair_nodes)))
    }
}
