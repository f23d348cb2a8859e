//! Breadth-first search over the representatives of orbits.
//!
//! Invariant: the group preserves the start states, so all states of an orbit are at one depth, and
//! the levels here are those of the unreduced search. The search keeps them for later queries.

use std::sync::Arc;

use rayon::prelude::*;
use stabcheck_engine::{BigUint, Budget, EngineResult};
use stabcheck_explicit::packed::{self, BATCH_SIZE};
use stabcheck_explicit::table::{EvaluationScratch, StateFilter};
use stabcheck_explicit::{BudgetedVec, NodeUniverse, Tiling, VisitedSet, unroll_words};
use stabcheck_model::{Expr, Model, State, TransitionFilter};
use stabcheck_results::StateSpaceStats;
use stabcheck_sparse::{StateEnumerator, Successors, UnreachableDisjuncts};

use crate::canonical::Canonicalizer;
use crate::workers::{Counted, Worker, WorkerPool};

/// The approximate number of successors that a thread generates between two insertions.
const STATES_PER_ROUND: usize = 1 << 16;

/// Fewer successors than this are inserted on one thread.
const MIN_PARALLEL_STATE_COUNT: usize = 1 << 12;

/// The representatives that one thread has generated in a round.
#[derive(Default)]
struct Outbox {
    /// The states for each shard.
    queues: Vec<BudgetedVec<u64>>,
    buckets: Vec<Vec<u32>>,
    states: Vec<u64>,
}

impl Outbox {
    /// Replaces `self.states` by their representatives, and queues each for its shard.
    fn queue_states(
        &mut self,
        canonicalizer: &mut Canonicalizer,
        routing: &Routing,
    ) -> EngineResult<()> {
        let Routing { tiling, shard_count, words, budget } = routing;
        canonicalizer.canonicalize_states(&mut self.states);
        self.queues.resize_with(*shard_count, BudgetedVec::default);
        self.buckets.resize_with(*shard_count, Vec::new);
        tiling.partition_states(&self.states, &mut self.buckets);
        for (queue, rows) in self.queues.iter_mut().zip(&self.buckets) {
            let spare = queue.reserve_spare(rows.len() * words, budget)?;
            packed::copy_rows(*words, &self.states, rows, spare);
            queue.set_len(queue.len() + rows.len() * words);
        }
        budget.check()
    }
}

/// How states are assigned to shards.
struct Routing {
    tiling: Tiling,
    shard_count: usize,
    words: usize,
    budget: Budget,
}

/// A search from one start set. After an error it must be dropped.
pub struct OrbitSearch {
    pub pool: WorkerPool,
    model: Arc<Model>,
    from: Expr,
    routing: Routing,
    /// They are shared only once the search is finished.
    shards: Arc<[VisitedSet]>,
    outboxes: Vec<Outbox>,
    /// The representatives, level by level.
    states: BudgetedVec<u64>,
    /// Where each completed level ends in `states`.
    level_ends: BudgetedVec<usize>,
    is_finished: bool,
    /// What earlier targets have shown to be false in every representative.
    unreachable: UnreachableDisjuncts,
    /// The number of states that the next round expands, which adapts to their out-degree.
    round_size: usize,
}

impl OrbitSearch {
    /// Creates a search from `from`, which the group of `worker` must preserve.
    pub fn new(
        model: Arc<Model>,
        from: Expr,
        worker: Worker,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let pool = WorkerPool::new(worker, budget.clone());
        let (tiling, shard_count) = (Tiling::new(&pool.layout), rayon::current_num_threads());
        let shards = (0..shard_count).map(|_| VisitedSet::new(&tiling, 0, budget));
        Ok(Self {
            shards: shards.collect::<EngineResult<_>>()?,
            routing: Routing {
                tiling,
                shard_count,
                words: pool.layout.word_count(),
                budget: budget.clone(),
            },
            pool,
            model,
            from,
            outboxes: Vec::new(),
            states: BudgetedVec::default(),
            level_ends: BudgetedVec::default(),
            is_finished: false,
            unreachable: UnreachableDisjuncts::default(),
            round_size: 64,
        })
    }

