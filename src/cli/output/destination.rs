//! Determines what an output path denotes: a stream that is already open, or a file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use stabcheck::Result;
use stabcheck_source::is_same_regular_file;

use super::file::{make_write_error, replace_file};

/// The directory whose entries are the open file descriptors of the process.
const DESCRIPTOR_DIRECTORY: &str = "/dev/fd";
pub(super) const STDOUT_PATH: &str = "/dev/stdout";
const STDERR_PATH: &str = "/dev/stderr";
/// The longest chain of symlinks that is followed, as on Linux.
const MAX_SYMLINK_DEPTH: usize = 40;

#[derive(PartialEq)]
pub(super) enum Destination {
    Stdout,
    /// Another inherited file descriptor.
    Descriptor(i32),
    /// A file, by its resolved path.
    File(PathBuf),
}

impl Destination {
    /// Classifies `path`. Fails if it names a file descriptor that is not open.
    pub fn resolve(path: &Path) -> Result<Self> {
        let descriptor = follow_symlinks(path).find_map(|path| parse_descriptor(&path));
        if descriptor.is_some() {
            fs::metadata(path).map_err(|error| make_write_error(path, &error))?;
        }
        Ok(match descriptor {
            Some(1) => Self::Stdout,
            Some(descriptor) => Self::Descriptor(descriptor),
            None if is_same_regular_file(path, STDOUT_PATH.as_ref()) => Self::Stdout,
            None if is_same_regular_file(path, STDERR_PATH.as_ref()) => Self::Descriptor(2),
            None => Self::File(resolve_path(path)),
        })
    }

    /// Appends `text` to the stream, or replaces the file. `path` is the user's name for either.
    pub fn write_text(&self, path: &Path, text: &str) -> Result<()> {
        match *self {
            Self::Stdout => super::print_stdout(text),
            Self::Descriptor(descriptor) => duplicate_descriptor(descriptor)
                .and_then(|mut stream| stream.write_all(text.as_bytes()))
                .map_err(|error| make_write_error(path, &error)),
            Self::File(_) => replace_file(path, text),
        }
    }
}

/// The absolute path of the file that `path` denotes, without symlinks. The file need not exist.
pub(super) fn resolve_path(path: &Path) -> PathBuf {
    let target = follow_symlinks(path).last().unwrap_or_default();
    let resolve_from = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.join(target.strip_prefix(ancestor).ok()?).clean())
    };
    target.ancestors().find_map(resolve_from).unwrap_or_else(|| target.clone())
}

/// `path` as an absolute path, and then each target in its chain of symlinks.
fn follow_symlinks(path: &Path) -> impl Iterator<Item = PathBuf> {
    let read_target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(std::path::absolute(path).ok(), read_target).take(MAX_SYMLINK_DEPTH)
}

/// The number N, if `path` is `/dev/fd/N` under any name of that directory.
fn parse_descriptor(path: &Path) -> Option<i32> {
    let descriptor = path.file_name()?.to_str()?.parse().ok().filter(|&number| number >= 0)?;
    let directory = path.parent()?.canonicalize().ok()?;
    (directory == fs::canonicalize(DESCRIPTOR_DIRECTORY).ok()?).then_some(descriptor)
}

/// A duplicate shares the file offset with the parent process. Reopening `/dev/fd/N` would not, so
/// the parent's next write would overwrite the report.
#[cfg(unix)]
#[allow(unsafe_code)]
fn duplicate_descriptor(descriptor: i32) -> io::Result<fs::File> {
    // SAFETY: `Formats::validate` found `descriptor` open before the command opened any file, so it
    // is inherited, and the process never closes an inherited descriptor.
    let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    borrowed.try_clone_to_owned().map(fs::File::from)
}

#[cfg(not(unix))]
fn duplicate_descriptor(_descriptor: i32) -> io::Result<fs::File> {
    Err(io::ErrorKind::Unsupported.into())
}
