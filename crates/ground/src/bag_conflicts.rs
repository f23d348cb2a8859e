//! The write conflicts of bags.
//!
//! The model accepts two writes of the same value in one step. Two processes that send the same
//! message to a bag compute the same contents, although one copy is lost, so that is a conflict too.

use std::collections::BTreeMap;

use itertools::Itertools;
use stabcheck_lang::tree::Domain;
use stabcheck_model::{Daemon, Expr, Model, RuntimeError};

use crate::environment::{Environment, VariableSlot};

/// Gives each action of `model` a runtime error for the states in which it changes a bag that
/// another process can change in the same step.
pub fn add_bag_conflicts(environment: &Environment, model: &mut Model) {
    if model.daemon == Daemon::Central {
        return;
    }
    // By the bag's first slot and the action's index: when each move writes that slot.
    let mut writers = BTreeMap::<usize, BTreeMap<usize, Vec<Expr>>>::new();
    for (index, action) in model.actions.iter().enumerate() {
        for action_move in &action.moves {
            for write in &action_move.writes {
                let slot = write.variable.index();
                if is_first_bag_slot(&environment.slots[slot]) {
                    let conditions =
                        [&action.guard, &action_move.condition, &write.assignment_condition];
                    let condition = Expr::all(conditions.map(Expr::clone));
                    writers.entry(slot).or_default().entry(index).or_default().push(condition);
                }
            }
        }
    }
    for (slot, writers) in writers {
        let writers = writers
            .into_iter()
            .map(|(index, conditions)| (model.actions[index].process, index, Expr::any(conditions)))
            .collect_vec();
        let groups = writers.chunk_by(|a, b| a.0 == b.0).collect_vec();
        let process_conditions = groups
            .iter()
            .map(|group| (group[0].0, Expr::any(group.iter().map(|writer| writer.2.clone()))))
            .collect_vec();
        let message = format!(
            "two processes move together and both change the bag `{}`",
            environment.slots[slot].to_declared_variable()
        );
        for group in groups {
            let process = group[0].0;
            let others = process_conditions
                .iter()
                .filter(|(other, _)| *other != process && model.may_move_together(process, *other));
            let has_other_writer = Expr::any(others.map(|(_, condition)| condition.clone()));
            for (_, index, is_writing) in group {
                let (action, condition) =
                    (&mut model.actions[*index], is_writing.and(&has_other_writer));
                if !condition.is_false() {
                    let (message, span) = (message.clone(), action.span);
                    action.error_conditions.push(RuntimeError {
                        condition,
                        message,
                        value: None,
                        span,
                    });
                }
            }
        }
    }
}

fn is_first_bag_slot(slot: &VariableSlot) -> bool {
    matches!(slot.declared_domain, Domain::Bag { .. })
        && slot.component.as_ref().is_none_or(|component| component.index == 0)
}
