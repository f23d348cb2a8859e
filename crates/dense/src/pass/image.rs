//! Images of state sets.

use std::sync::Mutex;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::EngineResult;

use crate::bits::{Bitmap, Bits512, Complement, TileBuffer, TileSource, tile};
use crate::executor::{Executor, TILES_PER_JOB};
use crate::step::{ForwardExpander, JointStep, PullStep};

/// Creates one thread's scratch space for [`remove_with_neighbour`], and a tile buffer for the
/// candidates.
pub fn create_image_scratch<P: PullStep>(
    executor: &Executor,
    pull: &P,
) -> ((P::Scratch, TileBuffer), TileBuffer) {
    ((pull.create_scratch(), executor.create_tile_buffer()), executor.create_tile_buffer())
}

/// Removes from `candidates`, which are states of `tile`, those with a neighbour in `source`.
#[inline(always)]
pub fn remove_with_neighbour<P: PullStep>(
    executor: &Executor,
    pull: &P,
    (scratch, current_tile): &mut (P::Scratch, TileBuffer),
    tile: usize,
    source: &impl TileSource,
    candidates: &mut TileBuffer,
) -> EngineResult<()> {
    pull.remove_with_remote_neighbour(
        scratch,
        executor.layout.get_tile_address(tile),
        source,
        candidates,
    )?;
    if !candidates.find_occupied_blocks().is_empty() && source.read_tile(tile, current_tile) {
        pull.remove_with_local_neighbour(scratch, current_tile, candidates);
    }
    Ok(())
}

/// The states of `within`, in the tiles `candidates`, that have a neighbour in `set`.
pub fn compute_image(
    executor: &Executor,
    pull: &impl PullStep,
    set: &Bitmap,
    within: &impl TileSource,
    candidates: &[u32],
) -> EngineResult<Bitmap> {
    Bitmap::from_tile_fn(
        executor,
        candidates,
        || create_image_scratch(executor, pull),
        #[inline(always)]
        |(scratch, without_neighbour), tile, found| {
            if !within.read_tile(tile, found) {
                return Ok(false);
            }
            tile::copy_lines(without_neighbour, found);
            remove_with_neighbour(executor, pull, scratch, tile, set, without_neighbour)?;
            tile::difference_with(found, without_neighbour);
            Ok(true)
        },
    )
}

/// Whether no state of `set` has a neighbour outside it.
pub fn is_closed(executor: &Executor, pull: &impl PullStep, set: &Bitmap) -> EngineResult<bool> {
    let has_exit = executor.any_tile(
        set.tiles(),
        || create_image_scratch(executor, pull),
        #[inline(always)]
        |(scratch, without_exit), tile| {
            tile::copy_lines(without_exit, &set[tile]);
            remove_with_neighbour(executor, pull, scratch, tile, &Complement(set), without_exit)?;
            Ok(tile::is_different(without_exit, &set[tile]))
        },
    )?;
    Ok(!has_exit)
}

/// Returns the successors of `set` in `within`. The predecessors under a joint step cannot be
/// enumerated, so each tile pushes its successors into a shared hash table.
pub fn compute_joint_post_image(
    executor: &Executor,
    joint: &JointStep,
    set: &Bitmap,
    within: &impl TileSource,
) -> EngineResult<Bitmap> {
    let successors =
        Mutex::new((FxHashMap::<u32, Bits512>::default(), executor.pool.reserve_items::<u8>(0)?));
    executor.run_jobs(
        set.tiles().chunks(TILES_PER_JOB),
        || (ForwardExpander::new(joint), FxHashMap::default()),
        #[inline(always)]
        |(expander, found), tiles| {
            for &tile in tiles {
                let address = executor.layout.get_tile_address(tile as usize);
                expander.add_successors(address, set[address.tile][0], within, found)?;
            }
            let (successors, reservation) =
                &mut *successors.lock().expect("merging does not panic");
            if successors.len() + found.len() > successors.capacity() {
                *reservation = executor
                    .pool
                    .reserve_items::<(u32, Bits512)>(4 * (successors.len() + found.len()))?;
                successors.reserve(found.len());
            }
            for (tile, states) in found.drain() {
                successors
                    .entry(tile)
                    .and_modify(|existing| *existing = *existing | states)
                    .or_insert(states);
            }
            Ok(())
        },
    )?;
    let (successors, _reservation) = successors.into_inner().expect("merging does not panic");
    let tiles = successors.keys().copied().sorted_unstable().collect_vec();
    Bitmap::from_tile_fn(executor, &tiles, <()>::default, |(), tile, destination| {
        let is_within = within.read_tile(tile, destination);
        destination[0] = destination[0] & successors[&(tile as u32)];
        Ok(is_within)
    })
}
