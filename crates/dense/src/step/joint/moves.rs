//! Compiles each process's moves into terms of one line.

use itertools::Itertools;
use smallvec::SmallVec;
use stabcheck_engine::{EngineResult, Reservation, StopReason};
use stabcheck_model::{ActionId, Model, Move, VarId};
use stabcheck_topology::ProcessId;

use super::order::{self, ShiftMode};
use crate::bits::Bits512;
use crate::compile::{MaskCompiler, TileTable, TiledFunction};
use crate::layout::AddressOffset;
use crate::step::relation::Interner;

/// The backward search recurses once for each process, so the stack size bounds their count.
const MAX_PROCESSES: usize = 4096;

/// A move's writes to variables that several processes write, as pairs of a variable index and an
/// address offset. The last writer's value applies, as in the interpreter.
type SharedWrites = SmallVec<(u8, i64), 1>;

/// The effect of a move in the states of `mask`.
pub struct MoveTerm {
    pub mask: Bits512,
    pub offset: AddressOffset,
    pub shared_writes: SharedWrites,
}

pub struct CompiledProcess {
    /// `None` for the actions of no process.
    pub id: Option<ProcessId>,
    pub shift_mode: ShiftMode,
    pub moves: Vec<(ActionId, TileTable<Vec<MoveTerm>>)>,
    /// The states in which it must move.
    pub must_move: TileTable<Bits512>,
}

/// The moves of every process, in the order in which they are applied.
pub struct CompiledProcesses {
    pub(super) processes: Vec<CompiledProcess>,
    _reservations: Vec<Reservation>,
}

impl CompiledProcesses {
    pub fn new(compiler: &mut MaskCompiler, model: &Model) -> EngineResult<Self> {
        let process_count = model.actions.iter().map(|action| action.process).dedup().count();
        if process_count > MAX_PROCESSES {
            return Err(StopReason::Unsupported(format!(
                "the dense engine supports at most {MAX_PROCESSES} processes under this daemon; \
                 the model has {process_count}"
            )));
        }
        let writers =
            model.actions.iter().filter(|action| action.process.is_some()).flat_map(|action| {
                action
                    .collect_written_variables()
                    .into_iter()
                    .map(|variable| (variable, action.process))
            });
        let shared_variables = writers.unique().map(|(variable, _)| variable).duplicates();
        let shared_variables =
            shared_variables.filter(|&variable| model.get_domain_size(variable) > 1).collect_vec();
        let (mut processes, mut reservations) = (Vec::new(), Vec::new());
        let executor = &compiler.executor;
        for (id, shift_mode) in
            order::order_processes(model, &executor.layout, &shared_variables, &executor.budget)?
        {
            let mut moves = Vec::new();
            let shared_variables = if id.is_some() { &shared_variables[..] } else { &[] };
            for action in model.get_process_actions(id) {
                for branch in &model[action].moves {
                    let terms = compile_terms(compiler, model, action, branch, shared_variables)?;
                    let count = terms.cases.iter().map(Vec::len).sum();
                    reservations.push(compiler.executor.pool.reserve_items::<MoveTerm>(count)?);
                    moves.push((action, terms));
                }
            }
            let must_move = compiler.compile_guard(&model.build_must_move_predicate(id))?;
            let must_move = tabulate_function(compiler, &must_move, |pieces| {
                pieces.next().map_or(Bits512::EMPTY, |(_, mask)| mask)
            })?;
            processes.push(CompiledProcess { id, shift_mode, moves, must_move });
            compiler.evict_if_full()?;
        }
        Ok(Self { processes, _reservations: reservations })
    }
}

fn compile_terms(
    compiler: &mut MaskCompiler,
    model: &Model,
    action: ActionId,
    branch: &Move,
    shared_variables: &[VarId],
) -> EngineResult<TileTable<Vec<MoveTerm>>> {
    let private_displacement =
        compiler.compile_displacement(&model[action].guard, branch, |id| {
            !shared_variables.contains(&id)
        })?;
    // From here on, the function's values are indices into `effects`.
    let mut effects = Interner::default();
    let mut function = compiler.map_values(&private_displacement, |private_displacement| {
        Some(effects.insert_full((private_displacement, SharedWrites::new())).0 as i64)
    })?;
    for write in &branch.writes {
        let Some(variable_index) = shared_variables.iter().position(|&id| id == write.variable)
        else {
            continue;
        };
        let (change, assigned) = (
            compiler.compile_write(write)?,
            compiler.compile_expression(&write.assignment_condition)?,
        );
        let change = compiler.zip_with([&change, &assigned], |change, is_assigned| {
            Some(if is_assigned != 0 { change } else { i64::MIN })
        })?;
        let mut extended_effects = Interner::default();
        function = compiler.zip_with([&function, &change], |effect, change| {
            let mut effect = effects[effect as usize].clone();
            effect.1.extend((change != i64::MIN).then_some((variable_index as u8, change)));
            Some(extended_effects.insert_full(effect).0 as i64)
        })?;
        effects = extended_effects;
    }
    tabulate_function(compiler, &function, |pieces| {
        let term = |(effect, mask)| {
            let (displacement, shared_writes) = effects[effect as usize].clone();
            MoveTerm { mask, offset: AddressOffset::new(displacement), shared_writes }
        };
        pieces.map(term).sorted_by_key(|term| term.offset).collect()
    })
}

fn tabulate_function<T>(
    compiler: &MaskCompiler,
    function: &TiledFunction,
    convert: impl Fn(&mut dyn Iterator<Item = (i64, Bits512)>) -> T,
) -> EngineResult<TileTable<T>> {
    let cases = function.cases.iter().map(|case| {
        convert(&mut case.iter().map(|piece| (piece.value, compiler.masks[piece.mask][0])))
    });
    TileTable::new(&compiler.executor, function.digits, function.rows.clone(), cases.collect())
}
