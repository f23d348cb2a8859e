//! Counterexamples as HTML, as ITF and as DOT.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::browser::Browser;
use crate::common::{TempProject, is_installed, run_stabcheck};

pub const CHANNEL_SPEC: &str = "program Post
message Letter { note(k: 0..1, urgent: bool), ping }
process i {
    channel out[j in nbrs]: fifo(2) of Letter
    public sent: 0..2
    action post[j in nbrs]: i == 1 and sent < 2 and len(out[j]) < 2 -> {
        choose k in 0..1 { send note(k, true) to out[j] }
        sent := sent + 1
    }
    action read[j in nbrs]: len(j.out[i]) == 2 -> { remove head(j.out[i]) }
}
def Roomy = forall (u, v) in links: len(u.out[v]) < 2 or not u.out[v][2] is note or u.out[v][2].k == 0
init zero
property roomy: from init: always Roomy
property drains: from len(1.out[2]) == 2: eventually len(1.out[2]) == 0
";
pub const BLINKER_SPEC: &str = "program Blinker
fairness none
process i {
    public on: bool
    action flip: i == 1 -> { on := not on }
    action light: i == 2 and not on -> { on := true }
}
property lit: stabilizes to 2.on
";

/// Creates a project with `spec` as `s.gc`, and its counterexamples in each format as `s.FORMAT`.
pub fn save_counterexamples(spec: &str, options: &str) -> TempProject {
    let project = TempProject::with_files(&[("s.gc", spec)]);
    let formats = ["json", "html", "itf", "dot"]
        .map(|format| format!("--format {format}=s.{format}"))
        .join(" ");
    project
        .run_stabcheck(&format!("check s.gc --graph path:2 {formats} {options}"))
        .assert_status(1);
    project
}

#[test]
fn arrow_keys_step_through_html_trace() {
    let project = save_counterexamples(CHANNEL_SPEC, "--property roomy");
    let Some(mut browser) = Browser::open_page(&project.get_path("s.html")) else { return };
    assert_eq!(browser.get_visible_texts(".frame h3"), ["The start"]);
    assert_eq!(browser.get_visible_texts(".active, .changed, .blamed, .message"), [""; 0]);
    browser.press_key("ArrowRight");
    browser.press_key("ArrowRight");
    let titles = ["Step 2: process 1 takes post[2]", "Roomy is false on link (u, v) = (1, 2)"];
    assert_eq!(browser.get_visible_texts(".frame h3"), titles);
    assert_eq!(browser.get_visible_texts(".active .name"), ["process 1"]);
    assert_eq!(browser.get_visible_texts(".value.changed"), ["sent 1 → 2"]);
    assert_eq!(
        browser.get_visible_texts(".message"),
        ["1.out[2]1→2 [note(0, true), note(1, true)]"]
    );
    assert_eq!(browser.get_visible_texts(".link.blamed").len(), 1);
    assert!(browser.get_visible_texts(".frame pre")[0].starts_with("action post[j in nbrs]"));
    browser.press_key("ArrowLeft");
    assert_eq!(browser.get_visible_texts(".value.changed"), ["sent 0 → 1"]);
}

#[test]
fn itf_crate_parses_trace() {
    #[derive(Deserialize)]
    struct Lights {
        on: BTreeMap<i64, bool>,
    }
    let trace: itf::Trace<Lights> =
        itf::trace_from_str(&save_counterexamples(BLINKER_SPEC, "").read_file("s.itf")).unwrap();
    assert_eq!(trace.loop_index, Some(0));
    assert_eq!(
        trace.states.iter().map(|state| state.value.on[&1]).collect::<Vec<_>>(),
        [false, true]
    );

    let text = save_counterexamples(CHANNEL_SPEC, "--property roomy").read_file("s.itf");
    assert_eq!(itf::trace_from_str::<itf::Value>(&text).unwrap().vars, ["out", "sent"]);
    let message =
        serde_json::from_str::<Value>(&text).unwrap()["states"][2]["out"]["#map"][0][1]["#map"][0]
            [1][1]
            .take();
    assert_eq!(message, json!({"tag": "note", "value": {"k": {"#bigint": "1"}, "urgent": true}}));
}

#[test]
fn graphviz_parses_trace_and_state_graph() {
    run_stabcheck("explore specs/dp.gc --graph path:3 --format dot")
        .assert_status(2)
        .assert_output_contains("too many to draw");
    if !is_installed(Command::new("dot").arg("-V")) {
        return;
    }
    let project = save_counterexamples(BLINKER_SPEC, "");
    project
        .run_stabcheck("explore s.gc --graph path:2 --from 'not 2.on' --format dot=all.dot")
        .assert_status(0);
    for (file, counts) in [("s.dot", [2, 2]), ("all.dot", [4, 6])] {
        let layout = project.run_tool("dot", &["-Tplain", file]);
        assert_eq!(
            ["node", "edge"]
                .map(|kind| layout.lines().filter(|line| line.starts_with(kind)).count()),
            counts
        );
    }
}

#[test]
fn blames_first_false_conjunct_but_no_instance_of_exists() {
    let spec = "program Climb daemon synchronous
        process i { public x: 0..2  action climb: x < 2 -> { x := x + 1 } }
        init zero
        property all: from init: forall u in procs: next u.x == 0
        property some: from init: exists u in procs: next u.x == 0";
    let project = TempProject::with_files(&[("s.gc", spec)]);
    let check =
        |name| project.run_stabcheck(&format!("check s.gc --graph path:2 --property {name}"));
    check("all").assert_status(1).assert_output_contains("u = 1");
    assert!(!check("some").assert_status(1).stdout.contains("u = "));
}
