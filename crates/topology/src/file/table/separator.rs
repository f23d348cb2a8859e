//! Chooses the one separator of a file.

use itertools::Itertools;

use super::python::measure_literal;
use crate::file::error::{ReadError, ReadResult};
use crate::file::number::is_number;

const CANDIDATES: [char; 4] = ['\t', ';', ',', '|'];
const SAMPLE_LINE_COUNT: usize = 1000;
const SAMPLE_BYTES_PER_LINE: usize = 4096;

pub(super) fn is_comment(text: &str) -> bool {
    text.starts_with(['#', '%']) || text.starts_with("//")
}

/// The separator that Excel's first line `sep=;` declares.
pub(super) fn parse_declaration(line: &str) -> Option<char> {
    line.trim_start_matches('"')
        .strip_prefix("sep=")?
        .chars()
        .next()
        .filter(|c| c.is_ascii() && *c != '"')
}

/// The separator that most rows have. A space is chosen only for rows that have no other.
pub(super) fn detect_separator(text: &str) -> ReadResult<char> {
    let lines = (1..).zip(text.lines());
    let mut lines =
        lines.filter(|(_, line)| !line.trim().is_empty() && !is_comment(line.trim())).peekable();
    if let Some(separator) = lines.peek().and_then(|(_, line)| parse_declaration(line)) {
        return Ok(separator);
    }
    let lines = lines.take(SAMPLE_LINE_COUNT).map(|(number, line)| (number, mask_line(line)));
    let lines = lines.filter(|(_, line)| !line.is_empty()).collect_vec();
    let count_lines =
        |separator: char| lines.iter().filter(|(_, line)| line.contains(separator)).count();
    let mut candidates = CANDIDATES.into_iter().max_set_by_key(|&separator| count_lines(separator));
    let line_count = count_lines(candidates[0]);
    let spaced_count = lines
        .iter()
        .filter(|(_, line)| line.contains(' ') && !line.contains(candidates[0]))
        .count();
    // Title rows have no separator, so in a short file the last row decides.
    let is_in_last_row = lines.last().is_some_and(|(_, line)| line.contains(candidates[0]));
    if line_count == 0 || line_count < spaced_count && !(is_in_last_row && lines.len() < 20) {
        return Ok(' ');
    } else if candidates.len() == 1 || candidates[0] == '\t' {
        return Ok(candidates[0]);
    }
    let Some((number, _)) =
        lines.iter().find(|(_, line)| line.contains(candidates[0]) && line.contains(candidates[1]))
    else {
        return Ok(candidates[0]);
    };
    // A decimal comma is no separator, nor is punctuation that a space always follows.
    let (first, second) = (candidates[0], candidates[1]);
    let mut cells = lines.iter().flat_map(|(_, line)| line.split([';', '|']));
    if cells.all(|cell| !cell.contains(',') || is_number(cell.trim())) {
        candidates.retain(|&separator| separator != ',');
    }
    if candidates.len() > 1 {
        candidates.retain(|&separator| {
            lines
                .iter()
                .any(|(_, line)| line.split(separator).skip(1).any(|cell| !cell.starts_with(' ')))
        });
    }
    candidates.into_iter().exactly_one().map_err(|_| {
        let message = format!(
            "the separator may be `{first}` or `{second}`; add a first line `sep={first}` or `sep={second}`"
        );
        ReadError::at_line(*number, message)
    })
}

/// `line` without its comment, padding and trailing separators, and with `_` for each quoted cell
/// or Python literal.
fn mask_line(line: &str) -> String {
    let mut remaining = line[..line.floor_char_boundary(SAMPLE_BYTES_PER_LINE)].trim();
    let mut masked = String::new();
    // Scanning to the end of the line for each unclosed literal would take quadratic time.
    let mut allows_literals = true;
    while let Some(character) = remaining.chars().next() {
        let is_cell_start =
            masked.is_empty() || masked.ends_with(' ') || masked.ends_with(CANDIDATES);
        let literal_length = match character {
            '"' if is_cell_start || masked.ends_with('_') => {
                Some(remaining[1..].find('"').map_or(remaining.len(), |end| end + 2))
            }
            '\'' | '(' | '[' | '{' if is_cell_start && allows_literals => {
                let length = measure_literal(remaining);
                allows_literals = length.is_some();
                length
            }
            _ if masked.ends_with([' ', '\t']) && is_comment(remaining) => break,
            _ => None,
        };
        masked.push(match character {
            _ if literal_length.is_some() => '_',
            '\t' if masked.ends_with([',', ';']) => ' ',
            _ => character,
        });
        remaining = &remaining[literal_length.unwrap_or(character.len_utf8())..];
    }
    masked.trim_end_matches([' ', '\t', ',', ';']).to_owned()
}
