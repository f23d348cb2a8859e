//! The options that limit a run, and that select its engine and its hosts.

use std::path::PathBuf;
use std::time::Duration;

use stabcheck::{ByteSize, EngineChoice, Hosts, Resources};

/// The command-line form of [`Resources`].
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Resources", about = None, long_about = None)]
pub struct ResourceArgs {
    /// auto, dense, sparse or symbolic
    #[arg(long, default_value = "auto")]
    pub engine: EngineChoice,
    /// Search every state, not one of each set of symmetric states
    #[arg(long)]
    pub no_symmetry: bool,
    /// How many threads work at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = Resources::parse_thread_count)]
    pub threads: Option<u16>,
    /// Answer "unknown" rather than use more, as in 8GiB [default: what is free]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
    /// Answer "unknown" after this long, as in 60s or 5m
    #[arg(long, value_name = "TIME", value_parser = Resources::parse_duration)]
    pub timeout: Option<Duration>,
    /// Save long searches in this directory, and resume from there; it needs the sparse engine
    #[arg(long, value_name = "DIR")]
    pub checkpoint: Option<PathBuf>,
    /// How often they are saved [default: every second at first, then less often]
    #[arg(long, value_name = "TIME", value_parser = Resources::parse_duration, requires = "checkpoint")]
    pub checkpoint_every: Option<Duration>,
}

impl From<ResourceArgs> for Resources {
    fn from(args: ResourceArgs) -> Self {
        Self {
            engine: args.engine,
            no_symmetry: args.no_symmetry,
            threads: args.threads,
            memory: args.memory,
            timeout: args.timeout,
            checkpoint: args.checkpoint,
            checkpoint_every: args.checkpoint_every,
            hosts: None,
        }
    }
}

/// The command-line form of [`Hosts`].
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Several machines", about = None, long_about = None)]
pub struct HostArgs {
    /// Share the search among the hosts in this file, one address:port a line
    #[arg(long = "hosts", value_name = "FILE", requires = "index", conflicts_with = "checkpoint")]
    pub file: Option<PathBuf>,
    /// This host's index in that file, from 0; host 0 reports
    #[arg(long = "host-index", value_name = "I", requires = "file")]
    pub index: Option<usize>,
}

impl HostArgs {
    /// Whether this host prints the report.
    pub fn is_reporting_host(&self) -> bool {
        self.index.unwrap_or(0) == 0
    }

    /// Adds these hosts to `resources`.
    pub fn to_resources(&self, resources: &ResourceArgs) -> Resources {
        let hosts = self.file.clone().zip(self.index).map(|(file, index)| Hosts { file, index });
        Resources { hosts, ..resources.clone().into() }
    }
}

/// The limits of a command that makes no search.
#[derive(clap::Args)]
#[command(next_help_heading = "Resources", about = None, long_about = None)]
pub struct LimitArgs {
    /// Stop with exit status 3 rather than use more, as in 8GiB [default: what is free]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Stop with exit status 3 after this long, as in 60s or 5m
    #[arg(long, value_name = "TIME", value_parser = Resources::parse_duration)]
    timeout: Option<Duration>,
}

impl From<LimitArgs> for Resources {
    fn from(LimitArgs { memory, timeout }: LimitArgs) -> Self {
        Self { memory, timeout, threads: Some(1), ..Self::default() }
    }
}
