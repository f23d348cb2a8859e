//! Memoizes terms with a wide support, in a direct-mapped cache. Such a support, like the variables
//! that a message handler reads, usually takes far fewer values than there are states.

use itertools::Itertools;
use stabcheck_model::VarId;

use super::{EvaluationScratch, Term};
use crate::bytecode::TermEvaluator;
use crate::simd::prefetch;
use crate::{PackedLayout, unroll_words};

/// The bounds on the number of slots.
const MIN_SLOTS: usize = 1 << 6;
const MAX_SLOTS: usize = 1 << 16;

/// A cache grows only if more than one in this many lookups miss. A small one stays in the CPU's.
const MAX_LOOKUPS_PER_MISS: usize = 32;

/// The number of slots that are prefetched before the first of them is read.
const PREFETCH_COUNT: usize = 64;

/// The maximum total size of the caches that share a scratch.
const MAX_TOTAL_BYTES: usize = 12 << 20;

#[derive(Clone)]
pub struct HashedCache {
    evaluator: TermEvaluator,
    /// The words of a state that form the key, each with the mask of the support. This and
    /// `output_indices` are padded to the same length.
    key_words: Vec<(usize, u64)>,
    output_indices: Vec<usize>,
    /// Each slot is a key followed by its results. No slot is empty: all start with the key 0.
    slots: Vec<u64>,
    /// The numbers of lookups and misses since the cache was last resized.
    lookup_count: usize,
    miss_count: usize,
    /// The miss count at which a cache without slots gets some.
    miss_threshold: usize,
    is_at_max_size: bool,
}

impl HashedCache {
    pub fn new(layout: &PackedLayout, support: &[VarId], mut terms: Vec<Term>) -> Self {
        let mask = layout.create_mask(support.iter().copied());
        let mut key_words =
            mask.into_iter().enumerate().filter(|(_, mask)| *mask != 0).collect_vec();
        let mut output_indices =
            terms.iter().map(|term| term.output_index).sorted().dedup().collect_vec();
        for term in &mut terms {
            term.output_index = output_indices.partition_point(|&index| index < term.output_index);
        }
        let width = key_words.len().max(output_indices.len());
        key_words.resize(width, (0, 0));
        output_indices.resize(width, output_indices[0]);
        Self {
            evaluator: TermEvaluator::new(layout, terms),
            key_words,
            output_indices,
            slots: Vec::new(),
            lookup_count: 0,
            miss_count: 0,
            miss_threshold: MIN_SLOTS / 4,
            is_at_max_size: false,
        }
    }

    /// Ors the results for `rows` of `states` into `values`, which has one column for each output.
    /// Returns the approximate time in nanoseconds, without the misses of a cache that is warming up.
    pub fn or_into(
        &mut self,
        states: &[u64],
        rows: &[u32],
        values: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) -> f32 {
        let width = self.key_words.len();
        let lookup_cost = rows.len() as f32 * (2.0 + 1.5 * width as f32);
        let is_lookup_faster = lookup_cost < self.evaluator.estimate_cost(rows.len());
        let uses_slots = is_lookup_faster && !self.slots.is_empty();
        scratch.missed_rows.clear();
        if uses_slots {
            let missed_rows = &mut scratch.missed_rows;
            unroll_words!(width, self.look_up_rows(width, states, rows, values, missed_rows));
        } else {
            scratch.missed_rows.extend_from_slice(rows);
        }
        let missed_count = scratch.missed_rows.len();
        if missed_count > 0 {
            self.compute_missed_rows(states, values, uses_slots, scratch);
        }
        let miss_cost = self.evaluator.estimate_cost(missed_count);
        if !is_lookup_faster {
            return miss_cost;
        }
        self.lookup_count += rows.len();
        self.miss_count += missed_count;
        if self.miss_count > self.miss_threshold {
            self.resize_cache(scratch);
        }
        lookup_cost + if self.is_at_max_size { miss_cost } else { 0.0 }
    }

