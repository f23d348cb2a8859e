//! Validates traces against the claims that some computation reaches a target.

use rustc_hash::FxHashSet;
use stabcheck_model::{Claim, Expr, Model, State, TransitionFilter};

use crate::counterexample::check_start_state;
use crate::{Trace, TraceMismatch};

/// The maximum number of steps that the search for a target state interprets.
const MAX_SEARCHED_STEP_COUNT: usize = 2000;

/// Checks that `trace` is a path of `model` that proves `claim`, which is `from P: reachable Q`.
pub fn validate_witness(model: &Model, claim: &Claim, trace: &Trace) -> Result<(), TraceMismatch> {
    let Claim::Reachable { from, to } = claim else { return Err(TraceMismatch::NotWitness) };
    trace.validate_steps(model)?;
    check_start_state(model, from, trace)?;
    let has_target = trace.states.iter().any(|state| to.expr().holds_in(state));
    if has_target { Ok(()) } else { Err(TraceMismatch::NotWitness) }
}

/// Whether a search of bounded size from `start` finds no state of `target`.
pub fn is_possibly_unreachable(model: &Model, start: &State, target: &Expr) -> bool {
    let (mut visited, mut stack) = (FxHashSet::from_iter([start.clone()]), vec![start.clone()]);
    let mut remaining_count = MAX_SEARCHED_STEP_COUNT;
    while let Some(state) = stack.pop() {
        if target.holds_in(&state) {
            return false;
        }
        let steps = model.enumerate_steps_up_to(&state, &TransitionFilter::all(), remaining_count);
        let Some(steps) = steps else { break };
        remaining_count -= steps.len();
        let successors = steps.iter().map(|step| model.apply_step(&state, step));
        stack.extend(successors.filter(|successor| visited.insert(successor.clone())));
    }
    true
}
