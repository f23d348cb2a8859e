//! `stabcheck explore`.

use std::path::PathBuf;

use stabcheck::report::{dot, json, text};
use stabcheck::{Explore, Result, Status};

use crate::cli::args::{HostArgs, ModelArgs, ResourceArgs};
use crate::cli::output::{self, FormatArgs};
use crate::cli::{load_spec, run_job};

#[derive(clap::Args)]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    /// The start states
    #[arg(long, value_name = "PREDICATE", default_value = "init")]
    from: String,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    hosts: HostArgs,
    #[command(flatten)]
    formats: FormatArgs<Format>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Dot,
}

impl output::OutputFormat for Format {}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.formats.validate_outputs()?;
        let explore = Explore::new(&load_spec(&self.spec)?, &self.options.into(), &self.from);
        let explore =
            if self.formats.is_requested(Format::Dot) { explore.for_drawing() } else { explore };
        let exploration = run_job(&explore, &self.hosts.to_resources(&self.resources))?;
        if !self.hosts.is_reporting_host() {
            return Ok(exploration.get_status());
        }
        self.formats.write_reports(|format| {
            Ok(match format {
                Format::Text => text::render_exploration(&exploration),
                Format::Json => json::render_exploration(&exploration),
                Format::Dot => dot::render_exploration(&exploration),
            })
        })?;
        Ok(exploration.get_status())
    }
}
