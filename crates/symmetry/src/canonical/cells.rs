//! The canonical form of a state under the permutations of the cells.
//!
//! The positions are sorted by their local keys. Ties are broken by individualization-refinement
//! (McKay, "Practical graph isomorphism", 1981), in which the state itself is permuted, so that
//! each class of tied positions is a range.

use std::cmp::Ordering;
use std::ops::Range;

use itertools::Itertools;
use stabcheck_explicit::packed::compare_states;

use super::CompiledGroup;
use crate::group::Letter;

/// An image of a state: a node of the search tree, or the result of a subtree.
#[derive(Clone, Default)]
pub struct Labeling {
    pub state: Vec<u64>,
    /// The element that maps the original state to `state`.
    pub word: Vec<Letter>,
    /// In a result, their product is the number of elements that give `state`.
    pub stabilizer_factors: Vec<u32>,
    /// For each position, the first position of its class.
    colours: Vec<usize>,
}

/// Two words that map the original state to the same image.
pub type Equivalence = [Vec<Letter>; 2];

/// The buffers of the search.
#[derive(Clone)]
pub struct CellSorter {
    keys: Vec<u64>,
    swapped_state: Vec<u64>,
    /// If set, it receives the equivalences that the search finds. Together with the transpositions
    /// that fix the state, they generate its stabilizer.
    pub equivalences: Option<Vec<Equivalence>>,
}

impl CellSorter {
    pub fn new(position_count: usize, word_count: usize) -> Self {
        Self {
            keys: vec![0; position_count],
            swapped_state: vec![0; word_count],
            equivalences: None,
        }
    }

    /// Does what [`Self::sort_cells`] does to `state`, if the local keys are complete.
    #[inline]
    pub fn sort_local_keys(&mut self, compiled: &CompiledGroup, state: &mut [u64]) {
        let keys = &mut *self.keys;
        compiled.keys.read_local_keys(state, keys);
        for cell in compiled.group.cells() {
            // A successor of a sorted state is nearly sorted, which suits an insertion sort.
            let (mut first_changed, mut end_changed) = (cell.end, cell.start);
            for position in cell.start + 1..cell.end {
                let (key, mut hole) = (keys[position], position);
                while hole > cell.start && keys[hole - 1] > key {
                    keys[hole] = keys[hole - 1];
                    hole -= 1;
                    (first_changed, end_changed) = (first_changed.min(hole), position + 1);
                }
                keys[hole] = key;
            }
            (first_changed..end_changed).for_each(|position| {
                compiled.keys.write_local_key(state, position, keys[position])
            });
        }
    }

    /// Replaces the state of `labeling` by its canonical form, and extends the word and the factors.
    pub fn sort_cells(&mut self, compiled: &CompiledGroup, labeling: &mut Labeling) {
        labeling.colours.resize(self.keys.len(), 0);
        for cell in compiled.group.cells() {
            labeling.colours[cell.clone()].fill(cell.start);
        }
        compiled.keys.read_local_keys(&labeling.state, &mut self.keys);
        self.split_classes(compiled, labeling);
        self.search_subtree(compiled, labeling);
    }

    /// Replaces `node` by the minimum leaf below it.
    fn search_subtree(&mut self, compiled: &CompiledGroup, node: &mut Labeling) {
        let Some(class) = self.refine_classes(compiled, node) else { return };
        // Two children with equal first leaves have equal subtrees. Each entry is a child, its
        // first leaf, and the number of positions that are equivalent to it.
        let mut children: Vec<(Labeling, Labeling, u32)> = Vec::new();
        for position in class.clone() {
            let mut child = node.clone();
            self.individualize_position(compiled, &mut child, &class, position);
            let mut leaf = child.clone();
            while let Some(inner) = self.refine_classes(compiled, &mut leaf) {
                self.individualize_position(compiled, &mut leaf, &inner, inner.start);
            }
            match children.iter_mut().find(|(_, other_leaf, _)| other_leaf.state == leaf.state) {
                Some((_, other_leaf, multiplicity)) => {
                    *multiplicity += 1;
                    self.record_equivalence(other_leaf, &leaf);
                }
                None => children.push((child, leaf, 1)),
            }
        }
        let mut best_count = 0;
        for (mut child, _, multiplicity) in children {
            self.search_subtree(compiled, &mut child);
            self.keep_minimum(node, &mut best_count, &mut child, multiplicity);
        }
        node.stabilizer_factors.push(best_count);
    }

