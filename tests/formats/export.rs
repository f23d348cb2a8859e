//! Runs SPIN and Rumur on exports, and compares their counts and verdicts with stabcheck's.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Arc;

use rayon::prelude::*;
use stabcheck::model::{
    Claim, Daemon, FairnessKind, FairnessStrength, Formula, Operator, Property,
};
use stabcheck::{EngineChoice, Model};
use stabcheck_check::Checker;
use stabcheck_export::{ExportFormat, export_model};
use stabcheck_testkit::{ModelGenerator, get_test_seeds};

use crate::common::{CommandOutput, TempProject, is_installed, run_stabcheck};

/// Runs the command in the opening comment of `text`, without optimization and with smaller tables,
/// after applying each of `replacements` to it.
fn run_exported_command(
    target: ExportFormat,
    text: &str,
    replacements: &[(&str, &str)],
) -> CommandOutput {
    let name = if target == ExportFormat::Promela { "model.pml" } else { "model.m" };
    let directory = TempProject::with_files(&[(name, text)]);
    let line = text.lines().find(|line| line.contains(name)).unwrap();
    let script = [("-O2", "-O0"), ("-m10000000", "-m300000 -w18")]
        .iter()
        .chain(replacements)
        .fold(line[3..].to_owned(), |script, (old, new)| script.replace(old, new));
    Command::new("sh")
        .args(["-c", &script])
        .current_dir(directory.get_path(""))
        .output()
        .unwrap()
        .into()
}

/// Runs SPIN or Rumur on `text`. Returns whether the property holds, and the model's state count.
fn run_peer(target: ExportFormat, text: &str) -> (bool, u64) {
    let CommandOutput { status, stdout, stderr } = run_exported_command(target, text, &[]);
    let output = stdout + &stderr;
    let parse_count = |suffix: &str| {
        let prefix = output.rsplit_once(suffix).unwrap_or_else(|| panic!("{output}\n{text}")).0;
        prefix.split_whitespace().last().unwrap().parse::<u64>().unwrap()
    };
    assert!(!output.contains("depth too small"), "{output}");
    let (success_message, state_count) = match target {
        ExportFormat::Promela => ("errors: 0", parse_count(" states, stored").saturating_sub(2)),
        ExportFormat::Murphi => ("No error found", parse_count(" states, ")),
    };
    assert_eq!(status == 0, output.contains(success_message), "{output}");
    (status == 0, state_count)
}

fn list_installed_peers() -> Vec<(ExportFormat, &'static str)> {
    let has_program = |program, option| is_installed(Command::new(program).arg(option));
    let spin = has_program("spin", "-V").then_some((ExportFormat::Promela, "promela"));
    spin.into_iter()
        .chain(has_program("rumur", "--version").then_some((ExportFormat::Murphi, "murphi")))
        .collect()
}

#[test]
fn peers_match_counts_and_verdicts_on_shipped_specs() {
    let cases = [
        ("dp.gc --graph path:2", "", true),
        ("refinement/dp_messages.gc --graph path:2", "", true),
        ("matching.gc --graph star:4", "", true),
        ("refinement/drinking.gc --graph 1-3,2-4", "one_at_a_time", true),
        ("dp.gc --graph path:2 --set K=2", "safety", true),
        ("kstate.gc --graph ring:4", "stabilizing", false),
        ("kstate.gc --graph ring:4 --set K=2", "stabilizing", false),
        ("bfs.gc --graph ring:3 --daemon central", "stabilizing", false),
        ("dp.gc --graph path:2 --set K=2", "r1", false),
        ("refinement/unfair.gc --graph path:3", "liveness", false),
    ];
    let runs = list_installed_peers().into_iter().flat_map(|peer| cases.map(|case| (peer, case)));
    let runs: Vec<_> =
        runs.filter(|((target, _), case)| case.2 || *target == ExportFormat::Promela).collect();
    runs.into_par_iter().for_each(|((target, language), (model, property, _))| {
        let property_option =
            if property.is_empty() { String::new() } else { format!("--property {property}") };
        let text =
            run_stabcheck(&format!("export specs/{model} {property_option} --to {language}"))
                .assert_status(0)
                .stdout;
        let (holds, state_count) = run_peer(target, &text);
        if property.is_empty() {
            let expected =
                run_stabcheck(&format!("explore specs/{model} --format json")).parse_json();
            assert!(
                holds && expected["states"] == state_count.to_string().as_str(),
                "{model} in {language}: {state_count}"
            );
        } else {
            let expected =
                run_stabcheck(&format!("check specs/{model} {property_option} --format json"))
                    .parse_json();
            assert_eq!(
                holds,
                expected["results"][0]["verdict"] == "holds",
                "{model} {property} in {language}"
            );
        }
    });
}

