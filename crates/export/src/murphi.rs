//! Exports to Rumur's dialect of Murphi: one rule per move, and invariants.

use itertools::Itertools;
use stabcheck_model::{Expr, Model, VarId};

use crate::goal::{ExportGoal, make_unsupported_error};
use crate::syntax::{ExprPrinter, sanitize_identifier};
use crate::{ExportFormat, ExportResult, start_states};

pub fn format_murphi(model: &Model, goal: &ExportGoal) -> ExportResult<String> {
    if let Some(formula) = &goal.formula {
        let reason = "Murphi has only invariants: `closed P` and `from P: always Q`";
        return Err(make_unsupported_error("this property", formula.span, reason)
            .with_help("export it to Promela")
            .into());
    }
    let printer = ExprPrinter::new(model, ExportFormat::Murphi);
    let format_declaration = |id| {
        format!(
            "var {}: 0..{};{}\n",
            printer.get_variable_name(id),
            model.get_domain_size(id) - 1,
            printer.format_legend(id)
        )
    };
    let mut body = model.variable_ids().map(format_declaration).join("") + "var unused: 0..0;\n\n";
    for condition in &goal.global_errors {
        let statement = "    error \"the spec has an error\";\n";
        body += &format_start_states(
            model,
            &printer,
            &condition.compute_support(),
            condition,
            statement,
        );
    }
    body +=
        &format_start_states(model, &printer, &model.variable_ids().collect_vec(), &goal.start, "");
    let mut functions = Vec::new();
    // A condition that needs temporaries becomes a function.
    let mut format_condition = |condition: &Expr| {
        let (statements, text) = printer.format_shared_condition(condition);
        if statements.is_empty() {
            return text;
        }
        let name = format!("condition{}", functions.len());
        functions.push(format!(
            "function {name}(): boolean;\n    {}begin {}; return {text}; end;\n",
            format_locals(statements.len()),
            statements.join("; ")
        ));
        format!("{name}()")
    };
    let functions_offset = body.len();
    for action in &model.actions {
        for action_move in &action.moves {
            let (assignments, temporary_count) = printer.format_assignments(action_move);
            let locals = format_locals(temporary_count);
            let (name, guard) = (
                sanitize_identifier(&action.to_string()),
                format_condition(&model.build_uncut_move_condition(action, action_move)),
            );
            let assignments =
                assignments.iter().map(|assignment| format!("{assignment}; ")).join("");
            body += &format!("rule \"{name}\" {guard} ==>\n    {locals}begin {assignments}end;\n");
        }
    }
    body += &format!(
        "\ninvariant \"the spec has no error\" {};\n",
        format_condition(&goal.reachable_error.not())
    );
    body += &format!(
        "invariant \"{}\" {};\n",
        sanitize_identifier(&goal.name),
        format_condition(&goal.invariant)
    );
    body.insert_str(functions_offset, &functions.concat());
    body += "cover \"there is a start state\" true;\n";
    printer.check_limits(format!(
        "-- {} on {}: {}, as stabcheck exports it.\n--\n\
         --     rumur --deadlock-detection off --output model.c model.m \
         && cc -O2 -march=native -o model model.c -pthread && ./model\n--\n\
         -- The exit status is 0 only if the search is complete and finds no error.\n\n\
         -- Rumur computes in the least type that holds every range.\n\
         type value: -{largest}..{largest};\n\n{body}",
        sanitize_identifier(&model.name),
        sanitize_identifier(&model.graph.name),
        sanitize_identifier(&goal.name),
        largest = printer.get_value_bound(),
    ))
}

fn format_locals(temporary_count: usize) -> String {
    (0..temporary_count).map(|index| format!("var t{index}: value; ")).join("")
}

/// A start state for each valuation of `variables` that satisfies `condition`. Each then runs `epilogue`.
fn format_start_states(
    model: &Model,
    printer: &ExprPrinter,
    variables: &[VarId],
    condition: &Expr,
    epilogue: &str,
) -> String {
    let (choices, constant_filter) = start_states::plan_choices(model, variables, condition);
    let (mut ranges, mut body) = (Vec::new(), "    unused := 0;\n".to_owned());
    for choice in &choices {
        let (name, (low, high)) =
            (printer.get_variable_name(choice.variable), choice.code_range.clone().into_inner());
        let value = if low == high { low.to_string() } else { format!("first_{name}") };
        ranges.extend((low != high).then(|| format!("{value}: {low}..{high}")));
        body += &format!("    {name} := {value};\n");
    }
    let filter =
        Expr::all(choices.into_iter().map(|choice| choice.filter).chain([constant_filter]));
    let state = format!(
        "startstate begin\n{body}    assume {};\n{epilogue}end;\n",
        printer.format_condition(&filter)
    );
    if ranges.is_empty() {
        state + "\n"
    } else {
        format!("ruleset {} do\n{state}end;\n\n", ranges.join("; "))
    }
}
