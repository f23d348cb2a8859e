//! What a baseline pins of one check.
//!
//! Invariant: no compared value depends on layout, comments, file names or the order of the graphs.

use std::collections::{BTreeMap, BTreeSet};

use crate::id_assignments::uses_builtin;
use crate::plan::{Plan, Topology};
use crate::{Report, Result, VacuityPolicy};
use blake2::{Blake2s256, Digest};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stabcheck_engine::BigUint;
use stabcheck_ground::Grounding;
use stabcheck_lang::build::make_bool;
use stabcheck_lang::meaning::describe_property;
use stabcheck_lang::tree::{self, Keyword};
use stabcheck_model::{Model, Visibility};
use stabcheck_report::format::format_count;
use stabcheck_source::{Diagnostic, Span};

/// A larger family is pinned as one digest for each process count.
const MAX_LISTED_GRAPHS: usize = 64;
/// A longer edge list or list of values is pinned as its prefix and a digest.
const MAX_LIST_BYTES: usize = 160;
/// A longer formula is pinned as its prefix and a digest.
const MAX_MEANING_BYTES: usize = 16 << 10;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CheckSnapshot {
    /// `None` in a version 1 baseline, or if a limit was reached. A version 2 file must have it.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) model: Option<ModelSnapshot>,
    pub(super) properties: BTreeMap<String, PropertySnapshot>,
    /// Whether a limit ended the planning, so that the number of cases is unknown.
    #[serde(skip)]
    pub(super) is_unexpanded: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PropertySnapshot {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expect_fails: bool,
    /// The number of graphs and settings that the property is checked on.
    pub cases: usize,
    /// The number of states that it covers in all cases together, if it holds.
    pub states: Option<String>,
    /// Its canonical text. `None` in a version 1 baseline.
    pub meaning: Option<String>,
}

/// The conditions under which the properties of a check are decided.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelSnapshot {
    pub daemon: String,
    pub fairness: String,
    pub knowledge: String,
    pub atomicity: String,
    /// The counts of corrupted processes.
    pub faults: String,
    pub vacuity: String,
    /// A digest of every combination of graph, constants and fault count.
    pub case_digest: String,
    /// The structure and the input values of each graph, mapped to its name, which is not compared.
    pub graphs: BTreeMap<String, String>,
    /// The distinct values of each constant.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub constants: BTreeMap<String, String>,
    /// The distinct domains of each variable. They bound the start states.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub domains: BTreeMap<String, String>,
    /// A digest of the processes, the indices and their domains, for each variable.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variable_instances: BTreeMap<String, String>,
    /// The distinct modifiers of each action that is `optional` or `strong` in some block.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub action_fairness: BTreeMap<String, String>,
    /// A digest of the processes, the indices and their modifiers, for each such action.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub action_instances: BTreeMap<String, String>,
}

impl CheckSnapshot {
    /// Captures the check of `plan` that produced `report`. Adds any error to `report`.
    pub fn capture(plan: &Plan, vacuity: VacuityPolicy, report: &mut Report) -> Self {
        let spec = &plan.spec.program.spec;
        let capture_property = |(spec_index, property): (usize, &tree::Property)| {
            let outcomes = report.iter_outcomes(report.find_property(&property.name.text)?);
            let state_count: BigUint = outcomes
                .filter_map(|(_, outcome)| outcome.result.covered_state_count.as_ref())
                .sum();
            let has_states = !property.expect_fails && state_count.bits() > 0;
            let snapshot = PropertySnapshot {
                expect_fails: property.expect_fails,
                cases: report.rows.len(),
                states: has_states.then(|| state_count.to_string()),
                meaning: Some(abbreviate_text(
                    describe_property(spec, spec_index),
                    MAX_MEANING_BYTES,
                )),
            };
            Some((property.name.text.clone(), snapshot))
        };
        let properties = spec.properties.iter().enumerate().filter_map(capture_property).collect();
        let model = ModelSnapshot::capture(plan, vacuity)
            .map_err(|error| report.diagnostics.extend(error.diagnostics));
        let is_unexpanded = matches!(plan.instances[0].topology, Topology::Unexpanded { .. });
        Self { model: model.ok(), properties, is_unexpanded }
    }
}

