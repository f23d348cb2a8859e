//! Images, breadth-first search and sink removal on an explicit graph.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{Buffer, Direction, EngineResult, StateSet};
use stabcheck_model::TransitionFilter;

use super::edges::Edge;
use super::level::LevelExpander;
use super::node_set::{NodeBitSet, NodeSet};
use super::{BudgetPoller, GraphSpace};
use crate::{BudgetedVec, parallel};

/// The result of a breadth-first search.
pub struct BfsResult {
    pub unvisited: NodeBitSet,
    /// The visited nodes, level by level. `level_offsets` has the start of each level.
    order: Buffer<u32>,
    level_offsets: BudgetedVec<usize>,
}

impl GraphSpace {
    /// Returns the image of `set` inside `within`. It iterates over the smaller of the two, unless
    /// that requires transposing the graph.
    pub(super) fn compute_node_image(
        &self,
        direction: Direction,
        admitted: &[bool],
        set: &NodeSet,
        within: &NodeSet,
    ) -> EngineResult<StateSet> {
        let forward = self.forward.as_view();
        let is_small =
            |a: &NodeSet, b: &NodeSet| matches!((a, b), (NodeSet::Sorted(_), NodeSet::Dense(_)));
        if direction == Backward && (self.backward.get().is_none() || !is_small(set, within)) {
            let has_edge_into_set =
                move |node| forward.has_target(node, admitted, |target| set.contains(target));
            return match within {
                NodeSet::Sorted(nodes) => self.make_set(
                    &nodes
                        .iter()
                        .copied()
                        .filter(|&node| has_edge_into_set(node))
                        .collect::<Vec<_>>(),
                ),
                NodeSet::Dense(_) => {
                    let mut sources = within.to_bits(self.node_count, &self.budget)?;
                    sources.retain_in_parallel(&self.budget, has_edge_into_set)?;
                    Ok(StateSet::new(NodeSet::Dense(sources)))
                }
            };
        }
        let edges = self.get_edges(direction)?;
        let NodeSet::Dense(nodes) = set else {
            let targets = set.iter().flat_map(|node| edges.iter_targets(node, admitted));
            return self
                .make_set(&targets.filter(|&target| within.contains(target)).collect::<Vec<_>>());
        };
        // Each thread marks its own bit set, because an atomic update would cost more than its edge.
        let (node_count, budget) = (self.node_count, &self.budget);
        let images = parallel::map_workers(nodes.iter_chunks(), budget, |chunks| {
            let mut image = NodeBitSet::empty(node_count, budget)?;
            let words = &mut *image.0;
            for chunk in chunks {
                chunk.visit_nodes(|node| {
                    for [target, label] in edges.iter_edges(node) {
                        words[target as usize / 64] |=
                            u64::from(admitted[label as usize]) << (target % 64);
                    }
                });
            }
            Ok(image)
        })?;
        let image = images.into_iter().reduce(|mut union, image| {
            union.0.iter_mut().zip(&*image.0).for_each(|(word, added)| *word |= added);
            union
        });
        let image = NodeSet::Dense(image.expect("there is at least one worker"));
        image.combine_bitwise(within, |a, b| a & b, node_count, budget).map(StateSet::new)
    }

    /// Calls `visit` with each breadth-first level from `from` inside `within`, until it returns
    /// `false`.
    pub(super) fn search_breadth_first(
        &self,
        direction: Direction,
        steps: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        visit: &mut dyn FnMut(&[u32]) -> EngineResult<bool>,
    ) -> EngineResult<BfsResult> {
        let (budget, mut expander) = (&self.budget, None);
        let (mut unvisited, mut level_offsets) =
            (self.copy_to_bits(within)?, BudgetedVec::default());
        let max_node_count =
            within.downcast_ref::<NodeSet>().len() + from.downcast_ref::<NodeSet>().len();
        let mut order = Buffer::zeroed(max_node_count as usize, budget)?;
        let (queue, mut end) = (&mut *order, 0);
        for node in self.iter_nodes(from) {
            unvisited.remove(node);
            queue[end] = node;
            end += 1;
        }
        let (admitted, mut level) = (self.labels.find_admitted_labels(steps), 0..end);
        while !level.is_empty() {
            level_offsets.push(level.start, budget)?;
            if !visit(&queue[level.clone()])? {
                break;
            }
            let edges = self.get_edges(direction)?;
            let (unvisited, admitted) = (&*AtomicU64::from_mut_slice(&mut unvisited.0), &*admitted);
            let is_unvisited = move |node: u32| {
                unvisited[node as usize / 64].load(Relaxed) >> (node % 64) & 1 != 0
            };
            let (visited, next_level) = queue.split_at_mut(end);
            end += expander.get_or_insert_with(|| LevelExpander::new(edges, budget)).expand_level(
                &visited[level.start..],
                next_level,
                move |_, [target, label]: Edge| admitted[label as usize] & is_unvisited(target),
                move |target| {
                    let (word, bit) = (&unvisited[target as usize / 64], 1 << (target % 64));
                    word.fetch_and(!bit, Relaxed) & bit != 0
                },
            )?;
            level = level.end..end;
        }
        Ok(BfsResult { unvisited, order, level_offsets })
    }

