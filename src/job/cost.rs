//! Computes the minimum and the maximum cost of each occurrence of an action.

use std::sync::Arc;

use stabcheck_check::CostMetric;
use stabcheck_lang::tree;
use stabcheck_results::{CostKind, CostRange, CostReport, CostRow, QueryResult};

use super::is_memory_limit;
use crate::plan::Plan;
use crate::run::{InstanceContext, Workload};
use crate::{Job, Options, Result, Run, Spec};

/// A request to compute the steps per occurrence of an action, or the delay between two.
#[derive(Clone, Debug)]
pub struct MeasureCost {
    spec: Spec,
    options: Options,
    action: String,
    metric: CostKind,
    from: String,
}

impl MeasureCost {
    /// Prepares to compute `metric` for `action`, in the computations from the predicate `from`.
    pub fn new(spec: &Spec, options: &Options, metric: CostKind, action: &str, from: &str) -> Self {
        let (spec, options) = (spec.clone(), options.clone());
        Self { spec, options, action: action.into(), metric, from: from.into() }
    }
}

impl Job for MeasureCost {
    type Output = CostReport;

    fn execute(&self, run: &Run) -> Result<CostReport> {
        let request = self.clone();
        let workload = run.plan_within_limits(|budget| {
            let mut plan =
                Plan::new(&request.spec, &request.options, budget)?.without_declared_any();
            let from = plan.parse_predicate("--from", &request.from)?;
            Ok(Arc::new(CostWorkload { request, plan, from }))
        })?;
        let results = run.run_workload(&workload)?;
        let rows = workload.plan.instances.iter().enumerate().map(|(index, instance)| {
            let (answer, is_constrained) = results.get_output(index).cloned().unzip();
            CostRow {
                is_constrained: is_constrained.unwrap_or(false),
                configuration: instance.to_configuration(),
                result: answer.unwrap_or_else(|| results.get_undecided_answer(index)),
            }
        });
        Ok(CostReport {
            title: self.spec.path.display().to_string(),
            action: self.action.clone(),
            kind: self.metric,
            start_predicate: self.from.clone(),
            rows: rows.collect(),
        })
    }
}

struct CostWorkload {
    request: MeasureCost,
    plan: Plan,
    from: tree::Expr,
}

impl Workload for CostWorkload {
    /// The cost, and whether the constraint cuts a step.
    type Output = (QueryResult<Option<CostRange>>, bool);

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn describe_query(&self) -> String {
        let MeasureCost { action, metric, from, .. } = &self.request;
        format!("cost {action} {metric:?} {from}")
    }

    fn run_instance(&self, context: &InstanceContext<Self::Output>) -> Result<Self::Output> {
        let (plan, instance) = (&self.plan, &self.plan.instances[context.index]);
        let grounding = plan.ground_instance(instance)?;
        let from = grounding
            .ground_predicate(&self.from)
            .map_err(|errors| plan.to_instance_error(instance, errors))?;
        let (model, action) = (grounding.model(), &self.request.action);
        let cost = match self.request.metric {
            CostKind::Delay => {
                CostMetric::Delay(plan.find_delay_actions(instance, &model, action)?)
            }
            CostKind::StepsPerOccurrence => {
                CostMetric::StepsPer(plan.find_actions(instance, &model, action)?)
            }
        };
        let checker = context.create_checker(&model, instance);
        let to_error = |error| plan.convert_spec_error(instance, &model, &error);
        let answer = checker.measure_cost(&from, &cost).map_err(to_error)?;
        let is_constrained =
            answer.value.is_ok() && checker.is_constrained_from(from.expr()).map_err(to_error)?;
        Ok((answer, is_constrained))
    }

    fn is_out_of_memory((answer, _): &Self::Output) -> bool {
        answer.value.as_ref().is_err_and(is_memory_limit)
    }
}
