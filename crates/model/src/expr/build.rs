//! Constructors of expressions. Each folds constants, which keeps the supports of actions small.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Bounds, Expr, Op};
use crate::VarId;

/// The constants that are interned. They cover most constants of a model, which saves most of its
/// allocations.
const SHARED_CONSTANTS: Range<i64> = -1..63;

thread_local! {
    static CONSTANTS: [OnceCell<Expr>; 64] = const { [const { OnceCell::new() }; 64] };
}

impl Expr {
    /// `op` applied to `operands`, simplified.
    pub fn new(op: Op, operands: Vec<Expr>) -> Self {
        let simplified = match (&op, operands.as_slice()) {
            (Op::And | Op::Or, _) => return Self::build_junction(op, operands),
            (Op::Sum, _) => return Self::sum(operands),
            (Op::Not, [a]) if *a.op() == Op::Not => Some(a.operands()[0].clone()),
            (Op::Product, [a, b] | [b, a]) if b.as_constant() == Some(1) => Some(a.clone()),
            (Op::Div, [a, b]) if b.as_constant() == Some(1) => Some(a.clone()),
            (Op::Mod, [a, b]) if 0 <= a.bounds().low && a.bounds().high < b.bounds().low => {
                Some(a.clone())
            }
            (Op::Min, [a, b] | [b, a]) if a.bounds().high <= b.bounds().low => Some(a.clone()),
            (Op::Max, [a, b] | [b, a]) if a.bounds().low >= b.bounds().high => Some(a.clone()),
            (Op::Equal, [a, b]) => {
                Self::simplify_equal(a, b).or_else(|| Self::simplify_equal(b, a))
            }
            (Op::Less, [a, b]) if a == b => Some(Self::from_bool(false)),
            (Op::If, [condition, a, b]) => Self::simplify_if(condition, a, b),
            _ => None,
        };
        match simplified {
            Some(simplified) if !operands.iter().any(Expr::may_overflow) => simplified,
            _ => Self::fold_constants(op, operands),
        }
    }

    /// Creates the node, or a constant if interval analysis determines its value.
    fn fold_constants(op: Op, operands: Vec<Expr>) -> Self {
        match op.compute_bounds(&operands).filter(|_| !operands.iter().any(Expr::may_overflow)) {
            Some(Bounds { low, high }) if low == high => Self::constant(low),
            Some(_)
                if !operands.is_empty()
                    && operands.iter().all(|expr| expr.as_constant().is_some()) =>
            {
                Self::constant(op.apply(operands.len(), |k| operands[k].bounds().low))
            }
            _ => Self::create_node(op, operands),
        }
    }

    /// An integer.
    pub fn constant(value: i64) -> Self {
        let create_node = |value| Self::create_node(Op::Constant(value), Vec::new());
        if !SHARED_CONSTANTS.contains(&value) {
            return create_node(value);
        }
        CONSTANTS.with(|constants| {
            constants[(value - SHARED_CONSTANTS.start) as usize]
                .get_or_init(|| create_node(value))
                .clone()
        })
    }

    /// `true` or `false`.
    pub fn from_bool(value: bool) -> Self {
        Self::constant(value.into())
    }

    /// The code of a variable with `size` values.
    pub fn variable(id: VarId, size: u32) -> Self {
        Self::fold_constants(Op::Variable { id, size }, Vec::new())
    }

    /// The conjunction, which is true if there are no operands.
    pub fn all(operands: impl IntoIterator<Item = Expr>) -> Self {
        Self::build_junction(Op::And, operands)
    }

    /// The disjunction, which is false if there are no operands.
    pub fn any(operands: impl IntoIterator<Item = Expr>) -> Self {
        Self::build_junction(Op::Or, operands)
    }

    fn build_junction(op: Op, operands: impl IntoIterator<Item = Expr>) -> Self {
        let identity = op == Op::And;
        let mut retained = Vec::new();
        for operand in operands {
            match operand.as_constant() {
                Some(value) if (value != 0) == identity => {}
                Some(_) => return Self::from_bool(!identity),
                None if *operand.op() == op => retained.extend_from_slice(operand.operands()),
                None => retained.push(operand),
            }
        }
        let mut seen = FxHashSet::default();
        if retained.len() > 1 {
            seen.reserve(retained.len());
            retained.retain(|operand| seen.insert(operand.clone()));
        }
        if retained.iter().any(|expr| *expr.op() == Op::Not && seen.contains(&expr.operands()[0])) {
            return Self::from_bool(!identity);
        }
        match retained.len() {
            0 => Self::from_bool(identity),
            1 => retained.remove(0),
            _ => Self::create_node(op, retained),
        }
    }

