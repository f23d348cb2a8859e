//! The formatter. It works on tokens, and so preserves comments.
//!
//! Invariant: only white space changes, and Unicode operators such as `∧` become their ASCII
//! spellings. The author's line breaks are kept, because they reflect the logical structure of a
//! formula.

use std::fmt::Write;

use stabcheck_source::{Diagnostics, Severity, Sources};

use crate::load::{add_text, normalize_diagnostics};
use crate::syntax::token::{Token, TokenKind, is_space};
use crate::syntax::{Parser, TokenRole};

const INDENT_WIDTH: usize = 4;
/// A wider line does not move the trailing comments of the adjacent lines.
const MAX_ALIGNED_WIDTH: usize = 100;

/// Formats the spec `text`, or returns its syntax errors. `name` is its file name in diagnostics.
pub fn format_source(sources: &mut Sources, name: &str, text: &str) -> Result<String, Diagnostics> {
    let file = add_text(sources, name, text)?;
    let mut parser = Parser::new(file, sources.get_text(file));
    parser.parse_file();
    if parser.diagnostics.has_severity(Severity::Error) {
        return Err(normalize_diagnostics(parser.diagnostics));
    }
    let mut tokens = collect_layout_tokens(&parser);
    break_blocks(&mut tokens);
    let uses_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(render_lines(&lay_out_lines(&tokens), if uses_crlf { "\r\n" } else { "\n" }))
}

/// A token with its leading trivia.
struct LayoutToken<'a> {
    text: &'a str,
    role: TokenRole,
    /// The comment at the end of the previous token's line.
    trailing_comment: Option<&'a str>,
    /// The full lines above the token: comments, and an empty string for each blank line.
    preceding_lines: Vec<&'a str>,
    starts_line: bool,
}

impl LayoutToken<'_> {
    /// Whether the token is one of `symbols`, outside a graph specification.
    fn is_any_of(&self, symbols: &[&str]) -> bool {
        symbols.contains(&self.text) && !matches!(self.role, TokenRole::Graph | TokenRole::Raw)
    }

    fn is_block_opener(&self) -> bool {
        self.role == TokenRole::Brace && self.text == "{"
    }

    fn is_block_closer(&self) -> bool {
        self.role == TokenRole::Brace && self.text == "}"
    }

    fn is_item_start(&self) -> bool {
        matches!(self.role, TokenRole::Declaration | TokenRole::Start)
    }

    /// Moves the token to the end of the previous line, unless a comment lies between them.
    fn join_previous_line(&mut self) {
        if self.trailing_comment.is_none()
            && self.preceding_lines.iter().all(|line| line.is_empty())
        {
            self.starts_line = false;
            self.preceding_lines.clear();
        }
    }
}

fn collect_layout_tokens<'a>(parser: &Parser<'a>) -> Vec<LayoutToken<'a>> {
    let mut end = 0;
    let to_layout_token = |(token, &role): (&Token<'a>, &TokenRole)| {
        let is_end = token.kind == TokenKind::End;
        let start = if is_end { parser.text.len() } else { token.span.start as usize };
        let mut lines = parser.text[end..start].split('\n').map(|line| line.trim_matches(is_space));
        let trailing_comment =
            (end > 0).then(|| lines.next()).flatten().filter(|line| !line.is_empty());
        let mut preceding_lines: Vec<_> = lines.collect();
        // The last piece is only the indentation of the token's own line.
        preceding_lines.pop_if(|line| line.is_empty());
        end = token.span.end as usize;
        let text = match (role, token.text) {
            (TokenRole::Graph | TokenRole::Raw, _) => &parser.text[token.span.to_range()],
            (_, "∉") => "not in",
            (_, text) => text,
        };
        let starts_line = token.starts_line || role == TokenRole::Declaration;
        LayoutToken { text, role, trailing_comment, preceding_lines, starts_line }
    };
    parser.tokens.iter().zip(&parser.roles).map(to_layout_token).collect()
}

/// Puts each block either on one line, or with its `{` ending a line and its `}` starting one.
fn break_blocks(tokens: &mut [LayoutToken]) {
    let (mut opener_indices, mut last_break_index) = (Vec::new(), 0);
    for index in 1..tokens.len() {
        let is_after_block = tokens[index - 1].is_block_closer() && tokens[index - 1].starts_line;
        let is_continuation =
            tokens[index].is_any_of(&["else", "mapping"]) && !tokens[index].is_item_start();
        if tokens[index].is_block_opener() || (is_after_block && is_continuation) {
            tokens[index].join_previous_line();
        }
        if tokens[index].starts_line {
            last_break_index = index;
        }
        if tokens[index].is_block_opener() {
            opener_indices.push(index);
        } else if tokens[index].is_block_closer()
            && let Some(first) = opener_indices.pop().filter(|first| last_break_index > *first)
        {
            (tokens[first + 1].starts_line, tokens[index].starts_line) = (true, true);
        }
    }
}

#[derive(Default)]
struct Line<'a> {
    indent: usize,
    code: String,
    comment: Option<&'a str>,
}

