//! Rewrites a spec for one link, whose lower endpoint is process 1 and whose higher one is process
//! 2.
//!
//! Invariant: for any graph, link and state, some values of the unknowns give each rewritten
//! expression its concrete value. If the concrete evaluation has a runtime error, then so does the
//! rewritten one for some values. A construct that is not known to preserve this is rejected.

mod build;
mod expr;
mod place;
mod program;
mod quantifier;
mod statement;

use std::rc::Rc;

use stabcheck_lang::tree::{
    Access, Binder, Block, Domain, Expr, ExprKind, Local, LocalId, MemberId, Name, Place, Spec, Ty,
    Variable, VariableId,
};
use stabcheck_source::Span;

pub use place::has_neighbour_index;
pub use program::{RewrittenProperty, rewrite_spec};

use crate::{AbstractionResult, limits, reject_and_search, reject_construct};
use build::NodeBuilder;
use place::{ActionFootprint, CachedRead};

/// One endpoint of the link: 1 or 2.
type Endpoint = i64;

const ENDPOINTS: [Endpoint; 2] = [1, 2];

/// A process, as seen from the link.
#[derive(Clone)]
enum AbstractProcess {
    Endpoint(Endpoint),
    Environment(Rc<EnvironmentNeighbour>),
}

/// An arbitrary neighbour of `endpoint`, other than the opposite endpoint.
struct EnvironmentNeighbour {
    endpoint: Endpoint,
    /// The unknown that is true if its id is lower than that of `endpoint`.
    is_lower: Expr,
}

/// Whether both must be the same concrete process.
impl PartialEq for AbstractProcess {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (AbstractProcess::Endpoint(left), AbstractProcess::Endpoint(right)) => left == right,
            (AbstractProcess::Environment(left), AbstractProcess::Environment(right)) => {
                Rc::ptr_eq(left, right)
            }
            _ => false,
        }
    }
}

impl AbstractProcess {
    /// Whether `self` and `other` must be neighbours.
    fn is_adjacent_to(&self, other: &AbstractProcess) -> bool {
        match (self, other) {
            (AbstractProcess::Endpoint(left), AbstractProcess::Endpoint(right)) => left != right,
            (AbstractProcess::Endpoint(endpoint), AbstractProcess::Environment(neighbour))
            | (AbstractProcess::Environment(neighbour), AbstractProcess::Endpoint(endpoint)) => {
                neighbour.endpoint == *endpoint
            }
            (AbstractProcess::Environment(_), AbstractProcess::Environment(_)) => false,
        }
    }
}

/// The result of rewriting an expression. A process is never converted to an integer.
#[derive(Clone)]
enum AbstractValue {
    Exact(Expr),
    Process(AbstractProcess),
    /// An arbitrary integer. The expression has a runtime error wherever the concrete one does.
    Unbounded(Expr),
    /// An arbitrary integer that is at least the expression, which is non-negative.
    AtLeast(Expr),
}

/// Whether the expression of an [`AbstractValue`] has its concrete value. The precision of several
/// operands is their minimum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Inexact,
    Exact,
}

/// The bindings of the names in the original spec.
#[derive(Clone, Default)]
struct LexicalScope<'s> {
    current_process: Option<AbstractProcess>,
    bindings: Vec<(LocalId, Rc<LocalBinding<'s>>)>,
}

enum LocalBinding<'s> {
    Value(AbstractValue),
    /// An argument of a `def`. It is rewritten at each use, so that two uses share no unknown.
    Argument(&'s Expr, LexicalScope<'s>),
}

impl<'s> LexicalScope<'s> {
    fn for_process(current_process: AbstractProcess) -> Self {
        Self { current_process: Some(current_process), bindings: Vec::new() }
    }

    fn with_binding(&self, local: &Local, value: AbstractValue) -> Self {
        let mut scope = self.clone();
        scope.bindings.push((local.id, Rc::new(LocalBinding::Value(value))));
        scope
    }
}

