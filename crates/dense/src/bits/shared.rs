//! Cache lines that one thread writes while others read them.
//!
//! A reader may see any mix of old and new words. That is harmless in a monotone fixpoint, because
//! the writer then adds the reader's tile to the worklist.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pulp::Arch;

use super::Bits512;

/// A [`Bits512`] of atomic words.
#[repr(C, align(64))]
pub struct AtomicLine([AtomicU64; Bits512::WORDS]);

/// Reinterprets `lines` as atomics, which several threads can share.
pub fn as_atomic_lines(lines: &mut [Bits512]) -> &[AtomicLine] {
    // SAFETY: the two types have one size and alignment, every bit pattern is valid in both, and
    // the exclusive borrow excludes plain accesses for as long as the result lives.
    unsafe { std::slice::from_raw_parts(lines.as_mut_ptr().cast(), lines.len()) }
}

/// Copies `source` to `destination`, as relaxed loads of each word.
#[inline(always)]
pub fn load_lines(arch: Arch, source: &[AtomicLine], destination: &mut [Bits512]) {
    for (source, destination) in source.iter().zip(destination) {
        // SAFETY: both are whole lines, `source` is atomic, and `destination` is exclusive.
        if !unsafe { copy_as_vectors(arch, source.0.as_ptr().cast(), destination) } {
            *destination = Bits512(source.0.each_ref().map(|word| word.load(Relaxed)));
        }
    }
}

/// Copies `source` to `destination`, as relaxed stores of each word.
#[inline(always)]
pub fn store_lines(arch: Arch, source: &[Bits512], destination: &[AtomicLine]) {
    for (source, destination) in source.iter().zip(destination) {
        // SAFETY: both are whole lines, nothing writes `source`, and `destination` is atomic.
        if !unsafe { copy_as_vectors(arch, source, destination.0.as_ptr().cast_mut().cast()) } {
            destination
                .0
                .iter()
                .zip(source.0)
                .for_each(|(destination, word)| destination.store(word, Relaxed));
        }
    }
}

/// Copies a line if `arch` has vectors for it. The compiler never vectorizes atomics, and a plain
/// access that races is undefined. Assembly is neither: it acts as one relaxed access per word.
///
/// # Safety
/// Each pointer is to an aligned line that is either atomic or free of races.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
unsafe fn copy_as_vectors(arch: Arch, source: *const Bits512, destination: *mut Bits512) -> bool {
    match arch {
        // SAFETY: the token proves that the processor has AVX-512. The caller ensures the rest.
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => unsafe { x86::copy_avx512(source, destination) },
        // SAFETY: likewise for AVX2.
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => unsafe { x86::copy_avx2(source, destination) },
        _ => return false,
    }
    #[allow(unreachable_code)]
    true
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;

    use super::Bits512;

    #[inline]
    #[target_feature(enable = "avx512f")]
    pub unsafe fn copy_avx512(source: *const Bits512, destination: *mut Bits512) {
        // SAFETY: this accesses only the 64 aligned bytes at each pointer, and a scratch register.
        unsafe {
            asm!(
                "vmovdqa64 {line}, [{source}]",
                "vmovdqa64 [{destination}], {line}",
                source = in(reg) source,
                destination = in(reg) destination,
                line = out(zmm_reg) _,
                options(nostack, preserves_flags),
            );
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub unsafe fn copy_avx2(source: *const Bits512, destination: *mut Bits512) {
        // SAFETY: this accesses only the 64 aligned bytes at each pointer, and a scratch register.
        unsafe {
            asm!(
                "vmovdqa {half}, [{source}]",
                "vmovdqa [{destination}], {half}",
                "vmovdqa {half}, [{source} + 32]",
                "vmovdqa [{destination} + 32], {half}",
                source = in(reg) source,
                destination = in(reg) destination,
                half = out(ymm_reg) _,
                options(nostack, preserves_flags),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use stabcheck_engine::SimdLevel;

    use super::*;

    #[test]
    fn simd_copy_matches_scalar_copy() {
        let data = [1, 2].map(|n| Bits512(std::array::from_fn(|k| u64::MAX / (n + 7 * k as u64))));
        for arch in SimdLevel::ALL.map(SimdLevel::detect_arch) {
            let (mut lines, mut loaded) = (vec![Bits512::EMPTY; 4], vec![Bits512::EMPTY; 3]);
            let shared = as_atomic_lines(&mut lines);
            store_lines(arch, &data, &shared[1..]);
            load_lines(arch, &shared[1..3], &mut loaded);
            assert_eq!(lines, [Bits512::EMPTY, data[0], data[1], Bits512::EMPTY]);
            assert_eq!(loaded, [data[0], data[1], Bits512::EMPTY]);
        }
    }
}
