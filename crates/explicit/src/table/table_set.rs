//! Groups terms into tables by their supports.

use itertools::Itertools;
use stabcheck_model::VarId;

use super::direct::{DirectTables, MAX_DIRECT_BITS};
use super::hashed::HashedCache;
use super::{EvaluationScratch, Term};
use crate::PackedLayout;
use crate::bytecode::is_truth_value;

/// Terms share a direct table while its index has at most this many bits.
const MAX_SHARED_TABLE_BITS: u32 = 13;

/// The number of recent tables that a new term may join. The bound keeps compilation linear.
const MAX_MERGE_CANDIDATES: usize = 32;

/// The approximate times of a table, in nanoseconds: for each batch, and for each direct lookup.
const BATCH_COST: f32 = 8.0;
const DIRECT_LOOKUP_COST: f32 = 0.8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TermKind {
    /// Every term is needed in every state.
    Values,
    /// Truth values of output 0. A term is not needed in a state where its bits are already set.
    Flags,
}

/// The tables of one function.
#[derive(Clone)]
pub struct TableSet {
    /// The tables of the narrow terms of each output that has any.
    direct_tables: Vec<(usize, DirectTables)>,
    /// The caches of the wide terms, each with the bits that its terms can set if they are flags.
    caches: Vec<(HashedCache, Option<u64>)>,
    direct_table_count: usize,
    /// The time of the caches for each state of the last batch, in nanoseconds.
    cache_cost_per_row: f32,
}

/// Terms that will share a table.
struct TermGroup {
    support: Vec<VarId>,
    bits: u32,
    terms: Vec<Term>,
}

impl TableSet {
    /// Groups `terms` into tables, which are filled on demand.
    pub fn new(layout: &PackedLayout, terms: Vec<Term>, kind: TermKind) -> Self {
        let singletons = terms.into_iter().map(|term| TermGroup::new(layout, term));
        let (mut narrow_groups, mut wide_groups) = (Vec::new(), Vec::new());
        // Place wide terms first, because narrow ones often fit in their tables without extra index
        // bits.
        for singleton in singletons.sorted_by_key(|group| std::cmp::Reverse(group.bits)) {
            let is_wide = singleton.bits > MAX_DIRECT_BITS;
            // Narrow flags stay in direct tables, where they spare most lookups in the caches.
            let unmerged = match is_wide || kind == TermKind::Values {
                true => singleton.merge_into(layout, &mut wide_groups, kind),
                false => Some(singleton),
            };
            match unmerged {
                Some(group) if is_wide => wide_groups.push(group),
                Some(group) => {
                    let unmerged = group.merge_into(layout, &mut narrow_groups, kind);
                    narrow_groups.extend(unmerged);
                }
                None => {}
            }
        }
        let (direct_table_count, mut direct_tables) = (narrow_groups.len(), Vec::new());
        narrow_groups.sort_by_key(TermGroup::get_output_index);
        for (output_index, groups) in
            &narrow_groups.into_iter().chunk_by(TermGroup::get_output_index)
        {
            let groups = groups.map(|group| (group.support, group.terms));
            direct_tables.push((output_index, DirectTables::new(layout, groups)));
        }
        let create_cache = |TermGroup { support, terms, .. }| {
            debug_assert!(
                kind == TermKind::Values || terms.iter().all(|term| is_truth_value(&term.expr))
            );
            let flags = terms.iter().fold(0, |flags, term| flags | term.weight);
            (HashedCache::new(layout, &support, terms), (kind == TermKind::Flags).then_some(flags))
        };
        let caches = wide_groups.into_iter().rev().map(create_cache).collect();
        Self { direct_tables, caches, direct_table_count, cache_cost_per_row: 0.0 }
    }

    /// Returns the approximate time to evaluate `row_count` states, in nanoseconds.
    #[inline]
    pub fn estimate_cost(&self, row_count: usize) -> f32 {
        let row_cost =
            self.direct_table_count as f32 * DIRECT_LOOKUP_COST + self.cache_cost_per_row;
        (self.direct_table_count + self.caches.len()) as f32 * BATCH_COST
            + row_count as f32 * row_cost
    }

