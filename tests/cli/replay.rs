//! `stabcheck replay`: it never reports that a bug is gone while the property still fails.

use serde_json::{Value, json};

use crate::common::TempProject;
use crate::traces::{BLINKER_SPEC, CHANNEL_SPEC, save_counterexamples};

const SET_ALL_SPEC: &str = "program SetAll
process i {
    public x: bool
    action set: not x -> { x := true }
}
init zero
property below_three: from init: always (count u in procs: u.x) < 3
";

/// A project with `spec` as `s.gc`, and the report of the failing `command` as `s.json`.
fn save_report(spec: &str, command: &str) -> TempProject {
    let project = TempProject::with_files(&[("s.gc", spec)]);
    project.run_stabcheck(&format!("{command} --format json=s.json")).assert_status(1);
    project
}

/// The first result of replaying `s.json`, which must end with `expected_status`.
#[track_caller]
fn replay_first_result(project: &TempProject, expected_status: i32) -> Value {
    let output =
        project.run_stabcheck("replay s.gc s.json --format json").assert_status(expected_status);
    output.parse_json()["results"][0].take()
}

/// Removes from `s.json` the fields that stabcheck 0.1.0 did not write.
fn downgrade_report(project: &TempProject) {
    fn remove_fields(object: &mut Value, fields: &[&str]) {
        if let Some(object) = object.as_object_mut() {
            object.retain(|field, _| !fields.contains(&field.as_str()));
        }
    }
    let trace_fields = ["processes", "process_attributes", "link_attributes"];
    let mut report: Value = serde_json::from_str(&project.read_file("s.json")).unwrap();
    remove_fields(&mut report, &["overrides", "max_steps", "bursts_per_run", "every"]);
    for result in report["results"].as_array_mut().unwrap() {
        remove_fields(&mut result["trace"], &trace_fields);
        for property in result["properties"].as_array_mut().into_iter().flatten() {
            remove_fields(&mut property["trace"], &trace_fields);
        }
    }
    project.write_file("s.json", &report.to_string());
}

#[test]
fn reports_where_a_trace_stops_applying() {
    for (spec, old, new, expected_status, expected_output) in [
        (
            CHANNEL_SPEC,
            "",
            "",
            1,
            "roomy on path:2: still a counterexample\ndrains on path:2: still a counterexample",
        ),
        (CHANNEL_SPEC, "sent < 2 and", "sent < 1 and", 1, "at step 2: 1.post[2] is not enabled"),
        (
            CHANNEL_SPEC,
            "choose k in 0..1",
            "choose k in 0..0",
            1,
            "at step 2: 1.out[2] becomes [note(0, true), note(0, true)]",
        ),
        (
            CHANNEL_SPEC,
            "sent := sent + 1",
            "sent := 1",
            1,
            "still a counterexample\n  it now differs from step 2 on",
        ),
        (CHANNEL_SPEC, "sent := sent + 1", "sent := sent + 3", 2, "is assigned a value outside"),
        (CHANNEL_SPEC, "public sent: 0..2", "public sent, spare: 0..2", 1, "1.spare and 2.spare"),
        (
            CHANNEL_SPEC,
            "public sent: 0..2",
            "public sent: 1..2",
            1,
            "at the start: 1.sent cannot be 0",
        ),
        (CHANNEL_SPEC, "property roomy", "property renamed", 2, "no property `roomy`"),
        (
            BLINKER_SPEC,
            "fairness none",
            "",
            0,
            "every step is possible, but the loop is not fair to 2.light",
        ),
        (BLINKER_SPEC, "action flip", "action flop", 1, "at step 1: there is no action 1.flip"),
        (
            BLINKER_SPEC,
            "on := not on",
            "on := true",
            1,
            "at step 2: 1.on becomes true, and not false",
        ),
        (BLINKER_SPEC, "fairness none", "daemon synchronous", 0, "daemon does not allow the step"),
        (
            BLINKER_SPEC,
            "stabilizes to 2.on",
            "stabilizes to true",
            0,
            "it does not refute the property",
        ),
        (BLINKER_SPEC, "property lit", "property lit expect fails", 0, "still a counterexample"),
    ] {
        let project = save_counterexamples(spec, "");
        project.replace_in_file("s.gc", old, new);
        project
            .run_stabcheck("replay s.gc s.json")
            .assert_output_contains(expected_output)
            .assert_status(expected_status);
    }
}

