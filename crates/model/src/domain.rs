//! Finite domains: bijections between values and the codes `0..size` that states store.

use std::sync::Arc;

use itertools::Itertools;

use crate::Value;

/// The values of a scalar variable, in the order of their codes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Domain {
    /// `false`, `true`.
    Bool,
    /// The `size` consecutive integers that start at `low`.
    Range {
        /// The value of code 0.
        low: i64,
        /// The number of values.
        size: u32,
    },
    /// A set of integers, in ascending order.
    IntSet(Arc<[i64]>),
    /// `nil`, which has code 0, and then these positive integers, in ascending order.
    Pointer(Arc<[i64]>),
    /// The members of an enumeration, in declaration order.
    Enum(Arc<[Arc<str>]>),
    /// The messages of these kinds, numbered kind by kind. Within a kind, the codes of the fields
    /// are the digits of a mixed-radix number, with the first field least significant.
    Message(Arc<[MessageKind]>),
    /// The contents of a bounded queue.
    Channel(Arc<Channel>),
    /// One value: that of an input which an attribute of the graph fixes.
    Singleton(Value),
    /// `nil`, which has code 0, and then the values of this domain.
    Optional(Arc<Domain>),
    /// These distinct values, which may be structured.
    Listed(Arc<[Value]>),
}

impl Domain {
    /// The number of values.
    pub fn size(&self) -> u32 {
        let narrow_length = |length| u32::try_from(length).expect("domains are limited in size");
        match self {
            Domain::Bool => 2,
            Domain::Range { size, .. } => *size,
            Domain::IntSet(members) => narrow_length(members.len()),
            Domain::Pointer(targets) => narrow_length(targets.len() + 1),
            Domain::Enum(names) => narrow_length(names.len()),
            Domain::Message(kinds) => kinds.iter().map(MessageKind::size).sum(),
            Domain::Channel(channel) => channel.size(),
            Domain::Singleton(_) => 1,
            Domain::Optional(domain) => domain.size() + 1,
            Domain::Listed(values) => narrow_length(values.len()),
        }
    }

    /// Returns the value of `code`, which must be less than [`size`](Self::size).
    pub fn decode_value(&self, code: u32) -> Value {
        match self {
            Domain::Bool => Value::Bool(code != 0),
            Domain::Range { low, .. } => Value::Int(low + i64::from(code)),
            Domain::IntSet(members) => Value::Int(members[code as usize]),
            Domain::Pointer(_) | Domain::Optional(_) if code == 0 => Value::Nil,
            Domain::Pointer(targets) => Value::Int(targets[code as usize - 1]),
            Domain::Enum(names) => Value::Symbol(names[code as usize].clone()),
            Domain::Message(kinds) => decode_message(kinds, code),
            Domain::Channel(channel) => Value::Sequence(channel.decode_elements(code)),
            Domain::Singleton(value) => value.clone(),
            Domain::Optional(domain) => domain.decode_value(code - 1),
            Domain::Listed(values) => values[code as usize].clone(),
        }
    }

    /// Returns the code of `value`, or `None` if `value` is not in the domain.
    ///
    /// `value` may lack type information, as the result of [`Value::parse_literal`] does.
    pub fn encode_value(&self, value: &Value) -> Option<u32> {
        let narrow_index = |index: usize| u32::try_from(index).ok();
        match (self, value) {
            (Domain::Bool, Value::Bool(value)) => Some(u32::from(*value)),
            (Domain::Range { low, size }, Value::Int(value)) => {
                u32::try_from(value.checked_sub(*low)?).ok().filter(|code| code < size)
            }
            (Domain::IntSet(members), Value::Int(value)) => {
                narrow_index(members.binary_search(value).ok()?)
            }
            (Domain::Pointer(_) | Domain::Optional(_), Value::Nil) => Some(0),
            (Domain::Pointer(targets), Value::Int(value)) => {
                narrow_index(targets.binary_search(value).ok()? + 1)
            }
            (Domain::Enum(names), Value::Symbol(symbol)) => {
                narrow_index(names.iter().position(|name| name == symbol)?)
            }
            (Domain::Message(kinds), value) => {
                let (kind_name, fields) = value.as_constructor_call()?;
                encode_message(kinds, kind_name, fields)
            }
            (Domain::Channel(channel), Value::Sequence(elements)) => {
                channel.encode_elements(elements)
            }
            (Domain::Singleton(member), value) => {
                (member.to_untyped() == value.to_untyped()).then_some(0)
            }
            (Domain::Optional(domain), value) => Some(domain.encode_value(value)? + 1),
            (Domain::Listed(members), value) => {
                let value = value.to_untyped();
                narrow_index(members.iter().position(|member| member.to_untyped() == value)?)
            }
            _ => None,
        }
    }

