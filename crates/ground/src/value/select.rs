//! Conditional values, optional values, and the traversal of a value's expressions.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::Expr;

use super::{
    Cases, Encoded, Encoder, GuardedSet, PartialValue, Shape, Sort, Table, select_codes, unify_sets,
};

impl PartialValue {
    /// Whether the value has to be [split](Self::split_optional) before it is used as a structure.
    pub fn may_be_nil(&self) -> bool {
        match self {
            PartialValue::Scalar(_, sort) => sort.may_be_nil(),
            PartialValue::Optional(..) => true,
            PartialValue::Encoded(encoded) => matches!(encoded.ty.shape, Shape::Optional(_)),
            _ => false,
        }
    }

    /// Returns the condition under which the value is not `nil`, and the value in those states.
    pub fn split_optional(&self) -> (Expr, PartialValue) {
        let (is_present, payload) = match self {
            PartialValue::Scalar(value, sort) if sort.may_be_nil() => {
                (sort.build_nil_condition(value).not(), PartialValue::from_int(value.clone()))
            }
            PartialValue::Optional(is_present, payload) => {
                (is_present.clone(), (**payload).clone())
            }
            PartialValue::Encoded(Encoded { ty, codes })
                if let Shape::Optional(inner) = &ty.shape =>
            {
                inner.decode_slot(codes)
            }
            _ => return (Expr::from_bool(true), self.clone()),
        };
        if is_present.is_false() {
            (is_present, PartialValue::Undefined)
        } else {
            (is_present, payload)
        }
    }

    /// Whether one of the two scalars may be `nil`, and the other is not an integer.
    pub(super) fn is_nil_beside_noninteger(&self, other: &PartialValue) -> bool {
        matches!((self, other), (PartialValue::Scalar(_, a), PartialValue::Scalar(_, b))
            if a.may_be_nil() && !b.is_integer() || b.may_be_nil() && !a.is_integer())
    }

    /// Returns the value of whichever of `cases` applies. It is unspecified where none applies.
    pub fn merge_cases(cases: Cases<PartialValue>) -> PartialValue {
        let defined =
            cases.into_iter().filter(|(_, value)| !matches!(value, PartialValue::Undefined));
        let merged = defined.tree_reduce(|(a_condition, a), (b_condition, b)| {
            (a_condition.or(&b_condition), PartialValue::select_by_condition(&a_condition, a, b))
        });
        merged.map_or(PartialValue::Undefined, |(_, value)| value)
    }

    /// `if condition then a else b`.
    pub fn select_by_condition(condition: &Expr, a: PartialValue, b: PartialValue) -> PartialValue {
        use PartialValue::{Scalar, Undefined};
        match (&a, &b) {
            (Undefined, _) => b,
            (_, Undefined) => a,
            (Scalar(x, x_sort), Scalar(y, y_sort)) if !a.is_nil_beside_noninteger(&b) => Scalar(
                condition.select(x, y),
                Sort::select_by_condition(condition, (x, x_sort), (y, y_sort)),
            ),
            (PartialValue::Encoded(x), _) if let Some(codes) = x.find_codes_of(&b) => {
                x.ty.decode_codes(&select_codes(condition, &x.codes, &codes))
            }
            (_, PartialValue::Encoded(y)) if let Some(codes) = y.find_codes_of(&a) => {
                y.ty.decode_codes(&select_codes(condition, &codes, &y.codes))
            }
            _ if a.may_be_nil() || b.may_be_nil() => {
                let (a, b) = (a.split_optional(), b.split_optional());
                PartialValue::Optional(
                    condition.select(&a.0, &b.0),
                    Arc::new(Self::select_by_condition(condition, a.1, b.1)),
                )
            }
            _ => select_unfolded(condition, a.unfold(), b.unfold()),
        }
    }

    /// Returns the value with `convert` applied to each of its expressions.
    pub fn map_exprs(&self, convert: &mut impl FnMut(&Expr) -> Expr) -> PartialValue {
        match self {
            PartialValue::Scalar(value, sort) => {
                let sort = match sort {
                    Sort::Nullable(is_nil) => Sort::Nullable(convert(is_nil)),
                    Sort::Length(thresholds) => {
                        Sort::Length(thresholds.iter().map(&mut *convert).collect())
                    }
                    _ => sort.clone(),
                };
                PartialValue::Scalar(convert(value), sort)
            }
            PartialValue::Set(set, sort) => {
                PartialValue::Set(map_set_exprs(set, convert), sort.clone())
            }
            PartialValue::Table(table) => PartialValue::Table(Table {
                keys: map_set_exprs(&table.keys, convert),
                entries: table
                    .entries
                    .iter()
                    .map(|(key, value)| (*key, value.map_exprs(convert)))
                    .collect(),
                ..table.clone()
            }),
            PartialValue::Tuple(components) => PartialValue::Tuple(
                components.iter().map(|component| component.map_exprs(convert)).collect(),
            ),
            PartialValue::Optional(is_present, payload) => {
                PartialValue::Optional(convert(is_present), Arc::new(payload.map_exprs(convert)))
            }
            PartialValue::Encoded(Encoded { ty, codes }) => PartialValue::Encoded(Encoded {
                ty: ty.clone(),
                codes: codes.iter().map(convert).collect(),
            }),
            PartialValue::Formula(_) | PartialValue::Undefined => self.clone(),
        }
    }
}

fn map_set_exprs(set: &GuardedSet, convert: &mut impl FnMut(&Expr) -> Expr) -> GuardedSet {
    match set {
        GuardedSet::Range(low, high) => GuardedSet::Range(convert(low), convert(high)),
        GuardedSet::List(_) => set.clone(),
        GuardedSet::Guarded(candidates) => GuardedSet::from_candidates(
            candidates.iter().map(|(member, condition)| (*member, convert(condition))),
        ),
    }
}

impl Encoded {
    /// Returns the codes of `other` in the type of `self`, if it has that type or is a constant of it.
    fn find_codes_of(&self, other: &PartialValue) -> Option<Vec<Expr>> {
        let has_same_type = matches!(other, PartialValue::Encoded(other) if other.ty == self.ty);
        (has_same_type || other.is_constant()).then_some(())?;
        let mut encoder = Encoder::default();
        let codes = encoder.encode_value(&self.ty, other, &Expr::from_bool(true));
        encoder.violations.is_empty().then_some(codes)
    }
}

fn select_unfolded(condition: &Expr, a: PartialValue, b: PartialValue) -> PartialValue {
    if let Some(message) = a.as_message() {
        let ty = message.ty.to_split_type();
        let [a, b] = [a, b]
            .map(|value| Encoder::default().encode_value(&ty, &value, &Expr::from_bool(true)));
        return ty.decode_codes(&select_codes(condition, &a, &b));
    }
    match (a, b) {
        (PartialValue::Set(a, a_sort), PartialValue::Set(b, b_sort)) => {
            let (a, b, sort) = unify_sets((a, a_sort), (b, b_sort));
            PartialValue::Set(a.combine_with(&b, |a, b| condition.select(a, b)), sort)
        }
        (PartialValue::Table(a), PartialValue::Table(b)) => {
            PartialValue::Table(Table::select_by_condition(condition, &a, &b))
        }
        (PartialValue::Tuple(a), PartialValue::Tuple(b)) => {
            let pairs = a.iter().cloned().zip(b.iter().cloned());
            PartialValue::Tuple(
                pairs.map(|(a, b)| PartialValue::select_by_condition(condition, a, b)).collect(),
            )
        }
        (PartialValue::Undefined, only) | (only, _) => only,
    }
}
