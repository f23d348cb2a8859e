//! Navigation: hover, go to definition, find references and document symbols.

use gen_lsp_types::{
    self as lsp, BaseSymbolInformation, Hover, Location, MarkupContent, MarkupKind,
    ReferenceContext, SymbolInformation,
};
use itertools::{Itertools, chain};
use stabcheck_lang::{BUILT_IN_NAMES, Symbol, SymbolKind};
use stabcheck_source::{Span, iter_comments_above};

use crate::analysis::DocumentAnalysis;

/// The maximum number of lines that a hover shows of a declaration, and of the comment above it.
const MAX_HOVER_LINES: usize = 20;

impl DocumentAnalysis {
    /// The declaration of the name at `offset`.
    fn find_symbol(&self, offset: usize) -> Option<&Symbol> {
        let symbols = &self.loaded.symbols;
        let usage = symbols.uses.iter().find(|usage| self.is_cursor_in_span(usage.span, offset));
        chain(&symbols.declared, &symbols.abstract_declarations).find(|symbol| match usage {
            Some(usage) => symbol.name.span == usage.declaration_span,
            None => self.is_cursor_in_span(symbol.name.span, offset),
        })
    }

    pub fn find_definition(&self, offset: usize) -> Option<Location> {
        Some(self.to_location(self.find_symbol(offset)?.name.span))
    }

    pub fn find_references(
        &self,
        offset: usize,
        context: &ReferenceContext,
    ) -> Option<Vec<Location>> {
        let declaration = self.find_symbol(offset)?.name.span;
        let uses =
            self.loaded.symbols.uses.iter().filter(|usage| usage.declaration_span == declaration);
        let spans =
            chain(context.include_declaration.then_some(declaration), uses.map(|usage| usage.span));
        Some(spans.sorted().dedup().map(|span| self.to_location(span)).collect())
    }

    pub fn compute_hover(&self, offset: usize) -> Option<Hover> {
        let word = Some(self.find_word(offset)).filter(|word| !self.is_in_comment(*word))?;
        let markdown = match self.find_symbol(offset) {
            Some(symbol) => format_code_block(&self.format_declaration(symbol)),
            None => {
                let text = self.sources.get_slice(word);
                BUILT_IN_NAMES.iter().find(|(name, _)| *name == text)?.1.to_owned()
            }
        };
        let contents = MarkupContent { kind: MarkupKind::Markdown, value: markdown }.into();
        Some(Hover { contents, range: Some(self.to_range(word)) })
    }

    /// The source text of `symbol`, preceded by the comment directly above it.
    fn format_declaration(&self, symbol: &Symbol) -> String {
        let Span { file, start, .. } = symbol.span;
        let (text, start) = (self.sources.get_text(file), start as usize);
        let indentation =
            text[..start].rsplit('\n').next().filter(|prefix| prefix.trim().is_empty());
        let comment_lines = iter_comments_above(text, start).take_while(|_| indentation.is_some());
        let comment = comment_lines.take(MAX_HOVER_LINES).collect_vec().into_iter().rev();

        let indentation = indentation.unwrap_or_default();
        let mut lines = self.sources.get_slice(symbol.span).lines();
        let declaration_lines = lines
            .by_ref()
            .take(MAX_HOVER_LINES)
            .map(|line| line.strip_prefix(indentation).unwrap_or(line));
        chain!(comment, declaration_lines.collect_vec(), lines.next().map(|_| "…")).join("\n")
    }

    pub fn list_document_symbols(&self) -> Vec<SymbolInformation> {
        let declared =
            self.loaded.symbols.declared.iter().filter(|symbol| self.is_in_document(symbol.span));
        let to_symbol_information = |symbol: &Symbol| {
            let kind = match symbol.kind {
                SymbolKind::Const => lsp::SymbolKind::Constant,
                SymbolKind::Type => lsp::SymbolKind::Enum,
                SymbolKind::Global | SymbolKind::Variable => lsp::SymbolKind::Variable,
                SymbolKind::Def | SymbolKind::MemberDef => lsp::SymbolKind::Function,
                SymbolKind::Action | SymbolKind::GlobalAction => lsp::SymbolKind::Event,
                SymbolKind::Procedure | SymbolKind::GlobalProcedure => lsp::SymbolKind::Method,
                SymbolKind::Property => lsp::SymbolKind::Property,
                SymbolKind::Value | SymbolKind::Field | SymbolKind::Local(_) => return None,
            };
            let name = symbol.name.text.to_string();
            let information =
                BaseSymbolInformation { name, kind, tags: None, container_name: None };
            Some(SymbolInformation::new(None, self.to_location(symbol.span), information))
        };
        declared
            .sorted_by_key(|symbol| symbol.name.span)
            .filter_map(to_symbol_information)
            .collect()
    }
}

/// `code` as a Markdown code block, whose fence is longer than any run of backticks in `code`.
fn format_code_block(code: &str) -> String {
    let max_backtick_run =
        code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(max_backtick_run.max(2) + 1);
    format!("{fence}stabcheck\n{code}\n{fence}")
}
