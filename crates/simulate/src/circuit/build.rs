//! Partitions expressions into cells, and assigns the cells their indices.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use stabcheck_engine::{Budget, EngineResult, Reservation};
use stabcheck_model::{Bounds, Expr, Model, Op, VarId};

use super::kernel::{FormulaTemplate, Kernel, OperandSource};
use super::{Cell, CellFormula, CellId, CellLink, Circuit, CircuitState, Wiring};

/// An operator with more operands than this becomes an accumulator.
const MAX_INLINE_OPERANDS: usize = 8;
/// An operand with more nodes than this gets a separate cell, which bounds the size of a formula.
const MAX_INLINE_NODES: u32 = 48;
/// An accumulator with more terms than this is shared rather than owned by a process.
const MAX_LOCAL_ACCUMULATOR_TERMS: usize = 64;
/// The owner id of the cells that no process owns.
const SHARED_OWNER: u32 = 0;
/// The number of formulas between two checks of the budget.
const BUDGET_CHECK_INTERVAL: u64 = 1 << 10;
/// An estimate of the peak memory of compilation, per formula or variable.
const BUILD_BYTES_PER_NODE: u64 = 320;

/// Identifies a cell before it is assigned a [`CellId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(u32);

/// A formula whose inputs are still [`NodeId`]s.
pub struct UnplacedFormula {
    template_index: u32,
    inputs: InputNodes,
}

/// Whether the changes of a formula cell are reported to the caller of propagation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reporting {
    Signal,
    Silent,
}

struct CircuitNode {
    formula: Option<UnplacedFormula>,
    /// The process with whose cells this cell is stored, or [`SHARED_OWNER`].
    owner_id: u32,
    level: u32,
    is_signal: bool,
}

/// Builds a [`Circuit`]. The variables are the first nodes, and every node follows its inputs.
pub struct CircuitBuilder {
    nodes: Vec<CircuitNode>,
    variable_count: usize,
    /// Pairs of a term and the accumulator that it is added to.
    accumulator_terms: Vec<(NodeId, NodeId)>,
    nodes_by_expr: FxHashMap<Expr, NodeId>,
    /// The distinct templates, each with the number of formulas that use it.
    templates: IndexMap<FormulaTemplate, u32, FxBuildHasher>,
    /// Reusable buffers, because nearly every template is a duplicate.
    template_pool: Vec<FormulaTemplate>,
    formula_count: u64,
    budget: Budget,
    memory: Vec<Reservation>,
}

impl CircuitBuilder {
    pub fn new(model: &Model, budget: &Budget) -> EngineResult<Self> {
        budget.check()?;
        let memory = vec![budget.reserve(BUILD_BYTES_PER_NODE * model.variables.len() as u64)?];
        let owner_ids = model
            .variables
            .iter()
            .map(|variable| variable.owner.map_or(SHARED_OWNER, |owner| owner.0));
        Ok(Self {
            nodes: owner_ids
                .map(|owner_id| CircuitNode { formula: None, owner_id, level: 0, is_signal: false })
                .collect(),
            variable_count: model.variables.len(),
            accumulator_terms: Vec::new(),
            nodes_by_expr: FxHashMap::default(),
            templates: IndexMap::default(),
            template_pool: Vec::new(),
            formula_count: 0,
            budget: budget.clone(),
            memory,
        })
    }

    pub fn get_variable_node(&self, variable: VarId) -> NodeId {
        NodeId(variable.0)
    }

    /// Returns the node that holds the value of `expr`, which is added if it is new.
    pub fn intern_expr(&mut self, expr: &Expr) -> EngineResult<NodeId> {
        if let Some(node_id) = self.find_node(expr) {
            return Ok(node_id);
        }
        let formula = self.compile_formula(expr)?;
        let node_id = self.add_formula(formula, Reporting::Silent);
        self.nodes_by_expr.insert(expr.clone(), node_id);
        Ok(node_id)
    }

    /// Adds a signal: a new node for `expr` whose changes are reported.
    pub fn add_signal(&mut self, expr: &Expr) -> EngineResult<NodeId> {
        let formula = self.compile_formula(expr)?;
        let node_id = self.add_formula(formula, Reporting::Signal);
        self.nodes_by_expr.entry(expr.clone()).or_insert(node_id);
        Ok(node_id)
    }

    /// Compiles `expr` for evaluation on demand. Only its large operands get cells.
    pub fn compile_formula(&mut self, expr: &Expr) -> EngineResult<UnplacedFormula> {
        self.formula_count += 1;
        if self.formula_count.is_multiple_of(BUDGET_CHECK_INTERVAL) {
            self.budget.check()?;
            self.memory.push(self.budget.reserve(BUILD_BYTES_PER_NODE * BUDGET_CHECK_INTERVAL)?);
        }
        let (mut template, mut inputs) =
            (self.template_pool.pop().unwrap_or_default(), SmallVec::new());
        let result = self.emit_expr(expr, &mut template, &mut inputs)?;
        template.operands.push(result);
        let template_index = self
            .templates
            .get_index_of(&template)
            .unwrap_or_else(|| self.templates.insert_full(template.clone(), 0).0);
        self.templates[template_index] += 1;
        template.clear();
        self.template_pool.push(template);
        Ok(UnplacedFormula { template_index: template_index as u32, inputs })
    }

