//! Combines the vacuity searches of all instances of a check, and reports their results.
//!
//! An action or a premise is vacuous if it is exercised on none of the graphs where it exists.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use itertools::Itertools;
use stabcheck_check::Checker;
use stabcheck_model::Property;
use stabcheck_report::format::format_unknown_reason;
use stabcheck_results::{
    Coverage, PropertyOutcome, Report, SpecError, Status, VacuityCandidate, Verdict,
};
use stabcheck_semantics::UnknownNameError;
use stabcheck_source::{Diagnostic, Severity, Span};
use stabcheck_topology::GraphFamily;

use crate::Result;
use crate::plan::Plan;
use crate::plan::{Instance, Topology};
use crate::run::{InstanceContext, lock_ignoring_poison};

/// The minimum time for a search that no exit status waits for. Under `warn`, a search also gets
/// as long as the check of its instance took.
const OPTIONAL_SEARCH_TIMEOUT: Duration = Duration::from_secs(5);
/// For `any`, all connected graphs up to this size are searched, and those with one more process as
/// far as [`OPTIONAL_SEARCH_TIMEOUT`] allows.
const MAX_REQUIRED_GRAPH_SIZE: usize = 3;

/// What to do about an action that is never enabled, or a premise that never holds.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownNameError, parse_err_fn = UnknownNameError::for_enum::<VacuityPolicy>)]
pub enum VacuityPolicy {
    /// Do not search.
    Ignore,
    /// Print a warning.
    #[default]
    Warn,
    /// Fail the run.
    Deny,
}

/// The context of an instance whose output has an outcome for each selected property.
type CheckContext = InstanceContext<Vec<Option<PropertyOutcome>>>;

/// The coverage of the actions and premises on the instances that have been searched.
pub(super) struct VacuityTracker {
    pub policy: VacuityPolicy,
    state: Mutex<TrackerState>,
}

#[derive(Default)]
struct TrackerState {
    coverage: HashMap<VacuityCandidate, Coverage>,
    searched_instances: HashSet<usize>,
    /// For `any`, the size up to which all connected graphs have been searched.
    searched_graph_size: Option<usize>,
}

impl TrackerState {
    fn record_coverage(&mut self, candidate: VacuityCandidate, coverage: Coverage) {
        let previous = self.coverage.remove(&candidate).unwrap_or(Coverage::Vacuous);
        self.coverage.insert(candidate, previous.union(coverage));
    }
}

/// What the verdicts on one instance imply for its vacuity search.
struct SearchScope {
    /// The indices of the properties that fail, whose premises are not reported.
    failed_properties: Vec<usize>,
    timeout: Duration,
}

impl VacuityTracker {
    pub fn new(policy: VacuityPolicy) -> Self {
        Self { policy, state: Mutex::default() }
    }

    /// Searches the model of `checker`, on which `context` has the outcomes of `properties`.
    pub fn search_graph(
        &self,
        context: &CheckContext,
        checker: &Checker,
        properties: &[Property],
    ) -> std::result::Result<(), SpecError> {
        let Some(scope) = self.compute_scope(context) else { return Ok(()) };
        checker.set_timeout(scope.timeout);
        let results = self.search_unexercised(&scope, checker, properties)?;
        let mut state = lock_ignoring_poison(&self.state);
        results
            .into_iter()
            .for_each(|(candidate, coverage)| state.record_coverage(candidate, coverage));
        state.searched_instances.insert(context.index);
        Ok(())
    }

