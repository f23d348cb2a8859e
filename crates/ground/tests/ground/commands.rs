//! The moves and the runtime errors of commands.

use crate::{assert_rejected, format_successors, ground_spec};

fn ground_single_action(variables: &str, command: &str) -> std::sync::Arc<stabcheck_model::Model> {
    ground_spec(&format!("process i {{ {variables} action a: true -> {{ {command} }} }}"), "path:1")
        .model
}

#[test]
fn statements_see_earlier_writes_on_their_own_branch() {
    let model = ground_single_action(
        "public x, y: 0..3 def twice = 2 * x",
        "let old = x; if x == 0 { x := 1; y := twice } else if y == 0 { y := twice mod 4 }; x := (x + old) mod 4",
    );
    assert_eq!(format_successors(&model, "0 0"), "1 2");
    assert_eq!(format_successors(&model, "3 0"), "2 2");
    assert_eq!(format_successors(&model, "1 3"), "2 3");
    assert_eq!(model.actions[0].moves.len(), 1);
}

#[test]
fn each_choice_is_a_move_with_its_own_lets() {
    let model = ground_single_action(
        "public x, y: 0..3",
        "choose v in 0..2 if v < x { y := v }; let w = y; if w == 1 { choose z in {0, 3} { x := z } }",
    );
    assert_eq!(format_successors(&model, "2 3"), "2 0 | 0 1 | 3 1");
    assert_eq!(format_successors(&model, "0 3"), "0 3");
    assert_eq!(format_successors(&model, "0 1"), "0 1 | 3 1");
}

#[test]
fn loop_ascends_and_its_filter_sees_earlier_iterations() {
    let model = ground_single_action(
        "public x: 0..9 public last: 0..3",
        "for k in 1..3 if x < 3 { x := x + k; last := k }",
    );
    assert_eq!(format_successors(&model, "0 0"), "3 2");
    assert_eq!(format_successors(&model, "2 0"), "3 1");
}

#[test]
fn an_index_may_depend_on_the_state() {
    let model = ground_single_action(
        "public k: 0..2 public s[m in 0..1]: bool",
        "s[k] := not s[k]; k := 0",
    );
    assert_eq!(format_successors(&model, "1 false false"), "0 false true");
    assert_eq!(format_successors(&model, "2 false false"), "process 1 has no `s` with this index");
}

#[test]
fn overwritten_out_of_domain_value_is_a_runtime_error() {
    let model = ground_single_action("public x: 1..3", "x := x + 1; x := 1");
    assert_eq!(format_successors(&model, "2"), "1");
    assert_eq!(format_successors(&model, "3"), "`1.x` is assigned a value outside 1..3");
}

#[test]
fn a_domain_may_have_gaps() {
    let model = ground_single_action("public x: {-1, 0, 4}", "x := x + 1");
    assert_eq!(format_successors(&model, "-1"), "0");
    assert_eq!(format_successors(&model, "0"), "`1.x` is assigned a value outside {-1, 0, 4}");
}

#[test]
fn reads_and_assigns_pointers() {
    let spec = "process i { public p: nbrs or nil  action a: i == 2 and p.p == i -> { p := if p == 1 then 3 else nil } }";
    let model = ground_spec(spec, "path:3").model;
    assert_eq!(format_successors(&model, "2 1 nil"), "2 3 nil");
    assert_eq!(format_successors(&model, "nil 3 2"), "nil nil 2");
    assert_eq!(format_successors(&model, "2 3 nil"), "");
    assert_eq!(format_successors(&model, "2 nil 2"), "this is `nil`, and not a process");
}

#[test]
fn correct_specs_have_no_runtime_errors_or_idle_moves() {
    let spec = "process i {
        public p: nbrs or nil  public d: 0..n-1
        action marry: p == nil and (exists j in nbrs: j.p == i) -> { choose j in nbrs if j.p == i { p := j } }
        action leave: p != nil and p.p != nil and p.p != i -> { p := nil }
        action up: d < n - 1 -> { d := d + 1 }
        action follow: p != nil and p.d < d -> { d := p.d + 1; p := argmin j in nbrs: j.d }
    }";
    let model = ground_spec(spec, "complete:4").model;
    assert!(model.collect_error_conditions().is_empty(), "{:?}", model.collect_error_conditions());
    assert_eq!(model.actions[0].moves.len(), 3);
}

#[test]
fn rejects_declarations_that_are_invalid_on_the_graph() {
    assert_rejected(
        "process i { public x: 1..degree - 1 }",
        "path:3",
        "the domain of `x` is empty",
    );
    assert_rejected("process i { public x: 0..4 div (i - 2) + 9 }", "path:3", "division by zero");
    let roles = "process i if i < 3 { public x: bool } process i if i > 1 { public x: bool }";
    assert_rejected(roles, "path:3", "process 2 has `x` twice");
    assert_rejected("process i { public x: bool } assume 1.x", "path:2", "input");
}

#[test]
fn each_source_type_grounds_to_its_domain_variant() {
    use stabcheck_model::{Domain, Value};
    let variables =
        "public a: {1, 3}  public b: {0, 2}  public c: nbrs or nil  public d[j in nbrs]: bool";
    let model = crate::ground_spec(&format!("process i {{ {variables} }}"), "path:2").model;
    assert_eq!(model.variables[0].domain, Domain::IntSet([1, 3].into()));
    assert_eq!(model.variables[1].domain, Domain::IntSet([0, 2].into()));
    assert_eq!(model.variables[2].domain, Domain::Pointer([2].into()));
    assert_eq!(model.variables[3].indices, [Value::Int(2)]);
}
