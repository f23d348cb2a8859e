//! Drops a worker's repeated successors before they are routed and looked up.
//!
//! Invariant: every cached state is visited, or is on its way to the worker that owns it.

use stabcheck_explicit::unroll_words;

use super::queue::StateSlice;
use crate::step::Successors;

/// The size of the cache in words, which fits in the L2 cache beside the worker's tables.
const CACHE_WORDS: usize = 1 << 14;

/// The number of successors after which the filter's yield is evaluated.
const TRIAL_SIZE: usize = 1 << 15;

/// The filter pays off if it drops at least one in this many successors.
const MAX_SUCCESSORS_PER_DROP: usize = 5;

/// The number of successors that pass unfiltered at the start, and after a trial without yield.
const INITIAL_PAUSE: usize = 1 << 15;
const PAUSE_AFTER_FAILURE: usize = 64 * TRIAL_SIZE;

/// A direct-mapped cache of recent successors.
pub struct RecentStateFilter {
    slots: Vec<u64>,
    states: Vec<u64>,
    labels: Vec<u32>,
    remaining_pause: usize,
    trial_count: usize,
    dropped_count: usize,
}

impl RecentStateFilter {
    pub fn new() -> Self {
        let (slots, states, labels) = Default::default();
        Self {
            slots,
            states,
            labels,
            remaining_pause: INITIAL_PAUSE,
            trial_count: 0,
            dropped_count: 0,
        }
    }

    /// Returns `successors` without some that are recent or equal their source. `sources` must be
    /// visited, and the caller must route the result or end the search.
    pub fn filter_successors<'a>(
        &'a mut self,
        sources: StateSlice,
        successors: &'a Successors,
    ) -> StateSlice<'a> {
        let (words, count) = (sources.words, successors.labels.len());
        if self.remaining_pause > 0 {
            self.remaining_pause = self.remaining_pause.saturating_sub(count);
            return StateSlice {
                words,
                states: &successors.states,
                incoming_labels: &successors.labels,
            };
        }
        if self.slots.is_empty() {
            self.slots = sources.states[..words].repeat(CACHE_WORDS.div_ceil(words));
        }
        self.states.resize(self.states.len().max(count * words), 0);
        self.labels.resize(self.labels.len().max(count), 0);
        let kept_count =
            unroll_words!(words, self.copy_unseen_states(words, sources.states, successors));
        self.trial_count += count;
        self.dropped_count += count - kept_count;
        if self.trial_count >= TRIAL_SIZE {
            if self.dropped_count * MAX_SUCCESSORS_PER_DROP < self.trial_count {
                self.remaining_pause = PAUSE_AFTER_FAILURE;
            }
            (self.trial_count, self.dropped_count) = (0, 0);
        }
        StateSlice {
            words,
            states: &self.states[..kept_count * words],
            incoming_labels: &self.labels[..kept_count],
        }
    }

    #[inline(always)]
    fn copy_unseen_states(
        &mut self,
        words: usize,
        sources: &[u64],
        successors: &Successors,
    ) -> usize {
        let (slots, states, labels) =
            (&mut self.slots[..], &mut self.states[..], &mut self.labels[..]);
        let (slot_count, mut kept_count) = ((slots.len() / words) as u64, 0);
        let transitions = successors.sources.iter().zip(&successors.labels);
        for (state, (&row, &label)) in successors.states.chunks_exact(words).zip(transitions) {
            let hash = state.iter().fold(0_u64, |hash, word| {
                (hash.rotate_left(32) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            });
            let slot = &mut slots[(((hash >> 32) * slot_count) >> 32) as usize * words..][..words];
            let differs_from =
                |other: &[u64]| state.iter().zip(other).fold(0, |any, (a, b)| any | (a ^ b)) != 0;
            let is_kept =
                differs_from(slot) & differs_from(&sources[row as usize * words..][..words]);
            slot.copy_from_slice(state);
            states[kept_count * words..][..words].copy_from_slice(state);
            labels[kept_count] = label;
            kept_count += usize::from(is_kept);
        }
        kept_count
    }
}
