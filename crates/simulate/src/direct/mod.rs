//! Direct simulation: runs a program on a large graph without grounding it.
//!
//! Each expression of the checked tree is compiled once, to closures that take process ids as
//! run-time values. The state is a table with a row for each process, and a column for each variable,
//! each `def` without parameters, and the body of each outermost quantifier over `procs` or `links`.
//! The compiler derives the paths along which each column reads the others, so a step reevaluates
//! only the cells near a change.
//!
//! Invariants:
//! - The compiler returns `None` for every form that it does not support, and for every program that
//!   grounding may reject for a reason other than its size. The caller then grounds the program.
//! - Variables and action instances are numbered as in the ground model, and every reported trace is
//!   replayed on that model.

mod code;
mod compile;
mod execution;
mod model;
mod simulation;
#[cfg(test)]
mod tests;

pub use compile::DirectCompiler;
pub use model::DirectModel;
pub use simulation::{DirectSimulation, GroundProvider};
