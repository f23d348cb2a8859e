//! Runs the `console` blocks of the README and of each page under `docs/`.
//!
//! A page runs from top to bottom, in its own directory, which has a copy of `specs/`.
//!
//! | In a `console` block | Meaning |
//! |---|---|
//! | `$ stabcheck …` | Runs it. The next lines are its output, ignoring times. With none, it must succeed. |
//! | `$ stabcheck … > FILE`, `$ echo $?` | As in a shell |
//! | `...` | Any number of lines |
//! | `> TEXT` | Also a line of its input |
//!
//! | Just before any block | Meaning |
//! |---|---|
//! | `<!-- file: NAME -->` | The block is that file |
//! | `<!-- append: NAME -->` | It is added to the file, after an empty line |
//! | `<!-- patch: NAME -->` | It is a `diff` of one hunk of the file |
//! | `<!-- untested: REASON -->` | It is not run |
//!
//! `UPDATE_DOCS=PAGE cargo test --test cli docs` runs the pages with PAGE in their path, and
//! replaces each mismatch with the actual output.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use crate::common::{CommandOutput, TempProject, build_command, get_repository_root};

#[test]
fn console_blocks_match_actual_output() {
    let update = std::env::var("UPDATE_DOCS").ok();
    let pages =
        get_repository_root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([get_repository_root().join("README.md")]).filter(|path| {
        let is_selected = path.to_string_lossy().contains(update.as_deref().unwrap_or_default());
        is_selected && path.is_file() && path.extension().is_some_and(|extension| extension == "md")
    });
    let check_page = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let (corrected, mismatches) = run_page(&text);
        if update.is_some() && corrected != text {
            fs::write(path, corrected).unwrap();
        }
        mismatches.iter().map(|mismatch| format!("{}: {mismatch}", path.display())).collect_vec()
    };
    let mismatches: Vec<_> =
        pages.collect_vec().par_iter().flat_map(|path| check_page(path)).collect();
    assert!(mismatches.is_empty(), "\n{}", mismatches.join("\n"));
}

#[test]
fn detects_incorrect_console_block() {
    let page = |documented_output| {
        format!(
            "```console\n$ stabcheck explore specs/mis.gc --graph path:2\n{documented_output}```\n"
        )
    };
    let mismatches = |documented_output| run_page(&page(documented_output)).1.len();
    assert_eq!(["...\n  states        4\n...\n", "", "$ echo $?\n0\n"].map(mismatches), [0; 3]);
    assert_eq!(
        ["...\n  states        5\n...\n", "...\n  states        4\n", "$ ls\n"].map(mismatches),
        [1; 3]
    );
}

/// Returns the page `text` with the actual output, and a message for each mismatch.
fn run_page(text: &str) -> (String, Vec<String>) {
    let mut shell =
        Shell { project: TempProject::with_files(&[]), status: 0, mismatches: Vec::new() };
    shell.project.run_stabcheck("examples --to specs").assert_status(0);
    let (mut lines, mut page) = (text.lines(), Vec::<String>::new());
    while let Some(line) = lines.next() {
        let previous_line = page.last().cloned().unwrap_or_default();
        page.push(line.into());
        let Some(language) = line.strip_prefix("```") else { continue };
        let block = lines.by_ref().take_while(|line| *line != "```").collect_vec();
        let directive = previous_line
            .strip_prefix("<!-- ")
            .and_then(|comment| comment.strip_suffix(" -->")?.split_once(": "));
        match directive {
            None if language == "console" => page.extend(shell.run_session(&block)),
            _ => {
                directive.inspect(|(verb, name)| shell.apply_directive(verb, name, &block));
                page.extend(block.into_iter().map(String::from));
            }
        }
        page.push("```".into());
    }
    (join_lines(page), shell.mismatches)
}

struct Shell {
    project: TempProject,
    status: i32,
    mismatches: Vec<String>,
}

