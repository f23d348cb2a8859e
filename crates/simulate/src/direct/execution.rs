//! Executes random steps and transient faults on a [`DirectModel`].

use fastrand::Rng;
use rayon::prelude::*;
use stabcheck_model::{ActionId, Choice, Expr, State, Step};
use stabcheck_topology::ProcessId;

use super::DirectModel;
use super::code::{CellWrite, ColumnTotal, ErrorSite, Frame};
use super::model::{
    ActionCode, ActionInstance, ColumnKind, StartKind, encode_outcome, visit_origins,
};
use crate::compiled_model::Participant;
use crate::computation::{Computation, sample_indices};
use crate::execution::LogicalTime;
use crate::rounds::RoundCounter;
use crate::sparse_set::SparseSet;
use crate::step_selector::StepSelector;
use crate::{Execution, StepError};

/// The number of cells that one parallel task evaluates.
const CHUNK_SIZE: usize = 1 << 11;
/// If more than one in this many cells of a column are stale, they are evaluated in order of process,
/// for locality.
const SCAN_RATIO: usize = 32;
const PREFETCH_BATCH_SIZE: usize = 32;

/// A computation of a [`DirectModel`].
pub struct DirectExecution<'a> {
    table: CellTable<'a>,
    /// Indexed by column: the processes whose cells must be reevaluated.
    stale_processes: Vec<Vec<u32>>,
    /// Indexed like the cells.
    is_stale: Vec<bool>,
    /// Whether large batches of cells are evaluated on several threads. The result is the same.
    is_parallel: bool,
    changes: Changes,
    enabled_set: SparseSet<ActionId>,
    round_counter: RoundCounter,
    step_selector: StepSelector<ActionId>,
    step_count: u64,
    move_count: u64,
    movers: Vec<ActionId>,
    /// The pending writes of a step or a fault, each with its process.
    writes: Vec<(u32, CellWrite)>,
    /// The first runtime error of an action.
    pub action_error: Option<ErrorSite>,
    /// The encoded outcome of each predicate of the model.
    pub outcomes: State,
    /// Expressions over `outcomes`.
    probes: &'a [Expr],
    probe_values: Vec<i64>,
}

/// The part of an execution that evaluation reads.
struct CellTable<'a> {
    model: &'a DirectModel,
    cells: Vec<i32>,
    totals: Vec<ColumnTotal>,
    /// Indexed by action instance.
    is_enabled: Vec<bool>,
}

/// The result of evaluating some cells of one column.
#[derive(Default)]
struct Changes {
    /// The processes whose cells change, with the new values.
    cells: Vec<(u32, i32)>,
    enabled_actions: Vec<ActionId>,
    disabled_actions: Vec<ActionId>,
    action_error: Option<ErrorSite>,
}