/// The position of an expression in a claim, which determines whether a quantifier may bind the
/// link.
#[derive(Clone, Copy, PartialEq)]
enum ClaimPosition {
    /// The exact value of the expression is needed.
    Operand,
    /// A `forall` here, or an `exists` if negated, could be moved to the front of the claim.
    Conjunct {
        negated: bool,
        /// The endpoint that an enclosing quantifier over `procs` has bound.
        bound_endpoint: Option<Endpoint>,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Connective {
    /// `and`, `forall`, `always`, or the consequent of an implication.
    Conjunction,
    /// `or` or `exists`.
    Disjunction,
}

impl ClaimPosition {
    const TOP_LEVEL: Self = ClaimPosition::Conjunct { negated: false, bound_endpoint: None };

    fn flip_polarity(self) -> Self {
        match self {
            ClaimPosition::Conjunct { negated, bound_endpoint } => {
                ClaimPosition::Conjunct { negated: !negated, bound_endpoint }
            }
            ClaimPosition::Operand => self,
        }
    }

    /// The position of the operands of `connective`, if that is at this position.
    fn enter_connective(self, connective: Connective) -> Self {
        let is_conjunction = connective == Connective::Conjunction;
        match self {
            ClaimPosition::Conjunct { negated, .. } if negated != is_conjunction => self,
            _ => ClaimPosition::Operand,
        }
    }
}

struct LinkRewriter<'s> {
    spec: &'s Spec,
    /// The blocks that apply, each to every process.
    blocks: Vec<&'s Block>,
    unknowns: Vec<Variable>,
    /// The data binders that enclose the current expression. An unknown has an element for each of
    /// their values. A binder whose set is not constant is `None`, and allows no unknown.
    open_binders: Vec<Option<Binder>>,
    /// The variables outside the link whose current value an unknown already represents.
    cached_reads: Vec<CachedRead>,
    /// The accesses of the current action so far, or `None` in a claim.
    footprint: Option<ActionFootprint<'s>>,
    /// Whether an `assume` line is being rewritten.
    is_in_assumption: bool,
    /// Whether every link is in the same state as this one, which is uniform (see
    /// [`crate::start`]).
    is_uniform_state: bool,
    local_count: usize,
    node_count: usize,
}

impl LinkRewriter<'_> {
    fn count_node(&mut self, span: Span) -> AbstractionResult<()> {
        self.node_count += 1;
        if self.node_count > limits::MAX_INLINED_NODES {
            return reject_construct(span, "makes the spec too large, once every `def` is inlined");
        }
        Ok(())
    }

    /// Creates a local whose id occurs neither in the original spec nor in the rewritten one.
    fn create_local(&mut self, span: Span) -> Local {
        self.local_count += 1;
        Local { id: LocalId(usize::MAX - self.local_count), name: Name { text: "_".into(), span } }
    }

    /// Declares an unknown, as an input of the last process. `zero` does not constrain inputs.
    fn create_unknown_place(&mut self, domain: Domain, span: Span) -> AbstractionResult<Place> {
        let Some(indices) = self.open_binders.iter().cloned().collect::<Option<Vec<_>>>() else {
            return reject_and_search(
                span,
                "looks beyond the link, for each member of a set that varies",
            );
        };
        let id = MemberId(self.spec.member_names.len() + self.unknowns.len());
        let args = indices
            .iter()
            .map(|index| NodeBuilder(span).build_member(&index.local, &index.set))
            .collect();
        let name = Name { text: "unknown".into(), span };
        self.unknowns.push(Variable {
            id,
            name,
            access: Access::Input,
            indices,
            domain,
            initial: None,
        });
        Ok(Place {
            id: VariableId::Member(id),
            process: Some(NodeBuilder(span).build_int(2).into()),
            args,
            span,
        })
    }

    fn create_unknown(&mut self, domain: Domain, span: Span) -> AbstractionResult<Expr> {
        let ty = Ty::from_domain(&domain);
        Ok(NodeBuilder(span)
            .build_typed(ExprKind::Read(self.create_unknown_place(domain, span)?), ty))
    }

    fn create_unknown_bool(&mut self, span: Span) -> AbstractionResult<Expr> {
        self.create_unknown(Domain::Bool, span)
    }

    fn create_environment_neighbour(
        &mut self,
        endpoint: Endpoint,
        span: Span,
    ) -> AbstractionResult<AbstractProcess> {
        Ok(AbstractProcess::Environment(Rc::new(EnvironmentNeighbour {
            endpoint,
            is_lower: self.create_unknown_bool(span)?,
        })))
    }
}
