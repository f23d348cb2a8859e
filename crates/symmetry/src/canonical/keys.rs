//! The sort keys of the positions of cells.
//!
//! Invariant: a permutation of the cells that is applied to a state permutes its keys likewise.

use itertools::Itertools;
use stabcheck_model::{Expr, Model, PackedField, StateEncoder, VarId};

use super::packed_map::BitMove;
use super::pointer::Pointer;
use crate::group::{Letter, SymmetryGroup};
use crate::hash::mix_hash;
use crate::incidence::{Reference, VariableIncidence};

/// The number of variables of a key that [`SortKeys::build_constraint`] compares.
const MAX_CONSTRAINED_VARIABLES: usize = 8;

/// The maximum number of pointers in a key. Further ones are shared variables.
const MAX_POINTER_COUNT: usize = 16;

/// A variable that refers to some position, and is not part of a local key.
struct SharedVariable {
    field: BitMove,
    /// A hash of the variable's orbit under the permutations of the cells.
    orbit_hash: u64,
    incidence: VariableIncidence,
}

/// The *local key* of a position is the concatenation of up to 64 bits of the variables that refer
/// to it alone. Its least significant bits tell which of the [`Pointer`]s point to it.
pub struct SortKeys {
    /// For each position, the variables of its local key, with the most significant first.
    local_variables: Vec<Vec<VarId>>,
    /// For each position, the moves from a state to its local key.
    local_moves: Vec<Vec<BitMove>>,
    pointers: Vec<Pointer>,
    shared_variables: Vec<SharedVariable>,
}

impl SortKeys {
    pub fn new(model: &Model, layout: &StateEncoder, group: &SymmetryGroup) -> Self {
        let (orbits, incidences) = (compute_variable_orbits(model, group), group.incidences());
        let mut has_mapped_codes = vec![false; orbits.len()];
        for (image, &orbit) in
            group.iter_adjacent_swaps().flat_map(|swap| swap.0.iter().zip(&orbits))
        {
            has_mapped_codes[orbit] |= image.codes.is_some();
        }
        let variables = model.variable_ids().take(incidences.len());
        let variables = variables.filter(|&variable| model.get_domain_size(variable) > 1);
        let pointers =
            variables.clone().filter_map(|id| Some((id, Pointer::new(layout, group, id)?)));
        let (pointer_variables, pointers): (Vec<_>, Vec<_>) =
            pointers.take(MAX_POINTER_COUNT).unzip();
        let pointer_bit_count = pointers.len() as u32;
        let mut local_variables: Vec<Vec<VarId>> = Vec::new();
        for cell in group.cells() {
            let mut bit_count = pointer_bit_count;
            let first_key = variables.clone().filter(|&variable| {
                let (incidence, width) =
                    (&incidences[variable.index()], layout.get_field(variable).width);
                let is_local =
                    incidence.address.iter().map(|r| r.position).dedup().eq([cell.start])
                        && !incidence.has_value_references()
                        && !has_mapped_codes[orbits[variable.index()]]
                        && bit_count + width <= u64::BITS;
                bit_count += if is_local { width } else { 0 };
                is_local
            });
            local_variables.push(first_key.collect());
            for (low, high) in cell.clone().tuple_windows() {
                let swap = &group.get_automorphism(Letter::Swap(low, high)).states;
                local_variables
                    .push(local_variables[low].iter().map(|&id| swap[id].target).collect());
            }
        }
        let mut is_local = vec![false; orbits.len()];
        local_variables
            .iter()
            .flatten()
            .chain(&pointer_variables)
            .for_each(|variable| is_local[variable.index()] = true);
        let shared_variables = variables.filter_map(|variable| {
            let incidence = &incidences[variable.index()];
            let is_shared = !is_local[variable.index()]
                && (!incidence.address.is_empty() || incidence.has_value_references());
            is_shared.then(|| SharedVariable {
                field: BitMove::from_field(layout.get_field(variable)),
                orbit_hash: mix_hash(0, orbits[variable.index()] as u64),
                incidence: incidence.clone(),
            })
        });
        let local_moves =
            local_variables.iter().map(|key| compile_key(layout, key, pointer_bit_count)).collect();
        Self {
            shared_variables: shared_variables.collect(),
            local_moves,
            local_variables,
            pointers,
        }
    }

