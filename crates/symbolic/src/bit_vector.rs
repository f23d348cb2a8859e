//! Bit-vector arithmetic, with one BDD for each bit.

use stabcheck_engine::EngineResult;

use crate::diagram::{Bdd, BddManager};

/// A two's complement integer, least significant bit first. The last bit is the sign, and is
/// extended as needed.
#[derive(Clone)]
pub struct BitVector(Vec<Bdd>);

impl BitVector {
    fn new(mut bits: Vec<Bdd>) -> Self {
        while bits.len() > 1 && bits[bits.len() - 1] == bits[bits.len() - 2] {
            bits.pop();
        }
        Self(bits)
    }

    /// Returns the bit at `bit_index`, with sign extension.
    pub fn get_bit(&self, bit_index: usize) -> &Bdd {
        &self.0[bit_index.min(self.0.len() - 1)]
    }

    fn get_sign_bit(&self) -> &Bdd {
        self.get_bit(usize::MAX)
    }

    fn width(&self) -> usize {
        self.0.len()
    }

    /// `-1 - self`.
    fn invert_bits(&self) -> Self {
        Self(self.0.iter().map(Bdd::not).collect())
    }

    /// `2 self + bit`.
    fn shift_in_bit(&self, bit: Bdd) -> Self {
        Self::new(std::iter::once(bit).chain(self.0.iter().cloned()).collect())
    }
}

/// Arbitrary-precision arithmetic on bit vectors.
#[derive(Clone, Copy)]
pub struct BitVectorArithmetic<'a>(pub &'a BddManager);

