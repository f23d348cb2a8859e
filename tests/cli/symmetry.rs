//! What reports say about symmetry reduction, and the option that turns it off.

use serde_json::{Value, json};

use crate::common::TempProject;

const SPEC: &str = "program Agreement
atomicity none
global proposed[v in 1..2]: bool
process i {
    public decision: 0..2
    public is_done: bool
    action propose[v in 1..2]: true -> { proposed[v] := true }
    action decide[v in 1..2]: proposed[v] and decision == 0 -> { decision := v }
    action finish: decision != 0 -> { is_done := true }
}
init zero
property validity: from init: always forall u in procs, v in 1..2: u.decision == v => proposed[v]
";

const ARGUMENTS: &str = "agreement.gc --graph complete:7 --engine sparse";

#[test]
fn text_reports_name_the_group() {
    let project = TempProject::with_files(&[("agreement.gc", SPEC)]);
    for command in ["check", "explore"] {
        project
            .run_stabcheck(&format!("{command} {ARGUMENTS}"))
            .assert_status(0)
            .assert_output_contains("symmetry: 5,040 permutations of processes × 2 of values");
    }
}

#[test]
fn no_symmetry_changes_no_count() {
    let project = TempProject::with_files(&[("agreement.gc", SPEC)]);
    let [reduced, unreduced] = ["", "--no-symmetry"].map(|option| {
        let output = project.run_stabcheck(&format!("check {ARGUMENTS} --format json {option}"));
        output.assert_status(0).parse_json()["results"][0].take()
    });
    assert_eq!(reduced["symmetry"], json!({"processes": "5040", "values": "2"}));
    assert_eq!(unreduced["symmetry"], Value::Null);
    // With both values proposed, 5^7 states; with one, 3^7 each; and the initial state.
    assert_eq!([&reduced["states"], &unreduced["states"]], ["82500", "82500"]);
}
