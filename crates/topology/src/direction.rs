//! The directions of edges. They select `in_nbrs` and `out_nbrs`, and never affect adjacency.

use itertools::Itertools;
use stabcheck_source::Diagnostic;

use crate::meter::BudgetMeter;
use crate::{Graph, ProcessId};

/// The direction of an edge that is written as `(u, v)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum EdgeDirection {
    /// From `u` to `v`.
    Forward,
    /// From `v` to `u`.
    Backward,
    /// The edge is undirected.
    #[default]
    Both,
}

impl EdgeDirection {
    pub fn from_is_directed(is_directed: bool) -> Self {
        if is_directed { Self::Forward } else { Self::Both }
    }
}

impl Graph {
    /// Returns each edge that leads only from `u` to `v` as `(u, v)`, in ascending order. Every
    /// other edge leads both ways.
    pub fn directed_edges(&self) -> &[(ProcessId, ProcessId)] {
        &self.directed_edges
    }

    /// Replaces the [directed edges](Self::directed_edges). Each pair in `edges` must be adjacent,
    /// and its reverse must not be in `edges`.
    pub fn set_directed_edges(&mut self, edges: impl IntoIterator<Item = (ProcessId, ProcessId)>) {
        self.directed_edges = edges.into_iter().sorted_unstable().dedup().collect();
    }

    /// Whether an edge leads from `u` to `v`.
    pub fn has_arc(&self, u: ProcessId, v: ProcessId) -> bool {
        self.are_adjacent(u, v) && self.directed_edges.binary_search(&(v, u)).is_err()
    }

    /// Returns the neighbours to which an edge leads from `process`, in ascending order.
    pub fn out_neighbours(&self, process: ProcessId) -> impl Iterator<Item = ProcessId> {
        self.neighbours(process).iter().copied().filter(move |&v| self.has_arc(process, v))
    }

    /// Returns the neighbours from which an edge leads to `process`, in ascending order.
    pub fn in_neighbours(&self, process: ProcessId) -> impl Iterator<Item = ProcessId> {
        self.neighbours(process).iter().copied().filter(move |&u| self.has_arc(u, process))
    }

    /// Formats the [directed edges](Self::directed_edges) as a graph spec, such as `1->2,3->2`.
    pub fn format_directed_edges(&self) -> String {
        let edges = self.directed_edges.iter();
        edges.format_with(",", |(u, v), write| write(&format_args!("{u}->{v}"))).to_string()
    }

    /// Sets the directions from `edges`, which lists each edge of the graph at least once. An edge
    /// leads each way that any of its occurrences does.
    pub(crate) fn orient_edges(
        &mut self,
        edges: impl Iterator<Item = ((u32, u32), EdgeDirection)> + Clone,
        meter: &mut BudgetMeter,
    ) -> Result<(), Diagnostic> {
        if edges.clone().all(|(_, direction)| direction == EdgeDirection::Both) {
            return Ok(());
        }
        let mut scope = meter.create_scope();
        scope.reserve_bytes(self.link_count())?;
        let mut is_arc = vec![false; self.link_count()];
        for ((u, v), direction) in edges {
            meter.count_steps(1)?;
            let (u, v) = (ProcessId(u), ProcessId(v));
            is_arc[self.get_link_index(u, v)] |= direction != EdgeDirection::Backward;
            is_arc[self.get_link_index(v, u)] |= direction != EdgeDirection::Forward;
        }
        let mut directed_edges = Vec::new();
        for (u, v) in self.links() {
            meter.count_steps(1)?;
            if !is_arc[self.get_link_index(v, u)] {
                meter.reserve_bytes(2 * size_of_val(&(u, v)))?;
                directed_edges.push((u, v));
            }
        }
        self.directed_edges = directed_edges;
        Ok(())
    }
}
