//! Rejects formats whose rows would also pass for an edge list.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::edge_list::FORMAT_HINT;
use super::header::TableLayout;
use super::rows::{Row, Table};
use crate::file::error::{ReadError, ReadResult, quote_text};
use crate::file::number::{is_integer, is_number, parse_integer};

const HEADER_HINT: &str =
    "if it is an edge list, add a header that names the columns `source` and `target`";
/// The interaction types that Cytoscape's manual defines for SIF.
const SIF_RELATIONS: [&str; 8] = ["pp", "pd", "pr", "rc", "cr", "gl", "pm", "mp"];

fn create_format_error(row: &Row, format: &str) -> ReadError {
    row.create_error(format!("this looks like {format}, which is not supported; {HEADER_HINT}"))
}

/// Rejects rows `NODE DEGREE` that are each followed by that many rows `NEIGHBOUR {attributes}`.
pub(super) fn reject_multiline_adjacency_list(
    sample: &[Row],
    has_networkx_header: bool,
) -> ReadResult {
    let mut remaining_count = 0;
    for row in sample {
        remaining_count = match (&row.cells[..], remaining_count) {
            ([_, degree], 0) if let Ok(degree) = degree.parse::<usize>() => degree,
            ([_], 1..) if row.dictionary.is_some() => remaining_count - 1,
            _ => return Ok(()),
        };
    }
    let has_neighbour_row = sample.iter().any(|row| row.cells.len() == 1);
    if has_neighbour_row || has_networkx_header && !sample.is_empty() {
        return Err(ReadError::Unsupported("a multiline adjacency list"));
    }
    Ok(())
}

/// Rejects an adjacency matrix, with or without row and column labels.
pub(super) fn reject_matrix(sample: &[Row], layout: &TableLayout) -> ReadResult {
    let rows = &sample[layout.title_row_count..];
    let [first, body @ ..] = rows else { return Ok(()) };
    let row_labels = body.iter().map(|row| &row.cells[0]);
    let column_labels = &first.cells[first.cells.len().saturating_sub(body.len())..];
    let has_labels = body.len() >= 2
        && row_labels.eq(column_labels)
        && !(first.cells.len() > body.len() && is_number(&first.cells[0]))
        && body
            .iter()
            .all(|row| row.cells[1..].iter().all(|cell| cell.is_empty() || is_number(cell)))
        && body.iter().any(|row| row.cells.len() == body.len() + 1);
    let has_index_header = [0, 1].iter().any(|&start| {
        (start..).zip(&first.cells).all(|(index, cell)| parse_integer(cell) == Some(index))
    });
    let is_bit_string = |row: &Row| matches!(&row.cells[..], [bits] if bits.len() == rows.len() && bits.trim_matches(['0', '1']).is_empty());
    if has_labels
        || is_matrix(rows)
        || (layout.header.is_some() || has_index_header) && first.cells.len() > 2 && is_matrix(body)
        || rows.iter().all(is_bit_string)
    {
        return Err(create_format_error(first, "an adjacency matrix"));
    }
    Ok(())
}

fn is_matrix(rows: &[Row]) -> bool {
    let column_count = rows.first().map_or(0, |row| row.cells.len());
    let is_numeric =
        |row: &Row| row.cells.len() == column_count && row.cells.iter().all(|cell| is_number(cell));
    if column_count < 2 || !rows.iter().all(is_numeric) {
        return false;
    }
    let is_binary = rows
        .iter()
        .flat_map(|row| &row.cells)
        .all(|cell| matches!(parse_integer(cell), Some(0 | 1)));
    let has_self_loop = rows.iter().any(|row| row.cells[0] == row.cells[1]);
    let has_zero_diagonal =
        || rows.iter().enumerate().all(|(index, row)| parse_integer(&row.cells[index]) == Some(0));
    let is_laplacian = || {
        rows.iter().all(|row| {
            row.cells
                .iter()
                .map(|cell| {
                    parse_integer(cell)?.try_into().ok().map(|value: i64| i128::from(value))
                })
                .sum::<Option<i128>>()
                == Some(0)
        })
    };
    match (rows.len(), column_count) {
        (2, 2) => is_binary && rows.iter().all(|row| row.cells[0] == row.cells[1]),
        (_, 2) => false,
        (3, 3) => is_binary || has_zero_diagonal() || is_laplacian(),
        (row_count, _) => row_count == column_count || is_binary && has_self_loop && row_count > 1,
    }
}