    /// Searches the small connected graphs for the instance `any` of `context`, which has the
    /// outcomes of the spec's properties at `property_indices`.
    pub fn search_small_graphs(
        &self,
        context: &CheckContext,
        plan: &Plan,
        property_indices: &[usize],
    ) -> Result<()> {
        let Some(scope) = self.compute_scope(context) else { return Ok(()) };
        let search = |graph, timeout| -> Result<_> {
            let topology = Topology::Graph(Arc::new(graph));
            let instance = Instance { topology, ..plan.instances[context.index].clone() };
            let grounding = plan.ground_instance(&instance)?;
            let properties = property_indices.iter().map(|&index| grounding.ground_property(index));
            let properties: Vec<_> = properties
                .try_collect()
                .map_err(|errors| plan.to_instance_error(&instance, errors))?;
            let model = grounding.model();
            let checker = context.create_checker(&model, &instance);
            checker.set_timeout(timeout);
            self.search_unexercised(&scope, &checker, &properties)
                .map_err(|error| plan.convert_spec_error(&instance, &model, &error))
        };
        let mut searched_size = MAX_REQUIRED_GRAPH_SIZE + 1;
        let family = [format!("all:{searched_size}")];
        let graphs =
            GraphFamily::parse(family, Path::new(""), &context.budget.create_task())?.graphs;
        let graphs = graphs
            .into_iter()
            .sorted_by_key(|graph| (graph.process_count(), graph.links().count()));
        let (required_graphs, optional_graphs): (Vec<_>, Vec<_>) =
            graphs.partition(|graph| graph.process_count() <= MAX_REQUIRED_GRAPH_SIZE);

        let started_at = Instant::now();
        for graph in required_graphs {
            for (candidate, coverage) in
                search(graph, scope.timeout.saturating_sub(started_at.elapsed()))?
            {
                lock_ignoring_poison(&self.state).record_coverage(candidate, coverage);
            }
        }
        let started_at = Instant::now();
        for graph in optional_graphs {
            if lock_ignoring_poison(&self.state).coverage.values().all(Coverage::is_exercised) {
                break;
            }
            let results =
                search(graph, OPTIONAL_SEARCH_TIMEOUT.saturating_sub(started_at.elapsed()))?;
            let is_complete =
                results.iter().all(|(_, coverage)| !matches!(coverage, Coverage::Unknown(_)));
            let exercised = results.into_iter().filter(|(_, coverage)| coverage.is_exercised());
            lock_ignoring_poison(&self.state).coverage.extend(exercised);
            if !is_complete {
                searched_size = MAX_REQUIRED_GRAPH_SIZE;
                break;
            }
        }
        let mut state = lock_ignoring_poison(&self.state);
        state.searched_graph_size = Some(searched_size);
        state.searched_instances.insert(context.index);
        Ok(())
    }

    /// Returns `None` if the instance of `context` needs no search.
    fn compute_scope(&self, context: &CheckContext) -> Option<SearchScope> {
        let outcomes = lock_ignoring_poison(&context.partial_output);
        let property_results = outcomes.iter().flatten().flatten().map(|outcome| &outcome.result);
        let timeout = match self.policy {
            VacuityPolicy::Ignore => return None,
            VacuityPolicy::Warn
                if property_results.clone().any(|result| is_unknown(&result.verdict)) =>
            {
                return None;
            }
            VacuityPolicy::Warn => OPTIONAL_SEARCH_TIMEOUT
                .max(property_results.clone().map(|result| result.time).sum()),
            VacuityPolicy::Deny => Duration::MAX,
        };
        let failed_properties =
            property_results.positions(|result| result.verdict.as_failure().is_some());
        Some(SearchScope { failed_properties: failed_properties.collect(), timeout })
    }

    /// The smallest graph usually exercises every candidate, and then larger ones need no search.
    fn search_unexercised(
        &self,
        scope: &SearchScope,
        checker: &Checker,
        properties: &[Property],
    ) -> std::result::Result<Vec<(VacuityCandidate, Coverage)>, SpecError> {
        checker.compute_coverage(properties, |candidate| {
            let has_failed = |index| scope.failed_properties.contains(&index);
            !candidate.get_property_index().is_some_and(has_failed)
                && !lock_ignoring_poison(&self.state)
                    .coverage
                    .get(candidate)
                    .is_some_and(Coverage::is_exercised)
        })
    }

