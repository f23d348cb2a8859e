//! The ground types of scalars, with symbolic encoding and decoding.

use itertools::Itertools;
use stabcheck_model::{Domain, Expr, Op, Value};

use super::{GuardedSet, PartialValue, Sort};

/// A domain, with the integers that represent its values in expressions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariableType {
    pub domain: Domain,
    /// The integer of each code, in ascending order. The set is constant and nonempty.
    pub values: GuardedSet,
    pub sort: Sort,
}

impl std::hash::Hash for VariableType {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.values.hash(hasher);
    }
}

impl VariableType {
    /// Returns the type in which each value of `domain` is represented by its code.
    pub fn from_domain(domain: Domain, sort: Sort) -> Self {
        Self { values: GuardedSet::from_range(0, i64::from(domain.size()) - 1), domain, sort }
    }

    /// Returns the subtype whose only value is `value`.
    pub fn restrict_to_value(&self, value: i64) -> Self {
        let domain = match (&self.domain, &self.sort) {
            (Domain::Pointer(_), _) if value == 0 => Domain::Singleton(Value::Nil),
            (Domain::Pointer(_), _) => Domain::Singleton(Value::Int(value)),
            // Baselines record the domain, as a set in this case and as a range in the next.
            (Domain::IntSet(members), _) if !members.contains(&0) => {
                Domain::Singleton(Value::Int(value))
            }
            (_, Sort::Int) => Domain::Range { low: value, size: 1 },
            (_, sort) => Domain::Singleton(sort.to_value(value)),
        };
        Self { domain, values: GuardedSet::from_range(value, value), sort: self.sort.clone() }
    }

    /// Returns the value of this type that `value` represents.
    pub fn wrap_value(&self, value: Expr) -> PartialValue {
        PartialValue::Scalar(value, self.get_value_sort())
    }

    /// Returns the sort of the values of this type, which distinguishes pointers from integers.
    pub fn get_value_sort(&self) -> Sort {
        let is_pointer = matches!(self.domain, Domain::Pointer(_) | Domain::Singleton(Value::Nil));
        if is_pointer { Sort::Pointer } else { self.sort.clone() }
    }

    /// Returns the expression for the value of `code`.
    pub fn decode_value(&self, code: Expr) -> Expr {
        match &self.values {
            GuardedSet::Range(low, _) => Expr::sum([code, low.clone()]),
            values => Expr::lookup(code, values.iter_values().collect()),
        }
    }

    /// Returns the expression for the code of `value`. It is unspecified where `value` is outside
    /// the type.
    pub fn encode_value(&self, value: &Expr) -> Expr {
        let members = match &self.values {
            GuardedSet::Range(low, _) => return value.minus(low),
            GuardedSet::List(members) => members,
            GuardedSet::Guarded(_) => unreachable!("a domain is constant"),
        };
        let get_code = |value: &i64| members.binary_search(value).unwrap_or(0) as i64;
        if let (Op::Lookup(table), [index]) = (value.op(), value.operands()) {
            return Expr::lookup(index.clone(), table.iter().map(get_code).collect());
        }
        let possible = GuardedSet::from_possible_values(value);
        let build_case = |member| {
            (
                value.equals_constant(member),
                PartialValue::from_constant(get_code(&member), &Sort::Int),
            )
        };
        PartialValue::merge_cases(
            self.values.iter_common_values(&possible).map(build_case).collect(),
        )
        .into_scalar()
    }

    /// Formats the set of values for a diagnostic.
    pub fn format_values(&self) -> String {
        match &self.domain {
            Domain::Pointer(_) | Domain::Singleton(_) => {
                format!("{{{}}}", self.domain.iter_values().format(", "))
            }
            Domain::Message(_) => "its message type".to_owned(),
            _ => self.values.format_members(&self.sort),
        }
    }
}
