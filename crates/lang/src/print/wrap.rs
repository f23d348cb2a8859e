//! Breaks long lines of printed text.

use std::cmp::Reverse;

const MAX_LINE_WIDTH: usize = 88;
/// The operators before which a line may break, most preferred first.
const BREAK_OPERATORS: [&str; 5] = [" => ", " or ", " else ", " and ", " + "];
/// A break after a colon has the same rank as one before `and`.
const COLON_RANK: usize = 3;

/// `text`, with each long line broken at the lowest bracket depth. Indentation is removed, for
/// [`format_source`](crate::format_source) to restore.
pub fn wrap_lines(text: &str) -> String {
    let mut lines = Vec::new();
    for mut line in text.lines().map(str::trim_start) {
        while line.len() > MAX_LINE_WIDTH
            && stabcheck_source::strip_comment_marker(line).is_none()
            && let Some(offset) = find_line_break(line)
        {
            lines.push(&line[..offset]);
            line = &line[offset + 1..];
        }
        lines.push(line);
    }
    lines.join("\n") + "\n"
}

/// The offset of the best space in `line` to replace by a line end.
fn find_line_break(line: &str) -> Option<usize> {
    let mut depth = 0;
    let characters = line.char_indices().take_while(|&(offset, _)| offset < MAX_LINE_WIDTH);
    let candidates = characters.filter_map(|(offset, character)| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        let (before, after) = line.split_at(offset);
        let rank = BREAK_OPERATORS.iter().position(|operator| after.starts_with(operator));
        let rank = rank.or((character == ' ' && before.ends_with(':')).then_some(COLON_RANK))?;
        (offset > MAX_LINE_WIDTH / 3).then_some((depth, rank, Reverse(offset)))
    });
    candidates.min().map(|(_, _, Reverse(offset))| offset)
}
