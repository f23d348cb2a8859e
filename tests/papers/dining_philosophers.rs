//! The known figures and verdicts of DP and C, and broken variants that must fail.

use itertools::Itertools;
use serde_json::Value;
use stabcheck_ground::GroundedSpec;
use stabcheck_model::{Action, Claim, Expr, Move, VarId};

use crate::common::{TempProject, get_repository_root, run_stabcheck};

/// Creates a project with `dp.gc` and `c.gc` after `replacements`, and with copies `more_dp.gc` and
/// `more_c.gc` that also have `extra_properties`.
fn create_variant_project(replacements: &[(&str, &str)], extra_properties: &str) -> TempProject {
    let mut texts = ["dp.gc", "c.gc"].map(|name| {
        std::fs::read_to_string(get_repository_root().join("specs").join(name)).unwrap()
    });
    for (old, new) in replacements {
        let text = texts.iter_mut().find(|text| text.contains(old)).expect("a spec has the text");
        *text = text.replacen(old, new, 1);
    }
    let [dp, c] = texts;
    TempProject::with_files(&[
        ("dp.gc", &dp),
        ("c.gc", &c),
        ("more_dp.gc", &(dp.clone() + extra_properties)),
        ("more_c.gc", &(c.clone() + extra_properties)),
    ])
}

fn get_results(report: &Value) -> &[Value] {
    report["results"].as_array().unwrap()
}

/// Formats, for each predicate, its state count, and then each action that violates its closure
/// with the number of states from which it does.
fn describe_predicates(spec: &str, graph: &str, predicates: &[&str]) -> Vec<String> {
    let extra_properties = predicates
        .iter()
        .enumerate()
        .map(|(index, text)| format!("property p{index}: closed {text}\n"));
    let project = create_variant_project(&[], &extra_properties.collect::<String>());
    let grounded =
        GroundedSpec::from_file(project.get_path(&format!("more_{spec}")), graph.parse().unwrap())
            .unwrap();
    let engine =
        stabcheck_symbolic::create_engine(grounded.model.clone(), Default::default()).unwrap();
    let space = engine.compute_reachable_states(&Expr::from_bool(true)).unwrap().space;
    let count = |expr: &Expr| {
        space.count_states(&space.evaluate_predicate(expr).unwrap()).unwrap().to_string()
    };
    let describe = |index: usize| {
        let Claim::Closed(predicate) = &grounded.get_property(&format!("p{index}")).claim else {
            panic!()
        };
        let describe_closure_violation = |action: &Action| {
            let build_exit_condition = |action_move: &Move| {
                let get_new_value = |id: VarId| {
                    Some(
                        action_move.writes.iter().find(|write| write.variable == id)?.value.clone(),
                    )
                };
                action_move
                    .condition
                    .and(&predicate.expr().substitute_variables(get_new_value).not())
            };
            let source_count = count(
                &predicate
                    .expr()
                    .and(&action.guard)
                    .and(&Expr::any(action.moves.iter().map(build_exit_condition))),
            );
            (source_count != "0").then(|| format!("{action} {source_count}"))
        };
        [count(predicate.expr())]
            .into_iter()
            .chain(grounded.model.actions.iter().filter_map(describe_closure_violation))
            .join("; ")
    };
    (0..predicates.len()).map(describe).collect()
}

#[track_caller]
fn assert_predicate_counts(spec: &str, graph: &str, table: &[(&str, &str)]) {
    let (predicates, expected): (Vec<_>, Vec<_>) = table.iter().copied().unzip();
    assert_eq!(describe_predicates(spec, graph, &predicates), expected, "{spec} on {graph}");
}

#[test]
fn dp_predicate_counts_on_two_processes() {
    assert_predicate_counts(
        "dp.gc",
        "path:2",
        &[
            ("true", "8388608"),
            ("R1", "204800"),
            ("R2", "7864320; 1.dp1 32768"),
            ("R3", "7864320; 2.dp2 65536"),
            ("R4", "7864320; 1.dp1 16384; 2.dp2 65536"),
            ("R1 and R2", "168960"),
            ("R1 and R3", "168960"),
            ("R1 and R4", "168960; 1.dp1 448"),
            ("R1 and R3 and R4", "151040"),
            ("I_DP", "124608"),
        ],
    );
    assert!(describe_predicates("dp.gc", "path:2", &["deadlock"])[0].starts_with("16;"));
}

