//! Action instances, their moves and runtime errors, and fairness obligations.

use std::sync::Arc;

use bitvec::vec::BitVec;
use stabcheck_semantics::FairnessKind;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use crate::variable::format_indexed_name;
use crate::{Expr, State, Value, VarId};

/// The index of an action instance in [`Model::actions`](crate::Model::actions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ActionId(pub u32);

impl ActionId {
    /// Returns the id of the action instance at `index`.
    pub fn new(index: usize) -> Self {
        Self(u32::try_from(index).expect("ground models are limited in size"))
    }

    /// The index in the model's actions.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One instance of an action, such as `2.send[1]`: the unit of fairness.
#[derive(Clone, Debug)]
pub struct Action {
    /// The declared name, such as `send`.
    pub name: Arc<str>,
    /// The values of its parameters.
    pub indices: Vec<Value>,
    /// The process that executes the action. `None` is an action of no process, such as one of a
    /// coordinator or of the environment, which takes its steps alone under every daemon.
    pub process: Option<ProcessId>,
    /// The fairness that applies to the action.
    pub fairness_kind: FairnessKind,
    /// The states in which the action is enabled.
    pub guard: Expr,
    /// The deterministic alternatives. In each state where the action is enabled and raises no
    /// runtime error, at least one applies.
    pub moves: Vec<Move>,
    /// The runtime errors of the guard and, where the guard holds, of the command.
    pub error_conditions: Vec<RuntimeError>,
    /// The span of the declaration.
    pub span: Span,
}

impl Action {
    /// Returns the predicate of the states in which the action is enabled and `action_move`
    /// applies.
    pub fn build_move_condition(&self, action_move: &Move) -> Expr {
        self.guard.and(&action_move.condition)
    }

    /// Returns the number of the action's process, or 0 for an action of no process.
    pub fn get_participant_number(&self) -> u32 {
        self.process.map_or(0, |process| process.0)
    }

    /// Returns the subject of a sentence about the action: "process 2", or "the system" for an
    /// action of no process.
    pub fn format_actor(&self) -> String {
        self.process.map_or("the system".into(), |process| format!("process {process}"))
    }

    /// Returns the name without the process, such as `send[1]`.
    pub fn format_local_name(&self) -> String {
        format_indexed_name(&self.name, &self.indices)
    }

    /// Iterates over the guard, and every condition and value of the moves.
    pub fn iterate_expressions(&self) -> impl Iterator<Item = &Expr> {
        std::iter::once(&self.guard).chain(self.moves.iter().flat_map(Move::iterate_expressions))
    }

    /// Returns the variables that the action may write, in ascending order.
    pub fn collect_written_variables(&self) -> Vec<VarId> {
        let writes = self.moves.iter().flat_map(|action_move| &action_move.writes);
        sort_unique(writes.map(|write| write.variable).collect())
    }

    /// Returns the variables that the action reads, in ascending order.
    pub fn collect_read_variables(&self) -> Vec<VarId> {
        Expr::compute_sized_support(self.iterate_expressions())
            .into_iter()
            .map(|(id, _)| id)
            .collect()
    }

    /// Returns the variables that the action reads or may write, in ascending order.
    pub fn compute_support(&self) -> Vec<VarId> {
        sort_unique([self.collect_read_variables(), self.collect_written_variables()].concat())
    }
}

fn sort_unique(mut variables: Vec<VarId>) -> Vec<VarId> {
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// Writes the qualified name, such as `2.send[1]`. An action of no process has no prefix.
impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(process) = self.process {
            write!(f, "{process}.")?;
        }
        f.write_str(&self.format_local_name())
    }
}

/// One deterministic alternative of an action: it fixes the outcome of each `choose` on its path.
#[derive(Clone, Debug)]
pub struct Move {
    /// The states in which the move applies, given that the guard holds. In them, every written
    /// code is within its domain.
    pub condition: Expr,
    /// Simultaneous assignments to distinct variables, in ascending order. All read the old state.
    pub writes: Vec<VariableWrite>,
}

