//! Bit-packed states. A batch of states is a flat slice of words.

use std::cmp::Ordering;
use std::sync::Arc;

use pulp::Arch;
use stabcheck_engine::SimdLevel;
use stabcheck_model::{Model, PackedField, StateEncoder, VarId};

use crate::table::BitExtractor;

/// The number of states that are evaluated together: few enough to fit in the L1 cache.
pub const BATCH_SIZE: usize = 1024;

/// The bit layout of the states of one model. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct PackedLayout {
    encoder: Arc<StateEncoder>,
    /// The fields of the variables that have several values.
    fields: Arc<[PackedField]>,
    arch: Arch,
}

impl PackedLayout {
    /// Makes the first variable the most significant, so that [`compare_states`] needs no
    /// unpacking. All code that uses the layout is limited to `max_simd_level`.
    pub fn new(model: &Model, max_simd_level: SimdLevel) -> Self {
        let encoder = StateEncoder::new(model, model.variable_ids().rev());
        let fields = model.variable_ids().map(|id| encoder.get_field(id));
        Self {
            fields: fields.filter(|field| field.width > 0).collect(),
            encoder: encoder.into(),
            arch: max_simd_level.detect_arch(),
        }
    }

    pub(crate) fn fields(&self) -> &[PackedField] {
        &self.fields
    }

    /// Returns the bit mask of `variables`, with one word for each word of a state.
    pub fn create_mask(&self, variables: impl IntoIterator<Item = VarId>) -> Vec<u64> {
        let mut mask = vec![0; self.word_count()];
        for field in variables.into_iter().map(|variable| self.get_field(variable)) {
            mask[field.word_index] |= field.mask();
        }
        mask
    }

    /// The number of states in a batch: [`BATCH_SIZE`], or fewer if that would exceed 512 KiB.
    #[inline]
    pub fn get_batch_size(&self) -> usize {
        if self.word_count() <= 64 {
            BATCH_SIZE
        } else {
            (64 * BATCH_SIZE / self.word_count()).max(1)
        }
    }

    pub(crate) fn create_extractor(&self, mask: &[u64]) -> BitExtractor {
        BitExtractor::new(mask, self.arch)
    }

    /// The instruction set that code on this layout may use.
    #[inline]
    pub fn arch(&self) -> Arch {
        self.arch
    }
}

impl std::ops::Deref for PackedLayout {
    type Target = StateEncoder;

    #[inline]
    fn deref(&self) -> &StateEncoder {
        &self.encoder
    }
}

/// Compares packed states in the order of [`State`](stabcheck_model::State).
#[inline]
pub fn compare_states(a: &[u64], b: &[u64]) -> Ordering {
    a.iter().rev().cmp(b.iter().rev())
}

/// Replaces `min_state` with `candidate` if that is smaller.
#[inline]
pub fn update_min_state(min_state: &mut Option<Vec<u64>>, candidate: &[u64]) {
    if min_state.as_ref().is_none_or(|min_state| compare_states(candidate, min_state).is_lt()) {
        *min_state = Some(candidate.to_vec());
    }
}

/// Evaluates `$body` with `$words` as a constant for the common widths, so that loops over the
/// words of a state unroll and copies of it are not calls.
#[macro_export]
macro_rules! unroll_words {
    ($words:ident, $body:expr) => {
        $crate::unroll_words!($words, $body, 1 2 3 4)
    };
    ($words:ident, $body:expr, $($width:literal)*) => {
        match $words {
            $($width => {
                let $words: usize = $width;
                $body
            })*
            _ => $body,
        }
    };
}

/// Copies the states at `rows` of `states` to `copies`.
#[inline]
pub fn copy_rows(words: usize, states: &[u64], rows: &[u32], copies: &mut [u64]) {
    unroll_words!(words, {
        for (copy, &row) in copies.chunks_exact_mut(words).zip(rows) {
            copy.copy_from_slice(&states[row as usize * words..(row as usize + 1) * words]);
        }
    });
}

/// Appends the states at `rows` of `states` to `destination`.
#[inline]
pub fn append_rows(words: usize, states: &[u64], rows: &[u32], destination: &mut Vec<u64>) {
    let first = destination.len();
    destination.resize(first + rows.len() * words, 0);
    copy_rows(words, states, rows, &mut destination[first..]);
}

/// Yields the indices of the set bits of `word`, ascending.
#[inline]
pub fn iter_ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit_index = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit_index
    })
}
