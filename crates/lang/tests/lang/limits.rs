//! Input past each limit is rejected, within the small stack of a test thread.

use std::path::Path;

use itertools::Itertools;
use stabcheck_lang::{limits, load_program, read_file};
use stabcheck_source::Sources;

use crate::{assert_rejected, load_valid_program, render_diagnostics};

const LARGE_COUNT: usize = 100_000;

fn generate_program(count: usize, make_line: impl Fn(usize, usize) -> String) -> String {
    format!("program P\n{}\n", (0..count).map(|index| make_line(index, index + 1)).join("\n"))
}

#[test]
fn rejects_deep_nesting() {
    for (open, close) in [
        ("(", ")"),
        ("{", "}"),
        ("[", "]"),
        ("not ", ""),
        ("-", ""),
        ("abs(", ")"),
        ("forall u in procs: ", ""),
        ("if true then 1 else ", ""),
        ("true => ", ""),
        ("", " + 1"),
        ("", ".left"),
        ("", "[1]"),
        ("", "'"),
        ("(1, ", ")"),
        ("[k in procs: ", "]"),
    ] {
        let text =
            format!("program P def d = {}1{}", open.repeat(LARGE_COUNT), close.repeat(LARGE_COUNT));
        assert_rejected(&text, "nested too deeply");
    }
    for (start, open) in [
        ("process i { action a: true -> {", "if true {"),
        ("process i { action a: true -> {", "if true {} else "),
        ("global c: ", "fifo(1) of "),
        ("", "abstraction A { program P "),
    ] {
        assert_rejected(
            &format!("program P {start}{}", open.repeat(LARGE_COUNT)),
            "nested too deeply",
        );
    }
}

#[test]
fn rejects_deeply_nested_types() {
    for (start, open) in
        [("", "subset of "), ("", "record { a: "), ("", "array ["), ("array [", "bool, ")]
    {
        let text = format!("program P global x: {start}{}", open.repeat(5000));
        assert_rejected(&text, "nested too deeply");
    }
}

#[test]
fn loads_specs_within_limits() {
    let depth = limits::MAX_NESTING / 2 - 1;
    load_valid_program(&format!(
        "program P def d = {}1{}",
        "abs(".repeat(depth),
        ")".repeat(depth)
    ));
    load_valid_program(&format!(
        "program P def d = true{}",
        " and true or false".repeat(LARGE_COUNT)
    ));
    let chain = limits::MAX_DECLARATION_DEPTH - 1;
    load_valid_program(
        &(generate_program(chain, |a, b| format!("def d{a} = d{b}"))
            + &format!("def d{chain} = 1")),
    );
    load_valid_program(&generate_program(LARGE_COUNT, |a, _| format!("def d{a} = {a}")));
}

#[test]
fn chains_of_defs_load_up_to_the_stated_limit() {
    for (first, step) in [
        ("def dA = 1.x", "def dA = dB"),
        ("def dA = 1.x", "def dA = dB and 1.x"),
        ("def dA(p) = p", "def dA(p) = dB(p) or p"),
        ("process i { def dA = x }", "process i { def dA = not left.dB }"),
    ] {
        let make_line = |line: &str, index: usize| {
            line.replace('A', &index.to_string()).replace('B', &index.saturating_sub(1).to_string())
        };
        let make_chain = |length: usize| {
            (0..length)
                .map(|index| make_line(if index == 0 { first } else { step }, index))
                .collect_vec()
        };
        let header = "program P process i { public x: bool }";
        let chain = make_chain(limits::MAX_DECLARATION_DEPTH - usize::from(step.contains("left")));
        load_valid_program(&format!("{header} {}", chain.join("\n")));
        load_valid_program(&format!("{header} {}", chain.iter().rev().join("\n")));
        let chain = make_chain(limits::MAX_DECLARATION_DEPTH + 1);
        assert_rejected(&format!("{header} {}", chain.join("\n")), "nested too deeply");
    }
}

