//! The oracle that the graph targets share.

use std::sync::LazyLock;

use stabcheck_source::{ColourMode, Sources};
use stabcheck_topology::GraphFamily;
use tempfile::TempDir;

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Reads `prefix` and then `bytes` as the graph file `file_name`. The name and the prefix select a
/// reader. Nothing may panic, each graph must be simple, and only its links may have attributes.
pub fn check_graph_file(file_name: &str, prefix: &str, bytes: &[u8]) {
    std::fs::write(DIRECTORY.path().join(file_name), [prefix.as_bytes(), bytes].concat()).unwrap();
    match GraphFamily::parse([file_name], DIRECTORY.path(), &Default::default()) {
        Ok(family) => {
            assert!(!family.graphs.is_empty());
            for graph in &family.graphs {
                assert!(graph.links().all(|(u, v)| u != v && graph.are_adjacent(v, u)));
                assert!(graph.link_attributes.iter().all(|((u, v), ..)| graph.are_adjacent(u, v)));
            }
        }
        Err(error) => _ = error.render(&Sources::default(), ColourMode::Plain),
    }
}
