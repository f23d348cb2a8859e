//! A hash combiner for signatures. A collision costs time, and changes no result.

/// Combines `hash` with `value`, such that sums of results seldom collide.
#[inline]
pub fn mix_hash(hash: u64, value: u64) -> u64 {
    let product = u128::from(hash.rotate_left(23) ^ value ^ 0x243f_6a88_85a3_08d3)
        * 0x9e37_79b9_7f4a_7c15_u128;
    (product >> 64) as u64 ^ product as u64
}
