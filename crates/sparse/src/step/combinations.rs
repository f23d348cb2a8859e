//! Enumerates the joint steps of one state, as a product of the moves of its enabled processes.
//!
//! A block holds the combinations of the moves of some processes. A move is applied to a whole block
//! in one loop, and the results join the block while it is small. Beyond that size the product is
//! enumerated depth first, so memory is independent of the number of steps.

use std::ops::Range;

use stabcheck_engine::EngineResult;
use stabcheck_explicit::{LabelTable, unroll_words};
use stabcheck_model::ActionId;
use stabcheck_topology::{Graph, ProcessId};

use super::{FLUSH_THRESHOLD, NO_LABEL, SuccessorSink, Successors};

/// The maximum size of a block that has several combinations, in words of their states.
pub const MAX_BLOCK_WORDS: usize = 512;

/// The size of the cache in front of the label table.
const RECENT_LABEL_BITS: u32 = 12;

/// A process with an enabled move.
#[derive(Clone)]
pub struct EnabledProcess {
    pub process: ProcessId,
    /// The range of its moves in [`EnabledMoves::move_rows`].
    pub moves: Range<usize>,
    pub must_move: bool,
}

/// The moves of one state.
pub struct EnabledMoves<'a> {
    pub state: &'a [u64],
    pub source_row: u32,
    pub processes: &'a [EnabledProcess],
    /// The row of each move in `moves` and `written_masks`.
    pub move_rows: &'a [u32],
    pub moves: &'a Successors,
    /// For each move, the bits of its target that replace those of a combination.
    pub written_masks: &'a [u64],
    /// The graph whose neighbours cannot move together, if there is one.
    pub conflict_graph: Option<&'a Graph>,
}

/// A block that awaits the moves of a process and of all later ones.
#[derive(Clone)]
struct Frame {
    block: Range<usize>,
    process_index: usize,
    /// The number of moves of that process that have been enumerated in their own blocks.
    finished_move_count: usize,
    /// Whether the first combination has no move, and so is not a step.
    starts_with_empty: bool,
}

/// A stack of blocks, as parallel arrays of combinations.
#[derive(Clone, Default)]
pub struct CombinationStack {
    states: Vec<u64>,
    labels: Vec<u32>,
    /// With a conflict graph, a bit set of the processes that move in each combination.
    movers: Vec<u64>,
    neighbours: Vec<u64>,
    frames: Vec<Frame>,
    /// Recent calls of [`LabelTable::extend_label`]: the label, the action and the result.
    recent_labels: Vec<[u32; 3]>,
}

impl CombinationStack {
    /// Appends the steps of `enabled` to `successors`, and returns their number. Without `labels`,
    /// their labels are [`NO_LABEL`].
    pub fn enumerate_steps(
        &mut self,
        enabled: &EnabledMoves,
        labels: Option<&mut LabelTable>,
        successors: &mut Successors,
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        let words = enabled.state.len();
        unroll_words!(words, self.enumerate_blocks(words, enabled, labels, successors, sink), 1 2)
    }

    #[inline(always)]
    fn enumerate_blocks(
        &mut self,
        words: usize,
        enabled: &EnabledMoves,
        mut labels: Option<&mut LabelTable>,
        successors: &mut Successors,
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        let mover_words =
            enabled.conflict_graph.map_or(0, |graph| graph.process_count().div_ceil(64));
        self.reserve_combinations(1, words, mover_words);
        self.states[..words].copy_from_slice(&enabled.state[..words]);
        self.labels[0] = NO_LABEL;
        self.movers.iter_mut().take(mover_words).for_each(|word| *word = 0);
        self.frames.clear();
        let mut frame = Frame {
            block: 0..1,
            process_index: 0,
            finished_move_count: 0,
            starts_with_empty: true,
        };
        let mut step_count = 0;
        loop {
            let Some(process) = enabled.processes.get(frame.process_index) else {
                let steps =
                    frame.block.start + usize::from(frame.starts_with_empty)..frame.block.end;
                step_count += steps.len() as u64;
                successors
                    .states
                    .extend_from_slice(&self.states[steps.start * words..steps.end * words]);
                successors.labels.extend_from_slice(&self.labels[steps]);
                successors.sources.resize(successors.labels.len(), enabled.source_row);
                successors.flush_to(FLUSH_THRESHOLD, sink)?;
                let Some(suspended) = self.frames.pop() else { return Ok(step_count) };
                frame = suspended;
                continue;
            };
            let (block, mut end) = (frame.block.clone(), frame.block.end);
            let moves = &enabled.move_rows
                [process.moves.start + frame.finished_move_count..process.moves.end];
            let option_count = moves.len() + usize::from(!process.must_move);
            let is_last_split =
                option_count <= 1 || option_count * block.len() * words <= MAX_BLOCK_WORDS;
            let moves = if is_last_split { moves } else { &moves[..1] };
            self.reserve_combinations(end + moves.len() * block.len(), words, mover_words);
            for &move_row in moves {
                let copies = match enabled.conflict_graph {
                    Some(graph) => {
                        self.copy_compatible(graph, process.process, block.clone(), end, words)
                    }
                    None => block.clone(),
                };
                self.apply_move(
                    words,
                    enabled,
                    move_row as usize,
                    copies.clone(),
                    end,
                    labels.as_deref_mut(),
                );
                end += copies.len();
            }
            if !is_last_split {
                self.frames.push(Frame {
                    finished_move_count: frame.finished_move_count + 1,
                    ..frame.clone()
                });
            }
            let keeps_block = is_last_split && !process.must_move;
            let block = if keeps_block { block.start } else { block.end }..end;
            frame = Frame {
                process_index: if block.is_empty() { usize::MAX } else { frame.process_index + 1 },
                block,
                finished_move_count: 0,
                starts_with_empty: frame.starts_with_empty && keeps_block,
            };
        }
    }

