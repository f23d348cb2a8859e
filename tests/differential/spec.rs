//! Generates a random spec, and renders it in two equivalent variants.

use std::rc::Rc;

use itertools::Itertools;
use stabcheck_testkit::ModelGenerator;

use crate::actions::{GeneratedAction, Move};
use crate::claims::{CLAIM_KINDS, ClaimDenotation};
use crate::data::DataType;
use crate::expressions::NameScope;
use crate::graph::RandomGraph;
use crate::networks::{Network, NetworkKind};
use crate::properties::PROPERTY_KINDS;
use crate::semantics::{ATOM_PRECEDENCE, Scope, Term};
use crate::variables::{GroundVariable, VariableKind};

/// The size of a random spec.
#[derive(Clone, Copy)]
pub struct SpecSize {
    /// Variables are added while the spec has no more states than this.
    max_state_count: f64,
    /// The maximum number of values of a structured type.
    max_value_count: f64,
}

impl SpecSize {
    /// Small enough to enumerate, on every engine.
    pub const SMALL: Self = Self { max_state_count: 150.0, max_value_count: 16.0 };
    /// With deeply nested types, which only samples can cover.
    pub const LARGE: Self = Self { max_state_count: f64::MAX, max_value_count: 5000.0 };
}

/// The graph and the declarations of a random spec, from which its expressions are generated.
pub struct SpecGenerator {
    pub random: ModelGenerator,
    pub graph: Rc<RandomGraph>,
    pub kinds: Vec<VariableKind>,
    /// The types and procedures that have been generated.
    pub declarations: Vec<String>,
    /// With `max_value`, the domain of the `Count` variable.
    pub min_value: i64,
    pub max_value: i64,
    /// The capacity of the `Queue` variable.
    pub capacity: usize,
    pub is_lossy: bool,
    /// The type of the `Structured` variable.
    pub data_type: DataType,
    pub is_data_global: bool,
    pub network: Network,
    pub has_initial_values: bool,
    /// Whether the spec has `atomicity none`.
    pub has_free_access: bool,
    pub fairness: &'static str,
    pub knowledge: &'static str,
    pub generated_name_count: u32,
}

impl SpecGenerator {
    fn new(seed: u64, size: SpecSize) -> Self {
        let mut random = ModelGenerator::new(seed);
        let mut generator = Self {
            graph: RandomGraph::new(&mut random).into(),
            kinds: vec![VariableKind::Count],
            declarations: Vec::new(),
            min_value: random.pick_item(&[0, 0, -1]),
            max_value: random.pick_item(&[1, 1, 2]),
            capacity: random.pick_item(&[1, 1, 2]),
            is_lossy: random.rng.bool(),
            data_type: DataType::Bool,
            is_data_global: random.rng.bool(),
            network: Network {
                kind: random.pick_item(&[NetworkKind::Set, NetworkKind::Bag, NetworkKind::Fifo]),
                message_type: DataType::Bool,
                capacity: random.rng.usize(1..=3),
                is_lossy: random.rng.bool(),
            },
            has_initial_values: random.sample_one_in(3),
            has_free_access: random.sample_one_in(3),
            fairness: random.pick_item(&[
                "none",
                "weak",
                "strong",
                "weak per process",
                "strong per process",
                "global",
                "global",
            ]),
            knowledge: random.pick_item(&["observation", "observation", "recall", "clocked"]),
            generated_name_count: 0,
            random,
        };
        generator.data_type = generator.generate_type(3, size.max_value_count);
        generator.network.message_type = generator.generate_type(2, size.max_value_count.sqrt());
        let mut kinds = VariableKind::OPTIONAL.to_vec();
        generator.random.rng.shuffle(&mut kinds);
        let preferred_kinds = [VariableKind::Structured, VariableKind::Network, kinds[0]];
        kinds.insert(0, generator.random.pick_item(&preferred_kinds));
        let mut state_count = generator.count_valuations(VariableKind::Count);
        for kind in kinds.into_iter().unique_by(|kind| kind.name()).take(6) {
            if state_count * generator.count_valuations(kind) <= size.max_state_count {
                state_count *= generator.count_valuations(kind);
                generator.has_free_access |= generator.is_global(kind);
                generator.kinds.push(kind);
            }
        }
        generator
    }

    pub fn process_count(&self) -> i64 {
        self.graph.process_count()
    }

    fn build_defaults_predicate(&self, variables: &[GroundVariable]) -> Term {
        let variables = variables.iter().filter(|variable| !variable.kind.is_input());
        let defaults =
            variables.map(|variable| (variable.key.clone(), self.get_default_value(variable)));
        let defaults = defaults.collect_vec();
        Term::new("defaults".into(), ATOM_PRECEDENCE, move |scope| {
            Some(defaults.iter().all(|(key, value)| scope.state[key] == *value).into())
        })
    }
}

pub struct GeneratedProperty {
    text: String,
    pub denotation: Option<ClaimDenotation>,
}

pub struct GeneratedSpec {
    pub generator: SpecGenerator,
    pub variables: Vec<GroundVariable>,
    pub daemon: &'static str,
    actions: Vec<GeneratedAction>,
    pub init: Term,
    pub constraint: Term,
    pub properties: Vec<GeneratedProperty>,
}

