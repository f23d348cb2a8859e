//! Stochastic local search for a state that satisfies a conjunction, in the style of WalkSAT
//! (Selman, Kautz and Cohen, 1994): it changes a random variable of a random violated conjunct.

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult, Reservation};
use stabcheck_model::{Expr, Model, Op, State, VarId};

use super::StartStateSampler;
use crate::circuit::{CellId, Circuit, CircuitBuilder, CircuitState};
use crate::sparse_set::{SparseSet, draw_index};

/// The search fails after this many consecutive iterations without a new minimum penalty, plus
/// [`STALL_LIMIT_PER_VARIABLE`] for each free variable.
const BASE_STALL_LIMIT: usize = 20_000;
const STALL_LIMIT_PER_VARIABLE: usize = 30;
/// The number of assignments that the random walk tries, per free variable.
const WALK_STEPS_PER_VARIABLE: usize = 10;
/// The maximum depth in a conjunct at which a sum gets a graded penalty.
const MAX_PENALTY_DEPTH: u32 = 4;

/// The conjuncts of a predicate, compiled to one penalty cell each.
pub struct ConstraintCircuit {
    pub circuit: Circuit,
    /// The penalty cell of each conjunct.
    pub penalties: Vec<CellId>,
    /// Indexed by penalty cell: the free variables that the conjunct reads.
    pub supports: Vec<Vec<VarId>>,
}

impl ConstraintCircuit {
    /// Compiles `conjuncts`. The search changes only the variables for which `is_free` is true.
    pub fn new(
        model: &Model,
        conjuncts: &[&Expr],
        is_free: impl Fn(&VarId) -> bool,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let mut builder = CircuitBuilder::new(model, budget)?;
        let penalty_nodes = conjuncts
            .iter()
            .map(|conjunct| builder.add_signal(&build_penalty(conjunct, MAX_PENALTY_DEPTH)));
        let penalty_nodes: Vec<_> = penalty_nodes.try_collect()?;
        let (circuit, layout) = builder.build_circuit()?;
        let penalties =
            penalty_nodes.into_iter().map(|node_id| layout.get_cell_id(node_id)).collect_vec();
        let mut supports = vec![Vec::new(); circuit.count_cells()];
        for (cell, conjunct) in penalties.iter().zip(conjuncts) {
            supports[cell.index()] =
                conjunct.compute_support().into_iter().filter(&is_free).collect();
        }
        Ok(Self { circuit, penalties, supports })
    }
}

/// Returns an expression that is 0 if `condition` holds, and otherwise grows with the distance from
/// satisfying it. Without that gradient, the search would never find a state in which exactly one
/// of 1,000 flags is set.
fn build_penalty(condition: &Expr, depth: u32) -> Expr {
    let has_large_sum = |operands: &[Expr]| {
        let fits_in_i32 = |expr: &Expr| {
            [expr.bounds().low, expr.bounds().high].map(i32::try_from).iter().all(Result::is_ok)
        };
        operands.iter().all(fits_in_i32)
            && operands.iter().any(|expr| *expr.op() == Op::Sum && expr.operands().len() > 2)
    };
    let build_excess = |a: &Expr, b: &Expr| a.minus(b).apply_binary(Op::Max, &Expr::constant(0));
    let build_operand_penalties =
        || condition.operands().iter().map(|operand| build_penalty(operand, depth - 1));
    match (condition.op(), condition.operands()) {
        _ if depth == 0 => condition.not(),
        (Op::Equal, operands @ [a, b]) if has_large_sum(operands) => {
            Expr::sum([build_excess(a, b), build_excess(b, a)])
        }
        (Op::Less, operands @ [a, b]) if has_large_sum(operands) => {
            build_excess(&Expr::sum([a.clone(), Expr::constant(1)]), b)
        }
        (Op::Not, [inner]) => match (inner.op(), inner.operands()) {
            (Op::Less, operands @ [a, b]) if has_large_sum(operands) => build_excess(b, a),
            (Op::Or, terms) => Expr::sum(terms.iter().cloned()),
            _ => inner.clone(),
        },
        (Op::And, _) => Expr::sum(build_operand_penalties()),
        (Op::Or, operands) if operands.len() <= 4 => build_operand_penalties()
            .reduce(|a, b| a.apply_binary(Op::Min, &b))
            .expect("a disjunction has operands"),
        _ => condition.not(),
    }
}

/// A state with its violated conjuncts.
pub struct LocalSearch<'a> {
    sampler: &'a StartStateSampler<'a>,
    conjuncts: &'a ConstraintCircuit,
    cells: CircuitState<'a>,
    violated: SparseSet,
    /// Indexed by cell: the penalty that `total_penalty` includes.
    counted_penalties: Vec<i64>,
    total_penalty: i128,
    _memory: Reservation,
}

