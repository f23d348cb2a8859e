//! Reads any graph file, which is an edge list unless it has a signature.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    stabcheck_fuzz::check_graph_file("graph", "", bytes);
});
