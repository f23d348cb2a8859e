//! The accepting runs that a search returns.

use rustc_hash::FxHashMap;
use stabcheck_certify::{Trace, TraceEvaluator};
use stabcheck_model::Formula;
use stabcheck_results::FailureKind;

use super::terms::{FactId, TermArena};

/// A computation on which a term is true, or a prefix whose every continuation satisfies the term.
#[derive(Clone)]
pub struct AcceptingRun {
    /// Whether the run is a prefix, ends in a deadlock, or is a lasso.
    pub kind: FailureKind,
    /// The trace. If the run ends in a deadlock, the trace continues with a cycle of stutter steps.
    pub trace: Trace,
    /// For each of the term's facts, whether it holds in each state of the trace.
    pub fact_values: FxHashMap<FactId, Vec<bool>>,
}

impl AcceptingRun {
    /// Returns the number of steps, or `None` if the run is a lasso.
    pub fn get_finite_length(&self) -> Option<usize> {
        (self.kind != FailureKind::FairCycle).then(|| self.trace.count_steps())
    }

    /// Calls `evaluate` with an evaluator of `formula` on this run, and returns its result.
    pub fn with_evaluator<T>(
        &self,
        terms: &TermArena,
        formula: &Formula,
        evaluate: impl FnOnce(&mut TraceEvaluator) -> T,
    ) -> T {
        let oracle = |knows: &Formula, truth, index: usize| {
            let values = terms.find_fact(knows).and_then(|fact| self.fact_values.get(&fact));
            values.is_some_and(|values| values[index] == truth)
        };
        evaluate(&mut TraceEvaluator::new(formula, &self.trace, &oracle))
    }
}

/// Returns the same computation without stutter steps, and with the shortest cycle and stem. The
/// result keeps a state at `required_index`, even if that needs stutter steps or a longer lasso.
pub fn shorten_trace(trace: &Trace, required_index: usize) -> Trace {
    let mut trace = trace.clone();
    if let Some(end) = trace.steps.iter().position(|step| step.0.is_empty()) {
        trace.states.truncate(end.max(required_index) + 1);
        trace.steps.truncate(end.max(required_index));
        trace.loop_start = None;
    }
    if let Some(start) = trace.loop_start {
        let (states, steps) = (&trace.states[start..], &trace.steps[start..]);
        let is_period = |&period: &usize| {
            let overlap = states.len() - period;
            states.len().is_multiple_of(period)
                && states[period..] == states[..overlap]
                && steps[period..] == steps[..overlap]
        };
        if let Some(period) =
            (required_index.saturating_sub(start) + 1..states.len()).find(is_period)
        {
            trace.states.truncate(start + period);
            trace.steps.truncate(start + period);
        }
    }
    while let Some(before) = trace.loop_start.and_then(|start| start.checked_sub(1))
        && trace.states.len() > required_index + 1
        && trace.states.last() == Some(&trace.states[before])
        && trace.steps.last() == Some(&trace.steps[before])
    {
        trace.states.pop();
        trace.steps.pop();
        trace.loop_start = Some(before);
    }
    trace
}
