//! The visited set: a list of tiles in order of insertion, with a hash index. A tile is a key and a
//! 64-bit membership mask.
//!
//! A search mostly revisits recent states, which the list keeps in the cache.
//!
//! Invariant: keys are stored in full rather than as fingerprints, so the set is exact.

mod buckets;
mod state_index;
mod tiling;

use std::hint::select_unpredictable;

use stabcheck_engine::{Budget, Buffer, EngineResult, StopReason};

use crate::{BudgetedVec, simd, unroll_words};
use buckets::{Bucket, MAX_LOAD, STAGE_DISTANCE, TARGET_LOAD, TableView};
pub use state_index::StateIndex;
pub use tiling::Tiling;

/// Below this number of buckets the index grows fourfold, which halves the cost of rebuilding it.
const LARGE_BUCKET_COUNT: usize = 1 << 16;

/// The size of a sample, in words.
const SAMPLE_WORDS: usize = 128;

/// The number of tiles that are hashed or expanded together.
const TILES_PER_CHUNK: usize = 1024;

/// An exact set of packed states, for one thread.
pub struct VisitedSet {
    tiling: Tiling,
    budget: Budget,
    /// Each tile is a key followed by its membership mask.
    tiles: BudgetedVec<u64>,
    buckets: Buffer<Bucket>,
    state_count: u64,
    probes: ProbeBuffers,
}

/// For each state of a batch, the hash of its tile and its bit in the membership mask.
#[derive(Default)]
struct ProbeBuffers {
    /// Padded for the stages of a pipelined lookup.
    hashes: Vec<u64>,
    members: Vec<u64>,
}

impl ProbeBuffers {
    fn prepare_batch(&mut self, tiling: &Tiling, states: &[u64]) {
        let count = states.len() / tiling.word_count();
        self.hashes.resize(self.hashes.len().max(count + 2 * STAGE_DISTANCE), 0);
        self.members.resize(self.members.len().max(count), 0);
        tiling.hash_states(states, &mut self.hashes[..count], |hash| hash);
        let members = &mut self.members[..count];
        (tiling.offset_extractor)
            .visit_keys(states, members, |_, offset, member| *member = 1 << (offset % 64));
    }
}

impl VisitedSet {
    /// Creates an empty set with capacity for about `tile_count` tiles.
    pub fn new(tiling: &Tiling, tile_count: usize, budget: &Budget) -> EngineResult<Self> {
        Ok(Self {
            tiling: tiling.clone(),
            budget: budget.clone(),
            tiles: BudgetedVec::default(),
            buckets: Buffer::zeroed(
                (tile_count / TARGET_LOAD).max(16).next_power_of_two(),
                budget,
            )?,
            state_count: 0,
            probes: ProbeBuffers::default(),
        })
    }

    /// The tiling that groups states into tiles.
    #[inline]
    pub fn tiling(&self) -> &Tiling {
        &self.tiling
    }

    /// The number of states.
    #[inline]
    pub fn state_count(&self) -> u64 {
        self.state_count
    }

    /// The number of tiles.
    #[inline]
    pub fn tile_count(&self) -> usize {
        self.tiles.len() / (self.tiling.word_count() + 1)
    }

