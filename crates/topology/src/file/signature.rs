//! Recognizes formats by their first bytes or lines, mostly to name an unsupported format in the
//! error.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use stabcheck_source::Diagnostic;

use super::graph6::is_graph6_character;
use super::number::{is_integer, is_number};

/// The number of lines that the checks of line structure examine.
const SAMPLE_LINE_COUNT: usize = 200;

const EXTRACT: &str = "extract the graph file from it";
const EXPORT: &str = "export the graph as CSV or GraphML";

/// The offset and the bytes of a magic number, the format, and the fix.
const MAGIC_NUMBERS: [(usize, &[u8], &str, &str); 19] = [
    (0, b"\x1f\x8b", "a gzip archive", EXTRACT),
    (0, b"BZh", "a bzip2 archive", EXTRACT),
    (0, b"\xfd7zXZ", "an xz archive", EXTRACT),
    (0, b"\x28\xb5\x2f\xfd", "a Zstandard archive", EXTRACT),
    (0, b"7z\xbc\xaf", "a 7z archive", EXTRACT),
    (0, b"Rar!", "a RAR archive", EXTRACT),
    (257, b"ustar", "a tar archive", EXTRACT),
    (
        0,
        b"PK",
        "a zip archive, such as an Excel xlsx or ods workbook",
        "extract it, or save the sheet as CSV",
    ),
    (0, b"\xd0\xcf\x11\xe0", "an Excel xls workbook", EXPORT),
    (0, b"PAR1", "a Parquet file", EXPORT),
    (0, b"ARROW1", "an Arrow file", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"MATLAB", "a MATLAB file", EXPORT),
    (0, b"\x89HDF", "an HDF5 file", EXPORT),
    (0, b"SQLite format", "an SQLite database", EXPORT),
    (0, b"\x80\x04", "a Python pickle", EXPORT),
    (0, b"\x80\x05", "a Python pickle", EXPORT),
    (0, b"\xe2\x9b\xbe gt", "a graph-tool file", EXPORT),
    (0, b">>planar_code", "plantri's planar code", "run plantri with `-g` for graph6"),
];

/// The start of a format's first line, in lower case and with single spaces.
const LINE_PREFIXES: [(&str, &str); 31] = [
    ("*vertices", "Pajek"),
    ("*network", "Pajek"),
    ("*edges", "Pajek"),
    ("*arcs", "Pajek"),
    ("*node data", "NetDraw's VNA"),
    ("*tie data", "NetDraw's VNA"),
    ("leda.graph", "LEDA"),
    ("dl n=", "UCINET's DL"),
    ("dl n =", "UCINET's DL"),
    ("dl nr", "UCINET's DL"),
    ("nodedef>", "GDF"),
    ("(tlp", "Tulip's TLP"),
    ("@nodes", "LEMON's LGF"),
    ("@arcs", "LEMON's LGF"),
    ("@edges", "LEMON's LGF"),
    ("@prefix ", "RDF Turtle"),
    ("<http", "RDF N-Triples"),
    ("@startuml", "PlantUML"),
    ("33d32945", "SteinLib's STP"),
    ("section graph", "SteinLib's STP"),
    ("t # ", "gSpan"),
    ("s td ", "a PACE tree decomposition"),
    (">>sparse6<<", "sparse6"),
    (">>digraph6<<", "digraph6"),
    ("!!python", "YAML"),
    ("```", "a Markdown code block, such as Mermaid"),
    ("statediagram", "Mermaid"),
    ("graph[{", "a Wolfram Language graph"),
    ("╟──", "networkx's network text"),
    ("╙──", "networkx's network text"),
    ("version https://git-lfs", "a Git LFS pointer"),
];

/// The diagnostic for a file that is not text, if its magic number is known.
pub(super) fn diagnose_binary_file(name: &str, path: &Path) -> Option<Diagnostic> {
    // A pipe cannot be read a second time.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(512).read_to_end(&mut bytes).ok()?;
    let (.., format, fix) = MAGIC_NUMBERS.iter().find(|(offset, magic, ..)| {
        bytes.get(*offset..).is_some_and(|bytes| bytes.starts_with(magic))
    })?;
    Some(Diagnostic::error(format!("{name} is {format}, which is not supported")).with_help(*fix))
}

pub(super) fn is_json_object(text: &str) -> bool {
    let body = text.trim_start().strip_prefix('{');
    body.is_some_and(|body| body.trim_start().starts_with(['"', '}']))
}

pub(super) fn is_xml(text: &str) -> bool {
    let body = text.trim_start().strip_prefix('<').filter(|body| !body.starts_with("http"));
    body.is_some_and(|body| body.starts_with(|c: char| c.is_alphabetic() || c == '?' || c == '!'))
}

