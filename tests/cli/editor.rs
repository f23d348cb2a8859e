//! `fmt`, and `lsp` under a real client.

use std::fs::File;
use std::process::Command;

use crate::common::{CommandOutput, TempProject, build_command, get_repository_root, is_installed};

const UNFORMATTED_SPEC: &str = "program P\nconst K=1 // one\n";
const FORMATTED_SPEC: &str = "program P\nconst K = 1  // one\n";

#[test]
fn fmt_check_reports_line_and_fmt_rewrites_file() {
    let project = TempProject::with_files(&[
        ("a/p.gc", UNFORMATTED_SPEC),
        (".old/p.gc", UNFORMATTED_SPEC),
        ("p.txt", UNFORMATTED_SPEC),
    ]);
    project
        .run_stabcheck("fmt --check")
        .assert_status(1)
        .assert_output_contains("p.gc:2: not formatted");
    assert_eq!(project.read_file("a/p.gc"), UNFORMATTED_SPEC);
    project.run_stabcheck("fmt").assert_status(0);
    assert_eq!(
        ["a/p.gc", ".old/p.gc", "p.txt"].map(|name| project.read_file(name)),
        [FORMATTED_SPEC, UNFORMATTED_SPEC, UNFORMATTED_SPEC]
    );
    project.run_stabcheck("fmt --check").assert_status(0);
}

#[test]
fn fmt_skips_invalid_spec_and_formats_others() {
    let project = TempProject::with_files(&[
        ("a.gc", "program P const K="),
        ("b.gc", UNFORMATTED_SPEC),
        ("none/x", ""),
    ]);
    project.run_stabcheck("fmt").assert_status(2).assert_output_contains("expected an expression");
    assert_eq!(
        [project.read_file("a.gc"), project.read_file("b.gc")],
        ["program P const K=", FORMATTED_SPEC]
    );
    project
        .run_stabcheck("fmt absent.gc")
        .assert_status(2)
        .assert_output_contains("cannot read absent.gc");
    project.run_stabcheck("fmt none").assert_status(2).assert_output_contains("no .gc file");
}

#[test]
fn fmt_formats_stdin_to_stdout() {
    let project = TempProject::with_files(&[("p.gc", UNFORMATTED_SPEC)]);
    let input = File::open(project.get_path("p.gc")).unwrap();
    let output = CommandOutput::from(
        build_command(get_repository_root(), "fmt -").stdin(input).output().unwrap(),
    );
    assert_eq!(output.assert_status(0).stdout, FORMATTED_SPEC);
}

#[test]
fn lsp_fails_when_client_disconnects() {
    TempProject::with_files(&[]).run_stabcheck("lsp --stdio").assert_status(1);
}

#[test]
fn lsp_passes_pytest_client_suite() {
    if is_installed(Command::new("python3").args(["-c", "import pytest_lsp"])) {
        let mut pytest = Command::new("python3");
        pytest.args(["-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/lsp"]);
        pytest.current_dir(get_repository_root()).env("STABCHECK", env!("CARGO_BIN_EXE_stabcheck"));
        CommandOutput::from(pytest.output().unwrap()).assert_status(0);
    }
}

#[test]
#[cfg(unix)]
fn fmt_preserves_file_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let project = TempProject::with_files(&[("m.gc", "program   M")]);
    std::fs::set_permissions(project.get_path("m.gc"), PermissionsExt::from_mode(0o600)).unwrap();
    project.run_stabcheck("fmt m.gc").assert_status(0).assert_output_contains("formatted");
    assert_eq!(project.get_path("m.gc").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
