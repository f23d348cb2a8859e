//! Compiles a formula template to a lookup table if its inputs have few valuations, and otherwise
//! to straight-line register code.

use std::cmp::Reverse;

use itertools::Itertools;
use smallvec::SmallVec;
use stabcheck_model::{Bounds, Op};

/// The maximum number of rows in one table, and in all tables. Larger tables would cause cache
/// misses.
const MAX_TABLE_ROWS: usize = 1 << 12;
const MAX_TOTAL_ROWS: usize = 1 << 18;

/// The source of an operand: an input, a constant, or the result of an earlier operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandSource {
    Input(u32),
    Constant(i64),
    Result(u32),
}

/// A formula abstracted from its input cells. Instances that differ only in the variables that they
/// read share one template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FormulaTemplate {
    /// The minimum and maximum value of each input.
    pub inputs: Vec<(i64, i64)>,
    /// Each operator, with the number of `operands` that it consumes.
    pub operators: Vec<(Op, u32)>,
    /// The operands of all operators in order, followed by the formula's result.
    pub operands: Vec<OperandSource>,
}

impl FormulaTemplate {
    pub fn clear(&mut self) {
        self.inputs.clear();
        self.operators.clear();
        self.operands.clear();
    }

    pub fn add_input(&mut self, Bounds { low, high }: Bounds) {
        self.inputs.push((low, high));
    }

    fn count_rows(&self) -> usize {
        let count_values =
            |&(low, high): &(i64, i64)| (high.abs_diff(low) as usize).saturating_add(1);
        self.inputs.iter().map(count_values).fold(1, usize::saturating_mul)
    }
}

pub enum Kernel {
    /// The value of the only input.
    Copy,
    Table {
        /// The factor of each input's value in the row index.
        strides: SmallVec<i64, 4>,
        /// The sum of the inputs' minimum values times their strides, which is subtracted from the
        /// row index.
        row_offset: i64,
        rows: Box<[i64]>,
    },
    Program(RegisterProgram),
}

/// The registers hold the inputs, then the constants, then the result of each instruction.
pub struct RegisterProgram {
    input_count: usize,
    constants: Vec<i64>,
    instructions: Vec<(Op, SmallVec<u32, 4>)>,
    result: usize,
}

impl Kernel {
    /// Compiles `templates`, which maps each template to its use count. Tables are allotted in
    /// descending order of use count.
    pub fn compile_all(templates: &indexmap::map::Slice<FormulaTemplate, u32>) -> Vec<Self> {
        let mut kernels =
            templates.iter().map(|(template, _)| Self::compile_template(template)).collect_vec();
        let mut remaining_rows = MAX_TOTAL_ROWS;
        let by_use_count = kernels
            .iter_mut()
            .zip(templates)
            .sorted_by_key(|&(_, (_, use_count))| Reverse(use_count));
        for (kernel, (template, _)) in by_use_count {
            if !matches!(kernel, Self::Copy)
                && template.count_rows() <= MAX_TABLE_ROWS.min(remaining_rows)
            {
                remaining_rows -= template.count_rows();
                *kernel = kernel.build_table(template);
            }
        }
        kernels
    }

    fn compile_template(template: &FormulaTemplate) -> Self {
        if template.operands == [OperandSource::Input(0)] {
            return Self::Copy;
        }
        let as_constant = |source: &OperandSource| match *source {
            OperandSource::Constant(value) => Some(value),
            OperandSource::Input(_) | OperandSource::Result(_) => None,
        };
        let constants =
            template.operands.iter().filter_map(as_constant).sorted().dedup().collect_vec();
        let input_count = template.inputs.len();
        let mut registers = template.operands.iter().map(|source| match *source {
            OperandSource::Input(index) => index,
            OperandSource::Constant(value) => {
                (input_count + constants.partition_point(|&other| other < value)) as u32
            }
            OperandSource::Result(index) => (input_count + constants.len()) as u32 + index,
        });
        let instructions = (template.operators.iter())
            .map(|(op, count)| (op.clone(), registers.by_ref().take(*count as usize).collect()))
            .collect();
        let result = registers.next().expect("the last operand is the result") as usize;
        Self::Program(RegisterProgram { input_count, constants, instructions, result })
    }

    fn build_table(&self, template: &FormulaTemplate) -> Self {
        let (mut strides, mut row_offset, mut stride) = (SmallVec::new(), 0_i64, 1);
        for &(low, high) in &template.inputs {
            strides.push(stride);
            row_offset = row_offset.wrapping_add(low.wrapping_mul(stride));
            stride *= high - low + 1;
        }
        let mut registers = vec![0; self.count_registers()];
        let evaluate_row = |row_index: i64| {
            let digits = template.inputs.iter().zip(&strides);
            let inputs =
                digits.map(|((low, high), stride)| low + row_index / stride % (high - low + 1));
            self.evaluate_inputs(inputs, &mut registers)
        };
        let rows = (0..stride).map(evaluate_row).collect();
        Self::Table { strides, row_offset, rows }
    }

    /// Returns the number of registers that [`Self::evaluate_inputs`] needs.
    pub fn count_registers(&self) -> usize {
        match self {
            Self::Copy | Self::Table { .. } => 0,
            Self::Program(program) => {
                program.input_count + program.constants.len() + program.instructions.len()
            }
        }
    }

    #[inline(always)]
    pub fn evaluate_inputs(
        &self,
        mut inputs: impl Iterator<Item = i64>,
        registers: &mut [i64],
    ) -> i64 {
        match self {
            Self::Copy => inputs.next().expect("there is one input"),
            Self::Table { strides, row_offset, rows } => {
                let terms = inputs.zip(strides).map(|(value, &stride)| value.wrapping_mul(stride));
                rows[terms.fold(row_offset.wrapping_neg(), i64::wrapping_add) as usize]
            }
            Self::Program(program) => {
                inputs.zip(&mut *registers).for_each(|(value, register)| *register = value);
                program.execute_instructions(registers)
            }
        }
    }
}

impl RegisterProgram {
    fn execute_instructions(&self, registers: &mut [i64]) -> i64 {
        let mut register_index = self.input_count;
        for &constant in &self.constants {
            registers[register_index] = constant;
            register_index += 1;
        }
        for (op, operands) in &self.instructions {
            let operands = &operands[..];
            registers[register_index] = op
                .apply(operands.len(), |operand_index| registers[operands[operand_index] as usize]);
            register_index += 1;
        }
        registers[self.result]
    }
}
