//! The command-line interface: the subcommands, and their shared arguments, output and signals.

pub mod allocator;
mod args;
mod commands;
mod console;
pub mod output;
mod progress;
mod signals;
mod verdicts;

use std::path::Path;

pub use commands::Command;
use progress::run_job;
use stabcheck::{Result, Spec};

/// Reads a spec, and prints its warnings.
fn load_spec(path: &Path) -> Result<Spec> {
    let spec = Spec::load(path)?;
    output::print_diagnostics(spec.warnings(), spec.sources());
    Ok(spec)
}
