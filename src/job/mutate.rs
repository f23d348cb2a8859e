//! Mutation testing: checks small changes of a protocol, to find those that no property detects.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use itertools::Itertools;
use stabcheck_ground::ignores_ids;
use stabcheck_results::{CatchCause, MutantResult, MutantVerdict, MutationReport, Verdict};
use stabcheck_transform::mutation::MutationSite;

use super::check::CheckWorkload;
use super::is_memory_limit;
use crate::plan::{Instance, Plan};
use crate::run::{InstanceContext, InstanceResults, Workload};
use crate::{
    Check, CheckOptions, Error, Job, Options, Report, Result, Run, Spec, Status, VacuityPolicy,
};

/// A request to check each mutant of a spec.
#[derive(Clone, Debug)]
pub struct Mutate {
    original: Check,
}

/// The result of a [`Mutate`].
#[derive(Clone, Debug)]
pub enum MutateOutput {
    /// The spec itself does not pass its checks, so no mutant was made.
    OriginalNotMet(Report),
    /// The verdict on each mutant.
    Completed(MutationReport),
}

impl Mutate {
    /// Prepares to check the mutants of `spec` against the properties named in `properties`, or
    /// against all if that is empty.
    pub fn new(spec: &Spec, options: &Options, properties: &[String]) -> Result<Self> {
        let properties = properties.to_vec();
        let check_options =
            CheckOptions { properties, faults: None, vacuity: VacuityPolicy::Ignore };
        Ok(Self { original: Check::new(spec, options, &check_options)? })
    }
}

impl Job for Mutate {
    type Output = MutateOutput;

    fn execute(&self, run: &Run) -> Result<MutateOutput> {
        let original = self.original.create_workload(run)?;
        if original.plan.instances.iter().any(Instance::is_any) {
            return Err(Error::from_message("`mutate` needs real graphs, and not `any`"));
        }
        let report = original.run(run)?;
        if report.status() != Status::Met {
            return Ok(MutateOutput::OriginalNotMet(report));
        }

        let sites = MutationSite::list_all(&original.plan.spec.program.spec).into_iter();
        let mutants = Vec::from_iter(sites.map(|site| {
            Arc::new(Mutant { original: original.clone(), site, is_caught: false.into() })
        }));
        let results = mutants.iter().zip(run.run_workloads(mutants.clone())?);
        Ok(MutateOutput::Completed(MutationReport {
            title: report.title,
            configurations: report.rows.into_iter().map(|row| row.configuration).collect(),
            results: results.map(|(mutant, results)| mutant.build_report(results)).try_collect()?,
            sources: report.sources,
        }))
    }
}

struct Mutant {
    original: Arc<CheckWorkload>,
    site: MutationSite,
    /// Once it is set, the remaining instances are skipped.
    is_caught: AtomicBool,
}

/// The result of one mutant on one instance.
#[derive(Clone)]
struct InstanceVerdict {
    verdict: MutantVerdict,
    /// The indices of the `expect fails` properties that fail, as they should.
    refuted_properties: Vec<usize>,
    is_out_of_memory: bool,
}

impl From<MutantVerdict> for InstanceVerdict {
    fn from(verdict: MutantVerdict) -> Self {
        Self { verdict, refuted_properties: Vec::new(), is_out_of_memory: false }
    }
}

impl Mutant {
    /// A mutant is caught if `check` would not pass on it.
    fn build_report(
        &self,
        results: Result<InstanceResults<InstanceVerdict>>,
    ) -> Result<MutantResult> {
        let (results, original) = (results?, &self.original);
        let verdict = match results.iter_outputs().map(|result| &result.verdict).min() {
            Some(caught @ MutantVerdict::Caught { .. }) => caught.clone(),
            Some(MutantVerdict::Survives) if results.is_complete() => {
                let refuted = results.iter_outputs().flat_map(|result| &result.refuted_properties);
                let refuted = refuted.unique().collect_vec();
                (original.properties.iter().filter(|index| !refuted.contains(index)))
                    .map(|&index| &original.plan.spec.program.spec.properties[index])
                    .find(|property| property.expect_fails)
                    .map_or(MutantVerdict::Survives, |property| MutantVerdict::Caught {
                        configuration_index: None,
                        cause: CatchCause::PropertyHolds(property.name.text.to_string()),
                    })
            }
            _ => MutantVerdict::Undecided,
        };
        Ok(MutantResult { mutation: self.site.mutation().clone(), verdict })
    }

    fn mark_caught(&self, instance_index: usize, cause: CatchCause) -> InstanceVerdict {
        self.is_caught.store(true, Relaxed);
        MutantVerdict::Caught { configuration_index: Some(instance_index), cause }.into()
    }

    fn check_properties(
        &self,
        context: &InstanceContext<InstanceVerdict>,
    ) -> Result<InstanceVerdict> {
        let (plan, instance) = (self.plan(), &self.plan().instances[context.index]);
        let spec = self.site.apply_to(&plan.spec.program.spec);
        let grounding = plan.ground_tree(&spec, instance)?;
        let model = grounding.model();
        let checker = context.create_checker(&model, instance);
        let mut result = InstanceVerdict::from(MutantVerdict::Survives);
        for &index in &self.original.properties {
            let property = grounding
                .ground_property(index)
                .map_err(|errors| plan.to_instance_error(instance, errors))?;
            let finding = checker.check_property(&property);
            match finding
                .map_err(|error| plan.convert_spec_error(instance, &model, &error))?
                .verdict
            {
                Verdict::Holds => {}
                Verdict::Fails(_) if property.expect_fails => result.refuted_properties.push(index),
                Verdict::Fails(_) => {
                    return Ok(self.mark_caught(
                        context.index,
                        CatchCause::PropertyFails(property.name.to_string()),
                    ));
                }
                Verdict::Unknown(reason) => {
                    result.verdict = MutantVerdict::Undecided;
                    result.is_out_of_memory |= is_memory_limit(&reason);
                }
            }
        }
        Ok(result)
    }
}

impl Workload for Mutant {
    type Output = InstanceVerdict;

    fn plan(&self) -> &Plan {
        &self.original.plan
    }

    fn list_instances(&self) -> Vec<usize> {
        let (plan, representatives) = (self.plan(), self.original.list_instances());
        // Isomorphic graphs stand for each other only if the mutant cannot see process ids either.
        if representatives.len() == plan.instances.len()
            || ignores_ids(&self.site.apply_to(&plan.spec.program.spec), &[])
        {
            return representatives;
        }
        (0..plan.instances.len()).collect()
    }

    fn describe_query(&self) -> String {
        format!("mutate {:?} {}", self.site.mutation(), self.original.describe_query())
    }

    fn run_instance(&self, context: &InstanceContext<InstanceVerdict>) -> Result<InstanceVerdict> {
        if self.is_caught.load(Relaxed) {
            return Ok(MutantVerdict::Undecided.into());
        }
        // An error of the spec catches the mutant. A limit or an internal error does not.
        self.check_properties(context).or_else(|error| match error.status() {
            Status::InvalidInput => Ok(self.mark_caught(context.index, CatchCause::SpecError)),
            _ => Err(error),
        })
    }

    fn is_out_of_memory(output: &InstanceVerdict) -> bool {
        output.is_out_of_memory
    }
}
