//! The operands of knowledge operators: groups of processes, and the view of each process.

use stabcheck_lang::tree::{self, Access, VariableId};
use stabcheck_model::{ProcessView, VarId};
use stabcheck_topology::ProcessId;

use crate::environment::IndexTuple;
use crate::eval::Evaluator;
use crate::{Result, create_error};

/// Returns the members of `group`, which must be a constant, nonempty set of processes.
pub fn evaluate_group(evaluator: &mut Evaluator, group: &tree::Expr) -> Result<Vec<ProcessId>> {
    let (set, sort) = evaluator.evaluate_or_fail(|evaluator| evaluator.evaluate_set(group))?;
    if !set.is_constant() {
        let message = "the members of a group cannot depend on the state";
        return Err(create_error(message, group.span).into());
    }
    let process_ids = 1..=evaluator.environment().process_count();
    if set.count_candidates() == 0 || set.iter_values().any(|member| !process_ids.contains(&member))
    {
        let message = format!("{} is not a group of processes", set.format_members(&sort));
        return Err(create_error(message, group.span).into());
    }
    Ok(set.iter_values().map(|member| ProcessId(member as u32)).collect())
}

/// Returns the variables of `process`, except for channels, and its `observes` expressions.
pub fn ground_view(evaluator: &mut Evaluator, process: ProcessId) -> Result<ProcessView> {
    let environment = evaluator.environment();
    let (mut variables, mut observed) = (Vec::new(), Vec::new());
    let ((), effects) = evaluator.capture_effects(|evaluator| {
        for block in environment.get_blocks(process) {
            for variable in
                block.variables.iter().filter(|variable| variable.access != Access::Channel)
            {
                let slots = &environment.arrays[&(Some(process), VariableId::Member(variable.id))];
                evaluator.charge_steps(slots.len(), variable.name.span)?;
                variables.extend(slots.clone().map(VarId::new));
            }
            for observation in &block.observations {
                for value in &observation.values {
                    let call = evaluator.create_call_key(value, Some(process), [], []);
                    evaluator.with_call_scope(&call, |evaluator| {
                        let key = &mut IndexTuple::default();
                        evaluator.for_each_key(&observation.binders, key, &mut |evaluator, _| {
                            let observed_value = evaluator.evaluate_expr(value)?;
                            evaluator.charge_steps(observed_value.count_parts(), value.span)?;
                            observed.extend(observed_value.list_identifying_exprs());
                            Ok(())
                        })
                    })?;
                }
            }
        }
        Ok(())
    })?;
    Ok(ProcessView {
        process,
        variables,
        observed,
        error_conditions: effects.into_runtime_errors(),
    })
}