#[test]
fn uses_saved_overrides_unless_given() {
    let project =
        save_counterexamples(&BLINKER_SPEC.replace("fairness none", ""), "--fairness none");
    project.run_stabcheck("replay s.gc s.json").assert_status(1);
    let report = project
        .run_stabcheck("replay s.gc s.json --fairness weak --format json")
        .assert_status(0)
        .parse_json();
    assert_eq!(report["results"][0]["counterexample"], false);
}

#[test]
fn rejects_malformed_reports() {
    let project = save_counterexamples(BLINKER_SPEC, "");
    project
        .run_stabcheck("replay s.gc s.itf")
        .assert_status(2)
        .assert_output_contains("it is not a report of `check`");
    let valid_report = project.read_file("s.json");
    for (old, new, cause) in [
        ("\"version\": 1", "\"version\": 7", "it has version 7"),
        ("\"loop\": 0", "\"loop\": 9", "do not fit together"),
        ("\"trace\"", "\"other\"", "no counterexample to replay"),
        ("{", "", "it is not JSON"),
    ] {
        project.write_file("s.json", &valid_report.replace(old, new));
        project.run_stabcheck("replay s.gc s.json").assert_status(2).assert_output_contains(cause);
    }
}

#[test]
fn rebuilds_isolated_processes() {
    for (graph, expected_edges) in [("graph { a -- b; c }", "1-2"), ("graph { a; b; c }", "")] {
        let project = TempProject::with_files(&[("s.gc", SET_ALL_SPEC), ("net.dot", graph)]);
        let report =
            project.run_stabcheck("check s.gc --graph net.dot --format json").assert_status(1);
        assert_eq!(report.parse_json()["results"][0]["trace"]["edges"], expected_edges);
        project.write_file("s.json", &report.stdout);
        std::fs::remove_file(project.get_path("net.dot")).unwrap();
        assert_eq!(replay_first_result(&project, 1)["counterexample"], true);
        downgrade_report(&project);
        assert_eq!(replay_first_result(&project, 1)["counterexample"], true);
    }
}

#[test]
fn rechecks_after_a_rename_or_a_changed_domain() {
    let kstate = crate::common::run_stabcheck("examples kstate").stdout;
    let spec = kstate.replace("const K = n", "const K = 2");
    for (old, new, reason) in [
        ("action advance", "action increment", "there is no action 1.advance"),
        ("x: 0..K-1", "x: 0..K", ""),
    ] {
        let project = save_report(&spec, "check s.gc --graph ring:4");
        project.replace_in_file("s.gc", old, new);
        project.run_stabcheck("replay s.gc s.json").assert_status(1).assert_output_contains(reason);
    }
    for (old, new) in [("action set", "action raise"), ("x", "flag")] {
        let project = save_report(SET_ALL_SPEC, "check s.gc --graph ring:3");
        project.replace_in_file("s.gc", old, new);
        assert_eq!(replay_first_result(&project, 1)["verdict"], "fails");
    }
    let project = save_report(SET_ALL_SPEC, "check s.gc --graph ring:3");
    project.replace_in_file("s.gc", "action set", "action raise");
    let result = replay_first_result(&project, 1);
    assert_eq!((&result["counterexample"], &result["step"]), (&json!(false), &json!(1)));
    let expected_actions = json!([["3.raise"], ["2.raise"], ["1.raise"]]);
    assert_eq!(result["recheck"]["trace"]["actions"], expected_actions);
    let output =
        project.run_stabcheck("replay s.gc s.json --engine symbolic --threads 1").assert_status(1);
    output
        .assert_output_contains("still fails\n  the trace no longer applies")
        .assert_output_contains("checked again on ring:3");

    project.replace_in_file("s.gc", "raise: not x", "raise: i > 1 and not x");
    assert_eq!(replay_first_result(&project, 0)["verdict"], "holds");
    project.replace_in_file("s.gc", "below_three:", "below_three expect fails:");
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(1)
        .assert_output_contains("marked `expect fails`");
    project.replace_in_file("s.gc", "i > 1 and ", "");
    assert_eq!(replay_first_result(&project, 0)["verdict"], "fails");
}

