//! Promela: a `d_step` for each move, and a process for each unit of fairness.

mod ltl;

use itertools::Itertools;
use ltl::LtlEncoding;
use stabcheck_model::{ActionId, Expr, FairnessObligation, FairnessStrength, Model, VarId};

use crate::goal::{ExportGoal, make_unsupported_error};
use crate::syntax::{ExprPrinter, sanitize_identifier};
use crate::{ExportFormat, ExportResult, start_states};

/// SPIN runs at most 255 processes.
const MAX_FAIRNESS_UNITS: usize = 250;

/// SPIN rejects a `d_step` of more than 2,046 statements.
const MAX_STEP_STATEMENTS: usize = 2040;

/// An upper bound on the statements that an `if` adds to a `d_step`.
const BRANCH_STATEMENTS: usize = 8;

const REPORT_SPEC_ERROR: &str = "spec_error = 1; assert(!spec_error)";

/// `pan` lists the statement that prints this as unreached if there is no start state.
const START_MARKER: &str = "start state";

pub fn format_promela(model: &Model, goal: &ExportGoal) -> ExportResult<String> {
    let printer = ExprPrinter::new(model, ExportFormat::Promela);
    let ltl_encoding = goal.formula.as_deref().map(LtlEncoding::new).transpose()?;
    let units = if ltl_encoding.is_some() { get_fairness_units(model, goal)? } else { Vec::new() };
    let mut writer = ProcessWriter {
        model,
        printer: &printer,
        ltl_encoding: ltl_encoding.as_ref(),
        temporary_count: 0,
    };

    let mut processes = writer.format_start_process(goal);
    for (index, unit) in units.iter().enumerate() {
        processes +=
            &format_process(&format!("fair{index}"), &writer.format_steps(unit.actions.iter())?);
    }
    let unconstrained_actions =
        model.action_ids().filter(|&id| !units.iter().any(|unit| unit.actions.contains(id)));
    let mut unconstrained_steps = writer.format_steps(unconstrained_actions)?;
    if let Some(ltl_encoding) = &ltl_encoding {
        let deadlock = printer.format_condition(&model.build_deadlock_predicate());
        unconstrained_steps += &format!(
            "    :: d_step {{ running && {deadlock} -> {}; running = 0 }}\n",
            ltl_encoding.format_recording(&printer, None)
        );
        // This idle step keeps SPIN's weak fairness from forcing the unconstrained actions. An
        // enabled fair process must still move, so idling cannot last forever.
        unconstrained_steps += if units.is_empty() {
            String::new()
        } else {
            format!("    :: running && (!{deadlock})\n")
        }
        .as_str();
    }
    processes += &format_process("others", &unconstrained_steps);

    // `pan` tries the last process first, so it takes no step from a state that fails an assertion.
    processes += &format_process("monitor", &writer.format_assertions(goal));

    let commands = format_commands(model, goal, units.len());
    let format_declaration = |id| {
        let type_name = match model.get_domain_size(id) {
            ..=2 => "bit",
            3..=256 => "byte",
            _ => "int",
        };
        format!("{type_name} {};{}\n", printer.get_variable_name(id), printer.format_legend(id))
    };
    let variables = model.variable_ids().map(format_declaration).join("");
    let temporary_declarations =
        (0..writer.temporary_count).map(|index| format!("hidden int t{index};\n")).join("");
    let (bit_declarations, claim) = ltl_encoding
        .map(|encoding| {
            (
                encoding.format_declarations(),
                encoding.format_claim(&sanitize_identifier(&goal.name)),
            )
        })
        .unwrap_or_default();
    let text = format!(
        "/* {} on {}: {}, as stabcheck exports it.\n *\n\
         \x20*     {commands}\n *\n\
         \x20* The exit status is 0 only if the search is complete and finds no error.\n\
         \x20* After \"depth limit reached\" there is no verdict: raise -m.\n\
         \x20* With no `ltl` line, the stored states include two that only choose a start state.\n */\n\n\
         {variables}{temporary_declarations}bit running, spec_error, violation;\n{bit_declarations}\n{processes}{claim}",
        sanitize_identifier(&model.name),
        sanitize_identifier(&model.graph.name),
        sanitize_identifier(&goal.name),
    );
    printer.check_limits(text)
}

