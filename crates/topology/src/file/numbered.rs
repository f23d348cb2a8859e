//! DIMACS, PACE and Matrix Market: a line with the counts, then edges between nodes `1..=n`.

use itertools::Itertools;

use super::builder::{GraphBuilder, NodeIndex};
use super::error::{ReadError, ReadResult, quote_text};
use super::number::{is_integer, is_number};
use crate::direction::EdgeDirection;

/// The problem names in a `p` line whose instance is a graph with an edge on each line.
const GRAPH_PROBLEMS: [&str; 9] = ["edge", "edges", "col", "sp", "tw", "td", "ds", "vc", "cep"];
/// No valid line has this many fields.
const MAX_FIELDS: usize = 8;

struct Line<'a> {
    number: usize,
    text: &'a str,
    fields: Vec<&'a str>,
}

impl Line<'_> {
    fn create_mismatch_error(&self, expected: &str) -> ReadError {
        let message = format!("expected {expected}, found {}", quote_text(self.text));
        ReadError::at_line(self.number, message)
    }

    fn parse_count(&self, field: &str) -> ReadResult<u64> {
        field.parse().map_err(|_| {
            ReadError::at_line(self.number, format!("{} is not a valid count", quote_text(field)))
        })
    }

    fn parse_node(&self, field: &str, node_count: u64) -> ReadResult<NodeIndex> {
        match field.parse::<NodeIndex>() {
            Ok(number) if (1..=node_count).contains(&number.into()) => Ok(number - 1),
            _ => {
                let field = quote_text(field);
                let message = format!("{field} is not a node: the nodes are 1 to {node_count}");
                Err(ReadError::at_line(self.number, message))
            }
        }
    }

    /// Fails unless this line's `declared` number of edges is the `actual` one.
    fn check_edge_count(&self, declared: u64, actual: u64) -> ReadResult {
        if declared == actual {
            return Ok(());
        }
        let message = format!(
            "this line declares {declared} edges, but the file lists {actual}; \
             if the file is complete, correct the count"
        );
        Err(ReadError::at_line(self.number, message))
    }
}

/// The lines that are neither empty nor comments.
fn split_lines(text: &str, is_comment: fn(&str) -> bool) -> impl Iterator<Item = Line<'_>> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(move |(_, text)| !text.is_empty() && !is_comment(text)).map(|(number, text)| {
        Line { number, text, fields: text.split_whitespace().take(MAX_FIELDS).collect() }
    })
}

fn is_dimacs_comment(line: &str) -> bool {
    line.starts_with(['c', '#', '%'])
}

/// Whether the first line after any comments is a problem line, such as `p edge 3 2`.
pub(super) fn is_dimacs(text: &str) -> bool {
    split_lines(text, is_dimacs_comment).next().is_some_and(|line| match line.fields[..] {
        ["p", problem, nodes, edges, ..] => {
            !is_number(problem) && is_integer(nodes) && is_integer(edges)
        }
        ["p", "edge" | "col" | "tw", _] => true,
        _ => false,
    })
}

pub(super) fn read_dimacs(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    let mut lines = split_lines(text, is_dimacs_comment);
    let Some(header) = lines.next() else { return Ok(()) };
    let (node_count, edge_count) = match header.fields[..] {
        [_, problem, nodes, edges] if GRAPH_PROBLEMS.contains(&&*problem.to_lowercase()) => {
            (header.parse_count(nodes)?, header.parse_count(edges)?)
        }
        _ => {
            let problems = GRAPH_PROBLEMS.iter().join(", ");
            let expected = format!("a DIMACS line `p PROBLEM NODES EDGES` for one of {problems}");
            return Err(header.create_mismatch_error(&expected));
        }
    };
    builder.set_node_count(node_count)?;
    let mut listed_count = 0;
    for line in lines {
        let edge = match &line.fields[..] {
            ["n", node, weight] => {
                builder.set_node_attribute(line.parse_node(node, node_count)?, "weight", weight)?;
                continue;
            }
            ["e" | "a", edge @ ..] => edge,
            edge => edge,
        };
        let ([u, v] | [u, v, _]) = edge else {
            return Err(line.create_mismatch_error("an edge with an optional weight"));
        };
        let (u, v) = (line.parse_node(u, node_count)?, line.parse_node(v, node_count)?);
        builder.add_edge(u, v, Some(EdgeDirection::from_is_directed(line.fields[0] == "a")))?;
        if let Some(weight) = edge.get(2) {
            builder.set_edge_attribute(u, v, "weight", weight)?;
        }
        listed_count += 1;
    }
    header.check_edge_count(edge_count, listed_count)?;
    builder.finish_graph()
}

