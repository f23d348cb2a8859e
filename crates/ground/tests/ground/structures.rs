//! Compares the operations on structured values with the same operations on Rust's collections, in
//! the packed layouts and in those with one slot for each element.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::iter::repeat_n;
use std::sync::Arc;

use itertools::{Itertools, iproduct};
use stabcheck_model::{Model, RuntimeError, State};

use crate::{assert_rejected, ground_spec};

/// A model of globals and one action.
struct Command {
    text: String,
    model: Arc<Model>,
    errors: Vec<RuntimeError>,
}

impl Command {
    fn new(declarations: &str, command: &str) -> Self {
        let text = format!("{declarations}\naction a: true -> {{ {command} }}");
        let model = ground_spec(&text, "path:1").model;
        Self { text, errors: model.collect_error_conditions(), model }
    }

    /// Returns the distinct values of the first variable after the command, or its runtime error.
    fn run(&self, values: &[&str]) -> Result<BTreeSet<String>, String> {
        let variables = self.model.iter_declared_variables();
        let parse = |(variable, text): (stabcheck_model::DeclaredVariable, &&str)| {
            variable.parse_value(text).unwrap_or_else(|| panic!("`{variable}` cannot be {text}"))
        };
        let state: State = variables.clone().zip_eq(values).flat_map(parse).collect();
        if let Some(error) = RuntimeError::find_first_raised(&self.errors, &state) {
            return Err(error.message.clone());
        }
        let format_successor = |step| {
            let next = self.model.apply_step(&state, &step);
            assert!(self.model.assumption.expr().holds_in(&next), "{}: ill-formed", self.text);
            variables.clone().next().unwrap().read_value(&next).to_string()
        };
        Ok(self.model.enumerate_steps(&state).into_iter().map(format_successor).collect())
    }

    /// An empty `expected` stands for a runtime error.
    #[track_caller]
    fn assert_results(&self, values: &[&str], expected: impl IntoIterator<Item = String>) {
        let actual = self.run(values);
        let expected = BTreeSet::from_iter(expected);
        assert_eq!(
            actual.clone().unwrap_or_default(),
            expected,
            "{} on {values:?}: {actual:?}",
            self.text
        );
        assert_eq!(actual.is_err(), expected.is_empty());
    }
}

fn list_sequences(capacity: usize) -> impl Iterator<Item = Vec<usize>> + Clone {
    (0..=capacity).flat_map(|length| repeat_n(1..=3, length).multi_cartesian_product())
}

fn format_debug(value: impl Debug) -> String {
    format!("{value:?}")
}

fn format_bag(elements: &[usize]) -> String {
    format!("{{{}}}", elements.iter().sorted().format(", "))
}

#[test]
fn sequence_statements_match_vectors() {
    type Reference = fn(&[usize], usize) -> Option<Vec<usize>>;
    let cases: [(&str, Reference); 9] = [
        ("s := append(s, k)", |s, k| (k > 0).then(|| [s, &[k]].concat())),
        ("s := concat(tail(s), s)", |s, _| Some([s.get(1..).unwrap_or_default(), s].concat())),
        ("s := s[1..k]", |s, k| s.get(..k).map(<[_]>::to_vec)),
        ("s := s[k..len(s)]", |s, k| Some(s.get(k.checked_sub(1)?..).unwrap_or_default().to_vec())),
        ("s := [last(s), head(s)]", |s, _| Some(vec![*s.last()?, s[0]])),
        ("s[k] := 2", |s, k| {
            let mut s = s.to_vec();
            *s.get_mut(k.checked_sub(1)?)? = 2;
            Some(s)
        }),
        ("s := if k in s then [] else s", |s, k| {
            Some(if s.contains(&k) { vec![] } else { s.to_vec() })
        }),
        ("let old = s  s := []  for e in old if e != k { s := concat([e], s) }", |s, k| {
            Some(s.iter().rev().copied().filter(|&e| e != k).collect())
        }),
        ("s := [1 + (count e in s: e == k) mod 3]", |s, k| {
            Some(vec![1 + s.iter().filter(|&&e| e == k).count() % 3])
        }),
    ];
    for (element, (command, reference)) in
        iproduct!(["1..3", "1..30", "{1, 2, 3, 70, 75, 80, 90}"], cases)
    {
        let command =
            Command::new(&format!("global s: seq(3) of {element}  global k: 0..3"), command);
        for (s, k) in iproduct!(list_sequences(3), 0..=3) {
            let expected = reference(&s, k).filter(|result| result.len() <= 3);
            command
                .assert_results(&[&format_debug(&s), &k.to_string()], expected.map(format_debug));
        }
    }
}

