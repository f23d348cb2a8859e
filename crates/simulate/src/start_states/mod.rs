//! Samples start states that satisfy a predicate, on models too large for any engine.
//!
//! A conjunct that fixes one variable is satisfied by assignment. For the other conjuncts the
//! sampler tries rejection sampling, which is exactly uniform; then local search, first from a
//! random state and then from the minimum state, followed by a random walk; then backtracking; then
//! an engine. The last two are complete, so the result is a state, a proof that there is none, or a
//! stop at a limit.

mod backtracking;
mod local_search;

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_engine::{Budget, EngineFactory, EngineResult};
use stabcheck_model::{Expr, Model, Op, State, VarId};

use self::backtracking::{Backtracker, BacktrackingResult};
use self::local_search::{ConstraintCircuit, LocalSearch};
use crate::SimulationError;

/// The total number of values that rejection sampling may draw.
const MAX_REJECTION_SAMPLING_DRAWS: usize = 1 << 15;
/// The base cost limits of backtracking: for the first start state, and for that of each run.
const WITNESS_COST_LIMIT: u64 = 1 << 26;
const DRAW_COST_LIMIT: u64 = 1 << 23;
/// An estimate of the memory of a [`Backtracker`] and its search, per cell of the conjuncts.
const BACKTRACKING_BYTES_PER_CELL: u64 = 192;

pub struct StartStateSampler<'a> {
    model: &'a Model,
    /// The state in which every fixed variable has its value, and every free variable is 0.
    min_state: State,
    free_variables: Vec<VarId>,
    /// The conjuncts that fix no variable, if there are any.
    constraints: Option<ConstraintCircuit>,
    /// The cheapest method that has found a state.
    method: SamplingMethod<'a>,
    /// The state that `method` found. A run for which `method` fails starts a random walk there.
    witness: State,
}

enum SamplingMethod<'a> {
    LocalSearch,
    Backtracking(Backtracker<'a>),
    WitnessOnly,
}

impl<'a> StartStateSampler<'a> {
    /// Fails with [`SimulationError::NoStartState`] only if `predicate` is unsatisfiable.
    pub fn new(
        model: &'a Model,
        predicate: &Expr,
        budget: &Budget,
        witness_engine: &EngineFactory,
    ) -> Result<Self, SimulationError> {
        let (mut fixed, mut constraints) = (vec![None; model.variables.len()], Vec::new());
        for conjunct in predicate.conjuncts().iter().filter(|conjunct| !conjunct.is_true()) {
            match match_fixed_variable(conjunct) {
                Some((id, code)) if fixed[id.index()].is_none() => fixed[id.index()] = Some(code),
                _ => constraints.push(conjunct),
            }
        }
        let is_free = |id: &VarId| fixed[id.index()].is_none();
        let min_state: State = fixed.iter().map(|code| code.unwrap_or(0)).collect();
        let mut sampler = Self {
            model,
            free_variables: model.variable_ids().filter(is_free).collect(),
            constraints: (!constraints.is_empty())
                .then(|| ConstraintCircuit::new(model, &constraints, is_free, budget))
                .transpose()?,
            method: SamplingMethod::LocalSearch,
            witness: min_state.clone(),
            min_state,
        };
        if let Some(conjuncts) = &sampler.constraints {
            (sampler.method, sampler.witness) =
                sampler.find_witness(predicate, conjuncts, &constraints, budget, witness_engine)?;
        }
        Ok(sampler)
    }

