//! Splits a file into rows and cells.
//!
//! The `csv` crate does the splitting. It has no trailing comments, padding or Python literals, so
//! one pass first rewrites the text without them, and keeps its line numbers.

use csv::{ReaderBuilder, StringRecord};

use super::python::{is_dictionary, measure_literal, strip_quotes};
use super::separator::{detect_separator, is_comment, parse_declaration};
use crate::direction::EdgeDirection;
use crate::file::error::{ReadError, ReadResult, quote_text};
use crate::file::number::is_number;
use crate::meter::BudgetMeter;

/// What a spreadsheet writes in a cell that it could not compute. It is no comment.
const ERROR_CELLS: [&str; 9] =
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"];
/// The rows that are examined to find the header and the format.
const SAMPLE_ROW_COUNT: usize = 1000;
const SAMPLE_CELL_COUNT: usize = 100_000;
/// The memory of one cell in all copies of a row, besides its text.
const CELL_OVERHEAD_BYTES: usize = 256;

/// A nonempty row, without its trailing empty cells.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub line: usize,
    pub cells: Vec<String>,
    /// The attributes that networkx writes after an edge, such as `{'weight': 3}`.
    pub dictionary: Option<String>,
    /// The direction that the symbol between the endpoints states, once the row is split at it.
    pub direction: Option<EdgeDirection>,
}

impl Row {
    pub fn create_error(&self, message: impl Into<String>) -> ReadError {
        ReadError::at_line(self.line, message)
    }
}

pub(super) struct Table {
    csv_text: String,
    /// A space stands for any run of whitespace.
    pub separator: char,
    pub meter: BudgetMeter,
}

impl Table {
    pub fn new(text: &str, mut meter: BudgetMeter) -> ReadResult<Self> {
        let separator = detect_separator(text)?;
        meter.reserve_bytes(text.len())?;
        let csv_text = String::with_capacity(text.len());
        let mut table = Self { csv_text, separator, meter };
        let (mut remaining, mut max_cell_count) = (text, 0);
        while !remaining.is_empty() {
            let cell_count = table.append_row(text, &mut remaining)?;
            table
                .meter
                .reserve_bytes(cell_count.saturating_sub(max_cell_count) * CELL_OVERHEAD_BYTES)?;
            max_cell_count = max_cell_count.max(cell_count);
        }
        Ok(table)
    }

