//! Edge lists from a text editor, a spreadsheet or networkx, with one edge in each row.

use itertools::Itertools;

use super::header::{TableHeader, TableLayout, have_same_stem};
use super::names::{add_node, check_names};
use super::python::{is_dictionary, parse_dictionary, split_items, strip_brackets, strip_quotes};
use super::rows::{Row, Table};
use crate::direction::EdgeDirection;
use crate::file::builder::{GraphBuilder, NodeIndex};
use crate::file::error::{ReadResult, quote_text};
use crate::file::number::{is_integer, is_number};

/// The symbols between two endpoints. The last two may also be part of a name.
const CONNECTORS: [&str; 10] = ["<-->", "<->", "-->", "---", "->", "--", "→", "—", "–", "-"];
pub(super) const ARROWS: &[&str] = CONNECTORS.split_at(8).0;
pub(super) const SEPARATORS: [char; 5] = [' ', '\t', ',', ';', '|'];

pub(super) fn read_graph(
    table: &Table,
    sample: &[Row],
    layout: &TableLayout,
    builder: &mut GraphBuilder,
) -> ReadResult {
    let title = &sample[..layout.title_row_count];
    if let Some(last) = title.last() {
        builder.add_note(format!("all up to line {} is taken for a title", last.line));
    }
    let rows = table.read_rows().skip(title.len());
    match &layout.header {
        Some(header) => read_named_columns(rows, header, table.separator, builder)?,
        None => read_positional_columns(rows, table.separator, builder)?,
    }
    if layout.header.is_none() && title.is_empty() {
        reject_unknown_header(table, sample)?;
    }
    check_names(table, builder)?;
    builder.finish_graph()
}

fn read_named_columns(
    mut rows: impl Iterator<Item = ReadResult<Row>>,
    header: &TableHeader,
    separator: char,
    builder: &mut GraphBuilder,
) -> ReadResult {
    builder.add_note(format!("line {} is taken for a header", header.row.line));
    let names = &header.row.cells;
    let named_count = names.iter().filter(|name| !name.is_empty()).count();
    builder.is_directed = header.is_directed();
    // Gephi writes `Directed` or `Undirected` in this column.
    let type_column = names.iter().position(|name| name.eq_ignore_ascii_case("type"));
    let header_cells = rows.next().transpose()?.map(|row| row.cells);
    for row in rows {
        let row = row?;
        // Concatenated files repeat the header.
        if Some(&row.cells) == header_cells.as_ref() {
            continue;
        }
        for mut edge in split_checked_edges(row, separator, builder)? {
            let filled_count = edge.cells.iter().filter(|cell| !cell.is_empty()).count();
            if separator == '\t' && edge.cells.len() != names.len() && filled_count == named_count {
                // Repeated tabs align the columns.
                let mut filled = edge.cells.into_iter().filter(|cell| !cell.is_empty());
                let align_cell = |name: &String| if name.is_empty() { None } else { filled.next() };
                edge.cells = names.iter().map(align_cell).map(Option::unwrap_or_default).collect();
            }
            if edge.cells.len() > names.len() {
                return Err(edge.create_error("this row has a column that no header names"));
            }
            match type_column
                .and_then(|column| edge.cells.get(column))
                .map(|cell| cell.to_lowercase())
                .as_deref()
            {
                Some("directed") => edge.direction = Some(EdgeDirection::Forward),
                Some("undirected") => edge.direction = Some(EdgeDirection::Both),
                _ => {}
            }
            let endpoints = add_edge(&edge, header.endpoints, builder)?;
            for (column, (name, value)) in names.iter().zip(&edge.cells).enumerate() {
                if !header.endpoints.contains(&column) {
                    set_attribute(endpoints, name, value, builder)?;
                }
            }
        }
    }
    Ok(())
}

