//! Maps each state to a tile and a bit.
//!
//! A state is a mixed-radix number. Its *inner* digits index the bits of a tile, and its *outer*
//! digits index the tiles. A variable is one digit of either kind, or is split into one of each.
//!
//! Invariant: among the inner digits, an earlier variable is more significant. So the lowest set
//! bit of a tile is its minimum state.

mod choose;
mod estimate;

use stabcheck_model::{Model, State, VarId};

pub use choose::choose_inner_radices;

use crate::bits::{Bits512, tile};

/// One digit of a mixed-radix number.
#[derive(Clone, Copy, Debug)]
pub struct Digit {
    pub radix: usize,
    pub stride: usize,
}

impl Digit {
    fn extract_from(self, number: usize) -> usize {
        (number as u32 / self.stride as u32 % self.radix as u32) as usize
    }
}

/// The digits of one variable. Its code is `outer * inner.radix + inner`.
#[derive(Clone, Copy, Debug)]
pub struct VariableLayout {
    pub size: usize,
    pub inner: Digit,
    pub outer: Digit,
    /// The set of its outer digit, which is empty if that digit has radix 1.
    pub digits: DigitSet,
}

/// A set of outer digits as a bit mask, least significant digit first.
pub type DigitSet = u32;

/// The difference between the addresses of two states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AddressOffset {
    pub tiles: i32,
    pub bits: i32,
}

impl AddressOffset {
    /// The address stride of a tile. Any shift within a tile is less than half of it.
    const TILE_STRIDE: i64 = 4 * (tile::MAX_LINES * Bits512::BITS) as i64;

    /// Decodes `difference`, a difference of two [addresses](VariableLayout::compute_address).
    pub fn new(difference: i64) -> Self {
        let tiles = (difference + Self::TILE_STRIDE / 2).div_euclid(Self::TILE_STRIDE);
        Self { tiles: tiles as i32, bits: (difference - tiles * Self::TILE_STRIDE) as i32 }
    }
}

impl std::ops::Add for AddressOffset {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { tiles: self.tiles + other.tiles, bits: self.bits + other.bits }
    }
}

impl VariableLayout {
    /// Returns the contributions of `code` to the tile index and the bit index.
    fn split_code(&self, code: usize) -> (usize, usize) {
        (code / self.inner.radix * self.outer.stride, code % self.inner.radix * self.inner.stride)
    }

    /// Returns the contribution of `code` to the address, or `None` if `code` is outside the
    /// domain.
    pub fn compute_address(&self, code: i64) -> Option<i64> {
        let (tile, bit) =
            self.split_code(usize::try_from(code).ok().filter(|&code| code < self.size)?);
        Some(tile as i64 * AddressOffset::TILE_STRIDE + bit as i64)
    }
}

/// The digits of every variable, and the dimensions of the tiles.
#[derive(Debug)]
pub struct TileLayout {
    variables: Vec<VariableLayout>,
    outer: Vec<Digit>,
    /// The number of used bits in a tile.
    pub bits_per_tile: usize,
    pub lines_per_tile: usize,
    pub tile_count: usize,
    /// The lower half of the outer digits. Two tables, one for each half, replace a table over all
    /// tiles.
    low_digits: DigitSet,
    low_tile_count: u32,
}

/// The maximum tile count, so that a difference of tile indices fits in an [`AddressOffset`].
pub const MAX_TILES: usize = i32::MAX as usize;

impl TileLayout {
    /// Creates the layout with `inner_radices`, or returns `None` if it has too many tiles.
    pub fn new(model: &Model, inner_radices: &[usize]) -> Option<Self> {
        let (mut variables, mut outer) = (Vec::new(), Vec::new());
        let (mut bits_per_tile, mut tile_count) = (1, 1_usize);
        for (variable, &radix) in model.variable_ids().rev().zip(inner_radices.iter().rev()) {
            let size = model.get_domain_size(variable) as usize;
            let digit = Digit { radix: size.div_ceil(radix), stride: tile_count };
            let digits = if digit.radix > 1 { 1 << outer.len() } else { 0 };
            outer.extend((digit.radix > 1).then_some(digit));
            variables.push(VariableLayout {
                size,
                inner: Digit { radix, stride: bits_per_tile },
                outer: digit,
                digits,
            });
            bits_per_tile *= radix;
            tile_count = tile_count
                .checked_mul(digit.radix)
                .filter(|&tile_count| tile_count <= MAX_TILES)?;
        }
        variables.reverse();
        let low_digit_count =
            outer.iter().take_while(|digit| digit.stride <= tile_count.isqrt()).count();
        let low_tile_count =
            outer.get(low_digit_count).map_or(tile_count, |digit| digit.stride) as u32;
        let lines_per_tile = bits_per_tile.div_ceil(Bits512::BITS);
        Some(Self {
            variables,
            outer,
            bits_per_tile,
            lines_per_tile,
            tile_count,
            low_digits: (1 << low_digit_count) - 1,
            low_tile_count,
        })
    }

