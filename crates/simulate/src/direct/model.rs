//! A program that is compiled for direct simulation on one graph.

use std::sync::Arc;

use stabcheck_engine::Reservation;
use stabcheck_model::Model;
use stabcheck_source::Span;
use stabcheck_topology::{Graph, ProcessId};

use super::code::{Code, DomainCode, ErrorSite};

/// A program that is compiled for [direct simulation](crate::DirectSimulation) on one graph.
pub struct DirectModel {
    /// The graph and the daemon, with no variable or action. The variables of the compiled
    /// predicates are not its own: variable `k` is the outcome of `predicates[k]`.
    pub(super) header: Model,
    /// In topological order.
    pub(super) columns: Vec<Column>,
    pub(super) declarations: Vec<Declaration>,
    pub(super) actions: Vec<ActionCode>,
    /// Indexed like the actions of the ground model.
    pub(super) instances: Vec<ActionInstance>,
    /// The instances of process `u` are those from `instance_offsets[u - 1]` to `instance_offsets[u]`.
    pub(super) instance_offsets: Vec<u32>,
    pub(super) predicates: Vec<Code>,
    /// Indexed by [`ErrorSite`]: the location and the message.
    pub(super) error_sites: Vec<(Span, String)>,
    pub(super) start: StartKind,
    pub(super) memory: Vec<Reservation>,
}

impl DirectModel {
    /// Returns the number of cells of a column.
    pub(super) fn get_stride(&self) -> usize {
        self.header.graph.process_count() + 1
    }

    /// Returns the declarations of the variables of `process`, in the order of the ground model.
    pub(super) fn iter_declarations(&self, process: usize) -> impl Iterator<Item = &Declaration> {
        self.declarations.iter().filter(move |declaration| declaration.role.contains(process))
    }
}

/// The start states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StartKind {
    Any,
    Zero,
    Defaults,
}

/// The processes that a block applies to.
#[derive(Clone)]
pub enum Role {
    All,
    /// Indexed by process id.
    Subset(Arc<[bool]>),
}

impl Role {
    #[inline(always)]
    pub fn contains(&self, process: usize) -> bool {
        match self {
            Self::All => true,
            Self::Subset(is_member) => is_member[process],
        }
    }
}

/// One step from a process to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hop {
    /// To any neighbour.
    Neighbour,
    Left,
    Right,
}

/// The hops from the process of the evaluated cell to another process.
pub type Path = Vec<Hop>;

#[inline(always)]
pub fn get_left(process: u32, graph: &Graph) -> u32 {
    if process == 1 { graph.process_count() as u32 } else { process - 1 }
}

#[inline(always)]
pub fn get_right(process: u32, graph: &Graph) -> u32 {
    if process == graph.process_count() as u32 { 1 } else { process + 1 }
}

/// Calls `visit` with each process from which `path` may lead to `process`.
#[inline]
pub fn visit_origins(graph: &Graph, path: &[Hop], process: u32, visit: &mut impl FnMut(u32)) {
    let Some((last, rest)) = path.split_last() else { return visit(process) };
    let mut visit_previous = |previous| match rest {
        [] => visit(previous),
        _ => visit_origins(graph, rest, previous, visit),
    };
    match last {
        Hop::Left => visit_previous(get_right(process, graph)),
        Hop::Right => visit_previous(get_left(process, graph)),
        Hop::Neighbour => graph
            .neighbours(ProcessId(process))
            .iter()
            .for_each(|neighbour| visit_previous(neighbour.0)),
    }
}

/// One value for each process.
pub struct Column {
    pub kind: ColumnKind,
    /// The columns that read this one, each with the path from the reading cell.
    pub readers: Vec<(usize, Path)>,
    /// The columns that this one reads at the neighbours.
    pub neighbour_inputs: Vec<usize>,
}

pub enum ColumnKind {
    /// At a process that lacks the variable, the cell holds this error.
    Variable(ErrorSite),
    Formula(Code),
    /// Whether a non-optional action is enabled. Its evaluation updates the enabled instances.
    Enabled,
}

/// The declaration of a variable in one block.
pub struct Declaration {
    pub column: usize,
    pub role: Role,
    pub domain: DomainCode,
    pub is_input: bool,
    pub initial: Option<Code>,
}

/// A compiled action. Its parameter, if it has one, is in slot 1.
pub struct ActionCode {
    /// The leading conjuncts of the guard that do not use the parameter. The instances of one process
    /// share their value.
    pub shared_conjuncts: Vec<Code>,
    pub other_conjuncts: Vec<Code>,
    pub command: Vec<Code>,
    /// Whether `command` can raise a runtime error.
    pub may_fail: bool,
    pub is_required: bool,
}

#[derive(Clone, Copy)]
pub struct ActionInstance {
    pub process: u32,
    /// The index in [`DirectModel::actions`].
    pub action: u32,
    pub argument: i32,
}

/// The value of a compiled predicate, or its runtime error.
pub type PredicateOutcome = Result<bool, ErrorSite>;

/// Returns the code of the variable that represents a predicate with `outcome`.
pub fn encode_outcome(outcome: PredicateOutcome) -> u32 {
    outcome.map_or_else(|site| 2 + u32::from(site.0), u32::from)
}
