//! Sweeps over graphs, constants and fault counts.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{TempProject, run_stabcheck};

const INDEPENDENT_SET_SPEC: &str = "program Independent
fairness none
process i {
    public member: bool
    action join: not member and (forall j in nbrs: not j.member) -> { member := true }
    action leave: member and (exists j in nbrs: j.member) -> { member := false }
}
property settles: stabilizes to deadlock
property lonely expect fails: from deadlock: (count u in procs: u.member) == 1
";

fn collect_field(report: &Value, field: &str) -> Vec<Value> {
    report["results"].as_array().unwrap().iter().map(|result| result[field].clone()).collect()
}

#[test]
fn sweep_shows_verdict_for_each_constant() {
    run_stabcheck(
        "check specs/kstate.gc --graph ring:5 ring:3..4 --set K=2..n --property stabilizing",
    )
    .assert_status(1)
    .assert_output_contains(
        "  stabilizing  K=2    K=3    K=4    K=5
  ring:3       holds  holds
  ring:4       FAILS  holds  holds
  ring:5       FAILS  FAILS  holds  holds
",
    );
    let filtered_check =
        "check specs/kstate.gc --graph ring:3..5 --set K=2..n --where 'K >= n - 1'";
    let report = run_stabcheck(&format!("{filtered_check} --property stabilizing --format json"))
        .assert_status(0)
        .parse_json();
    assert_eq!(
        collect_field(&report, "set"),
        ["2", "3", "3", "4", "4", "5"].map(|value| json!({"K": value}))
    );
}

#[test]
fn expected_failure_needs_only_one_graph() {
    let project = TempProject::with_files(&[("s.gc", INDEPENDENT_SET_SPEC)]);
    project.run_stabcheck("check s.gc --graph all:3").assert_status(0).assert_output_contains(
        "           settles  lonely
  path:2   holds    holds
  star:3   holds    fails
",
    );
    project
        .run_stabcheck("check s.gc --graph complete:2..4")
        .assert_status(1)
        .assert_output_contains("nothing refutes it");
}

#[test]
fn checks_one_graph_per_isomorphism_class_if_ids_are_unused() {
    let with_ids = format!("{INDEPENDENT_SET_SPEC}property hub: from true: 1.degree == n - 1");
    let project = TempProject::with_files(&[("s.gc", INDEPENDENT_SET_SPEC), ("ids.gc", &with_ids)]);
    let check = |spec| {
        project.run_stabcheck(&format!("check {spec} --graph all:4 --format json")).parse_json()
    };
    let (symmetric_report, asymmetric_report) = (check("s.gc"), check("ids.gc"));
    let count_checked = |report| {
        collect_field(report, "same_shape_as").iter().filter(|value| value.is_null()).count()
    };
    assert_eq!(
        [count_checked(&symmetric_report), count_checked(&asymmetric_report)],
        [9 * 2, 43 * 3]
    );
    let common_verdicts = collect_field(&asymmetric_report, "verdict")
        .into_iter()
        .tuples()
        .flat_map(|(a, b, _)| [a, b]);
    assert_eq!(collect_field(&symmetric_report, "verdict"), common_verdicts.collect_vec());

    let measure = |to| {
        project
            .run_stabcheck(&format!("measure s.gc --graph all:3 --to '{to}' --format json"))
            .parse_json()
    };
    assert_eq!(
        [count_checked(&measure("deadlock")), count_checked(&measure("deadlock or 1.member"))],
        [3, 5]
    );
}

#[test]
fn sets_constants_from_sweep_or_settings_file() {
    let spec = "program Quorums
        const Q[u in procs]: subset of procs = {u}
        process i { public x: bool }
        property meet: from true: forall (u, v) in links: size(Q[u] intersect Q[v]) > 0";
    let file = "\u{feff}# the first is in both\r\nQ = [{1},\r\n     {1, 2}]  // a table\r\n";
    let project = TempProject::with_files(&[("q.gc", spec), ("q.set", file)]);
    let sweep_command =
        "check q.gc --graph path:2 --sweep Q --where 'forall u in procs: u in Q[u]' --format json";
    assert_eq!(
        collect_field(&project.run_stabcheck(sweep_command).parse_json(), "verdict"),
        ["fails", "holds", "holds", "holds"]
    );
    project.run_stabcheck("check q.gc --graph path:2").assert_status(1);
    project.run_stabcheck("check q.gc --graph path:2 --settings q.set").assert_status(0);
    project.write_file("q.set", "# nothing yet\n");
    project
        .run_stabcheck("check q.gc --graph path:2 --settings q.set")
        .assert_status(2)
        .assert_output_contains("has no setting");
}

#[test]
fn measure_reports_worst_graph() {
    let measure = "measure specs/kstate.gc --graph ring:3..5 --to Legitimate";
    run_stabcheck(&format!("{measure} --trace"))
        .assert_status(0)
        .assert_output_contains("The worst is ring:5")
        .assert_output_contains("step 24");
    let report = run_stabcheck(&format!("{measure} --format json")).parse_json();
    assert_eq!(collect_field(&report, "steps"), [2, 13, 24]);
    assert_eq!([&report["steps"], &report["rounds"], &report["trace"]["steps"]], [24, 7, 24]);
    let counts = report["histogram"].as_array().unwrap().iter();
    assert_eq!(
        counts.map(|value| value.as_str().unwrap().parse::<u32>().unwrap()).sum::<u32>(),
        3125
    );
}

#[test]
fn recovery_time_grows_with_fault_count() {
    let measure =
        "measure specs/kstate.gc --graph ring:5 --to Legitimate --faults 0..n --format json";
    let steps = collect_field(&run_stabcheck(measure).assert_status(0).parse_json(), "steps");
    let steps = steps.iter().map(|steps| steps.as_u64().unwrap()).collect_vec();
    assert!(steps.is_sorted() && steps[1] < steps[5], "{steps:?}");
    assert_eq!([steps[0], steps[5]], [0, 24]);

    let check = "check specs/kstate.gc --graph ring:5 --set K=3 --property stabilizing --faults";
    run_stabcheck(&format!("{check} 0")).assert_status(0);
    run_stabcheck(&format!("{check} 5")).assert_status(1);
}

#[test]
fn reports_fault_count_only_for_convergence() {
    let check = "check tests/cases/faults-outside-source-recovers.gc --graph path:2 --faults";
    let mixed = format!("{check} 1..2 --property recovers unaffected");
    let fault_counts =
        collect_field(&run_stabcheck(&format!("{mixed} --format json")).parse_json(), "faults");
    assert_eq!(fault_counts, [Value::from(1), Value::from(2), Value::Null]);
    run_stabcheck(&mixed)
        .assert_status(0)
        .assert_output_contains("path:2 faults=2  holds\n")
        .assert_output_contains(".gc on path:2  (daemon");
    let unaffected = run_stabcheck(&format!("{check} 1 --property unaffected")).assert_status(0);
    assert!(!unaffected.stdout.contains("faults="), "{}", unaffected.stdout);
}

#[test]
fn reads_graph_file_and_reports_numbering() {
    let project = TempProject::with_files(&[
        ("s.gc", INDEPENDENT_SET_SPEC),
        ("net.csv", "\u{feff}from;to\r\nb;a\r\nb;c\r\n"),
    ]);
    let output =
        project.run_stabcheck("explore s.gc --graph net.csv --format json").assert_status(0);
    assert_eq!(
        output.assert_output_contains("the processes are 1 = a, 2 = b, 3 = c").parse_json()["states"],
        "8"
    );
}
