//! `init` and `ci`: the starter project, shards, baselines, vacuity and configuration errors.

mod baseline;
mod outputs;
mod services;

use itertools::Itertools;

use crate::common::TempProject;

fn create_starter_project() -> TempProject {
    let project = TempProject::with_files(&[]);
    project.run_stabcheck("init").assert_status(0);
    project
}

#[test]
fn init_refuses_to_overwrite_files() {
    let project = TempProject::with_files(&[("stabcheck.toml", "mine")]);
    project
        .run_stabcheck("init")
        .assert_status(2)
        .assert_output_contains("stabcheck.toml exists already");
    assert_eq!(project.read_file("stabcheck.toml"), "mine");
    assert!(!project.get_path("protocol.gc").exists());
    project.run_stabcheck("init other").assert_status(0);
    project
        .run_stabcheck("ci --config other/stabcheck.toml")
        .assert_status(0)
        .assert_output_contains("6 hold");
}

#[test]
fn workflow_pins_its_version_and_needs_no_variable() {
    let read_workflow = |project: TempProject| project.read_file(".github/workflows/stabcheck.yml");
    let workflow = read_workflow(create_starter_project());
    let install = format!("install --locked stabcheck --version ={}\n", env!("CARGO_PKG_VERSION"));
    assert!(workflow.contains(&install) && !workflow.contains("${{"), "{workflow}");

    let project = TempProject::with_files(&[]);
    project
        .run_stabcheck("init --git https://example.org/s.git")
        .assert_status(2)
        .assert_output_contains("--rev");
    project
        .run_stabcheck("init --git https://example.org/s.git --rev main")
        .assert_status(2)
        .assert_output_contains("hash");
    project.run_stabcheck("init --git 'https://example.org/$X' --rev 0123abc").assert_status(2);
    project.run_stabcheck("init --git https://example.org/s.git --rev 0123abc").assert_status(0);
    let install = "install --locked stabcheck --git https://example.org/s.git --rev 0123abc\n";
    assert!(read_workflow(project).contains(install));
}

#[test]
fn shards_run_each_check_once() {
    let project = create_starter_project();
    let list_results = |shard: &str| {
        let report = project
            .run_stabcheck(&format!("ci --format json --shard {shard}"))
            .assert_status(0)
            .parse_json();
        let results = report["results"].as_array().unwrap().iter();
        results
            .map(|result| format!("{} {} {}", result["check"], result["property"], result["graph"]))
            .collect_vec()
    };
    assert_eq!(list_results("1/1").len(), 18);
    assert_eq!(list_results("1/3").len(), 9);
    assert_eq!(["1/3", "2/3", "3/3"].map(list_results).concat(), list_results("1/1"));
    project.run_stabcheck("ci --shard 0/2").assert_status(2);
    project.run_stabcheck("ci --shard 3/2").assert_status(2);
}

#[test]
fn baseline_rejects_reduced_coverage() {
    for (file, old, new, expected_message) in [
        (
            "protocol.gc",
            "property exclusion",
            "// property",
            "`exclusion` is in the baseline, but is no longer",
        ),
        (
            "protocol.gc",
            "const K = n",
            "const K = n + 1",
            "`exclusion` covers 62 states, and 50 in the baseline",
        ),
        (
            "protocol.gc",
            "exclusion: from init: always",
            "exclusion expect fails: from init: not",
            "now marked",
        ),
        ("stabcheck.toml", "3..5", "3..4", "is checked in 2 cases, and in 3"),
        (
            "stabcheck.toml",
            ", \"distributed\"",
            "",
            "daemon distributed` is in the baseline, but is gone",
        ),
    ] {
        let project = create_starter_project();
        project.run_stabcheck("ci --update-baseline").assert_status(0);
        project.run_stabcheck("ci").assert_status(0);
        project.replace_in_file(file, old, new);
        project.run_stabcheck("ci").assert_status(1).assert_output_contains(expected_message);
        project.run_stabcheck("ci --update-baseline").assert_status(0);
        project.run_stabcheck("ci").assert_status(0);
    }
}

#[test]
fn failed_run_writes_no_baseline_and_named_baseline_is_required() {
    let project = create_starter_project();
    project.replace_in_file("protocol.gc", "const K = n", "const K = 2");
    project.run_stabcheck("ci --update-baseline").assert_status(1);
    assert!(!project.get_path("stabcheck.baseline.toml").exists());
    project.replace_in_file(
        "stabcheck.toml",
        "version = 1",
        "version = 1\nbaseline = \"pins.toml\"",
    );
    project.run_stabcheck("ci").assert_status(2).assert_output_contains("cannot read pins.toml");
}

#[test]
fn reports_vacuous_actions_and_premises() {
    let spec = "program Idle
        process i {
            public x: 0..2
            action up: x == 0 -> { x := 1 }
            action down: x == 2 -> { x := 0 }
            action wide: degree == 2 and x == 1 -> { skip }
        }
        init zero
        property back: from init: 1.x == 2 leadsto 1.x == 0";
    let project = TempProject::with_files(&[("idle.gc", spec)]);
    let check = |options: &str| project.run_stabcheck(&format!("check idle.gc --graph {options}"));
    check("path:2")
        .assert_status(0)
        .assert_output_contains("`wide` is never enabled")
        .assert_output_contains("`back` holds vacuously");
    assert!(
        !check("path:2..3")
            .assert_status(0)
            .assert_output_contains("`down` is never enabled")
            .stderr
            .contains("`wide`")
    );
    check("path:2 --vacuity deny").assert_status(1);
    assert_eq!(check("path:2 --vacuity ignore").assert_status(0).stderr, "");
}

#[test]
fn error_in_one_check_does_not_skip_others() {
    let project = create_starter_project();
    let extra_checks = "[[check]]\nspec = 'gone.gc'\n[[check]]\nspec = 'protocol.gc'\ngraph = 'ring:4'\nset = { K = 2 }\n[[check]]";
    project.replace_in_file("stabcheck.toml", "[[check]]", extra_checks);
    project
        .run_stabcheck("ci")
        .assert_status(2)
        .assert_output_contains("cannot read gone.gc")
        .assert_output_contains("fails on ring:4 K=2")
        .assert_output_contains("8 hold");
}

#[test]
fn accepts_bom_and_crlf_and_locates_config_errors() {
    let project = create_starter_project();
    let original = project.read_file("stabcheck.toml");
    project.write_file("stabcheck.toml", &format!("\u{feff}{}", original.replace('\n', "\r\n")));
    project.run_stabcheck("ci").assert_status(0);
    for (old, new, status, cause) in [
        ("version = 1", "", 2, "must begin with `version = 1`"),
        ("version = 1", "version = 2\nnovel = 1", 2, "has version 2"),
        ("graphs =", "grahps =", 2, "stabcheck.toml:12"),
        ("\"central\"", "\"sleepy\"", 2, "expected one of central"),
        ("[\"ring:3..5\"]", "[]", 2, "the list is empty"),
        ("\"10m\"", "\"soon\"", 2, "invalid value `soon`"),
        ("\"10m\"", "0", 3, "the time ran out"),
    ] {
        project.write_file("stabcheck.toml", &original.replace(old, new));
        project.run_stabcheck("ci").assert_status(status).assert_output_contains(cause);
    }
    project.write_file("stabcheck.toml", "version = 1");
    project.run_stabcheck("ci").assert_status(2).assert_output_contains("nothing to check");
}
