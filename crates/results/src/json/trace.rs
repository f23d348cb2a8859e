//! The records of traces and counterexamples.

use serde::{Deserialize, Serialize};
use stabcheck_topology::Graph;

use super::{LocationRecord, OrderedMap, ValueRecord};
use crate::FailureKind;

/// The value of each variable, by name.
pub type StateRecord = OrderedMap<ValueRecord>;

/// A [`Trace`](stabcheck_certify::Trace), with its graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceRecord {
    #[serde(default)]
    pub steps: usize,
    #[serde(rename = "loop")]
    pub loop_start: Option<usize>,
    #[serde(flatten)]
    pub graph: GraphRecord,
    pub states: Vec<StateRecord>,
    pub actions: Vec<Vec<String>>,
    /// Present if the trace is a counterexample.
    #[serde(flatten)]
    pub failure: Option<FailureRecord>,
}

impl TraceRecord {
    /// Whether the numbers of states and of steps are consistent with `loop_start`.
    pub fn is_well_formed(&self) -> bool {
        match self.loop_start {
            Some(start) => start < self.states.len() && self.actions.len() == self.states.len(),
            None => self.actions.len() + 1 == self.states.len(),
        }
    }

    /// Returns the state after the step at `step_index`. The trace must be well formed.
    pub fn get_successor(&self, step_index: usize) -> &StateRecord {
        let get_cycle_start = || &self.states[self.loop_start.unwrap_or(step_index)];
        self.states.get(step_index + 1).unwrap_or_else(get_cycle_start)
    }
}

/// The graph of a trace. Reports of stabcheck 0.1.0 have only `graph` and `edges`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphRecord {
    #[serde(rename = "graph")]
    pub name: String,
    pub processes: Option<usize>,
    pub edges: String,
    /// The edges that lead only one way, such as `1->2,3->2`. They are in `edges` too.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub directed_edges: String,
    pub process_attributes: Option<Vec<ProcessAttributeRecord>>,
    /// Each direction of a link has its own attributes.
    #[serde(default)]
    pub link_attributes: Vec<LinkAttributeRecord>,
}

impl From<&Graph> for GraphRecord {
    fn from(graph: &Graph) -> Self {
        let process_attributes = graph.process_attributes.iter().map(|(process, name, value)| {
            ProcessAttributeRecord { process: process.0, name: name.into(), value: value.into() }
        });
        let link_attributes = graph.link_attributes.iter().map(|((u, v), name, value)| {
            LinkAttributeRecord { link: (u.0, v.0), name: name.into(), value: value.into() }
        });
        Self {
            name: graph.name.clone(),
            processes: Some(graph.process_count()),
            edges: graph.format_edge_list(),
            directed_edges: graph.format_directed_edges(),
            process_attributes: Some(process_attributes.collect()),
            link_attributes: link_attributes.collect(),
        }
    }
}

/// An attribute of a process, from a graph file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessAttributeRecord {
    pub process: u32,
    pub name: String,
    pub value: String,
}

/// An attribute of one direction of a link, from a graph file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkAttributeRecord {
    pub link: (u32, u32),
    pub name: String,
    pub value: String,
}

/// A [`Failure`](crate::Failure) without its trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailureRecord {
    pub kind: FailureKindName,
    pub summary: String,
    pub note: Option<String>,
    pub blame: Option<BlameRecord>,
    pub alternatives: Vec<AlternativeRecord>,
}

/// A [`FailureKind`] without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKindName {
    Closure,
    Violation,
    Stuck,
    Loop,
    TooSlow,
    Unreachable,
    Witness,
}

impl From<FailureKind> for FailureKindName {
    fn from(kind: FailureKind) -> Self {
        match kind {
            FailureKind::ClosureViolation => Self::Closure,
            FailureKind::BadPrefix => Self::Violation,
            FailureKind::Deadlock => Self::Stuck,
            FailureKind::FairCycle => Self::Loop,
            FailureKind::BoundExceeded { .. } => Self::TooSlow,
            FailureKind::TargetUnreachable | FailureKind::NoWitness => Self::Unreachable,
            FailureKind::Witness => Self::Witness,
        }
    }
}

/// The innermost conjunct that a counterexample refutes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlameRecord {
    pub text: String,
    pub names: Vec<String>,
    pub bindings: OrderedMap<String>,
    pub state: Option<usize>,
    #[serde(flatten)]
    pub location: LocationRecord,
}

/// An [`AlternativeRun`](crate::AlternativeRun).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlternativeRecord {
    pub processes: Vec<u32>,
    pub instead_of: usize,
    pub state: usize,
    pub fact: String,
    pub trace: TraceRecord,
}
