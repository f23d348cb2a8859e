//! Reads GraphML.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    stabcheck_fuzz::check_graph_file("graph", "<graphml>", bytes);
});
