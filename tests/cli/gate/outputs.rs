//! No output destroys an input, another output or the content of an open stream.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use crate::common::TempProject;

const SPEC: &str = "program SetAll
graphs own.dot
const K = 2
process i {
    public x: bool
    action set: not x -> { x := true }
}
init zero
property bounded: from init: always (count u in procs: u.x) < K
";
const GRAPH: &str = "graph { a -- b }";
const INPUTS: [(&str, &str); 9] = [
    ("spec.gc", SPEC),
    ("base.txt", SPEC),
    ("derived.gc", "program Derived extends \"base.txt\""),
    ("broken.gc", "program Broken\ngraphs path:2, own.dot\nprocess {"),
    ("own.dot", GRAPH),
    ("net.dot", GRAPH),
    ("settings.txt", "K = 2"),
    ("hosts.txt", "not a host"),
    ("stabcheck.toml", "version = 1\n[[check]]\nspec = 'spec.gc'\ngraph = 'net.dot'\nset.K = 3"),
];

/// Runs `script` in a shell, in which `$0` is the binary, and returns its standard output.
fn run_shell(project: &TempProject, script: &str) -> String {
    project.run_tool("sh", &["-c", script, env!("CARGO_BIN_EXE_stabcheck")])
}

#[test]
fn refuses_to_overwrite_any_input() {
    let project = TempProject::with_files(&INPUTS);
    symlink("net.dot", project.get_path("symlink")).unwrap();
    symlink(".", project.get_path("directory")).unwrap();
    fs::hard_link(project.get_path("spec.gc"), project.get_path("hard-link")).unwrap();
    project.run_stabcheck("check spec.gc --format json=report.json").assert_status(1);
    let report = project.read_file("report.json");
    for arguments in [
        "check spec.gc --graph net.dot --format dot=net.dot",
        "check spec.gc --graph net.dot --format dot=symlink",
        "check spec.gc --graph symlink --format dot=directory/./net.dot",
        "check spec.gc --graph net.dot --format dot=missing/../net.dot",
        "check spec.gc --format json=hard-link",
        "check spec.gc --format json=own.dot",
        "check base.txt --format json=own.dot",
        "check derived.gc --graph path:2 --format json=base.txt",
        "check spec.gc --settings settings.txt --format json=settings.txt",
        "check spec.gc --hosts hosts.txt --host-index 0 --format json=hosts.txt",
        "check broken.gc --graph net.dot --format json=net.dot",
        "check broken.gc --format json=own.dot",
        "explore spec.gc --graph net.dot --timeout 0 --format dot=net.dot",
        "measure spec.gc --to 1.x --format svg=own.dot",
        "simulate spec.gc --format json=own.dot",
        "mutate spec.gc --format json=own.dot",
        "replay spec.gc report.json --format json=report.json",
        "ci --format json=stabcheck.toml",
        "ci --shard 2/2 --format json=net.dot",
    ] {
        let output = project.run_stabcheck(arguments).assert_status(2);
        assert_eq!(output.stderr.matches("same file as the input").count(), 1, "{arguments}");
        INPUTS
            .iter()
            .for_each(|(name, text)| assert_eq!(project.read_file(name), *text, "{arguments}"));
    }
    assert_eq!(project.read_file("report.json"), report);
}

#[test]
fn refuses_standard_output_that_is_an_input() {
    let project = TempProject::with_files(&INPUTS);
    for arguments in ["refine spec.gc", "export spec.gc --to promela", "check spec.gc"] {
        let script = format!("\"$0\" {arguments} 2>&1 >> spec.gc; test $? = 2");
        assert!(run_shell(&project, &script).contains("same file as the input spec.gc"));
        assert_eq!(project.read_file("spec.gc"), SPEC);
    }
}

#[test]
fn refuses_baseline_that_is_an_input_or_a_report() {
    let project = TempProject::with_files(&INPUTS);
    let format = "--format json=./stabcheck.baseline.toml";
    project
        .run_stabcheck(&format!("ci --update-baseline {format}"))
        .assert_status(2)
        .assert_output_contains("is the baseline");
    project.run_stabcheck("ci --update-baseline").assert_status(0);
    project
        .run_stabcheck(&format!("ci {format}"))
        .assert_status(2)
        .assert_output_contains("is the baseline");
    project.run_stabcheck("ci").assert_status(0);
    project.replace_in_file("stabcheck.toml", "version = 1", "version = 1\nbaseline = 'net.dot'");
    project
        .run_stabcheck("ci --update-baseline")
        .assert_status(2)
        .assert_output_contains("same file as the input net.dot");
    assert_eq!(project.read_file("net.dot"), GRAPH);
}

#[test]
fn refuses_two_outputs_that_are_one_file() {
    let project = TempProject::with_files(&[("spec.gc", SPEC), ("old", "old")]);
    symlink("new", project.get_path("dangling")).unwrap();
    symlink(".", project.get_path("directory")).unwrap();
    fs::hard_link(project.get_path("old"), project.get_path("hard-link")).unwrap();
    for (first, second) in [
        ("new", "dangling"),
        ("new", "directory/new"),
        ("new", "missing/../new"),
        ("old", "hard-link"),
        ("/dev/stdout", "/dev/fd/1"),
    ] {
        let check = format!("check spec.gc --format json={first} --format junit={second}");
        project.run_stabcheck(&check).assert_status(2).assert_output_contains("two formats go to");
    }
    assert!(!project.get_path("new").exists());
}

#[test]
fn appends_through_open_streams() {
    let project = TempProject::with_files(&INPUTS);
    for (output, descriptor) in
        [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/3", 3), ("log", 1), ("log", 2)]
    {
        // Without `>>`, only a write through the inherited descriptor advances the shell's offset.
        for redirection in [">", ">>"] {
            let script = format!(
                "rm -f log; (echo earlier >&{descriptor}
                \"$0\" check spec.gc --graph path:2 --format markdown={output}
                echo later >&{descriptor}) {descriptor}{redirection} log"
            );
            run_shell(&project, &script);
            let log = project.read_file("log");
            assert!(log.starts_with("earlier\n## ") && log.ends_with("|\nlater\n"), "{log}");
        }
    }
    assert_eq!(
        project.run_stabcheck("check spec.gc --format json=/dev/stdout").parse_json()["version"],
        1
    );
    project
        .run_stabcheck("check spec.gc --format json=/dev/fd/987")
        .assert_status(2)
        .assert_output_contains("cannot write");
}

#[test]
fn replacement_keeps_owner_permissions_and_symlinks() {
    let project = TempProject::with_files(&INPUTS);
    project.write_file("report", "old");
    project.write_file("untidy.gc", "program   Untidy\n");
    symlink("report", project.get_path("symlink")).unwrap();
    for (name, arguments, status) in
        [("report", "check spec.gc --format json=symlink", 1), ("untidy.gc", "fmt untidy.gc", 0)]
    {
        let path = project.get_path(name);
        let get_attributes =
            || path.metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        if get_attributes().0 == 0 {
            chown(&path, Some(1234), Some(5678)).unwrap();
        }
        let (attributes, text) = (get_attributes(), project.read_file(name));
        project.run_stabcheck(arguments).assert_status(status);
        assert_eq!(get_attributes(), attributes);
        assert_ne!(project.read_file(name), text);
    }
    assert!(project.get_path("symlink").is_symlink());
}
