//! Compiles expressions to straight-line code, which is evaluated on batches of states.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Expr, Op, VarId};

/// The number of rows per batch. It is small enough for all columns to stay in the CPU cache.
const BATCH_ROW_COUNT: usize = 256;

/// The maximum number of rows that [`ExprProgram::may_hold`] evaluates.
const MAX_SATISFIABILITY_ROWS: u64 = 1 << 12;

/// One operator, applied to the results of earlier instructions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// The operator. A variable's id is its index in [`ExprProgram::inputs`].
    pub op: Op,
    /// The indices of the operands in [`ExprProgram::instructions`].
    pub operands: Vec<usize>,
}

/// Straight-line code for several expressions, with common subexpressions eliminated.
#[derive(Clone, Debug)]
pub struct ExprProgram {
    /// The variables that are read, each with its domain size, in order of first use.
    pub inputs: Vec<(VarId, u32)>,
    /// The code. Expressions that are equal up to a renaming of variables have the same
    /// instructions.
    pub instructions: Vec<Instruction>,
    /// For each expression, the index of the instruction that computes it.
    pub outputs: Vec<usize>,
}

impl ExprProgram {
    /// Compiles `expressions`.
    pub fn new<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        let roots: Vec<_> = expressions.into_iter().collect();
        let (mut inputs, mut instructions) = (Vec::new(), Vec::new());
        let mut instruction_indices = FxHashMap::default();
        for subexpression in Expr::collect_subexpressions(roots.iter().copied()) {
            let mut op = subexpression.op().clone();
            if let Op::Variable { id, size } = &mut op {
                inputs.push((*id, *size));
                *id = VarId::new(inputs.len() - 1);
            }
            let operands = subexpression
                .operands()
                .iter()
                .map(|operand| instruction_indices[operand])
                .collect();
            instruction_indices.insert(subexpression, instructions.len());
            instructions.push(Instruction { op, operands });
        }
        Self {
            inputs,
            instructions,
            outputs: roots.iter().map(|root| instruction_indices[root]).collect(),
        }
    }

    /// Returns the number of combinations of the inputs' codes, saturating at `u64::MAX`.
    pub fn count_rows(&self) -> u64 {
        self.inputs.iter().fold(1, |row_count, &(_, size)| row_count.saturating_mul(size.into()))
    }

    /// Evaluates the program on `row_count` states. `load_column` fills a column with the codes of
    /// one variable.
    ///
    /// Returns one column for each expression. The columns are stored in `scratch`, a reusable
    /// buffer.
    pub fn evaluate_batch<'a>(
        &self,
        row_count: usize,
        scratch: &'a mut Vec<i64>,
        mut load_column: impl FnMut(VarId, &mut [i64]),
    ) -> impl Iterator<Item = &'a [i64]> {
        scratch.resize(row_count * self.instructions.len(), 0);
        for (index, Instruction { op, operands }) in self.instructions.iter().enumerate() {
            let (computed, remaining) = scratch.split_at_mut(index * row_count);
            let result = &mut remaining[..row_count];
            let get_column = |k: usize| &computed[operands[k] * row_count..][..row_count];
            // A constant operator in each arm specializes the inlined loop, which then has no
            // branch.
            match op {
                Op::Variable { id, .. } => load_column(self.inputs[id.index()].0, result),
                Op::Constant(value) => result.fill(*value),
                Op::And => reduce_columns(&Op::And, operands.len(), get_column, result),
                Op::Or => reduce_columns(&Op::Or, operands.len(), get_column, result),
                Op::Sum => reduce_columns(&Op::Sum, operands.len(), get_column, result),
                Op::Equal => reduce_columns(&Op::Equal, 2, get_column, result),
                Op::Less => reduce_columns(&Op::Less, 2, get_column, result),
                Op::Not => map_columns(&Op::Not, 1, get_column, result),
                Op::If => map_columns(&Op::If, 3, get_column, result),
                _ => map_columns(op, operands.len(), get_column, result),
            }
        }
        let scratch = &*scratch;
        self.outputs.iter().map(move |&index| &scratch[index * row_count..][..row_count])
    }

    /// Returns the value of each expression for every combination of the codes of `variables`,
    /// which must include the inputs. The first variable is the least significant digit of the row
    /// index.
    pub fn build_value_table(&self, variables: &[(VarId, u32)]) -> Vec<Vec<i64>> {
        let mut digits = FxHashMap::default();
        let mut row_count = 1;
        for &(variable, size) in variables {
            digits.insert(variable, (row_count, size as usize));
            row_count *= size as usize;
        }
        let mut table: Vec<_> =
            self.outputs.iter().map(|_| Vec::with_capacity(row_count)).collect();
        let mut scratch = Vec::new();
        for first_row in (0..row_count).step_by(BATCH_ROW_COUNT) {
            let load_column = |variable, column: &mut [i64]| {
                let (stride, size) = digits[&variable];
                let (mut code, mut remaining) =
                    (first_row / stride % size, stride - first_row % stride);
                for cell in column {
                    *cell = code as i64;
                    remaining -= 1;
                    if remaining == 0 {
                        (code, remaining) = (if code + 1 == size { 0 } else { code + 1 }, stride);
                    }
                }
            };
            let columns = self.evaluate_batch(
                BATCH_ROW_COUNT.min(row_count - first_row),
                &mut scratch,
                load_column,
            );
            table
                .iter_mut()
                .zip(columns)
                .for_each(|(output_column, batch)| output_column.extend_from_slice(batch));
        }
        table
    }

    /// Returns `false` only if `predicate` is unsatisfiable. Returns `true` without evaluating it
    /// if its support is large.
    pub fn may_hold(predicate: &Expr) -> bool {
        if has_more_rows_than(predicate, MAX_SATISFIABILITY_ROWS) {
            return true;
        }
        let program = Self::new([predicate]);
        program.build_value_table(&program.inputs)[0].iter().any(|&value| value != 0)
    }
}

/// Whether the variables of `expr` have more than `max_row_count` combinations of codes. It stops
/// at the variable that passes the limit, so a wide expression is not traversed whole.
fn has_more_rows_than(expr: &Expr, max_row_count: u64) -> bool {
    let (mut pending, mut visited, mut row_count) = (vec![expr], FxHashSet::default(), 1_u64);
    while row_count <= max_row_count
        && let Some(expr) = pending.pop()
    {
        if let Op::Variable { size, .. } = expr.op() {
            row_count = row_count.saturating_mul((*size).into());
        }
        pending.extend(expr.operands().iter().filter(|&operand| visited.insert(operand)));
    }
    row_count > max_row_count
}

#[inline(always)]
fn reduce_columns<'a>(
    op: &Op,
    operand_count: usize,
    get_column: impl Fn(usize) -> &'a [i64],
    result: &mut [i64],
) {
    result.copy_from_slice(get_column(0));
    for k in 1..operand_count {
        for (cell, &operand) in result.iter_mut().zip(get_column(k)) {
            let pair = [*cell, operand];
            *cell = op.apply(2, |k| pair[k]);
        }
    }
}

#[inline(always)]
fn map_columns<'a>(
    op: &Op,
    operand_count: usize,
    get_column: impl Fn(usize) -> &'a [i64],
    result: &mut [i64],
) {
    for (row, cell) in result.iter_mut().enumerate() {
        *cell = op.apply(operand_count, |k| get_column(k)[row]);
    }
}
