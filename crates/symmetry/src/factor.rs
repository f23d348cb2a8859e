//! A group of permutations of one type: the processes, or the values of some slots.
//!
//! The group is stored as *cells*, whose points can be permuted freely, and one element for each
//! coset of those permutations. A complete graph has one cell and one coset. A ring has no cell,
//! and a coset for each rotation and reflection.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use stabcheck_engine::BigUint;
use stabcheck_model::Value;

use crate::automorphism::{Automorphism, compose_permutations};

/// The maximum number of cosets. Each costs time for every successor.
pub const MAX_COSET_COUNT: usize = 512;

/// Points of which every permutation is a symmetry.
pub struct Cell {
    pub points: Vec<u32>,
    /// The transposition of each point with the next.
    pub adjacent_swaps: Vec<Automorphism>,
}

impl Cell {
    pub fn get_last_point(&self) -> u32 {
        self.points[self.points.len() - 1]
    }
}

/// A representative of a coset, as an earlier one followed by a generator.
struct Coset {
    permutation: Vec<u32>,
    parent_index: usize,
    generator_index: usize,
}

/// The cosets, each under the cell of the image of each point. The first is that of the identity.
type CosetTable = IndexMap<Vec<u32>, Coset, FxBuildHasher>;

pub struct GroupFactor {
    /// The atom of each point.
    pub points: Vec<Value>,
    pub is_of_processes: bool,
    /// For each slot, whether the group renames it, or `None` if it moves none of its atoms.
    pub is_renamed: Vec<Option<bool>>,
    pub cells: Vec<Cell>,
    /// The generators besides the cells, each with its permutation of the points.
    generators: Vec<(Vec<u32>, Automorphism)>,
    /// The cosets, if there are `generators`.
    cosets: CosetTable,
}

impl GroupFactor {
    /// Creates the trivial group.
    pub fn new(points: Vec<Value>, is_of_processes: bool, slot_count: usize) -> Self {
        let (cells, generators, cosets) = Default::default();
        let is_renamed = vec![None; slot_count];
        Self { points, is_of_processes, is_renamed, cells, generators, cosets }
    }

    pub fn is_trivial(&self) -> bool {
        self.cells.is_empty() && self.generators.is_empty()
    }

    pub fn renames_slot(&self, slot: usize) -> bool {
        self.is_renamed[slot] == Some(true)
    }

    pub fn count_cosets(&self) -> usize {
        self.cosets.len().max(1)
    }

    pub fn compute_order(&self) -> BigUint {
        let factors = self.cells.iter().flat_map(|cell| 2..=cell.points.len());
        factors.chain([self.count_cosets()]).map(BigUint::from).product()
    }

    pub fn iter_generators(&self) -> impl Iterator<Item = &Automorphism> {
        let swaps = self.cells.iter().flat_map(|cell| &cell.adjacent_swaps);
        swaps.chain(self.generators.iter().map(|(_, automorphism)| automorphism))
    }

    pub fn create_transposition(&self, a: u32, b: u32) -> Vec<u32> {
        let mut permutation = (0..self.points.len() as u32).collect_vec();
        permutation.swap(a as usize, b as usize);
        permutation
    }

    /// Returns, for each point, the first point of its cell, or itself.
    fn compute_cell_labels(&self) -> Vec<u32> {
        let mut labels = (0..self.points.len() as u32).collect_vec();
        for Cell { points, .. } in &self.cells {
            points.iter().for_each(|&point| labels[point as usize] = points[0]);
        }
        labels
    }

    /// Whether `permutation` is not in the group and maps each cell onto a cell.
    pub fn is_new_generator(&self, permutation: &[u32]) -> bool {
        let labels = self.compute_cell_labels();
        let key = compose_permutations(permutation, &labels);
        key != labels
            && !self.cosets.contains_key(&key)
            && (self.cells.iter())
                .all(|cell| cell.points.iter().map(|&point| key[point as usize]).all_equal())
    }

    /// Adds a [new generator](Self::is_new_generator), unless there would be too many cosets.
    pub fn add_generator(&mut self, permutation: Vec<u32>, automorphism: Automorphism) {
        self.generators.push((permutation, automorphism));
        match self.enumerate_cosets() {
            Some(cosets) => self.cosets = cosets,
            None => _ = self.generators.pop(),
        }
    }

    /// Keeps only the cells.
    pub fn remove_generators(&mut self) {
        self.generators.clear();
        self.cosets.clear();
    }

    /// Replaces the cells by cosets. The order of the group must be at most [`MAX_COSET_COUNT`].
    pub fn convert_cells_to_cosets(&mut self) {
        for Cell { points, adjacent_swaps } in std::mem::take(&mut self.cells) {
            for ((&a, &b), swap) in points.iter().tuple_windows().zip(adjacent_swaps) {
                self.generators.push((self.create_transposition(a, b), swap));
            }
        }
        self.cosets = self.enumerate_cosets().expect("the order is at most `MAX_COSET_COUNT`");
    }

    fn enumerate_cosets(&self) -> Option<CosetTable> {
        let labels = self.compute_cell_labels();
        let permutation = (0..self.points.len() as u32).collect();
        let identity = Coset { permutation, parent_index: 0, generator_index: 0 };
        let (mut cosets, mut parent_index) =
            (CosetTable::from_iter([(labels.clone(), identity)]), 0);
        while parent_index < cosets.len() {
            for (generator_index, (generator, _)) in self.generators.iter().enumerate() {
                let permutation =
                    compose_permutations(&cosets[parent_index].permutation, generator);
                let entry = cosets.entry(compose_permutations(&permutation, &labels));
                entry.or_insert(Coset { permutation, parent_index, generator_index });
            }
            parent_index += 1;
            if cosets.len() > MAX_COSET_COUNT {
                return None;
            }
        }
        Some(cosets)
    }

    /// Returns `first` followed by each coset's representative, starting with `first` itself.
    pub fn build_transversal(&self, first: Automorphism) -> Vec<Automorphism> {
        let mut transversal = vec![first];
        for coset in self.cosets.values().skip(1) {
            let generator = &self.generators[coset.generator_index].1;
            transversal.push(transversal[coset.parent_index].compose_with(generator));
        }
        transversal
    }
}
