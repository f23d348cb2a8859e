//! Completion: the names and keywords that are valid at a position. The editor filters them by
//! prefix.

use gen_lsp_types::{CompletionItem, CompletionItemKind as Kind};
use itertools::{Itertools, chain};
use stabcheck_lang::{BUILT_IN_NAMES, CONTEXTUAL, RESERVED, SymbolKind, is_process_attribute};

use crate::analysis::DocumentAnalysis;

impl DocumentAnalysis {
    pub fn list_completions(&self, offset: usize) -> Vec<CompletionItem> {
        let word = self.find_word(offset);
        if self.is_in_comment(word) {
            return Vec::new();
        }
        let prefix = &self.text()[..word.start as usize];
        let is_after_dot = prefix.ends_with('.') && !prefix.ends_with("..");
        let symbols = &self.loaded.symbols;
        let is_in_process =
            symbols.blocks.iter().any(|block| self.is_cursor_in_span(*block, offset));

        // Later declarations first, as the innermost binding of a name is the last.
        let declared = symbols.declared.iter().rev().filter_map(|symbol| {
            let (kind, is_visible) = match symbol.kind {
                SymbolKind::Const => (Kind::Constant, !is_after_dot),
                SymbolKind::Type => (Kind::Enum, !is_after_dot),
                SymbolKind::Value => (Kind::EnumMember, !is_after_dot),
                SymbolKind::Global => (Kind::Variable, !is_after_dot),
                SymbolKind::Def => (Kind::Function, !is_after_dot),
                SymbolKind::Field => (Kind::Field, is_after_dot),
                SymbolKind::Variable => (Kind::Field, is_after_dot || is_in_process),
                SymbolKind::MemberDef => (Kind::Function, is_after_dot || is_in_process),
                SymbolKind::Action => (Kind::Event, is_after_dot || is_in_process),
                SymbolKind::GlobalAction => (Kind::Event, !is_after_dot),
                SymbolKind::Procedure => (Kind::Method, !is_after_dot && is_in_process),
                SymbolKind::GlobalProcedure => (Kind::Method, !is_after_dot),
                SymbolKind::Local(scope) => {
                    (Kind::Variable, !is_after_dot && self.is_cursor_in_span(scope, offset))
                }
                SymbolKind::Property => return None,
            };
            let first_line = || self.sources.get_slice(symbol.span).lines().next();
            is_visible.then(|| (&*symbol.name.text, kind, first_line()))
        });
        let built_in =
            BUILT_IN_NAMES.iter().filter(|(name, _)| !is_after_dot || is_process_attribute(name));
        let built_in =
            built_in.map(|(name, description)| (*name, Kind::Function, Some(*description)));
        let keywords = chain(RESERVED, CONTEXTUAL).filter(|_| !is_after_dot);
        chain!(declared, built_in, keywords.map(|word| (*word, Kind::Keyword, None)))
            .unique_by(|(label, ..)| *label)
            .map(|(label, kind, detail)| {
                let detail = detail.unwrap_or_default().chars().take(100).collect::<String>();
                CompletionItem {
                    label: label.into(),
                    kind: Some(kind),
                    detail: Some(detail),
                    ..Default::default()
                }
            })
            .collect()
    }
}
