//! Why a checkpoint cannot be used.

use std::io;
use std::path::{Path, PathBuf};

use stabcheck_engine::StopReason;

use super::file::VERSION;

/// A checkpoint directory or file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the checkpoint `{}`: {kind}", path.display())]
pub struct CheckpointError {
    /// The directory, or the invalid file in it.
    pub path: PathBuf,
    /// The cause.
    pub kind: CheckpointErrorKind,
}

impl CheckpointError {
    pub(super) fn new(path: &Path, kind: impl Into<CheckpointErrorKind>) -> Self {
        Self { path: path.into(), kind: kind.into() }
    }
}

/// The cause of a [`CheckpointError`].
#[derive(Debug, thiserror::Error)]
pub enum CheckpointErrorKind {
    /// A file operation has failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Another process holds the lock on the directory.
    #[error("another run is using it")]
    Locked,
    /// The file is shorter than a header and a checksum.
    #[error("it is damaged: it is truncated")]
    Truncated,
    /// The file does not start with the magic number.
    #[error("it is damaged, or is no checkpoint")]
    InvalidMagic,
    /// The header has this format version.
    #[error("it is damaged, or its version is {0} and not {VERSION}")]
    UnsupportedVersion(u64),
    /// The contents do not have the stored checksum.
    #[error("it is damaged: its checksum does not match")]
    ChecksumMismatch,
    /// The directory is bound to an earlier version of the spec with this name.
    #[error("it is from another spec: `{0}`, or its options, have changed")]
    ModifiedSpec(String),
    /// The directory is bound to the spec with this name.
    #[error("it is from another spec, `{}`", .0.escape_debug())]
    OtherSpec(String),
    /// The digest in the file is not the one in its name.
    #[error("it is from another search")]
    OtherSearch,
}

/// Why a search has not been restored from its checkpoint.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Invalid(#[from] CheckpointErrorKind),
    #[error(transparent)]
    Stopped(#[from] StopReason),
}

impl From<io::Error> for LoadError {
    fn from(error: io::Error) -> Self {
        Self::Invalid(error.into())
    }
}
