//! `stabcheck refine`, and the specs of sections 4.2 to 6 of the first paper.

use crate::common::{CommandOutput, TempProject, get_repository_root, run_stabcheck};

/// This spec and the next have a redundant read of the neighbours, so that they get images as in
/// the paper.
const WAIT_GO_SPEC: &str = "program WaitGo
    process i {
        public x: bool
        action wait: not x and forall j in nbrs: j.x == j.x -> { skip }
        action go: not x -> { x := true }
    }
    property ends: stabilizes silently to forall u in procs: u.x";

const SPIN_STOP_SPEC: &str = "program SpinStop
    process i {
        public x: 0..2
        action spin: x < 2 and forall j in nbrs: j.x == j.x -> { x := 1 - x }
        action stop: x < 2 -> { x := 2 }
    }";

/// The H of `specs/c.gc`.
const INDEPENDENT_SET_SPEC: &str = "program Independent
    process i {
        public x: bool
        def seen = exists j in nbrs: j.x
        action h1: x == seen -> { x := not seen }
    }";

/// Creates a project with the refinement of `text` as `low.gc`.
fn create_refined_project(text: &str, options: &str) -> TempProject {
    let project = TempProject::with_files(&[("high.gc", text)]);
    project.write_file(
        "low.gc",
        &project.run_stabcheck(&format!("refine high.gc {options}")).assert_status(0).stdout,
    );
    project
}

fn read_shipped_spec(name: &str) -> String {
    std::fs::read_to_string(get_repository_root().join(format!("specs/{name}.gc"))).unwrap()
}

/// Formats the state, transition and level counts of an `explore` report.
fn format_counts(output: CommandOutput) -> String {
    let json = output.assert_status(0).parse_json();
    format!("{} / {} / {}", json["states"], json["transitions"], json["levels"]).replace('"', "")
}

fn get_verdict(output: &CommandOutput, property: &str) -> (String, Option<u64>) {
    let json = output.parse_json();
    let result =
        json["results"].as_array().unwrap().iter().find(|result| result["property"] == property);
    let result = result.unwrap_or_else(|| panic!("no property {property}"));
    (result["verdict"].as_str().unwrap().to_owned(), result["trace"]["steps"].as_u64())
}

#[test]
fn refined_examples_pass_their_checks() {
    for name in ["kstate", "mis", "matching", "colouring", "bfs", "fourstate"] {
        let project = create_refined_project(&read_shipped_spec(name), "");
        let output =
            project.run_stabcheck("check low.gc --graph path:2 --format json").assert_status(0);
        assert_eq!(get_verdict(&output, "stabilizing").0, "holds", "{name}");
        let refined_text = project.read_file("low.gc");
        assert_eq!(
            refined_text.contains("gives up completeness"),
            ["matching", "fourstate"].contains(&name)
        );
        assert!(
            refined_text.contains("atomicity low") && !refined_text.contains("extends"),
            "{name}"
        );
        project.run_stabcheck("fmt --check low.gc").assert_status(0);
    }
}

#[test]
fn refinement_of_h_is_equivalent_to_c() {
    let project = create_refined_project(INDEPENDENT_SET_SPEC, "");
    let c = get_repository_root().join("specs/c.gc").display().to_string().replace('\\', "/");
    for (name, base, other) in [("one.gc", "low.gc", &c[..]), ("two.gc", &c, "low.gc")] {
        let claims = "property same: from true: refines Other steps";
        project.write_file(
            name,
            &format!("program P extends {base:?}\nabstraction Other = {other:?}\n{claims}"),
        );
        project.run_stabcheck(&format!("check {name} --graph path:2 path:3")).assert_status(0);
    }
    for options in ["--from I_C --graph path:2", "--graph path:3"] {
        let explore = |spec: &str| {
            format_counts(
                project.run_stabcheck(&format!("explore {spec:?} {options} --format json")),
            )
        };
        assert_eq!(explore("low.gc"), explore(&c));
    }
}

#[test]
fn broken_refinement_fails_with_trace() {
    for (old, new, property) in [
        ("action c5[j in nbrs]: stale(j)", "action c5[j in nbrs]: false", "stabilization"),
        ("action c6: wanted", "action c6: false", "fixpoint_preservation"),
        ("action c2: ready and home", "action c2: ready", "soundness"),
    ] {
        let project = create_refined_project(INDEPENDENT_SET_SPEC, "");
        project.replace_in_file("low.gc", old, new);
        let output = project
            .run_stabcheck(&format!("check low.gc --property {property} --format json"))
            .assert_status(1);
        assert!(get_verdict(&output, property).1.is_some(), "{new}");
    }
}

