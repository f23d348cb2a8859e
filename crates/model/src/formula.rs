//! Ground temporal and epistemic formulas.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use crate::{ActionSet, Binding, Expr, Predicate, RuntimeError, VarId};

/// A temporal and epistemic formula. A subformula without such operators is always a single
/// [`Operator::State`] or [`Operator::Step`].
#[derive(Clone, Debug)]
pub struct Formula {
    /// The operator at the root, with its operands.
    pub operator: Operator,
    /// The source text of the formula.
    pub span: Span,
    /// The bindings of the quantifiers that immediately enclose the formula.
    pub bindings: Vec<Binding>,
}

/// The root of a formula. `p => q` is `not p or q`, and `p leadsto q` is
/// `always (not p or eventually q)`.
#[derive(Clone, Debug)]
pub enum Operator {
    /// A predicate on the current state.
    State(Predicate),
    /// A predicate on the current state and the next one, through [primed](Expr::to_primed)
    /// variables. The next state of a computation that has ended is the current one.
    Step(Predicate),
    /// The next step takes at least one of these actions.
    Taken(ActionSet),
    /// `not`.
    Not(Arc<Formula>),
    /// `and` and `forall`.
    And(Vec<Arc<Formula>>),
    /// `or` and `exists`.
    Or(Vec<Arc<Formula>>),
    /// `next`.
    Next(Arc<Formula>),
    /// `always`.
    Always(Arc<Formula>),
    /// `eventually`.
    Eventually(Arc<Formula>),
    /// `until`.
    Until(Arc<Formula>, Arc<Formula>),
    /// `unless`.
    Unless(Arc<Formula>, Arc<Formula>),
    /// `previous`.
    Previous(Arc<Formula>),
    /// `once`.
    Once(Arc<Formula>),
    /// `since`.
    Since(Arc<Formula>, Arc<Formula>),
    /// `knows`, of one process or of a group.
    Knows(GroupKnowledge, Vec<ProcessView>, Arc<Formula>),
}

impl Formula {
    /// Returns the immediate subformulas.
    pub fn operands(&self) -> Vec<&Arc<Formula>> {
        use Operator::*;
        match &self.operator {
            State(_) | Step(_) | Taken(_) => Vec::new(),
            And(operands) | Or(operands) => operands.iter().collect(),
            Until(a, b) | Unless(a, b) | Since(a, b) => vec![a, b],
            Not(a) | Next(a) | Always(a) | Eventually(a) | Previous(a) | Once(a) => vec![a],
            Knows(_, _, a) => vec![a],
        }
    }

    /// Like [`Self::operands`], for modification.
    pub fn operands_mut(&mut self) -> Vec<&mut Arc<Formula>> {
        use Operator::*;
        match &mut self.operator {
            State(_) | Step(_) | Taken(_) => Vec::new(),
            And(operands) | Or(operands) => operands.iter_mut().collect(),
            Until(a, b) | Unless(a, b) | Since(a, b) => vec![a, b],
            Not(a) | Next(a) | Always(a) | Eventually(a) | Previous(a) | Once(a) => vec![a],
            Knows(_, _, a) => vec![a],
        }
    }

    /// Returns `roots` and their subformulas. A shared subformula is listed once.
    pub fn collect_subformulas<'a>(
        roots: impl IntoIterator<Item = &'a Formula>,
    ) -> Vec<&'a Formula> {
        let (mut stack, mut visited) = (Vec::from_iter(roots), FxHashSet::default());
        let mut subformulas = Vec::new();
        while let Some(formula) = stack.pop() {
            if visited.insert(std::ptr::from_ref(formula)) {
                subformulas.push(formula);
                stack.extend(formula.operands().into_iter().map(|operand| &**operand));
            }
        }
        subformulas
    }

    /// Whether the root of the formula or of a subformula satisfies `is_match`.
    pub fn has_operator(&self, is_match: impl Fn(&Operator) -> bool) -> bool {
        Self::collect_subformulas([self]).iter().any(|formula| is_match(&formula.operator))
    }

    /// Returns the runtime errors that evaluating the formula at the start of a computation can
    /// raise.
    pub fn collect_errors(&self) -> FormulaErrors {
        let (mut errors, mut visited) = (FormulaErrors::default(), FxHashSet::default());
        let mut stack = vec![(self, true)];
        while let Some((formula, is_initial)) = stack.pop() {
            if !visited.insert((std::ptr::from_ref(formula), is_initial)) {
                continue;
            }
            match &formula.operator {
                Operator::State(state) | Operator::Step(state) if is_initial => {
                    errors.initial.extend_from_slice(&state.error_conditions)
                }
                Operator::State(state) | Operator::Step(state) => {
                    errors.reachable.extend_from_slice(&state.error_conditions)
                }
                Operator::Knows(_, views, _) => {
                    errors
                        .reachable
                        .extend(views.iter().flat_map(|view| &view.error_conditions).cloned());
                }
                _ => {}
            }
            let is_boolean =
                matches!(formula.operator, Operator::Not(_) | Operator::And(_) | Operator::Or(_));
            let operands = formula.operands().into_iter().rev();
            stack.extend(operands.map(|operand| (&**operand, is_initial && is_boolean)));
        }
        errors
    }
}

/// The runtime errors of a formula, by the states in which they are checked. One that reads a primed
/// variable is checked on the steps from those states.
#[derive(Clone, Debug, Default)]
pub struct FormulaErrors {
    /// The errors outside all temporal and knowledge operators, checked in the start states.
    pub initial: Vec<RuntimeError>,
    /// The other errors, checked in every reachable state.
    pub reachable: Vec<RuntimeError>,
}

/// How the views of a group of processes are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupKnowledge {
    /// Distributed knowledge, from the union of the views. It is also the knowledge of one process.
    Distributed,
    /// Common knowledge: each process knows, each knows that each knows, and so on.
    Common,
}

/// The part of the state that one process observes.
#[derive(Clone, Debug)]
pub struct ProcessView {
    /// The observer.
    pub process: ProcessId,
    /// The variables of the process, except channels.
    pub variables: Vec<VarId>,
    /// The expressions of its `observes` lines.
    pub observed: Vec<Expr>,
    /// The runtime errors of `observed`.
    pub error_conditions: Vec<RuntimeError>,
}
