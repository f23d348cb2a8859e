//! A directory of checkpoints, from which an interrupted search resumes.
//!
//! Invariant: a file is named by the digest of its search, written atomically and checksummed, so a
//! search resumes only from a complete checkpoint of the same search.

mod digest;
mod error;
mod file;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use stabcheck_engine::{EngineResult, StopReason};
use stabcheck_model::Model;

use crate::query::{SearchKind, SearchQuery};
pub use error::{CheckpointError, CheckpointErrorKind, LoadError};
pub use file::{CheckpointReader, CheckpointWriter};

/// The name of the file that identifies the directory's spec.
const SPEC_FILE_NAME: &str = "spec.checkpoint";
const LOCK_FILE_NAME: &str = "checkpoint.lock";

const EXTENSION: &str = "checkpoint";

/// By default the interval between saves is a quarter of the elapsed time, within these bounds, and
/// at least 20 times the duration of the last save.
const MIN_SAVE_INTERVAL: Duration = Duration::from_secs(1);
const MAX_SAVE_INTERVAL: Duration = Duration::from_secs(600);

/// A search that finishes within this time is cheaper to repeat than to save.
const MIN_SAVED_SEARCH_DURATION: Duration = Duration::from_millis(100);

/// A checkpoint directory, locked exclusively by this process.
#[derive(Debug)]
pub struct CheckpointDirectory {
    directory: PathBuf,
    interval: Option<Duration>,
    active_save_count: AtomicUsize,
    _lock: File,
}

impl CheckpointDirectory {
    /// Creates or opens `directory`, and validates every checkpoint in it. `interval` is the time
    /// between saves. If it is `None`, the interval grows with the search.
    pub fn open(directory: &Path, interval: Option<Duration>) -> Result<Self, CheckpointError> {
        let to_error = |error: io::Error| CheckpointError::new(directory, error);
        fs::create_dir_all(directory).map_err(to_error)?;
        // Windows refuses to lock a file that is opened only for appending.
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let lock = options.open(directory.join(LOCK_FILE_NAME)).map_err(to_error)?;
        lock.try_lock().map_err(|error| match error {
            fs::TryLockError::WouldBlock => {
                CheckpointError::new(directory, CheckpointErrorKind::Locked)
            }
            fs::TryLockError::Error(error) => to_error(error),
        })?;
        for entry in fs::read_dir(directory).map_err(to_error)? {
            let entry = entry.map_err(to_error)?;
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with(file::TEMPORARY_PREFIX) {
                fs::remove_file(&path).map_err(|error| CheckpointError::new(&path, error))?;
            } else if path.extension().is_some_and(|extension| extension == EXTENSION) {
                CheckpointReader::open(&path)
                    .map_err(|error| CheckpointError::new(&path, error))?;
            }
        }
        Ok(Self {
            directory: directory.into(),
            interval,
            active_save_count: AtomicUsize::new(0),
            _lock: lock,
        })
    }

    /// Binds a new directory to the spec with `name` and the source `texts`. Fails if the directory
    /// is bound to another spec.
    pub fn bind_to_spec(&self, name: &str, texts: &[&str]) -> Result<(), CheckpointError> {
        let path = self.directory.join(SPEC_FILE_NAME);
        // Version control may convert line endings.
        let lines: Vec<Vec<_>> = texts.iter().map(|text| text.lines().collect()).collect();
        let digest: [u64; 2] = bytemuck::cast(digest::compute_digest(lines));
        let bind = || -> Result<(), CheckpointErrorKind> {
            if !path.try_exists()? {
                let mut writer = CheckpointWriter::new(&self.directory)?;
                writer.write_words(&digest)?;
                writer.write_list(
                    [&name.chars().map(u64::from).collect::<Vec<_>>()[..]].into_iter(),
                )?;
                return Ok(writer.persist_as(&path)?);
            }
            let (mut reader, mut saved_name) = (CheckpointReader::open(&path)?, String::new());
            if reader.read_words()? == digest {
                return Ok(());
            }
            reader.read_list(1, |code_points| {
                saved_name.extend(
                    code_points.iter().filter_map(|&code_point| char::from_u32(code_point as u32)),
                );
                io::Result::Ok(())
            })?;
            Err(match saved_name == name {
                true => CheckpointErrorKind::ModifiedSpec(saved_name),
                false => CheckpointErrorKind::OtherSpec(saved_name),
            })
        };
        bind().map_err(|error| CheckpointError::new(&path, error))
    }

