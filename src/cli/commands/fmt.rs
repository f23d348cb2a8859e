//! `stabcheck fmt`.

use std::io::Read;
use std::path::{Path, PathBuf};

use stabcheck::{Error, Result, Status};
use stabcheck_lang::{format_source, limits, read_file};
use stabcheck_source::Sources;
use stabcheck_source::escape_unprintable;
use walkdir::{DirEntry, WalkDir};

use crate::cli::output;

#[derive(clap::Args)]
pub struct Args {
    /// Specs, or directories to search for them; `-` is standard input
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Change nothing, and fail if a spec is not formatted
    #[arg(long)]
    check: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let specs: Vec<_> = self.paths.iter().flat_map(|path| find_specs(path)).collect();
        if specs.is_empty() {
            return Err(Error::from_message("there is no .gc file to format"));
        }
        let (mut error_count, mut has_unformatted) = (0, false);
        for spec in specs {
            match spec.and_then(|path| self.format_spec(&path)) {
                Ok(was_formatted) => has_unformatted |= !was_formatted,
                Err(error) => {
                    output::print_diagnostics(&error.diagnostics, &error.sources);
                    error_count += 1;
                }
            }
        }
        match error_count {
            0 if has_unformatted && self.check => Ok(Status::Unmet),
            0 => Ok(Status::Met),
            1 => Err(Error::from_message("1 file could not be formatted")),
            _ => Err(Error::from_message(format!("{error_count} files could not be formatted"))),
        }
    }

    /// Formats or checks one spec, and returns whether it was already formatted.
    fn format_spec(&self, path: &Path) -> Result<bool> {
        let is_stdin = path == "-";
        let text = if is_stdin { read_stdin()? } else { read_file(path)? };
        let name = if is_stdin { "standard input".into() } else { path.to_string_lossy() };
        let mut sources = Sources::default();
        let formatted = format_source(&mut sources, &name, &text)
            .map_err(|errors| Error::new(errors, &sources))?;
        let was_formatted = formatted == text;
        if self.check && !was_formatted {
            let common_lines =
                text.split('\n').zip(formatted.split('\n')).take_while(|(old, new)| old == new);
            output::print_stdout(&format!(
                "{}:{}: not formatted\n",
                escape_unprintable(&name),
                common_lines.count() + 1
            ))?;
        } else if !self.check && is_stdin {
            output::print_stdout(&formatted)?;
        } else if !was_formatted {
            output::replace_file(path, &formatted)?;
            output::print_stderr(&format!("formatted {}", escape_unprintable(&name)));
        }
        Ok(was_formatted)
    }
}

/// The specs under the directory `path`, or else `path` itself, whatever its name.
fn find_specs(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_spec = |entry: &DirEntry| {
        entry.file_type().is_file()
            && entry.path().extension().is_some_and(|extension| extension == "gc")
    };
    let entries =
        WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_visible);
    entries
        .filter(|entry| entry.as_ref().map_or(true, is_spec))
        .map(|entry| {
            entry.map(DirEntry::into_path).map_err(|error| Error::from_message(error.to_string()))
        })
        .collect()
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    let make_read_error = |cause: &dyn std::error::Error| {
        Error::from_message(format!("cannot read standard input: {cause}"))
    };
    // One byte more than the limit is enough for the formatter to refuse it.
    let mut input = std::io::stdin().take(limits::MAX_FILE_BYTES as u64 + 1);
    input.read_to_end(&mut bytes).map_err(|error| make_read_error(&error))?;
    String::from_utf8(bytes).map_err(|error| make_read_error(&error))
}
