//! Expands a spec and its options to instances: one for each graph and setting of the constants.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_budget::{Budget, StopReason};
use stabcheck_ground::{ConstantSettings, Grounding, Sweep, ignores_ids};
use stabcheck_lang::tree::{self, ConstId};
use stabcheck_model::{Action, ActionSet, Model};
use stabcheck_report::diagnostics;
use stabcheck_results::{Configuration, PropertyInfo, Scheduling, SpecError};
use stabcheck_source::{Diagnostic, Diagnostics, find_nearest_name, read_text, split_comment};
use stabcheck_topology::{Graph, GraphFamily, limits};

use crate::{Error, Faults, Options, Result, Spec, Status};

/// A spec, and each graph and setting of its constants that the options ask for.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The spec. Its sources hold the expressions of the options too.
    pub spec: Spec,
    pub options: Options,
    /// The values of constants that `options` select.
    pub sweep: Sweep,
    /// Smallest graph first, and `any` last. There is at least one.
    pub instances: Vec<Instance>,
    /// How the options were interpreted, such as the numbering of named nodes.
    pub notes: Vec<String>,
    /// The limits on planning and on grounding.
    budget: Budget,
}

/// The parameters of one model.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The graph, or the graphs, that it stands for.
    pub topology: Topology,
    /// The constants that are set.
    pub settings: ConstantSettings,
    /// The number of processes that are corrupted at the start.
    pub faults: Option<u32>,
}

/// What an instance runs on.
#[derive(Clone, Debug)]
pub enum Topology {
    /// One graph.
    Graph(Arc<Graph>),
    /// Every connected graph.
    Any,
    /// All the graphs and settings that the options name, because a limit ended their expansion.
    /// Every result on it is unknown.
    Unexpanded {
        /// The graphs as the user wrote them.
        name: String,
        /// The limit.
        stop: StopReason,
    },
}

impl Instance {
    /// The graph, if the instance has exactly one.
    pub fn graph(&self) -> Option<&Arc<Graph>> {
        match &self.topology {
            Topology::Graph(graph) => Some(graph),
            Topology::Any | Topology::Unexpanded { .. } => None,
        }
    }

    /// The description of this instance in results.
    pub fn to_configuration(&self) -> Configuration {
        Configuration {
            graph: match &self.topology {
                Topology::Graph(graph) => graph.name.clone(),
                Topology::Any => "any".into(),
                Topology::Unexpanded { name, .. } => name.clone(),
            },
            topology_name: self.graph().and_then(|graph| graph.get_topology_name()),
            process_count: self.graph().map(|graph| graph.process_count()),
            settings: self.settings.to_string_pairs(),
            fault_count: self.faults,
        }
    }

    /// Whether it stands for every connected graph.
    pub fn is_any(&self) -> bool {
        matches!(self.topology, Topology::Any)
    }

    fn require_graph(&self) -> Result<&Arc<Graph>> {
        match &self.topology {
            Topology::Graph(graph) => Ok(graph),
            Topology::Any => {
                Err(Error::from_message("`--graph any` is only for `check`, without `--faults`"))
            }
            Topology::Unexpanded { stop, .. } => Err(Diagnostic::from(stop.clone()).into()),
        }
    }
}

impl Plan {
    /// Reads the graphs and expands the settings, within `budget`. It makes no model yet.
    pub fn new(spec: &Spec, options: &Options, budget: &Budget) -> Result<Self> {
        Self::with_graphs(spec, options, &[], budget)
    }

    /// [`new`](Self::new), with `built_graphs` besides those of `options`. If there are any, the
    /// spec's `graphs` line does not apply.
    pub(crate) fn with_graphs(
        spec: &Spec,
        options: &Options,
        built_graphs: &[Graph],
        budget: &Budget,
    ) -> Result<Self> {
        let mut spec = spec.clone();
        let sweep = parse_sweep(&mut spec, options)?;
        let (instances, notes) = (Vec::new(), Vec::new());
        let (options, budget) = (options.clone(), budget.clone());
        let mut plan = Self { spec, options, sweep, instances, notes, budget };
        match plan.expand_instances(built_graphs) {
            Err(error) if error.status() == Status::Undecided => {
                let declared = plan.spec.program.spec.graphs.iter().map(|form| &form.text);
                let name = match &plan.options.graphs[..] {
                    [] => declared.format(" ").to_string(),
                    forms => forms.join(" "),
                };
                let topology = Topology::Unexpanded { name, stop: plan.budget.stop_reason() };
                let settings = ConstantSettings::default();
                plan.instances = vec![Instance { topology, settings, faults: None }];
            }
            result => result?,
        }
        Ok(plan)
    }