impl Move {
    /// Iterates over the condition of the move, and the value and the condition of each write.
    pub fn iterate_expressions(&self) -> impl Iterator<Item = &Expr> {
        let writes =
            self.writes.iter().flat_map(|write| [&write.value, &write.assignment_condition]);
        std::iter::once(&self.condition).chain(writes)
    }
}

/// The new code of one variable.
#[derive(Clone, Debug)]
pub struct VariableWrite {
    /// The variable that is written.
    pub variable: VarId,
    /// The new code. It equals the old code where `assignment_condition` is false.
    pub value: Expr,
    /// The states in which the command assigns the variable. It matters only when several processes
    /// move in one step.
    pub assignment_condition: Expr,
}

/// An error of the spec that occurs in some states, such as a division by zero.
#[derive(Clone, Debug)]
pub struct RuntimeError {
    /// The states in which the error is raised.
    pub condition: Expr,
    /// The description, such as "`1.x` is assigned a value outside 0..3".
    pub message: String,
    /// The invalid value, if the report should show one.
    pub value: Option<Expr>,
    /// The source text that raises the error.
    pub span: Span,
}

impl RuntimeError {
    /// Returns the predicate of the states in which at least one of `errors` is raised.
    pub fn build_any_condition<'a>(errors: impl IntoIterator<Item = &'a RuntimeError>) -> Expr {
        let conditions = errors.into_iter().map(|error| &error.condition);
        Expr::any(conditions.filter(|condition| crate::ExprProgram::may_hold(condition)).cloned())
    }

    /// Returns the first of `errors` that is raised in `state`.
    pub fn find_first_raised<'a>(
        errors: impl IntoIterator<Item = &'a RuntimeError>,
        state: &State,
    ) -> Option<&'a RuntimeError> {
        errors.into_iter().find(|error| error.condition.holds_in(state))
    }
}

/// A set of action instances.
///
/// Invariant: the last bit is set and the unused bits of the last word are clear, so equal sets have
/// equal words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ActionSet(BitVec);

impl ActionSet {
    /// Whether `action` is a member.
    pub fn contains(&self, action: ActionId) -> bool {
        self.0.get(action.index()).is_some_and(|bit| *bit)
    }

    /// Whether the set has no member.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Iterates over the members in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = ActionId> {
        self.0.iter_ones().map(ActionId::new)
    }
}

impl FromIterator<ActionId> for ActionSet {
    fn from_iter<I: IntoIterator<Item = ActionId>>(actions: I) -> Self {
        let mut bits = BitVec::new();
        for index in actions.into_iter().map(ActionId::index) {
            if index >= bits.len() {
                bits.resize(index + 1, false);
            }
            bits.set(index, true);
        }
        bits.set_uninitialized(false);
        Self(bits)
    }
}

/// Hashes whole words, whereas `BitVec` hashes bit by bit.
impl std::hash::Hash for ActionSet {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.as_raw_slice().hash(hasher);
    }
}

/// A fairness constraint on one action instance, or on all instances of one process.
#[derive(Clone, Debug)]
pub struct FairnessObligation {
    /// A step that takes any of these actions discharges the obligation.
    pub actions: ActionSet,
    /// The states in which at least one of `actions` is enabled.
    pub enabled: Expr,
    /// Whether the obligation applies when `enabled` holds infinitely often (strong fairness),
    /// rather than continuously (weak fairness).
    pub is_strong: bool,
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;

    #[test]
    fn action_set_is_independent_of_insertion_order() {
        let build_set = |ids: &[u32]| ids.iter().copied().map(ActionId).collect::<ActionSet>();
        let set = build_set(&[64, 3, 130, 3]);
        assert!(set.iter().eq([3, 64, 130].map(ActionId)));
        assert!((0..200).all(|id| set.contains(ActionId(id)) == [3, 64, 130].contains(&id)));
        assert!(FxHashSet::from_iter([set]).contains(&build_set(&[130, 64, 3])));
        assert!(build_set(&[]).is_empty() && !build_set(&[0]).is_empty());
    }
}
