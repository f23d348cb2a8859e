//! Implements [`Engine`] with breadth-first searches.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{
    BigUint, Budget, Engine, EngineResult, ReachableStates, SearchResult, SimdLevel, Space,
    StopReason,
};
use stabcheck_explicit::{GraphSpace, NodeUniverse, PackedLayout, Tiling};
use stabcheck_model::{Expr, Model, State};
use stabcheck_results::StateSpaceStats;

use crate::checkpoint::CheckpointDirectory;
use crate::enumerate::{self, StateEnumerator};
use crate::enumeration_limit::EnumerationLimit;
use crate::graph;
use crate::hosts::{HostGroup, SingleHost};
use crate::query::{SearchKind, SearchQuery};
use crate::reachable_set::ReachableSet;
use crate::search::{ParallelBfs, SaveContent, TargetTracker, get_worker_count};
use crate::step::{SuccessorGenerator, Successors};

/// Above this many start states, the engine first checks whether one of them is a target.
const WITNESS_CHECK_START_COUNT: u64 = 1 << 16;

/// A graph is built on as many threads as have this number of nodes each.
const MIN_NODES_PER_THREAD: usize = 1 << 12;

/// The reachable states that one host stores.
pub struct LocalShard {
    /// One node for each of the states.
    pub universe: NodeUniverse,
    /// The tiling that assigns each state to its host.
    pub host_partition: Tiling,
    /// A successor function for each thread that the size of the shard justifies, and at least one.
    pub generators: Vec<SuccessorGenerator>,
}

/// The sparse engine.
pub struct SparseEngine {
    model: Arc<Model>,
    layout: PackedLayout,
    budget: Budget,
    checkpoints: Option<Arc<CheckpointDirectory>>,
    hosts: Arc<dyn HostGroup>,
    /// A successor generator from an earlier query, whose tables are already filled.
    idle_generator: RefCell<Option<SuccessorGenerator>>,
    /// The results of exhausted searches, by their start states.
    reachable_sets: RefCell<FxHashMap<Expr, ReachableSet>>,
    graphs: RefCell<FxHashMap<Expr, Rc<GraphSpace>>>,
}

impl SparseEngine {
    /// Creates the engine for `model`, with SIMD instructions limited to `max_simd_level`.
    pub fn new(model: Arc<Model>, budget: Budget, max_simd_level: SimdLevel) -> Self {
        let layout = PackedLayout::new(&model, max_simd_level);
        let (checkpoints, idle_generator, reachable_sets, graphs) = Default::default();
        Self {
            model,
            layout,
            budget,
            checkpoints,
            hosts: Arc::new(SingleHost),
            idle_generator,
            reachable_sets,
            graphs,
        }
    }

    /// Makes searches save their state in `checkpoints`, and resume from it.
    #[must_use]
    pub fn with_checkpoints(self, checkpoints: Arc<CheckpointDirectory>) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// Distributes searches over `hosts`. Every host must make the same calls, and use
    /// [`Self::compute_local_shard`] instead of building a graph.
    #[must_use]
    pub fn with_hosts(self, hosts: Arc<dyn HostGroup>) -> Self {
        Self { hosts, ..self }
    }

    /// The layout of the packed states.
    pub fn layout(&self) -> &PackedLayout {
        &self.layout
    }

    /// Returns whether a search from `from` visits about `state_count` states before it ends or
    /// finds a state of `to`. It stops there, and runs on this host alone.
    pub fn is_search_larger(&self, from: &Expr, to: &Expr, state_count: u64) -> EngineResult<bool> {
        if let Some(reachable) = self.get_reachable_set(from) {
            return Ok(reachable.stats.state_count >= state_count.into());
        }
        let target_tracker = TargetTracker::new(&self.layout, to, &Expr::from_bool(false));
        let mut search = ParallelBfs::new(self.take_generator()?, target_tracker, 0, &self.budget)?;
        let start = &mut self.create_enumerator(from)?;
        search.run_sample(start, state_count)?;
        let is_larger = search.count_states().max(search.start_count()) >= state_count;
        // A smaller search has ended. If it found no target, its states answer the query that follows.
        if !is_larger && self.hosts.host_count() == 1 && search.run_to_completion(start)?.is_none()
        {
            self.retain_states(from, to, search, Tiling::new(&self.layout))?;
        } else {
            self.recycle_generator(search);
        }
        Ok(is_larger)
    }

    /// Returns the successor generator of an earlier query, or else a new one.
    pub fn take_generator(&self) -> EngineResult<SuccessorGenerator> {
        self.idle_generator
            .take()
            .map_or_else(|| SuccessorGenerator::new(&self.model, &self.layout, &self.budget), Ok)
    }

