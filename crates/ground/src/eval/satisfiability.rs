//! An incomplete unsatisfiability test by truth table. It removes runtime errors that cannot occur,
//! so that the engines need not search for them.

use rustc_hash::FxHashMap;
use stabcheck_model::{Expr, ExprProgram, Instruction, VarId};

/// The maximum number of rows in the truth table of one condition.
const MAX_ROWS: u64 = 1 << 17;
/// The maximum total number of operations. After that, only cached results are used.
const MAX_OPERATIONS: u64 = 1 << 24;
/// Conjuncts with more nodes are ignored.
const MAX_CONJUNCT_SIZE: u32 = 1 << 10;
/// Only this many conjuncts before the last one are considered.
const MAX_CONJUNCTS: usize = 64;

#[derive(Default)]
pub struct SatisfiabilityFilter {
    /// Results by program. Programs abstract from variable ids, so most processes share entries.
    cache: FxHashMap<Vec<Instruction>, bool>,
    operation_count: u64,
}

impl SatisfiabilityFilter {
    /// Returns `false` only if `condition` is unsatisfiable. Its last conjunct should be the one
    /// most likely to be unsatisfiable.
    pub fn may_hold(&mut self, condition: &Expr) -> bool {
        if let Some(value) = condition.as_constant() {
            return value != 0;
        }
        let Some(core) = select_related_conjuncts(condition) else { return true };
        let program = ExprProgram::new([&core]);
        if let Some(&is_satisfiable) = self.cache.get(&program.instructions) {
            return is_satisfiable;
        }
        let cost = program.count_rows() * program.instructions.len() as u64;
        if self.operation_count + cost > MAX_OPERATIONS {
            return true;
        }
        self.operation_count += cost;
        let is_satisfiable =
            program.build_value_table(&program.inputs)[0].iter().any(|&value| value != 0);
        self.cache.insert(program.instructions, is_satisfiable);
        is_satisfiable
    }
}

/// Returns the last conjunct of `condition`, with those that share a variable with it, up to
/// `MAX_ROWS` rows. Returns `None` if the last conjunct alone is too large.
fn select_related_conjuncts(condition: &Expr) -> Option<Expr> {
    let count_rows = |support: &[(VarId, u32)]| {
        support.iter().fold(1_u64, |row_count, &(_, size)| row_count.saturating_mul(size.into()))
    };
    let (last, others) = condition.conjuncts().split_last()?;
    let mut support =
        (last.tree_size() <= MAX_CONJUNCT_SIZE).then(|| Expr::compute_sized_support([last]))?;
    let mut chosen = vec![last.clone()];
    for other in others
        .iter()
        .rev()
        .take(MAX_CONJUNCTS)
        .filter(|conjunct| conjunct.tree_size() <= MAX_CONJUNCT_SIZE)
    {
        let mut new_support = Expr::compute_sized_support([other]);
        let support_len = new_support.len();
        new_support.retain(|variable| !support.contains(variable));
        if new_support.len() < support_len
            && count_rows(&support).saturating_mul(count_rows(&new_support)) <= MAX_ROWS
        {
            support.extend(new_support);
            chosen.push(other.clone());
        }
    }
    (count_rows(&support) <= MAX_ROWS).then(|| Expr::all(chosen))
}
