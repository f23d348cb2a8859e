//! Follows the edges of one level of a traversal, on all threads if it is large.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use stabcheck_engine::{Budget, EngineResult};

use super::BudgetPoller;
use super::edges::{CsrView, Edge};
use crate::parallel;

/// The number of nodes whose edges are filtered before any target is claimed.
const NODES_PER_TASK: usize = 1024;

/// A level with fewer nodes runs on the calling thread.
const MIN_PARALLEL_LEVEL_SIZE: usize = 4 * NODES_PER_TASK;

pub struct LevelExpander<'a> {
    edges: CsrView<'a>,
    budget: &'a Budget,
    poller: BudgetPoller<'a>,
    targets: Vec<u32>,
}

impl<'a> LevelExpander<'a> {
    pub fn new(edges: CsrView<'a>, budget: &'a Budget) -> Self {
        Self { edges, budget, poller: BudgetPoller::new(budget), targets: Vec::new() }
    }

    /// Calls `claim_target` for each edge from `level` that `is_candidate` accepts, which also
    /// receives its source. Writes the claimed targets to `next_level`, and returns their number.
    #[inline]
    pub fn expand_level(
        &mut self,
        level: &[u32],
        next_level: &mut [u32],
        is_candidate: impl Fn(u32, Edge) -> bool + Sync,
        claim_target: impl Fn(u32) -> bool + Sync,
    ) -> EngineResult<usize> {
        let edges = self.edges;
        // An atomic update waits for its cache line. The filter has loaded or prefetched it by then.
        let find_targets = |nodes: &[u32], targets: &mut Vec<u32>| {
            let mut count = 0;
            for (index, &node) in nodes.iter().enumerate() {
                edges.prefetch_edges(&nodes[index..]);
                let edge_range = edges.get_edge_range(node);
                if targets.len() < count + edge_range.len() {
                    targets.resize(2 * (count + edge_range.len()), 0);
                }
                for edge in edge_range.map(|edge_index| edges.get_edge(edge_index)) {
                    targets[count] = edge[0];
                    count += usize::from(is_candidate(node, edge));
                }
            }
            for index in 0..std::mem::take(&mut count) {
                targets[count] = targets[index];
                count += usize::from(claim_target(targets[index]));
            }
            count
        };
        if level.len() < MIN_PARALLEL_LEVEL_SIZE {
            self.poller.poll_budget_after(level.len())?;
            let count = find_targets(level, &mut self.targets);
            next_level[..count].copy_from_slice(&self.targets[..count]);
            return Ok(count);
        }
        let (next_level, end) = (&*AtomicU32::from_mut_slice(next_level), AtomicUsize::new(0));
        parallel::map_workers(level.chunks(NODES_PER_TASK), self.budget, |chunks| {
            let mut targets = Vec::new();
            for nodes in chunks {
                let count = find_targets(nodes, &mut targets);
                let cells = &next_level[end.fetch_add(count, Relaxed)..][..count];
                cells.iter().zip(&targets).for_each(|(cell, &target)| cell.store(target, Relaxed));
            }
            Ok(())
        })?;
        Ok(end.into_inner())
    }
}
