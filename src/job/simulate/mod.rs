//! Makes random runs, on graphs that may be too large to check.

mod direct;
mod interactive;
mod options;

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_budget::{Budget, StopReason};
use stabcheck_lang::tree::{self, BinaryOp, Claim, ExprKind, Quantifier, TemporalOp};
use stabcheck_model::{Model, Predicate};
use stabcheck_report::diagnostics;
use stabcheck_results::{
    FaultInjection, FaultTiming, MonitorResult, SimulationReport, SimulationRow, SimulationSummary,
    SpecError,
};
use stabcheck_simulate::{self as simulate, CountedEvent, RunLength, Simulation, SimulationError};
use stabcheck_source::Diagnostic;

use crate::plan::{Instance, Plan};
use crate::run::{InstanceContext, InstanceResults, Workload};
use crate::{Error, Job, Options, Result, Run, Spec};
pub use interactive::Console;
pub use options::SimulateOptions;

/// The source text of a predicate, and its tree.
type SourcePredicate = (String, tree::Expr);

/// A request to make random runs of a spec.
#[derive(Clone, Debug)]
pub struct Simulate {
    spec: Spec,
    options: Options,
    simulate_options: SimulateOptions,
}

impl Simulate {
    /// Prepares to simulate `spec`.
    pub fn new(spec: &Spec, options: &Options, simulate_options: &SimulateOptions) -> Self {
        let (options, simulate_options) = (options.clone(), simulate_options.clone());
        Self { spec: spec.clone(), options, simulate_options }
    }

    /// Makes one run whose steps the user of `console` selects, until the input ends.
    pub fn run_interactively(&self, run: &Run, console: &mut (dyn Console + Send)) -> Result<()> {
        let workload = self.create_workload(run)?;
        run.install(|| interactive::run_repl(&workload, run.budget(), console))
    }

    /// Reads the graphs and the predicates, within the limits of `run`.
    fn create_workload(&self, run: &Run) -> Result<SimulationWorkload> {
        let Self { spec, options, simulate_options } = self.clone();
        run.plan_within_limits(move |budget| {
            SimulationWorkload::new(&spec, Plan::new(&spec, &options, budget)?, &simulate_options)
        })
    }
}

impl Job for Simulate {
    type Output = SimulationReport;

    fn execute(&self, run: &Run) -> Result<SimulationReport> {
        let workload = Arc::new(self.create_workload(run)?);
        Ok(workload.build_report(&run.run_workload(&workload)?))
    }
}

/// The instances and the predicates of a simulation.
pub(crate) struct SimulationWorkload {
    /// The instances.
    pub plan: Plan,
    options: SimulateOptions,
    from: SourcePredicate,
    to: Option<SourcePredicate>,
    /// For each entry of `options.count`, its predicate, or `None` if it names actions.
    events: Vec<Option<tree::Expr>>,
    /// The indices in the spec of the properties to monitor.
    properties: Vec<usize>,
}

impl SimulationWorkload {
    /// `plan` is a plan of `spec`.
    pub(crate) fn new(spec: &Spec, plan: Plan, options: &SimulateOptions) -> Result<Self> {
        options.validate_ranges()?;
        let mut plan = plan.without_declared_any();
        let has_no_property =
            spec.program.spec.properties.is_empty() && options.properties.is_empty();
        let mut properties =
            if has_no_property { Vec::new() } else { spec.find_properties(&options.properties)? };
        let has_explicit_target =
            options.to.is_some() || !options.count.is_empty() || options.delay.is_some();
        let default_convergence =
            find_default_convergence(spec, &properties).filter(|_| !has_explicit_target);
        properties.retain(|_| !options.no_watch);

        let mut parse = |origin, text: &str| {
            Ok::<_, Error>((text.to_owned(), plan.parse_predicate(origin, text)?))
        };
        let to = options.to.as_ref().map(|text| parse("--to", text)).transpose()?;
        let to = to.or(default_convergence.clone().map(|(_, to)| to));
        let mut from = match (&options.from, default_convergence) {
            (Some(text), _) => parse("--from", text)?,
            (None, Some((Some(from), _))) => from,
            (None, None) if spec.program.spec.init.is_some() => parse("--from", "init")?,
            (None, _) => parse("--from", "true")?,
        };
        if matches!(from.1.kind, ExprKind::Bool(true)) {
            from.0 = "any state".into();
        }
        if to.is_none() && options.faults.is_some() && options.every.is_none() {
            let error =
                Diagnostic::error("there is no target, so nothing says when `--faults` come");
            return Err(error.with_help("give one with `--to`, or a period with `--every`").into());
        }
        let event = |text: &String| match names_actions(&spec.program.spec, text) {
            true => Ok(None),
            false => parse("--count", text).map(|(_, expr)| Some(expr)),
        };
        let events = options.count.iter().map(event).try_collect()?;
        Ok(Self { plan, options: options.clone(), from, to, events, properties })
    }