#[test]
fn c_predicate_counts_on_two_processes() {
    assert_predicate_counts(
        "c.gc",
        "path:2",
        &[
            ("true", "134217728"),
            ("deadlock", "32"),
            ("I_DP and R5", "1963520"),
            ("I_DP and R6", "1601024"),
            ("I_DP and R7_printed", "1570816; 1.c2 30208"),
            ("I_DP and R8_printed", "1520640; 2.c1 8448"),
            ("I_C_printed", "1043968; 1.c2 15104; 2.c1 5632"),
            ("I_C", "1293824"),
        ],
    );
}

#[test]
fn invariant_counts_on_three_and_four_processes() {
    for (graph, bits, invariant) in [
        ("path:3", 44, "3588710400"),
        ("1-2,1-3", 44, "4056451072"),
        ("ring:3", 63, "32906546380800"),
        ("path:4", 65, "103354859520000"),
    ] {
        assert_predicate_counts(
            "dp.gc",
            graph,
            &[("true", &(1_u128 << bits).to_string()), ("I_DP", invariant)],
        );
    }
    for (graph, bits, invariant) in [
        ("path:3", 51, "179961528320"),
        ("1-2,1-3", 51, "230376669184"),
        ("ring:3", 72, "4781293835386880"),
    ] {
        assert_predicate_counts(
            "c.gc",
            graph,
            &[("true", &(1_u128 << bits).to_string()), ("I_C", invariant)],
        );
    }
}

#[test]
fn explore_matches_reference_counts() {
    for (arguments, expected) in [
        ("dp.gc --graph path:2 --from true", "8388608 39649280 1"),
        ("c.gc --graph path:2 --from true", "134217728 701497344 1"),
        ("dp.gc --graph path:2", "1776 3920 47"),
        ("dp.gc --graph path:3", "237888 865536 82"),
        ("dp.gc --graph 1-2,1-3", "327744 1246528 82"),
        ("dp.gc --graph ring:3", "3665984 17030656 105"),
    ] {
        let report = run_stabcheck(&format!("explore specs/{arguments} --format json"))
            .assert_status(0)
            .parse_json();
        let actual = format!("{} {} {}", report["states"], report["transitions"], report["levels"]);
        assert_eq!(actual.replace('"', ""), expected, "{arguments}");
    }
}

#[test]
fn only_recorded_refutations_fail_on_two_processes() {
    for (spec, refuted) in [
        ("dp.gc", "r2_alone r3_alone r4_alone"),
        ("c.gc", "r7_printed r8_printed printed_closed fresh_images_printed"),
    ] {
        let report = run_stabcheck(&format!("check specs/{spec} --graph path:2 --format json"))
            .assert_status(0)
            .parse_json();
        let failing = get_results(&report).iter().filter(|result| result["verdict"] != "holds");
        assert_eq!(failing.map(|result| result["property"].as_str().unwrap()).join(" "), refuted);
    }
}

#[test]
fn theorems_hold_on_three_processes() {
    run_stabcheck("check specs/dp.gc --graph path:3 --property stabilization safety liveness")
        .assert_status(0);
    run_stabcheck("check specs/c.gc --graph path:3 --property fresh_images fixpoint_preservation")
        .assert_status(0);
}

#[test]
fn stabilization_needs_fairness_from_three_processes() {
    for (spec, target, steps) in [("dp.gc", "I_DP", 47), ("c.gc", "I_C", 46)] {
        let output = run_stabcheck(&format!(
            "measure specs/{spec} --graph path:2 --fairness none --to {target} --format json"
        ));
        assert_eq!(output.assert_status(0).parse_json()["steps"], steps);
    }
    let output = run_stabcheck(
        "check specs/dp.gc --graph path:3 --fairness none --property stabilization --format json",
    );
    assert!(get_results(&output.assert_status(1).parse_json())[0]["trace"]["loop"].is_u64());
}

#[test]
fn printed_predicates_fail_from_zero_state() {
    let project = create_variant_project(
        &[],
        "
        property seven expect fails: from init: always R7_printed
        property recurs expect fails: from init: eventually always R7_printed
        property eight: from init: always R8_printed",
    );
    let report = project
        .run_stabcheck("check more_c.gc --property seven --format json")
        .assert_status(0)
        .parse_json();
    assert_eq!(get_results(&report)[0]["trace"]["steps"], 6);
    project
        .run_stabcheck("check more_c.gc --set TOGGLE=true --property recurs eight")
        .assert_status(0);
}

