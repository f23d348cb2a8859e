//! Passes over the tiles of sets.

mod image;
mod in_place;
mod layered;

pub use image::{compute_image, compute_joint_post_image, is_closed};
pub use in_place::{compute_reachable_in_place, trim_in_place};
pub use layered::{remove_sinks_by_layer, visit_levels};

use stabcheck_engine::EngineResult;

use crate::bits::{Bitmap, TileSource, Worklist};
use crate::executor::{Executor, TILES_PER_JOB};
use crate::step::PullStep;

/// Adds to `worklist` a superset of the tiles of `within` that have a neighbour in `set`.
fn enqueue_adjacent_tiles<P: PullStep>(
    executor: &Executor,
    pull: &P,
    set: &Bitmap,
    within: &[u32],
    worklist: &mut Worklist,
) -> EngineResult<()> {
    if !P::TRACKS_DEPENDENTS {
        worklist.insert_all(within);
        return Ok(());
    }
    worklist.insert_all(set.tiles());
    let worklist = &*worklist;
    executor.run_jobs(
        set.tiles().chunks(TILES_PER_JOB),
        || executor.create_tile_buffer(),
        #[inline(always)]
        |states, tiles| {
            for &tile in tiles {
                let address = executor.layout.get_tile_address(tile as usize);
                set.read_tile(address.tile, states);
                pull.enqueue_dependents(address, states, |_| true, worklist);
            }
            Ok(())
        },
    )
}

/// Returns the tiles of `within` that may have a neighbour in `set`. `bound` must include every
/// tile of `within`.
pub fn find_adjacent_tiles(
    executor: &Executor,
    pull: &impl PullStep,
    set: &Bitmap,
    within: &impl TileSource,
    bound: &[u32],
) -> EngineResult<Vec<u32>> {
    let mut worklist = Worklist::new(executor.layout.tile_count);
    if should_follow_edges(set, bound) {
        enqueue_adjacent_tiles(executor, pull, set, bound, &mut worklist)?;
    } else {
        worklist.insert_all(bound);
    }
    Ok(worklist.take_filtered(|tile| within.has_tile(tile)))
}

/// Returns whether following the edges of `set` is likely to exclude many of `tiles`.
fn should_follow_edges(set: &Bitmap, tiles: &[u32]) -> bool {
    set.tiles().len() * 2 <= tiles.len()
}
