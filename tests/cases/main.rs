//! Runs the expectations in the files under `tests/cases`, on every engine.
//!
//! A line `//! COMMAND ARGUMENTS => KEY=VALUE ...` runs
//! `stabcheck COMMAND FILE ARGUMENTS --format json`. One that names `--engine` runs only on that engine.
//!
//! | Key | Expects |
//! |---|---|
//! | `exit=N` | The exit status. Without it: 0, or for `check` 0 or 1. |
//! | `says=WORD` | WORD in the output, in any letter case, outside the file's name |
//! | `NAME=VERDICT` | `check`: the worst verdict of the property on any graph |
//! | `NAME.steps=N` | `check`: the steps of its shortest counterexample |
//! | `results=N` | `check`: the number of results |
//! | `FIELD=VALUE` | Other commands: that field of the report |
//!
//! Each file is one test for each engine: `cargo test --test cases auto::library` runs some.

#[path = "../common/mod.rs"]
mod common;

use std::process::ExitCode;

use itertools::Itertools;
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use walkdir::WalkDir;

use common::{CommandOutput, build_command, get_repository_root};

const CASE_DIRECTORY: &str = "tests/cases";
const ENGINES: [&str; 4] = ["auto", "dense", "sparse", "symbolic"];
/// The commands that take `--engine`.
const ENGINE_COMMANDS: [&str; 3] = ["check", "explore", "measure"];
/// The fields that are decimal strings, as they can exceed 64 bits.
const COUNT_FIELDS: [&str; 3] = ["start", "states", "transitions"];

fn main() -> ExitCode {
    let directory = get_repository_root().join(CASE_DIRECTORY);
    let mut trials = Vec::new();
    for entry in WalkDir::new(&directory).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&directory).unwrap().to_str().unwrap();
        if !name.ends_with(".gc") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let cases = parse_cases(&format!("{CASE_DIRECTORY}/{name}"), &text);
        // A file without an expectation is a spec that another one extends or refines.
        for engine in ENGINES.into_iter().filter(|_| !cases.is_empty()) {
            let cases = cases.clone();
            trials
                .push(Trial::test(format!("{engine}::{name}"), move || run_cases(&cases, engine)));
        }
    }
    assert!(!trials.is_empty(), "{CASE_DIRECTORY} has no expectation");
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn parse_cases(file: &str, text: &str) -> Vec<Case> {
    let parse_line = |(line_number, line): (usize, &str)| {
        Some(Case::new(file, line_number, line.trim().strip_prefix("//!")?))
    };
    (1..).zip(text.lines()).filter_map(parse_line).collect()
}

fn run_cases(cases: &[Case], engine: &str) -> Result<(), Failed> {
    let mismatches = cases.iter().flat_map(|case| case.find_mismatches(engine)).join("\n");
    if mismatches.is_empty() { Ok(()) } else { Err(mismatches.into()) }
}

#[derive(Clone)]
struct Case {
    file: String,
    line: usize,
    command: String,
    arguments: String,
    expected: Vec<(String, String)>,
}

impl Case {
    fn new(file: &str, line: usize, text: &str) -> Self {
        let parse = || {
            let (invocation, expected) = text.trim().rsplit_once(" => ")?;
            let (command, arguments) = invocation.split_once(' ').unwrap_or((invocation, ""));
            let parse_pair =
                |item: &String| item.split_once('=').map(|(key, value)| (key.into(), value.into()));
            let expected = shlex::split(expected)?.iter().map(parse_pair).collect::<Option<_>>()?;
            Some(Self {
                file: file.into(),
                line,
                command: command.into(),
                arguments: arguments.into(),
                expected,
            })
        };
        parse().unwrap_or_else(|| panic!("{file}:{line}: malformed expectation"))
    }

    fn find_mismatches(&self, engine: &str) -> Vec<String> {
        let Self { file, line, arguments, .. } = self;
        let mut invocation = build_command(
            get_repository_root(),
            &format!("{} {file} {arguments} --format json", self.command),
        );
        if ENGINE_COMMANDS.contains(&self.command.as_str()) && !arguments.contains("--engine") {
            invocation.args(["--engine", engine]);
        } else if engine != "auto" {
            return Vec::new();
        }
        let output = CommandOutput::from(invocation.output().unwrap());
        let report = serde_json::from_str(&output.stdout).unwrap_or(Value::Null);
        // A forced engine may report a model as unsupported. `auto` must not.
        if engine != "auto" && output.status != 2 && is_unsupported(&report) {
            eprintln!("{file}:{line}: {engine} does not support the model");
            return Vec::new();
        }
        let mut mismatches = Vec::new();
        let is_default_status =
            output.status == 0 || (output.status == 1 && self.command == "check");
        if !is_default_status && self.expected.iter().all(|(key, _)| key != "exit") {
            mismatches.push(format!("exit {}", output.status));
        }
        for (key, value) in &self.expected {
            let actual = match key.as_str() {
                "exit" => output.status.to_string(),
                "says" => self.find_word(&output, value),
                _ if self.command == "check" => get_check_value(&report, key),
                _ => format_field(&report, key),
            };
            if actual != *value {
                mismatches.push(format!("{key}: expected {value}, got {actual}"));
            }
        }
        let stderr = output.stderr.trim().lines().next().unwrap_or_default();
        let location = format!("{file}:{line}: {} {arguments}", self.command);
        mismatches.iter().map(|mismatch| format!("{location}: {mismatch} {stderr}")).collect()
    }

    fn find_word(&self, output: &CommandOutput, word: &str) -> String {
        let name = self.file.rsplit('/').next().unwrap();
        let text =
            [&output.stderr[..], &output.stdout].concat().replace(&self.file, "").replace(name, "");
        if text.to_lowercase().contains(&word.to_lowercase()) { word } else { "no such word" }
            .into()
    }
}

fn is_unsupported(report: &Value) -> bool {
    let results = report["results"].as_array().into_iter().flatten();
    results.chain([report]).any(|result| result["stop"] == "unfit")
}

fn get_check_value(report: &Value, key: &str) -> String {
    let results = report["results"].as_array().into_iter().flatten();
    let (name, field) = key.split_once('.').unwrap_or((key, ""));
    let property_results = results.clone().filter(|result| result["property"] == name);
    let found = if key == "results" {
        Some(results.count().to_string())
    } else if field.is_empty() {
        let is_given =
            |verdict: &&str| property_results.clone().any(|result| result["verdict"] == *verdict);
        ["fails", "unknown", "holds"].into_iter().find(is_given).map(String::from)
    } else {
        property_results
            .filter_map(|result| result["trace"][field].as_u64())
            .min()
            .map(|min_value| min_value.to_string())
    };
    found.unwrap_or_else(|| "nothing".into())
}

fn format_field(report: &Value, key: &str) -> String {
    match report.get(key) {
        None => "nothing".into(),
        Some(Value::String(text)) => text.clone(),
        Some(value) if COUNT_FIELDS.contains(&key) => format!("{value}, not as a string"),
        Some(value) => value.to_string(),
    }
}