    /// The sum. Truth values count as 0 and 1.
    pub fn sum(operands: impl IntoIterator<Item = Expr>) -> Self {
        let (mut retained, mut offset) = (Vec::new(), 0_i64);
        for operand in operands {
            // A nested sum is not flattened: repeating `x := x + x` must not double the operand
            // count.
            let (term, constant) = operand.split_offset();
            match offset.checked_add(constant) {
                Some(total) => {
                    offset = total;
                    retained.extend(term.cloned());
                }
                None => retained.push(operand),
            }
        }
        if offset != 0 || retained.is_empty() {
            retained.push(Self::constant(offset));
        }
        if retained.len() == 1 {
            retained.remove(0)
        } else {
            Self::fold_constants(Op::Sum, retained)
        }
    }

    /// Splits the expression into a term and a constant offset.
    fn split_offset(&self) -> (Option<&Expr>, i64) {
        match (self.op(), self.operands()) {
            (Op::Constant(value), _) => (None, *value),
            (Op::Sum, [term, last]) if let Some(offset) = last.as_constant() => {
                (Some(term), offset)
            }
            _ => (Some(self), 0),
        }
    }

    /// `table[index]`. `table` must not be empty.
    pub fn lookup(index: Expr, table: Arc<[i64]>) -> Self {
        if let Op::Lookup(inner) = index.op() {
            let composed = inner.iter().map(|&k| Op::Lookup(table.clone()).apply(1, |_| k));
            return Self::lookup(index.operands()[0].clone(), composed.collect());
        }
        let Bounds { low, high } = index.bounds();
        let is_in_range = low >= 0 && usize::try_from(high).is_ok_and(|high| high < table.len());
        if is_in_range && table.iter().tuple_windows().all(|(a, b)| a.checked_add(1) == Some(*b)) {
            return Self::sum([index, Self::constant(table[0])]);
        }
        Self::fold_constants(Op::Lookup(table), vec![index])
    }

    /// `if self then a else b`.
    pub fn select(&self, a: &Expr, b: &Expr) -> Self {
        Self::new(Op::If, vec![self.clone(), a.clone(), b.clone()])
    }

    fn simplify_if(condition: &Expr, a: &Expr, b: &Expr) -> Option<Self> {
        let is_boolean = |expr: &Expr| expr.bounds().low >= 0 && expr.bounds().high <= 1;
        match (condition.as_constant(), a.as_constant(), b.as_constant()) {
            (Some(0), ..) => Some(b.clone()),
            (Some(_), ..) => Some(a.clone()),
            _ if a == b => Some(a.clone()),
            _ if !is_boolean(a) || !is_boolean(b) => None,
            (_, Some(0), _) => Some(condition.not().and(b)),
            (_, Some(_), _) => Some(condition.or(b)),
            (_, _, Some(0)) => Some(condition.and(a)),
            (_, _, Some(_)) => Some(condition.implies(a)),
            _ => None,
        }
    }

    /// Rewrites `a == b` as a comparison of codes, from which an engine can derive that a variable
    /// is fixed.
    fn simplify_equal(a: &Expr, b: &Expr) -> Option<Self> {
        if a == b {
            return Some(Self::from_bool(true));
        }
        match (a.split_offset(), b.split_offset()) {
            ((Some(a), offset), (None, value)) if offset != 0 => {
                Some(a.equals_constant(value.checked_sub(offset)?))
            }
            ((Some(a), offset), (Some(b), other)) if offset != 0 && offset == other => {
                Some(a.equals(b))
            }
            ((Some(a), _), (None, value)) => match (a.op(), value) {
                (Op::Lookup(table), _) => {
                    let matches = table.iter().map(|&entry| i64::from(entry == value)).collect();
                    Some(Self::lookup(a.operands()[0].clone(), matches))
                }
                (_, 0) if a.bounds() == (Bounds { low: 0, high: 1 }) => Some(a.not()),
                (_, 1) if a.bounds() == (Bounds { low: 0, high: 1 }) => Some(a.clone()),
                _ => None,
            },
            _ => None,
        }
    }

    /// `not self`.
    pub fn not(&self) -> Self {
        Self::new(Op::Not, vec![self.clone()])
    }

    /// `self and other`.
    pub fn and(&self, other: &Expr) -> Self {
        Self::all([self.clone(), other.clone()])
    }

    /// `self or other`.
    pub fn or(&self, other: &Expr) -> Self {
        Self::any([self.clone(), other.clone()])
    }

    /// `self => other`.
    pub fn implies(&self, other: &Expr) -> Self {
        self.not().or(other)
    }

    /// `self == other`.
    pub fn equals(&self, other: &Expr) -> Self {
        self.apply_binary(Op::Equal, other)
    }

    /// `self == value`.
    pub fn equals_constant(&self, value: i64) -> Self {
        self.equals(&Self::constant(value))
    }

    /// `self < other`.
    pub fn less_than(&self, other: &Expr) -> Self {
        self.apply_binary(Op::Less, other)
    }

    /// `self - other`.
    pub fn minus(&self, other: &Expr) -> Self {
        Self::sum([self.clone(), other.apply_binary(Op::Product, &Self::constant(-1))])
    }

    /// `op` applied to `self` and `other`.
    pub fn apply_binary(&self, op: Op, other: &Expr) -> Self {
        Self::new(op, vec![self.clone(), other.clone()])
    }
}
