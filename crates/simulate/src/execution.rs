//! Executes random steps and transient faults on a compiled model.

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_model::{ActionId, Choice, Model, RuntimeError, State, Step, VarId};

use crate::CompiledModel;
use crate::circuit::{CellId, CircuitState};
use crate::compiled_model::{Participant, WriteConflicts};
use crate::computation::sample_indices;
use crate::rounds::RoundCounter;
use crate::sparse_set::SparseSet;
use crate::step_selector::StepSelector;

/// The number of times that a step or a fault is drawn while the constraint cuts it.
pub(crate) const MAX_DRAW_COUNT: usize = 256;

/// Under an interleaving daemon, the additional draws of a step for each enabled action.
const DRAWS_PER_ENABLED_ACTION: usize = 32;

/// A computation of a [`CompiledModel`]. It stores only the current state.
pub struct Execution<'a> {
    compiled_model: &'a CompiledModel<'a>,
    cells: CircuitState<'a>,
    enabled_set: SparseSet,
    round_counter: RoundCounter,
    step_selector: StepSelector<CellId>,
    step_count: u64,
    move_count: u64,
    has_cut_step: bool,
    /// The guard cells of the actions of the last step. `move_indices` has the move of each.
    movers: Vec<CellId>,
    move_indices: Vec<u32>,
    /// The writes of the last step.
    writes: Vec<CellWrite>,
    /// The guards that the last step or fault made true. `disabled_guards` has those made false.
    enabled_guards: Vec<CellId>,
    disabled_guards: Vec<CellId>,
}

struct CellWrite {
    target: CellId,
    value: i64,
    /// The guard cell of the writing action.
    guard: CellId,
}

/// A point in a computation, or the time between two points, in each unit.
#[derive(Clone, Copy, Default)]
pub(crate) struct LogicalTime {
    pub steps: u64,
    pub rounds: u64,
    pub moves: u64,
}

impl std::ops::Sub for LogicalTime {
    type Output = Self;

    #[inline]
    fn sub(self, earlier: Self) -> Self {
        Self {
            steps: self.steps - earlier.steps,
            rounds: self.rounds - earlier.rounds,
            moves: self.moves - earlier.moves,
        }
    }
}

/// The reason why a step was not taken.
#[derive(Clone, Debug)]
pub enum StepError {
    /// No action is enabled.
    NoEnabledAction,
    /// The constraint has cut every step that was drawn.
    Cut,
    /// The selected processes assign different values to one variable.
    WriteConflict(Box<RuntimeError>),
}

impl<'a> Execution<'a> {
    /// Creates the computation that starts in `start`.
    pub fn new(compiled_model: &'a CompiledModel<'a>, start: &State) -> Self {
        let process_count = compiled_model.model.graph.process_count();
        let mut execution = Self {
            compiled_model,
            cells: CircuitState::new(&compiled_model.circuit),
            enabled_set: SparseSet::new(compiled_model.circuit.count_cells()),
            round_counter: RoundCounter::new(process_count),
            step_selector: StepSelector::new(process_count),
            step_count: 0,
            move_count: 0,
            has_cut_step: false,
            movers: Vec::new(),
            move_indices: Vec::new(),
            writes: Vec::new(),
            enabled_guards: Vec::new(),
            disabled_guards: Vec::new(),
        };
        compiled_model
            .model
            .variable_ids()
            .for_each(|id| execution.cells.assign_variable(id, start[id]));
        execution.cells.propagate_changes(|_, _| {});
        execution
            .enabled_guards
            .extend(compiled_model.guards.iter().filter(|&&guard| execution.cells.is_true(guard)));
        execution.update_enabled();
        execution
    }

    /// Returns the current state, in time linear in the number of variables.
    pub fn to_state(&self) -> State {
        self.cells.to_state()
    }

    /// Returns the current code of `variable`.
    pub(crate) fn get_code(&self, variable: VarId) -> u32 {
        self.cells.get_code(variable)
    }

    /// Returns the number of steps taken.
    pub fn step_count(&self) -> u64 {
        self.step_count
    }

    /// Whether the constraint has cut a step that was drawn.
    pub fn has_cut_step(&self) -> bool {
        self.has_cut_step
    }

    /// Returns the number of rounds started. The first step after a fault starts a new round.
    pub fn get_round_count(&self) -> u64 {
        self.round_counter.round_count()
    }

    #[inline]
    pub(crate) fn get_time(&self) -> LogicalTime {
        LogicalTime {
            steps: self.step_count,
            rounds: self.get_round_count(),
            moves: self.move_count,
        }
    }