    fn find_node(&self, expr: &Expr) -> Option<NodeId> {
        match expr.op() {
            Op::Variable { id, .. } => Some(self.get_variable_node(*id)),
            _ => self.nodes_by_expr.get(expr).copied(),
        }
    }

    fn emit_expr(
        &mut self,
        expr: &Expr,
        template: &mut FormulaTemplate,
        inputs: &mut InputNodes,
    ) -> EngineResult<OperandSource> {
        if let Some(value) = expr.as_constant() {
            return Ok(OperandSource::Constant(value));
        } else if let Some(node_id) = self.find_node(expr) {
            return Ok(read_input(node_id, expr.bounds(), template, inputs));
        }
        let operand_count = expr.operands().len();
        let (op, operands): (_, SmallVec<_, MAX_INLINE_OPERANDS>) = if operand_count
            > MAX_INLINE_OPERANDS
        {
            let true_count = operand_count as i64;
            let (op, constant, bounds) = match expr.op() {
                Op::And => (Op::Equal, true_count, Bounds { low: 0, high: true_count }),
                Op::Or => (Op::Less, 0, Bounds { low: 0, high: true_count }),
                _ => (Op::Sum, 0, expr.bounds()),
            };
            let accumulator =
                read_input(self.add_accumulator(expr.operands())?, bounds, template, inputs);
            (op, [OperandSource::Constant(constant), accumulator].into_iter().collect())
        } else {
            let emit_operand = |operand: &Expr| {
                // An operator on an accumulator gets a cell too, so that a change of the sum
                // that leaves its value unchanged is not propagated.
                if operand.tree_size() > MAX_INLINE_NODES
                    || operand.operands().len() > MAX_INLINE_OPERANDS
                {
                    Ok(read_input(self.intern_expr(operand)?, operand.bounds(), template, inputs))
                } else {
                    self.emit_expr(operand, template, inputs)
                }
            };
            (expr.op().clone(), expr.operands().iter().map(emit_operand).try_collect()?)
        };
        template.operators.push((op, operands.len() as u32));
        template.operands.extend(operands);
        Ok(OperandSource::Result(template.operators.len() as u32 - 1))
    }

    fn add_accumulator(&mut self, terms: &[Expr]) -> EngineResult<NodeId> {
        let term_nodes: Vec<_> = terms.iter().map(|term| self.intern_expr(term)).try_collect()?;
        let mut node = self.create_node_over(&term_nodes);
        if term_nodes.len() > MAX_LOCAL_ACCUMULATOR_TERMS {
            node.owner_id = SHARED_OWNER;
        }
        let accumulator = self.push_node(node);
        self.accumulator_terms.extend(term_nodes.into_iter().map(|term| (term, accumulator)));
        Ok(accumulator)
    }

    fn add_formula(&mut self, formula: UnplacedFormula, reporting: Reporting) -> NodeId {
        let node = self.create_node_over(&formula.inputs);
        self.push_node(CircuitNode {
            formula: Some(formula),
            level: node.level + 1,
            is_signal: reporting == Reporting::Signal,
            ..node
        })
    }

    fn create_node_over(&self, inputs: &[NodeId]) -> CircuitNode {
        let inputs = inputs.iter().map(|input| &self.nodes[input.0 as usize]);
        let level = inputs.clone().map(|input| input.level).max().unwrap_or(0);
        let owner_id = inputs
            .map(|input| input.owner_id)
            .find(|&owner_id| owner_id != SHARED_OWNER)
            .unwrap_or(SHARED_OWNER);
        CircuitNode { formula: None, owner_id, level, is_signal: false }
    }

    fn push_node(&mut self, node: CircuitNode) -> NodeId {
        self.nodes.push(node);
        NodeId(u32::try_from(self.nodes.len() - 1).expect("ground models are limited in size"))
    }

