//! Evaluates a temporal formula on one trace, directly from the semantics of each operator.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_model::{Expr, Formula, Model, Operator, Step, VarId};

use crate::Trace;

/// Whether `formula` is false on `trace` for some values of its `knows` subformulas, which one
/// trace cannot determine.
pub fn is_possible_counterexample(model: &Model, formula: &Formula, trace: &Trace) -> bool {
    let mut completed_trace = trace.clone();
    if trace.loop_start.is_none() && trace.is_complete(model) {
        completed_trace.steps.push(Step::default());
        completed_trace.loop_start = Some(trace.steps.len());
    }
    let mut evaluator = TraceEvaluator::new(formula, &completed_trace, &|_, _, _| true);
    evaluator.evaluate_formula(formula, false)[0]
}

/// Takes a `knows` formula, a truth value and a state index of the trace. Returns whether the
/// formula has that value in that state.
pub type KnowledgeOracle<'a> = &'a dyn Fn(&Formula, bool, usize) -> bool;

/// Evaluates formulas at the points of a trace.
///
/// The cycle is unrolled once for each level of nested past operators, after which the values of
/// all subformulas are periodic. A trace with no cycle is extended by points with unknown states.
pub struct TraceEvaluator<'a> {
    trace: &'a Trace,
    oracle: KnowledgeOracle<'a>,
    /// The first point of the first iteration of the cycle.
    cycle_start: usize,
    cycle_length: usize,
    /// The number of points. The last iteration of the cycle is its own successor.
    point_count: usize,
    cache: FxHashMap<(*const Formula, bool), Rc<[bool]>>,
}

impl<'a> TraceEvaluator<'a> {
    /// Creates an evaluator for `formula` and its subformulas.
    pub fn new(formula: &Formula, trace: &'a Trace, oracle: KnowledgeOracle<'a>) -> Self {
        let state_count = trace.states.len();
        let (cycle_start, cycle_length) =
            trace.loop_start.map_or((state_count, 1), |start| (start, state_count - start));
        let point_count = cycle_start
            + cycle_length * (1 + compute_past_depth(formula, &mut FxHashMap::default()));
        Self { trace, oracle, cycle_start, cycle_length, point_count, cache: FxHashMap::default() }
    }

    /// Returns the index in the trace of the state at `point`, or `None` if that state is unknown.
    pub fn get_state_index(&self, point: usize) -> Option<usize> {
        let (start, length) = (self.cycle_start, self.cycle_length);
        let state_index = if point < start { point } else { start + (point - start) % length };
        (state_index < self.trace.states.len()).then_some(state_index)
    }

    /// Iterates over the points that are reachable from `point`, including `point`.
    pub fn iter_future_points(&self, point: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        (point..self.point_count).chain(self.point_count - self.cycle_length..point)
    }

    /// Returns the successor of `point`.
    pub fn get_next_point(&self, point: usize) -> usize {
        if point + 1 < self.point_count { point + 1 } else { self.point_count - self.cycle_length }
    }

    /// Returns the first point at or after `point` that is on the cycle.
    pub fn get_first_cycle_point(&self, point: usize) -> usize {
        point.max(self.cycle_start)
    }

