//! Enumerates the steps that a daemon can select, each as a condition and a symbolic effect.
//!
//! Refinement constrains individual transitions, which a state set cannot represent. With these
//! steps, each such constraint becomes a state predicate.

use std::collections::BTreeMap;

use itertools::Itertools;
use stabcheck_engine::{EngineResult, StopReason};
use stabcheck_model::{Choice, Expr, Model, Step, VarId};

/// The maximum number of steps under a daemon that moves several processes at once. Their number is
/// exponential in the number of processes.
const MAX_SYMBOLIC_STEP_COUNT: usize = 20_000;

/// The codes of the written variables after a step, as expressions over the state before it.
#[derive(Clone, Debug, Default)]
pub struct SymbolicEffect(pub BTreeMap<VarId, Expr>);

impl SymbolicEffect {
    /// Returns the value of `expr` after the step, as an expression over the state before it.
    pub fn substitute_into(&self, expr: &Expr) -> Expr {
        expr.substitute_variables(|variable| self.0.get(&variable).cloned())
    }

    /// Returns the code of `variable` after the step.
    pub fn get_next_code(&self, model: &Model, variable: VarId) -> Expr {
        self.0.get(&variable).cloned().unwrap_or_else(|| model.build_variable_expr(variable))
    }
}

/// One step that the daemon can select, independent of the state.
#[derive(Clone, Debug)]
pub struct SymbolicStep {
    /// The actions and their moves.
    pub step: Step,
    /// The states in which the step is possible.
    pub condition: Expr,
    /// The writes of the step.
    pub effect: SymbolicEffect,
}

/// Returns all steps of `model`, in lexicographic order of their choices.
pub fn list_symbolic_steps(model: &Model) -> EngineResult<Vec<SymbolicStep>> {
    let mut steps = vec![Step::default()];
    for action in model.action_ids() {
        let process = model[action].process;
        let can_join = |step: &&Step| {
            let mut movers = step.0.iter().map(|choice| model[choice.action].process);
            movers.all(|mover| mover != process && model.may_move_together(mover, process))
        };
        let choices =
            (0..model[action].moves.len()).map(|move_index| Choice { action, move_index });
        let extended_steps = steps.iter().filter(can_join).cartesian_product(choices);
        let extended_steps =
            extended_steps.map(|(step, choice)| Step([&step.0[..], &[choice]].concat()));
        steps.extend(extended_steps.collect_vec());
        if steps.len() > MAX_SYMBOLIC_STEP_COUNT && !model.get_scheduling_rules().is_interleaving()
        {
            let daemon = model.daemon;
            return Err(StopReason::Unsupported(format!(
                "the {daemon} daemon has more than {MAX_SYMBOLIC_STEP_COUNT} kinds of step"
            )));
        }
    }
    steps.sort_by(|a, b| a.0.cmp(&b.0));
    let symbolic_steps = steps.into_iter().skip(1).map(|step| SymbolicStep::new(model, step));
    Ok(symbolic_steps.filter(|symbolic_step| !symbolic_step.condition.is_false()).collect())
}

impl SymbolicStep {
    fn new(model: &Model, step: Step) -> Self {
        let (mut conditions, mut effect) = (Vec::new(), SymbolicEffect::default());
        for &choice in &step.0 {
            conditions.extend(
                [&model[choice.action].guard, &model.get_move(choice).condition].map(Expr::clone),
            );
            for write in &model.get_move(choice).writes {
                let value = match effect.0.get(&write.variable) {
                    Some(earlier) => write.assignment_condition.select(&write.value, earlier),
                    None => write.value.clone(),
                };
                effect.0.insert(write.variable, value);
            }
        }
        conditions
            .push(model.constraint.expr().substitute_next_codes(|id| effect.0.get(&id).cloned()));
        if model.get_scheduling_rules().has_required_movers()
            && model[step.0[0].action].process.is_some()
        {
            let is_moving =
                |process| step.0.iter().any(|choice| model[choice.action].process == Some(process));
            let others = model.graph.processes().filter(|&process| !is_moving(process));
            conditions.push(
                model
                    .build_enabled_predicate(
                        others.flat_map(|process| model.get_forcing_actions(process)),
                    )
                    .not(),
            );
        }
        Self { step, condition: Expr::all(conditions), effect }
    }
}
