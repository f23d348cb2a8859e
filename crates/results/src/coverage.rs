//! The results of vacuity detection.

use std::sync::Arc;

use stabcheck_source::Span;

use crate::Undecided;

/// An action or a premise that can be vacuous. Its value identifies it across all graphs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum VacuityCandidate {
    /// All instances of an action declaration.
    Action {
        /// The source range of the declaration.
        span: Span,
        /// The action's name.
        name: Arc<str>,
    },
    /// The left side of a `leadsto` or an implication, under all bindings of its quantifiers.
    Premise {
        /// The index of the premise's property among the selected properties.
        property_index: usize,
        /// The source range of the premise.
        span: Span,
        /// See [`stabcheck_model::Premise::call_sites`].
        call_sites: Vec<Span>,
    },
}

impl VacuityCandidate {
    /// Returns the index of the property of a premise.
    pub fn get_property_index(&self) -> Option<usize> {
        match self {
            Self::Action { .. } => None,
            Self::Premise { property_index, .. } => Some(*property_index),
        }
    }
}

/// Whether an action is enabled, or a premise holds, in any state that the properties cover.
#[derive(Clone, Debug)]
pub enum Coverage {
    /// There is such a state.
    Exercised,
    /// An exhaustive search found no such state.
    Vacuous,
    /// The search reached a limit.
    Unknown(Undecided),
}

impl Coverage {
    /// Whether the coverage is [`Exercised`](Self::Exercised).
    pub fn is_exercised(&self) -> bool {
        matches!(self, Self::Exercised)
    }

    /// Returns the coverage in the union of two state spaces.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::Vacuous, coverage) | (_, coverage @ Self::Exercised) | (coverage, _) => coverage,
        }
    }
}

/// Converts whether a search has found a witness.
impl From<Result<bool, Undecided>> for Coverage {
    fn from(is_found: Result<bool, Undecided>) -> Self {
        match is_found {
            Ok(true) => Self::Exercised,
            Ok(false) => Self::Vacuous,
            Err(reason) => Self::Unknown(reason),
        }
    }
}
