//! Variables that belong to no position and point to at most one, such as the owner of a lock.
//!
//! Such a variable is one more bit in the key of each position: whether it points there.

use stabcheck_model::{PackedField, StateEncoder, VarId};

use super::packed_map::BitMove;
use crate::group::{Letter, SymmetryGroup};

/// The maximum domain size of a pointer, whose table has that many entries for each position.
const MAX_POINTER_SIZE: usize = 512;

pub struct Pointer {
    field: PackedField,
    read_move: BitMove,
    /// For each code, the position that it points to, if any.
    targets: Vec<Option<usize>>,
    /// For each code with a target and each position of its cell, the like code that points there.
    redirected_codes: Vec<Vec<u32>>,
}

impl Pointer {
    /// Returns `None` unless `variable` is a pointer.
    pub fn new(layout: &StateEncoder, group: &SymmetryGroup, variable: VarId) -> Option<Self> {
        let incidence = &group.incidences()[variable.index()];
        let is_pointer = incidence.address.is_empty()
            && incidence.has_value_references()
            && incidence.values.len() <= MAX_POINTER_SIZE
            && incidence.values.iter().all(|value| value.references.len() <= 1);
        if !is_pointer {
            return None;
        }
        let targets = incidence.values.iter().map(|value| Some(value.references.first()?.position));
        let targets = Vec::from_iter(targets);
        let swap_code = |code, low| {
            group.get_automorphism(Letter::Swap(low, low + 1)).states[variable].map_code(code)
        };
        let redirect_code = |(code, target): (u32, &Option<usize>)| {
            let Some(target) = *target else { return Vec::new() };
            let cell = group.cells().iter().find(|cell| cell.contains(&target));
            let cell = cell.expect("every position is in a cell");
            let mut codes = vec![code; cell.end];
            (target..cell.end - 1).for_each(|low| codes[low + 1] = swap_code(codes[low], low));
            (cell.start..target).rev().for_each(|low| codes[low] = swap_code(codes[low + 1], low));
            codes
        };
        let (field, redirected_codes) =
            (layout.get_field(variable), (0..).zip(&targets).map(redirect_code).collect());
        Some(Self { field, read_move: BitMove::from_field(field), targets, redirected_codes })
    }

    #[inline]
    pub fn read_target(&self, state: &[u64]) -> Option<usize> {
        self.targets[self.read_move.extract_bits(state) as usize]
    }

    /// Makes the pointer point to `position`, which must be in the cell of its target in `state`.
    #[inline]
    pub fn write_target(&self, state: &mut [u64], position: usize) {
        let code = self.redirected_codes[self.read_move.extract_bits(state) as usize][position];
        self.field.write_code(state, code);
    }
}