    pub fn get_variable(&self, variable: VarId) -> &VariableLayout {
        &self.variables[variable.index()]
    }

    /// Yields the split variables whose digits can represent codes outside the domain.
    pub fn iter_padded_variables(&self) -> impl Iterator<Item = VarId> {
        let ids = (0..self.variables.len()).map(VarId::new);
        ids.filter(|&id| {
            !self.get_variable(id).size.is_multiple_of(self.get_variable(id).inner.radix)
        })
    }

    /// Returns the tile index and the bit index of `state`.
    pub fn locate_state(&self, state: &State) -> (usize, usize) {
        let parts = self
            .variables
            .iter()
            .zip(&state.0)
            .map(|(variable_layout, &code)| variable_layout.split_code(code as usize));
        parts.fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
    }

    /// Lazily decodes the state at `bit` of `tile`.
    pub fn decode_state(&self, tile: usize, bit: usize) -> impl Iterator<Item = u32> {
        let decode_code = move |variable_layout: &VariableLayout| {
            variable_layout.outer.extract_from(tile) * variable_layout.inner.radix
                + variable_layout.inner.extract_from(bit)
        };
        self.variables.iter().map(move |variable_layout| decode_code(variable_layout) as u32)
    }

    /// Every outer digit.
    pub fn get_all_digits(&self) -> DigitSet {
        (1 << self.outer.len()) - 1
    }

    /// Counts the combinations of values of `digits`. Each is a *row*, numbered in the same mixed
    /// radix as tiles.
    pub fn count_rows(&self, digits: DigitSet) -> usize {
        let chosen = self.outer.iter().enumerate().filter(|(index, _)| digits >> index & 1 == 1);
        chosen.map(|(_, digit)| digit.radix).product()
    }

    /// Creates the map from rows of `from` to rows of `onto`. Digits that are not in `from` are 0.
    pub fn create_projection(&self, from: DigitSet, onto: DigitSet) -> RowProjection {
        let build_half = |half: DigitSet| {
            let (mut rows, mut stride) = (vec![0], 1);
            for (index, digit) in self.outer.iter().enumerate() {
                let (is_kept, lower) = (onto >> index & 1, rows.len());
                if (from & half) >> index & 1 == 1 {
                    for row in 0..lower * (digit.radix - 1) {
                        rows.push(rows[row] + stride * is_kept);
                    }
                }
                stride *= (digit.radix as u32).pow(is_kept);
            }
            rows
        };
        RowProjection { low: build_half(self.low_digits), high: build_half(!self.low_digits) }
    }

    /// Splits `tile` into its two halves, for repeated projections.
    #[inline(always)]
    pub fn get_tile_address(&self, tile: usize) -> TileAddress {
        let (high, low) = (tile as u32 / self.low_tile_count, tile as u32 % self.low_tile_count);
        TileAddress { tile, low: low as usize, high: high as usize }
    }
}

/// A tile index, and its row in each half of the outer digits.
#[derive(Clone, Copy, Debug)]
pub struct TileAddress {
    pub tile: usize,
    low: usize,
    high: usize,
}

/// A map between rows, as the sum of one table entry for each half of the digits.
pub struct RowProjection {
    low: Vec<u32>,
    high: Vec<u32>,
}

impl RowProjection {
    /// Projects a tile. The projection must be from all digits.
    #[inline(always)]
    pub fn project_tile(&self, address: TileAddress) -> usize {
        (self.low[address.low] + self.high[address.high]) as usize
    }

    /// Yields the images of all rows in order, as one iterator for each row of the upper half.
    pub fn iter_runs(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        self.high.iter().map(|high| self.low.iter().map(move |low| (high + low) as usize))
    }
}
