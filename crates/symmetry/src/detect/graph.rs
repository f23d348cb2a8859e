//! The automorphisms of a graph, which are the candidate permutations of processes.

use itertools::Itertools;
use stabcheck_topology::{Graph, ProcessId};

/// The maximum number of nodes of the backtracking search.
const MAX_SEARCH_STEPS: usize = 1 << 16;

/// Partitions the process indices into *twins*: processes whose transposition is an automorphism.
pub fn find_twin_classes(graph: &Graph) -> Vec<Vec<u32>> {
    let are_twins = |u: ProcessId, v: ProcessId| {
        let get_others = |a, b: ProcessId| graph.neighbours(a).iter().filter(move |&&w| w != b);
        get_others(u, v).eq(get_others(v, u))
    };
    let mut classes: Vec<Vec<u32>> = Vec::new();
    for process in graph.processes() {
        match classes.iter_mut().find(|class| are_twins(to_process(class[0]), process)) {
            Some(class) => class.push(process.index() as u32),
            None => classes.push(vec![process.index() as u32]),
        }
    }
    classes
}

fn to_process(index: u32) -> ProcessId {
    ProcessId(index + 1)
}

/// Whether `permutation`, of process indices, maps each link to a link.
pub fn is_automorphism(graph: &Graph, permutation: &[u32]) -> bool {
    let map_process = |process: ProcessId| to_process(permutation[process.index()]);
    graph.edges().all(|(u, v)| graph.are_adjacent(map_process(u), map_process(v)))
}

/// Returns up to `max_count` automorphisms that keep the order within each of the twin `classes`.
pub fn find_automorphisms(graph: &Graph, classes: &[Vec<u32>], max_count: usize) -> Vec<Vec<u32>> {
    // In breadth-first order, an earlier neighbour constrains the image of each class.
    let distances = graph.compute_distances(to_process(0));
    let classes = classes.iter().sorted_by_key(|class| distances[class[0] as usize]).collect();
    let (images, found) = Default::default();
    let mut search = AutomorphismSearch { graph, classes, images, found, max_count, step_count: 0 };
    search.extend_images();
    search.found
}

struct AutomorphismSearch<'a> {
    graph: &'a Graph,
    classes: Vec<&'a Vec<u32>>,
    /// The index of the image of each class of a prefix of `classes`.
    images: Vec<usize>,
    found: Vec<Vec<u32>>,
    max_count: usize,
    step_count: usize,
}

impl AutomorphismSearch<'_> {
    fn extend_images(&mut self) {
        if self.images.len() == self.classes.len() {
            let mut permutation = vec![0; self.graph.process_count()];
            for (class, &image) in self.classes.iter().zip(&self.images) {
                for (&member, &member_image) in class.iter().zip(self.classes[image]) {
                    permutation[member as usize] = member_image;
                }
            }
            if is_automorphism(self.graph, &permutation) {
                self.found.push(permutation);
            }
            return;
        }
        self.step_count += 1;
        for image in 0..self.classes.len() {
            if self.found.len() >= self.max_count || self.step_count > MAX_SEARCH_STEPS {
                return;
            } else if self.is_consistent(image) {
                self.images.push(image);
                self.extend_images();
                self.images.pop();
            }
        }
    }

    /// Whether the next class can be mapped to the class at index `image`.
    fn is_consistent(&self, image: usize) -> bool {
        let get_member = |class: usize| to_process(self.classes[class][0]);
        let get_shape = |class: usize| {
            (self.classes[class].len(), self.graph.neighbours(get_member(class)).len())
        };
        let are_adjacent = |a, b| self.graph.are_adjacent(get_member(a), get_member(b));
        let class = self.images.len();
        get_shape(class) == get_shape(image)
            && self.images.iter().enumerate().rev().all(|(earlier, &earlier_image)| {
                earlier_image != image
                    && are_adjacent(earlier, class) == are_adjacent(earlier_image, image)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_and_automorphisms_give_the_order_of_the_group() {
        let count_automorphisms = |name: &str| {
            let graph: Graph = name.parse().unwrap();
            let classes = find_twin_classes(&graph);
            let twin_order: usize = classes.iter().flat_map(|class| 1..=class.len()).product();
            twin_order * find_automorphisms(&graph, &classes, 1000).len()
        };
        let names = ["complete:5", "star:5", "path:6", "ring:4", "ring:9", "grid:3x3"];
        assert_eq!(names.map(count_automorphisms), [120, 24, 2, 8, 18, 8]);
    }
}
