//! The rules by which a daemon selects the processes that move in one step.
//!
//! Invariant: [`Model::get_scheduling_rules`] is the only function that gives a [`Daemon`] its
//! meaning. The interpreter, the engines, the simulator and the exporters read only its result.
//!
//! An action of no process is outside those rules: under every daemon it is a step by itself, in
//! which no process moves, not even a required mover.

use stabcheck_semantics::Daemon;
use stabcheck_topology::ProcessId;

use crate::{ActionId, Expr, Model};

/// The sets of processes that may move in one step: the non-empty sets of enabled processes that
/// are independent in `conflict_graph` and include all `required_movers`.
///
/// Invariant: only an empty conflict graph is combined with required movers. Otherwise two
/// required movers could conflict, and a state with enabled actions would have no step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SchedulingRules {
    /// The pairs of processes that cannot move in the same step.
    pub conflict_graph: ConflictGraph,
    /// The processes that move in every step.
    pub required_movers: RequiredMovers,
}

/// The pairs of processes that cannot move in the same step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictGraph {
    /// All pairs.
    Complete,
    /// The pairs of neighbours in the model's graph.
    Neighbours,
    /// No pair.
    Empty,
}

/// The processes that move in every step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequiredMovers {
    /// No process: any process may be idle.
    None,
    /// Every process with an enabled action that is not optional.
    AllEnabled,
}

impl SchedulingRules {
    /// Whether every step consists of exactly one action.
    #[inline]
    pub fn is_interleaving(self) -> bool {
        self.conflict_graph == ConflictGraph::Complete
    }

    /// Whether a step may have several movers, but no two that are neighbours.
    #[inline]
    pub fn has_neighbour_conflicts(self) -> bool {
        match self.conflict_graph {
            ConflictGraph::Neighbours => true,
            ConflictGraph::Complete | ConflictGraph::Empty => false,
        }
    }

    /// Whether a process with an enabled non-optional action cannot be idle.
    #[inline]
    pub fn has_required_movers(self) -> bool {
        match self.required_movers {
            RequiredMovers::AllEnabled => true,
            RequiredMovers::None => false,
        }
    }
}

impl Model {
    /// Returns the scheduling rules of the model's daemon, in constant time.
    #[inline]
    pub fn get_scheduling_rules(&self) -> SchedulingRules {
        let (conflict_graph, required_movers) = match self.daemon {
            Daemon::Central => (ConflictGraph::Complete, RequiredMovers::None),
            Daemon::Distributed => (ConflictGraph::Empty, RequiredMovers::None),
            Daemon::Local => (ConflictGraph::Neighbours, RequiredMovers::None),
            Daemon::Synchronous => (ConflictGraph::Empty, RequiredMovers::AllEnabled),
        };
        SchedulingRules { conflict_graph, required_movers }
    }

    /// Whether the distinct participants `u` and `v` may move in the same step.
    pub fn may_move_together(
        &self,
        u: impl Into<Option<ProcessId>>,
        v: impl Into<Option<ProcessId>>,
    ) -> bool {
        let (Some(u), Some(v)) = (u.into(), v.into()) else { return false };
        match self.get_scheduling_rules().conflict_graph {
            ConflictGraph::Complete => false,
            ConflictGraph::Neighbours => !self.graph.are_adjacent(u, v),
            ConflictGraph::Empty => true,
        }
    }

    /// Returns the actions of `process` that force it to move when one of them is enabled.
    pub fn get_forcing_actions(
        &self,
        process: impl Into<Option<ProcessId>>,
    ) -> impl Iterator<Item = ActionId> {
        let process = process.into().filter(|_| self.get_scheduling_rules().has_required_movers());
        process.into_iter().flat_map(|process| self.get_required_actions(process))
    }

    /// Returns the predicate of the states in which `process` moves in every step of the processes.
    pub fn build_must_move_predicate(&self, process: impl Into<Option<ProcessId>>) -> Expr {
        self.build_enabled_predicate(self.get_forcing_actions(process))
    }
}
