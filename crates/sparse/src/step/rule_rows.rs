//! Transposes the enabled rules of each state into the states of each rule.

use pulp::Arch;
use stabcheck_explicit::simd;

/// Below this batch size, one scan for each rule is faster than sorting.
const MIN_SORTED_BATCH_SIZE: usize = 8;

/// For each rule of a group, the rows of a batch where it fires.
#[derive(Clone, Default)]
pub struct RuleRowIndex {
    /// For scanning: the low and high halves of each state's rule mask.
    halves: [Vec<u32>; 2],
    /// After sorting: the number of rows of each rule. A rule's rows start at its index times
    /// `stride`.
    counts: Option<[u32; 64]>,
    stride: usize,
    rows: Vec<u32>,
    pending: Vec<(u64, u32)>,
}

impl RuleRowIndex {
    /// Indexes `enabled`, the rule mask of each state, and returns the union of the masks.
    pub fn index_batch(&mut self, arch: Arch, enabled: &[u64]) -> u64 {
        let enabled_anywhere = enabled.iter().fold(0, |any, word| any | word);
        if enabled.len() < MIN_SORTED_BATCH_SIZE || simd::has_vector_select(arch) {
            self.counts = None;
            for (half, shift) in self.halves.iter_mut().zip([0, 32]) {
                half.clear();
                if (enabled_anywhere >> shift) as u32 != 0 {
                    half.extend(enabled.iter().map(|word| (word >> shift) as u32));
                }
            }
        } else if enabled_anywhere != 0 {
            self.sort_rows_by_rule(enabled, enabled_anywhere.ilog2() as usize + 1);
        }
        enabled_anywhere
    }

    /// The rows where `rule` fires.
    pub fn get_rows(&mut self, arch: Arch, rule: usize) -> &[u32] {
        let bit = 1 << (rule % 32);
        match &self.counts {
            Some(counts) => &self.rows[rule * self.stride..][..counts[rule] as usize],
            None => simd::select_indices(arch, &self.halves[rule / 32], bit, bit, &mut self.rows),
        }
    }

    /// Sorts the rows by rule. Each pass takes one rule from every state with remaining rules,
    /// because a loop over one state's rules would mispredict its exit branch.
    fn sort_rows_by_rule(&mut self, enabled: &[u64], rule_count: usize) {
        // One cache line of padding prevents conflict misses between the rules' lists.
        self.stride = enabled.len() + 16;
        self.rows.resize(self.rows.len().max(rule_count * self.stride), 0);
        self.pending.resize(enabled.len(), (0, 0));
        let (pending, rows) = (&mut self.pending[..], &mut self.rows[..]);
        let (mut counts, mut pending_count) = ([0; 64], 0);
        for (row, &rules) in (0..).zip(enabled) {
            pending[pending_count] = (rules, row);
            pending_count += usize::from(rules != 0);
        }
        while pending_count > 0 {
            for index in 0..std::mem::take(&mut pending_count) {
                let (rules, row) = pending[index];
                let (rule, remaining_rules) =
                    (rules.trailing_zeros() as usize % 64, rules & (rules - 1));
                rows[rule * self.stride + counts[rule] as usize] = row;
                counts[rule] += 1;
                pending[pending_count] = (remaining_rules, row);
                pending_count += usize::from(remaining_rules != 0);
            }
        }
        self.counts = Some(counts);
    }
}
