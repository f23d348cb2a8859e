//! Size limits, and the sharing of subexpressions.

use itertools::Itertools;

use crate::{assert_rejected, get_closure_predicate, ground_spec};

#[test]
fn rejects_specs_that_exceed_a_limit() {
    for (process_body, expected_message) in [
        ("public y: 0..4000000000", "more than 2147483648 values"),
        ("channel c[j in nbrs]: fifo(1025) of bool", "1 to 1024 messages"),
        ("channel c[j in nbrs]: fifo(0) of bool", "1 to 1024 messages"),
        ("public y[k in 0..1000000000000]: bool", "too large to unroll"),
        ("action a: forall k in 0..9223372036854775807: x != k -> { skip }", "too large to unroll"),
        ("action a: x * 4611686018427387904 > 0 -> { skip }", "64 bits"),
        ("action a: true -> { for k in 1..2000 { x := (x * 3 + k) mod 7 } }", "operations deep"),
        (
            "action a: true -> { for k in 1..20 { choose v in 0..1 { skip } } }",
            "more than 65536 ways",
        ),
    ] {
        assert_rejected(
            &format!("process i {{ public x: 0..6 {process_body} }}"),
            "path:2",
            expected_message,
        );
    }
}

#[test]
fn defs_that_each_use_the_last_twice_stay_small() {
    let chain = |name: &str, step: &str| {
        (1..=40)
            .map(|k| format!("def {name}{k} = {}", step.replace('#', &format!("{name}{}", k - 1))))
            .join("\n")
    };
    let spec = format!(
        "process i {{ public x: 0..6 }}
         def p0 = 6 div 1.x > 1  def f0 = next p0
         {} {}
         property p: closed p40  property f: from true: f40",
        chain("p", "# and #"),
        chain("f", "# until #"),
    );
    assert!(get_closure_predicate(&ground_spec(&spec, "path:1"), "p").error_conditions.len() < 100);
}

#[test]
fn a_large_ring_is_within_the_limits() {
    let spec = "process i { public p: procs  public d: 0..diameter
        action a: p in nbrs and p.d < d and dist(i, 7) > 0 -> { d := p.d } }
        property p: closed (count u in procs: enabled(u)) == 0";
    assert_eq!(ground_spec(spec, "ring:5000").model.actions.len(), 5000);
}
