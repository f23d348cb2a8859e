//! Evaluates expressions on batches of packed states, by bytecode or through lookup tables.
//!
//! Invariant: a table is only a cache of the [bytecode](crate::bytecode)'s results. Tables are built
//! once interpretation has cost as much as building them will, and are used while they are faster.

mod conditions;
mod direct;
mod extract;
mod hashed;
mod table_set;

use crate::PackedLayout;
pub use crate::bytecode::Term;
use crate::bytecode::{InterpreterScratch, TermEvaluator};
pub use conditions::{ConditionGroup, MAX_GROUP_SIZE, StateFilter, collect_disjuncts};
pub(crate) use extract::BitExtractor;
use table_set::{TableSet, TermKind};

/// The approximate time to build tables, in nanoseconds: a fixed part, and one for each instruction.
const BUILD_COST: f32 = 5000.0;
const BUILD_COST_PER_INSTRUCTION: f32 = 1000.0;

/// Scratch buffers, shared by all tables of one thread.
#[derive(Clone, Default)]
pub struct EvaluationScratch {
    interpreter: InterpreterScratch,
    /// The rows of a batch that need a lookup, those that missed, and the results of the latter.
    selected_rows: Vec<u32>,
    missed_rows: Vec<u32>,
    missed_states: Vec<u64>,
    results: Vec<u64>,
    /// The total size of the hashed caches that were allocated with this scratch.
    cache_bytes: usize,
}

/// Chooses between the bytecode of a function and its tables, for each batch.
#[derive(Clone)]
struct AdaptiveEvaluator {
    bytecode: TermEvaluator,
    table_sets: Option<Vec<TableSet>>,
    /// The estimated time of all interpretation so far, in nanoseconds.
    interpretation_cost: f32,
}

impl AdaptiveEvaluator {
    fn new(layout: &PackedLayout, terms: impl IntoIterator<Item = Term>) -> Self {
        let bytecode = TermEvaluator::new(layout, terms);
        Self { bytecode, table_sets: None, interpretation_cost: 0.0 }
    }

    /// Returns the tables if they should be faster than the bytecode on `row_count` states.
    /// `build_tables` is called at most once.
    #[inline]
    fn select_tables(
        &mut self,
        row_count: usize,
        build_tables: impl FnOnce(&PackedLayout, &[Term]) -> Vec<TableSet>,
    ) -> Option<&mut [TableSet]> {
        let bytecode_cost = self.bytecode.estimate_cost(row_count);
        if self.table_sets.is_none() {
            self.interpretation_cost += bytecode_cost;
            let instruction_count = self.bytecode.count_instructions() as f32;
            if self.interpretation_cost
                < BUILD_COST + BUILD_COST_PER_INSTRUCTION * instruction_count
            {
                return None;
            }
        }
        let table_sets = self
            .table_sets
            .get_or_insert_with(|| build_tables(self.bytecode.layout(), self.bytecode.terms()));
        let table_cost: f32 = table_sets.iter().map(|tables| tables.estimate_cost(row_count)).sum();
        if table_cost <= bytecode_cost {
            return Some(table_sets);
        }
        table_sets.iter_mut().for_each(TableSet::decay_cost_estimate);
        None
    }
}

/// A function from a state to some words, each of which is the bitwise or of some terms.
#[derive(Clone)]
pub struct TabulatedFunction {
    /// For each output, the value of its constant terms.
    constants: Vec<u64>,
    evaluator: AdaptiveEvaluator,
}

impl TabulatedFunction {
    /// Creates the function with `output_count` words from `terms`.
    pub fn new(
        layout: &PackedLayout,
        output_count: usize,
        terms: impl IntoIterator<Item = Term>,
    ) -> Self {
        let (mut constants, mut variable_terms) = (vec![0; output_count], Vec::new());
        for term in terms {
            match term.expr.as_constant().filter(|_| term.replaced_variable.is_none()) {
                Some(value) => {
                    constants[term.output_index] |= value.cast_unsigned().wrapping_mul(term.weight);
                }
                None => variable_terms.push(term),
            }
        }
        Self { constants, evaluator: AdaptiveEvaluator::new(layout, variable_terms) }
    }

    /// Writes the results for `states` to `values`, which has one column for each output, with one
    /// element for each state.
    pub fn evaluate_batch(
        &mut self,
        states: &[u64],
        values: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        if values.is_empty() {
            return;
        }
        let row_count = values.len() / self.constants.len();
        for (column, &constant) in values.chunks_exact_mut(row_count).zip(&self.constants) {
            column.fill(constant);
        }
        if self.evaluator.bytecode.terms().is_empty() {
            return;
        }
        let build_tables = |layout: &PackedLayout, terms: &[Term]| {
            vec![TableSet::new(layout, terms.to_vec(), TermKind::Values)]
        };
        match self.evaluator.select_tables(row_count, build_tables) {
            Some(table_sets) => {
                table_sets[0].evaluate_batch(states, &self.constants, values, scratch);
            }
            None => self.evaluator.bytecode.or_into(states, None, values, &mut scratch.interpreter),
        }
    }
}
