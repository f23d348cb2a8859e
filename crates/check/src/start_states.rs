//! The start states of a check, with and without transient faults.

use std::rc::Rc;

use itertools::Itertools;
use stabcheck_engine::Direction::Forward;
use stabcheck_engine::{Engine, EngineResult, ReachableStates, Space, StateSet, StopReason};
use stabcheck_model::{Action, Expr, Model, Predicate, RuntimeError, TransitionFilter, Visibility};
use stabcheck_results::SpecError;

use crate::CheckResult;
use crate::runtime_errors::{reject_errors_in, reject_reachable_errors};

/// Returns the conjunction of `predicate` and the model's assumption, which may be unsatisfiable.
///
/// Fails if evaluating the assumption raises a runtime error in any state, or if evaluating
/// `predicate` does in a state that satisfies the assumption. Reachability is irrelevant.
pub fn apply_assumptions(engine: &dyn Engine, predicate: &Predicate) -> CheckResult<Expr> {
    let model = engine.model();
    let assumption = model.assumption.expr();
    reject_errors_in(engine, &Expr::from_bool(true), &model.assumption.error_conditions)?;
    reject_errors_in(engine, assumption, &predicate.error_conditions)?;
    Ok(assumption.and(predicate.expr()))
}

/// Like [`apply_assumptions`], but fails with [`SpecError::NoStartState`] if no state remains.
pub fn compute_start_states(engine: &dyn Engine, predicate: &Predicate) -> CheckResult<Expr> {
    let start_states = apply_assumptions(engine, predicate)?;
    if start_states.is_true() || engine.find_witness(&start_states)?.is_some() {
        return Ok(start_states);
    }
    let assumption = &engine.model().assumption;
    let empty_predicate =
        if engine.find_witness(assumption.expr())?.is_some() { predicate } else { assumption };
    Err(SpecError::NoStartState(empty_predicate.clause.span).into())
}

/// Like [`compute_start_states`], but also fails if a reachable state raises one of
/// `runtime_errors`.
pub fn compute_error_free_start(
    engine: &dyn Engine,
    from: &Predicate,
    runtime_errors: &[RuntimeError],
) -> CheckResult<Expr> {
    let start_states = compute_start_states(engine, from)?;
    reject_reachable_errors(engine, &start_states, runtime_errors)?;
    Ok(start_states)
}

/// Returns the states in which the constraint of `model` cuts a step whose actions `is_selected`
/// accepts. `model` must have its whole constraint, which the model of an engine does not.
pub fn build_cut_predicate(
    model: &Model,
    is_selected: impl Fn(&Action) -> bool,
) -> EngineResult<Expr> {
    model.build_cut_predicate(is_selected).ok_or_else(|| {
        StopReason::Unsupported(
            "the `constraint` depends on too many processes that move together".into(),
        )
    })
}

/// Transient faults that corrupt a legitimate state.
#[derive(Clone, Debug)]
pub struct Corruption {
    /// The states before the faults.
    pub legitimate: Expr,
    /// The maximum number of processes whose variables are corrupted.
    pub process_count: u32,
}

/// The start states of a convergence check or a measurement.
#[derive(Clone, Debug)]
pub struct StartStates {
    /// Every start state satisfies this predicate.
    pub states: Expr,
    /// If set, every start state is also the result of this corruption. A transient fault can lead
    /// to any state, so `states` then adds to the assumption only a condition on auxiliary variables.
    pub corruption: Option<Corruption>,
}

impl StartStates {
    /// Returns the states that an engine must store before it computes any successor.
    pub fn get_required_states(&self) -> Expr {
        if self.corruption.is_some() { Expr::from_bool(true) } else { self.states.clone() }
    }

    /// Computes the start states and the states that are reachable from them.
    pub fn compute_reachable_states(&self, engine: &dyn Engine) -> EngineResult<ReachableStates> {
        self.apply_corruption(engine.model(), engine.compute_reachable_states(&self.states)?)
    }

    /// Restricts `all_states`, which start in [`Self::states`], to those that follow the corruption.
    pub fn apply_corruption(
        &self,
        model: &Model,
        all_states: ReachableStates,
    ) -> EngineResult<ReachableStates> {
        let Some(Corruption { legitimate, process_count }) = &self.corruption else {
            return Ok(all_states);
        };
        let space: Rc<dyn Space> = all_states.space;
        let legitimate =
            space.intersection(&space.evaluate_predicate(legitimate)?, &all_states.states)?;
        let corrupted = corrupt_states(model, &*space, legitimate, *process_count)?;
        let start_states =
            space.intersection(&corrupted, &space.evaluate_predicate(&self.states)?)?;
        let states = space.compute_reachable(
            Forward,
            &TransitionFilter::all(),
            &start_states,
            &all_states.states,
            None,
        )?;
        Ok(ReachableStates { space, start: start_states, states })
    }
}

/// Returns the states that differ from one of `states` in the non-input variables of at most
/// `process_count` processes.
fn corrupt_states(
    model: &Model,
    space: &dyn Space,
    mut states: StateSet,
    process_count: u32,
) -> EngineResult<StateSet> {
    let corruptible_variables =
        model.variable_ids().filter(|&id| model[id].visibility != Visibility::Input);
    let by_owner =
        corruptible_variables.filter_map(|id| Some((model[id].owner?, id))).into_group_map();
    for _ in 0..by_owner.len().min(process_count as usize) {
        let previous_states = states.clone();
        for variables in model.graph.processes().filter_map(|process| by_owner.get(&process)) {
            states = space.union(&states, &space.quantify_exists(&previous_states, variables)?)?;
        }
    }
    Ok(states)
}
