//! The results of `mutate`.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use stabcheck_source::{Sources, Span};

use crate::Configuration;

/// The deletion of one element of an action.
#[derive(Clone, Debug)]
pub struct Mutation {
    /// The name of the action.
    pub action: String,
    /// The kind of the deleted element.
    pub kind: MutationKind,
    /// The source range of the deleted element.
    pub span: Span,
}

/// The kind of element that a mutation deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MutationKind {
    /// The whole action.
    Action,
    /// A conjunct of the guard.
    Conjunct,
    /// An assignment, a `send` or a `remove`.
    Statement,
}

/// The verdict on a mutant. The verdict over several configurations is the minimum of theirs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutantVerdict {
    /// `check` does not pass on the mutant.
    Caught {
        /// An index into [`MutationReport::configurations`], or `None` if `cause` concerns all.
        configuration_index: Option<usize>,
        /// The reason why `check` does not pass.
        cause: CatchCause,
    },
    /// A limit stopped the check.
    Undecided,
    /// Every property has its expected verdict.
    Survives,
}

/// The reason why `check` does not pass on a mutant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CatchCause {
    /// The property with this name fails.
    PropertyFails(String),
    /// The property with this name is marked `expect fails`, but holds.
    PropertyHolds(String),
    /// The mutant has an error, such as an assignment outside a domain.
    SpecError,
}

/// Writes a noun phrase that can follow "caught by".
impl Display for CatchCause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::PropertyFails(name) => f.write_str(name),
            Self::PropertyHolds(name) => write!(f, "{name} holding"),
            Self::SpecError => f.write_str("an error"),
        }
    }
}

/// A mutation, and the verdict on its mutant.
#[derive(Clone, Debug)]
pub struct MutantResult {
    /// The mutation.
    pub mutation: Mutation,
    /// The verdict.
    pub verdict: MutantVerdict,
}

/// The verdicts on all mutants of one spec.
#[derive(Clone, Debug)]
pub struct MutationReport {
    /// The path of the spec.
    pub title: String,
    /// The configurations that the mutants were checked in.
    pub configurations: Vec<Configuration>,
    /// The source texts that spans refer to.
    pub sources: Arc<Sources>,
    /// The results, in the declaration order of the actions.
    pub results: Vec<MutantResult>,
}

impl MutationReport {
    /// Counts the mutants whose verdict equals `verdict`.
    pub fn count_verdicts(&self, verdict: &MutantVerdict) -> usize {
        self.results.iter().filter(|result| result.verdict == *verdict).count()
    }
}
