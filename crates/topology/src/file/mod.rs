//! Reads graph files. Each format is identified by its content.
//!
//! Invariant: a file in a known format is never read as another format. If the content fits two
//! formats that give different graphs, the error names both.

mod builder;
mod declarations;
mod dot;
mod error;
mod gml;
mod graph6;
mod graphml;
mod node_link;
mod number;
mod numbered;
mod signature;
mod table;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;

use stabcheck_source::{Diagnostic, read_text};

use self::builder::GraphBuilder;
use self::error::ReadError;
use crate::{GraphFamily, limits};

/// Adds the graphs of the file at `path` to `family`. `name` is the path as the user wrote it.
pub(crate) fn read_file(
    family: &mut GraphFamily,
    name: &str,
    path: &Path,
) -> Result<(), Diagnostic> {
    let byte_count = path.metadata().map_or(0, |metadata| metadata.len());
    let mut meter = family.meter.create_scope();
    if byte_count <= limits::MAX_FILE_BYTES as u64 {
        // Decoding and the conversion of line endings each make a copy.
        meter.reserve_bytes(2 * byte_count as usize)?;
    }
    let text = read_text(path, limits::MAX_FILE_BYTES)
        .map_err(|error| signature::diagnose_binary_file(name, path).unwrap_or(error))?;
    parse_text(family, name, text.into())
}

fn parse_text(family: &mut GraphFamily, name: &str, mut text: Cow<str>) -> Result<(), Diagnostic> {
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").into();
        text = text.replace('\r', "\n").into();
    }
    let text = &*text;
    let extension =
        Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut builder = GraphBuilder::new(family, name);
    let (format_name, result) = if dot::is_dot(text) {
        ("DOT", dot::read_graphs(text, &mut builder))
    } else if graph6::is_graph6(text) {
        ("graph6", graph6::read_graphs(text, &mut builder))
    } else if gml::is_gml(text) {
        ("GML", gml::read_graphs(text, &mut builder))
    } else if numbered::is_matrix_market(text) {
        ("Matrix Market", numbered::read_matrix_market(text, &mut builder))
    } else if numbered::is_dimacs(text) {
        ("DIMACS or PACE", numbered::read_dimacs(text, &mut builder))
    } else if signature::is_json_object(text) {
        ("node-link JSON", node_link::read_graph(text, &mut builder))
    } else if signature::is_xml(text) {
        ("GraphML", graphml::read_graphs(text, &mut builder))
    } else if let Some(format) = signature::detect_unsupported_format(text, &extension) {
        (format, Err(ReadError::Unsupported(format)))
    } else if extension == "g6" {
        ("graph6", graph6::read_graphs(text, &mut builder))
    } else {
        ("an edge list or an adjacency list", table::read_graph(text, &extension, &mut builder))
    };
    result.map_err(|error| error.into_diagnostic(name, format_name))?;
    builder.commit_graphs()
}
