//! Step predicates: expressions over a state and its successor.
//!
//! In a model of `n` variables, the id `n + k` is the *primed* variable `k`: its code after the step.

use itertools::Itertools;

use crate::{ActionId, Choice, Expr, ExprProgram, Model, Op, RuntimeError, State, Step, VarId};

impl State {
    /// Returns the assignment in which a step predicate is evaluated for the step to `next`.
    #[must_use]
    pub fn with_successor(&self, next: &State) -> State {
        self.0.iter().chain(&next.0).copied().collect()
    }
}

impl Expr {
    /// Returns the value in the next state, in a model of `variable_count` variables. The
    /// expression must have no primed variable.
    #[must_use]
    pub fn to_primed(&self, variable_count: usize) -> Expr {
        self.rewrite_subexpressions(&mut |subexpression| {
            let Op::Variable { id, size } = *subexpression.op() else { return None };
            Some(Expr::variable(VarId::new(variable_count + id.index()), size))
        })
    }

    /// Returns the value on a step that changes nothing, in a model of `variable_count` variables.
    #[must_use]
    pub fn to_unprimed(&self, variable_count: usize) -> Expr {
        self.rewrite_subexpressions(&mut |subexpression| {
            let Op::Variable { id, size } = *subexpression.op() else { return None };
            Some(Expr::variable(VarId::new(id.index().checked_sub(variable_count)?), size))
        })
    }

    /// Returns the variables whose next codes the expression reads, in ascending order.
    pub fn list_primed_variables(&self, variable_count: usize) -> Vec<VarId> {
        let indices = self.compute_support().into_iter().map(VarId::index);
        indices.filter_map(|index| index.checked_sub(variable_count)).map(VarId::new).collect()
    }

    /// Whether the expression reads the next state, in a model of `variable_count` variables.
    pub fn has_primed_variable(&self, variable_count: usize) -> bool {
        !self.list_primed_variables(variable_count).is_empty()
    }
}

impl RuntimeError {
    /// Returns the error as it is raised in `codes`. The result reads no variable.
    #[must_use]
    pub fn bind_codes(&self, codes: &State) -> Self {
        let value = self.value.as_ref().map(|value| Expr::constant(value.evaluate(codes)));
        Self { condition: Expr::from_bool(true), value, ..self.clone() }
    }
}

/// A class of steps that falsify one conjunct of a step predicate.
#[derive(Clone, Debug)]
pub struct StepViolation {
    /// The states from which such a step may exist. Without a constraint, one does.
    pub condition: Expr,
    /// The choices of the step that write a variable of `primed_variables`.
    choices: Vec<Choice>,
    /// The variables whose next codes the conjunct reads, in ascending order.
    primed_variables: Vec<VarId>,
}

impl Model {
    /// Returns the states in which `predicate`, a step predicate, is true of a step whose writes to
    /// its primed variables are those of `choices`.
    pub fn build_step_precondition(&self, predicate: &Expr, choices: &[Choice]) -> Expr {
        let variable_count = self.variables.len();
        predicate.substitute_next_codes(|id| {
            let variable = VarId::new(id.index().checked_sub(variable_count)?);
            let written_code = self.build_written_code(choices, variable);
            Some(written_code.unwrap_or_else(|| self.build_variable_expr(variable)))
        })
    }

    /// Returns classes that contain every step that falsifies `predicate`, including the stutter
    /// step of a computation that has ended.
    ///
    /// Returns `None` if a conjunct depends on too many combinations of moves.
    pub fn list_step_violations(&self, predicate: &Expr) -> Option<Vec<StepViolation>> {
        let (all_choices, mut violations) = (self.list_choices(|_| true), Vec::new());
        for conjunct in predicate.conjuncts() {
            let primed_variables = conjunct.list_primed_variables(self.variables.len());
            for combination in self.list_move_combinations(&all_choices, &primed_variables)? {
                let is_false = self.build_step_precondition(conjunct, &combination.choices).not();
                let mut is_possible = Expr::all(combination.conditions);
                if !ExprProgram::may_hold(&is_false)
                    || !ExprProgram::may_hold(&is_possible.and(&is_false))
                {
                    continue;
                } else if combination.choices.is_empty() {
                    is_possible = self.build_idle_condition(&is_possible, &primed_variables);
                }
                let condition = is_possible.and(&is_false);
                let (choices, primed_variables) = (combination.choices, primed_variables.clone());
                violations.push(StepViolation { condition, choices, primed_variables });
            }
        }
        Some(violations)
    }

    /// Returns the states that may end a computation, or have a step that writes none of
    /// `variables`. `may_idle` is the condition under which no process is forced to write one.
    fn build_idle_condition(&self, may_idle: &Expr, variables: &[VarId]) -> Expr {
        let choices = self.list_choices(|_| true).into_iter();
        let conditions =
            choices.filter(|&choice| !self.writes_any(choice, variables)).map(|choice| {
                let action = &self[choice.action];
                let is_applicable = action.build_move_condition(self.get_move(choice));
                if action.process.is_some() { is_applicable.and(may_idle) } else { is_applicable }
            });
        Expr::any(conditions.chain([self.build_deadlock_predicate()]))
    }

    /// Returns a step of `violation` from `state`, in which its condition must hold. The result is
    /// `None` only if the constraint cuts the steps that were tried.
    pub fn find_violating_step(&self, violation: &StepViolation, state: &State) -> Option<Step> {
        let StepViolation { choices, primed_variables, .. } = violation;
        let list_other_choices = |actions: Vec<ActionId>| {
            let choices =
                actions.into_iter().flat_map(|action| self.iterate_choices(action, state));
            choices.filter(|&choice| !self.writes_any(choice, primed_variables))
        };
        let add_required_movers = |mut choices: Vec<Choice>| {
            let movers = choices.iter().map(|choice| self[choice.action].process).collect_vec();
            for process in self.graph.processes().filter(|_| !movers.contains(&None)) {
                if !movers.contains(&Some(process))
                    && self.build_must_move_predicate(process).holds_in(state)
                {
                    choices.extend(
                        list_other_choices(self.get_process_actions(process).collect()).next(),
                    );
                }
            }
            choices.sort_unstable();
            Some(Step(choices)).filter(|step| self.allows_step(state, step))
        };
        if !choices.is_empty() {
            return add_required_movers(choices.clone());
        } else if self.build_deadlock_predicate().holds_in(state) {
            return Some(Step::default());
        }
        list_other_choices(self.action_ids().collect())
            .find_map(|choice| add_required_movers(vec![choice]))
    }
}
