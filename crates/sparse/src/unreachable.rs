//! Remembers the predicates that no state of a finished search satisfies.

use rustc_hash::FxHashSet;
use stabcheck_explicit::table::collect_disjuncts;
use stabcheck_model::Expr;

/// Disjuncts of earlier targets that are false in all of some states. The target of every property
/// includes the model's runtime errors, which then are evaluated only for the first.
#[derive(Default)]
pub struct UnreachableDisjuncts(FxHashSet<Expr>);

impl UnreachableDisjuncts {
    /// Records that `target` is false in all the states.
    pub fn insert_target(&mut self, target: &Expr) {
        self.0.extend(collect_disjuncts(target));
    }

    /// Returns a predicate that equals `target` in all the states, without the recorded disjuncts.
    pub fn simplify_target(&self, target: &Expr) -> Expr {
        Expr::any(
            collect_disjuncts(target).into_iter().filter(|disjunct| !self.0.contains(disjunct)),
        )
    }
}

#[cfg(test)]
mod tests {
    use stabcheck_model::VarId;

    use super::*;

    #[test]
    fn removes_only_recorded_disjuncts() {
        let [a, b, c] = [0, 1, 2].map(|index| Expr::variable(VarId(index), 2));
        let mut unreachable = UnreachableDisjuncts::default();
        unreachable.insert_target(&a.or(&b.and(&c)));
        assert_eq!(unreachable.simplify_target(&c.or(&a)), c);
        assert_eq!(unreachable.simplify_target(&b), b);
        assert!(unreachable.simplify_target(&b.and(&c)).is_false());
    }
}
