//! Standard input and output as the console of `simulate --interactive`.

use std::io::{IsTerminal, stdin};

use stabcheck::{Console, Error, Result};
use stabcheck_source::escape_unprintable;

use super::output::print_stdout;

pub struct StandardConsole;

impl Console for StandardConsole {
    /// A command that does not come from a terminal is echoed, so that the output is a transcript.
    fn read_line(&mut self) -> Result<Option<String>> {
        let Some(line) = stdin().lines().next() else { return Ok(None) };
        let line =
            line.map_err(|error| Error::from_message(format!("cannot read a command: {error}")))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if !stdin().is_terminal() {
            print_stdout(&(escape_unprintable(line) + "\n"))?;
        }
        Ok(Some(line.into()))
    }

    fn write_text(&mut self, text: &str) -> Result<()> {
        print_stdout(text)
    }
}
