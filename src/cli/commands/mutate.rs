//! `stabcheck mutate`.

use std::path::PathBuf;

use stabcheck::report::json;
use stabcheck::report::text::{self, TraceSelection};
use stabcheck::results::MutantVerdict;
use stabcheck::{Mutate, MutateOutput, Result, Status};

use crate::cli::args::{ModelArgs, ResourceArgs};
use crate::cli::output::{self, FormatArgs, TextOrJson};
use crate::cli::{load_spec, run_job};

#[derive(clap::Args)]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    /// The properties that may catch a change [default: all]
    #[arg(long = "property", value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    properties: Vec<String>,
    /// Exit with 1 if a change survives
    #[arg(long)]
    deny: bool,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    formats: FormatArgs<TextOrJson>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.formats.validate_outputs()?;
        let mutate = Mutate::new(&load_spec(&self.spec)?, &self.options.into(), &self.properties)?;
        let mutations = match run_job(&mutate, &self.resources.into())? {
            MutateOutput::Completed(mutations) => mutations,
            MutateOutput::OriginalNotMet(report) => {
                output::print_stderr(&text::render_report(&report, TraceSelection::Unexpected));
                output::print_stderr(
                    "Nothing was changed, as the spec must pass its checks first.",
                );
                return Ok(report.status());
            }
        };
        self.formats.write_reports(|format| {
            Ok(match format {
                TextOrJson::Text => text::render_mutations(&mutations),
                TextOrJson::Json => json::render_mutations(&mutations),
            })
        })?;
        Ok(
            match (
                mutations.count_verdicts(&MutantVerdict::Survives),
                mutations.count_verdicts(&MutantVerdict::Undecided),
            ) {
                (1.., _) if self.deny => Status::Unmet,
                (_, 1..) => Status::Undecided,
                _ => Status::Met,
            },
        )
    }
}
