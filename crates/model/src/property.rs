//! Ground properties and predicates, in which every quantifier is unrolled.

use std::sync::Arc;

use stabcheck_semantics::{RefinementPart, TimeUnit};
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use crate::{Expr, Formula, Model, RuntimeError, State};

/// One `property` line on one graph.
#[derive(Clone, Debug)]
pub struct Property {
    /// The declared name.
    pub name: String,
    /// Whether the property is declared with `expect fails`.
    pub expect_fails: bool,
    /// What the property asserts.
    pub claim: Claim,
    /// The premises of `claim`, including those in the `def`s that it calls.
    pub premises: Vec<Premise>,
    /// The span of the whole declaration.
    pub span: Span,
}

/// The left side of a `leadsto` or an `=>`, under one binding of the quantifiers above it.
#[derive(Clone, Debug)]
pub struct Premise {
    /// The source text of the premise.
    pub span: Span,
    /// The `def` calls that lead from the property to it, from the inside out. A long chain keeps
    /// only its innermost calls and its outermost one.
    pub call_sites: Vec<Span>,
    /// Whether the premise is evaluated only in the first state of a computation.
    pub is_initial: bool,
    /// The ground premise.
    pub formula: Arc<Formula>,
}

/// The assertion of a property.
#[derive(Clone, Debug)]
pub enum Claim {
    /// `closed P`.
    Closed(Predicate),
    /// `P converges to Q`, and `stabilizes to Q` with `true` for P.
    Converges {
        /// P.
        from: Predicate,
        /// Q.
        to: Predicate,
        /// Whether every computation must also end.
        silently: bool,
        /// The maximum time to reach Q.
        within: Option<ConvergenceBound>,
    },
    /// `P converges weakly to Q`: both are closed, and Q is reachable from every state that P reaches.
    ConvergesWeakly {
        /// P.
        from: Predicate,
        /// Q.
        to: Predicate,
    },
    /// `from P: reachable Q`: some state of P reaches some state of Q.
    Reachable {
        /// P.
        from: Predicate,
        /// Q.
        to: Predicate,
    },
    /// `from P: F`.
    Temporal {
        /// P.
        from: Predicate,
        /// F.
        formula: Formula,
    },
    /// One part of the claim that this program refines another.
    Refines {
        /// The states that the claim starts from.
        from: Predicate,
        /// The other program, and how this one maps to it.
        abstraction: Arc<Abstraction>,
        /// The part of refinement that is asserted.
        part: RefinementPart,
    },
    /// Each reachable step of several processes is equivalent to some sequence of its actions.
    Serializable(Predicate),
}

/// `within N steps`, `rounds` or `moves`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvergenceBound {
    /// N.
    pub max_count: u64,
    /// What is counted.
    pub unit: TimeUnit,
}

/// An abstract program on the same graph, and the refinement mapping to its states.
#[derive(Clone, Debug)]
pub struct Abstraction {
    /// The abstract program.
    pub model: Arc<Model>,
    /// The code of each variable of `model`, as a function of the concrete state.
    pub mapping: Vec<Expr>,
    /// The runtime errors of `mapping`.
    pub error_conditions: Vec<RuntimeError>,
}

/// A state predicate, with its source structure.
#[derive(Clone, Debug)]
pub struct Predicate {
    /// The predicate, as a tree of conjuncts.
    pub clause: Clause,
    /// The runtime errors of the predicate.
    pub error_conditions: Vec<RuntimeError>,
}

impl Predicate {
    /// Returns the predicate `expr`, with no conjunct tree and no runtime error.
    pub fn from_expr(expr: Expr, span: Span) -> Self {
        let clause = Clause { expr, span, name: None, bindings: Vec::new(), parts: Vec::new() };
        Self { clause, error_conditions: Vec::new() }
    }

    /// The expression of the whole predicate.
    pub fn expr(&self) -> &Expr {
        &self.clause.expr
    }
}

/// A predicate or one of its conjuncts. Conjuncts are found through `and`, `forall`, `not exists`
/// and calls of `def`s.
#[derive(Clone, Debug)]
pub struct Clause {
    /// The expression of the clause. If there are `parts`, it is their conjunction.
    pub expr: Expr,
    /// The source text of the clause.
    pub span: Span,
    /// The name of the `def`, if the clause is a call. Its only part is then the body.
    pub name: Option<Arc<str>>,
    /// The bindings of the quantifiers that immediately enclose the clause.
    pub bindings: Vec<Binding>,
    /// The conjuncts, except those that are constantly true.
    pub parts: Vec<Clause>,
}

impl Clause {
    /// Returns the path from this clause to the first leaf that is false in `state`.
    pub fn find_false_conjunct_path(&self, state: &State) -> Vec<&Clause> {
        let first = Some(self).filter(|clause| !clause.expr.holds_in(state));
        std::iter::successors(first, |clause| {
            clause.parts.iter().find(|part| !part.expr.holds_in(state))
        })
        .collect()
    }

    /// Returns the leaves of the conjunct tree, in source order.
    pub fn collect_leaves(&self) -> Vec<&Clause> {
        if self.parts.is_empty() {
            return vec![self];
        }
        self.parts.iter().flat_map(Clause::collect_leaves).collect()
    }
}

/// The binding of one quantifier, such as `(u, v)` to `(1, 2)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The variable or the pair, as written.
    pub pattern: Arc<str>,
    /// The value, in source syntax.
    pub value: String,
    /// The bound processes: one for `procs` or `nbrs`, two for `links`, and otherwise none.
    pub processes: Vec<ProcessId>,
}
