//! Compares each kind of expression, in every state, with a reference in Rust.

use stabcheck_model::RuntimeError;

use crate::{assert_rejected, get_closure_predicate, ground_spec, iter_states};

/// `expected` is given `1.x` in `-2..3` and `1.y` in `0..3`, and gives `None` for an error.
#[track_caller]
fn assert_evaluates_to(text: &str, expected: impl Fn(i64, i64) -> Option<i64>) {
    let spec = format!(
        "const T = [5, 7, 2]  const S = [{{1, 2}}, {{}}, {{0, 3}}]  const U = [[1], [2, 3]]
         process i {{ public x: -2..3  public y: 0..3  public out: -20..20 }}
         def x = 1.x  def y = 1.y  def pick(c, a, b) = if c then a else b
         property p: closed ({text}) == 1.out"
    );
    let grounded = ground_spec(&spec, "path:1");
    let predicate = get_closure_predicate(&grounded, "p");
    for state in iter_states(&grounded.model) {
        let [x, y, out] = [(0, -2), (1, 0), (2, -20)].map(|(k, low)| i64::from(state.0[k]) + low);
        let has_no_error =
            RuntimeError::find_first_raised(&predicate.error_conditions, &state).is_none();
        let actual = has_no_error.then(|| predicate.expr().holds_in(&state));
        assert_eq!(actual, expected(x, y).map(|value| value == out), "{text} at {x}, {y}");
    }
}

#[track_caller]
fn assert_truth_value(text: &str, expected: impl Fn(i64, i64) -> bool) {
    assert_evaluates_to(&format!("if {text} then 1 else 0"), |x, y| Some(expected(x, y).into()));
}

#[test]
fn evaluates_arithmetic() {
    let floor = |a: i64, b: i64| (b != 0).then(|| (a as f64 / b as f64).floor() as i64);
    assert_evaluates_to("y div x", |x, y| floor(y, x));
    assert_evaluates_to("(y - 2) mod x", |x, y| floor(y - 2, x).map(|q| y - 2 - x * q));
    assert_evaluates_to("abs(x - y) * -y", |x, y| Some((x - y).abs() * -y));
    assert_evaluates_to("min(x, y, 1) + max(x, y)", |x, y| Some(x.min(y).min(1) + x.max(y)));
}

#[test]
fn quantifiers_with_filters_that_depend_on_the_state() {
    let members = |x: i64, y: i64| (x..=y).filter(move |&k| k != y - 1);
    let over = "k in x..y if k != y - 1";
    assert_evaluates_to(&format!("sum {over}: k"), |x, y| Some(members(x, y).sum()));
    assert_evaluates_to(&format!("count {over}: k > 0"), |x, y| {
        Some(members(x, y).filter(|&k| k > 0).count() as i64)
    });
    assert_evaluates_to(&format!("min {over}: k * k"), |x, y| members(x, y).map(|k| k * k).min());
    assert_evaluates_to(&format!("max {over}: k * k"), |x, y| members(x, y).map(|k| k * k).max());
    assert_evaluates_to(&format!("argmin {over}: k * k"), |x, y| {
        members(x, y).min_by_key(|k| k * k)
    });
    assert_evaluates_to(&format!("argmax {over}: k * k"), |x, y| {
        members(x, y).min_by_key(|k| -k * k)
    });
    assert_truth_value(&format!("forall {over}: k != 0"), |x, y| members(x, y).all(|k| k != 0));
    assert_truth_value(&format!("exists {over}: k == 0"), |x, y| members(x, y).any(|k| k == 0));
}

#[test]
fn evaluates_set_operations() {
    assert_truth_value("x in {y, 3}", |x, y| x == y || x == 3);
    assert_truth_value("2 in ({x, y} minus x..1)", |x, y| x == 2 || y == 2);
    assert_truth_value("{x} subset (0..y intersect {0, 2})", |x, y| x == 0 || x == 2 && y >= 2);
    assert_truth_value("{x, 1} == {k in 0..3 if k == y}", |x, y| x == 1 && y == 1);
    assert_evaluates_to("size({x, y} union {0})", |x, y| {
        Some(1 + i64::from(x != 0) + i64::from(y != 0 && y != x))
    });
    assert_evaluates_to("size(x..y)", |x, y| Some((y - x + 1).max(0)));
}

#[test]
fn evaluates_table_lookups() {
    let to_index = |key: i64| usize::try_from(key - 1).ok();
    assert_evaluates_to("T[x]", |x, _| [5, 7, 2].get(to_index(x)?).copied());
    assert_evaluates_to("sum k in S[y]: k + 1", |_, y| [5, 0, 5].get(to_index(y)?).copied());
    assert_evaluates_to("U[x][y]", |x, y| {
        [&[1][..], &[2, 3]].get(to_index(x)?)?.get(to_index(y)?).copied()
    });
}

#[test]
fn short_circuited_operands_raise_no_error() {
    assert_truth_value("y != 0 and 6 div y == 3", |_, y| y == 2);
    assert_truth_value("y == 0 or 6 div y == 3", |_, y| y == 0 || y == 2);
    assert_evaluates_to("pick(y == 0, 0, 6 div y)", |_, y| Some(6_i64.checked_div(y).unwrap_or(0)));
    assert_evaluates_to("if x > 0 => 6 div y > 2 then 1 else 0", |x, y| {
        if x > 0 { 6_i64.checked_div(y).map(|q| (q > 2).into()) } else { Some(1) }
    });
    assert_evaluates_to("if x > 1 then x.y else 0", |x, _| (x <= 1).then_some(0));
}

#[test]
fn evaluates_graph_builtins() {
    for (graph_spec, diameter) in [
        ("path:1", 0),
        ("path:6", 5),
        ("ring:7", 3),
        ("star:5", 2),
        ("grid:3x4", 5),
        ("complete:4", 1),
        ("random:30+8@1", -1),
    ] {
        let spec = format!(
            "process i {{ public x: bool }}
             def widest = max u in procs: max v in procs: dist(u, v)
             property p: closed diameter == widest and ({diameter} < 0 or diameter == {diameter})
                 and (sum u in procs: u.degree) == (count (u, v) in links: true)
                 and 1.left == n and n.right == 1"
        );
        assert!(
            get_closure_predicate(&ground_spec(&spec, graph_spec), "p").expr().is_true(),
            "{graph_spec}"
        );
    }
    assert_rejected("const D = diameter process i { public x: bool }", "1-2,3-4", "not connected");
    assert_rejected("const D = dist(1, 3) process i { public x: bool }", "1-2,3-4", "no path");
}