    fn create_enumerator(&self, predicate: &Expr) -> EngineResult<StateEnumerator> {
        StateEnumerator::new(&self.model, &self.layout, predicate, &self.budget)
    }

    /// Keeps the successor generator of `search` for reuse, and frees the rest.
    fn recycle_generator(&self, search: ParallelBfs) {
        self.idle_generator.replace(search.into_parts().0.into_iter().next());
    }

    /// Returns the states of `search`, which has exhausted those reachable from `from` without meeting
    /// `to`, and keeps them for later queries. With checkpoints it does not: each query must be able
    /// to resume alone.
    fn retain_states(
        &self,
        from: &Expr,
        to: &Expr,
        search: ParallelBfs,
        host_partition: Tiling,
    ) -> EngineResult<ReachableSet> {
        let (stats, (generators, shards)) = (search.compute_stats()?, search.into_parts());
        self.idle_generator.replace(generators.into_iter().next());
        let reachable = ReachableSet {
            shards: shards.into(),
            host_partition,
            stats,
            unreachable: Rc::default(),
        };
        reachable.unreachable.borrow_mut().insert_target(to);
        if self.checkpoints.is_none() {
            self.reachable_sets.borrow_mut().insert(from.clone(), reachable.clone());
        }
        Ok(reachable)
    }

    fn get_reachable_set(&self, from: &Expr) -> Option<ReachableSet> {
        self.reachable_sets.borrow().get(from).cloned()
    }

    /// Returns whether a state of `reachable`, on any host, satisfies `predicate`.
    fn has_match(&self, reachable: &ReachableSet, predicate: &Expr) -> EngineResult<bool> {
        let predicate = reachable.unreachable.borrow().simplify_target(predicate);
        let has_local_match = reachable.has_match(&self.layout, &predicate, &self.budget)?;
        let has_match = self.hosts.all_reduce_sum(has_local_match.into())? > 0;
        if !has_match {
            reachable.unreachable.borrow_mut().insert_target(&predicate);
        }
        Ok(has_match)
    }

    /// Drops the cached graphs and reachable states.
    pub fn evict_caches(&self) {
        self.graphs.take();
        self.reachable_sets.take();
    }

    /// Runs `operation`. At the memory limit, drops what earlier queries have cached and retries once.
    fn retry_after_eviction<T>(&self, operation: impl Fn() -> EngineResult<T>) -> EngineResult<T> {
        let has_caches =
            !self.graphs.borrow().is_empty() || !self.reachable_sets.borrow().is_empty();
        match operation() {
            outcome @ Err(StopReason::MemoryLimit(_)) if self.hosts.host_count() == 1 => {
                self.evict_caches();
                if has_caches { operation() } else { outcome }
            }
            outcome => outcome,
        }
    }

    /// Creates a search, and resumes it from its checkpoint if one exists.
    fn create_search(
        &self,
        query: SearchQuery,
        kind: SearchKind,
        host_partition: &Tiling,
    ) -> EngineResult<ParallelBfs> {
        if self.hosts.host_count() > 1 {
            // One host cannot evict and retry alone, so all make room before they search.
            self.evict_caches();
        }
        let target_tracker = TargetTracker::new(&self.layout, query.to, query.preferred);
        let mut search = ParallelBfs::new(
            self.take_generator()?,
            target_tracker,
            kind.get_max_history_words(),
            &self.budget,
        )?;
        if let Some(checkpoints) = &self.checkpoints {
            search.resume_from(checkpoints.create_checkpoint(&self.model, query, kind))?;
        }
        if self.hosts.host_count() > 1 {
            search.distribute_over(self.hosts.clone(), host_partition)?;
        }
        Ok(search)
    }

    /// Returns the tiling that partitions the states reachable from `from` among the hosts. The
    /// host of rank 0 chooses it.
    fn choose_host_partition(&self, from: &Expr) -> EngineResult<Tiling> {
        let mut tiling = Tiling::new(&self.layout);
        if self.hosts.host_count() == 1 {
            return Ok(tiling);
        } else if self.hosts.rank() == 0 {
            let no_target =
                TargetTracker::new(&self.layout, &Expr::from_bool(false), &Expr::from_bool(false));
            let search = ParallelBfs::new(self.take_generator()?, no_target, 0, &self.budget)?;
            tiling = search.choose_tiling(&mut self.create_enumerator(from)?)?;
        }
        let bits = self.hosts.all_gather(&tiling.bits().map(|bit| bit as u64))?;
        Ok(Tiling::from_bits(&self.layout, std::array::from_fn(|index| bits[0][index] as usize)))
    }

