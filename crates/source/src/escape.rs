//! Escapes user-supplied text for display.

/// Escapes the control characters of `text`, so that it cannot break a line or send escape
/// sequences to a terminal.
pub fn escape_unprintable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_debug());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_only_control_characters() {
        assert_eq!(escape_unprintable("é\"\\\n\u{1b}[0m"), r#"é"\\n\u{1b}[0m"#);
    }
}