    /// Returns a state of `predicate`, and the cheapest method that finds one. `conjuncts` is the
    /// compiled form of `exprs`. The seed is fixed, so that neither result depends on the order of
    /// the runs.
    fn find_witness(
        &self,
        predicate: &Expr,
        conjuncts: &ConstraintCircuit,
        exprs: &[&Expr],
        budget: &Budget,
        witness_engine: &EngineFactory,
    ) -> Result<(SamplingMethod<'a>, State), SimulationError> {
        let rng = &mut Rng::with_seed(0);
        if let Some(state) = self.search_locally(conjuncts, rng, budget)? {
            return Ok((SamplingMethod::LocalSearch, state));
        }
        let supports = conjuncts.penalties.iter().map(|cell| &conjuncts.supports[cell.index()][..]);
        let _memory =
            budget.reserve(BACKTRACKING_BYTES_PER_CELL * conjuncts.circuit.count_cells() as u64)?;
        let backtracker =
            Backtracker::new(self.model, &exprs.iter().copied().zip(supports).collect_vec());
        match backtracker.find_state(self.min_state.clone(), WITNESS_COST_LIMIT, rng, budget)? {
            BacktrackingResult::Found(state) => {
                Ok((SamplingMethod::Backtracking(backtracker), state))
            }
            BacktrackingResult::Unsatisfiable => Err(SimulationError::NoStartState),
            BacktrackingResult::CostLimitReached => {
                let engine = witness_engine(Arc::new(self.model.clone()), budget.create_task())?;
                match engine.find_witness(predicate)? {
                    Some(state) if predicate.holds_in(&state) => {
                        Ok((SamplingMethod::WitnessOnly, state))
                    }
                    Some(_) => Err(SimulationError::Internal(
                        "the witness engine's start state does not satisfy the predicate".into(),
                    )),
                    None => Err(SimulationError::NoStartState),
                }
            }
        }
    }

    /// Returns a random state that satisfies the predicate.
    pub fn draw_state(&self, rng: &mut Rng, budget: &Budget) -> EngineResult<State> {
        let Some(conjuncts) = &self.constraints else { return Ok(self.draw_uniform_state(rng)) };
        let found = match &self.method {
            SamplingMethod::LocalSearch => self.search_locally(conjuncts, rng, budget)?,
            SamplingMethod::Backtracking(backtracker) => {
                match backtracker.find_state(
                    self.draw_uniform_state(rng),
                    DRAW_COST_LIMIT,
                    rng,
                    budget,
                )? {
                    BacktrackingResult::Found(state) => Some(state),
                    BacktrackingResult::Unsatisfiable | BacktrackingResult::CostLimitReached => {
                        None
                    }
                }
            }
            SamplingMethod::WitnessOnly => None,
        };
        if let Some(state) = found {
            return Ok(state);
        }
        let mut search = LocalSearch::new(self, conjuncts, budget)?;
        search.load_state(&self.witness);
        search.walk_randomly(rng, budget)?;
        Ok(search.to_state())
    }

    /// Returns a state from rejection sampling or local search, or `None` if both fail.
    fn search_locally(
        &self,
        conjuncts: &ConstraintCircuit,
        rng: &mut Rng,
        budget: &Budget,
    ) -> EngineResult<Option<State>> {
        let mut search = LocalSearch::new(self, conjuncts, budget)?;
        for _ in 0..MAX_REJECTION_SAMPLING_DRAWS
            .div_ceil(self.min_state.0.len() + conjuncts.penalties.len())
        {
            search.load_state(&self.draw_uniform_state(rng));
            if search.is_satisfied() {
                break;
            }
        }
        if !search.repair_state(rng, budget)? {
            search.load_state(&self.min_state);
            if !search.repair_state(rng, budget)? {
                return Ok(None);
            }
            search.walk_randomly(rng, budget)?;
        }
        Ok(Some(search.to_state()))
    }

    fn draw_uniform_state(&self, rng: &mut Rng) -> State {
        let mut state = self.min_state.clone();
        let mut remaining = &self.free_variables[..];
        while let Some(&first) = remaining.first() {
            // A structured variable is drawn whole, so that its codes denote a value.
            self.model.get_declared_variable(first).sample_value(rng, |id, code| {
                if remaining.first() == Some(&id) {
                    (state[id], remaining) = (code, &remaining[1..]);
                }
            });
        }
        state
    }
}

/// Returns the variable and the code, if `conjunct` has the form `variable == code`.
fn match_fixed_variable(conjunct: &Expr) -> Option<(VarId, u32)> {
    let (variable, code) = match (conjunct.op(), conjunct.operands()) {
        (Op::Not, [variable]) => (variable, 0),
        (Op::Equal, [variable, code] | [code, variable]) if code.as_constant().is_some() => {
            (variable, u32::try_from(code.as_constant()?).ok()?)
        }
        _ => (conjunct, 1),
    };
    match *variable.op() {
        Op::Variable { id, size } if code < size => Some((id, code)),
        _ => None,
    }
}