fn generate_formula(random: &mut ModelGenerator, model: &Model, depth: u32) -> Arc<Formula> {
    let choice = random.rng.u32(if depth == 0 { 0..4 } else { 4..11 });
    let mut operand = || generate_formula(random, model, depth - 1);
    let operator = match choice {
        0 => Operator::Taken(random.generate_action_set(model)),
        1..4 => {
            let predicate = random.generate_predicate(model);
            Operator::State(random.wrap_predicate(predicate))
        }
        4 => Operator::Always(operand()),
        5 | 6 => Operator::Eventually(operand()),
        7 => Operator::Until(operand(), operand()),
        8 => Operator::Unless(operand(), operand()),
        9 => Operator::Or(vec![operand(), operand()]),
        _ => Operator::Not(operand()),
    };
    Arc::new(Formula { operator, span: random.span, bindings: Vec::new() })
}

/// Generates a model that both peers support, and a claim from its `init`.
fn generate_case(seed: u64) -> (Model, Claim) {
    let mut random = ModelGenerator::new(seed);
    let mut model = random.generate_model(200);
    model.daemon = Daemon::Central;
    model.fairness.strength = random.pick_item(&[FairnessStrength::None, FairnessStrength::Weak]);
    for action in
        model.actions.iter_mut().filter(|action| action.fairness_kind == FairnessKind::Strong)
    {
        action.fairness_kind = FairnessKind::Default;
    }
    let (start, other) = (
        random.generate_start_predicate(&model).or(model.init.expr()),
        random.generate_predicate(&model),
    );
    model.init = random.wrap_predicate(start);
    let from = model.init.clone();
    let claim = match seed % 4 {
        0 => Claim::Closed(from),
        1 => Claim::Converges {
            from,
            to: random.wrap_predicate(other.or(&model.build_deadlock_predicate())),
            silently: random.rng.bool(),
            within: None,
        },
        _ => Claim::Temporal {
            from,
            formula: Formula::clone(&generate_formula(&mut random, &model, 2)),
        },
    };
    (model, claim)
}

#[test]
fn peers_match_counts_and_verdicts_on_random_models() {
    let runs: Vec<_> = list_installed_peers()
        .into_iter()
        .flat_map(|(target, _)| get_test_seeds(12).map(move |seed| (target, seed)))
        .collect();
    let verdicts = runs.par_iter().filter_map(|&(target, seed)| {
        let (model, claim) = generate_case(seed);
        let span = model.init.clause.span;
        let property =
            Property { name: "p".into(), expect_fails: false, claim, premises: Vec::new(), span };
        let checker =
            Checker::new(Arc::new(model.clone()), &EngineChoice::Auto, Default::default());
        if seed % 3 == 0 {
            let expected = checker.explore_states(&model.init).unwrap().value.unwrap().state_count;
            let (holds, state_count) =
                run_peer(target, &export_model(&model, None, target).unwrap());
            assert!(
                holds && expected == state_count.into(),
                "seed {seed} in {target:?}: {state_count}, not {expected}"
            );
        }
        let text = export_model(&model, Some(&property), target);
        assert!(text.is_ok() || target == ExportFormat::Murphi, "seed {seed}");
        let (holds, _) = run_peer(target, &text.ok()?);
        assert_eq!(
            holds,
            checker.check_property(&property).unwrap().verdict.as_failure().is_none(),
            "seed {seed} in {target:?}"
        );
        Some(holds)
    });
    assert!(
        verdicts.collect::<BTreeSet<_>>().len() == 2 || runs.is_empty(),
        "some must hold and some fail"
    );
}

#[test]
fn peers_match_constrained_spec_with_action_of_no_process() {
    let spec = "program Bounded
        atomicity none
        action reset: 1.x == 2 -> { 1.x := 0 }
        process i { public x: 0..4 = 0  action count: true -> { x := x + 1 } }
        constraint 1.x + 2.x <= 3
        property bounded: from init: always 2.x <= 3
        property low: from init: always 2.x < 3
        property live: from init: eventually 2.x == 3";
    let project = TempProject::with_files(&[("p.gc", spec)]);
    for (target, language) in list_installed_peers() {
        let export_property = |name: &str| {
            project.run_stabcheck(&format!(
                "export p.gc --graph path:2 --to {language} --property {name}"
            ))
        };
        assert_eq!(
            run_peer(target, &export_property("bounded").assert_status(0).stdout),
            (true, 10)
        );
        assert!(!run_peer(target, &export_property("low").assert_status(0).stdout).0);
        export_property("live")
            .assert_status(2)
            .assert_output_contains("`constraint` cannot be exported");
    }
}

