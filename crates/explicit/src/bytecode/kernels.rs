//! The vector operations of the interpreter. They are plain loops over fixed-size arrays, which the
//! compiler vectorizes for each instruction set.
//!
//! Invariant: no operation panics on any value, because lanes that no state needs hold arbitrary
//! values.

use bytemuck::Pod;
use pulp::Arch;
use stabcheck_model::Op;

use super::compile::{Arithmetic, Code, Comparison};
use crate::simd;

/// The number of states that are evaluated together: one for each bit of a word.
pub const BLOCK_SIZE: usize = 64;

/// The number of lanes of a [`Vector`].
pub const LANE_COUNT: usize = 8;

pub type Vector<T> = [T; LANE_COUNT];

/// One word for each state of a block or, after [`transpose_bits`], for each bit of a word.
pub type BitMatrix = [u64; BLOCK_SIZE];

/// An integer type with wrapping arithmetic.
pub trait Lane: Pod + Ord + Into<i64> {
    fn from_truncated(value: i64) -> Self;

    /// Like [`Op::Div`].
    fn divide_floor(self, divisor: Self) -> Self;

    #[inline(always)]
    fn add_wrapping(self, other: Self) -> Self {
        Self::from_truncated(self.into().wrapping_add(other.into()))
    }

    #[inline(always)]
    fn multiply_wrapping(self, other: Self) -> Self {
        Self::from_truncated(self.into().wrapping_mul(other.into()))
    }
}

impl Lane for i32 {
    #[inline(always)]
    fn from_truncated(value: i64) -> Self {
        value as i32
    }

    /// Only floating-point division has a vector instruction. It is exact for 32-bit operands.
    #[inline(always)]
    fn divide_floor(self, divisor: Self) -> Self {
        // Adding this rounds to the nearest integer, and leaves its two's complement in the low bits
        // of the mantissa. `f64::floor` would be a library call on the baseline target.
        const MANTISSA_OFFSET: f64 = (3_u64 << 51) as f64;
        let quotient = f64::from(self) / f64::from(divisor);
        let nearest = quotient + MANTISSA_OFFSET;
        let floor = if nearest - MANTISSA_OFFSET > quotient { nearest - 1.0 } else { nearest };
        if divisor == 0 { 0 } else { floor.to_bits() as i32 }
    }
}

impl Lane for i64 {
    #[inline(always)]
    fn from_truncated(value: i64) -> Self {
        value
    }

    #[inline(always)]
    fn divide_floor(self, divisor: Self) -> Self {
        Op::Div.apply(2, |index| [self, divisor][index])
    }
}

/// Like [`std::array::from_fn`], which is not always inlined, and is then not vectorized.
#[inline(always)]
fn build_vector<T: Pod>(get_lane: impl Fn(usize) -> T) -> Vector<T> {
    let mut vector = [T::zeroed(); LANE_COUNT];
    for (lane, element) in vector.iter_mut().enumerate() {
        *element = get_lane(lane);
    }
    vector
}

#[inline(always)]
fn zip_lanes<T: Lane>(
    [left, right]: [&[Vector<T>]; 2],
    results: &mut [Vector<T>],
    operation: impl Fn(T, T) -> T,
) {
    for ((result, &a), &b) in results.iter_mut().zip(left).zip(right) {
        *result = build_vector(
            #[inline(always)]
            |lane| operation(a[lane], b[lane]),
        );
    }
}

#[inline(never)]
pub fn apply_arithmetic<T: Lane>(
    arch: Arch,
    arithmetic: Arithmetic,
    operands: [&[Vector<T>]; 2],
    results: &mut [Vector<T>],
) {
    simd::dispatch(
        arch,
        #[inline(always)]
        move || match arithmetic {
            Arithmetic::Add => zip_lanes(operands, results, T::add_wrapping),
            Arithmetic::Multiply => zip_lanes(operands, results, T::multiply_wrapping),
            Arithmetic::Divide => zip_lanes(
                operands,
                results,
                #[inline(always)]
                |a, b| a.divide_floor(b),
            ),
            Arithmetic::Remainder => zip_lanes(
                operands,
                results,
                #[inline(always)]
                |a, b| {
                    let multiple = a.divide_floor(b).multiply_wrapping(b);
                    T::from_truncated(a.into().wrapping_sub(multiple.into()))
                },
            ),
            Arithmetic::Min => zip_lanes(operands, results, T::min),
            Arithmetic::Max => zip_lanes(operands, results, T::max),
        },
    );
}

#[inline(never)]
pub fn add_constant<T: Lane>(operand: &[Vector<T>], constant: T, results: &mut [Vector<T>]) {
    zip_lanes([operand; 2], results, |value, _| value.add_wrapping(constant));
}

#[inline(never)]
pub fn look_up<T: Lane>(indices: &[Vector<T>], table: &[i64], results: &mut [Vector<T>]) {
    let last_index = table.len() - 1;
    zip_lanes([indices; 2], results, |index, _| {
        T::from_truncated(table[(index.into().max(0) as u64).min(last_index as u64) as usize])
    });
}

/// Writes the first operand to the lanes in `mask`, and the second to the others.
#[inline(never)]
pub fn select_lanes<T: Lane>(
    arch: Arch,
    mask: u64,
    [left, right]: [&[Vector<T>]; 2],
    results: &mut [Vector<T>],
) {
    simd::dispatch(
        arch,
        #[inline(always)]
        move || {
            let mut mask = mask;
            for ((result, &a), &b) in results.iter_mut().zip(left).zip(right) {
                *result =
                    build_vector(
                        |lane| if mask as u32 & 1 << lane != 0 { a[lane] } else { b[lane] },
                    );
                mask >>= LANE_COUNT;
            }
        },
    );
}