    fn run_search(
        &self,
        from: &Expr,
        to: &Expr,
        preferred: &Expr,
    ) -> EngineResult<SearchResult<StateSpaceStats>> {
        if let Some(reachable) = self.get_reachable_set(from)
            && !self.has_match(&reachable, to)?
        {
            return Ok(SearchResult::Exhausted(reachable.stats));
        }
        let host_partition = self.choose_host_partition(from)?;
        for kind in [SearchKind::Count, SearchKind::Trace] {
            let mut search =
                self.create_search(SearchQuery { from, to, preferred }, kind, &host_partition)?;
            let mut start = self.create_enumerator(from)?;
            let has_all_start_states =
                search.add_start_states(&mut start, WITNESS_CHECK_START_COUNT);
            if has_all_start_states == Ok(false)
                && let Some(state) = self.find_witness(&from.and(to))?
            {
                let preferred_state = self.find_witness(&from.and(to).and(preferred))?;
                return Ok(SearchResult::Found(vec![preferred_state.unwrap_or(state)]));
            }
            let end = has_all_start_states.and_then(|_| search.run_to_completion(&mut start));
            let end = search.finish_search(end, SaveContent::ResultOnly)?;
            let Some(end) = end else {
                return Ok(SearchResult::Exhausted(
                    self.retain_states(from, to, search, host_partition)?.stats,
                ));
            };
            let history = search.take_history();
            self.recycle_generator(search);
            if let (0, Some(history)) =
                (self.hosts.all_reduce_sum(history.is_none().into())?, history)
            {
                let path = history.reconstruct_path(
                    end,
                    &mut self.take_generator()?,
                    &*self.hosts,
                    &self.budget,
                );
                return path.map(SearchResult::Found);
            }
        }
        unreachable!("the second search keeps all its levels")
    }

    /// Returns the graph of the states reachable from `from`. The result is cached.
    fn get_graph(&self, from: &Expr) -> EngineResult<Rc<GraphSpace>> {
        if let Some(cached) = self.graphs.borrow().get(from) {
            return Ok(cached.clone());
        }
        let graph = Rc::new(self.retry_after_eviction(|| self.build_uncached_graph(from))?);
        self.graphs.borrow_mut().insert(from.clone(), graph.clone());
        Ok(graph)
    }

    fn build_uncached_graph(&self, from: &Expr) -> EngineResult<GraphSpace> {
        let LocalShard { universe, mut generators, .. } = self.compute_local_shard(from)?;
        let space = graph::build_graph(&mut generators, universe, None)?;
        self.idle_generator.replace(generators.pop());
        Ok(space)
    }

    /// Computes this host's shard of the states reachable from `from`.
    pub fn compute_local_shard(&self, from: &Expr) -> EngineResult<LocalShard> {
        let ReachableSet { shards, host_partition, .. } =
            self.get_reachable_set(from).map_or_else(|| self.search_graph_nodes(from), Ok)?;
        let universe = NodeUniverse::from_shards(&self.layout, shards, &self.budget)?;
        let thread_count =
            (universe.node_count() / MIN_NODES_PER_THREAD).clamp(1, get_worker_count());
        Ok(LocalShard {
            universe,
            host_partition,
            generators: vec![self.take_generator()?; thread_count],
        })
    }

    fn search_graph_nodes(&self, from: &Expr) -> EngineResult<ReachableSet> {
        let (false_predicate, host_partition) =
            (Expr::from_bool(false), self.choose_host_partition(from)?);
        let query = SearchQuery { from, to: &false_predicate, preferred: &false_predicate };
        let mut search = self.create_search(query, SearchKind::Graph, &host_partition)?;
        let outcome = search.run_to_completion(&mut self.create_enumerator(from)?);
        search.finish_search(outcome, SaveContent::States)?;
        self.retain_states(from, &false_predicate, search, host_partition)
    }

    /// Calls `visit` with the batches of the states of `predicate` that are assigned to this host.
    fn visit_local_states(
        &self,
        predicate: &Expr,
        mut visit: impl FnMut(&[u64]) -> EngineResult<()>,
    ) -> EngineResult<()> {
        let (mut enumerator, mut rank_cycle) =
            (self.create_enumerator(predicate)?, (0..self.hosts.host_count()).cycle());
        while let Some(states) = enumerator.next_batch(&self.budget)? {
            let count = (states.len() / self.layout.word_count()) as u64;
            self.budget.record_progress(|progress| progress.states += count);
            if rank_cycle.next() == Some(self.hosts.rank()) {
                visit(states)?;
            }
        }
        Ok(())
    }
}

impl Engine for SparseEngine {
    fn build_explicit_graph(&self, from: &Expr) -> EngineResult<Rc<dyn Any>> {
        Ok(self.get_graph(from)?)
    }

    fn model(&self) -> &Arc<Model> {
        &self.model
    }

