//! The results of every command, as plain data. [`json`] has the schema of their JSON reports.
//!
//! Invariant: this crate depends on no engine and no checking algorithm, so a renderer links neither.

mod configuration;
mod cost;
mod coverage;
mod error;
mod exploration;
mod failure;
pub mod json;
mod measurement;
mod mutation;
mod note;
mod property;
mod property_info;
mod query;
mod replay;
mod report;
mod simulation;
mod status;
mod worst_case;

pub use configuration::{Configuration, HeaderOverrides, Scheduling};
pub use cost::{CostKind, CostRange, CostReport, CostRow};
pub use coverage::{Coverage, VacuityCandidate};
pub use error::SpecError;
pub use exploration::ExplorationReport;
pub use failure::{AlternativeRun, Blame, Failure, FailureKind};
pub use measurement::{Measurement, MeasurementReport, MeasurementRow};
pub use mutation::{
    CatchCause, MutantResult, MutantVerdict, Mutation, MutationKind, MutationReport,
};
pub use note::{FailureNote, FairnessSubject, ResultNote};
pub use num_bigint::BigUint;
pub use property::{ConvergencePart, PropertyResult, Verdict};
pub use property_info::{PropertyId, PropertyInfo};
pub use query::{QueryResult, StateSpaceStats, SymmetryOrder, Undecided};
pub use replay::{
    Deviation, DeviationCause, InconclusiveCause, Recheck, ReplayNote, ReplayResult, TraceStatus,
};
pub use report::{Counterexample, PropertyOutcome, Report, ResultRow};
pub use simulation::{
    Availability, ConvergenceStats, DelayStats, Distribution, EventCounts, EventSpan,
    FaultInjection, FaultTiming, MeanEstimate, MonitorResult, SimulationReport, SimulationRow,
    SimulationSummary, TailLocation, Violation,
};
pub use status::Status;
pub use worst_case::{SizeSummary, WorstCase};
