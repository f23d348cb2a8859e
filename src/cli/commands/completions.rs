//! `stabcheck completions`.

use clap::CommandFactory;
use stabcheck::{Result, Status};

use crate::cli::{Command, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "stabcheck", &mut script);
        output::print_stdout(&String::from_utf8_lossy(&script)).map(|()| Status::Met)
    }
}
