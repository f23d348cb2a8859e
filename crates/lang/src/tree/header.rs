//! The header lines of a spec.

use stabcheck_semantics::{Daemon, Fairness, KnowledgeSemantics};
use stabcheck_source::Span;

/// The settings of the header lines, or their defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Header {
    /// `atomicity`.
    pub atomicity: Atomicity,
    /// The `atomicity` line, if there is one.
    pub atomicity_span: Option<Span>,
    /// `fairness`.
    pub fairness: Fairness,
    /// `daemon`.
    pub daemon: Daemon,
    /// `knowledge`.
    pub knowledge: KnowledgeSemantics,
}

/// What one action may read and write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Atomicity {
    /// An action writes its process's variables, and may also read the neighbours' public ones.
    #[default]
    High,
    /// As `High`, but an action that reads a neighbour reads no other, and writes only private
    /// variables.
    Low,
    /// No restriction.
    None,
}
