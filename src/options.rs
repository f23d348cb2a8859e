//! The options that all jobs share.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use stabcheck_model::{Daemon, Fairness, KnowledgeSemantics};
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::HeaderOverrides;

use crate::{Error, IdAssignments};

/// Selects the models of a spec: graphs, constants and header lines. The default takes all of them
/// from the spec.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Graphs and families, such as `ring:3..9`, `1-2,1-3`, a file name or `any`. If there is none,
    /// the spec's `graphs` line applies.
    pub graphs: Vec<String>,
    /// The assignments of ids that each graph takes.
    pub ids: IdAssignments,
    /// Values of constants, each `NAME=EXPRESSION`. A set, as in `K=2..n`, is swept.
    pub set: Vec<String>,
    /// A file with more such settings, which those of `set` override.
    pub settings: Option<PathBuf>,
    /// The constants that take every value of their declared range.
    pub sweep: Vec<String>,
    /// A constant condition. Only the graphs and constants that meet it are kept.
    pub condition: Option<String>,
    /// Overrides the `daemon` line.
    pub daemon: Option<Daemon>,
    /// Overrides the `fairness` line.
    pub fairness: Option<Fairness>,
    /// Overrides the `knowledge` line.
    pub knowledge: Option<KnowledgeSemantics>,
    /// The directory that file names in `graphs` and `settings` are relative to.
    pub base_directory: PathBuf,
}

impl Options {
    /// Selects `graph`, which may be a family, and takes all else from the spec.
    pub fn on(graph: &str) -> Self {
        Self { graphs: vec![graph.into()], ..Self::default() }
    }

    /// Returns the declarations of the spec's header that these options replace.
    pub fn get_overrides(&self) -> HeaderOverrides {
        HeaderOverrides { daemon: self.daemon, fairness: self.fairness, knowledge: self.knowledge }
    }
}

/// The engine and the limits of a [`Run`](crate::Run). The default uses all cores and most of the
/// free memory, with no timeout.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// The engine that makes the searches.
    pub engine: EngineChoice,
    /// Whether the sparse engine stores every state, even of a spec with symmetries.
    pub no_symmetry: bool,
    /// The number of worker threads.
    pub threads: Option<u16>,
    /// The memory limit. What needs more is unknown.
    pub memory: Option<ByteSize>,
    /// The time limit. What is not decided by then is unknown.
    pub timeout: Option<Duration>,
    /// The directory in which long searches are saved and resumed. It needs the sparse engine.
    pub checkpoint: Option<PathBuf>,
    /// The interval between two checkpoints. By default it starts at a second, and grows.
    pub checkpoint_every: Option<Duration>,
    /// The machines that share the searches. It needs the sparse engine and the feature `cluster`.
    pub hosts: Option<Hosts>,
}

/// The machines of a cluster.
#[derive(Clone, Debug)]
pub struct Hosts {
    /// A file with one `address:port` on each line.
    pub file: PathBuf,
    /// The index of this host in `file`, from 0.
    pub index: usize,
}

impl Resources {
    /// Refuses any engine but the sparse one, which `option` needs.
    pub(crate) fn require_sparse(&self, option: &str) -> crate::Result<()> {
        match &self.engine {
            EngineChoice::Auto | EngineChoice::Sparse => Ok(()),
            other => Err(Error::from_message(format!(
                "`{option}` needs the sparse engine, not {other:?}"
            ))),
        }
    }

    pub(crate) fn validate_hosts(&self) -> crate::Result<()> {
        if self.hosts.is_none() {
            Ok(())
        } else if !cfg!(feature = "cluster") {
            Err(Error::from_message("`hosts` needs the feature `cluster` of the crate `stabcheck`"))
        } else if self.checkpoint.is_some() {
            Err(Error::from_message("a search on several hosts keeps no checkpoint"))
        } else {
            self.require_sparse("--hosts")
        }
    }

    /// Parses a value of `--threads`, or of `threads` in `stabcheck.toml`.
    pub fn parse_thread_count(text: &str) -> Result<u16, String> {
        const MAX_THREADS: u16 = 1024;
        let thread_count = text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count));
        thread_count.ok_or_else(|| format!("expected a thread count from 1 to {MAX_THREADS}"))
    }

    /// Parses a duration such as `90s` or `1h 30m`. A bare number is in seconds.
    pub fn parse_duration(text: &str) -> Result<Duration, String> {
        let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
        humantime::parse_duration(&format!("{text}{unit}")).map_err(|error| error.to_string())
    }
}

/// A range of counts of corrupted processes: `2`, `1..3`, or `1..n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Faults {
    /// The minimum count.
    pub min: u32,
    /// The maximum count, or `None` for the number of processes.
    pub max: Option<u32>,
}

impl Faults {
    /// The counts for a graph of `process_count` processes. Larger counts would be equivalent.
    pub(crate) fn get_counts(self, process_count: usize) -> RangeInclusive<u32> {
        let limit = u32::try_from(process_count).unwrap_or(u32::MAX);
        self.min..=self.max.unwrap_or(limit).min(limit).max(self.min)
    }
}

impl FromStr for Faults {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (min, max) = text.split_once("..").unwrap_or((text, text));
        match (min.parse(), max.parse().ok()) {
            (Ok(min), None) if max == "n" => Ok(Self { min, max: None }),
            (Ok(min), Some(max)) if min <= max => Ok(Self { min, max: Some(max) }),
            _ => Err("expected a number of processes, or a range such as 1..3 or 1..n".into()),
        }
    }
}
