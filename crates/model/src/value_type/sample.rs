//! Draws a value of a type uniformly at random.

use fastrand::Rng;

use super::enumerate::add_logarithms;
use super::{Constructor, ValueType};

impl Constructor {
    fn sample_codes(&self, rng: &mut Rng) -> Vec<u32> {
        self.iter_field_types().flat_map(|ty| ty.sample_codes(rng)).collect()
    }
}

impl ValueType {
    /// Returns the codes of a value that is drawn uniformly at random.
    pub fn sample_codes(&self, rng: &mut Rng) -> Vec<u32> {
        match self {
            Self::Scalar(domain) | Self::Packed { domain, .. } => vec![rng.u32(..domain.size())],
            Self::Set(members) => members.iter().map(|_| rng.u32(..2)).collect(),
            Self::Array { keys, element } => {
                keys.iter().flat_map(|_| element.sample_codes(rng)).collect()
            }
            Self::Record(record) => record.sample_codes(rng),
            Self::Message(kinds) => {
                let index = self.sample_case(rng);
                self.encode_message(kinds, index, &kinds[index].sample_codes(rng))
            }
            Self::Optional(element) | Self::Sequence { element, .. } => {
                self.encode_slots((0..self.sample_case(rng)).map(|_| element.sample_codes(rng)))
            }
            Self::Bag { element, .. } => {
                // A Pólya urn that starts with one copy of each value draws a uniform multiset.
                let (element_bits, mut elements) =
                    (element.compute_value_bits(), Vec::<Vec<u32>>::new());
                for count in 0..self.sample_case(rng) {
                    let urn_bits = add_logarithms(element_bits, (count as f64).log2());
                    let is_new = rng.f64() < (element_bits - urn_bits).exp2();
                    elements.push(match is_new {
                        true => element.sample_codes(rng),
                        false => elements[rng.usize(..count)].clone(),
                    });
                }
                elements.sort();
                self.encode_slots(elements)
            }
        }
    }

    /// Draws an index into `compute_case_bits`, in proportion to the number of values.
    fn sample_case(&self, rng: &mut Rng) -> usize {
        let (case_bits, total_bits) = (self.compute_case_bits(), self.compute_value_bits());
        let mut remaining = rng.f64();
        let is_drawn = |bits: &f64| {
            remaining -= (bits - total_bits).exp2();
            remaining < 0.0
        };
        case_bits.iter().position(is_drawn).unwrap_or(case_bits.len() - 1)
    }
}
