//! The result of checking one property.

use std::time::Duration;

use num_bigint::BigUint;

use crate::{Failure, ResultNote, SymmetryOrder, Undecided};

/// The result of one property on one model.
#[derive(Clone, Debug)]
pub struct PropertyResult {
    /// The verdict. If one of `parts` fails, this is the verdict of the first such part.
    pub verdict: Verdict,
    /// The verdict on each part of a convergence property. It is empty for other properties.
    pub parts: Vec<(ConvergencePart, Verdict)>,
    /// A shortest path that proves a reachability claim, of the kind
    /// [`Witness`](crate::FailureKind::Witness).
    pub witness: Option<Box<Failure>>,
    /// The number of states that the property covers, if the search was exhaustive.
    pub covered_state_count: Option<BigUint>,
    /// The scope or the basis of the verdict.
    pub note: Option<ResultNote>,
    /// The name of the engine that decided the property, or of the last one that tried.
    pub engine: &'static str,
    /// The symmetry by which the engine reduced its search, if any.
    pub symmetry: Option<SymmetryOrder>,
    /// The elapsed time.
    pub time: Duration,
}

impl PropertyResult {
    /// Whether the constraint cuts a step from a covered state.
    pub fn is_constrained(&self) -> bool {
        self.note == Some(ResultNote::Constrained)
    }

    /// Creates a result with only a verdict.
    pub fn new(verdict: Verdict) -> Self {
        let time = Duration::ZERO;
        Self {
            verdict,
            parts: Vec::new(),
            witness: None,
            covered_state_count: None,
            note: None,
            engine: "",
            symmetry: None,
            time,
        }
    }
}

/// The verdict on a property, with its counterexample or with the reason why it is unknown.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// The property is true.
    Holds,
    /// The property is false.
    Fails(Box<Failure>),
    /// The property was not decided.
    Unknown(Undecided),
}

impl Verdict {
    /// Returns the counterexample, if the property fails.
    pub fn as_failure(&self) -> Option<&Failure> {
        match self {
            Verdict::Fails(failure) => Some(failure),
            Verdict::Holds | Verdict::Unknown(_) => None,
        }
    }
}

/// Converts the result of an exhaustive search for a counterexample.
impl From<Option<Failure>> for Verdict {
    fn from(failure: Option<Failure>) -> Self {
        failure.map_or(Verdict::Holds, |failure| Verdict::Fails(Box::new(failure)))
    }
}

/// Writes `holds`, `fails` or `unknown`.
impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Verdict::Holds => "holds",
            Verdict::Fails(_) => "fails",
            Verdict::Unknown(_) => "unknown",
        })
    }
}

/// One of the claims that `P converges to Q` makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConvergencePart {
    /// P is closed. `stabilizes to` has no such part.
    SourceClosed,
    /// Q is closed.
    TargetClosed,
    /// Every computation from P reaches Q.
    Arrives,
    /// Every computation from P ends.
    Silent,
    /// Every computation from P reaches Q within the bound.
    InTime,
}
