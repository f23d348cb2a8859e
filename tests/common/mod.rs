//! Runs the binary and captures its output.
#![allow(dead_code, reason = "each test binary uses a part of this module")]

pub mod browser;

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The root of the repository.
pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Builds a command that runs the binary in `directory`. `arguments` are split as by a shell.
pub fn build_command(directory: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stabcheck"));
    command.args(shlex::split(arguments).expect("quotes are closed"));
    command.current_dir(directory).stdin(Stdio::null()).env("NO_COLOR", "1");
    command
}

/// Runs the binary in the root of the repository.
pub fn run_stabcheck(arguments: &str) -> CommandOutput {
    build_command(get_repository_root(), arguments).output().unwrap().into()
}

/// Whether the external program that `probe` runs is installed. Panics under CI if it is not.
pub fn is_installed(probe: &mut Command) -> bool {
    let is_present =
        probe.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success());
    if !is_present {
        assert!(std::env::var_os("CI").is_none(), "CI needs {probe:?} to succeed");
        eprintln!("skipped: {probe:?} does not succeed here");
    }
    is_present
}

/// The exit status and the output of a finished command.
#[derive(Debug)]
pub struct CommandOutput {
    /// The exit status, or -1 after a signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let decode_text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        let status = output.status.code().unwrap_or(-1);
        Self { status, stdout: decode_text(output.stdout), stderr: decode_text(output.stderr) }
    }
}

impl CommandOutput {
    /// Asserts the exit status.
    #[track_caller]
    pub fn assert_status(self, expected_status: i32) -> Self {
        assert_eq!(self.status, expected_status, "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or standard error contains `expected_text`.
    #[track_caller]
    pub fn assert_output_contains(self, expected_text: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            stdout.contains(expected_text) || stderr.contains(expected_text),
            "no {expected_text:?} in\n{stdout}{stderr}"
        );
        self
    }

    /// Parses standard output as one JSON value.
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}

/// A temporary directory, which is removed on drop.
pub struct TempProject(TempDir);

impl TempProject {
    /// Creates a directory with `files`, given as pairs of name and content.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| project.write_file(name, text));
        project
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        std::fs::write(self.get_path(name), text).unwrap();
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }

    /// Replaces `old`, which must be in the file, with `new`.
    #[track_caller]
    pub fn replace_in_file(&self, name: &str, old: &str, new: &str) {
        let text = self.read_file(name);
        assert!(text.contains(old), "no {old:?} in {name}");
        self.write_file(name, &text.replace(old, new));
    }

    /// Runs the binary in the project's directory.
    pub fn run_stabcheck(&self, arguments: &str) -> CommandOutput {
        self.build_command(arguments).output().unwrap().into()
    }

    /// Builds a command that runs the binary in the project's directory.
    pub fn build_command(&self, arguments: &str) -> Command {
        build_command(self.0.path(), arguments)
    }

    /// Runs `program` in the project's directory, asserts success, and returns its standard output.
    #[track_caller]
    pub fn run_tool(&self, program: &str, arguments: &[&str]) -> String {
        let output = Command::new(program).args(arguments).current_dir(&self.0).output().unwrap();
        CommandOutput::from(output).assert_status(0).stdout
    }
}
