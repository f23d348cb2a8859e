//! The results of `measure --per` and `measure --delay`.

use num_rational::Rational64;

use crate::{Configuration, QueryResult, Status};

/// The minimum and the maximum of a cost, in steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CostRange {
    /// The minimum.
    pub min: Rational64,
    /// The maximum, or `None` if the cost is unbounded.
    pub max: Option<Rational64>,
}

/// The quantity that a [`CostReport`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostKind {
    /// The number of steps for each occurrence of an action, over all reachable cycles.
    StepsPerOccurrence,
    /// The length of the causal chain from an occurrence of an action to the next at a neighbour.
    Delay,
}

/// The cost in one configuration.
#[derive(Clone, Debug)]
pub struct CostRow {
    /// The configuration.
    pub configuration: Configuration,
    /// The range of the cost. It is `None` if no cycle or causal chain contains the action.
    pub result: QueryResult<Option<CostRange>>,
    /// Whether the constraint cuts a step from a covered state.
    pub is_constrained: bool,
}

/// The costs of one action of a spec.
#[derive(Clone, Debug)]
pub struct CostReport {
    /// The path of the spec.
    pub title: String,
    /// The name of the action, as given in the option.
    pub action: String,
    /// The measured quantity.
    pub kind: CostKind,
    /// The source text of the start predicate.
    pub start_predicate: String,
    /// One row for each configuration, smallest graph first.
    pub rows: Vec<CostRow>,
}

impl CostReport {
    /// Returns [`Status::Undecided`] if any cost is unknown.
    pub fn get_status(&self) -> Status {
        Status::combine_all(self.rows.iter().map(|row| Status::from_query_result(&row.result)))
    }
}
