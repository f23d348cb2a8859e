//! The predicate that excludes the combinations of codes that denote no value.

use std::iter::repeat_n;

use itertools::Itertools;

use super::{ValueType, get_payload_range, split_codes};
use crate::Expr;

impl ValueType {
    /// Returns the condition under which `codes`, one for each scalar, denote a value.
    pub fn build_well_formedness(&self, codes: &[Expr]) -> Expr {
        match self {
            Self::Scalar(_) | Self::Packed { .. } | Self::Set(_) => Expr::from_bool(true),
            Self::Array { keys, element } => {
                build_conjunction(repeat_n(&**element, keys.len()), codes)
            }
            Self::Record(record) => build_conjunction(record.iter_field_types(), codes),
            Self::Message(kinds) => Expr::all(kinds.iter().enumerate().map(|(index, kind)| {
                let payload = &codes[get_payload_range(kinds, index)];
                let is_used = codes[0].equals_constant(index as i64);
                build_zero_unless(&is_used, payload)
                    .and(&build_conjunction(kind.iter_field_types(), payload))
            })),
            Self::Optional(ty) => {
                let (is_nil, mut payload) = (codes[0].equals_constant(0), codes.to_vec());
                payload[0] = is_nil.select(&Expr::constant(0), &codes[0].minus(&Expr::constant(1)));
                build_zero_unless(&is_nil.not(), &codes[1..])
                    .and(&ty.build_well_formedness(&payload))
            }
            Self::Sequence { element, .. } | Self::Bag { element, .. } => {
                let (slot_type, slots) =
                    (Self::Optional(element.clone()), codes.chunks(element.count_scalars()));
                let is_ordered = slots.clone().tuple_windows().map(|(previous, next)| {
                    let mut may_follow = previous[0].equals_constant(0).not();
                    if matches!(self, Self::Bag { .. }) {
                        may_follow =
                            may_follow.and(&Expr::compare_lexicographically(next, previous).not());
                    }
                    next[0].equals_constant(0).or(&may_follow)
                });
                Expr::all(slots.map(|slot| slot_type.build_well_formedness(slot)).chain(is_ordered))
            }
        }
    }
}

fn build_conjunction<'a>(types: impl Iterator<Item = &'a ValueType>, codes: &[Expr]) -> Expr {
    Expr::all(split_codes(types, codes).map(|(ty, codes)| ty.build_well_formedness(codes)))
}

fn build_zero_unless(is_used: &Expr, codes: &[Expr]) -> Expr {
    Expr::all(codes.iter().map(|code| is_used.or(&code.equals_constant(0))))
}

impl Expr {
    /// Returns the condition under which `a` precedes `b`, which has the same length, in
    /// lexicographic order.
    pub fn compare_lexicographically(a: &[Expr], b: &[Expr]) -> Expr {
        Self::chain_comparisons(a.iter().zip_eq(b).map(|(a, b)| (a.less_than(b), a.equals(b)))).0
    }

    /// Returns the conditions `(is_less, is_equal)` of two lists in lexicographic order, given
    /// those of their elements.
    pub fn chain_comparisons(comparisons: impl Iterator<Item = (Expr, Expr)>) -> (Expr, Expr) {
        // A balanced reduction keeps the depth logarithmic.
        let combined = comparisons.tree_reduce(|(is_less, is_equal), rest| {
            (is_less.or(&is_equal.and(&rest.0)), is_equal.and(&rest.1))
        });
        combined.unwrap_or_else(|| (Expr::from_bool(false), Expr::from_bool(true)))
    }
}
