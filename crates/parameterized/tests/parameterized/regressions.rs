//! Specs whose claim holds on two processes and fails on a larger graph, one for each cause.

use crate::LoadedSpec;

#[track_caller]
fn assert_outcome(header: &str, process_body: &str, claim: &str, expected: &str) {
    let spec =
        format!("{header} process i {{ public x: bool {process_body} }} property p: {claim}");
    let loaded = LoadedSpec::new(&spec);
    assert_eq!(loaded.prove_all(), [expected == "holds"], "{spec}");
    let outcome = loaded.describe_outcome();
    assert!(outcome.contains(expected), "{spec}\n{outcome}");
}

const FAILS_ON_LARGER_GRAPH: &str = "fails on 1-2,";
const ALL_FALSE_IS_CLOSED: &str = "closed forall u in procs: not u.x";
const STABILIZES_TO_ALL_TRUE: &str = "stabilizes to forall u in procs: u.x";

#[test]
fn refutes_claims_that_a_second_neighbour_breaks() {
    let two = "action a[j in nbrs, k in nbrs]: j != k -> { x := true }";
    assert_outcome("", two, ALL_FALSE_IS_CLOSED, FAILS_ON_LARGER_GRAPH);
    assert_outcome(
        "",
        "action a: degree > 1 -> { x := true }",
        ALL_FALSE_IS_CLOSED,
        FAILS_ON_LARGER_GRAPH,
    );
    assert_outcome(
        "",
        "action a: true -> { x := true; for j in nbrs { x := not x } }",
        ALL_FALSE_IS_CLOSED,
        FAILS_ON_LARGER_GRAPH,
    );
    let pick = "action a[j in nbrs]: true -> { choose k in nbrs if k != j { x := true } }";
    assert_outcome("", pick, ALL_FALSE_IS_CLOSED, FAILS_ON_LARGER_GRAPH);
    let between =
        "action a: (exists j in nbrs: j < i) and (exists j in nbrs: j > i) -> { x := true }";
    assert_outcome("", between, ALL_FALSE_IS_CLOSED, "fails on 1-2,2-3");
}

#[test]
fn each_binder_value_has_its_own_unknowns() {
    let process_body =
        "input c: 0..2 action a: forall m in 0..2: exists j in nbrs: j.c == m -> { x := true }";
    assert_outcome("", process_body, ALL_FALSE_IS_CLOSED, "fails on 1-2,1-3,1-4");
}

#[test]
fn off_link_write_invalidates_cached_reads() {
    let process_body = "private e[j in nbrs]: bool
        action a[j in nbrs, k in nbrs]: j != k and not e[k] -> { for m in nbrs { e[m] := m != j }; x := e[k] and not e[j] and degree > 2 }";
    assert_outcome("", process_body, ALL_FALSE_IS_CLOSED, "fails on 1-2,1-3,1-4");
}

#[test]
fn guard_that_another_link_can_disable_has_no_fairness() {
    assert_outcome(
        "",
        "action a: (count j in nbrs: true) == 1 -> { x := true }",
        STABILIZES_TO_ALL_TRUE,
        FAILS_ON_LARGER_GRAPH,
    );
}

#[test]
fn unfair_daemon_can_starve_the_link() {
    let process_body = "action a: not x -> { x := true } action spin: x and degree > 1 -> { skip }";
    assert_outcome("fairness none", process_body, STABILIZES_TO_ALL_TRUE, FAILS_ON_LARGER_GRAPH);
    assert_outcome("fairness weak", process_body, STABILIZES_TO_ALL_TRUE, "holds");
}

#[test]
fn per_process_fairness_can_be_satisfied_on_another_link() {
    let process_body = "private e[j in nbrs]: bool action a[j in nbrs]: true -> { e[j] := true }";
    let claim = "stabilizes to forall (u, v) in links: u.e[v]";
    assert_outcome("fairness weak per process", process_body, claim, FAILS_ON_LARGER_GRAPH);
    assert_outcome("fairness weak", process_body, claim, "holds");
}

#[test]
fn strong_fairness_is_weakened_for_an_inexact_guard() {
    let process_body = |extra_disjunct: &str| {
        format!(
            "private lamp: bool action blink: true -> {{ lamp := not lamp }}
             strong action a: lamp {extra_disjunct} -> {{ if lamp {{ x := true }} }}"
        )
    };
    assert_outcome(
        "",
        &process_body("or degree > 1"),
        STABILIZES_TO_ALL_TRUE,
        FAILS_ON_LARGER_GRAPH,
    );
    assert_outcome("", &process_body(""), STABILIZES_TO_ALL_TRUE, "holds");
}

