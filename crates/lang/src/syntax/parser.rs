//! The parser's primitives: lookahead, error reporting and panic-mode recovery.

use itertools::Itertools;
use stabcheck_source::{Diagnostic, Diagnostics, FileId, Span};

use super::token::{Token, TokenKind, find_closing_bracket, tokenize_text};
use crate::limits;
use crate::tree::Name;

/// A syntax error, which is already in [`Parser::diagnostics`].
pub struct ReportedError;

pub type ParseResult<T> = Result<T, ReportedError>;

/// The syntactic role of a token, which determines how the formatter lays it out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TokenRole {
    #[default]
    Plain,
    /// The first token of a declaration, which starts a line.
    Declaration,
    /// The first token of a statement, or of an entry between braces.
    Start,
    /// A brace around declarations or statements, which has spaces inside it.
    Brace,
    /// A token with no space before it.
    Attached,
    /// A token with no space after it.
    Prefix,
    /// An operator in a range, as in `0..K-1`, which has no space on either side.
    Tight,
    /// The first token of a graph specification, which is copied verbatim.
    Graph,
    /// A later token of a graph specification.
    Raw,
}

pub struct Parser<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
    /// The role of each of `tokens`.
    pub roles: Vec<TokenRole>,
    pub diagnostics: Diagnostics,
    pub(super) token_index: usize,
    /// The nesting depth of the current node.
    depth: usize,
    /// The depth of the deepest descendant of the current node.
    max_depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(file: FileId, text: &'a str) -> Self {
        let tokens = tokenize_text(file, text);
        let roles = vec![TokenRole::Plain; tokens.len()];
        Self {
            text,
            tokens,
            roles,
            diagnostics: Diagnostics::default(),
            token_index: 0,
            depth: 0,
            max_depth: 0,
        }
    }

    pub(super) fn peek(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.token_index + distance).min(self.tokens.len() - 1)]
    }

    pub(super) fn peek_token(&self) -> Token<'a> {
        self.peek(0)
    }

    /// The distance of the token after the brackets that open at `distance`, if they are closed.
    pub(super) fn skip_brackets(&self, distance: usize) -> Option<usize> {
        let tokens = self.tokens.get(self.token_index + distance..)?;
        Some(distance + find_closing_bracket(tokens)? + 1)
    }

    pub(super) fn is_at(&self, text: &str) -> bool {
        self.peek_token().text == text
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.peek_token().kind == TokenKind::End
    }

    pub(super) fn take_token(&mut self) -> Token<'a> {
        let token = self.peek_token();
        self.token_index += usize::from(!self.is_at_end());
        token
    }

    pub(super) fn consume_if(&mut self, text: &str) -> bool {
        self.is_at(text) && self.take_token().kind != TokenKind::End
    }

    /// Consumes the next token if it is `text`, and gives it `role`.
    pub(super) fn consume_with_role(&mut self, text: &str, role: TokenRole) -> bool {
        if self.is_at(text) {
            self.set_role(role);
        }
        self.consume_if(text)
    }

    pub(super) fn set_role(&mut self, role: TokenRole) {
        self.roles[self.token_index] = role;
    }

    /// The span from `start` to the last consumed token.
    pub(super) fn get_span_since(&self, start: Span) -> Span {
        start.extend_to(self.tokens[self.token_index.saturating_sub(1)].span)
    }

    pub(super) fn expect_token(&mut self, text: &str) -> ParseResult<()> {
        if self.consume_if(text) {
            Ok(())
        } else {
            self.report_expected(&format!("`{text}`"), &[text])
        }
    }

    pub(super) fn expect_with_role(&mut self, text: &str, role: TokenRole) -> ParseResult<()> {
        self.set_role(role);
        self.expect_token(text)
    }

    /// Consumes one of `keywords`, and returns its value.
    pub(super) fn parse_keyword<T: Copy>(&mut self, keywords: &[(&str, T)]) -> ParseResult<T> {
        if let Some(&(_, value)) = keywords.iter().find(|(word, _)| self.consume_if(word)) {
            return Ok(value);
        }
        let keywords = keywords.iter().map(|(word, _)| *word).collect_vec();
        let (last, others) = keywords.split_last().expect("`keywords` is not empty");
        self.report_expected(&format!("`{}` or `{last}`", others.join("`, `")), &keywords)
    }

    /// Parses a word that may be reserved, such as the name of a program, an action or a property.
    pub(super) fn parse_word(&mut self, description: &str) -> ParseResult<Name> {
        if self.peek_token().kind != TokenKind::Word {
            return self.report_expected(description, &[]);
        }
        let Token { text, span, .. } = self.take_token();
        Ok(Name { text: text.to_owned(), span })
    }

    /// Parses the name of a value or a type, which must not be reserved.
    pub(super) fn parse_name(&mut self, description: &str) -> ParseResult<Name> {
        let token = self.peek_token();
        if token.kind == TokenKind::Word && !token.is_name() {
            let error =
                Diagnostic::error(format!("expected {description}, found `{}`", token.text));
            return self
                .report_error(error.with_label(token.span, "a keyword, which cannot be a name"));
        }
        self.parse_word(description)
    }

    /// Parses a string literal, and returns it without the quotes.
    pub(super) fn parse_quoted(&mut self, description: &str) -> ParseResult<Name> {
        if self.peek_token().kind != TokenKind::Quoted {
            return self.report_expected(description, &[]);
        }
        let Token { text, span, .. } = self.take_token();
        let span = Span { start: span.start + 1, end: span.end - 1, ..span };
        Ok(Name { text: text[1..text.len() - 1].to_owned(), span })
    }

    /// Parses one or more comma-separated elements.
    pub(super) fn parse_comma_separated<T>(
        &mut self,
        mut parse_element: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        let mut elements = vec![parse_element(self)?];
        while self.consume_if(",") {
            elements.push(parse_element(self)?);
        }
        Ok(elements)
    }

    /// Parses zero or more comma-separated elements, an optional trailing comma, and `close`.
    pub(super) fn parse_list<T>(
        &mut self,
        close: &str,
        mut parse_element: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        let mut elements = Vec::new();
        while !self.consume_if(close) {
            elements.push(parse_element(self)?);
            if !self.is_at(close) && !self.consume_if(",") {
                return self.report_expected(&format!("`,` or `{close}`"), &[]);
            }
        }
        Ok(elements)
    }

    /// Calls `parse` one nesting level deeper.
    pub(super) fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        let outer_max_depth = std::mem::replace(&mut self.max_depth, self.depth);
        self.depth += 1;
        let result = self.increase_depth().and_then(|()| parse(self));
        self.depth -= 1;
        self.max_depth =
            if result.is_ok() { self.max_depth.max(outer_max_depth) } else { outer_max_depth };
        result
    }

    /// Records that the nodes parsed at this level move one level deeper, as a left operand does.
    pub(super) fn increase_depth(&mut self) -> ParseResult<()> {
        self.max_depth += 1;
        if self.max_depth <= limits::MAX_NESTING {
            return Ok(());
        }
        let error = Diagnostic::error("this is nested too deeply")
            .with_label(self.peek_token().span, format!("more than {} levels", limits::MAX_NESTING))
            .with_note("each operator of a chain is a level, except for `and` and `or`");
        self.report_error(error)
    }

    pub(super) fn report_error<T>(&mut self, error: Diagnostic) -> ParseResult<T> {
        let get_location =
            |diagnostic: &Diagnostic| diagnostic.labels.first().map(|label| label.span);
        let is_duplicate =
            self.diagnostics.last().is_some_and(|last| get_location(last) == get_location(&error));
        if !is_duplicate {
            self.diagnostics.push(error);
        }
        if self.diagnostics.len() > limits::MAX_DIAGNOSTICS {
            self.token_index = self.tokens.len() - 1;
        }
        Err(ReportedError)
    }

    /// Reports that `description` is expected at the next token. `keywords` are the candidates for
    /// a spelling suggestion.
    pub(super) fn report_expected<T>(
        &mut self,
        description: &str,
        keywords: &[&str],
    ) -> ParseResult<T> {
        let error = self.make_unexpected_error(description, keywords);
        self.report_error(error)
    }

    pub(super) fn make_unexpected_error(&self, description: &str, keywords: &[&str]) -> Diagnostic {
        let token = self.peek_token();
        let found = match token.kind {
            TokenKind::End => "the end of the text".to_owned(),
            TokenKind::Quoted => "quoted text".to_owned(),
            _ if token.text.contains(char::is_control) => "a control character".to_owned(),
            _ => format!("`{}`", &self.text[token.span.to_range()]),
        };
        let error = Diagnostic::error(format!("expected {description}, found {found}"));
        Diagnostic {
            help: self.find_hint(description, keywords),
            ..error.with_label(token.span, "")
        }
    }

    /// Recovers from an error in the declaration that starts at the token `first_index`: skips to a
    /// line that starts with one of `keywords`, or to the `}` of the enclosing block.
    pub(super) fn skip_to_declaration(&mut self, first_index: usize, keywords: &[&[&str]]) {
        let brace_depth = self.tokens[first_index].brace_depth;
        if self.token_index == first_index {
            self.take_token();
        }
        loop {
            let token = self.peek_token();
            let is_declaration_start =
                token.starts_line && keywords.iter().any(|keywords| keywords.contains(&token.text));
            let is_block_end =
                token.text == "}" && brace_depth > 0 && token.brace_depth == brace_depth;
            if is_declaration_start || is_block_end || self.is_at_end() {
                return;
            }
            self.take_token();
        }
    }
}
