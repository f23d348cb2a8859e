//! Runs a program on demand.
//!
//! Each request for a result names the rows of the block that need it. The result is valid on at
//! least those rows, and is reused by every later request that its valid rows cover.

use pulp::Arch;

use super::compile::{
    Code, Comparison, CompiledTerm, Instruction, IntegerId, Literal, Program, TermValue,
};
use super::kernels::{self, BLOCK_SIZE, BitMatrix, LANE_COUNT, Lane, Vector};
use crate::PackedLayout;
use crate::packed::iter_ones;

/// The number of single-state comparisons that cost as much as transposing one word of a block.
const TRANSPOSE_COST: usize = 96;

/// After this many runs in one block, an instruction runs on all rows. This bounds the cost of a
/// block by a multiple of the program's size.
const MAX_PARTIAL_RUNS: u64 = 2;

/// The step between the timestamps of two blocks.
const TIMESTAMP_STEP: u64 = MAX_PARTIAL_RUNS + 2;

/// The result of an instruction.
#[derive(Clone, Copy)]
struct Value {
    /// The mask of the rows where a truth value holds, or the offset of an integer's vectors.
    data: u64,
    valid_rows: u64,
}

#[derive(Clone, Copy)]
struct Register {
    value: Value,
    /// The timestamp of the block, plus the number of earlier runs in it.
    timestamp: u64,
}

/// The buffers of the interpreter, which all programs of one thread share.
#[derive(Clone, Default)]
pub struct InterpreterScratch {
    block: BlockBuffers,
    narrow_vectors: Vec<Vector<i32>>,
    wide_vectors: Vec<Vector<i64>>,
}

#[derive(Clone, Default)]
struct BlockBuffers {
    registers: Vec<Register>,
    timestamp: u64,
    /// For each word that the program reads, its value in each state, and the transpose of that.
    columns: Vec<BitMatrix>,
    planes: Vec<BitMatrix>,
    is_transposed: Vec<bool>,
}