    /// The target, as the user wrote it.
    pub fn target(&self) -> Option<&str> {
        self.to.as_ref().map(|(text, _)| text.as_str())
    }

    /// Grounds the model of `instance`, and the predicates and properties of the simulation.
    pub fn ground_instance(
        &self,
        instance: &Instance,
    ) -> Result<(Arc<Model>, simulate::SimulationPlan)> {
        let (options, grounding) = (&self.options, self.plan.ground_instance(instance)?);
        let (model, to_error) =
            (grounding.model(), |errors| self.plan.to_instance_error(instance, errors));
        let monitored = self.properties.iter().filter(|&&index| self.may_monitor(index));
        let events = options.count.iter().zip(&self.events);
        let events = events.map(|(text, expr): (&String, &Option<_>)| match expr {
            Some(expr) => {
                grounding.ground_predicate(expr).map(CountedEvent::BecomesTrue).map_err(to_error)
            }
            None => self.plan.find_actions(instance, &model, text).map(CountedEvent::ActionTaken),
        });
        let delay =
            options.delay.as_ref().map(|name| self.plan.find_delay_actions(instance, &model, name));
        let start = grounding.ground_predicate(&self.from.1).map_err(to_error)?;
        let plan = simulate::SimulationPlan {
            target: self
                .to
                .as_ref()
                .map(|to| grounding.ground_predicate(&to.1))
                .transpose()
                .map_err(to_error)?,
            properties: monitored
                .map(|&index| grounding.ground_property(index))
                .try_collect()
                .map_err(to_error)?,
            events: events.try_collect()?,
            delay_actions: delay.transpose()?,
            ..self.create_base_plan(start, model.graph.process_count())
        };
        Ok((model, plan))
    }

    /// Returns the plan of runs from `start` that observe nothing.
    fn create_base_plan(&self, start: Predicate, process_count: usize) -> simulate::SimulationPlan {
        let (options, size) = (&self.options, process_count as u64);
        let max_iterations =
            (size * size).saturating_mul(100).clamp(100_000, 10_000_000).max(100 * size);
        simulate::SimulationPlan {
            start,
            target: None,
            properties: Vec::new(),
            events: Vec::new(),
            delay_actions: None,
            warm_up_count: options.warm_up,
            fault_injection: self.get_fault_schedule(),
            run_count: options.runs.unwrap_or(if size <= 100 { 100 } else { 10 }),
            seed: options.seed,
            max_length: options.steps.map_or(RunLength::Actions(max_iterations), RunLength::Steps),
            length_after_arrival: options
                .stay
                .map_or(RunLength::Actions((10 * size).max(1000)), RunLength::Steps),
            tail_length: options.tail as usize,
        }
    }

