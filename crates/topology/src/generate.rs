//! Generates the named topologies, random graphs, and all labelled graphs of a size.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_source::Diagnostic;

use crate::meter::BudgetMeter;
use crate::{Graph, ProcessId};

/// An edge, with its smaller endpoint first.
type Edge = (u32, u32);
/// The edges of a topology, generated lazily.
pub(crate) type EdgeIterator = Box<dyn Iterator<Item = Edge>>;
/// Generates the edges of a topology from its process count.
pub(crate) type EdgeGenerator = fn(u32) -> EdgeIterator;

pub(crate) fn generate_path(n: u32) -> EdgeIterator {
    Box::new((1..=n).tuple_windows())
}

pub(crate) fn generate_ring(n: u32) -> EdgeIterator {
    Box::new(generate_path(n).chain((n > 2).then_some((1, n))))
}

pub(crate) fn generate_star(n: u32) -> EdgeIterator {
    Box::new((2..=n).map(|leaf| (1, leaf)))
}

pub(crate) fn generate_complete(n: u32) -> EdgeIterator {
    Box::new((1..n).flat_map(move |u| (u + 1..=n).map(move |v| (u, v))))
}

pub(crate) fn generate_grid(rows: u32, columns: u32) -> EdgeIterator {
    let n = rows * columns;
    let horizontal_edges = (1..=n).filter(move |u| u % columns != 0).map(|u| (u, u + 1));
    Box::new(horizontal_edges.chain((1..=n - columns).map(move |u| (u, u + columns))))
}

/// Builds the graph of `size` processes from `edges`, charging `meter`.
pub(crate) fn build_graph(
    name: String,
    size: u32,
    edges: EdgeIterator,
    meter: &mut BudgetMeter,
) -> Result<Graph, Diagnostic> {
    let mut scope = meter.create_scope();
    let edges: Vec<_> =
        edges.map(|edge| scope.reserve_bytes(size_of::<Edge>()).map(|()| edge)).try_collect()?;
    Graph::build_metered(name, size, &edges, meter)
}

/// Returns a uniformly random labelled tree of `n` processes plus `extra_edge_count` random edges.
/// The total must not exceed the edge count of the complete graph.
pub(crate) fn generate_random(
    name: String,
    n: u32,
    extra_edge_count: usize,
    seed: u64,
    meter: &mut BudgetMeter,
) -> Result<Graph, Diagnostic> {
    let edge_count = n as usize - 1 + extra_edge_count;
    let mut scope = meter.create_scope();
    // The edge list, the hash set and the Prüfer sequence.
    scope.reserve_bytes(edge_count * 4 * size_of::<Edge>())?;
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut edges =
        decode_prufer_sequence(n, &(2..n).map(|_| rng.u32(1..=n)).collect_vec(), &mut scope)?;
    let mut present = FxHashSet::default();
    if extra_edge_count > 0 {
        present.reserve(edge_count);
        for &edge in &edges {
            scope.count_steps(1)?;
            present.insert(edge);
        }
    }
    while edges.len() < edge_count {
        scope.count_steps(1)?;
        let (u, v) = (rng.u32(1..=n), rng.u32(1..=n));
        let edge = (u.min(v), u.max(v));
        if u != v && present.insert(edge) {
            edges.push(edge);
        }
    }
    Graph::build_metered(name, n, &edges, meter)
}

/// Every connected labelled graph of `2 <= n <= 8` processes, sparsest first.
pub(crate) fn enumerate_connected_graphs(
    n: u32,
    meter: &mut BudgetMeter,
) -> Result<Vec<Graph>, Diagnostic> {
    let mut graphs = build_from_masks(n, (0..1 << (n * (n - 1) / 2)).collect(), meter)?;
    graphs.retain(Graph::is_connected);
    Ok(graphs)
}

/// Every labelled tree of `2 <= n <= 8` processes.
pub(crate) fn enumerate_trees(n: u32, meter: &mut BudgetMeter) -> Result<Vec<Graph>, Diagnostic> {
    let mut masks = Vec::new();
    for sequence in (2..n).map(|_| 1..=n).multi_cartesian_product() {
        masks.push(encode_mask(n, decode_prufer_sequence(n, &sequence, meter)?));
    }
    build_from_masks(n, masks, meter)
}

/// Returns a mask with one bit for each edge of the complete graph of `n` processes. The first edge
/// is the most significant bit.
fn encode_mask(n: u32, edges: impl IntoIterator<Item = Edge>) -> u32 {
    edges.into_iter().map(|(u, v)| 1 << ((n - u) * (n - u - 1) / 2 + n - v)).sum()
}

/// Returns the graphs of `masks`, ordered by edge count and then by edge list. Each name parses to
/// the same graph: it is a named topology if one matches, and otherwise the edge list.
fn build_from_masks(
    n: u32,
    mut masks: Vec<u32>,
    meter: &mut BudgetMeter,
) -> Result<Vec<Graph>, Diagnostic> {
    masks.sort_unstable_by_key(|&mask| (mask.count_ones(), Reverse(mask)));
    let topologies: [(&str, EdgeGenerator); 4] = [
        ("path", generate_path),
        ("ring", generate_ring),
        ("star", generate_star),
        ("complete", generate_complete),
    ];
    let topologies =
        topologies.map(|(topology, generate_edges)| (topology, encode_mask(n, generate_edges(n))));
    let candidates =
        generate_complete(n).map(|(u, v)| (encode_mask(n, [(u, v)]), (u, v), format!(",{u}-{v}")));
    let candidates = candidates.collect_vec();
    let (mut edges, mut edge_list) = (Vec::new(), String::new());
    let build_from_mask = |mask: u32| {
        edges.clear();
        edge_list.clear();
        for (_, edge, text) in candidates.iter().filter(|(bit, ..)| mask & bit != 0) {
            edges.push(*edge);
            edge_list += text;
        }
        let name = match topologies.iter().find(|(_, topology_mask)| *topology_mask == mask) {
            Some((topology, _)) => format!("{topology}:{n}"),
            None => edge_list.trim_start_matches(',').to_owned(),
        };
        Graph::build_metered(name, n, &edges, meter)
    };
    masks.into_iter().map(build_from_mask).collect()
}

/// Returns the edges of the tree with the Prüfer sequence `sequence`, in linear time.
fn decode_prufer_sequence(
    n: u32,
    sequence: &[u32],
    meter: &mut BudgetMeter,
) -> Result<Vec<Edge>, Diagnostic> {
    let to_index = |u| ProcessId(u).index();
    let mut child_counts = vec![0; n as usize];
    for &parent in sequence {
        child_counts[to_index(parent)] += 1;
    }
    let mut unscanned = 1..=n;
    let mut pending_leaf = None;
    let mut edges = Vec::with_capacity(n as usize);
    for &parent in sequence.iter().chain((n > 1).then_some(&n)) {
        meter.count_steps(1)?;
        let leaf =
            pending_leaf.take().or_else(|| unscanned.find(|&u| child_counts[to_index(u)] == 0));
        let leaf = leaf.expect("every tree has a leaf");
        edges.push((leaf.min(parent), leaf.max(parent)));
        child_counts[to_index(parent)] -= 1;
        // A new leaf that the scan has already passed is the minimum leaf.
        pending_leaf =
            (child_counts[to_index(parent)] == 0 && !unscanned.contains(&parent)).then_some(parent);
    }
    Ok(edges)
}
