//! The expansion of calls, and the other forms that the type checker desugars.

use crate::{load_valid_program, print_on_one_line};

#[track_caller]
fn assert_expands_to(declarations: &str, expected: &str) {
    let text = print_on_one_line(&load_valid_program(&format!("program P {declarations}")).spec);
    assert!(text.contains(expected), "no `{expected}` in `{text}`");
}

#[test]
fn arguments_are_evaluated_once_in_the_scope_of_the_caller() {
    assert_expands_to(
        "process i { public x, y: 0..3  proc store(a, b) { x := a; y := b }
             action swap: true -> { let a = x  store(y, a) } }",
        "let a = x let a_2 = y let b = a x := a_2 y := b",
    );
}

#[test]
fn body_does_not_see_the_names_of_the_caller() {
    assert_expands_to(
        "const k = 1  proc outer { inner }  proc inner { total := k }  global total: 0..3
         action a[k in 2..3]: true -> { outer() }",
        "action a[k_2 in 2..3]: true -> { total := k }",
    );
}

#[test]
fn each_call_has_its_own_types() {
    assert_expands_to(
        "proc check(items) { assert empty(items) }  action a: true -> { check({1}); check([1]) }",
        "assert size(items) == 0 let items_2 = [1] assert len(items_2) == 0",
    );
}

#[test]
fn call_from_another_block_selects_the_declaration_of_the_process() {
    assert_expands_to(
        "process i { public x: 0..2  action a: true -> { reset } }
         process p if p == 1 { proc reset { x := p } }
         process p if p != 1 { proc reset { x := 2 } }",
        "assert (if i == 1 then 1 else 0) + (if i != 1 then 1 else 0) == 1 \
         if i == 1 { x := i } if i != 1 { x := 2 }",
    );
}

#[test]
fn filter_of_a_message_parameter_moves_to_the_guard_where_it_reads_the_state() {
    assert_expands_to(
        "channel net: set of 0..3  global x: 0..3
         action a[m in net if m > 0 and x > 0 and m != 2]: x < 3 -> { x := m }",
        "action a[m in net if m > 0]: x > 0 and m != 2 and x < 3 ->",
    );
}

#[test]
fn initial_value_implies_init_defaults() {
    assert_expands_to("global x: 0..3 = 1", "init defaults");
    assert_expands_to("global x: 0..3 = 1  init x > 0", "= 1 init x > 0");
}