/// The shell command that checks the export. `pan` exits with 0 after a violation or an incomplete
/// search, so its output decides.
///
/// `-o2` keeps write-only variables in the state. `-o3` turns off statement merging, which fails on
/// more than 256 assignments in a row. `-b` makes reaching the depth limit an error.
fn format_commands(model: &Model, goal: &ExportGoal, unit_count: usize) -> String {
    let (compile_flag, run_flags) = match (&goal.formula, unit_count) {
        (None, _) => ("-DSAFETY".to_owned(), ""),
        (Some(_), 0) => ("-DNOFAIR".to_owned(), " -a"),
        (Some(_), _) => (format!("-DNFAIR={}", unit_count / 4 + 3), " -a -f"),
    };
    let vector_bytes = 1024 + 4 * model.variables.len() + 8 * unit_count;
    format!(
        "spin -a -o2 -o3 model.pml && cc -O2 {compile_flag} -DVECTORSZ={vector_bytes} -o pan pan.c \
         && ./pan -m10000000 -b{run_flags} | tee pan.out && grep -q 'errors: 0' pan.out \
         && ! grep -Eq 'not completed|too small|{START_MARKER}' pan.out"
    )
}

/// Returns the fairness obligations. Each becomes a Promela process, which is SPIN's unit of
/// fairness.
fn get_fairness_units(model: &Model, goal: &ExportGoal) -> ExportResult<Vec<FairnessObligation>> {
    let units = model.build_fairness_obligations();
    let strongly_fair_action =
        units.iter().filter(|unit| unit.is_strong).flat_map(|unit| unit.actions.iter()).next();
    if let Some(action) = strongly_fair_action {
        let (construct, adverb) = match model.fairness.strength {
            FairnessStrength::Global => ("global fairness", "globally"),
            _ => ("strong fairness", "strongly"),
        };
        let reason = format!("this action is {adverb} fair, and SPIN supports only weak fairness");
        Err(make_unsupported_error(construct, model[action].span, &reason).into())
    } else if let Some(formula) = goal.formula.as_ref().filter(|_| units.len() > MAX_FAIRNESS_UNITS)
    {
        Err(make_unsupported_error(
            "this property",
            formula.span,
            &format!("SPIN supports at most {MAX_FAIRNESS_UNITS} fairness constraints"),
        )
        .into())
    } else {
        Ok(units)
    }
}

fn format_process(name: &str, steps: &str) -> String {
    if steps.is_empty() {
        return String::new();
    }
    format!("active proctype {name}() {{\nend:\n    do\n{steps}    od\n}}\n\n")
}

struct ProcessWriter<'a> {
    model: &'a Model,
    printer: &'a ExprPrinter<'a>,
    ltl_encoding: Option<&'a LtlEncoding>,
    temporary_count: usize,
}

