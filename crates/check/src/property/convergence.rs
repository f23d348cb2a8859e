//! Convergence: `P converges to Q`, checked as separate [parts](ConvergencePart).

use std::sync::Arc;

use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{Engine, EngineResult, FairnessConstraint, ReachableStates, StateSet};
use stabcheck_model::{Clause, ConvergenceBound, Model, Predicate, TransitionFilter};
use stabcheck_results::{
    ConvergencePart, Failure, FailureKind, PropertyResult, QueryResult, SpecError, Verdict,
};

use super::closure::find_closure_failure;
use super::stages::ConvergenceStages;
use crate::portfolio::Portfolio;
use crate::runtime_errors::{reject_errors_in, reject_errors_within, reject_reachable_errors};
use crate::start_states::{
    Corruption, StartStates, apply_assumptions, build_cut_predicate, compute_start_states,
};
use crate::temporal::GlobalFairness;
use crate::trace::{LassoSearch, StatePath};
use crate::{CheckResult, measure};

/// A convergence claim, without its bound.
#[derive(Clone, Debug)]
pub struct ConvergenceClaim {
    /// The source predicate, P.
    pub from: Predicate,
    /// The target predicate, Q.
    pub to: Predicate,
    /// What is required of the computations.
    pub kind: ConvergenceKind,
    /// If set, computations start in the states of Q with at most this many processes corrupted,
    /// whether or not P holds there.
    pub fault_count: Option<u32>,
}

/// The computations that must reach the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConvergenceKind {
    /// Some computation from each covered state.
    Weak,
    /// Every fair computation.
    Strong,
    /// Every fair computation, which must also terminate.
    Silent,
}

impl ConvergenceClaim {
    /// Returns the start states of the claim's computations in `model`.
    fn get_start_states(&self, model: &Model) -> StartStates {
        let assumption = model.assumption.expr();
        let corruption = self
            .fault_count
            .map(|process_count| Corruption { legitimate: self.to.expr().clone(), process_count });
        let states = if corruption.is_some() {
            assumption.clone()
        } else {
            assumption.and(self.from.expr())
        };
        StartStates { states, corruption }
    }

    /// Checks every part, even after one has failed, so that a report can show them all.
    pub fn check_all_parts(
        self,
        portfolio: &Portfolio,
        bound: Option<ConvergenceBound>,
    ) -> Result<QueryResult<PropertyResult>, SpecError> {
        let claim = Arc::new(self);
        let job_claim = claim.clone();
        let mut closure_result =
            portfolio.run_job(claim.from.expr(), move |engine| job_claim.check_closure(engine))?;
        let Ok(result) = &mut closure_result.value else { return Ok(closure_result) };

        let start_states = claim.get_start_states(portfolio.model());
        let (job_claim, closure_parts) = (claim.clone(), result.clone());
        let model = portfolio.model().clone();
        let computations_result = portfolio
            .run_job(&start_states.get_required_states(), move |engine| {
                job_claim.check_computations(engine, &model, closure_parts.clone())
            })?;
        match computations_result.value {
            Ok(extended_result) => *result = extended_result,
            Err(reason) => result.parts.push((ConvergencePart::Arrives, Verdict::Unknown(reason))),
        }
        if let Some(bound) = bound {
            let arrival_part =
                result.parts.iter().find(|(part, _)| *part == ConvergencePart::Arrives);
            let bound_verdict = match arrival_part.expect("the `Arrives` part was pushed above") {
                (_, Verdict::Holds) => {
                    measure::check_bound(portfolio, &start_states, &claim.to, bound)?
                }
                (_, other) => other.clone(),
            };
            result.parts.push((ConvergencePart::InTime, bound_verdict));
        }
        // A failing part takes precedence over an undecided one.
        let verdicts = || result.parts.iter().map(|(_, verdict)| verdict);
        let failing = verdicts().find(|verdict| verdict.as_failure().is_some());
        let deciding_verdict =
            failing.or(verdicts().find(|verdict| !matches!(verdict, Verdict::Holds)));
        result.verdict = deciding_verdict.cloned().unwrap_or(Verdict::Holds);
        Ok(QueryResult {
            engine: computations_result.engine,
            symmetry: computations_result.symmetry,
            time: closure_result.time + computations_result.time,
            ..closure_result
        })
    }

    /// Checks the closure of P and of Q.
    fn check_closure(&self, engine: &dyn Engine) -> CheckResult<PropertyResult> {
        let (from, to) =
            (compute_start_states(engine, &self.from)?, apply_assumptions(engine, &self.to)?);
        let runtime_errors = engine.model().collect_error_conditions();
        reject_reachable_errors(engine, &from, &runtime_errors)?;
        reject_errors_in(engine, &to, &runtime_errors)?;
        let mut result = PropertyResult::new(Verdict::Holds);
        if !self.from.expr().is_true() {
            result.parts.push((
                ConvergencePart::SourceClosed,
                find_closure_failure(engine, &self.from, &from)?.into(),
            ));
        }
        result.parts.push((
            ConvergencePart::TargetClosed,
            find_closure_failure(engine, &self.to, &to)?.into(),
        ));
        Ok(result)
    }

