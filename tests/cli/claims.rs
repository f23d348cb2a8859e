//! The reports, replays and simulations of witnesses, primed values, global fairness and moves.

use serde_json::{Value, json};

use crate::common::TempProject;

const COUNTER_SPEC: &str = "program Counter
process i {
    public x: 0..3
    action increment: x < 2 -> { x := x + 1 }
}
def Full = forall u in procs: u.x == 2
property full: from zero: reachable Full
property overflow: from zero: reachable 1.x == 3
property monotonic: from zero: always forall u in procs: u.x' >= u.x
property constant: from zero: always 1.x' == 1.x
property few_moves: (forall u in procs: u.x < 3) converges to Full within 3 moves
";

const FLIP_SPEC: &str = "program Flip
fairness global
process i {
    public x: bool
    action flip: true -> { x := not x }
}
property settles: from zero: eventually always 1.x
";

#[test]
fn witness_is_reported_in_every_format_and_replayed() {
    let project = TempProject::with_files(&[("s.gc", COUNTER_SPEC)]);
    let formats = "--format text --format json=s.json --format html=s.html --format itf=s.itf";
    project
        .run_stabcheck(&format!("check s.gc --graph path:2 --property full {formats}"))
        .assert_status(0)
        .assert_output_contains("step 4");
    let report: Value = serde_json::from_str(&project.read_file("s.json")).unwrap();
    let trace = &report["results"][0]["trace"];
    assert_eq!((&trace["kind"], &trace["steps"]), (&json!("witness"), &json!(4)));
    assert!(project.read_file("s.html").contains("id=\"step-0-4\""));
    assert!(project.read_file("s.itf").contains("reached in 4 steps"));

    let replay = || project.run_stabcheck("replay s.gc s.json");
    replay().assert_status(0).assert_output_contains("still a witness");
    project.replace_in_file("s.gc", "action increment", "action advance");
    replay().assert_status(0).assert_output_contains("still reachable");
    project.replace_in_file("s.gc", "x < 2 ->", "x < 1 ->");
    replay().assert_status(1).assert_output_contains("no longer reachable");
}

#[test]
fn unreachable_target_fails_with_no_trace() {
    let project = TempProject::with_files(&[("s.gc", COUNTER_SPEC)]);
    let command = "check s.gc --graph path:2 --property overflow --format";
    let report = project.run_stabcheck(&format!("{command} json")).assert_status(1).parse_json();
    let result = &report["results"][0];
    assert_eq!((&result["verdict"], &result["trace"]), (&json!("fails"), &Value::Null));
    for format in ["text", "html", "junit", "sarif", "github", "markdown"] {
        project
            .run_stabcheck(&format!("{command} {format}"))
            .assert_status(1)
            .assert_output_contains("no computation reaches the target");
    }
}

#[test]
fn globally_fair_loop_is_complete_or_says_that_it_is_abridged() {
    let project = TempProject::with_files(&[("s.gc", FLIP_SPEC)]);
    for (graph, explanation, replay_line) in [
        ("path:3", "The loop is globally fair", "still a counterexample"),
        ("path:10", "The loop is abridged", "checked again"),
    ] {
        project
            .run_stabcheck(&format!(
                "check s.gc --graph {graph} --format text --format json=s.json"
            ))
            .assert_status(1)
            .assert_output_contains(explanation);
        project
            .run_stabcheck("replay s.gc s.json")
            .assert_status(1)
            .assert_output_contains(replay_line);
    }
}

#[test]
fn simulation_monitors_primed_values_and_moves() {
    let project = TempProject::with_files(&[("s.gc", COUNTER_SPEC)]);
    let command =
        "simulate s.gc --graph path:2 --daemon synchronous --from zero --format json=s.json";
    project.run_stabcheck(command).assert_status(1);
    let report: Value = serde_json::from_str(&project.read_file("s.json")).unwrap();
    let result = &report["results"][0];
    let seen =
        result["properties"].as_array().unwrap().iter().map(|property| property["seen"].clone());
    assert_eq!(
        Value::from_iter(seen),
        json!(["not_watched", "not_watched", "no_violation", "fails", "fails"])
    );
    assert_eq!(result["convergence"]["steps"]["max"], 2);
    assert_eq!(result["convergence"]["moves"]["max"], 4);
    let replays =
        project.run_stabcheck("replay s.gc s.json --format json").assert_status(1).parse_json();
    assert!(
        replays["results"]
            .as_array()
            .unwrap()
            .iter()
            .all(|replay| replay["counterexample"] == true)
    );
}

#[test]
fn measure_reports_only_the_requested_figures() {
    let project = TempProject::with_files(&[("s.gc", COUNTER_SPEC)]);
    for (options, expected) in [
        ("", [Some(4), Some(2), None]),
        ("--daemon synchronous", [Some(2), Some(2), Some(4)]),
        ("--only rounds", [None, Some(2), None]),
        ("--only moves --only steps", [Some(4), None, Some(4)]),
    ] {
        let command =
            format!("measure s.gc --graph path:2 --from zero --to Full --format json {options}");
        let report = project.run_stabcheck(&command).assert_status(0).parse_json();
        let figures = ["steps", "rounds", "moves"]
            .map(|unit| report.get(unit).map(|figure| figure.as_u64().unwrap()));
        assert_eq!(figures, expected, "{options}");
    }
}

/// The bits of 12 pending processes multiply the dense engine's memory by 4,096.
#[test]
fn measure_keeps_steps_when_rounds_reach_a_limit() {
    let project = TempProject::with_files(&[("s.gc", COUNTER_SPEC)]);
    let command = "measure s.gc --graph path:12 --from zero --to Full --engine dense --memory 256MiB --format json";
    let report = project.run_stabcheck(command).assert_status(3).parse_json();
    assert_eq!((&report["steps"], report.get("rounds")), (&json!(24), None));
    assert_eq!(report["stop"], "memory");
}
