//! The cycle of a lasso: the witnesses of its fairness, and a table of processes by steps.

use itertools::Itertools;
use stabcheck_certify::{FairnessWitness, Trace};
use stabcheck_model::{ActionId, DeclaredVariable, FairnessObligation, FairnessStrength, Model};

use crate::changes::MAX_SMALL_VALUE_LENGTH;
use crate::format::{BOLD_STYLE, DIM_STYLE, apply_style, format_count, wrap_list};
use crate::sentences::describe_position;
use crate::table::align_columns;

/// A cycle table that would exceed either of these sizes is omitted.
const MAX_TABLE_STEPS: usize = 16;
const MAX_TABLE_LINES: usize = 40;

/// Explains why the cycle that starts at `cycle_start` satisfies the fairness assumption of `model`.
pub(super) fn explain_fairness(model: &Model, trace: &Trace, cycle_start: usize) -> String {
    if trace.is_abridged(model) {
        return "  The loop is abridged. A globally fair computation also takes every other step that is\n  \
                possible again and again, and those are too many to list.\n".into();
    } else if model.fairness.strength == FairnessStrength::Global {
        return "  The loop is globally fair: it takes every step that is possible in one of its states\n  \
                and has no optional action.\n".into();
    }
    let witnesses = trace.find_fairness_witnesses(model).unwrap_or_default();
    let describe_obligation =
        |obligation: &FairnessObligation| match obligation.actions.iter().exactly_one() {
            Ok(action) => model[action].to_string(),
            Err(actions) => actions.take(1).map(|action| model[action].format_actor()).collect(),
        };
    let mut reasons = witnesses
        .iter()
        .filter_map(|(obligation, witness)| match *witness {
            FairnessWitness::Taken(step_index) => Some(format!(
                "{} is taken in step {}",
                describe_obligation(obligation),
                step_index + 1
            )),
            FairnessWitness::Disabled(step_index) => Some(format!(
                "{} is disabled {}",
                describe_obligation(obligation),
                describe_position(step_index)
            )),
            FairnessWitness::NeverEnabled => None,
        })
        .collect_vec();
    let mut text = String::new();
    if !reasons.is_empty() {
        if witnesses.len() > reasons.len() {
            reasons.push("nothing else that is owed a step is ever enabled".into());
        }
        text += "  The loop is fair:\n";
        text.extend(wrap_list(reasons).iter().map(|line| format!("      {line}\n")));
    } else if model.fairness.strength != FairnessStrength::None {
        text += "  The loop is fair: nothing that is owed a step is ever enabled in it.\n";
    }
    if model.fairness.strength == FairnessStrength::None {
        let is_starved = |&action: &ActionId| {
            (cycle_start..trace.steps.len()).all(|step_index| {
                model[action].guard.holds_in(&trace.states[step_index])
                    && trace.steps[step_index].0.iter().all(|choice| choice.action != action)
            })
        };
        let mut required_actions =
            model.list_participants().flat_map(|process| model.get_required_actions(process));
        let starved = required_actions
            .find(is_starved)
            .map(|action| format!(", although {} stays enabled and is never taken", model[action]));
        text +=
            &format!("  Under `fairness none` the loop counts{}.\n", starved.unwrap_or_default());
    }
    text
}

/// Renders the action of each process in each step of the cycle, and the variables that change in
/// it. Returns `None` if the cycle has one step, or if the table would be too large.
pub(super) fn render_cycle_table(
    model: &Model,
    trace: &Trace,
    cycle_start: usize,
) -> Option<String> {
    let cycle = cycle_start..trace.steps.len();
    if !(2..=MAX_TABLE_STEPS).contains(&cycle.len()) {
        return None;
    }
    let is_changing = |variable: &DeclaredVariable| {
        !cycle.clone().map(|step_index| variable.get_codes(&trace.states[step_index])).all_equal()
    };
    let changing_variables = model.iter_declared_variables().filter(is_changing).collect_vec();
    let has_large_value = |variable: &DeclaredVariable| {
        let mut values = trace.states[cycle_start..].iter().map(|state| variable.read_value(state));
        values.any(|value| value.to_string().len() > MAX_SMALL_VALUE_LENGTH)
    };
    if changing_variables.iter().any(has_large_value) {
        return None;
    }
    let render_values = |variable: &DeclaredVariable| {
        let values = cycle.clone().map(|step_index| {
            let (before, after) = (&trace.states[step_index], trace.after(step_index));
            let is_unchanged = variable.get_codes(before) == variable.get_codes(after);
            let style = if is_unchanged { DIM_STYLE } else { BOLD_STYLE };
            apply_style(style, variable.read_value(after))
        });
        let name = format!("  {}", variable.format_local_name());
        let first_value = variable.read_value(&trace.states[cycle_start]).to_string();
        [name, first_value].into_iter().chain(values).collect_vec()
    };
    let render_owned_values = |owner| {
        changing_variables
            .iter()
            .filter(move |variable| variable.owner() == owner)
            .map(render_values)
    };

    let step_numbers = cycle.clone().map(|step_index| apply_style(DIM_STYLE, step_index + 1));
    let mut rows = vec![
        [apply_style(DIM_STYLE, "step"), String::new()]
            .into_iter()
            .chain(step_numbers)
            .collect_vec(),
    ];
    if model.get_process_actions(None).next().is_none() {
        rows.extend(render_owned_values(None));
    }
    for process in model.list_participants() {
        let format_action = |step_index: usize| {
            let mut actions = trace.steps[step_index].0.iter().map(|choice| &model[choice.action]);
            actions
                .find(|action| action.process == process)
                .map_or(apply_style(DIM_STYLE, "·"), |action| action.format_local_name())
        };
        rows.push(
            [
                process.map_or("system".into(), |process| format!("process {process}")),
                String::new(),
            ]
            .into_iter()
            .chain(cycle.clone().map(format_action))
            .collect(),
        );
        rows.extend(render_owned_values(process));
    }
    let title = format!("  One lap, of {}:\n", format_count(cycle.len(), "step"));
    (rows.len() <= MAX_TABLE_LINES).then(|| title + &align_columns("      ", &rows))
}