    #[inline(always)]
    fn reserve_combinations(&mut self, count: usize, words: usize, mover_words: usize) {
        if self.labels.len() < count {
            self.states.resize(count * words, 0);
            self.labels.resize(count, NO_LABEL);
            self.movers.resize(count * mover_words, 0);
        }
    }

    /// Copies the combinations of `block` in which no neighbour of `process` moves to `destination`,
    /// and adds `process` to their movers. Returns the range of the copies.
    #[inline(always)]
    fn copy_compatible(
        &mut self,
        graph: &Graph,
        process: ProcessId,
        block: Range<usize>,
        destination: usize,
        words: usize,
    ) -> Range<usize> {
        let (mover_words, mut end) = (graph.process_count().div_ceil(64), destination);
        self.neighbours.clear();
        self.neighbours.resize(mover_words, 0);
        for neighbour in graph.neighbours(process).iter().map(|neighbour| neighbour.index()) {
            self.neighbours[neighbour / 64] |= 1 << (neighbour % 64);
        }
        for index in block {
            let mut conflicts = 0;
            for (word, neighbours) in self.neighbours.iter().enumerate() {
                let movers = self.movers[index * mover_words + word];
                conflicts |= movers & neighbours;
                self.movers[end * mover_words + word] = movers;
            }
            self.movers[end * mover_words + process.index() / 64] |= 1 << (process.index() % 64);
            self.states.copy_within(index * words..(index + 1) * words, end * words);
            self.labels[end] = self.labels[index];
            end += usize::from(conflicts == 0);
        }
        destination..end
    }

    /// Writes the combinations at `sources`, extended by the move at `move_row`, to `destination`.
    /// That is either the start of `sources`, or beyond its end.
    #[inline(always)]
    fn apply_move(
        &mut self,
        words: usize,
        enabled: &EnabledMoves,
        move_row: usize,
        sources: Range<usize>,
        destination: usize,
        labels: Option<&mut LabelTable>,
    ) {
        let target = &enabled.moves.states[move_row * words..][..words];
        let mask = &enabled.written_masks[move_row * words..][..words];
        let states = std::cell::Cell::from_mut(&mut self.states[..]).as_slice_of_cells();
        let old_states = states[sources.start * words..sources.end * words].chunks_exact(words);
        for (old, new) in old_states.zip(states[destination * words..].chunks_exact(words)) {
            (0..words).for_each(|word| {
                new[word].set(old[word].get() & !mask[word] | target[word] & mask[word])
            });
        }
        let Some(table) = labels else {
            return self.labels[destination..][..sources.len()].fill(NO_LABEL);
        };
        let action = enabled.moves.labels[move_row];
        self.recent_labels.resize(1 << RECENT_LABEL_BITS, [NO_LABEL; 3]);
        for (source, destination) in sources.zip(destination..) {
            let prefix = self.labels[source];
            let hash = (prefix.wrapping_mul(0x9e37_79b9) ^ action).wrapping_mul(0x85eb_ca6b);
            let recent =
                &mut self.recent_labels[(hash >> (u32::BITS - RECENT_LABEL_BITS)) as usize];
            if recent[0] != prefix || recent[1] != action {
                let label =
                    table.extend_label((prefix != NO_LABEL).then_some(prefix), ActionId(action));
                *recent = [prefix, action, label];
            }
            self.labels[destination] = recent[2];
        }
    }
}
