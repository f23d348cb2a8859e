//! Worst-case rounds and moves on an explicit graph, by dynamic programming in topological order.

mod antichain;

pub use antichain::count_max_rounds;
use stabcheck_engine::{EngineResult, StateSet};
use stabcheck_explicit::{BudgetedVec, GraphSpace};

/// The number of nodes between two checks of the budget.
const POLL_INTERVAL: usize = 1 << 12;

/// Returns the maximum number of moves on a path that stays in `within` until its last step.
/// `within` must have no cycle.
pub fn count_max_moves(graph: &GraphSpace, within: &StateSet) -> EngineResult<u64> {
    let (labels, order) = (graph.labels(), NodeOrder::new(graph, within)?);
    let weights =
        (0..labels.count_labels() as u32).map(|label| labels.iter_actions(label).count() as u64);
    let weights: Vec<_> = weights.collect();
    let mut max_moves = BudgetedVec::<u64>::zeroed(graph.node_count(), graph.budget())?;
    for nodes in order.postorder.chunks(POLL_INTERVAL) {
        graph.budget().check()?;
        for &node in nodes {
            let moves = graph
                .iter_edges(node)
                .map(|[target, label]| weights[label as usize] + max_moves[target as usize]);
            max_moves[node as usize] = moves.max().unwrap_or(0);
        }
    }
    Ok(max_moves.iter().copied().max().unwrap_or(0))
}

/// A depth-first search of the subgraph on some nodes.
struct NodeOrder {
    /// Each node follows its successors, except those with which it shares a cycle.
    postorder: BudgetedVec<u32>,
    has_cycle: bool,
}

impl NodeOrder {
    fn new(graph: &GraphSpace, within: &StateSet) -> EngineResult<Self> {
        // The status 0 is that of a node that is finished, or outside `within`.
        const UNVISITED: u8 = 1;
        const ACTIVE: u8 = 2;
        let budget = graph.budget();
        let mut statuses = BudgetedVec::<u8>::zeroed(graph.node_count(), budget)?;
        graph.iter_nodes(within).for_each(|node| statuses[node as usize] = UNVISITED);
        let mut order = Self { postorder: BudgetedVec::default(), has_cycle: false };
        // Each entry is a node and the number of its edges that have been followed.
        let mut stack = BudgetedVec::<[u32; 2]>::default();
        for root in graph.iter_nodes(within) {
            if statuses[root as usize] == UNVISITED {
                stack.push([root, 0], budget)?;
            }
            while let Some([node, edge_count]) = stack.pop() {
                statuses[node as usize] = ACTIVE;
                let mut edges = (1..).zip(graph.iter_edges(node)).skip(edge_count as usize);
                let unvisited = edges.find(|&(_, [target, _])| {
                    order.has_cycle |= statuses[target as usize] == ACTIVE;
                    statuses[target as usize] == UNVISITED
                });
                if let Some((edge_count, [target, _])) = unvisited {
                    stack.extend_from_slice(&[[node, edge_count], [target, 0]], budget)?;
                    continue;
                }
                statuses[node as usize] = 0;
                order.postorder.push(node, budget)?;
                if order.postorder.len().is_multiple_of(POLL_INTERVAL) {
                    budget.check()?;
                }
            }
        }
        Ok(order)
    }
}
