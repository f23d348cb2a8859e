//! Evaluates `reaches(u, parent, v)`. A vertex is a process id, or 0 for `nil`.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_lang::tree::{self, PathQuery, VariableId};
use stabcheck_model::Expr;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use super::elimination::{LabelledEdges, Semiring, solve_paths};
use crate::Result;
use crate::eval::{Evaluator, STEPS_PER_CASE};
use crate::value::{Cases, GuardedSet, PartialValue};

/// The memoized results of `reaches`. They are valid only for the current store.
#[derive(Default)]
pub struct PointerGraphCache {
    graphs: FxHashMap<VariableId, Rc<PointerGraph>>,
    /// By pointer and target, the condition under which each vertex reaches the target.
    solutions: FxHashMap<(VariableId, usize), Vec<Option<Expr>>>,
}

/// The possible values of one pointer at every process.
struct PointerGraph {
    edges: LabelledEdges,
    /// Whether reading the pointer, which is then a `def`, may be a runtime error.
    has_runtime_errors: bool,
}

impl Evaluator<'_> {
    pub fn evaluate_reaches(&mut self, query: &PathQuery, span: Span) -> Result<PartialValue> {
        let sources = self.evaluate_vertices(&query.from)?;
        let targets = self.evaluate_vertices(&query.to)?;
        let graph = self.get_pointer_graph(query)?;
        let mut disjuncts = Vec::new();
        for (source_condition, source) in &sources {
            for (target_condition, target) in &targets {
                self.charge_steps(1, span)?;
                let condition = source_condition.and(target_condition);
                if graph.has_runtime_errors || self.has_restricted_reads() {
                    self.with_path_condition(&condition, |this| {
                        this.with_selection_condition(&condition, |this| {
                            this.record_pointer_reads(query, &graph, *source, *target)
                        })
                    })?;
                }
                let key = (query.edge.id, *target);
                if !self.call_cache.pointer_graphs.solutions.contains_key(&key) {
                    let (semiring, counter) = (Semiring::Reachability, &mut self.step_counter);
                    let solutions = solve_paths(&graph.edges, *target, semiring, counter, span)?;
                    self.call_cache.pointer_graphs.solutions.insert(key, solutions);
                }
                let solution = &self.call_cache.pointer_graphs.solutions[&key][*source];
                disjuncts.extend(solution.as_ref().map(|solution| condition.and(solution)));
            }
        }
        Ok(PartialValue::from_bool(Expr::any(disjuncts)))
    }

    /// Returns the vertex that `expr` denotes, by cases on the state.
    fn evaluate_vertices(&mut self, expr: &tree::Expr) -> Result<Cases<usize>> {
        let value = self.evaluate_scalar(expr)?;
        let vertices = GuardedSet::from_range(0, self.environment.process_count());
        self.record_runtime_error(vertices.contains(&value).not(), expr.span, Some(&value), || {
            "there is no such process".to_owned()
        });
        self.split_by_vertex(&value, expr.span)
    }

    fn split_by_vertex(&mut self, value: &Expr, span: Span) -> Result<Cases<usize>> {
        let vertices = GuardedSet::from_range(0, self.environment.process_count());
        let possible = GuardedSet::from_possible_values(value);
        let candidate_count = vertices.count_candidates().min(possible.count_candidates());
        self.charge_steps(candidate_count * STEPS_PER_CASE, span)?;
        let candidates = vertices.iter_common_values(&possible);
        let cases = candidates.map(|vertex| (value.equals_constant(vertex), vertex as usize));
        Ok(cases.filter(|(condition, _)| !condition.is_false()).collect())
    }

    fn get_pointer_graph(&mut self, query: &PathQuery) -> Result<Rc<PointerGraph>> {
        if let Some(graph) = self.call_cache.pointer_graphs.graphs.get(&query.edge.id) {
            return Ok(graph.clone());
        }
        let mut graph = PointerGraph { edges: vec![Vec::new()], has_runtime_errors: false };
        for process in self.environment.graph.processes() {
            let mut cases = Vec::new();
            if self.has_pointer(query, process)? {
                let (pointer, error_condition) = self.peek_edge(query, &[process])?;
                graph.has_runtime_errors |= !error_condition.is_false();
                cases = self.split_by_vertex(&pointer, query.edge.span)?;
            }
            graph.edges.push(cases.into_iter().map(|(label, vertex)| (vertex, label)).collect());
        }
        let graph = Rc::new(graph);
        self.call_cache.pointer_graphs.graphs.insert(query.edge.id, graph.clone());
        Ok(graph)
    }

    fn has_pointer(&mut self, query: &PathQuery, process: ProcessId) -> Result<bool> {
        Ok(self.environment.arrays.contains_key(&(Some(process), query.edge.id))
            || self.find_member_def(&query.edge, process)?.is_some())
    }

    /// Records the effects of reading each pointer that a path from `source` may follow before it
    /// arrives at `target`.
    fn record_pointer_reads(
        &mut self,
        query: &PathQuery,
        graph: &PointerGraph,
        source: usize,
        target: usize,
    ) -> Result<()> {
        let mut visited = FxHashSet::from_iter([0, target]);
        let mut pending = vec![source];
        while let Some(vertex) = pending.pop() {
            let process = ProcessId(vertex as u32);
            if visited.insert(vertex) && self.has_pointer(query, process)? {
                self.read_edge(query, &[process])?;
                self.charge_steps(graph.edges[vertex].len(), query.edge.span)?;
                pending.extend(graph.edges[vertex].iter().map(|(next, _)| *next));
            }
        }
        Ok(())
    }
}
