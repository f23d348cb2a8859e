//! Symmetry reduction for the sparse engine: it stores one state of each orbit of a group that it
//! finds by itself.
//!
//! Invariant: every verdict, count and trace is that of the unreduced model. A permutation is used
//! only once it is proved to preserve the actions and the predicates of the query.

mod automorphism;
mod canonical;
mod context;
mod detect;
mod engine;
mod factor;
mod group;
mod hash;
mod incidence;
mod orbit;
mod search;
mod space;
mod workers;

use std::sync::Arc;

use stabcheck_engine::{Budget, Engine, EngineResult, SimdLevel};
use stabcheck_model::Model;
use stabcheck_sparse::SparseEngine;

pub use detect::SymmetryDetector;
pub use engine::{SymmetricEngine, Thresholds};
pub use group::SymmetryGroup;

/// Creates the sparse engine with symmetry reduction for `model`.
pub fn create_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    let unreduced = SparseEngine::new(model, budget.clone(), SimdLevel::from_environment()?);
    Ok(Box::new(SymmetricEngine::new(unreduced, budget, Thresholds::default())))
}
