//! The options that select the models of a spec.

use std::path::PathBuf;

use stabcheck::model::{Daemon, Fairness, KnowledgeSemantics};
use stabcheck::{IdAssignments, Options};

/// The command-line form of [`Options`].
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "The model", about = None, long_about = None)]
pub struct ModelArgs {
    /// path:N, ring:N, star:N, complete:N, grid:RxC, 1-2,1-3, all:N, trees:N, ring:3..9, a file, or any
    #[arg(long = "graph", value_name = "GRAPH", num_args = 1..)]
    pub graphs: Vec<String>,
    /// With `all`, try each assignment of the ids 1 to n to each graph, once up to isomorphism
    #[arg(long, value_name = "all")]
    pub ids: Option<IdAssignments>,
    /// Give a constant a value, or values to try in turn: K=4, K=2..n
    #[arg(long, value_name = "NAME=VALUE", num_args = 1..)]
    pub set: Vec<String>,
    /// Read such settings from a file, one a line
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// Try every value that a constant's declaration allows
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    pub sweep: Vec<String>,
    /// Keep only the graphs and constants that meet a condition
    #[arg(long = "where", value_name = "CONDITION")]
    pub condition: Option<String>,
    /// Who moves in a step: central, distributed, local or synchronous
    #[arg(long)]
    pub daemon: Option<Daemon>,
    /// none, weak, strong, weak-per-process, strong-per-process or global
    #[arg(long)]
    pub fairness: Option<Fairness>,
    /// What a process remembers: observation, recall or clocked
    #[arg(long)]
    pub knowledge: Option<KnowledgeSemantics>,
}

impl From<ModelArgs> for Options {
    fn from(args: ModelArgs) -> Self {
        Self {
            graphs: args.graphs,
            ids: args.ids.unwrap_or_default(),
            set: args.set,
            settings: args.settings,
            sweep: args.sweep,
            condition: args.condition,
            daemon: args.daemon,
            fairness: args.fairness,
            knowledge: args.knowledge,
            ..Self::default()
        }
    }
}
