//! Decides whether the guards of a process are pairwise disjoint, on every graph.
//!
//! The analysis is conservative: it finds only conjuncts that contradict each other syntactically.
//! A false negative affects the completeness of the refinement, and never its soundness.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use itertools::Itertools;
use stabcheck_lang::build::make_bool;
use stabcheck_lang::tree::{BinaryOp, Binder, Expr, ExprKind, FairnessKind, LocalId, Spec};
use stabcheck_lang::visit::mutable::{Visitor, walk_binder, walk_expr};

const ALL_ORDERINGS: [Ordering; 3] = [Ordering::Less, Ordering::Equal, Ordering::Greater];

/// A conjunct of a guard: `left` compares with `right` in one of `orderings`.
struct Constraint {
    left: Expr,
    right: Expr,
    orderings: Vec<Ordering>,
}

impl Constraint {
    fn new(left: &Expr, right: &Expr, orderings: Vec<Ordering>) -> Self {
        Self { left: normalize_locals(left), right: normalize_locals(right), orderings }
    }

    fn is_equality_with_literal(&self) -> bool {
        let is_literal =
            matches!(self.right.kind, ExprKind::Int(_) | ExprKind::Enum(..) | ExprKind::Bool(_));
        is_literal && self.orderings == [Ordering::Equal]
    }

    fn is_contradicted_by(&self, other: &Constraint) -> bool {
        self.left == other.left
            && if self.right == other.right {
                !self.orderings.iter().any(|ordering| other.orderings.contains(ordering))
            } else {
                self.is_equality_with_literal() && other.is_equality_with_literal()
            }
    }
}

/// Whether no process of `spec` ever has a choice among its actions.
pub fn has_disjoint_guards(spec: &Spec) -> bool {
    if spec.iter_actions().any(|(_, action)| {
        !action.params.is_empty() || action.fairness_kind == FairnessKind::Optional
    }) {
        return false;
    }
    let guards = spec.iter_actions().map(|(block, action)| {
        let mut constraints = Vec::new();
        for condition in block.condition.iter().chain([&action.guard]) {
            collect_constraints(condition, true, &mut constraints);
        }
        constraints
    });
    guards.collect_vec().iter().array_combinations().all(|[first, second]| {
        first.iter().cartesian_product(second).any(|(one, other)| one.is_contradicted_by(other))
    })
}

/// Adds to `constraints` what follows if `expr` evaluates to `truth_value`.
fn collect_constraints(expr: &Expr, truth_value: bool, constraints: &mut Vec<Constraint>) {
    let select_orderings = |is_satisfied: fn(Ordering) -> bool| {
        ALL_ORDERINGS
            .into_iter()
            .filter(|ordering| is_satisfied(*ordering) == truth_value)
            .collect_vec()
    };
    match (&expr.kind, truth_value) {
        (ExprKind::Not(operand), _) => collect_constraints(operand, !truth_value, constraints),
        (ExprKind::And(operands), true) | (ExprKind::Or(operands), false) => {
            operands
                .iter()
                .for_each(|operand| collect_constraints(operand, truth_value, constraints));
        }
        (ExprKind::Binary(op, left, right), _) if let Some(test) = to_ordering_test(*op) => {
            let orderings = select_orderings(test);
            let reversed = orderings.iter().map(|ordering| ordering.reverse()).collect();
            constraints.push(Constraint::new(left, right, orderings));
            constraints.push(Constraint::new(right, left, reversed));
        }
        _ => constraints.push(Constraint::new(
            expr,
            &make_bool(true),
            select_orderings(Ordering::is_eq),
        )),
    }
}

fn to_ordering_test(op: BinaryOp) -> Option<fn(Ordering) -> bool> {
    Some(match op {
        BinaryOp::Lt => Ordering::is_lt,
        BinaryOp::Le => Ordering::is_le,
        BinaryOp::Eq => Ordering::is_eq,
        BinaryOp::Ne => Ordering::is_ne,
        BinaryOp::Ge => Ordering::is_ge,
        BinaryOp::Gt => Ordering::is_gt,
        _ => return None,
    })
}

/// `expr`, which has no free variable, with its variables numbered in order of binding. Equality of
/// the results is alpha-equivalence.
fn normalize_locals(expr: &Expr) -> Expr {
    let mut normalized = expr.clone();
    LocalRenumberer::default().visit_expr(&mut normalized);
    normalized
}

#[derive(Default)]
struct LocalRenumberer(BTreeMap<LocalId, LocalId>);

impl Visitor for LocalRenumberer {
    fn visit_expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Local(id) = &mut expr.kind {
            *id = self.0[id];
        }
        walk_expr(self, expr);
    }

    fn visit_binder(&mut self, binder: &mut Binder) {
        for local in [&mut binder.local].into_iter().chain(&mut binder.second) {
            let next_id = LocalId(self.0.len());
            local.id = *self.0.entry(local.id).or_insert(next_id);
        }
        walk_binder(self, binder);
    }
}

#[cfg(test)]
mod tests {
    use stabcheck_lang::{load_program, read_file};

    use super::has_disjoint_guards;

    #[test]
    fn compares_guards_structurally() {
        for (first, second, expected) in [
            ("x == left.x", "left.x != x", true),
            ("x < y", "y <= x", true),
            ("x <= y", "y <= x", false),
            ("x == 0", "y == 0 and x == 1", true),
            ("x == y", "x == 1", false),
            ("x == 0", "not (x == 0 or y == 0)", true),
            ("x == 0", "not (x == 0 and y == 0)", false),
            ("exists j in nbrs: j.x == 0", "not exists k in nbrs: k.x == 0", true),
            (
                "exists j in nbrs, k in nbrs: j.x < k.y",
                "not exists j in nbrs, k in nbrs: j.x < j.y",
                false,
            ),
        ] {
            let text = format!(
                "program P process i {{ public x, y: 0..2
                     action a: {first} -> {{ skip }} action b: {second} -> {{ skip }} }}"
            );
            let loaded = load_program(&mut Default::default(), "p.gc".as_ref(), &text, &read_file);
            assert_eq!(has_disjoint_guards(&loaded.program.unwrap().spec), expected, "{text}");
        }
    }
}
