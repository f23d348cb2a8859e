//! Fixpoints by chaotic iteration (Cousot and Cousot, 1977), without intermediate results.
//!
//! Each tile is iterated to a local fixpoint, and later tiles of the same sweep read the result, so
//! one sweep replaces many rounds. Sweeps alternate in direction, and visit only the tiles on the
//! worklist. The fixpoint is independent of the order, so threads need no further synchronization.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, fence};

use itertools::Either;
use stabcheck_engine::EngineResult;

use super::{enqueue_adjacent_tiles, should_follow_edges};
use crate::bits::{
    Bitmap, Bits512, MutableBitmap, SharedBitmapView, SweepOrder, TileBuffer, TileSource, Worklist,
    tile,
};
use crate::executor::Executor;
use crate::layout::TileAddress;
use crate::step::PullStep;

/// Returns the states with an infinite path of neighbours inside `within`, or `None` if that is all
/// of `within`.
pub fn trim_in_place(
    executor: &Executor,
    pull: &impl PullStep,
    within: &Bitmap,
) -> EngineResult<Option<Bitmap>> {
    let mut bitmap = MutableBitmap::new(executor, within, within)?;
    let remaining = bitmap.create_shared_view();
    let mut worklist = Worklist::new(executor.layout.tile_count);
    worklist.insert_all(within.tiles());
    let iteration =
        ChaoticIteration { executor, pull, view: &remaining, worklist, bound: within, until: None };
    iteration.run_to_fixpoint(
        &remaining,
        #[inline(always)]
        |scratch, address, current_tile, removal_candidates| {
            removal_candidates.copy_from(current_tile);
            pull.remove_with_remote_neighbour(scratch, address, &remaining, removal_candidates)?;
            if !removal_candidates.find_occupied_blocks().is_empty() {
                pull.trim_locally(scratch, current_tile, removal_candidates);
            }
            Ok(())
        },
    )?;
    bitmap.into_bitmap()
}

/// Returns the states with a path of neighbours to `from` inside `within`, or `None` if that equals
/// `from`. Stops early after adding a state of `until`.
pub fn compute_reachable_in_place(
    executor: &Executor,
    pull: &impl PullStep,
    from: &Bitmap,
    within: &Bitmap,
    until: Option<&Bitmap>,
) -> EngineResult<Option<Bitmap>> {
    let mut bitmap = MutableBitmap::new(executor, from, within)?;
    let reached = bitmap.create_shared_view();
    let mut worklist = Worklist::new(executor.layout.tile_count);
    if should_follow_edges(from, within.tiles()) {
        enqueue_adjacent_tiles(executor, pull, from, within.tiles(), &mut worklist)?;
    } else {
        worklist.insert_all(within.tiles());
    }
    let iteration =
        ChaoticIteration { executor, pull, view: &reached, worklist, bound: within, until };
    iteration.run_to_fixpoint(
        within,
        #[inline(always)]
        |scratch, address, current_tile, unvisited| {
            tile::copy_lines(unvisited, &within[address.tile]);
            unvisited.difference_with(current_tile);
            if unvisited.find_occupied_blocks().is_empty() {
                return Ok(());
            }
            pull.remove_with_remote_neighbour(scratch, address, &reached, unvisited)?;
            let mut added_states = Bits512::EMPTY;
            for ((current_tile, &within), &unvisited) in
                current_tile.iter_mut().zip(&within[address.tile]).zip(&**unvisited)
            {
                added_states = added_states | within & !unvisited & !*current_tile;
                *current_tile = within & !unvisited;
                tile::prevent_loop_vectorization();
            }
            // A modified tile was at its local fixpoint when it was written.
            if !added_states.is_empty() || reached.is_unmodified(address.tile) {
                pull.expand_locally(scratch, current_tile, unvisited);
            }
            Ok(())
        },
    )?;
    bitmap.into_bitmap()
}

struct ChaoticIteration<'a, P> {
    executor: &'a Executor,
    pull: &'a P,
    view: &'a SharedBitmapView<'a>,
    worklist: Worklist,
    /// A superset of the states that can change.
    bound: &'a Bitmap,
    until: Option<&'a Bitmap>,
}

impl<P: PullStep> ChaoticIteration<'_, P> {
    /// Applies `update_tile` to the pending tiles of `active` until the worklist is empty.
    /// `update_tile` modifies its first buffer, and may use the second as a temporary.
    #[inline(always)]
    fn run_to_fixpoint(
        mut self,
        active: &impl TileSource,
        update_tile: impl Fn(
            &mut P::Scratch,
            TileAddress,
            &mut TileBuffer,
            &mut TileBuffer,
        ) -> EngineResult<()>
        + Sync,
    ) -> EngineResult<()> {
        let Self { executor, pull, view, .. } = self;
        let (is_target_found, mut order) = (AtomicBool::new(false), SweepOrder::Ascending);
        while self.worklist.iter_nonempty_words().next().is_some() && !is_target_found.load(Relaxed)
        {
            let (worklist, any_changed) = (&self.worklist, AtomicBool::new(false));
            let words = worklist.iter_nonempty_words();
            let words = match order {
                SweepOrder::Ascending => Either::Left(words),
                SweepOrder::Descending => Either::Right(words.rev()),
            };
            executor.run_jobs(
                words.take_while(|_| !is_target_found.load(Relaxed)),
                || (pull.create_scratch(), [(); 3].map(|()| executor.create_tile_buffer())),
                #[inline(always)]
                |(scratch, [current_tile, change, temporary]), word| {
                    for tile in
                        worklist.drain_word(word, order).filter(|&tile| active.has_tile(tile))
                    {
                        let address = executor.layout.get_tile_address(tile);
                        view.read_or_clear(tile, current_tile);
                        change.copy_from(current_tile);
                        update_tile(scratch, address, current_tile, temporary)?;
                        tile::update_lines(change, current_tile, |old, new| old ^ new);
                        if tile::is_empty(change) {
                            continue;
                        }
                        view.write_tile(tile, current_tile);
                        fence(SeqCst);
                        pull.enqueue_dependents(
                            address,
                            change,
                            |tile| active.has_tile(tile),
                            worklist,
                        );
                        if !P::TRACKS_DEPENDENTS {
                            any_changed.store(true, Relaxed);
                        }
                        if let Some(until) = self.until.and_then(|until| until.get_tile(tile))
                            && tile::has_common_bit(until, change)
                        {
                            is_target_found.store(true, Relaxed);
                        }
                    }
                    Ok(())
                },
            )?;
            if any_changed.into_inner() {
                self.worklist.insert_all(self.bound.tiles());
            }
            executor.budget.record_progress(|progress| progress.passes += 1);
            order = order.to_reversed();
        }
        Ok(())
    }
}