    fn as_view(&self) -> TableView<'_> {
        TableView { buckets: &self.buckets, tiles: &self.tiles }
    }

    /// Inserts `states`, and writes the ascending rows of the new ones to `new_rows`. On an error
    /// the set is unchanged.
    pub fn insert_batch(&mut self, states: &[u64], new_rows: &mut Vec<u32>) -> EngineResult<()> {
        let (words, old_tile_count) = (self.tiling.word_count(), self.tile_count());
        let count = states.len() / words;
        self.reserve_tiles(old_tile_count + count)?;
        self.probes.prepare_batch(&self.tiling, states);
        new_rows.resize(count, 0);
        self.tiles.set_len((old_tile_count + count) * (words + 1));
        let (buckets, tiles, key_mask) =
            (&mut *self.buckets, &mut *self.tiles, &self.tiling.key_mask);
        let (probes, rows) = (&self.probes, &mut new_rows[..]);
        let (tile_count, new_count) = simd::dispatch(
            self.tiling.layout.arch(),
            #[inline(always)]
            move || {
                unroll_words!(words, {
                    insert_states(
                        buckets,
                        tiles,
                        old_tile_count,
                        &key_mask[..words],
                        states,
                        probes,
                        rows,
                    )
                })
            },
        );
        self.tiles.set_len(tile_count * (words + 1));
        new_rows.truncate(new_count);
        self.state_count += new_count as u64;
        Ok(())
    }

    /// Visits the row of each of `states` that is a member.
    pub fn visit_members(&self, states: &[u64], visit: &mut dyn FnMut(usize)) {
        let (view, words, mut probes) =
            (self.as_view(), self.tiling.word_count(), ProbeBuffers::default());
        probes.prepare_batch(&self.tiling, states);
        for (row, state) in states.chunks_exact(words).enumerate() {
            view.prefetch_bucket(probes.hashes[row + STAGE_DISTANCE]);
            if let Some(tile_index) =
                view.find_tile(probes.hashes[row], state, &self.tiling.key_mask)
                && view.tiles[tile_index * (words + 1) + words] & probes.members[row] != 0
            {
                visit(row);
            }
        }
    }

    /// Yields all tiles in order of insertion, in slices of a bounded size.
    pub fn iter_tile_chunks(&self) -> std::slice::Chunks<'_, u64> {
        let tile_words = self.tiling.word_count() + 1;
        self.tiles.chunks(self.tiling.layout.get_batch_size().min(TILES_PER_CHUNK) * tile_words)
    }

    /// Replaces `states` with the members of `tiles`, a slice from [`Self::iter_tile_chunks`].
    pub fn expand_tiles(&self, tiles: &[u64], states: &mut Vec<u64>) {
        states.resize(self.count_members(tiles) * self.tiling.word_count(), 0);
        self.tiling.expand_tiles(tiles, states);
    }

    fn count_members(&self, tiles: &[u64]) -> usize {
        let words = self.tiling.word_count();
        tiles.chunks_exact(words + 1).map(|tile| tile[words].count_ones() as usize).sum()
    }

    /// Inserts `tiles` from [`Self::iter_tile_chunks`] of a set with the same tiling. None may be
    /// present already.
    pub fn insert_tiles(&mut self, tiles: &[u64]) -> EngineResult<()> {
        let first_index = self.tile_count();
        self.reserve_tiles(first_index + tiles.len() / (self.tiling.word_count() + 1))?;
        self.tiles.extend_from_slice(tiles, &self.budget)?;
        self.state_count += self.count_members(tiles) as u64;
        self.index_tiles(first_index);
        Ok(())
    }

    /// Calls `visit` with all states, in batches.
    pub fn visit_states(
        &self,
        mut visit: impl FnMut(&[u64]) -> EngineResult<()>,
    ) -> EngineResult<()> {
        let mut states = Vec::new();
        self.iter_tile_chunks().try_for_each(|tiles| {
            self.budget.check()?;
            self.expand_tiles(tiles, &mut states);
            states.chunks(2 * TILES_PER_CHUNK * self.tiling.word_count()).try_for_each(&mut visit)
        })
    }

    /// Returns an approximately uniform sample of the states, for [`Tiling::find_better_tiling`].
    pub fn sample_states(&self) -> Vec<u64> {
        let (words, mut states) = (self.tiling.word_count(), Vec::new());
        let sample_size = (SAMPLE_WORDS / words).max(16);
        // Each tile is weighted by its member count.
        let tiles =
            self.tiles.chunks(words + 1).step_by((self.tile_count() / (4 * sample_size)) | 1);
        self.expand_tiles(&tiles.flatten().copied().collect::<Vec<_>>(), &mut states);
        let stride = (states.len() / words / sample_size) | 1;
        states.chunks(words).step_by(stride).flatten().copied().collect()
    }

    /// Makes room for `tile_count` tiles in all.
    #[inline]
    fn reserve_tiles(&mut self, tile_count: usize) -> EngineResult<()> {
        let added_words = tile_count * (self.tiling.word_count() + 1) - self.tiles.len();
        self.tiles.reserve_spare(added_words, &self.budget)?;
        let is_addressable = tile_count <= u32::MAX as usize;
        if is_addressable && tile_count <= TARGET_LOAD * self.buckets.len() {
            return Ok(());
        } else if !is_addressable {
            return Err(StopReason::Unsupported(
                "one thread's visited set exceeds the sparse engine's 32-bit indices".into(),
            ));
        }
        match self.grow_index(tile_count) {
            // At the memory limit, continue more slowly with a higher load factor.
            Err(_) if tile_count <= MAX_LOAD * self.buckets.len() => Ok(()),
            outcome => outcome,
        }
    }

    #[cold]
    fn grow_index(&mut self, tile_count: usize) -> EngineResult<()> {
        let is_large = self.buckets.len() >= LARGE_BUCKET_COUNT;
        let min_count = tile_count.div_ceil(TARGET_LOAD).next_power_of_two();
        self.buckets = Buffer::zeroed(min_count << usize::from(!is_large), &self.budget)
            .or_else(|_| Buffer::zeroed(min_count, &self.budget))?;
        self.index_tiles(0);
        Ok(())
    }

    /// Adds the tiles from `first_index` on to the hash index.
    fn index_tiles(&mut self, first_index: usize) {
        let (words, buckets) = (self.tiling.word_count(), &mut *self.buckets);
        let mut hashes = vec![0; TILES_PER_CHUNK + 2 * STAGE_DISTANCE];
        let chunks = self.tiles[first_index * (words + 1)..].chunks(TILES_PER_CHUNK * (words + 1));
        for (first_index, tiles) in (first_index..).step_by(TILES_PER_CHUNK).zip(chunks) {
            unroll_words!(words, {
                for (hash, tile) in hashes.iter_mut().zip(tiles.chunks_exact(words + 1)) {
                    *hash = tiling::hash_masked(&tile[..words], &self.tiling.key_mask[..words]);
                }
            });
            for row in 0..tiles.len() / (words + 1) {
                TableView { buckets, tiles }.prefetch_bucket(hashes[row + 2 * STAGE_DISTANCE]);
                buckets::insert_entry(buckets, hashes[row], first_index + row);
            }
        }
    }
}

