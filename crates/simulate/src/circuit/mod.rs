//! Incremental evaluation of expressions as a circuit of cells, by levelized event-driven
//! simulation: the cost of an assignment is proportional to the number of cells that it affects.
//!
//! A cell holds a variable, a small formula over other cells, or an accumulator: the sum of many
//! cells, updated by adding their differences. So a `forall` or a `count` is never reevaluated.
//!
//! Cells are stored in order of process, and refer to each other by relative offset. On a regular
//! graph most processes therefore share one [`Wiring`], and a step reads little memory other than
//! the values.

mod build;
mod kernel;

pub use build::{CellLayout, CircuitBuilder, NodeId, UnplacedFormula, deduplicate_items};
use kernel::Kernel;
use smallvec::SmallVec;
use stabcheck_engine::Reservation;
use stabcheck_model::{State, VarId};

/// The index of a cell in a circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CellId(u32);

impl CellId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A reference to a cell: an offset from a base cell, or the absolute index of a shared cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CellLink {
    mask: u32,
    offset: u32,
}

impl CellLink {
    #[inline(always)]
    pub fn resolve_from(self, base: CellId) -> CellId {
        CellId((base.0 & self.mask).wrapping_add(self.offset))
    }
}

type CellLinks = SmallVec<CellLink, 3>;

/// A kernel and its input cells, relative to a base cell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CellFormula {
    kernel: u32,
    inputs: CellLinks,
}

/// The formula of a cell, and the cells that depend on its value.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Wiring {
    /// `None` for a variable or an accumulator.
    formula: Option<CellFormula>,
    /// The topological level, which exceeds that of every formula among the inputs.
    level: u32,
    /// Whether [`CircuitState::propagate_changes`] reports changes of the value.
    is_signal: bool,
    readers: CellLinks,
    accumulators: CellLinks,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    value: i64,
    wiring: u32,
    is_queued: bool,
}

/// The immutable part of a circuit, which all runs share.
pub struct Circuit {
    kernels: Vec<Kernel>,
    wirings: Vec<Wiring>,
    variables: Vec<CellId>,
    /// The cells in the state where every code is 0.
    initial_cells: Vec<Cell>,
    level_count: usize,
    _memory: Reservation,
}

impl Circuit {
    /// Returns the size of one [`CircuitState`] in bytes.
    pub fn get_state_bytes(&self) -> u64 {
        size_of_val(&self.initial_cells[..]) as u64
    }

    /// Returns the number of cells.
    pub fn count_cells(&self) -> usize {
        self.initial_cells.len()
    }

    /// Returns the cell that holds `variable`.
    pub fn get_variable_cell(&self, variable: VarId) -> CellId {
        self.variables[variable.index()]
    }
}

/// The values of a circuit in one state.
pub struct CircuitState<'a> {
    circuit: &'a Circuit,
    cells: Vec<Cell>,
    /// The formula cells that must be reevaluated, by level.
    queues: Vec<Vec<CellId>>,
    queued_count: usize,
    registers: Vec<i64>,
}

impl<'a> CircuitState<'a> {
    /// Creates the values of `circuit` in the state where every code is 0.
    pub fn new(circuit: &'a Circuit) -> Self {
        let registers = circuit.kernels.iter().map(Kernel::count_registers).max().unwrap_or(0);
        Self {
            circuit,
            cells: circuit.initial_cells.clone(),
            queues: vec![Vec::new(); circuit.level_count],
            queued_count: 0,
            registers: vec![0; registers],
        }
    }

    #[inline(always)]
    pub fn get_value(&self, cell: CellId) -> i64 {
        self.cells[cell.index()].value
    }

    #[inline(always)]
    pub fn is_true(&self, cell: CellId) -> bool {
        self.get_value(cell) != 0
    }

    pub fn get_code(&self, variable: VarId) -> u32 {
        self.get_value(self.circuit.get_variable_cell(variable)) as u32
    }

    pub fn to_state(&self) -> State {
        self.circuit.variables.iter().map(|&cell| self.get_value(cell) as u32).collect()
    }

    #[inline(always)]
    pub fn evaluate_formula(&mut self, formula: &CellFormula, base: CellId) -> i64 {
        let inputs =
            formula.inputs.iter().map(|link| self.cells[link.resolve_from(base).index()].value);
        self.circuit.kernels[formula.kernel as usize].evaluate_inputs(inputs, &mut self.registers)
    }

    /// Sets `variable` to `code`. Formulas are stale until [`Self::propagate_changes`] is called.
    pub fn assign_variable(&mut self, variable: VarId, code: u32) {
        self.set_cell(self.circuit.get_variable_cell(variable), code.into());
    }

    /// Sets the cell `id` to `value`, and queues its readers. Returns whether the value changed.
    #[inline(always)]
    pub fn set_cell(&mut self, id: CellId, value: i64) -> bool {
        let cell = &mut self.cells[id.index()];
        let change = value.wrapping_sub(std::mem::replace(&mut cell.value, value));
        if change == 0 {
            return false;
        }
        let wirings = &self.circuit.wirings;
        let wiring = &wirings[cell.wiring as usize];
        self.queue_readers(id, wiring);
        for link in &wiring.accumulators {
            // An accumulator is never a term of another, so no recursion is needed.
            let id = link.resolve_from(id);
            let accumulator = &mut self.cells[id.index()];
            accumulator.value = accumulator.value.wrapping_add(change);
            let wiring = &wirings[accumulator.wiring as usize];
            self.queue_readers(id, wiring);
        }
        true
    }

    /// Whether `cell` would be true after `writes`, which set variables. No formula may be stale.
    pub fn is_true_after(
        &mut self,
        cell: CellId,
        writes: impl Iterator<Item = (CellId, i64)>,
    ) -> bool {
        let mut old_values = Vec::new();
        for (target, value) in writes {
            old_values.push((target, self.get_value(target)));
            self.set_cell(target, value);
        }
        self.propagate_changes(|_, _| {});
        let is_true = self.is_true(cell);
        for (target, value) in old_values.into_iter().rev() {
            self.set_cell(target, value);
        }
        self.propagate_changes(|_, _| {});
        is_true
    }

    #[inline(always)]
    fn queue_readers(&mut self, id: CellId, wiring: &Wiring) {
        for link in &wiring.readers {
            let id = link.resolve_from(id);
            let reader = &mut self.cells[id.index()];
            if !std::mem::replace(&mut reader.is_queued, true) {
                self.queues[self.circuit.wirings[reader.wiring as usize].level as usize].push(id);
                self.queued_count += 1;
            }
        }
    }

    /// Reevaluates the stale formulas, and calls `on_change` with the new value of each signal that
    /// changes.
    ///
    /// Evaluation in order of level computes each cell at most once, so no intermediate value is
    /// ever reported.
    #[inline(always)]
    pub fn propagate_changes(&mut self, mut on_change: impl FnMut(CellId, i64)) {
        let mut level = 0;
        while self.queued_count > 0 {
            let Some(id) = self.queues[level].pop() else {
                level += 1;
                continue;
            };
            self.queued_count -= 1;
            let cell = &mut self.cells[id.index()];
            cell.is_queued = false;
            let wiring = &self.circuit.wirings[cell.wiring as usize];
            let value =
                self.evaluate_formula(wiring.formula.as_ref().expect("readers are formulas"), id);
            if self.set_cell(id, value) && wiring.is_signal {
                on_change(id, value);
            }
        }
    }
}
