//! The values and types of the reference semantics.

use itertools::Itertools;
use stabcheck::model::Value;

pub const COLOURS: [&str; 3] = ["red", "green", "blue"];

/// A value. A Boolean is 0 or 1, and a colour is its index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Data {
    Nil,
    Int(i64),
    /// A sequence, or the elements of an array by ascending key.
    List(Vec<Data>),
    /// A set or a bag, in ascending order.
    Sorted(Vec<Data>),
    /// A record or a message, with the name of its constructor.
    Tagged(String, Vec<Data>),
}

impl Data {
    pub fn from_value(value: &Value) -> Self {
        let convert_all = |values: &[Value]| values.iter().map(Self::from_value).collect_vec();
        match value {
            Value::Nil => Self::Nil,
            Value::Bool(value) => Self::Int((*value).into()),
            Value::Int(value) => Self::Int(*value),
            Value::Symbol(name) => {
                Self::Int(COLOURS.iter().position(|colour| **colour == **name).unwrap() as i64)
            }
            Value::Sequence(values) | Value::Tuple(values) => Self::List(convert_all(values)),
            Value::Array(entries) => {
                Self::List(entries.iter().map(|entry| Self::from_value(&entry.1)).collect())
            }
            Value::Set(values) | Value::Bag(values) => Self::from_bag(convert_all(values)),
            Value::Message { kind: name, fields } | Value::Record { name, fields } => {
                let fields = fields.iter().map(|field| Self::from_value(&field.1));
                Self::Tagged(name.to_string(), fields.collect())
            }
        }
    }

    pub fn from_bag(members: impl IntoIterator<Item = Data>) -> Self {
        Self::Sorted(members.into_iter().sorted().collect())
    }

    pub fn from_set(members: impl IntoIterator<Item = Data>) -> Self {
        Self::Sorted(members.into_iter().sorted().dedup().collect())
    }

    /// The integer, where `nil` is 0.
    pub fn to_integer(&self) -> i64 {
        match self {
            Self::Nil => 0,
            Self::Int(value) => *value,
            _ => panic!("{self:?} is not an integer"),
        }
    }

    /// The elements, members or fields. A scalar has none.
    pub fn parts(&self) -> &[Data] {
        match self {
            Self::Nil | Self::Int(_) => &[],
            Self::List(parts) | Self::Sorted(parts) | Self::Tagged(_, parts) => parts,
        }
    }

    pub fn parts_mut(&mut self) -> &mut Vec<Data> {
        match self {
            Self::Nil | Self::Int(_) => panic!("a scalar has no parts"),
            Self::List(parts) | Self::Sorted(parts) | Self::Tagged(_, parts) => parts,
        }
    }
}

/// The constructor of a record type, or one kind of a message type.
#[derive(Clone, Debug, PartialEq)]
pub struct Constructor {
    pub name: String,
    pub fields: Vec<(String, DataType)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataType {
    Bool,
    Range(i64, i64),
    Optional(Box<DataType>),
    Subset(Box<DataType>),
    /// The capacity, and the type of the elements.
    Sequence(usize, Box<DataType>),
    /// The first of two consecutive keys, and the type of the elements.
    Array(i64, Box<DataType>),
    /// The name of a record type or a message type, and its constructors.
    Named(String, Vec<Constructor>),
}

impl DataType {
    /// The number of values.
    pub fn count_values(&self) -> f64 {
        match self {
            Self::Bool => 2.0,
            Self::Range(low, high) => (high - low + 1) as f64,
            Self::Optional(inner) => inner.count_values() + 1.0,
            Self::Subset(element) => element.count_values().exp2(),
            Self::Sequence(capacity, element) => {
                (0..=*capacity).map(|length| element.count_values().powi(length as i32)).sum()
            }
            Self::Array(_, element) => element.count_values().powi(2),
            Self::Named(_, constructors) => (constructors.iter())
                .map(|kind| kind.fields.iter().map(|field| field.1.count_values()).product::<f64>())
                .sum(),
        }
    }

    /// Iterates over the values. The type's first value comes first.
    pub fn list_values(&self) -> Vec<Data> {
        let list_tuples = |types: Vec<&DataType>| {
            types.into_iter().map(Self::list_values).multi_cartesian_product()
        };
        match self {
            Self::Bool => Self::Range(0, 1).list_values(),
            Self::Range(low, high) => (*low..=*high).map(Data::Int).collect(),
            Self::Optional(inner) => [vec![Data::Nil], inner.list_values()].concat(),
            Self::Subset(element) => {
                element.list_values().into_iter().powerset().map(Data::from_set).collect()
            }
            Self::Sequence(capacity, element) => (0..=*capacity)
                .flat_map(|length| list_tuples(vec![element; length]).map(Data::List))
                .collect(),
            Self::Array(_, element) => list_tuples(vec![element; 2]).map(Data::List).collect(),
            Self::Named(_, constructors) => (constructors.iter())
                .flat_map(|Constructor { name, fields }| {
                    list_tuples(fields.iter().map(|field| &field.1).collect())
                        .map(|values| Data::Tagged(name.clone(), values))
                })
                .collect(),
        }
    }

    /// Whether `value`, which has the shape of the type, is within its ranges and capacities.
    pub fn contains(&self, value: &Data) -> bool {
        let has_parts_of = |element: &Self| value.parts().iter().all(|part| element.contains(part));
        match (self, value) {
            (Self::Optional(inner), _) => *value == Data::Nil || inner.contains(value),
            (_, Data::Nil) => false,
            (Self::Bool, _) => true,
            (Self::Range(low, high), _) => (*low..=*high).contains(&value.to_integer()),
            (Self::Subset(element) | Self::Array(_, element), _) => has_parts_of(element),
            (Self::Sequence(capacity, element), _) => {
                value.parts().len() <= *capacity && has_parts_of(element)
            }
            (Self::Named(_, constructors), Data::Tagged(name, parts)) => {
                let kind = constructors.iter().find(|kind| kind.name == *name).unwrap();
                kind.fields.iter().zip(parts).all(|(field, part)| field.1.contains(part))
            }
            (Self::Named(..), _) => panic!("{value:?} is not a record or a message"),
        }
    }
}

impl std::fmt::Display for DataType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Range(low, high) => write!(f, "{low}..{high}"),
            Self::Optional(inner) => write!(f, "({inner}) or nil"),
            Self::Subset(element) => write!(f, "subset of ({element})"),
            Self::Sequence(capacity, element) => write!(f, "seq({capacity}) of ({element})"),
            Self::Array(key, element) => write!(f, "array [{key}..{}] of ({element})", key + 1),
            Self::Named(name, _) => write!(f, "{name}"),
        }
    }
}
