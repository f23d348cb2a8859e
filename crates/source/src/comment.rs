//! The lexical rule for comments in a spec: `//` outside a string literal, up to the end of the line.
//!
//! Invariant: this is the only statement of the rule. The lexer is built on it, and so is all code
//! that handles the text of a spec without parsing it.

const COMMENT_MARKER: &str = "//";

/// `text` after its leading `//`, or `None` if `text` does not start with a comment.
pub fn strip_comment_marker(text: &str) -> Option<&str> {
    text.strip_prefix(COMMENT_MARKER)
}

/// The length in bytes of the string literal that starts `text`, with both quotes. A literal has no
/// escapes, and must be closed on its line.
pub fn scan_string_literal(text: &str) -> Option<usize> {
    let contents = text.strip_prefix('"')?;
    let length = contents.find(['"', '\n'])?;
    contents[length..].starts_with('"').then_some(length + 2)
}

/// Splits `line` into its code and its comment. The comment includes the `//`, or is empty.
pub fn split_comment(line: &str) -> (&str, &str) {
    let mut rest = line;
    while let Some(first) = rest.chars().next()
        && strip_comment_marker(rest).is_none()
    {
        rest = &rest[scan_string_literal(rest).unwrap_or(first.len_utf8())..];
    }
    line.split_at(line.len() - rest.len())
}

/// The consecutive comment lines directly above the line of `text` that contains byte `offset`,
/// nearest first. Each is trimmed, and includes the `//`.
pub fn iter_comments_above(text: &str, offset: usize) -> impl Iterator<Item = &str> {
    let lines = text[..offset].rsplit('\n').skip(1).map(str::trim);
    lines.take_while(|line| strip_comment_marker(line).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_first_marker_outside_string_literals() {
        assert_eq!(split_comment("é // a // b"), ("é ", "// a // b"));
        assert_eq!(split_comment(r#"extends "a//b.gc" // c"#), (r#"extends "a//b.gc" "#, "// c"));
        assert_eq!(split_comment(r#"x "unclosed // c"#), (r#"x "unclosed "#, "// c"));
        assert_eq!(split_comment("a / b"), ("a / b", ""));
    }

    #[test]
    fn lists_only_adjacent_comment_lines() {
        let text = "// far\nx // trailing\n  // first\r\n// second\n  def f";
        let comments = Vec::from_iter(iter_comments_above(text, text.len() - 1));
        assert_eq!(comments, ["// second", "// first"]);
    }
}
