//! Reads each output format with an external parser. The spec's path needs escaping in all of them.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::browser::Browser;
use crate::common::{TempProject, is_installed};

const SPECIAL_CHARACTER_PATH: &str = "a<b>&\"c\" 100%0A::error::x,`|{0}\n::é.gc";
const SPEC: &str = "program Counter
process i {
    public x: 0..2
    action up: x < 2 -> { x := x + 1 }
    action idle: x > 1 and x < 2 -> { skip }
}
property top: closed 1.x == 2
property low: closed 1.x < 1
";

/// Returns a project in which one run has written `out.FORMAT` for each of `formats`.
fn run_with_formats(arguments: &str, formats: &[&str], status: i32) -> TempProject {
    let project = TempProject::with_files(&[(SPECIAL_CHARACTER_PATH, SPEC)]);
    let mut command = project.build_command(arguments);
    command.args(formats.iter().map(|format| format!("--format={format}=out.{format}")));
    assert_eq!(
        command.args(["--", SPECIAL_CHARACTER_PATH]).output().unwrap().status.code(),
        Some(status)
    );
    project
}

fn run_check_with_all_formats() -> TempProject {
    run_with_formats(
        "check --graph path:2",
        &["text", "json", "junit", "sarif", "github", "markdown", "html", "dot", "itf"],
        1,
    )
}

fn is_program_installed(program: &str) -> bool {
    is_installed(Command::new(program).arg("--version"))
}

fn evaluate_xpath(project: &TempProject, file: &str, query: &str) -> String {
    project.run_tool("xmllint", &["--xpath", query, file]).trim_end_matches('\n').to_owned()
}

#[test]
fn text_and_json_preserve_path() {
    let project = run_check_with_all_formats();
    assert!(
        project.read_file("out.text").starts_with(&SPECIAL_CHARACTER_PATH.replace('\n', "\\n"))
    );
    let report: Value = serde_json::from_str(&project.read_file("out.json")).unwrap();
    assert_eq!(report["results"][1]["file"], SPECIAL_CHARACTER_PATH);
}

#[test]
fn junit_has_one_test_per_property() {
    if !is_program_installed("xmllint") || !is_program_installed("junitparser") {
        return;
    }
    let project = run_check_with_all_formats();
    // `junitparser merge` recomputes the counts of tests and failures.
    project.run_tool("junitparser", &["merge", "out.junit", "merged.xml"]);
    for file in ["out.junit", "merged.xml"] {
        assert_eq!(
            evaluate_xpath(&project, file, "concat(/*/@tests, /*/@failures, /*/@errors)"),
            "210"
        );
        assert_eq!(evaluate_xpath(&project, file, "string(//testcase[failure]/@name)"), "low");
        assert_eq!(
            evaluate_xpath(&project, file, "string(//testcase/@classname)"),
            SPECIAL_CHARACTER_PATH
        );
        assert!(evaluate_xpath(&project, file, "string(//failure)").contains("process 1 takes up"));
    }
    for (arguments, status) in
        [("check --graph path:2 --timeout 0", 3), ("check --graph path:0", 2)]
    {
        let project = run_with_formats(arguments, &["junit"], status);
        assert_eq!(evaluate_xpath(&project, "out.junit", "count(//testcase[not(error)])"), "0");
        assert_ne!(evaluate_xpath(&project, "out.junit", "string(/*/@errors)"), "0");
    }
}

