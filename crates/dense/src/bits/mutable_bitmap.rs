//! A copy-on-write state set that several threads update in place.
//!
//! It starts as a view of a bitmap, and allocates a slot for a tile at its first write. Slots are
//! allocated consecutively, so a sparse set touches few pages of a large buffer.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use pulp::Arch;
use stabcheck_engine::{EngineResult, Reservation};

use super::shared::{self, AtomicLine};
use super::{Bitmap, Bits512, PooledBuffer, TileSource, tile};
use crate::executor::{Executor, TILES_PER_JOB};

// The special values of a tile's slot. Any lower value is an index into the store.
const EMPTY: u32 = u32::MAX;
const IN_BASE: u32 = EMPTY - 1;

/// A set that changes monotonically: it only grows or only shrinks.
pub struct MutableBitmap<'a> {
    executor: &'a Executor,
    base: &'a Bitmap,
    tile_slots: Vec<AtomicU32>,
    store: PooledBuffer,
    slot_counter: SlotCounter,
    _reservation: Reservation,
}

/// The number of allocated slots, aligned to prevent false sharing.
#[repr(align(64))]
struct SlotCounter(AtomicU32);

impl<'a> MutableBitmap<'a> {
    /// Creates a copy-on-write view of `base`. The set must remain a subset of `bound`.
    pub fn new(executor: &'a Executor, base: &'a Bitmap, bound: &Bitmap) -> EngineResult<Self> {
        let layout = &executor.layout;
        // Covers the slot table, and the tile lists that a fixpoint allocates.
        let _reservation =
            executor.pool.reserve_items::<u32>(layout.tile_count + 3 * bound.tiles().len())?;
        let store = executor.pool.acquire_buffer(bound.tiles().len() * layout.lines_per_tile)?;
        let mut tile_slots: Vec<_> =
            (0..layout.tile_count).map(|_| AtomicU32::new(EMPTY)).collect();
        base.tiles().iter().for_each(|&tile| *tile_slots[tile as usize].get_mut() = IN_BASE);
        Ok(Self {
            executor,
            base,
            tile_slots,
            store,
            slot_counter: SlotCounter(AtomicU32::new(0)),
            _reservation,
        })
    }

    /// Returns a view through which threads read and write the set.
    pub fn create_shared_view(&mut self) -> SharedBitmapView<'_> {
        SharedBitmapView {
            arch: self.executor.arch,
            lines_per_tile: self.executor.layout.lines_per_tile,
            base: self.base,
            tile_slots: &self.tile_slots,
            slot_counter: &self.slot_counter.0,
            store: shared::as_atomic_lines(&mut self.store),
        }
    }

    /// Returns the final set, or `None` if it is unmodified.
    pub fn into_bitmap(mut self) -> EngineResult<Option<Bitmap>> {
        let executor = self.executor;
        let get_slot = |tile: &u32| self.tile_slots[*tile as usize].load(Relaxed);
        let all = 0..self.tile_slots.len() as u32;
        let tiles: Vec<_> = all.filter(|tile| get_slot(tile) != EMPTY).collect();
        let unwritten: Vec<_> =
            tiles.iter().copied().filter(|tile| get_slot(tile) == IN_BASE).collect();
        if tiles.len() == unwritten.len() && tiles.len() == self.base.tiles().len() {
            return Ok(None);
        }
        let view = self.create_shared_view();
        executor.run_jobs(unwritten.chunks(TILES_PER_JOB), <()>::default, |(), tiles| {
            tiles
                .iter()
                .for_each(|&tile| view.write_tile(tile as usize, &view.base[tile as usize]));
            Ok(())
        })?;
        let slots = tiles.iter().map(|&tile| *self.tile_slots[tile as usize].get_mut()).collect();
        Bitmap::new_compacted(executor, tiles, slots, self.store).map(Some)
    }
}

/// A view of a [`MutableBitmap`]. A tile may have any number of readers, and one writer at a time.
pub struct SharedBitmapView<'a> {
    arch: Arch,
    lines_per_tile: usize,
    base: &'a Bitmap,
    tile_slots: &'a [AtomicU32],
    slot_counter: &'a AtomicU32,
    store: &'a [AtomicLine],
}

impl SharedBitmapView<'_> {
    /// Returns whether `tile` is nonempty and has not been written.
    #[inline(always)]
    pub fn is_unmodified(&self, tile: usize) -> bool {
        self.tile_slots[tile].load(Relaxed) == IN_BASE
    }

    /// Like [`TileSource::read_tile`], but clears `destination` if `tile` is empty.
    #[inline(always)]
    pub fn read_or_clear(&self, tile: usize, destination: &mut [Bits512]) {
        if !self.read_tile(tile, destination) {
            tile::clear_lines(destination);
        }
    }

    #[inline(always)]
    pub fn write_tile(&self, tile: usize, lines: &[Bits512]) {
        let tile_slot = &self.tile_slots[tile];
        if tile::is_empty(lines) {
            return tile_slot.store(EMPTY, Relaxed);
        }
        let old = tile_slot.load(Relaxed);
        let slot = if old < IN_BASE { old } else { self.slot_counter.fetch_add(1, Relaxed) };
        shared::store_lines(self.arch, lines, &self.store[slot as usize * self.lines_per_tile..]);
        // A new slot has stale contents, so its lines must become visible before its index does.
        if slot != old {
            tile_slot.store(slot, Release);
        }
    }
}

impl TileSource for SharedBitmapView<'_> {
    #[inline(always)]
    fn has_tile(&self, tile: usize) -> bool {
        self.tile_slots[tile].load(Relaxed) != EMPTY
    }

    #[inline(always)]
    fn read_lines(&self, tile: usize, first: usize, destination: &mut [Bits512]) -> bool {
        match self.tile_slots[tile].load(Acquire) {
            EMPTY => false,
            IN_BASE => self.base.read_lines(tile, first, destination),
            slot => {
                shared::load_lines(
                    self.arch,
                    &self.store[slot as usize * self.lines_per_tile + first..],
                    destination,
                );
                true
            }
        }
    }
}
