//! Compiles expressions to bytecode, and interprets it on blocks of 64 packed states.
//!
//! A truth value is one word, with a bit for each state of the block, and an integer is a SIMD
//! vector. Evaluation is demand-driven: an instruction runs only if some state of the block needs
//! its result. A long command therefore costs the branches that the block takes.

mod compile;
mod interpreter;
mod kernels;

use std::sync::Arc;

use stabcheck_model::{Expr, VarId};

use crate::PackedLayout;
use compile::Program;
pub(crate) use compile::is_truth_value;
pub(crate) use interpreter::InterpreterScratch;
use interpreter::Output;
use kernels::BLOCK_SIZE;
pub(crate) use kernels::transpose_bits;

/// An expression that contributes some bits to one output word of a function.
#[derive(Clone)]
pub struct Term {
    /// The expression.
    pub expr: Expr,
    /// The factor that multiplies its value.
    pub weight: u64,
    /// The index of the output word.
    pub output_index: usize,
    /// If present, the variable that `expr` is assigned to. `weight` must then be the lowest bit of
    /// its field, and the term contributes only the bits of that field that change.
    pub replaced_variable: Option<VarId>,
}

impl Term {
    /// Creates the term `expr * weight` of output 0.
    pub fn new(expr: Expr, weight: u64) -> Self {
        Self { expr, weight, output_index: 0, replaced_variable: None }
    }
}

/// Evaluates the bitwise or of some terms. It compiles them on first use.
#[derive(Clone)]
pub(crate) struct TermEvaluator {
    layout: PackedLayout,
    terms: Arc<[Term]>,
    program: Option<Arc<Program>>,
    /// Statistics of the last evaluation, which predict the cost of the next.
    instructions_per_block: f32,
    writes_per_row: f32,
}

impl TermEvaluator {
    pub fn new(layout: &PackedLayout, terms: impl IntoIterator<Item = Term>) -> Self {
        Self {
            layout: layout.clone(),
            terms: terms.into_iter().collect(),
            program: None,
            instructions_per_block: 0.0,
            writes_per_row: 0.0,
        }
    }

    pub fn layout(&self) -> &PackedLayout {
        &self.layout
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Returns the number of instructions, or 0 before the first evaluation.
    pub fn count_instructions(&self) -> usize {
        self.program.as_ref().map_or(0, |program| program.instructions.len())
    }

    /// Returns the approximate time to evaluate `row_count` states, in nanoseconds.
    #[inline]
    pub fn estimate_cost(&self, row_count: usize) -> f32 {
        let word_count = self.program.as_ref().map_or(0, |program| program.words.len());
        let block_cost = 20.0 + 5.0 * self.instructions_per_block;
        let row_cost =
            self.instructions_per_block / 16.0 + self.writes_per_row + word_count as f32 * 1.5;
        row_count.div_ceil(BLOCK_SIZE) as f32 * block_cost + row_count as f32 * row_cost
    }

    /// Evaluates the terms on `states`, or on those at `rows` if that is present. Ors the results
    /// into `values`, which has one column for each output, with one element for each such state.
    pub fn or_into(
        &mut self,
        states: &[u64],
        rows: Option<&[u32]>,
        values: &mut [u64],
        scratch: &mut InterpreterScratch,
    ) {
        self.run_program(states, rows, Output::Words(values), scratch);
    }

    /// Sets, for each of `states` where a term holds, its bit in `bits`. All terms must be truth
    /// values.
    pub fn or_into_bits(
        &mut self,
        states: &[u64],
        bits: &mut [u64],
        scratch: &mut InterpreterScratch,
    ) {
        self.run_program(states, None, Output::Bits(bits), scratch);
    }

    fn run_program(
        &mut self,
        states: &[u64],
        rows: Option<&[u32]>,
        output: Output,
        scratch: &mut InterpreterScratch,
    ) {
        let row_count = rows.map_or(states.len() / self.layout.word_count(), <[u32]>::len);
        if row_count == 0 || self.terms.is_empty() {
            return;
        }
        let program =
            self.program.get_or_insert_with(|| Program::new(&self.layout, &self.terms).into());
        let work = interpreter::run_program(program, &self.layout, states, rows, output, scratch);
        self.instructions_per_block =
            work.instruction_count as f32 / row_count.div_ceil(BLOCK_SIZE) as f32;
        self.writes_per_row = work.write_count as f32 / row_count as f32;
    }
}
