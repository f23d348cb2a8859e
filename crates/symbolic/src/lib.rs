//! The symbolic engine: model checking with binary decision diagrams (BDDs).
//!
//! Invariant: the variable order depends only on the model, and affects no result.

mod bit_vector;
mod composition;
mod cycle_hull;
mod diagram;
mod encoding;
mod fair_hull;
mod fairness;
mod fixpoints;
mod joint;
mod layout;
mod lemmas;
mod memo;
mod order;
mod projections;
mod space;
mod transitions;

use std::sync::Arc;

use stabcheck_engine::{Budget, Engine, EngineResult, FullSpaceEngine};
use stabcheck_model::Model;

pub use diagram::shrink_idle_stacks;

/// Creates the symbolic engine for `model`. Each BDD is built on first use.
pub fn create_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    let space = space::SymbolicSpace::new(model.clone(), budget)?;
    Ok(Box::new(FullSpaceEngine::new(model, space)))
}
