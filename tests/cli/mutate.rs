//! `mutate`: killed and surviving mutants.

use crate::common::TempProject;

const SPEC: &str = "program Climb
process i {
    public x: 0..2
    private moved: bool
    action up: x < 2 and x >= 0 -> { x := x + 1; if x == 2 { moved := true } }
}
property top: stabilizes to forall u in procs: u.x == 2
property low expect fails: closed 1.x == 0
";

#[test]
fn lists_survivors_until_a_property_kills_them() {
    let project = TempProject::with_files(&[("s.gc", SPEC)]);
    project.run_stabcheck("mutate s.gc --graph path:2").assert_status(0).assert_output_contains(
        "  caught    s.gc:5  drop the action up  (by top on path:2)
  caught    s.gc:5  drop `x < 2` from the guard of up  (by an error on path:2)
  caught    s.gc:5  drop `x := x + 1` from up  (by top on path:2)
  SURVIVES  s.gc:5  drop `x >= 0` from the guard of up",
    );
    project
        .run_stabcheck("mutate s.gc --graph path:2 --deny")
        .assert_status(1)
        .assert_output_contains("5 changes: 3 caught, 2 survived");

    project.replace_in_file("s.gc", " and x >= 0", "");
    project.replace_in_file(
        "s.gc",
        "property top",
        "property notes: from 1.x < 2: eventually 1.moved\nproperty top",
    );
    let report = project
        .run_stabcheck("mutate s.gc --graph path:1..2 --deny --format json")
        .assert_status(0)
        .parse_json();
    assert_eq!([&report["changes"], &report["survivors"]], [4, 0]);
}

#[test]
fn refuses_to_mutate_failing_spec() {
    let project = TempProject::with_files(&[("s.gc", &SPEC.replace(" expect fails", ""))]);
    project
        .run_stabcheck("mutate s.gc --graph path:2")
        .assert_status(1)
        .assert_output_contains("must pass its checks first");
}

#[test]
fn expected_failure_that_holds_kills_mutant() {
    let project = TempProject::with_files(&[("s.gc", SPEC)]);
    let output =
        project.run_stabcheck("mutate s.gc --graph path:1..2 --property low").assert_status(0);
    output
        .assert_output_contains("drop the action up  (by low holding on every graph)")
        .assert_output_contains("3 caught, 2 survived");
}
