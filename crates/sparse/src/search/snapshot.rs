//! Serializes a search, in a format that is independent of the number of workers.
//!
//! A limit may stop the workers anywhere in a round, so only some may have started the current
//! level. But every state is always either visited and queued, in a message queue, or the successor
//! of an unexpanded state. Expanding a state twice is harmless.

use std::io;

use stabcheck_engine::EngineResult;
use stabcheck_explicit::{Tiling, VisitedSet, packed};

use super::checkpoint_state::CheckpointState;
use super::queue::{StateQueue, StateSlice};
use super::worker::BfsWorker;
use super::{LevelHistory, ParallelBfs, rebalance};
use crate::checkpoint::{CheckpointReader, CheckpointWriter, LoadError, SearchCheckpoint};
use crate::step::NO_LABEL;

/// What a checkpoint contains.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SaveContent {
    /// The counts, the last level and the history, which determine the result of a finished search.
    ResultOnly,
    /// Also the visited set and the next level, which a search needs to continue.
    States,
}

/// Where the states of a saved list were stored.
#[derive(Clone, Copy)]
enum ListOrigin {
    /// In the queue of a level, so they are in the visited set.
    LevelQueue,
    /// In a message queue, so they are not yet deduplicated.
    MessageQueue,
}

/// The parts of a search that a checkpoint stores.
struct Snapshot<'a> {
    level: u64,
    start_count: u64,
    state_count: u64,
    transition_count: u64,
    workers: &'a [BfsWorker],
    history: Option<&'a LevelHistory>,
}

impl Snapshot<'_> {
    fn write_to(&self, writer: &mut CheckpointWriter, content: SaveContent) -> io::Result<()> {
        let has_states = content == SaveContent::States;
        let tables = self.workers.iter().map(|worker| &worker.shard.visited).filter(|_| has_states);
        let tile_count = tables.clone().map(VisitedSet::tile_count).sum::<usize>();
        let unlisted_state_count =
            self.state_count - tables.clone().map(VisitedSet::state_count).sum::<u64>();
        writer.write_words(&[
            self.level,
            self.start_count,
            self.transition_count,
            unlisted_state_count,
            tile_count as u64,
        ])?;
        writer.write_words(&self.workers[0].shard.visited.tiling().bits().map(|bit| bit as u64))?;
        writer.write_words(&[self.workers.len() as u64, self.history.is_some().into()])?;
        writer.write_list(tables.flat_map(VisitedSet::iter_tile_chunks))?;

        let words = self.workers[0].generator.layout().word_count();
        let current_workers = self.workers.iter().filter(|worker| worker.level == self.level);
        let lagging_workers = self.workers.iter().filter(|worker| worker.level < self.level);
        writer.write_list(
            current_workers
                .clone()
                .map(|worker| &worker.current.states[..worker.expanded_count * words]),
        )?;
        let unexpanded = current_workers
            .clone()
            .map(|worker| &worker.current.states[worker.expanded_count * words..]);
        writer.write_list(
            unexpanded.chain(lagging_workers.clone().map(|worker| &*worker.shard.next.states)),
        )?;
        writer.write_list(lagging_workers.flat_map(iter_messages))?;
        writer.write_list(
            current_workers.clone().map(|worker| &*worker.shard.next.states).filter(|_| has_states),
        )?;
        writer.write_list(current_workers.flat_map(iter_messages).filter(|_| has_states))?;
        self.history.map_or(Ok(()), |history| history.write_to(writer))
    }
}

impl ParallelBfs {
    /// Loads `file` if it exists, and saves to it from now on.
    pub fn resume_from(&mut self, file: SearchCheckpoint) -> EngineResult<()> {
        self.checkpoint = CheckpointState::load_with(file, |reader| self.read_snapshot(reader))?;
        self.schedule.advance_past(self.count_states());
        self.record_progress();
        Ok(())
    }

    /// Saves the search, if it has a checkpoint, after it has ended with `outcome`. `content`
    /// applies to a finished search: a stopped one always saves its states.
    pub fn finish_search<T>(
        &mut self,
        outcome: EngineResult<T>,
        content: SaveContent,
    ) -> EngineResult<T> {
        if self.checkpoint.should_save_outcome(&outcome) {
            self.save_checkpoint(if outcome.is_ok() { content } else { SaveContent::States })?;
        }
        outcome
    }

