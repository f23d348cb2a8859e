//! Removes the characters that XML 1.0 cannot represent, even as character references.

/// Replaces each such character of `text` with `\u{…}`.
///
/// The replacement contains no markup, so this applies equally to a value and to a whole document.
pub(crate) fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => escaped.push(character),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Returns the text of an HTML or SVG file with the content `markup`.
pub(crate) fn serialize_markup(markup: maud::Html) -> String {
    escape_control_characters(&markup.into_string()) + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_markup_and_control_characters() {
        let text = "<b>\"&\0\x1b\u{ffff}\n";
        let escaped = "&lt;b&gt;&quot;&amp;\\u{0}\\u{1b}\\u{ffff}\n";
        assert_eq!(
            serialize_markup(maud::html! { p title=(text) { (text) } }),
            format!("<p title=\"{escaped}\">{escaped}</p>\n")
        );
    }
}
