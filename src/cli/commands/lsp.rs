//! `stabcheck lsp`.

use stabcheck::{Error, Result, Status, read_spec};

#[derive(clap::Args)]
pub struct Args {
    /// Some editors pass this, and it is the only transport
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let was_shut_down = stabcheck_lsp::run_server(&read_spec)
            .map_err(|error| Error::from_message(error.to_string()))?;
        Ok(if was_shut_down { Status::Met } else { Status::Unmet })
    }
}
