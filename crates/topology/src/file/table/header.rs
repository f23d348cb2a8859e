//! Finds the title, the header and the endpoint columns of an edge list.

use itertools::Itertools;

use super::edge_list::split_edges;
use super::rows::{Row, Table};
use crate::file::number::{is_integer, is_number};

/// A header is looked for below at most this many title rows.
const MAX_TITLE_ROWS: usize = 10;

/// The usual names of the source and target columns. An earlier pair takes precedence.
const ENDPOINT_NAMES: [[&[&str]; 2]; 3] = [
    [&["source", "src", "from", "origin"], &["target", "tgt", "dst", "dest", "destination", "to"]],
    [&["start", "tail", "parent", "sender"], &["end", "head", "child", "receiver"]],
    [&["u"], &["v"]],
];
/// Names that suit either endpoint column, and may qualify another name, as in `FromNodeId`.
const NEUTRAL_NAMES: [&str; 7] =
    ["node", "vertex", "process", "endpoint", "neighbour", "neighbor", "id"];

pub(super) struct TableLayout {
    pub title_row_count: usize,
    pub header: Option<TableHeader>,
}

#[derive(Clone)]
pub(super) struct TableHeader {
    pub row: Row,
    /// The indices of the source and target columns.
    pub endpoints: [usize; 2],
    /// Whether the endpoint columns have usual names.
    pub is_usual: bool,
}

impl TableLayout {
    /// Detects the layout of `table` from its first rows, `sample`.
    pub fn detect_from_sample(sample: &[Row], table: &Table) -> Self {
        let mut fallback = None;
        for title_row_count in 0..sample.len().min(MAX_TITLE_ROWS + 1) {
            let (title, body) = sample.split_at(title_row_count);
            let is_in_body = |cell: &String| body[1..].iter().any(|row| row.cells.contains(cell));
            let is_data = |row: &Row| {
                let mut words = row
                    .cells
                    .iter()
                    .take(2)
                    .filter(|cell| !cell.is_empty() && !is_number(cell))
                    .peekable();
                row.dictionary.is_some()
                    || has_integer_endpoints(row, table)
                    || words.peek().is_none()
                    || words.any(is_in_body)
            };
            if title.iter().any(is_data) {
                break;
            }
            let header = TableHeader::detect_in_row(&body[0], &body[1..], table);
            let is_plausible = match &header {
                Some(header) if header.is_usual => {
                    return Self { title_row_count, header: Some(header.clone()) };
                }
                // Rows that share a name with each other or with the body are edges.
                Some(_) => {
                    let cells =
                        sample[..=title_row_count].iter().flat_map(|row| row.cells.iter().take(2));
                    let mut cells = cells.filter(|cell| !cell.is_empty());
                    title.is_empty() || cells.clone().all_unique() && !cells.any(is_in_body)
                }
                None => {
                    !title.is_empty()
                        && title.iter().all(|row| !is_edge(row, table))
                        && body.iter().all(|row| has_integer_endpoints(row, table))
                }
            };
            if is_plausible {
                fallback.get_or_insert(Self { title_row_count, header });
            }
        }
        fallback.unwrap_or(Self { title_row_count: 0, header: None })
    }

    pub fn has_named_endpoints(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.is_usual)
    }
}

impl TableHeader {
    /// Whether the names of the endpoint columns state a direction, as `from` and `to` do.
    pub fn is_directed(&self) -> bool {
        let [source, target] = self.endpoints.map(|column| extract_stem(&self.row.cells[column]));
        let mut directed_names = ENDPOINT_NAMES[..2].iter();
        directed_names.clone().any(|[sources, _]| sources.contains(&source.as_str()))
            && directed_names.any(|[_, targets]| targets.contains(&target.as_str()))
    }

