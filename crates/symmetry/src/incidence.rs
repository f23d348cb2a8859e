//! The positions of cells that each variable refers to, by its address and by its value.
//!
//! Invariant: a permutation of the cells changes only the positions here, and no hash.

use std::hash::BuildHasher;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stabcheck_model::{Model, Value, VarId};

use crate::detect::slots::SlotTable;
use crate::hash::mix_hash;

/// One occurrence of a position.
#[derive(Clone, Copy)]
pub struct Reference {
    pub position: usize,
    /// A hash of the slot in which it occurs.
    pub role: u64,
}

/// The value of one code.
#[derive(Clone)]
pub struct ValueIncidence {
    /// A hash of the value in which each position is replaced by its cell.
    pub shape: u64,
    pub references: Vec<Reference>,
}

#[derive(Clone)]
pub struct VariableIncidence {
    /// The positions in the owner and the indices.
    pub address: Vec<Reference>,
    /// The value of each code. It is empty if no cell is renamed in the values.
    pub values: Vec<ValueIncidence>,
}

impl VariableIncidence {
    pub fn has_value_references(&self) -> bool {
        self.values.iter().any(|value| !value.references.is_empty())
    }
}

/// Computes the incidence of each variable. `positions` has the position of each pair of a slot
/// and an atom that is in one of `cells`.
pub fn compute_incidences(
    model: &Model,
    slots: &SlotTable,
    positions: &FxHashMap<(usize, Value), usize>,
    cells: &[Range<usize>],
) -> Vec<VariableIncidence> {
    let renamed_slots = positions.keys().map(|key| key.0).sorted_unstable().dedup().collect_vec();
    let find_reference = |slot: usize, atom: &Value| {
        let &position = positions.get(&(slot, atom.clone()))?;
        Some(Reference { position, role: mix_hash(0, slot as u64) })
    };
    let compute_incidence = |variable: VarId| {
        let atoms = slots.get_address_atoms(variable).iter();
        let address = atoms.filter_map(|(slot, atom)| find_reference(*slot, atom)).collect_vec();
        let compute_value = |code| {
            let mut references = Vec::new();
            let shape = slots.map_value(variable, code, |slot, atom| {
                let Some(Reference { position, role }) = find_reference(slot, atom) else {
                    return atom.clone();
                };
                let is_in_address = address.iter().any(|other| other.position == position);
                references.push(Reference { position, role: mix_hash(role, is_in_address.into()) });
                Value::Int(i64::MIN + cells.partition_point(|cell| cell.end <= position) as i64)
            });
            ValueIncidence { shape: FxBuildHasher.hash_one(shape), references }
        };
        let is_renamed =
            slots.get_value_slots(variable).iter().any(|slot| renamed_slots.contains(slot));
        let code_count = if is_renamed { model.get_domain_size(variable) as usize } else { 0 };
        let values = (0..code_count).map(compute_value).collect();
        VariableIncidence { address, values }
    };
    model.variable_ids().map(compute_incidence).collect()
}