/// The indentation within the file, a block or a pair of brackets.
#[derive(Clone, Copy, Default)]
struct IndentFrame {
    /// For a line that starts with the closing bracket.
    outer: usize,
    /// For a line that starts a declaration or a statement.
    inner: usize,
    /// For a continuation line.
    continued: usize,
}

fn lay_out_lines<'a>(tokens: &[LayoutToken<'a>]) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut indentation, mut outer_frames) = (IndentFrame::default(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &tokens[index]);
        let is_closer = token.is_any_of(&[")", "]", "}"]);
        if token.is_item_start() {
            indentation.continued = indentation.inner
                + INDENT_WIDTH * (1 + usize::from(has_multiline_block(&tokens[index..])));
        }
        if let (Some(previous), Some(line)) = (previous, lines.last_mut()) {
            line.comment = token.trailing_comment;
            if token.starts_line && previous.is_any_of(&[":"]) {
                // The body of a quantifier is indented more than the quantifier.
                indentation.continued = indentation.continued.max(line.indent + INDENT_WIDTH);
            } else if !token.starts_line && has_space(previous, token) {
                line.code.push(' ');
            }
        }
        if token.starts_line {
            let is_after_block = previous.is_some_and(LayoutToken::is_block_closer);
            let is_item_level =
                token.is_item_start() || is_closer || token.text.is_empty() || is_after_block;
            let indent = if is_item_level || token.is_block_opener() {
                indentation.inner
            } else {
                indentation.continued
            };
            add_comments(&mut lines, token, previous, indent);
            lines.push(Line {
                indent: if is_closer { indentation.outer } else { indent },
                ..Line::default()
            });
        }
        let line = lines.last_mut().expect("the first token starts a line");
        line.code.push_str(token.text);

        if token.is_block_opener() {
            let inner = indentation.inner + INDENT_WIDTH;
            outer_frames.push(indentation);
            indentation = IndentFrame { outer: indentation.inner, inner, continued: inner };
        } else if token.is_any_of(&["(", "[", "{"]) {
            let inner = indentation.continued.max(line.indent + INDENT_WIDTH);
            outer_frames.push(indentation);
            indentation = IndentFrame { outer: line.indent, inner, continued: inner };
        } else if is_closer {
            indentation = outer_frames.pop().expect("the brackets of a parsed text match");
        }
    }
    // Removes the empty line of the `End` token.
    lines.pop();
    lines
}

/// Whether the statement that starts `tokens` has a multi-line block. The continuation lines of its
/// head are then indented twice, to distinguish them from the block.
fn has_multiline_block(tokens: &[LayoutToken]) -> bool {
    let mut pairs = tokens[1..].windows(2);
    let end = pairs.find(|pair| pair[0].is_item_start() || pair[0].role == TokenRole::Brace);
    end.is_some_and(|pair| pair[0].is_block_opener() && pair[1].starts_line)
}

/// Appends the lines above `token`. Consecutive blank lines are merged, and those at the start or
/// the end of a block are removed.
fn add_comments<'a>(
    lines: &mut Vec<Line<'a>>,
    token: &LayoutToken<'a>,
    previous: Option<&LayoutToken>,
    indent: usize,
) {
    let mut preceding_lines = token.preceding_lines.clone();
    preceding_lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    if token.is_block_closer() || token.text.is_empty() {
        preceding_lines.pop_if(|line| line.is_empty());
    }
    let is_block_start = previous.is_none_or(LayoutToken::is_block_opener);
    for text in preceding_lines.into_iter().skip_while(|line| is_block_start && line.is_empty()) {
        let indent = if text.is_empty() { 0 } else { indent };
        lines.push(Line { indent, code: text.to_owned(), comment: None });
    }
}

fn has_space(before: &LayoutToken, after: &LayoutToken) -> bool {
    match (before.role, after.role) {
        (_, TokenRole::Graph) => true,
        (TokenRole::Prefix | TokenRole::Tight, _)
        | (_, TokenRole::Attached | TokenRole::Tight | TokenRole::Raw) => false,
        (TokenRole::Brace, TokenRole::Brace) if before.is_block_opener() => false,
        (_, TokenRole::Brace) => true,
        (TokenRole::Brace, _) if before.is_block_opener() => true,
        _ => {
            !before.is_any_of(&["(", "[", "{", ".", ".."])
                && !after.is_any_of(&[")", "]", "}", ".", "..", ",", ";", ":"])
        }
    }
}

/// The text of `lines`, with the trailing comments of consecutive lines aligned.
fn render_lines(lines: &[Line], line_end: &str) -> String {
    let get_width = |line: &Line| line.indent + line.code.chars().count();
    let mut text = String::new();
    for run in lines.chunk_by(|a, b| a.comment.is_some() && b.comment.is_some()) {
        let column = run
            .iter()
            .map(get_width)
            .filter(|width| *width <= MAX_ALIGNED_WIDTH)
            .max()
            .unwrap_or(0);
        for line in run {
            text.extend(std::iter::repeat_n(' ', line.indent));
            text.push_str(&line.code);
            if let Some(comment) = line.comment {
                let gap = 2 + column.saturating_sub(get_width(line));
                _ = write!(text, "{:gap$}{comment}", "");
            }
            text.push_str(line_end);
        }
    }
    text
}
