//! Limits on graphs, checked before anything is built.

use stabcheck_source::Diagnostic;

/// The maximum total number of processes in the graphs of a family.
pub const MAX_PROCESSES: u64 = 4_000_000;
/// The maximum total number of edges in the graphs of a family.
pub const MAX_EDGES: u64 = 20_000_000;
/// The maximum number of graphs in a family. It admits `all:6` and `trees:8`.
pub const MAX_GRAPHS: u64 = 300_000;
/// The maximum number of processes of a graph whose assignments of ids are enumerated.
pub const MAX_PERMUTED_PROCESSES: usize = 64;
/// The maximum size of a graph file in bytes.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// The maximum number of attribute values in a graph file, counting each use of a default.
pub const MAX_ATTRIBUTE_VALUES: usize = 10_000_000;
/// The maximum nesting depth of DOT subgraphs, GML lists or XML elements.
pub const MAX_NESTING_DEPTH: usize = 64;

/// The total size of the graphs requested so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SizeCounter {
    graph_count: u64,
    process_count: u64,
    edge_count: u64,
}

impl SizeCounter {
    /// Adds `graph_count` graphs, each with `process_count` processes and `edge_count` edges. Fails
    /// with an error that cites `name` if a total exceeds its limit.
    pub fn add_graphs(
        &mut self,
        name: &str,
        graph_count: u64,
        process_count: u64,
        edge_count: u64,
    ) -> Result<(), Diagnostic> {
        for (total, count_per_graph, limit, unit_name) in [
            (&mut self.graph_count, 1, MAX_GRAPHS, "graphs"),
            (&mut self.process_count, process_count, MAX_PROCESSES, "processes"),
            (&mut self.edge_count, edge_count, MAX_EDGES, "edges"),
        ] {
            *total = total.saturating_add(graph_count.saturating_mul(count_per_graph));
            if *total > limit {
                return Err(Diagnostic::error(format!(
                    "`{name}` is too large: the limit is {limit} {unit_name}"
                )));
            }
        }
        Ok(())
    }
}
