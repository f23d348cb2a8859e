//! A model checker for self-stabilizing distributed protocols.
//!
//! [`Spec::check`] checks every property with default options. In general, [`Options`] select the
//! models of a [`Spec`], a [`Job`] such as [`Check`] or [`Measure`] states what to compute on them,
//! and a [`Run`] executes the job within [`Resources`]. The command line uses the same types.
//!
//! ```
//! use stabcheck::{Spec, Status, report::json};
//!
//! let text = "
//!     program Lamp
//!     process i {
//!         public on: bool
//!         action flip: true -> { on := not on }
//!     }
//!     property stays_on: closed 1.on
//! ";
//! let report = Spec::parse("lamp.gc", text)?.check("path:2")?;
//! assert_eq!(report.status(), Status::Unmet);
//!
//! let (failure, model) = report.counterexample("stays_on").unwrap();
//! let mover = failure.trace.steps[0].0[0].action;
//! assert_eq!(model[mover].to_string(), "1.flip");
//! assert_eq!(json::state(model, failure.trace.last())["1.on"], false);
//! # Ok::<(), stabcheck::Error>(())
//! ```

mod error;
mod examples;
mod id_assignments;
mod job;
mod options;
mod plan;
mod project;
mod replay;
mod run;
mod spec;

pub use bytesize::ByteSize;
pub use error::{Error, ErrorKind, Result};
pub use examples::{Example, read_spec};
pub use id_assignments::IdAssignments;
pub use job::{
    Check, CheckOptions, Console, Explore, Export, Ground, GroundOutput, Measure, MeasureCost,
    MeasureOptions, Mutate, MutateOutput, Philosophers, Refine, Simulate, SimulateOptions,
    VacuityPolicy,
};
pub use model::Model;
pub use options::{Faults, Hosts, Options, Resources};
pub use project::{BaselineMode, Gate, GateOutput, ProjectConfig, Shard};
pub use replay::Replay;
pub use results::{Failure, Report, Status, Trace, Verdict};
pub use run::{Activity, Event, InterruptHandle, Job, Run};
pub use spec::Spec;
pub use stabcheck_export::ExportFormat;
pub use stabcheck_portfolio::EngineChoice;

/// The ground model: its graph, variables, actions, states and properties.
pub mod model {
    pub use stabcheck_model::{
        Abstraction, Action, ActionId, ActionSet, Binding, Bounds, Channel, Choice, Claim, Clause,
        ConflictGraph, ConvergenceBound, Daemon, Domain, Expr, Fairness, FairnessKind,
        FairnessObligation, FairnessStrength, Formula, FormulaErrors, FormulaInvariants,
        GroupKnowledge, KnowledgeSemantics, MessageKind, Model, Move, Op, Operator, Predicate,
        Premise, ProcessView, Property, RefinementPart, RequiredMovers, RuntimeError,
        SchedulingRules, State, Step, TimeUnit, TransitionFilter, UnknownNameError, Value, VarId,
        Variable, VariableWrite, Visibility,
    };
    pub use stabcheck_topology::{AttributeTable, CanonicalForm, Graph, ProcessId};
}

/// The results of jobs, as plain data. [`json`](results::json) is the schema of JSON reports.
pub mod results {
    pub use stabcheck_budget::{Advice, Progress, StopReason};
    pub use stabcheck_certify::{FairnessWitness, Trace, TraceMismatch};
    pub use stabcheck_results::{
        AlternativeRun, Availability, BigUint, Blame, CatchCause, Configuration, ConvergencePart,
        ConvergenceStats, CostKind, CostRange, CostReport, CostRow, Counterexample, DelayStats,
        Deviation, DeviationCause, Distribution, EventCounts, EventSpan, ExplorationReport,
        Failure, FailureKind, FailureNote, FairnessSubject, FaultInjection, FaultTiming,
        HeaderOverrides, InconclusiveCause, MeanEstimate, Measurement, MeasurementReport,
        MeasurementRow, MonitorResult, MutantResult, MutantVerdict, Mutation, MutationKind,
        MutationReport, PropertyId, PropertyInfo, PropertyOutcome, PropertyResult, QueryResult,
        Recheck, ReplayNote, ReplayResult, Report, ResultNote, ResultRow, Scheduling,
        SimulationReport, SimulationRow, SimulationSummary, StateSpaceStats, Status, TailLocation,
        TraceStatus, Undecided, Verdict, Violation, json,
    };
}

/// The renderers of results, one module for each format.
pub mod report {
    pub use stabcheck_report::{dot, gate, html, itf, json, plot, text};
}

/// Source texts, and the diagnostics that refer to them.
pub mod source {
    pub use stabcheck_source::{
        ColourMode, Diagnostic, Diagnostics, FileId, Label, Severity, SourceLocation, Sources, Span,
    };
}
