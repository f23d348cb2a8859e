//! `stabcheck refine`.

use std::path::PathBuf;

use stabcheck::{Philosophers, Refine, Result, Status};

use crate::cli::args::LimitArgs;
use crate::cli::{load_spec, output, run_job};

#[derive(clap::Args)]
pub struct Args {
    /// The high-atomicity spec, a .gc file
    spec: PathBuf,
    /// Keep neighbours' actions apart only where one writes what the other reads
    #[arg(long)]
    drinking: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let philosophers =
            if self.drinking { Philosophers::Drinking } else { Philosophers::Dining };
        let refine = Refine { spec: load_spec(&self.spec)?, philosophers };
        output::print_stdout(&run_job(&refine, &self.limits.into())?).map(|()| Status::Met)
    }
}
