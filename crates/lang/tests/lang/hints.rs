//! Text in the notations of TLA+, Promela and C gets a suggestion.

use crate::assert_rejected;

const DECLARATIONS: &str = "program P atomicity none
    global x: 0..3  global S: subset of 0..3  global s: seq(2) of 0..3  channel c: fifo(1) of 0..3";

#[test]
fn suggests_expressions() {
    for (expr, expected_help) in [
        (r"x \in S", "write `in`"),
        (r"x \notin S", "write `not in`"),
        (r"S \cup S", "write `union`"),
        (r"S \subseteq S", "write `subset`"),
        (r"S \ {1}", "write `minus`"),
        (r"s \o s", "`concat(s, t)`"),
        ("s ++ s", "`concat(s, t)`"),
        ("s + s", "`concat(s, t)`"),
        (r"\A k \in S: k > 0", "`forall x in SET"),
        (r"exists k \in S: k > 0", "write `in`"),
        ("exists q in SUBSET S: true", "`subsets(S)`"),
        ("exists q in subset of S: true", "`subsets(S)`"),
        ("Cardinality(S)", "`size(S)`"),
        ("Len(s)", "`len(s)`"),
        ("Append(s, 1)", "`s := append(s, e)`"),
        ("SubSeq(s, 1, 2)", "`s[first..last]`"),
        ("CHOOSE k in S: true", "`argmin x in SET"),
        ("<<1, 2>>", "a sequence is `[a, b]`"),
        ("<<>>", "a sequence is `[a, b]`"),
        ("[a |-> 1]", "`Entry(2, 0)`"),
        ("{a: 1}", "`Entry(2, 0)`"),
        ("[k in S |-> 0]", "`[k in S: VALUE]`"),
        ("[s EXCEPT ![1] = 0]", "`a[k] := e`"),
        ("{k in S : k > 0}", "`{x in S if x > 0}`"),
        ("[] x == 0", "write `always`"),
        ("<> x == 0", "write `eventually`"),
        ("x > 0 && x < 2", "write `and`"),
        ("x == null", "write `nil`"),
        ("nempty(c)", "`not empty(c)`"),
    ] {
        assert_rejected(&format!("{DECLARATIONS} def D = {expr}"), expected_help);
    }
}

#[test]
fn suggests_statements() {
    for (statement, expected_help) in [
        ("x' = 1", "`x'` is only for properties"),
        ("x' := 1", "`x'` is only for properties"),
        ("UNCHANGED x", "keeps its value"),
        ("UNCHANGED <<x, s>>", "keeps its value"),
        ("c!1", "`send MESSAGE to CHANNEL`"),
        ("c?m", "`receive m from CHANNEL`"),
        ("x++", "`x := x + 1`"),
        ("x--", "`x := x + 1`"),
        ("while x > 0 { x := x - 1 }", "`for k in SET"),
        ("while (x > 0) { x := x - 1 }", "`for k in SET"),
        ("do\n :: x > 0 -> x := 0\n od", "`for k in SET"),
        ("if :: x > 0 -> x := 0 fi", "one action for each option"),
        ("atomic { x := 1 }", "one atomic step"),
        ("await x > 0", "the action's guard"),
        ("append(s, 1)", "`s := append(s, e)`"),
        ("S.add(1)", "assign it"),
        ("return", "write a `def`"),
    ] {
        assert_rejected(
            &format!("{DECLARATIONS} action a: true -> {{ {statement} }}"),
            expected_help,
        );
    }
}

#[test]
fn suggests_declarations() {
    for (declaration, expected_help) in [
        ("chan d = [2] of { byte }", "`channel c: fifo(CAPACITY) of TYPE`"),
        ("typedef Entry { bit done }", "`type Entry = record {"),
        ("mtype = { ping, pong }", "`message Msg {"),
        ("inline reset() { x = 0 }", "`proc NAME(a, b)"),
        ("active proctype P() { skip }", "`process i {"),
        ("#define K 3", "`const K = 3`"),
        ("VARIABLES y", "`global x: 0..3`"),
        ("action a: x' = x + 1 -> { skip }", "an action assigns in its body"),
        ("global y: 0..3 := 1", "write `=`"),
        ("global y: seq of bool", "give a capacity"),
        ("global y: Seq(bool)", "`seq(CAPACITY) of TYPE`"),
        ("global y: [procs -> bool]", "`array [S] of T`"),
        ("global y: SUBSET procs", "`subset of S`"),
        ("channel d: lossy set of bool", "only a `fifo` or a `bag`"),
        ("proc send(m) { skip }", "this word starts a statement"),
        ("property p: stabilizes weakly to true within 1 step", "has no bound"),
        ("property p: stabilizes weekly to true", "did you mean `weakly`?"),
    ] {
        assert_rejected(&format!("{DECLARATIONS}\n{declaration}"), expected_help);
    }
}