    /// Adds to `result` the parts that quantify over computations: arrival and silence.
    fn check_computations(
        &self,
        engine: &dyn Engine,
        model: &Arc<Model>,
        mut result: PropertyResult,
    ) -> CheckResult<PropertyResult> {
        let covered = self.get_start_states(model).compute_reachable_states(engine)?;
        let space = &*covered.space;
        if space.is_empty(&covered.start) {
            return Err(SpecError::NoStartState(self.to.clause.span).into());
        }
        if self.fault_count.is_some() && !self.from.expr().is_true() {
            // `check_closure` has searched only the states that are reachable from P.
            reject_errors_within(
                model,
                space,
                &covered.start,
                &covered.states,
                &model.collect_error_conditions(),
            )?;
        }
        let pre_target_states = compute_pre_target_states(&covered, &self.to.clause)?;
        let failure = match self.kind {
            ConvergenceKind::Weak => find_trap(model, &covered, &self.to.clause)?,
            _ => find_divergence(model, &covered, &pre_target_states, &self.to.clause)?,
        };
        result.parts.push((ConvergencePart::Arrives, failure.into()));
        result.covered_state_count = Some(space.count_states(&covered.states)?);
        if self.kind == ConvergenceKind::Silent {
            let constraints =
                FairnessConstraint::from_obligations(space, &model.build_fairness_obligations())?;
            let lasso_search =
                LassoSearch { space, steps: &TransitionFilter::all(), constraints: &constraints };
            // `find_divergence` has already searched `pre_target_states` for fair cycles.
            let has_no_failure = result.parts.iter().all(|part| part.1.as_failure().is_none());
            let region = if has_no_failure {
                space.difference(&covered.states, &pre_target_states)?
            } else {
                covered.states.clone()
            };
            let (start, states) = (&covered.start, &covered.states);
            let lasso = match GlobalFairness::from_model(model)? {
                Some(fairness) => {
                    fairness.find_lasso(lasso_search, states, [start, states, &region])?
                }
                None => lasso_search.find_lasso(start, states, &region)?,
            };
            let trace = lasso.map(|path| path.to_trace(model)).transpose()?;
            let failure = trace.map(|trace| Failure::new(FailureKind::FairCycle, trace));
            result.parts.push((ConvergencePart::Silent, failure.into()));
        }
        Ok(result)
    }
}

/// Returns the states that computations from `covered.start` visit before `target` first holds.
pub fn compute_pre_target_states(
    covered: &ReachableStates,
    target: &Clause,
) -> EngineResult<StateSet> {
    let space = &*covered.space;
    let outside = space.difference(&covered.states, &space.evaluate_predicate(&target.expr)?)?;
    if space.is_equal(&covered.start, &covered.states) {
        return Ok(outside);
    }
    space.compute_reachable(
        Forward,
        &TransitionFilter::all(),
        &space.intersection(&covered.start, &outside)?,
        &outside,
        None,
    )
}

/// Returns a shortest path to a state from which no path reaches `target`, or a step that the
/// constraint cuts.
fn find_trap(
    model: &Model,
    covered: &ReachableStates,
    target: &Clause,
) -> CheckResult<Option<Failure>> {
    let (ReachableStates { space, start, states }, steps) = (covered, &TransitionFilter::all());
    let exits =
        space.evaluate_predicate(&target.expr.or(&build_cut_predicate(model, |_| true)?))?;
    let escaping = space.compute_reachable(
        Backward,
        steps,
        &space.intersection(states, &exits)?,
        states,
        None,
    )?;
    let trapped = space.difference(states, &escaping)?;
    if space.is_empty(&trapped) {
        return Ok(None);
    }
    let path = LassoSearch { space: &**space, steps, constraints: &[] }
        .find_path(start, states, &trapped)?;
    let failure = Failure::new(FailureKind::TargetUnreachable, path.to_trace(model)?);
    Ok(Some(failure.with_blame(target, path.states.len() - 1)))
}

/// Returns a fair computation that stays in `pre_target_states`, and so never reaches `target`. A
/// deadlock is preferred to a lasso. `model` must have its whole constraint.
pub fn find_divergence(
    model: &Arc<Model>,
    covered: &ReachableStates,
    pre_target_states: &StateSet,
    target: &Clause,
) -> CheckResult<Option<Failure>> {
    let space = &*covered.space;
    let (steps, from) =
        (&TransitionFilter::all(), space.intersection(&covered.start, pre_target_states)?);
    let create_failure = |kind, path: StatePath| -> CheckResult<Option<Failure>> {
        let state_index = path.loop_start.unwrap_or(path.states.len() - 1);
        Ok(Some(Failure::new(kind, path.to_trace(model)?).with_blame(target, state_index)))
    };
    let deadlocked_states = space.intersection(
        pre_target_states,
        &space.evaluate_predicate(&model.build_deadlock_predicate())?,
    )?;
    if !space.is_empty(&deadlocked_states) {
        let path = LassoSearch { space, steps, constraints: &[] }.find_path(
            &from,
            pre_target_states,
            &deadlocked_states,
        )?;
        return create_failure(FailureKind::Deadlock, path);
    }
    let constraints =
        FairnessConstraint::from_obligations(space, &model.build_fairness_obligations())?;
    let lasso_search = LassoSearch { space, steps, constraints: &constraints };
    if let Some(fairness) = GlobalFairness::from_model(model)? {
        let lasso = fairness.find_lasso(
            lasso_search,
            &covered.states,
            [&from, pre_target_states, pre_target_states],
        )?;
        return lasso.map_or(Ok(None), |path| create_failure(FailureKind::FairCycle, path));
    }
    let mut stages = ConvergenceStages::new(space, &covered.states, pre_target_states, target)?;
    while let Some(region) = stages.next_region()? {
        if let Some(path) = lasso_search.find_lasso(&from, pre_target_states, &region)? {
            return create_failure(FailureKind::FairCycle, path);
        }
    }
    Ok(None)
}
