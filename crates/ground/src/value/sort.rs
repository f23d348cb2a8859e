//! What the integers of expressions and sets stand for.

use std::sync::Arc;

use stabcheck_model::{Expr, Value};

use super::{ConstantKey, MessageType, PartialValue};

/// The meaning of an integer.
///
/// Values carry their sort because the static type of an expression may be a type variable, in a
/// polymorphic `def`, or unknown, in a generated spec.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    #[default]
    Int,
    /// An index into the members of an enumeration.
    Named(Arc<[Arc<str>]>),
    /// The code of a message whose type has a [`numeric_domain`](MessageType::numeric_domain).
    Message(Arc<MessageType>),
    /// An index into these constants, which ascend by key. Only the members of a set have it.
    Listed(Arc<[(ConstantKey, PartialValue)]>),
    /// An integer in which 0 is `nil`.
    Pointer,
    /// An integer that is `nil` where the condition holds. It is then 0.
    Nullable(Expr),
    /// A length, with the conditions under which it is at least 1, 2 and so on. They have smaller
    /// supports than a comparison of the length.
    Length(Arc<[Expr]>),
}

impl Sort {
    /// Returns the source-level value that `number` represents.
    pub fn to_value(&self, number: i64) -> Value {
        match self {
            Sort::Bool => Value::Bool(number != 0),
            Sort::Pointer if number == 0 => Value::Nil,
            Sort::Int | Sort::Pointer | Sort::Nullable(_) | Sort::Length(_) => Value::Int(number),
            Sort::Named(names) => Value::Symbol(names[number as usize].clone()),
            Sort::Message(message) => message.decode_constant(number),
            Sort::Listed(members) => members[number as usize].1.to_value(),
        }
    }

    /// Returns `other` if `self` is `Int`, which is also the sort of an empty set.
    pub fn or_if_int(&self, other: &Sort) -> Sort {
        if *self == Sort::Int { other.clone() } else { self.clone() }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Sort::Int | Sort::Pointer | Sort::Nullable(_) | Sort::Length(_))
    }

    pub fn may_be_nil(&self) -> bool {
        matches!(self, Sort::Pointer | Sort::Nullable(_))
    }

    /// Returns the sort without what it states about one particular integer.
    pub fn to_plain(&self) -> Sort {
        if self.is_integer() { Sort::Int } else { self.clone() }
    }

    /// Whether both sorts represent equal values by equal integers.
    pub fn has_same_numbering(&self, other: &Sort) -> bool {
        match (self, other) {
            (Sort::Message(a), Sort::Message(b)) => a.has_same_codes(b),
            (Sort::Listed(_), _) | (_, Sort::Listed(_)) => self == other,
            _ => true,
        }
    }

    /// Returns the condition under which `value`, which has this sort, is `nil`.
    pub fn build_nil_condition(&self, value: &Expr) -> Expr {
        match self {
            Sort::Pointer => value.equals_constant(0),
            Sort::Nullable(is_nil) => is_nil.clone(),
            _ => Expr::from_bool(false),
        }
    }

    /// Returns the sort of `if condition then a else b`.
    pub fn select_by_condition(condition: &Expr, a: (&Expr, &Sort), b: (&Expr, &Sort)) -> Sort {
        let is_pointer =
            |(value, sort): (&Expr, &Sort)| *sort == Sort::Pointer || value.bounds().low > 0;
        if !a.1.may_be_nil() && !b.1.may_be_nil() {
            a.1.to_plain()
        } else if is_pointer(a) && is_pointer(b) {
            Sort::Pointer
        } else {
            Sort::Nullable(
                condition.select(&a.1.build_nil_condition(a.0), &b.1.build_nil_condition(b.0)),
            )
        }
    }
}
