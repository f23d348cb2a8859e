//! Evaluates individual moves. A rule is one move of one action. Rules are grouped so that one word
//! is the mask of a group's enabled rules in a state.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::packed::{self, PackedLayout, iter_ones};
use stabcheck_explicit::table::{
    ConditionGroup, EvaluationScratch, MAX_GROUP_SIZE, TabulatedFunction, Term,
};
use stabcheck_explicit::unroll_words;
use stabcheck_model::{ActionId, Choice, Model, VariableWrite};

use super::Successors;
use super::rule_rows::RuleRowIndex;

#[derive(Clone)]
pub struct RuleSet {
    model: Arc<Model>,
    layout: PackedLayout,
    pub choices: Vec<Choice>,
    guards: Vec<ConditionGroup>,
    /// The updates of each rule, compiled when it first fires.
    updates_by_rule: Vec<Option<Box<RuleUpdate>>>,
    /// For each state of the batch, the rules of the current group that are to fire.
    enabled: Vec<u64>,
    rule_rows: RuleRowIndex,
    values: Vec<u64>,
    pub scratch: EvaluationScratch,
}

/// The compiled command of a rule. Both functions have one output for each written word.
#[derive(Clone)]
struct RuleUpdate {
    /// Each written word, with the mask of its variables that every execution assigns.
    words: Vec<(usize, u64)>,
    /// The new codes of those variables, and the bits that change in the other variables.
    changes: TabulatedFunction,
    /// The bits of the variables that the command assigns in the given state.
    assigned: TabulatedFunction,
}

impl RuleSet {
    pub fn new(model: &Arc<Model>, layout: &PackedLayout, budget: &Budget) -> EngineResult<Self> {
        let iter_choices = |action: ActionId| {
            (0..model[action].moves.len()).map(move |move_index| Choice { action, move_index })
        };
        let choices = model.action_ids().flat_map(iter_choices).collect_vec();
        let build_condition =
            |&choice: &Choice| model[choice.action].build_move_condition(model.get_move(choice));
        let compile_guards = |group: &[_]| {
            budget.check()?;
            Ok(ConditionGroup::new(layout, &group.iter().map(build_condition).collect_vec()))
        };
        Ok(Self {
            model: model.clone(),
            layout: layout.clone(),
            guards: choices
                .chunks(MAX_GROUP_SIZE)
                .map(compile_guards)
                .collect::<EngineResult<_>>()?,
            updates_by_rule: vec![None; choices.len()],
            enabled: Vec::new(),
            rule_rows: RuleRowIndex::default(),
            values: Vec::new(),
            scratch: EvaluationScratch::default(),
            choices,
        })
    }

    pub fn count_groups(&self) -> usize {
        self.guards.len()
    }

    /// Returns the mask of the enabled rules of `group` for each state of `batch`. The caller may
    /// clear bits.
    pub fn compute_enabled(&mut self, group: usize, batch: &[u64]) -> &mut [u64] {
        self.enabled.resize(batch.len() / self.layout.word_count(), 0);
        self.guards[group].evaluate_batch(batch, &mut self.enabled, &mut self.scratch);
        &mut self.enabled
    }

    /// Appends to `successors` the successors under the rules in the masks from
    /// [`Self::compute_enabled`], with source rows offset by `first_row`. Appends to `assigned` the
    /// mask of the bits that each assigns.
    pub fn fire_enabled(
        &mut self,
        group: usize,
        batch: &[u64],
        first_row: u32,
        successors: &mut Successors,
        mut assigned: Option<&mut Vec<u64>>,
    ) {
        let Self { model, layout, values, scratch, .. } = self;
        let words = layout.word_count();
        for bit in iter_ones(self.rule_rows.index_batch(layout.arch(), &self.enabled)) {
            let (rule, rows) =
                (group * MAX_GROUP_SIZE + bit, self.rule_rows.get_rows(layout.arch(), bit));
            let choice = self.choices[rule];
            let update = self.updates_by_rule[rule].get_or_insert_with(|| {
                RuleUpdate::new(layout, &model.get_move(choice).writes).into()
            });
            let start = successors.states.len();
            packed::append_rows(words, batch, rows, &mut successors.states);
            successors.sources.extend(rows.iter().map(|row| first_row + row));
            successors.labels.resize(successors.sources.len(), choice.action.0);

            let (states, value_count) =
                (&mut successors.states[start..], rows.len() * update.words.len());
            values.resize(values.len().max(value_count), 0);
            let values = &mut values[..value_count];
            if let Some(assigned) = &mut assigned {
                assigned.resize(start + states.len(), 0);
                update.assigned.evaluate_batch(states, values, scratch);
                update.apply_changes(&mut assigned[start..], words, values);
            }
            update.changes.evaluate_batch(states, values, scratch);
            update.apply_changes(states, words, values);
        }
    }
}

impl RuleUpdate {
    fn new(layout: &PackedLayout, writes: &[VariableWrite]) -> Self {
        let (mut words, mut changes, mut assigned) = (Vec::new(), Vec::new(), Vec::new());
        for VariableWrite { variable, value, assignment_condition } in writes {
            let field = layout.get_field(*variable);
            if field.width == 0 {
                continue;
            }
            if words.last().is_none_or(|&(word, _)| word != field.word_index) {
                words.push((field.word_index, 0));
            }
            let (output_index, is_conditional) = (words.len() - 1, !assignment_condition.is_true());
            if !is_conditional {
                words[output_index].1 |= field.mask();
            }
            changes.push(Term {
                expr: value.clone(),
                weight: 1 << field.shift,
                output_index,
                replaced_variable: is_conditional.then_some(*variable),
            });
            assigned.push(Term {
                output_index,
                ..Term::new(assignment_condition.clone(), field.mask())
            });
        }
        let [changes, assigned] =
            [changes, assigned].map(|terms| TabulatedFunction::new(layout, words.len(), terms));
        Self { words, changes, assigned }
    }

    /// Applies `values`, which has one column for each written word, to `states`.
    fn apply_changes(&self, states: &mut [u64], words: usize, values: &[u64]) {
        let columns = values.chunks_exact(states.len() / words);
        for (&(word, overwritten_mask), column) in self.words.iter().zip(columns) {
            unroll_words!(words, {
                let word = word % words;
                for (state, value) in states.chunks_exact_mut(words).zip(column) {
                    state[word] = state[word] & !overwritten_mask ^ value;
                }
            });
        }
    }
}
