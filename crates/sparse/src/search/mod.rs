//! Level-synchronous parallel breadth-first search. It uses several threads once the levels are
//! large.
//!
//! Invariant: the levels are independent of the thread count, and so are counts and traces.

mod checkpoint_state;
mod cluster_state;
mod history;
mod queue;
mod rebalance;
mod recent;
mod router;
mod snapshot;
mod target;
mod worker;

use std::sync::Arc;

use rayon::prelude::*;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::{Tiling, VisitedSet};
use stabcheck_results::StateSpaceStats;

use crate::enumerate::StateEnumerator;
use crate::hosts::{FrontierStatus, HostGroup};
use crate::step::{NO_LABEL, SuccessorGenerator};
use checkpoint_state::CheckpointState;
use cluster_state::ClusterState;
pub use history::LevelHistory;
pub use queue::StateSlice;
use rebalance::RebalanceSchedule;
pub use rebalance::get_worker_count;
use router::HostRouter;
pub use snapshot::SaveContent;
pub use target::TargetTracker;
use worker::{BfsWorker, STATES_PER_ROUND, WorkerShard};

/// A round with fewer states than this for each worker runs on one thread.
const MIN_STATES_PER_THREAD: usize = 128;

/// The approximate number of states or levels between two budget checks and progress updates.
const REPORT_INTERVAL: usize = 1 << 10;

/// The number of states in the sample search that selects a tiling.
const SAMPLE_STATE_COUNT: u64 = 5 << 16;

/// When a sequence of rounds ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RunUntil {
    Finished,
    /// The search has finished, or has several workers.
    FinishedOrParallel,
}

/// A breadth-first search from some start states to the nearest target states.
pub struct ParallelBfs {
    budget: Budget,
    workers: Vec<BfsWorker>,
    schedule: RebalanceSchedule,
    /// The level that is being expanded, or 0 while start states are being added.
    level: u64,
    /// The number of start states in the search. After a resume, `offered_start_count` counts the
    /// enumerated ones from 0 again.
    start_count: u64,
    offered_start_count: u64,
    /// Whether every state of the model is a start state, so that no successor can be new.
    has_all_states: bool,
    /// The completed levels, or `None` once they have exceeded `max_history_words`.
    history: Option<LevelHistory>,
    max_history_words: usize,
    checkpoint: CheckpointState,
    cluster: ClusterState,
    /// The state count at which a sample search stops.
    max_state_count: u64,
}

impl ParallelBfs {
    /// Creates a search for `target_tracker` that stores its levels while they take at most
    /// `max_history_words`.
    pub fn new(
        generator: SuccessorGenerator,
        target_tracker: TargetTracker,
        max_history_words: usize,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let visited = VisitedSet::new(&Tiling::new(generator.layout()), 0, budget)?;
        Ok(Self {
            budget: budget.clone(),
            workers: vec![BfsWorker::new(
                generator,
                target_tracker,
                WorkerShard::new(visited, 0, 1, budget),
            )],
            schedule: RebalanceSchedule::default(),
            level: 0,
            start_count: 0,
            offered_start_count: 0,
            has_all_states: false,
            history: Some(LevelHistory::default()),
            max_history_words,
            checkpoint: CheckpointState::default(),
            cluster: ClusterState::default(),
            max_state_count: u64::MAX,
        })
    }

    /// Distributes the search over `hosts`. The search must not have started.
    pub fn distribute_over(
        &mut self,
        hosts: Arc<dyn HostGroup>,
        host_partition: &Tiling,
    ) -> EngineResult<()> {
        self.install_tables(vec![VisitedSet::new(host_partition, 0, &self.budget)?]);
        self.workers[0].router =
            Some(HostRouter::new(host_partition, hosts.rank(), hosts.host_count()));
        self.cluster = ClusterState::new(hosts);
        Ok(())
    }

    /// Returns the tiling that this search selects after a short run from `start`.
    pub fn choose_tiling(mut self, start: &mut StateEnumerator) -> EngineResult<Tiling> {
        self.run_sample(start, SAMPLE_STATE_COUNT)?;
        Ok(self.workers[0].shard.visited.tiling().clone())
    }

    /// Searches from `start`, and stops soon after it has visited `state_count` states.
    pub fn run_sample(
        &mut self,
        start: &mut StateEnumerator,
        state_count: u64,
    ) -> EngineResult<()> {
        self.max_state_count = state_count;
        if self.add_start_states(start, state_count)? {
            self.run_to_completion(start)?;
        }
        Ok(())
    }

