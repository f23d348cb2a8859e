//! Seeded random simulation of a program, for graphs too large for exhaustive checking.
//!
//! Invariant: a simulation can refute a property, but never prove one. Its results depend only on
//! the seed, never on the thread count, and the interpreter replays every reported trace tail.

mod causal_chains;
mod circuit;
mod compiled_model;
mod computation;
mod direct;
mod execution;
mod interactive_run;
mod monitor;
mod monitored_run;
mod observer;
mod plan;
mod rounds;
mod runner;
mod simulation;
mod sparse_set;
mod start_states;
mod step_checker;
mod step_selector;

pub use compiled_model::CompiledModel;
pub use direct::{DirectCompiler, DirectModel, DirectSimulation, GroundProvider};
pub use execution::{Execution, StepError};
pub use interactive_run::InteractiveRun;
pub use plan::{CountedEvent, RunLength, SimulationPlan};
pub use simulation::{Simulation, SimulationError};