#[test]
fn peers_count_each_structured_value_once() {
    let spec = "program Structured
        atomicity none
        type Entry = record { term: 0..1, value: bool }
        global spool: lossy bag(2) of 0..2
        global net: set of bool
        process i {
            public log: seq(2) of Entry
            public last: Entry or nil
            action post[k in 0..2]: true -> { send k to spool  send k == 0 to net }
            action deliver[k in spool]: len(log) < 2 -> {
                remove k from spool
                log := append(log, Entry(k mod 2, k == 2))
            }
            action apply: not empty(log) -> { last := head(log)  log := tail(log) }
        }
        init empty(net)
        property short: from init: always (len(1.log) < 2 or empty(net))";
    let project = TempProject::with_files(&[("p.gc", spec)]);
    let report = project.run_stabcheck("explore p.gc --graph path:1 --format json").parse_json();
    // 10 bags, 21 sequences and 5 optional records.
    assert_eq!(report["start"], "1050");
    let state_count = report["states"].as_str().unwrap().parse().unwrap();
    for (target, language) in list_installed_peers() {
        let command = format!("export p.gc --graph path:1 --to {language}");
        let export = |command: &str| project.run_stabcheck(command).assert_status(0).stdout;
        assert_eq!(run_peer(target, &export(&command)), (true, state_count));
        assert!(!run_peer(target, &export(&format!("{command} --property short"))).0);
    }
}

#[test]
fn refuses_unsupported_constructs() {
    for (arguments, cause) in [
        ("kstate.gc --graph ring:3 --to murphi --property stabilizing", "only invariants"),
        ("kstate.gc --graph ring:3 --to promela --daemon distributed", "daemon"),
        (
            "kstate.gc --graph ring:3 --to promela --property stabilizing --fairness strong",
            "strong",
        ),
        ("mis.gc --graph ring:3 --to promela --property linear", "bound"),
        ("refinement/clean.gc --graph path:2 --to promela --property no_clean_witness", "`next`"),
        (
            "refinement/naive.gc --graph path:2 --to murphi --property soundness",
            "cannot be exported",
        ),
    ] {
        run_stabcheck(&format!("export specs/{arguments}"))
            .assert_status(2)
            .assert_output_contains(cause);
    }
}

#[test]
fn sanitizes_identifiers() {
    let spec = "program Größe
        process i { public é, è, a_1, a[k in 1..1]: bool  action od: é -> { è := a_1; a_1 := è != a[1] } }";
    let project = TempProject::with_files(&[("p.gc", spec), ("*\n--\".txt", "1 2")]);
    for (target, language) in list_installed_peers() {
        let output = project
            .run_stabcheck(&format!("export p.gc --graph '*\n--\".txt' --to {language}"))
            .assert_status(0);
        assert_eq!(run_peer(target, &output.stdout), (true, 256));
    }
}

#[test]
fn exports_predicate_errors_and_signed_domains() {
    let spec = "program E process i { public x: {-1, 0, 5} action a: x == 5 -> { x := 0 } }
        property p: closed 1 div 1.x <= 1";
    let project = TempProject::with_files(&[("e.gc", spec)]);
    for (target, language) in list_installed_peers() {
        let export = format!("export e.gc --graph path:1 --property p --to {language}");
        let text = project
            .run_stabcheck(&export)
            .assert_status(0)
            .assert_output_contains("/* -1, 0, 5 */")
            .stdout;
        assert!(!run_peer(target, &text).0);
    }
}

/// `x` counts from 1 to 3 and stays there. No step reaches 0, where `6 div x` is an error.
const COUNTER_SPEC: &str = "program Counter process i { public x: 0..3
    action increment: x == 1 or x == 2 -> { x := x + 1 } }";

fn is_spin_installed() -> bool {
    is_installed(Command::new("spin").arg("-V"))
}

/// Runs `command` on the property `p` of `spec`.
fn run_on_spec(spec: &str, command: &str, options: &str) -> CommandOutput {
    TempProject::with_files(&[("p.gc", spec)])
        .run_stabcheck(&format!("{command} p.gc --property p {options}"))
}