impl CellTable<'_> {
    #[inline]
    fn create_frame(&self) -> Frame<'_> {
        Frame::new(&self.model.header.graph, &self.cells, &self.totals)
    }

    /// Returns the action of instance `id`, and binds its process and its argument in `frame`.
    #[inline(always)]
    fn bind_instance(&self, id: ActionId, frame: &mut Frame) -> &ActionCode {
        let ActionInstance { process, action, argument } = self.model.instances[id.index()];
        (frame.slots[0], frame.slots[1]) = (process.into(), argument.into());
        &self.model.actions[action as usize]
    }

    /// Loads the cells that `column` reads at the neighbours of `processes`. The cache misses of
    /// these loads overlap, unlike those of the evaluation, on which its branches depend.
    fn prefetch_inputs(&self, column: usize, processes: &[u32]) {
        let (model, mut checksum) = (self.model, 0);
        for input in &model.columns[column].neighbour_inputs {
            let cells = &self.cells[input * model.get_stride()..];
            for &process in processes {
                for neighbour in model.header.graph.neighbours(ProcessId(process)) {
                    checksum ^= cells[neighbour.0 as usize];
                }
            }
        }
        std::hint::black_box(checksum);
    }

    fn evaluate_cells(&self, column: usize, processes: &[u32], changes: &mut Changes) {
        let (frame, base) = (&mut self.create_frame(), column * self.model.get_stride());
        for (index, &process) in processes.iter().enumerate() {
            if index % PREFETCH_BATCH_SIZE == 0
                && let Some(batch) = processes.get(index..index + PREFETCH_BATCH_SIZE)
            {
                self.prefetch_inputs(column, batch);
            }
            let value = match &self.model.columns[column].kind {
                ColumnKind::Formula(code) => {
                    frame.slots[0] = process.into();
                    let value = code.evaluate(frame) as i32;
                    frame.error.take().map_or(value, ErrorSite::to_cell)
                }
                ColumnKind::Enabled => self.evaluate_guards(process, frame, changes).into(),
                ColumnKind::Variable(_) => unreachable!("a variable reads no column"),
            };
            if value != self.cells[base + process as usize] {
                changes.cells.push((process, value));
            }
        }
        changes.action_error = changes.action_error.or(frame.error);
    }

    /// Returns whether `process` has an enabled action that is not optional.
    #[inline]
    fn evaluate_guards(&self, process: u32, frame: &mut Frame, changes: &mut Changes) -> bool {
        let (offsets, mut has_required_action) = (&self.model.instance_offsets, false);
        let (mut previous_action, mut is_shared_true) = (None, false);
        for id in (offsets[process as usize - 1]..offsets[process as usize]).map(ActionId) {
            let action = self.bind_instance(id, frame);
            if previous_action
                .replace(action)
                .is_none_or(|previous| !std::ptr::eq(previous, action))
            {
                is_shared_true = frame.evaluate_conjunction(&action.shared_conjuncts);
            }
            let is_enabled = is_shared_true && frame.evaluate_conjunction(&action.other_conjuncts);
            // A runtime error of a command is an error of the state that enables it.
            if is_enabled && action.may_fail {
                frame.for_each_outcome(&action.command, |_| {});
            }
            has_required_action |= is_enabled && action.is_required;
            match (self.is_enabled[id.index()], is_enabled) {
                (false, true) => changes.enabled_actions.push(id),
                (true, false) => changes.disabled_actions.push(id),
                _ => {}
            }
        }
        has_required_action
    }
}

impl<'a> DirectExecution<'a> {
    /// Returns an estimate of the memory of an execution of `model`.
    pub fn estimate_bytes(model: &DirectModel) -> u64 {
        (model.get_stride() * (64 + 9 * model.columns.len()) + 9 * model.instances.len()) as u64
    }

    /// Creates a computation from a random start state of `model`.
    pub fn new(
        model: &'a DirectModel,
        probes: &'a [Expr],
        is_parallel: bool,
        rng: &mut Rng,
    ) -> Self {
        let (stride, process_count) = (model.get_stride(), model.header.graph.process_count());
        let mut cells = vec![0; stride * model.columns.len()];
        let mut is_stale = vec![false; cells.len()];
        let mut stale_processes = vec![Vec::new(); model.columns.len()];
        for (index, column) in model.columns.iter().enumerate() {
            let range = index * stride + 1..(index + 1) * stride;
            if let ColumnKind::Variable(missing_site) = column.kind {
                cells[range].fill(missing_site.to_cell());
            } else {
                is_stale[range].fill(true);
                stale_processes[index].extend(1..stride as u32);
            }
        }
        let frame = &mut Frame::new(&model.header.graph, &[], &[]);
        for process in 1..stride {
            frame.slots[0] = process as i64;
            for declaration in model.iter_declarations(process) {
                let domain = &declaration.domain;
                cells[declaration.column * stride + process] =
                    match (model.start, &declaration.initial) {
                        (StartKind::Defaults, Some(initial)) => initial.evaluate(frame),
                        (StartKind::Defaults | StartKind::Zero, _) if !declaration.is_input => {
                            domain.decode_value(0, frame)
                        }
                        _ => domain.draw_value(frame, rng),
                    } as i32;
            }
        }
        let totals = vec![ColumnTotal::default(); model.columns.len()];
        let mut execution = Self {
            table: CellTable {
                model,
                cells,
                totals,
                is_enabled: vec![false; model.instances.len()],
            },
            stale_processes,
            is_stale,
            is_parallel,
            changes: Changes::default(),
            enabled_set: SparseSet::new(model.instances.len()),
            round_counter: RoundCounter::new(process_count),
            step_selector: StepSelector::new(process_count),
            step_count: 0,
            move_count: 0,
            movers: Vec::new(),
            writes: Vec::new(),
            action_error: None,
            outcomes: model.predicates.iter().map(|_| u32::MAX).collect(),
            probes,
            probe_values: Vec::new(),
        };
        execution.propagate_changes();
        execution
    }