    /// Adds about `max_count` more states from `start`. Returns whether `start` is exhausted.
    pub fn add_start_states(
        &mut self,
        start: &mut StateEnumerator,
        max_count: u64,
    ) -> EngineResult<bool> {
        let (words, mut incoming_labels) = (self.get_generator().layout().word_count(), Vec::new());
        let (mut added_count, mut unrouted_count) = (0, 0);
        while self.level == 0
            && let Some(states) = start.next_batch(&self.budget)?
        {
            // A resumed search already contains a prefix of the start states.
            self.offered_start_count += (states.len() / words) as u64;
            if self.offered_start_count <= self.start_count {
                continue;
            }
            self.checkpoint.mark_modified();
            incoming_labels.resize(states.len() / words, NO_LABEL);
            let BfsWorker { shard, router, .. } = &mut self.workers[0];
            shard.route_via_hosts(
                router,
                StateSlice { words, states, incoming_labels: &incoming_labels },
            )?;
            // Every host enumerates all start states, so none needs to be sent.
            router.iter_mut().for_each(HostRouter::clear);
            self.start_count = self.offered_start_count;
            (added_count, unrouted_count) = (
                added_count + incoming_labels.len() as u64,
                unrouted_count + incoming_labels.len(),
            );
            if unrouted_count >= STATES_PER_ROUND / 4 {
                self.run_round(std::mem::take(&mut unrouted_count))?;
                self.rebalance_if_due()?;
                self.report_and_check_budget()?;
            }
            if added_count >= max_count {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds the remaining states of `start`, and searches. Returns the best target state of the
    /// first level that has one, if any.
    pub fn run_to_completion(
        &mut self,
        start: &mut StateEnumerator,
    ) -> EngineResult<Option<Vec<u64>>> {
        self.add_start_states(start, u64::MAX)?;
        let mut outcome = self.run_rounds(RunUntil::FinishedOrParallel);
        if matches!(outcome, Ok(false)) {
            // Inside the thread pool, starting a round needs no system call.
            outcome = rayon::scope(|_| self.run_rounds(RunUntil::Finished));
        }
        self.record_progress();
        outcome?;
        let best_states =
            self.workers.iter().filter_map(|worker| worker.target_tracker.get_best_state());
        let best_states =
            self.cluster.hosts().all_gather(&best_states.flatten().copied().collect::<Vec<_>>())?;
        let target_tracker = &mut self.workers[0].target_tracker;
        target_tracker.observe_states(&best_states.concat());
        Ok(target_tracker.get_best_state().map(<[u64]>::to_vec))
    }

    /// Runs rounds until `end_condition` holds. Returns whether the search is finished.
    fn run_rounds(&mut self, end_condition: RunUntil) -> EngineResult<bool> {
        let mut unreported_work = 0;
        while end_condition == RunUntil::Finished || self.workers.len() == 1 {
            let local_status = self.get_frontier_status();
            let local_unexpanded_count = local_status.unexpanded_count;
            let global_status = if self.workers[0].router.is_some() {
                self.cluster.exchange_states(&mut self.workers, local_status)?
            } else {
                local_status
            };
            if global_status.has_found_target || self.level > 0 && global_status.level_size == 0 {
                return Ok(true);
            }
            if unreported_work >= REPORT_INTERVAL {
                unreported_work = 0;
                self.report_and_check_budget()?;
                self.rebalance_if_due()?;
                if self.count_states() >= self.max_state_count {
                    return Ok(true);
                }
            }
            self.checkpoint.mark_modified();
            if global_status.unexpanded_count == 0 {
                self.record_level()?;
                self.level += 1;
                if self.level == 1 {
                    self.has_all_states = self.count_all_states() == Some(self.start_count);
                }
            }
            let estimated_load = if global_status.unexpanded_count == 0 {
                self.count_queued_states()
            } else {
                local_unexpanded_count
            };
            self.run_round(estimated_load)?;
            unreported_work += 1 + estimated_load;
        }
        Ok(false)
    }

    fn get_frontier_status(&self) -> FrontierStatus {
        FrontierStatus {
            level_size: self.workers.iter().map(|worker| worker.current.len()).sum(),
            unexpanded_count: self.workers.iter().map(BfsWorker::count_unexpanded).sum(),
            visited_count: self.count_states(),
            has_found_target: self
                .workers
                .iter()
                .any(|worker| worker.target_tracker.get_best_state().is_some()),
        }
    }

    /// Swaps the message queues, and runs one round on each worker. `estimated_load` estimates the
    /// number of states to process.
    fn run_round(&mut self, estimated_load: usize) -> EngineResult<()> {
        let (level, has_all_states, worker_count) =
            (self.level, self.has_all_states, self.workers.len());
        for (from, to) in itertools::iproduct!(0..worker_count, 0..worker_count) {
            if let Ok([sender, receiver]) = self.workers.get_disjoint_mut([from, to]) {
                std::mem::swap(&mut sender.shard.outbox[to], &mut receiver.inbox[from]);
            }
        }
        if worker_count == 1 || estimated_load < MIN_STATES_PER_THREAD * worker_count {
            self.workers.iter_mut().try_for_each(|worker| worker.run_round(level, has_all_states))
        } else {
            self.workers
                .par_iter_mut()
                .with_max_len(1)
                .try_for_each(|worker| worker.run_round(level, has_all_states))
        }
    }

    /// Returns the number of states of the model, unless it exceeds `u64`.
    fn count_all_states(&self) -> Option<u64> {
        let model = self.get_generator().model();
        model
            .variable_ids()
            .try_fold(1_u64, |count, id| count.checked_mul(model.get_domain_size(id).into()))
    }

    /// Counts the states that are queued or in transit for the next level.
    fn count_queued_states(&self) -> usize {
        let shards = self.workers.iter().map(|worker| &worker.shard);
        shards
            .flat_map(|shard| shard.outbox.iter().chain([&shard.next]))
            .map(|queue| queue.len())
            .sum()
    }

    fn record_level(&mut self) -> EngineResult<()> {
        let Some(history) = self.history.as_mut().filter(|_| self.level > 0) else { return Ok(()) };
        let level_parts = self.workers.iter().map(|worker| &*worker.current.states);
        if history.count_words() + level_parts.clone().map(<[u64]>::len).sum::<usize>()
            > self.max_history_words
        {
            self.history = None;
            return Ok(());
        }
        history.push_level(level_parts, &self.budget)
    }

    fn report_and_check_budget(&mut self) -> EngineResult<()> {
        self.record_progress();
        self.budget.check()?;
        if self.checkpoint.is_save_due() {
            self.save_checkpoint(SaveContent::States)
        } else {
            Ok(())
        }
    }

    fn record_progress(&self) {
        let (state_count, levels) =
            (self.count_states() + self.cluster.remote_state_count(), self.level.saturating_sub(1));
        self.budget
            .record_progress(|progress| (progress.states, progress.levels) = (state_count, levels));
    }

    /// The number of start states that have been added. Some may still be in a message queue.
    pub fn start_count(&self) -> u64 {
        self.start_count
    }

    /// Counts the states that this host has visited.
    pub fn count_states(&self) -> u64 {
        self.checkpoint.unlisted_state_count()
            + self.workers.iter().map(|worker| worker.shard.visited.state_count()).sum::<u64>()
    }

    fn count_transitions(&self) -> u64 {
        self.workers.iter().map(|worker| worker.transition_count).sum()
    }

    /// Returns the statistics of a search that has finished without finding a target.
    pub fn compute_stats(&self) -> EngineResult<StateSpaceStats> {
        Ok(StateSpaceStats {
            start_count: self.start_count.into(),
            state_count: self.cluster.hosts().all_reduce_sum(self.count_states())?.into(),
            transition_count: self.cluster.hosts().all_reduce_sum(self.count_transitions())?.into(),
            level_count: self.level - 1,
        })
    }

    /// Removes and returns the completed levels, unless they have exceeded `max_history_words`.
    pub fn take_history(&mut self) -> Option<LevelHistory> {
        self.history.take()
    }

    fn get_generator(&self) -> &SuccessorGenerator {
        &self.workers[0].generator
    }

    /// Returns each worker's successor generator and its shard of the visited set.
    pub fn into_parts(self) -> (Vec<SuccessorGenerator>, Vec<VisitedSet>) {
        self.workers.into_iter().map(|worker| (worker.generator, worker.shard.visited)).unzip()
    }
}
