//! The `--format` option: which formats to write, and where.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itertools::Itertools;
use stabcheck::{Error, Result};
use stabcheck_report::format::strip_styles;
use stabcheck_source::is_same_regular_file;

use super::destination::{Destination, resolve_path};
use super::named_inputs::register_arguments;
use super::{print_stdout, register_output_path, register_stdout};

/// The `--format` option of a command whose formats are `F`. The default is the one for people.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output", about = None)]
pub struct FormatArgs<F: OutputFormat> {
    #[arg(
        long = "format",
        value_name = "FORMAT[=FILE]",
        value_parser = parse_destination::<F>,
        help = format!("What to write, and where; may repeat [formats: {}]", list_format_names::<F>()),
    )]
    destinations: Vec<(F, Option<PathBuf>)>,
}

/// The formats of one command.
pub trait OutputFormat: ValueEnum + Copy + Default + PartialEq + Send + Sync + 'static {
    /// Whether it is lines that other output may stand beside.
    fn is_line_oriented(self) -> bool {
        self == Self::default()
    }
}

/// The formats of a command that has no others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

impl OutputFormat for TextOrJson {}

impl<F: OutputFormat> FormatArgs<F> {
    /// Fails if two outputs are one file, or an output is an input. Call it before opening any file.
    ///
    /// It registers the outputs, so from here on reading one of them fails too.
    pub fn validate_outputs(&self) -> Result<()> {
        let unnamed = self.destinations.iter().filter(|(_, path)| path.is_none()).collect_vec();
        if unnamed.len() > 1 && !unnamed.iter().all(|(format, _)| format.is_line_oriented()) {
            return Err(make_collision_error("standard output"));
        }
        for (index, path) in self.get_paths().enumerate() {
            Destination::resolve(path)?;
            if find_same_output(self.get_paths().take(index), path)?.is_some() {
                return Err(make_collision_error(&path.to_string_lossy()));
            }
        }
        self.register_outputs()?;
        // Only an existing file can be an input, so most runs skip this.
        let has_existing_output = self.get_paths().any(|path| resolve_path(path).is_file());
        if has_existing_output { register_arguments() } else { Ok(()) }
    }

    /// Fails if an output is the same file as one that has been read.
    pub fn register_outputs(&self) -> Result<()> {
        register_stdout()?;
        self.get_paths().try_for_each(register_output_path)
    }

    /// The path of the format that is written to the file `path`, which need not exist.
    pub fn find_output(&self, path: &Path) -> Result<Option<&Path>> {
        find_same_output(self.get_paths(), path)
    }

    fn get_paths(&self) -> impl Iterator<Item = &Path> {
        self.destinations.iter().filter_map(|(_, path)| path.as_deref())
    }

    pub fn is_requested(&self, format: F) -> bool {
        self.destinations.iter().any(|&(requested, _)| requested == format)
    }

    /// Writes each format. If none goes to standard output, the default format is printed there.
    pub fn write_reports(&self, render: impl Fn(F) -> Result<String>) -> Result<()> {
        self.register_outputs()?;
        let is_stdout = |path: &Path| matches!(Destination::resolve(path), Ok(Destination::Stdout));
        let uses_stdout =
            self.destinations.iter().any(|(_, path)| path.as_deref().is_none_or(is_stdout));
        let default = (!uses_stdout).then_some((F::default(), None));
        let results = default.iter().chain(&self.destinations).map(|(format, path)| match path {
            Some(path) => {
                Destination::resolve(path)?.write_text(path, &strip_styles(&render(*format)?))
            }
            None => print_stdout(&render(*format)?),
        });
        // A failed write must not prevent the remaining ones.
        results.collect_vec().into_iter().collect()
    }
}

/// The first of `outputs` that is the same file or stream as `path`.
fn find_same_output<'a>(
    outputs: impl Iterator<Item = &'a Path>,
    path: &Path,
) -> Result<Option<&'a Path>> {
    for output in outputs {
        if is_same_regular_file(output, path)
            || Destination::resolve(output)? == Destination::resolve(path)?
        {
            return Ok(Some(output));
        }
    }
    Ok(None)
}

fn make_collision_error(destination: &str) -> Error {
    Error::from_message(format!(
        "two formats go to {destination}; give each its own file, as in `--format json=out.json`"
    ))
}

fn list_format_names<F: OutputFormat>() -> String {
    let values = F::value_variants().iter().filter_map(F::to_possible_value);
    values.map(|value| value.get_name().to_owned()).join(", ")
}

fn parse_destination<F: OutputFormat>(
    text: &str,
) -> std::result::Result<(F, Option<PathBuf>), String> {
    let (name, path) = text.split_once('=').map_or((text, None), |(name, path)| (name, Some(path)));
    let format = F::from_str(name, true)
        .map_err(|_| format!("the formats are {}", list_format_names::<F>()))?;
    match path {
        Some("") => Err("the file's name is missing".into()),
        Some(path) if path.ends_with(".gc") => {
            Err("a report may not take the name of a spec".into())
        }
        _ => Ok((format, path.map(PathBuf::from))),
    }
}
