//! The rules of access and atomicity: which variables one action instance may read and write.
//!
//! Invariant: these functions are the only statement of the rules. The grounder applies them to the
//! processes of one graph, and the proof for every graph to abstract processes.

use crate::tree::{Access, Atomicity};

/// What an expression or a statement does to a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// Reads the value, the length or a message.
    Read,
    /// Assigns a value, or sends a message.
    Write,
    /// Removes messages from a queue.
    Remove,
}

/// How the owner of a variable is related to the actor, the process that runs the action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerRelation {
    /// The actor is the owner.
    Actor,
    /// The owner is a neighbour of the actor.
    Neighbour {
        /// Whether the variable's first index is the actor, which makes it a channel's receiver.
        is_indexed_by_actor: bool,
    },
    /// The owner is another process that is not a neighbour.
    NonNeighbour,
    /// The variable has no owner.
    Global,
}

/// Why a single access is forbidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessViolation {
    /// The action changes a variable of another process.
    ForeignWrite,
    /// The action uses a variable of a process that is not a neighbour.
    NonNeighbourRead,
    /// The action uses a private variable of a neighbour.
    PrivateRead,
    /// The action uses a neighbour's channel whose receiver is not the actor.
    ForeignChannel,
    /// The action uses a global variable.
    Global,
}

/// The result of [`classify_access`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessClass {
    /// Allowed, whatever else the action does.
    Unrestricted,
    /// Allowed subject to [`find_step_violation`], which counts the owner as a neighbour read.
    NeighbourRead,
    /// Allowed subject to [`find_step_violation`], as a write to a public variable of the actor.
    PublicWrite,
    /// Never allowed.
    Forbidden(AccessViolation),
}

/// Classifies an access of `kind` to a variable that is declared with `visibility`.
pub fn classify_access(
    kind: AccessKind,
    visibility: Access,
    owner: OwnerRelation,
    atomicity: Atomicity,
) -> AccessClass {
    use AccessClass::{Forbidden, NeighbourRead, PublicWrite, Unrestricted};
    use AccessKind::{Remove, Write};
    let is_low = atomicity == Atomicity::Low;
    match (owner, kind, visibility) {
        _ if atomicity == Atomicity::None => Unrestricted,
        (OwnerRelation::Global, ..) => Forbidden(AccessViolation::Global),
        (OwnerRelation::Actor, Write | Remove, Access::Public) if is_low => PublicWrite,
        (OwnerRelation::Actor, ..) => Unrestricted,
        (_, Write, _) | (_, Remove, Access::Public) => Forbidden(AccessViolation::ForeignWrite),
        (OwnerRelation::NonNeighbour, ..) => Forbidden(AccessViolation::NonNeighbourRead),
        (_, _, Access::Private) => Forbidden(AccessViolation::PrivateRead),
        (OwnerRelation::Neighbour { is_indexed_by_actor: false }, _, Access::Channel) => {
            Forbidden(AccessViolation::ForeignChannel)
        }
        _ if is_low => NeighbourRead,
        _ => Unrestricted,
    }
}

/// Why accesses that are each allowed are forbidden together in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepViolation {
    /// The step reads more than one neighbour.
    SeveralNeighbours,
    /// The step reads a neighbour and writes a public variable.
    NeighbourReadWithPublicWrite,
}

/// Checks an action instance whose [`AccessClass::NeighbourRead`] accesses have `neighbour_count`
/// distinct owners. `has_public_write` is whether it has an [`AccessClass::PublicWrite`] access.
pub fn find_step_violation(
    neighbour_count: usize,
    has_public_write: bool,
) -> Option<StepViolation> {
    match neighbour_count {
        2.. => Some(StepViolation::SeveralNeighbours),
        1 if has_public_write => Some(StepViolation::NeighbourReadWithPublicWrite),
        _ => None,
    }
}
