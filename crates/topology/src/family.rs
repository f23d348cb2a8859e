//! Parses graph specs: `ring:3..9`, `1-2,1-3`, `all:4`, a file path, or `any`.

use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_budget::Budget;
use stabcheck_source::{Diagnostic, find_nearest_name};

use crate::direction::EdgeDirection;
use crate::generate::{self, EdgeGenerator};
use crate::ids::IDS_SEPARATOR;
use crate::limits::SizeCounter;
use crate::meter::BudgetMeter;
use crate::{Graph, file};

const TOPOLOGY_NAMES: [&str; 10] = [
    "path",
    "ring",
    "directed-ring",
    "star",
    "complete",
    "grid",
    "all",
    "trees",
    "random",
    "random-tree",
];
const GRAPH_SPEC_HELP: &str = "a graph is `path:N`, `ring:N`, `directed-ring:N`, `star:N`, `complete:N`, \
    `grid:RxC`, `all:N`, `trees:N`, `random:N`, `random-tree:N`, a range such as `ring:3..9`, an edge \
    list such as `1-2,1-3` or `1->2,1->3`, a file, or `any`";

/// The graphs that a list of graph specs denotes.
#[derive(Clone, Debug, Default)]
pub struct GraphFamily {
    /// The graphs, in the order given.
    pub graphs: Vec<Graph>,
    /// Whether `any` was among the graph specs.
    pub includes_any: bool,
    /// Notes on how the graph specs were interpreted, such as the numbering of a file's nodes.
    pub notes: Vec<String>,
    pub(crate) size_counter: SizeCounter,
    /// Holds the reservation for the memory of `graphs`.
    pub(crate) meter: BudgetMeter,
}

impl GraphFamily {
    /// Returns the graphs of `graph_specs`, without duplicates. Relative paths are resolved against
    /// `base_directory`.
    ///
    /// If `budget` is exhausted, the diagnostic has
    /// [`Severity::Undecided`](stabcheck_source::Severity).
    pub fn parse(
        graph_specs: impl IntoIterator<Item = impl AsRef<str>>,
        base_directory: &Path,
        budget: &Budget,
    ) -> Result<Self, Diagnostic> {
        let mut family = Self { meter: BudgetMeter::new(budget), ..Self::default() };
        let mut spec_count = 0;
        for graph_spec in graph_specs {
            budget.check()?;
            family.add_graph_spec(graph_spec.as_ref().trim(), base_directory)?;
            spec_count += 1;
        }
        // The graphs of one graph spec have distinct names.
        if spec_count > 1 {
            family.remove_duplicates()?;
        }
        Ok(family)
    }

    fn remove_duplicates(&mut self) -> Result<(), Diagnostic> {
        let mut names = FxHashSet::default();
        let mut is_first = Vec::new();
        for graph in &self.graphs {
            self.meter.count_steps(1)?;
            is_first.push(names.insert(graph.name.as_str()));
        }
        let mut is_first = is_first.into_iter();
        self.graphs.retain(|_| is_first.next() == Some(true));
        Ok(())
    }

    /// Returns the only graph. Fails if the family has another number of graphs, or includes `any`.
    pub fn into_single_graph(self) -> Result<Graph, Diagnostic> {
        if self.includes_any {
            return Err(Diagnostic::error("this takes one graph, and `any` is for `check` only"));
        }
        self.graphs.into_iter().exactly_one().map_err(|graphs| {
            Diagnostic::error(format!("this takes one graph, but was given {}", graphs.len()))
                .with_help("name one, as in `--graph path:2`")
        })
    }

