//! A checked spec, and the parsing of standalone expressions in its scope.

use std::sync::Arc;

use stabcheck_source::{Diagnostics, Severity, Sources};

use crate::load::{add_text, normalize_diagnostics};
use crate::syntax::{Parser, ast};
use crate::tree::{ConstSetting, Expr, Spec};
use crate::typecheck::TypeChecker;

/// A spec without errors, and the scope of its properties.
#[derive(Clone)]
pub struct Program {
    /// The checked tree.
    pub spec: Spec,
    checker: Arc<TypeChecker>,
}

impl Program {
    pub(crate) fn new(spec: Spec, checker: TypeChecker) -> Self {
        Self { spec, checker: Arc::new(checker) }
    }

    /// Parses `text` as a state predicate. `origin`, such as `--from`, is its name in diagnostics.
    pub fn parse_predicate(
        &self,
        sources: &mut Sources,
        origin: &str,
        text: &str,
    ) -> Result<Expr, Diagnostics> {
        self.check_standalone_expr(sources, origin, text, |checker, expr| {
            Some(checker.check_predicate(expr))
        })
    }

    /// Parses `text` as a condition on the constants and the graph. `origin` is its name in
    /// diagnostics.
    pub fn parse_condition(
        &self,
        sources: &mut Sources,
        origin: &str,
        text: &str,
    ) -> Result<Expr, Diagnostics> {
        self.check_standalone_expr(sources, origin, text, |checker, expr| {
            Some(checker.check_const_condition(expr))
        })
    }

    /// Parses `text` as a value of the constant `name`, or as a set of values to sweep.
    pub fn parse_setting(
        &self,
        sources: &mut Sources,
        name: &str,
        text: &str,
    ) -> Result<ConstSetting, Diagnostics> {
        let origin = format!("--set {name}");
        self.check_standalone_expr(sources, &origin, text, |checker, expr| {
            checker.check_setting(name, expr)
        })
    }

    fn check_standalone_expr<T>(
        &self,
        sources: &mut Sources,
        origin: &str,
        text: &str,
        check: impl FnOnce(&mut TypeChecker, &ast::Expr) -> Option<T>,
    ) -> Result<T, Diagnostics> {
        let file = add_text(sources, origin, text)?;
        let mut parser = Parser::new(file, sources.get_text(file));
        let expr = parser
            .parse_standalone_expr()
            .ok_or_else(|| normalize_diagnostics(parser.diagnostics))?;
        let mut checker = TypeChecker::clone(&self.checker);
        let checked = check(&mut checker, &expr);
        let (diagnostics, _) = checker.take_diagnostics_and_symbols();
        checked
            .filter(|_| !diagnostics.has_severity(Severity::Error))
            .ok_or_else(|| normalize_diagnostics(diagnostics))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.spec.fmt(f)
    }
}
