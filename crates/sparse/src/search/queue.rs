//! Queues of unexpanded states.

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::{BudgetedVec, packed};

/// Packed states, each with the incoming label that determines its sleep set.
#[derive(Default)]
pub struct StateQueue {
    pub states: BudgetedVec<u64>,
    pub incoming_labels: BudgetedVec<u32>,
}

/// A borrowed sequence of queued states.
#[derive(Clone, Copy)]
pub struct StateSlice<'a> {
    /// The number of words in each state.
    pub words: usize,
    /// The packed states.
    pub states: &'a [u64],
    /// For each state, the label of a transition to it from the previous level.
    pub incoming_labels: &'a [u32],
}

impl<'a> StateSlice<'a> {
    /// Splits the slice into chunks of at most `chunk_size` states.
    pub(crate) fn iter_chunks(self, chunk_size: usize) -> impl Iterator<Item = StateSlice<'a>> {
        let Self { words, states, incoming_labels } = self;
        let chunks = states.chunks(chunk_size * words).zip(incoming_labels.chunks(chunk_size));
        chunks.map(move |(states, incoming_labels)| StateSlice { words, states, incoming_labels })
    }
}

impl StateQueue {
    pub fn len(&self) -> usize {
        self.incoming_labels.len()
    }

    pub fn clear(&mut self) {
        self.states.set_len(0);
        self.incoming_labels.set_len(0);
    }

    /// Borrows the entries from index `first` on. Each state has `words` words.
    pub fn get_suffix(&self, words: usize, first: usize) -> StateSlice<'_> {
        let (states, incoming_labels) =
            (&self.states[first * words..], &self.incoming_labels[first..]);
        StateSlice { words, states, incoming_labels }
    }

    /// Borrows all entries. Each state has `words` words.
    pub fn as_slice(&self, words: usize) -> StateSlice<'_> {
        self.get_suffix(words, 0)
    }

    /// Reserves capacity so that appending any rows of `slice` cannot fail.
    pub fn reserve_for(&mut self, slice: StateSlice, budget: &Budget) -> EngineResult<()> {
        self.states.reserve_spare(slice.states.len(), budget)?;
        self.incoming_labels.reserve_spare(slice.incoming_labels.len(), budget).map(drop)
    }

    /// Appends `rows` of `slice`. On an error the queue is unchanged.
    pub fn append_rows(
        &mut self,
        slice: StateSlice,
        rows: &[u32],
        budget: &Budget,
    ) -> EngineResult<()> {
        let (StateSlice { words, states, incoming_labels }, len) = (slice, self.len() + rows.len());
        packed::copy_rows(
            words,
            states,
            rows,
            self.states.reserve_spare(rows.len() * words, budget)?,
        );
        for (copy, &row) in
            self.incoming_labels.reserve_spare(rows.len(), budget)?.iter_mut().zip(rows)
        {
            *copy = incoming_labels[row as usize];
        }
        self.states.set_len(len * words);
        self.incoming_labels.set_len(len);
        Ok(())
    }
}