    fn add_graph_spec(
        &mut self,
        graph_spec: &str,
        base_directory: &Path,
    ) -> Result<(), Diagnostic> {
        let (topology, size) = graph_spec.split_once(':').unwrap_or((graph_spec, ""));
        let is_edge_list_character = |c: char| c.is_ascii_digit() || "->, ".contains(c);
        let path = base_directory.join(graph_spec);
        if graph_spec == "any" {
            self.includes_any = true;
            Ok(())
        } else if let Some((base_spec, ids)) = graph_spec.rsplit_once(IDS_SEPARATOR)
            && !path.exists()
        {
            self.add_with_ids(graph_spec, base_spec, ids, base_directory)
        } else if TOPOLOGY_NAMES.contains(&topology) && graph_spec != topology {
            self.add_topology(graph_spec, topology, size)
        } else if graph_spec.contains('-') && graph_spec.chars().all(is_edge_list_character) {
            self.add_edge_list(graph_spec)
        } else if path.exists() && !graph_spec.is_empty() {
            file::read_file(self, graph_spec, &path)
        } else if let Some((file_name, _)) = graph_spec.rsplit_once('#')
            && base_directory.join(file_name).is_file()
        {
            self.add_file_member(graph_spec, file_name, base_directory)
        } else {
            let error = Diagnostic::error(format!("`{graph_spec}` is neither a graph nor a file"));
            let size = if size.is_empty() { "N" } else { size };
            Err(match find_nearest_name(topology, TOPOLOGY_NAMES) {
                Some(topology) => error.with_help(format!("did you mean `{topology}:{size}`?")),
                None => error.with_note(GRAPH_SPEC_HELP),
            })
        }
    }

    /// Returns an empty family on the same budget, for graphs that are not added to this one.
    fn create_scope(&self) -> Self {
        Self { meter: self.meter.create_scope(), ..Self::default() }
    }

    /// Adds `graph` with the ids `ids`, and charges it to this family.
    fn add_renumbered_graph(&mut self, graph: &Graph, ids: &[u32]) -> Result<(), Diagnostic> {
        let edge_count = graph.link_count() as u64 / 2;
        self.size_counter.add_graphs(&graph.name, 1, ids.len() as u64, edge_count)?;
        self.graphs.push(graph.assign_ids(ids, &mut self.meter)?);
        Ok(())
    }

    /// Adds `BASE@ids=3,1,2`.
    fn add_with_ids(
        &mut self,
        graph_spec: &str,
        base_spec: &str,
        ids: &str,
        base_directory: &Path,
    ) -> Result<(), Diagnostic> {
        if base_spec.matches(IDS_SEPARATOR).nth(1).is_some() {
            let cause = format!("`{IDS_SEPARATOR}` occurs more than twice");
            return Err(create_graph_spec_error(graph_spec, cause));
        }
        let mut base = self.create_scope();
        base.add_graph_spec(base_spec, base_directory)?;
        let ([graph], false) = (&base.graphs[..], base.includes_any) else {
            let cause = format!("`{IDS_SEPARATOR}` takes one graph, and `{base_spec}` is a family");
            return Err(create_graph_spec_error(graph_spec, cause));
        };
        let ids: Vec<_> = ids.split(',').map(|id| parse_number(graph_spec, id)).try_collect()?;
        let size = graph.process_count() as u64;
        if !ids.iter().copied().sorted_unstable().eq(1..=size) {
            let cause = format!("the ids must be a permutation of 1 to {size}");
            return Err(create_graph_spec_error(graph_spec, cause));
        }
        self.notes.append(&mut base.notes);
        self.add_renumbered_graph(graph, &ids.into_iter().map(|id| id as u32).collect_vec())
    }

    /// Adds `FILE#3`, which is the third graph of a file.
    fn add_file_member(
        &mut self,
        graph_spec: &str,
        file_name: &str,
        base_directory: &Path,
    ) -> Result<(), Diagnostic> {
        let mut members = self.create_scope();
        file::read_file(&mut members, file_name, &base_directory.join(file_name))?;
        let Some(graph) = members.graphs.iter().find(|graph| graph.name == graph_spec) else {
            let names = [0, members.graphs.len() - 1].map(|index| &members.graphs[index].name);
            let cause = format!("the file has only `{}`", names.iter().dedup().format("` to `"));
            return Err(create_graph_spec_error(graph_spec, cause));
        };
        let is_about_graph = |note: &String| {
            note.strip_prefix(graph_spec).is_some_and(|rest| rest.starts_with([':', ' ']))
        };
        self.notes.extend(members.notes.into_iter().filter(is_about_graph));
        self.add_renumbered_graph(graph, &graph.processes().map(|u| u.0).collect_vec())
    }

