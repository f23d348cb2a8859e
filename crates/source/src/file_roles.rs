//! Records which files the process reads and writes, so that no output overwrites an input.
//!
//! Invariant: no file is registered in both roles. The second registration fails, in either order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::Diagnostic;

#[derive(Clone, Copy)]
enum Role {
    Input,
    Output,
}

/// The paths of each [`Role`]. Open handles would exhaust the descriptor limit on large families.
static PATHS: Mutex<[BTreeSet<PathBuf>; 2]> = Mutex::new([BTreeSet::new(), BTreeSet::new()]);

/// Registers `path` as an input. Fails if it is the same file as a registered output.
pub fn register_input(path: &Path) -> Result<(), Diagnostic> {
    register_path(path, Role::Input)
}

/// Registers `path` as an output. Fails if it is the same file as a registered input.
pub fn register_output(path: &Path) -> Result<(), Diagnostic> {
    register_path(path, Role::Output)
}

/// Registers `path` even on a conflict, so that a caller that continues cannot write the file.
fn register_path(path: &Path, role: Role) -> Result<(), Diagnostic> {
    let mut paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
    paths[role as usize].insert(path.to_owned());
    let conflict = paths[1 - role as usize].iter().find(|other| is_same_regular_file(path, other));
    let (output, input) = match (role, conflict) {
        (_, None) => return Ok(()),
        (Role::Input, Some(output)) => (output.display(), path.display()),
        (Role::Output, Some(input)) => (path.display(), input.display()),
    };
    let message = format!("cannot write {output}: it is the same file as the input {input}");
    Err(Diagnostic::error(message).with_help("choose another output file"))
}

/// Whether `first` and `second` are one existing regular file, through any links.
pub fn is_same_regular_file(first: &Path, second: &Path) -> bool {
    // `same_file` opens both paths, which would block on a FIFO.
    first.is_file() && second.is_file() && same_file::is_same_file(first, second).unwrap_or(false)
}
