//! A graph of processes numbered `1..=n`.

use std::collections::VecDeque;
use std::convert::Infallible;

use itertools::Itertools;
use stabcheck_source::Diagnostic;

use crate::AttributeTable;
use crate::meter::BudgetMeter;

/// A process, numbered from 1 as the user numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcessId(pub u32);

impl ProcessId {
    /// Returns the zero-based index of the process.
    pub fn index(self) -> usize {
        self.0 as usize - 1
    }
}

impl std::fmt::Display for ProcessId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// A simple graph of processes, with optional attributes. Adjacency is symmetric, whatever the
/// directions of the edges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    /// The display name, such as `path:3` or `1-2,1-3`.
    pub name: String,
    /// The process attributes from a graph file, such as `root=true`, which initialize inputs.
    pub process_attributes: AttributeTable<ProcessId>,
    /// The link attributes from a graph file, stored for both directions of an edge.
    pub link_attributes: AttributeTable<(ProcessId, ProcessId)>,
    /// See [`directed_edges`](Self::directed_edges).
    pub(crate) directed_edges: Vec<(ProcessId, ProcessId)>,
    /// Compressed sparse rows: process `u` has the neighbours `targets[offsets[u - 1]..offsets[u]]`.
    offsets: Vec<usize>,
    targets: Vec<ProcessId>,
}

impl Graph {
    /// Creates a graph from `edges`, each of which joins two distinct processes in
    /// `1..=process_count`. An edge may occur more than once, and in either direction.
    pub fn new(
        name: impl Into<String>,
        process_count: u32,
        edges: impl IntoIterator<Item = (u32, u32)>,
    ) -> Self {
        let edges = edges.into_iter().collect_vec();
        let Ok(graph) =
            Self::from_edges(name.into(), process_count, &edges, |_| Ok::<_, Infallible>(()));
        graph
    }

    /// Like [`new`](Self::new), but charges the time and the memory to `meter`.
    pub(crate) fn build_metered(
        name: String,
        size: u32,
        edges: &[(u32, u32)],
        meter: &mut BudgetMeter,
    ) -> Result<Self, Diagnostic> {
        // The vector of graphs may have twice the capacity that it uses.
        let fixed_bytes = 2 * size_of::<Self>() + name.len();
        let offset_bytes = size as usize * size_of::<usize>();
        meter.reserve_bytes(fixed_bytes + offset_bytes + size_of_val(edges))?;
        Self::from_edges(name, size, edges, |step_count| meter.count_steps(step_count))
    }

    fn from_edges<Error>(
        name: String,
        size: u32,
        edges: &[(u32, u32)],
        mut count_steps: impl FnMut(usize) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let size = size as usize;
        let mut offsets = vec![0; size + 1];
        for &(u, v) in edges {
            count_steps(1)?;
            offsets[ProcessId(u).index()] += 1;
            offsets[ProcessId(v).index()] += 1;
        }
        for index in 0..size {
            offsets[index + 1] += offsets[index];
        }
        // Each offset is now the end of its row. Filling the row moves it to the start.
        let mut targets = vec![ProcessId(0); 2 * edges.len()];
        for &(u, v) in edges.iter().rev() {
            count_steps(1)?;
            for (source, target) in [(u, v), (v, u)] {
                let offset = &mut offsets[ProcessId(source).index()];
                *offset -= 1;
                targets[*offset] = ProcessId(target);
            }
        }
        let mut link_count = 0;
        for index in 0..size {
            let row = offsets[index]..offsets[index + 1];
            count_steps(1 + row.len())?;
            targets[row.clone()].sort_unstable();
            offsets[index] = link_count;
            let mut previous = None;
            for position in row {
                let target = targets[position];
                if previous.replace(target) != Some(target) {
                    targets[link_count] = target;
                    link_count += 1;
                }
            }
        }
        offsets[size] = link_count;
        targets.truncate(link_count);
        let (process_attributes, link_attributes, directed_edges) = Default::default();
        Ok(Self { name, process_attributes, link_attributes, directed_edges, offsets, targets })
    }

    /// Returns the number of processes.
    pub fn process_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Returns every process, in ascending order.
    pub fn processes(&self) -> impl Iterator<Item = ProcessId> + Clone + use<> {
        (1..).map(ProcessId).take(self.process_count())
    }

    /// Returns the neighbours of `process`, in ascending order.
    pub fn neighbours(&self, process: ProcessId) -> &[ProcessId] {
        &self.targets[self.offsets[process.index()]..self.offsets[process.index() + 1]]
    }

    /// Whether `u` and `v` are neighbours.
    pub fn are_adjacent(&self, u: ProcessId, v: ProcessId) -> bool {
        self.neighbours(u).binary_search(&v).is_ok()
    }

    /// Returns every ordered pair of neighbours, in ascending order.
    pub fn links(&self) -> impl Iterator<Item = (ProcessId, ProcessId)> {
        self.processes().flat_map(|u| self.neighbours(u).iter().map(move |&v| (u, v)))
    }

    /// Returns the number of [links](Self::links).
    pub fn link_count(&self) -> usize {
        self.targets.len()
    }

    /// Returns the index of `(u, v)` in [`links`](Self::links). `u` and `v` must be adjacent.
    pub(crate) fn get_link_index(&self, u: ProcessId, v: ProcessId) -> usize {
        self.offsets[u.index()] + self.neighbours(u).partition_point(|&other| other < v)
    }

    /// Returns every pair of neighbours `(u, v)` with `u < v`, in ascending order.
    pub fn edges(&self) -> impl Iterator<Item = (ProcessId, ProcessId)> {
        self.links().filter(|(u, v)| u < v)
    }

    /// Formats the edges without their directions as a graph spec, such as `1-2,1-3`.
    pub fn format_edge_list(&self) -> String {
        self.edges().format_with(",", |(u, v), write| write(&format_args!("{u}-{v}"))).to_string()
    }

    /// Whether there is a path between every two processes.
    pub fn is_connected(&self) -> bool {
        self.compute_distances(ProcessId(1)).iter().all(Option::is_some)
    }

    /// Returns the distance from `source` to each process by breadth-first search, or `None` for an
    /// unreachable process.
    pub fn compute_distances(&self, source: ProcessId) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.process_count()];
        distances[source.index()] = Some(0);
        let mut queue = VecDeque::from([(source, 0)]);
        while let Some((u, distance)) = queue.pop_front() {
            for &v in self.neighbours(u) {
                if distances[v.index()].is_none() {
                    distances[v.index()] = Some(distance + 1);
                    queue.push_back((v, distance + 1));
                }
            }
        }
        distances
    }
}
