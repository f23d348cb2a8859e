//! `stabcheck export`.

use std::path::PathBuf;

use stabcheck::{Export, ExportFormat, Result, Status};

use crate::cli::args::{LimitArgs, ModelArgs};
use crate::cli::{load_spec, output, run_job};

#[derive(clap::Args)]
pub struct Args {
    /// The spec, a .gc file
    spec: PathBuf,
    /// The language to write
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    to: Language,
    /// The property to carry over [default: none; the states that init reaches]
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    #[command(flatten)]
    options: ModelArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// For SPIN
    Promela,
    /// For Rumur
    Murphi,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let target = match self.to {
            Language::Promela => ExportFormat::Promela,
            Language::Murphi => ExportFormat::Murphi,
        };
        let export = Export::new(
            &load_spec(&self.spec)?,
            &self.options.into(),
            target,
            self.property.as_deref(),
        );
        output::print_stdout(&run_job(&export, &self.limits.into())?)?;
        Ok(Status::Met)
    }
}