#[test]
fn rebuilds_input_attributes() {
    let spec = "program Weighted
        process i {
            input root: bool
            input w[j in nbrs]: 0..3
            public x: 0..3
            action copy[j in nbrs]: root -> { x := w[j] }
        }
        init zero
        property small: from init: always forall u in procs: u.x < 2";
    let graph = "digraph { 1 [root=true]; 2 [root=false]; 1 -> 2 [w=2]; 2 -> 1 [w=3] }";
    for (is_downgraded, keeps_graph_file) in [(false, false), (true, true), (true, false)] {
        let project = TempProject::with_files(&[("s.gc", spec), ("net.dot", graph)]);
        project.run_stabcheck("check s.gc --graph net.dot --format json=s.json").assert_status(1);
        project.replace_in_file("net.dot", "w=2", "w=0");
        if is_downgraded {
            downgrade_report(&project);
        }
        if !keeps_graph_file {
            std::fs::remove_file(project.get_path("net.dot")).unwrap();
        }
        assert_eq!(replay_first_result(&project, 1)["counterexample"], true);
        project.replace_in_file("s.gc", "action copy", "action load");
        assert_eq!(replay_first_result(&project, 1)["verdict"], "fails");
        // This holds for the saved inputs, but not for all.
        project.replace_in_file("s.gc", "u.x < 2", "u.x < 3");
        if is_downgraded && !keeps_graph_file {
            project
                .run_stabcheck("replay s.gc s.json")
                .assert_status(1)
                .assert_output_contains("inputs may have any value");
        } else {
            assert_eq!(replay_first_result(&project, 0)["verdict"], "holds");
        }
    }
}

#[test]
fn rechecks_with_saved_constants_and_overrides() {
    let spec = SET_ALL_SPEC.replace("< 3", "< K").replace("process i", "const K = 9\nprocess i");
    let project = save_report(&spec, "check s.gc --graph ring:3 --set K=3");
    project.replace_in_file("s.gc", "action set", "action raise");
    assert_eq!(replay_first_result(&project, 1)["set"], json!({"K": "3"}));
    project.run_stabcheck("replay s.gc s.json --set K=4").assert_status(0);
    project.run_stabcheck("replay s.gc s.json --graph path:2").assert_status(0);
    project.replace_in_file("s.gc", "K", "LIMIT");
    project.run_stabcheck("replay s.gc s.json").assert_status(2).assert_output_contains("`K`");

    let project =
        save_counterexamples(&BLINKER_SPEC.replace("fairness none", ""), "--fairness none");
    project.replace_in_file("s.gc", "action flip", "action flop");
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(1)
        .assert_output_contains("still fails");
}

#[test]
fn rechecks_with_the_saved_fault_count() {
    let spec = "program Repair
        process i {
            public x: bool
            action clear: x and i > 1 -> { x := false }
        }
        property recovers: stabilizes to forall u in procs: not u.x";
    let project = save_report(spec, "check s.gc --graph ring:3 --faults 1");
    let result = replay_first_result(&project, 1);
    assert_eq!((&result["faults"], &result["counterexample"]), (&json!(1), &json!(true)));
    // It now recovers from one fault, but not from three.
    project.replace_in_file("s.gc", "i > 1", "not left.x");
    project.run_stabcheck("check s.gc --graph ring:3").assert_status(1);
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(0)
        .assert_output_contains("ring:3 faults=1");
}