/// Writes each bit of `mask` to its lane.
#[inline(never)]
pub fn expand_mask<T: Lane>(arch: Arch, mask: u64, results: &mut [Vector<T>]) {
    simd::dispatch(
        arch,
        #[inline(always)]
        move || {
            let mut mask = mask;
            for result in results {
                *result = build_vector(|lane| T::from_truncated((mask as u32 >> lane & 1).into()));
                mask >>= LANE_COUNT;
            }
        },
    );
}

#[inline(always)]
fn compare_vectors<T: Lane>(comparison: Comparison, a: Vector<T>, b: Vector<T>) -> u64 {
    let flags: Vector<u8> = match comparison {
        Comparison::Equal => build_vector(|lane| u8::from(a[lane] == b[lane])),
        Comparison::Less => build_vector(|lane| u8::from(a[lane] < b[lane])),
    };
    // The product collects the lowest bit of each byte in the highest byte.
    u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

/// Returns the mask of the lanes where `comparison` holds.
#[inline(never)]
pub fn compare_integers<T: Lane>(
    arch: Arch,
    comparison: Comparison,
    [left, right]: [&[Vector<T>]; 2],
) -> u64 {
    simd::dispatch(
        arch,
        #[inline(always)]
        move || {
            let mut mask = 0;
            for (index, (&a, &b)) in left.iter().zip(right).enumerate() {
                mask |= compare_vectors(comparison, a, b) << (index * LANE_COUNT % BLOCK_SIZE);
            }
            mask
        },
    )
}

/// Returns the value of `code` in a state whose word is `word`.
#[inline(always)]
pub fn read_code(code: Code, word: u64) -> i64 {
    (word >> code.shift & ((1 << code.width) - 1) | u64::from(code.constant)) as i64
}

#[inline(always)]
fn read_codes<T: Lane>(code: Code, words: Vector<u64>) -> Vector<T> {
    build_vector(|lane| T::from_truncated(read_code(code, words[lane])))
}

#[inline(never)]
pub fn load_codes<T: Lane>(arch: Arch, code: Code, words: &BitMatrix, results: &mut [Vector<T>]) {
    simd::dispatch(
        arch,
        #[inline(always)]
        move || {
            for (result, &words) in results.iter_mut().zip(words.as_chunks().0) {
                *result = read_codes(code, words);
            }
        },
    );
}

/// Returns the mask of the first `row_count` states where `comparison` holds between `codes`.
/// `columns` has the words of the states.
#[inline(always)]
pub fn compare_codes(
    comparison: Comparison,
    codes: [Code; 2],
    columns: &[BitMatrix],
    row_count: usize,
) -> u64 {
    let get_words = |code: Code| &columns[code.word_index as usize][..row_count];
    let (left, right) = (get_words(codes[0]), get_words(codes[1]));
    left.iter().zip(right).rev().fold(0, |mask, (&a, &b)| {
        let (a, b) = (read_code(codes[0], a), read_code(codes[1], b));
        mask << 1
            | u64::from(match comparison {
                Comparison::Equal => a == b,
                Comparison::Less => a < b,
            })
    })
}

/// Like [`compare_codes`], on the transposed words, in a few operations for each bit of the codes.
#[inline(always)]
pub fn compare_bit_planes(comparison: Comparison, codes: [Code; 2], planes: &[BitMatrix]) -> u64 {
    let get_planes = |code: Code| {
        let planes = &planes[code.word_index as usize];
        move |bit: u8| match bit < code.width {
            true => planes[usize::from(code.shift + bit) % BLOCK_SIZE],
            false => (u64::from(code.constant) >> bit & 1).wrapping_neg(),
        }
    };
    let (left, right) = (get_planes(codes[0]), get_planes(codes[1]));
    let constant_width = u32::BITS - (codes[0].constant | codes[1].constant).leading_zeros();
    let bits = 0..codes[0].width.max(codes[1].width).max(constant_width as u8);
    match comparison {
        Comparison::Equal => !bits.fold(0, |differs, bit| differs | (left(bit) ^ right(bit))),
        Comparison::Less => bits.fold(0, |is_less, bit| {
            let (a, b) = (left(bit), right(bit));
            !a & b | !(a ^ b) & is_less
        }),
    }
}

/// Exchanges the off-diagonal blocks of `SIZE` by `SIZE` bits. `mask` selects the left blocks.
#[inline(always)]
fn swap_blocks<const SIZE: usize>(matrix: &mut BitMatrix, mask: u64) {
    for rows in matrix.chunks_exact_mut(2 * SIZE) {
        let (upper, lower) = rows.split_at_mut(SIZE);
        for (a, b) in upper.iter_mut().zip(lower) {
            let difference = (*a >> SIZE ^ *b) & mask;
            *a ^= difference << SIZE;
            *b ^= difference;
        }
    }
}

#[inline(never)]
pub fn transpose_bits(arch: Arch, matrix: &mut BitMatrix) {
    simd::dispatch(
        arch,
        #[inline(always)]
        move || {
            swap_blocks::<32>(matrix, 0x0000_0000_ffff_ffff);
            swap_blocks::<16>(matrix, 0x0000_ffff_0000_ffff);
            swap_blocks::<8>(matrix, 0x00ff_00ff_00ff_00ff);
            swap_blocks::<4>(matrix, 0x0f0f_0f0f_0f0f_0f0f);
            swap_blocks::<2>(matrix, 0x3333_3333_3333_3333);
            swap_blocks::<1>(matrix, 0x5555_5555_5555_5555);
        },
    );
}