impl ModelSnapshot {
    fn capture(plan: &Plan, vacuity: VacuityPolicy) -> Result<Self> {
        let spec = &plan.spec.program.spec;
        let (declarations, lossy_channels) = (keep_declarations(spec), find_lossy_channels(spec));
        let (mut constants, mut domains) = (ValueSets::default(), ValueSets::default());
        let (mut variable_instances, mut action_instances) =
            (InstanceDigests::default(), InstanceDigests::default());
        let uses_directions = uses_builtin(spec, &[tree::Builtin::InNbrs, tree::Builtin::OutNbrs]);
        let (mut graphs, mut cases) = (BTreeMap::new(), BTreeSet::new());
        for instance in &plan.instances {
            let graph = match &instance.topology {
                Topology::Graph(graph) => graph.clone(),
                Topology::Any => stabcheck_parameterized::create_link_graph(),
                Topology::Unexpanded { stop, .. } => {
                    return Err(Diagnostic::from(stop.clone()).into());
                }
            };
            let grounding = Grounding::new(&declarations, graph, &plan.to_ground_options(instance))
                .map_err(|errors| plan.to_instance_error(instance, errors))?;
            let (model, setup) = (grounding.model(), instance.to_configuration());

            let structure = setup
                .process_count
                .map_or("any".into(), |_| describe_graph(&model, uses_directions));
            let values = grounding.format_constants().into_iter().sorted().collect_vec();
            let assignments =
                values.iter().map(|(name, value)| format!("{name}={value}")).join(" ");
            let fault_count = instance.faults.map(|count| count.to_string()).unwrap_or_default();
            cases.insert(compute_digest([&structure, &assignments, &fault_count]));
            let case_key = compute_digest([&structure, &assignments]);
            graphs.insert((setup.process_count, structure), setup.graph);
            values.into_iter().for_each(|(name, value)| constants.insert_value(name, value));
            let variables = model.iter_declared_variables().map(|declared| {
                let variable = declared.first_scalar();
                let modifier = match variable.visibility {
                    Visibility::Input => "input ",
                    _ if lossy_channels.contains(&variable.span) => "lossy ",
                    _ => "",
                };
                let domain = format!("{modifier}{}", declared.get_type());
                let (owner, indices) = (variable.owner.iter().join(""), variable.indices.iter());
                let description = format!("{owner}[{}]: {domain}", indices.format(", "));
                domains.insert_value(variable.name.to_string(), domain);
                (&*variable.name, description)
            });
            variable_instances.insert_case(&case_key, variables);
            let actions = model.actions.iter().map(|action| {
                let indices = action.indices.iter().format(", ");
                let modifier = format_fairness_kind(action.fairness_kind);
                (
                    &*action.name,
                    format!("{}[{indices}]: {modifier}", action.process.iter().format("")),
                )
            });
            action_instances.insert_case(&case_key, actions);
        }

        let tree::Header { daemon, fairness, knowledge, .. } = spec.header;
        let fault_counts = plan.instances.iter().filter_map(|instance| instance.faults);
        let faults = fault_counts.sorted().dedup().join(", ");
        Ok(Self {
            daemon: plan.options.daemon.unwrap_or(daemon).to_string(),
            fairness: plan.options.fairness.unwrap_or(fairness).to_string(),
            knowledge: plan.options.knowledge.unwrap_or(knowledge).to_string(),
            atomicity: spec.header.atomicity.to_keyword().into(),
            faults: if faults.is_empty() { "none".into() } else { faults },
            vacuity: vacuity.to_string(),
            case_digest: compute_digest(&cases),
            graphs: summarize_graphs(graphs),
            constants: constants.into_lists(),
            domains: domains.into_lists(),
            variable_instances: variable_instances.into_digests(),
            action_fairness: describe_action_fairness(spec),
            action_instances: action_instances.into_digests(),
        })
    }
}

/// The distinct values of each name, ordered by length first so that numbers ascend.
#[derive(Default)]
struct ValueSets(BTreeMap<String, BTreeSet<(usize, String)>>);

impl ValueSets {
    fn insert_value(&mut self, name: String, value: String) {
        self.0.entry(name).or_default().insert((value.len(), value));
    }

    fn into_lists(self) -> BTreeMap<String, String> {
        let lists = self.0.into_iter().map(|(name, values)| {
            let list = values.into_iter().map(|(_, value)| value).join(", ");
            (name, abbreviate_text(list, MAX_LIST_BYTES))
        });
        lists.collect()
    }
}

/// For each name of a variable or an action, a digest of its instances in each case.
#[derive(Default)]
struct InstanceDigests(BTreeMap<String, BTreeSet<String>>);

impl InstanceDigests {
    /// `instances` has the name and the description of each instance in the case `case_key`.
    fn insert_case<'a>(
        &mut self,
        case_key: &str,
        instances: impl Iterator<Item = (&'a str, String)>,
    ) {
        for (name, mut parts) in instances.into_group_map() {
            parts.sort_unstable();
            parts.push(case_key.into());
            self.0.entry(name.into()).or_default().insert(compute_digest(&parts));
        }
    }

    fn into_digests(self) -> BTreeMap<String, String> {
        self.0.into_iter().map(|(name, digests)| (name, compute_digest(&digests))).collect()
    }
}