    /// Converts the `error` that ended the simulation of `instance`.
    pub fn convert_error(
        &self,
        instance: &Instance,
        model: Option<&Model>,
        error: SimulationError,
    ) -> Error {
        let diagnostic = match (error, model) {
            (SimulationError::RuntimeError { runtime_error, tail, location }, model) => {
                let model = model.expect("a trace is confirmed on the ground model");
                diagnostics::convert_run_error(
                    model,
                    &self.plan.spec.sources,
                    &runtime_error,
                    &tail,
                    location,
                )
            }
            (SimulationError::Untraced { message, span, run_number, step_count }, _) => {
                Diagnostic::error(message)
                    .with_label(span, format!("after step {step_count} of run {run_number}"))
                    .with_note("there is no trace, because grounding the model exceeds a limit")
                    .with_help("simulate a smaller graph for a trace")
            }
            (SimulationError::NoStartState, model) => {
                let assumption = model
                    .map(|model| &model.assumption)
                    .filter(|predicate| !predicate.expr().is_true());
                let spans = std::iter::chain(
                    [self.from.1.span],
                    assumption.map(|predicate| predicate.clause.span),
                );
                let error = Diagnostic::error("there is no start state");
                spans.fold(error, |error, span| error.with_label(span, ""))
            }
            (SimulationError::Stopped(stop), _) => stop.into(),
            (SimulationError::Internal(message), Some(model)) => {
                return self.plan.convert_spec_error(
                    instance,
                    model,
                    &SpecError::Internal(message),
                );
            }
            (SimulationError::Internal(message), None) => Diagnostic::internal(message),
        };
        self.plan.to_instance_error(instance, vec![diagnostic])
    }

    /// Makes the runs on `instance`.
    pub(crate) fn simulate_instance(
        &self,
        instance: &Instance,
        budget: &Budget,
    ) -> Result<SimulationRow> {
        let (result, model) = match self.simulate_directly(instance, budget) {
            Some(outcome) => outcome,
            None => {
                let (model, plan) = self.ground_instance(instance)?;
                let simulation = Simulation::new(
                    &model,
                    &plan,
                    budget,
                    &stabcheck_portfolio::create_witness_engine,
                );
                let result = simulation.and_then(|simulation| simulation.run_all(budget));
                (result, Some(model))
            }
        };
        let mut summary = match result {
            Ok(summary) => summary,
            Err(SimulationError::Stopped(stop)) => create_stopped_summary(stop),
            Err(error) => return Err(self.convert_error(instance, model.as_deref(), error)),
        };
        let mut monitored = std::mem::take(&mut summary.properties).into_iter();
        let take_result =
            |&index: &usize| self.may_monitor(index).then(|| monitored.next()).flatten();
        summary.properties = self
            .properties
            .iter()
            .map(take_result)
            .map(|result| result.unwrap_or(MonitorResult::NotMonitored))
            .collect();
        let has_violation =
            summary.properties.iter().any(|result| matches!(result, MonitorResult::Violated(_)));
        let model = model.filter(|_| has_violation);
        Ok(SimulationRow { configuration: instance.to_configuration(), summary, model })
    }

    fn build_report(&self, results: &InstanceResults<SimulationRow>) -> SimulationReport {
        let rows = self.plan.instances.iter().enumerate().map(|(index, instance)| {
            results.get_output(index).cloned().unwrap_or_else(|| SimulationRow {
                configuration: instance.to_configuration(),
                summary: create_stopped_summary(results.get_unfinished(index).reason.stop),
                model: None,
            })
        });
        let spec = &self.plan.spec;
        let daemon = spec.program.spec.header.daemon;
        SimulationReport {
            title: spec.path.display().to_string(),
            daemon: self.plan.options.daemon.unwrap_or(daemon),
            overrides: self.plan.options.get_overrides(),
            max_steps: self.options.steps,
            seed: self.options.seed,
            start_predicate: self.from.0.clone(),
            target_predicate: self.target().map(String::from),
            fault_injection: self.get_fault_schedule(),
            events: self.options.count.clone(),
            delay_action: self.options.delay.clone(),
            properties: self
                .properties
                .iter()
                .map(|&index| self.plan.get_property_info(index))
                .collect(),
            sources: Arc::new(spec.sources.clone()),
            rows: rows.collect(),
        }
    }