    /// Adds the results to `report`, a check of `instance_count` instances that are not isomorphic.
    pub fn add_diagnostics(&self, report: &mut Report, instance_count: usize) {
        let mut outcomes = report.rows.iter().flat_map(|row| &*row.outcomes);
        let has_unknown_verdict = outcomes.any(|outcome| is_unknown(&outcome.result.verdict));
        let is_denied = self.policy == VacuityPolicy::Deny;
        // An unknown verdict already says that the run is incomplete, but its status may be 0 under
        // `expect fails`.
        if self.policy == VacuityPolicy::Ignore
            || (has_unknown_verdict && !(is_denied && report.status() == Status::Met))
        {
            return;
        }
        let limit_severity = if is_denied { Severity::Undecided } else { Severity::Warning };
        let state = lock_ignoring_poison(&self.state);
        let unsearched_count = instance_count - state.searched_instances.len();
        if unsearched_count > 0 {
            let message = format!(
                "the vacuity search did not finish on {unsearched_count} of {instance_count} cases"
            );
            let diagnostic =
                Diagnostic { severity: limit_severity, ..Diagnostic::warning(message) };
            return report.diagnostics.push(diagnostic);
        }
        let has_failed = |index: usize| report.has_failure(index.into());
        let results = state.coverage.iter().filter(|(candidate, coverage)| {
            !coverage.is_exercised() && !candidate.get_property_index().is_some_and(has_failed)
        });
        let results = results.sorted_by_key(|&(candidate, _)| candidate).collect_vec();
        for (candidate, coverage) in results {
            if let Coverage::Unknown(undecided) = coverage {
                let diagnostic =
                    describe_unknown(report, candidate).with_note(format_unknown_reason(undecided));
                report.diagnostics.push(Diagnostic { severity: limit_severity, ..diagnostic });
                continue;
            }
            let mut diagnostic = describe_vacuous(report, candidate);
            diagnostic.notes.extend(state.searched_graph_size.map(|size| {
                format!("for `any`, the connected graphs of up to {size} processes were searched")
            }));
            if is_denied {
                report
                    .policy_violations
                    .push(Diagnostic { severity: Severity::Error, ..diagnostic });
            } else {
                report.diagnostics.push(diagnostic);
            }
        }
    }
}

fn is_unknown(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Unknown(_))
}

fn describe_vacuous(report: &Report, candidate: &VacuityCandidate) -> Diagnostic {
    match candidate {
        VacuityCandidate::Action { name, span } => {
            Diagnostic::warning(format!("action `{name}` is never enabled"))
                .with_label(get_first_line(report, *span), "")
                .with_note("its guard is false in every state that the checked properties cover")
        }
        VacuityCandidate::Premise { property_index, span, call_sites } => {
            let property = &report.properties[*property_index];
            let message = format!("`{}` holds vacuously, in whole or in part", property.name);
            let mut diagnostic =
                Diagnostic::warning(message).with_label(*span, "this left side never holds");
            for &call_site in call_sites {
                diagnostic = diagnostic.with_label(call_site, "in this call");
            }
            diagnostic.with_label(property.name_span, "")
        }
    }
}

fn describe_unknown(report: &Report, candidate: &VacuityCandidate) -> Diagnostic {
    let (question, span) = match candidate {
        VacuityCandidate::Action { name, span } => {
            (format!("action `{name}` is ever enabled"), get_first_line(report, *span))
        }
        VacuityCandidate::Premise { property_index, span, .. } => {
            let name = &report.properties[*property_index].name;
            (format!("this left side in `{name}` ever holds"), *span)
        }
    };
    Diagnostic::warning(format!("the vacuity search did not decide whether {question}"))
        .with_label(span, "")
}

fn get_first_line(report: &Report, span: Span) -> Span {
    let first_line = report.sources.get_slice(span).lines().next().unwrap_or_default();
    let start = span.to_range().start;
    Span::new(span.file, start..start + first_line.len())
}