#[test]
fn refinement_preserves_failure_to_stabilize() {
    let project = create_refined_project(
        &read_shipped_spec("kstate")
            .replace("const K = n", "const K = 1 + 0 * n")
            .replace("== 1\n", "== 2\n"),
        "",
    );
    let output = project.run_stabcheck("check low.gc --format json").assert_status(1);
    assert_eq!(
        [get_verdict(&output, "stabilizing").0, get_verdict(&output, "soundness").0],
        ["fails", "holds"]
    );

    let nonterminating_spec = "program Restless
        process i { public x: 0..2  action spin: x < 2 -> { x := 1 - x } }
        property ends: stabilizes to forall u in procs: u.x == 2";
    create_refined_project(nonterminating_spec, "")
        .run_stabcheck("check low.gc --property ends")
        .assert_status(1)
        .assert_output_contains("loop");
}

#[test]
fn action_pointer_preserves_fairness_but_not_completeness() {
    let project = create_refined_project(WAIT_GO_SPEC, "");
    project.run_stabcheck("check low.gc").assert_status(0).assert_output_contains("ends");
    assert_eq!(
        format_counts(project.run_stabcheck("explore low.gc --format json")),
        "449 / 896 / 28"
    );

    let project = create_refined_project(SPIN_STOP_SPEC, "");
    assert_eq!(
        format_counts(project.run_stabcheck("explore low.gc --format json")),
        "734 / 1552 / 35"
    );
    project.write_file(
        "low.gc",
        &(project.read_file("low.gc") + "property all: from I_C: refines H completeness"),
    );
    project
        .run_stabcheck("check low.gc --property all")
        .assert_status(1)
        .assert_output_contains("1.spin, then 1.spin");
}

#[test]
fn refines_types_roles_inputs_and_colliding_names() {
    let name_collision_spec = "program Awkward
        const K = 1
        type Side = enum { left, right }
        message Note { none, some(level: 0..K) }
        process me {
            input y: bool
            public a[s in Side]: bool
            def ready(p) = p.a[left] == p.y
            action c1[s in Side]: a[s] != exists h in nbrs: h.y -> { a[s] := not a[s] }
        }
        process me if me == 1 {
            private home: Note
            optional action ask: home is none and forall other in nbrs: ready(other) -> {
                choose slot in 0..K { home := some(slot) }
            }
        }
        assume exists u in procs: u.y
        init zero
        property stabilization: stabilizes to forall (u, v) in links: u.a[right] == v.y
        property still: from init: always (deadlock => not enabled(1.c1[left]))
        property counted: from init: next true or taken(1.c1)";
    let project = create_refined_project(name_collision_spec, "");
    let output = project
        .run_stabcheck("check low.gc --property stabilization still soundness --format json");
    assert_eq!(get_verdict(&output.assert_status(0), "stabilization").0, "holds");
    assert!(project.read_file("low.gc").contains("`counted` is left out"));
}

#[test]
fn refines_structured_values_procedures_and_initial_values() {
    let spec = "program Structured
        type Entry = record { last: 0..1 }
        process i {
            public entry: Entry = Entry(if i == 1 then 1 else 0)
            public seen[k in 0..0]: bool = [false]
            proc adopt(j) { assert j != i; entry.last := j.entry.last; seen := j.seen }
            action copy[j in in_nbrs]: (entry.last, 1) < (j.entry.last, 0) -> { adopt(j) }
        }
        property spreads: from init: eventually always 2.entry.last == 1
        property stays: from init: always 2.entry.last == 0
        property possible: from init: reachable 2.entry.last == 1";
    for options in ["", "--drinking"] {
        let project = create_refined_project(spec, options);
        let output =
            project.run_stabcheck("check low.gc --property spreads stays soundness --format json");
        for (property, expected) in
            [("spreads", "holds"), ("stays", "fails"), ("soundness", "holds")]
        {
            assert_eq!(get_verdict(&output, property).0, expected, "{property} {options}");
        }
        assert!(project.read_file("low.gc").contains("`possible` is left out: `reachable`"));
    }
}

#[test]
fn drinking_allows_concurrent_nonconflicting_actions() {
    let two_sets = "program TwoSets
        process i {
            public x, z: bool
            action first: x == exists j in nbrs: j.x -> { x := not x }
            action second: z and exists j in nbrs: j.z -> { z := false }
        }
        property stabilizing: stabilizes silently to 1.x != 2.x and not (1.z and 2.z)";
    let project = create_refined_project(two_sets, "--drinking");
    let exclusion_properties =
        "property alike: from I_C: always not (enabled(1.c2[1]) and enabled(2.c2[2]))
        property unlike expect fails: from I_C: always not (enabled(1.c2[1]) and enabled(2.c2[4]))";
    project.write_file("low.gc", &(project.read_file("low.gc") + exclusion_properties));
    project
        .run_stabcheck("check low.gc --property stabilization soundness safety alike unlike")
        .assert_status(0);
}

