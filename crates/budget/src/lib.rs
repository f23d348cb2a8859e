//! The time and memory limits of a run, and the progress of its searches.
//!
//! Invariant: limits are cooperative. Every long loop calls [`Budget::check`], and every large
//! allocation calls [`Budget::reserve`] first.

mod budget;
mod stop;
mod supervisor;
mod system;

pub use budget::{Budget, Limits, Progress, Reservation};
pub use stop::{Advice, EngineResult, StopReason};
pub use supervisor::{Directive, Supervisor};
pub use system::{ProcessMemory, get_address_space_limit};
