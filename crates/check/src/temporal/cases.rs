//! Splits the negation of a formula into disjunctive cases.

use stabcheck_model::{Expr, Formula};

use super::terms::{Term, TermArena, TermId};

/// The disjuncts of the negation of a formula, grouped by the search that decides them.
pub struct ViolationCases {
    /// The formula is false if a start state satisfies this predicate.
    pub initial: Expr,
    /// The formula is false if a reachable state satisfies this predicate.
    pub reachable: Expr,
    /// The cases that need an automaton.
    pub temporal: Vec<TermId>,
}

impl ViolationCases {
    pub fn new(terms: &mut TermArena, formula: &Formula) -> Self {
        if let Some(invariants) = formula.extract_invariants().to_equivalent_conjuncts() {
            let reachable = Expr::any(invariants.map(Expr::not));
            return Self { initial: Expr::from_bool(false), reachable, temporal: Vec::new() };
        }
        let (mut initial, mut reachable, mut temporal) = (Vec::new(), Vec::new(), Vec::new());
        let apply_polarity = |expr: &Expr, truth| if truth { expr.clone() } else { expr.not() };
        let negation = terms.translate_formula(formula, false);
        for case in terms.split_into_cases(negation) {
            match terms[case] {
                Term::Constant(value) => reachable.push(Expr::from_bool(value)),
                Term::State(ref expr, truth) => initial.push(apply_polarity(expr, truth)),
                Term::Until(a, b)
                    if let (Term::Constant(true), Term::State(expr, truth)) =
                        (&terms[a], &terms[b]) =>
                {
                    reachable.push(apply_polarity(expr, *truth));
                }
                _ => temporal.push(case),
            }
        }
        Self { initial: Expr::any(initial), reachable: Expr::any(reachable), temporal }
    }
}
