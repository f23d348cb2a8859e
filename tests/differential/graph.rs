//! The graph of a random spec, and the expressions that follow its edges.

use itertools::Itertools;
use stabcheck_testkit::ModelGenerator;

use crate::data::Data;
use crate::semantics::{ATOM_PRECEDENCE, Term};
use crate::spec::SpecGenerator;
use crate::variables::VariableKind;

pub struct RandomGraph {
    /// The graph in the syntax of `--graph`.
    pub text: String,
    /// Each edge from its source to its target. An undirected edge occurs in both directions.
    pub arcs: Vec<(i64, i64)>,
    neighbours: Vec<Vec<i64>>,
}

impl RandomGraph {
    pub fn new(random: &mut ModelGenerator) -> Self {
        let shapes = ["1-2", "1-2", "1-2", "1-2,2-3", "1-2,3-1", "1-2,2-3,3-1", "1-2,3-2,2-4"];
        let (shape, is_directed) = (random.pick_item(&shapes), random.sample_one_in(3));
        let edges =
            shape.split([',', '-']).map(|end| end.parse::<i64>().unwrap()).tuples().collect_vec();
        let links = edges.iter().flat_map(|&(u, v)| [(u, v), (v, u)]).sorted().collect_vec();
        let neighbours = links.chunk_by(|a, b| a.0 == b.0);
        Self {
            text: shape.replace('-', if is_directed { "->" } else { "-" }),
            neighbours: neighbours.map(|links| links.iter().map(|link| link.1).collect()).collect(),
            arcs: if is_directed { edges } else { links },
        }
    }

    pub fn process_count(&self) -> i64 {
        self.neighbours.len() as i64
    }

    pub fn get_neighbours(&self, process: i64) -> &[i64] {
        &self.neighbours[process as usize - 1]
    }
}

impl SpecGenerator {
    /// Generates `reaches(u, POINTER, v)`, for two constant processes.
    pub fn generate_reaches(&mut self) -> Term {
        let (name, size) = (VariableKind::Pointer.name(), self.process_count());
        let [from, to] = [(); 2].map(|()| self.random.rng.i64(1..=size));
        Term::new(format!("reaches({from}, {name}, {to})"), ATOM_PRECEDENCE, move |scope| {
            let path = std::iter::successors(Some(from), |process| {
                match scope.state[&format!("{process}.{name}")] {
                    Data::Int(target) => Some(target),
                    _ => None,
                }
            });
            Some(path.take(size as usize).contains(&to).into())
        })
    }

    /// Generates `dist(u, v, WEIGHTS)`, for two constant processes.
    pub fn generate_weighted_distance(&mut self) -> Term {
        let (name, graph) = (VariableKind::Weights.name(), self.graph.clone());
        let [from, to] = [(); 2].map(|()| self.random.rng.i64(1..=graph.process_count()));
        Term::new(format!("dist({from}, {to}, {name})"), ATOM_PRECEDENCE, move |scope| {
            let mut walks = vec![(from, 0)];
            for _ in 1..graph.process_count() {
                for (end, cost) in walks.clone() {
                    let get_weight = |j| scope.state[&format!("{end}.{name}[{j}]")].to_integer();
                    walks.extend(
                        graph.get_neighbours(end).iter().map(|&j| (j, cost + get_weight(j))),
                    );
                }
            }
            walks.into_iter().filter(|walk| walk.0 == to).map(|walk| walk.1).min()
        })
    }
}
