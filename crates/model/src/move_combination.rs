//! Classifies the steps of a model by the moves that write some variables.

use itertools::Itertools;

use crate::{Action, ActionId, Choice, Expr, Model, VarId};

/// The maximum number of combinations of moves that are enumerated for one set of variables.
const MAX_COMBINATION_COUNT: usize = 4096;

/// The part of a step that writes some variables.
#[derive(Clone, Default)]
pub(crate) struct MoveCombination {
    pub choices: Vec<Choice>,
    /// In the states of their conjunction, each choice applies, and no other writer must move.
    pub conditions: Vec<Expr>,
}

impl Model {
    /// Returns each move of the actions that `is_selected` accepts, in ascending order.
    pub(crate) fn list_choices(&self, is_selected: impl Fn(&Action) -> bool) -> Vec<Choice> {
        let actions = self.action_ids().filter(|&action| is_selected(&self[action]));
        let list_moves = |action: ActionId| {
            (0..self[action].moves.len()).map(move |move_index| Choice { action, move_index })
        };
        actions.flat_map(list_moves).collect()
    }

    /// Whether `choice` writes one of `variables`, which are ascending.
    pub(crate) fn writes_any(&self, choice: Choice, variables: &[VarId]) -> bool {
        self.get_move(choice)
            .writes
            .iter()
            .any(|write| variables.binary_search(&write.variable).is_ok())
    }

    /// Returns the combinations of `choices` that can write `variables` in one step. Both must be
    /// ascending. The first combination is the empty one.
    ///
    /// Returns `None` if a daemon that moves several processes at once allows too many.
    pub(crate) fn list_move_combinations(
        &self,
        choices: &[Choice],
        variables: &[VarId],
    ) -> Option<Vec<MoveCombination>> {
        let build_condition =
            |&choice: &Choice| self[choice.action].build_move_condition(self.get_move(choice));
        let add_choice = |combination: &MoveCombination, choice: Choice| {
            let mut extended = combination.clone();
            extended.choices.push(choice);
            extended.conditions.push(build_condition(&choice));
            extended
        };
        let (mut combinations, mut single_moves) = (vec![MoveCombination::default()], Vec::new());
        for process_choices in
            choices.chunk_by(|a, b| self[a.action].process == self[b.action].process)
        {
            let (relevant, other): (Vec<_>, Vec<_>) =
                process_choices.iter().partition(|&&choice| self.writes_any(choice, variables));
            let process = self[process_choices[0].action].process;
            let Some(process) = process.filter(|_| !self.get_scheduling_rules().is_interleaving())
            else {
                single_moves.extend(
                    relevant.iter().map(|&choice| add_choice(&MoveCombination::default(), choice)),
                );
                continue;
            };
            if relevant.is_empty() {
                continue;
            }
            let is_compatible = |combination: &&MoveCombination| {
                combination
                    .choices
                    .iter()
                    .all(|choice| self.may_move_together(self[choice.action].process, process))
            };
            let extended = combinations.iter().filter(is_compatible).cartesian_product(relevant);
            let extended = extended.map(|(combination, choice)| add_choice(combination, choice));
            let extended = extended.take(MAX_COMBINATION_COUNT).collect_vec();
            let is_uninvolved = self
                .build_must_move_predicate(process)
                .implies(&Expr::any(other.iter().map(build_condition)));
            combinations
                .iter_mut()
                .for_each(|combination| combination.conditions.push(is_uninvolved.clone()));
            combinations.extend(extended);
            if combinations.len() > MAX_COMBINATION_COUNT {
                return None;
            }
        }
        Some(combinations.into_iter().chain(single_moves).collect())
    }

    /// Returns the code of `variable` after a step that takes `choices`, or `None` if none writes it.
    pub(crate) fn build_written_code(&self, choices: &[Choice], variable: VarId) -> Option<Expr> {
        let writes = choices.iter().flat_map(|&choice| &self.get_move(choice).writes);
        let mut writes = writes.filter(|write| write.variable == variable);
        let first_code = writes.next()?.value.clone();
        Some(
            writes.fold(first_code, |code, write| {
                write.assignment_condition.select(&write.value, &code)
            }),
        )
    }
}