/// The destination of the results.
pub enum Output<'a> {
    /// As in [`super::TermEvaluator::or_into`].
    Words(&'a mut [u64]),
    /// As in [`super::TermEvaluator::or_into_bits`].
    Bits(&'a mut [u64]),
}

/// The work of one call of [`run_program`].
#[derive(Default)]
pub struct WorkCounts {
    pub instruction_count: usize,
    pub write_count: usize,
}

/// Evaluates `program` on `states`, or on those at `rows` if that is present.
pub fn run_program(
    program: &Program,
    layout: &PackedLayout,
    states: &[u64],
    rows: Option<&[u32]>,
    output: Output,
    scratch: &mut InterpreterScratch,
) -> WorkCounts {
    let InterpreterScratch { block, narrow_vectors, wide_vectors } = scratch;
    if block.registers.len() < program.instructions.len() {
        let unused = Register { value: Value { data: 0, valid_rows: 0 }, timestamp: 0 };
        block.registers.resize(program.instructions.len(), unused);
    }
    if block.columns.len() < program.words.len() {
        block.columns.resize(program.words.len(), [0; BLOCK_SIZE]);
        block.planes.resize(program.words.len(), [0; BLOCK_SIZE]);
        block.is_transposed.resize(program.words.len(), false);
    }
    if program.fits_in_i32 {
        run_blocks(program, layout, states, rows, output, block, narrow_vectors)
    } else {
        run_blocks(program, layout, states, rows, output, block, wide_vectors)
    }
}

fn run_blocks<T: Lane>(
    program: &Program,
    layout: &PackedLayout,
    states: &[u64],
    rows: Option<&[u32]>,
    mut output: Output,
    block: &mut BlockBuffers,
    vectors: &mut Vec<Vector<T>>,
) -> WorkCounts {
    let (words, arch, mut work) = (layout.word_count(), layout.arch(), WorkCounts::default());
    let total_row_count = rows.map_or(states.len() / words, <[u32]>::len);
    for first_row in (0..total_row_count).step_by(BLOCK_SIZE) {
        let row_count = BLOCK_SIZE.min(total_row_count - first_row);
        for (index, &(word, comparison_count)) in program.words.iter().enumerate() {
            let column = &mut block.columns[index][..row_count];
            match rows {
                Some(rows) => (column.iter_mut().zip(&rows[first_row..]))
                    .for_each(|(cell, &row)| *cell = states[row as usize * words + word]),
                None => (column.iter_mut().zip(first_row..))
                    .for_each(|(cell, row)| *cell = states[row * words + word]),
            }
            block.is_transposed[index] = comparison_count * row_count >= TRANSPOSE_COST;
            if block.is_transposed[index] {
                block.planes[index] = block.columns[index];
                kernels::transpose_bits(arch, &mut block.planes[index]);
            }
        }
        block.timestamp += TIMESTAMP_STEP;
        let mut interpreter = Interpreter {
            instructions: &program.instructions,
            registers: &mut block.registers,
            timestamp: block.timestamp,
            columns: &block.columns,
            planes: &block.planes,
            is_transposed: &block.is_transposed,
            vectors,
            used_vector_count: 0,
            arch,
            row_count,
            all_rows: u64::MAX >> (BLOCK_SIZE - row_count),
            work: &mut work,
        };
        for term in &program.terms {
            match (&mut output, &term.value) {
                (Output::Words(values), _) => {
                    let column = &mut values[term.output_index * total_row_count + first_row..];
                    interpreter.write_term(term, &mut column[..row_count]);
                }
                (Output::Bits(bits), &TermValue::Truth(literal)) => {
                    let word = &mut bits[first_row / BLOCK_SIZE];
                    let rows = interpreter.all_rows & !*word;
                    *word |= interpreter.get_truth(literal, rows).data & rows;
                }
                (Output::Bits(_), TermValue::Integer(..)) => {
                    unreachable!("a predicate is a truth value")
                }
            }
        }
    }
    work
}

/// Returns the `count` elements of `vectors` at each of `offsets`.
#[inline(always)]
fn get_vectors<T, const N: usize>(vectors: &[T], offsets: [u64; N], count: usize) -> [&[T]; N] {
    // `array::map` is not always inlined.
    let mut slices = [&vectors[..0]; N];
    for (slice, offset) in slices.iter_mut().zip(offsets) {
        *slice = &vectors[offset as usize..][..count];
    }
    slices
}

/// The evaluation of one block.
struct Interpreter<'a, T> {
    instructions: &'a [Instruction],
    registers: &'a mut [Register],
    timestamp: u64,
    columns: &'a [BitMatrix],
    planes: &'a [BitMatrix],
    is_transposed: &'a [bool],
    /// The integer results. They are never overwritten within a block, so they can be aliased.
    vectors: &'a mut Vec<Vector<T>>,
    used_vector_count: usize,
    arch: Arch,
    row_count: usize,
    all_rows: u64,
    work: &'a mut WorkCounts,
}

/// The destination of an integer term.
struct IntegerWrite<'a> {
    weight: u64,
    replaced: Option<(IntegerId, Code)>,
    output: &'a mut [u64],
}

