//! Merges the header lines, constants and `init` lines of the layers.
//!
//! Each overrides those of the programs that its own extends. If several remain, `init` lines are
//! conjoined, the last `graphs` line applies, and any others must be equal.

use std::mem::discriminant;
use std::sync::Arc;

use stabcheck_source::{Diagnostic, Span};

use super::collector::DeclarationCollector;
use super::{Located, Site, SymbolTable};
use crate::syntax::ast;

impl SymbolTable {
    /// Adds `syntax` to `declarations`, and removes those that it overrides.
    pub(super) fn override_inherited<T>(
        &self,
        declarations: &mut Vec<Located<T>>,
        syntax: T,
        site: Site,
    ) {
        declarations.retain(|other| !self.get_ancestors(site).contains(other.site.layer));
        declarations.push(Located { syntax, site });
    }
}

impl DeclarationCollector<'_> {
    pub fn declare_header(&mut self, line: &ast::Header, span: Span, site: Site) {
        let lines = self.header_lines.entry(discriminant(line)).or_default();
        if let Some(first) = lines.last().filter(|first| first.site.layer == site.layer) {
            let error = Diagnostic::error("this header line is given twice")
                .with_label(span, "")
                .with_label(first.syntax.1, "first given here");
            self.reporter.report_diagnostic(error);
        }
        self.table.override_inherited(lines, (line.clone(), span), site);
        let header = &mut self.spec.header;
        match *line {
            ast::Header::Atomicity(atomicity) => {
                (header.atomicity, header.atomicity_span) = (atomicity, Some(span));
            }
            ast::Header::Fairness(fairness) => header.fairness = fairness,
            ast::Header::Daemon(daemon) => header.daemon = daemon,
            ast::Header::Knowledge(knowledge) => header.knowledge = knowledge,
            ast::Header::Graphs(ref graphs) => self.spec.graphs.clone_from(graphs),
        }
    }

    pub fn declare_init(&mut self, init: &Arc<ast::Expr>, site: Site) {
        let mut inits = std::mem::take(&mut self.table.inits);
        if let Some(first) = inits.last().filter(|first| first.site.layer == site.layer) {
            let error = Diagnostic::error("`init` is given twice")
                .with_label(init.span, "")
                .with_label(first.syntax.span, "first given here")
                .with_help("join them with `and`");
            self.reporter.report_diagnostic(error);
        }
        self.table.override_inherited(&mut inits, init.clone(), site);
        self.table.inits = inits;
    }

    /// Reports the declarations of unrelated layers that disagree, and that no layer overrides.
    pub fn report_conflicts(&mut self) {
        let mut report_conflict = |subject: &str, span: Span, other_span: Span| {
            let error = Diagnostic::error(format!("two extended programs disagree on {subject}"))
                .with_label(span, "")
                .with_label(other_span, "the other one")
                .with_help(format!("state {subject} in the program that extends both"));
            self.reporter.report_diagnostic(error);
        };
        for lines in self.header_lines.values() {
            let (first, first_span) = &lines[0].syntax;
            if let Some(other) = lines.iter().find(|other| other.syntax.0 != *first)
                && !matches!(first, ast::Header::Graphs(_))
            {
                report_conflict("this header line", other.syntax.1, *first_span);
            }
        }
        for (name, constants) in &self.const_declarations {
            let first = &constants[0].syntax;
            if let Some(other) = constants.iter().find(|other| other.syntax.tokens != first.tokens)
            {
                report_conflict(&format!("`{name}`"), other.syntax.span, first.span);
            }
        }
        // An unrelated layer's `init` line would silently replace the implied `init defaults`.
        let table = &self.table;
        let is_unrelated = |init: &Located<_>, layer: usize| {
            !table.get_ancestors(init.site).contains(layer)
                && !table.ancestors[layer].contains(init.site.layer)
        };
        if let Some(init) = table.inits.first()
            && let Some((value, _)) = table
                .iter_initial_values()
                .find(|(_, layer)| table.inits.iter().all(|init| is_unrelated(init, *layer)))
        {
            report_conflict("`init`", init.syntax.span, value.span);
        }
    }
}