    /// Returns an enumerator of some start states, among which are all representatives.
    pub fn create_start_enumerator(&mut self) -> EngineResult<StateEnumerator> {
        let constraint = self.pool.get_first_worker().canonicalizer.build_constraint(&self.model);
        StateEnumerator::new(
            &self.model,
            &self.pool.layout,
            &self.from.and(&constraint),
            &self.pool.budget,
        )
    }

    fn get_level_range(&self, level: usize) -> std::ops::Range<usize> {
        level.checked_sub(1).map_or(0, |previous| self.level_ends[previous])..self.level_ends[level]
    }

    /// Completes the levels up to the one at index `level`. Returns whether it exists.
    fn complete_level(&mut self, level: usize) -> EngineResult<bool> {
        while self.level_ends.len() <= level && !self.is_finished {
            let old_len = self.states.len();
            match self.level_ends.len().checked_sub(1) {
                None => self.add_start_states()?,
                // If every state is a start state, no successor is new.
                Some(_) if self.from.is_true() => {}
                Some(last_level) => self.expand_level(last_level)?,
            }
            self.is_finished = self.states.len() == old_len;
            if !self.is_finished {
                self.level_ends.push(self.states.len(), &self.routing.budget)?;
            }
        }
        Ok(level < self.level_ends.len())
    }

    fn add_start_states(&mut self) -> EngineResult<()> {
        if self.from.is_true() && self.is_mutation_cheaper()? {
            return self.add_all_orbits();
        }
        let (mut enumerator, mut states) = (self.create_start_enumerator()?, Vec::new());
        loop {
            states.clear();
            while states.len() < STATES_PER_ROUND
                && let Some(batch) = enumerator.next_batch(&self.routing.budget)?
            {
                states.extend_from_slice(batch);
            }
            if states.is_empty() {
                return Ok(());
            }
            self.pool.process_batches(&states, &mut self.outboxes, |worker, batch, outbox| {
                batch.clone_into(&mut outbox.states);
                outbox.queue_states(&mut worker.canonicalizer, &self.routing)
            })?;
            self.insert_queued_states()?;
        }
    }

    /// Whether [`Self::add_all_orbits`] handles fewer states than the start enumerator would. That
    /// is so where processes mostly refer to each other, and have little to be sorted by.
    fn is_mutation_cheaper(&mut self) -> EngineResult<bool> {
        if !self.pool.get_first_worker().canonicalizer.has_shared_variables() {
            return Ok(false);
        }
        let model = &self.model;
        let mutation_count: f64 =
            model.variable_ids().map(|id| f64::from(model.get_domain_size(id))).sum();
        let group_bits = self.pool.group().count_elements().bits() as f64 - 1.0;
        let mutation_bits = model.compute_state_bits() - group_bits + mutation_count.log2();
        Ok(mutation_bits
            < self.create_start_enumerator()?.estimate_log2_count(&self.routing.budget)?)
    }

    /// Adds every orbit, by a search whose steps set one variable to any code. The group preserves
    /// those steps, so they connect the representatives.
    fn add_all_orbits(&mut self) -> EngineResult<()> {
        let (model, layout, words) =
            (self.model.clone(), self.pool.layout.clone(), self.routing.words);
        let mut sources = vec![0; words];
        let mut expanded_len = 0;
        while !sources.is_empty() {
            self.pool.process_batches(&sources, &mut self.outboxes, |worker, batch, outbox| {
                for variable in model.variable_ids() {
                    for code in 0..model.get_domain_size(variable) {
                        batch.clone_into(&mut outbox.states);
                        let states = outbox.states.chunks_exact_mut(words);
                        states.for_each(|state| layout.get_field(variable).write_code(state, code));
                        outbox.queue_states(&mut worker.canonicalizer, &self.routing)?;
                    }
                }
                Ok(())
            })?;
            self.insert_queued_states()?;
            let unexpanded = &self.states[expanded_len..];
            unexpanded[..unexpanded.len().min(self.shards.len() * BATCH_SIZE * words)]
                .clone_into(&mut sources);
            expanded_len += sources.len();
        }
        Ok(())
    }