fn read_positional_columns(
    rows: impl Iterator<Item = ReadResult<Row>>,
    separator: char,
    builder: &mut GraphBuilder,
) -> ReadResult {
    let (mut first_edge, mut indent) = (None, None);
    for row in rows {
        let mut row = row?;
        if separator == '\t' {
            row.cells.retain(|cell| !cell.is_empty());
        }
        // A spreadsheet's table may start in a later column.
        let empty_count = row.cells.iter().take_while(|cell| cell.is_empty()).count();
        row.cells.drain(..empty_count.min(*indent.get_or_insert(empty_count)));
        for edge in split_checked_edges(row, separator, builder)? {
            let endpoints = add_edge(&edge, [0, 1], builder)?;
            let column_count = edge.cells.len();
            let (first_line, first_count) = *first_edge.get_or_insert((edge.line, column_count));
            if column_count != first_count {
                return Err(edge.create_error(format!(
                    "{column_count} columns here, and {first_count} on line {first_line}; {FORMAT_HINT}"
                )));
            } else if column_count > 3 {
                let message = format!("this row has a column that no header names; {FORMAT_HINT}");
                return Err(edge.create_error(message));
            } else if let Some(weight) = edge.cells.get(2) {
                set_attribute(endpoints, "weight", weight, builder)?;
            }
        }
    }
    if first_edge.is_some_and(|(_, column_count)| column_count == 3) {
        builder.add_note("the third column is taken for the edge's `weight`");
    }
    Ok(())
}

/// The fix for rows that may be an edge list or an adjacency list.
pub(super) const FORMAT_HINT: &str = "for an edge list, add a header such as `source,target,weight` \
    with the file's separator; for an adjacency list, give the file the extension `.adjlist`";

/// Adds the edge between the cells of `row` in `columns`, with the attributes of its dictionary.
fn add_edge(
    row: &Row,
    columns: [usize; 2],
    builder: &mut GraphBuilder,
) -> ReadResult<[NodeIndex; 2]> {
    let [Some(u), Some(v)] =
        columns.map(|column| row.cells.get(column).filter(|cell| !cell.is_empty()))
    else {
        return Err(row.create_error(format!(
            "{} is not an edge, which has two ends; start a comment with `#`, \
             or give an adjacency list the extension `.adjlist`",
            quote_text(row.cells.join(" ").trim())
        )));
    };
    let endpoints = [add_node(row, u, builder)?, add_node(row, v, builder)?];
    builder.add_edge(endpoints[0], endpoints[1], row.direction)?;
    for (name, value) in row.dictionary.iter().flat_map(|dictionary| parse_dictionary(dictionary)) {
        set_attribute(endpoints, name, value, builder)?;
    }
    Ok(endpoints)
}

/// Sets an edge attribute under `name` as written and in lower case.
fn set_attribute(
    [u, v]: [NodeIndex; 2],
    name: &str,
    value: &str,
    builder: &mut GraphBuilder,
) -> ReadResult {
    if name.is_empty() || value.is_empty() {
        return Ok(());
    } else if name.contains(char::is_uppercase) {
        builder.set_edge_attribute(u, v, &name.to_lowercase(), value)?;
    }
    builder.set_edge_attribute(u, v, name, value)
}

/// Like [`split_edges`], but does not split a single cell that is more likely one node's name.
fn split_checked_edges(row: Row, separator: char, builder: &GraphBuilder) -> ReadResult<Vec<Row>> {
    if let [cell] = &row.cells[..] {
        let is_phrase = separator != ' '
            && cell.contains(SEPARATORS)
            && strip_brackets(cell).is_none()
            && !cell.split(SEPARATORS).any(|word| {
                !cell.contains(char::is_alphabetic)
                    || builder.has_node(word)
                    || CONNECTORS.contains(&word)
            });
        if is_phrase || builder.has_node(cell) {
            return Ok(vec![row]);
        }
    }
    split_edges(row, separator)
}

