//! Generates joint steps: the combinations of a state's enabled moves that the daemon allows.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::packed::{PackedLayout, iter_ones};
use stabcheck_explicit::table::{ConditionGroup, MAX_GROUP_SIZE};
use stabcheck_explicit::unroll_words;
use stabcheck_model::Model;
use stabcheck_topology::ProcessId;

use super::combinations::{CombinationStack, EnabledMoves, EnabledProcess, MAX_BLOCK_WORDS};
use super::rules::RuleSet;
use super::{FLUSH_THRESHOLD, LabelTable, SuccessorSink, Successors, check_budget_periodically};
use crate::scratch_reservation::ScratchReservation;

/// A state with more steps has all of them enumerated, so that no sum of counts can overflow.
const MAX_COUNTED_STEPS: u64 = 1 << 24;

/// The number of earlier moves of a process that are searched for one with the same effect.
const MAX_COMPARED_MOVES: usize = 8;

/// What a caller needs of the joint steps.
pub enum JointOutput<'a> {
    /// Every step, with its label in this table.
    Labelled(&'a mut LabelTable),
    /// Every step.
    Unlabelled,
    /// The number of steps, and each target other than the source at least once.
    Targets,
    /// The number of steps.
    Count,
}

#[derive(Clone)]
pub struct JointStepGenerator {
    model: Arc<Model>,
    words: usize,
    /// The process of each action. Those of no process come first, and each is a step by itself.
    processes_by_action: Vec<Option<ProcessId>>,
    /// The bits of the variables that several processes write.
    shared_mask: Vec<u64>,
    /// Under the synchronous daemon, the conditions that each process must move, in groups, with
    /// their values for the batch.
    must_move_conditions: Vec<(ConditionGroup, Vec<u64>)>,
    /// The individual moves of the batch. `written_masks` has, for each, the bits that it changes
    /// and the shared bits that it assigns.
    moves: Successors,
    written_masks: Vec<u64>,
    /// The rows of the moves of each state, by ascending action.
    moves_by_state: Vec<Vec<u32>>,
    enabled_processes: Vec<EnabledProcess>,
    combinations: CombinationStack,
    budget: Budget,
    reservation: ScratchReservation,
}

impl JointStepGenerator {
    pub fn new(model: &Arc<Model>, layout: &PackedLayout, budget: &Budget) -> Self {
        let processes =
            model.graph.processes().filter(|_| model.get_scheduling_rules().has_required_movers());
        let must_move_conditions =
            processes.map(|process| model.build_must_move_predicate(process)).collect_vec();
        let writes = model.actions.iter().flat_map(|action| {
            let variables = action.collect_written_variables().into_iter();
            variables.filter_map(|variable| Some((variable, action.process?)))
        });
        let shared_variables = writes.unique().map(|(variable, _)| variable).duplicates();
        Self {
            model: model.clone(),
            words: layout.word_count(),
            processes_by_action: model.actions.iter().map(|action| action.process).collect(),
            shared_mask: layout.create_mask(shared_variables),
            must_move_conditions: must_move_conditions
                .chunks(MAX_GROUP_SIZE)
                .map(|conditions| (ConditionGroup::new(layout, conditions), Vec::new()))
                .collect(),
            moves: Successors::default(),
            written_masks: Vec::new(),
            moves_by_state: Vec::new(),
            enabled_processes: Vec::new(),
            combinations: CombinationStack::default(),
            budget: budget.clone(),
            reservation: ScratchReservation::default(),
        }
    }

    /// Appends the transitions from `batch` to `successors`, and flushes that to `sink` whenever it
    /// is full. Returns their number, including those that `output` lets it omit.
    pub fn expand_batch(
        &mut self,
        rules: &mut RuleSet,
        batch: &[u64],
        first_row: u32,
        mut output: JointOutput,
        successors: &mut Successors,
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        self.collect_moves(rules, batch)?;
        let has_conflicts = self.model.get_scheduling_rules().has_neighbour_conflicts();
        let (words, mut transition_count) = (self.words, 0);
        for (row, state) in batch.chunks(words).enumerate() {
            let (source_row, mut top_level_count) = (first_row + row as u32, 0);
            for move_row in self.moves_by_state[row].iter().map(|&move_row| move_row as usize) {
                let action = self.moves.labels[move_row];
                if self.processes_by_action[action as usize].is_some() {
                    break;
                }
                successors
                    .states
                    .extend_from_slice(&self.moves.states[move_row * words..][..words]);
                successors.sources.push(source_row);
                successors.labels.push(action);
                successors.flush_to(FLUSH_THRESHOLD, sink)?;
                top_level_count += 1;
            }
            transition_count += top_level_count as u64;
            if !self.collect_enabled_processes(row, top_level_count) {
                continue;
            }
            let may_omit_steps =
                matches!(output, JointOutput::Targets | JointOutput::Count) && !has_conflicts;
            let step_count = may_omit_steps.then(|| self.count_steps()).flatten();
            if let (Some(step_count), JointOutput::Count) = (step_count, &output) {
                transition_count += step_count;
                continue;
            } else if step_count.is_some() {
                unroll_words!(words, self.remove_redundant_moves(words, row), 1 2);
            }
            let enabled = EnabledMoves {
                state,
                source_row,
                processes: &self.enabled_processes,
                move_rows: &self.moves_by_state[row],
                moves: &self.moves,
                written_masks: &self.written_masks,
                conflict_graph: has_conflicts.then_some(&*self.model.graph),
            };
            let labels = match &mut output {
                JointOutput::Labelled(labels) => Some(&mut **labels),
                _ => None,
            };
            let generated_count =
                self.combinations.enumerate_steps(&enabled, labels, successors, sink)?;
            transition_count += step_count.unwrap_or(generated_count);
        }
        Ok(transition_count)
    }