/// Returns the names of the `properties` that fail after `change`, a pair of old and new text.
fn list_failing_properties(
    spec: &str,
    change: (&str, &str),
    properties: &[(&str, &str)],
) -> String {
    let extra_properties: String =
        properties.iter().map(|(name, claim)| format!("property {name}: {claim}\n")).collect();
    let names = properties.iter().map(|property| property.0).join(" ");
    let output = create_variant_project(&[change], &extra_properties)
        .run_stabcheck(&format!("check more_{spec} --property {names} --format json"));
    let report = output.assert_status(1).parse_json();
    let failing = get_results(&report).iter().filter(|result| result["verdict"] != "holds");
    failing.map(|result| result["property"].as_str().unwrap()).join(" ")
}

#[test]
fn detects_broken_variants_of_dp() {
    let properties = [
        ("stays", "closed I_DP"),
        ("safe", "from I_DP: not (enabled(1.dp2) and enabled(2.dp2))"),
        ("arrives", "from true: eventually I_DP"),
        ("first", "from I_DP: 1.request leadsto enabled(1.dp2)"),
        ("second", "from I_DP: 2.request leadsto enabled(2.dp2)"),
    ];
    for (change, property_count, expected) in [
        ((" and (forall k in nbrs if k > i: not y[k])", ""), 5, "second"),
        (("y[k] := r[k]; a[k] := (a[k] + 1) mod K", "y[k] := r[k]"), 3, "stays"),
        (("dp2: ready and home", "dp2: ready"), 3, "stays safe"),
        ((" and (forall k in nbrs if k < i: not r[k])", ""), 5, "safe"),
        (("r[j] != j.ready or ", ""), 5, "arrives first second"),
    ] {
        assert_eq!(
            list_failing_properties("dp.gc", change, &properties[..property_count]),
            expected,
            "{change:?}"
        );
    }
}

#[test]
fn detects_broken_variants_of_c() {
    let properties = [
        ("stays", "closed I_C"),
        ("safe", "from I_C: not (enabled(1.c2) and enabled(2.c2))"),
        ("arrives", "from true: eventually I_C"),
        ("fixpoints", "from true: deadlock => H_fixpoint"),
        ("fair", "from I_C: forall u in procs: h1(u) leadsto not h1(u) or enabled(u.c2)"),
    ];
    let without_c5 = ("action c5[j in nbrs]:", "action c5[j in nbrs]: false and");
    assert_eq!(list_failing_properties("c.gc", without_c5, &properties[..4]), "arrives fixpoints");
    assert_eq!(
        list_failing_properties("c.gc", ("action c6:", "action c6: false and"), &properties),
        "fixpoints fair"
    );
}

#[test]
fn proves_stabilization_and_safety_on_every_graph() {
    let is_proved = |report: Value| {
        get_results(&report)
            .iter()
            .all(|result| result["graph"] == "any" && result["verdict"] == "holds")
    };
    assert!(is_proved(
        run_stabcheck(
            "check specs/dp.gc --graph any --property stabilization safety --format json"
        )
        .assert_status(0)
        .parse_json()
    ));
    assert!(is_proved(
        run_stabcheck("check specs/c.gc --graph any --property stabilization --format json")
            .assert_status(0)
            .parse_json()
    ));
}

#[test]
fn c_stabilizes_on_every_graph_for_every_one_bit_program() {
    let nondeterministic_replacements = [
        ("if g(x, seen) { x := f(x, seen) }", "choose v in {false, true} { x := v }"),
        ("action c6: g(x, seen) and", "optional action c6:"),
    ];
    create_variant_project(&nondeterministic_replacements, "")
        .run_stabcheck("check c.gc --graph any --property stabilization")
        .assert_status(0);
}

#[test]
fn failed_parameterized_proof_is_confirmed_or_unknown() {
    run_stabcheck("check specs/dp.gc --graph any --property r2_alone")
        .assert_status(0)
        .assert_output_contains("on the graph");
    run_stabcheck("check specs/kstate.gc --graph any")
        .assert_status(3)
        .assert_output_contains("specs/kstate.gc:5");
    for spec in ["dp.gc", "c.gc"] {
        let arguments =
            "--graph any --fairness none --property stabilization --timeout 2s --format json";
        let report = run_stabcheck(&format!("check specs/{spec} {arguments}")).parse_json();
        let result = &get_results(&report)[0];
        assert!(result["verdict"] == "fails" || result["verdict"] == "unknown", "{result}");
    }
}
