//! A cache line of 512 bits, one for each state.
//!
//! The operators are plain loops over eight words. Inlined under [`Executor::run_vectorized`],
//! each becomes one AVX-512 instruction, two of AVX2, or four of SSE2 or NEON.
//!
//! [`Executor::run_vectorized`]: crate::executor::Executor::run_vectorized

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// One cache line of bits. Bit 0 is the lowest of the first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, align(64))]
pub struct Bits512(pub [u64; Bits512::WORDS]);

// SAFETY: a line is eight integers, and their 64 bytes include no padding.
#[allow(unsafe_code)]
unsafe impl bytemuck::Zeroable for Bits512 {}

// SAFETY: as above.
#[allow(unsafe_code)]
unsafe impl bytemuck::Pod for Bits512 {}

impl Bits512 {
    pub const WORDS: usize = 8;
    pub const BITS: usize = 512;
    pub const EMPTY: Self = Self([0; Self::WORDS]);

    #[inline(always)]
    fn from_fn(word: impl Fn(usize) -> u64) -> Self {
        Self([word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7)])
    }

    /// Loads the line that starts at `words[0]`.
    #[inline(always)]
    pub fn load_at_word(words: &[u64]) -> Self {
        let words = &words[..Self::WORDS];
        Self::from_fn(|k| words[k])
    }

    /// Rotates each word right by `bits`.
    #[inline(always)]
    pub fn rotate_words_right(self, bits: u64) -> Self {
        Self::from_fn(|k| self.0[k].rotate_right(bits as u32))
    }

    /// Mixes `next` into a running hash, independently in each word.
    #[inline(always)]
    pub fn mix_hash(self, next: Self) -> Self {
        Self::from_fn(|k| {
            (self.0[k] ^ next.0[k]).wrapping_mul(0xf135_7aea_2e62_a9c5).rotate_left(26)
        })
    }

    /// Loads the line that starts `bits`, from 1 to 63, into `words[0]`.
    #[inline(always)]
    pub fn load_across_words(words: &[u64], bits: u64) -> Self {
        let (low, high) = (Self::load_at_word(words), Self::load_at_word(&words[1..]));
        Self::from_fn(|k| low.0[k] >> (bits % 64) | high.0[k] << (bits.wrapping_neg() % 64))
    }

    /// Loads the line that starts at offset `bit` of `words`.
    #[inline(always)]
    pub fn load_at_bit(words: &[u64], bit: usize) -> Self {
        let (words, bits) = (&words[bit / 64..], bit as u64 % 64);
        if bits == 0 { Self::load_at_word(words) } else { Self::load_across_words(words, bits) }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    #[inline(always)]
    pub fn count_ones(self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }
}

/// A line with zero padding on both sides, so that it can be read at any bit offset.
pub struct PaddedLine([Bits512; 3]);

impl PaddedLine {
    #[inline(always)]
    pub fn new(line: Bits512) -> Self {
        Self([Bits512::EMPTY, line, Bits512::EMPTY])
    }

    /// Loads the line at offset `bit`, whose magnitude must be less than 512.
    #[inline(always)]
    pub fn load_shifted(&self, bit: i32) -> Bits512 {
        Bits512::load_at_bit(
            bytemuck::cast_slice(&self.0),
            Bits512::BITS.wrapping_add_signed(bit as isize),
        )
    }
}

macro_rules! impl_bitwise_operator {
    ($Trait:ident, $method:ident) => {
        impl $Trait for Bits512 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|k| self.0[k].$method(other.0[k]))
            }
        }
    };
}

impl_bitwise_operator!(BitAnd, bitand);
impl_bitwise_operator!(BitOr, bitor);
impl_bitwise_operator!(BitXor, bitxor);

impl Not for Bits512 {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self::from_fn(|k| !self.0[k])
    }
}
