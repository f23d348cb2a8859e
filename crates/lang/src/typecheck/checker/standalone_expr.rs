//! Checks an expression from the command line, in the scope of a program's properties.

use stabcheck_source::Span;

use super::TypeChecker;
use crate::syntax::ast;
use crate::tree::{ConstId, ConstSetting, Expr, Name, Ty};
use crate::typecheck::scope::Dependence;
use crate::typecheck::symbol_table::Entity;

impl TypeChecker {
    /// Checks `expr` as a condition on the constants and the graph.
    pub fn check_const_condition(&mut self, expr: &ast::Expr) -> Expr {
        let condition =
            self.check_condition(expr, Dependence::Constants, "a condition on the constants");
        self.resolve_types(condition)
    }

    /// Checks `value` as one value of the constant `name`, or as a set of values to sweep.
    pub fn check_setting(&mut self, name: &str, value: &ast::Expr) -> Option<ConstSetting> {
        let name = Name { text: name.to_owned(), span: value.span };
        let (id, ty) = self.find_settable_const(&name)?;
        self.scope.clear_dependencies();
        let check = |checker: &mut Self, ty: &Ty| {
            let value =
                checker.with_max_dependence(Dependence::Constants, "a `const`", |checker| {
                    checker.check_expr(value, ty)
                });
            (checker.resolve_types(value), checker.reporter.take_diagnostics())
        };
        let (single_value, errors) = check(self, &ty);
        let (setting, errors) = match ty.is_scalar().then(|| check(self, &ty.to_set_type())) {
            Some((sweep_values, sweep_errors)) if sweep_errors.len() < errors.len() => {
                (ConstSetting::Sweep(id, sweep_values), sweep_errors)
            }
            _ => (ConstSetting::Value(id, single_value), errors),
        };
        self.reporter.append_diagnostics(errors);
        if self.scope.dependencies().last_const >= Some(id) {
            let message = format!("`{}` may use only the constants before it", name.text);
            self.reporter.report_error(message, value.span, "");
        }
        Some(setting)
    }

    /// The id of the constant `name`, and the type of a value that overrides it.
    pub(super) fn find_settable_const(&mut self, name: &Name) -> Option<(ConstId, Ty)> {
        let Some(Entity::Const(index)) = self.table.find_top_level(&name.text) else {
            let known_names = self.table.iter_const_names();
            let error =
                self.reporter.make_unknown_name_error("constant", name, known_names.clone());
            let note = match itertools::join(known_names, "`, `") {
                names if names.is_empty() => "the program has no `const`".to_owned(),
                names => format!("the program has `{names}`"),
            };
            self.reporter.report_diagnostic(error.with_note(note));
            return None;
        };
        let resolved = self.resolve_entity(Entity::Const(index), Span::default())?;
        let dimension_count = self.table.get_const(index).syntax.indices.len();
        Some((
            self.resolver.get_const_id(index),
            to_list_type(&resolved.signature.ty, dimension_count),
        ))
    }
}

/// `ty`, with integer keys in its first `dimension_count` dimensions, as table literals have.
fn to_list_type(ty: &Ty, dimension_count: usize) -> Ty {
    match ty {
        Ty::Table(_, entry) if dimension_count > 0 => {
            to_list_type(entry, dimension_count - 1).into_table_type(Ty::Int)
        }
        other => other.clone(),
    }
}
