//! Rejects an edge list whose endpoints would be taken from its first two columns, although its
//! header or its cells suggest other columns.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::header::{TableHeader, extract_stem, find_endpoint_columns};
use super::rows::Row;
use super::separator::is_comment;
use crate::file::error::{ReadError, ReadResult, quote_text};
use crate::file::number::is_number;

/// Names of columns that hold no endpoint, in lower case and with only their letters.
const ATTRIBUTE_NAMES: [&str; 17] = [
    "id",
    "idx",
    "index",
    "no",
    "nr",
    "num",
    "number",
    "row",
    "unnamed",
    "edge",
    "edgeid",
    "link",
    "linkid",
    "weight",
    "cost",
    "port",
    "interface",
];
const FIX: &str = "name the endpoint columns `source` and `target`";

/// Fails if `header` does not name its endpoint columns, and they may be other than the first two.
pub(super) fn check_header(header: &TableHeader, sample: &[Row]) -> ReadResult {
    let names = &header.row.cells;
    if header.is_usual || names.len() <= 2 {
        return Ok(());
    }
    let body = sample.iter().filter(|row| row.line > header.row.line).collect_vec();
    let column = find_non_endpoint_by_name(names, header.endpoints)
        .or_else(|| find_non_endpoint_by_cells(&body, header.endpoints));
    column.map_or(Ok(()), |column| {
        let name = quote_text(&names[column]);
        Err(header.row.create_error(format!("the column {name} may not hold an endpoint; {FIX}")))
    })
}

/// Fails if a comment above the rows is a header with endpoints in other columns than the first
/// two, as `# id,source,target` and `#,Router A,Router B` are.
pub(super) fn check_commented_header(text: &str, separator: char, sample: &[Row]) -> ReadResult {
    // Without a header, any other number of columns is either unambiguous or an error.
    let Some(first) = sample.first().filter(|row| row.cells.len() == 3) else { return Ok(()) };
    let is_conflicting = |comment: &str| {
        let cells = comment.trim_start_matches(['#', '%', '/']).split(separator).map(str::trim);
        let names = cells.filter(|cell| !cell.is_empty()).take(4).map(str::to_owned).collect_vec();
        match (names.len(), find_endpoint_columns(&names)) {
            // `#` is the name of a column of row numbers.
            (2, _) => separator != ' ' && comment.split(separator).next() == Some("#"),
            (3, Some(columns)) => columns.contains(&2),
            (3, None) => separator != ' ' && find_non_endpoint_by_name(&names, [0, 1]).is_some(),
            _ => false,
        }
    };
    let mut lines = text.lines().take(first.line).map(str::trim);
    lines.position(|line| is_comment(line) && is_conflicting(line)).map_or(Ok(()), |index| {
        let message = format!(
            "this comment may be a header whose first two columns are not the endpoints; \
             begin it with the name of its first column, and {FIX}"
        );
        Err(ReadError::at_line(index + 1, message))
    })
}

/// The one of `endpoints` that has an attribute's name, or that is left over if the other one
/// forms a pair with a later column, as `X` is in `X,V1,V2`.
fn find_non_endpoint_by_name(names: &[String], endpoints: [usize; 2]) -> Option<usize> {
    let [source, target] = endpoints;
    let [source_stem, target_stem] = endpoints.map(|column| extract_pair_stem(&names[column]));
    if source_stem == target_stem {
        return None;
    }
    let is_attribute = |&column: &usize| {
        let letters = names[column].to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        ATTRIBUTE_NAMES.contains(&letters.as_str())
    };
    let has_later_partner =
        |stem: &str| names[target + 1..].iter().any(|name| extract_pair_stem(name) == stem);
    (endpoints.into_iter().find(is_attribute))
        .or_else(|| has_later_partner(&source_stem).then_some(target))
        .or_else(|| has_later_partner(&target_stem).then_some(source))
}

/// What the names of a pair of columns have in common: `v` for `V1`, and `site` for `Site B`.
fn extract_pair_stem(name: &str) -> String {
    match extract_stem(name.trim_end_matches(['1', '2'])) {
        // The coordinates of a sparse matrix are a pair too.
        stem if stem == "col" || stem == "column" => "row".into(),
        stem => stem,
    }
}

/// The target column, if it shares no node with the source column but a later column does.
fn find_non_endpoint_by_cells(body: &[&Row], [source, target]: [usize; 2]) -> Option<usize> {
    let sources: FxHashSet<_> = body.iter().filter_map(|row| row.cells.get(source)).collect();
    let has_shared_target =
        body.iter().filter_map(|row| row.cells.get(target)).any(|cell| sources.contains(cell));
    // A number may equal a node by chance.
    let has_later_node = body.iter().any(|row| {
        let mut later_cells = row.cells.iter().skip(target + 1);
        later_cells
            .any(|cell| sources.contains(cell) && *cell != row.cells[source] && !is_number(cell))
    });
    (has_later_node && !has_shared_target).then_some(target)
}
