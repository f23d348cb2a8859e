//! Each spec in `tests/marked` has its diagnostics marked in comments, under their spans:
//!
//! ```text
//! def P = redy
//! //      ^^^^ did you mean `ready`?
//! ```
//!
//! The diagnostic must contain the text after the carets, and every diagnostic must be marked.

use itertools::Itertools;
use stabcheck_lang::{load_program, read_file};
use stabcheck_source::Sources;

use crate::{get_marked_directory, render_diagnostics};

/// The line, column and width of each mark, with its expected text.
fn parse_marks(text: &str) -> Vec<([usize; 3], &str)> {
    let (mut marks, mut marked_line) = (Vec::new(), 0);
    for (line, number) in text.lines().zip(1..) {
        match line.strip_prefix("//").map(str::trim_start).filter(|rest| rest.starts_with('^')) {
            Some(mark) => {
                let (carets, expected_text) = mark.split_once(' ').unwrap();
                marks.push((
                    [marked_line, line.len() - mark.len() + 1, carets.len()],
                    expected_text,
                ));
            }
            None => marked_line = number,
        }
    }
    marks
}

#[test]
fn diagnostics_match_marked_spans() {
    let mut mismatches = Vec::new();
    for entry in std::fs::read_dir(get_marked_directory()).unwrap() {
        let path = entry.unwrap().path();
        let (text, mut sources) = (read_file(&path).unwrap(), Sources::default());
        let loaded = load_program(&mut sources, &path, &text, &read_file);
        let mut marks = parse_marks(&text);
        let has_only_warnings =
            marks.iter().all(|(_, expected_text)| expected_text.starts_with("warning"));
        for diagnostic in loaded.diagnostics {
            let span = diagnostic.labels[0].span;
            let start = sources.locate_span(span);
            let location = [start.line, start.column, sources.get_slice(span).chars().count()];
            let rendered = render_diagnostics(&[diagnostic], &sources);
            match marks.iter().position(|(mark_location, expected_text)| {
                *mark_location == location && rendered.contains(expected_text)
            }) {
                Some(index) => _ = marks.remove(index),
                None => mismatches.push(format!("not marked: {rendered}")),
            }
        }
        mismatches.extend(marks.iter().map(|mark| format!("not reported: {path:?} {mark:?}")));
        if loaded.program.is_some() != has_only_warnings {
            mismatches.push(format!("{path:?} must load exactly if it has no error"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.iter().format("\n"));
}