    /// Updates the minimum `best`, which `best_count` subtrees have given, with the `candidate` of
    /// `multiplicity` more subtrees. A `best_count` of 0 means that there is no minimum yet.
    #[inline]
    pub fn keep_minimum(
        &mut self,
        best: &mut Labeling,
        best_count: &mut u32,
        candidate: &mut Labeling,
        multiplicity: u32,
    ) {
        let order = match best_count {
            0 => Ordering::Less,
            _ => compare_states(&candidate.state, &best.state),
        };
        if order.is_lt() {
            std::mem::swap(best, candidate);
            *best_count = multiplicity;
        } else if order.is_eq() {
            *best_count += multiplicity;
            self.record_equivalence(best, candidate);
        }
    }

    fn record_equivalence(&mut self, a: &Labeling, b: &Labeling) {
        if let Some(equivalences) = &mut self.equivalences {
            equivalences.push([a.word.clone(), b.word.clone()]);
        }
    }

    /// Moves `position` to the start of `class`, and gives it a class of its own.
    fn individualize_position(
        &mut self,
        compiled: &CompiledGroup,
        node: &mut Labeling,
        class: &Range<usize>,
        position: usize,
    ) {
        if position != class.start {
            self.swap_positions(compiled, node, class.start, position);
        }
        node.colours[class.start + 1..class.end].fill(class.start + 1);
    }

    /// Splits classes for as long as no choice is needed. Returns the first one that remains tied.
    fn refine_classes(
        &mut self,
        compiled: &CompiledGroup,
        node: &mut Labeling,
    ) -> Option<Range<usize>> {
        loop {
            let (mut first_tied, mut tied_count, mut start) = (None, 0, 0);
            while let Some(class) = find_next_class(&node.colours, start) {
                start = class.end;
                let is_stabilized = compiled.keys.are_local_keys_complete()
                    || (class.clone().tuple_windows())
                        .all(|(low, high)| self.is_fixed_by_swap(compiled, &node.state, low, high));
                if is_stabilized {
                    node.stabilizer_factors.extend(2..=class.len() as u32);
                    class.for_each(|position| node.colours[position] = position);
                } else {
                    tied_count += class.len();
                    first_tied.get_or_insert(class);
                }
            }
            let class = first_tied?;
            if tied_count == 2 {
                // Comparing the two possible orders is cheaper than a round of refinement.
                compiled
                    .get_swap(class.start, class.start + 1)
                    .map_state(&node.state, &mut self.swapped_state);
                let is_swapped = compare_states(&self.swapped_state, &node.state).is_lt();
                self.individualize_position(
                    compiled,
                    node,
                    &class,
                    class.start + usize::from(is_swapped),
                );
                return None;
            }
            compiled.keys.compute_refined_keys(&node.state, &node.colours, &mut self.keys);
            if !self.split_classes(compiled, node) {
                return Some(class);
            }
        }
    }

    /// Sorts each class by `self.keys`, and splits it between different keys. Returns whether any
    /// class was split.
    fn split_classes(&mut self, compiled: &CompiledGroup, node: &mut Labeling) -> bool {
        let (mut start, mut is_split) = (0, false);
        while let Some(class) = find_next_class(&node.colours, start) {
            start = class.end;
            for position in class.clone() {
                // A selection sort, because each swap permutes the whole state.
                let offset = self.keys[position..class.end].iter().position_min().unwrap_or(0);
                if offset != 0 {
                    self.keys.swap(position, position + offset);
                    self.swap_positions(compiled, node, position, position + offset);
                }
                if position > class.start {
                    let is_tied = self.keys[position] == self.keys[position - 1];
                    node.colours[position] =
                        if is_tied { node.colours[position - 1] } else { position };
                    is_split |= !is_tied;
                }
            }
        }
        is_split
    }

    pub fn is_fixed_by_swap(
        &mut self,
        compiled: &CompiledGroup,
        state: &[u64],
        low: usize,
        high: usize,
    ) -> bool {
        compiled.get_swap(low, high).map_state(state, &mut self.swapped_state);
        self.swapped_state.iter().eq(state)
    }

    #[inline]
    fn swap_positions(
        &mut self,
        compiled: &CompiledGroup,
        node: &mut Labeling,
        low: usize,
        high: usize,
    ) {
        compiled.get_swap(low, high).map_state(&node.state, &mut self.swapped_state);
        std::mem::swap(&mut node.state, &mut self.swapped_state);
        node.word.push(Letter::Swap(low, high));
    }
}

/// Returns the first class with several positions that begins at or after `start`.
#[inline]
fn find_next_class(colours: &[usize], start: usize) -> Option<Range<usize>> {
    let first = (start + 1..colours.len()).find(|&position| colours[position] != position)? - 1;
    let end = (first..colours.len()).find(|&position| colours[position] != first);
    Some(first..end.unwrap_or(colours.len()))
}
