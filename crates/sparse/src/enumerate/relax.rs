//! Symbolic interval analysis of an expression under a partial assignment.

use rustc_hash::FxHashMap;
use stabcheck_model::{Expr, Op, VarId};

/// The lower and upper bounds of an expression, as expressions.
type SymbolicInterval = (Expr, Expr);

/// Returns a condition on a partial state that holds if `predicate` holds in some completion. It
/// equals `predicate` once all its variables are assigned.
///
/// `slack` returns the maximum that a variable's unassigned bits can add to its code, or `None` if
/// no bit is assigned.
pub fn over_approximate(predicate: &Expr, slack: impl Fn(VarId) -> Option<u32>) -> Expr {
    let mut intervals = FxHashMap::<&Expr, SymbolicInterval>::default();
    for subexpression in Expr::collect_subexpressions([predicate]) {
        let operands: Vec<_> =
            subexpression.operands().iter().map(|operand| &intervals[operand]).collect();
        let interval = match subexpression.op() {
            Op::Variable { id, .. } => slack(*id).map(|slack| match slack {
                0 => (subexpression.clone(), subexpression.clone()),
                _ => (
                    subexpression.clone(),
                    Expr::sum([subexpression.clone(), Expr::constant(slack.into())]),
                ),
            }),
            _ if operands
                .iter()
                .zip(subexpression.operands())
                .all(|((a, b), e)| a == e && b == e) =>
            {
                Some((subexpression.clone(), subexpression.clone()))
            }
            op => compute_interval(op, &operands)
                .filter(|(a, b)| !a.may_overflow() && !b.may_overflow()),
        };
        let static_bounds = || {
            (
                Expr::constant(subexpression.bounds().low),
                Expr::constant(subexpression.bounds().high),
            )
        };
        intervals.insert(subexpression, interval.unwrap_or_else(static_bounds));
    }
    intervals[predicate].1.clone()
}

/// Interval arithmetic, for the operators where it is simple.
fn compute_interval(op: &Op, operands: &[&SymbolicInterval]) -> Option<SymbolicInterval> {
    let apply_to_lower_bounds =
        || Expr::new(op.clone(), operands.iter().map(|interval| interval.0.clone()).collect());
    let apply_to_upper_bounds =
        || Expr::new(op.clone(), operands.iter().map(|interval| interval.1.clone()).collect());
    let at_most = |a: &Expr, b: &Expr| b.less_than(a).not();
    let constant = |(low, high): &SymbolicInterval| low.as_constant().filter(|_| low == high);
    Some(match (op, operands) {
        (Op::And | Op::Or | Op::Sum | Op::Min | Op::Max, _) => {
            (apply_to_lower_bounds(), apply_to_upper_bounds())
        }
        (Op::Not, [a]) => (a.1.not(), a.0.not()),
        (Op::Less, [a, b]) => (a.1.less_than(&b.0), a.0.less_than(&b.1)),
        (Op::Equal, [a, b]) => (
            at_most(&a.1, &b.0).and(&at_most(&b.1, &a.0)),
            at_most(&a.0, &b.1).and(&at_most(&b.0, &a.1)),
        ),
        (Op::Product, [a, b]) => match constant(a).or(constant(b))? {
            0.. => (apply_to_lower_bounds(), apply_to_upper_bounds()),
            _ => (apply_to_upper_bounds(), apply_to_lower_bounds()),
        },
        (Op::Div, [_, b]) if constant(b)? > 0 => (apply_to_lower_bounds(), apply_to_upper_bounds()),
        (Op::If, [(must_hold, may_hold), a, b]) => {
            let select_bound = |join_operator, a: &Expr, b: &Expr| {
                must_hold.select(a, &may_hold.select(&a.apply_binary(join_operator, b), b))
            };
            (select_bound(Op::Min, &a.0, &b.0), select_bound(Op::Max, &a.1, &b.1))
        }
        _ => return None,
    })
}