    fn get_fault_schedule(&self) -> Option<FaultInjection> {
        let timing = self
            .options
            .every
            .map_or(FaultTiming::OnArrival(self.options.bursts), FaultTiming::Periodic);
        self.options.faults.map(|processes| FaultInjection { process_count: processes, timing })
    }

    /// A conservative test on the syntax tree: false only if `Formula::extract_invariants` would find
    /// nothing. On a large graph, grounding such a property can cost more than the simulation.
    fn may_monitor(&self, index: usize) -> bool {
        match &self.plan.spec.program.spec.properties[index].claim {
            Claim::Closed(_) | Claim::Converges { .. } | Claim::ConvergesWeakly { .. } => true,
            Claim::From { formula, .. } => may_have_invariant(formula),
            _ => false,
        }
    }
}

impl Workload for SimulationWorkload {
    type Output = SimulationRow;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn describe_query(&self) -> String {
        format!("simulate {:?}", self.options)
    }

    fn is_out_of_memory(output: &SimulationRow) -> bool {
        matches!(output.summary.stop, Some(StopReason::MemoryLimit(_)))
    }

    fn run_instance(&self, context: &InstanceContext<SimulationRow>) -> Result<SimulationRow> {
        self.simulate_instance(&self.plan.instances[context.index], &context.budget)
    }
}

fn create_stopped_summary(stop: StopReason) -> SimulationSummary {
    SimulationSummary { stop: Some(stop), ..SimulationSummary::default() }
}

/// The convergence that `properties` claim: from anywhere to all that they stabilize to, or else
/// that of the last `converges`. Recorded refutations count only if there is no other.
fn find_default_convergence(
    spec: &Spec,
    properties: &[usize],
) -> Option<(Option<SourcePredicate>, SourcePredicate)> {
    let with_text =
        |expr: &tree::Expr| (spec.sources.get_slice(expr.span).to_owned(), expr.clone());
    let selected = properties.iter().map(|&index| &spec.program.spec.properties[index]);
    let claims = selected.filter_map(|property| match &property.claim {
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to } => {
            Some((!property.expect_fails, from.as_ref(), to))
        }
        _ => None,
    });
    let preferred =
        claims.max_set_by_key(|&(expects_holds, from, _)| (expects_holds, from.is_none()));
    let &(_, from, last_target) = preferred.last()?;
    let targets = preferred.iter().map(|&(_, _, target)| with_text(target));
    let targets = targets.unique_by(|(text, _)| text.clone()).collect_vec();
    if from.is_some() || targets.len() == 1 {
        return Some((from.map(with_text), with_text(last_target)));
    }
    let parenthesize = |(text, _): &SourcePredicate| {
        if text.contains(' ') { format!("({text})") } else { text.clone() }
    };
    let text = targets.iter().map(parenthesize).join(" and ");
    let kind = ExprKind::And(targets.into_iter().map(|(_, expr)| expr).collect());
    Some((None, (text, tree::Expr { kind, ..last_target.clone() })))
}

fn may_have_invariant(formula: &tree::Expr) -> bool {
    use BinaryOp::{Leadsto, Since, Unless, Until};
    match &formula.kind {
        ExprKind::Temporal(TemporalOp::Always, inner)
        | ExprKind::Quantified(Quantifier::Forall, _, inner) => may_have_invariant(inner),
        ExprKind::And(parts) => parts.iter().any(may_have_invariant),
        ExprKind::Binary(Leadsto | Until | Unless | Since, ..) => false,
        ExprKind::Temporal(..) | ExprKind::Knows(..) | ExprKind::Taken(_) => false,
        _ => true,
    }
}

/// Whether `text` has the form `send`, `2.send` or `2.send[1]`, for an action of `spec`.
fn names_actions(spec: &tree::Spec, text: &str) -> bool {
    let local = text.split_once('.').filter(|(process, _)| process.parse::<u32>().is_ok());
    let local = local.map_or(text, |(_, local)| local);
    let name = local.split_once('[').map_or(local, |(name, _)| name);
    spec.blocks.iter().flat_map(|block| &block.actions).any(|action| action.name.text == name)
}
