//! Checks properties on every instance of a plan.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use stabcheck_budget::Budget;
use stabcheck_parameterized::{ParameterizedChecker, ProofError};
use stabcheck_report::format::format_list;
use stabcheck_results::{PropertyOutcome, PropertyResult, Report, ResultRow, Verdict};
use stabcheck_topology::Graph;

use super::is_memory_limit;
use super::vacuity::{VacuityPolicy, VacuityTracker};
use crate::plan::Plan;
use crate::run::{InstanceContext, InstanceResults, Unfinished, Workload, lock_ignoring_poison};
use crate::{Faults, Job, Options, Resources, Result, Run, Spec};

/// Selects what a [`Check`] decides. The default is every property, with vacuity warnings.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The names of the properties to check, or none for all.
    pub properties: Vec<String>,
    /// Checks convergence from the legitimate states with this many processes corrupted.
    pub faults: Option<Faults>,
    /// The response to an action that is never enabled, or a premise that never holds.
    pub vacuity: VacuityPolicy,
}

/// A request to decide the properties of a spec.
#[derive(Clone, Debug)]
pub struct Check {
    spec: Spec,
    options: Options,
    check_options: CheckOptions,
    built_graphs: Vec<Graph>,
}

impl Check {
    /// Prepares to check `spec`. Graphs are read when the check runs, within its limits.
    pub fn new(spec: &Spec, options: &Options, check_options: &CheckOptions) -> Result<Self> {
        spec.find_properties(&check_options.properties)?;
        let (options, check_options) = (options.clone(), check_options.clone());
        Ok(Self { spec: spec.clone(), options, check_options, built_graphs: Vec::new() })
    }

    /// Checks `built_graphs` besides the graphs of the options.
    pub(crate) fn with_graphs(self, built_graphs: Vec<Graph>) -> Self {
        Self { built_graphs, ..self }
    }

    /// Executes the check on a [`Run`] of its own.
    pub fn run(&self, resources: &Resources) -> Result<Report> {
        Run::new(resources)?.perform(self)
    }

    pub(super) fn create_workload(&self, run: &Run) -> Result<Arc<CheckWorkload>> {
        let check = self.clone();
        run.plan_within_limits(move |budget| CheckWorkload::new(&check, budget).map(Arc::new))
    }
}

impl Job for Check {
    type Output = Report;

    fn execute(&self, run: &Run) -> Result<Report> {
        self.create_workload(run)?.run(run)
    }
}

/// Runs `checks` together, smallest graph first, and returns the report and the plan of each. An
/// error in one of them does not end the others.
pub(crate) fn run_checks(checks: &[Check], run: &Run) -> Result<Vec<Result<(Report, Plan)>>> {
    let workloads = checks.iter().map(|check| check.create_workload(run)).collect_vec();
    let planned = workloads.iter().flatten().cloned().collect_vec();
    planned.iter().for_each(|workload| run.report_notes(&workload.plan));
    let mut all_results = run.run_workloads(planned)?.into_iter();
    let reports = workloads.into_iter().map(|workload| {
        let workload = workload?;
        let results = all_results.next().expect("each planned workload has a result")?;
        Ok((workload.build_report(&results), workload.plan.clone()))
    });
    Ok(reports.collect())
}

/// For each selected property, its outcome on one instance, if it has one yet.
type Outcomes = Vec<Option<PropertyOutcome>>;

pub(super) struct CheckWorkload {
    pub plan: Plan,
    /// The indices in the spec of the selected properties.
    pub properties: Vec<usize>,
    /// For each instance, the index of the isomorphic one that is checked instead, often itself.
    pub representatives: Vec<usize>,
    vacuity: VacuityTracker,
    started: Instant,
}

impl CheckWorkload {
    fn new(check: &Check, budget: &Budget) -> Result<Self> {
        let (Check { spec, options, check_options, built_graphs }, started) =
            (check, Instant::now());
        let mut plan = Plan::with_graphs(spec, options, built_graphs, budget)?;
        let properties = spec.find_properties(&check_options.properties)?;
        let selected = properties.iter().map(|&index| plan.get_property_info(index));
        let unaffected = selected.filter(|property| !property.is_affected_by_faults).collect_vec();
        if check_options.faults.is_some() && !unaffected.is_empty() {
            let names = format_list(unaffected.iter().map(|property| &property.name));
            plan.notes.push(format!("faults bear only on convergence, and not on {names}"));
        }
        if unaffected.len() < properties.len() {
            plan = plan.with_faults(check_options.faults)?;
        }
        Ok(Self {
            representatives: plan.find_representatives(&[]),
            vacuity: VacuityTracker::new(check_options.vacuity),
            plan,
            properties,
            started,
        })
    }

    pub fn run(self: &Arc<Self>, run: &Run) -> Result<Report> {
        Ok(self.build_report(&run.run_workload(self)?))
    }