    /// Computes the individual moves of `batch`, and the processes that must move.
    fn collect_moves(&mut self, rules: &mut RuleSet, batch: &[u64]) -> EngineResult<()> {
        let (words, count) = (self.words, batch.len() / self.words);
        let has_shared_variables = self.shared_mask.iter().any(|&word| word != 0);
        self.moves.clear();
        self.written_masks.clear();
        for group in 0..rules.count_groups() {
            check_budget_periodically(group, &self.budget)?;
            rules.compute_enabled(group, batch);
            let assigned = has_shared_variables.then_some(&mut self.written_masks);
            rules.fire_enabled(group, batch, 0, &mut self.moves, assigned);
            // `written_masks` is as large as the moves. Each process adds at most one block of
            // combinations, with their labels and movers.
            let process_count = self.moves.labels.len().min(self.model.graph.process_count());
            let scratch_words =
                2 * self.moves.states.capacity() + 2 * process_count * words.max(MAX_BLOCK_WORDS);
            self.reservation.grow_to(size_of::<u64>() * scratch_words, &self.budget)?;
        }
        self.written_masks.resize(self.moves.states.len(), 0);
        self.moves_by_state.resize(self.moves_by_state.len().max(count), Vec::new());
        self.moves_by_state[..count].iter_mut().for_each(Vec::clear);
        unroll_words!(words, {
            let effects = self.moves.states.chunks_exact(words).zip(self.written_masks.chunks_exact_mut(words));
            for ((move_row, &row), (target, mask)) in (0..).zip(&self.moves.sources).zip(effects) {
                self.moves_by_state[row as usize].push(move_row);
                let (source, shared_mask) = (&batch[row as usize * words..][..words], &self.shared_mask[..words]);
                (0..words).for_each(|word| mask[word] = mask[word] & shared_mask[word] | (source[word] ^ target[word]));
            }
        }, 1 2);
        for (conditions, matches) in &mut self.must_move_conditions {
            matches.resize(count, 0);
            conditions.evaluate_batch(batch, matches, &mut rules.scratch);
        }
        Ok(())
    }

    /// Fills `enabled_processes` from the moves of `row` from index `start` on. Returns `false` if a
    /// process must move but has no move, because of a runtime error or a folded constraint.
    fn collect_enabled_processes(&mut self, row: usize, start: usize) -> bool {
        self.enabled_processes.clear();
        for (index, &move_row) in self.moves_by_state[row].iter().enumerate().skip(start) {
            let process = self.processes_by_action[self.moves.labels[move_row as usize] as usize];
            match (self.enabled_processes.last_mut(), process) {
                (Some(last), _) if Some(last.process) == process => last.moves.end += 1,
                (_, process) => self.enabled_processes.extend(process.map(|process| {
                    EnabledProcess { process, moves: index..index + 1, must_move: false }
                })),
            }
        }
        let (mut candidates, groups) =
            (self.enabled_processes.iter_mut(), self.must_move_conditions.iter());
        let mut required_indices = groups.enumerate().flat_map(|(group, (_, words))| {
            iter_ones(words[row]).map(move |bit| MAX_GROUP_SIZE * group + bit)
        });
        required_indices.all(|index| {
            let required = candidates.find(|enabled| enabled.process.index() == index);
            required.map(|enabled| enabled.must_move = true).is_some()
        })
    }

    /// Returns the number of steps of `enabled_processes` without conflicts, unless it is large.
    fn count_steps(&self) -> Option<u64> {
        let (mut combination_count, mut has_empty) = (1, true);
        for EnabledProcess { moves, must_move, .. } in &self.enabled_processes {
            combination_count *= moves.len() as u64 + u64::from(!must_move);
            has_empty &= !must_move;
            if combination_count > MAX_COUNTED_STEPS {
                return None;
            }
        }
        Some(combination_count - u64::from(has_empty))
    }

    /// Removes the moves of `row` that have the same effect as another move of their process, or as
    /// its staying idle. Each would multiply the number of duplicate targets.
    #[inline(always)]
    fn remove_redundant_moves(&mut self, words: usize, row: usize) {
        let get_effect = |move_row: u32| {
            let range = move_row as usize * words..(move_row as usize + 1) * words;
            [&self.written_masks[range.clone()], &self.moves.states[range]]
        };
        let move_rows = &mut self.moves_by_state[row];
        for EnabledProcess { moves, must_move, .. } in &mut self.enabled_processes {
            let mut end = moves.start;
            for index in moves.clone() {
                let effect = get_effect(move_rows[index]);
                let is_idle = !*must_move && effect[0].iter().all(|&word| word == 0);
                let mut earlier_moves = move_rows[moves.start..end].iter().take(MAX_COMPARED_MOVES);
                let is_redundant =
                    is_idle || earlier_moves.any(|&earlier| get_effect(earlier) == effect);
                move_rows[end] = move_rows[index];
                end += usize::from(!is_redundant);
            }
            moves.end = end;
        }
    }
}
