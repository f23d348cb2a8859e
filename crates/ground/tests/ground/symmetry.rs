//! The detection of specs that are independent of process ids.

use stabcheck_ground::ignores_ids;

use crate::load_program;

fn is_symmetric(process_body: &str, top_level: &str) -> bool {
    let spec = format!(
        "process i {{ public x: 0..n  public p: nbrs or nil  private s[j in nbrs]: 0..n  {process_body} }} {top_level}"
    );
    ignores_ids(&load_program(&spec).0.spec, &[])
}

#[test]
fn comparing_processes_for_equality_is_symmetric() {
    for (process_body, top_level) in [
        (
            "action a: p != nil and p.p != i -> { choose j in nbrs minus {p} { p := j } }",
            "init zero",
        ),
        (
            "action a: true -> { for j in nbrs if s[j] != j.x { s[j] := min(s[j], j.x, degree) } }",
            "",
        ),
        (
            "action a[j in nbrs]: j.x > x -> { skip }",
            "def on(u, v) = enabled(u.a[v]) property q: closed forall (u, v) in links: on(u, v)",
        ),
    ] {
        assert!(is_symmetric(process_body, top_level), "{process_body} {top_level}");
    }
}

#[test]
fn structured_values_and_claims_without_id_constants_are_symmetric() {
    for (process_body, top_level) in [
        (
            "public v: subset of nbrs action a[j in v]: size(v) > 1 -> { v := v minus {j} }",
            "init zero",
        ),
        ("public q: seq(2) of bool action a: empty(q) -> { q := append(q, true) }", ""),
        ("public me: procs = i", "property q: from defaults: always forall u in procs: u.me' == u"),
        (
            "channel c[j in nbrs]: bag(1) of bool action a[j in nbrs, m in j.c[i]]: m -> { remove m from j.c[i] }",
            "",
        ),
        ("", "property q: from true: reachable forall u in procs, v in procs: reaches(u, p, v)"),
        ("", "constraint forall u in procs: u.x < 2 property q: from faults(1, zero): deadlock"),
    ] {
        assert!(is_symmetric(process_body, top_level), "{process_body} {top_level}");
    }
}

#[test]
fn ids_in_structured_values_and_claims_break_symmetry() {
    for (process_body, top_level) in [
        ("action a[j in nbrs]: (x, i) < (j.x, j) -> { skip }", ""),
        ("public q: seq(2) of procs action a: q < [i] -> { skip }", ""),
        ("public v: subset of procs action a: 1 in v -> { skip }", ""),
        ("public v: subset of 1..n action a: true -> { v := v union {i} }", ""),
        ("public v: array [1..n] of bool action a: v[i] -> { skip }", ""),
        ("public v: array [procs] of bool action a: v == [true, false] -> { skip }", ""),
        ("public v[k in procs]: bool action a: true -> { v := [true, false] }", ""),
        ("public v[k in procs]: bool = [true, false]", ""),
        ("public t: bool = i == 1", ""),
        ("public q: nbrs public t: bool = true", "property q: closed defaults"),
        ("public r: R", "type R = record { owner: procs } init zero"),
        (
            "public q: seq(9) of 0..n action a: true -> { for j in nbrs { q := append(q, j.x) } }",
            "",
        ),
        ("proc copy(j) { x := j.x } action a: true -> { for j in nbrs { copy(j) } }", ""),
        ("action a: true -> { assert i > 1 }", ""),
        ("", "atomicity none action a: true -> { 1.x := 0 }"),
        ("", "constraint 1.x < 2"),
        ("", "const Q = {{1, 2}} property q: closed exists q in Q: forall u in q: u.x == 0"),
        ("", "property q: closed forall u in procs: reaches(u, p, 1)"),
        ("", "property q: closed forall u in procs: reaches(u, x, u)"),
        ("", "property q: from true: always 1.x' == 0"),
        ("", "property q: from true: reachable 1.x == 0"),
        ("", "property q: stabilizes weakly to 1.x == 0"),
        ("", "property q: from faults(1, 1.x == 0): deadlock"),
    ] {
        assert!(!is_symmetric(process_body, top_level), "{process_body} {top_level}");
    }
}

#[test]
fn each_use_of_ids_breaks_symmetry() {
    for (process_body, top_level) in [
        ("action a: i == 1 -> { skip }", ""),
        ("action a[j in nbrs if j > i]: true -> { skip }", ""),
        ("action a: true -> { x := i }", ""),
        ("action a: left.x == 0 -> { skip }", ""),
        ("action a: s[x] == 0 -> { skip }", ""),
        ("action a: true -> { p := argmin j in nbrs: j.x }", ""),
        ("action a: true -> { x := max j in nbrs: j }", ""),
        ("action a: true -> { for j in nbrs { x := j.x } }", ""),
        (
            "def total = sum k in nbrs: s[k] action a: total > 0 -> { for j in nbrs { s[j] := total } }",
            "",
        ),
        ("public q: nbrs", "init zero"),
        ("public y: 0..i", ""),
        ("", "property q: closed 1.x == 0"),
        ("", "property q: closed forall k in 1..2: k.x == 0"),
        ("", "const W[u in procs] = 1 property q: closed forall u in procs: u.x == W[u]"),
    ] {
        assert!(!is_symmetric(process_body, top_level), "{process_body} {top_level}");
    }
}
