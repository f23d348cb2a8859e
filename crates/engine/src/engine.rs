//! The queries that an engine answers about one model.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use num_bigint::BigUint;
use stabcheck_model::{Expr, Model, State};
use stabcheck_results::{StateSpaceStats, SymmetryOrder};

use crate::{EngineResult, Space, StateSet, StopReason};

/// The result of a search for a target state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SearchResult<T> {
    /// The path that [`Space::find_shortest_path`] defines.
    Found(Vec<State>),
    /// No target state is reachable. The value describes the reachable states.
    Exhausted(T),
}

/// The states that are reachable from some start states, and a space that contains them.
#[derive(Clone)]
pub struct ReachableStates {
    /// The space that `start` and `states` belong to.
    pub space: Rc<dyn Space>,
    /// The start states.
    pub start: StateSet,
    /// The reachable states.
    pub states: StateSet,
}

/// A search algorithm for one model. It caches results for later queries.
///
/// An engine remains usable after a limit has stopped a query.
pub trait Engine {
    /// The model.
    fn model(&self) -> &Arc<Model>;

    /// Returns the minimum state that satisfies `predicate`, whether it is reachable or not.
    fn find_witness(&self, predicate: &Expr) -> EngineResult<Option<State>>;

    /// Returns a step from a state that satisfies `inside` to one that does not, chosen as by
    /// [`Space::find_shortest_path`].
    fn find_closure_violation(&self, inside: &Expr) -> EngineResult<Option<Vec<State>>>;

    /// Searches for a state of `to` that is reachable from `from`. If there is none, returns the
    /// number of reachable states.
    ///
    /// The search must stop once it has found one. If `preferred` holds in some of the nearest
    /// target states, the path ends in the minimum of those.
    fn search_path(
        &self,
        from: &Expr,
        to: &Expr,
        preferred: &Expr,
    ) -> EngineResult<SearchResult<BigUint>>;

    /// Like [`Self::search_path`] without `preferred`, but also counts transitions and levels.
    fn compute_stats(&self, from: &Expr, to: &Expr) -> EngineResult<SearchResult<StateSpaceStats>>;

    /// Returns whether a state of `to` is reachable from `from`, without building a path.
    fn is_reachable(&self, from: &Expr, to: &Expr) -> EngineResult<bool>;

    /// Computes the states that are reachable from `from`.
    fn compute_reachable_states(&self, from: &Expr) -> EngineResult<ReachableStates>;

    /// Returns the explicit graph of the states that are reachable from `_from`, as a
    /// `stabcheck_explicit::GraphSpace`. That crate depends on this one, so the type is erased.
    fn build_explicit_graph(&self, _from: &Expr) -> EngineResult<Rc<dyn Any>> {
        Err(StopReason::Unsupported("this engine does not build an explicit graph".into()))
    }

    /// Whether each space of the engine contains every state of the model. Otherwise it lists the
    /// reachable states, and an image takes time in proportion to the transitions that it follows.
    fn has_full_space(&self) -> bool {
        false
    }

    /// Estimates log2 of the number of states that a search from `_from` handles before it takes a
    /// step. By default that is every state of the model.
    fn estimate_start_bits(&self, _from: &Expr) -> EngineResult<f64> {
        Ok(self.model().compute_state_bits())
    }

    /// Returns the order of the symmetry group that has reduced the current query, if any.
    fn take_symmetry(&self) -> Option<SymmetryOrder> {
        None
    }

    /// Finishes a query. `_stop` is the limit that stopped it, if any. On an error the caller must
    /// discard the query's results: a distributed engine detects a failed host here.
    fn finish_query(&self, _stop: Option<&StopReason>) -> EngineResult<()> {
        Ok(())
    }
}
