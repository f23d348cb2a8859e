//! Assignments of the ids `1..=n` to the nodes of a graph: `ring:4@ids=1,3,2,4`, and `--ids all`.
//!
//! Two assignments give the same labelled graph if they differ by an automorphism. Exactly one of
//! them gives each node `v` the minimum id in its orbit under the automorphisms that fix the nodes
//! before `v`. Only those assignments are generated.

mod automorphisms;
#[cfg(test)]
mod tests;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_source::Diagnostic;

use self::automorphisms::LabelMatrix;
use crate::limits::{MAX_GRAPHS, MAX_PERMUTED_PROCESSES, SizeCounter};
use crate::meter::BudgetMeter;
use crate::{AttributeTable, Graph, GraphFamily, ProcessId};

/// Separates a graph spec from the ids of its nodes.
pub(crate) const IDS_SEPARATOR: &str = "@ids=";

impl GraphFamily {
    /// Replaces each graph by one graph for each assignment of ids to its nodes, omitting those
    /// that equal an earlier one. The comparison ignores an attribute unless `is_input` accepts its
    /// name.
    pub fn expand_id_assignments(
        &mut self,
        is_input: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        let originals = std::mem::take(&mut self.graphs);
        let mut scope = self.meter.create_scope();
        self.size_counter = SizeCounter::default();
        // The structures of the graphs generated so far, if a later original may equal one.
        let mut generated = FxHashSet::default();
        for (index, original) in originals.iter().enumerate() {
            scope.count_steps(original.link_count())?;
            if index > 0 && generated.contains(&describe_structure(original, &is_input)) {
                continue;
            }
            let order = IdOrder::new(original, &is_input, &mut scope)?;
            let (name, size) = (format!("{} --ids all", original.name), original.process_count());
            let edge_count = original.link_count() as u64 / 2;
            self.size_counter.add_graphs(&name, order.assignment_count, size as u64, edge_count)?;
            order.visit_assignments(&mut vec![0; size], 1, &mut |ids| {
                let graph = original.assign_ids(ids, &mut self.meter)?;
                if index + 1 < originals.len() {
                    let structure = describe_structure(&graph, &is_input);
                    scope.reserve_bytes(2 * size_of::<String>() + structure.capacity())?;
                    generated.insert(structure);
                }
                self.graphs.push(graph);
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Returns a text that is equal for two graphs if no spec with the inputs `is_input` can
/// distinguish them.
fn describe_structure(graph: &Graph, is_input: impl Fn(&str) -> bool) -> String {
    let process_inputs = graph.process_attributes.iter().filter(|(_, name, _)| is_input(name));
    let link_inputs = graph.link_attributes.iter().filter(|(_, name, _)| is_input(name));
    format!(
        "{};{};{};{:?};{:?}",
        graph.process_count(),
        graph.format_edge_list(),
        graph.format_directed_edges(),
        process_inputs.format(""),
        link_inputs.format("")
    )
}

/// The order constraints that exactly one assignment of each equivalence class satisfies.
struct IdOrder {
    /// For each node index, the node that must have a smaller id. They form a forest.
    parents: Vec<Option<usize>>,
    /// The number of assignments, or a lower bound if that exceeds [`MAX_GRAPHS`].
    assignment_count: u64,
}

impl IdOrder {
    fn new(
        graph: &Graph,
        is_input: impl Fn(&str) -> bool,
        meter: &mut BudgetMeter,
    ) -> Result<Self, Diagnostic> {
        let size = graph.process_count();
        if size > MAX_PERMUTED_PROCESSES {
            return Err(Diagnostic::error(format!(
                "`{}` is too large for `--ids all`: the limit is {MAX_PERMUTED_PROCESSES} processes",
                graph.name
            )));
        }
        let matrix = build_label_matrix(graph, is_input);
        let mut order = Self { parents: vec![None; size], assignment_count: 1 };
        // The count is that of the assignments to the nodes from `node` on, so it never decreases.
        for node in (0..size).rev() {
            let orbit = matrix.compute_orbit(node, meter)?;
            for &other in &orbit[1..] {
                order.parents[other].get_or_insert(node);
            }
            order.assignment_count =
                order.assignment_count * (size - node) as u64 / orbit.len() as u64;
            if order.assignment_count > MAX_GRAPHS {
                break;
            }
        }
        Ok(order)
    }

    /// Calls `visit` with each completion of `ids`, in which the ids below `next_id` are assigned
    /// and the other nodes have 0.
    fn visit_assignments(
        &self,
        ids: &mut [u32],
        next_id: u32,
        visit: &mut impl FnMut(&[u32]) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if next_id as usize > ids.len() {
            return visit(ids);
        }
        for (node, parent) in self.parents.iter().enumerate() {
            if ids[node] == 0 && parent.is_none_or(|parent| ids[parent] != 0) {
                ids[node] = next_id;
                self.visit_assignments(ids, next_id + 1, visit)?;
                ids[node] = 0;
            }
        }
        Ok(())
    }
}

fn build_label_matrix(graph: &Graph, is_input: impl Fn(&str) -> bool) -> LabelMatrix {
    let size = graph.process_count();
    let mut inputs = vec![Vec::new(); size * size];
    let process_attributes =
        graph.process_attributes.iter().map(|(u, name, value)| ((u, u), name, value));
    for ((u, v), name, value) in process_attributes.chain(graph.link_attributes.iter()) {
        if is_input(name) {
            inputs[u.index() * size + v.index()].push((name, value));
        }
    }
    let mut labels = IndexSet::new();
    let mut intern_label = |u: ProcessId, v: ProcessId| {
        let values = &inputs[u.index() * size + v.index()];
        labels.insert_full((graph.has_arc(u, v), graph.has_arc(v, u), values)).0
    };
    let rows = graph.processes().map(|u| graph.processes().map(|v| intern_label(u, v)).collect());
    LabelMatrix::new(rows.collect())
}

impl Graph {
    /// Returns the graph in which the node with index `k` has the id `ids[k]`, with the directions
    /// and attributes of this one. `ids` must be a permutation of `1..=n`.
    pub(crate) fn assign_ids(
        &self,
        ids: &[u32],
        meter: &mut BudgetMeter,
    ) -> Result<Self, Diagnostic> {
        let name = if ids.is_sorted() {
            self.name.clone()
        } else {
            format!("{}{IDS_SEPARATOR}{}", self.name, ids.iter().format(","))
        };
        let map_process = |u: ProcessId| ProcessId(ids[u.index()]);
        let map_link = |(u, v)| (map_process(u), map_process(v));
        let edges = self.edges().map(|(u, v)| (ids[u.index()], ids[v.index()])).collect_vec();
        let mut graph = Self::build_metered(name, ids.len() as u32, &edges, meter)?;
        meter.reserve_bytes(size_of_val(self.directed_edges()))?;
        graph.set_directed_edges(self.directed_edges().iter().copied().map(map_link));
        graph.process_attributes = map_owners(&self.process_attributes, map_process, meter)?;
        graph.link_attributes = map_owners(&self.link_attributes, map_link, meter)?;
        Ok(graph)
    }
}

/// Returns `table` with each owner replaced by its image under the bijection `map_owner`.
fn map_owners<Owner: Copy + Ord>(
    table: &AttributeTable<Owner>,
    map_owner: impl Fn(Owner) -> Owner,
    meter: &mut BudgetMeter,
) -> Result<AttributeTable<Owner>, Diagnostic> {
    /// An upper bound on the memory of an entry of a `BTreeMap`.
    const COLUMN_OVERHEAD_BYTES: usize = 600;
    let mut mapped = AttributeTable::default();
    for (name, column) in &table.columns {
        meter.reserve_bytes(COLUMN_OVERHEAD_BYTES + name.len() + size_of_val(&column[..]))?;
        let entries = column.iter().map(|(owner, value)| (map_owner(*owner), value.clone()));
        mapped.columns.insert(name.clone(), entries.sorted_by_key(|entry| entry.0).collect());
    }
    Ok(mapped)
}
