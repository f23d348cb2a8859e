//! Evaluates `dist(u, v, weight)`. A vertex is the index of a process.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{Builtin, PathQuery, VariableId};
use stabcheck_model::Expr;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use super::elimination::{LabelledEdges, Semiring, solve_paths};
use crate::declare::find_neighbour_set;
use crate::eval::{Evaluator, StepCounter};
use crate::value::{PartialValue, Sort};
use crate::{Result, create_error};

/// The memoized results of `dist` with weights. No command assigns an input, so they stay valid.
#[derive(Default)]
pub struct WeightedGraphCache {
    graphs: FxHashMap<VariableId, Rc<WeightedGraph>>,
    /// By input and process, the distance from each vertex to that process.
    distances_to: FxHashMap<(VariableId, ProcessId), Vec<Option<Expr>>>,
    /// By input and process, the distance from that process to each vertex.
    distances_from: FxHashMap<(VariableId, ProcessId), Vec<Option<Expr>>>,
}

/// The edges that one input gives a weight.
struct WeightedGraph {
    forward_edges: LabelledEdges,
    /// The same edges, reversed.
    backward_edges: LabelledEdges,
    /// The owner and the index of each element of the input.
    elements: Vec<[ProcessId; 2]>,
    /// The condition under which some weight is negative, and the first element that may be.
    negative_weight: Option<(Expr, [ProcessId; 2])>,
    has_constant_weights: bool,
}

impl Evaluator<'_> {
    pub fn evaluate_weighted_distance(
        &mut self,
        query: &PathQuery,
        span: Span,
    ) -> Result<PartialValue> {
        let sources = self.evaluate_processes(&query.from)?;
        let targets = self.evaluate_processes(&query.to)?;
        let graph = self.get_weighted_graph(query)?;
        if self.has_restricted_reads() {
            graph.elements.iter().try_for_each(|link| self.read_edge(query, link).map(drop))?;
        }
        let name = self.environment.get_variable_name(query.edge.id);
        if let Some((condition, [owner, index])) = &graph.negative_weight {
            self.record_runtime_error(condition.clone(), query.edge.span, None, || {
                format!(
                    "`dist` takes no negative weight, and `{owner}.{name}[{index}]` can be negative"
                )
            });
        }
        self.evaluate_cases(sources, span, |this, u| {
            this.evaluate_cases(targets.clone(), span, |this, v| {
                let distance = this.find_distance(query.edge.id, &graph, [u, v], span)?;
                this.record_runtime_error(Expr::from_bool(distance.is_none()), span, None, || {
                    format!("no path along `{name}` leads from process {u} to process {v}")
                });
                Ok(distance
                    .map_or(PartialValue::from_constant(0, &Sort::Int), PartialValue::from_int))
            })
        })
    }

    fn find_distance(
        &mut self,
        input: VariableId,
        graph: &WeightedGraph,
        [u, v]: [ProcessId; 2],
        span: Span,
    ) -> Result<Option<Expr>> {
        let WeightedGraphCache { distances_to, distances_from, .. } = &mut self.weighted_graphs;
        // The first call solves both directions, because either endpoint may be the one that all
        // calls share.
        if !distances_to.contains_key(&(input, v)) && !distances_from.contains_key(&(input, u)) {
            let mut solve = |outgoing, incoming, target: ProcessId| {
                let (target, counter) = (target.index(), &mut self.step_counter);
                if graph.has_constant_weights {
                    run_dijkstra(incoming, target, counter, span)
                } else {
                    solve_paths(outgoing, target, Semiring::ShortestPath, counter, span)
                }
            };
            let WeightedGraph { forward_edges, backward_edges, .. } = graph;
            distances_to.insert((input, v), solve(forward_edges, backward_edges, v)?);
            distances_from.insert((input, u), solve(backward_edges, forward_edges, u)?);
        }
        Ok(match distances_to.get(&(input, v)) {
            Some(distances) => distances[u.index()].clone(),
            None => distances_from[&(input, u)][v.index()].clone(),
        })
    }

    fn get_weighted_graph(&mut self, query: &PathQuery) -> Result<Rc<WeightedGraph>> {
        if let Some(graph) = self.weighted_graphs.graphs.get(&query.edge.id) {
            return Ok(graph.clone());
        }
        let environment = self.environment;
        // By source and target. Two blocks may give one edge a weight at each of its ends.
        let mut weights = std::collections::BTreeMap::new();
        let (mut elements, mut negative_conditions) = (Vec::new(), Vec::new());
        for (owner, index) in environment.graph.links() {
            let (weight, error_condition) = self.peek_edge(query, &[owner, index])?;
            // Reading an input fails only if the element does not exist.
            if !error_condition.is_false() {
                continue;
            }
            elements.push([owner, index]);
            let zero = Expr::constant(0);
            negative_conditions.push(weight.less_than(&zero));
            let mut inputs = environment.get_blocks(owner).flat_map(|block| &block.variables);
            let input = inputs.find(|input| VariableId::Member(input.id) == query.edge.id);
            let is_incoming = input.and_then(find_neighbour_set) == Some(Builtin::InNbrs);
            let edge = if is_incoming { (index, owner) } else { (owner, index) };
            // A negative weight is an error, so its replacement does not matter.
            let weight = weight.apply_binary(stabcheck_model::Op::Max, &zero);
            if weights.insert(edge, weight).is_some() {
                let name = environment.get_variable_name(query.edge.id);
                let message =
                    format!("`{name}` gives the edge from {} to {} two weights", edge.0, edge.1);
                let help = "index it by the same set in every block";
                return Err(create_error(message, query.edge.span).with_help(help).into());
            }
        }
        let first_negative = negative_conditions.iter().position(|condition| !condition.is_false());
        let mut graph = WeightedGraph {
            forward_edges: vec![Vec::new(); environment.graph.process_count()],
            backward_edges: vec![Vec::new(); environment.graph.process_count()],
            negative_weight: first_negative
                .map(|first| (Expr::any(negative_conditions), elements[first])),
            elements,
            has_constant_weights: weights.values().all(|weight| weight.as_constant().is_some()),
        };
        for ((source, target), weight) in weights {
            graph.forward_edges[source.index()].push((target.index(), weight.clone()));
            graph.backward_edges[target.index()].push((source.index(), weight));
        }
        let graph = Rc::new(graph);
        self.weighted_graphs.graphs.insert(query.edge.id, graph.clone());
        Ok(graph)
    }
}

/// Returns the distance from `source` to each vertex along `edges`, whose weights are constant.
fn run_dijkstra(
    edges: &LabelledEdges,
    source: usize,
    step_counter: &mut StepCounter,
    span: Span,
) -> Result<Vec<Option<Expr>>> {
    let mut distances = vec![None; edges.len()];
    let mut queue = BinaryHeap::from([Reverse((0_i128, source))]);
    step_counter.charge_steps(edges.len(), span)?;
    while let Some(Reverse((distance, vertex))) = queue.pop() {
        if distances[vertex].is_some() {
            continue;
        }
        let narrowed = i64::try_from(distance)
            .map_err(|_| create_error("this value may not fit in 64 bits", span))?;
        distances[vertex] = Some(Expr::constant(narrowed));
        step_counter.charge_steps(edges[vertex].len() / 4, span)?;
        let unsettled = edges[vertex].iter().filter(|(next, _)| distances[*next].is_none());
        queue
            .extend(unsettled.map(|(next, weight)| {
                Reverse((distance + i128::from(weight.bounds().low), *next))
            }));
    }
    Ok(distances)
}
