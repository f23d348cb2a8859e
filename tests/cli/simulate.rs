//! `stabcheck simulate`. The `simulate` crate tests its steps against the interpreter.

use std::fs::File;

use serde_json::{Value, json};

use crate::common::{CommandOutput, TempProject, build_command, run_stabcheck};

/// Each process counts up to 3, and stops.
const COUNTERS_SPEC: &str = "
program Counters
process i {
    public x: 0..3
    action up: x < 3 -> { x := x + 1 }
}
init zero
def Done = forall u in procs: u.x == 3
";

/// Simulates `COUNTERS_SPEC` followed by `extra_declarations`.
fn simulate_counters(extra_declarations: &str, arguments: &str) -> CommandOutput {
    let project =
        TempProject::with_files(&[("a.gc", &format!("{COUNTERS_SPEC}{extra_declarations}"))]);
    let output = project.run_stabcheck(&format!("simulate a.gc {arguments}"));
    assert!(!output.stdout.contains("holds"), "{}", output.stdout);
    output
}

fn get_first_result(output: CommandOutput) -> Value {
    output.parse_json()["results"][0].take()
}

#[test]
fn counts_steps_and_rounds_under_each_daemon() {
    let get_statistics = |daemon: &str| {
        let arguments = format!("--graph ring:5 --to Done --daemon {daemon} --format json");
        let actual =
            &get_first_result(simulate_counters("", &arguments).assert_status(0))["convergence"];
        let get_statistic = |unit: &str, name: &str| actual[unit][name].as_u64().unwrap();
        assert_eq!((&actual["arrived"], get_statistic("rounds", "max")), (&json!(100), 3));
        (get_statistic("steps", "min"), get_statistic("steps", "max"))
    };
    assert_eq!([get_statistics("central"), get_statistics("synchronous")], [(15, 15), (3, 3)]);
    // On a ring of five, at most two processes that are not neighbours move together.
    assert!(get_statistics("distributed").0 < 8 && (8..15).contains(&get_statistics("local").0));
}

#[test]
fn no_run_exceeds_measured_worst_case() {
    for spec in
        ["kstate.gc --graph ring:5", "matching.gc --graph complete:4", "bfs.gc --graph ring:4"]
    {
        let worst_case =
            run_stabcheck(&format!("measure specs/{spec} --to Legitimate --format json"))
                .parse_json();
        let output =
            run_stabcheck(&format!("simulate specs/{spec} --runs 500 --stay 20 --format json"));
        let actual = &get_first_result(output.assert_status(0))["convergence"];
        assert_eq!(actual["arrived"], 500);
        for unit in ["steps", "rounds"] {
            assert!(
                (1..=worst_case[unit].as_u64().unwrap())
                    .contains(&actual[unit]["max"].as_u64().unwrap())
            );
        }
    }
}

#[test]
fn results_depend_only_on_seed() {
    let get_statistics = |options: &str| {
        let output = run_stabcheck(&format!(
            "simulate specs/mis.gc --graph grid:9x9 --faults 5 {options} --format json"
        ));
        get_first_result(output.assert_status(0))["recovery"].take()
    };
    assert_eq!(get_statistics("--threads 1"), get_statistics("--threads 3"));
    assert_ne!(get_statistics("--seed 1"), get_statistics("--seed 2"));
}

#[test]
fn measures_recovery_from_each_burst() {
    let output =
        simulate_counters("", "--graph path:50 --to Done --faults 2 --bursts 9 --format json");
    let actual = &get_first_result(output.assert_status(0))["recovery"];
    assert_eq!([&actual["arrived"], &actual["steps"]["min"], &actual["steps"]["max"]], [900, 0, 6]);
    // Recovery from a fault takes 1.5 steps on average, and a fault occurs every 10.
    let output = simulate_counters(
        "",
        "--graph path:2 --to Done --faults 1 --every 10 --steps 5000 --format json",
    );
    assert!(
        (get_first_result(output.assert_status(0))["availability"].as_f64().unwrap() - 0.85).abs()
            < 0.005
    );
    simulate_counters("", "--graph path:2 --faults 1")
        .assert_status(2)
        .assert_output_contains("--every");
}