/// Rejects files whose first row holds counts: METIS, `NODES EDGES`, and Matrix Market without its
/// banner.
pub(super) fn reject_counted_formats(table: &Table, sample: &[Row]) -> ReadResult {
    let Some(first) = sample.first().filter(|row| row.cells.len() <= 4 && row.dictionary.is_none())
    else {
        return Ok(());
    };
    let counts: Option<Vec<u64>> =
        first.cells.iter().map(|cell| cell.parse::<u32>().ok().map(u64::from)).collect();
    let Some([node_count, edge_count, options @ ..]) = counts.as_deref() else { return Ok(()) };
    let (node_count, edge_count) = (*node_count, *edge_count);
    let max_row_count = node_count.max(edge_count).max(options.first().copied().unwrap_or(0));
    let (mut row_count, mut cell_count, mut max_node, mut is_rectangular) = (0, 0, 0, true);
    for row in
        table.read_rows().skip_while(|row| row.as_ref().is_ok_and(|row| row.line <= first.line))
    {
        let cells = row?.cells;
        row_count += 1;
        cell_count += cells.len() as u64;
        is_rectangular &= cells.len() == first.cells.len();
        for cell in cells.iter().take(2) {
            let Ok(node) = cell.parse::<u64>() else { return Ok(()) };
            max_node = max_node.max(node);
        }
        if row_count > max_row_count {
            return Ok(());
        }
    }
    // The decimal digits of METIS's third field enable node sizes, node weights and edge weights.
    let flags = options.first().copied().unwrap_or(0);
    let cells_per_node = flags / 100 + flags / 10 % 10 * options.get(1).copied().unwrap_or(1);
    let is_metis = [0, 1, 10, 11, 100, 101, 110, 111].contains(&flags)
        && (row_count == node_count
            || row_count < node_count && !is_rectangular && cell_count != 3 * row_count)
        && row_count > 1
        && cell_count
            == (2 * edge_count * (1 + flags % 10))
                .saturating_add(node_count.saturating_mul(cells_per_node));
    let has_valid_nodes = max_node <= node_count && row_count > 1;
    if is_metis {
        Err(create_format_error(first, "METIS"))
    } else if has_valid_nodes && options.is_empty() && row_count == edge_count {
        Err(first.create_error(format!(
            "this row may be an edge, or the counts of nodes and edges; for counts, write \
             `p edge {node_count} {edge_count}` (DIMACS); {HEADER_HINT}"
        )))
    } else if max_node <= node_count && node_count == edge_count && options == [row_count] {
        Err(create_format_error(first, "Matrix Market without its `%%MatrixMarket` line"))
    } else {
        Ok(())
    }
}

/// Rejects rows without a header in which the first two columns are not the endpoints: SIF's
/// `SOURCE RELATION TARGET`, DIMACS's `e U V`, and rows of three nodes.
pub(super) fn reject_relation_column(
    sample: &[Row],
    layout: &TableLayout,
    extension: &str,
) -> ReadResult {
    let has_connector = |row: &Row| !row.cells[1].contains(char::is_alphanumeric);
    let rows = sample
        .iter()
        .filter(|row| row.cells.len() >= 3 && !row.cells[0].is_empty() && !has_connector(row))
        .collect_vec();
    let (Some(first), None) = (rows.first(), &layout.header) else { return Ok(()) };
    let [sources, middles, lasts] = [0, 1, 2]
        .map(|column| rows.iter().map(|row| row.cells[column].as_str()).collect::<FxHashSet<_>>());
    let has_numeric_weights = lasts.iter().all(|cell| is_number(cell));
    let is_relation = middles.is_disjoint(&sources)
        && middles.is_disjoint(&lasts)
        && !middles.iter().any(|cell| is_number(cell));
    let is_repeated = middles.len() < rows.len();
    let is_chained = !lasts.is_disjoint(&sources);
    let is_sif = is_relation
        && (middles.iter().all(|cell| SIF_RELATIONS.contains(cell))
            || if has_numeric_weights {
                is_repeated && is_chained
            } else {
                is_repeated || is_chained
            });
    let is_dimacs = has_numeric_weights
        && rows.iter().all(|row| row.cells[0] == "e" && is_integer(&row.cells[1]));
    if is_sif || extension == "sif" {
        Err(create_format_error(first, "Cytoscape's SIF"))
    } else if is_dimacs {
        Err(create_format_error(first, "DIMACS without its line `p edge NODES EDGES`"))
    } else if let Some(row) = rows.iter().find(|row| {
        let last = row.cells[2].as_str();
        !is_number(last)
            && (sources.contains(last) || middles.contains(last) || last.starts_with('('))
    }) {
        let cell = quote_text(&row.cells[2]);
        Err(row.create_error(format!("{cell} may be a weight or a neighbour; {FORMAT_HINT}")))
    } else {
        Ok(())
    }
}
