//! The symmetry group of a query: the direct product of its factors.
//!
//! Invariant: each element is, in exactly one way, an element of the transversal followed by a
//! permutation of the positions within each cell.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::BigUint;
use stabcheck_model::Model;
use stabcheck_results::SymmetryOrder;

use crate::automorphism::{Automorphism, StatePermutation};
use crate::detect::slots::SlotTable;
use crate::factor::GroupFactor;
use crate::incidence::{VariableIncidence, compute_incidences};

/// A group of values up to this order is enumerated, which keeps the sort keys of processes exact.
const MAX_ENUMERATED_VALUE_ORDER: usize = 6;

/// A factor of a group element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Letter {
    /// The element of the transversal at this index.
    Coset(usize),
    /// The transposition of two positions of one cell, in ascending order.
    Swap(usize, usize),
}

/// A group of automorphisms of a model.
pub struct SymmetryGroup {
    order: SymmetryOrder,
    generators: Vec<Automorphism>,
    /// One element of each coset of the permutations of the cells. The first is the identity.
    transversal: Vec<Automorphism>,
    /// The points of all cells are numbered consecutively. These are the *positions* of each cell.
    cells: Vec<Range<usize>>,
    /// For each position, its transposition with each lower position.
    swaps: Vec<Vec<OnceLock<Box<Automorphism>>>>,
    incidences: Vec<VariableIncidence>,
}

impl SymmetryGroup {
    /// Creates the product of `factors`, which must rename disjoint slots. It omits the cosets of a
    /// factor if there would be more than `max_coset_count` in all.
    pub(crate) fn new(
        model: &Model,
        slots: &SlotTable,
        factors: Vec<GroupFactor>,
        max_coset_count: usize,
    ) -> Self {
        let identity = Automorphism::create_identity(model.variables.len(), model.actions.len());
        let (order, generators, cells, swaps, incidences) = Default::default();
        let mut group =
            Self { order, generators, transversal: vec![identity], cells, swaps, incidences };
        let mut positions = FxHashMap::default();
        for mut factor in factors {
            let max_coset_count = max_coset_count / group.transversal.len();
            if factor.count_cosets() > max_coset_count {
                factor.remove_generators();
            }
            let order = factor.compute_order();
            if factor.is_of_processes {
                group.order.process_count *= order;
            } else {
                let max_order = BigUint::from(MAX_ENUMERATED_VALUE_ORDER.min(max_coset_count));
                if !group.cells.is_empty() && order <= max_order {
                    factor.convert_cells_to_cosets();
                }
                group.order.value_count *= order;
            }
            group.generators.extend(factor.iter_generators().cloned());
            let transversal = group.transversal.into_iter();
            group.transversal =
                transversal.flat_map(|first| factor.build_transversal(first)).collect();
            let renamed_slots = factor.is_renamed.iter().positions(|&flag| flag == Some(true));
            let renamed_slots = renamed_slots.collect_vec();
            for cell in factor.cells {
                let range = group.swaps.len()..group.swaps.len() + cell.points.len();
                for (position, &point) in range.clone().zip(&cell.points) {
                    let atom = &factor.points[point as usize];
                    positions
                        .extend(renamed_slots.iter().map(|&slot| ((slot, atom.clone()), position)));
                    group.swaps.push(vec![OnceLock::new(); position]);
                }
                for (position, swap) in range.clone().zip(cell.adjacent_swaps) {
                    group.swaps[position + 1][position] = Box::new(swap).into();
                }
                group.cells.push(range);
            }
        }
        if !group.cells.is_empty() {
            group.incidences = compute_incidences(model, slots, &positions, &group.cells);
        }
        group
    }

    /// The orders of the groups of processes and of values.
    pub fn order(&self) -> &SymmetryOrder {
        &self.order
    }

    /// Returns the number of elements.
    pub fn count_elements(&self) -> BigUint {
        &self.order.process_count * &self.order.value_count
    }

    pub(crate) fn generators(&self) -> &[Automorphism] {
        &self.generators
    }

    pub(crate) fn transversal(&self) -> &[Automorphism] {
        &self.transversal
    }

    pub(crate) fn cells(&self) -> &[Range<usize>] {
        &self.cells
    }

    pub(crate) fn count_positions(&self) -> usize {
        self.swaps.len()
    }

    /// The positions that each variable refers to. It is empty if there is no cell.
    pub(crate) fn incidences(&self) -> &[VariableIncidence] {
        &self.incidences
    }

    /// Iterates over the transposition of each position with the next one of its cell.
    pub(crate) fn iter_adjacent_swaps(&self) -> impl Iterator<Item = &StatePermutation> {
        let pairs = self.cells.iter().flat_map(|cell| cell.clone().tuple_windows());
        pairs.map(|(low, high)| &self.get_automorphism(Letter::Swap(low, high)).states)
    }

    pub(crate) fn get_automorphism(&self, letter: Letter) -> &Automorphism {
        match letter {
            Letter::Coset(index) => &self.transversal[index],
            Letter::Swap(low, high) => self.swaps[high][low].get_or_init(|| {
                let outer = self.get_automorphism(Letter::Swap(high - 1, high));
                let inner = self.get_automorphism(Letter::Swap(low, high - 1));
                Box::new(outer.compose_with(inner).compose_with(outer))
            }),
        }
    }

    /// Returns the permutation that applies the letters of `word` in order.
    pub(crate) fn evaluate_word(&self, word: &[Letter]) -> StatePermutation {
        word.iter().fold(self.transversal[0].states.clone(), |product, &letter| {
            product.compose_with(&self.get_automorphism(letter).states)
        })
    }
}