/// The name of the format of `text`, if it is one that has no reader.
pub(super) fn detect_unsupported_format(text: &str, extension: &str) -> Option<&'static str> {
    let is_content =
        |line: &&str| !line.is_empty() && !line.starts_with(['#', '%']) && !line.starts_with("//");
    let lines =
        text.lines().map(str::trim).filter(is_content).take(SAMPLE_LINE_COUNT).collect_vec();
    let first = *lines.first()?;
    let start: String = first.chars().take(80).collect();
    let start = start.to_lowercase().split_whitespace().join(" ");
    let is_nauty = |marker| {
        first.strip_prefix(marker).is_some_and(|rest: &str| rest.chars().all(is_graph6_character))
    };
    let has_key = |key| lines.iter().any(|line| line.split(':').next().map(str::trim) == Some(key));
    Some(
        if let Some((_, format)) =
            LINE_PREFIXES.iter().find(|(prefix, _)| start.starts_with(prefix))
        {
            format
        } else if text.split_whitespace().take(2).eq(["%", "bip"]) {
            "a bipartite KONECT network (its two columns number their nodes separately)"
        } else if is_nauty(':') {
            "sparse6"
        } else if is_nauty('&') {
            "digraph6"
        } else if start == "dl" {
            "UCINET's DL"
        } else if lines
            .iter()
            .take(if first == "---" { 20 } else { 1 })
            .any(|line| is_mermaid_header(line))
        {
            "Mermaid"
        } else if has_key("DIMENSION") && has_key("TYPE") {
            "TSPLIB"
        } else if first
            .strip_prefix('[')
            .is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with(['[', '(', '{']))
        {
            "a JSON array or a Python list"
        } else if first == "{" || first.starts_with('{') && first.contains(':') {
            "a Python dictionary or invalid JSON"
        } else if lines.iter().all(|line| is_yaml_line(line)) {
            "YAML, or an adjacency list with colons"
        } else if lines
            .iter()
            .take(3)
            .any(|line| line.contains("|-") || line.contains("| --") || line.contains("|:-"))
            && first.starts_with('|')
        {
            "a Markdown table"
        } else if is_tgf(text, extension) {
            "TGF (a node list, a line with only `#`, and an edge list)"
        } else if is_lgl(text, extension) {
            "LGL"
        } else {
            return None;
        },
    )
}

fn is_mermaid_header(line: &str) -> bool {
    let mut words = line.split([' ', '\t', ';']).filter(|word| !word.is_empty());
    matches!(
        (words.next(), words.next()),
        (Some("graph" | "flowchart"), None | Some("TD" | "TB" | "BT" | "LR" | "RL"))
    ) && line != "graph"
}

/// Whether `line` is a document marker, a sequence item or a mapping entry.
fn is_yaml_line(line: &str) -> bool {
    let is_entry = line.split_once(':').is_some_and(|(key, value)| {
        !key.contains([',', ';', '\t', '{', '#', '%', '/'])
            && (value.is_empty() || value.starts_with([' ', '\t']))
    });
    is_entry || line.starts_with("- ") || ["-", "---", "..."].contains(&line)
}

/// The first two words of `line`.
fn split_words(line: &str) -> (&str, Option<&str>) {
    let mut words = line.split_whitespace();
    (words.next().unwrap_or_default(), words.next())
}

/// Whether a line with only `#` separates rows `ID [LABEL]` from edges between those ids.
fn is_tgf(text: &str, extension: &str) -> bool {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| *line == "#" || !line.is_empty() && !line.starts_with('#'));
    let lines = lines.skip_while(|line| *line == "#");
    let Some(node_count) = lines.clone().position(|line| line == "#") else { return false };
    if extension == "tgf" {
        return true;
    }
    let mut nodes = lines.clone().take(node_count).map(split_words);
    let mut edges = lines.skip(node_count).filter(|line| *line != "#").map(split_words).peekable();
    let mut ids = FxHashSet::default();
    if !nodes.clone().all(|(id, _)| ids.insert(id)) {
        return false;
    } else if edges.peek().is_none() {
        return nodes.all(|(id, label)| is_integer(id) && !label.is_some_and(is_number));
    }
    // If every label is the id of another node, the rows are edges and the `#` is a comment.
    edges.all(|(u, v)| ids.contains(u) && v.is_some_and(|v| ids.contains(v)))
        && !nodes.all(|(id, label)| label.is_some_and(|label| label != id && ids.contains(label)))
}

/// Whether the text has sections `# NODE`, each with rows `NEIGHBOUR [WEIGHT]`.
fn is_lgl(text: &str, extension: &str) -> bool {
    let (mut sections, mut neighbours) = (Vec::new(), Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty()).take(SAMPLE_LINE_COUNT) {
        match (split_words(line), sections.last()) {
            _ if line.split_whitespace().nth(2).is_some() => return false,
            (("#", Some(node)), _) => sections.push(node),
            ((neighbour, weight), Some(&node))
                if neighbour != node && weight.is_none_or(is_number) =>
            {
                neighbours.push(neighbour);
            }
            _ => return false,
        }
    }
    extension == "lgl" || sections.iter().any(|node| neighbours.contains(node))
}
