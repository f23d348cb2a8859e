//! The command line.

mod cli;

use std::process::ExitCode;

use clap::Parser;
use stabcheck::source::ColourMode;

#[global_allocator]
static ALLOCATOR: cli::allocator::ExitOnFailure = cli::allocator::ExitOnFailure;

fn main() -> ExitCode {
    // SAFETY: no other thread has been started yet.
    #[allow(unsafe_code)]
    unsafe {
        stabcheck_symbolic::shrink_idle_stacks();
    }
    cli::allocator::limit_arena_count();
    let result = std::panic::catch_unwind(|| cli::Command::parse().run());
    let result = result.unwrap_or_else(|payload| Err(stabcheck::Error::from_panic(&*payload)));
    let status = result.unwrap_or_else(|error| {
        cli::output::print_stderr(&error.render(ColourMode::Ansi));
        error.status()
    });
    status.to_exit_code().into()
}
