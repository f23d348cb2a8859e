//! Equality and lexicographic order of values.

use itertools::Itertools;
use stabcheck_model::Expr;

use super::{Encoded, Encoder, PartialValue, Shape, Sort, Table, unify_sets};

/// The conditions under which one value is less than another, and equal to it.
struct Comparison {
    is_less: Expr,
    is_equal: Expr,
}

impl PartialValue {
    /// Returns the condition under which the two values are equal.
    pub fn build_equality(&self, other: &PartialValue) -> Expr {
        use PartialValue::{Scalar, Undefined};
        match (self, other) {
            (length @ Scalar(_, Sort::Length(_)), Scalar(count, _))
            | (Scalar(count, _), length @ Scalar(_, Sort::Length(_)))
                if let Some(count) = count.as_constant() =>
            {
                length
                    .build_at_least(count)
                    .and(&length.build_at_least(count.saturating_add(1)).not())
            }
            (Scalar(a, _), Scalar(b, _)) if !self.is_nil_beside_noninteger(other) => a.equals(b),
            (Scalar(..) | Undefined, Undefined) | (Undefined, Scalar(..)) => {
                self.clone().into_scalar().equals(&other.clone().into_scalar())
            }
            (Undefined, _) | (_, Undefined) => Expr::from_bool(false),
            (PartialValue::Encoded(a), PartialValue::Encoded(b)) if a.ty == b.ty => {
                compare_codes(&a.codes, &b.codes)
            }
            (PartialValue::Encoded(encoded), constant)
            | (constant, PartialValue::Encoded(encoded))
                if constant.is_constant() && !is_decided_by_first_scalar(encoded, constant) =>
            {
                let mut encoder = Encoder::default();
                let codes = encoder.encode_value(&encoded.ty, constant, &Expr::from_bool(true));
                encoder.build_validity().and(&compare_codes(&encoded.codes, &codes))
            }
            _ if self.may_be_nil() || other.may_be_nil() => {
                build_optional_equality(self.split_optional(), other.split_optional())
            }
            _ => build_unfolded_equality(self.unfold(), other.unfold()),
        }
    }

    /// Returns the condition under which the integer `self` is at least `count`.
    fn build_at_least(&self, count: i64) -> Expr {
        if let PartialValue::Scalar(_, Sort::Length(thresholds)) = self
            && let Some(threshold) =
                usize::try_from(count).ok().and_then(|count| thresholds.get(count.checked_sub(1)?))
        {
            return threshold.clone();
        }
        self.clone().into_scalar().less_than(&Expr::constant(count)).not()
    }

    /// Returns the condition under which `self` is less than `other`. Tuples and sequences compare
    /// lexicographically, and within them `nil` is less than any other value.
    pub fn build_less_than(&self, other: &PartialValue) -> Expr {
        use PartialValue::Scalar;
        match (self, other) {
            (Scalar(_, Sort::Length(_)), Scalar(count, _))
                if let Some(count) = count.as_constant() =>
            {
                self.build_at_least(count).not()
            }
            (Scalar(count, _), Scalar(_, Sort::Length(_)))
                if let Some(count) = count.as_constant() =>
            {
                other.build_at_least(count.saturating_add(1))
            }
            (Scalar(a, _), Scalar(b, _)) => a.less_than(b),
            _ => compare_values(self, other).is_less,
        }
    }
}

fn compare_codes(a: &[Expr], b: &[Expr]) -> Expr {
    Expr::all(a.iter().zip_eq(b).map(|(a, b)| a.equals(b)))
}

/// Whether `constant` is `nil` or `[]`, and `encoded` equals it exactly if its first code is 0.
fn is_decided_by_first_scalar(encoded: &Encoded, constant: &PartialValue) -> bool {
    match (&encoded.ty.shape, constant) {
        (Shape::Optional(_), _) => constant.split_optional().0.is_false(),
        (Shape::Sequence(..), PartialValue::Table(table)) => table.keys.count_candidates() == 0,
        _ => false,
    }
}

