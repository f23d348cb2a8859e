//! A contextual keyword or a built-in name means what any other name would, once it is declared.

use stabcheck_lang::format_source;
use stabcheck_lang::meaning::describe_property;
use stabcheck_lang::tree::Claim;

use crate::{format_without_spans, load_valid_program};

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "append", "array", "assert", "bag", "concat", "constraint", "defaults", "faults", "in_nbrs",
    "last", "moves", "out_nbrs", "proc", "reachable", "reaches", "record", "seq", "set", "subsets",
    "tail", "weakly",
];

/// Specs in which `NAME` is a user's name, in the positions where a keyword could be expected.
const TEMPLATES: &[&str] = &[
    "process i { public NAME, other: bool
         action a: NAME -> { other := NAME \n NAME := other NAME := other } }
     property p: closed 1.NAME",
    "process i { public NAME[k in 1..2]: bool  action a: true -> { NAME[1] := NAME[2] } }",
    "global NAME: bool
     property p: from NAME: NAME
     init zero
     property q: from true: NAME and NAME
     property r: from true: NAME
     message M { m }
     property s: from true: NAME
     property t: NAME converges to NAME",
    "global x: bool  property p: from true: NAME init zero  def NAME = x",
    "def NAME(a) = a  property p: from true: NAME(true)  property q: from true: NAME (1) == 1",
    "def NAME() = true  property p: from true: NAME()",
    "def NAME(a) = 1..a  global x: NAME(2)  global y: (NAME(2)) or nil",
    "atomicity none  def NAME(a) = a  process i { public x: bool action a: x -> { NAME(1).x := x } }",
    "const NAME = 2  global x: 0..NAME
     property p: from true: NAME - 1 == x
     property q: stabilizes to true within NAME steps",
    "const NAME = [{1}, {2}]  global x: NAME[1]  property p: from true: NAME[1] == {x}",
    "const NAME = {1}  property p: from true: NAME minus {1} == {}",
    "type NAME = 0..1  global x: NAME  channel c: fifo(1) of NAME  const K: NAME = 0",
    "global x: enum { NAME, other }  property p: from zero: NAME == x",
    "message M { NAME(NAME: bool) }  global x: M  def f(m) = m.NAME
     property p: from true: NAME(true) == x and f(x)",
    "process i { action NAME: true -> { skip }  action other: enabled(NAME) -> { skip } }
     property NAME: from true: taken(1.NAME)",
    "process NAME { public x: procs  action a: x != NAME -> { x := NAME } }",
    "process i { public x: 0..1  action a[NAME in 0..1]: true -> { let NAME = NAME  x := NAME } }
     property p: closed forall NAME in procs: NAME.x == 0",
];

#[test]
fn declared_words_are_ordinary_names() {
    for template in TEMPLATES {
        let describe = |name: &str| {
            let text = format!("program P {}", template.replace("NAME", name));
            let spec = load_valid_program(&text).spec;
            let formatted = format_source(&mut Default::default(), "", &text).unwrap();
            assert_eq!(
                format_without_spans(&load_valid_program(&formatted).spec),
                format_without_spans(&spec)
            );
            let meanings = (0..spec.properties.len()).map(|index| describe_property(&spec, index));
            format_without_spans(&spec) + &meanings.collect::<String>()
        };
        let expected = describe("ordinary");
        for word in WORDS {
            assert_eq!(describe(word), expected.replace("ordinary", word), "{word}: {template}");
        }
    }
}

#[test]
fn undeclared_reachable_is_a_keyword() {
    for target in
        ["x", "(x)", "(x) and x", "not x", "-1 < 0", "[1] == [1]", "{} == {1}", "init", "\n x"]
    {
        let text = format!(
            "program P global x: bool property p: from true: reachable {target}\n init zero"
        );
        let claim = &load_valid_program(&text).spec.properties[0].claim;
        assert!(matches!(claim, Claim::Reachable { .. }), "{target}");
    }
}
