//! The values of variables and indices, as a spec denotes them.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

/// The maximum nesting depth of the text that [`Value::parse_literal`] accepts.
const MAX_LITERAL_DEPTH: usize = 256;

/// A value of the source language. A [`ValueType`](crate::ValueType) maps values to codes and back.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// `false` or `true`.
    Bool(bool),
    /// An integer. The language has no separate type for process ids.
    Int(i64),
    /// The `nil` of a type that is declared with `or nil`.
    Nil,
    /// A member of an enumeration.
    Symbol(Arc<str>),
    /// A value of a message type: `Vote(1, 2)`, or `Ack`.
    Message {
        /// The name of the message kind.
        kind: Arc<str>,
        /// The name and the value of each field, in declaration order.
        fields: Vec<(Arc<str>, Value)>,
    },
    /// A sequence, or the contents of a `fifo` with the oldest element first: `[1, 2]`.
    Sequence(Vec<Value>),
    /// A value of a record type: `Entry(2, 0)`.
    Record {
        /// The name of the type.
        name: Arc<str>,
        /// The name and the value of each field, in declaration order.
        fields: Vec<(Arc<str>, Value)>,
    },
    /// The members of a set: `{1, 2}`.
    Set(Vec<Value>),
    /// The messages of a bag, with each copy listed: `{1, 1, 2}`.
    Bag(Vec<Value>),
    /// Each key of an array with its element: `[1: false, 2: true]`.
    Array(Vec<(Value, Value)>),
    /// The components of a tuple: `(1, 2)`.
    Tuple(Vec<Value>),
}

type NamedField = (Arc<str>, Value);

impl Value {
    /// Parses the syntax of `Display` without a type. The result is equivalent to the value that
    /// was written, in the sense of [`to_untyped`](Self::to_untyped).
    pub fn parse_literal(text: &str) -> Option<Value> {
        parse_nested_literal(text, MAX_LITERAL_DEPTH)
    }

    /// Returns a normal form without the information that only a type gives: the names of fields,
    /// the order of members, and the distinctions between a record, a message and a symbol, between
    /// a bag and a set, and between an empty array and an empty sequence.
    pub fn to_untyped(&self) -> Value {
        let convert_all = |values: &[Value]| values.iter().map(Value::to_untyped).collect_vec();
        match self {
            Value::Bool(_) | Value::Int(_) | Value::Nil | Value::Symbol(_) => self.clone(),
            Value::Message { kind: name, fields } | Value::Record { name, fields } => {
                let fields = fields.iter().map(|(_, value)| value.to_untyped());
                build_untyped_message(name.clone(), fields.collect())
            }
            Value::Sequence(elements) => Value::Sequence(convert_all(elements)),
            Value::Tuple(components) => Value::Tuple(convert_all(components)),
            Value::Set(members) | Value::Bag(members) => {
                Value::Set(members.iter().map(Value::to_untyped).sorted().collect())
            }
            Value::Array(entries) if entries.is_empty() => Value::Sequence(Vec::new()),
            Value::Array(entries) => {
                let entries = entries.iter().map(|(key, value)| (key.clone(), value.to_untyped()));
                Value::Array(entries.sorted().collect())
            }
        }
    }

    /// Returns the name and the fields of a message or a record. A symbol is one without fields.
    pub(crate) fn as_constructor_call(&self) -> Option<(&str, &[NamedField])> {
        match self {
            Value::Symbol(name) => Some((name, &[])),
            Value::Message { kind: name, fields } | Value::Record { name, fields } => {
                Some((name, fields))
            }
            _ => None,
        }
    }
}

fn build_untyped_message(kind: Arc<str>, fields: Vec<Value>) -> Value {
    if fields.is_empty() {
        return Value::Symbol(kind);
    }
    Value::Message { kind, fields: fields.into_iter().map(|value| ("".into(), value)).collect() }
}

fn parse_nested_literal(text: &str, max_depth: usize) -> Option<Value> {
    let (text, max_depth) = (text.trim(), max_depth.checked_sub(1)?);
    let parse_item = |item| parse_nested_literal(item, max_depth);
    let parse_list = |list| split_top_level(list, ',').map(parse_item).collect::<Option<Vec<_>>>();
    if let Some(rest) = text.strip_prefix('{') {
        return parse_list(rest.strip_suffix('}')?).map(Value::Set);
    }
    if let Some(rest) = text.strip_prefix('[') {
        let list = rest.strip_suffix(']')?;
        if split_top_level(list, ':').nth(1).is_none() {
            return parse_list(list).map(Value::Sequence);
        }
        let entries = split_top_level(list, ',').map(|entry| {
            let (key, value) = split_top_level(entry, ':').collect_tuple()?;
            parse_item(key).zip(parse_item(value))
        });
        return entries.collect::<Option<_>>().map(Value::Array);
    }
    if let Some((name, rest)) = text.split_once('(') {
        let arguments = parse_list(rest.strip_suffix(')')?)?;
        return Some(match name {
            "" => Value::Tuple(arguments),
            _ => build_untyped_message(name.into(), arguments),
        });
    }
    match text {
        "" => None,
        "nil" => Some(Value::Nil),
        "false" | "true" => Some(Value::Bool(text == "true")),
        _ => Some(text.parse().map_or_else(|_| Value::Symbol(text.into()), Value::Int)),
    }
}

/// Splits `text` at each `separator` that is outside all brackets. Blank `text` has no items.
fn split_top_level(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0_isize;
    let items = text.split(move |character| {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        character == separator && depth == 0
    });
    items.skip(usize::from(text.trim().is_empty()))
}

/// Writes the text that [`Value::parse_literal`] reads.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => value.fmt(f),
            Value::Int(value) => value.fmt(f),
            Value::Nil => f.pad("nil"),
            Value::Symbol(name) => f.pad(name),
            Value::Message { kind, fields } if fields.is_empty() => f.pad(kind),
            Value::Message { kind: name, fields } | Value::Record { name, fields } => {
                write!(f, "{name}({})", fields.iter().map(|(_, value)| value).format(", "))
            }
            Value::Sequence(elements) => write!(f, "[{}]", elements.iter().format(", ")),
            Value::Set(members) | Value::Bag(members) => {
                write!(f, "{{{}}}", members.iter().format(", "))
            }
            Value::Array(entries) => {
                let entries = entries
                    .iter()
                    .format_with(", ", |(key, value), f| f(&format_args!("{key}: {value}")));
                write!(f, "[{entries}]")
            }
            Value::Tuple(components) => write!(f, "({})", components.iter().format(", ")),
        }
    }
}
