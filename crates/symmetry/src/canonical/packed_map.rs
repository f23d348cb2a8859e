//! Permutations of packed states, compiled to masks, rotations and tables.

use std::sync::Arc;

use stabcheck_model::{PackedField, StateEncoder, VarId};

use crate::automorphism::StatePermutation;

/// Copies some bits of one word to another word.
#[derive(Clone, Copy)]
pub struct BitMove {
    pub source_word: usize,
    pub target_word: usize,
    /// The bits in the source word.
    pub mask: u64,
    /// The left rotation that takes them to their position in the target word.
    pub rotation: u32,
}

impl BitMove {
    /// Adds the move from `source` to `target` to `moves`, as part of an existing one if possible.
    pub fn add_field(moves: &mut Vec<Self>, source: PackedField, target: PackedField) {
        let key @ (source_word, target_word, rotation) =
            (source.word_index, target.word_index, target.shift.wrapping_sub(source.shift) % 64);
        match moves.iter_mut().rfind(|m| (m.source_word, m.target_word, m.rotation) == key) {
            Some(existing) => existing.mask |= source.mask(),
            None if source.width == 0 => {}
            None => moves.push(Self { source_word, target_word, mask: source.mask(), rotation }),
        }
    }

    /// Returns the move of `field` to the least significant bits, which reads its code.
    pub fn from_field(field: PackedField) -> Self {
        let rotation = field.shift.wrapping_neg() % 64;
        Self { source_word: field.word_index, target_word: 0, mask: field.mask(), rotation }
    }

    /// Returns the moved bits of `state`.
    #[inline(always)]
    pub fn extract_bits(self, state: &[u64]) -> u64 {
        (state[self.source_word] & self.mask).rotate_left(self.rotation)
    }
}

/// Maps the code of one field through a table into another field.
struct FieldLookup {
    source: BitMove,
    target_shift: u32,
    codes: Arc<[u32]>,
}

#[derive(Default)]
struct WordRecipe {
    moves: Vec<BitMove>,
    lookups: Vec<FieldLookup>,
}

/// A [`StatePermutation`] on packed states, as the parts of each word of the image.
pub struct PackedMap(Vec<WordRecipe>);

impl PackedMap {
    pub fn new(layout: &StateEncoder, permutation: &StatePermutation) -> Self {
        let mut recipes: Vec<WordRecipe> =
            (0..layout.word_count()).map(|_| WordRecipe::default()).collect();
        for (index, image) in permutation.0.iter().enumerate() {
            let (source, target) =
                (layout.get_field(VarId::new(index)), layout.get_field(image.target));
            let WordRecipe { moves, lookups } = &mut recipes[target.word_index];
            match image.codes.clone() {
                Some(codes) => lookups.push(FieldLookup {
                    source: BitMove::from_field(source),
                    target_shift: target.shift,
                    codes,
                }),
                None => BitMove::add_field(moves, source, target),
            }
        }
        Self(recipes)
    }

    /// Writes the image of `state` to `image`.
    #[inline]
    pub fn map_state(&self, state: &[u64], image: &mut [u64]) {
        for (word, WordRecipe { moves, lookups }) in image.iter_mut().zip(&self.0) {
            let moved = moves.iter().fold(0, |bits, bit_move| bits | bit_move.extract_bits(state));
            *word =
                lookups.iter().fold(moved, |bits, FieldLookup { source, target_shift, codes }| {
                    bits | u64::from(codes[source.extract_bits(state) as usize]) << target_shift
                });
        }
    }
}