#[test]
fn predicate_that_reads_other_links_is_under_approximated() {
    let process_body = "input w: bool action a: w -> { x := true }";
    assert_outcome(
        "",
        process_body,
        "from true: always forall u in procs: u.degree == 1",
        FAILS_ON_LARGER_GRAPH,
    );
    let odd = "closed forall (u, v) in links: not (u.x and v.x) or u.degree == 1";
    assert_outcome("", process_body, odd, FAILS_ON_LARGER_GRAPH);
}

#[test]
fn refutes_a_claim_that_fails_only_on_a_cycle() {
    // A message is forwarded and never returned, so on a tree it ends at a leaf.
    let process_body = "public out[j in nbrs], seen[j in nbrs]: bool
        action pass[j in nbrs]: seen[j] != j.out[i] -> {
            seen[j] := j.out[i];
            choose k in nbrs if k != j { out[k] := not out[k] }
        }";
    let claim = "stabilizes to forall (u, v) in links: u.seen[v] == v.out[u]";
    assert_outcome("", process_body, claim, "fails on 1-2,1-3,2-3");
}

#[test]
fn reports_a_runtime_error_that_needs_a_second_neighbour() {
    let process_body = "public c: 0..1 action a: true -> { c := 0; for j in nbrs { c := c + 1 } }";
    assert_outcome(
        "",
        process_body,
        "closed true",
        "error: `1.c` is assigned a value outside 0..1; it happens on the graph star:3",
    );
    let missing = "private y[j in nbrs if j > i]: bool action a[j in nbrs, k in nbrs]: j != k and y[k] -> { skip }";
    assert_outcome("", missing, "closed true", "has no `y[");
}

#[test]
fn claim_that_fails_only_on_large_graphs_is_unknown() {
    assert_outcome(
        "",
        "action a: degree > 7 -> { x := true }",
        ALL_FALSE_IS_CLOSED,
        "but holds on the small graphs tried",
    );
}

#[test]
fn rejects_a_divisor_that_depends_on_the_degree() {
    for divisor in ["degree", "(degree + 1)", "max(degree, 1)"] {
        let process_body = format!("action a: true -> {{ x := 2 mod {divisor} == 2 }}");
        assert_outcome("", &process_body, ALL_FALSE_IS_CLOSED, "can grow with the degree");
    }
}

#[test]
fn loop_iteration_does_not_reuse_a_read_of_the_bound() {
    let claim = "closed forall (u, v) in links: not u.x => u.c[v] == 0";
    for command in [
        "for k in 1..2 * c[j] { x := c[j] == 1; c[j] := 0 }",
        "for k in {c[j], 2 * c[j], 3 * c[j]} if k > 0 { x := c[j] == 1; c[j] := 0 }",
        "for k in 1..2 * c[j] { x := false; if c[j] == 1 { x := true; choose m in 0..0 { c[j] := m } } }",
        "if c[j] == 1 { for k in 1..2 { x := c[j] == 1; c[j] := 0 } }",
    ] {
        let process_body =
            format!("public c[j in nbrs]: 0..1 action a[j in nbrs]: true -> {{ {command} }}");
        assert_outcome("", &process_body, claim, FAILS_ON_LARGER_GRAPH);
    }
}

#[test]
fn loop_filter_does_not_reuse_a_read_of_the_bound() {
    let process_body = "public c[j in nbrs]: 0..1
        action a[j in nbrs]: true -> { for k in 1..2 * c[j] if k + c[j] == 2 { x := k == 1; c[j] := 0 } }";
    assert_outcome(
        "",
        process_body,
        "closed forall (u, v) in links: not u.x => u.c[v] == 0",
        FAILS_ON_LARGER_GRAPH,
    );
}

#[test]
fn loop_shares_a_read_that_no_iteration_writes() {
    let process_body =
        "public c: 0..1 action a[j in nbrs]: true -> { for k in 1..j.c { x := j.c == 0 } }";
    assert_outcome("", process_body, ALL_FALSE_IS_CLOSED, "holds");
}

