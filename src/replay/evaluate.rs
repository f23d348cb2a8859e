//! Decides whether an executed trace is a counterexample by itself.

use itertools::Itertools;
use stabcheck_certify::{
    Trace, TraceMismatch, validate_counterexample, validate_counterexample_after_faults,
    validate_witness,
};
use stabcheck_model::{Claim, Model, Operator, RefinementPart};
use stabcheck_results::{Deviation, DeviationCause, InconclusiveCause, TraceStatus};

use super::execute::TraceExecution;
use super::saved::SavedCounterexample;

/// Decides whether `execution`, which is that of `saved` in `model`, refutes `claim`.
pub(super) fn evaluate_trace(
    model: &Model,
    claim: &Claim,
    saved: &SavedCounterexample,
    execution: &TraceExecution,
) -> TraceStatus {
    let omitted_step_count =
        saved.simulation.as_ref().map(|simulation| simulation.omitted_step_count);
    let is_witness = matches!(claim, Claim::Reachable { .. });
    let validate = if is_witness {
        validate_witness
    } else if saved.get_fault_count().is_some() {
        validate_counterexample_after_faults
    } else {
        validate_counterexample
    };
    let refutation = execution.trace.as_ref().map(|trace| match validate(model, claim, trace) {
        Err(_) if omitted_step_count.is_some() && has_refuting_suffix(model, claim, trace) => {
            Ok(())
        }
        refutation => refutation,
    });
    let is_tail = omitted_step_count.is_some_and(|count| count > 0);
    let is_abridged = execution.trace.as_ref().is_some_and(|trace| trace.is_abridged(model));
    let dependence = find_dependence_on_other_runs(claim, saved)
        .or(is_abridged.then_some(InconclusiveCause::AbridgedCycle));
    match (refutation, execution.deviation.clone(), dependence) {
        (Some(Ok(())), ..) if is_witness => TraceStatus::Proves,
        (Some(Ok(())), _, None) => TraceStatus::Refutes,
        (Some(Ok(())), None, Some(cause)) => TraceStatus::Inconclusive(cause),
        (_, None, _) if is_tail => TraceStatus::Inconclusive(InconclusiveCause::RunSuffix),
        (Some(Err(TraceMismatch::NotStartState)), ..) if !is_tail => {
            TraceStatus::Invalid(Deviation { step_number: 0, cause: DeviationCause::NotStartState })
        }
        (_, Some(deviation), _) => TraceStatus::Invalid(deviation),
        (refutation, None, _) => {
            let mismatch =
                refutation.and_then(Result::err).unwrap_or(TraceMismatch::NotCounterexample);
            let cause = DeviationCause::NotCounterexample(mismatch);
            TraceStatus::Invalid(Deviation { step_number: saved.trace.actions.len(), cause })
        }
    }
}

/// Whether a suffix of `tail` refutes `claim`.
///
/// A simulation monitors a claim from the first state where it applies, so its counterexample
/// starts there, or is the last step (closure) or the last state (deadlock).
fn has_refuting_suffix(model: &Model, claim: &Claim, tail: &Trace) -> bool {
    let (Claim::Closed(source)
    | Claim::Converges { from: source, .. }
    | Claim::ConvergesWeakly { from: source, .. }
    | Claim::Temporal { from: source, .. }) = claim
    else {
        return false;
    };
    let first_source_index = tail.states.iter().position(|state| source.expr().holds_in(state));
    let last_indices = [tail.steps.len().saturating_sub(1), tail.steps.len()];
    let start_indices = first_source_index.into_iter().chain(last_indices).unique();
    tail.loop_start.is_none()
        && start_indices.into_iter().any(|start| {
            let (states, steps) = (tail.states[start..].to_vec(), tail.steps[start..].to_vec());
            validate_counterexample(model, claim, &Trace { states, steps, loop_start: None })
                .is_ok()
        })
}

/// Returns the reason why no single trace can show that `claim` is false in the configuration of `saved`.
fn find_dependence_on_other_runs(
    claim: &Claim,
    saved: &SavedCounterexample,
) -> Option<InconclusiveCause> {
    match claim {
        Claim::Temporal { formula, .. }
            if formula.has_operator(|operator| matches!(operator, Operator::Knows(..))) =>
        {
            Some(InconclusiveCause::Knowledge)
        }
        Claim::Refines { part: RefinementPart::Completeness, .. } => {
            Some(InconclusiveCause::Completeness)
        }
        Claim::ConvergesWeakly { .. } => Some(InconclusiveCause::Reachability),
        Claim::Converges { .. } if saved.get_fault_count().is_some() => {
            Some(InconclusiveCause::FaultyStart)
        }
        _ => None,
    }
}