    fn expand_instances(&mut self, built_graphs: &[Graph]) -> Result<()> {
        let Self { spec, options, sweep, instances, budget, .. } = self;
        let mut family = match built_graphs {
            [] => parse_graph_family(spec, options, budget)?,
            _ => GraphFamily::parse(&options.graphs, &options.base_directory, budget)?,
        };
        family.graphs.extend_from_slice(built_graphs);
        options.ids.expand_family(&spec.program.spec, &mut family)?;
        let GraphFamily { mut graphs, includes_any, notes, .. } = family;
        self.notes = notes;
        self.notes.extend(options.ids.describe_ring_mismatch(&spec.program.spec, graphs.iter()));
        graphs.sort_by_cached_key(|graph| (graph.process_count(), graph.link_count()));
        let graphs = graphs.into_iter().map(Arc::new);
        let topologies = graphs.map(|graph| (Topology::Graph(graph.clone()), graph));
        let any =
            includes_any.then(|| (Topology::Any, stabcheck_parameterized::create_link_graph()));
        for (topology, graph) in topologies.chain(any) {
            let combinations = sweep.expand_settings(&spec.program.spec, &graph, budget);
            let combinations = combinations.map_err(|errors| Error::new(errors, &spec.sources))?;
            instances.extend(combinations.into_iter().map(|settings| Instance {
                topology: topology.clone(),
                settings,
                faults: None,
            }));
            check_instance_limit(instances.len())?;
        }
        if instances.is_empty() {
            return Err(Error::from_message(
                "there is nothing to check: no graph and constants meet the options",
            ));
        }
        Ok(())
    }

    /// Removes an `any` from the spec's own `graphs` line, for a command that needs a graph.
    #[must_use]
    pub fn without_declared_any(mut self) -> Self {
        if self.options.graphs.is_empty() && !self.instances[0].is_any() {
            self.instances.retain(|instance| !instance.is_any());
        }
        self
    }

    /// Repeats each instance for each count of `faults`.
    pub fn with_faults(mut self, faults: Option<Faults>) -> Result<Self> {
        let Some(faults) = faults else { return Ok(self) };
        if matches!(self.instances[0].topology, Topology::Unexpanded { .. }) {
            return Ok(self);
        }
        for instance in std::mem::take(&mut self.instances) {
            let counts = faults.get_counts(instance.require_graph()?.process_count());
            self.instances
                .extend(counts.map(|count| Instance { faults: Some(count), ..instance.clone() }));
            check_instance_limit(self.instances.len())?;
        }
        Ok(self)
    }

    /// The only instance, for a command that takes one graph and one value for each constant.
    pub fn get_only_instance(&self) -> Result<&Instance> {
        let only = self.instances.iter().exactly_one().map_err(|all| {
            let first = self.instances[0].to_configuration();
            Diagnostic::error(format!(
                "this takes one graph and one value for each constant, not {} cases",
                all.len()
            ))
            .with_help(format!("name one, as in `--graph {}`", first.graph))
        })?;
        if only.is_any() {
            only.require_graph()?;
        }
        Ok(only)
    }

    /// Parses `text`, the value of the option named `origin`, as a predicate.
    pub fn parse_predicate(&mut self, origin: &str, text: &str) -> Result<tree::Expr> {
        let result = self.spec.program.parse_predicate(&mut self.spec.sources, origin, text);
        result.map_err(|errors| Error::new(errors, &self.spec.sources))
    }

