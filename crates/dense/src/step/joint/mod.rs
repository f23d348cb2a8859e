//! Steps in which several processes move.
//!
//! A joint step takes one term from each moving process: the masks intersect and the offsets add.
//! Each process is one stage, and the stages are ordered so that most of their costs add rather
//! than multiply. A tile is one cache line here.

mod backward;
mod forward;
mod moves;
mod order;

use itertools::Itertools;
use stabcheck_engine::{EngineResult, StopReason};
use stabcheck_model::{Model, TransitionFilter};

pub use forward::ForwardExpander;
pub use moves::CompiledProcesses;

use self::moves::{CompiledProcess, MoveTerm};
use self::order::ShiftMode;
use crate::bits::{Bits512, tile};
use crate::compile::TileTable;
use crate::executor::Executor;
use crate::layout::{AddressOffset, TileAddress};

/// The bit of [`PartialStep::excluded`] that an action of no process sets, after which every stage
/// is idle. It is the bit of the first stage, which no earlier stage can exclude.
const ALL_EXCLUDED: u64 = 1;

/// The steps of a daemon that moves several processes, among those that a filter admits.
pub struct JointStep<'a> {
    executor: &'a Executor,
    stages: Vec<ProcessStage<'a>>,
    /// One bit for each action set that a step must intersect. Bit 0 stands for the set of all
    /// actions.
    required: u64,
    /// The mask of the used bits of a tile.
    full: Bits512,
}

/// The stage of one process.
struct ProcessStage<'a> {
    shift_mode: ShiftMode,
    /// Each move that is not forbidden, with the required sets that it satisfies.
    moves: Vec<(u64, &'a TileTable<Vec<MoveTerm>>)>,
    must_move: &'a TileTable<Bits512>,
    /// The bit of this stage. `conflict_mask` has the bits of the later stages that cannot move
    /// with it.
    bit: u64,
    conflict_mask: u64,
}

/// The summary of the moves chosen so far, on which later stages depend.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct PartialStep {
    /// The tile offset so far, and the sum of the deferred shifts.
    offset: AddressOffset,
    /// The required sets that are satisfied.
    satisfied_sets: u64,
    /// The stages that may no longer move.
    excluded: u64,
    /// The shared variables that have been written.
    written: u64,
}

impl<'a> JointStep<'a> {
    pub fn new(
        executor: &'a Executor,
        model: &Model,
        CompiledProcesses { processes, .. }: &'a CompiledProcesses,
        filter: &TransitionFilter,
    ) -> EngineResult<Self> {
        let required = filter.required.iter().unique().collect_vec();
        let has_conflicts = model.get_scheduling_rules().has_neighbour_conflicts();
        if required.len() >= u64::BITS as usize {
            return Err(StopReason::Unsupported(format!(
                "the dense engine supports at most 63 required action sets; this check has {}",
                required.len()
            )));
        } else if has_conflicts && processes.len() > u64::BITS as usize {
            return Err(StopReason::Unsupported(format!(
                "the dense engine supports at most 64 processes under the local daemon; the model has {}",
                processes.len()
            )));
        }
        let get_satisfied_sets = |action| {
            let sets = required.iter().positions(|set| set.contains(action));
            sets.fold(1, |satisfied_sets, set| satisfied_sets | 2 << set)
        };
        let create_stage = |(index, process): (usize, &'a CompiledProcess)| {
            let allowed =
                process.moves.iter().filter(|branch| !filter.forbidden.contains(branch.0));
            let later = index + 1..processes.len();
            let conflicting =
                later.filter(|&k| !model.may_move_together(process.id, processes[k].id));
            ProcessStage {
                shift_mode: process.shift_mode,
                moves: allowed
                    .map(|(action, terms)| (get_satisfied_sets(*action), terms))
                    .collect(),
                must_move: &process.must_move,
                bit: if has_conflicts { 1 << index } else { 0 },
                conflict_mask: match process.id {
                    Some(_) => conflicting.map(|index| 1 << index).sum(),
                    None => ALL_EXCLUDED,
                },
            }
        };
        let stages = processes.iter().enumerate().map(create_stage).collect();
        let mut full = [Bits512::EMPTY];
        tile::insert_range(&mut full, 0..executor.layout.bits_per_tile);
        Ok(Self { executor, stages, full: full[0], required: u64::MAX >> (63 - required.len()) })
    }
}

impl<'a> ProcessStage<'a> {
    /// Returns the states of the tile at `address` in which the process need not move after `partial`.
    #[inline(always)]
    fn get_idle_mask(&self, address: TileAddress, partial: PartialStep) -> Bits512 {
        !if partial.excluded & ALL_EXCLUDED == 0 {
            *self.must_move.get_case(address)
        } else {
            Bits512::EMPTY
        }
    }

    /// Returns `partial` after the process does not move.
    #[inline(always)]
    fn apply_idle(&self, partial: PartialStep) -> PartialStep {
        PartialStep { excluded: partial.excluded & !self.bit, ..partial }
    }

    /// The moves that may follow `partial`.
    #[inline(always)]
    fn get_allowed_moves(&self, partial: PartialStep) -> &[(u64, &'a TileTable<Vec<MoveTerm>>)] {
        if partial.excluded & (self.bit | ALL_EXCLUDED) == 0 { &self.moves } else { &[] }
    }

    /// Returns `partial` after the process applies `term`, and the shift to apply immediately.
    #[inline(always)]
    fn apply_term(
        &self,
        mut partial: PartialStep,
        satisfied_sets: u64,
        term: &MoveTerm,
    ) -> (PartialStep, i32) {
        let immediate_shift =
            if self.shift_mode == ShiftMode::Deferred { 0 } else { term.offset.bits };
        partial.offset = partial.offset
            + AddressOffset { bits: term.offset.bits - immediate_shift, ..term.offset };
        partial.satisfied_sets |= satisfied_sets;
        partial.excluded |= self.conflict_mask;
        for &(variable_index, change) in &term.shared_writes {
            if partial.written >> variable_index & 1 == 0 {
                partial.offset = partial.offset + AddressOffset::new(change);
                partial.written |= 1 << variable_index;
            }
        }
        (partial, immediate_shift)
    }
}
