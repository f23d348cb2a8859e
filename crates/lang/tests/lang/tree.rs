//! The checked tree: precedence, scoping, superposition and standalone expressions.

use stabcheck_lang::tree::{Atomicity, ConstSetting, ExprKind, StmtKind};
use stabcheck_source::Sources;

use crate::{
    EVERY_FORM, assert_rejected, format_without_spans, load_valid_program, render_diagnostics,
};

fn format_formula_tree(text: &str) -> String {
    let variables = "program P global p, q, r: bool global a, b: 0..3 const S = {1}";
    format_without_spans(
        &load_valid_program(&format!("{variables} property it: from true: {text}")).spec.properties
            [0]
        .claim,
    )
}

#[test]
fn operator_precedence_matches_manual() {
    for (text, equivalent, different) in [
        ("p or q and r", "p or (q and r)", "(p or q) and r"),
        ("p => q => r", "p => (q => r)", "(p => q) => r"),
        ("p <=> q => r", "p <=> (q => r)", "(p <=> q) => r"),
        ("p <=> q leadsto r", "(p <=> q) leadsto r", "p <=> (q leadsto r)"),
        ("p leadsto q leadsto r", "p leadsto (q leadsto r)", "(p leadsto q) leadsto r"),
        ("p until q since r", "p until (q since r)", "(p until q) since r"),
        ("p and q unless r", "p and (q unless r)", "(p and q) unless r"),
        ("not p until q", "(not p) until q", "not (p until q)"),
        ("not p == q", "not (p == q)", "(not p) == q"),
        ("always p and q", "(always p) and q", "always (p and q)"),
        ("a - b - 1 == 0", "(a - b) - 1 == 0", "a - (b - 1) == 0"),
        ("-a mod 3 == 0", "(-a) mod 3 == 0", "-(a mod 3) == 0"),
        ("a + b * 2 == 0", "a + (b * 2) == 0", "(a + b) * 2 == 0"),
        ("a in S union S minus S", "a in (S union S) minus S", "a in S union (S minus S)"),
        (
            "a in S minus S intersect S",
            "a in S minus (S intersect S)",
            "a in (S minus S) intersect S",
        ),
        (
            "p and exists k in S: q or r",
            "p and (exists k in S: (q or r))",
            "(p and exists k in S: q) or r",
        ),
        ("if p then q else q or r", "if p then q else (q or r)", "(if p then q else q) or r"),
    ] {
        assert_eq!(format_formula_tree(text), format_formula_tree(equivalent), "{text}");
        assert_ne!(format_formula_tree(text), format_formula_tree(different), "{text}");
    }
}

#[test]
fn contextual_keywords_are_valid_identifiers() {
    for word in stabcheck_lang::CONTEXTUAL.iter().chain(&["n", "zero", "degree", "len", "nil", "i"])
    {
        let spec = load_valid_program(&format!(
            "program P process p {{ public {word}, other: bool
                action {word}: {word} and other -> {{ other := {word} \n {word} := other }} }}
             def {word}(v) = v.{word}
             property {word}: from {word}(1): {word}(2)"
        ))
        .spec;
        assert_eq!(spec.blocks[0].actions[0].body.len(), 2, "{word}");
    }
}

#[test]
fn sorts_constants_by_dependency() {
    let spec = load_valid_program("program P const A = twice def twice = 2 * B const B = n").spec;
    let names: Vec<_> = spec.consts.iter().map(|constant| &*constant.name.text).collect();
    assert_eq!(names, ["B", "A"]);
}