impl GeneratedSpec {
    pub fn new(seed: u64, size: SpecSize) -> Self {
        let mut generator = SpecGenerator::new(seed, size);
        let variables =
            generator.kinds.iter().flat_map(|&kind| generator.list_variables(kind)).collect_vec();
        let daemons = ["central", "central", "distributed", "local", "synchronous"];
        let (daemon, may_raise_errors) =
            (generator.random.pick_item(&daemons), generator.random.sample_one_in(8));
        let actions = (0..generator.random.rng.u32(1..=3))
            .map(|number| generator.generate_action(number, may_raise_errors))
            .collect();
        let init = match generator.random.sample_one_in(4) && size.max_state_count < f64::MAX {
            true => generator.build_defaults_predicate(&variables),
            false => generator.generate_boolean(&NameScope::default(), 2),
        };
        let constraint = match generator.random.sample_one_in(4) {
            true => generator.generate_boolean(&NameScope::default(), 1),
            false => Term::from_literal("true", 1),
        };
        let mut properties = Vec::new();
        for kind in
            [(); 3].map(|()| generator.random.pick_item(&PROPERTY_KINDS)).into_iter().unique()
        {
            properties.push(GeneratedProperty {
                text: generator.generate_property(kind),
                denotation: None,
            });
        }
        for kind in [(); 2].map(|()| generator.random.pick_item(&CLAIM_KINDS)).into_iter().unique()
        {
            let (claim, denotation) = generator.generate_claim(kind);
            let text = format!("property {kind}: {claim}");
            properties.push(GeneratedProperty { text, denotation: Some(denotation) });
        }
        Self { generator, variables, daemon, actions, init, constraint, properties }
    }

    /// Whether several processes may write one variable.
    pub fn has_shared_variables(&self) -> bool {
        let mut variables = self.variables.iter();
        variables.any(|variable| variable.owner.is_none() || variable.kind == VariableKind::Queue)
    }

    /// Lists the header, and then the declarations.
    fn list_declarations(&self) -> Vec<String> {
        let SpecGenerator { graph, fairness, knowledge, max_value, .. } = &self.generator;
        let atomicity = if self.generator.has_free_access { "none" } else { "high" };
        let mut lines = vec![
            format!("graphs {}", graph.text),
            format!(
                "atomicity {atomicity} daemon {} fairness {fairness} knowledge {knowledge}",
                self.daemon
            ),
            format!("const K = {}", max_value + 1),
            "type Colour = enum { red, green, blue }".into(),
            "def gap(p, q) = (p - q) mod 3".into(),
            format!("constraint {}", self.constraint.text),
        ];
        // A spec with initial values has this line by default.
        if !(self.generator.has_initial_values && self.init.text == "defaults") {
            lines.push(format!("init {}", self.init.text));
        }
        lines.extend(self.generator.declarations.iter().cloned());
        lines.extend(
            self.generator.kinds.iter().map(|&kind| self.generator.format_declaration(kind)),
        );
        lines
    }

    fn format_properties(&self) -> String {
        self.properties.iter().map(|property| &property.text).join("\n")
    }

    /// Renders the spec without its properties.
    pub fn render_program(&self) -> String {
        let (declarations, actions) =
            (self.list_declarations().join("\n"), self.actions.iter().join("\n"));
        format!("program Random\n{declarations}\n{actions}\n")
    }

    pub fn render_text(&self) -> String {
        self.render_program() + &self.format_properties()
    }

    /// Returns the name and the text of each file of an equivalent spec. The first file composes
    /// one for each action, in reverse order. Names differ, one variable is added, and the text is
    /// formatted.
    pub fn render_rewritten_files(&self) -> Vec<(String, String)> {
        let declarations = self.list_declarations().into_iter().rev().join("\n");
        let base = format!(
            "program Base\nprocess i if i == 1 {{ private unused: 0..2 }}\n{declarations}\n"
        );
        let layers = self.actions.iter().enumerate().rev().map(|(index, action)| {
            (
                format!("layer{index}.gc"),
                format!("program Layer{index} extends \"base.gc\"\n{action}\n"),
            )
        });
        let parents = layers.clone().map(|(name, _)| format!("\"{name}\"")).join(", ");
        let main = format!("program Random extends {parents}\n{}\n", self.format_properties());
        let files =
            [("random.gc".into(), main), ("base.gc".into(), base)].into_iter().chain(layers);
        let files = files.map(|(name, text): (String, String)| {
            let renamed =
                text.replace('_', "_größe").replace("_größenbrs", "_nbrs").replace("a0", "zuerst");
            let formatted =
                stabcheck_lang::format_source(&mut Default::default(), &name, &renamed).unwrap();
            (name, formatted)
        });
        files.collect()
    }

    /// Returns the moves in the state of `scope`, cut or not, or `None` on a runtime error.
    pub fn compute_moves(&self, scope: &Scope) -> Option<Vec<Move>> {
        let process_count = self.generator.process_count();
        let moves = self.actions.iter().map(|action| action.compute_moves(scope, process_count));
        Some(moves.collect::<Option<Vec<_>>>()?.into_iter().flatten().sorted().dedup().collect())
    }
}
