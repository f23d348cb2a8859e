//! The minimum and maximum cycle mean of an action's occurrences, by Howard's policy iteration
//! (Cochet-Terrasson et al., "Numerical Computation of Spectral Elements in Max-Plus Algebra",
//! 1998).
//!
//! A policy selects one outgoing edge per node, so each node leads to one cycle. A node switches to
//! an edge that leads to a cycle with a greater mean, or with an equal mean and a greater bias.
//! When no node can switch, the policy contains a cycle of maximum mean. The arithmetic is exact.

use itertools::Itertools;
use num_rational::Rational64;
use stabcheck_engine::{Buffer, EngineResult, Space};
use stabcheck_explicit::GraphSpace;
use stabcheck_model::{ActionSet, Expr, TransitionFilter};
use stabcheck_results::CostRange;

/// Returns the range of steps per occurrence of `actions` over the cycles of `graph`, or `None` if
/// no cycle takes one of `actions`.
pub fn compute_steps_per_action(
    graph: &GraphSpace,
    actions: &ActionSet,
) -> EngineResult<Option<CostRange>> {
    let (all, labels) = (graph.evaluate_predicate(&Expr::from_bool(true))?, graph.labels());
    let node_count = graph.node_count();
    let _memory = graph.budget().reserve(8 * node_count as u64)?;
    let live_nodes =
        graph.iter_nodes(&graph.trim_sinks(&TransitionFilter::all(), &all)?).collect_vec();
    let count_occurrences =
        |label| labels.iter_actions(label).filter(|&action| actions.contains(action)).count();
    let compute_signed_max_mean = |sign: i64| {
        let weights = (0..labels.count_labels() as u32)
            .map(|label| sign * count_occurrences(label) as i64)
            .collect();
        HowardPolicy::new(graph, node_count, &live_nodes, weights)?.compute_max_mean()
    };
    // Converts occurrences per step to steps per occurrence.
    let invert_mean = |mean: Option<Rational64>| {
        mean.filter(|mean| *mean.numer() != 0)
            .map(|mean| Rational64::new(*mean.denom(), mean.numer().abs()))
    };
    let Some(min) = invert_mean(compute_signed_max_mean(1)?) else { return Ok(None) };
    Ok(Some(CostRange { min, max: invert_mean(compute_signed_max_mean(-1)?) }))
}

/// The cycle number of a node from which no infinite path starts.
const NO_CYCLE: u32 = 0;
/// The cycle number of a node that the policy evaluation has not visited.
const UNVISITED: u32 = u32::MAX;
/// The cycle number of a node on the path that the policy evaluation is following.
const ON_PATH: u32 = u32::MAX - 1;

struct HowardPolicy<'a> {
    graph: &'a GraphSpace,
    /// The nodes from which an infinite path starts.
    nodes: &'a [u32],
    /// The weight of each edge label.
    weights: Vec<i64>,
    /// For each node, the target and the label of its selected edge.
    edges: Buffer<[u32; 2]>,
    /// For each node, the number of the cycle that it leads to, starting at 1.
    cycles: Buffer<u32>,
    /// For each node, the sum of (weight - mean) along the path to the minimum node of its cycle,
    /// multiplied by the denominator of the mean.
    biases: Buffer<i64>,
    /// The mean weight of each cycle, at its number minus 1.
    means: Vec<Rational64>,
}

/// Compares two pairs of a cycle mean and a bias lexicographically. It multiplies by the
/// denominators, because the `Ord` of `Rational64` divides, which is slow in the loop over edges.
fn is_greater_value(left: (Rational64, i64), right: (Rational64, i64)) -> bool {
    let scale_mean = |mean: Rational64, other: Rational64| {
        i128::from(*mean.numer()) * i128::from(*other.denom())
    };
    (scale_mean(left.0, right.0), left.1) > (scale_mean(right.0, left.0), right.1)
}

