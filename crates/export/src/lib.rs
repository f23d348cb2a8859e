//! Exports a ground model to another checker's language, so that users can cross-check a verdict.
//!
//! Invariant: the output is equivalent to the model and the property, or the export fails. Only the
//! letters and digits of user-supplied text appear in it.

mod goal;
mod murphi;
mod promela;
mod sharing;
mod start_states;
mod syntax;

use stabcheck_model::{Model, Property};
use stabcheck_source::{Diagnostic, Diagnostics};

/// The input language of another checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// The language of SPIN.
    Promela,
    /// The language of Rumur.
    Murphi,
}

type ExportResult<T> = Result<T, Diagnostics>;

/// Returns the text of `model` and `property` in the format `target`. Without a property, the text
/// explores the states that are reachable from `init`. Fails if `target` cannot express them.
pub fn export_model(
    model: &Model,
    property: Option<&Property>,
    target: ExportFormat,
) -> ExportResult<String> {
    if !model.get_scheduling_rules().is_interleaving() {
        let error = Diagnostic::error(format!("the {} daemon cannot be exported", model.daemon));
        let note = format!("{target:?} runs one action at a time");
        return Err(error.with_note(note).with_help("export it with `--daemon central`").into());
    }
    let goal = goal::ExportGoal::new(model, property)?;
    if model.has_constraint() && goal.formula.is_some() {
        let reason = "only `closed P` and `from P: always Q` can be exported with it";
        let span = model.constraint.clause.span;
        return Err(goal::make_unsupported_error("this `constraint`", span, reason).into());
    }
    let model = &model.fold_constraint();
    match target {
        ExportFormat::Promela => promela::format_promela(model, &goal),
        ExportFormat::Murphi => murphi::format_murphi(model, &goal),
    }
}