    fn expand_level(&mut self, level: usize) -> EngineResult<()> {
        let (mut remaining, words) = (self.get_level_range(level), self.routing.words);
        while !remaining.is_empty() {
            let sources =
                &self.states[remaining.start..][..remaining.len().min(self.round_size * words)];
            self.pool.process_batches(sources, &mut self.outboxes, |worker, batch, outbox| {
                let Worker { generator, canonicalizer } = worker;
                let twin_masks = canonicalizer.compute_twin_masks(batch);
                let transition_count = generator.generate_successors(batch, &mut |successors| {
                    copy_irredundant_states(
                        words,
                        batch,
                        &twin_masks,
                        successors,
                        &mut outbox.states,
                    );
                    outbox.queue_states(canonicalizer, &self.routing)
                });
                transition_count.map(drop)
            })?;
            let source_count = sources.len() / words;
            remaining.start += sources.len();
            let out_degree = self.insert_queued_states()? / source_count + 1;
            let ideal_size = STATES_PER_ROUND * self.shards.len() / out_degree;
            self.round_size = ideal_size.clamp(1, 2 * self.round_size);
        }
        Ok(())
    }

    /// Appends the new states of the outboxes to `states`. Returns the number of queued states.
    fn insert_queued_states(&mut self) -> EngineResult<usize> {
        let Self { shards, outboxes, states, routing: Routing { words, budget, .. }, .. } = self;
        let (words, shards) = (*words, Arc::get_mut(shards).expect("the search is not finished"));
        let queues = outboxes.iter().flat_map(|outbox| &outbox.queues);
        let queued_count = queues.map(|queue| queue.len()).sum::<usize>() / words;
        let insert_into_shard = |(index, shard): (usize, &mut VisitedSet)| {
            let (mut new_states, mut new_rows) = (Vec::new(), Vec::new());
            let queues = outboxes.iter().filter_map(|outbox| outbox.queues.get(index));
            for batch in queues.flat_map(|queue| queue.chunks(2 * BATCH_SIZE * words)) {
                shard.insert_batch(batch, &mut new_rows)?;
                packed::append_rows(words, batch, &new_rows, &mut new_states);
            }
            EngineResult::Ok(new_states)
        };
        let new_states: Vec<_> = if queued_count < MIN_PARALLEL_STATE_COUNT {
            shards.iter_mut().enumerate().map(insert_into_shard).collect()
        } else {
            shards.par_iter_mut().enumerate().map(insert_into_shard).collect()
        };
        new_states.into_iter().try_for_each(|part| states.extend_from_slice(&part?, budget))?;
        outboxes
            .iter_mut()
            .flat_map(|outbox| &mut outbox.queues)
            .for_each(|queue| queue.set_len(0));
        let counts = ((states.len() / words) as u64, self.level_ends.len() as u64);
        budget.record_progress(|progress| (progress.states, progress.levels) = counts);
        Ok(queued_count)
    }

    /// Returns the index of the first level with a state of `target`, and the representatives of
    /// those states. If there is none, the search is finished.
    pub fn find_target_level(&mut self, target: &Expr) -> EngineResult<Option<(usize, Vec<u64>)>> {
        let simplified = self.unreachable.simplify_target(target);
        let (mut filter, mut level) = (StateFilter::new(&self.pool.layout, &simplified), 0);
        while self.complete_level(level)? {
            let states =
                self.filter_states(&mut filter, &self.states[self.get_level_range(level)])?;
            if !states.is_empty() {
                return Ok(Some((level, states)));
            }
            level += 1;
        }
        self.unreachable.insert_target(target);
        Ok(None)
    }

