//! Decides when a search is saved to its checkpoint.

use std::io;

use stabcheck_engine::EngineResult;

use crate::checkpoint::{CheckpointReader, CheckpointWriter, LoadError, SearchCheckpoint};

/// The checkpoint of a search. The default has no file, and saves nothing.
#[derive(Default)]
pub struct CheckpointState {
    file: Option<SearchCheckpoint>,
    /// Whether the search has not advanced since it was loaded from `file`.
    is_unmodified: bool,
    unlisted_state_count: u64,
}

impl CheckpointState {
    /// Calls `read` on `file`, if it exists. `read` returns the number of unlisted states.
    pub fn load_with(
        mut file: SearchCheckpoint,
        read: impl FnOnce(&mut CheckpointReader) -> Result<u64, LoadError>,
    ) -> EngineResult<Self> {
        let loaded_count = file.load_with(read)?;
        Ok(Self {
            file: Some(file),
            is_unmodified: loaded_count.is_some(),
            unlisted_state_count: loaded_count.unwrap_or(0),
        })
    }

    /// The number of states that a finished search counted but omitted from its checkpoint.
    pub fn unlisted_state_count(&self) -> u64 {
        self.unlisted_state_count
    }

    /// Records that the search has advanced beyond the contents of the file.
    pub fn mark_modified(&mut self) {
        self.is_unmodified = false;
    }

    /// Returns whether the interval between periodic saves has elapsed.
    pub fn is_save_due(&self) -> bool {
        self.file.as_ref().is_some_and(SearchCheckpoint::is_due)
    }

    /// Returns whether a search that has ended with `outcome` is to be saved.
    pub fn should_save_outcome<T>(&self, outcome: &EngineResult<T>) -> bool {
        !self.is_unmodified
            && self.file.as_ref().is_some_and(|file| outcome.is_err() || file.should_save_result())
    }

    /// Replaces the file with the output of `write`. After an error, no later save is attempted.
    pub fn save_with(
        &mut self,
        write: impl FnOnce(&mut CheckpointWriter) -> io::Result<()>,
    ) -> EngineResult<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.save_with(write).inspect_err(|_| self.file = None)
    }
}
