//! Counts the reachable states and transitions.

use std::sync::Arc;

use stabcheck_budget::Budget;
use stabcheck_lang::tree;
use stabcheck_results::{ExplorationReport, QueryResult, StateSpaceStats};

use super::is_memory_limit;
use crate::plan::Plan;
use crate::run::{InstanceContext, Workload};
use crate::{Error, Job, Options, Result, Run, Spec};

/// The maximum number of states and transitions, together, in a drawing.
const MAX_DRAWING_SIZE: u32 = 10_000;

/// A request to count what is reachable on one graph.
#[derive(Clone, Debug)]
pub struct Explore {
    spec: Spec,
    options: Options,
    from: String,
    is_for_drawing: bool,
}

impl Explore {
    /// Prepares to count what the states of the predicate `from` reach, which may be `init`.
    pub fn new(spec: &Spec, options: &Options, from: &str) -> Self {
        let (spec, options) = (spec.clone(), options.clone());
        Self { spec, options, from: from.into(), is_for_drawing: false }
    }

    /// Also lists the start states, and refuses a state graph that is too large to draw.
    #[must_use]
    pub fn for_drawing(self) -> Self {
        Self { is_for_drawing: true, ..self }
    }
}

impl Job for Explore {
    type Output = ExplorationReport;

    fn execute(&self, run: &Run) -> Result<ExplorationReport> {
        let request = self.clone();
        let workload = run.plan_within_limits(|budget| ExploreWorkload::new(request, budget))?;
        let workload = Arc::new(workload);
        let results = run.run_workload(&workload)?;
        let build_undecided = || workload.build_report(results.get_undecided_answer(0));
        Ok(results.get_output(0).cloned().unwrap_or_else(build_undecided))
    }
}

struct ExploreWorkload {
    request: Explore,
    /// It has one instance.
    plan: Plan,
    from: tree::Expr,
}

impl ExploreWorkload {
    fn new(request: Explore, budget: &Budget) -> Result<Self> {
        let mut plan = Plan::new(&request.spec, &request.options, budget)?;
        if request.options.graphs.is_empty() {
            let smallest = plan.instances[0].graph().cloned();
            plan.instances.retain(|instance| instance.graph() == smallest.as_ref());
        }
        plan.get_only_instance()?;
        Ok(Self { from: plan.parse_predicate("--from", &request.from)?, plan, request })
    }

    fn build_report(&self, answer: QueryResult<StateSpaceStats>) -> ExplorationReport {
        ExplorationReport {
            title: self.plan.spec.path.display().to_string(),
            configuration: self.plan.instances[0].to_configuration(),
            start_predicate: self.request.from.clone(),
            result: answer,
            is_constrained: false,
            start_states: None,
        }
    }
}

impl Workload for ExploreWorkload {
    type Output = ExplorationReport;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn describe_query(&self) -> String {
        format!("explore {} {}", self.request.is_for_drawing, self.request.from)
    }

    fn run_instance(
        &self,
        context: &InstanceContext<ExplorationReport>,
    ) -> Result<ExplorationReport> {
        let (plan, instance) = (&self.plan, &self.plan.instances[context.index]);
        let grounding = plan.ground_instance(instance)?;
        let from = grounding
            .ground_predicate(&self.from)
            .map_err(|errors| plan.to_instance_error(instance, errors))?;
        let model = grounding.model();
        let checker = context.create_checker(&model, instance);
        let to_error = |error| plan.convert_spec_error(instance, &model, &error);
        let mut report = self.build_report(checker.explore_states(&from).map_err(to_error)?);
        if report.result.value.is_ok() {
            report.is_constrained = checker.is_constrained_from(from.expr()).map_err(to_error)?;
        }
        if self.request.is_for_drawing
            && let Ok(StateSpaceStats { state_count, transition_count, .. }) = &report.result.value
        {
            if state_count + transition_count > MAX_DRAWING_SIZE.into() {
                return Err(Error::from_message(format!(
                    "{state_count} states and {transition_count} transitions are too many to draw: the limit is {MAX_DRAWING_SIZE} in all"
                )));
            }
            match checker.list_states(&from).map_err(to_error)?.value {
                Ok(states) => report.start_states = Some((model.clone(), states)),
                Err(reason) => report.result.value = Err(reason),
            }
        }
        Ok(report)
    }

    fn is_out_of_memory(output: &ExplorationReport) -> bool {
        output.result.value.as_ref().is_err_and(is_memory_limit)
    }
}
