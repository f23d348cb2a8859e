//! The liveness parts of a refinement: fixpoints and fairness.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_certify::list_liveness_obligations;
use stabcheck_engine::{FairnessConstraint, ReachableStates, StopReason};
use stabcheck_model::{
    ActionSet, Expr, FairnessObligation, FairnessStrength, Model, Predicate, TransitionFilter,
};
use stabcheck_results::{
    FailureKind, FailureNote, FairnessSubject, PropertyResult, QueryResult, SpecError, Verdict,
};

use super::mapping::RefinementMapping;
use super::split::{SplitModel, StepClassifier};
use super::symbolic_step::SymbolicEffect;
use super::{create_failed_result, create_undecided_result, run_on_split_model};
use crate::portfolio::Portfolio;
use crate::temporal::GlobalFairness;
use crate::trace::LassoSearch;

/// A class of maximal computations that refute a refinement.
struct LivenessViolation {
    /// A computation that ends in one of these states is a counterexample.
    terminal_states: Expr,
    /// A fair cycle is a counterexample if it stays in these states and visits `recurrent_states`.
    cycle_states: Expr,
    recurrent_states: Expr,
    /// The note of a counterexample that ends in `terminal_states`.
    deadlock_note: FailureNote,
    /// The note of a counterexample that is a lasso.
    cycle_note: FailureNote,
}

/// Checks that concrete fixpoints map to abstract fixpoints, and that no fair computation stutters
/// indefinitely at an abstract fixpoint.
pub fn check_fixpoints(
    portfolio: &Portfolio,
    from: &Predicate,
    mapping: Arc<RefinementMapping>,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let abstract_model = &mapping.abstraction.model;
    let (fixpoint, name) =
        (mapping.lift_expr(&abstract_model.build_deadlock_predicate()), &abstract_model.name);
    let violation = LivenessViolation {
        terminal_states: fixpoint.not(),
        cycle_states: fixpoint,
        recurrent_states: Expr::from_bool(true),
        deadlock_note: FailureNote::EndsOutsideFixpoint { abstract_program: name.clone() },
        cycle_note: FailureNote::DivergesAtFixpoint { abstract_program: name.clone() },
    };
    let stutter: StepClassifier = Box::new(|effect| mapping.create_stutter_condition(effect));
    find_liveness_violation(portfolio, from, &mapping, vec![(violation, stutter)])
}

/// Checks that fair concrete computations map to fair abstract computations.
pub fn check_fairness(
    portfolio: &Portfolio,
    from: &Predicate,
    mapping: Arc<RefinementMapping>,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let (mapping, abstract_model) = (&*mapping, &mapping.abstraction.model);
    let create_violation = |FairnessObligation { actions, enabled, is_strong }| {
        let steps = mapping
            .abstract_steps
            .iter()
            .filter(|symbolic_step| symbolic_step.step.takes_any(&actions))
            .collect_vec();
        // An abstract step that changes nothing counts as taken wherever it is enabled.
        let stutter_condition = Expr::any(steps.iter().map(|symbolic_step| {
            symbolic_step.condition.and(&mapping.create_stutter_condition(&symbolic_step.effect))
        }));
        let required_condition = mapping.lift_expr(&enabled).and(&stutter_condition.not());
        let cycle_states =
            if is_strong { stutter_condition.not() } else { required_condition.clone() };
        let name = &abstract_model.name;
        let subject = classify_actions(abstract_model, &actions);
        let non_matching_steps: StepClassifier = Box::new(move |effect: &SymbolicEffect| {
            Expr::any(steps.iter().map(|step| mapping.create_match_condition(effect, step))).not()
        });
        (
            LivenessViolation {
                terminal_states: required_condition.clone(),
                cycle_states,
                recurrent_states: required_condition,
                deadlock_note: FailureNote::EndsWhileEnabled {
                    abstract_program: name.clone(),
                    subject: subject.clone(),
                },
                cycle_note: FailureNote::Starvation {
                    abstract_program: name.clone(),
                    subject,
                    is_strong,
                },
            },
            non_matching_steps,
        )
    };
    let violations = list_liveness_obligations(abstract_model).into_iter().map(create_violation);
    let mut result = find_liveness_violation(portfolio, from, mapping, violations.collect())?;
    if abstract_model.fairness.strength == FairnessStrength::Global
        && let Ok(PropertyResult { verdict: verdict @ Verdict::Holds, .. }) = &mut result.value
    {
        let name = &abstract_model.name;
        let reason = format!(
            "computations map to strongly fair ones of {name}; its global fairness is not decided"
        );
        *verdict = Verdict::Unknown(StopReason::Inconclusive(reason).into());
    }
    Ok(result)
}