    /// A property that has no outcome in `results` is unknown.
    fn build_report(&self, results: &InstanceResults<Outcomes>) -> Report {
        let mut rows: Vec<ResultRow> = Vec::new();
        for (index, (instance, &representative)) in
            self.plan.instances.iter().zip(&self.representatives).enumerate()
        {
            let setup = instance.to_configuration();
            rows.push(if representative == index {
                let Unfinished { reason, mut time } = results.get_unfinished(index);
                let known = results.get_output(index).map_or(&[][..], Vec::as_slice);
                // The first unknown property is charged with the time that the others did not use.
                let known_time = known.iter().flatten().map(|outcome| outcome.result.time).sum();
                time = time.saturating_sub(known_time);
                let outcomes = (0..self.properties.len()).map(|index| {
                    known.get(index).cloned().flatten().unwrap_or_else(|| {
                        let finding = PropertyResult::new(Verdict::Unknown(reason.clone()));
                        let time = std::mem::take(&mut time);
                        PropertyOutcome { result: PropertyResult { time, ..finding }, model: None }
                    })
                });
                ResultRow {
                    configuration: setup,
                    outcomes: outcomes.collect(),
                    representative_graph: None,
                }
            } else {
                let ResultRow { configuration: checked, outcomes, .. } = &rows[representative];
                ResultRow {
                    configuration: setup,
                    outcomes: outcomes.clone(),
                    representative_graph: Some(checked.graph.clone()),
                }
            });
        }
        let spec = &self.plan.spec;
        let claimed = |&index: &usize| self.plan.get_property_info(index);
        let mut report = Report {
            title: spec.path.display().to_string(),
            scheduling: self.plan.get_scheduling(),
            overrides: self.plan.options.get_overrides(),
            sources: Arc::new(spec.sources.clone()),
            properties: self.properties.iter().map(claimed).collect(),
            rows,
            diagnostics: spec.warnings.clone(),
            policy_violations: Vec::new(),
            time: self.started.elapsed(),
        };
        self.vacuity.add_diagnostics(&mut report, self.list_instances().len());
        report
    }

    fn prove_for_every_graph(&self, context: &InstanceContext<Outcomes>) -> Result<()> {
        let (plan, instance) = (&self.plan, &self.plan.instances[context.index]);
        let proof = ParameterizedChecker {
            spec: &plan.spec.program.spec,
            sources: &plan.spec.sources,
            sweep: &plan.sweep,
            options: &plan.to_ground_options(instance),
            engine: &context.engine,
            cross_check_engine: &crate::EngineChoice::Auto,
            budget: context.budget.clone(),
        };
        let result = proof.check_properties(
            &self.properties,
            |index, stabcheck_parameterized::PropertyOutcome { result, model }| {
                record_outcome(context, index, PropertyOutcome { result, model });
            },
        );
        result.map_err(|error| match error {
            ProofError::Diagnostics(errors) => plan.to_instance_error(instance, errors),
            ProofError::Concrete { model, error } => plan
                .convert_spec_error(instance, &model, &error)
                .with_note(&format!("the error is on the graph {}", model.graph.name)),
        })
    }

    /// Checks the selected properties that have the indices `pending`.
    fn check_on_graph(&self, context: &InstanceContext<Outcomes>, pending: &[usize]) -> Result<()> {
        let (plan, instance) = (&self.plan, &self.plan.instances[context.index]);
        let grounding = plan.ground_instance(instance)?;
        let ground_properties = |indices: &[usize]| -> Result<Vec<_>> {
            let properties = indices.iter().map(|&index| grounding.ground_property(index));
            properties.try_collect().map_err(|errors| plan.to_instance_error(instance, errors))
        };
        let mut properties =
            ground_properties(&pending.iter().map(|&index| self.properties[index]).collect_vec())?;
        let model = grounding.model();
        let checker = context.create_checker(&model, instance);
        let show_property = |index: usize| {
            let detail = properties.get(index).map(|property| format!(": {}", property.name));
            *lock_ignoring_poison(&context.detail) = detail.unwrap_or_default();
        };
        show_property(0);
        let result = checker.check_properties(&properties, |index, finding| {
            record_outcome(context, pending[index], PropertyOutcome::new(finding, &model));
            show_property(index + 1);
        });
        result.map_err(|error| plan.convert_spec_error(instance, &model, &error))?;
        if pending.len() < self.properties.len() {
            properties = ground_properties(&self.properties)?;
        }
        let result = self.vacuity.search_graph(context, &checker, &properties);
        result.map_err(|error| plan.convert_spec_error(instance, &model, &error))
    }
}

impl Workload for CheckWorkload {
    type Output = Outcomes;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn list_instances(&self) -> Vec<usize> {
        self.representatives.iter().copied().unique().collect()
    }

    fn describe_query(&self) -> String {
        format!("check {:?} {:?}", self.properties, self.vacuity.policy)
    }

    fn run_instance(&self, context: &InstanceContext<Outcomes>) -> Result<Outcomes> {
        let pending = lock_ignoring_poison(&context.partial_output)
            .get_or_insert_with(|| vec![None; self.properties.len()])
            .iter()
            .positions(is_pending)
            .collect_vec();
        if self.plan.instances[context.index].is_any() {
            self.prove_for_every_graph(context)?;
            self.vacuity.search_small_graphs(context, &self.plan, &self.properties)?;
        } else {
            self.check_on_graph(context, &pending)?;
        }
        Ok(lock_ignoring_poison(&context.partial_output).clone().unwrap_or_default())
    }

    fn is_out_of_memory(outcomes: &Outcomes) -> bool {
        outcomes.iter().any(is_pending)
    }
}

fn record_outcome(context: &InstanceContext<Outcomes>, index: usize, outcome: PropertyOutcome) {
    if let Some(outcomes) = &mut *lock_ignoring_poison(&context.partial_output) {
        outcomes[index] = Some(outcome);
    }
}

/// Whether the property has not been checked, or only with too little memory.
fn is_pending(outcome: &Option<PropertyOutcome>) -> bool {
    outcome.as_ref().is_none_or(|outcome| {
        matches!(&outcome.result.verdict, Verdict::Unknown(reason) if is_memory_limit(reason))
    })
}
