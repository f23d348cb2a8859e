//! The positions at which a model's declarations contain values that a symmetry may rename.
//!
//! A *slot* is one such position in all instances of a declaration: the owner, an index, the value,
//! or a field of its messages. The language does not say which slots hold process ids, so a
//! candidate symmetry is a renaming of values together with the set of slots to which it applies.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{Domain, Model, Value, VarId, Variable};

use super::terms::MAX_TABLE_SIZE;
use crate::automorphism::{StatePermutation, VariableImage};
use crate::hash::mix_hash;

/// A hash of the position of a slot. A collision merges two slots, which only loses candidates.
type SlotKey = u64;

#[derive(Default)]
pub struct Slot {
    /// The atoms that occur in the slot.
    pub values: BTreeSet<Value>,
    pub is_owner: bool,
    /// Whether it is an owner, an index or a selector, and not part of a value.
    pub is_in_address: bool,
}

/// A permutation of atoms, and the slots in which it renames them.
pub struct Renaming<'a> {
    /// The image of each atom that is not fixed.
    pub images: &'a FxHashMap<Value, Value>,
    /// For each slot, whether its atoms are renamed.
    pub is_renamed: &'a [bool],
}

/// The decoded values of one domain of one declaration.
struct DomainValues {
    domain: Domain,
    key: SlotKey,
    /// The value of each code. It is empty if there are more than [`MAX_TABLE_SIZE`].
    values: IndexSet<Value, FxBuildHasher>,
    slots: Vec<usize>,
}

struct VariableSlots {
    /// The slot and the value of each atom of the variable's owner, indices and selectors.
    address_atoms: Vec<(usize, Value)>,
    domain_index: usize,
}

pub struct SlotTable {
    slots: IndexMap<SlotKey, Slot, FxBuildHasher>,
    /// The declaration and the tuple of the owner, the indices and the selectors of each variable.
    addresses: Vec<(SlotKey, Value)>,
    variable_ids: FxHashMap<(SlotKey, Value), VarId>,
    variables: Vec<VariableSlots>,
    domains: Vec<DomainValues>,
}

impl SlotTable {
    pub fn new(model: &Model, budget: &Budget) -> EngineResult<Self> {
        let addresses = model.variables.iter().map(compute_address).collect_vec();
        let variable_ids = addresses.iter().cloned().zip(model.variable_ids()).collect();
        let (slots, variables, domains) = Default::default();
        let mut table = Self { slots, addresses, variable_ids, variables, domains };
        let mut domains_by_key = FxHashMap::<_, Vec<usize>>::default();
        for (index, variable) in model.variables.iter().enumerate() {
            let (key, address) = table.addresses[index].clone();
            let mut address_atoms = Vec::new();
            table.register_atoms(&address, key, |slot, atom| {
                address_atoms.push((slot, atom.clone()))
            });
            address_atoms.iter().for_each(|&(slot, _)| table.slots[slot].is_in_address = true);
            if variable.owner.is_some() {
                table.slots[address_atoms[0].0].is_owner = true;
            }
            let known_domains = domains_by_key.entry(key).or_default();
            let is_same = |&index: &usize| table.domains[index].domain == variable.domain;
            let domain_index = match known_domains.iter().copied().rfind(is_same) {
                Some(known) => known,
                None => {
                    budget.check()?;
                    known_domains.push(table.domains.len());
                    table.register_domain(&variable.domain, mix_hash(key, u64::MAX))
                }
            };
            table.variables.push(VariableSlots { address_atoms, domain_index });
        }
        Ok(table)
    }

    /// Adds the atoms of `value` to their slots, and calls `visit` with each. Returns `value` in
    /// the normal form of [`map_atoms`].
    fn register_atoms(
        &mut self,
        value: &Value,
        key: SlotKey,
        mut visit: impl FnMut(usize, &Value),
    ) -> Value {
        map_atoms(value, key, &mut |key, atom| {
            let entry = self.slots.entry(key);
            visit(entry.index(), atom);
            entry.or_default().values.insert(atom.clone());
            atom.clone()
        })
    }