fn classify_actions(model: &Model, actions: &ActionSet) -> FairnessSubject {
    let mut processes = actions.iter().map(|action| model[action].process);
    match (actions.iter().exactly_one(), processes.all_equal_value()) {
        (Ok(action), _) => FairnessSubject::Action(model[action].to_string()),
        (_, Ok(Some(process))) => FairnessSubject::Process(process),
        _ => FairnessSubject::AnyAction,
    }
}

/// Searches for a computation of one of `violations`. A violation's classifier selects the steps
/// that its cycle may take.
fn find_liveness_violation(
    portfolio: &Portfolio,
    from: &Predicate,
    mapping: &RefinementMapping,
    violations: Vec<(LivenessViolation, StepClassifier)>,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let (violations, classifiers): (Vec<_>, Vec<_>) = violations.into_iter().unzip();
    let (model, split) = SplitModel::new(mapping, &classifiers);
    let deadlock = mapping.model.build_deadlock_predicate();
    let global_fairness = match GlobalFairness::from_model(&mapping.model) {
        Ok(fairness) => fairness
            .map(|fairness| split.split_global_fairness(&fairness, mapping, &model, &classifiers)),
        Err(stop) => return Ok(create_undecided_result(stop)),
    };
    run_on_split_model(portfolio, from, mapping, model, move |engine, start| {
        let covered = engine.compute_reachable_states(start)?;
        let (space, model) = (&*covered.space, engine.model());
        let restrict_to_covered = |predicate: &Expr| {
            space.intersection(&covered.states, &space.evaluate_predicate(predicate)?)
        };
        let path_search = LassoSearch { space, steps: &TransitionFilter::all(), constraints: &[] };
        let deadlocked_states = restrict_to_covered(&deadlock.and(&Expr::any(
            violations.iter().map(|violation| violation.terminal_states.clone()),
        )))?;
        if !space.is_empty(&deadlocked_states) {
            let path =
                path_search.find_path(&covered.start, &covered.states, &deadlocked_states)?;
            let violation = violations
                .iter()
                .find(|violation| violation.terminal_states.holds_in(path.last_state()));
            let note = violation.expect("the path ends in a terminal state").deadlock_note.clone();
            return Ok(create_failed_result(
                FailureKind::Deadlock,
                split.to_concrete_trace(model, &path)?,
                note,
            ));
        }
        for (class_index, steps) in split.class_filters.iter().enumerate() {
            let LivenessViolation { cycle_states, recurrent_states, cycle_note, .. } =
                &violations[class_index];
            let mut constraints = split.build_constraints(space)?;
            let (actions, disabled_states) =
                (ActionSet::default(), space.evaluate_predicate(recurrent_states)?);
            constraints.push(FairnessConstraint { actions, disabled_states, is_strong: false });
            let lasso_search = LassoSearch { space, steps, constraints: &constraints };
            let (ReachableStates { start, states, .. }, region) =
                (&covered, restrict_to_covered(cycle_states)?);
            let lasso = if let Some(fairness) = &global_fairness {
                fairness[class_index].find_lasso(lasso_search, states, [start, states, &region])?
            } else if let Some(fair_states) = lasso_search.find_fair_states(&region)? {
                let mut path = path_search.find_path(start, states, &fair_states)?;
                let entry = space.make_singleton(path.last_state())?;
                path.append_path(lasso_search.find_lasso_in(
                    &entry,
                    &fair_states,
                    fair_states.clone(),
                )?);
                Some(path)
            } else {
                None
            };
            let Some(path) = lasso else { continue };
            return Ok(create_failed_result(
                FailureKind::FairCycle,
                split.to_concrete_trace(model, &path)?,
                cycle_note.clone(),
            ));
        }
        Ok(PropertyResult {
            covered_state_count: Some(space.count_states(&covered.states)?),
            ..PropertyResult::new(Verdict::Holds)
        })
    })
}