#[test]
fn distinguishes_unfinished_stuck_and_interrupted_runs() {
    simulate_counters("", "--graph path:2 --to Done --steps 5")
        .assert_status(0)
        .assert_output_contains("100 had not arrived");
    simulate_counters("", "--graph path:2 --to false")
        .assert_status(0)
        .assert_output_contains("100 ended short of it");
    let nonterminating_command =
        "simulate specs/mis.gc --graph path:2 --daemon synchronous --from zero";
    run_stabcheck(&format!(
        "{nonterminating_command} --no-watch --steps 1000000000000 --timeout 0.2s"
    ))
    .assert_status(3)
    .assert_output_contains("cut short");
}

#[test]
fn timeout_is_not_attributed_to_the_step_limit() {
    let command = "simulate specs/mis.gc --graph path:2 --daemon synchronous --from zero \
        --no-watch --steps 1000000000000 --timeout 0.5s --threads 1";
    let output = run_stabcheck(command)
        .assert_status(3)
        .assert_output_contains("1 had not arrived when the simulation was cut short");
    assert!(!output.stdout.contains("--steps"), "{}", output.stdout);
}

/// Simulates a spec whose only variable is `clock: 0..max_clock`, from the states of `init`.
fn simulate_clocks(max_clock: u32, init: &str, arguments: &str) -> CommandOutput {
    let spec = format!(
        "program Clocks
        process i {{
            public clock: 0..{max_clock}
            action idle: true -> {{ skip }}
        }}
        init {init}
        property is_start: from true: always ({init})"
    );
    let project = TempProject::with_files(&[("a.gc", &spec)]);
    project.run_stabcheck(&format!("simulate a.gc --steps 5 {arguments}"))
}

#[test]
fn finds_start_states_that_local_search_misses() {
    let chain = "forall u in procs if u > 1: u.clock == u.left.clock + 1";
    let modular_chain = "forall u in procs if u > 1: u.clock == (u.left.clock + 7) mod 256";
    for (max_clock, init, graph) in [
        (255, chain, "ring:4"),
        (255, chain, "ring:100"),
        (255, modular_chain, "ring:300"),
        (9_999_999, chain, "ring:3"),
    ] {
        let output = simulate_clocks(max_clock, init, &format!("--graph {graph} --runs 3"));
        output
            .assert_status(0)
            .assert_output_contains("3 runs")
            .assert_output_contains("no violation seen");
    }
    // The runs start in different states.
    let arguments = "--graph ring:4 --runs 40 --to '1.clock < 128' --format json";
    let arrived =
        get_first_result(simulate_clocks(255, chain, arguments).assert_status(0))["convergence"]["arrived"].take();
    assert!((5..35).contains(&arrived.as_u64().unwrap()), "{arrived}");
}

#[test]
fn reports_no_start_state_only_if_there_is_none() {
    let cycle = "forall u in procs: u.clock == u.left.clock + 1";
    for max_clock in [15, 999] {
        simulate_clocks(max_clock, cycle, "--graph ring:3")
            .assert_status(2)
            .assert_output_contains("there is no start state");
    }
    // Backtracking is exponential on parity constraints, so the symbolic engine decides this.
    let parities = "(sum u in procs: u.clock) mod 2 == 0 and (sum u in procs: u.clock) mod 4 == 1";
    simulate_clocks(1, parities, "--graph ring:40")
        .assert_status(2)
        .assert_output_contains("there is no start state");
    // No method decides this in time.
    let remainder = "1.clock * 2.clock mod 1000000000039 == 123456789012";
    let output = simulate_clocks(999_999_999, remainder, "--graph path:2 --timeout 300ms");
    assert!(
        !output
            .assert_status(3)
            .assert_output_contains("time ran out")
            .stdout
            .contains("no start state")
    );
}