#[test]
fn merges_extension_into_action() {
    let spec = load_valid_program(
        r#"program D extends "base.gc" atomicity low const K = 7
           process p { private y: bool
               extend action copy[k] as fetch: k < p -> { y := k.x }
               drop action ask }
           process p if p == 1 { extend action raise: y -> { y := false } }"#,
    )
    .spec;
    assert_eq!(spec.header.atomicity, Atomicity::Low);
    assert!(spec.properties.is_empty());
    assert!(matches!(spec.consts[..], [ref k] if matches!(k.value.kind, ExprKind::Int(7))));

    let [raise, fetch] = &spec.blocks[0].actions[..] else { panic!("`ask` is dropped") };
    assert_eq!((&*fetch.name.text, &*spec.action_names[fetch.id.0]), ("fetch", "fetch"));
    let ExprKind::And(guards) = &fetch.guard.kind else { panic!("{:?}", fetch.guard) };
    assert!(
        format_without_spans(&guards[1])
            .contains(&format!("Local({:?})", fetch.params[0].local.id))
    );
    assert_eq!(fetch.body.len(), 2);

    // The second block's extension holds only where its condition does.
    assert!(format_without_spans(&raise.guard).contains("Implies"));
    assert!(matches!(raise.body[1].kind, StmtKind::If(..)));
    // In the inherited `def`, the dropped action is never enabled.
    let ExprKind::Or(disjuncts) = &spec.defs[0].body.kind else { panic!("{:?}", spec.defs[0]) };
    assert!(matches!(disjuncts[0].kind, ExprKind::Bool(false)));
}

#[test]
fn a_derived_program_does_not_capture_the_names_of_its_base() {
    let base = "program B const K = 2 process i { public x: 0..K+n }";
    let derived = r#"program D extends "b.gc" const n = 9 process i { public K: bool }"#;
    let read = |_: &std::path::Path| Ok(base.to_owned());
    let loaded =
        stabcheck_lang::load_program(&mut Sources::default(), "d.gc".as_ref(), derived, &read);
    let domain = format_without_spans(&loaded.program.unwrap().spec.blocks[0].variables[0].domain);
    assert!(domain.contains("Const(ConstId(0))") && domain.contains("Builtin(N"), "{domain}");
}

#[test]
fn rejects_recursion_through_enabled() {
    for guard in ["deadlock", "enabled(left)", "init"] {
        let text = format!("program P process i {{ action a: {guard} -> {{}} }} init enabled(1.a)");
        assert_rejected(&text, "depends on itself");
    }
    load_valid_program("program P process i { optional action a: deadlock -> {} }");
}

#[test]
fn maps_abstract_variables_by_name() {
    let spec = load_valid_program(EVERY_FORM).spec;
    let counts = spec.abstractions.iter().map(|abstraction| {
        [abstraction.consts.len(), abstraction.mappings.len(), abstraction.defaults.len()]
    });
    assert_eq!(counts.collect::<Vec<_>>(), [[1, 1, 0], [0, 1, 1]]);
}

#[test]
fn settings_are_checked_against_their_constant() {
    let (program, sources) = (load_valid_program(EVERY_FORM), &mut Sources::default());
    // The spans of the program are those of its first text.
    sources.add_file("test.gc", EVERY_FORM);
    let mut parse_setting = |name, text| {
        program
            .parse_setting(sources, name, text)
            .map_err(|errors| render_diagnostics(&errors, sources))
    };
    assert!(matches!(parse_setting("K", "n * 2"), Ok(ConstSetting::Value(..))));
    assert!(matches!(parse_setting("B", "2..K"), Ok(ConstSetting::Sweep(..))));
    assert!(matches!(parse_setting("R", "[{1}, {}]"), Ok(ConstSetting::Value(..))));
    for (name, text, expected_message) in [
        ("k", "1", "did you mean `K`?"),
        ("K", "true", "expected an integer"),
        ("K", "1.x", "must be constant"),
        ("K", "B", "only the constants before it"),
        ("K", "K + 1", "only the constants before it"),
        ("K", "2..m", "unknown name `m`"),
        ("R", "{1}", "expected a table"),
        ("K", "1 2", "expected an operator"),
    ] {
        let error = parse_setting(name, text).unwrap_err();
        assert!(error.contains(expected_message), "{name}={text}: {error}");
    }
}

#[test]
fn checks_standalone_predicates_in_program_scope() {
    let (program, sources) = (load_valid_program(EVERY_FORM), &mut Sources::default());
    assert!(program.parse_predicate(sources, "--from", "init and Sets and 1.grid[0, red]").is_ok());
    assert!(program.parse_predicate(sources, "--from", "always Sets").is_err());
    assert!(program.parse_condition(sources, "--where", "1 in R[2]").is_ok());
    assert!(program.parse_condition(sources, "--where", "Sets").is_err());
}
