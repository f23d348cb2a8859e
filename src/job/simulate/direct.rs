//! Simulates a large graph without grounding it.

use std::sync::Arc;

use stabcheck_budget::Budget;
use stabcheck_model::{Expr, Model, Predicate};
use stabcheck_results::SimulationSummary;
use stabcheck_simulate::{
    CountedEvent, DirectCompiler, DirectSimulation, SimulationError, SimulationPlan,
};

use super::SimulationWorkload;
use crate::plan::{Instance, Topology};

/// The maximum number of processes of a graph that is always grounded.
const MAX_GROUNDED_PROCESSES: usize = 2500;

/// The result of the runs, and the ground model if a trace has needed it.
type DirectOutcome = (Result<SimulationSummary, SimulationError>, Option<Arc<Model>>);

impl SimulationWorkload {
    /// Returns `None` if `instance` is small, or if it needs a form that only grounding supports.
    pub(super) fn simulate_directly(
        &self,
        instance: &Instance,
        budget: &Budget,
    ) -> Option<DirectOutcome> {
        let Topology::Graph(graph) = &instance.topology else { return None };
        let spec = &self.plan.spec.program.spec;
        if graph.process_count() <= MAX_GROUNDED_PROCESSES || self.options.delay.is_some() {
            return None;
        }
        let constants = instance.settings.evaluate_scalars(spec, graph.clone(), budget).ok()?;
        let (daemon, start) = (self.plan.get_scheduling().daemon, &self.from.1);
        let mut compiler =
            DirectCompiler::new(spec, graph.clone(), &constants, daemon, start, budget)?;
        let monitored = self.properties.iter().filter(|&&index| self.may_monitor(index));
        let events = self.options.count.iter().zip(&self.events);
        let plan = SimulationPlan {
            target: match &self.to {
                Some((_, target)) => Some(compiler.compile_predicate(target)?),
                None => None,
            },
            properties: monitored
                .map(|&index| compiler.compile_property(index))
                .collect::<Option<_>>()?,
            events: events
                .map(|(text, expr)| match expr {
                    Some(expr) => compiler.compile_predicate(expr).map(CountedEvent::BecomesTrue),
                    None => compiler.find_actions(text).map(CountedEvent::ActionTaken),
                })
                .collect::<Option<_>>()?,
            ..self.create_base_plan(
                Predicate::from_expr(Expr::from_bool(true), start.span),
                graph.process_count(),
            )
        };
        let (model, provide_ground) =
            (compiler.into_model(), || self.ground_instance(instance).ok());
        let simulation = DirectSimulation::new(&model, &plan, &provide_ground);
        Some((simulation.run_all(budget), simulation.into_ground_model()))
    }
}
