//! Replays saved counterexamples against the current spec, so that a bug becomes a regression test.
//!
//! Invariant: a trace can only show that a property still fails. That it holds is always the verdict
//! of a new check on the saved configuration.

mod case;
mod error;
mod evaluate;
mod execute;
mod graph;
mod recheck;
mod saved;
mod selection;
mod simulation;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_results::ReplayResult;

use crate::{Job, Options, Result, Run, Spec, Status};
use case::ReplayCase;

/// A request to replay the counterexamples in a JSON report of `check`, `ci` or `simulate`.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The current spec.
    pub spec: Spec,
    /// The path of the report.
    pub report_path: PathBuf,
    /// The properties whose counterexamples to replay. An empty list selects all.
    pub properties: Vec<String>,
    /// Replacements for the saved graph, constants and header overrides.
    pub options: Options,
}

impl Job for Replay {
    /// There is at least one result.
    type Output = Vec<ReplayResult>;

    fn execute(&self, run: &Run) -> Result<Vec<ReplayResult>> {
        let replay = Arc::new(self.clone());
        let mut cases: Vec<_> = run.call_within_limits(move |budget| {
            let Replay { spec, report_path, properties, .. } = &*replay;
            let counterexamples = saved::read_counterexamples(report_path, spec, properties)?;
            let build_case = |saved| ReplayCase::new(&replay, saved, budget);
            counterexamples.into_iter().map(build_case).try_collect()
        })?;
        // The cheapest phase runs first, so that a long check cannot time out the replay of a trace.
        cases.iter_mut().try_for_each(|case| case.replay_trace(run))?;
        cases.iter_mut().try_for_each(|case| recheck::repeat_simulation(case, run))?;
        recheck::check_undecided_cases(&mut cases, run)?;
        Ok(cases.into_iter().map(|case| case.result).collect())
    }
}

/// Calls `function` within the limits of `run`. Returns `None` if a limit is reached.
fn call_until_limit<T: Send + 'static>(
    run: &Run,
    function: impl FnOnce(&stabcheck_budget::Budget) -> Result<T> + Send + 'static,
) -> Result<Option<T>> {
    if run.budget().check().is_err() {
        return Ok(None);
    }
    match run.call_within_limits(function) {
        Err(error) if error.status() == Status::Undecided => Ok(None),
        result => result.map(Some),
    }
}