impl<'a> HowardPolicy<'a> {
    fn new(
        graph: &'a GraphSpace,
        node_count: usize,
        nodes: &'a [u32],
        weights: Vec<i64>,
    ) -> EngineResult<Self> {
        let budget = graph.budget();
        let (mut edges, mut cycles) =
            (Buffer::zeroed(node_count, budget)?, Buffer::zeroed(node_count, budget)?);
        nodes.iter().for_each(|&node| cycles[node as usize] = UNVISITED);
        for &node in nodes {
            let live = graph.iter_edges(node).filter(|edge| cycles[edge[0] as usize] != NO_CYCLE);
            let heaviest = live.max_by_key(|edge| weights[edge[1] as usize]);
            edges[node as usize] = heaviest.expect("a live node has a live successor");
        }
        let biases = Buffer::zeroed(node_count, budget)?;
        Ok(Self { graph, nodes, weights, edges, cycles, biases, means: Vec::new() })
    }

    /// Returns the maximum mean weight of a cycle, or `None` if the graph is acyclic.
    fn compute_max_mean(mut self) -> EngineResult<Option<Rational64>> {
        loop {
            self.evaluate_policy();
            self.graph.budget().record_progress(|progress| progress.passes += 1);
            if !self.improve_policy()? {
                return Ok(self.means.into_iter().max());
            }
        }
    }

    /// Returns the cycle mean and the bias of a node that selects this edge.
    fn compute_edge_value(&self, [target, label]: [u32; 2]) -> (Rational64, i64) {
        let mean = self.means[self.cycles[target as usize] as usize - 1];
        let excess = self.weights[label as usize] * mean.denom() - mean.numer();
        (mean, self.biases[target as usize] + excess)
    }

    fn evaluate_policy(&mut self) {
        self.means.clear();
        self.nodes.iter().for_each(|&node| self.cycles[node as usize] = UNVISITED);
        let mut path = Vec::new();
        for &first in self.nodes {
            let mut node = first as usize;
            while self.cycles[node] == UNVISITED {
                self.cycles[node] = ON_PATH;
                path.push(node as u32);
                node = self.edges[node][0] as usize;
            }
            if self.cycles[node] == ON_PATH {
                let entry = path
                    .iter()
                    .rposition(|&path_node| path_node as usize == node)
                    .expect("a node marked `ON_PATH` is in `path`");
                let cycle = &mut path[entry..];
                let get_weight = |&node: &u32| self.weights[self.edges[node as usize][1] as usize];
                self.means
                    .push(Rational64::new(cycle.iter().map(get_weight).sum(), cycle.len() as i64));
                // An unchanged cycle must keep its biases, or the iteration may not terminate.
                cycle.rotate_left(cycle.iter().position_min().expect("a cycle has a node"));
                let min_node = path.remove(entry) as usize;
                (self.cycles[min_node], self.biases[min_node]) = (self.means.len() as u32, 0);
            }
            for node in path.drain(..).rev().map(|node| node as usize) {
                let edge = self.edges[node];
                (self.cycles[node], self.biases[node]) =
                    (self.cycles[edge[0] as usize], self.compute_edge_value(edge).1);
            }
        }
    }

    /// Selects the best edge of each node. Returns whether any selection has changed.
    fn improve_policy(&mut self) -> EngineResult<bool> {
        let mut has_switched = false;
        for nodes in self.nodes.chunks(1 << 14) {
            self.graph.budget().check()?;
            for &node in nodes {
                let mut best_value = self.compute_edge_value(self.edges[node as usize]);
                for edge in self.graph.iter_edges(node) {
                    if self.cycles[edge[0] as usize] != NO_CYCLE
                        && is_greater_value(self.compute_edge_value(edge), best_value)
                    {
                        (best_value, self.edges[node as usize], has_switched) =
                            (self.compute_edge_value(edge), edge, true);
                    }
                }
            }
        }
        Ok(has_switched)
    }
}
