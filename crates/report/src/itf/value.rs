//! Encodes values in ITF, where a variable has the same type in every state.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};
use stabcheck_model::{Constructor, Domain, Value, ValueType};

/// Records which components of a type are optional. The default has none.
///
/// A pointer is an integer, whose `nil` is 0. Any other optional value is a variant.
#[derive(Default)]
pub(super) struct ValueEncoder {
    has_nil: bool,
    /// Whether some value besides `nil` is not a positive integer.
    has_non_pointer: bool,
    components: BTreeMap<String, ValueEncoder>,
}

/// The key in [`ValueEncoder::components`] of the elements of a collection.
const ELEMENT_KEY: &str = "";

fn format_field_key(constructor: &str, field: &str) -> String {
    format!("{constructor}.{field}")
}

impl ValueEncoder {
    /// Extends the encoded type by the values of `ty`.
    pub fn add_type(&mut self, ty: &ValueType) {
        match ty {
            ValueType::Scalar(domain) => self.add_domain(domain),
            ValueType::Packed { unpacked, .. } => self.add_type(unpacked),
            ValueType::Set(members) => self.add_elements(members.iter()),
            ValueType::Array { element, .. }
            | ValueType::Sequence { element, .. }
            | ValueType::Bag { element, .. } => {
                self.get_component(ELEMENT_KEY.into()).add_type(element);
            }
            ValueType::Record(record) => self.add_constructor(record),
            ValueType::Message(kinds) => kinds.iter().for_each(|kind| self.add_constructor(kind)),
            ValueType::Optional(ty) => {
                (self.has_nil, self.has_non_pointer) = (true, true);
                self.add_type(ty);
            }
        }
    }

    fn add_constructor(&mut self, Constructor { name, fields }: &Constructor) {
        for (field, ty) in fields {
            self.get_component(format_field_key(name, field)).add_type(ty);
        }
    }

    fn add_domain(&mut self, domain: &Domain) {
        match domain {
            Domain::Optional(domain) => {
                (self.has_nil, self.has_non_pointer) = (true, true);
                self.add_domain(domain);
            }
            Domain::Listed(values) => values.iter().for_each(|value| self.add_value(value)),
            Domain::Channel(channel) => {
                self.get_component(ELEMENT_KEY.into()).add_domain(&channel.element);
            }
            Domain::Message(kinds) => {
                for kind in kinds.iter() {
                    for (field, domain) in &kind.fields {
                        self.get_component(format_field_key(&kind.name, field)).add_domain(domain);
                    }
                }
            }
            Domain::Singleton(value) => self.add_value(value),
            Domain::Bool
            | Domain::Range { .. }
            | Domain::IntSet(_)
            | Domain::Pointer(_)
            | Domain::Enum(_) => {}
        }
    }

    fn add_value(&mut self, value: &Value) {
        self.has_nil |= *value == Value::Nil;
        self.has_non_pointer |= !matches!(value, Value::Nil | Value::Int(1..));
        match value {
            Value::Message { kind: name, fields } | Value::Record { name, fields } => {
                for (field, value) in fields {
                    self.get_component(format_field_key(name, field)).add_value(value);
                }
            }
            Value::Sequence(elements) | Value::Set(elements) | Value::Bag(elements) => {
                self.add_elements(elements.iter());
            }
            Value::Array(entries) => self.add_elements(entries.iter().map(|(_, value)| value)),
            Value::Tuple(components) => {
                for (index, value) in components.iter().enumerate() {
                    self.get_component(index.to_string()).add_value(value);
                }
            }
            Value::Bool(_) | Value::Int(_) | Value::Nil | Value::Symbol(_) => {}
        }
    }

    fn add_elements<'a>(&mut self, elements: impl Iterator<Item = &'a Value>) {
        let component = self.get_component(ELEMENT_KEY.into());
        elements.for_each(|element| component.add_value(element));
    }

    fn get_component(&mut self, key: String) -> &mut Self {
        self.components.entry(key).or_default()
    }

    pub fn encode_value(&self, value: &Value) -> Json {
        match (self.has_nil && self.has_non_pointer, value) {
            (true, Value::Nil) => json!({"tag": "None", "value": {"#tup": []}}),
            (true, value) => json!({"tag": "Some", "value": self.encode_payload(value)}),
            (false, value) => self.encode_payload(value),
        }
    }

    fn encode_payload(&self, value: &Value) -> Json {
        let default = Self::default();
        let get_encoder = |key: &str| self.components.get(key).unwrap_or(&default);
        let encode_element = |element| get_encoder(ELEMENT_KEY).encode_value(element);
        match value {
            Value::Bool(value) => (*value).into(),
            Value::Int(value) => json!({"#bigint": value.to_string()}),
            Value::Nil => self.encode_payload(&Value::Int(0)),
            Value::Symbol(name) => (**name).into(),
            Value::Message { kind: name, fields } | Value::Record { name, fields } => {
                let fields = Map::from_iter(fields.iter().map(|(field, value)| {
                    (
                        field.to_string(),
                        get_encoder(&format_field_key(name, field)).encode_value(value),
                    )
                }));
                match value {
                    Value::Record { .. } => fields.into(),
                    _ => json!({"tag": **name, "value": fields}),
                }
            }
            Value::Sequence(elements) => elements.iter().map(encode_element).collect(),
            Value::Set(members) => {
                json!({"#set": members.iter().map(encode_element).collect_vec()})
            }
            Value::Bag(elements) => {
                let entries = elements.iter().dedup_with_count().map(|(count, element)| {
                    [encode_element(element), default.encode_value(&Value::Int(count as i64))]
                });
                json!({"#map": entries.collect_vec()})
            }
            Value::Array(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| [default.encode_value(key), encode_element(value)]);
                json!({"#map": entries.collect_vec()})
            }
            Value::Tuple(components) => {
                let components = components.iter().enumerate();
                let components = components
                    .map(|(index, value)| get_encoder(&index.to_string()).encode_value(value));
                json!({"#tup": components.collect_vec()})
            }
        }
    }
}
