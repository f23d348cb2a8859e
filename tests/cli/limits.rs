//! `--timeout`, `--memory` and `ulimit -v` cover every phase of a command, and end it as "unknown".

use std::process::Command;
use std::time::Duration;

use stabcheck::{Check, CheckOptions, Options, Resources, Spec, Status};

use crate::common::{
    CommandOutput, TempProject, build_command, get_repository_root, run_stabcheck,
};

const SWEEP_SPEC: &str = "program Sweep
const K = 2
process i {
    public x: 0..K-1
    action reset: x != 0 -> { x := 0 }
}
property cleared: closed 1.x == 0
";

/// 771 graphs with a million settings each, which take minutes to expand.
const LARGE_SWEEP: &str = "--graph all:5 --set K=1..1000000 --where 'K == 2' --timeout 100ms";

#[test]
fn timeout_covers_planning_in_every_command() {
    let project = TempProject::with_files(&[("s.gc", SWEEP_SPEC)]);
    let report = project
        .run_stabcheck(&format!("check s.gc {LARGE_SWEEP} --format json"))
        .assert_status(3)
        .parse_json();
    assert_eq!(report["results"][0]["verdict"], "unknown");
    assert_eq!(report["results"][0]["graph"], "all:5");
    for command in [
        "explore s.gc",
        "measure s.gc --to true",
        "measure s.gc --per reset",
        "simulate s.gc",
        "mutate s.gc",
        "export s.gc --to promela",
    ] {
        project
            .run_stabcheck(&format!("{command} {LARGE_SWEEP}"))
            .assert_status(3)
            .assert_output_contains("time ran out");
    }
}

#[test]
fn timeout_covers_planning_in_the_library() -> stabcheck::Result<()> {
    let options = Options {
        set: vec!["K=1..1000000".into()],
        condition: Some("K == 2".into()),
        ..Options::on("all:5")
    };
    let resources = Resources { timeout: Some(Duration::from_millis(100)), ..Resources::default() };
    let check = Check::new(&Spec::parse("s.gc", SWEEP_SPEC)?, &options, &CheckOptions::default())?;
    assert_eq!(check.run(&resources)?.status(), Status::Undecided);
    Ok(())
}

#[test]
fn grounding_that_times_out_reports_its_time() {
    let spec = "program Slow
process i { public x: bool }
property p: closed forall a in 1..2000: forall b in 1..2000: a + b > 0 and 1.x";
    let project = TempProject::with_files(&[("s.gc", spec)]);
    let output = project.run_stabcheck("check s.gc --graph path:1 --timeout 200ms --format json");
    let result = &output.assert_status(3).parse_json()["results"][0];
    assert_eq!(result["verdict"], "unknown");
    assert!(result["seconds"].as_f64().unwrap() > 0.0, "{result}");
}

#[test]
fn work_that_never_started_shows_no_time() {
    let project = TempProject::with_files(&[("s.gc", SWEEP_SPEC)]);
    for command in ["check s.gc", "explore s.gc"] {
        let output = project.run_stabcheck(&format!("{command} {LARGE_SWEEP}")).assert_status(3);
        let mut lines = output.stdout.lines().filter(|line| !line.starts_with("1 property"));
        assert!(lines.all(|line| !line.contains(" ms")), "{}", output.stdout);
    }
}

#[test]
fn memory_limit_covers_reading_a_graph_file() {
    let edges = (0..200_000).map(|index| format!("{index},{}\n", index + 1));
    let graph = format!("source,target\n{}", String::from_iter(edges));
    let project = TempProject::with_files(&[("s.gc", SWEEP_SPEC), ("net.csv", &graph)]);
    // `--where false` skips grounding, and is a usage error if the graph has been read.
    project
        .run_stabcheck("check s.gc --graph net.csv --where false --memory 8MiB")
        .assert_status(3)
        .assert_output_contains("more than 8.0 MiB");
}

#[test]
fn memory_limit_covers_grounding() {
    run_stabcheck("check specs/dp.gc --graph ring:100000 --memory 16MiB")
        .assert_status(3)
        .assert_output_contains("more than 16.0 MiB");
}

#[test]
fn refine_accepts_a_timeout() {
    run_stabcheck("refine specs/mis.gc --timeout 10m")
        .assert_status(0)
        .assert_output_contains("atomicity low");
}

