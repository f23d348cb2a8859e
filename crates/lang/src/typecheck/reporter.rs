//! Collects the diagnostics of the type checker, up to a limit.

use std::mem::take;

use rustc_hash::FxHashMap;
use stabcheck_source::{Diagnostic, Diagnostics, Span, find_nearest_name};

use crate::limits::MAX_DIAGNOSTICS;
use crate::tree::Name;

/// Exceeds [`MAX_DIAGNOSTICS`], because duplicates are removed later.
const MAX_COLLECTED_DIAGNOSTICS: usize = 4 * MAX_DIAGNOSTICS;
/// No spelling is suggested for an unknown name of this many bytes or more.
const SUGGESTION_LIMIT_BYTES: usize = 100;

#[derive(Clone, Default)]
pub struct Reporter {
    diagnostics: Diagnostics,
}

impl Reporter {
    pub fn diagnostic_count(&self) -> usize {
        self.diagnostics.len()
    }

    pub fn take_diagnostics(&mut self) -> Diagnostics {
        take(&mut self.diagnostics)
    }

    /// Appends `diagnostics`, to which a reporter has already applied the limit.
    pub fn append_diagnostics(&mut self, diagnostics: Diagnostics) {
        self.diagnostics.extend(diagnostics);
    }

    pub fn report_diagnostic(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.len() < MAX_COLLECTED_DIAGNOSTICS {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn report_error(
        &mut self,
        message: impl Into<String>,
        span: Span,
        label: impl Into<String>,
    ) {
        self.report_diagnostic(Diagnostic::error(message).with_label(span, label));
    }

    /// Reports that `name` is already declared at `first_span`.
    pub fn report_duplicate(&mut self, name: &Name, first_span: Span) {
        let error = Diagnostic::error(format!("`{}` is declared twice", name.text))
            .with_label(name.span, "")
            .with_label(first_span, "first declared here");
        self.report_diagnostic(error);
    }

    /// Reports each of `names` that equals an earlier one.
    pub fn check_distinct<'a>(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        let mut spans = FxHashMap::default();
        for name in names {
            if let Some(first_span) = spans.insert(&name.text, name.span) {
                self.report_duplicate(name, first_span);
            }
        }
    }

    /// The error for an unknown `name` of the kind `description`. It suggests the most similar of
    /// `known_names`.
    pub fn make_unknown_name_error<'a>(
        &self,
        description: &str,
        name: &Name,
        known_names: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        // Edit distances are too slow for thousands of errors, or for names of thousands of bytes.
        let should_suggest =
            self.diagnostics.len() < MAX_DIAGNOSTICS && name.text.len() < SUGGESTION_LIMIT_BYTES;
        let suggestion =
            should_suggest.then(|| find_nearest_name(&name.text, known_names)).flatten();
        let label = suggestion.map(|suggestion| format!("did you mean `{suggestion}`?"));
        Diagnostic::error(format!("unknown {description} `{}`", name.text))
            .with_label(name.span, label.unwrap_or_default())
    }
}

/// `count` with its noun: `no indices`, `1 index`, `2 indices`.
pub fn format_count(count: usize, singular: &str, plural: &str) -> String {
    match count {
        0 => format!("no {plural}"),
        1 => format!("1 {singular}"),
        _ => format!("{count} {plural}"),
    }
}