impl ProcessWriter<'_> {
    /// The process that chooses a start state, or a state with one of the goal's global errors.
    /// All rejected choices lead to one state.
    fn format_start_process(&self, goal: &ExportGoal) -> String {
        let variables = self.model.variable_ids().collect_vec();
        let mut body = "        if\n".to_owned();
        for condition in &goal.global_errors {
            let selection = self.format_state_selection(&condition.compute_support(), condition);
            body +=
                &format!("        :: skip;\n{selection}        {REPORT_SPEC_ERROR}; goto reject\n");
        }
        body += "        :: skip\n        :: goto reject\n        fi;\n";
        body += &self.format_state_selection(&variables, &goal.start);
        let marker = format!("printf(\"{START_MARKER}\\n\")");
        body += &if goal.required_start.is_true() {
            format!("        {marker};\n")
        } else {
            format!(
                "        if :: {} -> {marker} :: else fi;\n",
                self.printer.format_condition(&goal.required_start)
            )
        };
        let reset = variables
            .iter()
            .map(|&id| format!("{} = 0; ", self.printer.get_variable_name(id)))
            .join("");
        format!(
            "active proctype start() {{\n    atomic {{\n{body}        running = 1; goto done;\n\
             reject: {reset}skip;\ndone:   skip\n    }};\nend: false\n}}\n\n"
        )
    }

    /// Statements that assign `variables` nondeterministically, and jump to `reject` unless `condition` holds.
    fn format_state_selection(&self, variables: &[VarId], condition: &Expr) -> String {
        let (choices, constant_filter) =
            start_states::plan_choices(self.model, variables, condition);
        let format_filter = |filter: &Expr| {
            format!(
                "        if :: {} :: else -> goto reject fi;\n",
                self.printer.format_condition(filter)
            )
        };
        let mut body = String::new();
        body.extend((!constant_filter.is_true()).then(|| format_filter(&constant_filter)));
        for choice in &choices {
            let (name, (low, high)) = (
                self.printer.get_variable_name(choice.variable),
                choice.code_range.clone().into_inner(),
            );
            body += &format!("        {name} = {low};\n");
            body.extend(
                (low < high)
                    .then(|| format!("        do :: {name} < {high} -> {name}++ :: break od;\n")),
            );
            body.extend((!choice.filter.is_true()).then(|| format_filter(&choice.filter)));
        }
        body
    }

    /// Steps that change the state only if it has an error of the spec or violates the invariant.
    fn format_assertions(&mut self, goal: &ExportGoal) -> String {
        [
            (&goal.reachable_error, REPORT_SPEC_ERROR),
            (&goal.invariant.not(), "violation = 1; assert(!violation)"),
        ]
        .into_iter()
        .filter(|(condition, _)| !condition.is_false())
        .map(|(condition, report)| self.format_guarded_step(condition, report).0)
        .collect()
    }

    /// A `d_step` that runs `command` where `condition` holds, and the number of its other statements.
    ///
    /// Temporaries are assigned only after a step has begun, so a step whose condition needs them
    /// stutters where that is false. This preserves invariants, but not LTL formulas.
    fn format_guarded_step(&mut self, condition: &Expr, command: &str) -> (String, usize) {
        let (statements, guard) = match self.ltl_encoding {
            Some(_) => (Vec::new(), self.printer.format_condition(condition)),
            None => self.printer.format_shared_condition(condition),
        };
        if statements.is_empty() {
            return (format!("    :: d_step {{ running && {guard} ->\n        {command} }}\n"), 0);
        }
        self.temporary_count = self.temporary_count.max(statements.len());
        let text = format!(
            "    :: d_step {{ running -> {};\n        if :: {guard} -> {command} :: else fi; skip }}\n",
            statements.join("; ")
        );
        (text, statements.len() + BRANCH_STATEMENTS)
    }

    fn format_steps(&mut self, actions: impl Iterator<Item = ActionId>) -> ExportResult<String> {
        let mut text = String::new();
        for id in actions {
            let action = &self.model[id];
            for action_move in &action.moves {
                let (assignments, temporary_count) = self.printer.format_assignments(action_move);
                self.temporary_count = self.temporary_count.max(temporary_count);
                let statement_count =
                    assignments.len() + self.ltl_encoding.map_or(0, LtlEncoding::count_statements);
                let recording = self
                    .ltl_encoding
                    .map(|ltl_encoding| ltl_encoding.format_recording(self.printer, Some(id)));
                let statements = recording.into_iter().chain(assignments).collect_vec();
                let command =
                    if statements.is_empty() { "skip".into() } else { statements.join("; ") };
                let condition = self.model.build_uncut_move_condition(action, action_move);
                let (step, guard_statement_count) = self.format_guarded_step(&condition, &command);
                if statement_count + guard_statement_count > MAX_STEP_STATEMENTS {
                    let reason = format!(
                        "SPIN allows at most {MAX_STEP_STATEMENTS} assignments in one step"
                    );
                    return Err(make_unsupported_error("this action", action.span, &reason).into());
                }
                text += &format!("    /* {} */\n{step}", sanitize_identifier(&action.to_string()));
            }
        }
        Ok(text)
    }
}