/// The lowercase words after `%%MatrixMarket`, if a leading comment line is that banner.
fn parse_banner(text: &str) -> Option<Vec<String>> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.take_while(|line| line.starts_with(['%', '#'])).find_map(|line| {
        let mut words = line.strip_prefix('%')?.trim_start_matches('%').split_whitespace();
        let is_banner = words.next()?.eq_ignore_ascii_case("MatrixMarket");
        is_banner.then(|| words.take(MAX_FIELDS).map(str::to_lowercase).collect())
    })
}

pub(super) fn is_matrix_market(text: &str) -> bool {
    parse_banner(text).is_some_and(|words| words.first().is_some_and(|word| word == "matrix"))
}

pub(super) fn read_matrix_market(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    let banner = parse_banner(text).unwrap_or_default();
    let (field_count, symmetry) = match banner.iter().map(String::as_str).collect_vec()[..] {
        [_, "coordinate", "pattern", symmetry] => (2, symmetry),
        [_, "coordinate", "integer" | "unsigned-integer" | "real" | "double", symmetry] => {
            (3, symmetry)
        }
        [_, "coordinate", "complex", _] => {
            return Err(ReadError::Unsupported("a complex Matrix Market matrix"));
        }
        [_, "array", ..] => return Err(ReadError::Unsupported("a dense Matrix Market array")),
        _ => {
            let message = "expected `%%MatrixMarket matrix coordinate FIELD SYMMETRY`, \
                where FIELD is `pattern`, `integer` or `real`";
            return Err(ReadError::at_line(1, message));
        }
    };
    let mut lines = split_lines(text, |line| line.starts_with(['%', '#']));
    let Some(header) = lines.next() else { return Ok(()) };
    let (node_count, entry_count) = match header.fields[..] {
        [rows, columns, entries] if rows == columns => {
            (header.parse_count(rows)?, header.parse_count(entries)?)
        }
        _ => return Err(header.create_mismatch_error("the size of a square matrix, `N N ENTRIES`")),
    };
    builder.set_node_count(node_count)?;
    builder.is_directed = symmetry == "general";
    let mut listed_count = 0;
    for line in lines {
        let fields = &line.fields;
        if fields.len() != field_count || !fields[2..].iter().all(|value| is_number(value)) {
            let expected = if field_count == 2 { "`ROW COLUMN`" } else { "`ROW COLUMN VALUE`" };
            return Err(line.create_mismatch_error(expected));
        }
        let u = line.parse_node(fields[0], node_count)?;
        let v = line.parse_node(fields[1], node_count)?;
        builder.add_edge(u, v, None)?;
        if let Some(value) = fields.get(2) {
            builder.set_edge_attribute(u, v, "weight", value)?;
            if symmetry == "skew-symmetric" {
                let negated = match value.strip_prefix('-') {
                    Some(magnitude) => magnitude.to_owned(),
                    None => format!("-{}", value.trim_start_matches('+')),
                };
                builder.set_edge_attribute(v, u, "weight", &negated)?;
            }
        }
        listed_count += 1;
    }
    header.check_edge_count(entry_count, listed_count)?;
    builder.finish_graph()
}
