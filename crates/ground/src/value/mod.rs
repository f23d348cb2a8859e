//! The results of partial evaluation.

mod compare;
mod constant;
mod encode;
mod layout;
mod membership;
mod message;
mod numeric_queue;
mod queue;
mod select;
mod set;
mod sort;
mod table;
mod types;
mod update;

use std::sync::Arc;

use stabcheck_model::{Expr, Formula};

use constant::{ConstantKey, restrict_cases};
pub use encode::Encoder;
pub use layout::{Encoded, Shape, Type};
use layout::{build_slot, get_slot_payload, is_occupied, select_codes};
pub use membership::{build_listed_set, build_scalar_set, find_scalar_sort, unify_sets};
pub use message::{MessageConstructor, MessageType, MessageView};
pub use queue::Queue;
pub use set::GuardedSet;
pub use sort::Sort;
pub use table::Table;
pub use types::VariableType;
pub use update::PathStep;

/// The value of an expression, as a function of the state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PartialValue {
    /// A Boolean, an integer, a member of an enumeration, or the code of a message.
    Scalar(Expr, Sort),
    Set(GuardedSet, Sort),
    Table(Table),
    Tuple(Arc<[PartialValue]>),
    /// This value where the condition holds, and `nil` elsewhere.
    Optional(Expr, Arc<PartialValue>),
    /// A stored structured value. It is decoded on demand, so copying it and comparing it with one
    /// of its own type take one operation for each scalar.
    Encoded(Encoded),
    Formula(SharedFormula),
    /// The result of an evaluation that raises a runtime error. It converts to every type.
    Undefined,
}

/// A formula that is compared and hashed by address, in constant time.
#[derive(Clone, Debug)]
pub struct SharedFormula(pub Arc<Formula>);

impl PartialEq for SharedFormula {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SharedFormula {}

impl std::hash::Hash for SharedFormula {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        Arc::as_ptr(&self.0).hash(hasher);
    }
}

/// An n-ary Boolean connective.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Junction {
    And,
    Or,
}

impl Junction {
    /// The truth value of an operand that does not affect the result.
    pub fn identity(self) -> bool {
        self == Junction::And
    }

    /// The De Morgan dual.
    pub fn to_dual(self) -> Self {
        match self {
            Junction::And => Junction::Or,
            Junction::Or => Junction::And,
        }
    }
}

/// Alternatives, each with the condition under which it applies. The conditions are disjoint.
pub type Cases<T> = Vec<(Expr, T)>;

impl PartialValue {
    pub fn from_bool(expr: Expr) -> Self {
        PartialValue::Scalar(expr, Sort::Bool)
    }

    pub fn from_int(expr: Expr) -> Self {
        PartialValue::Scalar(expr, Sort::Int)
    }

    /// Returns the constant that `value` represents in `sort`.
    pub fn from_constant(value: i64, sort: &Sort) -> Self {
        match sort {
            Sort::Listed(members) => members[value as usize].1.clone(),
            _ => PartialValue::Scalar(Expr::constant(value), sort.clone()),
        }
    }

    pub fn nil() -> Self {
        Self::from_constant(0, &Sort::Pointer)
    }

    /// Returns the length of a sequence, from the condition under which each position exists.
    pub fn from_length(thresholds: Arc<[Expr]>) -> Self {
        PartialValue::Scalar(Expr::sum(thresholds.iter().cloned()), Sort::Length(thresholds))
    }

    pub fn as_scalar(&self) -> Option<&Expr> {
        if let PartialValue::Scalar(expr, _) = self { Some(expr) } else { None }
    }

    /// Returns the integer of a scalar, which is 0 for `nil`.
    pub fn into_scalar(self) -> Expr {
        match self {
            PartialValue::Scalar(expr, _) => expr,
            optional if optional.may_be_nil() => {
                let (is_present, payload) = optional.split_optional();
                is_present.select(&payload.into_scalar(), &Expr::constant(0))
            }
            _ => Expr::constant(0),
        }
    }

    pub fn into_set(self) -> (GuardedSet, Sort) {
        match self.unfold() {
            PartialValue::Set(set, sort) => (set, sort),
            _ => (GuardedSet::empty(), Sort::Int),
        }
    }

    /// Returns the number of components that [`Self::select_by_condition`] visits, at least 1.
    pub fn count_parts(&self) -> usize {
        let add_parts = |sum: usize, value: &PartialValue| sum.saturating_add(value.count_parts());
        match self {
            PartialValue::Set(set, _) => set.count_candidates().max(1),
            PartialValue::Table(table) => {
                table.entries.iter().map(|entry| &entry.1).fold(1, add_parts)
            }
            PartialValue::Tuple(components) => components.iter().fold(1, add_parts),
            PartialValue::Optional(_, payload) => add_parts(1, payload),
            PartialValue::Encoded(encoded) => encoded.ty.count_parts(),
            _ => 1,
        }
    }
}
