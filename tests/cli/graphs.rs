//! Directed graphs, assignments of ids, and the worst case for each size.

use serde_json::json;

use crate::common::{TempProject, run_stabcheck};

const FLOOD_SPEC: &str = "program Flood
process i {
    public best: 1..n
    action adopt[j in in_nbrs]: j.best > best -> { best := j.best }
}
init forall u in procs: u.best == u
def Done = forall u in procs: u.best == n
property floods: from init: eventually Done
";

const SOURCE_SPEC: &str = "program Sources
process i { public x: bool }
property one_source: from true: (count u in procs: size(u.in_nbrs) == 0) == 1
";

#[test]
fn replay_restores_directions_and_ids() {
    let project =
        TempProject::with_files(&[("s.gc", FLOOD_SPEC), ("g.dot", "digraph { 3->2->1 }")]);
    let command = "check s.gc --graph g.dot --ids all --format json=s.json --format html=s.html";
    project.run_stabcheck(command).assert_status(1);
    assert!(project.read_file("s.html").contains(r#"class="arrowhead""#));
    project.run_stabcheck("check s.gc --graph g.dot").assert_status(0);
    let report =
        project.run_stabcheck("check s.gc --graph g.dot@ids=3,2,1 --format json").parse_json();
    assert_eq!(report["results"][0]["trace"]["directed_edges"], "1->2,2->3");

    std::fs::remove_file(project.get_path("g.dot")).unwrap();
    (project.run_stabcheck("replay s.gc s.json").assert_status(1))
        .assert_output_contains("floods on g.dot@ids=3,2,1: still a counterexample");
    project.replace_in_file("s.gc", "in_nbrs", "nbrs");
    project.run_stabcheck("replay s.gc s.json").assert_status(0);
}

#[test]
fn isomorphism_respects_directions() {
    let graphs = "digraph { 2->1; 2->3 } digraph { 1->2; 3->2 } digraph { 1->2; 1->3 }";
    let project = TempProject::with_files(&[("s.gc", SOURCE_SPEC), ("g.dot", graphs)]);
    let report = project.run_stabcheck("check s.gc --graph g.dot --format json").parse_json();
    let results = report["results"].as_array().unwrap().iter();
    assert_eq!(
        json!(
            results
                .map(|result| [&result["verdict"], &result["same_shape_as"]])
                .collect::<Vec<_>>()
        ),
        json!([["holds", null], ["fails", null], ["holds", "g.dot#1"]])
    );
    project.run_stabcheck("check s.gc --graph g.dot#2").assert_status(1);
    project
        .run_stabcheck("check s.gc --graph g.dot#4")
        .assert_status(2)
        .assert_output_contains("to `g.dot#3`");
}

#[test]
fn baseline_pins_directions_only_if_spec_uses_them() {
    let config = "version = 1\n[[check]]\nspec = 's.gc'\ngraphs = 'g.dot'\n";
    let undirected_spec = SOURCE_SPEC.replace("size(u.in_nbrs) == 0", "u.degree == 2");
    for (spec, expected_status) in [(SOURCE_SPEC, 1), (&undirected_spec, 0)] {
        let files = [("s.gc", spec), ("stabcheck.toml", config), ("g.dot", "digraph { 1->2->3 }")];
        let project = TempProject::with_files(&files);
        project.run_stabcheck("ci --update-baseline").assert_status(0);
        project.write_file("g.dot", "digraph { 3->2->1 }");
        project.run_stabcheck("ci").assert_status(expected_status);
    }
}

#[test]
fn configuration_selects_all_ids() {
    let config = "version = 1\n[[check]]\nspec = 's.gc'\ngraphs = 'ring:5'\nids = 'all'\n";
    let project = TempProject::with_files(&[("s.gc", FLOOD_SPEC), ("stabcheck.toml", config)]);
    let report = project.run_stabcheck("ci --format json").assert_status(0).parse_json();
    assert_eq!(report["results"].as_array().unwrap().len(), 12);
}

#[test]
fn explains_left_and_right_under_other_ids() {
    (run_stabcheck("check specs/kstate.gc --graph ring:4 --ids all").assert_status(2))
        .assert_output_contains("use `in_nbrs` and `out_nbrs` on `directed-ring:N`");
}

/// In descending order around the ring, each process can adopt every greater id: n (n - 1) / 2 steps.
#[test]
fn measure_gives_worst_case_for_each_size() {
    let project = TempProject::with_files(&[("s.gc", FLOOD_SPEC)]);
    let command = "measure s.gc --graph directed-ring:3..4 --ids all --from init --to Done";
    let report = project.run_stabcheck(&format!("{command} --format json")).parse_json();
    let summaries = report["worst_by_size"].as_array().unwrap().iter().map(|summary| {
        let steps = &summary["steps"];
        [&summary["processes"], &summary["cases"], &steps["value"], &steps["graph"]]
    });
    assert_eq!(
        json!(summaries.collect::<Vec<_>>()),
        json!([[3, 2, 3, "directed-ring:3@ids=1,3,2"], [4, 6, 6, "directed-ring:4@ids=1,4,3,2"]])
    );
    project
        .run_stabcheck(command)
        .assert_output_contains("  4  6      6      directed-ring:4@ids=1,4,3,2");
}
