//! Fixpoints whose layers are exact distances. Each iteration reads only the result of the previous
//! one, and visits only the tiles adjacent to its changes.

use stabcheck_engine::{EngineResult, StateSet};

use super::find_adjacent_tiles;
use super::image::{create_image_scratch, remove_with_neighbour};
use crate::bits::{Bitmap, MutableBitmap, SharedBitmapView, TileSource, tile};
use crate::executor::{Executor, TILES_PER_JOB};
use crate::step::PullStep;

/// Calls `visit` with each breadth-first level. `compute_next_level` returns the unvisited
/// successors of a level. Returns the unvisited states, or `None` if that is all of `within`.
pub fn visit_levels(
    executor: &Executor,
    from: &StateSet,
    within: &Bitmap,
    compute_next_level: &dyn Fn(&Bitmap, &SharedBitmapView) -> EngineResult<Bitmap>,
    visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
) -> EngineResult<Option<Bitmap>> {
    let mut bitmap = MutableBitmap::new(executor, within, within)?;
    let unvisited = bitmap.create_shared_view();
    let mut level = from.clone();
    while !level.downcast_ref::<Bitmap>().tiles().is_empty() {
        remove_states(executor, &unvisited, level.downcast_ref())?;
        if !visit(&level)? {
            break;
        }
        level = StateSet::new(compute_next_level(level.downcast_ref(), &unvisited)?);
    }
    bitmap.into_bitmap()
}

/// Repeatedly removes the states with no neighbour among the remaining states of `within`, and
/// calls `visit` with each layer. Returns the remaining states, or `None` if none was removed.
pub fn remove_sinks_by_layer(
    executor: &Executor,
    pull: &impl PullStep,
    within: &Bitmap,
    visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
) -> EngineResult<Option<Bitmap>> {
    let mut bitmap = MutableBitmap::new(executor, within, within)?;
    let remaining = bitmap.create_shared_view();
    let mut candidates = within.tiles().to_vec();
    loop {
        let layer = StateSet::new(Bitmap::from_tile_fn(
            executor,
            &candidates,
            || create_image_scratch(executor, pull),
            #[inline(always)]
            |(scratch, sinks), tile, destination| {
                remaining.read_or_clear(tile, sinks);
                remove_with_neighbour(executor, pull, scratch, tile, &remaining, sinks)?;
                tile::copy_lines(destination, sinks);
                Ok(true)
            },
        )?);
        if layer.downcast_ref::<Bitmap>().tiles().is_empty() {
            return bitmap.into_bitmap();
        }
        executor.budget.record_progress(|progress| progress.passes += 1);
        visit(&layer)?;
        remove_states(executor, &remaining, layer.downcast_ref())?;
        candidates =
            find_adjacent_tiles(executor, pull, layer.downcast_ref(), &remaining, within.tiles())?;
    }
}

fn remove_states(executor: &Executor, view: &SharedBitmapView, set: &Bitmap) -> EngineResult<()> {
    executor.run_jobs(
        set.tiles().chunks(TILES_PER_JOB),
        || tile::EMPTY_TILE,
        #[inline(always)]
        |buffer, tiles| {
            let remaining_lines = &mut buffer[..executor.layout.lines_per_tile];
            for &tile in tiles {
                if view.read_tile(tile as usize, remaining_lines) {
                    tile::difference_with(remaining_lines, &set[tile as usize]);
                    view.write_tile(tile as usize, remaining_lines);
                }
            }
            Ok(())
        },
    )
}