    /// Lowers the measured part of the estimate, so that unused tables are eventually tried again.
    pub fn decay_cost_estimate(&mut self) {
        self.cache_cost_per_row = (self.cache_cost_per_row * 0.99).max(0.01);
    }

    /// Ors the results for `states` into `values`. That has one column for each output, filled with
    /// the corresponding element of `initial_values`.
    pub fn evaluate_batch(
        &mut self,
        states: &[u64],
        initial_values: &[u64],
        values: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        let row_count = values.len() / initial_values.len();
        for (output_index, tables) in &mut self.direct_tables {
            let column = &mut values[*output_index * row_count..][..row_count];
            tables.evaluate_batch(states, initial_values[*output_index], column, scratch);
        }
        if self.caches.is_empty() || row_count == 0 {
            return;
        }
        let common_flags = values.iter().fold(u64::MAX, |flags, value| flags & value);
        let (mut rows, mut cost) = (std::mem::take(&mut scratch.selected_rows), 0.0);
        rows.resize(rows.len().max(row_count), 0);
        for (cache, flags) in &mut self.caches {
            let mut selected_count = 0;
            if flags.is_none_or(|flags| flags & !common_flags != 0) {
                for (row, &value) in (0..).zip(&values[..row_count]) {
                    rows[selected_count] = row;
                    selected_count += usize::from(flags.is_none_or(|flags| flags & !value != 0));
                }
                cost += 0.5 * row_count as f32;
            }
            if selected_count > 0 {
                cost += cache.or_into(states, &rows[..selected_count], values, scratch);
            }
        }
        (scratch.selected_rows, self.cache_cost_per_row) = (rows, cost / row_count as f32);
    }
}

impl TermGroup {
    fn new(layout: &PackedLayout, term: Term) -> Self {
        let read_variables = term.expr.compute_support().into_iter();
        let support = read_variables.merge(term.replaced_variable).dedup().collect_vec();
        Self { bits: count_support_bits(layout, &support), support, terms: vec![term] }
    }

    fn get_output_index(&self) -> usize {
        self.terms[0].output_index
    }

    /// Merges `self` into the recent element of `groups` that it widens least. Returns `self` if it
    /// fits in none.
    fn merge_into(
        self,
        layout: &PackedLayout,
        groups: &mut [Self],
        kind: TermKind,
    ) -> Option<Self> {
        let candidates = groups.iter_mut().rev().take(MAX_MERGE_CANDIDATES);
        let fitting = candidates
            .filter_map(|group| Some((group.count_added_bits(layout, &self, kind)?, group)));
        let Some((added_bits, group)) = fitting.min_by_key(|(added_bits, _)| *added_bits) else {
            return Some(self);
        };
        if added_bits > 0 {
            group.support = group.support.iter().merge(&self.support).dedup().copied().collect();
            group.bits += added_bits;
        }
        group.terms.extend(self.terms);
        None
    }

    /// Returns the number of index bits that `other` would add, or `None` if it does not fit.
    fn count_added_bits(&self, layout: &PackedLayout, other: &Self, kind: TermKind) -> Option<u32> {
        let added_variables =
            other.support.iter().filter(|id| self.support.binary_search(id).is_err());
        let added_bits = count_support_bits(layout, added_variables);
        let fits = if self.bits > MAX_DIRECT_BITS {
            // A flag with a much smaller support has a far better hit rate in its own cache.
            added_bits <= other.bits / 8
                && (kind == TermKind::Values || self.bits <= 3 * other.bits)
        } else {
            self.get_output_index() == other.get_output_index()
                && (added_bits == 0 || self.bits + added_bits <= MAX_SHARED_TABLE_BITS)
        };
        fits.then_some(added_bits)
    }
}

pub fn count_support_bits<'a>(
    layout: &PackedLayout,
    variables: impl IntoIterator<Item = &'a VarId>,
) -> u32 {
    variables.into_iter().map(|&variable| layout.get_field(variable).width).sum()
}
