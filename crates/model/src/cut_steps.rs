//! The states in which the constraint cuts a step, as a predicate.

use crate::{Action, Expr, Model};

impl Model {
    /// Returns the states in which the constraint cuts a step that takes only actions that
    /// `is_selected` accepts, which must include the non-optional ones. The result is exact in the
    /// states of the constraint that have no runtime error.
    ///
    /// Returns `None` if a conjunct depends on too many combinations of moves.
    pub fn build_cut_predicate(&self, is_selected: impl Fn(&Action) -> bool) -> Option<Expr> {
        if !self.has_constraint() {
            return Some(Expr::from_bool(false));
        }
        let (local_conjuncts, joint_conjuncts) = self.partition_conjuncts(usize::MAX);
        let choices = self.list_choices(is_selected);
        let mut conditions = Vec::new();
        for &choice in &choices {
            let (action, action_move) = (&self[choice.action], self.get_move(choice));
            let is_cut = local_conjuncts.build_preservation_condition(action_move).not();
            conditions.push(action.build_move_condition(action_move).and(&is_cut));
        }
        for conjunct in joint_conjuncts.conjuncts() {
            let combinations =
                self.list_move_combinations(&choices, &conjunct.compute_support())?;
            for combination in combinations.into_iter().skip(1) {
                let holds_after = conjunct
                    .substitute_next_codes(|id| self.build_written_code(&combination.choices, id));
                conditions.push(Expr::all(combination.conditions).and(&holds_after.not()));
            }
        }
        Some(Expr::any(conditions))
    }
}
