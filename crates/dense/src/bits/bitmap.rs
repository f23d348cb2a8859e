//! An immutable state set: its nonempty tiles, and the storage slot of each.

use itertools::izip;
use stabcheck_engine::{EngineResult, Reservation};
use stabcheck_model::Expr;

use super::{Bits512, PooledBuffer, tile};
use crate::executor::{Executor, TILES_PER_JOB};

/// The slot of an empty tile.
const NO_SLOT: u32 = u32::MAX;

/// A set that has fewer than one in this many tiles uses binary search instead of a directory.
const MIN_DIRECTORY_DENSITY_INVERSE: usize = 256;

/// A state set whose tiles can be read.
pub trait TileSource: Sync {
    /// Returns `false` only if `tile` is empty.
    fn has_tile(&self, tile: usize) -> bool;

    /// Copies the lines of `tile` from index `first` on to `destination`. Returns `false`, without
    /// writing, if `tile` is empty.
    fn read_lines(&self, tile: usize, first: usize, destination: &mut [Bits512]) -> bool;

    /// Like [`Self::read_lines`], for all lines of `tile`.
    #[inline(always)]
    fn read_tile(&self, tile: usize, destination: &mut [Bits512]) -> bool {
        self.read_lines(tile, 0, destination)
    }
}

/// A state set whose memory is proportional to its number of distinct tiles.
pub struct Bitmap {
    /// The tiles that are not empty, ascending.
    tiles: Vec<u32>,
    slots: SlotIndex,
    store: PooledBuffer,
    lines_per_tile: usize,
    /// The predicate that the set was compiled from, if any. Equal tiles of such a set share a
    /// slot.
    pub predicate: Option<Expr>,
    _reservation: Reservation,
}

enum SlotIndex {
    /// A slot for every tile of the space.
    Directory(Vec<u32>),
    /// A slot for each of `tiles`.
    Sorted(Vec<u32>),
}

impl Bitmap {
    /// Creates the set whose `tiles`, ascending and nonempty, are at `slots` of `store`.
    pub fn new(
        executor: &Executor,
        tiles: Vec<u32>,
        slots: Vec<u32>,
        store: PooledBuffer,
    ) -> EngineResult<Self> {
        let tile_count = executor.layout.tile_count;
        let uses_binary_search = tiles.len() < tile_count / MIN_DIRECTORY_DENSITY_INVERSE;
        let entries =
            tiles.capacity() + if uses_binary_search { slots.capacity() } else { tile_count };
        let _reservation = executor.pool.reserve_items::<u32>(entries)?;
        let slots = if uses_binary_search {
            SlotIndex::Sorted(slots)
        } else {
            let mut directory = vec![NO_SLOT; tile_count];
            tiles.iter().zip(slots).for_each(|(&tile, slot)| directory[tile as usize] = slot);
            SlotIndex::Directory(directory)
        };
        Ok(Self {
            tiles,
            slots,
            store,
            lines_per_tile: executor.layout.lines_per_tile,
            predicate: None,
            _reservation,
        })
    }

