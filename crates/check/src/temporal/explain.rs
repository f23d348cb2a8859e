//! Finds the subformula that makes a formula false on a trace.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_certify::TraceEvaluator;
use stabcheck_model::{Formula, Operator};
use stabcheck_results::Blame;
use stabcheck_source::Span;

/// The statement that `formula` has the value `truth` at `point` of a trace.
#[derive(Clone, Copy)]
pub struct Justification<'a> {
    pub formula: &'a Formula,
    pub truth: bool,
    pub point: usize,
}

impl<'a> Justification<'a> {
    /// Returns the violated conjunct, its bindings, and the false predicate in it.
    pub fn compute_blame(mut self, evaluator: &mut TraceEvaluator) -> Blame {
        let Formula { span, bindings, .. } = self.formula;
        let mut blame = Blame { span: *span, bindings: bindings.clone(), false_clause: None };
        while let Some(&next) = self.list_justifications(evaluator).first() {
            let Formula { span, bindings, .. } = next.formula;
            if bindings.is_empty() {
                // In the body of a `def`, the names of the bindings collected so far are out of
                // scope.
                if self.is_decided_by_one_operand() && is_within(*span, blame.span) {
                    blame.span = *span;
                }
            } else if self.is_decided_by_one_operand() || self.formula.operands().len() == 1 {
                blame.span = *span;
                blame.bindings.extend_from_slice(bindings);
            } else {
                // Every instance of an `exists` is false, so no single instance is reported.
                break;
            }
            self = next;
        }
        if let (Operator::State(predicate) | Operator::Step(predicate), false) =
            (&self.formula.operator, self.truth)
        {
            blame.false_clause = evaluator
                .get_state_index(self.point)
                .map(|state_index| (predicate.clause.clone(), state_index));
        }
        blame
    }

    /// Returns the first false `knows` that this statement depends on, and the index of the trace
    /// state in which it is false.
    pub fn find_false_knows(self, evaluator: &mut TraceEvaluator) -> Option<(&'a Formula, usize)> {
        let (mut stack, mut visited) = (vec![self], FxHashSet::default());
        while let Some(justification @ Justification { formula, truth, point }) = stack.pop() {
            if matches!(formula.operator, Operator::Knows(..)) && !truth {
                return Some((formula, evaluator.get_state_index(point)?));
            } else if visited.insert((std::ptr::from_ref(formula), truth, point)) {
                stack.extend(justification.list_justifications(evaluator).into_iter().rev());
            }
        }
        None
    }

    /// Whether the formula is a false conjunction or a true disjunction.
    fn is_decided_by_one_operand(self) -> bool {
        matches!(
            (&self.formula.operator, self.truth),
            (Operator::And(_), false) | (Operator::Or(_), true)
        )
    }

    /// Returns the statements about operands that imply this one, the most informative first.
    fn list_justifications(self, evaluator: &mut TraceEvaluator) -> Vec<Justification<'a>> {
        use Operator::*;
        let Justification { formula, truth, point } = self;
        let (now, next) = ([point], [evaluator.get_next_point(point)]);
        let (future_points, past_points) =
            (evaluator.iter_future_points(point).collect_vec(), (0..=point).rev().collect_vec());
        let cycle_point = [evaluator.get_first_cycle_point(point)];
        let candidates: Vec<(&Formula, &[usize])> = match (&formula.operator, truth) {
            (State(_) | Step(_) | Taken(_) | Knows(..), _) => Vec::new(),
            (Not(formula), _) => return vec![Justification { formula, truth: !truth, point }],
            (And(operands), false) | (Or(operands), true) => {
                operands.iter().map(|operand| (&**operand, &now[..])).collect()
            }
            // The last operand of an implication is its consequent.
            (And(operands) | Or(operands), _) => {
                operands.iter().rev().map(|operand| (&**operand, &now[..])).collect()
            }
            (Next(a), _) => vec![(a, &next)],
            (Always(a), false) | (Eventually(a), true) => vec![(a, &future_points)],
            (Always(a) | Eventually(a), _) => vec![(a, &cycle_point)],
            (Until(a, b) | Unless(a, b), false) => {
                vec![(a, &future_points), (b, &cycle_point), (b, &now)]
            }
            (Until(a, b) | Unless(a, b), true) => vec![(b, &future_points), (a, &now)],
            (Previous(a), _) => vec![(a, &past_points[1..past_points.len().min(2)])],
            (Once(a), _) => vec![(a, &past_points)],
            (Since(a, b), _) => vec![(b, &past_points), (a, &past_points)],
        };
        let justifications = candidates.into_iter().filter_map(|(formula, points)| {
            let values = evaluator.evaluate_formula(formula, truth);
            Some(Justification {
                formula,
                truth,
                point: *points.iter().find(|&&candidate_point| values[candidate_point])?,
            })
        });
        justifications.take(if self.is_decided_by_one_operand() { 1 } else { usize::MAX }).collect()
    }
}

fn is_within(inner: Span, outer: Span) -> bool {
    inner.file == outer.file && outer.start <= inner.start && inner.end <= outer.end
}
