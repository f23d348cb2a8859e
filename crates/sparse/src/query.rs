//! What identifies a search of a model, in the engine and in a checkpoint directory.

use stabcheck_model::Expr;

/// A search stores its levels up to this many words. A larger search is repeated if it needs a
/// trace, so that the common search without a counterexample stores each state only once.
const MAX_DEFAULT_HISTORY_WORDS: usize = 1 << 15;

/// The predicates of a search.
#[derive(Clone, Copy)]
pub struct SearchQuery<'a> {
    /// The start states.
    pub from: &'a Expr,
    /// The target states.
    pub to: &'a Expr,
    /// The states that take priority among the nearest target states.
    pub preferred: &'a Expr,
}

/// The purpose of a search.
#[derive(Clone, Copy)]
pub enum SearchKind {
    /// Counts the states, and finds a path if the search is small.
    Count,
    /// Finds a path in a search of any size.
    Trace,
    /// Lists the nodes of the state graph.
    Graph,
    /// Decides whether a target state is reachable.
    Reachability,
}

impl SearchKind {
    /// Returns the size up to which the search stores its completed levels.
    pub fn get_max_history_words(self) -> usize {
        match self {
            Self::Count => MAX_DEFAULT_HISTORY_WORDS,
            Self::Trace => usize::MAX,
            Self::Graph | Self::Reachability => 0,
        }
    }

    /// Returns the prefix of the checkpoint's file name. It is part of the checkpoint format.
    pub fn get_file_prefix(self) -> &'static str {
        match self {
            Self::Count => "search",
            Self::Trace => "trace",
            Self::Graph => "graph",
            Self::Reachability => "reaches",
        }
    }
}