/// `spec` without predicates, guards, statements, and actions that have no fairness modifier.
/// Grounding it evaluates only constants, domains and index sets.
fn keep_declarations(spec: &tree::Spec) -> tree::Spec {
    let mut declarations = tree::Spec { init: None, assumptions: Vec::new(), ..spec.clone() };
    declarations.constraints.clear();
    let block_actions = declarations.blocks.iter_mut().map(|block| &mut block.actions);
    for actions in block_actions.chain([&mut declarations.actions]) {
        actions.retain(|action| action.fairness_kind != tree::FairnessKind::Default);
        for action in actions {
            (action.guard, action.body) = (make_bool(true), Vec::new());
        }
    }
    declarations
}

/// The spans of the names in the declarations of lossy channels. Blocks may share a name.
fn find_lossy_channels(spec: &tree::Spec) -> Vec<Span> {
    let members = spec.blocks.iter().flat_map(|block| &block.variables);
    let members = members.map(|member| (&member.name, &member.domain));
    let variables = members.chain(spec.globals.iter().map(|global| (&global.name, &global.domain)));
    variables
        .filter(|(_, domain)| {
            matches!(
                domain,
                tree::Domain::Channel { lossy: true, .. } | tree::Domain::Bag { lossy: true, .. }
            )
        })
        .map(|(name, _)| name.span)
        .collect()
}

fn describe_action_fairness(spec: &tree::Spec) -> BTreeMap<String, String> {
    let actions = spec.blocks.iter().flat_map(|block| &block.actions).chain(&spec.actions);
    let kinds = actions.map(|action| (action.name.text.clone(), action.fairness_kind));
    let kinds_by_action = kinds.into_group_map().into_iter();
    kinds_by_action
        .filter(|(_, kinds)| kinds.iter().any(|&kind| kind != tree::FairnessKind::Default))
        .map(|(name, kinds)| {
            (name, kinds.into_iter().map(format_fairness_kind).sorted().dedup().join(", "))
        })
        .collect()
}

fn format_fairness_kind(kind: tree::FairnessKind) -> &'static str {
    match kind {
        tree::FairnessKind::Default => "default",
        tree::FairnessKind::Optional => "optional",
        tree::FairnessKind::Strong => "strong",
    }
}

/// The process count, the edges, and the values that attributes give to inputs. The directions of
/// the edges are included if the spec `uses_directions`.
fn describe_graph(model: &Model, uses_directions: bool) -> String {
    let graph = &model.graph;
    let process_attributes = graph.process_attributes.iter().map(|(_, name, _)| name);
    let link_attributes = graph.link_attributes.iter().map(|(_, name, _)| name);
    let attributes: BTreeSet<_> = process_attributes.chain(link_attributes).collect();
    // An attribute reduces the domain of its input to one value.
    let inputs = model.iter_declared_variables().filter(|variable| {
        variable.visibility() == Visibility::Input
            && variable.scalar_ids().all(|id| model.get_domain_size(id) == 1)
            && attributes.contains(&*variable.first_scalar().name)
    });
    let first_state = model.variable_ids().map(|_| 0).collect();
    let inputs = inputs
        .map(|input| format!("{input}={}", input.read_value(&first_state)))
        .sorted()
        .join(" ");
    let directions = if uses_directions { graph.format_directed_edges() } else { String::new() };
    let parts = [
        format_count(graph.process_count(), "process"),
        graph.format_edge_list(),
        directions,
        inputs,
    ];
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.map(|part| abbreviate_text(part, MAX_LIST_BYTES)).join("; ")
}

/// `graphs` maps a process count and a structure to a name. `any` has no process count.
fn summarize_graphs(graphs: BTreeMap<(Option<usize>, String), String>) -> BTreeMap<String, String> {
    if graphs.len() <= MAX_LISTED_GRAPHS {
        return graphs.into_iter().map(|((_, structure), name)| (structure, name)).collect();
    }
    let groups = graphs.into_keys().into_group_map().into_iter();
    let summaries = groups.map(|(process_count, structures)| match process_count {
        Some(count) => (
            format!("{}; digest {}", format_count(count, "process"), compute_digest(&structures)),
            format_count(structures.len(), "graph"),
        ),
        None => ("any".into(), "any".into()),
    });
    summaries.collect()
}

/// `text`, or if it exceeds `max_bytes`, its prefix and a digest of all of it.
fn abbreviate_text(text: String, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text;
    }
    format!("{}… digest {}", &text[..text.floor_char_boundary(max_bytes)], compute_digest([&text]))
}

/// The first 128 bits of the BLAKE2s hash of `parts`, in hexadecimal.
fn compute_digest<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    let mut hasher = Blake2s256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    format!("{:02x}", hasher.finalize()[..16].iter().format(""))
}
