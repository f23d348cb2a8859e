//! Determines whether the constraint cuts a step from a covered state.

use std::cell::RefCell;
use std::time::Duration;

use rustc_hash::FxHashMap;
use stabcheck_engine::ReachableStates;
use stabcheck_model::{Claim, Expr, Model};
use stabcheck_results::SpecError;

use crate::portfolio::Portfolio;
use crate::start_states::{Corruption, StartStates};

/// A reachability search that stops at the first cut step. It runs once for each start predicate.
#[derive(Default)]
pub struct CutStepSearch {
    cache: RefCell<FxHashMap<Expr, bool>>,
}

impl CutStepSearch {
    /// Returns whether a step is cut in a state that is reachable from `from`, or `None` if
    /// `timeout` or another limit stops the search.
    pub fn search_cut_step(
        &self,
        portfolio: &Portfolio,
        from: &Expr,
        timeout: Option<Duration>,
    ) -> Result<Option<bool>, SpecError> {
        let model = portfolio.model();
        if !model.has_constraint() {
            return Ok(Some(false));
        } else if let Some(&is_cut) = self.cache.borrow().get(from) {
            return Ok(Some(is_cut));
        }
        // The model's own engines may have the reachable states already. Where a combination of
        // moves decides the cut, it is cheaper to search for a state outside the constraint.
        let is_foldable = !model.fold_constraint().has_constraint();
        let (target, derived_model) =
            match is_foldable.then(|| model.build_cut_predicate(|_| true)).flatten() {
                Some(cut_states) if cut_states.is_false() => return Ok(Some(false)),
                Some(cut_states) => (cut_states, timeout.map(|_| Model::clone(model))),
                None => (model.constraint.expr().not(), Some(model.without_constraint())),
            };
        let derived = derived_model.map(|model| portfolio.derive_for_model(model));
        if let (Some(derived), Some(timeout)) = (&derived, timeout) {
            derived.set_timeout(timeout);
        }
        let start = model.assumption.expr().and(from);
        let result = derived
            .as_ref()
            .unwrap_or(portfolio)
            .run_job(from, move |engine| Ok(engine.is_reachable(&start, &target)?))?;
        let is_cut = result.value.ok();
        self.cache.borrow_mut().extend(is_cut.map(|is_cut| (from.clone(), is_cut)));
        Ok(is_cut)
    }
}

/// Returns whether a step is cut in a state that is reachable after `corruption`, or `true` if a
/// limit leaves that undecided.
pub fn is_cut_after_faults(
    portfolio: &Portfolio,
    corruption: Corruption,
) -> Result<bool, SpecError> {
    let model = portfolio.model();
    let Some(cut_states) = model.build_cut_predicate(|_| true) else { return Ok(true) };
    let start =
        StartStates { states: model.assumption.expr().clone(), corruption: Some(corruption) };
    let result = portfolio.run_job(&start.get_required_states(), move |engine| {
        let ReachableStates { space, states, .. } = start.compute_reachable_states(engine)?;
        Ok(!space.is_empty(&space.intersection(&states, &space.evaluate_predicate(&cut_states)?)?))
    })?;
    Ok(result.value.unwrap_or(true))
}

/// Returns the states in which the searches for `claim` may begin. A transient fault can start a
/// convergence in any state.
pub fn build_claim_start(claim: &Claim, has_faults: bool) -> Expr {
    match claim {
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to } => {
            Expr::any([from.expr().clone(), to.expr().clone(), Expr::from_bool(has_faults)])
        }
        Claim::Closed(from)
        | Claim::Temporal { from, .. }
        | Claim::Reachable { from, .. }
        | Claim::Refines { from, .. }
        | Claim::Serializable(from) => from.expr().clone(),
    }
}