    #[cfg(test)]
    pub fn list_enabled_actions(&self) -> &[ActionId] {
        self.enabled_set.members()
    }

    /// Sets a cell, and marks its readers as stale.
    #[inline]
    fn set_cell(&mut self, column: usize, process: u32, value: i32) {
        let (model, stride) = (self.table.model, self.table.model.get_stride());
        let old_value =
            std::mem::replace(&mut self.table.cells[column * stride + process as usize], value);
        if old_value == value {
            return;
        }
        self.table.totals[column].add_cell(old_value, -1);
        self.table.totals[column].add_cell(value, 1);
        for (reader, path) in &model.columns[column].readers {
            let (is_stale, stale_processes) =
                (&mut self.is_stale[reader * stride..], &mut self.stale_processes[*reader]);
            // A column that is wholly stale needs no marks.
            if stale_processes.len() + 1 < stride {
                visit_origins(&model.header.graph, path, process, &mut |origin| {
                    if !std::mem::replace(&mut is_stale[origin as usize], true) {
                        stale_processes.push(origin);
                    }
                });
            }
        }
    }

    fn propagate_changes(&mut self) {
        for column in 0..self.stale_processes.len() {
            if !self.stale_processes[column].is_empty() {
                self.evaluate_stale_cells(column);
                self.apply_changes(column);
            }
        }
        let (frame, mut has_changed) =
            (&mut self.table.create_frame(), self.probe_values.is_empty());
        for (predicate, old_code) in self.table.model.predicates.iter().zip(&mut self.outcomes.0) {
            let is_true = predicate.is_true(frame);
            let code = encode_outcome(frame.error.take().map_or(Ok(is_true), Err));
            has_changed |= std::mem::replace(old_code, code) != code;
        }
        if has_changed {
            self.probe_values =
                self.probes.iter().map(|probe| probe.evaluate(&self.outcomes)).collect();
        }
    }

    /// Fills `self.changes`.
    #[inline]
    fn evaluate_stale_cells(&mut self, column: usize) {
        let stride = self.table.model.get_stride();
        let (is_stale, processes) =
            (&mut self.is_stale[column * stride..][..stride], &mut self.stale_processes[column]);
        if processes.len() > stride / SCAN_RATIO {
            processes.clear();
            processes.extend(
                (0..)
                    .zip(&*is_stale)
                    .filter(|(_, is_stale)| **is_stale)
                    .map(|(process, _)| process),
            );
        }
        processes.iter().for_each(|&process| is_stale[process as usize] = false);
        if self.is_parallel && processes.len() > CHUNK_SIZE {
            let evaluate_chunk = |chunk| {
                let mut changes = Changes::default();
                self.table.evaluate_cells(column, chunk, &mut changes);
                changes
            };
            for chunk in processes.par_chunks(CHUNK_SIZE).map(evaluate_chunk).collect::<Vec<_>>() {
                self.changes.cells.extend(chunk.cells);
                self.changes.enabled_actions.extend(chunk.enabled_actions);
                self.changes.disabled_actions.extend(chunk.disabled_actions);
                self.changes.action_error = self.changes.action_error.or(chunk.action_error);
            }
        } else {
            self.table.evaluate_cells(column, processes, &mut self.changes);
        }
        processes.clear();
    }

    /// Applies and clears `self.changes`.
    #[inline]
    fn apply_changes(&mut self, column: usize) {
        for index in 0..self.changes.cells.len() {
            let (process, value) = self.changes.cells[index];
            self.set_cell(column, process, value);
        }
        self.changes.cells.clear();
        self.action_error = self.action_error.or(self.changes.action_error.take());
        let model = self.table.model;
        for id in self.changes.enabled_actions.drain(..) {
            self.table.is_enabled[id.index()] = true;
            self.enabled_set.insert(id);
            if let Some(process) = get_required_process(model, id) {
                self.round_counter.record_enabled_action(process);
            }
        }
        for id in self.changes.disabled_actions.drain(..) {
            self.table.is_enabled[id.index()] = false;
            self.enabled_set.remove(id);
            if let Some(process) = get_required_process(model, id) {
                self.round_counter.record_disabled_action(process);
            }
        }
    }

