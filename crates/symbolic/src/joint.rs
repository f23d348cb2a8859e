//! Steps in which several processes move, for counting them and for models in which two processes
//! write one variable.
//!
//! Each process has a choice variable. A step is a conjunction of local constraints on those
//! variables, so subsets of processes are never enumerated.

use itertools::Itertools;
use stabcheck_engine::EngineResult;
use stabcheck_model::{ActionSet, Choice, Expr, TransitionFilter};
use stabcheck_topology::ProcessId;

use crate::diagram::Bdd;
use crate::transitions::TransitionRelations;

/// The choice variables of the processes with visible steps, under a daemon other than the central
/// one.
pub struct JointStepEncoder<'a> {
    transitions: &'a TransitionRelations,
    /// Each move, with the condition that its process chooses it.
    choices: Vec<(Choice, Expr)>,
    /// Each participant, with the condition that it chooses no move.
    idle_conditions: Vec<(Option<ProcessId>, Expr)>,
}

impl<'a> JointStepEncoder<'a> {
    pub fn new(transitions: &'a TransitionRelations) -> Self {
        let (model, layout) = (&transitions.model, &transitions.encoding.layout);
        let (mut choices, mut idle_conditions) = (Vec::new(), Vec::new());
        for (process, variable) in model.list_participants().zip(layout.list_choice_variables()) {
            if !transitions.hidden_levels.is_empty()
                && !model
                    .get_process_actions(process)
                    .any(|action| transitions.is_action_visible(action))
            {
                continue;
            }
            let choice_variable = Expr::variable(variable, layout.get_domain_size(variable));
            let process_choices = model.get_process_actions(process).flat_map(|action| {
                (0..model[action].moves.len()).map(move |move_index| Choice { action, move_index })
            });
            choices.extend(
                process_choices
                    .zip(1..)
                    .map(|(choice, code)| (choice, choice_variable.equals_constant(code))),
            );
            idle_conditions.push((process, choice_variable.equals_constant(0)));
        }
        Self { transitions, choices, idle_conditions }
    }

    /// Returns the pairs of a state and choices that the daemon allows in it.
    pub fn encode_legal_choices(&self) -> EngineResult<Bdd> {
        let model = &self.transitions.model;
        let mut constraints = Vec::new();
        for (choice, is_chosen) in &self.choices {
            let is_applicable = model[choice.action].build_move_condition(model.get_move(*choice));
            constraints.push(is_chosen.implies(&is_applicable));
        }
        let is_process_step = match self.idle_conditions.first() {
            Some((None, is_idle)) => is_idle.clone(),
            _ => Expr::from_bool(true),
        };
        for (process, is_idle) in self
            .idle_conditions
            .iter()
            .filter(|_| model.get_scheduling_rules().has_required_movers())
        {
            let must_move = model.build_must_move_predicate(*process).and(&is_process_step);
            constraints.push(is_idle.and(&must_move).not());
        }
        for (index, (process, first_is_idle)) in self.idle_conditions.iter().enumerate() {
            self.transitions.budget.check()?;
            let later_processes = self.idle_conditions[index + 1..].iter();
            let conflicts = later_processes
                .filter(|(other_process, _)| !model.may_move_together(*process, *other_process));
            constraints
                .extend(conflicts.map(|(_, second_is_idle)| first_is_idle.or(second_is_idle)));
        }
        constraints.push(Expr::any(self.idle_conditions.iter().map(|(_, is_idle)| is_idle.not())));
        self.transitions.encoding.encode_predicate(&Expr::all(constraints))
    }

    /// Returns the pairs of a state and choices whose result satisfies the model's constraint.
    pub fn encode_uncut_choices(&self) -> EngineResult<Bdd> {
        let TransitionRelations { model, encoding, .. } = self.transitions;
        let build_next_code = |variable| {
            let mut code = model.build_variable_expr(variable);
            for (choice, is_chosen) in &self.choices {
                let mut writes = model.get_move(*choice).writes.iter();
                if let Some(write) = writes.find(|write| write.variable == variable) {
                    code = is_chosen.and(&write.assignment_condition).select(&write.value, &code);
                }
            }
            Some(code)
        };
        encoding.encode_predicate(&model.constraint.expr().substitute_next_codes(build_next_code))
    }

    /// Returns the next-state constraint of every visible variable. If two processes write one
    /// variable, which is a runtime error, the later write applies.
    pub fn encode_effects(&self) -> EngineResult<Bdd> {
        let TransitionRelations { model, encoding, visible, .. } = self.transitions;
        let mut effects: Vec<_> =
            visible.iter().map(|&id| encoding.encode_unchanged(id)).try_collect()?;
        for (choice, is_chosen) in &self.choices {
            for write in &model.get_move(*choice).writes {
                let Ok(index) = visible.binary_search(&write.variable) else { continue };
                let is_assigned =
                    encoding.encode_predicate(&is_chosen.and(&write.assignment_condition))?;
                let assignment = encoding.encode_assignment(write.variable, &write.value)?;
                effects[index] =
                    encoding.manager.if_then_else(&is_assigned, &assignment, &effects[index])?;
            }
        }
        encoding.manager.and_all(effects)
    }

    /// Returns the choices that `filter` admits. `filter` may require only visible actions.
    pub fn encode_filter(&self, filter: &TransitionFilter) -> EngineResult<Bdd> {
        let takes_any = |actions: &ActionSet| {
            let matching_choices =
                self.choices.iter().filter(|(choice, _)| actions.contains(choice.action));
            Expr::any(matching_choices.map(|(_, is_chosen)| is_chosen.clone()))
        };
        let required = filter.required.iter().map(takes_any);
        self.transitions
            .encoding
            .encode_predicate(&Expr::all(required.chain([takes_any(&filter.forbidden).not()])))
    }
}