    /// Builds a set from the tiles `candidates`, which must be ascending. `fill` writes one tile,
    /// using a value from `create_scratch`, and returns `false` to omit it.
    #[inline(always)]
    pub fn from_tile_fn<S>(
        executor: &Executor,
        candidates: &[u32],
        create_scratch: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, usize, &mut [Bits512]) -> EngineResult<bool> + Sync,
    ) -> EngineResult<Self> {
        let lines_per_tile = executor.layout.lines_per_tile;
        let mut store = executor.pool.acquire_buffer(candidates.len() * lines_per_tile)?;
        let mut slots = vec![NO_SLOT; candidates.len()];
        let jobs = izip!(
            (0..).step_by(TILES_PER_JOB),
            candidates.chunks(TILES_PER_JOB),
            slots.chunks_mut(TILES_PER_JOB),
            store.chunks_mut(TILES_PER_JOB * lines_per_tile)
        );
        executor.run_jobs(
            jobs,
            create_scratch,
            #[inline(always)]
            |scratch, (first, candidates, slots, store)| {
                let mut used_slot_count = 0;
                for (&candidate, slot) in candidates.iter().zip(slots) {
                    let destination =
                        &mut store[used_slot_count as usize * lines_per_tile..][..lines_per_tile];
                    if fill(scratch, candidate as usize, destination)?
                        && !tile::is_empty(destination)
                    {
                        *slot = first + used_slot_count;
                        used_slot_count += 1;
                    }
                }
                Ok(())
            },
        )?;
        let kept = candidates.iter().zip(slots).filter(|&(_, slot)| slot != NO_SLOT);
        let (tiles, slots) = kept.unzip();
        Self::new_compacted(executor, tiles, slots, store)
    }

    /// Like [`new`](Self::new), but copies to a smaller buffer if `store` is mostly unused.
    pub fn new_compacted(
        executor: &Executor,
        tiles: Vec<u32>,
        mut slots: Vec<u32>,
        store: PooledBuffer,
    ) -> EngineResult<Self> {
        let lines_per_tile = executor.layout.lines_per_tile;
        if tiles.len() * lines_per_tile * 8 > store.len() {
            return Self::new(executor, tiles, slots, store);
        }
        let mut compact_store = executor.pool.acquire_buffer(tiles.len() * lines_per_tile)?;
        for (new_slot, slot, destination) in
            izip!(0.., &mut slots, compact_store.chunks_mut(lines_per_tile))
        {
            destination
                .copy_from_slice(&store[*slot as usize * lines_per_tile..][..lines_per_tile]);
            *slot = new_slot;
        }
        Self::new(executor, tiles, slots, compact_store)
    }

    /// The tiles that are not empty, ascending.
    pub fn tiles(&self) -> &[u32] {
        &self.tiles
    }

    /// The lines of `tile`, unless it is empty.
    #[inline(always)]
    pub fn get_tile(&self, tile: usize) -> Option<&[Bits512]> {
        let slot = self.find_slot(tile)?;
        Some(&self.store[slot as usize * self.lines_per_tile..][..self.lines_per_tile])
    }

    #[inline(always)]
    fn find_slot(&self, tile: usize) -> Option<u32> {
        match &self.slots {
            SlotIndex::Directory(slots) => Some(slots[tile]).filter(|&slot| slot != NO_SLOT),
            SlotIndex::Sorted(slots) => Some(slots[self.tiles.binary_search(&(tile as u32)).ok()?]),
        }
    }
}

/// Returns the lines of a nonempty tile.
impl std::ops::Index<usize> for Bitmap {
    type Output = [Bits512];

    #[inline(always)]
    fn index(&self, tile: usize) -> &[Bits512] {
        self.get_tile(tile).expect("`tile` is nonempty in this set")
    }
}

impl TileSource for Bitmap {
    #[inline(always)]
    fn has_tile(&self, tile: usize) -> bool {
        self.find_slot(tile).is_some()
    }

    #[inline(always)]
    fn read_lines(&self, tile: usize, first: usize, destination: &mut [Bits512]) -> bool {
        let Some(lines) = self.get_tile(tile) else { return false };
        tile::copy_lines(destination, &lines[first..]);
        true
    }
}

/// The bitwise complement of a set. It includes padding bits, to which no step leads.
pub struct Complement<'a>(pub &'a Bitmap);

impl TileSource for Complement<'_> {
    #[inline(always)]
    fn has_tile(&self, _: usize) -> bool {
        true
    }

    #[inline(always)]
    fn read_lines(&self, tile: usize, first: usize, destination: &mut [Bits512]) -> bool {
        tile::update_lines(
            destination,
            &self.0.get_tile(tile).unwrap_or(&tile::EMPTY_TILE)[first..],
            |_, inside| !inside,
        );
        true
    }
}
