//! `stabcheck replay`.

use std::path::PathBuf;

use stabcheck::report::{json, text};
use stabcheck::results::ReplayResult;
use stabcheck::{Replay, Result, Status};

use crate::cli::args::{ModelArgs, ResourceArgs};
use crate::cli::output::{FormatArgs, TextOrJson};
use crate::cli::{load_spec, run_job};

#[derive(clap::Args)]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    /// What `check`, `ci` or `simulate` wrote with `--format json=FILE`
    trace: PathBuf,
    /// The properties whose counterexamples to replay [default: all]
    #[arg(long = "property", value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    properties: Vec<String>,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    formats: FormatArgs<TextOrJson>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let Self { spec, trace, properties, options, resources, formats } = self;
        formats.validate_outputs()?;
        let replay = Replay {
            spec: load_spec(&spec)?,
            report_path: trace,
            properties,
            options: options.into(),
        };
        let results = run_job(&replay, &resources.into())?;
        formats.write_reports(|format| {
            Ok(match format {
                TextOrJson::Text => text::render_replays(&results),
                TextOrJson::Json => json::render_replays(&results),
            })
        })?;
        Ok(Status::combine_all(results.iter().map(ReplayResult::get_status)))
    }
}