    fn add_topology(
        &mut self,
        graph_spec: &str,
        topology: &str,
        size: &str,
    ) -> Result<(), Diagnostic> {
        let count_pairs = |n: u64| n.saturating_mul(n - 1) / 2;
        let (min_size, generate_edges, count_edges): (u64, EdgeGenerator, fn(u64) -> u64) =
            match topology {
                "path" => (1, generate::generate_path, |n| n - 1),
                "star" => (1, generate::generate_star, |n| n - 1),
                "ring" | "directed-ring" => (2, generate::generate_ring, |n| n),
                "complete" => (1, generate::generate_complete, count_pairs),
                "grid" => return self.add_grids(graph_spec, size),
                "all" => {
                    let count_subsets =
                        |n| 1_u64.checked_shl(count_pairs(n).min(64) as u32).unwrap_or(u64::MAX);
                    return self.add_enumeration(
                        graph_spec,
                        size,
                        count_subsets,
                        generate::enumerate_connected_graphs,
                    );
                }
                "trees" => {
                    let count_trees = |n: u64| n.saturating_pow((n - 2).min(64) as u32);
                    return self.add_enumeration(
                        graph_spec,
                        size,
                        count_trees,
                        generate::enumerate_trees,
                    );
                }
                _ => return self.add_random(graph_spec, topology, size),
            };
        let sizes = parse_range(graph_spec, size, min_size)?;
        sizes
            .clone()
            .try_for_each(|n| self.size_counter.add_graphs(graph_spec, 1, n, count_edges(n)))?;
        for n in sizes.map(|n| n as u32) {
            let name = format!("{topology}:{n}");
            let mut graph = generate::build_graph(name, n, generate_edges(n), &mut self.meter)?;
            if topology == "directed-ring" {
                let arcs = (1..=n).map(|u| ((u, u % n + 1), EdgeDirection::Forward));
                graph.orient_edges(arcs, &mut self.meter)?;
            }
            self.graphs.push(graph);
        }
        Ok(())
    }

    fn add_grids(&mut self, graph_spec: &str, size: &str) -> Result<(), Diagnostic> {
        let (rows, columns) = size.split_once(['x', 'X', '×']).ok_or_else(|| {
            create_graph_spec_error(graph_spec, "a grid has rows and columns, as in `grid:2x3`")
        })?;
        let grids = parse_range(graph_spec, rows, 1)?
            .cartesian_product(parse_range(graph_spec, columns, 1)?);
        for n in grids.clone().map(|(rows, columns)| rows.saturating_mul(columns)) {
            self.size_counter.add_graphs(graph_spec, 1, n, n.saturating_mul(2))?;
        }
        for (rows, columns) in grids.map(|(rows, columns)| (rows as u32, columns as u32)) {
            let (name, edges) =
                (format!("grid:{rows}x{columns}"), generate::generate_grid(rows, columns));
            self.graphs.push(generate::build_graph(name, rows * columns, edges, &mut self.meter)?);
        }
        Ok(())
    }

    /// Adds `all:N` or `trees:N`. `count_graphs` returns an upper bound on the graph count of a
    /// size.
    fn add_enumeration(
        &mut self,
        graph_spec: &str,
        size: &str,
        count_graphs: impl Fn(u64) -> u64,
        generate_graphs: fn(u32, &mut BudgetMeter) -> Result<Vec<Graph>, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let requested_sizes = parse_range(graph_spec, size, 2)?;
        let sizes = if size.contains("..") { requested_sizes } else { 2..=*requested_sizes.end() };
        sizes
            .clone()
            .try_for_each(|n| self.size_counter.add_graphs(graph_spec, count_graphs(n), n, n))
            .map_err(|error| {
                error.with_help(
                    "the largest are `all:6` and `trees:8`; `any` proves a claim for every graph",
                )
            })?;
        for n in sizes {
            self.graphs.extend(generate_graphs(n as u32, &mut self.meter)?);
        }
        Ok(())
    }

