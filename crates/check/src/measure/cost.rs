//! The steady-state cost of each occurrence of an action.

use std::time::Instant;

use stabcheck_explicit::GraphSpace;
use stabcheck_model::{ActionSet, Predicate};
use stabcheck_results::{CostRange, QueryResult, SpecError};

use super::{cycle_mean, delay};
use crate::portfolio::Portfolio;
use crate::start_states::compute_error_free_start;

/// A cost to measure.
#[derive(Clone, Debug)]
pub enum CostMetric {
    /// The steps per occurrence of one of these actions, over all reachable cycles, fair or not.
    StepsPer(ActionSet),
    /// The steps on the causal chain from an occurrence of one of these actions to the next, at a
    /// neighbour. Requires the central daemon, under which a step has a unique cause.
    Delay(ActionSet),
}

/// Measures the range of `metric` in the computations from `from`. The value is `None` if no
/// computation has an occurrence to measure.
pub fn measure_cost(
    portfolio: &Portfolio,
    from: &Predicate,
    metric: &CostMetric,
) -> Result<QueryResult<Option<CostRange>>, SpecError> {
    let (started_at, predicate) = (Instant::now(), from.clone());
    let runtime_errors = portfolio.model().collect_error_conditions();
    let result = match metric.clone() {
        CostMetric::StepsPer(actions) => portfolio.run_graph_job(move |engine| {
            let graph = GraphSpace::from_engine(
                engine,
                &compute_error_free_start(engine, &predicate, &runtime_errors)?,
            )?;
            Ok(cycle_mean::compute_steps_per_action(&graph, &actions)?)
        }),
        CostMetric::Delay(actions) => portfolio.run_job(from.expr(), move |engine| {
            let covered = engine.compute_reachable_states(&compute_error_free_start(
                engine,
                &predicate,
                &runtime_errors,
            )?)?;
            Ok(delay::compute_delay_range(engine.model(), &covered, &actions)?)
        }),
    };
    result.map(|result| QueryResult { time: started_at.elapsed(), ..result })
}