#[test]
fn mutants_share_one_copy_of_the_spec() {
    let actions =
        (0..150).map(|index| format!("action a{index}: x > 0 and x < 9 -> {{ x := x - 1 }}\n"));
    let spec = format!(
        "program P\nprocess i {{ public x: 0..2\n{}}}\nproperty p: closed 1.x == 0",
        String::from_iter(actions)
    );
    let project = TempProject::with_files(&[("s.gc", &spec)]);
    project
        .run_stabcheck("mutate s.gc --graph path:1 --memory 16MiB --engine sparse --threads 1")
        .assert_status(0)
        .assert_output_contains("600 changes");
}

/// Runs the binary with `arguments` in a shell, after the shell command `setup`.
#[cfg(target_os = "linux")]
fn run_in_shell(setup: &str, arguments: &str) -> CommandOutput {
    let script = format!("{setup}; exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_stabcheck")]).current_dir(get_repository_root());
    shell.output().unwrap().into()
}

#[cfg(target_os = "linux")]
#[test]
fn exhausted_address_space_is_unknown() {
    for command in ["check", "explore", "simulate"] {
        for kibibytes in [100_000, 400_000] {
            let arguments = format!("{command} specs/matching.gc --graph ring:3000000");
            run_in_shell(&format!("ulimit -v {kibibytes}"), &arguments).assert_status(3);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn hangup_interrupts_a_run_unless_it_is_ignored() {
    // The background loop sends SIGHUP to the binary once that has started its signal thread.
    let send_hangup = "(while kill -0 $$ && ! grep -qs ctrl-c /proc/$$/task/*/comm; do sleep 0.02; done; \
        sleep 0.2; kill -HUP $$) >/dev/null 2>&1 & true";
    let arguments = "explore specs/dp.gc --graph path:9 --engine sparse --threads 1 --timeout";
    run_in_shell(send_hangup, &format!("{arguments} 1m"))
        .assert_status(3)
        .assert_output_contains("interrupted");
    run_in_shell(&format!("trap '' HUP; {send_hangup}"), &format!("{arguments} 1s"))
        .assert_status(3)
        .assert_output_contains("time ran out");
}

#[test]
fn invalid_simd_level_is_a_usage_error() {
    let mut check = build_command(get_repository_root(), "check specs/mis.gc --graph path:2");
    let output = CommandOutput::from(check.env("STABCHECK_SIMD", "sse9").output().unwrap());
    output.assert_status(2).assert_output_contains(
        "`sse9` for STABCHECK_SIMD: expected `portable`, `avx2` or `avx512`",
    );
}

#[test]
fn option_and_configuration_have_the_same_maximum_thread_count() {
    let expected = "expected a thread count from 1 to 1024";
    run_stabcheck("check specs/mis.gc --threads 1025")
        .assert_status(2)
        .assert_output_contains(expected);
    let spec = "program P process i { public x: bool } property p: closed 1.x";
    let project = TempProject::with_files(&[("p.gc", spec)]);
    let run_with_thread_count = |count: u32| {
        let check = "[[check]]\nspec = 'p.gc'\ngraphs = ['path:1']";
        project.write_file(
            "stabcheck.toml",
            &format!("version = 1\n[limits]\nthreads = {count}\n{check}"),
        );
        project.run_stabcheck("ci --threads 1")
    };
    run_with_thread_count(1024).assert_status(0);
    run_with_thread_count(1025).assert_status(2).assert_output_contains(expected);
    run_with_thread_count(0).assert_status(2).assert_output_contains(expected);
}

#[test]
fn timeout_advice_does_not_count_unreachable_states() {
    let output =
        run_stabcheck("explore specs/dp.gc --graph path:9 --engine sparse --timeout 300ms");
    assert!(!output.stdout.contains("2^"), "{}", output.stdout);
    output.assert_status(3).assert_output_contains("time ran out");
}

#[cfg(target_os = "linux")]
#[test]
fn engines_that_exhaust_the_address_space_answer_unknown() {
    let spec = "program Product
        process i { public x, y: 0..16777215  action step: true -> { x := (x * y + 1) mod 16777216 } }";
    let project = TempProject::with_files(&[("p.gc", spec)]);
    for (engine, kibibytes) in [("symbolic", 160_000), ("symbolic", 300_000), ("sparse", 200_000)] {
        let path = project.get_path("p.gc");
        let arguments = format!("explore {} --graph path:1 --engine {engine}", path.display());
        run_in_shell(&format!("ulimit -v {kibibytes}"), &arguments)
            .assert_status(3)
            .assert_output_contains("of memory");
    }
}
