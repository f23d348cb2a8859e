//! What a baseline pins, and what it ignores.

use crate::common::{TempProject, get_repository_root};

const SPEC: &str = "program Countdown
fairness weak
const LIMIT = 3
const UNUSED = n
process i {
    input root: bool
    public x: 0..3
    private spare: bool
    channel out: lossy fifo(1) of bool
    action step: x > 0 -> { x := x - 1 }
    optional action idle: x == 0 -> { skip }
    observes j.x for j in nbrs
}
def Low = forall u in procs: u.x < LIMIT
assume 1.root or not 1.root
init 1.x == 0 and 2.x == 1
property low: closed Low
property settles: true converges to Low
property stays: from init: always 1.x < 2
property known: from init: knows(1, 1.x == 0)
";
const CONFIG: &str = "version = 1
vacuity = 'warn'
[[check]]
spec = 'spec.gc'
graphs = ['net.dot']
";
const GRAPH: &str = "graph { 1 [root=true]; 2 [root=false]; 1 -- 2 }";
const BASELINE_PATH: &str = "stabcheck.baseline.toml";

fn create_pinned_project() -> TempProject {
    let project = TempProject::with_files(&[
        ("spec.gc", SPEC),
        ("stabcheck.toml", CONFIG),
        ("net.dot", GRAPH),
    ]);
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    project
}

#[test]
fn reports_each_kind_of_weakening() {
    let project = create_pinned_project();
    let (spec, config) = ("spec.gc", "stabcheck.toml");
    for (file, old, new, message) in [
        (spec, "closed Low", "closed true", "`low` has a different meaning"),
        (spec, "to Low", "to true", "`settles` has a different meaning"),
        (spec, "u.x < LIMIT", "u.x <= LIMIT", "`low` has a different meaning"),
        (spec, "0 and 2.x == 1", "0 and 2.x == 0", "`stays` has a different meaning"),
        (spec, "1.root or not 1.root", "1.root", "`low` has a different meaning"),
        (spec, "observes j.x", "observes j.root", "`known` has a different meaning"),
        (spec, "LIMIT = 3", "LIMIT = 4", "constant `LIMIT` is `4`, and `3` in the baseline"),
        (spec, "x: 0..3", "x: 0..2", "the domain of `x` is `0..2`, and `0..3` in the baseline"),
        (spec, "lossy fifo", "fifo", "the domain of `out` is `fifo(1)"),
        (spec, "fairness weak", "fairness strong", "`fairness` is `strong`, and `weak` in"),
        (spec, "fairness weak", "daemon synchronous", "`daemon` is `synchronous`, and `central`"),
        (spec, "fairness weak", "knowledge recall", "`knowledge` is `recall`, and `observation`"),
        (spec, "fairness weak", "atomicity none", "`atomicity` is `none`, and `high`"),
        (spec, "optional action", "action", "action `idle` is `optional` in the baseline"),
        (spec, "action step", "strong action step", "action `step` is `strong`, but is not in"),
        (config, "'warn'", "'ignore'", "`vacuity` is `ignore`, and `warn` in the baseline"),
        (config, "graphs", "faults = 1\ngraphs", "`faults` is `1`, and `none` in the baseline"),
        (config, "graphs", "set = { LIMIT = 4 }\ngraphs", "constant `LIMIT` is `4`"),
        (config, "'net.dot'", "'path:2'", "in the baseline, but no longer checked: net.dot"),
        ("net.dot", "1 -- 2", "1", "graphs not in the baseline: net.dot"),
        ("net.dot", "root=false", "root=true", "1.root=true 2.root=true"),
    ] {
        let original = project.read_file(file);
        project.replace_in_file(file, old, new);
        project.run_stabcheck("ci").assert_status(1).assert_output_contains(message);
        project.write_file(file, &original);
    }
}

#[test]
fn ignores_layout_names_and_equivalent_actions() {
    let project = create_pinned_project();
    project.replace_in_file(
        "spec.gc",
        "forall u in procs: u.x <",
        "// Comment\n  forall v in procs: (v.x)<",
    );
    project.replace_in_file("spec.gc", "Low", "BelowLimit");
    project.replace_in_file("spec.gc", "spare", "reserve");
    project.replace_in_file("spec.gc", "step: x > 0", "decrement: x >= 1");
    project.write_file("moved.dot", "graph { 1 [root=True, color=red]; 2 [root=no]; 2 -- 1 }");
    project.replace_in_file("stabcheck.toml", "net.dot", "moved.dot");
    assert!(!project.run_stabcheck("ci").assert_status(0).stderr.contains("baseline"));
}

#[test]
fn ignores_crlf_line_endings() {
    let project = create_pinned_project();
    for file in ["spec.gc", "stabcheck.toml", BASELINE_PATH] {
        project.write_file(file, &project.read_file(file).replace('\n', "\r\n"));
    }
    project.run_stabcheck("ci").assert_status(0);
}