#[test]
fn counts_event_occurrences() {
    let arguments =
        "--graph path:2 --daemon synchronous --count up --count 1.up --count 'Done' --format json";
    let actual = get_first_result(simulate_counters("", arguments).assert_status(0));
    let mean = |index: usize, name: &str| actual["counts"][index][name]["mean"].as_f64().unwrap();
    assert_eq!([0, 1, 2].map(|index| mean(index, "occurrences")), [6.0, 3.0, 1.0]);
    assert_eq!([0, 1, 2].map(|index| mean(index, "steps_each")), [0.5, 1.0, 3.0]);
    let ring = "simulate specs/kstate.gc --graph ring:7 --count advance --warm-up 20 --steps 900 --format json";
    assert_eq!(
        get_first_result(run_stabcheck(ring))["counts"][0]["steps_each"],
        json!({"mean": 7.0, "error": 0.0})
    );
    simulate_counters("", "--graph path:2 --count 3.up")
        .assert_status(2)
        .assert_output_contains("no action `3.up`");
}

#[test]
fn detects_each_kind_of_violation() {
    for (claim, expected_result) in [
        ("closed 1.x < 2", "fails"),
        ("closed 1.x > 1", "no_violation"),
        ("from init: forall u in procs: always u.x < 3", "fails"),
        ("from 1.x == 2: always 1.x >= 2", "no_violation"),
        ("from 1.x == 0 and 2.x > 3: always false", "never_applied"),
        ("from init: eventually false", "not_watched"),
        ("stabilizes to Done and 1.x == 0", "fails"),
        ("stabilizes to Done within 5 steps", "fails"),
        ("stabilizes to Done within 6 steps", "no_violation"),
        ("stabilizes to Done within 2 rounds", "fails"),
        ("stabilizes to Done within 3 rounds", "no_violation"),
    ] {
        let (property, arguments) = (format!("property p: {claim}"), "--graph path:2 --from init");
        let status = i32::from(expected_result == "fails");
        let actual = get_first_result(
            simulate_counters(&property, &format!("{arguments} --format json"))
                .assert_status(status),
        );
        assert_eq!(actual["properties"][0]["seen"], expected_result, "{claim}");
        simulate_counters(&property, arguments).assert_status(status);
        simulate_counters(&property.replace("p:", "p expect fails:"), arguments).assert_status(0);
    }
}

#[test]
fn injected_fault_is_not_a_violation() {
    let output = simulate_counters(
        "property p: closed Done",
        "--graph path:3 --faults 3 --every 20 --steps 200",
    );
    output.assert_status(0).assert_output_contains("no violation seen");
}

#[test]
fn tail_on_large_graph_shows_few_processes() {
    let output =
        simulate_counters("property p: from init: always 700.x < 3", "--graph ring:1000 --runs 1");
    let output = output
        .assert_status(1)
        .assert_output_contains("only process 700")
        .assert_output_contains("700.x  2  -> 3");
    assert!(output.stdout.lines().count() < 30, "{}", output.stdout);
}

#[test]
fn reports_runtime_errors_with_tail() {
    let overflow = "process i { action over: x == 3 -> { x := x + 1 } }";
    simulate_counters(overflow, "--graph path:1")
        .assert_status(2)
        .assert_output_contains("the value is 4")
        .assert_output_contains("after step 3 of run 1");
    simulate_counters("", "--graph path:1 --to '1 div (2 - 1.x) > 5'")
        .assert_status(2)
        .assert_output_contains("after step 2");
    let conflict_spec =
        "atomicity none\nglobal g: 1..2\nprocess i { action put: true -> { g := i } }";
    let project = TempProject::with_files(&[("a.gc", &format!("program Clash\n{conflict_spec}"))]);
    project
        .run_stabcheck("simulate a.gc --graph path:2 --daemon distributed")
        .assert_status(2)
        .assert_output_contains("different values");
}

