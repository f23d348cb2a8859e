//! Operations on tiles. A tile is a slice of lines, of the same length throughout a space.

use std::ops::Range;

use super::Bits512;

/// The maximum number of lines in a tile.
pub const MAX_LINES: usize = 16;

/// An empty tile of the maximum size.
pub const EMPTY_TILE: [Bits512; MAX_LINES] = [Bits512::EMPTY; MAX_LINES];

/// Keeps the compiler from vectorizing a loop *across* lines, with gathers, or from calling
/// `memcpy` for it. It emits no instruction.
#[inline(always)]
pub fn prevent_loop_vectorization() {
    std::hint::black_box(());
}

/// Replaces each line of `tile` with `op` of it and the same line of `other`.
#[inline(always)]
pub fn update_lines(
    tile: &mut [Bits512],
    other: &[Bits512],
    op: impl Fn(Bits512, Bits512) -> Bits512,
) {
    for (line, &other) in tile.iter_mut().zip(other) {
        *line = op(*line, other);
        prevent_loop_vectorization();
    }
}

/// Returns whether `op` of `left` and `right` has any bit set.
#[inline(always)]
pub fn has_nonzero_result(
    left: &[Bits512],
    right: &[Bits512],
    op: impl Fn(Bits512, Bits512) -> Bits512,
) -> bool {
    let mut all = Bits512::EMPTY;
    for (&left, &right) in left.iter().zip(right) {
        all = all | op(left, right);
        prevent_loop_vectorization();
    }
    !all.is_empty()
}

#[inline(always)]
pub fn copy_lines(tile: &mut [Bits512], source: &[Bits512]) {
    update_lines(tile, source, |_, source| source);
}

#[inline(always)]
pub fn clear_lines(tile: &mut [Bits512]) {
    for line in tile {
        *line = Bits512::EMPTY;
        prevent_loop_vectorization();
    }
}

#[inline(always)]
pub fn union_with(tile: &mut [Bits512], other: &[Bits512]) {
    update_lines(tile, other, |left, right| left | right);
}

/// Adds the bits that are in both `left` and `right`.
#[inline(always)]
pub fn add_intersection(tile: &mut [Bits512], left: &[Bits512], right: &[Bits512]) {
    for ((line, &left), &right) in tile.iter_mut().zip(left).zip(right) {
        *line = *line | left & right;
        prevent_loop_vectorization();
    }
}

#[inline(always)]
pub fn difference_with(tile: &mut [Bits512], other: &[Bits512]) {
    update_lines(tile, other, |left, right| left & !right);
}

#[inline(always)]
pub fn is_empty(tile: &[Bits512]) -> bool {
    !has_nonzero_result(tile, tile, |left, _| left)
}

#[inline(always)]
pub fn has_common_bit(left: &[Bits512], right: &[Bits512]) -> bool {
    has_nonzero_result(left, right, |left, right| left & right)
}

#[inline(always)]
pub fn is_different(left: &[Bits512], right: &[Bits512]) -> bool {
    has_nonzero_result(left, right, |left, right| left ^ right)
}

#[inline(always)]
pub fn count_ones(tile: &[Bits512]) -> u64 {
    tile.iter().map(|line| line.count_ones()).sum()
}

pub fn insert_range(tile: &mut [Bits512], mut bits: Range<usize>) {
    let words: &mut [u64] = bytemuck::cast_slice_mut(tile);
    while !bits.is_empty() {
        let length = bits.len().min(64 - bits.start % 64);
        words[bits.start / 64] |= u64::MAX >> (64 - length) << (bits.start % 64);
        bits.start += length;
    }
}

#[inline(always)]
pub fn for_each_bit(tile: &[Bits512], mut visit: impl FnMut(usize)) {
    for (first_bit, line) in
        (0..).step_by(Bits512::BITS).zip(tile).filter(|(_, line)| !line.is_empty())
    {
        for (first_bit, mut word) in (first_bit..).step_by(64).zip(line.0) {
            while word != 0 {
                visit(first_bit + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

/// Returns the index of the lowest set bit.
pub fn find_first_bit(tile: &[Bits512]) -> Option<usize> {
    let words: &[u64] = bytemuck::cast_slice(tile);
    let word = words.iter().position(|&word| word != 0)?;
    Some(word * 64 + words[word].trailing_zeros() as usize)
}