    /// Returns the current value of the probe at `index`.
    #[inline]
    pub fn get_probe_value(&self, index: usize) -> i64 {
        self.cells.get_value(self.compiled_model.probes[index])
    }

    /// Whether only optional actions are enabled.
    pub fn is_deadlock(&self) -> bool {
        self.round_counter.is_deadlock()
    }

    /// Whether an action has a runtime error in the current state. If so, the caller must not take
    /// a step.
    #[inline]
    pub fn has_runtime_error(&self) -> bool {
        self.cells.is_true(self.compiled_model.error_cell)
    }

    /// Returns the enabled actions, in unspecified order.
    pub fn iter_enabled_actions(&self) -> impl Iterator<Item = ActionId> {
        self.iter_actions(self.enabled_set.members())
    }

    /// Returns the actions that the last step or fault enabled; initially, all enabled actions.
    pub fn iter_newly_enabled_actions(&self) -> impl Iterator<Item = ActionId> {
        self.iter_actions(&self.enabled_guards)
    }

    /// Returns the actions of the last step, in unspecified order.
    pub fn iter_taken_actions(&self) -> impl ExactSizeIterator<Item = ActionId> {
        self.iter_actions(&self.movers)
    }

    /// Returns the last step.
    pub fn get_last_step(&self) -> Step {
        let to_choice =
            |(action, &move_index): (_, &u32)| Choice { action, move_index: move_index as usize };
        Step(
            self.iter_taken_actions()
                .zip(&self.move_indices)
                .map(to_choice)
                .sorted_unstable()
                .collect(),
        )
    }

    fn iter_actions(&self, guards: &[CellId]) -> impl ExactSizeIterator<Item = ActionId> {
        guards.iter().map(|guard| self.compiled_model.action_entries[guard.index()].action)
    }

    /// Takes a random step of the model's daemon.
    #[inline]
    pub fn take_step(&mut self, rng: &mut Rng) -> Result<(), StepError> {
        self.draw_movers(rng)?;
        self.draw_moves(rng)?;
        if let Some(constraint) = self.compiled_model.constraint_cell {
            self.redraw_while_cut(constraint, rng)?;
        }
        self.commit_step();
        Ok(())
    }

    #[inline(always)]
    fn draw_movers(&mut self, rng: &mut Rng) -> Result<(), StepError> {
        self.movers.clear();
        self.step_selector.select_movers(
            self.compiled_model.model,
            |guard| self.compiled_model.action_entries[guard.index()].participant,
            &self.enabled_set,
            &self.round_counter,
            rng,
            &mut self.movers,
        );
        if self.movers.is_empty() { Err(StepError::NoEnabledAction) } else { Ok(()) }
    }

    #[inline(always)]
    fn draw_moves(&mut self, rng: &mut Rng) -> Result<(), StepError> {
        self.move_indices.clear();
        self.writes.clear();
        for index in 0..self.movers.len() {
            self.prepare_writes(self.movers[index], rng);
        }
        if self.compiled_model.write_conflicts == WriteConflicts::Possible
            && let Some(error) = self.find_write_conflict()
        {
            return Err(StepError::WriteConflict(Box::new(error)));
        }
        Ok(())
    }

    /// Replaces the drawn step until its result satisfies `constraint`.
    #[inline(never)]
    fn redraw_while_cut(&mut self, constraint: CellId, rng: &mut Rng) -> Result<(), StepError> {
        let rules = self.compiled_model.model.get_scheduling_rules();
        let enabled_count =
            if rules.is_interleaving() { self.enabled_set.members().len() } else { 0 };
        for _ in 0..MAX_DRAW_COUNT + DRAWS_PER_ENABLED_ACTION * enabled_count {
            let writes = self.writes.iter().map(|write| (write.target, write.value));
            if self.cells.is_true_after(constraint, writes) {
                return Ok(());
            }
            self.has_cut_step = true;
            // In a large step, some mover nearly always violates the constraint.
            if self.movers.len() > 1 && !rules.has_required_movers() {
                rng.shuffle(&mut self.movers);
                self.movers.truncate(self.movers.len() / 2);
            } else {
                self.draw_movers(rng)?;
            }
            self.draw_moves(rng)?;
        }
        Err(StepError::Cut)
    }

