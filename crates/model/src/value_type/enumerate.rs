//! Counts and lists the values of a type.

use std::iter::repeat_n;

use itertools::Itertools;

use super::{Constructor, ValueType};

impl Constructor {
    pub(super) fn compute_value_bits(&self) -> f64 {
        self.iter_field_types().map(ValueType::compute_value_bits).sum()
    }
}

impl ValueType {
    /// Returns the base-2 logarithm of the number of values.
    pub fn compute_value_bits(&self) -> f64 {
        match self {
            Self::Scalar(domain) | Self::Packed { domain, .. } => f64::from(domain.size()).log2(),
            Self::Set(members) => members.len() as f64,
            Self::Array { keys, element } => keys.len() as f64 * element.compute_value_bits(),
            Self::Record(record) => record.compute_value_bits(),
            Self::Message(_) | Self::Optional(_) | Self::Sequence { .. } | Self::Bag { .. } => {
                self.compute_case_bits().into_iter().reduce(add_logarithms).unwrap_or_default()
            }
        }
    }

    /// Returns the base-2 logarithm of the number of values of each kind of a message type, or with
    /// each number of occupied slots, from 0.
    pub(super) fn compute_case_bits(&self) -> Vec<f64> {
        match self {
            Self::Message(kinds) => kinds.iter().map(Constructor::compute_value_bits).collect(),
            Self::Optional(ty) => vec![0.0, ty.compute_value_bits()],
            Self::Sequence { capacity, element } => {
                let element_bits = element.compute_value_bits();
                (0..=*capacity).map(|length| f64::from(length) * element_bits).collect()
            }
            Self::Bag { capacity, element } => {
                // There are M (M + 1) … (M + k - 1) / k! multisets of k out of M values.
                let (element_bits, mut bits) = (element.compute_value_bits(), vec![0.0]);
                for k in 0..*capacity {
                    let factor = add_logarithms(element_bits, f64::from(k).log2());
                    bits.push(bits[k as usize] + factor - f64::from(k + 1).log2());
                }
                bits
            }
            _ => vec![self.compute_value_bits()],
        }
    }

    /// Returns the codes of every value, the first value first. The caller limits their number by
    /// [`compute_value_bits`](Self::compute_value_bits).
    pub fn list_codes(&self) -> Vec<Vec<u32>> {
        match self {
            Self::Scalar(domain) | Self::Packed { domain, .. } => {
                (0..domain.size()).map(|code| vec![code]).collect()
            }
            Self::Set(members) => repeat_n(0..2, members.len()).multi_cartesian_product().collect(),
            Self::Array { keys, element } => list_product(repeat_n(&**element, keys.len())),
            Self::Record(record) => list_product(record.iter_field_types()),
            Self::Message(kinds) => {
                let list_kind = |(index, kind): (usize, &Constructor)| {
                    let payloads = list_product(kind.iter_field_types()).into_iter();
                    payloads.map(move |payload| self.encode_message(kinds, index, &payload))
                };
                kinds.iter().enumerate().flat_map(list_kind).collect()
            }
            Self::Optional(ty) => {
                let contents = [None].into_iter().chain(ty.list_codes().into_iter().map(Some));
                contents.map(|content| self.encode_slots(content)).collect()
            }
            Self::Sequence { capacity, element } => {
                let elements = element.list_codes();
                (0..=*capacity as usize)
                    .flat_map(|length| {
                        repeat_n(elements.iter().cloned(), length).multi_cartesian_product()
                    })
                    .map(|content| self.encode_slots(content))
                    .collect()
            }
            Self::Bag { capacity, element } => {
                let elements = element.list_codes().into_iter().sorted().collect_vec();
                (0..=*capacity as usize)
                    .flat_map(|length| {
                        elements.iter().cloned().combinations_with_replacement(length)
                    })
                    .map(|content| self.encode_slots(content))
                    .collect()
            }
        }
    }
}

fn list_product<'a>(types: impl Iterator<Item = &'a ValueType>) -> Vec<Vec<u32>> {
    types.map(ValueType::list_codes).multi_cartesian_product().map(|parts| parts.concat()).collect()
}

/// Returns `log2(2^a + 2^b)` without overflow. `a` must be finite.
pub(super) fn add_logarithms(a: f64, b: f64) -> f64 {
    a.max(b) + (1.0 + (-(a - b).abs()).exp2()).log2()
}
