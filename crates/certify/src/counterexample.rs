//! Checks that a trace refutes a claim.

use stabcheck_model::{Claim, ConvergenceBound, Expr, Model, Predicate, TimeUnit};

use crate::reachability::is_possibly_unreachable;
use crate::{Trace, TraceMismatch, refinement, temporal};

/// Checks that `trace` is a computation of `model` and a counterexample to `claim`.
///
/// Some kinds of claim quantify over other computations, and are only partly validated. Each `knows`
/// in a formula may take whichever value refutes the formula. For the completeness part of a
/// refinement, only the start state, the steps and the mapping of each state are checked. That a
/// target is unreachable is checked by a search of bounded size.
pub fn validate_counterexample(
    model: &Model,
    claim: &Claim,
    trace: &Trace,
) -> Result<(), TraceMismatch> {
    trace.validate_steps(model)?;
    let check_start_state = |from: &Predicate| check_start_state(model, from, trace);
    let is_refuted = match claim {
        Claim::Closed(predicate) => {
            check_start_state(predicate)?;
            trace.is_closure_violation(predicate.expr())
        }
        Claim::Converges { to, .. } | Claim::ConvergesWeakly { to, .. }
            if check_start_state(to).is_ok() && trace.is_closure_violation(to.expr()) =>
        {
            true
        }
        Claim::Converges { from, to, silently, within } => {
            check_start_state(from)?;
            trace.is_closure_violation(from.expr())
                || (trace.is_complete(model) && trace.is_disjoint_from(to.expr()))
                || (*silently && trace.loop_start.is_some())
                || within.is_some_and(|bound| trace.is_slower_than(model, bound, to.expr()))
        }
        Claim::ConvergesWeakly { from, to } => {
            check_start_state(from)?;
            trace.is_closure_violation(from.expr())
                || is_possibly_unreachable(model, trace.last(), to.expr())
        }
        Claim::Reachable { from, to } => {
            check_start_state(from)?;
            is_possibly_unreachable(model, &trace.states[0], to.expr())
        }
        Claim::Temporal { from, formula } => {
            check_start_state(from)?;
            temporal::is_possible_counterexample(model, formula, trace)
        }
        Claim::Refines { from, abstraction, part } => {
            check_start_state(from)?;
            refinement::is_possible_counterexample(model, abstraction, *part, trace)
        }
        Claim::Serializable(from) => {
            check_start_state(from)?;
            refinement::is_unserializable(model, trace)
        }
    };
    if is_refuted { Ok(()) } else { Err(TraceMismatch::NotCounterexample) }
}

/// Like [`validate_counterexample`], for a check with transient faults. A fault can falsify P in
/// `P converges to Q`, so `trace` may start in any state that satisfies the model's assumption.
pub fn validate_counterexample_after_faults(
    model: &Model,
    claim: &Claim,
    trace: &Trace,
) -> Result<(), TraceMismatch> {
    let (result, mut relaxed) = (validate_counterexample(model, claim, trace), claim.clone());
    match (result, &mut relaxed) {
        (
            Err(TraceMismatch::NotStartState),
            Claim::Converges { from, .. } | Claim::ConvergesWeakly { from, .. },
        ) => {
            *from = Predicate::from_expr(Expr::from_bool(true), from.clause.span);
            validate_counterexample(model, &relaxed, trace)
        }
        (result, _) => result,
    }
}

/// Checks that the first state of `trace` satisfies `from` and the assumption of `model`.
pub(crate) fn check_start_state(
    model: &Model,
    from: &Predicate,
    trace: &Trace,
) -> Result<(), TraceMismatch> {
    let is_start = [from, &model.assumption]
        .iter()
        .all(|predicate| predicate.expr().holds_in(&trace.states[0]));
    if is_start { Ok(()) } else { Err(TraceMismatch::NotStartState) }
}

impl Trace {
    /// Whether the first step leads from a state of `predicate` to a state outside it.
    fn is_closure_violation(&self, predicate: &Expr) -> bool {
        !self.steps.is_empty()
            && predicate.holds_in(&self.states[0])
            && !predicate.holds_in(self.after(0))
    }

    fn is_disjoint_from(&self, target: &Expr) -> bool {
        !self.states.iter().any(|state| target.holds_in(state))
    }

    /// Whether the trace exceeds `bound` before `target` holds, or does so if its final cycle
    /// repeats.
    fn is_slower_than(&self, model: &Model, bound: ConvergenceBound, target: &Expr) -> bool {
        let arrival_index = self.states.iter().position(|state| target.holds_in(state));
        let step_count = arrival_index.unwrap_or(self.steps.len());
        let duration = match bound.unit {
            TimeUnit::Steps => step_count,
            TimeUnit::Moves => self.steps[..step_count].iter().map(|step| step.0.len()).sum(),
            TimeUnit::Rounds => {
                self.compute_round_starts(model).partition_point(|&start| start < step_count)
            }
        };
        duration as u64 > bound.max_count
            || (arrival_index.is_none() && self.ends_with_cycle(model, bound.unit))
    }

    /// Whether the trace ends with a cycle that takes at least one `unit` per iteration.
    fn ends_with_cycle(&self, model: &Model, unit: TimeUnit) -> bool {
        let Some(start) = self.find_cycle_start() else { return false };
        let (states, steps) = (self.states[start..].to_vec(), self.steps[start..].to_vec());
        let mut cycle = Trace { states, steps, loop_start: None };
        // If the cycle completes a round, a second round starts no later than the first step of the
        // second iteration.
        cycle.steps.truncate(cycle.states.len() - 1);
        cycle.push_step(model, self.steps[start].clone());
        unit != TimeUnit::Rounds || cycle.compute_round_starts(model).len() > 1
    }
}
