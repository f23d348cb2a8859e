//! The engine portfolio: selects the engines for each job on one model.
//!
//! No estimate can tell which engine will be fastest. So all of them race, pausing each other as
//! their estimates and their progress suggest, and the first result cancels the others. This is an
//! algorithm portfolio in the sense of Gomes and Selman, "Algorithm portfolios" (Artificial
//! Intelligence, 2001).
//!
//! Invariant: this crate depends on no property. Its callers see only the traits
//! [`SchedulerFactory`](stabcheck_engine::SchedulerFactory) and
//! [`JobScheduler`](stabcheck_engine::JobScheduler).

mod choice;
mod forecast;
mod lazy_engine;
mod race;
mod schedule;
mod scheduler;
mod worker;

pub use choice::{EngineChoice, EngineSettings, create_witness_engine};

use stabcheck_engine::{JobError, JobResult, StopReason};

/// The result of a job on one engine.
struct Attempt {
    engine_name: &'static str,
    result: JobResult,
}

impl Attempt {
    fn from_stop(engine_name: &'static str, stop: StopReason) -> Self {
        Self { engine_name, result: Err(stop.into()) }
    }

    fn stop_reason(&self) -> Option<&StopReason> {
        self.result.as_ref().err().and_then(JobError::stop_reason)
    }

    /// Whether every other engine would give the same result.
    fn is_final(&self) -> bool {
        self.stop_reason().is_none()
    }

    fn is_out_of_memory(&self) -> bool {
        matches!(self.stop_reason(), Some(StopReason::MemoryLimit(_)))
    }
}
