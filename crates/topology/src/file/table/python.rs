//! The Python literals in networkx's text formats: tuples as names, and attribute dictionaries.

/// The byte length of the string, tuple, list or dictionary that `text` starts with, if it ends on
/// the same line.
pub(super) fn measure_literal(text: &str) -> Option<usize> {
    let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
    for (index, byte) in text.bytes().enumerate().take_while(|&(_, byte)| byte != b'\n') {
        match (quote, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(_), b'\\') => is_escaped = true,
            (Some(opening), _) if byte == opening => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 && quote.is_none() {
            return Some(index + 1);
        }
    }
    None
}

/// Splits `text` at each `separator` that is outside literals, and trims the items.
pub(super) fn split_items(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut remaining = Some(text);
    std::iter::from_fn(move || {
        let text = remaining?;
        let mut end = 0;
        while let Some(&byte) = text.as_bytes().get(end).filter(|&&byte| byte != separator) {
            end += match byte {
                b'\'' | b'"' | b'(' | b'[' | b'{' => {
                    measure_literal(&text[end..]).unwrap_or(text.len() - end)
                }
                _ => 1,
            };
        }
        remaining = text.get(end + 1..);
        Some(text[..end].trim())
    })
}

/// The text between the brackets, if all of `text` is a tuple, a list or a set.
pub(super) fn strip_brackets(text: &str) -> Option<&str> {
    let is_group = text.starts_with(['(', '[', '{']) && measure_literal(text) == Some(text.len());
    is_group.then(|| &text[1..text.len() - 1])
}

/// `text` without a pair of enclosing quotes.
pub(super) fn strip_quotes(text: &str) -> &str {
    let strip = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    strip('\'').or_else(|| strip('"')).unwrap_or(text)
}

pub(super) fn is_dictionary(text: &str) -> bool {
    text.starts_with('{')
        && strip_brackets(text).is_some_and(|body| body.trim().is_empty() || body.contains(':'))
}

/// The keys and values of `dictionary`, without those whose value is `None`.
pub(super) fn parse_dictionary(dictionary: &str) -> impl Iterator<Item = (&str, &str)> {
    split_items(strip_brackets(dictionary).unwrap_or_default(), b',').filter_map(|entry| {
        let mut parts = split_items(entry, b':');
        let (key, value) = (parts.next()?, parts.next().filter(|value| *value != "None")?);
        // NumPy 2 writes a scalar as `np.int64(3)`, `np.str_('a')` or `np.True_`.
        let value =
            value.strip_prefix("np.").map_or(value, |scalar| match scalar.split_once('(') {
                Some((_, argument)) => argument.trim_end_matches(')'),
                None => scalar.trim_end_matches('_'),
            });
        Some((strip_quotes(key), strip_quotes(value)))
    })
}
