//! `stabcheck check`.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use stabcheck::report::text::{self, TraceSelection};
use stabcheck::{Check, CheckOptions, Error, Faults, Report, Result, Spec, Status, VacuityPolicy};

use crate::cli::args::{HostArgs, ModelArgs, ResourceArgs};
use crate::cli::output::{self, FormatArgs};
use crate::cli::{run_job, signals, verdicts};

/// The interval at which `--watch` polls the files.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    #[command(flatten)]
    check_options: CheckArgs,
    /// Check again whenever the spec, or a file that it needs, is saved
    #[arg(long, conflicts_with = "file")]
    watch: bool,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    hosts: HostArgs,
    #[command(flatten)]
    formats: FormatArgs<verdicts::VerdictFormat>,
    /// Show counterexamples to `expect fails` properties too, as --property does
    #[arg(long)]
    trace: bool,
}

/// The command-line form of [`CheckOptions`].
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct CheckArgs {
    /// The properties to check [default: all]
    #[arg(long = "property", value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    properties: Vec<String>,
    /// Check convergence from the legitimate states with K processes corrupted: 2, 1..3, 1..n
    #[arg(long, value_name = "K")]
    faults: Option<Faults>,
    /// If an action is never enabled, or a premise never holds: ignore, warn or deny
    #[arg(long, value_name = "WHAT", default_value_t)]
    vacuity: VacuityPolicy,
}

impl From<CheckArgs> for CheckOptions {
    fn from(args: CheckArgs) -> Self {
        Self { properties: args.properties, faults: args.faults, vacuity: args.vacuity }
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.formats.validate_outputs()?;
        loop {
            // The stamps are read first, so that a change during the check is detected.
            let files = if self.watch { self.list_watched_files() } else { Vec::new() };
            let before = read_file_stamps(&files);
            let report = self
                .run_check()
                .unwrap_or_else(|error| error.into_report(self.spec.display().to_string()));
            let status = self.write_report(&report)?;
            if !self.watch || signals::was_interrupted() {
                return Ok(status);
            }
            output::print_stderr("Waiting for a change. Ctrl-C ends this.\n");
            while read_file_stamps(&files) == before {
                std::thread::sleep(POLL_INTERVAL);
            }
            // An editor may save in several steps.
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn run_check(&self) -> Result<Report> {
        let (options, check_options) =
            (self.options.clone().into(), self.check_options.clone().into());
        let check = Check::new(&Spec::load(&self.spec)?, &options, &check_options)?;
        run_job(&check, &self.hosts.to_resources(&self.resources))
    }

    fn write_report(&self, report: &Report) -> Result<Status> {
        if !self.hosts.is_reporting_host() && report.status() < Status::InvalidInput {
            return Ok(report.status());
        }
        let is_asked = self.trace || !self.check_options.properties.is_empty();
        let traces = if is_asked { TraceSelection::All } else { TraceSelection::Unexpected };
        verdicts::write_verdicts(&self.formats, std::slice::from_ref(report), || {
            text::render_report(report, traces)
        })
    }

    /// Every path that the check may read.
    fn list_watched_files(&self) -> Vec<PathBuf> {
        let spec_files = match Spec::load(&self.spec) {
            Ok(spec) => spec.list_input_paths(),
            Err(Error { sources, .. }) => {
                sources.file_ids().map(|file| sources.get_name(file).into()).collect()
            }
        };
        let argument_files =
            self.options.graphs.iter().map(PathBuf::from).chain(self.options.settings.clone());
        spec_files.into_iter().chain(argument_files).chain([self.spec.clone()]).collect()
    }
}

fn read_file_stamps(files: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    let read_stamp = |file: &PathBuf| {
        file.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len()))).ok()
    };
    files.iter().map(read_stamp).collect_vec()
}
