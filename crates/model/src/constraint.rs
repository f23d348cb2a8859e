//! State constraints, which bound the search: a step whose target violates the constraint is cut.
//!
//! Guards and fairness ignore the constraint. A state whose steps are all cut therefore has no
//! successor, and is not a deadlock.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{Action, Expr, Model, Move, Op, Predicate, RuntimeError, VarId};

/// A conjunct that reads more variables is not folded into moves, each of which would read them all.
const MAX_FOLDED_VARIABLES: usize = 32;

/// Conjuncts of a constraint, indexed by the variables that they read.
#[derive(Default)]
pub(crate) struct ConjunctIndex<'a>(FxHashMap<VarId, Vec<&'a Expr>>);

impl<'a> ConjunctIndex<'a> {
    fn insert_conjunct(&mut self, conjunct: &'a Expr, support: &[VarId]) {
        support.iter().for_each(|&variable| self.0.entry(variable).or_default().push(conjunct));
    }

    /// Returns the states in which `action_move` preserves the conjuncts, given that they hold.
    pub fn build_preservation_condition(&self, action_move: &Move) -> Expr {
        let affected = action_move.writes.iter().filter_map(|write| self.0.get(&write.variable));
        let affected = affected.flatten().unique().map(|&conjunct| conjunct.clone());
        action_move.build_precondition(&Expr::all(affected))
    }
}

impl Model {
    /// Returns the model with `constraint`, which also restricts its start states. The model must
    /// have no constraint yet.
    ///
    /// A state in which `constraint` raises a runtime error is entered, so that checks report it.
    #[must_use]
    pub fn with_constraint(mut self, mut constraint: Predicate) -> Self {
        let error_states = RuntimeError::build_any_condition(&constraint.error_conditions);
        if !error_states.is_false() {
            constraint.clause.expr = constraint.expr().or(&error_states);
            constraint.clause.parts.clear();
        }
        if !constraint.expr().is_true() {
            let assumption = &mut self.assumption.clause;
            if assumption.expr.is_true() {
                *assumption = constraint.clause.clone();
            } else {
                assumption.expr = assumption.expr.and(constraint.expr());
                if !assumption.parts.is_empty() {
                    assumption.parts.push(constraint.clause.clone());
                }
            }
        }
        Self { constraint, ..self }
    }

    /// Returns the model in which no step is cut. Its start states remain restricted.
    #[must_use]
    pub fn without_constraint(&self) -> Self {
        let constraint = Predicate::from_expr(Expr::from_bool(true), self.constraint.clause.span);
        Self { constraint, ..self.clone() }
    }

    /// Whether the constraint can cut a step.
    #[inline]
    pub fn has_constraint(&self) -> bool {
        !self.constraint.expr().is_true()
    }

    /// Returns a model with the same steps from the states of the constraint, in which move
    /// conditions replace the conjuncts that one move decides. An enabled action of the result may
    /// have no applicable move.
    #[must_use]
    pub fn fold_constraint(&self) -> Self {
        let (folded, remaining) = self.partition_conjuncts(MAX_FOLDED_VARIABLES);
        let mut model = self.clone();
        for action_move in model.actions.iter_mut().flat_map(|action| &mut action.moves) {
            action_move.condition =
                action_move.condition.and(&folded.build_preservation_condition(action_move));
        }
        model.constraint.clause.expr = remaining;
        model.constraint.clause.parts.clear();
        model
    }

    /// Returns the states in which `action` is enabled, `action_move` applies, and the result of
    /// that move alone satisfies the constraint.
    pub fn build_uncut_move_condition(&self, action: &Action, action_move: &Move) -> Expr {
        let is_uncut = action_move.build_precondition(self.constraint.expr());
        action.build_move_condition(action_move).and(&is_uncut)
    }

    /// Returns the conjuncts of the constraint that read at most `max_variable_count` variables and
    /// that at most one move of a step can change, and the conjunction of the others.
    pub(crate) fn partition_conjuncts(
        &self,
        max_variable_count: usize,
    ) -> (ConjunctIndex<'_>, Expr) {
        let mut writers = FxHashMap::<_, Vec<_>>::default();
        if !self.get_scheduling_rules().is_interleaving() {
            for action in &self.actions {
                for variable in action.collect_written_variables() {
                    writers.entry(variable).or_default().extend(action.process);
                }
            }
        }
        let (mut index, mut remaining) = (ConjunctIndex::default(), Vec::new());
        for conjunct in self.constraint.expr().conjuncts() {
            let support = conjunct.compute_support();
            let mut processes = support.iter().filter_map(|id| writers.get(id)).flatten();
            if support.len() <= max_variable_count && processes.all_equal() {
                index.insert_conjunct(conjunct, &support);
            } else {
                remaining.push(conjunct.clone());
            }
        }
        (index, Expr::all(remaining))
    }
}

impl Move {
    /// Returns the weakest precondition of `postcondition`, for the states in which the move applies.
    pub fn build_precondition(&self, postcondition: &Expr) -> Expr {
        postcondition.substitute_next_codes(|variable| {
            let index = self.writes.binary_search_by_key(&variable, |write| write.variable);
            Some(self.writes[index.ok()?].value.clone())
        })
    }
}

impl Expr {
    /// Like [`substitute_variables`](Self::substitute_variables), but clamps each replacement to
    /// its variable's domain, which a written code may leave where its move does not apply.
    pub fn substitute_next_codes(
        &self,
        mut get_next_code: impl FnMut(VarId) -> Option<Expr>,
    ) -> Expr {
        self.rewrite_subexpressions(&mut |subexpression| {
            let Op::Variable { id, size } = *subexpression.op() else { return None };
            let (mut code, max_code) = (get_next_code(id)?, i64::from(size) - 1);
            if code.bounds().low < 0 {
                code = code.apply_binary(Op::Max, &Expr::constant(0));
            }
            if code.bounds().high > max_code {
                code = code.apply_binary(Op::Min, &Expr::constant(max_code));
            }
            Some(code)
        })
    }
}