    /// Iterates over the values, in the order of their codes.
    pub fn iter_values(&self) -> impl Iterator<Item = Value> {
        (0..self.size()).map(|code| self.decode_value(code))
    }

    /// Returns the text of the value of `code`.
    pub fn format_value(&self, code: u32) -> String {
        self.decode_value(code).to_string()
    }

    /// Returns the code of the value that `text` denotes, in the syntax of [`Value`]'s `Display`.
    /// Returns `None` if `text` is malformed, or if its value is not in the domain.
    pub fn parse_value(&self, text: &str) -> Option<u32> {
        self.encode_value(&Value::parse_literal(text)?)
    }
}

/// Describes the set of values. Baselines record this text.
impl std::fmt::Display for Domain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Domain::Bool => f.write_str("bool"),
            Domain::Range { low, size } => write!(f, "{low}..{}", low + i64::from(size - 1)),
            Domain::IntSet(_)
            | Domain::Pointer(_)
            | Domain::Enum(_)
            | Domain::Singleton(_)
            | Domain::Listed(_) => write!(f, "{{{}}}", self.iter_values().format(", ")),
            Domain::Message(kinds) => {
                let kinds = kinds.iter().format_with(" | ", |kind, f| {
                    let fields = kind.fields.iter().map(|(_, domain)| domain);
                    f(&format_args!("{}({})", kind.name, fields.format(", ")))
                });
                write!(f, "{kinds}")
            }
            Domain::Channel(channel) => match &channel.element {
                element @ Domain::Message(_) => {
                    write!(f, "fifo({}) of {element}", channel.capacity)
                }
                element => write!(f, "fifo({}) of ({element})", channel.capacity),
            },
            Domain::Optional(domain) => write!(f, "({domain}) or nil"),
        }
    }
}

/// One variant of a message type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageKind {
    /// The declared name.
    pub name: Arc<str>,
    /// The name and the domain of each field, in declaration order.
    pub fields: Vec<(Arc<str>, Domain)>,
}

impl MessageKind {
    /// The number of messages of this kind.
    pub fn size(&self) -> u32 {
        self.fields.iter().map(|(_, domain)| domain.size()).product()
    }
}

fn decode_message(kinds: &[MessageKind], mut code: u32) -> Value {
    let mut kinds = kinds.iter();
    let kind = loop {
        let kind = kinds.next().expect("`code` is less than the size of the domain");
        match code.checked_sub(kind.size()) {
            Some(remainder) => code = remainder,
            None => break kind,
        }
    };
    let fields = kind.fields.iter().map(|(name, domain)| {
        let digit = code % domain.size();
        code /= domain.size();
        (name.clone(), domain.decode_value(digit))
    });
    Value::Message { kind: kind.name.clone(), fields: fields.collect() }
}

fn encode_message(
    kinds: &[MessageKind],
    kind_name: &str,
    fields: &[(Arc<str>, Value)],
) -> Option<u32> {
    let kind_index = kinds.iter().position(|kind| *kind.name == *kind_name)?;
    let declared_fields = &kinds[kind_index].fields;
    if declared_fields.len() != fields.len() {
        return None;
    }
    let mut offset = 0;
    for ((_, domain), (_, value)) in declared_fields.iter().zip(fields).rev() {
        offset = offset * domain.size() + domain.encode_value(value)?;
    }
    Some(kinds[..kind_index].iter().map(MessageKind::size).sum::<u32>() + offset)
}

/// A bounded FIFO queue.
///
/// Contents are encoded in bijective numeration. If `element` has `M` values, the contents with the
/// element codes `m0, m1, …` (oldest first) have the code `(m0 + 1) + (m1 + 1) M + …`. So every
/// code denotes exactly one sequence, and 0 denotes the empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    /// The maximum number of elements.
    pub capacity: u32,
    /// The domain of each element.
    pub element: Domain,
}

impl Channel {
    /// The number of sequences of at most `capacity` elements.
    pub fn size(&self) -> u32 {
        let radix = self.element.size();
        (0..=self.capacity).map(|length| radix.pow(length)).sum()
    }

    fn decode_elements(&self, mut code: u32) -> Vec<Value> {
        let radix = self.element.size();
        let mut elements = Vec::new();
        while code > 0 {
            elements.push(self.element.decode_value((code - 1) % radix));
            code = (code - 1) / radix;
        }
        elements
    }

    fn encode_elements(&self, elements: &[Value]) -> Option<u32> {
        if elements.len() > self.capacity as usize {
            return None;
        }
        let radix = self.element.size();
        elements.iter().rev().try_fold(0, |code, element| {
            Some(code * radix + self.element.encode_value(element)? + 1)
        })
    }
}
