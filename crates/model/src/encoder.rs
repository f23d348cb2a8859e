//! Packs a state into a sequence of 64-bit words.

use crate::{Model, State, VarId};

/// The bit field of one variable's code. A field never spans two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedField {
    /// The index of the word that contains the field.
    pub word_index: usize,
    /// The position of the least significant bit in that word.
    pub shift: u32,
    /// The number of bits, which is 0 for a variable with one value.
    pub width: u32,
}

impl PackedField {
    /// The field's bits within its word.
    pub fn mask(self) -> u64 {
        ((1 << self.width) - 1) << self.shift
    }

    /// Returns the field's code in `words`.
    pub fn read_code(self, words: &[u64]) -> u32 {
        ((words[self.word_index] & self.mask()) >> self.shift) as u32
    }

    /// Sets the field in `words` to `code`.
    pub fn write_code(self, words: &mut [u64], code: u32) {
        words[self.word_index] =
            words[self.word_index] & !self.mask() | u64::from(code) << self.shift;
    }
}

/// The bit layout of a packed state.
#[derive(Clone, Debug)]
pub struct StateEncoder {
    fields: Vec<PackedField>,
    word_count: usize,
}

impl StateEncoder {
    /// Lays out the variables of `model` in `order`, from the least significant bit.
    pub fn new(model: &Model, order: impl IntoIterator<Item = VarId>) -> Self {
        let mut fields =
            vec![PackedField { word_index: 0, shift: 0, width: 0 }; model.variables.len()];
        let (mut word, mut shift) = (0, 0);
        for variable in order {
            let width = u32::BITS - (model.get_domain_size(variable) - 1).leading_zeros();
            if shift + width > u64::BITS {
                (word, shift) = (word + 1, 0);
            }
            if width > 0 {
                fields[variable.index()] = PackedField { word_index: word, shift, width };
                shift += width;
            }
        }
        Self { fields, word_count: word + 1 }
    }

    /// The number of words per state, which is at least 1.
    pub fn word_count(&self) -> usize {
        self.word_count
    }

    /// Returns the bit field of `variable`.
    pub fn get_field(&self, variable: VarId) -> PackedField {
        self.fields[variable.index()]
    }

    /// Returns the packed form of `state`.
    pub fn pack_state(&self, state: &State) -> Vec<u64> {
        let mut words = vec![0; self.word_count];
        self.fields
            .iter()
            .zip(&state.0)
            .for_each(|(field, &code)| field.write_code(&mut words, code));
        words
    }

    /// Returns the state that is packed in `words`.
    pub fn unpack_state(&self, words: &[u64]) -> State {
        self.fields.iter().map(|field| field.read_code(words)).collect()
    }
}
