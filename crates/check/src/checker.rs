//! The entry point: checks, counts and measurements of one model.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stabcheck_certify::{
    validate_counterexample, validate_counterexample_after_faults, validate_witness,
};
use stabcheck_engine::{Budget, SchedulerFactory, SearchResult, StopReason};
use stabcheck_model::{Claim, Expr, Model, Predicate, Property, RuntimeError, State};
use stabcheck_results::{
    CostRange, Coverage, Measurement, PropertyResult, QueryResult, ResultNote, SpecError,
    StateSpaceStats, Undecided, VacuityCandidate, Verdict,
};

use crate::cut_steps::{CutStepSearch, build_claim_start, is_cut_after_faults};
use crate::portfolio::Portfolio;
use crate::property::{self, ConvergenceClaim, ConvergenceKind};
use crate::runtime_errors::create_runtime_error;
use crate::start_states::{Corruption, compute_start_states};
use crate::{CostMetric, MeasurementQuery, measure, refinement, temporal, vacuity};

/// After a trace has decided a property, the search for a cut step may take this long, or as long as
/// the check did.
const MIN_CUT_SEARCH_TIMEOUT: Duration = Duration::from_secs(1);

/// The fraction of its time that a property lends to an earlier invariant with the same start
/// states. The rest can still find a violation near those.
const LENT_TIME_FRACTION: f64 = 0.9;

/// Checks one model. The engines cache their results for later queries.
pub struct Checker {
    portfolio: Portfolio,
    fault_count: Option<u32>,
    cut_step_search: CutStepSearch,
}

impl Checker {
    /// Creates a checker of `model` on the engines that `engines` selects. It records its progress
    /// in `budget`, which should be a separate [task](Budget::create_task).
    pub fn new(model: Arc<Model>, engines: &dyn SchedulerFactory, budget: Budget) -> Self {
        Self {
            portfolio: Portfolio::new(model, engines, budget),
            fault_count: None,
            cut_step_search: CutStepSearch::default(),
        }
    }

    /// If `fault_count` is set, convergence checks and measurements start from the legitimate
    /// states with at most that many processes corrupted.
    #[must_use]
    pub fn with_faults(self, fault_count: Option<u32>) -> Self {
        Self { fault_count, ..self }
    }

    /// Returns the model.
    pub fn model(&self) -> &Arc<Model> {
        self.portfolio.model()
    }

    /// Stops later queries after `timeout` from now, or at the run's deadline if that is earlier.
    pub fn set_timeout(&self, timeout: Duration) {
        self.portfolio.set_timeout(timeout);
    }

    /// Decides `property`, and validates each counterexample on the reference interpreter.
    pub fn check_property(&self, property: &Property) -> Result<PropertyResult, SpecError> {
        let started_at = Instant::now();
        let QueryResult { value, engine, symmetry, .. } = self.decide_property(property)?;
        let mut result =
            value.unwrap_or_else(|reason| PropertyResult::new(Verdict::Unknown(reason)));
        let verdicts = result.parts.iter().map(|(_, verdict)| verdict).chain([&result.verdict]);
        let validate_trace = if self.fault_count.is_some() {
            validate_counterexample_after_faults
        } else {
            validate_counterexample
        };
        let (model, claim) = (self.model(), &property.claim);
        let failures = verdicts.filter_map(Verdict::as_failure);
        let validations = failures.map(|failure| validate_trace(model, claim, &failure.trace));
        let witness =
            result.witness.iter().map(|witness| validate_witness(model, claim, &witness.trace));
        for validation in validations.chain(witness) {
            validation.map_err(|mismatch| {
                let name = &property.name;
                SpecError::Internal(format!("the {engine} engine's trace for `{name}`: {mismatch}"))
            })?;
        }
        if self.is_result_constrained(claim, &result, started_at.elapsed())? {
            result.note = Some(ResultNote::Constrained);
        }
        Ok(PropertyResult { engine, symmetry, time: started_at.elapsed(), ..result })
    }

