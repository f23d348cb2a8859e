//! Solves a conjunction by backtracking with conflict-directed backjumping (Prosser, 1993).
//!
//! It finds the states that local search misses because every neighbouring state is equally wrong,
//! as in a chain of equations. Each domain is bisected in a random order, so that runs differ, and
//! interval arithmetic discards the halves that hold no solution.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{Expr, Model, State, VarId};

/// The increase of the cost limit per variable. The unit is one evaluated expression node.
const COST_PER_VARIABLE: u64 = 1 << 12;
/// The cost of bounding an expression on an interval, relative to that of evaluating it.
const INTERVAL_COST_FACTOR: u64 = 16;
/// An interval with fewer codes is cheaper to enumerate than to bound.
const MIN_BOUNDED_INTERVAL: usize = 32;
/// The number of evaluated nodes between two checks of the budget.
const BUDGET_CHECK_INTERVAL: u64 = 1 << 16;

pub enum BacktrackingResult {
    Found(State),
    Unsatisfiable,
    CostLimitReached,
}

pub struct Backtracker<'a> {
    model: &'a Model,
    /// The free variables that some conjunct reads. A variable's index here is its depth.
    variables: Vec<VarId>,
    /// By depth, the constraints whose deepest variable has that depth.
    constraints: Vec<Vec<Constraint>>,
    /// The conjuncts that read no free variable.
    constant_conjuncts: Vec<Expr>,
}

#[derive(Clone)]
struct Constraint {
    conjunct: Expr,
    /// The depths of the conjunct's other free variables.
    earlier_depths: Vec<usize>,
}

/// The state of the search at one depth.
struct Frame {
    /// The stack of untried intervals of codes.
    intervals: Vec<Range<u32>>,
    /// The earlier depths whose values have excluded a value at this depth.
    conflict_set: BTreeSet<usize>,
}

impl<'a> Backtracker<'a> {
    /// `conjuncts` pairs each conjunct with the free variables that it reads.
    pub fn new(model: &'a Model, conjuncts: &[(&Expr, &[VarId])]) -> Self {
        let variables = order_breadth_first(model, conjuncts);
        let mut depths = vec![0; model.variables.len()];
        variables.iter().enumerate().for_each(|(depth, id)| depths[id.index()] = depth);
        let mut constraints = vec![Vec::new(); variables.len()];
        let mut constant_conjuncts = Vec::new();
        for &(conjunct, support) in conjuncts {
            let conjunct = conjunct.clone();
            let mut earlier_depths =
                support.iter().map(|id| depths[id.index()]).sorted().collect_vec();
            match earlier_depths.pop() {
                Some(depth) => constraints[depth].push(Constraint { conjunct, earlier_depths }),
                None => constant_conjuncts.push(conjunct),
            }
        }
        Self { model, variables, constraints, constant_conjuncts }
    }

    /// Changes the constrained variables of `state` so that every conjunct is true. The cost
    /// limit is `base_cost_limit` plus [`COST_PER_VARIABLE`] for each of them.
    pub fn find_state(
        &self,
        mut state: State,
        base_cost_limit: u64,
        rng: &mut Rng,
        budget: &Budget,
    ) -> EngineResult<BacktrackingResult> {
        if !self.constant_conjuncts.iter().all(|conjunct| conjunct.holds_in(&state)) {
            return Ok(BacktrackingResult::Unsatisfiable);
        }
        let max_cost = base_cost_limit + COST_PER_VARIABLE * self.variables.len() as u64;
        let (mut cost, mut next_budget_check) = (0, 0);
        let (mut frames, mut depth) = (Vec::<Frame>::new(), 0);
        while let Some(&variable) = self.variables.get(depth) {
            if cost > max_cost {
                return Ok(BacktrackingResult::CostLimitReached);
            } else if cost >= next_budget_check {
                budget.check()?;
                next_budget_check = cost + BUDGET_CHECK_INTERVAL;
            }
            if depth == frames.len() {
                let intervals =
                    Vec::from_iter(std::iter::once(0..self.model.get_domain_size(variable)));
                frames.push(Frame { intervals, conflict_set: BTreeSet::new() });
            }
            let frame = &mut frames[depth];
            let Some(codes) = frame.intervals.pop() else {
                let mut conflict_set = std::mem::take(&mut frame.conflict_set);
                let Some(conflict_depth) = conflict_set.pop_last() else {
                    return Ok(BacktrackingResult::Unsatisfiable);
                };
                depth = conflict_depth;
                cost += conflict_set.len() as u64;
                frames.truncate(depth + 1);
                frames[depth].conflict_set.extend(conflict_set);
                continue;
            };
            state[variable] = codes.start;
            cost += 1;
            let violated =
                self.constraints[depth].iter().find(|Constraint { conjunct, .. }| {
                    // `tree_size` counts a shared node once per use, but it is evaluated only once.
                    let node_count = u64::from(conjunct.tree_size()).min(BUDGET_CHECK_INTERVAL);
                    match codes.len() {
                        1 => {
                            cost += node_count;
                            !conjunct.holds_in(&state)
                        }
                        ..MIN_BOUNDED_INTERVAL => false,
                        _ => {
                            cost += INTERVAL_COST_FACTOR * node_count;
                            is_false_on_interval(conjunct, &state, variable, &codes)
                        }
                    }
                });
            match violated {
                Some(constraint) => frame.conflict_set.extend(&constraint.earlier_depths),
                None if codes.len() == 1 => depth += 1,
                None => {
                    let middle = codes.start.midpoint(codes.end);
                    let mut halves = [codes.start..middle, middle..codes.end];
                    halves.rotate_left(rng.bool().into());
                    frame.intervals.extend(halves);
                }
            }
        }
        Ok(BacktrackingResult::Found(state))
    }
}

