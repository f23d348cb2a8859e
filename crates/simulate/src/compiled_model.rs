//! Compiles a model to a circuit, for incremental execution.

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{
    Action, ActionId, Expr, FairnessKind, Model, RuntimeError, VarId, Visibility,
};

use crate::circuit::{
    CellFormula, CellId, CellLayout, CellLink, Circuit, CircuitBuilder, NodeId, UnplacedFormula,
    deduplicate_items,
};

/// A compiled model, which all its [executions](crate::Execution) share.
pub struct CompiledModel<'a> {
    pub(crate) model: &'a Model,
    pub(crate) circuit: Circuit,
    /// The cell of each guard that is not the constant `false`.
    pub(crate) guards: Vec<CellId>,
    /// Indexed by cell: the action whose guard the cell holds.
    pub(crate) action_entries: Vec<ActionEntry>,
    pub(crate) commands: Vec<CompiledCommand>,
    pub(crate) write_conflicts: WriteConflicts,
    /// The cell that is true if an action or the constraint has a runtime error.
    pub(crate) error_cell: CellId,
    /// The cell of the model's constraint, if it has one.
    pub(crate) constraint_cell: Option<CellId>,
    /// Indexed by process: the first scalar of each variable that a transient fault can change.
    pub(crate) corruptible_variables: Vec<Vec<VarId>>,
    /// The cell of each probe expression.
    pub(crate) probes: Vec<CellId>,
}

/// Whether processes that move together can write the same variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteConflicts {
    Possible,
    Impossible,
}

/// The number of a process, or 0 for the actions of no process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Participant(pub u32);