#[test]
fn sequences_of_different_types_compare_lexicographically() {
    for (a_type, b_type) in
        [("seq(2) of 1..3", "seq(3) of 1..30"), ("seq(2) of 0..30", "seq(3) of 1..3")]
    {
        let declarations =
            format!("global r: array [1..3] of bool  global a: {a_type}  global b: {b_type}");
        let command = Command::new(&declarations, "r := [a < b, a == b, (b, 1) <= (a, 0)]");
        for (a, b) in iproduct!(list_sequences(2), list_sequences(3)) {
            let expected = format!("[1: {}, 2: {}, 3: {}]", a < b, a == b, b < a);
            command.assert_results(
                &["[false, false, false]", &format_debug(&a), &format_debug(&b)],
                [expected],
            );
        }
    }
}

#[test]
fn wide_fifos_match_vectors() {
    type Reference = fn(&[usize], usize) -> Option<Vec<usize>>;
    let cases: [(&str, &str, Reference); 5] = [
        ("", "send k to c", |c, k| (k > 0 && c.len() < 3).then(|| [c, &[k]].concat())),
        ("lossy", "send k to c", |c, k| (k > 0).then(|| [&c[c.len() / 3..], &[k]].concat())),
        ("", "remove c[k]", |c, k| Some([c.get(..k.checked_sub(1)?)?, c.get(k..)?].concat())),
        ("", "remove c[2..k]", |c, k| {
            if k < 2 { Some(c.to_vec()) } else { Some([c.get(..1)?, c.get(k..)?].concat()) }
        }),
        ("", "remove k from c", |c, k| {
            let index = c.iter().position(|&e| e == k)?;
            Some([&c[..index], &c[index + 1..]].concat())
        }),
    ];
    for (element, (modifier, command, reference)) in iproduct!(["1..3", "1..100000"], cases) {
        let command = Command::new(
            &format!("channel c: {modifier} fifo(3) of {element}  global k: 0..3"),
            command,
        );
        for (c, k) in iproduct!(list_sequences(3), 0..=3) {
            command.assert_results(
                &[&format_debug(&c), &k.to_string()],
                reference(&c, k).map(format_debug),
            );
        }
    }
}

#[test]
fn bags_match_multisets() {
    type Reference = fn(&[usize], usize) -> Vec<Vec<usize>>;
    let cases: [(&str, &str, Reference); 3] = [
        ("", "send k to c", |c, k| {
            Vec::from_iter((k > 0 && c.len() < 3).then(|| [c, &[k]].concat()))
        }),
        ("lossy", "send k to c", |c, k| {
            let retained = c.iter().copied().combinations(c.len().min(2));
            retained.filter(|_| k > 0).map(|c| [c, vec![k]].concat()).collect()
        }),
        ("", "remove k from c", |c, k| {
            Vec::from_iter(
                c.iter().position(|&e| e == k).map(|index| [&c[..index], &c[index + 1..]].concat()),
            )
        }),
    ];
    for (element, (modifier, command, reference)) in iproduct!(["1..3", "1..30"], cases) {
        let command = Command::new(
            &format!("channel c: {modifier} bag(3) of {element}  global k: 0..3"),
            command,
        );
        for (c, k) in iproduct!(list_sequences(3), 0..=3) {
            let expected = reference(&c, k).into_iter().map(|c| format_bag(&c));
            command.assert_results(&[&format_bag(&c), &k.to_string()], expected);
        }
    }
}

