//! `stabcheck ci`.

use std::path::PathBuf;

use stabcheck::report::text;
use stabcheck::{BaselineMode, Error, Gate, GateOutput, ProjectConfig, Result, Shard, Status};

use crate::cli::args::ResourceArgs;
use crate::cli::output::{self, FormatArgs};
use crate::cli::{run_job, verdicts};

#[derive(clap::Args)]
pub struct Args {
    /// The configuration
    #[arg(long, value_name = "FILE", default_value = "stabcheck.toml")]
    config: PathBuf,
    /// Do only the I-th of N shares of the checks
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// If the run passes, pin what it checked in the baseline
    #[arg(long, conflicts_with = "shard")]
    update_baseline: bool,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    formats: FormatArgs<verdicts::VerdictFormat>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.formats.validate_outputs()?;
        let config = ProjectConfig::load(&self.config)?;
        // The inputs of other shards must not be overwritten either.
        config.list_input_paths().iter().try_for_each(|path| output::register_named_input(path))?;
        let baseline_path = config.baseline_path();
        if let Some(path) = self.formats.find_output(baseline_path)? {
            let message = format!("cannot write {}: it is the baseline", path.display());
            return Err(Error::from_message(message));
        }
        let baseline_mode = if self.update_baseline {
            output::register_output_path(baseline_path)?;
            BaselineMode::Update
        } else {
            BaselineMode::Compare(self.shard)
        };

        let gate = Gate { config: &config, baseline_mode };
        let GateOutput { reports, new_baseline } =
            run_job(&gate, &config.apply_limits(self.resources.into()))?;
        if reports.is_empty() {
            output::print_stderr("note: there are more shards than checks, and this one has none");
        }
        let status =
            verdicts::write_verdicts(&self.formats, &reports, || text::render_overview(&reports))?;
        if let Some(text) = new_baseline {
            output::replace_file(baseline_path, &text)?;
            output::print_stderr(&format!("wrote {}", baseline_path.display()));
        } else if self.update_baseline {
            output::print_stderr(
                "note: the baseline is left as it was, since the run is not green",
            );
        }
        Ok(status)
    }
}
