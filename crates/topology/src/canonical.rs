//! A canonical form, so that only one graph of each isomorphism class needs to be checked.
//!
//! The algorithm is individualization-refinement (McKay, "Practical graph isomorphism", 1981).
//! Colours are refined until stable; then each vertex of the first non-singleton class is
//! individualized in turn. The form is the minimum adjacency matrix over the resulting numberings.

use crate::Graph;

/// The maximum number of processes whose edges fit in a [`CanonicalForm`].
const MAX_CANONICAL_SIZE: usize = 16;

/// A value that is equal for two graphs if and only if they are isomorphic, with their directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CanonicalForm {
    size: usize,
    /// The upper and the lower triangle of the adjacency matrix.
    triangles: [u128; 2],
}

impl Graph {
    /// Returns the canonical form, or `None` for a graph with attributes or more than 16 processes.
    pub fn compute_canonical_form(&self) -> Option<CanonicalForm> {
        let has_no_attributes =
            self.process_attributes.is_empty() && self.link_attributes.is_empty();
        (has_no_attributes && self.process_count() <= MAX_CANONICAL_SIZE).then(|| {
            let mut rows = [Row::default(); MAX_CANONICAL_SIZE];
            for (u, v) in self.links().filter(|&(u, v)| self.has_arc(u, v)) {
                rows[u.index()].successors |= 1 << v.index();
                rows[v.index()].predecessors |= 1 << u.index();
            }
            CanonicalForm {
                size: self.process_count(),
                triangles: find_min_matrix(&rows[..self.process_count()], [0; MAX_CANONICAL_SIZE]),
            }
        })
    }
}

/// The neighbours of one vertex, as bit masks.
#[derive(Clone, Copy, Default)]
struct Row {
    successors: u16,
    predecessors: u16,
}

/// The colour of each vertex, which is the number of vertices in earlier classes.
type Colours = [u8; MAX_CANONICAL_SIZE];

/// The minimum triangles of the adjacency matrix `rows` over the numberings that refine
/// `colours`.
fn find_min_matrix(rows: &[Row], colours: Colours) -> [u128; 2] {
    let colours = refine_colours(rows, colours);
    let mut classes = [0_u16; MAX_CANONICAL_SIZE];
    for u in 0..rows.len() {
        classes[usize::from(colours[u])] |= 1 << u;
    }
    let Some(&class) = classes.iter().find(|class| class.count_ones() > 1) else {
        let mut triangles = [0; 2];
        for (row, &u) in rows.iter().zip(&colours) {
            for v in iterate_bits(row.successors).map(|v| colours[v]) {
                let (low, high) = (u.min(v), u.max(v));
                triangles[usize::from(u > v)] |= 1 << (high * (high - 1) / 2 + low);
            }
        }
        return triangles;
    };
    // Swapping twins (vertices with the same other neighbours) is an automorphism. Without this
    // pruning, a complete graph would take n! numberings.
    let are_twins = |u: usize, v: usize| {
        let (first, second) = (rows[u], rows[v]);
        let differences =
            (first.successors ^ second.successors) | (first.predecessors ^ second.predecessors);
        differences & !(1 << u | 1 << v) == 0
            && (first.successors ^ first.predecessors) & (1 << v) == 0
    };
    let has_smaller_twin = |u| iterate_bits(class).any(|v| v < u && are_twins(u, v));
    let individualize_vertex = |u: usize| {
        let mut colours = colours;
        iterate_bits(class & !(1 << u)).for_each(|v| colours[v] += 1);
        find_min_matrix(rows, colours)
    };
    let candidates = iterate_bits(class).filter(|&u| !has_smaller_twin(u));
    candidates.map(individualize_vertex).min().expect("the first vertex has no smaller twin")
}

/// Splits classes by their neighbours' colours until none splits.
fn refine_colours(rows: &[Row], mut colours: Colours) -> Colours {
    loop {
        // A vertex's own colour, and four bits for its number of neighbours in each colour.
        let mut signatures = [(0, 0_u64, 0_u64); MAX_CANONICAL_SIZE];
        let count_colours = |mask| iterate_bits(mask).map(|v| 1_u64 << (4 * colours[v])).sum();
        for (u, &row) in rows.iter().enumerate() {
            let is_undirected = row.successors == row.predecessors;
            let predecessor_counts =
                if is_undirected { 0 } else { count_colours(row.predecessors) };
            signatures[u] = (colours[u], count_colours(row.successors), predecessor_counts);
        }
        let signatures = &signatures[..rows.len()];
        let mut refined = [0; MAX_CANONICAL_SIZE];
        for (colour, signature) in refined.iter_mut().zip(signatures) {
            *colour = signatures.iter().filter(|&other| other < signature).count() as u8;
        }
        if refined == colours {
            return colours;
        }
        colours = refined;
    }
}

/// The positions of the set bits of `mask`, ascending.
fn iterate_bits(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(position)
    })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::direction::EdgeDirection;
    use crate::generate;
    use crate::meter::BudgetMeter;

    #[test]
    fn canonical_form_count_matches_unlabelled_graph_count() {
        let count_canonical_forms =
            |graphs: Vec<Graph>| graphs.iter().map(Graph::compute_canonical_form).unique().count();
        let meter = &mut BudgetMeter::default();
        assert_eq!(
            [2, 3, 4, 5, 6].map(|n| count_canonical_forms(
                generate::enumerate_connected_graphs(n, meter).unwrap()
            )),
            [1, 2, 6, 21, 112]
        );
        assert_eq!(
            [4, 5, 6].map(|n| count_canonical_forms(generate::enumerate_trees(n, meter).unwrap())),
            [2, 3, 6]
        );
    }

    #[test]
    fn canonical_form_count_matches_unlabelled_digraph_count() {
        let count_canonical_forms = |size: u32| {
            let pairs = (1..=size).cartesian_product(1..=size).filter(|(u, v)| u != v);
            let forms = pairs.powerset().map(|arcs| {
                let mut graph = Graph::new("g", size, arcs.iter().copied());
                let arcs = arcs.iter().map(|&arc| (arc, EdgeDirection::Forward));
                graph.orient_edges(arcs, &mut BudgetMeter::default()).unwrap();
                graph.compute_canonical_form()
            });
            forms.unique().count()
        };
        assert_eq!([2, 3, 4].map(count_canonical_forms), [3, 16, 218]);
    }

    #[test]
    fn canonicalizes_complete_graph_and_skips_large_graph() {
        let compute_form =
            |graph_spec: &str| graph_spec.parse::<Graph>().unwrap().compute_canonical_form();
        assert_eq!(compute_form("complete:16").unwrap().triangles.map(u128::count_ones), [120; 2]);
        assert_eq!(compute_form("path:17"), None);
    }
}