#[test]
fn refuses_unsupported_specs() {
    run_stabcheck("refine specs/peterson.gc")
        .assert_status(2)
        .assert_output_contains("atomicity high");
    run_stabcheck("refine specs/refinement/handshake.gc")
        .assert_status(2)
        .assert_output_contains("channels");
    for (declarations, expected) in [
        ("action reset: true -> { skip }", "an action of no process"),
        ("constraint true", "a `constraint`"),
        ("fairness global", "`fairness global`"),
        ("init faults(1, zero)", "`faults` in `init`"),
        ("process i { channel c: set of bool }", "channels"),
        ("process i { public s: subset of bool  action a[b in s]: b -> {} }", "over a variable"),
        ("process i { action a[q in subsets(nbrs)]: true -> {} }", "a structured type"),
        ("process i { public p: nbrs  action a: reaches(i, p, 1) -> {} }", "`reaches`"),
    ] {
        TempProject::with_files(&[("high.gc", &format!("program P {declarations}"))])
            .run_stabcheck("refine high.gc")
            .assert_status(2)
            .assert_output_contains(expected);
    }
}

#[test]
fn extensions_match_reference_counts() {
    for (arguments, expected) in [
        ("free_choice.gc", "3888 / 8096 / 49"),
        ("../dp.gc --daemon distributed", "1776 / 5728 / 32"),
        ("../dp.gc --daemon distributed --from true", "8388608 / 86497280 / 1"),
        ("power_set.gc", "92 / 211 / 12"),
        ("power_set.gc --from true", "134217728 / 1618051072 / 1"),
        ("drinking.gc", "3154176 / 13923840 / 93"),
        ("drinking.gc --graph 1-3,1-4", "983232 / 4722816 / 84"),
        ("unfair.gc --graph path:2", "832 / 1408 / 69"),
        ("unfair.gc --graph path:3", "80832 / 232768 / 107"),
        ("unfair.gc --graph 1-2,1-3", "105472 / 312128 / 105"),
        ("unfair.gc --graph 1-3,2-3", "89728 / 270272 / 111"),
        ("unfair.gc --graph ring:3", "1253568 / 4760064 / 124"),
        ("unfair_repaired.gc --graph path:3", "75776 / 215808 / 140"),
        ("unfair_repaired.gc --graph 1-2,1-3", "104960 / 310336 / 125"),
        ("unfair_repaired.gc --graph 1-3,2-3", "36737 / 93009 / 122"),
        ("unfair_repaired.gc --graph ring:3", "459515 / 1509539 / 241"),
        ("handshake.gc", "288 / 1296 / 1"),
        ("handshake.gc --set C=2 --set K=4", "14112 / 96432 / 1"),
        ("handshake.gc --set C=2", "48050 / 335575 / 1"),
        ("dp_messages.gc", "8829 / 52008 / 47"),
        ("dp_messages.gc --from true", "778752 / 5649696 / 1"),
        ("dp_messages.gc --set C=2", "247320 / 2086940 / 75"),
        ("c_messages.gc", "980 / 5340 / 21"),
        ("c_messages.gc --from true", "46080000 / 318067200 / 1"),
        ("c_messages.gc --set TOGGLE=true", "37721 / 218709 / 77"),
        ("c_messages.gc --set TOGGLE=true --from true", "46080000 / 341107200 / 1"),
    ] {
        let output = run_stabcheck(&format!("explore specs/refinement/{arguments} --format json"));
        assert_eq!(format_counts(output), expected, "{arguments}");
    }
}

#[test]
fn extensions_match_reference_verdicts() {
    for (arguments, status) in [
        ("naive.gc", 0),
        ("theorems.gc", 0),
        ("theorems.gc --set TOGGLE=true --property fixpoints steps fair completeness", 0),
        ("clean.gc", 0),
        ("free_choice.gc", 0),
        ("power_set.gc", 0),
        ("drinking.gc", 0),
        ("unfair.gc", 0),
        ("unfair.gc --graph path:2 --property stabilization liveness", 1),
        ("unfair_repaired.gc --graph path:3", 0),
        ("dp_messages.gc --set K=2..3", 0),
        ("dp_messages.gc --set C=2 --set K=2 --property safe_in_the_end", 1),
        ("c_messages.gc --set K=2 --set TOGGLE=true", 0),
        ("c_messages.gc --set K=2", 0),
    ] {
        run_stabcheck(&format!("check specs/refinement/{arguments}")).assert_status(status);
    }
    let ring = run_stabcheck(
        "check specs/refinement/unfair_repaired.gc --graph ring:3 --property alive --format json",
    );
    assert_eq!(get_verdict(&ring, "alive"), ("fails".to_owned(), Some(14)));
}

