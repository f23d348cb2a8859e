//! The details that qualify a verdict or explain a counterexample.

use std::fmt::{self, Display, Formatter};

use stabcheck_topology::ProcessId;

/// The scope or the basis of a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResultNote {
    /// Completeness holds, which covers finite computations only.
    FiniteComputationsMatched {
        /// The name of the abstract program.
        abstract_program: String,
    },
    /// The daemon is central, so every step has one action and is serializable.
    TriviallySerializable,
    /// The constraint cuts a step from a covered state.
    Constrained,
    /// The link abstraction proved the property for all graphs.
    ProvedForAllGraphs,
    /// A property of all graphs fails on one graph.
    CounterexampleGraph {
        /// The name of that graph.
        graph_name: String,
    },
}

impl Display for ResultNote {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::FiniteComputationsMatched { abstract_program: name } => {
                write!(f, "every finite computation of {name} is matched; fairness is not covered")
            }
            Self::TriviallySerializable => {
                f.write_str("the central daemon moves one process at a time: try another")
            }
            Self::Constrained => f.write_str("constrained: some steps are cut"),
            Self::ProvedForAllGraphs => f.write_str(
                "proved on one link, for every connected graph of two or more processes",
            ),
            Self::CounterexampleGraph { graph_name } => {
                write!(f, "the counterexample is on the graph {graph_name}")
            }
        }
    }
}

/// The reason why a trace is a counterexample, where its kind and blame do not determine that.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureNote {
    /// The trace exceeds a convergence bound once its final cycle is repeated.
    RepeatableCycle {
        /// The index of the state that the last step returns to.
        start_index: usize,
    },
    /// The result of the last step differs from every sequential order of its actions.
    UnserializableStep,
    /// The last step maps to neither an abstract step nor a stutter step.
    UnmatchedStep {
        /// The name of the abstract program.
        abstract_program: String,
    },
    /// The trace ends in a state whose image is not a fixpoint.
    EndsOutsideFixpoint {
        /// The name of the abstract program.
        abstract_program: String,
    },
    /// The trace has a fair cycle whose image is one fixpoint.
    DivergesAtFixpoint {
        /// The name of the abstract program.
        abstract_program: String,
    },
    /// The trace ends while an abstract fairness obligation is enabled.
    EndsWhileEnabled {
        /// The name of the abstract program.
        abstract_program: String,
        /// The actions of the obligation.
        subject: FairnessSubject,
    },
    /// The cycle of the trace violates an abstract fairness obligation.
    Starvation {
        /// The name of the abstract program.
        abstract_program: String,
        /// The actions of the obligation.
        subject: FairnessSubject,
        /// Whether the obligation is one of strong fairness.
        is_strong: bool,
    },
    /// No concrete computation matches an abstract one. The trace matches all but its last step.
    UnmatchedComputation {
        /// The name of the abstract program.
        abstract_program: String,
        /// The names of the actions in each step of the abstract computation.
        steps: Vec<Vec<String>>,
    },
}

impl Display for FailureNote {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::RepeatableCycle { start_index } => {
                let state = match start_index {
                    0 => "the start state".to_owned(),
                    _ => format!("the state after step {start_index}"),
                };
                write!(
                    f,
                    "the last step returns to {state}, so this cycle can repeat any number of times"
                )
            }
            Self::UnserializableStep => f.write_str(
                "no order of the last step's actions, one at a time, has the same result",
            ),
            Self::UnmatchedStep { abstract_program: name } => {
                write!(f, "the last step changes the variables of {name} as no step of {name} does")
            }
            Self::EndsOutsideFixpoint { abstract_program: name } => {
                write!(f, "it ends where {name} has an enabled action")
            }
            Self::DivergesAtFixpoint { abstract_program: name } => {
                write!(f, "it never ends, although {name} is at a fixpoint")
            }
            Self::EndsWhileEnabled { abstract_program: name, subject } => {
                write!(f, "it ends where {subject} of {name} is enabled")
            }
            Self::Starvation { abstract_program: name, subject, is_strong } => {
                let enabledness =
                    if *is_strong { "is enabled again and again" } else { "stays enabled" };
                write!(f, "{subject} of {name} {enabledness}, and is never taken")
            }
            Self::UnmatchedComputation { abstract_program: name, steps } => {
                let steps = steps
                    .iter()
                    .map(|actions| actions.join(" with "))
                    .collect::<Vec<_>>()
                    .join(", then ");
                write!(
                    f,
                    "from this start {name} can take {steps}; no computation matches that, and \
                     this one matches all but its last step"
                )
            }
        }
    }
}

/// The actions that one fairness obligation applies to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FairnessSubject {
    /// The action instance with this name.
    Action(String),
    /// Several actions of one process.
    Process(ProcessId),
    /// Actions of several processes.
    AnyAction,
}

impl Display for FairnessSubject {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Action(name) => f.write_str(name),
            Self::Process(process) => write!(f, "process {process}"),
            Self::AnyAction => f.write_str("an action"),
        }
    }
}