#[test]
fn rejects_long_declaration_chains_in_either_order() {
    for word in ["def", "const", "type"] {
        assert_rejected(
            &generate_program(5000, |a, b| format!("{word} d{a} = d{b}")),
            "nested too deeply",
        );
        let reversed_chain = generate_program(5000, |a, b| format!("{word} d{b} = d{a}"));
        assert_rejected(&format!("{reversed_chain}{word} d0 = 0..1"), "nested too deeply");
    }
    let guards = generate_program(5000, |a, b| {
        format!("process i {{ action a{a}: enabled(i.a{b}) -> {{}} }}")
    });
    assert_rejected(&guards, "nested too deeply");
    let calls = generate_program(200, |a, b| format!("proc p{a} {{ p{b} }}"));
    assert_rejected(&(calls + "proc p200 { skip }"), "nested too deeply");
    let types = generate_program(100, |a, b| format!("type T{b} = {}T{a}", "subset of ".repeat(9)));
    assert_rejected(&(types + "type T0 = bool"), "nested too deeply");
}

#[test]
fn rejects_exponential_expansion() {
    let sets =
        generate_program(60, |a, b| format!("type T{b} = T{a} union T{a}")) + "type T0 = {1}";
    assert_rejected(&sets, "expressions");
    let tables =
        generate_program(60, |a, b| format!("def f{b}(x) = f{a}(f{a}(x))")) + "def f0(x) = [x]";
    assert_rejected(&tables, "dimensions");
    let tuples = generate_program(60, |a, b| format!("def f{b}(x) = f{a}(f{a}(x))"));
    assert_rejected(&(tuples + "def f0(x) = (x, x)"), "a type is too large");
    let params = (0..60).map(|k| format!("p{k}")).join(", ");
    let equations = (1..60).map(|k| format!("p{} == (p{k}, p{k})", k - 1)).join(" and ");
    assert_rejected(&format!("program P def f({params}) = {equations}"), "a type is too large");
    let tails = format!("program P def d = {}[1]{}", "tail(".repeat(40), ")".repeat(40));
    assert_rejected(&tails, "expressions");
    let calls = generate_program(60, |a, b| format!("proc p{b} {{ p{a}; p{a} }}"));
    assert_rejected(&format!("{calls} proc p0 {{ {} }}", "skip ".repeat(1000)), "expressions");
}

#[test]
fn rejects_too_many_bound_names() {
    let lets = (0..LARGE_COUNT).map(|k| format!("let v{k} = 1")).join("\n");
    assert_rejected(
        &format!("program P process i {{ action a: true -> {{ {lets} }} }}"),
        "may be bound",
    );
    let params = (0..LARGE_COUNT).map(|k| format!("p{k}")).join(", ");
    assert_rejected(&format!("program P def f({params}) = 1"), "parameters");
}

#[test]
fn rejects_oversized_file() {
    assert_rejected(&format!("program P{}", " ".repeat(limits::MAX_FILE_BYTES)), "4 MiB");
}

#[test]
fn limits_diagnostic_count() {
    for line in ["def d = +", "def d = unknown"] {
        let text = generate_program(LARGE_COUNT, |_, _| line.to_owned());
        let loaded = load_program(&mut Sources::default(), "p.gc".as_ref(), &text, &read_file);
        assert_eq!(loaded.diagnostics.len(), limits::MAX_DIAGNOSTICS);
    }
}

#[test]
fn rejects_unbounded_extends_chain() {
    let load_chain = |get_base_path: fn(&Path) -> String| {
        let read = |path: &Path| Ok(format!("program P extends \"{}\"", get_base_path(path)));
        let mut sources = Sources::default();
        let loaded =
            load_program(&mut sources, "a.gc".as_ref(), "program A extends \"b.gc\"", &read);
        render_diagnostics(&loaded.diagnostics, &sources)
    };
    assert!(load_chain(|_| "./sub/../a.gc".into()).contains("the cycle is a.gc -> b.gc -> a.gc"));
    assert!(
        load_chain(|path| format!("x{}", path.display())).contains("at most 32 other programs")
    );
}