#[test]
fn rechecks_a_counterexample_to_any_on_every_graph() {
    let spec = "program Flags
        process i {
            public x: bool
            action set: not x -> { x := true }
        }
        init zero
        property apart: from init: always forall (u, v) in links: not (u.x and v.x)";
    let project = save_report(spec, "check s.gc --graph any");
    assert_eq!(replay_first_result(&project, 1)["counterexample"], true);
    // The bug is gone on the trace's graph of two processes only.
    project.replace_in_file("s.gc", "set: not x", "set: degree > 1");
    project.run_stabcheck("replay s.gc s.json --graph path:2").assert_status(0);
    assert_eq!(replay_first_result(&project, 1)["recheck"]["scope"], "any");
    project.replace_in_file("s.gc", "degree > 1", "forall j in nbrs: not j.x");
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(0)
        .assert_output_contains("and any: the property holds");
}

#[test]
fn rechecks_isomorphic_graphs_if_the_spec_depends_on_identifiers() {
    let project = TempProject::with_files(&[
        ("s.gc", SET_ALL_SPEC),
        ("star.dot", "graph { 1 -- 2; 1 -- 3 }"),
    ]);
    let check =
        project.run_stabcheck("check s.gc --graph path:3 star.dot --format json").assert_status(1);
    assert_eq!(check.parse_json()["results"][1]["same_shape_as"], "path:3");
    project.write_file("s.json", &check.stdout);
    project.replace_in_file("s.gc", "set: not x", "set: (i > 1 or degree > 1) and not x");
    assert_eq!(replay_first_result(&project, 1)["recheck"]["scope"], "star.dot");
    std::fs::remove_file(project.get_path("star.dot")).unwrap();
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(3)
        .assert_output_contains("star.dot is missing");
}

#[test]
fn rechecks_knowledge() {
    let spec = format!("{SET_ALL_SPEC}property informed: from init: always (1.x => knows(2, 1.x))");
    let project = save_report(&spec, "check s.gc --graph path:2");
    assert_eq!(replay_first_result(&project, 1)["verdict"], "fails");
    project.replace_in_file("s.gc", "    action set", "    observes left.x\n    action set");
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(0)
        .assert_output_contains("depends on other runs");
}

#[test]
fn selects_the_results_of_the_given_spec() {
    let config = "version = 1\n[[check]]\nspec = \"s.gc\"\ngraphs = [\"ring:3\"]\n
        [[check]]\nspec = \"other/s.gc\"\ngraphs = [\"ring:3\"]\n
        [[check]]\nspec = \"derived.gc\"\ngraphs = [\"ring:3\"]\n";
    let other = SET_ALL_SPEC.replace("below_three", "other_bound");
    let derived = "program Derived extends \"s.gc\"\nproperty stays_clear: closed not 1.x";
    let project = TempProject::with_files(&[
        ("stabcheck.toml", config),
        ("s.gc", SET_ALL_SPEC),
        ("other/s.gc", &other),
        ("derived.gc", derived),
        ("unrelated.gc", SET_ALL_SPEC),
    ]);
    project.run_stabcheck("ci --format json=s.json").assert_status(1);
    for is_downgraded in [false, true] {
        if is_downgraded {
            downgrade_report(&project);
        }
        for (spec, expected_property) in
            [("s.gc", "below_three"), ("other/s.gc", "other_bound"), ("derived.gc", "stays_clear")]
        {
            let output = project.run_stabcheck(&format!("replay {spec} s.json")).assert_status(1);
            assert_eq!(
                output.stdout,
                format!("{expected_property} on ring:3: still a counterexample\n")
            );
        }
        project
            .run_stabcheck("replay unrelated.gc s.json")
            .assert_status(2)
            .assert_output_contains("none for unrelated.gc");
    }
}