/// Each row has declarations, a command, the value of each variable, and then the new value of the
/// first variable or a part of the runtime error.
#[test]
fn nested_values_are_converted_and_updated() {
    let types = "type Colour = enum { red, green }
        type Small = record { a: 0..1, b: bool }
        type Wide = record { a: 0..999, b: subset of 1..3 }
        message Short { Ack, Tag(colour: Colour or nil, small: Small) }
        message Long { Stop, Data(x: 0..999, y: 0..999), Token(log: seq(2) of Wide) }
        message Plain { Pair(x: 0..999, y: 0..999), End }";
    let rows: &[(&str, &str, &[&str], &str)] = &[
        (
            "x: seq(2) of Wide, k: 0..3",
            "x[k].b := x[k].b union {k}",
            &["[Wide(7, {1}), Wide(9, {})]", "2"],
            "[Wide(7, {1}), Wide(9, {2})]",
        ),
        (
            "x: seq(2) of Wide, k: 0..3",
            "x[k].a := 1",
            &["[Wide(7, {1})]", "2"],
            "at an index that does not exist",
        ),
        (
            "x: seq(2) of Small, k: 0..3",
            "x[1].a := k",
            &["[Small(0, true)]", "1"],
            "[Small(1, true)]",
        ),
        (
            "x: seq(2) of Small, k: 0..3",
            "x[1].a := k",
            &["[Small(0, true)]", "2"],
            "a value outside 0..1",
        ),
        ("x: Wide or nil", "x.a := 5", &["Wide(1, {2})"], "Wide(5, {2})"),
        ("x: Wide or nil", "x.a := 5", &["nil"], "in a part of `nil`"),
        ("x: 0..999, y: Wide or nil", "x := y.a", &["0", "nil"], "this is `nil`"),
        (
            "x: Small, y: Small or nil",
            "x := y",
            &["Small(0, false)", "Small(1, true)"],
            "Small(1, true)",
        ),
        (
            "x: Small, y: Small or nil",
            "x := y",
            &["Small(0, false)", "nil"],
            "`nil`, which its type lacks",
        ),
        ("x: 0..3 or nil, k: 0..3", "x := if k == 3 then nil else k", &["1", "0"], "0"),
        ("x: 0..3 or nil, k: 0..3", "x := if k == 3 then nil else k", &["1", "3"], "nil"),
        ("x: 0..3 or nil, p: 1..3 or nil", "x := p", &["1", "nil"], "nil"),
        ("p: 1..3 or nil, x: 0..3 or nil", "p := x", &["1", "0"], "a value outside {nil, 1, 2, 3}"),
        (
            "r: bool, x: 0..3 or nil",
            "r := x == 0 or x in {0, 1} or x in 0..1",
            &["true", "nil"],
            "false",
        ),
        ("r: bool, x: bool or nil", "r := x != nil and not x", &["false", "false"], "true"),
        ("x: Colour or nil, r: bool", "x := if r then nil else green", &["red", "false"], "green"),
        (
            "x: Short, y: Small",
            "x := Tag(nil, y)",
            &["Ack", "Small(1, false)"],
            "Tag(nil, Small(1, false))",
        ),
        (
            "x: Short",
            "x.small.b := true",
            &["Tag(red, Small(1, false))"],
            "Tag(red, Small(1, true))",
        ),
        ("x: Short", "x.colour := red", &["Ack"], "which this kind of message lacks"),
        (
            "x: Long",
            "x := if x is Data then Token([Wide(x.y, {3})]) else Stop",
            &["Data(5, 998)"],
            "Token([Wide(998, {3})])",
        ),
        (
            "x: Long",
            "x := if x is Data then Token([Wide(x.y, {3})]) else Stop",
            &["Token([])"],
            "Stop",
        ),
        ("x: Plain", "x := Pair(x.y, x.x + 1)", &["Pair(5, 998)"], "Pair(998, 6)"),
        (
            "x: Plain",
            "x := Pair(x.y, x.x + 1)",
            &["Pair(999, 0)"],
            "the field `y` is given a value outside 0..999",
        ),
        ("x: subset of 1..2, y: subset of 0..3", "x := y", &["{}", "{1, 2}"], "{1, 2}"),
        (
            "x: subset of 1..2, y: subset of 0..3",
            "x := y",
            &["{}", "{1, 3}"],
            "a set with a member outside 1..2",
        ),
        (
            "x: subset of Small, k: 0..1",
            "x := x union {Small(k, k == 0)}",
            &["{Small(0, false)}", "1"],
            "{Small(0, false), Small(1, false)}",
        ),
        (
            "x: subset of subset of 1..2, y: subset of 1..2",
            "x := subsets(y) minus {y}",
            &["{}", "{1, 2}"],
            "{{}, {1}, {2}}",
        ),
        (
            "x: subset of (Colour or nil), y: Colour or nil",
            "x := {y, red}",
            &["{}", "nil"],
            "{nil, red}",
        ),
        (
            "x: 0..9, y: subset of 1..3",
            "x := count q in subsets(y): size(q) == 2",
            &["0", "{1, 2, 3}"],
            "3",
        ),
        ("x: {{1}, {1, 2}}, k: 1..3", "x := x union {k}", &["{1}", "2"], "{1, 2}"),
        (
            "x: {{1}, {1, 2}}, k: 1..3",
            "x := x union {k}",
            &["{1}", "3"],
            "a value outside its type",
        ),
        (
            "x: array [Colour] of 0..3, r: bool",
            "x := if r then [2, 3] else x",
            &["[0, 1]", "true"],
            "[red: 2, green: 3]",
        ),
        (
            "x: array [0..1, Colour] of bool, k: 0..2",
            "x[k][green] := true",
            &["[[false, false], [false, false]]", "1"],
            "[0: [red: false, green: false], 1: [red: false, green: true]]",
        ),
        (
            "x: array [0..1] of bool, y: array [1..2] of bool",
            "x := y",
            &["[true, true]", "[true, true]"],
            "an array whose indices are not 0..1",
        ),
        (
            "x: 1..3, y: array [1..3] of 0..1",
            "x := argmax k in 1..3: (y[k], k)",
            &["1", "[1, 1, 0]"],
            "2",
        ),
        (
            "x: seq(0) of bool",
            "x := append(x, true)",
            &["[]"],
            "a sequence of more than 0 elements",
        ),
    ];
    for &(variables, command, values, expected) in rows {
        let is_name = |part: &str| part.split_once(": ").is_some_and(|(name, _)| name.len() == 1);
        let parts = variables
            .split(", ")
            .map(|part| format!("{} {part}", if is_name(part) { " global" } else { "," }));
        match Command::new(&format!("{types}\n{}", parts.format("")), command).run(values) {
            Ok(results) => {
                assert_eq!(Vec::from_iter(results), [expected], "{command} on {values:?}")
            }
            Err(message) => assert!(
                message.contains(expected) && expected.contains(' '),
                "{command}: {message}"
            ),
        }
    }
}

