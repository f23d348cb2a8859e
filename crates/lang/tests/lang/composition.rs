//! A program that extends several others.

use std::path::Path;

use stabcheck_lang::load_program;
use stabcheck_source::Sources;

use crate::{print_on_one_line, render_diagnostics};

/// The printed text, or the diagnostics, of `top`. It extends `first` and `second`, which both
/// extend a base program.
fn compose([first, second, top]: [&str; 3]) -> String {
    let read = |path: &Path| {
        Ok(match path.file_name().unwrap().to_str().unwrap() {
            "a.gc" => format!("program A extends \"base.gc\" {first}"),
            "b.gc" => format!("program B extends \"./base.gc\" {second}"),
            _ => "program Base daemon local const K = 1 global x: 0..9 constraint x < 9".to_owned(),
        })
    };
    let (text, mut sources) =
        (format!("program C extends \"a.gc\", \"b.gc\" {top}"), Sources::default());
    let loaded = load_program(&mut sources, "c.gc".as_ref(), &text, &read);
    match loaded.program {
        Some(program) => print_on_one_line(&program.spec),
        None => render_diagnostics(&loaded.diagnostics, &sources),
    }
}

#[test]
fn shared_ancestor_counts_once() {
    assert_eq!(
        compose(["constraint x < 8", "", ""]),
        "program C daemon local const K = 1 global x: 0..9 constraint x < 9 constraint x < 8"
    );
}

#[test]
fn layers_are_merged() {
    for (layers, expected) in [
        (["daemon synchronous", "", ""], "program C daemon synchronous"),
        (["daemon synchronous", "daemon synchronous", ""], "program C daemon synchronous"),
        (["daemon synchronous", "daemon local", "daemon distributed"], "C daemon distributed"),
        (["graphs path:2\n", "graphs ring:3\n", ""], "graphs ring:3 const"),
        (["const K = 2", "", ""], "const K = 2 global"),
        (["const K = 2", "const K=2", ""], "const K = 2 global"),
        (["const K = 2", "const K = 3", "const K = 4"], "const K = 4 global"),
        (["init x > 1", "init x < 5", ""], "init x > 1 and x < 5"),
        (["init x > 1", "init x < 5", "init x == 0"], "0..9 init x == 0"),
        (["global y: bool = true", "global z: bool = true", ""], "init defaults"),
        (["def Low = x < 2", "init Low", ""], "init Low"),
        (["def size = 1", "init size({x}) == 1", ""], "init size({x}) == 1"),
        (["process i { public K: bool }", "process i { public y: 0..K }", ""], "y: 0..K"),
        (
            [
                "process i { action low: true -> { skip } }",
                "process i { action high: true -> { skip } }",
                "process i { extend action high: not enabled(low) }",
            ],
            "action high: true and not enabled(i.low)",
        ),
    ] {
        let text = compose(layers);
        assert!(text.starts_with("program C") && text.contains(expected), "{layers:?}: {text}");
    }
}

#[test]
fn conflicts_between_layers_are_errors() {
    for (layers, expected) in [
        (["daemon synchronous", "daemon central", ""], "disagree on this header line"),
        (["const K = 2", "const K = 3", ""], "disagree on `K`"),
        (["init x == 0", "global y: bool = true", ""], "disagree on `init`"),
        (["global y: bool", "global y: bool", ""], "`y` is declared twice"),
        (["init Low", "def Low = x < 2", ""], "unknown name `Low`"),
    ] {
        let text = compose(layers);
        assert!(text.starts_with("error") && text.contains(expected), "{layers:?}: {text}");
    }
}
