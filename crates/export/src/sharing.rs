//! Selects the subexpressions that an export stores in temporaries.
//!
//! A model's expressions are a DAG, whose expansion as text may be exponentially larger.

use std::collections::HashMap;

use stabcheck_model::{Expr, Op};

/// Expressions with at most this many operators, expanded, are printed without temporaries.
const MAX_UNSHARED_OPERATORS: u64 = 10_000;

/// The maximum number of temporaries, which leaves room for the other statements of a `d_step`.
const MAX_TEMPORARIES: usize = 900;

/// Returns the subexpressions of `roots` to store, each after those that it contains.
pub fn select_shared_subexpressions<'a>(roots: &[&'a Expr]) -> Vec<&'a Expr> {
    let subexpressions = Expr::collect_subexpressions(roots.iter().copied());
    let mut use_counts = HashMap::<&Expr, u64>::new();
    roots.iter().for_each(|root| *use_counts.entry(root).or_default() += 1);
    for expr in &subexpressions {
        for operand in expr.operands() {
            *use_counts.entry(operand).or_default() += count_operand_copies(expr);
        }
    }
    // Stores each repeated subexpression above `max_size`, and also returns the size of the roots.
    let select_above = |max_size: u64| {
        let (mut sizes, mut selected) = (HashMap::<&Expr, u64>::new(), Vec::new());
        for &expr in &subexpressions {
            let operand_size =
                expr.operands().iter().map(|operand| sizes[operand]).fold(0, u64::saturating_add);
            let size = operand_size.saturating_mul(count_operand_copies(expr)).saturating_add(1);
            let is_stored = size > max_size && use_counts[expr] > 1;
            selected.extend(is_stored.then_some(expr));
            sizes.insert(expr, if is_stored { 1 } else { size });
        }
        (selected, roots.iter().map(|root| sizes[root]).fold(0, u64::saturating_add))
    };
    if select_above(u64::MAX).1 <= MAX_UNSHARED_OPERATORS {
        return Vec::new();
    }
    let mut selections = (3..u64::BITS).map(|exponent| select_above(1 << exponent).0);
    selections.find(|selected| selected.len() <= MAX_TEMPORARIES).unwrap_or_default()
}

/// Returns an estimate of how often the text of `expr` repeats each operand.
fn count_operand_copies(expr: &Expr) -> u64 {
    match expr.op() {
        Op::Min | Op::Max | Op::Div | Op::Mod => 2,
        Op::Lookup(table) => table.len() as u64,
        _ => 1,
    }
}