    /// Adds `random-tree:N@SEED` or `random:N+EXTRA@SEED`.
    fn add_random(
        &mut self,
        graph_spec: &str,
        topology: &str,
        size: &str,
    ) -> Result<(), Diagnostic> {
        let (size, seed) = size.split_once('@').unwrap_or((size, "1"));
        let (size, extra) = match size.split_once('+') {
            Some((size, extra)) if topology == "random" => {
                (size, Some(parse_number(graph_spec, extra)?))
            }
            _ => (size, (topology == "random-tree").then_some(0)),
        };
        // All sizes are checked against the limits before any graph is generated.
        let mut parameters = Vec::new();
        for (n, seed) in
            parse_range(graph_spec, size, 1)?.cartesian_product(parse_range(graph_spec, seed, 0)?)
        {
            let max_extra_count = (n - 1).saturating_mul(n.saturating_sub(2)) / 2;
            let extra = extra.unwrap_or(n.min(max_extra_count));
            if extra > max_extra_count {
                return Err(create_graph_spec_error(
                    graph_spec,
                    format!("a tree of {n} processes admits at most {max_extra_count} extra edges"),
                ));
            }
            self.size_counter.add_graphs(graph_spec, 1, n, n.saturating_add(extra))?;
            parameters.push((n as u32, extra as usize, seed));
        }
        for (n, extra, seed) in parameters {
            let extra_suffix =
                if topology == "random" { format!("+{extra}") } else { String::new() };
            let name = format!("{topology}:{n}{extra_suffix}@{seed}");
            self.graphs.push(generate::generate_random(name, n, extra, seed, &mut self.meter)?);
        }
        Ok(())
    }

    fn add_edge_list(&mut self, graph_spec: &str) -> Result<(), Diagnostic> {
        let parse_edge = |text: &str| {
            let endpoints =
                text.split(if text.contains("->") { "->" } else { "-" }).collect_tuple();
            let (u, v) = endpoints.ok_or_else(|| {
                create_graph_spec_error(graph_spec, format!("`{text}` is not `U-V` or `U->V`"))
            })?;
            match (parse_number(graph_spec, u)?, parse_number(graph_spec, v)?) {
                (0, _) | (_, 0) => {
                    Err(create_graph_spec_error(graph_spec, "processes are numbered from 1"))
                }
                (u, v) if u == v => Err(create_graph_spec_error(
                    graph_spec,
                    format!("process {u} is its own neighbour"),
                )),
                edge => Ok(edge),
            }
        };
        let edges: Vec<_> = graph_spec.split_terminator(',').map(parse_edge).try_collect()?;
        let size = edges.iter().map(|&(u, v)| u.max(v)).max().unwrap_or(1);
        self.size_counter.add_graphs(graph_spec, 1, size, edges.len() as u64)?;
        let edges = edges.into_iter().map(|(u, v)| (u as u32, v as u32)).collect_vec();
        let mut graph =
            Graph::build_metered(graph_spec.into(), size as u32, &edges, &mut self.meter)?;
        let directions =
            graph_spec.split(',').map(|text| EdgeDirection::from_is_directed(text.contains("->")));
        graph.orient_edges(edges.iter().copied().zip(directions), &mut self.meter)?;
        self.push_user_graph(graph);
        Ok(())
    }

    /// Adds a graph whose edges the user listed, with a note if it is disconnected.
    pub(crate) fn push_user_graph(&mut self, graph: Graph) {
        if !graph.is_connected() {
            let isolated = graph.processes().find(|&u| graph.neighbours(u).is_empty());
            let isolated_detail =
                isolated.map(|u| format!(": process {u} has no edge")).unwrap_or_default();
            self.notes.push(format!("{} is not connected{isolated_detail}", graph.name));
        }
        self.graphs.push(graph);
    }
}

impl Graph {
    /// Returns the topology in the graph's name, such as `ring` for `ring:3`. Returns `None` for
    /// a graph that is named by an edge list or a file.
    pub fn get_topology_name(&self) -> Option<&'static str> {
        let (prefix, _) = self.name.split_once(':')?;
        TOPOLOGY_NAMES.into_iter().find(|&topology| topology == prefix)
    }
}

/// Parses a graph spec that denotes exactly one graph.
impl FromStr for Graph {
    type Err = Diagnostic;

    fn from_str(graph_spec: &str) -> Result<Self, Diagnostic> {
        GraphFamily::parse([graph_spec], Path::new(""), &Budget::default())?.into_single_graph()
    }
}

