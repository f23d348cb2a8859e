//! Compares channel operations on all contents with the same operations on a `Vec`.

use itertools::Itertools;

use crate::{format_successors, ground_spec};

/// Runs `command` on a channel of at most three of `1..3`, with `k` in `0..4`.
#[track_caller]
fn assert_matches_reference(
    kind: &str,
    command: &str,
    expected: impl Fn(Vec<usize>, usize) -> Option<(Vec<usize>, usize)>,
) {
    let spec = format!(
        "atomicity none  channel c: {kind} fifo(3) of 1..3
         process i {{ public k: 0..4  action a: true -> {{ {command} }} }}"
    );
    let model = ground_spec(&spec, "path:1").model;
    let contents =
        (0..=3).flat_map(|length| std::iter::repeat_n(1..=3, length).multi_cartesian_product());
    for (content, k) in contents.cartesian_product(0..=4) {
        let actual = format_successors(&model, &format!("{content:?} {k}"));
        match expected(content.clone(), k) {
            Some((content, k)) => assert_eq!(actual, format!("{content:?} {k}"), "{command}"),
            None => assert!(actual.contains("`c`"), "{command} on {content:?} {k}: {actual}"),
        }
    }
}

#[test]
fn reads_length_and_positions() {
    assert_matches_reference("", "k := len(c)", |c, _| Some((c.clone(), c.len())));
    assert_matches_reference("", "k := c[k]", |c, k| Some((c.clone(), *c.get(k.checked_sub(1)?)?)));
}

#[test]
fn send_appends_and_handles_a_full_channel() {
    let sent = |c: &[usize], k| (1..=3).contains(&k).then(|| ([c, &[k]].concat(), k));
    assert_matches_reference("", "send k to c", |c, k| sent(&c, k).filter(|_| c.len() < 3));
    assert_matches_reference("lossy", "send k to c", |c, k| sent(&c[c.len() / 3..], k));
    assert_matches_reference("lossy", "for v in 1..3 { send v to c }; send 1 to c", |_, k| {
        Some((vec![2, 3, 1], k))
    });
}

#[test]
fn remove_and_receive_delete_positions() {
    let without = |c: &[usize], first: usize, last| {
        Some([c.get(..first.checked_sub(1)?)?, c.get(last..)?].concat())
    };
    assert_matches_reference("", "remove c[k]", |c, k| Some((without(&c, k, k)?, k)));
    assert_matches_reference("", "remove c[2..k]", |c, k| {
        Some((if k < 2 { c } else { without(&c, 2, k)? }, k))
    });
    assert_matches_reference("", "receive m from c; send m to c; k := m", |c, _| {
        let (&head, rest) = c.split_first()?;
        Some(([rest, &[head]].concat(), head))
    });
}

#[test]
fn encodes_message_kinds_and_fields() {
    let spec = "atomicity none
        message M { stop, ask(t: 1..2, hot: bool), tell(t: 2..3) }
        channel c: fifo(1) of M
        process i { public last: M  action a: not empty(c) -> {
            receive m from c; last := m;
            send (if m is ask then tell(m.t + 1) else ask(m.t, true)) to c
        } }";
    let model = ground_spec(spec, "path:1").model;
    assert_eq!(format_successors(&model, "[ask(2, false)] stop"), "[tell(3)] ask(2, false)");
    assert_eq!(format_successors(&model, "[tell(2)] stop"), "[ask(2, true)] tell(2)");
    assert_eq!(
        format_successors(&model, "[tell(3)] stop"),
        "the field `t` is given a value outside 1..2"
    );
    assert_eq!(format_successors(&model, "[stop] stop"), "this kind of message has no field `t`");
}
