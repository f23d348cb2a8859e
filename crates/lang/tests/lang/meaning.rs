//! The description of a property depends on its meaning, and on nothing else.

use itertools::Itertools;
use stabcheck_lang::meaning::describe_property;

use crate::load_valid_program;

const SPEC: &str = "
program P
knowledge recall
const K = n + 1
const Unused = 7
global turn: 1..2
process i {
    public x: 0..K
    public mode: enum { idle, busy }
    input id: 0..3
    observes j.x for j in nbrs
    action step: x < K -> { x := x + 1 }
}
process i if i == 1 { def ok = x == 0 }
process i if i != 1 { def ok = forall j in nbrs: j.x <= x }
def near(a, b) = abs(a - b) <= 1
def Legal = (forall u in procs: u.ok) and (forall (u, v) in links: near(u.x, v.x))
assume 1.id > 0
init zero
abstraction H {
    program Lamp
    process i {
        public on: bool
        def off = not on
        action light: off -> { on := true }
    }
} mapping { u.on = u.x == K for u in procs }
property converges: stabilizes silently to Legal and turn == 1 within K rounds
property learns: from init: always (1.mode == busy => eventually knows(2, 1.x > 0))
property simulates: from true: refines H steps
";

fn describe_all(text: &str) -> Vec<String> {
    let spec = load_valid_program(text).spec;
    (0..spec.properties.len()).map(|index| describe_property(&spec, index)).collect()
}

/// The indices of the properties of [`SPEC`] whose description changes if `old` becomes `new`.
fn find_changed_properties(old: &str, new: &str) -> Vec<usize> {
    assert!(SPEC.contains(old), "{old}");
    let pairs = describe_all(SPEC).into_iter().zip(describe_all(&SPEC.replace(old, new)));
    pairs.positions(|(before, after)| before != after).collect()
}

/// Users' baselines store this text: it must not change.
#[test]
fn description_text_is_stable() {
    assert_eq!(describe_all(SPEC).join("\n\n") + "\n", include_str!("meaning.txt"));
}

#[test]
fn description_ignores_spelling_and_actions() {
    for (old, new) in [
        ("Legal", "Good"),
        ("ok", "fine"),
        ("off", "dark"),
        ("forall u in procs: u.ok", "∀ w ∈ procs: // a comment\n ((w.ok))"),
        ("near(u.x, v.x)", "abs(u.x - v.x) ≤ 1"),
        (
            "Legal and turn == 1",
            "(forall u in procs: u.ok) and ((forall (u, v) in links: near(u.x, v.x)) and turn == 1)",
        ),
        ("process i if i == 1", "process p if p == 1"),
        ("Unused = 7", "Unused = 8"),
        ("x := x + 1", "x := K"),
        ("input id", "private extra: bool\n input id"),
    ] {
        assert_eq!(find_changed_properties(old, new), [0usize; 0], "{old} -> {new}");
    }
}

#[test]
fn description_changes_with_each_dependency() {
    for (old, new, expected) in [
        ("<= 1", "<= 2", &[0][..]),
        ("x == 0", "true", &[0]),
        ("if i != 1", "if i > 2", &[0]),
        ("near(u.x, v.x)", "near(u.x, u.x)", &[0]),
        ("K rounds", "K steps", &[0]),
        ("silently ", "", &[0]),
        ("n + 1", "n", &[0, 2]),
        ("1.id > 0", "1.id > 1", &[0, 1, 2]),
        ("init zero", "init zero and turn == 1", &[1]),
        ("idle, busy", "busy, idle", &[1]),
        ("observes j.x", "observes j.x, j.mode", &[1]),
        ("recall", "clocked", &[1]),
        ("u.x == K", "false", &[2]),
        ("not on", "true", &[2]),
        ("program Lamp", "program Lamp fairness none", &[2]),
        ("H steps", "H fairness", &[2]),
    ] {
        assert_eq!(find_changed_properties(old, new), expected, "{old} -> {new}");
    }
}

#[test]
fn description_includes_constraints_and_initial_values() {
    let text = "program P const K = 2  const L = 1
        process i { public x: 0..3 = L  input id: 0..1 = 0  public s: subset of procs }
        constraint 1.x < K
        property from_init: from init: always 1.x' > 0
        property closure: closed true";
    for (old, new, expected) in [
        ("K = 2", "K = 3", &[0, 1][..]),
        ("constraint 1.x < K", "", &[0, 1]),
        ("L = 1", "L = 2", &[0]),
        ("0..1 = 0", "0..1", &[0]),
        ("of procs", "of procs = {i}", &[0]),
        ("x'", "x", &[0]),
        ("public s", "public t: seq(2) of bool  public s", &[]),
    ] {
        let pairs = describe_all(text).into_iter().zip(describe_all(&text.replace(old, new)));
        let changed = pairs.positions(|(before, after)| before != after).collect_vec();
        assert_eq!(changed, expected, "{old} -> {new}");
    }
}

#[test]
fn description_distinguishes_variables_from_built_in_names() {
    let describe = |name| {
        describe_all(&format!(
            "program P process i {{ public {name}: 1..2 }} property p: closed 1.left == 2"
        ))
    };
    assert_ne!(describe("left"), describe("other"));
}

#[test]
fn description_includes_defs_that_map_abstract_variables() {
    let describe = |value| {
        describe_all(&format!(
            "program P process i {{ public x: bool  def on = {value} }}
             abstraction H {{ program H process i {{ public on: bool }} }}
             property p: from true: refines H steps"
        ))
    };
    assert_ne!(describe("x"), describe("false"));
}

#[test]
fn description_is_linear_in_doubling_defs() {
    for (first, step, claim) in [
        ("def f0 = 1.x == 0", "def fK = fJ and fJ", "f60"),
        ("def f0(a) = 1.x == 0 + a", "def fK(a) = fJ(a + a) or fJ(a - a)", "f60(1)"),
        ("process i { def f0 = x == 0 }", "process i { def fK = fJ and left.fJ }", "1.f60"),
        (
            "process i { def f0 = if x == 0 then 1 else 2 }",
            "process i { def fK = fJ.fJ }",
            "1.f60 == 1",
        ),
    ] {
        let make_step =
            |k: u32| step.replace('K', &k.to_string()).replace('J', &(k - 1).to_string());
        let steps = (1..=60).map(make_step).join("\n");
        let text = format!(
            "program P process i {{ public x: 0..1 }} {first} {steps} property p: closed {claim}"
        );
        let description = describe_all(&text);
        assert!(description[0].len() < 5000, "{}", description[0]);
        assert_ne!(description, describe_all(&text.replace("x == 0", "x == 1")));
        assert_eq!(description, describe_all(&text.replace("f0", "base")));
    }
}
