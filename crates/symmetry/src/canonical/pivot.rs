//! Selects, in a group without cells, the elements that minimize one variable of a state's image.
//!
//! Only those elements are applied in full. For a rotation of values there is exactly one, which
//! subtracts the value of the pivot.

use itertools::Itertools;
use stabcheck_model::{Expr, Model, StateEncoder, VarId};

use super::packed_map::BitMove;
use crate::group::SymmetryGroup;

/// The maximum domain size of a pivot. A larger domain is usually that of a mostly empty channel.
const MAX_PIVOT_SIZE: u32 = 256;

/// A variable that some elements map to the pivot.
struct PivotSource {
    variable: VarId,
    field: BitMove,
    /// For each code, its minimum image, and the indices of the elements that give it.
    minima: Vec<(u32, Vec<usize>)>,
}

pub struct Pivot {
    variable: VarId,
    sources: Vec<PivotSource>,
}

impl Pivot {
    /// Selects the variable in which the group tells most elements apart, if any is suitable.
    pub fn select(model: &Model, layout: &StateEncoder, group: &SymmetryGroup) -> Option<Self> {
        let permutations = group.transversal().iter().map(|element| &element.states).collect_vec();
        let compute_score = |&variable: &VarId| {
            let images = permutations.iter().map(|permutation| &permutation[variable]);
            let image_count =
                images.map(|image| (image.target, image.map_code(0))).unique().count();
            (image_count, model.get_domain_size(variable))
        };
        let is_suitable = |&id: &VarId| (2..=MAX_PIVOT_SIZE).contains(&model.get_domain_size(id));
        // Among equals, the first variable lets an enumeration prune earliest.
        let pivot = model.variable_ids().rev().filter(is_suitable).max_by_key(compute_score)?;
        let create_source = |variable: VarId| {
            let elements =
                permutations.iter().positions(|element| element[variable].target == pivot);
            let elements = elements.collect_vec();
            let compute_minimum = |code| {
                let map_code = |&index: &usize| permutations[index][variable].map_code(code);
                let indices = elements.iter().copied().min_set_by_key(map_code);
                (map_code(&indices[0]), indices)
            };
            let minima = (0..model.get_domain_size(variable)).map(compute_minimum).collect();
            PivotSource { variable, field: BitMove::from_field(layout.get_field(variable)), minima }
        };
        let orbit = permutations.iter().map(|permutation| permutation[pivot].target).unique();
        Some(Self { variable: pivot, sources: orbit.map(create_source).collect() })
    }

    /// Appends to `elements` the index of each element that gives the pivot its minimum code.
    #[inline]
    pub fn collect_elements(&self, state: &[u64], elements: &mut Vec<usize>) {
        let minima = self.sources.iter();
        let minima = minima.map(|source| &source.minima[source.field.extract_bits(state) as usize]);
        let min_code = minima.clone().map(|minimum| minimum.0).min();
        for (_, indices) in minima.filter(|minimum| Some(minimum.0) == min_code) {
            indices.iter().for_each(|&index| elements.push(index));
        }
    }

    /// Returns a predicate that holds in every canonical state.
    pub fn build_constraint(&self, model: &Model) -> Expr {
        Expr::all(self.sources.iter().map(|source| {
            let table = source.minima.iter().map(|minimum| minimum.0.into()).collect();
            let min_code = Expr::lookup(model.build_variable_expr(source.variable), table);
            min_code.less_than(&model.build_variable_expr(self.variable)).not()
        }))
    }
}
