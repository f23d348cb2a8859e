//! `stabcheck simulate`.

use std::path::PathBuf;

use clap::value_parser;
use stabcheck::report::{json, text};
use stabcheck::{Result, Run, Simulate, SimulateOptions, Status};

use crate::cli::args::{ModelArgs, ResourceArgs};
use crate::cli::console::StandardConsole;
use crate::cli::output::{FormatArgs, TextOrJson};
use crate::cli::{load_spec, run_job};

#[derive(clap::Args)]
#[command(mut_arg("engine", |arg| arg.hide(true)))]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    /// Pick each step of one run yourself, and take steps back
    #[arg(long, conflicts_with_all = ["runs", "steps", "stay", "faults", "count", "delay", "destinations", "timeout"])]
    interactive: bool,
    #[command(flatten)]
    simulate_options: SimulateArgs,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    #[command(flatten)]
    formats: FormatArgs<TextOrJson>,
}

/// The command-line form of [`SimulateOptions`].
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct SimulateArgs {
    /// Count steps and rounds until this is true [default: what the properties converge to]
    #[arg(long, value_name = "PREDICATE")]
    to: Option<String>,
    /// Start in random states of this; `true` is any state [default: where they converge from, or init]
    #[arg(long, value_name = "PREDICATE")]
    from: Option<String>,
    /// How many runs to make [default: 100, or 10 on more than 100 processes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=SimulateOptions::MAX_RUN_COUNT))]
    runs: Option<u64>,
    /// The same seed gives the same runs
    #[arg(long, value_name = "N", default_value_t = SimulateOptions::default().seed)]
    seed: u64,
    /// How long a run waits for the target or, with none, how long it is [default: by the graph's size]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// How many steps a run continues for after reaching the target [default: by the graph's size]
    #[arg(long, value_name = "N", conflicts_with = "every")]
    stay: Option<u64>,
    /// On arrival, give K random processes random values, and measure the recovery
    #[arg(long, value_name = "K", value_parser = value_parser!(u32).range(1..))]
    faults: Option<u32>,
    /// How many times a run does that
    #[arg(
        long,
        value_name = "N",
        default_value_t = SimulateOptions::default().bursts,
        requires = "faults",
        conflicts_with = "every"
    )]
    bursts: u64,
    /// Inject the faults every N steps instead, wherever the run is
    #[arg(long, value_name = "N", requires = "faults", value_parser = value_parser!(u64).range(1..))]
    every: Option<u64>,
    /// Count the steps and rounds for each run of an action (c2, 1.c2), or each time a predicate becomes true
    #[arg(long, value_name = "ACTION|PREDICATE")]
    count: Vec<String>,
    /// Measure the chains of causes from one run of an action to the next, at a neighbour
    #[arg(long, value_name = "ACTION")]
    delay: Option<String>,
    /// Ignore the first N occurrences in each run
    #[arg(long, value_name = "N", default_value_t = 0)]
    warm_up: u64,
    /// Monitor only these properties [default: all]
    #[arg(long = "property", value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    properties: Vec<String>,
    /// Monitor no property, which is faster
    #[arg(long, conflicts_with = "properties")]
    no_watch: bool,
    /// How many steps to show before a violation
    #[arg(long, value_name = "N", default_value_t = SimulateOptions::default().tail, value_parser = value_parser!(u32).range(1..=i64::from(SimulateOptions::MAX_TAIL_LENGTH)))]
    tail: u32,
}

impl From<SimulateArgs> for SimulateOptions {
    fn from(args: SimulateArgs) -> Self {
        Self {
            to: args.to,
            from: args.from,
            runs: args.runs,
            seed: args.seed,
            steps: args.steps,
            stay: args.stay,
            faults: args.faults,
            bursts: args.bursts,
            every: args.every,
            count: args.count,
            delay: args.delay,
            warm_up: args.warm_up,
            properties: args.properties,
            no_watch: args.no_watch,
            tail: args.tail,
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.formats.validate_outputs()?;
        let simulate = Simulate::new(
            &load_spec(&self.spec)?,
            &self.options.into(),
            &self.simulate_options.into(),
        );
        if self.interactive {
            let run = Run::new(&self.resources.into())?;
            simulate.run_interactively(&run, &mut StandardConsole)?;
            return Ok(Status::Met);
        }
        let simulations = run_job(&simulate, &self.resources.into())?;
        self.formats.write_reports(|format| {
            Ok(match format {
                TextOrJson::Text => text::render_simulations(&simulations),
                TextOrJson::Json => json::render_simulations(&simulations),
            })
        })?;
        Ok(simulations.get_status())
    }
}
