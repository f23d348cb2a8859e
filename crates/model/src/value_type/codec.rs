//! Converts between values and the codes of their scalars.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Constructor, ValueType, get_payload_range, split_codes};
use crate::Value;

impl Constructor {
    fn decode_fields(&self, codes: &[u32]) -> Vec<(Arc<str>, Value)> {
        let values =
            split_codes(self.iter_field_types(), codes).map(|(ty, codes)| ty.decode_value(codes));
        self.fields.iter().map(|(name, _)| name.clone()).zip(values).collect()
    }

    fn encode_fields(&self, value: &Value) -> Option<Vec<u32>> {
        let (name, fields) = value.as_constructor_call()?;
        if *name != *self.name || fields.len() != self.fields.len() {
            return None;
        }
        let codes =
            self.iter_field_types().zip(fields).map(|(ty, field)| ty.encode_value(&field.1));
        codes.collect::<Option<Vec<_>>>().map(|codes| codes.concat())
    }
}

impl ValueType {
    /// Returns the value of `codes`, which has one code for each scalar. If `codes` is ill-formed,
    /// its unused parts are ignored.
    pub fn decode_value(&self, codes: &[u32]) -> Value {
        let decode_slots = |element: &ValueType| {
            codes
                .chunks(element.count_scalars())
                .map_while(|slot| element.decode_slot(slot))
                .collect()
        };
        match self {
            Self::Scalar(domain) | Self::Packed { domain, .. } => domain.decode_value(codes[0]),
            Self::Set(members) => Value::Set(
                codes.iter().positions(|&code| code != 0).map(|k| members[k].clone()).collect(),
            ),
            Self::Array { keys, element } => {
                let elements =
                    codes.chunks(element.count_scalars()).map(|codes| element.decode_value(codes));
                Value::Array(keys.iter().cloned().zip(elements).collect())
            }
            Self::Record(record) => {
                Value::Record { name: record.name.clone(), fields: record.decode_fields(codes) }
            }
            Self::Message(kinds) => {
                let index = codes[0] as usize;
                let fields = kinds[index].decode_fields(&codes[get_payload_range(kinds, index)]);
                Value::Message { kind: kinds[index].name.clone(), fields }
            }
            Self::Optional(ty) => ty.decode_slot(codes).unwrap_or(Value::Nil),
            Self::Sequence { element, .. } => Value::Sequence(decode_slots(element)),
            Self::Bag { element, .. } => Value::Bag(decode_slots(element)),
        }
    }

    /// Returns the value in a slot of this type, or `None` if the slot is empty.
    fn decode_slot(&self, slot: &[u32]) -> Option<Value> {
        let mut codes = slot.to_vec();
        codes[0] = codes[0].checked_sub(1)?;
        Some(self.decode_value(&codes))
    }

    /// Returns the code of each scalar, or `None` if `value` is not of the type.
    ///
    /// `value` may lack type information, as the result of [`Value::parse_literal`] does. The
    /// members of a set or a bag, and the entries of an array, may be in any order.
    pub fn encode_value(&self, value: &Value) -> Option<Vec<u32>> {
        let encode_all = |element: &ValueType, values: &[Value]| {
            values.iter().map(|value| element.encode_value(value)).collect::<Option<Vec<_>>>()
        };
        match (self, value) {
            (Self::Packed { unpacked, domain }, value) => {
                let canonical = unpacked.decode_value(&unpacked.encode_value(value)?);
                Some(vec![domain.encode_value(&canonical)?])
            }
            (Self::Scalar(domain), value) => Some(vec![domain.encode_value(value)?]),
            (Self::Set(members), Value::Set(values)) => {
                let indices: FxHashMap<_, _> =
                    members.iter().map(Value::to_untyped).zip(0..).collect();
                let mut codes = vec![0; members.len()];
                for value in values {
                    let index: usize = *indices.get(&value.to_untyped())?;
                    codes[index] = 1;
                }
                Some(codes)
            }
            (Self::Array { keys, element }, Value::Array(entries))
                if entries.len() == keys.len() =>
            {
                let elements: FxHashMap<_, _> =
                    entries.iter().map(|(key, value)| (key, value)).collect();
                let codes = keys.iter().map(|key| element.encode_value(elements.get(key)?));
                Some(codes.collect::<Option<Vec<_>>>()?.concat())
            }
            (Self::Array { keys, element }, Value::Sequence(values))
                if values.len() == keys.len() =>
            {
                Some(encode_all(element, values)?.concat())
            }
            (Self::Record(record), value) => record.encode_fields(value),
            (Self::Message(kinds), value) => kinds.iter().enumerate().find_map(|(index, kind)| {
                Some(self.encode_message(kinds, index, &kind.encode_fields(value)?))
            }),
            (Self::Optional(_), Value::Nil) => Some(self.encode_slots([])),
            (Self::Optional(ty), value) => Some(self.encode_slots([ty.encode_value(value)?])),
            (Self::Sequence { capacity, element }, Value::Sequence(values))
                if values.len() <= *capacity as usize =>
            {
                Some(self.encode_slots(encode_all(element, values)?))
            }
            (Self::Bag { capacity, element }, Value::Bag(values) | Value::Set(values))
                if values.len() <= *capacity as usize =>
            {
                Some(self.encode_slots(encode_all(element, values)?.into_iter().sorted()))
            }
            _ => None,
        }
    }

    /// Returns the codes of the message of `kinds[index]` whose fields have the codes `payload`.
    pub(super) fn encode_message(
        &self,
        kinds: &[Constructor],
        index: usize,
        payload: &[u32],
    ) -> Vec<u32> {
        let mut codes = vec![0; self.count_scalars()];
        codes[0] = index as u32;
        codes[get_payload_range(kinds, index)].copy_from_slice(payload);
        codes
    }

    /// Returns the codes of the value whose first slots hold the codes `elements`.
    pub(super) fn encode_slots(&self, elements: impl IntoIterator<Item = Vec<u32>>) -> Vec<u32> {
        let mut codes = Vec::new();
        for mut element in elements {
            element[0] += 1;
            codes.append(&mut element);
        }
        codes.resize(self.count_scalars(), 0);
        codes
    }
}
