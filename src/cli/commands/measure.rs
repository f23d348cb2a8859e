//! `stabcheck measure`.

use std::path::PathBuf;

use stabcheck::model::TimeUnit;
use stabcheck::report::text::{self, WorstTrace};
use stabcheck::report::{json, plot};
use stabcheck::results::CostKind;
use stabcheck::{Error, Faults, Measure, MeasureCost, MeasureOptions, Result, Status};

use crate::cli::args::{ModelArgs, ResourceArgs};
use crate::cli::output::{self, FormatArgs};
use crate::cli::{load_spec, run_job};

#[derive(clap::Args)]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    /// The target: computations stop where it first holds
    #[arg(long, value_name = "PREDICATE", required_unless_present_any = ["per", "delay"])]
    to: Option<String>,
    /// The start states [default: all]; with --faults, those that are corrupted [default: the target]
    #[arg(long, value_name = "PREDICATE")]
    from: Option<String>,
    /// Start from the legitimate states with K processes corrupted: 2, 1..3, 1..n
    #[arg(long, value_name = "K")]
    faults: Option<Faults>,
    /// Compute only this figure: steps, rounds or moves. It may repeat [default: steps, rounds, and moves unless the daemon is central]
    #[arg(long, value_name = "UNIT", value_delimiter = ',', conflicts_with_all = ["per", "delay"])]
    only: Vec<TimeUnit>,
    /// Instead of --to: the steps for each run of an action, over all cycles that are reachable from init
    #[arg(long, value_name = "ACTION", conflicts_with_all = ["to", "faults", "trace", "delay"])]
    per: Option<String>,
    /// Or the steps on the chain of causes from one run of an action to the next, at a neighbour
    #[arg(long, value_name = "ACTION", conflicts_with_all = ["to", "faults", "trace"])]
    delay: Option<String>,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    formats: FormatArgs<Format>,
    /// Show a computation that takes the most steps
    #[arg(long)]
    trace: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Svg,
    Html,
}

impl output::OutputFormat for Format {}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.formats.validate_outputs()?;
        let (spec, options) = (load_spec(&self.spec)?, self.options.clone().into());
        let per = self.per.as_ref().map(|action| (CostKind::StepsPerOccurrence, action));
        let delay = self.delay.as_ref().map(|action| (CostKind::Delay, action));
        if let Some((metric, action)) = per.or(delay) {
            let from = self.from.as_deref().unwrap_or("init");
            return self.report_cost(&MeasureCost::new(&spec, &options, metric, action, from));
        }
        let to = self.to.expect("clap requires `--to` without `--per` and `--delay`");
        let measure_options =
            MeasureOptions { to, from: self.from, faults: self.faults, only: self.only };
        let measure = Measure::new(&spec, &options, &measure_options);
        let measures = run_job(&measure, &self.resources.into())?;
        self.formats.write_reports(|format| {
            Ok(match format {
                Format::Text => text::render_measurements(
                    &measures,
                    if self.trace { WorstTrace::Show } else { WorstTrace::Hide },
                ),
                Format::Json => json::render_measurements(&measures),
                Format::Svg => plot::render_svg(&measures),
                Format::Html => plot::render_html(&measures),
            })
        })?;
        Ok(measures.get_status())
    }

    fn report_cost(&self, cost: &MeasureCost) -> Result<Status> {
        if self.formats.is_requested(Format::Svg) || self.formats.is_requested(Format::Html) {
            return Err(Error::from_message("only the figures of `--to` are plotted"));
        }
        let costs = run_job(cost, &self.resources.clone().into())?;
        self.formats.write_reports(|format| {
            Ok(if format == Format::Json {
                json::render_costs(&costs)
            } else {
                text::render_costs(&costs)
            })
        })?;
        Ok(costs.get_status())
    }
}
