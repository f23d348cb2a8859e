//! The schema of JSON reports. The renderer serializes these types, and `replay` deserializes them.
//!
//! Each field has the name of its JSON key, and fields are declared in output order. A `Document` is
//! the top-level object of a command, and a `Record` is a part of one.
//!
//! Invariant: every report of version [`VERSION`] deserializes. So a field that is added needs a
//! default. Fields that `replay` does not read have one too, so that users can delete timings and
//! messages from a report that they keep as a regression test.

#![allow(missing_docs, reason = "the manual specifies each JSON key")]

mod check;
mod common;
mod measure;
mod mutation;
mod replay;
mod scalar;
mod simulation;
mod trace;
mod value;
mod worst_case;

pub use check::{CheckDocument, DiagnosticRecord, PropertyRecord, SeverityName};
pub use common::{
    ConfigurationRecord, EngineRecord, LocationRecord, ProgressRecord, StopName, SymmetryRecord,
    UnknownRecord, VerdictName,
};
pub use measure::{
    CostDocument, CostRangeRecord, CostRecord, ExplorationDocument, MeasurementDocument,
    MeasurementRecord, MetricsRecord,
};
pub use mutation::{MutantOutcomeName, MutantRecord, MutationDocument};
pub use replay::{RecheckRecord, ReplayDocument, ReplayRecord};
pub use scalar::SafeU64;
pub(crate) use scalar::optional_name;
pub use simulation::{
    ConvergenceRecord, DistributionRecord, EstimateRecord, EventRecord, MonitorRecord,
    MonitorResultName, SimulationDocument, SimulationRecord, ViolationRecord,
};
pub use trace::{
    AlternativeRecord, BlameRecord, FailureKindName, FailureRecord, GraphRecord,
    LinkAttributeRecord, ProcessAttributeRecord, StateRecord, TraceRecord,
};
pub use value::ValueRecord;
pub use worst_case::{SizeSummaryRecord, WorstCaseRecord};

/// The version of the schema. It increases when a field is removed or changes its meaning.
pub const VERSION: u32 = 1;

/// A JSON object that preserves the order of its keys.
pub type OrderedMap<V> = indexmap::IndexMap<String, V>;