#[test]
fn pins_the_instances_of_variables_and_of_actions_with_modifiers() {
    let spec = "program Roles
        const BIG = 1
        process i if i == BIG { public x: 0..3 }
        process i if i != BIG { public x: 0..1 }
        process i if i < 2 { channel out: lossy fifo(1) of bool }
        process i if i > 1 { channel out: lossy fifo(1) of bool }
        process i if i in 1..2 { optional action fault[v in 0..1]: true -> { x := v } }
        process i if i in {1} { strong action reset: x > 0 -> { x := 0 } }
        process i { private seen[j in procs]: bool }
        init zero
        property low: from init: always forall u in procs: u.x <= 1";
    let config = "version = 1\n[[check]]\nspec = 'spec.gc'\ngraph = 'path:2'";
    let project = TempProject::with_files(&[("spec.gc", spec), ("stabcheck.toml", config)]);
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    for (old, new, message) in [
        ("= BIG {", "= BIG + 1 {", "indices of variable `x`, or their domains, differ"),
        ("j in procs", "j in nbrs", "indices of variable `seen`"),
        ("1 { channel out: lossy", "1 { channel out:", "the domain of `out` is `fifo(1)"),
        ("i in 1..2", "i in 1..1", "indices of action `fault`"),
        ("v in 0..1", "v in 1..1", "indices of action `fault`"),
        ("i in {1}", "i in {1, 2}", "indices of action `reset`"),
    ] {
        project.write_file("spec.gc", &spec.replace(old, new));
        project.run_stabcheck("ci").assert_status(1).assert_output_contains(message);
    }
    let second_block =
        "process i if i == 2 { optional action fault[v in 0..1]: true -> { x := v } }";
    project.write_file("spec.gc", &format!("{}\n{second_block}", spec.replace("in 1..2", "== 1")));
    project.run_stabcheck("ci").assert_status(0);
}

#[test]
fn pins_large_families_and_the_pairing_of_constants_with_graphs() {
    let spec = "program Flag
        const K = 1
        process i { public x: bool }
        property stable: closed 1.x";
    let config = "version = 1
        [[check]]
        spec = 'spec.gc'
        graphs = ['all:4', 'path:5..40']
        set = { K = 'n' }";
    let project = TempProject::with_files(&[("spec.gc", spec), ("stabcheck.toml", config)]);
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    assert!(project.read_file(BASELINE_PATH).contains("= \"38 graphs\""));
    project.replace_in_file("stabcheck.toml", "'all:4', 'path:5..40'", "'path:5..40', 'all:4'");
    project.run_stabcheck("ci").assert_status(0);
    project.replace_in_file("stabcheck.toml", "K = 'n'", "K = '42 - n'");
    project
        .run_stabcheck("ci")
        .assert_status(1)
        .assert_output_contains("the combinations of graphs and constants differ");
    project.replace_in_file("stabcheck.toml", "path:5..40", "star:5..40");
    project
        .run_stabcheck("ci")
        .assert_status(1)
        .assert_output_contains("graphs not in the baseline");
}

#[test]
fn distinguishes_any_from_the_graph_of_one_link() {
    let spec = "program Flag\nprocess i { public x: bool }
        property stable: closed forall u in procs: u.x";
    let config = "version = 1\n[[check]]\nspec = 'spec.gc'\ngraph = 'any'";
    let project = TempProject::with_files(&[("spec.gc", spec), ("stabcheck.toml", config)]);
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    project.run_stabcheck("ci").assert_status(0);
    project.replace_in_file("stabcheck.toml", "any", "path:2");
    project.run_stabcheck("ci").assert_status(1).assert_output_contains("no longer checked: any");
}

#[test]
fn lists_a_mismatched_property_once_in_each_format() {
    let project = create_pinned_project();
    project.replace_in_file("spec.gc", "closed Low", "closed true");
    let formats = "--format junit=junit.xml --format markdown=summary.md --format html=page.html";
    let output = project
        .run_stabcheck(&format!("ci {formats}"))
        .assert_status(1)
        .assert_output_contains("current:  closed true");
    let rows: Vec<_> = output.stdout.lines().filter(|line| line.contains(" low ")).collect();
    assert!(matches!(rows[..], [row] if row.starts_with("  FAILED")), "{rows:?}");
    assert!(project.read_file("summary.md").contains("| ❌ | `spec.gc` | `low` |"));
    assert_eq!(project.read_file("page.html").matches("badge bad").count(), 1);
    let junit = project.read_file("junit.xml");
    assert_eq!([junit.matches("<testcase").count(), junit.matches("<failure").count()], [4, 1]);
}

#[test]
fn timeout_is_unknown_and_not_a_mismatch() {
    let project = super::create_starter_project();
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    assert!(!project.run_stabcheck("ci --timeout 0").assert_status(3).stdout.contains("FAILED"));
}

#[test]
fn rejects_a_newer_or_incomplete_baseline() {
    let project = create_pinned_project();
    project.replace_in_file(BASELINE_PATH, "daemon = \"central\"\n", "");
    project.run_stabcheck("ci").assert_status(2).assert_output_contains("missing field `daemon`");
    project.write_file(BASELINE_PATH, "version = 2\n[checks.'spec.gc'.properties]");
    project.run_stabcheck("ci").assert_status(2).assert_output_contains("missing field `model`");
    project.write_file(BASELINE_PATH, "version = 3");
    project.run_stabcheck("ci").assert_status(2).assert_output_contains("has version 3");
}

#[test]
fn compares_and_upgrades_a_released_version_1_baseline() {
    let project = TempProject::with_files(&[]);
    for entry in get_repository_root().join("tests/released/0.1.0/project").read_dir().unwrap() {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), project.get_path("").join(entry.file_name())).unwrap();
    }
    let output = project.run_stabcheck("ci").assert_status(0).assert_output_contains("6 hold");
    assert_eq!(output.stderr.matches("version 1 baseline does not pin the meaning").count(), 1);

    project.replace_in_file("protocol.gc", "K = n", "K = n + 1");
    project
        .run_stabcheck("ci")
        .assert_status(1)
        .assert_output_contains("`exclusion` covers 62 states, and 50 in the baseline");
    assert!(
        !project.run_stabcheck("ci --update-baseline").assert_status(0).stderr.contains("warning")
    );
    assert!(project.read_file(BASELINE_PATH).contains("version = 2"));

    project.replace_in_file("protocol.gc", "stabilizes to OneToken", "stabilizes to true");
    project
        .run_stabcheck("ci")
        .assert_status(1)
        .assert_output_contains("`stabilizes_to_one_token` has a different meaning");
}