fn build_optional_equality(a: (Expr, PartialValue), b: (Expr, PartialValue)) -> Expr {
    if a.0.is_false() || b.0.is_false() {
        return a.0.or(&b.0).not();
    }
    a.0.equals(&b.0).and(&a.0.and(&b.0).implies(&a.1.build_equality(&b.1)))
}

fn build_unfolded_equality(a: PartialValue, b: PartialValue) -> Expr {
    if let (Some(a), Some(b)) = (a.as_message(), b.as_message()) {
        return Expr::any(a.list_kinds().into_iter().map(|(is_of_kind, kind)| {
            let fields =
                a.iter_fields(kind).zip(b.iter_fields(kind)).map(|(a, b)| a.build_equality(&b));
            Expr::all([is_of_kind, b.is_of_kind(kind)].into_iter().chain(fields))
        }));
    }
    match (a, b) {
        (PartialValue::Set(a, a_sort), PartialValue::Set(b, b_sort)) => {
            let (a, b, _) = unify_sets((a, a_sort), (b, b_sort));
            a.build_equality(&b)
        }
        (PartialValue::Table(a), PartialValue::Table(b)) => {
            let (a, b) = a.align_keys(&b);
            let keys = match a.is_positional {
                true => list_distinguishing_positions(&a, &b).collect_vec(),
                false => a.keys.iter_values().merge(b.keys.iter_values()).dedup().collect(),
            };
            Expr::all(
                keys.into_iter()
                    .map(|key| build_optional_equality(a.get_element(key), b.get_element(key))),
            )
        }
        (PartialValue::Tuple(a), PartialValue::Tuple(b)) => {
            Expr::all(a.iter().zip(b.iter()).map(|(a, b)| a.build_equality(b)))
        }
        _ => Expr::from_bool(false),
    }
}

/// Returns the positions that suffice to compare two sequences.
fn list_distinguishing_positions(a: &Table, b: &Table) -> impl Iterator<Item = i64> + use<> {
    1..=a.keys.count_candidates().min(b.keys.count_candidates()) as i64 + 1
}

fn compare_values(a: &PartialValue, b: &PartialValue) -> Comparison {
    match (a.unfold(), b.unfold()) {
        (a @ PartialValue::Scalar(..), b @ PartialValue::Scalar(..)) => {
            Comparison { is_less: a.build_less_than(&b), is_equal: a.build_equality(&b) }
        }
        (PartialValue::Tuple(a), PartialValue::Tuple(b)) => {
            chain_comparisons(a.iter().zip(b.iter()).map(|(a, b)| compare_values(a, b)))
        }
        (PartialValue::Table(a), PartialValue::Table(b)) => {
            let positions = list_distinguishing_positions(&a, &b);
            chain_comparisons(
                positions.map(|key| compare_optionals(a.get_element(key), b.get_element(key))),
            )
        }
        (a, b) if a.may_be_nil() || b.may_be_nil() => {
            compare_optionals(a.split_optional(), b.split_optional())
        }
        _ => chain_comparisons([].into_iter()),
    }
}

fn compare_optionals(a: (Expr, PartialValue), b: (Expr, PartialValue)) -> Comparison {
    let payload = compare_values(&a.1, &b.1);
    Comparison {
        is_less: b.0.and(&a.0.implies(&payload.is_less)),
        is_equal: a.0.equals(&b.0).and(&a.0.implies(&payload.is_equal)),
    }
}

/// Returns the result of the first of `comparisons` whose operands differ.
fn chain_comparisons(comparisons: impl Iterator<Item = Comparison>) -> Comparison {
    let (is_less, is_equal) =
        Expr::chain_comparisons(comparisons.map(|part| (part.is_less, part.is_equal)));
    Comparison { is_less, is_equal }
}
