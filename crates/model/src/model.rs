//! The ground program: its variables, actions and execution semantics.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_semantics::{Daemon, Fairness, FairnessKind, FairnessStrength, KnowledgeSemantics};
use stabcheck_topology::{Graph, ProcessId};

use crate::{
    Action, ActionId, Expr, FairnessObligation, Predicate, RuntimeError, State, TransitionFilter,
    VarId, Variable,
};

/// A program on one graph.
#[derive(Clone, Debug)]
pub struct Model {
    /// The name after `program`.
    pub name: String,
    /// The processes and their links.
    pub graph: Arc<Graph>,
    /// The globals, and then the variables of each process, in declaration order.
    pub variables: Vec<Variable>,
    /// The action instances, by process and then in declaration order. Those of no process are first.
    pub actions: Vec<Action>,
    /// The conjunction of the `assume` lines, which read only inputs, and of the `constraint`
    /// lines. It restricts every set of start states, and every step preserves it.
    pub assumption: Predicate,
    /// The predicate that the target of every step satisfies, or `true`. Set it with
    /// [`Self::with_constraint`].
    pub constraint: Predicate,
    /// The `init` line, or `true`.
    pub init: Predicate,
    /// The scheduler, which selects the processes that move in each step.
    pub daemon: Daemon,
    /// The fairness assumption on infinite computations.
    pub fairness: Fairness,
    /// The part of its history that a process's knowledge depends on.
    pub knowledge: KnowledgeSemantics,
}

impl Model {
    /// Iterates over all variable ids in ascending order.
    pub fn variable_ids(&self) -> impl DoubleEndedIterator<Item = VarId> + Clone + use<> {
        (0..self.variables.len()).map(VarId::new)
    }

    /// Iterates over all action ids in ascending order.
    pub fn action_ids(&self) -> impl DoubleEndedIterator<Item = ActionId> + Clone + use<> {
        (0..self.actions.len()).map(ActionId::new)
    }

    /// Iterates over the units of a joint step and of a round: `None`, which stands for all actions
    /// of no process if there are any, and then each process.
    pub fn list_participants(&self) -> impl Iterator<Item = Option<ProcessId>> + Clone {
        let top_level = self.actions.first().map(|action| action.process).filter(Option::is_none);
        top_level.into_iter().chain(self.graph.processes().map(Some))
    }

    /// Iterates over the action instances of `process`, or of no process, in ascending order.
    pub fn get_process_actions<P: Into<Option<ProcessId>>>(
        &self,
        process: P,
    ) -> impl Iterator<Item = ActionId> + Clone + use<P> {
        let process = process.into();
        let first = self.actions.partition_point(|action| action.process < process);
        let end = self.actions.partition_point(|action| action.process <= process);
        (first..end).map(ActionId::new)
    }

    /// Returns the number of values of `variable`.
    pub fn get_domain_size(&self, variable: VarId) -> u32 {
        self[variable].domain.size()
    }

    /// Returns the expression that reads the code of `variable`.
    pub fn build_variable_expr(&self, variable: VarId) -> Expr {
        Expr::variable(variable, self.get_domain_size(variable))
    }

    /// Returns the base-2 logarithm of the number of states.
    pub fn compute_state_bits(&self) -> f64 {
        self.variable_ids().map(|variable| f64::from(self.get_domain_size(variable)).log2()).sum()
    }

    /// Returns the model's part of `state`, which may have further variables after the model's.
    pub fn project_state(&self, state: &State) -> State {
        State(state.0[..self.variables.len()].into())
    }

    /// Returns the predicate that holds only in `state`.
    pub fn build_state_predicate(&self, state: &State) -> Expr {
        Expr::all(
            self.variable_ids()
                .map(|id| self.build_variable_expr(id).equals_constant(state[id].into())),
        )
    }

    /// Returns the predicate of the states in which at least one of `actions` is enabled.
    pub fn build_enabled_predicate(&self, actions: impl IntoIterator<Item = ActionId>) -> Expr {
        Expr::any(actions.into_iter().map(|action| self[action].guard.clone()))
    }

    /// Iterates over the action instances of `process` that are not optional.
    pub fn get_required_actions(
        &self,
        process: impl Into<Option<ProcessId>>,
    ) -> impl Iterator<Item = ActionId> + Clone {
        self.get_process_actions(process)
            .filter(|&action| self[action].fairness_kind != FairnessKind::Optional)
    }

