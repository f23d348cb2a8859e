//! The results of `replay`.

use std::sync::Arc;

use stabcheck_certify::TraceMismatch;
use stabcheck_model::Value;
use stabcheck_semantics::Daemon;
use stabcheck_source::Sources;

use crate::{
    Configuration, HeaderOverrides, PropertyOutcome, PropertyResult, Status, Undecided, Verdict,
    Violation,
};

/// The result of replaying one saved counterexample on the current spec.
#[derive(Clone, Debug)]
pub struct ReplayResult {
    /// The name of the property that the counterexample refuted.
    pub property: String,
    /// Whether the current spec marks the property `expect fails`.
    pub expect_fails: bool,
    /// Whether the saved trace is the witness of a reachability claim, and not a counterexample.
    pub is_witness: bool,
    /// The graph of the trace, the constants and the fault count.
    pub configuration: Configuration,
    /// The header declarations that options replaced.
    pub overrides: HeaderOverrides,
    /// Whether the trace is still a counterexample.
    pub trace_status: TraceStatus,
    /// The new check of the property. A trace that refutes or proves it needs none.
    pub recheck: Option<Recheck>,
    /// The assumptions of the replay, and the differences that did not affect its result.
    pub notes: Vec<ReplayNote>,
}

impl ReplayResult {
    /// Whether the property fails on the saved configuration, or `None` if that is unknown.
    pub fn is_failing(&self) -> Option<bool> {
        match (&self.trace_status, self.recheck.as_ref().map(Recheck::get_verdict)) {
            (TraceStatus::Refutes, _) | (_, Some(Verdict::Fails(_))) => Some(true),
            (TraceStatus::Proves, _) | (_, Some(Verdict::Holds)) => Some(false),
            (_, Some(Verdict::Unknown(_)) | None) => None,
        }
    }

    /// Returns [`Status::Met`] if the verdict is the one that the spec expects.
    pub fn get_status(&self) -> Status {
        match self.is_failing() {
            None => Status::Undecided,
            Some(is_failing) if is_failing == self.expect_fails => Status::Met,
            Some(_) => Status::Unmet,
        }
    }
}

/// Whether a saved trace is still a counterexample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TraceStatus {
    /// The trace refutes the property.
    Refutes,
    /// The trace is a witness of the property, which is a reachability claim.
    Proves,
    /// The trace is not a counterexample.
    Invalid(Deviation),
    /// Every step is possible, but the trace alone does not decide the property.
    Inconclusive(InconclusiveCause),
    /// A limit was reached before the end of the trace.
    NotReplayed,
}

/// The first point at which the current spec disagrees with a saved counterexample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deviation {
    /// The number of the step, counted from 1. 0 denotes the start state.
    pub step_number: usize,
    /// The disagreement.
    pub cause: DeviationCause,
}

/// The way in which the current spec disagrees with a saved counterexample.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviationCause {
    /// A value of the start state is outside the domain of its variable.
    #[error("{variable} cannot be {saved_value}")]
    ValueOutsideDomain {
        /// The name of the variable.
        variable: String,
        /// The text of the saved value.
        saved_value: String,
    },
    /// The first state is not a start state of the property.
    #[error("the property does not start from its first state")]
    NotStartState,
    /// The state before the step raises a runtime error with this message.
    #[error("{0}")]
    RuntimeError(String),
    /// The model has no action with this name.
    #[error("there is no action {0}")]
    UnknownAction(String),
    /// The guard of the action with this name is false.
    #[error("{0} is not enabled")]
    DisabledAction(String),
    /// The saved computation terminates in a state that is not a deadlock.
    #[error("the computation cannot end there")]
    NotDeadlock,
    /// The actions of the step are enabled, but this daemon cannot select them together.
    #[error("the {0} daemon does not allow the step")]
    StepNotAllowed(Daemon),
    /// The result of the step violates the constraint.
    #[error("the constraint cuts the step")]
    CutStep,
    /// The step has a different successor.
    #[error("{variable} becomes {actual_value}, and not {saved_value}")]
    DifferentValue {
        /// The name of the first variable that differs.
        variable: String,
        /// Its value in the current model.
        actual_value: Value,
        /// The text of its saved value.
        saved_value: String,
    },
    /// The last step of a lasso does not return to the start of its cycle.
    #[error("the loop does not close")]
    OpenCycle,
    /// The trace is executable, but validation rejects it as a counterexample.
    #[error("every step is possible, but {0}")]
    NotCounterexample(TraceMismatch),
}

/// The reason why an executable trace does not decide its property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InconclusiveCause {
    /// The trace is a proper suffix of a simulated run.
    #[error("it is only the tail of a run")]
    RunSuffix,
    /// The property has a knowledge operator.
    #[error("knowledge depends on other runs too")]
    Knowledge,
    /// The property is the completeness of a refinement.
    #[error("completeness depends on other runs too")]
    Completeness,
    /// The start states are the results of transient faults, which the trace does not include.
    #[error("it does not show that `--faults` can lead to its first state")]
    FaultyStart,
    /// The property is a weak convergence, and the trace does not break a closure.
    #[error("whether the target is reachable depends on other runs too")]
    Reachability,
    /// The cycle has too many steps that global fairness requires for the trace to take them all.
    #[error("its loop is abridged")]
    AbridgedCycle,
}

/// An assumption of a replay, or a difference that did not affect its result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReplayNote {
    /// The trace has no values for the variables with these names, so they start at code 0.
    NewVariables(Vec<String>),
    /// The trace still refutes the property, but its states differ from the saved ones.
    DifferentStates(Deviation),
    /// The attributes of the graph with this name cannot be restored.
    MissingAttributes(String),
}

/// The result of checking a property again on the saved configuration.
#[derive(Clone, Debug)]
pub struct Recheck {
    /// The configurations that the verdict covers. It is empty if no check was completed.
    pub configurations: Vec<Configuration>,
    /// The verdict, with its counterexample.
    pub outcome: PropertyOutcome,
    /// The violation, if a simulation found the counterexample.
    pub simulated_violation: Option<Violation>,
    /// The source texts that spans refer to.
    pub sources: Arc<Sources>,
}

impl Recheck {
    /// Creates the result of a check that `reason` prevented.
    pub fn from_unknown(reason: Undecided) -> Self {
        let result = PropertyResult::new(Verdict::Unknown(reason));
        Self {
            configurations: Vec::new(),
            outcome: PropertyOutcome { result, model: None },
            simulated_violation: None,
            sources: Arc::default(),
        }
    }

    /// Returns the verdict.
    pub fn get_verdict(&self) -> &Verdict {
        &self.outcome.result.verdict
    }
}
