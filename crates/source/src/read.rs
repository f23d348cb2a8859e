//! Reads a user's text file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Diagnostic, register_input};

/// Returns the text of the UTF-8 file at `path`, without its byte-order mark. Fails if the file is
/// larger than `max_bytes`.
///
/// Every input is read by this function, which [registers](register_input) `path` so that no output
/// overwrites it.
pub fn read_text(path: &Path, max_bytes: usize) -> Result<String, Diagnostic> {
    register_input(path)?;
    let create_error =
        |cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| create_error(error.to_string()))?;
    if bytes.len() > max_bytes {
        return Err(create_error(format!(
            "the file is larger than the limit of {} MiB",
            max_bytes >> 20
        )));
    }
    // ASCII text in UTF-16 without a byte-order mark is valid UTF-8, but contains NUL bytes.
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}').to_owned()),
        _ => Err(create_error("the file is not UTF-8 text".into())
            .with_help("save it with the encoding UTF-8")),
    }
}
