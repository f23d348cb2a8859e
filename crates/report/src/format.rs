//! Formats numbers, durations, lists and source text for text output.

use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use stabcheck_budget::Progress;
use stabcheck_results::{Configuration, Undecided};
use stabcheck_source::{Sources, Span, escape_unprintable, split_comment};

use crate::advice::format_advice;

/// The length at which [`wrap_list`] starts a new line.
const MAX_LINE_LENGTH: usize = 84;
/// The maximum number of digits that [`format_large_count`] writes in full.
const MAX_EXACT_DIGITS: usize = 21;
/// The maximum number of configurations that [`format_configurations`] names.
const MAX_NAMED_CONFIGURATIONS: usize = 4;

pub(crate) const SUCCESS_STYLE: Style = AnsiColor::Green.on_default();
pub(crate) const FAILURE_STYLE: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING_STYLE: Style = AnsiColor::Yellow.on_default();
pub(crate) const BOLD_STYLE: Style = Style::new().bold();
pub(crate) const DIM_STYLE: Style = Style::new().dimmed();

/// Encloses `text` in the ANSI escape sequences of `style`.
pub(crate) fn apply_style(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Removes the ANSI escape sequences from `text`.
pub fn strip_styles(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Formats `title` in bold, with its control characters escaped.
pub(crate) fn format_title(title: &str) -> String {
    apply_style(BOLD_STYLE, escape_unprintable(title))
}

/// Formats the file and the line of `span`: `dp.gc:15`.
pub(crate) fn format_location(sources: &Sources, span: Span) -> String {
    escape_unprintable(&sources.locate_span(span).to_string())
}

/// Joins `items` with commas, in lines of about [`MAX_LINE_LENGTH`] bytes.
pub(crate) fn wrap_list(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let append_item = |line: String, item: String| match line.len() + item.len() {
        ..MAX_LINE_LENGTH => Ok(format!("{line}, {item}")),
        _ => Err((line + ",", item)),
    };
    let split_long_item = |item: String| match item.len() {
        ..=MAX_LINE_LENGTH => vec![item],
        _ => split_outer_elements(&item).map(String::from).collect(),
    };
    items.into_iter().flat_map(split_long_item).coalesce(append_item).collect()
}

/// Splits `text` at each `, ` that is inside at most one pair of brackets.
pub(crate) fn split_outer_elements(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.split(move |character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        character == ',' && depth <= 1
    });
    parts.map(str::trim_start)
}

/// Formats a natural number with thousands separators: `31,912,704`.
pub fn format_number(number: impl Display) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    groups.map(String::from_utf8_lossy).join(",")
}

/// Formats an upper bound, where `None` means unbounded.
pub fn format_bound(bound: Option<u64>) -> String {
    bound.map_or("no bound".into(), format_number)
}

/// Formats `number` with the singular or the plural of `noun`: `1 step`, `3 properties`.
pub fn format_count(number: impl Display, noun: &str) -> String {
    match (format_number(number), noun.strip_suffix('y')) {
        (count_text, _) if count_text == "1" => format!("1 {noun}"),
        (count_text, Some(stem)) => format!("{count_text} {stem}ies"),
        (count_text, None) if noun.ends_with('s') => format!("{count_text} {noun}es"),
        (count_text, None) => format!("{count_text} {noun}s"),
    }
}

/// Like [`format_count`], but uses scientific notation above [`MAX_EXACT_DIGITS`] digits:
/// `2.45 × 10^1195 states`.
pub(crate) fn format_large_count(number: impl Display, noun: &str) -> String {
    match number.to_string() {
        digits if digits.len() > MAX_EXACT_DIGITS => {
            format!("{}.{} × 10^{} {noun}s", &digits[..1], &digits[1..3], digits.len() - 1)
        }
        digits => format_count(digits, noun),
    }
}

/// Formats `items` as an English list: `1`, `1 and 2`, `1, 2 and 3`.
pub fn format_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items = items.into_iter().collect_vec();
    match &items[..] {
        [others @ .., last] if !others.is_empty() => {
            format!("{} and {last}", others.iter().join(", "))
        }
        _ => items.iter().join(""),
    }
}

/// Formats a few configurations as a list, and many as a count: `path:2 and ring:3`, or `43 cases`.
pub fn format_configurations<'a>(
    configurations: impl ExactSizeIterator<Item = &'a Configuration>,
) -> String {
    match configurations.len() {
        ..=MAX_NAMED_CONFIGURATIONS => format_list(configurations),
        count => format_count(count, "case"),
    }
}

/// Formats `first` and the number of other configurations, if there are any: `ring:3 and 2 more`.
pub(crate) fn format_first_of(first: &Configuration, other_count: usize) -> String {
    match other_count {
        0 => first.to_string(),
        _ => format!("{first} and {} more", format_number(other_count)),
    }
}

/// Formats `time` dimmed and in parentheses, for the end of a line.
pub(crate) fn format_time_suffix(time: Duration) -> String {
    apply_style(DIM_STYLE, format!("({})", format_duration(time)))
}

/// Formats `time` in milliseconds or seconds: `0.4 ms`, `12 ms`, `3.8 s`.
pub(crate) fn format_duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.00995 => format!("{:.1} ms", seconds * 1e3),
        seconds @ ..0.9995 => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{seconds:.1} s"),
    }
}

/// Joins the lines of `source` into one, without comments and with single spaces.
pub fn collapse_source(source: &str) -> String {
    let lines = source.lines().map(|line| split_comment(line).0);
    escape_unprintable(&lines.flat_map(str::split_whitespace).join(" "))
}

/// Formats the nonzero counters of a search: `1,776 states and 47 levels`. The result can be empty.
pub fn format_progress(&Progress { states, levels, passes }: &Progress) -> String {
    let metrics = [(states, "state"), (levels, "level"), (passes, "pass")];
    format_list(
        metrics
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| format_count(count, noun)),
    )
}

/// Formats the reason why a result is unknown, the progress of its search, and the advice.
pub fn format_unknown_reason(Undecided { stop, progress, advice }: &Undecided) -> String {
    let progress_text = Some(format_progress(progress))
        .filter(|text| !text.is_empty())
        .map(|text| format!(", after {text}"));
    let advice = advice.as_ref().map(|advice| format!("; {}", format_advice(advice)));
    format!("{stop}{}{}", progress_text.unwrap_or_default(), advice.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_numbers_lists_and_durations() {
        assert_eq!(
            [0, 999, 1000, 31912704].map(format_number),
            ["0", "999", "1,000", "31,912,704"]
        );
        assert_eq!([format_count(1, "pass"), format_count(2, "pass")], ["1 pass", "2 passes"]);
        assert_eq!(format_count(0, "property"), "0 properties");
        assert_eq!([format_list([1]), format_list([1, 2, 3])], ["1", "1, 2 and 3"]);
        let times =
            [400, 12_000, 999_900].map(|micros| format_duration(Duration::from_micros(micros)));
        assert_eq!(times, ["0.4 ms", "12 ms", "1.0 s"]);
        assert_eq!(collapse_source("a // why\r\n\tor  b\x1b"), "a or b\\u{1b}");
    }
}