    fn register_domain(&mut self, domain: &Domain, key: SlotKey) -> usize {
        let (mut values, mut slots) = (IndexSet::default(), BTreeSet::new());
        if domain.size() <= MAX_TABLE_SIZE {
            for value in domain.iter_values() {
                values.insert(self.register_atoms(&value, key, |slot, _| _ = slots.insert(slot)));
            }
        }
        let slots = slots.into_iter().collect();
        self.domains.push(DomainValues { domain: domain.clone(), key, values, slots });
        self.domains.len() - 1
    }

    pub fn iter_slots(&self) -> impl ExactSizeIterator<Item = &Slot> {
        self.slots.values()
    }

    /// Returns the slots of the addresses and the values of `variables`, in ascending order.
    pub fn collect_slots(&self, variables: impl IntoIterator<Item = VarId>) -> Vec<usize> {
        let slots = variables.into_iter().flat_map(|variable| {
            let VariableSlots { address_atoms, domain_index } = &self.variables[variable.index()];
            address_atoms.iter().map(|atom| &atom.0).chain(&self.domains[*domain_index].slots)
        });
        slots.copied().sorted_unstable().dedup().collect()
    }

    /// Returns the slot and the value of each atom in the address of `variable`.
    pub fn get_address_atoms(&self, variable: VarId) -> &[(usize, Value)] {
        &self.variables[variable.index()].address_atoms
    }

    /// Returns the slots in the values of `variable`.
    pub fn get_value_slots(&self, variable: VarId) -> &[usize] {
        &self.domains[self.variables[variable.index()].domain_index].slots
    }

    /// Returns the value of `code` in `variable`, with each atom replaced by `map_atom`, which also
    /// gets the atom's slot. `variable` must have [value slots](Self::get_value_slots).
    pub fn map_value(
        &self,
        variable: VarId,
        code: usize,
        map_atom: impl FnMut(usize, &Value) -> Value,
    ) -> Value {
        let domain = &self.domains[self.variables[variable.index()].domain_index];
        self.map_slots(&domain.values[code], domain.key, map_atom)
    }

    fn map_slots(
        &self,
        value: &Value,
        key: SlotKey,
        mut map_atom: impl FnMut(usize, &Value) -> Value,
    ) -> Value {
        map_atoms(value, key, &mut |key, atom| {
            map_atom(self.slots.get_index_of(&key).expect("every slot is registered"), atom)
        })
    }

    /// Returns the total domain size of the variables whose values have slots.
    pub fn count_renamable_codes(&self) -> usize {
        self.variables.iter().map(|variable| self.domains[variable.domain_index].values.len()).sum()
    }

    /// Estimates the work of [`Self::build_permutation`] for the slots that are flagged in
    /// `is_renamed`, in the units of the prover.
    pub fn estimate_work(&self, is_renamed: &[bool]) -> usize {
        let domains =
            self.domains.iter().filter(|domain| domain.slots.iter().any(|&slot| is_renamed[slot]));
        let code_work: usize =
            domains.map(|domain| 2 * domain.values.len() * domain.slots.len()).sum();
        self.slots.len() + 2 * self.variables.len() + code_work
    }