#[test]
fn writes_only_the_scalars_that_may_change() {
    let spec = "message Msg { Vote(sender: 1..50, value: 0..2) }
        channel net: set of Msg  global votes: subset of 1..50  global value: 0..2
        global log: seq(9) of 1..9
        action vote: true -> { send Vote(7, value) to net }
        action record: true -> { votes := votes union {7} }
        action overwrite: true -> { log[2] := 1 }";
    let model = ground_spec(spec, "path:1").model;
    let format_support = |action: &stabcheck_model::Action| {
        action.compute_support().iter().map(|&id| &model[id]).join(" ")
    };
    assert_eq!(
        model.actions.iter().map(format_support).collect_vec(),
        ["net[Vote(7, 0)] net[Vote(7, 1)] net[Vote(7, 2)] value", "votes[7]", "log[2]"]
    );
}

#[test]
fn rejects_structures_that_exceed_a_limit() {
    for (declarations, expected_message) in [
        ("global x: subset of 0..1000000000000", "more than 65536 possible members"),
        (
            "message M { A(x: 0..999, y: 0..999) }  channel c: set of M",
            "more than 65536 possible members",
        ),
        ("global x: subset of seq(100) of 0..9", "more than 65536 possible members"),
        ("const Q = subsets(1..17)", "more than 65536 possible members"),
        ("global x: subset of 1..40  init size({x}) == 1", "more than 65536 possible members"),
        ("global x: array [1..5000, 1..5000] of bool", "more than 1048576 scalar components"),
        ("global x: seq(2000) of bool", "0 to 1024 elements"),
        ("global x: seq(1) of bool = [true, true]", "is initialized to a sequence of more than 1"),
        (
            "channel c: bag(2) of 0..999999999  action a[m in c]: true -> { skip }",
            "too large to unroll",
        ),
    ] {
        assert_rejected(declarations, "path:1", expected_message);
    }
}