#[test]
fn peers_report_the_same_spec_errors_as_check() {
    // The property, the status of `check`, whether Murphi has it, and a part of each peer's output.
    let cases = [
        ("closed 6 div 1.x > 0", 2, true, ["violated  !(spec_error)", "the spec has an error"]),
        ("from 6 div 1.x == 6: always 1.x > 0", 2, false, ["violated  !(spec_error)", ""]),
        ("from 1.x * 1.x == 2: always 1.x > 0", 2, true, ["start state", "not hit"]),
        ("(1.x * 1.x == 2) converges to 1.x == 3", 2, false, ["start state", ""]),
        ("(1.x > 0) converges to 6 div 1.x == 2", 2, false, ["spec_error", ""]),
        // The error occurs after the formula is decided.
        ("from 1.x == 1: eventually 6 div (3 - 1.x) == 3", 2, false, ["spec_error", ""]),
        // A predicate outside all temporal operators is evaluated only in the start states.
        (
            "from 1.x == 1: 6 div (3 - 1.x) == 3 and eventually 1.x == 3",
            0,
            false,
            ["errors: 0", ""],
        ),
    ];
    let peers = list_installed_peers();
    cases.into_par_iter().for_each(|(property, status, has_murphi, messages)| {
        let spec = format!("{COUNTER_SPEC} property p: {property}");
        run_on_spec(&spec, "check", "--graph path:1").assert_status(status);
        for &(target, language) in &peers {
            if has_murphi || target == ExportFormat::Promela {
                let options = format!("--graph path:1 --to {language}");
                let text = run_on_spec(&spec, "export", &options).assert_status(0).stdout;
                let output = run_exported_command(target, &text, &[]);
                assert_eq!(output.status == 0, status == 0, "{property}: {output:?}");
                output
                    .assert_output_contains(messages[usize::from(target == ExportFormat::Murphi)]);
            }
        }
    });
}

#[test]
fn incomplete_spin_search_fails() {
    if !is_spin_installed() {
        return;
    }
    let spec =
        "program Deep process i { public x: 0..999 action increment: x < 999 -> { x := x + 1 } }
        property p: from 1.x == 0: always 1.x < 999";
    let text = run_on_spec(spec, "export", "--graph path:1 --to promela").assert_status(0).stdout;
    let too_shallow = run_exported_command(ExportFormat::Promela, &text, &[("-m300000", "-m100")]);
    too_shallow
        .assert_status(1)
        .assert_output_contains("depth limit reached")
        .assert_output_contains("errors: 1");
    let out_of_memory =
        run_exported_command(ExportFormat::Promela, &text, &[("-O0", "-DMEMLIM=1")]);
    out_of_memory.assert_status(1).assert_output_contains("Search not completed");
}

#[test]
fn spin_accepts_large_invariant_and_many_variables() {
    if !is_spin_installed() {
        return;
    }
    let spec = "program Mutex
        process i {
            public is_in_critical_section, padding[k in 1..7]: bool
            action enter: forall j in nbrs: not j.is_in_critical_section -> { is_in_critical_section := true }
            action leave: is_in_critical_section -> { is_in_critical_section := false }
        }
        def Idle = forall u in procs: not u.is_in_critical_section and (forall k in 1..7: not u.padding[k])
        property p: from Idle: always forall (u, v) in links:
            not (u.is_in_critical_section and v.is_in_critical_section)";
    let text =
        run_on_spec(spec, "export", "--graph complete:42 --to promela").assert_status(0).stdout;
    assert_eq!(run_peer(ExportFormat::Promela, &text), (true, 43));
}

#[test]
fn exponential_formula_is_shared_or_refused() {
    let export_chain = |depth: usize, body: &str| {
        let definitions: String = (1..=depth)
            .map(|level| {
                format!("def f{level} = {}\n", body.replace('F', &format!("f{}", level - 1)))
            })
            .collect();
        let spec = format!(
            "{COUNTER_SPEC} def f0 = always 1.x > 0\n{definitions} property p: from 1.x == 1: f{depth}"
        );
        run_on_spec(&spec, "export", "--graph path:1 --to promela")
    };
    export_chain(3, "F until F").assert_status(0);
    for body in ["F until F", "F unless 1.x == 2"] {
        export_chain(20, body).assert_status(2).assert_output_contains("more than 10000 operators");
    }
    assert!(export_chain(20, "always F and always F").assert_status(0).stdout.len() < 2000);
}

#[test]
fn exponential_command_is_stored_in_temporaries() {
    let spec = "program Hash const FORBIDDEN = 3
        process i {
            public x: 0..10
            action mix: true -> {
                for k in 1..24 { x := (x * x + k) mod 11 }
                assert x * x != FORBIDDEN
            }
            action count: x < 10 -> { x := x + 1 }
        }
        property p: from zero: always 1.x < 11";
    for (target, name) in list_installed_peers() {
        let run_export = |forbidden: u32| {
            let options = format!("--graph path:1 --to {name} --set FORBIDDEN={forbidden}");
            run_peer(target, &run_on_spec(spec, "export", &options).assert_status(0).stdout)
        };
        assert_eq!(run_export(3), (true, 11));
        assert!(!run_export(25).0);
    }
}

#[test]
fn refuses_step_with_too_many_assignments_for_spin() {
    let spec = "program Wide process i { public a[k in 1..2041]: bool
        action fill: true -> { for k in 1..2041 { a[k] := true } } } property p: closed true";
    run_on_spec(spec, "export", "--graph path:1 --to promela")
        .assert_status(2)
        .assert_output_contains("2040 assignments");
}
