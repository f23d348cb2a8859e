//! The sparse engine: explicit-state breadth-first search over packed states of any width. It also
//! builds the explicit state graph, for the queries that need more than a search.
//!
//! Invariant: states are stored in full, so no result depends on the absence of hash collisions,
//! and every result is independent of the thread count.

mod checkpoint;
mod engine;
mod enumerate;
mod enumeration_limit;
mod graph;
mod hosts;
mod query;
mod reachable_set;
mod scratch_reservation;
mod search;
mod step;
mod unreachable;

use std::sync::Arc;

use stabcheck_engine::{Budget, Engine, EngineResult, SimdLevel};
use stabcheck_model::Model;

pub use checkpoint::{CheckpointDirectory, CheckpointError, CheckpointErrorKind};
pub use engine::{LocalShard, SparseEngine};
pub use enumerate::StateEnumerator;
pub use graph::{TargetMap, build_graph};
pub use hosts::{FrontierStatus, HostGroup};
pub use search::StateSlice;
pub use step::{SuccessorGenerator, Successors};
pub use unreachable::UnreachableDisjuncts;

/// Creates the sparse engine for `model`.
pub fn create_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    Ok(Box::new(SparseEngine::new(model, budget, SimdLevel::from_environment()?)))
}
