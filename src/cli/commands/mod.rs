//! One file for each subcommand, with its `Args` and their `run`.

mod check;
mod ci;
mod completions;
mod examples;
mod explore;
mod export;
mod fmt;
mod init;
mod lsp;
mod measure;
mod mutate;
mod refine;
mod replay;
mod simulate;

use stabcheck::{Result, Status};

const EXIT_STATUS: &str = "\
Exit status:
  0  Every property was decided, and came out as the spec expects
  1  Some property did not
  2  The spec, the graph or the command line is wrong
  3  Undecided: a limit on time or memory, an interrupt, or a proof that did not go through
  4  An internal error: a bug in stabcheck";

/// A model checker for self-stabilizing distributed protocols
#[derive(clap::Parser)]
#[command(name = "stabcheck", version, after_help = EXIT_STATUS, args_override_self = true)]
pub enum Command {
    /// Decide a spec's properties on some graphs
    Check(check::Args),
    /// Count the states and transitions that are reachable
    Explore(explore::Args),
    /// Find the most steps and rounds that reaching a predicate can take
    Measure(measure::Args),
    /// Make random runs, with faults, on graphs too large to check
    Simulate(simulate::Args),
    /// List, print or write out the specs that ship with stabcheck
    Examples(examples::Args),
    /// Print a low-atomicity spec that refines a high-atomicity one
    Refine(refine::Args),
    /// Print a spec as Promela for SPIN, or as Murphi for Rumur
    Export(export::Args),
    /// Run saved counterexamples against the current spec
    Replay(replay::Args),
    /// Mutate the protocol, and list the mutants that no property catches
    Mutate(mutate::Args),
    /// Run every check of stabcheck.toml
    Ci(ci::Args),
    /// Write a starter spec, stabcheck.toml and a GitHub Actions workflow
    Init(init::Args),
    /// Print the script that completes this command in a shell
    Completions(completions::Args),
    /// Format specs
    Fmt(fmt::Args),
    /// Serve an editor, as a language server on standard input and output
    Lsp(lsp::Args),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Command::Check(args) => args.run(),
            Command::Explore(args) => args.run(),
            Command::Measure(args) => args.run(),
            Command::Refine(args) => args.run(),
            Command::Export(args) => args.run(),
            Command::Replay(args) => args.run(),
            Command::Mutate(args) => args.run(),
            Command::Ci(args) => args.run(),
            Command::Init(args) => args.run(),
            Command::Completions(args) => args.run(),
            Command::Fmt(args) => args.run(),
            Command::Lsp(args) => args.run(),
            Command::Simulate(args) => args.run(),
            Command::Examples(args) => args.run(),
        }
    }
}
