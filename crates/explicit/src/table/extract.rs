//! Extracts selected bits of a multiword state into one integer, like `pext`.

use pulp::Arch;
use smallvec::SmallVec;

/// The selected bits of one word, and their shift in the result.
#[derive(Clone, Copy, Debug)]
struct BitField {
    word: usize,
    mask: u64,
    shift: u32,
}

/// A selection of at most 64 bits of a state.
#[derive(Clone, Debug)]
pub struct BitExtractor {
    words: usize,
    /// One field for each word with `pext`, and otherwise one for each run of adjacent bits.
    fields: Vec<BitField>,
    has_pext: bool,
}

impl BitExtractor {
    /// Creates the extractor for `mask`, which has one word for each word of a state, least
    /// significant first.
    pub fn new(mask: &[u64], arch: Arch) -> Self {
        let has_pext = cfg!(target_arch = "x86_64") && !matches!(arch, Arch::Scalar);
        let (mut fields, mut shift) = (Vec::new(), 0);
        for (word, mut remaining) in mask.iter().copied().enumerate() {
            while remaining != 0 {
                let lowest_run =
                    remaining & !remaining.wrapping_add(1 << remaining.trailing_zeros());
                let mask = if has_pext { remaining } else { lowest_run };
                fields.push(BitField { word, mask, shift });
                shift += mask.count_ones();
                remaining &= !mask;
            }
        }
        Self { words: mask.len(), fields, has_pext }
    }

    /// Calls `visit` with the row of each of `states`, its extracted bits, and its element of
    /// `cells`.
    #[inline(always)]
    pub fn visit_keys<T>(
        &self,
        states: &[u64],
        cells: &mut [T],
        visit: impl FnMut(usize, u64, &mut T),
    ) {
        #[cfg(target_arch = "x86_64")]
        if self.has_pext {
            #[allow(unsafe_code)]
            // SAFETY: `has_pext` is true only with an `Arch` that guarantees BMI2.
            return unsafe { self.visit_keys_with_pext(states, cells, visit) };
        }
        let key = |state: &[u64]| {
            let bits = |field: &BitField| {
                (state[field.word] & field.mask) >> field.mask.trailing_zeros() << field.shift
            };
            self.fields.iter().fold(0, |key, field| key | bits(field))
        };
        visit_keys(self.words, states, cells, key, visit);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "bmi2")]
    fn visit_keys_with_pext<T>(
        &self,
        states: &[u64],
        cells: &mut [T],
        visit: impl FnMut(usize, u64, &mut T),
    ) {
        use std::arch::x86_64::_pext_u64 as pext;
        let bits =
            |state: &[u64], field: BitField| pext(state[field.word], field.mask) << field.shift;
        match (self.words, &self.fields[..]) {
            (1, &[only]) => visit_keys(1, states, cells, |state| pext(state[0], only.mask), visit),
            (words, &[only]) => {
                visit_keys(words, states, cells, |state| pext(state[only.word], only.mask), visit)
            }
            (words, &[a, b]) => {
                visit_keys(words, states, cells, |state| bits(state, a) | bits(state, b), visit)
            }
            (words, fields) => {
                let key =
                    |state: &[u64]| fields.iter().fold(0, |key, &field| key | bits(state, field));
                visit_keys(words, states, cells, key, visit);
            }
        }
    }
}

#[inline(always)]
fn visit_keys<T>(
    words: usize,
    states: &[u64],
    cells: &mut [T],
    key: impl Fn(&[u64]) -> u64,
    mut visit: impl FnMut(usize, u64, &mut T),
) {
    let mut remaining_states = states;
    for (row, cell) in cells.iter_mut().enumerate() {
        let state;
        (state, remaining_states) = remaining_states.split_at(words);
        visit(row, key(state), cell);
    }
}

/// A table with one entry for every key of its extractor.
pub type DirectTable<'a> = (&'a BitExtractor, &'a [u64]);

