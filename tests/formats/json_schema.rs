//! The types of `stabcheck_results::json` read every report that they write.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use stabcheck_results::json::{
    CheckDocument, CostDocument, ExplorationDocument, MeasurementDocument, MutationDocument,
    ReplayDocument, SimulationDocument,
};

use crate::common::TempProject;

const SPEC: &str = "program Counter
process i {
    public x: 0..2
    action up: x < 2 -> { x := x + 1 }
}
init zero
property top: closed 1.x == 2
property low: from init: always forall u in procs: u.x < 2
";

/// Runs `command`, and asserts that its report is unchanged by a round trip through `Document`.
#[track_caller]
fn assert_round_trip<Document: Serialize + DeserializeOwned>(project: &TempProject, command: &str) {
    let output = project.run_stabcheck(&format!("{command} --format json"));
    let expected = output.parse_json().to_string();
    let document: Document = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(serde_json::to_string(&document).unwrap(), expected);
}

#[test]
fn every_document_survives_a_round_trip() {
    let project = TempProject::with_files(&[("s.gc", SPEC)]);
    for options in ["--graph path:2", "--graph path:2 --timeout 0s"] {
        let check = format!("check s.gc --fairness strong-per-process {options}");
        assert_round_trip::<CheckDocument>(&project, &check);
        assert_round_trip::<ExplorationDocument>(&project, &format!("explore s.gc {options}"));
        let measure = format!("measure s.gc {options}");
        assert_round_trip::<MeasurementDocument>(&project, &format!("{measure} --to 1.x==2"));
        assert_round_trip::<CostDocument>(&project, &format!("{measure} --per up"));
    }
    assert_round_trip::<MutationDocument>(&project, "mutate s.gc --graph path:1 --property top");
    let simulate = format!("simulate s.gc --graph path:2 --runs 3 --count up --seed {}", u64::MAX);
    assert_round_trip::<SimulationDocument>(&project, &simulate);

    project.run_stabcheck("check s.gc --graph path:2 --format json=s.json").assert_status(1);
    project.replace_in_file("s.gc", "action up", "action increment");
    assert_round_trip::<ReplayDocument>(&project, "replay s.gc s.json");
}

#[test]
fn replays_report_without_timings_and_messages() {
    let project = TempProject::with_files(&[("s.gc", SPEC)]);
    let mut report = project.run_stabcheck("check s.gc --graph path:2 --format json").parse_json();
    let retain_keys = |object: &mut Value, keys: &[&str]| {
        object.as_object_mut().unwrap().retain(|key, _| keys.contains(&key.as_str()));
    };
    let result = &mut report["results"][1];
    retain_keys(&mut result["trace"], &["graph", "edges", "states", "actions"]);
    retain_keys(result, &["property", "graph", "set", "overrides", "file", "trace"]);
    retain_keys(&mut report, &["version", "results"]);
    project.write_file("s.json", &report.to_string());
    let output = project.run_stabcheck("replay s.gc s.json").assert_status(1);
    assert_eq!(output.stdout, "low on path:2: still a counterexample\n");
}