#[test]
fn removal_from_a_neighbours_queue_is_a_write() {
    let claim = "closed forall (u, v) in links: not empty(v.q) or u.took[v]";
    for visibility in ["public", "private", "channel"] {
        for removal in ["remove head(j.q)", "receive m from j.q", "remove j.q[1..1]"] {
            let process_body = format!(
                "{visibility} q: fifo(1) of bool private took[j in nbrs]: bool
                 action a[j in nbrs]: not empty(j.q) -> {{ {removal}; took[j] := true }}"
            );
            assert_outcome("atomicity none", &process_body, claim, FAILS_ON_LARGER_GRAPH);
        }
    }
}

#[test]
fn rejects_atomicity_violations_that_need_a_second_neighbour() {
    let process_body = "public q[j in nbrs]: fifo(1) of bool
        action a[j in nbrs]: degree > 1 and not empty(j.q[i]) -> { remove head(j.q[i]) }";
    assert_outcome("atomicity none", process_body, ALL_FALSE_IS_CLOSED, "holds");
    assert_outcome(
        "atomicity high",
        process_body,
        ALL_FALSE_IS_CLOSED,
        "may break the spec's atomicity",
    );
    let process_body = |min_degree: u32| {
        format!(
            "public q: fifo(1) of bool action a[j in nbrs]: degree >= {min_degree} and j.x and not empty(q) -> {{ remove head(q) }}"
        )
    };
    assert_outcome("atomicity high", &process_body(2), ALL_FALSE_IS_CLOSED, "holds");
    assert_outcome(
        "atomicity low",
        &process_body(9),
        ALL_FALSE_IS_CLOSED,
        "may break the spec's atomicity",
    );
}

#[test]
fn assumption_reads_only_inputs_at_every_degree() {
    let process_body = |visibility: &str| {
        format!(
            "{visibility} w: bool }} assume forall (u, v) in links: forall k in u.nbrs if k != v: u.degree < 9 or k.w process i {{"
        )
    };
    assert_outcome("", &process_body("input"), ALL_FALSE_IS_CLOSED, "holds");
    assert_outcome("", &process_body("public"), ALL_FALSE_IS_CLOSED, "is not an input");
}

#[test]
fn reports_a_start_set_that_is_empty_on_some_graph() {
    const COLOURED: &str = "closed forall (u, v) in links: u.c != v.c";
    let error = |graph: &str| format!("error: there is no start state; it happens on {graph}");
    let increasing = "from forall u in procs: exists v in u.nbrs: v.c > u.c: always true";
    assert_outcome("", "public c: 0..3", increasing, &error("the graph path:2"));
    assert_outcome("", "public c: 0..1", COLOURED, &error("the graph ring:3"));
    assert_outcome("", "public c: 0..2", COLOURED, &error("the graph complete:4"));
    assert_outcome("", "public c: 0..7", COLOURED, &error("every complete graph with enough"));
    let assumed = "input c: 0..7 } assume forall (u, v) in links: u.c != v.c process i {";
    assert_outcome("", assumed, ALL_FALSE_IS_CLOSED, &error("every complete graph with enough"));
    assert_outcome(
        "",
        "",
        "from forall u in procs: u.degree < 9: always true",
        "may have no start state",
    );
}

#[test]
fn proves_a_start_set_that_excludes_the_zero_state() {
    assert_outcome(
        "",
        "public c[m in 0..1]: 0..2",
        "closed forall u in procs: u.c[0] < u.c[1]",
        "holds",
    );
    assert_outcome(
        "",
        "public e[j in nbrs]: bool",
        "closed forall (u, v) in links: u.e[v] != v.e[u]",
        "holds",
    );
}

#[test]
fn decides_a_start_set_that_reads_other_links() {
    let from = |body: &str| {
        format!("from forall (u, v) in links: forall k in u.nbrs: {body}: always true")
    };
    let process_body = "public e[j in nbrs], y[j in nbrs if j > i], q[m in 0..1]: bool";
    for body in
        ["k.x", "k.q[1] and not k.q[0]", "u.e[k] != k.e[u]", "u.e[k] == (u < k)", "k > u => u.y[k]"]
    {
        assert_outcome("", process_body, &from(body), "holds");
    }
    assert_outcome(
        "",
        process_body,
        &from("k == v or u.e[k] != u.e[v]"),
        "error: there is no start state",
    );
}
