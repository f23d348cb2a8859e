//! The JSON encoding of the values of variables.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stabcheck_model::{DeclaredVariable, Domain, State, Value, ValueType};

use super::OrderedMap;
use super::scalar::serialize_integer;

/// The value of a variable. An integer beyond ±(2^53 - 1) is written as a decimal string, and so is
/// read back as [`ValueRecord::Text`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a boolean, an integer, a string, an array or an object as a variable's value"
)]
pub enum ValueRecord {
    Bool(bool),
    Int(#[serde(serialize_with = "serialize_integer")] i64),
    /// `nil`, a symbol, a message or a fifo, in the syntax of [`Value`]'s `Display`. A value of any
    /// type can be read in this form.
    Text(String),
    /// The elements of a set, a bag, a sequence or a tuple.
    List(Vec<ValueRecord>),
    /// The fields of a record, or the elements of an array by the text of their keys.
    Object(OrderedMap<ValueRecord>),
}

impl From<&Value> for ValueRecord {
    fn from(value: &Value) -> Self {
        match value {
            Value::Bool(value) => Self::Bool(*value),
            Value::Int(value) => Self::Int(*value),
            Value::Nil | Value::Symbol(_) | Value::Message { .. } => Self::Text(value.to_string()),
            Value::Sequence(elements)
            | Value::Set(elements)
            | Value::Bag(elements)
            | Value::Tuple(elements) => Self::List(elements.iter().map(Self::from).collect()),
            Value::Record { fields, .. } => Self::Object(
                fields.iter().map(|(name, value)| (name.to_string(), value.into())).collect(),
            ),
            Value::Array(entries) => Self::Object(
                entries.iter().map(|(key, value)| (key.to_string(), value.into())).collect(),
            ),
        }
    }
}

impl ValueRecord {
    /// Returns the record of `variable` in `state`.
    pub fn from_variable(variable: DeclaredVariable, state: &State) -> Self {
        match variable.read_value(state) {
            fifo @ Value::Sequence(_) if variable.is_channel() => Self::Text(fifo.to_string()),
            value => Self::from(&value),
        }
    }

    /// Returns the codes of the scalars of `variable`, or `None` if this is not one of its values.
    pub fn to_codes(&self, variable: DeclaredVariable) -> Option<Vec<u32>> {
        let ty = variable.get_type();
        ty.encode_value(&self.to_value(&ty)?)
    }

    /// Interprets the record as a value with the structure of `ty`. The value may lie outside `ty`.
    fn to_value(&self, ty: &ValueType) -> Option<Value> {
        match (self, ty) {
            (Self::Bool(_) | Self::Int(_) | Self::Text(_), _) => {
                Value::parse_literal(&self.to_string())
            }
            (_, ValueType::Packed { unpacked: ty, .. } | ValueType::Optional(ty)) => {
                self.to_value(ty)
            }
            (_, ValueType::Scalar(Domain::Optional(domain))) => {
                self.to_value(&ValueType::Scalar(Domain::clone(domain)))
            }
            (_, ValueType::Scalar(Domain::Listed(members))) => self.find_member(members),
            (_, ValueType::Scalar(Domain::Singleton(member))) => {
                self.find_member(std::slice::from_ref(member))
            }
            (Self::List(items), ValueType::Scalar(Domain::Channel(channel))) => {
                let element = ValueType::Scalar(channel.element.clone());
                convert_items(items, |item| item.to_value(&element)).map(Value::Sequence)
            }
            (Self::List(items), ValueType::Set(members)) => {
                convert_items(items, |item| item.find_member(members)).map(Value::Set)
            }
            (Self::List(items), ValueType::Bag { element, .. }) => {
                convert_items(items, |item| item.to_value(element)).map(Value::Bag)
            }
            (
                Self::List(items),
                ValueType::Sequence { element, .. } | ValueType::Array { element, .. },
            ) => convert_items(items, |item| item.to_value(element)).map(Value::Sequence),
            (Self::Object(entries), ValueType::Array { element, .. }) => {
                let entries = entries
                    .iter()
                    .map(|(key, entry)| Value::parse_literal(key).zip(entry.to_value(element)));
                entries.collect::<Option<_>>().map(Value::Array)
            }
            (Self::Object(entries), ValueType::Record(record))
                if entries.len() == record.fields.len() =>
            {
                let fields = record
                    .fields
                    .iter()
                    .map(|(name, ty)| Some((name.clone(), entries.get(&**name)?.to_value(ty)?)));
                Some(Value::Record {
                    name: record.name.clone(),
                    fields: fields.collect::<Option<_>>()?,
                })
            }
            _ => None,
        }
    }

    /// Returns the value that the record denotes. An array or an object must denote one of `members`.
    fn find_member(&self, members: &[Value]) -> Option<Value> {
        match self {
            Self::List(_) | Self::Object(_) => {
                members.iter().find(|member| self.denotes_value(member)).cloned()
            }
            _ => Value::parse_literal(&self.to_string()),
        }
    }

    /// Whether the record is an encoding of `value`. The members of a set may be in any order.
    fn denotes_value(&self, value: &Value) -> bool {
        let denotes_entry = |entries: &OrderedMap<Self>, key: &str, value| {
            entries.get(key).is_some_and(|entry| entry.denotes_value(value))
        };
        match (self, value) {
            (Self::Bool(item), Value::Bool(value)) => item == value,
            (Self::Int(item), Value::Int(value)) => item == value,
            (Self::Text(text), value) => Value::parse_literal(text)
                .is_some_and(|item| item.to_untyped() == value.to_untyped()),
            (Self::List(items), Value::Set(members)) => {
                items.len() == members.len()
                    && members
                        .iter()
                        .all(|member| items.iter().any(|item| item.denotes_value(member)))
            }
            (Self::List(items), Value::Sequence(elements) | Value::Tuple(elements)) => {
                items.len() == elements.len()
                    && items.iter().zip(elements).all(|(item, element)| item.denotes_value(element))
            }
            (Self::Object(entries), Value::Record { fields, .. }) => {
                entries.len() == fields.len()
                    && fields.iter().all(|(name, value)| denotes_entry(entries, name, value))
            }
            (Self::Object(entries), Value::Array(elements)) => {
                entries.len() == elements.len()
                    && elements
                        .iter()
                        .all(|(key, value)| denotes_entry(entries, &key.to_string(), value))
            }
            _ => false,
        }
    }
}

fn convert_items(
    items: &[ValueRecord],
    convert_item: impl Fn(&ValueRecord) -> Option<Value>,
) -> Option<Vec<Value>> {
    items.iter().map(convert_item).collect()
}

/// Writes the record like JSON, but without quotes.
impl Display for ValueRecord {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{key}: {value}"));
                write!(f, "{{{}}}", entries.format(", "))
            }
        }
    }
}
