//! The semantics of each operator, on integers and on intervals.

use std::sync::Arc;

use super::Expr;
use crate::VarId;

/// The operator at the root of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// No operands.
    Constant(i64),
    /// No operands: the variable's code.
    Variable {
        /// The variable that is read.
        id: VarId,
        /// The domain size: the codes are `0..size`.
        size: u32,
    },
    /// The negation of one truth value.
    Not,
    /// The conjunction of two or more truth values.
    And,
    /// The disjunction of two or more truth values.
    Or,
    /// The sum of two or more integers or truth values. A constant operand comes last.
    Sum,
    /// The product of two integers.
    Product,
    /// The floor division of two integers. The result is 0 for a zero divisor.
    Div,
    /// The remainder `a - b * (a div b)` of two integers.
    Mod,
    /// The minimum of two integers.
    Min,
    /// The maximum of two integers.
    Max,
    /// The equality of two integers or truth values.
    Equal,
    /// Whether the first of two integers is less than the second.
    Less,
    /// The second operand if the first is true, and otherwise the third.
    If,
    /// The entry of this table at one index, which is clamped to the table's range.
    Lookup(Arc<[i64]>),
}

/// The integers from `low` to `high`, inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The minimum.
    pub low: i64,
    /// The maximum.
    pub high: i64,
}

impl Bounds {
    pub(super) const FULL_RANGE: Bounds = Bounds { low: i64::MIN, high: i64::MAX };
}

impl Op {
    /// Applies the operator to `operand_count` operands. `get_operand` is called only for those
    /// that are needed.
    ///
    /// # Panics
    /// On a variable, which has a value only in a state.
    #[inline(always)]
    pub fn apply(&self, operand_count: usize, mut get_operand: impl FnMut(usize) -> i64) -> i64 {
        match self {
            Op::Constant(value) => *value,
            Op::Variable { .. } => unreachable!("a variable is read from a state"),
            Op::Not => i64::from(get_operand(0) == 0),
            Op::And => i64::from((0..operand_count).all(|k| get_operand(k) != 0)),
            Op::Or => i64::from((0..operand_count).any(|k| get_operand(k) != 0)),
            Op::Sum => (0..operand_count).fold(0, |sum, k| sum.wrapping_add(get_operand(k))),
            Op::Product => get_operand(0).wrapping_mul(get_operand(1)),
            Op::Div => floor_div(get_operand(0), get_operand(1)),
            Op::Mod => {
                let (a, b) = (get_operand(0), get_operand(1));
                a.wrapping_sub(b.wrapping_mul(floor_div(a, b)))
            }
            Op::Min => get_operand(0).min(get_operand(1)),
            Op::Max => get_operand(0).max(get_operand(1)),
            Op::Equal => i64::from(get_operand(0) == get_operand(1)),
            Op::Less => i64::from(get_operand(0) < get_operand(1)),
            Op::If => {
                let branch = if get_operand(0) != 0 { 1 } else { 2 };
                get_operand(branch)
            }
            Op::Lookup(table) => table[clamp_index(get_operand(0), table)],
        }
    }

    /// Returns an interval that contains the result, or `None` if the result may overflow `i64`.
    pub(super) fn compute_bounds(&self, operands: &[Expr]) -> Option<Bounds> {
        let widen_bounds =
            |expr: &Expr| (i128::from(expr.bounds().low), i128::from(expr.bounds().high));
        let get_bounds = |k: usize| widen_bounds(&operands[k]);
        let (low, high) = match self {
            Op::Constant(value) => ((*value).into(), (*value).into()),
            Op::Variable { size, .. } => (0, i128::from(*size) - 1),
            Op::Not | Op::And | Op::Or => (0, 1),
            Op::Equal => (
                0,
                (get_bounds(0).0 <= get_bounds(1).1 && get_bounds(1).0 <= get_bounds(0).1).into(),
            ),
            Op::Less => (
                (get_bounds(0).1 < get_bounds(1).0).into(),
                (get_bounds(0).0 < get_bounds(1).1).into(),
            ),
            Op::Sum => {
                operands.iter().map(widen_bounds).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
            }
            Op::Product => compute_corner_hull(get_bounds(0), get_bounds(1), |a, b| a * b),
            Op::Div if get_bounds(1).0 > 0 => {
                compute_corner_hull(get_bounds(0), get_bounds(1), i128::div_euclid)
            }
            Op::Div => {
                let max_magnitude = get_bounds(0).0.abs().max(get_bounds(0).1.abs());
                (-max_magnitude, max_magnitude)
            }
            Op::Mod if get_bounds(1).0 > 0 => (0, get_bounds(1).1 - 1),
            Op::Mod => compute_hull([
                0,
                get_bounds(0).0,
                get_bounds(0).1,
                get_bounds(1).0,
                get_bounds(1).1,
            ]),
            Op::Min => (get_bounds(0).0.min(get_bounds(1).0), get_bounds(0).1.min(get_bounds(1).1)),
            Op::Max => (get_bounds(0).0.max(get_bounds(1).0), get_bounds(0).1.max(get_bounds(1).1)),
            Op::If => {
                compute_hull([get_bounds(1).0, get_bounds(1).1, get_bounds(2).0, get_bounds(2).1])
            }
            Op::Lookup(table) => {
                let Bounds { low, high } = operands[0].bounds();
                compute_hull(
                    table[clamp_index(low, table)..=clamp_index(high, table)]
                        .iter()
                        .map(|&value| value.into()),
                )
            }
        };
        Some(Bounds { low: low.try_into().ok()?, high: high.try_into().ok()? })
    }
}

#[inline(always)]
fn floor_div(a: i64, b: i64) -> i64 {
    if b == 0 {
        return 0;
    }
    let is_rounded_up = a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    a.wrapping_div(b) - i64::from(is_rounded_up)
}

#[inline(always)]
fn clamp_index(index: i64, table: &[i64]) -> usize {
    usize::try_from(index.max(0)).unwrap_or(usize::MAX).min(table.len() - 1)
}

fn compute_hull(values: impl IntoIterator<Item = i128>) -> (i128, i128) {
    values.into_iter().fold((i128::MAX, i128::MIN), |(low, high), v| (low.min(v), high.max(v)))
}

/// Returns the bounds of `f` over `a` and `b`. `f` must be monotonic in each argument.
fn compute_corner_hull(
    a: (i128, i128),
    b: (i128, i128),
    f: impl Fn(i128, i128) -> i128,
) -> (i128, i128) {
    compute_hull([f(a.0, b.0), f(a.0, b.1), f(a.1, b.0), f(a.1, b.1)])
}
