//! The [jobs](crate::Job), one for each command that works on models.

mod check;
mod cost;
mod explore;
mod export;
mod ground;
mod measure;
mod mutate;
mod refine;
mod simulate;
mod vacuity;

pub(crate) use check::run_checks;
pub use check::{Check, CheckOptions};
pub use cost::MeasureCost;
pub use explore::Explore;
pub use export::Export;
pub use ground::{Ground, GroundOutput};
pub use measure::{Measure, MeasureOptions};
pub use mutate::{Mutate, MutateOutput};
pub use refine::{Philosophers, Refine};
pub(crate) use simulate::SimulationWorkload;
pub use simulate::{Console, Simulate, SimulateOptions};
use stabcheck_budget::StopReason;
use stabcheck_results::Undecided;
pub use vacuity::VacuityPolicy;

fn is_memory_limit(reason: &Undecided) -> bool {
    matches!(reason.stop, StopReason::MemoryLimit(_))
}
