//! The interface that every engine implements: state sets, images and fixpoints.
//!
//! Invariant: this crate depends on neither the syntax of a spec nor the semantics of a property.
//! Every result is independent of the engine and of the thread count.

mod address_space;
mod buffer;
mod constrained_space;
mod engine;
mod full_space;
mod scheduler;
mod simd_level;
mod space;

pub use address_space::{check_address_space, make_allocation_error};
pub use buffer::Buffer;
pub use engine::{Engine, ReachableStates, SearchResult};
pub use full_space::FullSpaceEngine;
pub use num_bigint::BigUint;
pub use scheduler::{
    EngineFactory, EngineJob, JobError, JobFunction, JobKind, JobOutcome, JobResult, JobScheduler,
    SchedulerFactory,
};
pub use simd_level::SimdLevel;
pub use space::{Direction, FairnessConstraint, Space, StateSet, defaults};
pub use stabcheck_budget::{
    Advice, Budget, EngineResult, Limits, Progress, Reservation, StopReason,
    get_address_space_limit,
};
