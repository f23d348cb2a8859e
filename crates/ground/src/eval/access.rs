//! Applies the rules of [`stabcheck_lang::access`] to one action instance, and reports violations.

use itertools::Itertools;
use stabcheck_lang::access::{
    AccessClass, AccessKind, AccessViolation, OwnerRelation, StepViolation, classify_access,
    find_step_violation,
};
use stabcheck_lang::tree::Atomicity;
use stabcheck_model::{Expr, RuntimeError};
use stabcheck_source::{Diagnostic, Span};
use stabcheck_topology::ProcessId;

use super::Effects;
use crate::environment::{ActionInstance, Environment};

/// An access that is relevant to the atomicity of its action.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RecordedAccess {
    NeighbourRead {
        neighbour: ProcessId,
        span: Span,
    },
    PublicWrite {
        slot: usize,
        span: Span,
    },
    Forbidden {
        violation: AccessViolation,
        slot: usize,
        span: Span,
    },
    /// An action of no process uses a variable of a process, which its atomicity forbids.
    TopLevel {
        slot: usize,
        span: Span,
    },
    ConstraintRead {
        slot: usize,
    },
}

/// The texts of the diagnostic for an [`AccessViolation`].
struct ViolationText {
    /// What the action does.
    summary: &'static str,
    /// The rule that the action violates.
    rule: &'static str,
    help: &'static str,
}

fn describe_violation(violation: AccessViolation) -> ViolationText {
    match violation {
        AccessViolation::ForeignWrite => ViolationText {
            summary: "writes another process's variable",
            rule: "an action writes only its own process's variables",
            help: "let the owner copy the value, or declare `atomicity none`",
        },
        AccessViolation::NonNeighbourRead => ViolationText {
            summary: "reads a process that is not a neighbour",
            rule: "an action reads only its own process and that one's neighbours",
            help: "use a graph in which the two are linked, or declare `atomicity none`",
        },
        AccessViolation::PrivateRead => ViolationText {
            summary: "reads another process's private variable",
            rule: "an action reads only the public variables of a neighbour",
            help: "declare the variable `public`",
        },
        AccessViolation::ForeignChannel => ViolationText {
            summary: "uses a channel that leads to another process",
            rule: "a channel is read only by its owner and by the process that is its first index",
            help: "index the channel by `i`",
        },
        AccessViolation::Global => ViolationText {
            summary: "uses a global variable",
            rule: "an action uses only the variables of processes",
            help: "give the variable to a process, or declare `atomicity none`",
        },
    }
}

/// The code whose accesses are classified.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Accessor {
    #[default]
    Predicate,
    Constraint,
    /// An action of a process, or of none.
    Action(Option<ProcessId>),
}

/// Classifies the accesses of the code that is being evaluated. The default checker is that of a
/// predicate, which may read every variable.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct AccessChecker {
    accessor: Accessor,
    /// Whether the state selects the process or the channel that is accessed.
    is_state_dependent: bool,
}

impl AccessChecker {
    /// The process whose action or guard is being evaluated.
    pub fn actor(self) -> Option<ProcessId> {
        if let Accessor::Action(process) = self.accessor { process } else { None }
    }

    /// Whether an action or a guard is being evaluated.
    pub fn is_in_action(self) -> bool {
        matches!(self.accessor, Accessor::Action(_))
    }

    /// Returns the checker that allows and records every read.
    pub fn for_constraint() -> Self {
        Self { accessor: Accessor::Constraint, ..Self::default() }
    }

    /// Returns the checker for an action or a guard of `process`. An existing actor is kept, because
    /// a guard that an action reads through `enabled` is subject to the limits of that action.
    pub fn with_default_actor(self, process: Option<ProcessId>) -> Self {
        match self.accessor {
            Accessor::Predicate => Self { accessor: Accessor::Action(process), ..self },
            Accessor::Constraint | Accessor::Action(_) => self,
        }
    }

    /// Returns the checker for accesses that are selected where `condition` holds.
    pub fn with_selection_condition(self, condition: &Expr) -> Self {
        Self { is_state_dependent: self.is_state_dependent || !condition.is_true(), ..self }
    }

    /// Records an access to `slot` in `effects`. A forbidden access that the state selects is a
    /// runtime error of those states, and not a static violation.
    pub fn record_access(
        self,
        environment: &Environment,
        slot: usize,
        access_kind: AccessKind,
        span: Span,
        effects: &mut Effects,
    ) {
        let (variable, atomicity) = (&environment.slots[slot], environment.spec.header.atomicity);
        let actor = match self.accessor {
            Accessor::Action(Some(actor)) => actor,
            Accessor::Action(None) if variable.owner.is_some() && atomicity != Atomicity::None => {
                return effects.push_access(RecordedAccess::TopLevel { slot, span });
            }
            Accessor::Constraint => {
                return effects.push_access(RecordedAccess::ConstraintRead { slot });
            }
            Accessor::Action(None) | Accessor::Predicate => return,
        };
        let relation = match variable.owner {
            None => OwnerRelation::Global,
            Some(owner) if owner == actor => OwnerRelation::Actor,
            Some(owner) if environment.graph.are_adjacent(actor, owner) => {
                OwnerRelation::Neighbour {
                    is_indexed_by_actor: variable.key.iter_values().next() == Some(actor.0.into()),
                }
            }
            Some(_) => OwnerRelation::NonNeighbour,
        };
        match classify_access(access_kind, variable.access, relation, atomicity) {
            AccessClass::Unrestricted => {}
            AccessClass::PublicWrite => {
                effects.push_access(RecordedAccess::PublicWrite { slot, span });
            }
            AccessClass::NeighbourRead => {
                if let Some(neighbour) = variable.owner {
                    effects.push_access(RecordedAccess::NeighbourRead { neighbour, span });
                }
            }
            AccessClass::Forbidden(violation)
                if self.is_state_dependent && relation != OwnerRelation::Global =>
            {
                let summary = describe_violation(violation).summary;
                effects.push_runtime_error(RuntimeError {
                    condition: Expr::from_bool(true),
                    message: format!(
                        "process {actor} {summary}: `{}`",
                        variable.to_declared_variable()
                    ),
                    value: None,
                    span,
                });
            }
            AccessClass::Forbidden(violation) => {
                effects.push_access(RecordedAccess::Forbidden { violation, slot, span });
            }
        }
    }