impl<'a> LocalSearch<'a> {
    pub fn new(
        sampler: &'a StartStateSampler,
        conjuncts: &'a ConstraintCircuit,
        budget: &Budget,
    ) -> EngineResult<Self> {
        // `violated` and `counted_penalties` take about as much memory as the cells.
        let _memory = budget.reserve(2 * conjuncts.circuit.get_state_bytes())?;
        let (cells, size) =
            (CircuitState::new(&conjuncts.circuit), conjuncts.circuit.count_cells());
        let (violated, mut counted_penalties) = (SparseSet::new(size), vec![0; size]);
        conjuncts
            .penalties
            .iter()
            .for_each(|&cell| counted_penalties[cell.index()] = cells.get_value(cell));
        let total_penalty = counted_penalties.iter().map(|&penalty| i128::from(penalty)).sum();
        let mut search =
            Self { sampler, conjuncts, cells, violated, counted_penalties, total_penalty, _memory };
        for &cell in conjuncts.penalties.iter().filter(|&&cell| search.cells.is_true(cell)) {
            search.violated.insert(cell);
        }
        Ok(search)
    }

    pub fn is_satisfied(&self) -> bool {
        self.total_penalty == 0
    }

    pub fn to_state(&self) -> State {
        self.cells.to_state()
    }

    pub fn load_state(&mut self, state: &State) {
        self.sampler.model.variable_ids().for_each(|id| self.cells.assign_variable(id, state[id]));
        self.propagate_changes();
    }

    fn propagate_changes(&mut self) {
        self.cells.propagate_changes(|cell, penalty| {
            let old_penalty = std::mem::replace(&mut self.counted_penalties[cell.index()], penalty);
            self.total_penalty += i128::from(penalty - old_penalty);
            match (old_penalty, penalty) {
                (0, _) => self.violated.insert(cell),
                (_, 0) => self.violated.remove(cell),
                _ => {}
            }
        });
    }

    /// Sets `variable` to `code`, and reverts that unless `is_acceptable` accepts the increase of
    /// the total penalty.
    fn try_assignment(
        &mut self,
        variable: VarId,
        code: u32,
        is_acceptable: impl FnOnce(i128) -> bool,
    ) {
        let (old_code, previous_penalty) = (self.cells.get_code(variable), self.total_penalty);
        self.cells.assign_variable(variable, code);
        self.propagate_changes();
        if !is_acceptable(self.total_penalty - previous_penalty) {
            self.cells.assign_variable(variable, old_code);
            self.propagate_changes();
        }
    }

    /// Changes variables of violated conjuncts until none is violated or the search stalls. Returns
    /// whether every conjunct is true.
    pub fn repair_state(&mut self, rng: &mut Rng, budget: &Budget) -> EngineResult<bool> {
        let max_iterations =
            BASE_STALL_LIMIT + STALL_LIMIT_PER_VARIABLE * self.sampler.free_variables.len();
        let (mut min_penalty, mut iteration_count) = (self.total_penalty, 0);
        while let Some(conjunct) = self.violated.choose_member(rng) {
            let support = &self.conjuncts.supports[conjunct.index()];
            if support.is_empty() || iteration_count == max_iterations {
                return Ok(false);
            } else if iteration_count % 1024 == 1 {
                budget.check()?;
            }
            let [variable, other] = [(); 2].map(|()| support[draw_index(support.len(), rng)]);
            let size = self.sampler.model.get_domain_size(variable);
            // In a large domain, a uniform draw would almost never make two variables equal.
            let code =
                if rng.u8(..4) == 0 { self.cells.get_code(other) % size } else { rng.u32(..size) };
            // Occasionally accepting an increase escapes local minima.
            self.try_assignment(variable, code, |increase| {
                (0..increase).all(|_| draw_index(4 * support.len(), rng) == 0)
            });
            (min_penalty, iteration_count) = if self.total_penalty < min_penalty {
                (self.total_penalty, 0)
            } else {
                (min_penalty, iteration_count + 1)
            };
        }
        Ok(true)
    }

    /// Applies random assignments that keep every conjunct true.
    pub fn walk_randomly(&mut self, rng: &mut Rng, budget: &Budget) -> EngineResult<()> {
        let StartStateSampler { model, free_variables, .. } = self.sampler;
        for iteration_count in 0..WALK_STEPS_PER_VARIABLE * free_variables.len() {
            if iteration_count % 1024 == 0 {
                budget.check()?;
            }
            let variable = free_variables[draw_index(free_variables.len(), rng)];
            self.try_assignment(variable, rng.u32(..model.get_domain_size(variable)), |increase| {
                increase == 0
            });
        }
        Ok(())
    }
}