impl Participant {
    pub const TOP_LEVEL: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ActionEntry {
    pub action: ActionId,
    pub participant: Participant,
    /// The index of the action's moves in `commands`.
    pub command: u32,
    /// Whether the action is not optional.
    pub is_required: bool,
}

/// The moves of an action, with links relative to the cell of its guard.
pub(crate) type CompiledCommand = Vec<CompiledMove<CellFormula, CellLink>>;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct CompiledMove<F, T> {
    /// `None` if the move applies whenever the guard is true.
    pub condition: Option<F>,
    pub writes: Vec<CompiledAssignment<F, T>>,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct CompiledAssignment<F, T> {
    pub target: T,
    pub value: F,
    /// `None` if the assignment is unconditional, or if write conflicts are impossible, in which
    /// case writing the old value is equivalent to skipping the assignment.
    pub condition: Option<F>,
}

impl<'a> CompiledModel<'a> {
    /// Compiles `model`. Its executions maintain the values of the expressions `probes`.
    pub fn new(model: &'a Model, probes: &[Expr], budget: &Budget) -> EngineResult<Self> {
        let mut builder = CircuitBuilder::new(model, budget)?;
        let write_conflicts = classify_write_conflicts(model);
        let live_actions =
            model.action_ids().filter(|&id| !model[id].guard.is_false()).collect_vec();
        let guards: Vec<_> =
            live_actions.iter().map(|&id| builder.add_signal(&model[id].guard)).try_collect()?;
        let unplaced_commands: Vec<_> = live_actions
            .iter()
            .map(|&id| compile_moves(&model[id], write_conflicts, &mut builder))
            .try_collect()?;
        let error_cell = builder.intern_expr(&build_error_disjunction(
            model
                .actions
                .iter()
                .flat_map(|action| &action.error_conditions)
                .chain(&model.constraint.error_conditions),
        ))?;
        let constraint_node = model
            .has_constraint()
            .then(|| builder.intern_expr(model.constraint.expr()))
            .transpose()?;
        let probes: Vec<_> = probes.iter().map(|probe| builder.intern_expr(probe)).try_collect()?;
        let (circuit, layout) = builder.build_circuit()?;

        let placed_commands = unplaced_commands
            .into_iter()
            .zip(&guards)
            .map(|(moves, &guard_node)| place_command(moves, guard_node, &layout));
        let (commands, command_indices) = deduplicate_items(placed_commands);
        budget.check()?;
        let empty_entry = ActionEntry {
            action: ActionId(0),
            participant: Participant::TOP_LEVEL,
            command: 0,
            is_required: false,
        };
        let mut action_entries = vec![empty_entry; circuit.count_cells()];
        let guards = guards.into_iter().map(|guard| layout.get_cell_id(guard)).collect_vec();
        for ((action, guard), command) in live_actions.into_iter().zip(&guards).zip(command_indices)
        {
            action_entries[guard.index()] = ActionEntry {
                action,
                participant: Participant(model[action].get_participant_number()),
                command,
                is_required: model[action].fairness_kind != FairnessKind::Optional,
            };
        }
        let mut corruptible_variables = vec![Vec::new(); model.graph.process_count()];
        for variable in model.iter_declared_variables() {
            if let Some(owner) = variable.owner()
                && variable.visibility() != Visibility::Input
            {
                corruptible_variables[owner.index()].push(variable.first_id());
            }
        }
        let error_cell = layout.get_cell_id(error_cell);
        let probes = probes.into_iter().map(|probe| layout.get_cell_id(probe)).collect();
        Ok(Self {
            model,
            circuit,
            guards,
            action_entries,
            commands,
            write_conflicts,
            error_cell,
            constraint_cell: constraint_node.map(|node| layout.get_cell_id(node)),
            corruptible_variables,
            probes,
        })
    }
}

/// Returns the disjunction of the conditions of `errors`. Unlike
/// [`RuntimeError::build_any_condition`], it does not discard unsatisfiable conditions, which would
/// take a table for each.
pub(crate) fn build_error_disjunction<'a>(
    errors: impl IntoIterator<Item = &'a RuntimeError>,
) -> Expr {
    Expr::any(errors.into_iter().map(|error| error.condition.clone()))
}

fn classify_write_conflicts(model: &Model) -> WriteConflicts {
    let writes_unowned_variable = |action: &Action| {
        let mut writes = action.moves.iter().flat_map(|action_move| &action_move.writes);
        action.process.is_some()
            && writes.any(|write| model[write.variable].owner != action.process)
    };
    if !model.get_scheduling_rules().is_interleaving()
        && model.actions.iter().any(writes_unowned_variable)
    {
        WriteConflicts::Possible
    } else {
        WriteConflicts::Impossible
    }
}

fn compile_moves(
    action: &Action,
    write_conflicts: WriteConflicts,
    builder: &mut CircuitBuilder,
) -> EngineResult<Vec<CompiledMove<UnplacedFormula, NodeId>>> {
    let mut moves = Vec::with_capacity(action.moves.len());
    for action_move in &action.moves {
        let condition = (!action_move.condition.is_true())
            .then(|| builder.compile_formula(&action_move.condition))
            .transpose()?;
        let mut writes = Vec::with_capacity(action_move.writes.len());
        for write in &action_move.writes {
            writes.push(CompiledAssignment {
                target: builder.get_variable_node(write.variable),
                value: builder.compile_formula(&write.value)?,
                condition: (write_conflicts == WriteConflicts::Possible
                    && !write.assignment_condition.is_true())
                .then(|| builder.compile_formula(&write.assignment_condition))
                .transpose()?,
            });
        }
        moves.push(CompiledMove { condition, writes });
    }
    Ok(moves)
}

fn place_command(
    moves: Vec<CompiledMove<UnplacedFormula, NodeId>>,
    guard: NodeId,
    layout: &CellLayout,
) -> CompiledCommand {
    let place_formula = |formula: UnplacedFormula| layout.place_formula(&formula, guard);
    let place_assignment =
        |write: CompiledAssignment<UnplacedFormula, NodeId>| CompiledAssignment {
            target: layout.create_link(guard, write.target),
            value: place_formula(write.value),
            condition: write.condition.map(place_formula),
        };
    let place_move = |action_move: CompiledMove<UnplacedFormula, NodeId>| CompiledMove {
        condition: action_move.condition.map(place_formula),
        writes: action_move.writes.into_iter().map(place_assignment).collect(),
    };
    moves.into_iter().map(place_move).collect()
}