#[test]
fn sarif_matches_schema_and_locates_property() {
    let project = run_check_with_all_formats();
    let log: Value = serde_json::from_str(&project.read_file("out.sarif")).unwrap();
    let [low, idle] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log:#}") };
    assert_eq!([&low["ruleId"], &low["level"], &idle["level"]], ["low", "error", "warning"]);
    let location = &low["locations"][0]["physicalLocation"];
    assert_eq!(location["region"]["startLine"], 8);
    let uri = "a%3Cb%3E%26%22c%22%20100%250A%3A%3Aerror%3A%3Ax%2C%60%7C%7B0%7D%0A%3A%3A%C3%A9.gc";
    assert_eq!(location["artifactLocation"]["uri"], uri);
    assert!(low["message"]["text"].as_str().unwrap().contains("{{0}}"));

    let mut metadata = Command::new(env!("CARGO"));
    metadata.args(["metadata", "--locked", "--format-version=1"]);
    if is_program_installed("check-jsonschema") && is_installed(&mut metadata) {
        let metadata: Value = serde_json::from_slice(&metadata.output().unwrap().stdout).unwrap();
        let package = metadata["packages"]
            .as_array()
            .unwrap()
            .iter()
            .find(|package| package["name"] == "serde-sarif");
        let schema = Path::new(package.unwrap()["manifest_path"].as_str().unwrap())
            .with_file_name("src/schema.json");
        // One pattern of the schema has a stray bracket, which Unicode patterns do not allow.
        let (variant, schema) = ("--regex-variant=nonunicode", schema.to_str().unwrap());
        project.run_tool("check-jsonschema", &[variant, "--schemafile", schema, "out.sarif"]);
    }
}