    /// `row` as the header of `body`, if it is one.
    fn detect_in_row(row: &Row, body: &[Row], table: &Table) -> Option<Self> {
        if row.dictionary.is_some() {
            return None;
        }
        // A header such as `from -> to` is split like the rows below it.
        let row =
            &split_edges(row.clone(), table.separator).ok()?.into_iter().exactly_one().ok()?;
        let usual = find_endpoint_columns(&row.cells);
        let endpoints =
            usual.or_else(|| row.cells.iter().positions(|cell| !cell.is_empty()).next_array())?;
        let names = endpoints.map(|column| &row.cells[column]);
        let body = body.iter().filter(|other| other.cells != row.cells);
        let body = body
            .flat_map(|other| split_edges(other.clone(), table.separator).unwrap_or_default())
            .collect_vec();
        let get_column = |column: usize| {
            body.iter()
                .filter_map(move |other| other.cells.get(column))
                .filter(|cell| !cell.is_empty())
        };
        let nodes = endpoints.into_iter().flat_map(get_column).collect_vec();
        let is_name_above_numbers = |column: usize| {
            let name = &row.cells[column];
            name.contains(char::is_alphabetic)
                && !is_number(name)
                && get_column(column).next().is_some()
                && get_column(column).all(|cell| is_number(cell))
        };
        let has_numeric_attribute = (0..row.cells.len()).any(|column| {
            !endpoints.contains(&column)
                && (is_name_above_numbers(column)
                    || row.cells[column].eq_ignore_ascii_case("weight"))
        });
        let is_unused = !nodes.iter().any(|node| names.contains(node));
        let is_above_integers = !names.iter().any(|name| is_number(name))
            && !nodes.is_empty()
            && nodes.iter().all(|node| is_integer(node));
        // `node1 node2` above `node3 node4` is an edge.
        let has_similar_node =
            nodes.iter().any(|node| names.iter().any(|name| have_same_stem(name, node)));
        let is_header = if usual.is_some() {
            has_numeric_attribute || is_unused && !has_similar_node
        } else {
            is_unused
                && (is_above_integers
                    || has_numeric_attribute
                        && !has_similar_node
                        && !names.iter().any(|name| is_number(name)))
        };
        is_header.then(|| Self { row: row.clone(), endpoints, is_usual: usual.is_some() })
    }
}

/// Whether the names differ only in a final number, as `p1` and `p2` do.
pub(super) fn have_same_stem(first: &str, second: &str) -> bool {
    let [first, second] =
        [first, second].map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()));
    first == second
}

fn list_endpoints(row: &Row, table: &Table) -> Vec<String> {
    let edges = split_edges(row.clone(), table.separator).unwrap_or_default();
    edges.into_iter().flat_map(|edge| edge.cells.into_iter().take(2)).collect()
}

fn is_edge(row: &Row, table: &Table) -> bool {
    let endpoints = list_endpoints(row, table);
    // A phrase such as `Office report` in a CSV file is one cell.
    let is_phrase = row.cells.len() == 1
        && row.cells[0].contains(' ')
        && !endpoints.iter().all(|cell| is_number(cell));
    // A chain such as `1-2-3` cannot be split, and must be reported instead of skipped.
    endpoints.len() >= 2 && !is_phrase || split_edges(row.clone(), table.separator).is_err()
}

fn has_integer_endpoints(row: &Row, table: &Table) -> bool {
    let endpoints = list_endpoints(row, table);
    endpoints.len() >= 2 && endpoints.iter().all(|cell| is_integer(cell))
}

/// The source and target columns, if `names` has usual names for them.
pub(super) fn find_endpoint_columns(names: &[String]) -> Option<[usize; 2]> {
    let stems = names.iter().map(|name| extract_stem(name)).collect_vec();
    let find_column = |usual: &[&str]| stems.iter().position(|stem| usual.contains(&stem.as_str()));
    let pair = ENDPOINT_NAMES
        .iter()
        .find_map(|[sources, targets]| Some([find_column(sources)?, find_column(targets)?]));
    pair.or_else(|| {
        let is_usual = |(name, stem): (&String, &String)| {
            let mut usual =
                ENDPOINT_NAMES[..2].iter().flatten().copied().flatten().chain(&NEUTRAL_NAMES);
            usual.contains(&stem.as_str()) && !name.eq_ignore_ascii_case("id")
        };
        names.iter().zip(&stems).positions(is_usual).collect_array()
    })
}

/// `name` in lower case without punctuation and qualifiers: `from` for `FromNodeId`, and `node` for
/// `node_1` or `Node A`.
pub(super) fn extract_stem(name: &str) -> String {
    let name = name.to_lowercase();
    let name = [" a", " b", "_a", "_b"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name);
    let mut stem: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
    if stem.len() > 2 && stem.ends_with(['1', '2']) {
        stem.pop();
    }
    for qualifier in ["id", "name", "label", "index", "node", "vertex", "process"] {
        let rest = stem.strip_suffix(qualifier).or_else(|| stem.strip_prefix(qualifier));
        if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
            stem = rest.to_owned();
        }
    }
    stem
}
