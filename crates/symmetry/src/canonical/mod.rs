//! Maps each packed state to the representative of its orbit.
//!
//! Invariant: two states have the same representative if and only if they are in the same orbit. The
//! representative need not be the minimum of the orbit.

mod cells;
mod keys;
mod packed_map;
mod pivot;
mod pointer;

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use stabcheck_explicit::packed::compare_states;
use stabcheck_explicit::unroll_words;
use stabcheck_model::{Expr, Model, StateEncoder};

use crate::automorphism::StatePermutation;
use crate::group::{Letter, SymmetryGroup};
use cells::CellSorter;
pub use cells::Labeling;
use keys::SortKeys;
pub use packed_map::PackedMap;
use pivot::Pivot;

/// A group, compiled for one layout.
struct CompiledGroup {
    group: SymmetryGroup,
    layout: StateEncoder,
    transversal: Vec<PackedMap>,
    /// For each position, its transposition with each lower position.
    swaps: Vec<Vec<OnceLock<PackedMap>>>,
    keys: SortKeys,
    pivot: Option<Pivot>,
}

impl CompiledGroup {
    #[inline]
    fn get_swap(&self, low: usize, high: usize) -> &PackedMap {
        self.swaps[high][low].get_or_init(|| {
            PackedMap::new(
                &self.layout,
                &self.group.get_automorphism(Letter::Swap(low, high)).states,
            )
        })
    }
}

/// Computes representatives. Each thread needs its own clone, which is cheap.
#[derive(Clone)]
pub struct Canonicalizer {
    compiled: Arc<CompiledGroup>,
    sorter: CellSorter,
    /// The indices of the elements of the transversal that may give the current representative.
    elements: Vec<usize>,
    best: Labeling,
    candidate: Labeling,
}

impl Canonicalizer {
    /// Compiles `group`, a group of `model`, for the states of `layout`.
    pub fn new(model: &Model, layout: &StateEncoder, group: SymmetryGroup) -> Self {
        let transversal = group.transversal().iter();
        let positions = 0..group.count_positions();
        let compiled = CompiledGroup {
            layout: layout.clone(),
            transversal: transversal
                .map(|element| PackedMap::new(layout, &element.states))
                .collect(),
            swaps: positions.map(|high| (0..high).map(|_| OnceLock::new()).collect()).collect(),
            keys: SortKeys::new(model, layout, &group),
            pivot: group.cells().is_empty().then(|| Pivot::select(model, layout, &group)).flatten(),
            group,
        };
        let mut best = Labeling::default();
        best.state.resize(layout.word_count(), 0);
        Self {
            sorter: CellSorter::new(compiled.swaps.len(), layout.word_count()),
            elements: (0..compiled.transversal.len()).collect(),
            candidate: best.clone(),
            best,
            compiled: Arc::new(compiled),
        }
    }

    /// The group.
    pub fn group(&self) -> &SymmetryGroup {
        &self.compiled.group
    }

    /// Returns a predicate that holds in every representative, and in few other states.
    pub fn build_constraint(&self, model: &Model) -> Expr {
        let CompiledGroup { group, keys, pivot, .. } = &*self.compiled;
        match pivot {
            Some(pivot) => pivot.build_constraint(model),
            None => keys.build_constraint(model, group),
        }
    }

    /// Whether processes are told apart by variables that [`Self::build_constraint`] ignores.
    pub(crate) fn has_shared_variables(&self) -> bool {
        !self.compiled.keys.are_local_keys_complete()
    }

