//! Text tables, aligned by display width, which excludes ANSI styles and counts wide characters twice.

use itertools::Itertools;
use stabcheck_results::BigUint;

use crate::format::{DIM_STYLE, apply_style, format_number};

/// The length of the longest bar of a bar chart, in characters.
const MAX_BAR_LENGTH: u32 = 40;

/// Renders each of `rows` as a line that starts with `indent`, with two spaces between columns.
pub fn align_columns(indent: &str, rows: &[Vec<String>]) -> String {
    let mut widths = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        // The last cell of a row spans all remaining columns, so it does not affect their widths.
        for (width, cell) in widths.iter_mut().zip(row).take(row.len().saturating_sub(1)) {
            *width = get_display_width(cell).max(*width);
        }
    }
    let render_row = |row: &Vec<String>| {
        let mut cells = row.iter().zip(&widths).map(|(cell, width)| {
            format!("{cell}{}", " ".repeat(width.saturating_sub(get_display_width(cell))))
        });
        format!("{indent}{}", cells.join("  ")).trim_end().to_owned() + "\n"
    };
    rows.iter().map(render_row).collect()
}

/// Renders an indented table of `rows` below a dimmed `header`.
pub(crate) fn render_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header = header.iter().map(|heading| apply_style(DIM_STYLE, heading)).collect();
    align_columns("  ", &std::iter::chain([header], rows).collect_vec())
}

/// Renders a horizontal bar chart. Each of `bars` is a label and a count.
pub(crate) fn render_bars(bars: &[(String, BigUint)]) -> String {
    let max_count = bars.iter().map(|(_, count)| count.clone()).fold(1_u32.into(), BigUint::max);
    let width = format_number(&max_count).len();
    let render_bar = |(label, count): &(String, BigUint)| {
        // Rounding up gives every positive count a visible bar.
        let length = usize::try_from((count * MAX_BAR_LENGTH + &max_count - 1_u32) / &max_count);
        let bar = "█".repeat(length.unwrap_or(0));
        vec![label.clone(), format!("{:>width$}", format_number(count)), bar]
    };
    align_columns("  ", &bars.iter().map(render_bar).collect_vec())
}

/// Returns the number of terminal columns that `text` occupies.
pub(crate) fn get_display_width(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(unicode_width::UnicodeWidthStr::width).sum()
}
