//! A tile with zero padding on both sides, so that it can be read at any bit offset.

use super::tile::MAX_LINES;
use super::{Bits512, Block};

/// Large enough to read a block at any `u8` word index without a bounds check.
const PADDED_LINE_COUNT: usize = (1 << u8::BITS) / Bits512::WORDS + Block::LINES;

pub struct PaddedTile([Bits512; PADDED_LINE_COUNT]);

impl PaddedTile {
    pub const EMPTY: Self = Self([Bits512::EMPTY; PADDED_LINE_COUNT]);

    /// Returns the tile. `line_count` must be the same in every call.
    #[inline(always)]
    pub fn get_tile_mut(&mut self, line_count: usize) -> &mut [Bits512] {
        &mut self.0[Block::LINES..][..line_count]
    }

    #[inline(always)]
    pub fn get_block(&self, block_index: usize) -> Block {
        Block(self.0.as_chunks().0[block_index + 1])
    }

    #[inline(always)]
    pub fn set_block(&mut self, block_index: usize, value: Block) {
        self.0.as_chunks_mut().0[block_index + 1] = value.0;
    }

    /// Converts `word`, an offset into the tile, to an index into the padded buffer. `word` may be
    /// negative by up to one block.
    pub fn to_word_index(word: isize) -> u8 {
        const { assert!((MAX_LINES + 2 * Block::LINES) <= PADDED_LINE_COUNT) };
        u8::try_from(word + Block::WORDS as isize).expect("`word` is within one block of the tile")
    }

    /// Loads the block at `word_index`, with each word rotated right by `bits`.
    #[inline(always)]
    pub fn load_rotated(&self, word_index: u8, bits: u64) -> Block {
        let words: &[u64] = &bytemuck::cast_slice(&self.0)[word_index.into()..];
        Block::from_fn(
            #[inline(always)]
            |k| Bits512::load_at_word(&words[k * Bits512::WORDS..]).rotate_words_right(bits),
        )
    }

    /// Loads the block that starts `bits`, from 1 to 63, after `word_index`.
    #[inline(always)]
    pub fn load_shifted(&self, word_index: u8, bits: u64) -> Block {
        let words: &[u64] = &bytemuck::cast_slice(&self.0)[word_index.into()..];
        Block::from_fn(
            #[inline(always)]
            |k| Bits512::load_across_words(&words[k * Bits512::WORDS..], bits),
        )
    }

    /// Loads the line at offset `bit` of the tile. `bit` may be negative by up to one block.
    #[inline(always)]
    fn load_line_at_bit(&self, bit: isize) -> Bits512 {
        Bits512::load_at_bit(bytemuck::cast_slice(&self.0), Block::BITS.wrapping_add_signed(bit))
    }

    /// Copies each bit `p` of `tile` to bit `p + distance` of `destination`.
    #[inline(always)]
    pub fn shift_tile(tile: &[Bits512], distance: isize, destination: &mut [Bits512]) {
        let mut padded = Self::EMPTY;
        padded.get_tile_mut(tile.len()).copy_from_slice(tile);
        let overlapping = -(Bits512::BITS as isize)..(tile.len() * Bits512::BITS) as isize;
        for (line, start) in destination.iter_mut().zip((-distance..).step_by(Bits512::BITS)) {
            *line = if overlapping.contains(&start) {
                padded.load_line_at_bit(start)
            } else {
                Bits512::EMPTY
            };
        }
    }
}
