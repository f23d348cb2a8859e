//! Structured values in each reader and writer of states.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::{CommandOutput, TempProject};

const SPEC: &str = include_str!("../cases/values/ledger.gc");

fn save_counterexample() -> TempProject {
    let project = TempProject::with_files(&[("s.gc", SPEC)]);
    let formats = ["text", "json", "itf", "dot", "html", "sarif", "junit", "markdown"]
        .map(|format| format!("--format {format}=s.{format}"));
    project
        .run_stabcheck(&format!("check s.gc --graph path:2 {}", formats.join(" ")))
        .assert_status(1);
    project
}

#[test]
fn text_formats_show_whole_values_and_changed_components() {
    let project = save_counterexample();
    let text = project.read_file("s.text").split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "takes deliver[Vote(1, 2)]",
        "net {} -> {Vote(1, 2)}",
        "spool {} -> {Ack, Ack}",
        "1.votes {} -> {1}",
        "1.seen [1: 0, 2: 0] -> [1: 2, 2: 0]",
        "1.last nil -> Entry(2, false)",
        "1.log gains [Entry(1, true), Entry(1, true), Entry(1, true), Entry(2, false)] at 1",
        "1.log[4] Entry(2, false) -> Entry(1, true)",
        "with 1.log = [Entry(1, true), Entry(1, true), Entry(1, true), Entry(1, true)]",
    ] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
    assert!(project.read_file("s.dot").contains("1.votes = {1}"));
    for format in ["text", "dot", "html", "sarif", "junit", "markdown", "json", "itf"] {
        let output = project.read_file(&format!("s.{format}"));
        assert!(!output.contains("log[5]") && !output.contains("votes[1]"), "{format}");
    }
}

#[test]
fn json_has_arrays_and_objects() {
    let report: Value = serde_json::from_str(&save_counterexample().read_file("s.json")).unwrap();
    let state = &report["results"][0]["trace"]["states"][2];
    for (name, expected) in [
        ("net", json!(["Vote(1, 2)"])),
        ("spool", json!(["Ack", "Ack"])),
        ("1.votes", json!([1])),
        ("1.seen", json!({"1": 2, "2": 0})),
        ("1.last", json!({"term": 2, "value": false})),
        ("2.last", json!("nil")),
        ("2.log", json!([])),
        ("1.out[2]", json!("[Ack]")),
    ] {
        assert_eq!(state[name], expected, "{name}");
    }
    assert_eq!(state.as_object().unwrap().len(), 14);
}

#[test]
fn itf_crate_decodes_typed_states() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Entry {
        term: i64,
        value: bool,
    }
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
    #[serde(tag = "tag", content = "value")]
    enum Message {
        Vote { voter: i64, term: i64 },
        Ack,
    }
    #[derive(Deserialize)]
    struct Ledger {
        net: BTreeSet<Message>,
        spool: BTreeMap<Message, i64>,
        votes: BTreeMap<i64, BTreeSet<i64>>,
        log: BTreeMap<i64, Vec<Entry>>,
        seen: BTreeMap<i64, BTreeMap<i64, i64>>,
    }
    let text = save_counterexample().read_file("s.itf");
    let state = itf::trace_from_str::<Ledger>(&text).unwrap().states.remove(2).value;
    assert_eq!(state.net, [Message::Vote { voter: 1, term: 2 }].into());
    assert_eq!(state.spool, [(Message::Ack, 2)].into());
    assert_eq!(state.votes[&1], [1].into());
    assert_eq!(state.log[&1][3], Entry { term: 2, value: false });
    assert_eq!(state.seen[&1], [(1, 2), (2, 0)].into());
    let phases = &serde_json::from_str::<Value>(&text).unwrap()["states"][2]["phase"]["#map"];
    assert_eq!(phases[0][1], json!({"tag": "Some", "value": "busy"}));
    assert_eq!(phases[1][1], json!({"tag": "None", "value": {"#tup": []}}));
}

#[test]
fn replay_reads_structured_values() {
    let project = save_counterexample();
    let output = project.run_stabcheck("replay s.gc s.json").assert_status(1);
    assert_eq!(output.stdout, "unamended on path:2: still a counterexample\n");
    project.replace_in_file("s.gc", "term in 0..1", "term in 0..0");
    (project.run_stabcheck("replay s.gc s.json").assert_status(0))
        .assert_output_contains("at step 3: 1.log becomes [Entry(1, true), ");
}

/// Every state is a start state, so the simulator draws each variable at random.
#[test]
fn random_states_survive_replay() {
    let declarations = SPEC.split_once("    action vote").unwrap().0;
    let spec = format!(
        "{declarations}
    public groups: subset of subset of procs
    public choice: {{{{1}}, {{1, 2}}}}
    public table: array [Phase] of seq(2) of (Entry or nil)
    public is_done: bool
    action finish: not is_done -> {{ is_done := true }}
}}
property unfinished: from not 1.is_done: always not 1.is_done"
    );
    let project = TempProject::with_files(&[("s.gc", &spec)]);
    for seed in 1..=3 {
        let command = format!("simulate s.gc --graph path:2 --from 'not 1.is_done' --seed {seed}");
        project.run_stabcheck(&format!("{command} --format json=s.json")).assert_status(1);
        let output = project.run_stabcheck("replay s.gc s.json").assert_status(1);
        assert_eq!(output.stdout, "unfinished on path:2: still a counterexample\n");
    }
}

#[test]
fn baseline_pins_types_constraints_and_initial_values() {
    let spec = "program Pinned
atomicity none
type Entry = record { term: 0..1, value: bool }
global total: 0..3 = 1
global spool: lossy bag(2) of bool
process i { public log: seq(2) of Entry }
optional action tick: total < 3 -> { total := total + 1 }
constraint total < 3
property positive: from init: always total > 0
";
    let config = "version = 1\n[[check]]\nspec = 's.gc'\ngraphs = 'path:1'\n";
    let project = TempProject::with_files(&[("s.gc", spec), ("stabcheck.toml", config)]);
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    project.run_stabcheck("ci").assert_status(0);
    for (old, new, message) in [
        ("seq(2)", "seq(1)", "the domain of `log` is `seq(1) of"),
        ("term: 0..1", "term: 0..2", "the domain of `log`"),
        ("lossy bag", "bag", "the domain of `spool`"),
        ("= 1\n", "= 2\n", "`positive` has a different meaning"),
        ("constraint total < 3", "constraint total < 2", "`positive` has a different meaning"),
        ("optional action", "action", "the fairness modifier of action `tick`"),
    ] {
        project.write_file("s.gc", &spec.replace(old, new));
        project.run_stabcheck("ci").assert_status(1).assert_output_contains(message);
    }
}

#[test]
fn interactive_mode_sets_and_corrupts_whole_values() {
    let input =
        "set 1.seen = [2: 1, 1: 0]\nset 1.out[2] [Vote(1, 2), Ack]\nset 1.votes {3}\nfault 2\n";
    let project = TempProject::with_files(&[("s.gc", SPEC), ("input", input)]);
    let mut command =
        project.build_command("simulate s.gc --graph path:2 --from init --interactive");
    command.stdin(File::open(project.get_path("input")).unwrap());
    CommandOutput::from(command.output().unwrap())
        .assert_status(0)
        .assert_output_contains("net := {Vote(1, 2)}")
        .assert_output_contains("1.seen = [1: 0, 2: 1]")
        .assert_output_contains("1.out[2] = [Vote(1, 2), Ack]")
        .assert_output_contains("`1.votes` has no value `{3}`");
}
