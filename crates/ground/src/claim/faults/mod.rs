//! Eliminates the quantifier of `faults(K, P)`, so that the result is an ordinary predicate.
//!
//! The conjuncts of P are partitioned into components that share no process. The *distance* of a
//! state is the minimum number of processes to change, which is a sum over the components. Each
//! component is compiled to a decision diagram in which the variables of a process are adjacent. A
//! state is within distance k if a path to a true leaf follows it at all but k processes.

mod diagram;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use stabcheck_lang::tree::{self, Access};
use stabcheck_model::{Expr, Op, RuntimeError, VarId};
use stabcheck_source::Span;
use stabcheck_topology::{Graph, ProcessId};

use crate::environment::Environment;
use crate::eval::Evaluator;
use crate::{Result, create_error, limits};
use diagram::{DecisionDiagram, Node, NodeId};

/// Evaluates `faults(count, predicate)`, whose text is `span`.
pub fn evaluate_faults(
    evaluator: &mut Evaluator,
    count: &tree::Expr,
    predicate: &tree::Expr,
    span: Span,
) -> Result<Expr> {
    let environment = evaluator.environment();
    let fault_count = evaluator.evaluate_constant(count)?;
    let fault_count = usize::try_from(fault_count).map_err(|_| {
        let graph_name = &environment.graph.name;
        create_error(
            format!("on `{graph_name}` this number of faults is {fault_count}, which is negative"),
            count.span,
        )
    })?;
    let (legitimate, errors) = evaluator
        .capture_runtime_errors(&Expr::from_bool(true), |this| this.evaluate_scalar(predicate))?;
    let eliminate_quantifier = |evaluator: &mut Evaluator, predicate: &Expr| {
        if predicate.has_primed_variable(environment.slots.len()) {
            return Err(create_error("the predicate of `faults` cannot have a prime", span).into());
        }
        build_fault_predicate(evaluator, predicate, fault_count, span)
    };
    for RuntimeError { condition, message, span, .. } in errors {
        let condition = eliminate_quantifier(evaluator, &condition)?;
        evaluator.record_runtime_error(condition, span, None, || message);
    }
    eliminate_quantifier(evaluator, &legitimate)
}

/// Returns the states within distance `fault_count` of a well-formed state of `predicate`.
fn build_fault_predicate(
    evaluator: &mut Evaluator,
    predicate: &Expr,
    fault_count: usize,
    span: Span,
) -> Result<Expr> {
    let environment = evaluator.environment();
    if fault_count == 0 || predicate.as_constant().is_some() {
        return Ok(predicate.clone());
    }
    let read_slots = predicate.compute_support().into_iter().map(VarId::index);
    let predicate = &predicate.and(&environment.build_well_formedness(read_slots));
    let process_ranks = rank_processes(&environment.graph);
    let (mut conditions, mut distances) = (Vec::new(), Vec::new());
    for component in partition_conjuncts(environment, predicate) {
        let get_rank =
            |id: VarId| environment.slots[id.index()].owner.map(|u| process_ranks[u.index()]);
        let mut support = Expr::compute_sized_support([&component]);
        support.sort_by_key(|&(id, _)| get_rank(id));
        if support.len() > limits::MAX_FAULT_VARIABLES {
            let message = format!(
                "the predicate of `faults` relates {} variables, and the limit is {}",
                support.len(),
                limits::MAX_FAULT_VARIABLES
            );
            return Err(create_error(message, span)
                .with_help("use a smaller graph, or the option `--faults`")
                .into());
        }
        let order = support.iter().map(|&(id, _)| id).collect_vec();
        let charge_steps = &mut |step_count| evaluator.charge_steps(step_count, span);
        let mut diagram = DecisionDiagram::new(&order, charge_steps);
        let root = diagram.encode_expr(&component)?;
        let levels = support.into_iter().map(|(id, size)| Level {
            code: Expr::variable(id, size),
            owner: environment.slots[id.index()].owner,
            is_corruptible: get_corruptible_owner(environment, id).is_some(),
        });
        let levels = levels.collect_vec();
        let owners = levels.iter().filter(|level| level.is_corruptible).map(|level| level.owner);
        let max_distance = fault_count.min(owners.dedup().count());
        let mut builder =
            DistanceBuilder { diagram: &mut diagram, levels, cache: FxHashMap::default() };
        conditions.push(builder.enter_process(root, max_distance)?);
        for distance in 0..max_distance {
            distances.push(builder.enter_process(root, distance)?.not());
        }
    }
    let max_distance = Expr::constant(fault_count.try_into().unwrap_or(i64::MAX));
    Ok(Expr::all(conditions).and(&max_distance.less_than(&Expr::sum(distances)).not()))
}

/// Returns the process whose transient fault changes `variable`. An input or a global has none.
fn get_corruptible_owner(environment: &Environment, variable: VarId) -> Option<ProcessId> {
    let slot = &environment.slots[variable.index()];
    slot.owner.filter(|_| slot.access != Access::Input)
}