    /// For each instance, the index of the first isomorphic one if neither the spec nor `predicates`
    /// depend on process ids, and otherwise its own.
    pub fn find_representatives(&self, predicates: &[&tree::Expr]) -> Vec<usize> {
        let ignores_process_ids =
            self.instances.len() > 1 && ignores_ids(&self.spec.program.spec, predicates);
        let mut first_index_by_shape = HashMap::new();
        let representatives = self.instances.iter().enumerate().map(|(index, instance)| {
            // After a limit no instance runs, so their canonical forms are of no use.
            let graph =
                instance.graph().filter(|_| ignores_process_ids && self.budget.check().is_ok());
            let shape = graph.and_then(|graph| graph.compute_canonical_form());
            shape.map_or(index, |shape| {
                *first_index_by_shape
                    .entry((shape, &instance.settings, instance.faults))
                    .or_insert(index)
            })
        });
        representatives.collect()
    }

    /// The description in results of the property at `index` in the spec.
    pub fn get_property_info(&self, index: usize) -> PropertyInfo {
        let tree::Property { name, span, expect_fails, claim, .. } =
            &self.spec.program.spec.properties[index];
        PropertyInfo {
            name: name.text.clone(),
            name_span: name.span,
            span: *span,
            expect_fails: *expect_fails,
            is_affected_by_faults: matches!(
                claim,
                tree::Claim::Converges { .. } | tree::Claim::ConvergesWeakly { .. }
            ),
        }
    }

    /// The action instances of `model` that match `name`, such as `send`, `2.send` or `2.send[1]`.
    pub fn find_actions(
        &self,
        instance: &Instance,
        model: &Model,
        name: &str,
    ) -> Result<ActionSet> {
        let is_named = |action: &Action| {
            let process_name = action
                .process
                .map_or(action.name.to_string(), |process| format!("{process}.{}", action.name));
            [&action.name[..], &action.format_local_name(), &process_name, &action.to_string()]
                .contains(&name)
        };
        let actions: ActionSet = model.action_ids().filter(|&id| is_named(&model[id])).collect();
        if actions.is_empty() {
            let all = model.actions.iter().map(|action| &action.name).unique().join(", ");
            let error = Diagnostic::error(format!("there is no action `{name}`"));
            return Err(self.to_instance_error(
                instance,
                vec![error.with_note(format!("the spec has {all}"))],
            ));
        }
        Ok(actions)
    }

    /// [`find_actions`](Self::find_actions) for a delay, which needs interleaving.
    pub fn find_delay_actions(
        &self,
        instance: &Instance,
        model: &Model,
        name: &str,
    ) -> Result<ActionSet> {
        if !model.get_scheduling_rules().is_interleaving() {
            return Err(Error::from_message(
                "`--delay` needs the central daemon, where a step has one cause",
            ));
        }
        self.find_actions(instance, model, name)
    }

    /// Makes the model of `instance`.
    pub fn ground_instance(&self, instance: &Instance) -> Result<Grounding<'_>> {
        self.ground_tree(&self.spec.program.spec, instance)
    }

    /// Makes the model of `instance` from `tree`, which is the plan's spec or a mutant of it.
    pub fn ground_tree<'t>(
        &self,
        tree: &'t tree::Spec,
        instance: &Instance,
    ) -> Result<Grounding<'t>> {
        Grounding::new(tree, instance.require_graph()?.clone(), &self.to_ground_options(instance))
            .map_err(|errors| self.to_instance_error(instance, errors))
    }

    /// The constants and header lines that override the spec's in `instance`.
    pub fn to_ground_options(&self, instance: &Instance) -> stabcheck_ground::GroundingOptions {
        let Options { daemon, fairness, knowledge, .. } = self.options;
        stabcheck_ground::GroundingOptions {
            settings: instance.settings.clone(),
            daemon,
            fairness,
            knowledge,
            budget: self.budget.clone(),
        }
    }

    /// Returns the daemon and the fairness assumption, after overrides.
    pub fn get_scheduling(&self) -> Scheduling {
        let stabcheck_lang::tree::Header { daemon, fairness, .. } = self.spec.program.spec.header;
        let (daemon, fairness) =
            (self.options.daemon.unwrap_or(daemon), self.options.fairness.unwrap_or(fairness));
        Scheduling { daemon, fairness }
    }

    /// Adds the name of `instance` to `errors`.
    pub fn to_instance_error(&self, instance: &Instance, errors: impl Into<Diagnostics>) -> Error {
        Error::new(errors, &self.spec.sources)
            .with_note(&format!("on {}", instance.to_configuration()))
    }

    /// Converts an `error` from a check of `instance`, whose model is `model`.
    pub fn convert_spec_error(
        &self,
        instance: &Instance,
        model: &Model,
        error: &SpecError,
    ) -> Error {
        self.to_instance_error(
            instance,
            vec![diagnostics::convert_spec_error(model, &self.spec.sources, error)],
        )
    }
}

