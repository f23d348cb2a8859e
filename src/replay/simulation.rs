//! Recovers the options of a simulation from its report, which contains only the tail of a run.

use stabcheck_results::json::{SimulationDocument, SimulationRecord, ViolationRecord};

use crate::SimulateOptions;

/// A repeated run has this many steps more than twice the saved one, in case the spec has changed.
const EXTRA_STEPS: u64 = 1000;

/// The simulation that found a counterexample.
pub(super) struct SavedSimulation {
    /// The number of steps of the run before the saved tail.
    pub omitted_step_count: u64,
    /// Options under which the runs repeat, with no property selected.
    pub options: SimulateOptions,
}

impl SavedSimulation {
    /// `violation` belongs to `result`, which is one of the results of `document`.
    pub fn new(
        document: &SimulationDocument,
        result: &SimulationRecord,
        violation: &ViolationRecord,
    ) -> Self {
        let (omitted_step_count, tail_length) =
            (violation.steps_before.0, violation.tail.actions.len());
        let run_count = result.runs.0.max(1);
        let period = document.every.map(|period| period.0).filter(|&period| period > 0);
        // The length of a run does not affect its steps, so it need not be the original one. Under
        // `--every` it must be, since time also passes while no action is enabled.
        let violation_step = omitted_step_count.saturating_add(tail_length as u64);
        let run_length = violation_step.saturating_mul(2).saturating_add(EXTRA_STEPS);
        let average_burst_count = result.bursts.0.div_ceil(run_count);
        let start_predicate = if document.from == "any state" { "true" } else { &document.from };
        let options = SimulateOptions {
            // A run that waits for `false` is a run without a target.
            to: document.to.clone().or(Some("false".into())),
            from: Some(start_predicate.into()),
            runs: Some(run_count),
            seed: document.seed.0,
            steps: if period.is_some() {
                document.max_steps.map(|max_steps| max_steps.0)
            } else {
                Some(run_length)
            },
            stay: Some(run_length),
            faults: result.configuration.faults,
            bursts: document
                .bursts_per_run
                .map_or(average_burst_count, |burst_count| burst_count.0),
            every: period,
            count: Vec::new(),
            delay: None,
            warm_up: 0,
            properties: Vec::new(),
            no_watch: false,
            tail: tail_length.try_into().unwrap_or(u32::MAX),
        };
        Self { omitted_step_count, options }
    }
}
