//! One saved counterexample: its rebuilt configuration, and the replay of its trace.

use std::path::Path;
use std::sync::Arc;

use stabcheck_budget::Budget;
use stabcheck_certify::Trace;
use stabcheck_lang::tree::{Access, Claim};
use stabcheck_results::{Configuration, ReplayNote, ReplayResult, TraceStatus};
use stabcheck_source::Diagnostic;
use stabcheck_topology::Graph;

use super::evaluate::evaluate_trace;
use super::execute::TraceExecutor;
use super::graph::{GraphResolver, build_graph};
use super::saved::SavedCounterexample;
use super::{Replay, call_until_limit};
use crate::plan::Plan;
use crate::{Options, Result, Run};

/// A saved counterexample, and the result of its replay so far.
pub(super) struct ReplayCase {
    pub configuration: Arc<SavedConfiguration>,
    pub result: ReplayResult,
    /// The saved trace in the current model, if every step is as it was saved.
    pub unchanged_trace: Option<Trace>,
}

/// The configuration of a saved counterexample, with the replacements that the user gave.
pub(super) struct SavedConfiguration {
    pub replay: Arc<Replay>,
    pub saved: SavedCounterexample,
    pub options: Options,
    /// The graph of the trace, unless `options` name another.
    pub graph: Option<Graph>,
    property_index: usize,
}

impl ReplayCase {
    pub fn new(replay: &Arc<Replay>, saved: SavedCounterexample, budget: &Budget) -> Result<Self> {
        let report_path = replay.report_path.display();
        let property_index = (replay.spec.find_properties(std::slice::from_ref(&saved.property)))
            .map_err(|error| {
            error.with_note(&format!("{report_path} has a counterexample to it"))
        })?[0];
        let (options, mut notes) = (saved.merge_options(&replay.options), Vec::new());
        let graph = (options.graphs.is_empty())
            .then(|| rebuild_graph(replay, &saved, &mut notes, budget))
            .transpose()?;
        // `replay_trace` replaces this with the configuration of the plan, unless a limit stops it.
        let initial_configuration = Configuration {
            graph: options.graphs.first().unwrap_or(&saved.trace.graph.name).clone(),
            topology_name: None,
            process_count: graph.as_ref().map(Graph::process_count),
            settings: saved.list_settings(),
            fault_count: saved.get_fault_count(),
        };
        let result = ReplayResult {
            property: saved.property.clone(),
            expect_fails: replay.spec.program.spec.properties[property_index].expect_fails,
            is_witness: matches!(
                replay.spec.program.spec.properties[property_index].claim,
                Claim::Reachable { .. }
            ),
            configuration: initial_configuration,
            overrides: options.get_overrides(),
            trace_status: TraceStatus::NotReplayed,
            recheck: None,
            notes,
        };
        let configuration = Arc::new(SavedConfiguration {
            replay: replay.clone(),
            saved,
            options,
            graph,
            property_index,
        });
        Ok(Self { configuration, result, unchanged_trace: None })
    }

    /// Executes the saved trace, and records whether it refutes the property.
    pub fn replay_trace(&mut self, run: &Run) -> Result<()> {
        let (configuration, result) = (self.configuration.clone(), self.result.clone());
        let replay_trace = move |budget: &Budget| configuration.replay_trace(result, budget);
        if let Some(replayed) = call_until_limit(run, replay_trace)? {
            (self.result, self.unchanged_trace) = replayed;
        }
        Ok(())
    }

    /// Whether neither the trace nor a repeated simulation has refuted the property.
    pub fn is_undecided(&self) -> bool {
        self.result.is_failing().is_none()
    }
}

impl SavedConfiguration {
    /// Creates the plan of the model that the trace runs on.
    pub fn create_plan(&self, budget: &Budget) -> Result<Plan> {
        Plan::with_graphs(&self.replay.spec, &self.options, self.graph.as_slice(), budget)
    }

    /// Returns `result` with the status of the trace, and the trace if no step has changed.
    fn replay_trace(
        &self,
        mut result: ReplayResult,
        budget: &Budget,
    ) -> Result<(ReplayResult, Option<Trace>)> {
        let plan = self.create_plan(budget)?;
        let instance = plan.get_only_instance()?;
        let grounding = plan.ground_instance(instance)?;
        let property = grounding.ground_property(self.property_index);
        let claim = property.map_err(|errors| plan.to_instance_error(instance, errors))?.claim;
        let model = grounding.model();

        let executor = TraceExecutor::new(&model);
        let execution =
            executor.execute_trace(&self.saved.trace, budget).map_err(Diagnostic::from)?;
        result.configuration = Configuration {
            fault_count: result.configuration.fault_count,
            ..instance.to_configuration()
        };
        result.trace_status = evaluate_trace(&model, &claim, &self.saved, &execution);
        let new_variables = executor.list_new_variables(&self.saved.trace);
        if !new_variables.is_empty() && execution.trace.is_some() {
            result.notes.push(ReplayNote::NewVariables(new_variables));
        }
        if matches!(result.trace_status, TraceStatus::Refutes | TraceStatus::Proves) {
            result.notes.extend(execution.deviation.clone().map(ReplayNote::DifferentStates));
        }
        Ok((result, execution.trace.filter(|_| execution.deviation.is_none())))
    }
}

impl Replay {
    /// Creates a resolver that searches the working directory, and those of the report and the spec.
    pub(super) fn create_graph_resolver<'a>(&'a self, budget: &'a Budget) -> GraphResolver<'a> {
        let [report_directory, spec_directory] =
            [&self.report_path, &self.spec.path].map(|path| path.parent().unwrap_or(Path::new("")));
        GraphResolver {
            directories: [&self.options.base_directory, report_directory, spec_directory],
            budget,
        }
    }
}

/// Builds the graph of the trace of `saved`. If its attributes cannot be restored, adds to `notes`.
fn rebuild_graph(
    replay: &Replay,
    saved: &SavedCounterexample,
    notes: &mut Vec<ReplayNote>,
    budget: &Budget,
) -> Result<Graph> {
    let graph = build_graph(&saved.trace.graph, saved.configuration.processes)
        .map_err(|error| error.with_path(&replay.report_path))?;
    let mut variables = replay.spec.program.spec.blocks.iter().flat_map(|block| &block.variables);
    let has_inputs = variables.any(|variable| variable.access == Access::Input);
    if saved.trace.graph.process_attributes.is_some() || !has_inputs {
        return Ok(graph);
    }
    let resolver = replay.create_graph_resolver(budget);
    let restored = resolver.restore_attributes(&graph, &saved.trace.states[0])?;
    Ok(restored.unwrap_or_else(|| {
        notes.push(ReplayNote::MissingAttributes(graph.name.clone()));
        graph
    }))
}
