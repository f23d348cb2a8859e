//! The result of `explore`.

use std::sync::Arc;

use stabcheck_model::{Model, State};

use crate::{Configuration, QueryResult, StateSpaceStats, Status};

/// The size of the reachable state space in one configuration.
#[derive(Clone, Debug)]
pub struct ExplorationReport {
    /// The path of the spec.
    pub title: String,
    /// The configuration.
    pub configuration: Configuration,
    /// The source text of the start predicate.
    pub start_predicate: String,
    /// The state, transition and level counts.
    pub result: QueryResult<StateSpaceStats>,
    /// Whether the constraint cuts a step from a covered state.
    pub is_constrained: bool,
    /// The model and its start states, if a drawing of the state graph was requested.
    pub start_states: Option<(Arc<Model>, Vec<State>)>,
}

impl ExplorationReport {
    /// Returns [`Status::Undecided`] if the search did not finish.
    pub fn get_status(&self) -> Status {
        Status::from_query_result(&self.result)
    }
}
