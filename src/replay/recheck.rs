//! Decides a property again on its saved configuration, when its trace does not.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_budget::{Budget, StopReason};
use stabcheck_ground::ignores_ids;
use stabcheck_report::format::{format_configurations, format_list};
use stabcheck_results::{
    MonitorResult, PropertyId, PropertyOutcome, PropertyResult, Recheck, TraceStatus, Verdict,
};
use stabcheck_topology::Graph;

use super::call_until_limit;
use super::case::{ReplayCase, SavedConfiguration};
use crate::job::SimulationWorkload;
use crate::{
    Check, CheckOptions, Error, Faults, Report, Result, Run, SimulateOptions, Status, VacuityPolicy,
};

/// If a simulation found the counterexample of an undecided `case`, repeats it with the saved seed.
/// That refutes the property on graphs that are too large to check.
pub(super) fn repeat_simulation(case: &mut ReplayCase, run: &Run) -> Result<()> {
    let Some(simulation) = &case.configuration.saved.simulation else {
        return Ok(());
    };
    let properties = vec![case.result.property.clone()];
    let saved_options = SimulateOptions { properties, ..simulation.options.clone() };
    // The saved `--from` and `--to` may use names that the spec no longer has.
    let with_default_predicates = SimulateOptions { from: None, to: None, ..saved_options.clone() };
    for options in [saved_options, with_default_predicates] {
        if !case.is_undecided() {
            break;
        }
        let configuration = case.configuration.clone();
        match call_until_limit(run, move |budget| find_violation(&configuration, &options, budget))
        {
            Ok(violation) => {
                violation.flatten().into_iter().for_each(|recheck| record_recheck(case, recheck));
                break;
            }
            // The check reports an error of the spec if the property covers it.
            Err(error) if error.status() == Status::InvalidInput => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn find_violation(
    configuration: &SavedConfiguration,
    options: &SimulateOptions,
    budget: &Budget,
) -> Result<Option<Recheck>> {
    let spec = &configuration.replay.spec;
    let workload = SimulationWorkload::new(spec, configuration.create_plan(budget)?, options)?;
    let simulated = workload.simulate_instance(workload.plan.get_only_instance()?, budget)?;
    let Some(MonitorResult::Violated(violation)) = simulated.summary.properties.first() else {
        return Ok(None);
    };
    let verdict = Verdict::Fails(Box::new(violation.failure.clone()));
    let result = PropertyResult {
        engine: "simulation",
        time: simulated.summary.time,
        ..PropertyResult::new(verdict)
    };
    Ok(Some(Recheck {
        configurations: vec![simulated.configuration],
        outcome: PropertyOutcome { result, model: simulated.model },
        simulated_violation: Some((**violation).clone()),
        sources: Arc::new(workload.plan.spec.sources),
    }))
}

/// Checks the property of each undecided case, and records the verdict.
pub(super) fn check_undecided_cases(cases: &mut [ReplayCase], run: &Run) -> Result<()> {
    let (mut checks, mut checked_cases) = (Vec::new(), Vec::new());
    for case in cases.iter_mut().filter(|case| case.is_undecided()) {
        let configuration = case.configuration.clone();
        match call_until_limit(run, move |budget| build_check(&configuration, budget))? {
            Some((check, missing_graphs)) => {
                checks.push(check);
                checked_cases.push((case, missing_graphs));
            }
            None => {
                case.result.recheck = Some(Recheck::from_unknown(run.budget().stop_reason().into()))
            }
        }
    }
    if checks.is_empty() {
        return Ok(());
    }
    let mut errors = Vec::new();
    for ((case, missing_graphs), report) in
        checked_cases.into_iter().zip(crate::job::run_checks(&checks, run)?)
    {
        match report.and_then(|(report, _)| summarize_report(&report, &missing_graphs)) {
            Ok(recheck) => record_recheck(case, recheck),
            Err(error) => errors.push(error),
        }
    }
    errors.into_iter().rev().max_by_key(Error::status).map_or(Ok(()), Err)
}

/// Builds a check of every graph that the saved verdict covered. Also returns the names of those
/// graphs that cannot be found.
fn build_check(
    configuration: &SavedConfiguration,
    budget: &Budget,
) -> Result<(Check, Vec<String>)> {
    let SavedConfiguration { replay, saved, .. } = configuration;
    let (mut options, mut missing_graphs) = (configuration.options.clone(), Vec::new());
    let mut graphs = Vec::from_iter(configuration.graph.clone());
    if let Some(trace_graph) = &configuration.graph {
        if saved.configuration.graph == "any" && saved.configuration.processes.is_none() {
            options.graphs.push("any".into());
        }
        // The saved spec did not depend on process identifiers, but the current one may.
        if !saved.isomorphic_graphs.is_empty() && !ignores_ids(&replay.spec.program.spec, &[]) {
            let (resolver, canonical_form) =
                (replay.create_graph_resolver(budget), trace_graph.compute_canonical_form());
            for name in &saved.isomorphic_graphs {
                match resolver.find_graph(name, |graph: &Graph| {
                    graph.compute_canonical_form() == canonical_form
                })? {
                    Some(graph) => graphs.push(graph),
                    None => missing_graphs.push(name.clone()),
                }
            }
        }
    }
    let check_options = CheckOptions {
        properties: vec![saved.property.clone()],
        faults: saved.get_fault_count().map(|count| Faults { min: count, max: Some(count) }),
        vacuity: VacuityPolicy::Ignore,
    };
    Ok((Check::new(&replay.spec, &options, &check_options)?.with_graphs(graphs), missing_graphs))
}

/// Selects the verdict of `report`, which has one property: the first failure if there is one, and
/// otherwise the first unknown verdict.
fn summarize_report(report: &Report, missing_graphs: &[String]) -> Result<Recheck> {
    if report.status() >= Status::InvalidInput {
        return Err(Error::new(report.diagnostics.clone(), &report.sources));
    }
    let rank_outcome = |(_, outcome): &(_, &PropertyOutcome)| match outcome.result.verdict {
        Verdict::Fails(_) => 0,
        Verdict::Unknown(_) => 1,
        Verdict::Holds => 2,
    };
    let outcomes = report.iter_outcomes(PropertyId::from(0));
    let (configuration, outcome) =
        outcomes.clone().min_by_key(rank_outcome).expect("a plan has an instance");
    let holds = matches!(outcome.result.verdict, Verdict::Holds);
    let configurations = if holds {
        outcomes.map(|(configuration, _)| configuration.clone()).collect()
    } else {
        vec![configuration.clone()]
    };
    if holds && !missing_graphs.is_empty() {
        let reason = format!(
            "it holds on {}, but the file of {} is missing or has changed",
            format_configurations(configurations.iter()),
            format_list(missing_graphs.iter().unique())
        );
        return Ok(Recheck::from_unknown(StopReason::Inconclusive(reason).into()));
    }
    Ok(Recheck {
        configurations,
        outcome: outcome.clone(),
        simulated_violation: None,
        sources: report.sources.clone(),
    })
}

/// If `recheck` has found the saved trace again, that trace is confirmed as a counterexample.
fn record_recheck(case: &mut ReplayCase, recheck: Recheck) {
    if let Some((failure, model)) = recheck.outcome.get_counterexample()
        && model.graph.name == case.result.configuration.graph
        && case.unchanged_trace.as_ref() == Some(&failure.trace)
    {
        case.result.trace_status = TraceStatus::Refutes;
    }
    case.result.recheck = Some(recheck);
}