    /// Records in `effects` a read that may reach any neighbour of the actor. Two neighbours
    /// suffice to violate `atomicity low`.
    pub fn record_read_of_all_neighbours(
        self,
        environment: &Environment,
        span: Span,
        effects: &mut Effects,
    ) {
        if let Some(actor) = self.actor()
            && environment.spec.header.atomicity == Atomicity::Low
        {
            for &neighbour in environment.graph.neighbours(actor).iter().take(2) {
                effects.push_access(RecordedAccess::NeighbourRead { neighbour, span });
            }
        }
    }
}

/// Returns the first violation of the spec's atomicity by the `accesses` of `instance`.
pub fn check_atomicity(
    environment: &Environment,
    instance: &ActionInstance,
    accesses: &[RecordedAccess],
) -> Option<Diagnostic> {
    let (actor, name) = (instance.process, &instance.action.name.text);
    let add_explanation = |diagnostic: Diagnostic, rule: &str, help: &str| {
        let header = &environment.spec.header;
        let level = if header.atomicity == Atomicity::Low { "low" } else { "high" };
        let default = if header.atomicity_span.is_none() { " (the default)" } else { "" };
        let mut diagnostic =
            diagnostic.with_note(format!("under `atomicity {level}`{default}, {rule}"));
        if let Some(actor) = actor {
            diagnostic = diagnostic
                .with_note(format!("this is process {actor} on `{}`", environment.graph.name));
        }
        Some(diagnostic.with_help(help))
    };
    let (mut reads, mut write) = (Vec::new(), None);
    for access in accesses {
        match *access {
            RecordedAccess::NeighbourRead { neighbour, span } => reads.push((neighbour, span)),
            RecordedAccess::PublicWrite { slot, span } => write = write.or(Some((slot, span))),
            RecordedAccess::ConstraintRead { .. } => {}
            RecordedAccess::TopLevel { slot, span } => {
                let variable = environment.slots[slot].to_declared_variable();
                let diagnostic =
                    Diagnostic::error(format!("`{name}` uses a variable of a process"))
                        .with_label(span, format!("this is `{variable}`"));
                let help = "move the action into a process, or declare `atomicity none`";
                return add_explanation(
                    diagnostic,
                    "an action of no process uses only globals",
                    help,
                );
            }
            RecordedAccess::Forbidden { violation, slot, span } => {
                let ViolationText { summary, rule, help } = describe_violation(violation);
                let slot = &environment.slots[slot];
                let diagnostic = Diagnostic::error(format!("`{name}` {summary}"))
                    .with_label(span, format!("this is `{}`", slot.to_declared_variable()));
                return add_explanation(diagnostic, rule, help);
            }
        }
    }
    let reads = reads.into_iter().unique_by(|read| read.0).collect_vec();
    let violation = find_step_violation(reads.len(), write.is_some())?;
    let (first, first_span) = reads[0];
    if violation == StepViolation::SeveralNeighbours {
        let (second, span) = reads[1];
        let message = format!("`{name}` reads more than one neighbour in one step");
        let diagnostic = if span == first_span {
            Diagnostic::error(message)
                .with_label(span, format!("reads neighbours {first} and {second}"))
        } else {
            Diagnostic::error(message)
                .with_label(span, format!("reads neighbour {second}"))
                .with_label(first_span, format!("reads neighbour {first}"))
        };
        return add_explanation(
            diagnostic,
            "an action that reads a neighbour reads only that one",
            "keep a private image of each neighbour's variable, refreshed by an action of its own",
        );
    }
    let (slot, span) = write?;
    let (variable, declared) =
        (&environment.slots[slot].name.text, environment.slots[slot].name.span);
    let message = format!("`{name}` reads a neighbour and writes a public variable in one step");
    let diagnostic = Diagnostic::error(message)
        .with_label(span, format!("writes `{variable}`"))
        .with_label(first_span, format!("reads neighbour {first}"))
        .with_label(declared, "declared public here");
    add_explanation(
        diagnostic,
        "an action that reads a neighbour writes only private variables",
        &format!(
            "copy the neighbour's value to a private variable in one action, \
                 and set `{variable}` from the copy in another"
        ),
    )
}
