//! Adjacency lists as networkx writes them: in each row, a node and then its neighbours.

use itertools::Itertools;

use super::edge_list::FORMAT_HINT;
use super::names::add_node;
use super::rows::{Row, Table};
use crate::file::builder::{GraphBuilder, NameSet};
use crate::file::error::{ReadResult, quote_text};

/// Whether the leading comments have the line `# GMT <time>` of networkx's `write_adjlist`.
pub(super) fn has_networkx_header(text: &str) -> bool {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut comments = lines.take_while(|line| line.starts_with('#'));
    comments.any(|line| line.starts_with("# GMT ") && line.matches(':').count() == 2)
}

pub(super) fn read_graph(table: &Table, builder: &mut GraphBuilder) -> ReadResult {
    for row in table.read_rows() {
        let row = row?;
        if row.dictionary.is_some() {
            return Err(row.create_error("an adjacency list has no attributes"));
        }
        let mut names = row.cells.iter().filter(|cell| !cell.is_empty());
        let Some(first) = names.next() else { continue };
        let u = add_node(&row, first, builder)?;
        for name in names {
            let v = add_node(&row, name, builder)?;
            builder.add_edge(u, v, None)?;
        }
    }
    builder.finish_graph()
}

/// Reads a file that networkx wrote. It has a row for every node, so a neighbour without one shows
/// that the file is truncated or that a name contains the separator.
pub(super) fn read_networkx_graph(table: &Table, builder: &mut GraphBuilder) -> ReadResult {
    let mut meter = table.meter.create_scope();
    let mut row_names = NameSet::default();
    for row in table.read_rows() {
        if let Some(name) = row?.cells.into_iter().next() {
            meter.reserve_bytes(64 + name.len())?;
            row_names.insert(name.into());
        }
    }
    for row in table.read_rows() {
        let row = row?;
        if let Some(name) = row.cells.iter().find(|name| !row_names.contains(name.as_str())) {
            return Err(row.create_error(format!(
                "{} has no row, but networkx writes one for every node; \
                 add the row, or write names that contain spaces with `delimiter=','`",
                quote_text(name)
            )));
        }
    }
    drop((row_names, meter));
    read_graph(table, builder)
}

/// Whether the rows can only be an adjacency list: they differ in length, each node has exactly one,
/// and each edge is listed either at both nodes or only at the earlier one.
///
/// Fails if the rows are both such a list and a weighted edge list of a different graph.
pub(super) fn is_adjacency_list(table: &Table, sample: &[Row]) -> ReadResult<bool> {
    if sample.iter().all(|row| row.cells.len() < 3)
        || sample.iter().any(|row| row.dictionary.is_some())
    {
        return Ok(false);
    }
    let mut meter = table.meter.create_scope();
    let mut row_names = NameSet::default();
    let mut has_three_columns = true;
    for row in table.read_rows() {
        let cells = row?.cells;
        let Some(name) = cells.first() else { return Ok(false) };
        meter.reserve_bytes(64 + name.len())?;
        has_three_columns &= cells.len() == 3;
        if !row_names.insert(name.as_str().into()) {
            return Ok(false);
        }
    }
    let mut links = Vec::new();
    for (u, row) in table.read_rows().enumerate() {
        for name in &row?.cells[1..] {
            let Some(v) = row_names.get_index_of(name.as_str()) else { return Ok(false) };
            meter.reserve_bytes(3 * size_of::<(usize, usize)>())?;
            links.push((u, v));
        }
    }
    let sorted = links.iter().copied().sorted_unstable().collect_vec();
    let is_symmetric = sorted.is_sorted_by(|first, second| first < second)
        && links.iter().all(|&(u, v)| u != v && sorted.binary_search(&(v, u)).is_ok());
    if !has_three_columns {
        return Ok(is_symmetric || links.iter().all(|(u, v)| u <= v));
    }
    // Row `u` has the links `2u` and `2u + 1`, and an edge list has only the first.
    let is_listed_edge = |&(u, v): &(usize, usize)| links[2 * u].1 == v || links[2 * v].1 == u;
    if is_symmetric && !links.iter().all(is_listed_edge) {
        let message = format!("the third column may be a weight or a neighbour; {FORMAT_HINT}");
        return Err(sample[0].create_error(message));
    }
    Ok(false)
}