/// Ors into each of `values` the entry of its state in each of `tables`.
pub fn or_rows<'a>(
    tables: impl Iterator<Item = DirectTable<'a>>,
    states: &[u64],
    values: &mut [u64],
) {
    // Fusing four tables in one pass amortizes the loop and the accesses to `values`.
    let mut pending = [(); 2].map(|()| SmallVec::<DirectTable, 4>::new());
    for table @ (extractor, rows) in tables {
        match pending.get_mut(extractor.fields.len().wrapping_sub(1)).filter(|_| extractor.has_pext)
        {
            Some(same_shape) => {
                same_shape.push(table);
                if same_shape.len() == 4 {
                    or_rows_fused(&std::mem::take(same_shape), states, values);
                }
            }
            None => {
                extractor.visit_keys(states, values, |_, key, value| *value |= rows[key as usize])
            }
        }
    }
    pending
        .iter()
        .filter(|same_shape| !same_shape.is_empty())
        .for_each(|same_shape| or_rows_fused(same_shape, states, values));
}

/// Like [`or_rows`], for up to four tables that use `pext` and have the same number of fields, one
/// or two.
fn or_rows_fused(_tables: &[DirectTable], _states: &[u64], _values: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    {
        let kernel = match (_tables.len(), _tables[0].0.fields.len()) {
            (1, 1) => or_rows_with_pext::<1, 1>,
            (2, 1) => or_rows_with_pext::<2, 1>,
            (3, 1) => or_rows_with_pext::<3, 1>,
            (_, 1) => or_rows_with_pext::<4, 1>,
            (1, _) => or_rows_with_pext::<1, 2>,
            (2, _) => or_rows_with_pext::<2, 2>,
            (3, _) => or_rows_with_pext::<3, 2>,
            (_, _) => or_rows_with_pext::<4, 2>,
        };
        #[allow(unsafe_code)]
        // SAFETY: `or_rows` sends only tables with `has_pext`, which guarantees BMI2.
        unsafe {
            kernel(_tables, _states, _values);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "bmi2")]
fn or_rows_with_pext<const TABLES: usize, const FIELDS: usize>(
    tables: &[DirectTable],
    states: &[u64],
    values: &mut [u64],
) {
    use std::arch::x86_64::_pext_u64 as pext;
    use std::array::from_fn;
    let words = tables[0].0.words;
    let rows: [_; TABLES] = from_fn(|k| tables[k].1);
    let fields: [[_; FIELDS]; TABLES] = from_fn(|k| from_fn(|index| tables[k].0.fields[index]));
    if words == 1 {
        for (value, &state) in values.iter_mut().zip(states) {
            for k in 0..TABLES {
                *value |= rows[k][pext(state, fields[k][0].mask) as usize];
            }
        }
        return;
    }
    assert!(fields.as_flattened().iter().all(|field| field.word < words));
    for (value, state) in values.iter_mut().zip(states.chunks_exact(words)) {
        let mut all = *value;
        for k in 0..TABLES {
            let mut key = pext(state[fields[k][0].word], fields[k][0].mask);
            for field in &fields[k][1..] {
                key |= pext(state[field.word], field.mask) << field.shift;
            }
            all |= rows[k][key as usize];
        }
        *value = all;
    }
}

#[cfg(test)]
mod tests {
    use stabcheck_engine::SimdLevel;

    use super::*;

    #[test]
    fn extraction_matches_bit_by_bit_reference() {
        let mut random = fastrand::Rng::with_seed(1);
        let sparse = |random: &mut fastrand::Rng| (0..3).fold(!0, |m, _| m & random.u64(..));
        let mut masks = vec![vec![0], vec![u64::MAX], vec![0, 1 << 63], vec![7 << 61, 0, 3]];
        masks.extend((0..200).map(|k| (0..=k % 4).map(|_| sparse(&mut random)).collect()));
        for mask in masks {
            let states: Vec<_> = (0..5 * mask.len()).map(|_| random.u64(..)).collect();
            let bit = |words: &[u64], k: usize| words[k / 64] >> (k % 64) & 1;
            let extract_bit_by_bit = |state: &[u64]| {
                let chosen = (0..64 * mask.len()).rev().filter(|&k| bit(&mask, k) == 1);
                chosen.fold(0, |key, k| key << 1 | bit(state, k))
            };
            let expected: Vec<_> = states.chunks(mask.len()).map(extract_bit_by_bit).collect();
            for simd_level in SimdLevel::ALL {
                let mut keys = [0; 5];
                BitExtractor::new(&mask, simd_level.detect_arch()).visit_keys(
                    &states,
                    &mut keys,
                    |_, key, cell| *cell = key,
                );
                assert_eq!(keys[..], expected, "{mask:x?}");
            }
        }
    }
}
