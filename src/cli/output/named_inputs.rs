//! Registers the inputs that a command names, before it reads them.
//!
//! `read_text` registers every file that is read. But a command that stops early, on an error or a
//! limit, still writes its reports, and those must not overwrite the inputs that it did not reach.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use stabcheck::Result;
use stabcheck_source::{register_input, split_comment};

use crate::cli::Command;

/// Registers every path argument and every `--graph` value of the command line.
pub(super) fn register_arguments() -> Result<()> {
    let matches = Command::command().get_matches();
    let Some((_, arguments)) = matches.subcommand() else { return Ok(()) };
    for id in arguments.ids().map(clap::Id::as_str) {
        if id == "graphs" || arguments.try_get_many::<PathBuf>(id).is_ok() {
            let mut values = arguments.get_raw(id).into_iter().flatten();
            values.try_for_each(|value| register_named_input(value.as_ref()))?;
        }
    }
    Ok(())
}

/// Registers `path`, and the files in it if it is a checkpoint directory, or named by it if a spec.
pub fn register_named_input(path: &Path) -> Result<()> {
    register_input(path)?;
    let has_extension =
        |path: &Path, expected| path.extension() == Some(Path::new(expected).as_os_str());
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for checkpoint in entries.filter(|entry| has_extension(entry, "checkpoint")) {
        register_input(&checkpoint)?;
    }
    // A FIFO can be read only once. An unreadable spec is reported when the command loads it.
    if has_extension(path, "gc")
        && path.is_file()
        && let Ok(text) = stabcheck_lang::read_file(path)
    {
        for name in find_file_names(&text) {
            register_input(&path.with_file_name(name))?;
        }
    }
    Ok(())
}

/// The quoted strings and the words of the `graphs` line of a spec, which need not parse.
fn find_file_names(spec_text: &str) -> impl Iterator<Item = &str> {
    spec_text.lines().flat_map(|line| {
        let (code, _) = split_comment(line);
        let graphs = code.trim_start().strip_prefix("graphs ").unwrap_or_default();
        code.split('"').skip(1).step_by(2).chain(graphs.split([' ', '\t', ',', ';']))
    })
}