/// Groups the conjuncts of `predicate`, such that one fault affects one group.
fn partition_conjuncts(environment: &Environment, predicate: &Expr) -> Vec<Expr> {
    let mut components = UnionFind::new(environment.graph.process_count());
    let add_conjunct = |conjunct: &Expr| {
        let support = conjunct.compute_support().into_iter();
        let mut owners = support.filter_map(|id| get_corruptible_owner(environment, id));
        let first = owners.next()?.index();
        for owner in owners {
            components.union(first, owner.index());
        }
        Some(first)
    };
    let first_owners = predicate.conjuncts().iter().map(add_conjunct).collect_vec();
    let keys = first_owners.into_iter().map(|owner| owner.map(|owner| components.find_mut(owner)));
    let conjuncts = keys.zip(predicate.conjuncts()).sorted_by_key(|&(key, _)| key).collect_vec();
    let groups = conjuncts.chunk_by(|a, b| a.0.is_some() && a.0 == b.0);
    groups.map(|group| Expr::all(group.iter().map(|&(_, conjunct)| conjunct.clone()))).collect()
}

/// Returns the position of each process in a depth-first order, in which few links cross a cut.
fn rank_processes(graph: &Graph) -> Vec<usize> {
    let (mut ranks, mut visited) = (vec![0; graph.process_count()], FxHashSet::default());
    let mut stack = graph.processes().collect_vec();
    stack.reverse();
    while let Some(process) = stack.pop() {
        if visited.insert(process) {
            ranks[process.index()] = visited.len();
            stack.extend(graph.neighbours(process).iter().rev().filter(|v| !visited.contains(v)));
        }
    }
    ranks
}

/// The variable at one level of a diagram.
struct Level {
    code: Expr,
    owner: Option<ProcessId>,
    is_corruptible: bool,
}

/// Translates the nodes of a diagram to predicates.
struct DistanceBuilder<'a, 'b> {
    diagram: &'a mut DecisionDiagram<'b>,
    levels: Vec<Level>,
    cache: FxHashMap<(NodeId, usize, Option<bool>), Expr>,
}

impl DistanceBuilder<'_, '_> {
    /// Returns the states within `distance` of the function `node`.
    fn enter_process(&mut self, node: NodeId, distance: usize) -> Result<Expr> {
        if distance == 0 || matches!(self.diagram.get_node(node), Node::Leaf(_)) {
            return self.follow_edges(node, 0, false);
        } else if let Some(cached) = self.cache.get(&(node, distance, None)) {
            return Ok(cached.clone());
        }
        let operands = [
            self.follow_edges(node, distance, false)?,
            self.follow_edges(node, distance - 1, true)?,
        ];
        let states = prevent_flattening(Expr::any(operands));
        self.cache.insert((node, distance, None), states.clone());
        Ok(states)
    }

    /// Like [`Self::enter_process`], where `distance` applies to the later processes, and the
    /// process of `node` may change only if `is_faulty`.
    fn follow_edges(&mut self, node: NodeId, distance: usize, is_faulty: bool) -> Result<Expr> {
        let (level, children) = match self.diagram.get_node(node).clone() {
            Node::Leaf(value) => return Ok(Expr::from_bool(value != 0)),
            Node::Branch(level, children) => (level, children),
        };
        let key = (node, distance, Some(is_faulty));
        if let Some(cached) = self.cache.get(&key) {
            return Ok(cached.clone());
        }
        let edges = children.iter().copied().zip(0..).sorted().collect_vec();
        let mut cases = Vec::new();
        for group in edges.chunk_by(|a, b| a.0 == b.0) {
            let child = group[0].0;
            let is_same_process = matches!(
                *self.diagram.get_node(child),
                Node::Branch(next, _) if self.levels[next].owner == self.levels[level].owner
            );
            let suffix = match is_same_process {
                true => self.follow_edges(child, distance, is_faulty)?,
                false => self.enter_process(child, distance)?,
            };
            self.diagram.charge_steps(group.len())?;
            let Level { code, is_corruptible, .. } = &self.levels[level];
            cases.push(match is_faulty && *is_corruptible || suffix.is_false() {
                true => suffix,
                false => build_membership(code, group.iter().map(|edge| edge.1)).and(&suffix),
            });
        }
        let states = Expr::any(cases);
        self.cache.insert(key, states.clone());
        Ok(states)
    }
}

/// Returns the condition that `code` is one of `members`, which are ascending.
fn build_membership(code: &Expr, members: impl Iterator<Item = i64>) -> Expr {
    let intervals = members.map(|member| (member, member));
    let intervals =
        intervals.coalesce(|a, b| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
    Expr::any(intervals.map(|(low, high)| {
        match low == high {
            true => code.equals_constant(low),
            false => code
                .less_than(&Expr::constant(low))
                .not()
                .and(&code.less_than(&Expr::constant(high + 1))),
        }
    }))
}

/// Returns `0 < condition`, which is equivalent, and whose operands a disjunction does not copy.
fn prevent_flattening(condition: Expr) -> Expr {
    Expr::constant(0).apply_binary(Op::Less, &condition)
}