    /// Returns the permutation of states that `renaming` induces. The error is a variable that has
    /// no image, or whose values are not mapped onto those of its image.
    pub fn build_permutation(&self, renaming: &Renaming) -> Result<StatePermutation, VarId> {
        let get_image = |slot: usize, atom: &Value| {
            renaming.is_renamed[slot].then(|| renaming.images.get(atom))?
        };
        let rename_atom = |slot, atom: &Value| get_image(slot, atom).unwrap_or(atom).clone();
        let (mut code_maps, mut is_target) =
            (FxHashMap::default(), vec![false; self.variables.len()]);
        let mut map_variable = |variable: VarId| {
            let VariableSlots { address_atoms, domain_index } = &self.variables[variable.index()];
            let mut target = variable;
            if address_atoms.iter().any(|(slot, atom)| get_image(*slot, atom).is_some()) {
                let (key, address) = &self.addresses[variable.index()];
                target =
                    *self.variable_ids.get(&(*key, self.map_slots(address, *key, rename_atom)))?;
            }
            if std::mem::replace(&mut is_target[target.index()], true) {
                return None;
            }
            let domain_indices = [*domain_index, self.variables[target.index()].domain_index];
            let [source, destination] = domain_indices.map(|index| &self.domains[index]);
            if !source.slots.iter().any(|&slot| renaming.is_renamed[slot]) {
                let is_same_domain = domain_indices[0] == domain_indices[1];
                return is_same_domain.then_some(VariableImage { target, codes: None });
            }
            let codes = code_maps.entry(domain_indices).or_insert_with(|| {
                let codes = source.values.iter().map(|value| {
                    let image = self.map_slots(value, source.key, rename_atom);
                    destination.values.get_index_of(&image).map(|code| code as u32)
                });
                let codes = codes.collect::<Option<Vec<_>>>()?;
                let sizes = [source.domain.size(), destination.domain.size()];
                (sizes == [codes.len() as u32; 2])
                    .then(|| VariableImage::new(target, codes.into()).codes)
            });
            Some(VariableImage { target, codes: codes.clone()? })
        };
        let variables = (0..self.variables.len()).map(VarId::new);
        variables.map(|id| map_variable(id).ok_or(id)).try_collect().map(StatePermutation)
    }
}

/// Returns a hash of the declaration of `variable`, and the tuple of its owner, its indices and the
/// values in the brackets of its component's path.
fn compute_address(variable: &Variable) -> (SlotKey, Value) {
    let owner = variable.owner.map(|owner| Value::Int(owner.0.into()));
    let mut coordinates = owner.into_iter().chain(variable.indices.iter().cloned()).collect_vec();
    let path = variable.component.as_ref().map_or("", |component| &component.path);
    let (mut field_names, mut selector_start, mut depth) = (String::new(), 0, 0);
    for (offset, character) in path.char_indices() {
        match (character, depth) {
            ('[', 0) => selector_start = offset + 1,
            (']', 1) => coordinates.extend(Value::parse_literal(&path[selector_start..offset])),
            (_, 0) => field_names.push(character),
            _ => {}
        }
        depth += i32::from(character == '[') - i32::from(character == ']');
    }
    let declaration = (&variable.name, variable.owner.is_some(), coordinates.len(), field_names);
    (FxBuildHasher.hash_one(declaration), Value::Tuple(coordinates))
}

/// Replaces each atom of `value` with the result of `map_atom`, and sorts unordered collections.
/// `key` identifies the position of `value`.
fn map_atoms(
    value: &Value,
    key: SlotKey,
    map_atom: &mut impl FnMut(SlotKey, &Value) -> Value,
) -> Value {
    let mut map_part = |part: &Value, name: &str, index: usize| {
        map_atoms(part, mix_hash(key, FxBuildHasher.hash_one((name, index))), map_atom)
    };
    let mut map_fields = |name: &str, fields: &[(std::sync::Arc<str>, Value)]| {
        let fields = fields.iter().enumerate();
        fields.map(|(index, (field, part))| (field.clone(), map_part(part, name, index))).collect()
    };
    match value {
        Value::Message { kind, fields } => {
            Value::Message { kind: kind.clone(), fields: map_fields(kind, fields) }
        }
        Value::Record { name, fields } => {
            Value::Record { name: name.clone(), fields: map_fields(name, fields) }
        }
        Value::Tuple(parts) => Value::Tuple(
            parts.iter().enumerate().map(|(index, part)| map_part(part, "", index)).collect(),
        ),
        Value::Sequence(parts) => {
            Value::Sequence(parts.iter().map(|part| map_part(part, "", 0)).collect())
        }
        Value::Set(parts) | Value::Bag(parts) => {
            Value::Bag(parts.iter().map(|part| map_part(part, "", 0)).sorted().collect())
        }
        Value::Array(entries) => {
            let entries =
                entries.iter().map(|(key, part)| (map_part(key, "", 0), map_part(part, "", 1)));
            Value::Array(entries.sorted().collect())
        }
        Value::Nil => Value::Nil,
        Value::Bool(_) | Value::Int(_) | Value::Symbol(_) => map_atom(key, value),
    }
}