    /// Whether the constraint cuts a step from a state that `claim` covers. Its `result` took
    /// `elapsed`.
    fn is_result_constrained(
        &self,
        claim: &Claim,
        result: &PropertyResult,
        elapsed: Duration,
    ) -> Result<bool, SpecError> {
        if !self.model().has_constraint() || matches!(result.verdict, Verdict::Unknown(_)) {
            return Ok(false);
        }
        let from = build_claim_start(claim, self.fault_count.is_some());
        // A short trace must not wait for the search of a large state space.
        let has_trace = result.witness.is_some() || result.verdict.as_failure().is_some();
        let timeout = has_trace.then(|| elapsed.max(MIN_CUT_SEARCH_TIMEOUT));
        let is_cut = self.cut_step_search.search_cut_step(&self.portfolio, &from, timeout)?;
        match claim {
            Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to }
                if is_cut == Some(true) && from.expr().is_true() =>
            {
                self.is_constrained_after_faults(to)
            }
            _ => Ok(is_cut.unwrap_or(!has_trace)),
        }
    }

    /// Given that the constraint cuts a step from some state, returns whether the faults can lead to
    /// one from `legitimate`. Without faults, returns `true`.
    fn is_constrained_after_faults(&self, legitimate: &Predicate) -> Result<bool, SpecError> {
        self.fault_count.map_or(Ok(true), |process_count| {
            let legitimate = legitimate.expr().clone();
            is_cut_after_faults(&self.portfolio, Corruption { legitimate, process_count })
        })
    }

    /// Whether the constraint cuts a step from a state that is reachable from `from`. Returns `true`
    /// if a limit leaves that undecided.
    pub fn is_constrained_from(&self, from: &Expr) -> Result<bool, SpecError> {
        Ok(self.cut_step_search.search_cut_step(&self.portfolio, from, None)?.unwrap_or(true))
    }

    /// Decides each of `properties`, and calls `report` with its index and its final result.
    ///
    /// Under a timeout, each property gets an equal share of the remaining time, and an invariant
    /// borrows from the later properties that reuse its search. A property that exceeds its share
    /// is retried after the others.
    pub fn check_properties(
        &self,
        properties: &[Property],
        mut report: impl FnMut(usize, PropertyResult),
    ) -> Result<(), SpecError> {
        let mut timed_out = Vec::new();
        for (index, property) in properties.iter().enumerate() {
            let remaining_count = properties.len() - index;
            let result =
                self.check_with_time_share(property, compute_time_share(&properties[index..]))?;
            match result.verdict {
                Verdict::Unknown(Undecided { stop: StopReason::Timeout, .. })
                    if remaining_count > 1 =>
                {
                    timed_out.push((index, result));
                }
                _ => report(index, result),
            }
        }
        for (remaining_count, (index, first)) in (1..=timed_out.len()).rev().zip(timed_out) {
            let second =
                self.check_with_time_share(&properties[index], 1.0 / remaining_count as f64)?;
            let time = first.time + second.time;
            // Of two attempts that time out, the longer has made more progress.
            let is_first_better = matches!(
                second.verdict,
                Verdict::Unknown(Undecided { stop: StopReason::Timeout, .. })
            ) && first.time > second.time;
            report(index, PropertyResult { time, ..if is_first_better { first } else { second } });
        }
        Ok(())
    }

    /// Checks `property` within the fraction `share` of the remaining time.
    fn check_with_time_share(
        &self,
        property: &Property,
        share: f64,
    ) -> Result<PropertyResult, SpecError> {
        let seconds = self.portfolio.budget().remaining_time().as_secs_f64() * share;
        self.portfolio.set_timeout(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        let result = self.check_property(property);
        self.portfolio.set_timeout(Duration::MAX);
        result
    }

    /// Counts the states and transitions that are reachable from `from`.
    pub fn explore_states(
        &self,
        from: &Predicate,
    ) -> Result<QueryResult<StateSpaceStats>, SpecError> {
        let predicate = from.clone();
        self.portfolio.run_job(from.expr(), move |engine| {
            let (start, runtime_errors) = (
                compute_start_states(engine, &predicate)?,
                engine.model().collect_error_conditions(),
            );
            match engine
                .compute_stats(&start, &RuntimeError::build_any_condition(&runtime_errors))?
            {
                SearchResult::Exhausted(stats) => Ok(stats),
                SearchResult::Found(path) => {
                    Err(create_runtime_error(engine.model(), path, &runtime_errors))
                }
            }
        })
    }

    /// Lists the states of `from` in ascending order, with several set operations per state.
    pub fn list_states(&self, from: &Predicate) -> Result<QueryResult<Vec<State>>, SpecError> {
        let predicate = from.clone();
        self.portfolio.run_job(from.expr(), move |engine| {
            let covered =
                engine.compute_reachable_states(&compute_start_states(engine, &predicate)?)?;
            let (space, mut remaining, mut states) = (covered.space, covered.start, Vec::new());
            while let Some(state) = space.find_min_state(&remaining)? {
                remaining = space.difference(&remaining, &space.make_singleton(&state)?)?;
                states.push(state);
            }
            Ok(states)
        })
    }

    /// Measures the exact worst case of reaching the target of `query`. Before each further search,
    /// calls `report_partial` with the figures so far.
    pub fn measure_convergence(
        &self,
        query: &MeasurementQuery,
        report_partial: impl FnMut(QueryResult<Measurement>),
    ) -> Result<QueryResult<Measurement>, SpecError> {
        let mut result =
            measure::measure_convergence(&self.portfolio, query, self.fault_count, report_partial)?;
        if let Ok(measurement) = &mut result.value {
            if self.model().has_constraint()
                && measurement.min_steps.is_none()
                && measurement.divergence.is_none()
            {
                let reason = "the `constraint` cuts every computation before it reaches the target";
                let value = Err(StopReason::Inconclusive(reason.into()).into());
                return Ok(QueryResult { value, ..result });
            }
            let from = query.from.as_ref().filter(|_| self.fault_count.is_none());
            measurement.is_constrained = self
                .is_constrained_from(from.map_or(&Expr::from_bool(true), Predicate::expr))?
                && self.is_constrained_after_faults(query.from.as_ref().unwrap_or(&query.to))?;
        }
        Ok(result)
    }

    /// Measures the range of `metric` in the computations from `from`. The value is `None` if no
    /// computation has an occurrence to measure.
    pub fn measure_cost(
        &self,
        from: &Predicate,
        metric: &CostMetric,
    ) -> Result<QueryResult<Option<CostRange>>, SpecError> {
        measure::measure_cost(&self.portfolio, from, metric)
    }

    /// Computes the coverage by `properties` of each action and premise that `is_selected` accepts.
    pub fn compute_coverage(
        &self,
        properties: &[Property],
        is_selected: impl Fn(&VacuityCandidate) -> bool,
    ) -> Result<Vec<(VacuityCandidate, Coverage)>, SpecError> {
        vacuity::compute_coverage(&self.portfolio, properties, self.fault_count, is_selected)
    }

    fn decide_property(
        &self,
        property: &Property,
    ) -> Result<QueryResult<PropertyResult>, SpecError> {
        let portfolio = &self.portfolio;
        let create_convergence = |from: &Predicate, to: &Predicate, kind| ConvergenceClaim {
            from: from.clone(),
            to: to.clone(),
            kind,
            fault_count: self.fault_count,
        };
        match &property.claim {
            Claim::Closed(closed_predicate) => {
                let predicate = closed_predicate.clone();
                portfolio.run_job(closed_predicate.expr(), move |engine| {
                    property::check_closure(engine, &predicate)
                })
            }
            Claim::Converges { from, to, silently, within } => {
                let kind =
                    if *silently { ConvergenceKind::Silent } else { ConvergenceKind::Strong };
                create_convergence(from, to, kind).check_all_parts(portfolio, *within)
            }
            Claim::ConvergesWeakly { from, to } => {
                create_convergence(from, to, ConvergenceKind::Weak).check_all_parts(portfolio, None)
            }
            Claim::Reachable { from, to } => {
                let (start, target) = (from.clone(), to.clone());
                portfolio.run_job(from.expr(), move |engine| {
                    property::check_reachability(engine, &start, &target)
                })
            }
            Claim::Temporal { from, formula } => temporal::check_formula(portfolio, from, formula),
            Claim::Refines { from, abstraction, part } => {
                refinement::check_refinement(portfolio, from, abstraction, *part)
            }
            Claim::Serializable(from) => refinement::check_serializability(portfolio, from),
        }
    }
}

/// Returns the fraction of the remaining time for the first of `properties`.
fn compute_time_share(properties: &[Property]) -> f64 {
    let lender_count = match &properties[0].claim {
        Claim::Temporal { from, formula } if formula.extract_invariants().is_complete => {
            let has_same_start = |later: &&Property| match &later.claim {
                Claim::Temporal { from: other, .. } => other.expr() == from.expr(),
                _ => false,
            };
            properties[1..].iter().filter(has_same_start).count()
        }
        _ => 0,
    };
    (1.0 + LENT_TIME_FRACTION * lender_count as f64) / properties.len() as f64
}
