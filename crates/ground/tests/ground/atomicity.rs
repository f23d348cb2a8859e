//! The access rules, applied to each action instance.

use crate::{assert_rejected, format_successors, ground_spec};

fn format_spec(atomicity: &str, action: &str) -> String {
    format!(
        "atomicity {atomicity}
         process i {{
             public x: bool  private h: bool  private p: nbrs  channel c[j in nbrs]: fifo(1) of bool
             def hidden = h  def unused(a) = true
             {action}
         }}"
    )
}

#[test]
fn rejects_atomicity_violations() {
    for (atomicity, action, expected_message) in [
        (
            "high",
            "action a[j in nbrs]: true -> { j.x := true }",
            "writes another process's variable",
        ),
        ("high", "action a: left.x -> { skip }", "not a neighbour"),
        ("high", "action a[j in nbrs]: j.hidden -> { skip }", "private variable"),
        (
            "high",
            "action a: h -> { skip } action b[j in nbrs]: enabled(j.a) -> { skip }",
            "private variable",
        ),
        (
            "high",
            "action a[j in nbrs]: exists k in j.nbrs: empty(j.c[k]) -> { skip }",
            "leads to another process",
        ),
        (
            "high",
            "action a[j in nbrs]: true -> { send true to j.c[i] }",
            "writes another process's variable",
        ),
        ("low", "action a: exists j in nbrs: j.x -> { h := true }", "more than one neighbour"),
        ("low", "action a: p.x -> { h := true }", "more than one neighbour"),
        ("low", "action a[j in nbrs]: true -> { x := j.x }", "writes a public variable"),
    ] {
        assert_rejected(&format_spec(atomicity, action), "path:3", expected_message);
        ground_spec(&format_spec("none", action), "path:3");
    }
}

#[test]
fn ignores_accesses_in_dead_code() {
    for (atomicity, action) in [
        ("high", "action a: i > 1 and left.x -> { x := true }"),
        ("high", "action a[j in nbrs]: unused(j.h) -> { skip }"),
        ("low", "action a[j in nbrs]: true -> { if j > i { h := j.x } else { x := h } }"),
        (
            "low",
            "action a[j in nbrs]: not empty(j.c[i]) -> { receive m from j.c[i]; send m to c[j] }",
        ),
    ] {
        ground_spec(&format_spec(atomicity, action), "path:3");
    }
}

#[test]
fn violation_through_a_pointer_is_a_runtime_error() {
    let spec = "process i if i == 1 { public p: 1..3  action a: p.x -> { p.x := false } }
                process i { public x: bool }";
    let model = ground_spec(spec, "path:3").model;
    assert_eq!(format_successors(&model, "1 true true true"), "1 false true true");
    assert_eq!(format_successors(&model, "2 true false true"), "");
    assert_eq!(
        format_successors(&model, "2 true true true"),
        "process 1 writes another process's variable: `2.x`"
    );
    assert_eq!(
        format_successors(&model, "3 true true false"),
        "process 1 uses a process that is not its neighbour"
    );
}