fn check_instance_limit(instance_count: usize) -> Result<()> {
    if instance_count as u64 > limits::MAX_GRAPHS {
        return Err(Error::from_message(format!(
            "the limit is {} graphs and settings in one run",
            limits::MAX_GRAPHS
        )));
    }
    Ok(())
}

/// The graphs of the options, or else those of the spec's `graphs` line.
fn parse_graph_family(spec: &Spec, options: &Options, budget: &Budget) -> Result<GraphFamily> {
    if !options.graphs.is_empty() {
        return Ok(GraphFamily::parse(&options.graphs, &options.base_directory, budget)?);
    }
    let declared = &spec.program.spec.graphs;
    let (Some(first), Some(last)) = (declared.first(), declared.last()) else {
        let help =
            "give one, as in `--graph path:2`, or add a line `graphs path:2, ring:3` to the spec";
        return Err(Diagnostic::error("there is no graph to run on").with_help(help).into());
    };
    let directory =
        Path::new(spec.sources.get_name(first.span.file)).parent().unwrap_or(Path::new(""));
    GraphFamily::parse(declared.iter().map(|form| &form.text), directory, budget).map_err(|error| {
        Error::new(vec![error.with_label(first.span.extend_to(last.span), "")], &spec.sources)
    })
}

fn parse_sweep(Spec { program, sources, .. }: &mut Spec, options: &Options) -> Result<Sweep> {
    let constants =
        program.spec.consts.iter().map(|constant| constant.name.text.as_str()).collect_vec();
    let swept =
        options.sweep.iter().map(|name| find_name("constant", name, &constants).map(ConstId));
    let mut sweep = Sweep { swept_constants: swept.try_collect()?, ..Sweep::default() };
    let file_settings = options
        .settings
        .as_ref()
        .map(|path| read_settings_file(&options.base_directory.join(path)));
    for line in file_settings.transpose()?.iter().flatten().chain(&options.set) {
        let (name, value) = line.split_once('=').ok_or_else(|| {
            Error::from_message(format!("`{line}` is not a setting, which is NAME=VALUE"))
        })?;
        let setting = program.parse_setting(sources, name.trim(), value.trim());
        sweep.settings.push(setting.map_err(|errors| Error::new(errors, sources))?);
    }
    if let Some(text) = &options.condition {
        let condition = program.parse_condition(sources, "--where", text);
        sweep.condition = Some(condition.map_err(|errors| Error::new(errors, sources))?);
    }
    Ok(sweep)
}

/// The settings in a file. Each begins a line with `NAME =`, and continues until the next.
fn read_settings_file(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path, stabcheck_lang::limits::MAX_FILE_BYTES)?;
    let lines = text.split(['\r', '\n']).filter_map(|line| split_comment(line).0.split('#').next());
    let lines =
        lines.map(|line| line.trim().trim_start_matches("const ")).filter(|line| !line.is_empty());
    let starts_setting = |line: &str| {
        let rest = line.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').trim_start();
        rest.starts_with('=') && !rest.starts_with("==") && !rest.starts_with("=>")
    };
    let join = |last: String, line: String| {
        if starts_setting(&line) { Err((last, line)) } else { Ok(last + " " + &line) }
    };
    let settings = lines.map(String::from).coalesce(join).collect_vec();
    if settings.is_empty() {
        return Err(Error::from_message(format!("{} has no setting", path.display())));
    }
    Ok(settings)
}

pub(crate) fn find_name(kind: &str, name: &str, declared: &[&str]) -> Result<usize> {
    declared.iter().position(|&known| known == name).ok_or_else(|| {
        let error = Diagnostic::error(format!("the spec has no {kind} `{name}`"));
        Error::from(match find_nearest_name(name, declared.iter().copied()) {
            Some(nearest) => error.with_help(format!("did you mean `{nearest}`?")),
            None if declared.is_empty() => error,
            None => error.with_note(format!("it has {}", declared.join(", "))),
        })
    })
}
