//! Runs docs/first-project.md end to end, from an empty directory to a regression test.

use crate::common::browser::Browser;
use crate::common::{TempProject, get_repository_root};

const CORRECT_STATEMENT: &str = "{ x := (x + 1) mod K }";
const BUGGY_STATEMENT: &str = "{ x := (x + 2) mod K }";

#[test]
fn first_project_walkthrough_matches_manual() {
    let page =
        std::fs::read_to_string(get_repository_root().join("docs/first-project.md")).unwrap();
    let project = TempProject::with_files(&[]);
    // The page must show each command, and its output.
    let assert_documented_run = |arguments: &str, status, expected_output: &str| {
        assert!(
            page.contains(&format!("$ stabcheck {arguments}\n")) && page.contains(expected_output),
            "{arguments}: {expected_output}"
        );
        project
            .run_stabcheck(arguments)
            .assert_status(status)
            .assert_output_contains(expected_output);
    };
    assert_documented_run(
        "init",
        0,
        "wrote protocol.gc\nwrote stabcheck.toml\nwrote .github/workflows/stabcheck.yml",
    );
    assert_documented_run("ci", 0, "6 properties: 6 hold");

    assert!(page.contains(BUGGY_STATEMENT));
    project.replace_in_file("protocol.gc", CORRECT_STATEMENT, BUGGY_STATEMENT);
    let expected_failure = "FAILS  stabilizes_to_one_token: stabilizes to OneToken    protocol.gc:17\n       on ring:4, daemon central: a loop of 8 steps";
    assert_documented_run(
        "ci --format html=report.html --format json=bug.json",
        1,
        expected_failure,
    );
    if let Some(mut browser) = Browser::open_page(&project.get_path("report.html")) {
        browser.press_key("ArrowLeft");
        let cycle_note = "This is state 0 again, so the last 8 steps can repeat for ever.";
        assert_eq!(browser.get_visible_texts("#trace-0 .cycle-note"), [cycle_note]);
        assert_eq!(browser.get_visible_texts("#trace-0 .step.loop").len(), 8);
    }
    assert_documented_run(
        "replay protocol.gc bug.json",
        1,
        "stabilizes_to_one_token on ring:4, daemon central: still a counterexample",
    );

    project.replace_in_file("protocol.gc", BUGGY_STATEMENT, CORRECT_STATEMENT);
    assert_documented_run(
        "replay protocol.gc bug.json",
        0,
        "no longer a counterexample, at step 1: 1.x becomes 1, and not 2",
    );
    assert_documented_run("ci --update-baseline", 0, "wrote stabcheck.baseline.toml");
}