    /// Returns whether a checkpoint is being written. The process should not exit until it is
    /// complete.
    pub fn is_saving(&self) -> bool {
        self.active_save_count.load(Relaxed) > 0
    }

    /// Returns the checkpoint of the search of `model` that `query` and `kind` identify.
    pub(crate) fn create_checkpoint(
        self: &Arc<Self>,
        model: &Model,
        query: SearchQuery,
        kind: SearchKind,
    ) -> SearchCheckpoint {
        let (digest, prefix) =
            (digest::compute_search_digest(model, query), kind.get_file_prefix());
        let path = self.directory.join(format!("{prefix}-{digest:032x}.{EXTENSION}"));
        let (start_time, digest) =
            (Instant::now(), bytemuck::cast(digest::compute_digest((digest, prefix))));
        let next_save_offset = self.interval.unwrap_or(MIN_SAVE_INTERVAL);
        SearchCheckpoint { checkpoints: self.clone(), path, digest, start_time, next_save_offset }
    }
}

/// The checkpoint file of one search, and the time of its next save.
pub struct SearchCheckpoint {
    checkpoints: Arc<CheckpointDirectory>,
    path: PathBuf,
    digest: [u64; 2],
    start_time: Instant,
    /// The time from `start_time` to the next periodic save.
    next_save_offset: Duration,
}

impl SearchCheckpoint {
    pub fn is_due(&self) -> bool {
        self.start_time.elapsed() >= self.next_save_offset
    }

    /// Returns whether the result of a finished search should be saved.
    pub fn should_save_result(&self) -> bool {
        self.start_time.elapsed() >= MIN_SAVED_SEARCH_DURATION || self.path.exists()
    }

    /// Calls `read` on the file, if it exists.
    pub fn load_with<T>(
        &mut self,
        read: impl FnOnce(&mut CheckpointReader) -> Result<T, LoadError>,
    ) -> EngineResult<Option<T>> {
        let load = || {
            if !self.path.try_exists()? {
                return Ok(None);
            }
            let mut reader = CheckpointReader::open(&self.path)?;
            if reader.read_words()? != self.digest {
                return Err(CheckpointErrorKind::OtherSearch.into());
            }
            read(&mut reader).map(Some)
        };
        let outcome = load();
        self.start_time = Instant::now();
        outcome.map_err(|failure| match failure {
            LoadError::Invalid(error) => {
                StopReason::Io(CheckpointError::new(&self.path, error).to_string())
            }
            LoadError::Stopped(stop) => stop,
        })
    }

    /// Atomically replaces the file with the output of `write`.
    pub fn save_with(
        &mut self,
        write: impl FnOnce(&mut CheckpointWriter) -> io::Result<()>,
    ) -> EngineResult<()> {
        let (CheckpointDirectory { directory, interval, active_save_count, .. }, save_start_time) =
            (&*self.checkpoints, Instant::now());
        active_save_count.fetch_add(1, Relaxed);
        let outcome = CheckpointWriter::new(directory).and_then(|mut writer| {
            writer.write_words(&self.digest)?;
            write(&mut writer)?;
            writer.persist_as(&self.path)
        });
        active_save_count.fetch_sub(1, Relaxed);
        let elapsed = self.start_time.elapsed();
        let default_interval = (elapsed / 4)
            .clamp(MIN_SAVE_INTERVAL, MAX_SAVE_INTERVAL)
            .max(20 * save_start_time.elapsed());
        self.next_save_offset = elapsed.saturating_add(interval.unwrap_or(default_interval));
        outcome.map_err(|error| {
            StopReason::Io(format!(
                "cannot write the checkpoint `{}`: {error}",
                self.path.display()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn lock_is_exclusive_and_has_the_read_access_that_windows_requires() {
        let directory = tempfile::tempdir().unwrap();
        let checkpoints = CheckpointDirectory::open(directory.path(), None).unwrap();
        assert_eq!((&checkpoints._lock).read(&mut [0]).unwrap(), 0);
        let error = CheckpointDirectory::open(directory.path(), None).unwrap_err();
        assert_eq!(error.kind.to_string(), "another run is using it");
        drop(checkpoints);
        assert!(CheckpointDirectory::open(directory.path(), None).is_ok());
    }
}