impl BitVectorArithmetic<'_> {
    pub fn make_constant(self, value: i64) -> BitVector {
        let width = 65 - (value ^ (value >> 63)).leading_zeros();
        BitVector(
            (0..width).map(|bit_index| self.0.make_constant(value >> bit_index & 1 == 1)).collect(),
        )
    }

    /// Returns the unsigned integer with `bits`, least significant first.
    pub fn make_unsigned(self, bits: impl IntoIterator<Item = Bdd>) -> BitVector {
        BitVector::new(bits.into_iter().chain([self.0.make_constant(false)]).collect())
    }

    /// `left` where `condition` holds, and `right` elsewhere.
    pub fn if_then_else(
        self,
        condition: &Bdd,
        left: &BitVector,
        right: &BitVector,
    ) -> EngineResult<BitVector> {
        let bit_indices = 0..left.width().max(right.width());
        let bits = bit_indices.map(|bit_index| {
            self.0.if_then_else(condition, left.get_bit(bit_index), right.get_bit(bit_index))
        });
        bits.collect::<EngineResult<_>>().map(BitVector::new)
    }

    pub fn compare_equal(self, left: &BitVector, right: &BitVector) -> EngineResult<Bdd> {
        (0..left.width().max(right.width())).try_fold(
            self.0.make_constant(true),
            |accumulator, bit_index| {
                self.0.and_not(
                    &accumulator,
                    &self.0.xor(left.get_bit(bit_index), right.get_bit(bit_index))?,
                )
            },
        )
    }

    pub fn compare_less(self, left: &BitVector, right: &BitVector) -> EngineResult<Bdd> {
        let width = left.width().max(right.width());
        (0..width).try_fold(self.0.make_constant(false), |accumulator, bit_index| {
            let deciding_bit = if bit_index + 1 == width { left } else { right }.get_bit(bit_index);
            self.0.if_then_else(
                &self.0.xor(left.get_bit(bit_index), right.get_bit(bit_index))?,
                deciding_bit,
                &accumulator,
            )
        })
    }

    pub fn min(self, left: &BitVector, right: &BitVector) -> EngineResult<BitVector> {
        self.if_then_else(&self.compare_less(left, right)?, left, right)
    }

    pub fn add(self, left: &BitVector, right: &BitVector) -> EngineResult<BitVector> {
        self.add_with_carry(left, right, false)
    }

    fn subtract(self, left: &BitVector, right: &BitVector) -> EngineResult<BitVector> {
        self.add_with_carry(left, &right.invert_bits(), true)
    }

    fn add_with_carry(
        self,
        left: &BitVector,
        right: &BitVector,
        carry: bool,
    ) -> EngineResult<BitVector> {
        let (mut bits, mut carry) = (Vec::new(), self.0.make_constant(carry));
        for bit_index in 0..=left.width().max(right.width()) {
            let half_sum = self.0.xor(left.get_bit(bit_index), right.get_bit(bit_index))?;
            bits.push(self.0.xor(&half_sum, &carry)?);
            carry = self.0.if_then_else(&half_sum, &carry, left.get_bit(bit_index))?;
        }
        Ok(BitVector::new(bits))
    }

    fn negate_if(self, condition: &Bdd, left: &BitVector) -> EngineResult<BitVector> {
        if condition.is_false() {
            return Ok(left.clone());
        }
        self.if_then_else(condition, &self.subtract(&self.make_constant(0), left)?, left)
    }

    pub fn multiply(self, left: &BitVector, right: &BitVector) -> EngineResult<BitVector> {
        let (wider, narrower) =
            if left.width() < right.width() { (right, left) } else { (left, right) };
        let mut product = self.negate_if(narrower.get_sign_bit(), wider)?;
        product = self.if_then_else(narrower.get_sign_bit(), &product, &self.make_constant(0))?;
        for bit in narrower.0.iter().rev().skip(1) {
            let term = self.if_then_else(bit, wider, &self.make_constant(0))?;
            product = self.add(&product.shift_in_bit(self.0.make_constant(false)), &term)?;
        }
        Ok(product)
    }

    /// Returns the floored quotient and the remainder, by restoring division. If `right` is zero,
    /// they are 0 and `left`.
    pub fn divide(self, left: &BitVector, right: &BitVector) -> EngineResult<[BitVector; 2]> {
        let zero = self.make_constant(0);
        let (dividend, divisor) = (
            self.negate_if(right.get_sign_bit(), left)?,
            self.negate_if(right.get_sign_bit(), right)?,
        );
        // The sign bit alone has the value -1, which gives quotient -1 and remainder `divisor - 1`.
        let sign = BitVector(vec![dividend.get_sign_bit().clone()]);
        let mut remainder =
            self.add(&self.if_then_else(sign.get_sign_bit(), &divisor, &zero)?, &sign)?;
        let mut quotient = sign;
        for bit in dividend.0.iter().rev().skip(1) {
            remainder = remainder.shift_in_bit(bit.clone());
            let quotient_bit = self.compare_less(&remainder, &divisor)?.not();
            if !quotient_bit.is_false() {
                remainder = self.if_then_else(
                    &quotient_bit,
                    &self.subtract(&remainder, &divisor)?,
                    &remainder,
                )?;
            }
            quotient = quotient.shift_in_bit(quotient_bit);
        }
        let (is_zero_divisor, remainder) =
            (self.compare_equal(right, &zero)?, self.negate_if(right.get_sign_bit(), &remainder)?);
        Ok([
            self.if_then_else(&is_zero_divisor, &zero, &quotient)?,
            self.if_then_else(&is_zero_divisor, left, &remainder)?,
        ])
    }

    /// Returns `table[index]`, with `index` clamped to the bounds of `table`.
    pub fn look_up_table(self, index: &BitVector, table: &[i64]) -> EngineResult<BitVector> {
        let nonnegative_entry = self.select_entry(&index.0[..index.width() - 1], table)?;
        self.if_then_else(index.get_sign_bit(), &self.make_constant(table[0]), &nonnegative_entry)
    }

    fn select_entry(self, index: &[Bdd], table: &[i64]) -> EngineResult<BitVector> {
        let Some((top_bit, lower_bits)) = index.split_last().filter(|_| table.len() > 1) else {
            return Ok(self.make_constant(table[0]));
        };
        let half = 2_usize.saturating_pow(lower_bits.len() as u32);
        let low = self.select_entry(lower_bits, &table[..half.min(table.len())])?;
        self.if_then_else(
            top_bit,
            &self.select_entry(lower_bits, &table[half.min(table.len() - 1)..])?,
            &low,
        )
    }
}