/// The edges of `row`, each with one endpoint in a cell. This splits `1-2`, `a -> b`, `(1, 2)`,
/// `1-2,1-3`, and a row with another separator than the file's.
pub(super) fn split_edges(mut row: Row, separator: char) -> ReadResult<Vec<Row>> {
    if let [cell] = &row.cells[..] {
        let mut cells = match strip_brackets(cell) {
            Some(items) => split_items(items, b',').map(strip_quotes).collect_vec(),
            None => cell.split(SEPARATORS).filter(|part| !part.is_empty()).collect_vec(),
        };
        if let Some(dictionary) = cells.pop_if(|cell| is_dictionary(cell)) {
            row.dictionary = Some(dictionary.to_owned());
        }
        row.cells = cells.into_iter().map(str::to_owned).collect();
    } else if separator == ' ' {
        // Rows such as `1, 2` in a file where most have only spaces.
        for cell in row.cells.iter_mut().filter(|cell| cell.ends_with([',', ';'])) {
            cell.pop();
        }
        row.cells.retain(|cell| !cell.is_empty());
    }
    let cells = &mut row.cells;
    let is_connector = |cell: &String| CONNECTORS.contains(&cell.as_str());
    if let Some(index) =
        cells.iter().position(is_connector).filter(|&index| index > 0 && index + 1 < cells.len())
    {
        row.direction = Some(get_direction(&cells[index]));
        if index == 1 && (separator != ' ' || cells[3..].iter().all(|cell| is_number(cell))) {
            cells.remove(1);
        } else if separator == ' '
            && !cells[index + 1..].iter().any(is_connector)
            && !cells[..index].iter().all(|cell| is_number(cell))
        {
            *cells = vec![cells[..index].join(" "), cells[index + 1..].join(" ")];
        }
        return Ok(vec![row]);
    }
    let Some(first) = cells.first().and_then(|cell| split_pair(cell)) else { return Ok(vec![row]) };
    let is_certain = |&(u, connector, v): &(&str, &str, &str)| {
        ARROWS.contains(&connector) || is_integer(u) && is_integer(v)
    };
    let (is_first_certain, cell_count) = (is_certain(&first), cells.len());
    let pairs: Option<Vec<_>> = row.cells.iter().map(|cell| split_pair(cell)).collect();
    match pairs.filter(|pairs| cell_count == 1 || pairs.iter().all(is_certain)) {
        Some(pairs) if pairs.iter().all(|(_, connector, v)| is_integer(v) || !v.contains(connector)) => {
            let create_edge = |(u, connector, v): (&str, &str, &str)| Row {
                line: row.line,
                cells: vec![strip_quotes(u).into(), strip_quotes(v).into()],
                dictionary: row.dictionary.clone(),
                direction: Some(get_direction(connector)),
            };
            Ok(pairs.into_iter().map(create_edge).collect())
        }
        None if !(is_first_certain && cell_count == 2 && is_number(&row.cells[1])) => Ok(vec![row]),
        _ => Err(row.create_error(format!(
            "{} can be split in several ways; write one edge in each row, with commas between its cells",
            quote_text(&row.cells.join(" "))
        ))),
    }
}

fn get_direction(connector: &str) -> EdgeDirection {
    EdgeDirection::from_is_directed(matches!(connector, "->" | "-->" | "→"))
}

/// The first endpoint, the connector and the second endpoint of `1-2` or `a->b`.
fn split_pair(cell: &str) -> Option<(&str, &'static str, &str)> {
    if cell.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return None;
    }
    CONNECTORS.into_iter().find_map(|connector| {
        let (u, v) = cell.split_once(connector)?;
        (!u.is_empty() && !v.is_empty()).then(|| (u.trim(), connector, v.trim()))
    })
}

/// Fails if the first row may be a header with unusual names: as an edge, it would be a component
/// of its own, with words unlike the other names.
fn reject_unknown_header(table: &Table, sample: &[Row]) -> ReadResult {
    let [first, _, _, ..] = sample else { return Ok(()) };
    let [u, v, ..] = &first.cells[..] else { return Ok(()) };
    let is_word = |name: &String| name.chars().filter(|c| c.is_alphabetic()).count() >= 3;
    if !is_word(u) || !is_word(v) || first.dictionary.is_some() {
        return Ok(());
    }
    for row in table.read_rows().skip(1) {
        if row?.cells.iter().any(|cell| have_same_stem(cell, u) || have_same_stem(cell, v)) {
            return Ok(());
        }
    }
    Err(first.create_error(format!(
        "{} and {} are in no other row, so this row may be a header or an edge; \
         rename them to `source` and `target`, or add that header above them",
        quote_text(u),
        quote_text(v)
    )))
}
