//! The output and the exit status of `check`, `explore` and `measure`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::common::{
    CommandOutput, TempProject, build_command, get_repository_root, run_stabcheck,
};

const ODOMETER_ARGUMENTS: &str = "tests/cases/exit-undecided.gc --graph path:2";
const BLINKER_SPEC: &str = "program Blinker
process i {
    public on: bool
    action flip: i == 1 -> { on := not on }
    action follow: i == 2 and 1.on and not on -> { on := true }
}
def Calm = forall u in procs: u == 1 or u.on
def Apart = forall (u, v) in links if u < v: not (u.on and v.on)
property calm: stabilizes to Calm
property apart: closed Apart
";

#[test]
fn counterexample_names_action_conjunct_and_link() {
    let output = TempProject::with_files(&[("b.gc", BLINKER_SPEC)])
        .run_stabcheck("check b.gc --graph path:2 --property apart");
    output.assert_status(1).assert_output_contains(
        "FAILS  apart: closed Apart    b.gc:10
       on path:2: closure is broken in 1 step

  start   1.on = false, 2.on = true
  step 1  process 1 takes flip    b.gc:4
            1.on  false  -> true

  Apart is now false on link (u, v) = (1, 2):    b.gc:8
      not (u.on and v.on)
      with 1.on = true, 2.on = true
",
    );
}

#[test]
fn lasso_shows_cycle_table_and_fairness() {
    let project = TempProject::with_files(&[("b.gc", BLINKER_SPEC)]);
    let output =
        project.run_stabcheck("check b.gc --graph path:2 --property calm").assert_status(1);
    output.assert_output_contains("target closed, NOT reached").assert_output_contains(
        "  One lap, of 2 steps:
      step              1     2
      process 1         flip  flip
        on       false  true  false
      process 2         ·     ·

  The loop is fair:
      1.flip is taken in step 1, 2.follow is disabled at the start

  Calm stays false all through the loop at process u = 2:",
    );
    for fairness in ["strong", "strong-per-process", "'strong per process'"] {
        project
            .run_stabcheck(&format!(
                "check b.gc --graph path:2 --property calm --fairness {fairness}"
            ))
            .assert_status(0);
    }
    let distributed_check = "check specs/kstate.gc --graph ring:4 --set K=3 --daemon distributed";
    run_stabcheck(distributed_check)
        .assert_status(1)
        .assert_output_contains("processes 1, 2, 3 and 4 move together");
}

#[test]
fn json_has_every_state_and_action_of_a_trace() {
    let output = TempProject::with_files(&[("b.gc", BLINKER_SPEC)])
        .run_stabcheck("check b.gc --graph path:2 --format json");
    let calm = &output.assert_status(1).parse_json()["results"][0];
    assert_eq!(calm["parts"], json!({"target_closed": "holds", "arrives": "fails"}));
    assert_eq!([&calm["expected"], &calm["line"]], [&json!("holds"), &json!(9)]);
    let trace = &calm["trace"];
    assert_eq!([&trace["steps"], &trace["loop"]], [2, 0]);
    assert_eq!(
        trace["states"],
        json!([{"1.on": false, "2.on": false}, {"1.on": true, "2.on": false}])
    );
    assert_eq!(trace["actions"], json!([["1.flip"], ["1.flip"]]));
    assert_eq!(trace["blame"]["bindings"], json!({"u": "2"}));
}

#[test]
fn invalid_command_line_reports_cause() {
    for (arguments, cause) in [
        ("check none.gc --graph path:2", "cannot read none.gc"),
        ("check tests/cases/scope.gc", "there is no graph to run on"),
        ("check specs/kstate.gc --property stabilising", "did you mean `stabilizing`?"),
        ("check specs/kstate.gc --graph rign:3", "did you mean `ring:3`?"),
        ("check specs/kstate.gc --set K", "NAME=VALUE"),
        ("check specs/kstate.gc --where n==0", "nothing to check"),
        ("check specs/kstate.gc --threads 0", "--threads"),
        ("check specs/kstate.gc --memory lots", "--memory"),
        ("check specs/kstate.gc --format json --format junit", "two formats go to standard output"),
        ("check specs/kstate.gc --format json=specs/kstate.gc", "the name of a spec"),
        ("explore specs/kstate.gc --graph ring:3..4", "this takes one graph"),
        ("explore specs/kstate.gc --graph ring:3 --from Legitimat", "Legitimate"),
        ("measure specs/kstate.gc --graph any --to Legitimate", "only for `check`"),
    ] {
        assert_eq!(
            run_stabcheck(arguments).assert_status(2).assert_output_contains(cause).stdout,
            "",
            "{arguments}"
        );
    }
}

