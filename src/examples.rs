//! The files of `specs/`, which are embedded in the binary.
//!
//! A path through a directory named `@examples` is read from here, and not from the disk.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use stabcheck_lang::{normalize_path, read_file};
use stabcheck_source::{Diagnostic, split_comment, strip_comment_marker};

static SPECS: Dir = include_dir!("$CARGO_MANIFEST_DIR/specs");

pub(crate) const EXAMPLES_DIRECTORY: &str = "@examples";

/// A file that ships with stabcheck.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its path within `specs/`.
    pub path: &'static Path,
    /// Its content.
    pub text: &'static str,
}

impl Example {
    /// Lists all examples: those of each directory by name, and then those of its subdirectories.
    pub fn list_all() -> Vec<Self> {
        fn list_directory(directory: &'static Dir) -> Vec<Example> {
            let files = directory.files().filter_map(|file| {
                Some(Example { path: file.path(), text: file.contents_utf8()? })
            });
            let examples = files.sorted_by_key(|example| example.name());
            examples
                .chain(
                    directory
                        .dirs()
                        .sorted_by_key(|subdirectory| subdirectory.path())
                        .flat_map(list_directory),
                )
                .collect()
        }
        list_directory(&SPECS)
    }

    fn find_by_path(path: &Path) -> Option<Self> {
        let file = SPECS.get_file(normalize_path(path))?;
        Some(Self { path: file.path(), text: file.contents_utf8()? })
    }

    /// Its path, with `/` between directories and without `.gc`.
    pub fn name(&self) -> String {
        let path = to_slash_path(self.path);
        path.strip_suffix(".gc").unwrap_or(&path).to_owned()
    }

    /// The first sentence of its leading comment, up to any parenthesis.
    pub fn extract_summary(&self) -> String {
        let lines = self
            .text
            .lines()
            .map_while(|line| strip_comment_marker(line).or(line.strip_prefix('#')));
        let paragraph = lines.map(str::trim).take_while(|line| !line.is_empty()).join(" ");
        let end = [" (", ". ", ", by "].iter().filter_map(|stop| paragraph.find(stop)).min();
        paragraph[..end.unwrap_or(paragraph.len())].trim_end_matches('.').to_owned()
    }

    /// Its text, with each quoted path of another example prefixed by `@examples`, so that it loads
    /// from any directory.
    pub fn to_standalone_text(&self) -> String {
        let line = |line: &str| {
            let (code, comment) = split_comment(line);
            let mut pieces = code.split('"').enumerate().map(|(index, piece)| {
                let named =
                    (index % 2 == 1).then(|| Self::find_by_path(&self.path.with_file_name(piece)));
                named.flatten().map_or(piece.into(), |example| {
                    format!("{EXAMPLES_DIRECTORY}/{}", to_slash_path(example.path))
                })
            });
            pieces.join("\"") + comment
        };
        self.text.split_inclusive('\n').map(line).collect()
    }
}

fn to_slash_path(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).join("/")
}

/// Reads the spec at `path`, from the disk or from the embedded examples.
pub fn read_spec(path: &Path) -> Result<String, Diagnostic> {
    let mut parts = path.iter();
    if !parts.any(|part| part == EXAMPLES_DIRECTORY) {
        return read_file(path);
    }
    let example = Example::find_by_path(&parts.collect::<PathBuf>());
    let missing = || {
        Diagnostic::error(format!(
            "cannot read {}: `stabcheck examples` lists no such file",
            path.display()
        ))
    };
    example.map(|example| example.text.to_owned()).ok_or_else(missing)
}
