//! The constructs that are proved, and those that are rejected with their location.

use crate::LoadedSpec;

const COPY_PROTOCOL: &str = "public x: 0..2  private image[j in nbrs]: 0..2
    action copy[j in nbrs]: image[j] != j.x -> { image[j] := j.x }";

#[test]
fn proves_claims_in_the_fragment() {
    for (process_body, claim) in [
        (COPY_PROTOCOL, "stabilizes to forall (u, v) in links: u.image[v] == v.x"),
        (COPY_PROTOCOL, "stabilizes to forall u in procs: forall v in u.nbrs: u.image[v] == v.x"),
        (COPY_PROTOCOL, "stabilizes to not exists u in procs: enabled(u)"),
        (COPY_PROTOCOL, "from true: forall (u, v) in links: v.x == 1 leadsto u.image[v] == 1"),
        (COPY_PROTOCOL, "from zero: always forall u in procs: u.x == 0 => not exists v in u.nbrs: u.image[v] > 0"),
        (
            "public x: bool  action join: (count j in nbrs: j.x) == 0 -> { x := true }",
            "closed not exists (u, v) in links: u.x and v.x",
        ),
        (
            "public x: 0..3  action fall[j in nbrs]: j.x < x -> { x := j.x }",
            "closed forall u in procs: u.x < 2",
        ),
        (
            "public x: 0..3  action mix: true -> { x := (degree + sum j in nbrs: j.x) mod 3 }",
            "stabilizes to forall u in procs: u.x < 3",
        ),
        (
            "public x: 0..3  action low: true -> { x := min(x, min j in nbrs: j.x) }",
            "from true: forall (u, v) in links: u.x == 0 leadsto v.x == 0",
        ),
        (
            "private y[j in nbrs if j > i]: bool
             action all: exists j in nbrs if j > i: y[j] -> { for j in nbrs if j > i { y[j] := false } }",
            "stabilizes to forall (u, v) in links if u < v: not u.y[v]",
        ),
        (
            "public x: 0..2 = 1  private is_lower[j in nbrs]: bool = i < j
             proc keep(v) { assert v < 3; x := v }
             action fall[j in nbrs]: j.x < x -> { keep(j.x) }",
            "from init: always forall (u, v) in links: u.x <= 1 and (u.is_lower[v] <=> u < v)",
        ),
        (
            "public x: 0..1  private wins[j in nbrs]: bool
             action compare[j in nbrs]: true -> { wins[j] := (x, i) < (j.x, j) }",
            "from zero: always forall (u, v) in links: not (u.wins[v] and v.wins[u])",
        ),
        (
            "public x: 0..1 or nil  action clear: x == 0 -> { x := nil }",
            "from forall u in procs: u.x == 1: always forall u in procs: u.x != nil",
        ),
        (
            "private queue: fifo(40) of 0..3 = [2, 3]",
            "from init: always forall u in procs: head(u.queue) == 2",
        ),
        (
            "input x: bool  private image[j in nbrs]: bool  channel c[j in nbrs]: lossy fifo(1) of bool
             action tell[j in nbrs]: true -> { send x to c[j] }
             action hear[j in nbrs]: not empty(j.c[i]) -> { receive m from j.c[i]; image[j] := m }",
            "stabilizes to forall (u, v) in links: u.image[v] == v.x and (empty(v.c[u]) or head(v.c[u]) == v.x)",
        ),
    ] {
        let spec = format!("process i {{ {process_body} }} property p: {claim}");
        assert_eq!(LoadedSpec::new(&spec).describe_outcome(), "holds", "{spec}");
    }
}

#[test]
fn finds_assertion_that_fails_only_at_a_higher_degree() {
    let spec = "process i { action a: true -> { assert degree < 3 } } property p: closed true";
    let outcome = LoadedSpec::new(spec).describe_outcome();
    assert!(outcome.starts_with("error: ") && outcome.contains("assert"), "{outcome}");
}