impl Shell {
    fn apply_directive(&self, verb: &str, name: &str, block: &[&str]) {
        let select_diff_side = |excluded_marker| {
            let lines = block.iter().filter(|line| !line.starts_with(excluded_marker));
            join_lines(lines.map(|line| line.get(1..).unwrap_or_default()))
        };
        let text = match verb {
            "file" => join_lines(block),
            "append" => format!("{}\n{}", self.project.read_file(name), join_lines(block)),
            "patch" => {
                let (text, old) = (self.project.read_file(name), select_diff_side('+'));
                assert_eq!(
                    text.matches(&old).count(),
                    1,
                    "{name} must contain exactly once:\n{old}"
                );
                text.replace(&old, &select_diff_side('-'))
            }
            "untested" => return,
            _ => panic!("`{verb}` is not a directive"),
        };
        self.project.write_file(name, &text);
    }

    /// Runs the commands of `block`, and returns its lines with their actual output.
    fn run_session(&mut self, block: &[&str]) -> Vec<String> {
        let mut corrected = Vec::new();
        for exchange in block.chunk_by(|_, line| !line.starts_with("$ ")) {
            let (line, documented_output) = (exchange[0], &exchange[1..]);
            let output = self.run_command_line(line, documented_output);
            let [expected, actual] = [&join_lines(documented_output), &output]
                .map(|text| normalize_output(text.trim_end()));
            corrected.push(line.into());
            let is_match = if expected.is_empty() {
                self.status == 0
            } else {
                matches_with_wildcards(&expected, &actual)
            };
            if is_match {
                corrected.extend(documented_output.iter().map(|&line| line.into()));
            } else {
                self.mismatches
                    .push(format!("`{line}` exits {} and prints\n{output}", self.status));
                corrected.extend(output.lines().map(|line| line.trim_end().into()));
            }
        }
        corrected
    }

    fn run_command_line(&mut self, line: &str, documented_output: &[&str]) -> String {
        if line == "$ echo $?" {
            return format!("{}\n", self.status);
        }
        let Some(arguments) = line.strip_prefix("$ stabcheck") else {
            self.status = 127;
            return "only `$ stabcheck` and `$ echo $?` can be tested\n".into();
        };
        let redirected =
            arguments.rsplit_once(" > ").filter(|(_, file)| !file.contains([' ', '\'', '"']));
        let input_lines = documented_output.iter().filter_map(|line| line.strip_prefix('>'));
        self.project.write_file(".input", &join_lines(input_lines));
        let mut command = build_command(
            &self.project.get_path(""),
            redirected.map_or(arguments, |redirection| redirection.0),
        );
        command.stdin(fs::File::open(self.project.get_path(".input")).unwrap());
        let CommandOutput { status, stdout, stderr } = command.output().unwrap().into();
        self.status = status;
        match redirected {
            Some((_, file)) => self.project.write_file(file, &stdout),
            None => return stderr + &stdout,
        }
        stderr
    }
}

fn join_lines(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// Splits each line into words, and removes what varies between runs: times such as `12 ms`, and
/// the name of the engine that `auto` chose.
fn normalize_output(text: &str) -> Vec<Vec<String>> {
    let words = |line: &str| {
        let words = line.split([' ', '(', ')', ',']).filter(|word| !word.is_empty()).collect_vec();
        let is_unit = |index: usize| matches!(words.get(index), Some(&("ms" | "s")));
        let is_time =
            |index: usize| is_unit(index) || is_unit(index + 1) || words[0] == "\"seconds\":";
        let retained_words =
            (0..words.len()).filter(|&index| !is_time(index)).map(|index| words[index]);
        retained_words
            .map(|word| word.replace("sparse", "dense").replace("symbolic", "dense"))
            .collect()
    };
    text.lines().map(words).collect()
}

fn matches_with_wildcards(expected: &[Vec<String>], actual: &[Vec<String>]) -> bool {
    match expected {
        [] => actual.is_empty(),
        [wildcard, rest @ ..] if *wildcard == ["..."] => (0..=actual.len())
            .any(|skipped_count| matches_with_wildcards(rest, &actual[skipped_count..])),
        [line, rest @ ..] => {
            actual.first() == Some(line) && matches_with_wildcards(rest, &actual[1..])
        }
    }
}