    fn filter_states(&self, filter: &mut StateFilter, states: &[u64]) -> EngineResult<Vec<u64>> {
        let (words, mut scratch, mut matches) =
            (self.routing.words, EvaluationScratch::default(), Vec::new());
        for batch in states.chunks(BATCH_SIZE * words) {
            self.routing.budget.check()?;
            packed::append_rows(
                words,
                batch,
                filter.find_matching_rows(batch, &mut scratch),
                &mut matches,
            );
        }
        Ok(matches)
    }

    /// Returns the path that [`stabcheck_engine::Engine::search_path`] defines, if there is one.
    /// The group must preserve `target` and `preferred`.
    pub fn find_path(
        &mut self,
        target: &Expr,
        preferred: &Expr,
    ) -> EngineResult<Option<Vec<State>>> {
        let Some((last_level, targets)) = self.find_target_level(target)? else { return Ok(None) };
        let preferred =
            self.filter_states(&mut StateFilter::new(&self.pool.layout, preferred), &targets)?;
        let end = self.pool.find_min_in_orbits(if preferred.is_empty() {
            &targets
        } else {
            &preferred
        })?;
        let mut path = vec![end.expect("the level has a target state")];
        for level in (0..last_level).rev() {
            let (successor, sources) =
                (&path[path.len() - 1], &self.states[self.get_level_range(level)]);
            let predecessors =
                self.pool.find_predecessors(successor, sources, &TransitionFilter::all())?;
            let min_state =
                predecessors.chunks(successor.len()).min_by(|a, b| packed::compare_states(a, b));
            path.push(
                min_state.expect("every state has a predecessor in the previous level").to_vec(),
            );
        }
        Ok(Some(path.iter().rev().map(|state| self.pool.layout.unpack_state(state)).collect()))
    }

    /// Counts the reachable states of the unreduced model.
    pub fn count_states(&mut self) -> EngineResult<BigUint> {
        self.complete_level(usize::MAX)?;
        self.pool.count_in_orbits(&self.states, Counted::States)
    }

    /// Returns the statistics of the unreduced model.
    pub fn compute_stats(&mut self) -> EngineResult<StateSpaceStats> {
        let state_count = self.count_states()?;
        let start_states = &self.states[..self.level_ends.first().copied().unwrap_or(0)];
        Ok(StateSpaceStats {
            start_count: self.pool.count_in_orbits(start_states, Counted::States)?,
            state_count,
            transition_count: self.pool.count_in_orbits(&self.states, Counted::Transitions)?,
            level_count: self.level_ends.len() as u64,
        })
    }

    /// Finishes the search, and returns one node for each representative. Every call numbers them
    /// in the same way.
    pub fn create_universe(&mut self) -> EngineResult<NodeUniverse> {
        self.complete_level(usize::MAX)?;
        NodeUniverse::from_shards(&self.pool.layout, self.shards.clone(), &self.routing.budget)
    }
}

/// Replaces `kept` by those of `successors` that differ from their source in `sources`, and that
/// its [twin masks](Canonicalizer::compute_twin_masks) do not show to be redundant.
fn copy_irredundant_states(
    words: usize,
    sources: &[u64],
    twin_masks: &[u64],
    successors: &Successors,
    kept: &mut Vec<u64>,
) {
    kept.resize(successors.states.len(), 0);
    let mut len = 0;
    unroll_words!(words, {
        for (successor, &row) in successors.states.chunks_exact(words).zip(&successors.sources) {
            let source = &sources[row as usize * words..][..words];
            let masks = &twin_masks[row as usize * 2 * words..][..2 * words];
            let (mut changed_bits, mut other_bits, mut last_bits) = (0, 0, 0);
            for index in 0..words {
                let difference = successor[index] ^ source[index];
                changed_bits |= difference;
                other_bits |= difference & masks[index];
                last_bits |= difference & masks[words + index];
            }
            kept[len..][..words].copy_from_slice(successor);
            let is_kept = (changed_bits != 0) & ((other_bits == 0) | (last_bits != 0));
            len += usize::from(is_kept) * words;
        }
    });
    kept.truncate(len);
}