/// Whether the bounds of `conjunct` show that it is false for all `codes` of `variable`, with every
/// other variable as in `state`.
fn is_false_on_interval(
    conjunct: &Expr,
    state: &State,
    variable: VarId,
    codes: &Range<u32>,
) -> bool {
    let offset = Expr::variable(variable, codes.end - codes.start);
    let interval = Expr::sum([offset, Expr::constant(codes.start.into())]);
    let get_value =
        |id| Some(if id == variable { interval.clone() } else { Expr::constant(state[id].into()) });
    conjunct.substitute_variables(get_value).is_false()
}

/// The variables of `conjuncts` in breadth-first order of the constraint graph, so that a variable
/// is assigned soon after those that constrain it.
fn order_breadth_first(model: &Model, conjuncts: &[(&Expr, &[VarId])]) -> Vec<VarId> {
    let mut readers = vec![Vec::new(); model.variables.len()];
    for (index, (_, support)) in conjuncts.iter().enumerate() {
        support.iter().for_each(|id| readers[id.index()].push(index));
    }
    let mut is_conjunct_visited = vec![false; conjuncts.len()];
    let mut is_ordered = vec![false; model.variables.len()];
    let (mut order, mut queue_start) = (Vec::new(), 0);
    for root in model.variable_ids().filter(|id| !readers[id.index()].is_empty()) {
        if !std::mem::replace(&mut is_ordered[root.index()], true) {
            order.push(root);
        }
        while let Some(variable) = order.get(queue_start).copied() {
            queue_start += 1;
            for &index in &readers[variable.index()] {
                if !std::mem::replace(&mut is_conjunct_visited[index], true) {
                    let support = conjuncts[index].1.iter();
                    order.extend(
                        support.filter(|id| !std::mem::replace(&mut is_ordered[id.index()], true)),
                    );
                }
            }
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use stabcheck_model::{Domain, Op};
    use stabcheck_testkit::{ModelGenerator, enumerate_states, get_test_seeds};

    use super::*;

    #[test]
    fn agrees_with_enumeration_on_random_conjunctions() {
        let (mut satisfiable_count, mut unsatisfiable_count) = (0, 0);
        for seed in get_test_seeds(400) {
            let random = &mut ModelGenerator::new(seed);
            let model = random.generate_model(2000);
            let exprs =
                (0..random.rng.u32(1..7)).map(|_| random.generate_predicate(&model)).collect_vec();
            let supports = exprs.iter().map(Expr::compute_support).collect_vec();
            let conjuncts = exprs.iter().zip(supports.iter().map(Vec::as_slice)).collect_vec();
            let is_solution = |state: &State| exprs.iter().all(|expr| expr.holds_in(state));
            let (backtracker, start) =
                (Backtracker::new(&model, &conjuncts), random.generate_state(&model));
            match backtracker
                .find_state(start, 1 << 30, &mut random.rng, &Budget::default())
                .unwrap()
            {
                BacktrackingResult::Found(state) => {
                    assert!(is_solution(&state), "seed {seed}");
                    satisfiable_count += 1;
                }
                BacktrackingResult::Unsatisfiable => {
                    assert!(!enumerate_states(&model).iter().any(is_solution), "seed {seed}");
                    unsatisfiable_count += 1;
                }
                BacktrackingResult::CostLimitReached => panic!("seed {seed}: cost limit reached"),
            }
        }
        assert!(satisfiable_count > 0 && unsatisfiable_count > 0);
    }

    #[test]
    fn bisection_finds_exactly_the_roots_of_a_quadratic() {
        let random = &mut ModelGenerator::new(1);
        let (mut model, id) = (random.generate_model(500), VarId(0));
        model.variables[0].domain = Domain::Range { low: 0, size: 1 << 30 };
        let variable = Expr::variable(id, 1 << 30);
        for root in [0, 31, 32, 1_000_003, (1 << 30) - 1] {
            for (square, expected) in [(root * root, Some(root)), (root * root + 2, None)] {
                let product = variable.apply_binary(Op::Product, &variable);
                let equation = product.apply_binary(Op::Equal, &Expr::constant(square));
                let backtracker = Backtracker::new(&model, &[(&equation, &[id])]);
                let start = random.generate_state(&model);
                let result =
                    backtracker.find_state(start, 1 << 16, &mut random.rng, &Budget::default());
                let found = match result.unwrap() {
                    BacktrackingResult::Found(state) => Some(i64::from(state[id])),
                    BacktrackingResult::Unsatisfiable => None,
                    BacktrackingResult::CostLimitReached => panic!("{square}: cost limit reached"),
                };
                assert_eq!(found, expected);
            }
        }
    }
}