#[test]
fn github_has_one_line_for_each_annotation() {
    // The runner splits at the second `::` and at commas, and then unescapes in this order.
    let escapes = [("%0D", "\r"), ("%0A", "\n"), ("%3A", ":"), ("%2C", ","), ("%25", "%")];
    let unescape = |text: &str| {
        escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    let commands = run_check_with_all_formats().read_file("out.github");
    let [error, warning] = commands.lines().collect::<Vec<_>>()[..] else { panic!("{commands}") };
    let (properties, message) = error.strip_prefix("::error ").unwrap().split_once("::").unwrap();
    let properties: Vec<_> = properties.split(',').map(unescape).collect();
    assert_eq!(
        properties,
        [&format!("file={SPECIAL_CHARACTER_PATH}"), "line=8", "col=10", "title=stabcheck: low"]
    );
    assert!(unescape(message).starts_with("low fails on path:2: closure is broken in 1 step\n"));
    assert!(warning.starts_with("::warning ") && warning.contains("`idle` is never enabled"));
}

#[test]
fn markdown_escapes_table_cells() {
    if is_program_installed("cmark-gfm") && is_program_installed("xmllint") {
        let project = run_check_with_all_formats();
        let page =
            project.run_tool("cmark-gfm", &["--unsafe", "--extension", "table", "out.markdown"]);
        project.write_file("page.xml", &format!("<page>{page}</page>"));
        assert_eq!(evaluate_xpath(&project, "page.xml", "count(//td)"), "8");
        assert_eq!(
            evaluate_xpath(&project, "page.xml", "string(//td[2])"),
            SPECIAL_CHARACTER_PATH.replace('\n', "\\n")
        );
        assert_eq!(evaluate_xpath(&project, "page.xml", "string(//tr[2]/td[3])"), "low");
    }
}

#[test]
fn plot_has_one_point_per_graph_size() {
    let project = run_with_formats(
        "measure --graph path:1..3 --to 'forall u in procs: 1 < u.x'",
        &["svg", "html"],
        0,
    );
    let page = project.read_file("out.html");
    assert!(page.contains(&project.read_file("out.svg")) && !page.contains("<b>"));
    if is_program_installed("xmllint") {
        let tooltips = evaluate_xpath(&project, "out.svg", "//*[local-name() = 'title']/text()");
        let expected = [(1, 2), (2, 4), (3, 6), (1, 2), (2, 2), (3, 2)]
            .map(|(n, y)| format!("path, {n} processes: {y}"));
        assert_eq!(tooltips.lines().collect::<Vec<_>>(), expected);
        assert!(
            evaluate_xpath(&project, "out.svg", "string(//*[local-name() = 'text'])")
                .starts_with(SPECIAL_CHARACTER_PATH)
        );
    }
}

#[test]
fn trace_formats_preserve_path() {
    let project = run_check_with_all_formats();
    let trace: itf::Trace<itf::Value> = itf::trace_from_str(&project.read_file("out.itf")).unwrap();
    assert_eq!(trace.meta.source.unwrap(), SPECIAL_CHARACTER_PATH);
    if is_installed(Command::new("dot").arg("-V")) && is_program_installed("xmllint") {
        project.run_tool("dot", &["-Tsvg", "-o", "out.svg", "out.dot"]);
        let title = evaluate_xpath(&project, "out.svg", "string(//*[local-name() = 'text'])");
        assert!(title.starts_with(&SPECIAL_CHARACTER_PATH.replace('\n', "\\n")), "{title}");
    }
    if let Some(mut browser) = Browser::open_page(&project.get_path("out.html")) {
        assert_eq!(browser.get_visible_texts("h1"), [SPECIAL_CHARACTER_PATH]);
        assert_eq!(browser.get_visible_texts("b"), [""; 0]);
    }
}

#[test]
fn rejects_two_spellings_of_one_output() {
    let check = "check @examples/kstate.gc --format json=o --format junit=./o";
    TempProject::with_files(&[])
        .run_stabcheck(check)
        .assert_status(2)
        .assert_output_contains("two formats go to");
}

#[test]
fn json_writes_unsafe_integers_as_strings() {
    for (base, expected) in [
        ("9007199254740991", json!(9_007_199_254_740_991_i64)),
        ("9007199254740993", json!("9007199254740993")),
        ("-9007199254740993", json!("-9007199254740993")),
    ] {
        let spec = format!(
            "program LargeValue
            const BASE = {base}
            process i {{ public stamp: BASE..BASE + 1 }}
            init zero
            property moved: from init: always 1.stamp != BASE"
        );
        let project = TempProject::with_files(&[("spec.gc", &spec)]);
        project
            .run_stabcheck("check spec.gc --graph path:1 --format json=report.json")
            .assert_status(1);
        let report: Value = serde_json::from_str(&project.read_file("report.json")).unwrap();
        assert_eq!(report["results"][0]["trace"]["states"][0]["1.stamp"], expected);
        project
            .run_stabcheck("replay spec.gc report.json")
            .assert_status(1)
            .assert_output_contains("still a counterexample");
    }
    let simulate = "simulate @examples/kstate.gc --graph ring:3 --runs 1 --steps 5 --format json";
    let report = TempProject::with_files(&[])
        .run_stabcheck(&format!("{simulate} --seed {}", u64::MAX))
        .parse_json();
    assert_eq!(report["seed"], u64::MAX.to_string());
}

#[test]
fn traces_keep_the_types_of_inputs_and_messages() {
    let spec = "program Typed
        message Msg { ping(number: 3..4, urgent: bool), pong }
        process i {
            input root: bool
            private last: Msg
            action answer: last is ping -> { last := pong }
        }
        init zero
        property silent: from init: always 1.last is ping";
    let graph = "graph { 1 [root=true]; 2 [root=false]; 1 -- 2 }";
    let project = TempProject::with_files(&[("spec.gc", spec), ("net.dot", graph)]);
    let check = |format: &str| {
        project
            .run_stabcheck(&format!("check spec.gc --graph net.dot --format {format}"))
            .assert_status(1)
    };
    let state = &check("json").parse_json()["results"][0]["trace"]["states"][0];
    assert_eq!([&state["1.root"], &state["2.root"]], [true, false]);
    assert_eq!(state["1.last"], "ping(3, false)");

    let states = &check("itf").parse_json()["states"];
    assert_eq!(states[0]["root"]["#map"][0][1], true);
    let ping = json!({"tag": "ping", "value": {"number": {"#bigint": "3"}, "urgent": false}});
    assert_eq!(states[0]["last"]["#map"][0][1], ping);
    assert_eq!(states[1]["last"]["#map"][0][1], json!({"tag": "pong", "value": {}}));

    check("json=report.json");
    project
        .run_stabcheck("replay spec.gc report.json")
        .assert_status(1)
        .assert_output_contains("still a counterexample");
}