    /// Returns two masks for each of the packed `representatives`. A step that changes a bit of the
    /// first and none of the second is redundant: another step leads to the same orbit.
    ///
    /// Equal complete keys belong to interchangeable positions. The second mask has the last
    /// position of each such run, and the first mask has the others.
    pub(crate) fn compute_twin_masks(&self, representatives: &[u64]) -> Vec<u64> {
        let CompiledGroup { group, layout, keys, .. } = &*self.compiled;
        let (words, mut masks) = (layout.word_count(), vec![0; 2 * representatives.len()]);
        if !keys.are_local_keys_complete() || group.cells().is_empty() {
            return masks;
        }
        let mut state_keys = vec![0; group.count_positions()];
        for (state, masks) in
            representatives.chunks_exact(words).zip(masks.chunks_exact_mut(2 * words))
        {
            keys.read_local_keys(state, &mut state_keys);
            let (other_mask, last_mask) = masks.split_at_mut(words);
            for cell in group.cells() {
                let mut end = cell.start;
                for run in state_keys[cell.clone()].chunk_by(u64::eq) {
                    end += run.len();
                    if run.len() > 1 {
                        (end - run.len()..end - 1)
                            .for_each(|position| keys.add_local_mask(other_mask, position));
                        keys.add_local_mask(last_mask, end - 1);
                    }
                }
            }
        }
        masks
    }

    /// Replaces each of the packed `states` by its representative.
    pub fn canonicalize_states(&mut self, states: &mut [u64]) {
        let words = self.compiled.layout.word_count();
        unroll_words!(words, {
            for state in states.chunks_exact_mut(words) {
                if self.compiled.keys.are_local_keys_complete() {
                    self.minimize_sorted_images(state);
                } else {
                    let representative = &self.compute_labeling(state).state[..words];
                    state.copy_from_slice(representative);
                }
            }
        });
    }

    /// The fast path for complete local keys, which builds no word.
    #[inline(always)]
    fn minimize_sorted_images(&mut self, state: &mut [u64]) {
        self.select_elements(state);
        let (compiled, words) = (&*self.compiled, state.len());
        let (best, image) = (&mut self.best.state[..words], &mut self.candidate.state[..words]);
        for (rank, &index) in self.elements.iter().enumerate() {
            match index {
                0 => image.copy_from_slice(state),
                _ => compiled.transversal[index].map_state(state, image),
            }
            self.sorter.sort_local_keys(compiled, image);
            if rank == 0 || compare_states(image, best).is_lt() {
                best.copy_from_slice(image);
            }
        }
        state.copy_from_slice(best);
    }

    #[inline(always)]
    fn select_elements(&mut self, state: &[u64]) {
        if let Some(pivot) = &self.compiled.pivot {
            self.elements.clear();
            pivot.collect_elements(state, &mut self.elements);
        }
    }

    /// Returns the representative of `state`, an element that gives it, and the stabilizer's order.
    pub(crate) fn compute_labeling(&mut self, state: &[u64]) -> &Labeling {
        self.select_elements(state);
        let Self { compiled, sorter, elements, best, candidate } = self;
        let mut best_count = 0;
        for &index in &*elements {
            candidate.word.clear();
            candidate.stabilizer_factors.clear();
            if index == 0 {
                candidate.state.copy_from_slice(state);
            } else {
                compiled.transversal[index].map_state(state, &mut candidate.state);
                candidate.word.push(Letter::Coset(index));
            }
            sorter.sort_cells(compiled, candidate);
            sorter.keep_minimum(best, &mut best_count, candidate, 1);
        }
        if best_count > 1 {
            best.stabilizer_factors.push(best_count);
        }
        best
    }

    /// Returns generators of the stabilizer of `state`.
    pub(crate) fn compute_stabilizer(&mut self, state: &[u64]) -> Vec<StatePermutation> {
        self.sorter.equivalences = Some(Vec::new());
        self.compute_labeling(state);
        let (compiled, sorter) = (&*self.compiled, &mut self.sorter);
        let group = &compiled.group;
        let equivalences = sorter.equivalences.take().into_iter().flatten();
        let mut generators = equivalences
            .map(|[a, b]| {
                group.evaluate_word(&a).compose_with(&group.evaluate_word(&b).compute_inverse())
            })
            .collect_vec();
        for (start, high) in
            group.cells().iter().flat_map(|cell| cell.clone().map(|high| (cell.start, high)))
        {
            let low =
                (start..high).rfind(|&low| sorter.is_fixed_by_swap(compiled, state, low, high));
            generators.extend(low.map(|low| group.evaluate_word(&[Letter::Swap(low, high)])));
        }
        generators
    }
}