    fn estimate_start_bits(&self, from: &Expr) -> EngineResult<f64> {
        if from.is_true() {
            return Ok(self.model.compute_state_bits());
        }
        self.create_enumerator(from)?.estimate_log2_count(&self.budget)
    }

    fn find_witness(&self, predicate: &Expr) -> EngineResult<Option<State>> {
        let min_state =
            enumerate::find_min_state(&self.model, &self.layout, predicate, &self.budget)?;
        Ok(min_state.map(|words| self.layout.unpack_state(&words)))
    }

    /// Enumerates the states of `inside` without storing them.
    fn find_closure_violation(&self, inside: &Expr) -> EngineResult<Option<Vec<State>>> {
        if inside.is_true() {
            return Ok(None);
        }
        let mut generator = self.take_generator()?;
        let mut outside = TargetTracker::new(&self.layout, &inside.not(), &Expr::from_bool(false));
        let limit = EnumerationLimit::new(self.hosts.host_count(), || {
            self.create_enumerator(inside)?.estimate_log2_count(&self.budget)
        });
        self.visit_local_states(inside, |states| {
            limit.check_estimate()?;
            let sink = &mut |successors: &Successors| {
                outside.observe_states(&successors.states);
                self.budget.check()?;
                limit.check_estimate()
            };
            generator.generate_successors(states, sink).map(drop)
        })?;
        let Some(end) = self.hosts.all_reduce_min_state(outside.get_best_state())? else {
            self.idle_generator.replace(Some(generator));
            return Ok(None);
        };
        let mut min_predecessor = None;
        self.budget.record_progress(|progress| progress.states = 0);
        self.visit_local_states(inside, |states| {
            generator.find_min_predecessor(states, &end, &mut min_predecessor, &self.budget)
        })?;
        let source = self
            .hosts
            .all_reduce_min_state(min_predecessor.as_deref())?
            .expect("`end` has a predecessor in `inside`");
        Ok(Some(vec![self.layout.unpack_state(&source), self.layout.unpack_state(&end)]))
    }

    fn search_path(
        &self,
        from: &Expr,
        to: &Expr,
        preferred: &Expr,
    ) -> EngineResult<SearchResult<BigUint>> {
        if from.is_true() && self.find_witness(to)?.is_none() {
            let sizes =
                self.model.variable_ids().map(|id| BigUint::from(self.model.get_domain_size(id)));
            return Ok(SearchResult::Exhausted(
                sizes.tree_reduce(|a, b| a * b).unwrap_or(BigUint::from(1_u8)),
            ));
        }
        let cached = self.graphs.borrow().get(from).cloned();
        if let Some(space) = cached.filter(|_| self.get_reachable_set(from).is_none())
            && space.is_empty(&space.evaluate_predicate(to)?)
        {
            return space
                .count_states(&space.evaluate_predicate(&Expr::from_bool(true))?)
                .map(SearchResult::Exhausted);
        }
        Ok(match self.retry_after_eviction(|| self.run_search(from, to, preferred))? {
            SearchResult::Found(path) => SearchResult::Found(path),
            SearchResult::Exhausted(stats) => SearchResult::Exhausted(stats.state_count),
        })
    }

    fn compute_stats(&self, from: &Expr, to: &Expr) -> EngineResult<SearchResult<StateSpaceStats>> {
        self.retry_after_eviction(|| self.run_search(from, to, &Expr::from_bool(false)))
    }

    fn is_reachable(&self, from: &Expr, to: &Expr) -> EngineResult<bool> {
        if let Some(reachable) = self.get_reachable_set(from) {
            return self.has_match(&reachable, to);
        }
        let cached = self.graphs.borrow().get(from).cloned();
        if let Some(space) = cached {
            return Ok(!space.is_empty(&space.evaluate_predicate(to)?));
        }
        self.retry_after_eviction(|| {
            let query = SearchQuery { from, to, preferred: &Expr::from_bool(false) };
            let host_partition = self.choose_host_partition(from)?;
            let mut search =
                self.create_search(query, SearchKind::Reachability, &host_partition)?;
            let target_state = search.run_to_completion(&mut self.create_enumerator(from)?);
            let target_state = search.finish_search(target_state, SaveContent::ResultOnly)?;
            match target_state {
                Some(_) => self.recycle_generator(search),
                None => drop(self.retain_states(from, to, search, host_partition)?),
            }
            Ok(target_state.is_some())
        })
    }

    fn compute_reachable_states(&self, from: &Expr) -> EngineResult<ReachableStates> {
        let space = self.get_graph(from)?;
        let (start, states) =
            (space.evaluate_predicate(from)?, space.evaluate_predicate(&Expr::from_bool(true))?);
        Ok(ReachableStates { space, start, states })
    }
}
