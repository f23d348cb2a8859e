//! Measures the worst case of reaching a target.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_budget::Budget;
use stabcheck_check::MeasurementQuery;
use stabcheck_lang::tree;
use stabcheck_model::{Daemon, Model, TimeUnit};
use stabcheck_report::format::format_bound;
use stabcheck_results::{Measurement, MeasurementReport, MeasurementRow, QueryResult};

use super::is_memory_limit;
use crate::plan::Plan;
use crate::run::{InstanceContext, Workload, lock_ignoring_poison};
use crate::{Faults, Job, Options, Result, Run, Spec};

/// Selects what a [`Measure`] computes.
#[derive(Clone, Debug)]
pub struct MeasureOptions {
    /// The target predicate. A computation stops where it first holds.
    pub to: String,
    /// The predicate of the start states, by default all. With `faults`, that of the states to
    /// corrupt, by default the target.
    pub from: Option<String>,
    /// Starts from states with this many processes corrupted.
    pub faults: Option<Faults>,
    /// The units to measure. If there is none: steps, rounds, and moves unless the daemon is central,
    /// with a histogram of the steps.
    pub only: Vec<TimeUnit>,
}

impl MeasureOptions {
    /// Measures from every state to the predicate `target`.
    pub fn new(target: &str) -> Self {
        Self { to: target.into(), from: None, faults: None, only: Vec::new() }
    }
}

/// A request to compute the worst-case steps, rounds and moves to a target.
#[derive(Clone, Debug)]
pub struct Measure {
    spec: Spec,
    options: Options,
    measure_options: MeasureOptions,
}

impl Measure {
    /// Prepares to measure `spec`.
    pub fn new(spec: &Spec, options: &Options, measure_options: &MeasureOptions) -> Self {
        let (options, measure_options) = (options.clone(), measure_options.clone());
        Self { spec: spec.clone(), options, measure_options }
    }
}

impl Job for Measure {
    type Output = MeasurementReport;

    fn execute(&self, run: &Run) -> Result<MeasurementReport> {
        let request = self.clone();
        let workload = run.plan_within_limits(move |budget| MeasureWorkload::new(&request, budget));
        let workload = Arc::new(workload?);
        let (results, plan) = (run.run_workload(&workload)?, &workload.plan);
        let rows = workload.representatives.iter().enumerate().map(|(index, &representative)| {
            let (mut answer, model) = results.get_output(representative).cloned().unzip();
            if let Some(QueryResult { value: Ok(measurement), time, .. }) = &mut answer
                && measurement.max_times.len() < workload.units.len()
                && measurement.unknown_reason.is_none()
            {
                let unfinished = results.get_unfinished(representative);
                (measurement.unknown_reason, *time) = (Some(unfinished.reason), unfinished.time);
            }
            MeasurementRow {
                configuration: plan.instances[index].to_configuration(),
                result: answer.unwrap_or_else(|| results.get_undecided_answer(representative)),
                model,
                representative_graph: (representative != index)
                    .then(|| plan.instances[representative].to_configuration().graph),
            }
        });
        Ok(MeasurementReport {
            title: plan.spec.path.display().to_string(),
            scheduling: plan.get_scheduling(),
            target_predicate: self.measure_options.to.clone(),
            units: workload.units.clone(),
            sources: Arc::new(plan.spec.sources.clone()),
            rows: rows.collect(),
        })
    }
}

struct MeasureWorkload {
    plan: Plan,
    to: tree::Expr,
    from: Option<tree::Expr>,
    units: Vec<TimeUnit>,
    needs_histogram: bool,
    /// For each instance, the index of the isomorphic one that is measured instead, often itself.
    representatives: Vec<usize>,
}

impl MeasureWorkload {
    fn new(request: &Measure, budget: &Budget) -> Result<Self> {
        let MeasureOptions { to, from, faults, only } = &request.measure_options;
        let plan = Plan::new(&request.spec, &request.options, budget)?;
        let mut plan = plan.without_declared_any().with_faults(*faults)?;
        let to = plan.parse_predicate("--to", to)?;
        let from = from.as_ref().map(|text| plan.parse_predicate("--from", text)).transpose()?;
        let representatives = plan.find_representatives(&from.iter().chain([&to]).collect_vec());
        let is_central = plan.get_scheduling().daemon == Daemon::Central;
        let is_requested = |unit: &TimeUnit| match only.is_empty() {
            true => *unit != TimeUnit::Moves || !is_central,
            false => only.contains(unit),
        };
        let units = [TimeUnit::Steps, TimeUnit::Rounds, TimeUnit::Moves]
            .into_iter()
            .filter(is_requested)
            .collect();
        Ok(Self { plan, to, from, units, needs_histogram: only.is_empty(), representatives })
    }
}

impl Workload for MeasureWorkload {
    /// The figures, and the model that their traces run on.
    type Output = (QueryResult<Measurement>, Arc<Model>);

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list_instances(&self) -> Vec<usize> {
        self.representatives.iter().copied().unique().collect()
    }

    fn describe_query(&self) -> String {
        let predicates = self.from.iter().chain([&self.to]);
        let mut texts =
            predicates.map(|predicate| self.plan.spec.sources.get_slice(predicate.span));
        format!("measure {:?} {}", self.units, texts.join("\n"))
    }

    fn run_instance(&self, context: &InstanceContext<Self::Output>) -> Result<Self::Output> {
        let (plan, instance) = (&self.plan, &self.plan.instances[context.index]);
        let grounding = plan.ground_instance(instance)?;
        let ground = |expr| {
            grounding
                .ground_predicate(expr)
                .map_err(|errors| plan.to_instance_error(instance, errors))
        };
        let question = MeasurementQuery {
            from: self.from.as_ref().map(ground).transpose()?,
            to: ground(&self.to)?,
            units: self.units.clone(),
            needs_histogram: self.needs_histogram,
        };
        let model = grounding.model();
        let report_partial = |partial: QueryResult<Measurement>| {
            let figures = partial.value.iter().flat_map(|measurement| &measurement.max_times);
            let mut figures = figures.map(|&(unit, max)| format!("{} {unit}", format_bound(max)));
            *lock_ignoring_poison(&context.detail) = figures.join(", ");
            *lock_ignoring_poison(&context.partial_output) = Some((partial, model.clone()));
        };
        let answer =
            context.create_checker(&model, instance).measure_convergence(&question, report_partial);
        Ok((answer.map_err(|error| plan.convert_spec_error(instance, &model, &error))?, model))
    }

    fn is_out_of_memory((answer, _): &Self::Output) -> bool {
        answer
            .value
            .as_ref()
            .map_or_else(Some, |measurement| measurement.unknown_reason.as_ref())
            .is_some_and(is_memory_limit)
    }
}
