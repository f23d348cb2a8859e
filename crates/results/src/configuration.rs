//! The parameters under which a result was computed.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stabcheck_semantics::{Daemon, Fairness, KnowledgeSemantics};
use stabcheck_source::escape_unprintable;
use stabcheck_topology::Graph;

use crate::json::optional_name;

/// One graph, with one value for each swept option.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Configuration {
    /// The name of the graph, or `any`.
    pub graph: String,
    /// The generator of the graph, such as `ring`. A graph from a file or an edge list has none.
    pub topology_name: Option<&'static str>,
    /// The number of processes, or `None` for `any`.
    pub process_count: Option<usize>,
    /// The name and the value of each constant that an option sets.
    pub settings: Vec<(String, String)>,
    /// The number of processes that are corrupted in a start state.
    pub fault_count: Option<u32>,
}

impl Configuration {
    /// Returns this configuration with its graph replaced by `graph`.
    #[must_use]
    pub fn with_graph(&self, graph: &Graph) -> Self {
        Self {
            graph: graph.name.clone(),
            topology_name: graph.get_topology_name(),
            process_count: Some(graph.process_count()),
            ..self.clone()
        }
    }

    /// Returns this configuration with no fault count.
    #[must_use]
    pub fn without_faults(&self) -> Self {
        Self { fault_count: None, ..self.clone() }
    }

    /// Formats the constants and the fault count, such as `K=3 faults=1`.
    pub fn format_settings(&self) -> String {
        let settings = self.settings.iter().map(|(name, value)| format!("{name}={value}"));
        settings.chain(self.fault_count.map(|count| format!("faults={count}"))).join(" ")
    }
}

/// Writes `ring:4 K=3`, with the control characters of the graph's name escaped.
impl Display for Configuration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = format!("{} {}", escape_unprintable(&self.graph), self.format_settings());
        f.write_str(text.trim_end())
    }
}

/// The daemon and the fairness assumption of a run, after overrides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scheduling {
    /// The daemon.
    pub daemon: Daemon,
    /// The fairness assumption.
    pub fairness: Fairness,
}

/// Writes `daemon central, fairness weak`.
impl Display for Scheduling {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "daemon {}, fairness {}", self.daemon, self.fairness)
    }
}

/// The declarations of a spec's header that options replace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct HeaderOverrides {
    /// The replacement of `daemon`.
    #[serde(with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub daemon: Option<Daemon>,
    /// The replacement of `fairness`.
    #[serde(with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub fairness: Option<Fairness>,
    /// The replacement of `knowledge`.
    #[serde(with = "optional_name", skip_serializing_if = "Option::is_none")]
    pub knowledge: Option<KnowledgeSemantics>,
}

impl HeaderOverrides {
    /// Returns `label`, followed by each override in the syntax of a header:
    /// `ring:4, daemon distributed`.
    pub fn append_to(&self, label: impl Display) -> String {
        let daemon = self.daemon.map(|daemon| format!("daemon {daemon}"));
        let fairness = self.fairness.map(|fairness| format!("fairness {fairness}"));
        let knowledge = self.knowledge.map(|knowledge| format!("knowledge {knowledge}"));
        [Some(label.to_string()), daemon, fairness, knowledge].into_iter().flatten().join(", ")
    }
}
