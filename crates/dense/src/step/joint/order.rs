//! Orders the stages of a joint step.
//!
//! All moving processes read the old state. Its outer digits are fixed by the current tile, so only
//! inner variables can be overwritten: a process may shift the tile immediately only if no later
//! process reads what it writes.

use std::collections::BTreeSet;

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{Model, VarId};
use stabcheck_topology::ProcessId;

use crate::layout::TileLayout;

/// How a process's terms are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShiftMode {
    /// The terms shift the tile immediately, so their cost adds to that of later stages.
    Immediate,
    /// The shifts are deferred until all readers have run, so their cost multiplies that of later
    /// stages.
    Deferred,
    /// The process accesses no inner variable that changes. Such processes come last.
    Independent,
}

/// The inner variables of one process.
struct ProcessAccess {
    id: Option<ProcessId>,
    reads: BTreeSet<VarId>,
    writes: BTreeSet<VarId>,
    writes_shared_variable: bool,
}

/// Returns the participants that have an action, in stage order, each with its shift mode. The
/// actions of no process come first.
pub fn order_processes(
    model: &Model,
    layout: &TileLayout,
    shared_variables: &[VarId],
    budget: &Budget,
) -> EngineResult<Vec<(Option<ProcessId>, ShiftMode)>> {
    let is_inner = |&variable: &VarId| layout.get_variable(variable).inner.radix > 1;
    let compute_access = |id: Option<ProcessId>| {
        let actions = || model.get_process_actions(id).map(|action| &model[action]);
        let written = actions().flat_map(|action| action.collect_written_variables()).collect_vec();
        ProcessAccess {
            id,
            reads: actions().flat_map(|action| action.compute_support()).filter(is_inner).collect(),
            writes_shared_variable: written
                .iter()
                .any(|variable| shared_variables.contains(variable)),
            writes: written.into_iter().filter(is_inner).collect(),
        }
    };
    let acting = model.actions.iter().map(|action| action.process).dedup();
    let (mut deferred, mut remaining): (Vec<_>, Vec<_>) =
        acting.map(compute_access).partition(|access| access.id.is_none());
    let changing: BTreeSet<_> =
        remaining.iter().flat_map(|process| &process.writes).copied().collect();

    // The first stage to write a shared variable determines it, so those processes go in reverse
    // order.
    let shared_writers =
        remaining.extract_if(.., |process| process.writes_shared_variable).collect_vec();
    deferred.extend(shared_writers.into_iter().rev());
    let mut order = deferred.iter().map(|process| (process.id, ShiftMode::Deferred)).collect_vec();
    let independent =
        remaining.extract_if(.., |process| process.reads.is_disjoint(&changing)).collect_vec();
    loop {
        budget.check()?;
        let count_readers = |writer: &ProcessAccess| {
            let others = remaining.iter().filter(|other| other.id != writer.id);
            others.filter(|other| !other.reads.is_disjoint(&writer.writes)).count()
        };
        // A process that changes the tile index multiplies all later work, so it goes as late as
        // possible.
        let unread = remaining.iter().positions(|process| count_readers(process) == 0);
        let (index, shift_mode) =
            match unread.min_by_key(|&index| remaining[index].writes.is_empty()) {
                Some(index) => (index, ShiftMode::Immediate),
                None => match remaining.iter().position_max_by_key(count_readers) {
                    Some(index) => (index, ShiftMode::Deferred),
                    None => break,
                },
            };
        order.push((remaining.remove(index).id, shift_mode));
    }
    order.extend(independent.iter().map(|process| (process.id, ShiftMode::Independent)));
    Ok(order)
}
