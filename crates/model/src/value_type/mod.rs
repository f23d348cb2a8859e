//! The types of declared variables, and their layouts over scalars.
//!
//! Invariants of every layout:
//! - It is canonical: equal values have equal codes.
//! - The first value of the type has the code 0 in every scalar, and so has every unused part.
//! - A combination of codes that denotes no value is *ill-formed*. [`Model::assumption`] excludes
//!   the states with such a combination, and no step leads to one.
//!
//! [`Model::assumption`]: crate::Model::assumption

mod codec;
mod enumerate;
mod sample;
mod well_formed;

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use crate::{Domain, Value};

/// A finite type. Each variant states its scalars, in order.
///
/// A *slot* of a type `T` is an [`Optional`](Self::Optional) of `T`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// One scalar.
    Scalar(Domain),
    /// One scalar that numbers the values of a small structured type.
    Packed {
        /// The [`Domain::Listed`] of the values.
        domain: Domain,
        /// The type that has these values.
        unpacked: Arc<ValueType>,
    },
    /// The subsets of these values: one Boolean for each.
    Set(Arc<[Value]>),
    /// The element of each key.
    Array {
        /// The keys, in ascending order.
        keys: Arc<[Value]>,
        /// The type of each element.
        element: Arc<ValueType>,
    },
    /// The fields.
    Record(Constructor),
    /// The index of the kind, and then the fields of every kind.
    Message(Vec<Constructor>),
    /// `nil` or a value of this type, which has at least one scalar. The scalars are those of the
    /// type, except that the first has a [`Domain::Optional`].
    Optional(Arc<ValueType>),
    /// One slot for each position. The occupied slots come first.
    Sequence {
        /// The maximum length.
        capacity: u32,
        /// The type of each element.
        element: Arc<ValueType>,
    },
    /// A multiset, as a [`Sequence`](Self::Sequence) in ascending lexicographic order of codes.
    Bag {
        /// The maximum number of elements.
        capacity: u32,
        /// The type of each element.
        element: Arc<ValueType>,
    },
}

/// A record type, or one kind of a message type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constructor {
    /// The declared name.
    pub name: Arc<str>,
    /// The name and the type of each field, in declaration order.
    pub fields: Vec<(Arc<str>, Arc<ValueType>)>,
}

impl Constructor {
    fn iter_field_types(&self) -> impl Iterator<Item = &ValueType> {
        self.fields.iter().map(|(_, ty)| &**ty)
    }

    fn count_scalars(&self) -> usize {
        self.iter_field_types().map(ValueType::count_scalars).sum()
    }

    fn collect_scalars(&self, path: &str, scalars: &mut Vec<(String, Domain)>) {
        self.fields
            .iter()
            .for_each(|(name, ty)| ty.collect_scalars(format!("{path}.{name}"), scalars));
    }
}

impl ValueType {
    /// Returns the number of scalars.
    pub fn count_scalars(&self) -> usize {
        match self {
            Self::Scalar(_) | Self::Packed { .. } => 1,
            Self::Set(members) => members.len(),
            Self::Array { keys, element } => keys.len() * element.count_scalars(),
            Self::Record(record) => record.count_scalars(),
            Self::Message(kinds) => 1 + kinds.iter().map(Constructor::count_scalars).sum::<usize>(),
            Self::Optional(ty) => ty.count_scalars(),
            Self::Sequence { capacity, element } | Self::Bag { capacity, element } => {
                *capacity as usize * element.count_scalars()
            }
        }
    }

    /// Returns the distinct [`Component::path`](crate::Component::path) and the domain of each
    /// scalar.
    pub fn list_scalars(&self) -> Vec<(String, Domain)> {
        let mut scalars = Vec::new();
        self.collect_scalars(String::new(), &mut scalars);
        scalars
    }

    fn collect_scalars(&self, path: String, scalars: &mut Vec<(String, Domain)>) {
        match self {
            Self::Scalar(domain) | Self::Packed { domain, .. } => {
                scalars.push((path, domain.clone()))
            }
            Self::Set(members) => {
                scalars.extend(
                    members.iter().map(|member| (format!("{path}[{member}]"), Domain::Bool)),
                );
            }
            Self::Array { keys, element } => {
                keys.iter()
                    .for_each(|key| element.collect_scalars(format!("{path}[{key}]"), scalars));
            }
            Self::Record(record) => record.collect_scalars(&path, scalars),
            Self::Message(kinds) => {
                let names = kinds.iter().map(|kind| kind.name.clone()).collect();
                scalars.push((format!("{path}.kind"), Domain::Enum(names)));
                for kind in kinds {
                    kind.collect_scalars(&format!("{path}.{}", kind.name), scalars);
                }
            }
            Self::Optional(ty) => {
                let first = scalars.len();
                ty.collect_scalars(path, scalars);
                scalars[first].1 = Domain::Optional(Arc::new(scalars[first].1.clone()));
            }
            Self::Sequence { capacity, element } | Self::Bag { capacity, element } => {
                let slot = Self::Optional(element.clone());
                (1..=*capacity).for_each(|k| slot.collect_scalars(format!("{path}[{k}]"), scalars));
            }
        }
    }
}

/// Splits `codes` into the codes of each of `types`.
fn split_codes<'a, T>(
    types: impl IntoIterator<Item = &'a ValueType>,
    mut codes: &[T],
) -> impl Iterator<Item = (&'a ValueType, &[T])> {
    types.into_iter().map(move |ty| {
        let (own_codes, remaining) = codes.split_at(ty.count_scalars());
        codes = remaining;
        (ty, own_codes)
    })
}

/// Returns the range of the scalars of a message type that hold the fields of `kinds[index]`.
fn get_payload_range(kinds: &[Constructor], index: usize) -> std::ops::Range<usize> {
    let start = 1 + kinds[..index].iter().map(Constructor::count_scalars).sum::<usize>();
    start..start + kinds[index].count_scalars()
}

impl fmt::Display for Constructor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name, self.iter_field_types().format(", "))
    }
}

/// Describes the set of values. Baselines record this text.
impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(domain) => domain.fmt(f),
            Self::Packed { unpacked, .. } => unpacked.fmt(f),
            Self::Set(members) => write!(f, "subset of {{{}}}", members.iter().format(", ")),
            Self::Array { keys, element } => {
                write!(f, "array [{{{}}}] of ({element})", keys.iter().format(", "))
            }
            Self::Record(record) => record.fmt(f),
            Self::Message(kinds) => write!(f, "{}", kinds.iter().format(" | ")),
            Self::Optional(ty) => write!(f, "({ty}) or nil"),
            Self::Sequence { capacity, element } => write!(f, "seq({capacity}) of ({element})"),
            Self::Bag { capacity, element } => write!(f, "bag({capacity}) of ({element})"),
        }
    }
}
