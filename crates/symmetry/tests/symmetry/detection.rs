//! The orders of the groups that are found.

use stabcheck_engine::Budget;
use stabcheck_symmetry::SymmetryDetector;

use crate::ground_spec;

/// Returns the numbers of permutations of processes and of values that preserve the actions and
/// the `init` line of the spec with `body`.
fn find_orders(body: &str, graph: &str) -> [u64; 2] {
    let model = ground_spec(&format!("program Test\natomicity none\n{body}"), graph).model;
    let mut detector = SymmetryDetector::new(model.clone(), Budget::default()).unwrap();
    let group = detector.find_group(&[model.init.expr()]).unwrap();
    [&group.order().process_count, &group.order().value_count]
        .map(|count| count.try_into().unwrap())
}

const MAXIMUM: &str =
    "process i { public x: 0..3 action raise[j in nbrs]: x < j.x -> { x := j.x } }";

#[test]
fn anonymous_processes_have_the_automorphisms_of_the_graph() {
    let graphs = ["complete:6", "star:5", "ring:7", "ring:4", "path:5", "grid:3x3"];
    assert_eq!(
        graphs.map(|graph| find_orders(MAXIMUM, graph)),
        [720, 24, 14, 8, 2, 8].map(|order| [order, 1])
    );
}

#[test]
fn predicates_select_a_subgroup() {
    assert_eq!(find_orders(&format!("{MAXIMUM}\ninit 2.x == 3"), "complete:5"), [24, 1]);
    assert_eq!(find_orders(&format!("{MAXIMUM}\ninit 1.x == 4.x"), "complete:5"), [12, 1]);
    assert_eq!(find_orders(&format!("{MAXIMUM}\ninit 1.x == 3"), "ring:6"), [2, 1]);
}

#[test]
fn oriented_rings_have_rotations_of_processes_or_of_values() {
    let copy = "process i { public x: 0..3 action copy: x < left.x -> { x := left.x } }";
    assert_eq!(["ring:3", "ring:4", "ring:6"].map(|graph| find_orders(copy, graph)[0]), [3, 4, 6]);
    let k_state = "process i {
        public x: 0..6
        action advance: i == 1 and x == left.x -> { x := (x + 1) mod 7 }
        action copy: i != 1 and x != left.x -> { x := left.x }
    }";
    assert_eq!(find_orders(k_state, "ring:5"), [1, 7]);
}

#[test]
fn ids_are_told_from_numbers_with_the_same_range() {
    let body = "message M { Vote(term: 0..3, candidate: procs) }
        process i {
            public term, voted_for: 0..3
            channel out[j in nbrs]: lossy fifo(1) of M
            action start: term < 3 -> {
                term := term + 1; voted_for := i
                for j in nbrs { send Vote(term, i) to out[j] }
            }
            action deliver[j in nbrs]: not empty(j.out[i]) -> {
                receive m from j.out[i]
                if m.term > term { term := m.term; voted_for := m.candidate }
            }
        }
        init zero";
    assert_eq!(find_orders(body, "complete:3"), [6, 1]);
}

#[test]
fn a_process_that_also_runs_the_coordinator_is_permuted_unless_processes_move_together() {
    let body = "process i { public x: 0..2 action vote: x == 0 -> { x := 1 } }
        process i if i == 1 {
            public seen[u in procs]: bool
            action collect[u in procs]: u.x == 1 -> { seen[u] := true }
        }
        init zero";
    assert_eq!(find_orders(body, "complete:4"), [24, 1]);
    assert_eq!(find_orders(&format!("daemon distributed\n{body}"), "complete:4"), [6, 1]);
}

#[test]
fn values_are_permuted_in_indices_and_in_variables() {
    let body = "global proposed[v in 1..3]: bool
        process i {
            public decision: 0..3
            action propose[v in 1..3]: true -> { proposed[v] := true }
            action decide[v in 1..3]: proposed[v] and decision == 0 -> { decision := v }
        }
        init zero";
    assert_eq!(find_orders(body, "complete:4"), [24, 6]);
    assert_eq!(find_orders(body, "complete:3"), [6, 6]);
}

#[test]
fn values_are_told_from_numbers_that_include_their_range() {
    let body = "global sent[b in 0..2, v in 1..2]: bool
        process i {
            public ballot, value: 0..2
            action propose[b in 0..2, v in 1..2]: b >= ballot -> { sent[b, v] := true }
            action accept[b in 0..2, v in 1..2]: sent[b, v] and b >= ballot -> { ballot := b; value := v }
        }
        init zero";
    assert_eq!(find_orders(body, "complete:5"), [120, 2]);
}

#[test]
fn structured_values_are_permuted() {
    let body = "message M { Grant(to: procs) }
        channel network: set of M
        process i {
            public votes: subset of procs
            public view: array [procs] of 0..2
            action grant[j in nbrs]: true -> { send Grant(j) to network; view[j] := 1 }
            action collect[j in nbrs]: Grant(i) in network -> { votes := votes union {j} }
        }
        init zero";
    assert_eq!(find_orders(body, "complete:4"), [24, 1]);
}

#[test]
fn unsatisfiable_disjuncts_need_no_image() {
    let init = "init (forall u in procs: u.x == 0) or (1.x < 2.x and 2.x < 3.x and 3.x < 1.x)
        or (forall u in procs: u.x == 3)";
    assert_eq!(find_orders(&format!("{MAXIMUM}\n{init}"), "complete:4"), [24, 1]);
}

#[test]
fn a_difference_in_one_state_of_many_breaks_the_symmetry() {
    let build_body = |exception: &str| {
        format!(
            "process i {{
                public x: 0..999
                action raise: x < 999 and ({exception} or exists u in procs: u.x != 737) -> {{ x := x + 1 }}
            }}"
        )
    };
    assert_eq!(find_orders(&build_body("false"), "complete:4"), [24, 1]);
    assert_eq!(find_orders(&build_body("i != 2"), "complete:4"), [6, 1]);
}

#[test]
fn modifiers_constraints_and_duplicate_actions_break_the_symmetry() {
    let extras = [
        "process i if i == 1 { optional action reset: true -> { x := 0 } }
         process i if i != 1 { action clear: true -> { x := 0 } }",
        "process i if i == 1 { action again[j in nbrs]: x < j.x -> { x := j.x } }",
        "constraint 1.x + 1.x + 2.x + 3.x + 4.x < 9",
    ];
    for extra in extras {
        assert_eq!(find_orders(&format!("{MAXIMUM}\n{extra}"), "complete:4"), [6, 1], "{extra}");
    }
}
