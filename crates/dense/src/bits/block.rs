//! Blocks of four cache lines: as many as stay in registers during a loop over shift terms.

use std::ops::{Deref, DerefMut};

use super::Bits512;
use super::tile::{self, MAX_LINES};

/// The maximum number of blocks in a tile.
pub const MAX_BLOCKS: usize = MAX_LINES / Block::LINES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Block(pub [Bits512; Block::LINES]);

impl Block {
    pub const LINES: usize = 4;
    pub const WORDS: usize = Self::LINES * Bits512::WORDS;
    pub const BITS: usize = Self::LINES * Bits512::BITS;

    #[inline(always)]
    pub fn from_fn(line: impl Fn(usize) -> Bits512) -> Self {
        Self([line(0), line(1), line(2), line(3)])
    }

    #[inline(always)]
    pub fn intersection(self, other: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |k| self.0[k] & other.0[k],
        )
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |k| self.0[k] | other.0[k],
        )
    }

    #[inline(always)]
    pub fn difference(self, other: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |k| self.0[k] & !other.0[k],
        )
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        (self.0[0] | self.0[1] | self.0[2] | self.0[3]).is_empty()
    }
}

/// A set of block indices within a tile, as a bit mask.
#[derive(Clone, Copy, Default)]
pub struct BlockSet(pub u8);

impl BlockSet {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    #[inline(always)]
    pub fn union_with(&mut self, other: Self) {
        self.0 |= other.0;
    }

    #[inline(always)]
    pub fn set_member(&mut self, block: usize, is_member: bool) {
        self.0 = self.0 & !(1 << block) | u8::from(is_member) << block;
    }

    /// Removes and returns the first member at or after `block`, wrapping around.
    #[inline(always)]
    pub fn pop_from(&mut self, block: usize) -> Option<usize> {
        let later = u32::from(self.0) >> block << block;
        let first = if later != 0 { later } else { self.0.into() }.trailing_zeros() as usize;
        (!self.is_empty()).then(|| {
            self.set_member(first, false);
            first % MAX_BLOCKS
        })
    }

    #[inline(always)]
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(
            #[inline(always)]
            move || self.pop_from(0),
        )
    }
}

/// A mutable copy of one tile. It dereferences to its lines, and the rest of its last block is
/// zero.
#[derive(Clone)]
pub struct TileBuffer {
    storage: [Bits512; MAX_LINES],
    line_count: usize,
}

impl TileBuffer {
    pub fn new(line_count: usize) -> Self {
        Self { storage: tile::EMPTY_TILE, line_count }
    }

    #[inline(always)]
    pub fn count_blocks(&self) -> usize {
        self.line_count.div_ceil(Block::LINES).min(MAX_BLOCKS)
    }

    #[inline(always)]
    pub fn get_block(&self, block_index: usize) -> Block {
        Block(self.storage.as_chunks().0[block_index])
    }

    #[inline(always)]
    pub fn set_block(&mut self, block_index: usize, value: Block) {
        self.storage.as_chunks_mut().0[block_index] = value.0;
    }

    /// Returns the nonempty blocks.
    #[inline(always)]
    pub fn find_occupied_blocks(&self) -> BlockSet {
        let mut occupied = BlockSet::default();
        for block_index in 0..self.count_blocks() {
            occupied.set_member(block_index, !self.get_block(block_index).is_empty());
            tile::prevent_loop_vectorization();
        }
        occupied
    }

    #[inline(always)]
    pub fn copy_from(&mut self, source: &Self) {
        for block_index in 0..self.count_blocks() {
            self.set_block(block_index, source.get_block(block_index));
            tile::prevent_loop_vectorization();
        }
    }

    #[inline(always)]
    pub fn difference_with(&mut self, other: &Self) {
        for block_index in 0..self.count_blocks() {
            self.set_block(
                block_index,
                self.get_block(block_index).difference(other.get_block(block_index)),
            );
            tile::prevent_loop_vectorization();
        }
    }
}

impl Deref for TileBuffer {
    type Target = [Bits512];

    #[inline(always)]
    fn deref(&self) -> &[Bits512] {
        &self.storage[..self.line_count]
    }
}

impl DerefMut for TileBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Bits512] {
        &mut self.storage[..self.line_count]
    }
}
