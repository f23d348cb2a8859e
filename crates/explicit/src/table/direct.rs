//! Memoizes terms with a narrow support, in tables that the bits of the support index.

use stabcheck_model::VarId;

use super::table_set::count_support_bits;
use super::{BitExtractor, EvaluationScratch, Term, extract};
use crate::bytecode::TermEvaluator;
use crate::packed::{self, PackedLayout};

/// The maximum width of a support that indexes a table directly.
pub const MAX_DIRECT_BITS: u32 = 15;

/// The minimum batch size for fused table lookups.
const MIN_FUSED_BATCH_SIZE: usize = 4;

/// Marks an unfilled entry, and is preserved by a bitwise or. An entry that really has this value
/// is recomputed on each lookup.
const UNFILLED: u64 = u64::MAX;

/// The tables of one output.
#[derive(Clone)]
pub struct DirectTables {
    tables: Vec<DirectTable>,
    unallocated_count: usize,
}

#[derive(Clone)]
struct DirectTable {
    evaluator: TermEvaluator,
    extractor: BitExtractor,
    key_count: usize,
    /// One entry for every key, once interpretation has cost as much as their allocation.
    entries: Vec<u64>,
    /// The estimated time of that interpretation, in nanoseconds.
    interpretation_cost: f32,
}

impl DirectTables {
    /// Creates one table for each of `groups`, which is a support and some terms.
    pub fn new(
        layout: &PackedLayout,
        groups: impl Iterator<Item = (Vec<VarId>, Vec<Term>)>,
    ) -> Self {
        let create_table = |(support, terms): (Vec<VarId>, Vec<Term>)| DirectTable {
            evaluator: TermEvaluator::new(
                layout,
                terms.into_iter().map(|term| Term { output_index: 0, ..term }),
            ),
            key_count: 1 << count_support_bits(layout, &support),
            extractor: layout.create_extractor(&layout.create_mask(support)),
            entries: Vec::new(),
            interpretation_cost: 0.0,
        };
        let tables: Vec<_> = groups.map(create_table).collect();
        Self { unallocated_count: tables.len(), tables }
    }

    /// Ors the result for each of `states` into its element of `values`, all of which must be
    /// `initial_value`.
    #[inline]
    pub fn evaluate_batch(
        &mut self,
        states: &[u64],
        initial_value: u64,
        values: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        if values.len() < MIN_FUSED_BATCH_SIZE || self.unallocated_count > 0 {
            self.tables.iter_mut().for_each(|table| table.or_into(states, values, scratch));
            self.unallocated_count =
                self.tables.iter().filter(|table| table.entries.is_empty()).count();
            return;
        }
        let tables = self.tables.iter().map(|table| (&table.extractor, &table.entries[..]));
        extract::or_rows(tables, states, values);
        // Only `UNFILLED` overflows when incremented. This form of the test vectorizes on the
        // baseline target.
        if values.iter().fold(0, |any, value| any | value & !value.wrapping_add(1)) >> 63 != 0 {
            self.fill_missing_rows(states, initial_value, values, scratch);
        }
    }

    /// Evaluates again, table by table, the states that hit an unfilled entry.
    #[cold]
    fn fill_missing_rows(
        &mut self,
        states: &[u64],
        initial_value: u64,
        values: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        let rows = (0..).zip(&*values).filter(|&(_, &value)| value == UNFILLED);
        let (rows, mut missed_states) = (rows.map(|(row, _)| row).collect::<Vec<_>>(), Vec::new());
        packed::append_rows(states.len() / values.len(), states, &rows, &mut missed_states);
        let mut results = vec![initial_value; rows.len()];
        self.tables
            .iter_mut()
            .for_each(|table| table.or_into(&missed_states, &mut results, scratch));
        rows.into_iter().zip(results).for_each(|(row, value)| values[row as usize] = value);
    }
}

impl DirectTable {
    #[inline]
    fn or_into(&mut self, states: &[u64], values: &mut [u64], scratch: &mut EvaluationScratch) {
        if self.entries.is_empty() {
            self.evaluator.or_into(states, None, values, &mut scratch.interpreter);
            self.interpretation_cost += self.evaluator.estimate_cost(values.len());
            if self.interpretation_cost > 2.0 * self.key_count as f32 {
                self.entries = vec![UNFILLED; self.key_count];
            }
            return;
        }
        let (entries, missed_rows) = (&self.entries[..], &mut scratch.missed_rows);
        missed_rows.clear();
        self.extractor.visit_keys(states, values, move |row, key, value| {
            match entries[key as usize] {
                UNFILLED => record_miss(missed_rows, row),
                entry => *value |= entry,
            }
        });
        if !scratch.missed_rows.is_empty() {
            self.fill_entries(states, values, scratch);
        }
    }

    #[cold]
    fn fill_entries(
        &mut self,
        states: &[u64],
        values: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        let EvaluationScratch { interpreter, missed_rows, missed_states, results, .. } = scratch;
        missed_states.clear();
        packed::append_rows(states.len() / values.len(), states, missed_rows, missed_states);
        results.clear();
        results.resize(missed_rows.len(), 0);
        self.evaluator.or_into(missed_states, None, results, interpreter);
        self.extractor.visit_keys(missed_states, results, |index, key, result| {
            self.entries[key as usize] = *result;
            values[missed_rows[index] as usize] |= *result;
        });
    }
}

#[cold]
fn record_miss(missed_rows: &mut Vec<u32>, row: usize) {
    missed_rows.push(row as u32);
}