    /// Returns the path of [`stabcheck_engine::Space::find_shortest_path`], as nodes.
    pub fn find_shortest_node_path(
        &self,
        steps: &TransitionFilter,
        from: &StateSet,
        within: &StateSet,
        to: &StateSet,
    ) -> EngineResult<Option<Vec<u32>>> {
        let (to, mut end) = (to.downcast_ref::<NodeSet>(), None);
        let bfs_result = self.search_breadth_first(Forward, steps, from, within, &mut |level| {
            end = self.find_min_node(level.iter().copied().filter(|&node| to.contains(node)));
            Ok(end.is_none())
        })?;
        let Some(mut successor) = end else { return Ok(None) };
        let (admitted, mut path) = (self.labels.find_admitted_labels(steps), vec![successor]);
        let forward = self.forward.as_view();
        for level in bfs_result.level_offsets.windows(2).rev() {
            self.budget.check()?;
            let is_predecessor =
                |&node: &u32| forward.has_target(node, &admitted, |target| target == successor);
            let predecessor = self.find_min_node(
                bfs_result.order[level[0]..level[1]].iter().copied().filter(is_predecessor),
            );
            successor = predecessor.expect("every node has a predecessor in the previous level");
            path.push(successor);
        }
        path.reverse();
        Ok(Some(path))
    }

    /// Removes sinks layer by layer, as in Kahn's topological sort: a node is removed when its
    /// out-degree within the remaining nodes reaches zero.
    pub(super) fn remove_sink_nodes(
        &self,
        steps: &TransitionFilter,
        within: &StateSet,
        visit: &mut dyn FnMut(&[u32]) -> EngineResult<()>,
    ) -> EngineResult<StateSet> {
        let (budget, mut poller) = (&self.budget, BudgetPoller::new(&self.budget));
        let (admitted, mut remaining) =
            (self.labels.find_admitted_labels(steps), self.copy_to_bits(within)?);
        let forward = self.forward.as_view();
        let mut out_degrees = Buffer::<u32>::zeroed(self.node_count, budget)?;
        let (out_degrees, mut layer, mut next) =
            (&mut *out_degrees, BudgetedVec::default(), BudgetedVec::default());
        for node in remaining.iter() {
            poller.poll_budget()?;
            let count = forward
                .iter_targets(node, &admitted)
                .filter(|&target| remaining.contains(target))
                .count();
            out_degrees[node as usize] =
                count.try_into().map_err(|_| super::make_node_limit_error())?;
            if count == 0 {
                layer.push(node, budget)?;
            }
        }
        while !layer.is_empty() {
            visit(&layer)?;
            let backward = self.get_edges(Backward)?;
            for (index, &node) in layer.iter().enumerate() {
                poller.poll_budget()?;
                backward.prefetch_edges(&layer[index..]);
                remaining.remove(node);
                for predecessor in backward.iter_targets(node, &admitted) {
                    // A node outside `within` has count 0. The count of a node inside includes this
                    // edge.
                    let count = &mut out_degrees[predecessor as usize];
                    if *count == 1 {
                        next.push(predecessor, budget)?;
                    }
                    *count = count.saturating_sub(1);
                }
            }
            std::mem::swap(&mut layer, &mut next);
            next.set_len(0);
        }
        Ok(StateSet::new(NodeSet::Dense(remaining)))
    }
}
