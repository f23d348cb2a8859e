//! The requirements and size limits of the services that read SARIF, annotations and Markdown.

use serde_json::Value;
use stabcheck::report::{gate, html, json, text};
use stabcheck::{Report, Status};
use stabcheck_source::{Diagnostic, Severity};

use crate::common::TempProject;

/// The URI and the line of each result. Asserts that each result's rule has the required texts.
fn get_sarif_locations(log: &Value) -> Vec<String> {
    let run = &log["runs"][0];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let locations = run["results"].as_array().unwrap().iter().map(|result| {
        let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
        for key in ["shortDescription", "fullDescription", "help"] {
            assert!(!rule[key]["text"].as_str().unwrap().is_empty());
        }
        let location = &result["locations"][0]["physicalLocation"];
        let uri = location["artifactLocation"]["uri"].as_str().unwrap();
        format!("{uri}:{}", location["region"]["startLine"])
    });
    locations.collect()
}

fn create_report(diagnostics: Vec<Diagnostic>) -> [Report; 1] {
    [Report { title: "spec.gc".into(), diagnostics, ..Report::default() }]
}

#[test]
fn every_sarif_result_has_a_location_and_a_described_rule() {
    let project = super::create_starter_project();
    let locate = |arguments: &str| {
        get_sarif_locations(
            &project.run_stabcheck(&format!("{arguments} --format sarif")).parse_json(),
        )
    };
    assert_eq!(locate("check protocol.gc --graph ring:4 --set K=2")[0], "protocol.gc:17");
    assert_eq!(locate("check protocol.gc --graph path:0"), ["protocol.gc:1"]);
    assert_eq!(locate("check protocol.gc --graph ring:3 --where unknown"), ["protocol.gc:1"]);

    project.replace_in_file("stabcheck.toml", ", \"distributed\"", "");
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    let baseline = project.read_file("stabcheck.baseline.toml");
    let line = baseline.lines().position(|line| line.ends_with(".exclusion]")).unwrap() + 1;
    project.replace_in_file("protocol.gc", "property exclusion", "//");
    assert_eq!(locate("ci"), [format!("stabcheck.baseline.toml:{line}")]);

    project.replace_in_file("stabcheck.toml", "protocol.gc", "missing.gc");
    let [error, removed] = &locate("ci")[..] else { panic!("expected two results") };
    assert_eq!(error, "stabcheck.toml:1");
    assert!(removed.starts_with("stabcheck.baseline.toml:"));
}

#[test]
fn annotations_have_normalized_paths_and_keep_the_false_conjunct() {
    let spec = "program Counter
        process i {
            public x: 0..400
            action up: x < 400 -> { x := x + 1 }
        }
        def BelowTop = 1.x < 400
        init zero
        property bounded: from init: always BelowTop";
    let project = TempProject::with_files(&[("specs/counter.gc", spec), ("other/file", "")]);
    let check = "check ./other/../specs/counter.gc --graph path:1 --format";
    let log = project.run_stabcheck(&format!("{check} sarif")).assert_status(1).parse_json();
    assert_eq!(get_sarif_locations(&log), ["specs/counter.gc:8"]);

    let command = project.run_stabcheck(&format!("{check} github")).assert_status(1).stdout;
    let message = command.strip_prefix("::error file=specs/counter.gc,line=8,").unwrap();
    let message = message.split_once("::").unwrap().1.trim_end().replace("%0A", "\n");
    assert!(message.len() <= 4096 && message.starts_with("bounded fails"), "{message}");
    assert!(message.rsplit('…').next().unwrap().contains("BelowTop"), "{message}");
}

#[test]
fn long_messages_are_truncated_in_the_middle() {
    let reports =
        create_report(vec![Diagnostic::error(format!("start {} end", "é".repeat(20_000)))]);
    let command = gate::render_github(&reports).replace("%0A", "\n");
    let message = command.strip_prefix("::error title=stabcheck%3A spec-error::start ").unwrap();
    assert!((4000..4096).contains(&message.len()) && message.ends_with("é end\n"), "{message}");
}

#[test]
fn markdown_stays_within_one_mebibyte_and_keeps_errors() {
    let mut diagnostics = vec![Diagnostic::warning("w".repeat(10_000)); 200];
    diagnostics.push(Diagnostic::error("e".repeat(10_000)));
    let page = gate::render_markdown(&create_report(diagnostics));
    assert!(page.len() <= 1 << 20 && page.contains("Omitted to stay within 1 MiB"));
    assert!(page.contains("`spec-error`") && page.matches("```").count().is_multiple_of(2));
}

#[test]
fn every_format_shows_internal_errors_and_limits() {
    for (severity, status, rule, row, total) in [
        (Severity::Internal, Status::Internal, "internal-error", "ERROR", "INTERNAL ERROR"),
        (Severity::Undecided, Status::Undecided, "limit-reached", "unknown", "reached a limit"),
    ] {
        let diagnostic = Diagnostic { severity, ..Diagnostic::error("the cause") };
        let reports = create_report(vec![Diagnostic::warning("a warning"), diagnostic]);
        let overview = stabcheck_report::format::strip_styles(&text::render_overview(&reports));
        let first_line = overview.lines().next().unwrap().trim();
        assert!(first_line.starts_with(row) && first_line.ends_with("the cause"), "{overview}");
        for page in
            [overview.clone(), gate::render_markdown(&reports), html::render_reports(&reports)]
        {
            assert!(page.contains(total) && page.contains("the cause"), "{page}");
        }
        let document: Value = serde_json::from_str(&json::render_reports(&reports)).unwrap();
        let entry = &document["diagnostics"][1];
        assert_eq!([&entry["severity"], &entry["rule"]], ["error", rule]);
        assert!(gate::render_junit(&reports).contains("<error message=\"the cause\""));
        assert!(
            gate::render_github(&reports).contains(&format!("::error title=stabcheck%3A {rule}::"))
        );

        let log: Value = serde_json::from_str(&gate::render_sarif(&reports)).unwrap();
        assert_eq!(get_sarif_locations(&log), ["spec.gc:1"; 2]);
        let invocation = &log["runs"][0]["invocations"][0];
        assert_eq!(invocation["exitCode"], status.to_exit_code());
        assert_eq!(invocation["executionSuccessful"], status == Status::Undecided);
    }
}
