//! Extracts the invariants of a temporal formula.

use rustc_hash::FxHashSet;

use crate::{Expr, Formula, Operator, Predicate};

/// The state predicates that a formula requires in every state of a computation.
#[derive(Clone, Debug)]
pub struct FormulaInvariants<'a> {
    /// The predicates, in source order. A shared subformula contributes its predicates once.
    pub predicates: Vec<&'a Predicate>,
    /// Whether the formula has no other conjunct, so that it is equivalent to the invariants.
    pub is_complete: bool,
    /// The step predicates that the formula requires of every step.
    pub step_predicates: Vec<&'a Predicate>,
    /// Whether the formula has no conjunct besides `predicates` and `step_predicates`.
    pub is_step_complete: bool,
}

impl FormulaInvariants<'_> {
    /// Returns the conjuncts `P` of the equivalent formula `always P`, if `is_complete`.
    pub fn to_equivalent_conjuncts(&self) -> Option<impl Iterator<Item = &Expr>> {
        self.is_complete.then(|| self.predicates.iter().map(|predicate| predicate.expr()))
    }
}

impl Formula {
    /// Returns the predicates that have only `and` and at least one `always` above them.
    ///
    /// The rule is syntactic, so `not eventually P` has no invariant. The time is linear in the
    /// number of distinct subformulas.
    pub fn extract_invariants(&self) -> FormulaInvariants<'_> {
        let mut invariants = FormulaInvariants {
            predicates: Vec::new(),
            is_complete: true,
            step_predicates: Vec::new(),
            is_step_complete: true,
        };
        let mut visited = FxHashSet::default();
        let mut stack = vec![(self, false)];
        while let Some((formula, is_under_always)) = stack.pop() {
            if !visited.insert((std::ptr::from_ref(formula), is_under_always)) {
                continue;
            }
            match &formula.operator {
                Operator::State(predicate) if is_under_always => {
                    invariants.predicates.push(predicate);
                }
                Operator::Step(predicate) if is_under_always => {
                    invariants.step_predicates.push(predicate);
                    invariants.is_complete = false;
                }
                Operator::Always(operand) => stack.push((operand, true)),
                Operator::And(operands) => {
                    stack
                        .extend(operands.iter().rev().map(|operand| (&**operand, is_under_always)));
                }
                _ => (invariants.is_complete, invariants.is_step_complete) = (false, false),
            }
        }
        invariants
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stabcheck_source::Span;

    use super::*;
    use crate::Operator::{Always, And, Eventually, Or};
    use crate::VarId;

    fn build_formula(operator: Operator) -> Arc<Formula> {
        Arc::new(Formula { operator, span: Span::default(), bindings: Vec::new() })
    }

    fn build_atom(variable_index: u32) -> Arc<Formula> {
        let expr = Expr::variable(VarId(variable_index), 2);
        build_formula(Operator::State(Predicate::from_expr(expr, Span::default())))
    }

    fn assert_invariants(operator: Operator, expected_variables: &[u32], is_complete: bool) {
        let formula = build_formula(operator);
        let invariants = formula.extract_invariants();
        let actual = invariants.predicates.iter().map(|predicate| predicate.expr().clone());
        let expected = expected_variables.iter().map(|&index| Expr::variable(VarId(index), 2));
        assert_eq!(Vec::from_iter(actual), Vec::from_iter(expected));
        assert_eq!(invariants.to_equivalent_conjuncts().is_some(), is_complete);
    }

    #[test]
    fn extracts_nested_conjuncts_in_source_order() {
        let conjuncts = vec![build_atom(0), build_formula(Always(build_atom(1))), build_atom(2)];
        assert_invariants(Always(build_formula(And(conjuncts))), &[0, 1, 2], true);
    }

    #[test]
    fn other_conjuncts_make_result_incomplete() {
        let invariant = build_formula(Always(build_atom(0)));
        for other in [build_atom(1), build_formula(Eventually(build_atom(1)))] {
            assert_invariants(And(vec![other, invariant.clone()]), &[0], false);
        }
        assert_invariants(Or(vec![invariant, build_atom(1)]), &[], false);
    }

    #[test]
    fn shared_subformula_is_visited_once() {
        let duplicate = |formula: Arc<Formula>, _| build_formula(And(vec![formula; 2]));
        assert_invariants(Always((0..64).fold(build_atom(0), duplicate)), &[0], true);
    }
}
