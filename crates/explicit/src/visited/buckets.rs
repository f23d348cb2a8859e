//! The hash index of a visited set. A bucket is one cache line, with the indices of some tiles and
//! one byte of the hash of each. A lookup therefore reads one bucket, and then almost always only
//! the tile that it seeks.

use bytemuck::Zeroable;

use super::tiling::TAG_HASH_SHIFT;
use crate::simd::{self, prefetch};

const BUCKET_CAPACITY: usize = 12;

/// The mean number of entries in a bucket at which the index grows, and at which it must.
pub const TARGET_LOAD: usize = 9;
pub const MAX_LOAD: usize = 11;

/// The distance between two stages of a pipelined lookup, which covers the memory latency.
pub const STAGE_DISTANCE: usize = 16;

/// The entries of a full bucket overflow to the next bucket.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Bucket {
    /// The tag of each entry. The last byte is the number of entries.
    header: [u8; 16],
    tile_indices: [u32; BUCKET_CAPACITY],
}

// SAFETY: both fields are arrays of integers, for which all zeros is a valid value.
#[allow(unsafe_code)]
unsafe impl Zeroable for Bucket {}

impl Bucket {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.header[15].into()
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len() >= BUCKET_CAPACITY
    }

    /// Returns the mask of the entries that have the tag of `hash`.
    #[inline(always)]
    pub fn match_tag(&self, hash: u64) -> u32 {
        simd::match_bytes(self.header, (hash >> TAG_HASH_SHIFT) as u8) & ((1 << self.len()) - 1)
    }

    /// Returns the tile of the first of `entries`, or of an arbitrary entry if there is none.
    #[inline(always)]
    pub fn get_first_tile(&self, entries: u32) -> usize {
        self.tile_indices[(entries | 1 << (BUCKET_CAPACITY - 1)).trailing_zeros() as usize] as usize
    }

    /// Sets the entry at `index`, which is an existing one or the first free one.
    #[inline(always)]
    pub fn set_entry(&mut self, index: usize, hash: u64, tile_index: usize) {
        self.header[15] += u8::from(index == self.len());
        self.tile_indices[index] = tile_index as u32;
        self.header[index] = (hash >> TAG_HASH_SHIFT) as u8;
    }
}

/// Returns the first bucket of `hash` among `bucket_count`.
#[inline(always)]
pub fn get_home_bucket(hash: u64, bucket_count: usize) -> usize {
    (((hash >> 32) * bucket_count as u64) >> 32) as usize
}

/// Adds an entry for the tile at `tile_index`, which must not have one.
#[inline(always)]
pub fn insert_entry(buckets: &mut [Bucket], hash: u64, tile_index: usize) {
    let mut index = get_home_bucket(hash, buckets.len());
    while buckets[index].is_full() {
        index = if index + 1 == buckets.len() { 0 } else { index + 1 };
    }
    let bucket = &mut buckets[index];
    bucket.set_entry(bucket.len(), hash, tile_index);
}

/// A hash index and its tiles, borrowed for lookups.
#[derive(Clone, Copy)]
pub struct TableView<'a> {
    pub buckets: &'a [Bucket],
    pub tiles: &'a [u64],
}

impl TableView<'_> {
    /// The first stage of a pipelined lookup.
    #[inline(always)]
    pub fn prefetch_bucket(self, hash: u64) {
        prefetch(self.buckets, get_home_bucket(hash, self.buckets.len()));
    }

    /// The second stage: prefetches what [`Self::find_tile`] will probably read after the bucket.
    /// Returns the index of the probable tile.
    #[inline(always)]
    pub fn prefetch_tile(self, hash: u64, words: usize) -> usize {
        let index = get_home_bucket(hash, self.buckets.len());
        let bucket = &self.buckets[index];
        let entries = bucket.match_tag(hash);
        let tile_index = bucket.get_first_tile(entries) * usize::from(entries != 0);
        prefetch(self.buckets, index + usize::from(bucket.is_full() & (entries == 0)));
        prefetch(self.tiles, tile_index * (words + 1));
        if words > 1 {
            prefetch(self.tiles, tile_index * (words + 1) + words);
        }
        tile_index
    }

    /// Returns the index of the tile of `state`, whose key is the bits in `key_mask`.
    #[inline(always)]
    pub fn find_tile(self, hash: u64, state: &[u64], key_mask: &[u64]) -> Option<usize> {
        let mut index = get_home_bucket(hash, self.buckets.len());
        loop {
            let bucket = &self.buckets[index];
            let mut entries = bucket.match_tag(hash);
            while entries != 0 {
                let tile_index = bucket.get_first_tile(entries);
                if has_key(&self.tiles[tile_index * (key_mask.len() + 1)..], state, key_mask) {
                    return Some(tile_index);
                }
                entries &= entries - 1;
            }
            if !bucket.is_full() {
                return None;
            }
            index = if index + 1 == self.buckets.len() { 0 } else { index + 1 };
        }
    }
}

/// Returns whether `tile` starts with the key of `state`.
#[inline(always)]
pub fn has_key(tile: &[u64], state: &[u64], key_mask: &[u64]) -> bool {
    let (tile, state) = (&tile[..key_mask.len()], &state[..key_mask.len()]);
    (0..key_mask.len()).fold(0, |any, word| any | (tile[word] ^ state[word] & key_mask[word])) == 0
}