    /// Returns, for each point, whether the trace implies that `formula` has the value `truth`
    /// there.
    pub fn evaluate_formula(&mut self, formula: &Formula, truth: bool) -> Rc<[bool]> {
        use Operator::*;
        if let Some(cached) = self.cache.get(&(formula, truth)) {
            return cached.clone();
        }
        let operands = match &formula.operator {
            Knows(..) => Vec::new(),
            Not(operand) => return self.evaluate_formula(operand, !truth),
            _ => formula
                .operands()
                .into_iter()
                .map(|operand| self.evaluate_formula(operand, truth))
                .collect_vec(),
        };
        // If `truth` is false, each operator is replaced by its De Morgan dual.
        let and = |a: bool, b: bool| if truth { a && b } else { a || b };
        let or = |a: bool, b: bool| if truth { a || b } else { a && b };
        let (a, b) = (|point: usize| operands[0][point], |point: usize| operands[1][point]);
        let column = |point: usize| operands.iter().map(move |operand| operand[point]);
        let values: Rc<[bool]> = match &formula.operator {
            State(predicate) => self.map_points(|point| match self.get_state_index(point) {
                Some(state_index) => {
                    predicate.expr().holds_in(&self.trace.states[state_index]) == truth
                }
                None => predicate.expr().as_constant() == Some(truth.into()),
            }),
            Step(predicate) => self.map_points(|point| {
                self.evaluate_step_predicate(predicate.expr(), point) == Some(truth)
            }),
            Taken(actions) => self.map_points(|point| {
                let step = self
                    .get_state_index(point)
                    .and_then(|state_index| self.trace.steps.get(state_index));
                step.map_or(actions.is_empty() && !truth, |step| step.takes_any(actions) == truth)
            }),
            Knows(..) => self.map_points(|point| {
                self.get_state_index(point)
                    .is_some_and(|state_index| (self.oracle)(formula, truth, state_index))
            }),
            Not(_) | And(_) => self.map_points(|point| column(point).fold(truth, and)),
            Or(_) => self.map_points(|point| column(point).fold(!truth, or)),
            Next(_) => self.map_points(|point| a(self.get_next_point(point))),
            Always(_) => self.evaluate_future(truth, |point, later| and(a(point), later)),
            Eventually(_) => self.evaluate_future(!truth, |point, later| or(a(point), later)),
            Until(..) => {
                self.evaluate_future(!truth, |point, later| or(b(point), and(a(point), later)))
            }
            Unless(..) => {
                self.evaluate_future(truth, |point, later| or(b(point), and(a(point), later)))
            }
            Previous(_) => self.map_points(|point| point.checked_sub(1).map_or(!truth, a)),
            Once(_) => {
                self.evaluate_past(!truth, |point, previous_value| or(a(point), previous_value))
            }
            Since(..) => self.evaluate_past(!truth, |point, previous_value| {
                or(b(point), and(a(point), previous_value))
            }),
        };
        self.cache.insert((formula, truth), values.clone());
        values
    }

    /// Returns the value of `predicate` on the step from `point`, if the trace determines it.
    fn evaluate_step_predicate(&self, predicate: &Expr, point: usize) -> Option<bool> {
        let state_index = self.get_state_index(point)?;
        let state = &self.trace.states[state_index];
        if state_index < self.trace.steps.len() {
            return Some(predicate.holds_in(&state.with_successor(self.trace.after(state_index))));
        }
        let get_code = |id: VarId| state.0.get(id.index()).map(|&code| Expr::constant(code.into()));
        predicate.substitute_variables(get_code).as_constant().map(|value| value != 0)
    }

    fn map_points(&self, value: impl FnMut(usize) -> bool) -> Rc<[bool]> {
        (0..self.point_count).map(value).collect()
    }

    /// Computes `values[point] = value(point, values[point - 1])`, with `previous_value` before
    /// point 0.
    fn evaluate_past(
        &self,
        mut previous_value: bool,
        value: impl Fn(usize, bool) -> bool,
    ) -> Rc<[bool]> {
        self.map_points(|point| {
            previous_value = value(point, previous_value);
            previous_value
        })
    }

    /// Solves `values[point] = value(point, values[next point])`, starting from `initial_value`:
    /// false gives the least fixpoint and true the greatest. One extra pass over the cycle
    /// suffices.
    fn evaluate_future(
        &self,
        initial_value: bool,
        value: impl Fn(usize, bool) -> bool,
    ) -> Rc<[bool]> {
        let mut values = vec![initial_value; self.point_count];
        for point in (0..self.point_count)
            .chain(self.point_count - self.cycle_length..self.point_count)
            .rev()
        {
            values[point] = value(point, values[self.get_next_point(point)]);
        }
        values.into()
    }
}

/// Returns the nesting depth of the past operators in `formula`.
fn compute_past_depth(formula: &Formula, cache: &mut FxHashMap<*const Formula, usize>) -> usize {
    if let Some(&depth) = cache.get(&std::ptr::from_ref(formula)) {
        return depth;
    }
    let is_past =
        matches!(formula.operator, Operator::Previous(_) | Operator::Once(_) | Operator::Since(..));
    let operand_depth =
        formula.operands().into_iter().map(|operand| compute_past_depth(operand, cache)).max();
    let depth = operand_depth.unwrap_or(0) + usize::from(is_past);
    cache.insert(formula, depth);
    depth
}