#[test]
fn finds_start_states_on_large_graphs() {
    let inputs = "process i { input root: bool }\nassume (count u in procs: u.root) == 1";
    for start in [
        "zero",
        "forall (u, v) in links: u.x != v.x",
        "forall (u, v) in links: u.x == v.x",
        "(sum u in procs: u.x) == 7 and forall u in procs: u.root => u.x == 2",
    ] {
        let to = format!("({start}) and (count u in procs: u.root) == 1");
        let arguments = format!(
            "--graph ring:2000 --runs 2 --steps 0 --stay 0 --from '{start}' --to '{to}' --format json"
        );
        assert_eq!(
            get_first_result(simulate_counters(inputs, &arguments).assert_status(0))["convergence"]
                ["arrived"],
            2
        );
    }
    simulate_counters("", "--graph ring:3 --from '1.x < 2.x and 2.x < 1.x'")
        .assert_status(2)
        .assert_output_contains("no start state");
}

#[test]
fn interactive_mode_takes_and_undoes_steps() {
    let spec = format!("{COUNTERS_SPEC}property p: from init: always 2.x < 2");
    let input =
        "back\r\n2\r\n1 2\r\n9\r\n2\r\nback 2\r\nset 1.x = 3\r\ntrace\r\nrandom 9\r\nnonsense\r\n";
    let project = TempProject::with_files(&[("a.gc", &spec), ("typed", input)]);
    let mut command =
        build_command(&project.get_path(""), "simulate a.gc --graph path:2 --interactive");
    let output = CommandOutput::from(
        command.stdin(File::open(project.get_path("typed")).unwrap()).output().unwrap(),
    );
    let output = output.assert_status(0);
    let mut responses = output.stdout.split("\n> ").skip(1);
    for expected in [
        "This is the start",
        "1.x = 0, 2.x = 1",
        "a step is one choice",
        "not a number from 1 to 2",
        "p fails",
        "1.x = 0, 2.x = 0",
        "[1]  2.up",
        "start   1.x = 3, 2.x = 0",
        "No action is enabled",
        "not a command",
    ] {
        let response = responses.next().unwrap();
        assert!(response.contains(expected), "no {expected:?} in\n{response}");
    }
}

#[test]
fn large_graph_converges_identically_on_any_thread_count() {
    let get_result = |thread_count: u32| {
        let arguments = format!(
            "simulate specs/manne_matching.gc --graph random:20000+40000 --runs 1 --faults 3 --memory 100M --threads {thread_count} --format json"
        );
        let mut result = get_first_result(run_stabcheck(&arguments).assert_status(0));
        result["seconds"].take();
        result
    };
    let result = get_result(1);
    assert_eq!([&result["convergence"]["arrived"], &result["recovery"]["arrived"]], [1, 1]);
    assert_eq!(result, get_result(2));
}

#[test]
fn large_graph_reports_counts_violations_and_runtime_errors() {
    let arguments = "--graph ring:2501 --runs 1 --format json";
    let output = simulate_counters("", &format!("{arguments} --to Done --count up --count Done"));
    let result = get_first_result(output.assert_status(0));
    assert_eq!([0, 1].map(|index| &result["counts"][index]["occurrences"]["max"]), [7503, 1]);

    for claim in [
        "from init: always 700.x < 3",
        "from init: always (forall u in procs: u.x < 3)",
        "zero converges to Done",
        "stabilizes to Done within 100 steps",
    ] {
        let output = simulate_counters(&format!("property p: {claim}"), arguments);
        assert_eq!(get_first_result(output.assert_status(1))["properties"][0]["seen"], "fails");
    }

    let overflow = "process i if i == 9 { action over: x == 3 -> { x := x + 1 } }";
    let output = simulate_counters(overflow, "--graph ring:2501 --runs 1").assert_status(2);
    assert!(
        output.stderr.contains("`9.x` is assigned") && output.stderr.contains("a.gc:9"),
        "{}",
        output.stderr
    );
}