    /// Whether the local keys are all that a permutation of the cells changes.
    #[inline]
    pub fn are_local_keys_complete(&self) -> bool {
        self.shared_variables.is_empty()
    }

    #[inline]
    pub fn read_local_keys(&self, state: &[u64], keys: &mut [u64]) {
        for (key, moves) in keys.iter_mut().zip(&self.local_moves) {
            *key = moves.iter().fold(0, |bits, bit_move| bits | bit_move.extract_bits(state));
        }
        for (bit, pointer) in self.pointers.iter().enumerate() {
            if let Some(position) = pointer.read_target(state) {
                keys[position] |= 1 << bit;
            }
        }
    }

    /// Sets in `mask` the bits of a state that are in the local key of `position`, except pointers.
    #[inline]
    pub fn add_local_mask(&self, mask: &mut [u64], position: usize) {
        self.local_moves[position]
            .iter()
            .for_each(|bit_move| mask[bit_move.source_word] |= bit_move.mask);
    }

    #[inline]
    pub fn write_local_key(&self, state: &mut [u64], position: usize, key: u64) {
        for &BitMove { source_word, mask, rotation, .. } in &self.local_moves[position] {
            state[source_word] = state[source_word] & !mask | key.rotate_right(rotation) & mask;
        }
        for (bit, pointer) in self.pointers.iter().enumerate() {
            if key >> bit & 1 == 1 {
                pointer.write_target(state, position);
            }
        }
    }

    /// Sets the key of each position to a hash of the shared variables that refer to it, with the
    /// `colours` of the other positions in them. This is one round of colour refinement.
    pub fn compute_refined_keys(&self, state: &[u64], colours: &[usize], keys: &mut [u64]) {
        keys.fill(0);
        for SharedVariable { field, orbit_hash, incidence } in &self.shared_variables {
            let code = field.extract_bits(state);
            let (shape, value_references): (u64, &[Reference]) =
                match incidence.values.get(code as usize) {
                    Some(value) => (value.shape, &value.references),
                    None if code == 0 => continue,
                    None => (code, &[]),
                };
            let references = || incidence.address.iter().chain(value_references);
            let hash = references().fold(orbit_hash ^ shape, |hash, reference| {
                hash.wrapping_add(mix_hash(reference.role, colours[reference.position] as u64))
            });
            references().for_each(|&Reference { position, role }| {
                keys[position] = keys[position].wrapping_add(mix_hash(hash, role));
            });
        }
    }

    /// Returns a predicate that holds wherever the local keys of each cell of `group` are sorted.
    pub fn build_constraint(&self, model: &Model, group: &SymmetryGroup) -> Expr {
        let mut conjuncts = Vec::new();
        for (low, high) in group.cells().iter().flat_map(|cell| cell.clone().tuple_windows()) {
            let pairs = self.local_variables[low].iter().zip(&self.local_variables[high]);
            let mut is_prefix_equal = Expr::from_bool(true);
            for (&a, &b) in pairs.take(MAX_CONSTRAINED_VARIABLES) {
                let [a, b] = [a, b].map(|variable| model.build_variable_expr(variable));
                conjuncts.push(is_prefix_equal.implies(&b.less_than(&a).not()));
                is_prefix_equal = is_prefix_equal.and(&a.equals(&b));
            }
        }
        Expr::all(conjuncts)
    }
}

/// Returns the moves that concatenate `variables` into one word, from bit `shift` up.
fn compile_key(layout: &StateEncoder, variables: &[VarId], mut shift: u32) -> Vec<BitMove> {
    let mut moves = Vec::new();
    for source in variables.iter().rev().map(|&variable| layout.get_field(variable)) {
        BitMove::add_field(&mut moves, source, PackedField { word_index: 0, shift, ..source });
        shift += source.width;
    }
    moves
}

/// Returns, for each variable, the index of the first one in its orbit under the cells of `group`.
fn compute_variable_orbits(model: &Model, group: &SymmetryGroup) -> Vec<usize> {
    let mut orbits = vec![usize::MAX; model.variables.len()];
    for first in model.variable_ids() {
        let mut pending = vec![first];
        while let Some(variable) = pending.pop() {
            if orbits[variable.index()] == usize::MAX {
                orbits[variable.index()] = first.index();
                pending.extend(group.iter_adjacent_swaps().map(|swap| swap[variable].target));
            }
        }
    }
    orbits
}
