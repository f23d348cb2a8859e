//! Integration tests of the front end, through its public API.

mod compatibility;
mod composition;
mod files;
mod format;
mod hints;
mod limits;
mod manual;
mod marked;
mod meaning;
mod print;
mod procedures;
mod tree;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use stabcheck_lang::print::{Comments, print_spec};
use stabcheck_lang::tree::Spec;
use stabcheck_lang::{Program, load_program, read_file};
use stabcheck_source::{ColourMode, Diagnostic, Sources};

/// The directory of the specs whose expected diagnostics are marked in comments.
fn get_marked_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/marked")
}

fn render_diagnostics(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.render(sources, ColourMode::Plain)).join("\n")
}

/// Loads `text` as a file in [`get_marked_directory`], or returns its rendered diagnostics.
fn try_load_program(text: &str) -> Result<Program, String> {
    let mut sources = Sources::default();
    let loaded =
        load_program(&mut sources, &get_marked_directory().join("test.gc"), text, &read_file);
    loaded.program.ok_or_else(|| render_diagnostics(&loaded.diagnostics, &sources))
}

#[track_caller]
fn load_valid_program(text: &str) -> Program {
    try_load_program(text).unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn assert_rejected(text: &str, expected_message: &str) {
    let errors = try_load_program(text).map(drop).expect_err("the spec has an error");
    assert!(errors.contains(expected_message), "no `{expected_message}` in:\n{errors}");
}

/// The source text of `spec` on one line.
fn print_on_one_line(spec: &Spec) -> String {
    print_spec(spec, &Comments::default()).split_whitespace().join(" ")
}

/// The `Debug` text of `tree`, without spans.
fn format_without_spans(tree: &impl std::fmt::Debug) -> String {
    let text = format!("{tree:?}");
    let mut parts = text.split("Span { file");
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.split_once('}').unwrap().1)).collect()
}

/// A spec that uses every form of the language but those of [`EVERY_DATA_FORM`].
const EVERY_FORM: &str = include_str!("../marked/every-form.gc");
/// A spec that uses structured values, networks, procedures and the claims on them.
const EVERY_DATA_FORM: &str = include_str!("../marked/every-data-form.gc");