impl<T: Lane> Interpreter<'_, T> {
    #[inline(always)]
    fn write_term(&mut self, term: &CompiledTerm, output: &mut [u64]) {
        match term.value {
            TermValue::Truth(literal) => {
                for row in iter_ones(self.get_truth(literal, self.all_rows).data & self.all_rows) {
                    output[row] |= term.weight;
                    self.work.write_count += 1;
                }
            }
            TermValue::Integer(id, replaced) => {
                let write = &mut IntegerWrite { weight: term.weight, replaced, output };
                self.write_integer(id, 0, self.all_rows, write);
            }
        }
    }

    /// Writes the result of `id` plus `offset` to `rows`. It follows the branches of the command,
    /// so a row in which the variable is not assigned costs nothing.
    fn write_integer(&mut self, id: IntegerId, offset: i64, rows: u64, write: &mut IntegerWrite) {
        if offset == 0 && write.replaced.is_some_and(|(old_id, _)| old_id == id) {
            return;
        }
        self.work.instruction_count += 1;
        match self.instructions[id as usize] {
            Instruction::AddConstant(operand, constant) => {
                self.write_integer(operand, offset.wrapping_add(constant), rows, write);
            }
            Instruction::SelectInteger(condition, branches) => {
                let mask = self.get_truth(condition, rows).data;
                for (branch, rows) in branches.into_iter().zip([rows & mask, rows & !mask]) {
                    if rows != 0 {
                        self.write_integer(branch, offset, rows, write);
                    }
                }
            }
            _ => {
                let first = self.get_value(id as usize, rows).data as usize;
                let lanes = self.vectors[first..].as_flattened();
                for row in iter_ones(rows) {
                    let old = write.replaced.map_or(0, |(_, code)| {
                        kernels::read_code(code, self.columns[code.word_index as usize][row])
                    });
                    let value = lanes[row].into().wrapping_add(offset) ^ old;
                    write.output[row] |= value.cast_unsigned().wrapping_mul(write.weight);
                    self.work.write_count += 1;
                }
            }
        }
    }

    /// Returns the result of the instruction at `index`, valid on at least `rows`.
    #[inline(always)]
    fn get_value(&mut self, index: usize, rows: u64) -> Value {
        let register = self.registers[index];
        if register.timestamp >= self.timestamp && rows & !register.value.valid_rows == 0 {
            return register.value;
        }
        self.update_register(index, rows)
    }

    #[inline(always)]
    fn get_truth(&mut self, literal: Literal, rows: u64) -> Value {
        let value = self.get_value(literal.instruction_index(), rows);
        Value { data: value.data ^ literal.get_negation_mask(), ..value }
    }

    fn update_register(&mut self, index: usize, rows: u64) -> Value {
        let register = self.registers[index];
        let timestamp = (register.timestamp + 1).max(self.timestamp);
        let rows = match timestamp - self.timestamp {
            0 => rows,
            MAX_PARTIAL_RUNS.. => self.all_rows,
            _ => rows | register.value.valid_rows & self.all_rows,
        };
        self.work.instruction_count += 1;
        let value = self.run_instruction(index, rows);
        self.registers[index] = Register { value, timestamp };
        value
    }

    #[inline(always)]
    fn run_instruction(&mut self, index: usize, rows: u64) -> Value {
        let (arch, instructions) = (self.arch, self.instructions);
        match instructions[index] {
            Instruction::Conjunction(ref conjuncts) => self.run_conjunction(conjuncts, rows),
            Instruction::SelectTruth([condition, a, b]) => self.run_select(
                condition,
                rows,
                |this, branch, rows| this.get_truth([a, b][branch], rows),
                |_, mask, [a, b]| a & mask | b & !mask,
            ),
            Instruction::SelectInteger(condition, branches) => self.run_select(
                condition,
                rows,
                |this, branch, rows| this.get_value(branches[branch] as usize, rows),
                |this, mask, offsets| {
                    this.push_integer(offsets, |operands, results| {
                        kernels::select_lanes(arch, mask, operands, results);
                    })
                },
            ),
            Instruction::CompareCodes(comparison, codes) => {
                Value { data: self.compare_codes(comparison, codes), valid_rows: u64::MAX }
            }
            Instruction::CompareIntegers(comparison, ids) => {
                let (offsets, valid_rows) = self.get_operands(ids, rows);
                let operands =
                    get_vectors(self.vectors, offsets, self.row_count.div_ceil(LANE_COUNT));
                Value { data: kernels::compare_integers(arch, comparison, operands), valid_rows }
            }
            Instruction::Constant(value) => self.run_integer([], rows, |[], results| {
                results.fill([T::from_truncated(value); LANE_COUNT]);
            }),
            Instruction::LoadCode(code) => {
                let words = &self.columns[code.word_index as usize];
                self.run_integer([], rows, |[], results| {
                    kernels::load_codes(arch, code, words, results);
                })
            }
            Instruction::FromTruth(literal) => {
                let Value { data: mask, valid_rows } = self.get_truth(literal, rows);
                let data =
                    self.push_integer([], |[], results| kernels::expand_mask(arch, mask, results));
                Value { data, valid_rows }
            }
            Instruction::AddConstant(id, constant) => {
                self.run_integer([id], rows, |[operand], results| {
                    kernels::add_constant(operand, T::from_truncated(constant), results);
                })
            }
            Instruction::Arithmetic(arithmetic, ids) => {
                self.run_integer(ids, rows, |operands, results| {
                    kernels::apply_arithmetic(arch, arithmetic, operands, results);
                })
            }
            Instruction::Lookup(id, ref table) => {
                self.run_integer([id], rows, |[indices], results| {
                    kernels::look_up(indices, table, results);
                })
            }
        }
    }

    #[inline(always)]
    fn compare_codes(&self, comparison: Comparison, codes: [Code; 2]) -> u64 {
        if codes.iter().all(|code| self.is_transposed[code.word_index as usize]) {
            kernels::compare_bit_planes(comparison, codes, self.planes)
        } else {
            kernels::compare_codes(comparison, codes, self.columns, self.row_count)
        }
    }

    #[inline(always)]
    fn run_conjunction(&mut self, conjuncts: &[Literal], rows: u64) -> Value {
        let (mut false_rows, mut valid_in_all) = (0, u64::MAX);
        for &conjunct in conjuncts {
            if rows & !false_rows == 0 {
                return Value { data: 0, valid_rows: false_rows };
            }
            let value = self.get_truth(conjunct, rows & !false_rows);
            false_rows |= !value.data & value.valid_rows;
            valid_in_all &= value.valid_rows;
        }
        Value { data: !false_rows, valid_rows: false_rows | valid_in_all }
    }

    /// Evaluates only the branches that `rows` take. Calls `merge` if they take both.
    #[inline(always)]
    fn run_select(
        &mut self,
        condition: Literal,
        rows: u64,
        get_branch: impl Fn(&mut Self, usize, u64) -> Value,
        merge: impl FnOnce(&mut Self, u64, [u64; 2]) -> u64,
    ) -> Value {
        let Value { data: mask, valid_rows } = self.get_truth(condition, rows);
        let masks = [mask & valid_rows, !mask & valid_rows];
        if rows & masks[0] == 0 || rows & masks[1] == 0 {
            let branch = usize::from(rows & masks[0] == 0);
            let value = get_branch(self, branch, rows);
            return Value { valid_rows: value.valid_rows & masks[branch], ..value };
        }
        let (a, b) = (get_branch(self, 0, rows & masks[0]), get_branch(self, 1, rows & masks[1]));
        Value {
            data: merge(self, mask, [a.data, b.data]),
            valid_rows: a.valid_rows & masks[0] | b.valid_rows & masks[1],
        }
    }

    /// Returns the offsets of the results of `ids`, and the rows where all are valid.
    #[inline(always)]
    fn get_operands<const N: usize>(&mut self, ids: [IntegerId; N], rows: u64) -> ([u64; N], u64) {
        let (mut offsets, mut valid_rows) = ([0; N], u64::MAX);
        for (offset, id) in offsets.iter_mut().zip(ids) {
            let value = self.get_value(id as usize, rows);
            (*offset, valid_rows) = (value.data, valid_rows & value.valid_rows);
        }
        (offsets, valid_rows)
    }

    #[inline(always)]
    fn run_integer<const N: usize>(
        &mut self,
        ids: [IntegerId; N],
        rows: u64,
        kernel: impl FnOnce([&[Vector<T>]; N], &mut [Vector<T>]),
    ) -> Value {
        let (offsets, valid_rows) = self.get_operands(ids, rows);
        Value { data: self.push_integer(offsets, kernel), valid_rows }
    }

    /// Allocates a result, and calls `kernel` to compute it from the operands at `offsets`.
    #[inline(always)]
    fn push_integer<const N: usize>(
        &mut self,
        offsets: [u64; N],
        kernel: impl FnOnce([&[Vector<T>]; N], &mut [Vector<T>]),
    ) -> u64 {
        let (first, count) = (self.used_vector_count, self.row_count.div_ceil(LANE_COUNT));
        self.used_vector_count += count;
        if self.vectors.len() < self.used_vector_count {
            self.vectors.resize(self.used_vector_count, [T::zeroed(); LANE_COUNT]);
        }
        let (operands, results) = self.vectors.split_at_mut(first);
        kernel(get_vectors(operands, offsets, count), &mut results[..count]);
        first as u64
    }
}
