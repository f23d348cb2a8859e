//! The processor-specific kernels, each with a portable fallback.

use pulp::Arch;

/// Returns whether [`select_indices`] processes 16 tags for each instruction on `arch`.
#[inline]
pub fn has_vector_select(arch: Arch) -> bool {
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => true,
        _ => false,
    }
}

/// Returns the ascending indices of the `tags` with `tag & mask == value`. The result is stored in
/// `buffer`.
#[inline]
pub fn select_indices<'a>(
    arch: Arch,
    tags: &[u32],
    mask: u32,
    value: u32,
    buffer: &'a mut Vec<u32>,
) -> &'a [u32] {
    buffer.resize(buffer.len().max(tags.len()), 0);
    let (first, mut count) = match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) if tags.len() >= 16 => x86::select_indices(simd, tags, mask, value, buffer),
        _ => (0, 0),
    };
    for (row, tag) in (first as u32..).zip(&tags[first..]) {
        buffer[count] = row;
        count += usize::from(tag & mask == value);
    }
    &buffer[..count]
}

/// Calls `kernel`, compiled for `arch`. It must be `#[inline(always)]`.
///
/// `Arch::dispatch` alone would infer an `Fn` closure, and call it through a shim that is not
/// inlined, and so is compiled for the baseline target.
#[inline(always)]
pub(crate) fn dispatch<T>(arch: Arch, kernel: impl FnOnce() -> T) -> T {
    arch.dispatch(kernel)
}

/// Returns the mask of the indices at which `bytes` has `byte`.
#[inline(always)]
pub(crate) fn match_bytes(bytes: [u8; 16], byte: u8) -> u32 {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE2, and these instructions access no memory.
    unsafe {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_movemask_epi8, _mm_set1_epi8};
        _mm_movemask_epi8(_mm_cmpeq_epi8(bytemuck::cast(bytes), _mm_set1_epi8(byte as i8))) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    bytes.iter().rfold(0, |mask, &element| mask << 1 | u32::from(element == byte))
}

/// Prefetches the cache line of `slice[index]`. `index` may be out of bounds.
#[inline(always)]
pub(crate) fn prefetch<T>(slice: &[T], index: usize) {
    let _address = slice.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing and never traps.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86 {
    use bytemuck::cast;
    use pulp::x86::V4;

    /// Like [`super::select_indices`], for complete vectors only. Returns the numbers of tags read
    /// and selected.
    pub fn select_indices(
        simd: V4,
        tags: &[u32],
        mask: u32,
        value: u32,
        rows: &mut [u32],
    ) -> (usize, usize) {
        let (vectors, avx) = (tags.as_chunks::<16>().0, simd.avx512f);
        simd.vectorize(
            #[inline(always)]
            move || {
                let (mut indices, mut count) =
                    (cast(std::array::from_fn::<u32, 16, _>(|k| k as u32)), 0);
                for &tags in vectors {
                    let masked = avx._mm512_and_si512(cast(tags), cast([mask; 16]));
                    let kept = avx._mm512_cmpeq_epi32_mask(masked, cast([value; 16]));
                    let packed: [u32; 16] = cast(avx._mm512_maskz_compress_epi32(kept, indices));
                    rows[count..count + 16].copy_from_slice(&packed);
                    count += kept.count_ones() as usize;
                    indices = avx._mm512_add_epi32(indices, cast([16_u32; 16]));
                }
                (16 * vectors.len(), count)
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use stabcheck_engine::SimdLevel;

    use super::*;

    #[test]
    fn byte_matching_finds_every_equal_byte() {
        let mut random = fastrand::Rng::with_seed(3);
        for byte in [0, 1, 128, 255] {
            let bytes = std::array::from_fn(|_| if random.bool() { byte } else { random.u8(..) });
            let expected = (0..16).filter(|&index| bytes[index] == byte).map(|index| 1 << index);
            assert_eq!(match_bytes(bytes, byte), expected.sum::<u32>());
        }
    }

    #[test]
    fn simd_selection_matches_scalar_filter() {
        let (mut random, mut buffer) = (fastrand::Rng::with_seed(2), Vec::new());
        for (len, max_simd_level) in (0..70).cartesian_product(SimdLevel::ALL) {
            let tags = (0..len).map(|_| random.u32(..)).collect_vec();
            let expected = (0..len).filter(|&row| tags[row as usize] & 5 == 4).collect_vec();
            assert_eq!(
                select_indices(max_simd_level.detect_arch(), &tags, 5, 4, &mut buffer),
                expected
            );
        }
    }
}