#[test]
fn handshake_stabilizes_iff_range_exceeds_twice_capacity() {
    for capacity in 1..=2 {
        for range in 2..=2 * capacity + 2 {
            let arguments = format!("--set C={capacity} --set K={range} --format json");
            let output = run_stabcheck(&format!("check specs/refinement/handshake.gc {arguments}"));
            assert_eq!(get_verdict(&output, "invariant").0, "holds");
            assert_eq!(get_verdict(&output, "stabilization").0 == "holds", range > 2 * capacity);
        }
    }
    let weak = read_shipped_spec("refinement/handshake").replace("strong action", "action");
    TempProject::with_files(&[("weak.gc", &weak)])
        .run_stabcheck("check weak.gc --property stabilization")
        .assert_status(1);
}

#[test]
fn message_passing_fails_without_each_safeguard() {
    let dp = read_shipped_spec("refinement/dp_messages");
    for (old, new) in [
        ("strong action", "action"),
        ("timeout[j in nbrs]: true", "timeout[j in nbrs]: not back[j]"),
    ] {
        let project = TempProject::with_files(&[("dp_messages.gc", &dp)]);
        project.replace_in_file("dp_messages.gc", old, new);
        project.run_stabcheck("check dp_messages.gc --property liveness").assert_status(1);
    }
    let project = TempProject::with_files(&[
        ("dp_messages.gc", &dp),
        ("c.gc", &read_shipped_spec("refinement/c_messages")),
    ]);
    project.replace_in_file(
        "dp_messages.gc",
        "if x_image[j] != m.x",
        "if is_data and x_image[j] != m.x",
    );
    project.replace_in_file("dp_messages.gc", "r[j] := m.ready", "if is_data { r[j] := m.ready }");
    project.replace_in_file(
        "dp_messages.gc",
        "if j > i and not m.ready",
        "if is_data and j > i and not m.ready",
    );
    project.run_stabcheck("check dp_messages.gc").assert_status(0);
    let stale =
        project.run_stabcheck("check c.gc --set TOGGLE=true --property safety --format json");
    assert_eq!(get_verdict(&stale, "safety"), ("fails".to_owned(), Some(14)));
}

#[test]
fn costs_match_reference() {
    let run_cost_command = |command: &str, arguments: &str| {
        let line = format!("{command} specs/refinement/cost.gc {arguments} --format json");
        run_stabcheck(&line).assert_status(0).parse_json()["results"][0].clone()
    };
    for (graph, min_steps, max_steps) in
        [("path:2", 12, 14), ("path:3", 16, 18), ("star:3", 21, 25)]
    {
        let low_load_result =
            run_cost_command("measure", &format!("--graph {graph} --from init --to deadlock"));
        assert_eq!(
            [&low_load_result["least_steps"], &low_load_result["steps"]],
            [min_steps, max_steps],
            "{graph}"
        );
    }
    for (arguments, expected) in [
        ("path:2 --per", ["5", "8"]),
        ("path:3 --per", ["17/3", "13"]),
        ("path:2 --delay", ["1", "5"]),
        ("star:3 --delay", ["1", "5"]),
    ] {
        let high_load_result =
            run_cost_command("measure", &format!("--set HEAVY=true --graph {arguments} c2"));
        assert_eq!(
            [&high_load_result["least"], &high_load_result["most"]],
            expected,
            "{arguments}"
        );
    }
    let options = "--graph path:2 --set HEAVY=true --count c2 --delay c2 --runs 4 --steps 100000";
    let means = run_cost_command("simulate", options);
    for (actual, expected) in [(&means["counts"][0]["steps_each"], 6.80), (&means["delay"], 2.64)] {
        assert!((actual["mean"].as_f64().unwrap() - expected).abs() < 0.05, "{actual}");
    }
}

#[test]
fn refines_skip_actions_named_sets_and_shared_enum_values() {
    let types = "type C = enum { red, green } type D = enum { green, blue }";
    for (header, process_body) in [
        ("", "action a: x -> { skip } action b: not x -> { x := true }"),
        ("", "action a[c in {true} union {false}]: not x -> { x := true }"),
        (types, "private y: D action a[c in D]: not x -> { y := c; x := true }"),
    ] {
        let claim = "property p: stabilizes to forall u in procs: u.x";
        let spec =
            format!("program S {header} process i {{ public x: bool {process_body} }} {claim}");
        create_refined_project(&spec, "")
            .run_stabcheck("check low.gc --graph path:2 --vacuity ignore")
            .assert_status(0);
    }
}
