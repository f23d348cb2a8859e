//! Rejects the programs that atomicity refinement does not support.

use stabcheck_lang::tree::{Action, Atomicity, ExprKind, FairnessStrength, Spec, Ty, VariableId};
use stabcheck_lang::usage::UsageCollector;
use stabcheck_lang::visit::{Visitor, walk_action};
use stabcheck_source::{Diagnostic, Span};

pub fn check_refinable(program: &Spec) -> Result<(), Diagnostic> {
    if let Some(action) = program.actions.first() {
        return reject_construct("an action of no process", action.name.span);
    }
    if let (Atomicity::None, Some(span)) = (program.header.atomicity, program.header.atomicity_span)
    {
        let error = Diagnostic::error("only a spec with `atomicity high` can be refined");
        return Err(error.with_label(span, "an action here may touch any process"));
    }
    let mut variables = program.iter_variables().map(|(_, variable)| variable);
    let channel = variables.find(|variable| variable.domain.is_channel());
    let global_name = program.globals.first().map(|global| &global.name);
    if let Some(name) = channel.map(|channel| &channel.name).or(global_name) {
        let error = Diagnostic::error("a spec with channels cannot be refined");
        let note = "the refinement needs each variable to be written by one process alone";
        return Err(error.with_label(name.span, "a channel").with_note(note));
    }
    if let Some(constraint) = program.constraints.first() {
        return reject_construct("a `constraint`", constraint.span);
    }
    if program.header.fairness.strength == FairnessStrength::Global {
        return reject_construct("`fairness global`", program.name.span);
    }
    if let Some(init) = &program.init {
        let mut collector = UsageCollector::new(program);
        collector.visit_expr(init);
        if collector.usage.has_faults {
            return reject_construct("`faults` in `init`", init.span);
        }
    }
    let mut collector = UsageCollector::new(program);
    program.iter_actions().try_for_each(|(_, action)| {
        walk_action(&mut collector, action);
        if collector.usage.has_path_query {
            return reject_construct(
                "`reaches` or a weighted `dist` in an action",
                action.name.span,
            );
        }
        check_params(program, action)
    })
}

/// Rejects the parameters whose values cannot index the layer's variables.
fn check_params(program: &Spec, action: &Action) -> Result<(), Diagnostic> {
    for set in action.params.iter().map(|param| &param.set) {
        if let ExprKind::Read(place) = &set.kind
            && let VariableId::Member(id) = place.id
            && program.is_variable(id)
        {
            return reject_construct("an action parameter that ranges over a variable", set.span);
        }
        if !matches!(set.ty.to_element_type(), Ty::Bool | Ty::Int | Ty::Enum(_)) {
            return reject_construct("an action parameter of a structured type", set.span);
        }
    }
    Ok(())
}

fn reject_construct(description: &str, span: Span) -> Result<(), Diagnostic> {
    let error = Diagnostic::error(format!("a spec with {description} cannot be refined"));
    Err(error.with_label(span, ""))
}