/// Inserts `states`, and writes the rows of the new ones to `new_rows`. `tiles` has `tile_count`
/// tiles, and room for one more for each state. Returns the numbers of tiles and of new states.
#[inline(always)]
fn insert_states(
    buckets: &mut [Bucket],
    tiles: &mut [u64],
    mut tile_count: usize,
    key_mask: &[u64],
    states: &[u64],
    probes: &ProbeBuffers,
    new_rows: &mut [u32],
) -> (usize, usize) {
    let (words, count, mut new_count) = (key_mask.len(), new_rows.len(), 0);
    let hashes = &probes.hashes[..count + 2 * STAGE_DISTANCE];
    for &hash in &hashes[..count.min(2 * STAGE_DISTANCE)] {
        TableView { buckets, tiles }.prefetch_bucket(hash);
    }
    for (row, (state, &member)) in
        states.chunks_exact(words).zip(&probes.members[..count]).enumerate()
    {
        TableView { buckets, tiles }.prefetch_bucket(hashes[row + 2 * STAGE_DISTANCE]);
        TableView { buckets, tiles }.prefetch_tile(hashes[row + STAGE_DISTANCE], words);
        // Whether the tile is new is unpredictable, so both cases take the same path: an empty tile
        // is appended, and is kept only if no entry has the tag.
        let spare_tile = &mut tiles[tile_count * (words + 1)..][..=words];
        (0..words).for_each(|word| spare_tile[word] = state[word] & key_mask[word]);
        spare_tile[words] = 0;
        let hash = hashes[row];
        let bucket = &mut buckets[buckets::get_home_bucket(hash, buckets.len())];
        let entries = bucket.match_tag(hash);
        let mut tile_index =
            select_unpredictable(entries == 0, tile_count, bucket.get_first_tile(entries));
        let has_key = buckets::has_key(&tiles[tile_index * (words + 1)..], state, key_mask);
        if has_key & !(bucket.is_full() & (entries == 0)) {
            bucket.set_entry(
                (entries | 1 << bucket.len()).trailing_zeros() as usize,
                hash,
                tile_index,
            );
        } else {
            let found = TableView { buckets, tiles }.find_tile(hash, state, key_mask);
            tile_index = found.unwrap_or(tile_count);
            if found.is_none() {
                buckets::insert_entry(buckets, hash, tile_count);
            }
        }
        tile_count += usize::from(tile_index == tile_count);
        let members = &mut tiles[tile_index * (words + 1) + words];
        new_rows[new_count] = row as u32;
        new_count += usize::from(*members & member == 0);
        *members |= member;
    }
    (tile_count, new_count)
}
