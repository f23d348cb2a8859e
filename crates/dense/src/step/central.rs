//! The step relation of the central daemon.

use stabcheck_engine::{Direction, EngineResult};

use super::edges::{ActionEdges, TileEdge};
use super::{ActionRelation, PullStep};
use crate::bits::{
    Block, BlockSet, MAX_BLOCKS, PaddedTile, TileBuffer, TileSource, Worklist, tile,
};
use crate::layout::TileAddress;

/// The union of some actions' relations. One pass over a tile applies all of them.
pub struct CentralStep<'a> {
    pull_edges: Vec<&'a ActionEdges>,
    dependent_edges: Vec<&'a ActionEdges>,
}

impl<'a> CentralStep<'a> {
    pub fn new(
        direction: Direction,
        actions: impl IntoIterator<Item = &'a ActionRelation>,
    ) -> Self {
        let get_edge_pair = |action: &'a ActionRelation| {
            (action.get_pull_edges(direction), action.get_dependent_edges(direction))
        };
        let (pull_edges, dependent_edges) = actions.into_iter().map(get_edge_pair).unzip();
        Self { pull_edges, dependent_edges }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FixpointKind {
    /// Adds the states that have a neighbour in the set.
    Least,
    /// Removes the states that have no neighbour in the set.
    Greatest,
}

pub struct CentralScratch<'a> {
    padded_tile: PaddedTile,
    /// The edges from the current tile to itself.
    local_edges: Vec<(&'a ActionEdges, &'a TileEdge)>,
}

impl CentralScratch<'_> {
    #[inline(always)]
    fn load_tile(&mut self, current_tile: &TileBuffer) {
        for block in 0..current_tile.count_blocks() {
            self.padded_tile.set_block(block, current_tile.get_block(block));
            tile::prevent_loop_vectorization();
        }
    }

    /// Returns the states of `candidates`, which is `block` of the tile, with no neighbour in the
    /// padded tile.
    #[inline(always)]
    fn remove_with_neighbour(&self, block: usize, mut candidates: Block) -> Block {
        for (edges, edge) in &self.local_edges {
            candidates = edges.remove_with_neighbour(edge, &self.padded_tile, block, candidates);
            if candidates.is_empty() {
                break;
            }
        }
        candidates
    }

    /// Computes a fixpoint within `current_tile`. Only the states of `flippable` may change.
    /// A block is revisited only after a block that it reads has changed.
    #[inline(always)]
    fn compute_local_fixpoint(
        &mut self,
        current_tile: &mut TileBuffer,
        flippable: &TileBuffer,
        kind: FixpointKind,
    ) {
        let is_growing = kind == FixpointKind::Least;
        self.load_tile(current_tile);
        let mut readers = [BlockSet::default(); MAX_BLOCKS];
        for (_, edge) in &self.local_edges {
            readers.iter_mut().zip(edge.readers).for_each(|(all, some)| all.union_with(some));
        }
        let (mut pending, mut next) = (flippable.find_occupied_blocks(), 0);
        while let Some(block) = pending.pop_from(next) {
            let (states, flippable) =
                (self.padded_tile.get_block(block), flippable.get_block(block));
            let flippable = if is_growing {
                flippable.difference(states)
            } else {
                flippable.intersection(states)
            };
            next = block + 1;
            if flippable.is_empty() {
                continue;
            }
            let without_neighbour = self.remove_with_neighbour(block, flippable);
            let flipped = if is_growing {
                flippable.difference(without_neighbour)
            } else {
                without_neighbour
            };
            if !flipped.is_empty() {
                let states =
                    if is_growing { states.union(flipped) } else { states.difference(flipped) };
                self.padded_tile.set_block(block, states);
                current_tile.set_block(block, states);
                pending.union_with(readers[block]);
            }
        }
    }
}

impl<'a> PullStep for CentralStep<'a> {
    type Scratch = CentralScratch<'a>;

    const TRACKS_DEPENDENTS: bool = true;

    fn create_scratch(&self) -> CentralScratch<'a> {
        CentralScratch { padded_tile: PaddedTile::EMPTY, local_edges: Vec::new() }
    }

    #[inline(always)]
    fn remove_with_remote_neighbour(
        &self,
        CentralScratch { padded_tile, local_edges }: &mut CentralScratch<'a>,
        address: TileAddress,
        source: &impl TileSource,
        candidates: &mut TileBuffer,
    ) -> EngineResult<()> {
        local_edges.clear();
        let mut blocks = candidates.find_occupied_blocks();
        for &edges in &self.pull_edges {
            let (self_edge, remote_edges) = edges.get_edges(address);
            if let Some(edge) = self_edge {
                local_edges.push((edges, edge));
            }
            for (target_tile, edge) in remote_edges {
                if !source.has_tile(target_tile) {
                    continue;
                }
                let affected_blocks = edges.find_affected_blocks(edge, candidates, blocks);
                if affected_blocks.is_empty() {
                    continue;
                }
                let lines = edge.get_lines_read(affected_blocks, candidates.len());
                if !source.read_lines(
                    target_tile,
                    lines.start,
                    &mut padded_tile.get_tile_mut(candidates.len())[lines],
                ) {
                    continue;
                }
                for block in affected_blocks.iter() {
                    let remaining = edges.remove_with_neighbour(
                        edge,
                        padded_tile,
                        block,
                        candidates.get_block(block),
                    );
                    candidates.set_block(block, remaining);
                    blocks.set_member(block, !remaining.is_empty());
                }
                if blocks.is_empty() {
                    local_edges.clear();
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn remove_with_local_neighbour(
        &self,
        scratch: &mut CentralScratch<'a>,
        current_tile: &TileBuffer,
        candidates: &mut TileBuffer,
    ) {
        scratch.load_tile(current_tile);
        for block in candidates.find_occupied_blocks().iter() {
            candidates.set_block(
                block,
                scratch.remove_with_neighbour(block, candidates.get_block(block)),
            );
        }
    }

    #[inline(always)]
    fn trim_locally(
        &self,
        scratch: &mut CentralScratch<'a>,
        current_tile: &mut TileBuffer,
        removal_candidates: &TileBuffer,
    ) {
        scratch.compute_local_fixpoint(current_tile, removal_candidates, FixpointKind::Greatest);
    }

    #[inline(always)]
    fn expand_locally(
        &self,
        scratch: &mut CentralScratch<'a>,
        current_tile: &mut TileBuffer,
        unvisited: &TileBuffer,
    ) {
        scratch.compute_local_fixpoint(current_tile, unvisited, FixpointKind::Least);
    }

    #[inline(always)]
    fn enqueue_dependents(
        &self,
        address: TileAddress,
        changed: &TileBuffer,
        is_relevant: impl Fn(usize) -> bool,
        worklist: &Worklist,
    ) {
        let blocks = changed.find_occupied_blocks();
        for edges in &self.dependent_edges {
            for (target_tile, edge) in edges.get_edges(address).1 {
                if !worklist.contains(target_tile)
                    && is_relevant(target_tile)
                    && !edges.find_affected_blocks(edge, changed, blocks).is_empty()
                {
                    worklist.insert(target_tile);
                }
            }
        }
    }
}