    /// Appends to `self.writes` those of a random outcome of each mover, by reservoir sampling.
    fn draw_writes(&mut self, rng: &mut Rng) {
        let frame = &mut self.table.create_frame();
        for &id in &self.movers {
            let (action, first_index) = (self.table.bind_instance(id, frame), self.writes.len());
            let (process, mut outcome_count) = (frame.slots[0] as u32, 0);
            frame.for_each_outcome(&action.command, |writes| {
                outcome_count += 1;
                if outcome_count == 1 || rng.u32(..outcome_count) == 0 {
                    self.writes.truncate(first_index);
                    self.writes.extend(writes.iter().map(|&write| (process, write)));
                }
            });
        }
    }

    fn commit_writes(&mut self) {
        for index in 0..self.writes.len() {
            let (process, (column, value)) = self.writes[index];
            self.set_cell(column, process, value);
        }
        self.writes.clear();
        self.propagate_changes();
    }
}

/// Returns the process of the instance `id`, unless its action is optional.
#[inline(always)]
fn get_required_process(model: &DirectModel, id: ActionId) -> Option<Participant> {
    let ActionInstance { process, action, .. } = model.instances[id.index()];
    model.actions[action as usize].is_required.then_some(Participant(process))
}

impl Computation for DirectExecution<'_> {
    #[inline]
    fn get_time(&self) -> LogicalTime {
        LogicalTime {
            steps: self.step_count,
            rounds: self.round_counter.round_count(),
            moves: self.move_count,
        }
    }

    #[inline]
    fn get_probe_value(&self, index: usize) -> i64 {
        self.probe_values[index]
    }

    fn is_deadlock(&self) -> bool {
        self.round_counter.is_deadlock()
    }

    fn has_enabled_action(&self) -> bool {
        !self.enabled_set.members().is_empty()
    }

    fn has_runtime_error(&self) -> bool {
        self.action_error.is_some()
    }

    fn take_step(&mut self, rng: &mut Rng) -> Result<(), StepError> {
        let model = self.table.model;
        self.movers.clear();
        self.step_selector.select_movers(
            &model.header,
            |id| Participant(model.instances[id.index()].process),
            &self.enabled_set,
            &self.round_counter,
            rng,
            &mut self.movers,
        );
        if self.movers.is_empty() {
            return Err(StepError::NoEnabledAction);
        }
        // Ascending ids give sequential memory accesses.
        self.movers.sort_unstable();
        self.draw_writes(rng);
        self.step_count += 1;
        self.move_count += self.movers.len() as u64;
        self.round_counter.begin_step();
        for process in self.movers.iter().filter_map(|&id| get_required_process(model, id)) {
            self.round_counter.mark_completed(process);
        }
        self.commit_writes();
        Ok(())
    }

    fn inject_faults(&mut self, process_count: usize, rng: &mut Rng) {
        let model = self.table.model;
        let frame = &mut Frame::new(&model.header.graph, &[], &[]);
        sample_indices(model.header.graph.process_count(), process_count, rng, |index, rng| {
            frame.slots[0] = index as i64 + 1;
            for declaration in
                model.iter_declarations(index + 1).filter(|declaration| !declaration.is_input)
            {
                let value = declaration.domain.draw_value(frame, rng) as i32;
                self.writes.push((index as u32 + 1, (declaration.column, value)));
            }
        });
        self.commit_writes();
        self.round_counter.end_round();
    }

    fn iter_taken_actions(&self) -> impl Iterator<Item = ActionId> {
        self.movers.iter().copied()
    }

    /// Every move index is 0, because only the ground model numbers the moves of an action.
    fn get_last_step(&self) -> Step {
        Step(self.iter_taken_actions().map(|action| Choice { action, move_index: 0 }).collect())
    }

    fn to_state(&self) -> State {
        let (model, frame) = (self.table.model, &mut self.table.create_frame());
        let mut codes = Vec::new();
        for process in 1..model.get_stride() {
            frame.slots[0] = process as i64;
            for declaration in model.iter_declarations(process) {
                let value = frame.read_cell(declaration.column * model.get_stride() + process);
                let code = declaration.domain.encode_value(value, frame);
                codes.push(code.expect("assignments check the domain") as u32);
            }
        }
        State(codes.into())
    }

    fn as_ground(&self) -> Option<&Execution<'_>> {
        None
    }
}
