//! Compiles one action to its forward and backward tile edges.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use stabcheck_engine::{Direction, EngineResult};
use stabcheck_model::{Expr, Move};

use super::edges::{ActionEdges, ShiftList, TileEdgeList, TileEdges};
use crate::bits::{PaddedTile, tile};
use crate::compile::{MaskCompiler, TileTable, TiledFunction};
use crate::executor::Executor;
use crate::layout::{AddressOffset, DigitSet};

/// An action's steps in both directions.
pub struct ActionRelation {
    successors: ActionEdges,
    predecessors: ActionEdges,
}

impl ActionRelation {
    /// Compiles the action with `guard` and `moves`.
    pub fn new(compiler: &mut MaskCompiler, guard: &Expr, moves: &[Move]) -> EngineResult<Self> {
        let mut displacement = compiler.create_empty_function()?;
        for branch in moves {
            let move_displacement = compiler.compile_displacement(guard, branch, |_| true)?;
            displacement = compiler.union([&displacement, &move_displacement])?;
        }
        let relation = Self::from_displacement(compiler, &displacement)?;
        compiler.evict_if_full()?;
        Ok(relation)
    }

    /// Compiles the relation that adds each value of `displacement` to a state's address.
    fn from_displacement(
        compiler: &mut MaskCompiler,
        displacement: &TiledFunction,
    ) -> EngineResult<Self> {
        let (executor, masks) = (&*compiler.executor, &mut compiler.masks);
        let mut interner = Interner::<ShiftList>::default();
        let mut edge_lists: Vec<TileEdgeList> = Vec::new();
        for case in &displacement.cases {
            executor.budget.check()?;
            let terms = case.iter().map(|piece| (AddressOffset::new(piece.value), piece.mask));
            let terms = terms.collect_vec();
            let edges = terms.chunk_by(|a, b| a.0.tiles == b.0.tiles).map(|edge| {
                let shifts = edge.iter().map(|&(offset, mask)| (offset.bits, mask)).collect();
                (edge[0].0.tiles, interner.insert_full(shifts).0 as u32)
            });
            edge_lists.push(edges.collect());
        }
        let mut shifts = Vec::from_iter(interner);
        let (digits, rows) = (displacement.digits, displacement.rows.clone());
        let successors = ActionEdges::new(executor, masks, &shifts, digits, rows, &edge_lists)?;

        let (rows, edge_lists) =
            reverse_edges(executor, digits, &successors.edges_by_tile, &edge_lists)?;
        let mut buffer = tile::EMPTY_TILE;
        let moved = &mut buffer[..executor.layout.lines_per_tile];
        for edge in &mut shifts {
            executor.budget.check()?;
            for (shift, mask) in edge.iter_mut().filter(|(shift, _)| *shift != 0) {
                PaddedTile::shift_tile(&masks[*mask], *shift as isize, moved);
                *mask = masks.intern_mask(executor, moved)?.expect("a step leads to a state");
                *shift = -*shift;
            }
        }
        let predecessors = ActionEdges::new(executor, masks, &shifts, digits, rows, &edge_lists)?;
        Ok(Self { successors, predecessors })
    }

    /// Returns the edges that an image in `direction` pulls along.
    pub fn get_pull_edges(&self, direction: Direction) -> &ActionEdges {
        match direction {
            Direction::Backward => &self.successors,
            Direction::Forward => &self.predecessors,
        }
    }

    /// Returns the edges from a tile to the tiles whose image in `direction` depends on it.
    pub fn get_dependent_edges(&self, direction: Direction) -> &ActionEdges {
        match direction {
            Direction::Backward => &self.predecessors,
            Direction::Forward => &self.successors,
        }
    }
}

/// Returns the rows and edge lists of the reversed edges.
///
/// `digits` includes every digit that a step changes. Otherwise the same offset would apply at that
/// digit's minimum and maximum, and leave the domain at one of them.
fn reverse_edges(
    executor: &Executor,
    digits: DigitSet,
    edges_by_tile: &TileTable<TileEdges>,
    edge_lists: &[TileEdgeList],
) -> EngineResult<(Vec<u32>, Vec<TileEdgeList>)> {
    let (layout, rows) = (&executor.layout, edges_by_tile.rows());
    let tiles = layout.create_projection(digits, layout.get_all_digits());
    let edges = || {
        tiles.iter_runs().flatten().zip(rows).flat_map(|(tile, &case)| {
            edge_lists[case as usize].iter().map(move |&(tiles, shifts)| {
                (
                    edges_by_tile
                        .get_row(layout.get_tile_address(tile.wrapping_add_signed(tiles as isize))),
                    (-tiles, shifts),
                )
            })
        })
    };
    // A counting sort by the row of the target tile.
    let count: usize = rows.iter().map(|&case| edge_lists[case as usize].len()).sum();
    let _reservation = executor.pool.reserve_items::<(i32, u32)>(2 * count + rows.len())?;
    let mut ends = vec![0; rows.len() + 1];
    edges().for_each(|(row, _)| ends[row + 1] += 1);
    (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
    executor.budget.check()?;
    let mut sorted = vec![(0, 0); count];
    edges().for_each(|(row, edge)| {
        sorted[ends[row]] = edge;
        ends[row] += 1;
    });
    executor.budget.check()?;
    let mut interner = Interner::default();
    let bounds = [&0].into_iter().chain(&ends[..rows.len()]).tuple_windows();
    let rows =
        bounds.map(|(&start, &end)| interner.insert_full(&sorted[start..end]).0 as u32).collect();
    Ok((rows, interner.into_iter().map(<[_]>::to_vec).collect()))
}

/// An interner whose ids are insertion indices.
pub type Interner<T> = IndexSet<T, FxBuildHasher>;