    /// Returns the predicate of the states in which a computation may end: every enabled action is
    /// optional.
    pub fn build_deadlock_predicate(&self) -> Expr {
        self.build_enabled_predicate(
            self.list_participants().flat_map(|process| self.get_required_actions(process)),
        )
        .not()
    }

    /// Returns the filter of the steps that global fairness requires: those with no optional action.
    pub fn build_required_step_filter(&self) -> TransitionFilter {
        let optional_actions =
            self.action_ids().filter(|&id| self[id].fairness_kind == FairnessKind::Optional);
        TransitionFilter::all().with_forbidden(&optional_actions.collect())
    }

    /// Returns the fairness obligations, ordered by process. Each action of no process is a separate
    /// unit of fairness. For global fairness they are those of strong fairness, which it implies.
    pub fn build_fairness_obligations(&self) -> Vec<FairnessObligation> {
        let Fairness { strength, per_process } = self.fairness;
        let mut obligations = Vec::new();
        let mut add_obligation = |actions: &[ActionId], is_strong| {
            let enabled = self.build_enabled_predicate(actions.iter().copied());
            if !enabled.is_false() {
                let actions = actions.iter().copied().collect();
                obligations.push(FairnessObligation { actions, enabled, is_strong });
            }
        };
        for process in self.list_participants() {
            let per_process = per_process && process.is_some();
            let required_actions = self.get_required_actions(process).collect_vec();
            if per_process && strength != FairnessStrength::None {
                add_obligation(&required_actions, strength == FairnessStrength::Strong);
            }
            for action in required_actions {
                if self[action].fairness_kind == FairnessKind::Strong {
                    add_obligation(&[action], true);
                } else if !per_process && strength != FairnessStrength::None {
                    add_obligation(&[action], strength != FairnessStrength::Weak);
                }
            }
        }
        obligations
    }

    /// Returns the runtime errors of a covered state: those of the constraint, those of the actions,
    /// and then the write conflicts.
    pub fn collect_error_conditions(&self) -> Vec<RuntimeError> {
        let action_errors = self.actions.iter().flat_map(|action| &action.error_conditions);
        let errors = self.constraint.error_conditions.iter().chain(action_errors).cloned();
        errors.chain(self.build_write_conflicts()).collect()
    }

    /// Returns the write conflicts: two processes move in one step and assign different values to
    /// one variable.
    fn build_write_conflicts(&self) -> Vec<RuntimeError> {
        if self.get_scheduling_rules().is_interleaving() {
            return Vec::new();
        }
        let mut writers = vec![Vec::new(); self.variables.len()];
        for action in &self.actions {
            for action_move in &action.moves {
                for write in &action_move.writes {
                    writers[write.variable.index()].push((action, action_move, write));
                }
            }
        }
        let mut conflicts = Vec::new();
        for (variable, writers) in self.variables.iter().zip(writers) {
            let by_process = writers.chunk_by(|a, b| a.0.process == b.0.process).collect_vec();
            for [first, second] in by_process.into_iter().array_combinations() {
                if !self.may_move_together(first[0].0.process, second[0].0.process) {
                    continue;
                }
                for (a, b) in first.iter().cartesian_product(second) {
                    let write_conditions = [a, b].map(|(action, action_move, write)| {
                        Expr::all(
                            [&action.guard, &action_move.condition, &write.assignment_condition]
                                .map(Expr::clone),
                        )
                    });
                    let values_differ = a.2.value.equals(&b.2.value).not();
                    conflicts.push(RuntimeError {
                        condition: Expr::all(write_conditions.into_iter().chain([values_differ])),
                        message: format!(
                            "`{}` and `{}` move together and give `{variable}` different values",
                            a.0, b.0
                        ),
                        value: None,
                        span: b.0.span,
                    });
                }
            }
        }
        conflicts
    }
}

impl std::ops::Index<VarId> for Model {
    type Output = Variable;

    fn index(&self, variable: VarId) -> &Variable {
        &self.variables[variable.index()]
    }
}

impl std::ops::Index<ActionId> for Model {
    type Output = Action;

    fn index(&self, action: ActionId) -> &Action {
        &self.actions[action.index()]
    }
}