    #[inline(always)]
    fn commit_step(&mut self) {
        self.step_count += 1;
        self.move_count += self.movers.len() as u64;
        self.round_counter.begin_step();
        for guard in &self.movers {
            let entry = &self.compiled_model.action_entries[guard.index()];
            if entry.is_required {
                self.round_counter.mark_completed(entry.participant);
            }
        }
        for &CellWrite { target, value, .. } in &self.writes {
            self.cells.set_cell(target, value);
        }
        self.propagate_changes();
    }

    /// Selects an applicable move of the action at `guard` by reservoir sampling, and evaluates its
    /// writes in the current state.
    #[inline]
    fn prepare_writes(&mut self, guard: CellId, rng: &mut Rng) {
        let moves = &self.compiled_model.commands
            [self.compiled_model.action_entries[guard.index()].command as usize];
        let (mut chosen_index, mut applicable_count) = (0, 0);
        // The only move of an enabled action always applies.
        if moves.len() > 1 {
            for (move_index, action_move) in moves.iter().enumerate() {
                if action_move
                    .condition
                    .as_ref()
                    .is_none_or(|condition| self.cells.evaluate_formula(condition, guard) != 0)
                {
                    applicable_count += 1;
                    if applicable_count == 1 || rng.u32(..applicable_count) == 0 {
                        chosen_index = move_index;
                    }
                }
            }
        }
        self.move_indices.push(chosen_index as u32);
        for write in &moves[chosen_index].writes {
            if write
                .condition
                .as_ref()
                .is_none_or(|condition| self.cells.evaluate_formula(condition, guard) != 0)
            {
                let value = self.cells.evaluate_formula(&write.value, guard);
                self.writes.push(CellWrite {
                    target: write.target.resolve_from(guard),
                    value,
                    guard,
                });
            }
        }
    }

    fn find_write_conflict(&mut self) -> Option<RuntimeError> {
        self.writes.sort_by_key(|write| write.target.index());
        let (a, b) = self
            .writes
            .iter()
            .tuple_windows()
            .find(|(a, b)| a.target == b.target && a.value != b.value)?;
        // The full model may have a conflict for every pair of processes, so only the conflicts of
        // these two actions are built.
        let model = self.compiled_model.model;
        let actions =
            self.iter_actions(&[a.guard, b.guard]).sorted().map(|id| model[id].clone()).collect();
        RuntimeError::find_first_raised(
            &Model { actions, ..model.clone() }.collect_error_conditions(),
            &self.to_state(),
        )
        .cloned()
    }

    /// Assigns random values to the non-input variables of `process_count` random processes, or of
    /// all processes if there are fewer. A process is unchanged if the constraint cuts every draw.
    pub fn inject_faults(&mut self, process_count: usize, rng: &mut Rng) {
        let CompiledModel { model, corruptible_variables, circuit, constraint_cell, .. } =
            self.compiled_model;
        let mut writes = Vec::new();
        sample_indices(corruptible_variables.len(), process_count, rng, |process_index, rng| {
            for _ in 0..MAX_DRAW_COUNT {
                writes.clear();
                for &first_id in &corruptible_variables[process_index] {
                    model.get_declared_variable(first_id).sample_value(rng, |id, code| {
                        writes.push((circuit.get_variable_cell(id), i64::from(code)));
                    });
                }
                if constraint_cell
                    .is_none_or(|cell| self.cells.is_true_after(cell, writes.iter().copied()))
                {
                    writes.iter().for_each(|&(cell, value)| _ = self.cells.set_cell(cell, value));
                    break;
                }
            }
            if constraint_cell.is_some() {
                self.propagate_changes();
            }
        });
        self.propagate_changes();
        self.round_counter.end_round();
    }

    #[inline]
    fn propagate_changes(&mut self) {
        self.enabled_guards.clear();
        self.disabled_guards.clear();
        self.cells.propagate_changes(|guard, value| {
            if value != 0 { &mut self.enabled_guards } else { &mut self.disabled_guards }
                .push(guard);
        });
        self.update_enabled();
    }

    #[inline]
    fn update_enabled(&mut self) {
        let get_required_process = |guard: CellId| -> Option<Participant> {
            let entry = &self.compiled_model.action_entries[guard.index()];
            entry.is_required.then_some(entry.participant)
        };
        for &guard in &self.enabled_guards {
            self.enabled_set.insert(guard);
            if let Some(process) = get_required_process(guard) {
                self.round_counter.record_enabled_action(process);
            }
        }
        for &guard in &self.disabled_guards {
            self.enabled_set.remove(guard);
            if let Some(process) = get_required_process(guard) {
                self.round_counter.record_disabled_action(process);
            }
        }
    }
}