#[test]
fn limit_gives_unknown_with_progress() {
    let output = run_stabcheck(&format!(
        "explore {ODOMETER_ARGUMENTS} --engine sparse --timeout 0.5 --format json"
    ));
    let report = output.assert_status(3).parse_json();
    assert_eq!([&report["states"], &report["stop"]], [&json!(null), &json!("timeout")]);
    assert_ne!(report["progress"]["states"], "0");
    run_stabcheck("explore specs/dp.gc --graph path:4 --engine sparse --memory 1MiB")
        .assert_status(3)
        .assert_output_contains("memory");

    let measure =
        format!("measure {ODOMETER_ARGUMENTS} --from init --to Full --timeout 0.2s --format json");
    assert_eq!(
        run_stabcheck(&measure).assert_status(3).parse_json().get("steps"),
        None,
        "null would mean no bound"
    );
}

/// Reads standard error until a line contains `text`.
fn wait_for_stderr_line(child: &mut Child, text: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(text)), "no line has {text:?}");
}

fn spawn_piped(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[cfg(unix)]
fn interrupt_and_wait(child: Child) -> CommandOutput {
    let kill = Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status();
    assert!(kill.unwrap().success());
    child.wait_with_output().unwrap().into()
}

#[cfg(unix)]
#[test]
fn sigint_gives_unknown() {
    // The note on `--faults` is printed after the signal handler is installed.
    let arguments =
        format!("check {ODOMETER_ARGUMENTS} --property endless --faults 1 --timeout 60s");
    let mut child = spawn_piped(build_command(get_repository_root(), &arguments));
    wait_for_stderr_line(&mut child, "note:");
    interrupt_and_wait(child)
        .assert_status(3)
        .assert_output_contains("interrupted")
        .assert_output_contains("1 is unknown");
}

#[cfg(unix)]
#[test]
fn watch_rechecks_when_base_spec_changes() {
    let derived = "program D extends \"b.gc\"\nproperty stays: closed 2.on";
    let project = TempProject::with_files(&[("b.gc", BLINKER_SPEC), ("d.gc", derived)]);
    let mut child = spawn_piped(project.build_command("check d.gc --graph path:2 --watch"));
    for text in ["program Broken {", &BLINKER_SPEC.replace("i == 1 ->", "true ->")] {
        wait_for_stderr_line(&mut child, "Waiting for a change");
        project.write_file("b.gc", text);
    }
    wait_for_stderr_line(&mut child, "Waiting for a change");
    interrupt_and_wait(child)
        .assert_output_contains("1 property: 1 holds")
        .assert_output_contains("1 property: 1 FAILS");
}

#[test]
fn closed_pipe_preserves_exit_status() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut check =
        build_command(get_repository_root(), "check specs/kstate.gc --graph ring:4 --set K=2");
    assert_eq!(
        CommandOutput::from(check.stdout(writer).output().unwrap()).assert_status(1).stderr,
        ""
    );
}

#[cfg(target_os = "linux")]
#[test]
fn full_disk_is_an_error() {
    let full_device = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let mut check = build_command(get_repository_root(), "check specs/kstate.gc --graph ring:3");
    CommandOutput::from(check.stdout(full_device).output().unwrap())
        .assert_status(2)
        .assert_output_contains("cannot write to standard output");
}

#[test]
fn completions_include_options() {
    for shell in ["bash", "zsh", "fish"] {
        run_stabcheck(&format!("completions {shell}"))
            .assert_status(0)
            .assert_output_contains("update-baseline");
    }
}

#[test]
fn large_count_is_rounded_in_text_and_exact_in_json() {
    let check = "check specs/dp.gc --graph path:5 --property r1";
    run_stabcheck(check).assert_status(0).assert_output_contains("7.73 × 10^25 states");
    let json = run_stabcheck(&format!("{check} --format json")).parse_json();
    assert_eq!(json["results"][0]["states"], (1_u128 << 86).to_string().as_str());
}
