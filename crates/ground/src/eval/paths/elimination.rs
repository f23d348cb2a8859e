//! Solves path problems whose edge labels depend on the state, by Gaussian elimination over a
//! semiring.
//!
//! Vertices are eliminated in order of minimum fill-in. The result has O(n) nodes on a tree or a
//! ring, and O(n³) on any graph.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use itertools::Itertools;
use stabcheck_model::{Expr, Op};
use stabcheck_source::Span;

use crate::Result;
use crate::eval::{STEPS_PER_CASE, StepCounter, check_expr_limits};

/// The edges that leave each vertex, as the index of their target and their label.
pub type LabelledEdges = Vec<Vec<(usize, Expr)>>;

/// The operations on labels. In both semirings, a cycle never improves a path.
#[derive(Clone, Copy)]
pub enum Semiring {
    /// A label is the condition under which an edge exists.
    Reachability,
    /// A label is a non-negative weight.
    ShortestPath,
}

impl Semiring {
    fn get_empty_path(self) -> Expr {
        match self {
            Self::Reachability => Expr::from_bool(true),
            Self::ShortestPath => Expr::constant(0),
        }
    }

    fn concatenate_paths(self, first: &Expr, second: &Expr) -> Expr {
        match self {
            Self::Reachability => first.and(second),
            Self::ShortestPath => Expr::sum([first.clone(), second.clone()]),
        }
    }

    fn join_paths(self, first: Expr, second: Expr) -> Expr {
        match self {
            Self::Reachability => first.or(&second),
            Self::ShortestPath => first.apply_binary(Op::Min, &second),
        }
    }
}

/// Returns, for each vertex, the join of all its paths to `target`, or `None` if it has no path.
pub fn solve_paths(
    edges: &LabelledEdges,
    target: usize,
    semiring: Semiring,
    step_counter: &mut StepCounter,
    span: Span,
) -> Result<Vec<Option<Expr>>> {
    let mut successors = vec![BTreeMap::new(); edges.len()];
    let mut predecessors = vec![BTreeSet::new(); edges.len()];
    for (u, row) in edges.iter().enumerate().filter(|&(u, _)| u != target) {
        step_counter.charge_steps(1 + row.len(), span)?;
        for (v, label) in row.iter().filter(|(v, _)| *v != u) {
            successors[u].insert(*v, label.clone());
            predecessors[*v].insert(u);
        }
    }
    // An entry is stale if the vertex is eliminated, or if its fill-in bound has changed.
    let mut queue: BinaryHeap<_> = (0..edges.len())
        .map(|u| Reverse((successors[u].len() * predecessors[u].len(), u)))
        .collect();
    let mut is_eliminated = vec![false; edges.len()];
    let mut eliminated_rows = Vec::new();
    while let Some(Reverse((fill_in, vertex))) = queue.pop() {
        let is_current = fill_in == successors[vertex].len() * predecessors[vertex].len();
        if vertex == target || is_eliminated[vertex] || !is_current {
            continue;
        }
        is_eliminated[vertex] = true;
        step_counter.charge_steps((1 + fill_in) * STEPS_PER_CASE, span)?;
        let row = std::mem::take(&mut successors[vertex]);
        let sources = std::mem::take(&mut predecessors[vertex]);
        for &source in &sources {
            let first = successors[source].remove(&vertex).expect("`source` is a predecessor");
            for (&next, second) in row.iter().filter(|(next, _)| **next != source) {
                let mut label = semiring.concatenate_paths(&first, second);
                if let Some(parallel) = successors[source].remove(&next) {
                    label = semiring.join_paths(parallel, label);
                }
                step_counter.charge_steps(label.operands().len(), span)?;
                check_expr_limits(&label, span)?;
                successors[source].insert(next, label);
                predecessors[next].insert(source);
            }
        }
        for &u in row.keys().chain(&sources) {
            predecessors[u].remove(&vertex);
            queue.push(Reverse((successors[u].len() * predecessors[u].len(), u)));
        }
        eliminated_rows.push((vertex, row));
    }
    // A row refers only to `target` and to vertices that were eliminated later.
    let mut solutions = vec![None; edges.len()];
    solutions[target] = Some(semiring.get_empty_path());
    for (vertex, row) in eliminated_rows.into_iter().rev() {
        let paths = row.iter().filter_map(|(&next, label)| {
            Some(semiring.concatenate_paths(label, solutions[next].as_ref()?))
        });
        let solution = paths.tree_reduce(|first, second| semiring.join_paths(first, second));
        if let Some(solution) = &solution {
            step_counter.charge_steps(row.len() + solution.operands().len(), span)?;
            check_expr_limits(solution, span)?;
        }
        solutions[vertex] = solution;
    }
    Ok(solutions)
}
