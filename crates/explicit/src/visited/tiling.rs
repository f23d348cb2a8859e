//! Splits a state into a tile key and an offset within the tile.

use std::sync::Arc;

use stabcheck_engine::{Budget, EngineResult};

use crate::packed::{PackedLayout, iter_ones};
use crate::table::BitExtractor;
use crate::{simd, unroll_words};

/// The width of an offset: a tile has 64 states.
const TILE_BITS: usize = 6;

/// Bucket indices use the top half of a hash. Threads and hosts use the high bits of the 16 bits at
/// these shifts, and tags the 8 bits at `TAG_HASH_SHIFT`.
pub(super) const TAG_HASH_SHIFT: u32 = 16;
const THREAD_HASH_SHIFT: u32 = 16;
const HOST_HASH_SHIFT: u32 = 0;

/// Groups states that differ only in six chosen bits into tiles, and partitions the tiles by hash.
#[derive(Clone, Debug)]
pub struct Tiling {
    pub(super) layout: PackedLayout,
    /// The chosen bits, ascending.
    bits: [usize; TILE_BITS],
    /// The mask of all other bits, which form the key of a tile.
    pub(super) key_mask: Vec<u64>,
    pub(super) offset_extractor: BitExtractor,
    /// For each offset, the state that has only those of the chosen bits.
    offset_states: Arc<[u64]>,
}

impl Tiling {
    /// The tiling by the lowest bits.
    pub fn new(layout: &PackedLayout) -> Self {
        Self::from_bits(layout, std::array::from_fn(|bit| bit))
    }

    /// Creates the tiling by `bits`, which must be distinct bit indices of a state.
    pub fn from_bits(layout: &PackedLayout, mut bits: [usize; TILE_BITS]) -> Self {
        bits.sort_unstable();
        let mut mask = vec![0; layout.word_count()];
        bits.iter().for_each(|bit| mask[bit / 64] |= 1 << (bit % 64));
        let key_mask = mask.iter().map(|word| !word).collect();
        let mut offset_states = vec![0; mask.len()];
        for bit in bits {
            let half = offset_states.len();
            offset_states.extend_from_within(..);
            (offset_states[half..].chunks_mut(mask.len()))
                .for_each(|state| state[bit / 64] |= 1 << (bit % 64));
        }
        Self {
            offset_states: offset_states.into(),
            layout: layout.clone(),
            bits,
            key_mask,
            offset_extractor: layout.create_extractor(&mask),
        }
    }

    /// The chosen bits, ascending.
    pub fn bits(&self) -> [usize; TILE_BITS] {
        self.bits
    }

    /// Returns a tiling that needs significantly fewer tiles, if there is one. It uses the bits
    /// whose flip most often maps a state of `sample` to another member. `count_members` counts the
    /// members among some states.
    pub fn find_better_tiling(
        &self,
        sample: &[u64],
        count_members: impl Fn(&[u64]) -> usize,
        budget: &Budget,
    ) -> EngineResult<Option<Self>> {
        let (words, mut scores) = (self.key_mask.len(), Vec::new());
        for bit in 0..64 * words {
            budget.check()?;
            let mut flipped = sample.to_vec();
            flipped.chunks_mut(words).for_each(|state| state[bit / 64] ^= 1 << (bit % 64));
            scores.push(count_members(&flipped));
        }
        let mut ranked: Vec<_> = (0..scores.len()).collect();
        ranked.sort_by_key(|&bit| std::cmp::Reverse(scores[bit]));
        let best = std::array::from_fn(|rank| ranked[rank]);
        // A bit whose flip always gives a member halves the number of tiles.
        let gain = |bits: [usize; TILE_BITS]| bits.iter().map(|&bit| scores[bit]).sum::<usize>();
        let is_better = 2 * gain(best) > 2 * gain(self.bits) + sample.len() / words;
        Ok(is_better.then(|| Self::from_bits(&self.layout, best)))
    }

    /// Partitions the rows of `states` among `buckets`, each ascending. The states of one tile go
    /// to the same bucket.
    #[inline]
    pub fn partition_states(&self, states: &[u64], buckets: &mut [Vec<u32>]) {
        self.partition_by_hash_bits(THREAD_HASH_SHIFT, states, buckets);
    }

    /// Like [`Self::partition_states`], but on independent hash bits, so that each host's states
    /// still spread over its threads.
    #[inline]
    pub fn partition_states_by_host(&self, states: &[u64], buckets: &mut [Vec<u32>]) {
        self.partition_by_hash_bits(HOST_HASH_SHIFT, states, buckets);
    }

    fn partition_by_hash_bits(&self, lowest_bit: u32, states: &[u64], buckets: &mut [Vec<u32>]) {
        let (arch, bucket_count) = (self.layout.arch(), buckets.len() as u64);
        let mut owners = vec![0; states.len() / self.word_count()];
        self.hash_states(states, &mut owners, |hash| scale_hash(hash >> lowest_bit, bucket_count));
        if bucket_count <= if simd::has_vector_select(arch) { 16 } else { 2 } {
            for (owner, bucket) in (0..).zip(buckets) {
                let count = simd::select_indices(arch, &owners, u32::MAX, owner, bucket).len();
                bucket.truncate(count);
            }
        } else {
            buckets.iter_mut().for_each(Vec::clear);
            (0..).zip(owners).for_each(|(row, owner)| buckets[owner as usize].push(row));
        }
    }

    pub(super) fn word_count(&self) -> usize {
        self.key_mask.len()
    }

    /// Writes `map_hash` of the tile hash of each of `states` to `cells`.
    pub(super) fn hash_states<T>(
        &self,
        states: &[u64],
        cells: &mut [T],
        map_hash: impl Fn(u64) -> T,
    ) {
        let words = self.word_count();
        unroll_words!(words, {
            let mask = &self.key_mask[..words];
            for (cell, state) in cells.iter_mut().zip(states.chunks_exact(words)) {
                *cell = map_hash(hash_masked(state, mask));
            }
        });
    }

    /// Writes the members of `tiles` to the start of `states`, and returns the number of words.
    pub(super) fn expand_tiles(&self, tiles: &[u64], states: &mut [u64]) -> usize {
        let (words, mut end) = (self.word_count(), 0);
        unroll_words!(words, {
            for tile in tiles.chunks_exact(words + 1) {
                for offset in iter_ones(tile[words]) {
                    let offset_state = &self.offset_states[offset * words..][..words];
                    let state = &mut states[end..][..words];
                    (0..words).for_each(|word| state[word] = tile[word] | offset_state[word]);
                    end += words;
                }
            }
        });
        end
    }
}

#[inline(always)]
fn scale_hash(hash: u64, count: u64) -> u32 {
    (((hash & 0xffff) * count) >> 16) as u32
}

/// Returns the bucket in which [`Tiling::partition_states`] puts the tile with `hash`.
#[inline(always)]
pub(super) fn get_shard_index(hash: u64, shard_count: usize) -> usize {
    scale_hash(hash >> THREAD_HASH_SHIFT, shard_count as u64) as usize
}

/// Hashes the bits of `state` that are in `mask`.
#[inline(always)]
pub(super) fn hash_masked(state: &[u64], mask: &[u64]) -> u64 {
    let mut hash = 0x243f_6a88_85a3_08d3;
    for (word, mask) in state.iter().zip(mask) {
        let product = u128::from(hash ^ word & mask) * 0x9e37_79b9_7f4a_7c15;
        hash = product as u64 ^ (product >> 64) as u64;
    }
    hash.wrapping_mul(0xd6e8_feb8_6659_fd93)
}