fn create_graph_spec_error(graph_spec: &str, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("`{graph_spec}` is not a graph: {cause}"))
}

fn parse_number(graph_spec: &str, text: &str) -> Result<u64, Diagnostic> {
    text.trim().parse().map_err(|error: std::num::ParseIntError| match error.kind() {
        std::num::IntErrorKind::PosOverflow => {
            create_graph_spec_error(graph_spec, format!("{text} is too large"))
        }
        std::num::IntErrorKind::Empty => create_graph_spec_error(graph_spec, "a number is missing"),
        _ => create_graph_spec_error(graph_spec, format!("`{text}` is not a whole number")),
    })
}

/// Parses `N` or the inclusive range `LOW..HIGH`. Fails for a bound below `min_value`.
fn parse_range(
    graph_spec: &str,
    text: &str,
    min_value: u64,
) -> Result<RangeInclusive<u64>, Diagnostic> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    match (parse_number(graph_spec, low)?, parse_number(graph_spec, high)?) {
        (low, _) if low < min_value => {
            Err(create_graph_spec_error(graph_spec, format!("the minimum size is {min_value}")))
        }
        (low, high) if low > high => {
            Err(create_graph_spec_error(graph_spec, format!("the range {text} is empty")))
        }
        (low, high) => Ok(low..=high),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use stabcheck_budget::Limits;
    use stabcheck_source::Severity;

    use super::*;

    fn parse_graphs(graph_spec: &str) -> Vec<Graph> {
        GraphFamily::parse([graph_spec], Path::new(""), &Budget::default()).unwrap().graphs
    }

    #[test]
    fn topologies_have_expected_edges() {
        for (graph_spec, edges) in [
            ("path:1", ""),
            ("path:3", "1-2,2-3"),
            ("ring:2", "1-2"),
            ("ring:4", "1-2,1-4,2-3,3-4"),
            ("star:4", "1-2,1-3,1-4"),
            ("complete:3", "1-2,1-3,2-3"),
            ("grid:2x3", "1-2,1-4,2-3,2-5,3-6,4-5,5-6"),
            ("grid:3x1", "1-2,2-3"),
            ("3-1, 2-1,1-2", "1-2,1-3"),
            ("random-tree:1", ""),
            ("random:3", "1-2,1-3,2-3"),
        ] {
            assert_eq!(
                graph_spec.parse::<Graph>().unwrap().format_edge_list(),
                edges,
                "{graph_spec}"
            );
        }
    }

    #[test]
    fn arrows_select_in_and_out_neighbours() {
        let graph: Graph = "1->2, 3->2, 2-4, 2->5, 5->2, 2->6".parse().unwrap();
        let centre = crate::ProcessId(2);
        assert_eq!(graph.neighbours(centre).iter().join(","), "1,3,4,5,6");
        assert_eq!(graph.in_neighbours(centre).join(","), "1,3,4,5");
        assert_eq!(graph.out_neighbours(centre).join(","), "4,5,6");
        let rings = parse_graphs("directed-ring:2..3");
        assert!(rings.iter().map(Graph::format_directed_edges).eq(["", "1->2,2->3,3->1"]));
    }

    #[test]
    fn family_members_are_distinct_and_names_round_trip() {
        for (graph_spec, count) in
            [("all:5", 771), ("all:4..4", 38), ("trees:6", 1441), ("ring:3..9", 7)]
        {
            let graphs = parse_graphs(graph_spec);
            assert_eq!(
                graphs.iter().map(Graph::format_edge_list).unique().count(),
                count,
                "{graph_spec}"
            );
            assert_eq!(graphs.len(), count, "{graph_spec}");
            for graph in graphs {
                assert!(graph.is_connected());
                assert_eq!(graph.name.parse::<Graph>().unwrap(), graph);
            }
        }
        let names = parse_graphs("all:3").into_iter().map(|graph| graph.name).collect_vec();
        assert_eq!(names, ["path:2", "star:3", "path:3", "1-3,2-3", "ring:3"]);
    }

    #[test]
    fn only_named_topologies_have_topology_name() {
        assert_eq!(parse_graphs("random-tree:4")[0].get_topology_name(), Some("random-tree"));
        assert_eq!(parse_graphs("1-2")[0].get_topology_name(), None);
        assert_eq!(Graph::new("C:/net.dot", 1, []).get_topology_name(), None);
    }

    #[test]
    fn skipped_process_id_is_isolated() {
        let family = GraphFamily::parse(["1-3,1-4"], Path::new(""), &Budget::default()).unwrap();
        assert_eq!(family.notes, ["1-3,1-4 is not connected: process 2 has no edge"]);
        assert_eq!(family.graphs[0].process_count(), 4);
    }

    #[test]
    fn random_graphs_are_connected_and_determined_by_seed() {
        for (graph_spec, edges) in [("random-tree:500@1..9", 499), ("random:50+30@1..9", 79)] {
            let graphs = parse_graphs(graph_spec);
            assert_eq!(graphs.iter().map(Graph::format_edge_list).unique().count(), 9);
            for graph in graphs {
                assert!(graph.is_connected());
                assert_eq!(graph.edges().count(), edges);
                assert_eq!(graph.name.parse::<Graph>().unwrap(), graph);
            }
        }
    }

    #[test]
    fn removes_graphs_that_two_forms_share() {
        let graph_specs = ["ring:3..4", "all:3", "ring:4"];
        let graphs =
            GraphFamily::parse(graph_specs, Path::new(""), &Budget::default()).unwrap().graphs;
        let names = graphs.iter().map(|graph| &graph.name).collect_vec();
        assert_eq!(names, ["ring:3", "ring:4", "path:2", "star:3", "path:3", "1-3,2-3"]);
    }

    #[test]
    fn generation_stops_at_timeout_and_memory_limit() {
        let time_limit = Limits { timeout: Some(Duration::from_millis(2)), memory: None };
        let memory_limit = Limits { timeout: None, memory: Some(2 << 20) };
        for graph_spec in [
            "trees:8",
            "all:6",
            "complete:6000",
            "ring:3..2500",
            "grid:2000x2000",
            "random:6000+17000000",
            "random-tree:9@1..300000",
            "1-4000000,2-3",
        ] {
            for (limits, cause) in [(time_limit, "time"), (memory_limit, "memory")] {
                let error = GraphFamily::parse([graph_spec], Path::new(""), &Budget::new(limits))
                    .unwrap_err();
                assert_eq!(error.severity, Severity::Undecided, "{graph_spec}");
                assert!(error.message.contains(cause), "{graph_spec}: {}", error.message);
            }
        }
    }

    #[test]
    fn invalid_graph_spec_error_names_cause() {
        for (graph_spec, cause) in [
            ("ring:1000000000", "the limit is 4000000 processes"),
            ("ring:3..99999999999", "the limit is 4000000 processes"),
            ("complete:100000", "the limit is 20000000 edges"),
            ("grid:99999999999x99999999999", "too large"),
            ("path:99999999999999999999", "too large"),
            ("all:12", "the limit is 300000 graphs"),
            ("trees:9", "the limit is 300000 graphs"),
            ("all:1", "minimum size is 2"),
            ("path:0", "minimum size is 1"),
            ("path:", "a number is missing"),
            ("path:-1", "not a whole number"),
            ("ring:5..3", "is empty"),
            ("grid:3", "rows and columns"),
            ("random:4+9", "at most 3 extra edges"),
            ("1-1", "its own neighbour"),
            ("0-1", "numbered from 1"),
            ("1-99999999", "too large"),
            ("1-2-3", "is not `U-V`"),
            ("1->2->3", "is not `U-V` or `U->V`"),
            ("ring:3@ids=1,2,2", "a permutation of 1 to 3"),
            ("ring:3..4@ids=1,2,3", "`ring:3..4` is a family"),
            ("rign:3", "neither a graph nor a file"),
            ("", "neither a graph nor a file"),
            ("all:3", "was given 5"),
            ("any", "`check` only"),
        ] {
            let message = graph_spec.parse::<Graph>().unwrap_err().message;
            assert!(message.contains(cause), "{graph_spec}: {message}");
        }
    }
}
