//! `stabcheck examples`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use stabcheck::{Example, Result, Status};
use stabcheck_report::format::format_count;
use stabcheck_report::table::align_columns;
use stabcheck_source::escape_unprintable;
use stabcheck_source::{Diagnostic, find_nearest_name};

use crate::cli::output::{create_file, print_stdout, replace_file};

#[derive(clap::Args)]
pub struct Args {
    /// The example to print [default: list them all]
    name: Option<String>,
    /// Write it, or all of them, to this directory
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Replace files there that differ
    #[arg(long, requires = "to")]
    force: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let examples = Example::list_all();
        let selected =
            self.name.as_deref().map(|name| find_example(&examples, name)).transpose()?;
        let text = match (selected, &self.to) {
            (None, None) => align_columns(
                "",
                &examples
                    .iter()
                    .map(|example| vec![example.name(), example.extract_summary()])
                    .collect_vec(),
            ),
            (Some(selected), None) => selected.to_standalone_text(),
            (None, Some(directory)) => self.write_files(
                directory,
                examples.iter().map(|example| (example.path, example.text.into())).collect(),
            )?,
            (Some(selected), Some(directory)) => {
                self.write_files(directory, vec![(selected.path, selected.to_standalone_text())])?
            }
        };
        print_stdout(&text).map(|()| Status::Met)
    }

    /// Writes nothing if a file with other content would be overwritten.
    fn write_files(&self, directory: &Path, files: Vec<(&Path, String)>) -> Result<String> {
        let mut files =
            files.into_iter().map(|(path, text)| (directory.join(path), text)).collect_vec();
        files.retain(|(path, text)| !std::fs::read(path).is_ok_and(|old| old == text.as_bytes()));
        let is_conflicting = |path: &Path| !self.force && path.symlink_metadata().is_ok();
        if let Some((path, _)) = files.iter().find(|(path, _)| is_conflicting(path)) {
            let error =
                Diagnostic::error(format!("{} is already there, and differs", path.display()));
            return Err(error
                .with_help("choose another directory, or replace it with `--force`")
                .into());
        }
        let write_file = if self.force { replace_file } else { create_file };
        files.iter().try_for_each(|(path, text)| write_file(path, text))?;
        Ok(format!(
            "Wrote {} to {}\n",
            format_count(files.len(), "file"),
            escape_unprintable(&directory.to_string_lossy())
        ))
    }
}

fn find_example(examples: &[Example], name: &str) -> Result<Example> {
    let requested = name.to_lowercase();
    let requested = requested.trim_start_matches("specs/").trim_end_matches(".gc");
    let names = examples.iter().map(Example::name).collect_vec();
    if let Some(index) = names.iter().position(|name| name.to_lowercase() == requested) {
        return Ok(examples[index]);
    }
    let nested_name = names
        .iter()
        .map(String::as_str)
        .find(|candidate| candidate.rsplit('/').next() == Some(requested));
    let help = match nested_name.or(find_nearest_name(requested, names.iter().map(String::as_str)))
    {
        Some(suggestion) => format!("did you mean `{suggestion}`?"),
        None => "`stabcheck examples` lists them".into(),
    };
    Err(Diagnostic::error(format!("there is no example `{}`", escape_unprintable(name)))
        .with_help(help)
        .into())
}
