//! The lexer. It never fails: an invalid character becomes a symbol, which the parser reports.

use stabcheck_source::{FileId, Span, scan_string_literal, strip_comment_marker};

/// The reserved keywords, which cannot name a value.
#[rustfmt::skip]
pub const RESERVED: &[&str] = &[
    "action", "always", "and", "atomicity", "bool", "choose", "closed", "const", "converges",
    "count", "daemon", "def", "div", "else", "enabled", "enum", "eventually", "exists", "expect",
    "fairness", "false", "for", "forall", "from", "global", "if", "in", "init", "knowledge",
    "knows", "leadsto", "let", "max", "min", "mod", "next", "not", "observes", "once", "optional",
    "or", "previous", "private", "process", "program", "property", "public", "since", "skip",
    "stabilizes", "sum", "taken", "then", "true", "unless", "until",
];

/// The contextual keywords, which are keywords only where a name is not allowed.
#[rustfmt::skip]
pub const CONTEXTUAL: &[&str] = &[
    "abstraction", "argmax", "argmin", "array", "as", "assert", "assume", "bag", "central",
    "channel", "clocked", "common", "completeness", "constraint", "distributed", "drop", "extend",
    "extends", "fails", "fifo", "fixpoints", "graphs", "high", "input", "intersect", "is", "local",
    "lossy", "low", "mapping", "message", "minus", "moves", "none", "observation", "of", "per",
    "proc", "reachable", "recall", "receive", "record", "refines", "remove", "rounds", "send",
    "seq", "serializable", "set", "silently", "steps", "strong", "subset", "synchronous", "to",
    "type", "union", "weak", "weakly", "within",
];

/// The multi-character symbols, longest first. Some are invalid, and are lexed only for
/// diagnostics.
const LONG_SYMBOLS: &[&str] = &[
    "<=>", "<->", "==>", "===", ":=", "==", "!=", "<=", ">=", "=>", "->", "..", "&&", "||", "<>",
    "/=", "=<", "/\\", "\\/", "/*", "+=", "-=", "++", "~>", "::",
];

/// Unicode operators, each with its ASCII spelling.
#[rustfmt::skip]
const UNICODE_ALIASES: &[(&str, &str)] = &[
    ("∧", "and"), ("∨", "or"), ("¬", "not"), ("≠", "!="), ("≤", "<="), ("≥", ">="), ("⩽", "<="),
    ("⩾", ">="), ("⇒", "=>"), ("⟹", "=>"), ("⇔", "<=>"), ("⟺", "<=>"), ("↔", "<=>"),
    ("∀", "forall"), ("∃", "exists"), ("∈", "in"), ("∪", "union"), ("∩", "intersect"),
    ("∖", "minus"), ("⊆", "subset"), ("−", "-"), ("×", "*"), ("≔", ":="), ("□", "always"),
    ("◇", "eventually"), ("◊", "eventually"), ("○", "next"), ("′", "'"), ("’", "'"),
];

/// The lexical category of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    /// A digit, and any letters and digits after it.
    Number,
    /// A string literal, including its quotes.
    Quoted,
    /// An operator, punctuation or any other character.
    Symbol,
    /// The end of the text.
    End,
}

/// One token.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// The source text; for a Unicode operator such as `∧`, its ASCII spelling.
    pub text: &'a str,
    pub span: Span,
    /// Whether the token is the first on its line.
    pub starts_line: bool,
    /// The number of unclosed `{` before the token.
    pub brace_depth: u32,
}

impl Token<'_> {
    /// Whether the token can name a value.
    pub fn is_name(&self) -> bool {
        self.kind == TokenKind::Word && !RESERVED.contains(&self.text)
    }
}

/// The tokens of `text`, the last of which is [`TokenKind::End`].
pub fn tokenize_text(file: FileId, text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut offset, mut brace_depth) = (0, 0u32);
    loop {
        let rest = skip_trivia(&text[offset..]);
        let Some(first) = rest.chars().next() else { break };
        let start = text.len() - rest.len();
        let starts_line = tokens.is_empty() || text[offset..start].contains(is_line_end);
        let (kind, length) = scan_token(first, rest);
        let (source_text, following_text) = rest.split_at(length);
        let text = if kind == TokenKind::Symbol {
            normalize_symbol(source_text, following_text)
        } else {
            source_text
        };
        offset = start + length;
        tokens.push(Token {
            kind,
            text,
            span: Span::new(file, start..offset),
            starts_line,
            brace_depth,
        });
        brace_depth = (brace_depth + u32::from(text == "{")).saturating_sub(u32::from(text == "}"));
    }
    let span = Span::new(file, offset..offset);
    tokens.push(Token { kind: TokenKind::End, text: "", span, starts_line: true, brace_depth });
    tokens
}

/// `text` without its leading white space and comments.
fn skip_trivia(text: &str) -> &str {
    let mut rest = text.trim_start_matches(is_space);
    while let Some(comment) = strip_comment_marker(rest) {
        rest = comment
            .trim_start_matches(|character| !is_line_end(character))
            .trim_start_matches(is_space);
    }
    rest
}

/// The index of the bracket that matches `tokens[0]`, if that is a `(` or a `[`.
pub fn find_closing_bracket(tokens: &[Token]) -> Option<usize> {
    let (open, close) = match tokens.first()?.text {
        "(" => ("(", ")"),
        "[" => ("[", "]"),
        _ => return None,
    };
    let mut open_count = 0;
    tokens.iter().position(|token| {
        open_count += i32::from(token.text == open) - i32::from(token.text == close);
        open_count == 0
    })
}

/// The kind and the length in bytes of the token that starts `rest` with the character `first`.
fn scan_token(first: char, rest: &str) -> (TokenKind, usize) {
    if first.is_alphabetic() || first == '_' || first.is_ascii_digit() {
        let kind = if first.is_ascii_digit() { TokenKind::Number } else { TokenKind::Word };
        return (kind, rest.find(|character| !is_word_character(character)).unwrap_or(rest.len()));
    }
    if let Some(length) = scan_string_literal(rest) {
        return (TokenKind::Quoted, length);
    }
    let long_symbol = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
    (TokenKind::Symbol, long_symbol.map_or(first.len_utf8(), |symbol| symbol.len()))
}

/// The ASCII spelling of the symbol `source_text`, which is followed by `following_text`.
fn normalize_symbol<'a>(source_text: &'a str, following_text: &str) -> &'a str {
    if matches!(source_text, "→" | "⟶") {
        // Papers use one arrow both for a guarded command and for implication.
        return if skip_trivia(following_text).starts_with('{') { "->" } else { "=>" };
    }
    UNICODE_ALIASES
        .iter()
        .find(|(alias, _)| *alias == source_text)
        .map_or(source_text, |(_, spelling)| spelling)
}

/// Whether `character` may occur in a name after the first character.
pub fn is_word_character(character: char) -> bool {
    let is_combining_accent = ('\u{300}'..='\u{36f}').contains(&character);
    character.is_alphanumeric() || character == '_' || is_combining_accent
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// Whether `character` is white space, a byte-order mark or a zero-width space.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}