    pub(super) fn save_checkpoint(&mut self, content: SaveContent) -> EngineResult<()> {
        let snapshot = Snapshot {
            level: self.level,
            start_count: self.start_count,
            state_count: self.count_states(),
            transition_count: self.count_transitions(),
            workers: &self.workers,
            history: self.history.as_ref(),
        };
        self.checkpoint.save_with(|writer| snapshot.write_to(writer, content))
    }

    /// Restores the search from `reader`. Returns the number of states that the snapshot counts but
    /// does not list.
    fn read_snapshot(&mut self, reader: &mut CheckpointReader) -> Result<u64, LoadError> {
        let [level, start_count, transition_count, unlisted_state_count, tile_count] =
            reader.read_words()?;
        let tiling = Tiling::from_bits(
            self.get_generator().layout(),
            reader.read_words()?.map(|bit| bit as usize),
        );
        let [worker_count, has_history] = reader.read_words()?;
        (self.level, self.start_count) = (level, start_count);
        let (budget, words) = (self.budget.clone(), self.get_generator().layout().word_count());
        let shard_count = if worker_count > 1 { rebalance::get_worker_count() } else { 1 };
        let tables = (0..shard_count)
            .map(|_| VisitedSet::new(&tiling, tile_count as usize / shard_count, &budget));
        self.install_tables(tables.collect::<EngineResult<_>>()?);
        if worker_count > 1 {
            self.schedule.mark_parallel();
        }
        (self.workers[0].level, self.workers[0].transition_count) = (level, transition_count);

        let (mut buckets, mut local_states, mut keys) =
            (vec![Vec::new(); shard_count], Vec::new(), Vec::new());
        reader.read_list(words + 1, |tiles| {
            keys.clear();
            tiles.chunks(words + 1).for_each(|tile| keys.extend_from_slice(&tile[..words]));
            tiling.partition_states(&keys, &mut buckets);
            for (worker, rows) in self.workers.iter_mut().zip(&buckets) {
                local_states.clear();
                packed::append_rows(words + 1, tiles, rows, &mut local_states);
                worker.shard.visited.insert_tiles(&local_states)?;
            }
            Ok::<_, LoadError>(budget.check()?)
        })?;

        // The states of the current level are loaded into `next` and then moved, as during a
        // search.
        self.read_states(reader, &tiling, ListOrigin::LevelQueue)?;
        self.workers.iter_mut().for_each(|worker| worker.expanded_count = worker.shard.next.len());
        self.read_states(reader, &tiling, ListOrigin::LevelQueue)?;
        self.read_states(reader, &tiling, ListOrigin::MessageQueue)?;
        for worker in &mut self.workers {
            worker.current = std::mem::take(&mut worker.shard.next);
            worker.target_tracker.observe_states(&worker.current.states);
        }
        self.read_states(reader, &tiling, ListOrigin::LevelQueue)?;
        self.read_states(reader, &tiling, ListOrigin::MessageQueue)?;
        self.history =
            (has_history != 0).then(|| LevelHistory::read_from(reader, &budget)).transpose()?;
        Ok(unlisted_state_count)
    }

    /// Reads the next list, and queues each state at its owning worker.
    fn read_states(
        &mut self,
        reader: &mut CheckpointReader,
        tiling: &Tiling,
        origin: ListOrigin,
    ) -> Result<(), LoadError> {
        let (words, budget) = (self.get_generator().layout().word_count(), &self.budget);
        let (mut buckets, mut local_states) =
            (vec![Vec::new(); self.workers.len()], StateQueue::default());
        reader.read_list(words, |states| {
            let slice = StateSlice {
                words,
                states,
                incoming_labels: &vec![NO_LABEL; states.len() / words],
            };
            tiling.partition_states(states, &mut buckets);
            for (BfsWorker { shard, .. }, rows) in self.workers.iter_mut().zip(&buckets) {
                match origin {
                    ListOrigin::LevelQueue => shard.next.append_rows(slice, rows, budget)?,
                    ListOrigin::MessageQueue => {
                        local_states.clear();
                        local_states.append_rows(slice, rows, budget)?;
                        shard.enqueue_new_states(local_states.as_slice(words))?;
                    }
                }
            }
            Ok(budget.check()?)
        })
    }
}

/// Yields the message queues to and from `worker`. Their states belong to the level after the
/// worker's.
fn iter_messages(worker: &BfsWorker) -> impl Iterator<Item = &[u64]> + Clone {
    worker.inbox.iter().chain(&worker.shard.outbox).map(|queue| &*queue.states)
}