    /// Returns the circuit, and the mapping from nodes to its cells.
    pub fn build_circuit(self) -> EngineResult<(Circuit, CellLayout)> {
        let node_ids = || (0..self.nodes.len() as u32).map(NodeId);
        let get_node = |node_id: NodeId| &self.nodes[node_id.0 as usize];
        let mut layout = CellLayout {
            cell_ids: vec![CellId(0); self.nodes.len()],
            shared_cell_count: node_ids()
                .filter(|&node_id| get_node(node_id).owner_id == SHARED_OWNER)
                .count() as u32,
            _build_memory: self.memory,
        };
        for (cell_index, node_id) in
            (0..).zip(node_ids().sorted_by_key(|&node_id| get_node(node_id).owner_id))
        {
            layout.cell_ids[node_id.0 as usize] = CellId(cell_index);
        }

        let mut wirings = (node_ids().zip(&self.nodes))
            .map(|(node_id, CircuitNode { formula, level, is_signal, .. })| Wiring {
                formula: formula.as_ref().map(|formula| layout.place_formula(formula, node_id)),
                level: *level,
                is_signal: *is_signal,
                ..Wiring::default()
            })
            .collect_vec();
        for (reader, node) in node_ids().zip(&self.nodes) {
            for &input in node.formula.iter().flat_map(|formula| &formula.inputs) {
                wirings[input.0 as usize].readers.push(layout.create_link(input, reader));
            }
        }
        for &(term, accumulator) in &self.accumulator_terms {
            wirings[term.0 as usize].accumulators.push(layout.create_link(term, accumulator));
        }
        self.budget.check()?;
        let (wirings, wiring_indices) = deduplicate_items(wirings);
        self.budget.check()?;
        let mut initial_cells =
            vec![Cell { value: 0, wiring: 0, is_queued: false }; self.nodes.len()];
        for (cell_id, wiring_index) in layout.cell_ids.iter().zip(wiring_indices) {
            initial_cells[cell_id.index()].wiring = wiring_index;
        }
        let mut circuit = Circuit {
            // `CompiledModel` uses the same number of bytes per cell to map cells to actions.
            _memory: self.budget.reserve(
                (2 * size_of_val(&initial_cells[..]) + size_of_val(&wirings[..])) as u64,
            )?,
            kernels: Kernel::compile_all(self.templates.as_slice()),
            level_count: wirings.iter().map(|wiring| wiring.level as usize + 1).max().unwrap_or(0),
            wirings,
            variables: layout.cell_ids[..self.variable_count].to_vec(),
            initial_cells,
        };
        circuit.initial_cells = compute_initial_cells(&circuit, &layout.cell_ids);
        Ok((circuit, layout))
    }
}

type InputNodes = SmallVec<NodeId, 4>;

fn read_input(
    node_id: NodeId,
    bounds: Bounds,
    template: &mut FormulaTemplate,
    inputs: &mut InputNodes,
) -> OperandSource {
    let input_index = inputs.iter().position(|&input| input == node_id).unwrap_or_else(|| {
        template.add_input(bounds);
        inputs.push(node_id);
        inputs.len() - 1
    });
    OperandSource::Input(input_index as u32)
}

/// Evaluates every formula in the all-zero state. `order` must be a topological order.
fn compute_initial_cells(circuit: &Circuit, order: &[CellId]) -> Vec<Cell> {
    let mut cells = CircuitState::new(circuit);
    for &id in order {
        let wiring = &circuit.wirings[cells.cells[id.index()].wiring as usize];
        if let Some(formula) = &wiring.formula {
            let value = cells.evaluate_formula(formula, id);
            cells.cells[id.index()].value = value;
            for link in &wiring.accumulators {
                let accumulator = &mut cells.cells[link.resolve_from(id).index()];
                accumulator.value = accumulator.value.wrapping_add(value);
            }
        }
    }
    cells.cells
}

/// Returns the distinct `items` in order of first occurrence, and each item's index among them.
pub fn deduplicate_items<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> (Vec<T>, Vec<u32>) {
    let mut distinct_items = IndexSet::with_hasher(FxBuildHasher);
    let indices = items.into_iter().map(|item| distinct_items.insert_full(item).0 as u32).collect();
    (distinct_items.into_iter().collect(), indices)
}

/// The mapping from the nodes of a builder to the cells of its circuit.
pub struct CellLayout {
    cell_ids: Vec<CellId>,
    /// The number of cells that no process owns. They have the lowest indices.
    shared_cell_count: u32,
    /// The reservation for compilation, which ends when the layout is dropped.
    _build_memory: Vec<Reservation>,
}

impl CellLayout {
    pub fn get_cell_id(&self, node_id: NodeId) -> CellId {
        self.cell_ids[node_id.0 as usize]
    }

    pub fn create_link(&self, from: NodeId, to: NodeId) -> CellLink {
        let (CellId(from), CellId(to)) = (self.get_cell_id(from), self.get_cell_id(to));
        if to < self.shared_cell_count {
            CellLink { mask: 0, offset: to }
        } else {
            CellLink { mask: !0, offset: to.wrapping_sub(from) }
        }
    }

    pub fn place_formula(&self, formula: &UnplacedFormula, base: NodeId) -> CellFormula {
        let inputs = formula.inputs.iter().map(|&input| self.create_link(base, input)).collect();
        CellFormula { kernel: formula.template_index, inputs }
    }
}