#[test]
fn limits_make_the_recheck_unknown() {
    let project = save_report(SET_ALL_SPEC, "check s.gc --graph ring:40");
    project.replace_in_file("s.gc", "action set", "action raise");
    project.replace_in_file("s.gc", "u.x) < 3", "u.x) < 39");
    for (limit, expected_stop) in [("--timeout 200ms", "timeout"), ("--memory 4MiB", "memory")] {
        let command = format!("replay s.gc s.json --engine sparse {limit} --format json");
        let result =
            project.run_stabcheck(&command).assert_status(3).parse_json()["results"][0].take();
        assert_eq!(result["verdict"], "unknown");
        assert_eq!(result["recheck"]["stop"], expected_stop);
    }
}

#[test]
fn rejects_invalid_saved_graphs() {
    let project = save_report(SET_ALL_SPEC, "check s.gc --graph ring:3");
    let valid_report = project.read_file("s.json");
    for (old, new, cause) in [
        ("1-2,", "1-9,", "`1-9` does not join"),
        ("1-2,", "1-1,", "`1-1` does not join"),
        ("1-2,", "x,", "`x` is not of the form"),
        ("\"processes\": 3", "\"processes\": 0", "processes, not 0"),
        ("\"processes\": 3", "\"processes\": 4000000000", "processes, not 4000000000"),
    ] {
        project.write_file("s.json", &valid_report.replace(old, new));
        project.run_stabcheck("replay s.gc s.json").assert_status(2).assert_output_contains(cause);
    }
}

#[test]
fn replays_a_complete_simulated_run() {
    let project = save_report(SET_ALL_SPEC, "simulate s.gc --graph ring:3");
    let result = replay_first_result(&project, 1);
    assert_eq!((&result["counterexample"], &result["recheck"]), (&json!(true), &Value::Null));
    project.replace_in_file("s.gc", "set: not x", "set: i > 1 and not x");
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(0)
        .assert_output_contains("the property holds");
}

#[test]
fn repeats_a_simulation_that_is_longer_than_its_tail() {
    let spec = SET_ALL_SPEC.replace("< 3", "< 250");
    let project =
        save_report(&spec, "simulate s.gc --graph ring:300 --seed 18446744073709551615 --tail 2");
    for is_downgraded in [false, true] {
        if is_downgraded {
            downgrade_report(&project);
        }
        let result = replay_first_result(&project, 1);
        assert_eq!(result["counterexample"], true);
        assert_eq!(result["recheck"]["engine"], "simulation");
    }
    project.replace_in_file("s.gc", "action set", "action raise");
    project
        .run_stabcheck("replay s.gc s.json")
        .assert_status(1)
        .assert_output_contains("simulated again on ring:300");
}

#[test]
fn replays_a_simulation_with_faults() {
    // No action is enabled in the initial state, so the violation comes after a fault.
    let spec = "program Climb
        process i {
            public x: 0..4
            action climb: 0 < x and x < 4 and left.x > 0 and left.x < 4 -> { x := x + 1 }
        }
        init zero
        def Low = forall u in procs: u.x < 2
        property bounded: from Low: always forall u in procs: u.x < 4";
    for timing in ["--to Low --bursts 2 --runs 1000", "--every 7 --steps 100"] {
        let project = save_report(
            spec,
            &format!("simulate s.gc --graph ring:3 --faults 3 --tail 1 {timing}"),
        );
        assert_eq!(replay_first_result(&project, 1)["counterexample"], true, "{timing}");
        project.replace_in_file("s.gc", "Low", "Small");
        project.replace_in_file("s.gc", "action climb", "action step");
        assert_eq!(replay_first_result(&project, 1)["verdict"], "fails", "{timing}");
        project.replace_in_file("s.gc", "0 < x and x < 4", "0 < x and x < 3");
        assert_eq!(replay_first_result(&project, 0)["faults"], Value::Null, "{timing}");
    }
}