#[test]
fn rejects_constructs_outside_the_fragment() {
    const TRIVIAL_CLAIM: &str = "closed true";
    for (header, process_body, claim, reason) in [
        ("daemon distributed", "", TRIVIAL_CLAIM, "for the central daemon"),
        ("atomicity none global g: bool", "", TRIVIAL_CLAIM, "`g` (t.gc:1) is a global"),
        ("const K = n", "", TRIVIAL_CLAIM, "`n` (t.gc:1) depends on the whole graph"),
        ("", "action a: left.x -> { skip }", TRIVIAL_CLAIM, "`left` (t.gc:2) uses an id"),
        ("", "action a: i == 1 -> { skip }", TRIVIAL_CLAIM, "`i == 1` (t.gc:2) uses an id"),
        ("", "} process i if i == 3 {", TRIVIAL_CLAIM, "`i` (t.gc:2) makes processes differ"),
        ("", "public p: nbrs", TRIVIAL_CLAIM, "`nbrs` (t.gc:2)"),
        ("", "public c: 0..degree", TRIVIAL_CLAIM, "`degree` (t.gc:2)"),
        ("", "public m[j in nbrs, k in nbrs]: bool", TRIVIAL_CLAIM, "two links at once"),
        ("", "public m[j in nbrs if degree > 4]: bool", TRIVIAL_CLAIM, "depend on the others"),
        (
            "",
            "public c: 0..9 action a: true -> { c := count j in nbrs: j.x }",
            TRIVIAL_CLAIM,
            "grow with the degree",
        ),
        (
            "",
            "action a[j in nbrs]: exists k in j.nbrs: k.x -> { skip }",
            TRIVIAL_CLAIM,
            "neighbours of a neighbour",
        ),
        (
            "",
            "private h: bool action a[j in nbrs]: degree > 9 and j.h -> { skip }",
            TRIVIAL_CLAIM,
            "atomicity",
        ),
        (
            "atomicity low",
            "action a: exists j in nbrs: j.x -> { skip }",
            TRIVIAL_CLAIM,
            "atomicity",
        ),
        (
            "atomicity none",
            "action a[j in nbrs]: x -> { j.x := true }",
            TRIVIAL_CLAIM,
            "another process's variable",
        ),
        ("action a: true -> {}", "", TRIVIAL_CLAIM, "`a` (t.gc:1) is an action of no process"),
        ("constraint true", "", TRIVIAL_CLAIM, "is a `constraint`"),
        ("fairness global", "", TRIVIAL_CLAIM, "`fairness global`"),
        ("type R = record { a: bool }", "", TRIVIAL_CLAIM, "`R` (t.gc:1) is a record type"),
        ("", "public s: subset of 0..1", TRIVIAL_CLAIM, "structured type (`subset of`)"),
        ("", "public s: seq(1) of bool", TRIVIAL_CLAIM, "structured type (`seq`)"),
        ("", "channel c[j in nbrs]: bag(1) of bool", TRIVIAL_CLAIM, "structured type (`bag`)"),
        ("", "action a[j in in_nbrs]: x -> {}", TRIVIAL_CLAIM, "direction of the edges"),
        ("", "public v[k in 0..1]: bool action a: v == v -> {}", TRIVIAL_CLAIM, "whole array"),
        ("", "public c: fifo(1) of bool action a: x in c -> {}", TRIVIAL_CLAIM, "whole channel"),
        ("", "public c: fifo(1) of bool action a[m in c]: m -> {}", TRIVIAL_CLAIM, "each message"),
        ("", "public y: bool = i == 1", "from init: true", "`i == 1` (t.gc:2) uses an id"),
        ("", "public y: bool = degree > 1", "from init: true", "depends on other links"),
        ("", "", "from true: always forall u in procs: u.x' == u.x", "is a primed value"),
        ("", "", "from faults(1, true): true", "`faults(1, true)` (t.gc:3)"),
        ("", "", "from true: reachable true", "a claim on the whole graph"),
        ("", "", "stabilizes weakly to true", "a claim on the whole graph"),
        ("", "", "closed 1.x", "`1` (t.gc:3) names a process"),
        ("", "", "closed exists u in procs: u.x", "`procs` (t.gc:3) ranges over the whole graph"),
        ("", "", "closed (forall u in procs: u.x) or forall u in procs: not u.x", "ranges over"),
        ("", "", "from true: eventually forall u in procs: u.x", "ranges over"),
        ("", "", "from true: not zero", "`zero` (t.gc:3)"),
        ("", "", "stabilizes to true within 3 steps", "a claim on the whole graph"),
        ("", "", "stabilizes silently to true", "a claim on the whole graph"),
    ] {
        let spec =
            format!("{header}\nprocess i {{ public x: bool {process_body} }}\nproperty p: {claim}");
        let outcome = LoadedSpec::new(&spec).describe_outcome();
        assert!(outcome.contains(reason), "{spec}\n{outcome}");
    }
}