    /// Returns the offset of the slot for `state` in `slot_words` words.
    #[inline(always)]
    fn find_slot_offset(key_words: &[(usize, u64)], state: &[u64], slot_words: usize) -> usize {
        let hash = key_words.iter().fold(0_u64, |hash, &(word, mask)| {
            let mixed = hash ^ state[word] & mask;
            (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        });
        let slot_count = slot_words / (2 * key_words.len());
        (((hash >> 32) * slot_count as u64) >> 32) as usize * 2 * key_words.len()
    }

    #[inline(always)]
    fn look_up_rows(
        &self,
        width: usize,
        states: &[u64],
        rows: &[u32],
        values: &mut [u64],
        missed_rows: &mut Vec<u32>,
    ) {
        let (key_words, output_indices) = (&self.key_words[..width], &self.output_indices[..width]);
        let (words, slots) = (self.evaluator.layout().word_count(), &self.slots[..]);
        let row_count = states.len() / words;
        let mut offsets = [0; PREFETCH_COUNT];
        for rows in rows.chunks(PREFETCH_COUNT) {
            for (offset, &row) in offsets.iter_mut().zip(rows) {
                *offset =
                    Self::find_slot_offset(key_words, &states[row as usize * words..], slots.len());
                prefetch(slots, *offset);
                prefetch(slots, *offset + 2 * width - 1);
            }
            for (&offset, &row) in offsets.iter().zip(rows) {
                let (state, slot) =
                    (&states[row as usize * words..], &slots[offset..][..2 * width]);
                let differences =
                    key_words.iter().zip(slot).map(|(&(word, mask), key)| state[word] & mask ^ key);
                if differences.fold(0, |any, difference| any | difference) != 0 {
                    missed_rows.push(row);
                    continue;
                }
                for (output_index, result) in output_indices.iter().zip(&slot[width..]) {
                    values[output_index * row_count + row as usize] |= result;
                }
            }
        }
    }

    fn compute_missed_rows(
        &mut self,
        states: &[u64],
        values: &mut [u64],
        should_store: bool,
        scratch: &mut EvaluationScratch,
    ) {
        let EvaluationScratch { interpreter, missed_rows, results, .. } = scratch;
        let (words, width) = (self.evaluator.layout().word_count(), self.key_words.len());
        results.clear();
        results.resize(width * missed_rows.len(), 0);
        self.evaluator.or_into(states, Some(missed_rows), results, interpreter);
        for (output_index, column) in
            self.output_indices.iter().zip(results.chunks(missed_rows.len()))
        {
            let values = &mut values[output_index * (states.len() / words)..];
            missed_rows
                .iter()
                .zip(column)
                .for_each(|(&row, result)| values[row as usize] |= result);
        }
        if !should_store {
            return;
        }
        for (index, &row) in missed_rows.iter().enumerate() {
            let state = &states[row as usize * words..][..words];
            let offset = Self::find_slot_offset(&self.key_words, state, self.slots.len());
            for (column, &(word, mask)) in self.key_words.iter().enumerate() {
                self.slots[offset + column] = state[word] & mask;
                self.slots[offset + width + column] = results[column * missed_rows.len() + index];
            }
        }
    }

    /// Replaces the slots with `new_slots`, and copies the entries there.
    fn move_entries(&mut self, mut new_slots: Vec<u64>) {
        let mut state = vec![0; self.evaluator.layout().word_count()];
        for slot in self.slots.chunks_exact(2 * self.key_words.len()) {
            // The padding is word 0 without bits, so a real word 0 must be written after it.
            self.key_words
                .iter()
                .zip(&slot[..self.key_words.len()])
                .rev()
                .for_each(|(&(word, _), &key)| state[word] = key);
            let offset = Self::find_slot_offset(&self.key_words, &state, new_slots.len());
            new_slots[offset..][..slot.len()].copy_from_slice(slot);
        }
        self.slots = new_slots;
    }

    /// Enlarges the cache, now that the misses have cost more than the allocation. Frees one that
    /// cannot grow and mostly misses, and backs off before the next attempt.
    #[cold]
    fn resize_cache(&mut self, scratch: &mut EvaluationScratch) {
        let (width, old_bytes) = (self.key_words.len(), size_of_val(&*self.slots));
        let slot_count = (4 * self.slots.len() / (2 * width)).max(MIN_SLOTS);
        let other_bytes = scratch.cache_bytes.saturating_sub(old_bytes);
        let total_bytes = other_bytes + slot_count * 2 * width * size_of::<u64>();
        if self.miss_count < self.lookup_count / MAX_LOOKUPS_PER_MISS {
            // The misses are keys that the search meets for the first time.
        } else if slot_count <= MAX_SLOTS && total_bytes <= MAX_TOTAL_BYTES {
            let mut zero_slot = vec![0; 2 * width];
            let zero_state = vec![0; self.evaluator.layout().word_count()];
            // A copy keeps the statistics of this one state out of the cost estimate.
            let mut evaluator = self.evaluator.clone();
            evaluator.or_into(&zero_state, None, &mut zero_slot[width..], &mut scratch.interpreter);
            self.move_entries(zero_slot.repeat(slot_count));
            self.miss_threshold = slot_count;
            scratch.cache_bytes = total_bytes;
        } else {
            self.is_at_max_size = true;
            if self.miss_count > self.lookup_count / 2 {
                (self.slots, self.miss_threshold) = (Vec::new(), 64 * MAX_SLOTS);
                scratch.cache_bytes = other_bytes;
            }
        }
        (self.lookup_count, self.miss_count) = (0, 0);
    }
}
