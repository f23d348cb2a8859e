//! The worklist of tiles that must be recomputed.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

/// The order in which a sweep visits the tile indices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SweepOrder {
    Ascending,
    Descending,
}

impl SweepOrder {
    pub fn to_reversed(self) -> Self {
        match self {
            Self::Ascending => Self::Descending,
            Self::Descending => Self::Ascending,
        }
    }
}

/// One atomic bit for each tile. The 64 tiles of one word are one job.
pub struct Worklist(Vec<AtomicU64>);

impl Worklist {
    pub fn new(tile_count: usize) -> Self {
        Self((0..tile_count.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    /// Returns whether `tile` is pending. A caller that skips an insertion on `true` must first
    /// execute a `SeqCst` fence after its write. That fence pairs with the one in
    /// [`Self::drain_word`].
    #[inline(always)]
    pub fn contains(&self, tile: usize) -> bool {
        self.0[tile / 64].load(Relaxed) >> (tile % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn insert(&self, tile: usize) {
        self.0[tile / 64].fetch_or(1 << (tile % 64), Relaxed);
    }

    pub fn insert_all(&mut self, tiles: &[u32]) {
        for &tile in tiles {
            *self.0[tile as usize / 64].get_mut() |= 1 << (tile % 64);
        }
    }

    /// Lazily yields the indices of the nonzero words.
    pub fn iter_nonempty_words(&self) -> impl DoubleEndedIterator<Item = usize> + Send {
        (0..self.0.len()).filter(|&word| self.0[word].load(Relaxed) != 0)
    }

    /// Removes and yields the tiles of `word` in one pass, including those inserted ahead of the
    /// cursor.
    #[inline(always)]
    pub fn drain_word(&self, word: usize, order: SweepOrder) -> impl Iterator<Item = usize> {
        let is_ascending = order == SweepOrder::Ascending;
        let mut ahead = u64::MAX;
        std::iter::from_fn(move || {
            let pending_bits = self.0[word].load(Relaxed) & ahead;
            let bit = if is_ascending {
                pending_bits.trailing_zeros()
            } else {
                pending_bits.checked_ilog2()?
            };
            let bit_mask = 1_u64.checked_shl(bit)?;
            ahead = if is_ascending { !(bit_mask | (bit_mask - 1)) } else { bit_mask - 1 };
            self.0[word].fetch_and(!bit_mask, Relaxed);
            fence(SeqCst);
            Some(word * 64 + bit as usize)
        })
    }

    /// Empties the worklist, and returns its tiles that satisfy `predicate`.
    pub fn take_filtered(&mut self, predicate: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut tiles = Vec::new();
        for (word, pending_bits) in self.0.iter_mut().map(AtomicU64::get_mut).enumerate() {
            while *pending_bits != 0 {
                let tile = word * 64 + pending_bits.trailing_zeros() as usize;
                tiles.extend(predicate(tile).then_some(tile as u32));
                *pending_bits &= *pending_bits - 1;
            }
        }
        tiles
    }
}
