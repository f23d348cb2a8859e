//! Where results go: standard output, standard error, inherited descriptors and files.

mod destination;
mod file;
mod formats;
mod named_inputs;

use std::io::{ErrorKind, Write};
use std::path::Path;

pub use file::{create_file, replace_file};
pub use formats::{FormatArgs, OutputFormat, TextOrJson};
pub use named_inputs::register_named_input;
use stabcheck::{Error, Result};
use stabcheck_source::{ColourMode, Diagnostic, Sources, register_output};

/// Prints to standard output, with colours only on a terminal. A reader may leave early.
pub fn print_stdout(text: &str) -> Result<()> {
    register_stdout()?;
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::from_message(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a line to standard error. If that fails there is nowhere left to say so.
pub fn print_stderr(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Prints diagnostics to standard error.
pub fn print_diagnostics(diagnostics: &[Diagnostic], sources: &Sources) {
    diagnostics.iter().for_each(|diagnostic| {
        print_stderr(&(diagnostic.render(sources, ColourMode::Ansi) + "\n"))
    });
}

/// Fails if the shell has redirected standard output to an input, as in `refine a.gc >> a.gc`.
fn register_stdout() -> Result<()> {
    Ok(register_output(destination::STDOUT_PATH.as_ref())?)
}

/// Fails if writing to `path` would overwrite an input. Afterwards, reading that file fails.
pub fn register_output_path(path: &Path) -> Result<()> {
    register_output(path)?;
    // `missing/../file` does not exist, but is written as `file`.
    Ok(register_output(&destination::resolve_path(path))?)
}