    /// Moves one row from `remaining`, a suffix of `text`, to `csv_text`. Returns its cell count.
    fn append_row(&mut self, text: &str, remaining: &mut &str) -> ReadResult<usize> {
        let separator = self.separator;
        let is_padding = |c: char| c != '\n' && is_blank(c) && (c != separator || c == ' ');
        let is_separator = |c: char| c == separator || separator == ' ' && is_padding(c);
        let create_error =
            |rest: &str, message| ReadError::at_offset(text, text.len() - rest.len(), message);
        let row_start = *remaining;
        let mut rest = row_start;
        let mut cell_count = 0;
        // An unclosed literal is scanned to the end of the line, which must happen only once.
        let mut allows_literals = true;
        'row: loop {
            self.meter.count_steps(1)?;
            rest = rest.trim_start_matches(is_padding);
            if rest.starts_with(['#', '"'])
                && let Some(cell) =
                    ERROR_CELLS.iter().find(|cell| rest.trim_start_matches('"').starts_with(*cell))
            {
                return Err(create_error(rest, format!("`{cell}` is an error of a spreadsheet")));
            } else if cell_count == 0 && (is_comment(rest) || parse_declaration(rest).is_some()) {
                break;
            }
            if cell_count > 0 {
                self.csv_text.push(separator);
            }
            cell_count += 1;
            let cell_start = self.csv_text.len();
            if rest.starts_with('"') {
                let length = measure_quoted_cell(rest)
                    .filter(|&length| {
                        rest[length..].chars().next().is_none_or(|c| !c.is_alphanumeric())
                    })
                    .ok_or_else(|| {
                        create_error(
                            rest,
                            "a cell's opening `\"` has no closing `\"` at the cell's end".into(),
                        )
                    })?;
                self.csv_text += &rest[..length];
                rest = &rest[length..];
            } else if allows_literals && rest.starts_with(['(', '[', '{', '\'']) {
                let is_cell_end = |c: char| c == separator || c.is_whitespace() || ",;".contains(c);
                match measure_literal(rest) {
                    Some(length) if rest[length..].chars().next().is_none_or(is_cell_end) => {
                        self.csv_text.extend(["\"", &rest[..length].replace('"', "\"\""), "\""]);
                        rest = &rest[length..];
                    }
                    None if rest.starts_with('{') => {
                        return Err(create_error(
                            rest,
                            "`{` has no matching `}` on this line".into(),
                        ));
                    }
                    _ => allows_literals = false,
                }
            }
            loop {
                let Some(character) = rest.chars().next().filter(|&c| c != '\n') else {
                    break 'row;
                };
                if matches!(character, '#' | '%' | '/' | '{') {
                    let before = &row_start[..row_start.len() - rest.len()];
                    let cell = &self.csv_text[cell_start..];
                    let follows_space = before.ends_with(char::is_whitespace);
                    if follows_space
                        && !cell.is_empty()
                        && (rest.starts_with("{'") || rest.starts_with("{}"))
                        && allows_literals
                    {
                        continue 'row;
                    }
                    let follows_integer = || {
                        !cell.is_empty()
                            && cell.len() < 40
                            && cell.bytes().all(|byte| byte.is_ascii_digit())
                    };
                    if is_comment(rest) && (follows_space || character != '%' && follows_integer())
                    {
                        if separator != ' '
                            && !is_number(cell.trim())
                            && may_be_cell_text(rest, separator)
                        {
                            let message = "`#` may start a comment or belong to the cell; \
                                put the cell in double quotes, or a space after `#`";
                            return Err(create_error(rest, message.into()));
                        }
                        break 'row;
                    }
                }
                rest = &rest[character.len_utf8()..];
                if is_separator(character) {
                    continue 'row;
                }
                self.csv_text.push(character);
            }
        }
        self.csv_text.push('\n');
        *remaining = rest.split_once('\n').map_or("", |(_, next_lines)| next_lines);
        Ok(cell_count)
    }

    /// Every row that is neither empty nor a comment.
    pub fn read_rows(&self) -> impl Iterator<Item = ReadResult<Row>> {
        let mut reader = ReaderBuilder::new()
            .delimiter(self.separator as u8)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.csv_text.as_bytes());
        let mut record = StringRecord::new();
        let mut meter = self.meter.create_scope();
        let mut read_row = move || loop {
            // The position is before any empty lines that the reader will skip.
            let position = reader.position();
            let skipped = self.csv_text.bytes().skip(position.byte() as usize);
            let line = position.line() as usize + skipped.take_while(|&byte| byte == b'\n').count();
            if !reader
                .read_record(&mut record)
                .map_err(|error| ReadError::at_line(line, error.to_string()))?
            {
                return Ok(None);
            }
            meter.count_steps(record.len())?;
            let row = self.convert_record(&record, line);
            // A spreadsheet quotes a comment that contains the separator.
            match &row.cells[..] {
                [] if row.dictionary.is_none() => {}
                [cell] if is_comment(cell) && cell.contains(' ') => {}
                _ => return Ok(Some(row)),
            }
        };
        std::iter::from_fn(move || read_row().transpose())
    }

    fn convert_record(&self, record: &StringRecord, line: usize) -> Row {
        let mut cells: Vec<_> = record.iter().map(|cell| cell.trim_matches(is_blank)).collect();
        while let Some(last) = cells.pop() {
            let last = last.trim_end_matches([',', ';']).trim_end();
            if !last.is_empty() {
                cells.push(last);
                break;
            }
        }
        let dictionary = cells.pop_if(|cell| is_dictionary(cell)).map(str::to_owned);
        let cells = cells.into_iter().map(|cell| {
            // Excel marks a number that is stored as text with a leading apostrophe.
            cell.strip_prefix('\'')
                .filter(|number| is_number(number))
                .unwrap_or(strip_quotes(cell))
                .to_owned()
        });
        Row { line, cells: cells.collect(), dictionary, direction: None }
    }

    /// The first rows.
    pub fn read_sample(&self) -> ReadResult<Vec<Row>> {
        let (mut sample, mut cell_count) = (Vec::new(), 0);
        for row in self.read_rows().take(SAMPLE_ROW_COUNT) {
            let row = row?;
            if row.cells.is_empty() {
                let dictionary = quote_text(row.dictionary.as_deref().unwrap_or_default());
                return Err(row.create_error(format!("{dictionary} follows no edge")));
            }
            cell_count += row.cells.len();
            sample.push(row);
            if cell_count > SAMPLE_CELL_COUNT && sample.len() > 2 {
                break;
            }
        }
        Ok(sample)
    }
}

/// Whitespace, a byte-order mark from concatenating files, a zero-width space, or DOS's end of file.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}' | '\x1a')
}

/// The byte length of the quoted cell that `text` starts with, in which `""` is one quote.
fn measure_quoted_cell(text: &str) -> Option<usize> {
    let mut length = 0;
    while text[length..].starts_with('"') {
        length += text[length + 1..].find('"')? + 2;
    }
    Some(length)
}

/// Whether the apparent comment that `text` starts with may be part of a cell, as in `Room #1`.
fn may_be_cell_text(text: &str, separator: char) -> bool {
    text.lines().next().and_then(|line| line.strip_prefix('#')).is_some_and(|body| {
        body.starts_with(|c: char| c.is_ascii_digit())
            || !body.starts_with(' ') && body.contains(separator)
    })
}
