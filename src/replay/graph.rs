//! Rebuilds the graphs of a saved configuration.

use std::path::Path;

use stabcheck_budget::Budget;
use stabcheck_results::json::{
    GraphRecord, LinkAttributeRecord, ProcessAttributeRecord, StateRecord,
};
use stabcheck_source::Severity;
use stabcheck_topology::{Graph, GraphFamily, ProcessId, limits};

use super::error::ReportError;
use crate::Result;

/// Builds the graph of `record`. If that has no size, it uses `result_process_count`, which a result
/// for `any` does not have either.
pub(super) fn build_graph(
    record: &GraphRecord,
    result_process_count: Option<usize>,
) -> std::result::Result<Graph, ReportError> {
    let edges = parse_edges(&record.edges, "-")?;
    // The graphs of `any` are connected, so with two or more processes each one is in an edge.
    let max_endpoint = edges.iter().map(|&(u, v)| u.max(v)).max().unwrap_or(1);
    let saved_count = record.processes.or(result_process_count).unwrap_or(max_endpoint as usize);
    let process_count = u32::try_from(saved_count)
        .ok()
        .filter(|&count| (1..=limits::MAX_PROCESSES).contains(&count.into()))
        .ok_or(ReportError::ProcessCount(saved_count))?;
    let is_process = |process| (1..=process_count).contains(&process);
    let is_valid = |(u, v)| u != v && is_process(u) && is_process(v);
    if let Some(&(u, v)) = edges.iter().find(|&&edge| !is_valid(edge)) {
        return Err(ReportError::EdgeEndpoints { u, v, process_count });
    }
    let mut graph = Graph::new(&record.name, process_count, edges);
    let directed_edges = parse_edges(&record.directed_edges, "->")?;
    graph.set_directed_edges(directed_edges.iter().map(|&(u, v)| (ProcessId(u), ProcessId(v))));
    for (u, v) in directed_edges {
        if !is_valid((u, v)) || !graph.has_arc(ProcessId(u), ProcessId(v)) {
            return Err(ReportError::DirectedEdge { u, v });
        }
    }
    for ProcessAttributeRecord { process, name, value } in
        record.process_attributes.iter().flatten()
    {
        graph.process_attributes.insert(ProcessId(*process), name, value);
    }
    for LinkAttributeRecord { link: (u, v), name, value } in &record.link_attributes {
        graph.link_attributes.insert((ProcessId(*u), ProcessId(*v)), name, value);
    }
    Ok(graph)
}

/// Parses a list such as `1-2,1-3`, in which `connector` joins the endpoints.
fn parse_edges(
    list: &str,
    connector: &'static str,
) -> std::result::Result<Vec<(u32, u32)>, ReportError> {
    let parse_edge = |text: &str| {
        let endpoints =
            text.split_once(connector).and_then(|(u, v)| u.parse().ok().zip(v.parse().ok()));
        endpoints.ok_or_else(|| ReportError::EdgeSyntax { text: text.into(), connector })
    };
    list.split_terminator(',').map(parse_edge).collect()
}

/// Finds graphs by the names that a report gives them.
pub(super) struct GraphResolver<'a> {
    /// The directories to search for graph files, in order.
    pub directories: [&'a Path; 3],
    pub budget: &'a Budget,
}

impl GraphResolver<'_> {
    /// Returns the first graph called `name` that `is_expected` accepts. It skips a graph file that is
    /// missing or invalid.
    pub fn find_graph(
        &self,
        name: &str,
        is_expected: impl Fn(&Graph) -> bool,
    ) -> Result<Option<Graph>> {
        for directory in self.directories {
            let graphs = match GraphFamily::parse([name], directory, self.budget) {
                Ok(family) => family.graphs,
                Err(error) if error.severity == Severity::Error => continue,
                Err(error) => return Err(error.into()),
            };
            let found = graphs.into_iter().find(|graph| graph.name == name && is_expected(graph));
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Returns `graph` with the attributes of its file, if that file still has the same edges. The
    /// values of inputs are those of `start_state`, because the file may have been edited.
    pub fn restore_attributes(
        &self,
        graph: &Graph,
        start_state: &StateRecord,
    ) -> Result<Option<Graph>> {
        let is_same = |other: &Graph| {
            other.process_count() == graph.process_count() && other.edges().eq(graph.edges())
        };
        let Some(from_file) = self.find_graph(&graph.name, is_same)? else { return Ok(None) };
        let get_saved_value =
            |variable: String| start_state.get(&variable).map(ToString::to_string);
        let mut restored = graph.clone();
        for (process, name, value) in from_file.process_attributes.iter() {
            let saved_value = get_saved_value(format!("{process}.{name}"));
            restored.process_attributes.insert(
                process,
                name,
                saved_value.as_deref().unwrap_or(value),
            );
        }
        for ((u, v), name, value) in from_file.link_attributes.iter() {
            let saved_value = get_saved_value(format!("{u}.{name}[{v}]"));
            restored.link_attributes.insert((u, v), name, saved_value.as_deref().unwrap_or(value));
        }
        Ok(Some(restored))
    }
}
