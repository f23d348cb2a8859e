//! Loads, formats and grounds a spec. Nothing may panic, and formatting must preserve the tree.

#![no_main]

use std::path::Path;
use std::sync::Arc;

use stabcheck_ground::{Grounding, GroundingOptions};
use stabcheck_lang::tree::Spec;
use stabcheck_lang::{format_source, load_program};
use stabcheck_source::{ColourMode, Sources};

/// The text of every file that `extends` or `abstraction` names, so that no input reads the disk.
const IMPORTED_TEXT: &str = include_str!("../../crates/lang/tests/marked/base.gc");

libfuzzer_sys::fuzz_target!(|text: &str| {
    let format_text = |text: &str| format_source(&mut Sources::default(), "", text).ok();
    let spec = load_spec(text);
    if let Some(formatted) = format_text(text) {
        assert_eq!(format_text(&formatted).as_ref(), Some(&formatted));
        assert_eq!(
            load_spec(&formatted).as_ref().map(format_without_spans),
            spec.as_ref().map(format_without_spans)
        );
    }
    let Some(spec) = spec else { return };
    let graph = Arc::new("path:3".parse().unwrap());
    if let Ok(grounding) = Grounding::new(&spec, graph, &GroundingOptions::default()) {
        (0..spec.properties.len()).for_each(|index| _ = grounding.ground_property(index));
    }
});

/// Returns the typed tree of `text`, or `None` if it has errors. Panics on an invalid span.
fn load_spec(text: &str) -> Option<Spec> {
    let mut sources = Sources::default();
    let loaded =
        load_program(&mut sources, Path::new("spec.gc"), text, &|_| Ok(IMPORTED_TEXT.to_owned()));
    // Rendering is slow, so only the first diagnostic is rendered. Slicing validates the rest.
    for label in loaded.diagnostics.iter().flat_map(|diagnostic| &diagnostic.labels) {
        sources.get_slice(label.span);
    }
    if let Some(diagnostic) = loaded.diagnostics.first() {
        diagnostic.render(&sources, ColourMode::Plain);
    }
    loaded.program.map(|program| program.spec)
}

fn format_without_spans(spec: &Spec) -> String {
    format!("{spec:?}").split("Span {").filter_map(|part| Some(part.split_once('}')?.1)).collect()
}
