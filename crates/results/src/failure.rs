//! Counterexamples.

use stabcheck_certify::Trace;
use stabcheck_model::{Binding, Clause, ConvergenceBound};
use stabcheck_source::Span;

use crate::FailureNote;

/// A counterexample that has been validated by replay.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The way in which `trace` refutes the property.
    pub kind: FailureKind,
    /// The computation, or a finite prefix of it.
    pub trace: Trace,
    /// The part of the property that `trace` refutes.
    pub blame: Option<Blame>,
    /// The reason why `trace` is a counterexample, if `kind` and `blame` do not determine that.
    pub note: Option<FailureNote>,
    /// For a knowledge operator, a chain of indistinguishable runs that ends where its fact is false.
    pub alternatives: Vec<AlternativeRun>,
}

impl Failure {
    /// Creates a failure with no blame, note or alternatives.
    pub fn new(kind: FailureKind, trace: Trace) -> Self {
        Self { kind, trace, blame: None, note: None, alternatives: Vec::new() }
    }

    /// Records that `clause` is false in the state of the trace at `state_index`.
    #[must_use]
    pub fn with_blame(self, clause: &Clause, state_index: usize) -> Self {
        let false_clause = Some((clause.clone(), state_index));
        Self {
            blame: Some(Blame { span: clause.span, bindings: Vec::new(), false_clause }),
            ..self
        }
    }
}

/// The way in which a trace refutes its property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The last step leaves a predicate that must be closed.
    ClosureViolation,
    /// The trace is a bad prefix: every continuation of it refutes the property.
    BadPrefix,
    /// The trace ends with an unfulfilled eventuality, in a state where only optional actions are
    /// enabled.
    Deadlock,
    /// The trace is a lasso with a fair cycle.
    FairCycle,
    /// The trace exceeds the bound on the convergence time.
    BoundExceeded {
        /// The bound.
        bound: ConvergenceBound,
        /// The worst case in the bound's unit, or `None` if that is unbounded.
        worst_case: Option<u64>,
    },
    /// No path from the last state reaches the target of a weak convergence.
    TargetUnreachable,
    /// No path proves `from P: reachable Q`. The trace is one state of P, and reports omit it.
    NoWitness,
    /// The trace reaches Q, which refutes `always not Q`. It is the
    /// [witness](crate::PropertyResult::witness) of `from P: reachable Q`.
    Witness,
}

/// The part of a property that a counterexample refutes.
#[derive(Clone, Debug)]
pub struct Blame {
    /// The source range of the part.
    pub span: Span,
    /// The bindings of the quantifiers that enclose the part, outermost first.
    pub bindings: Vec<Binding>,
    /// A predicate in the part, and the index of a state of the trace in which it is false.
    /// [`Clause::find_false_conjunct_path`] finds its innermost false conjunct.
    pub false_clause: Option<(Clause, usize)>,
}

/// A point of a run that some processes cannot distinguish from a point of the previous run in a
/// chain. The first run of the chain is the counterexample.
#[derive(Clone, Debug)]
pub struct AlternativeRun {
    /// The processes whose combined view is equal at the two points.
    pub processes: Vec<stabcheck_topology::ProcessId>,
    /// The index of the point in the previous run.
    pub original_point_index: usize,
    /// The alternative run.
    pub trace: Trace,
    /// The index of the point in `trace`.
    pub point_index: usize,
    /// The source range of the fact that is false at `point_index`.
    pub fact_span: Span,
}
