//! The state that all recursive operations share: the nodes, the cache and the budget checks.

use stabcheck_engine::{Budget, EngineResult, Reservation, StopReason, check_address_space};

use super::cache::{CacheKey, ComputedTable};
use super::relation::{MAX_RELATION_BYTES, RelationStore};
use super::store::{NodeId, StoreRef};

/// The number of results between two budget checks: about a millisecond of work.
const POLL_INTERVAL_TICKS: u32 = 1 << 13;

/// The bytes for one node: its slot, and its entry in a unique table during a resize.
pub(super) const NODE_BYTES: usize = 40;

/// The growth in reserved bytes between two checks of the address space.
const ADDRESS_CHECK_BYTES: usize = 4 << 20;

/// No garbage is collected below this node count.
const MIN_GC_THRESHOLD: usize = 1 << 17;

const INITIAL_CACHE_ENTRIES: usize = 1 << 12;

/// The cache grows to this many entries after any work, and further only for long operations.
const BASE_CACHE_ENTRIES: usize = 1 << 16;

/// The cache exceeds this many entries only if the node count does.
const BASE_MAX_CACHE_ENTRIES: usize = 1 << 22;

/// The operation was stopped, for the reason in [`Workspace::stop`].
pub(super) struct Aborted;

pub(super) type KernelResult<T = NodeId> = Result<T, Aborted>;

/// The state that persists between operations.
pub(super) struct Workspace {
    budget: Budget,
    cache: ComputedTable,
    /// The value of `effort` when the running operation began.
    operation_start: u64,
    pub relations: RelationStore,
    /// The roots that a running operation needs to survive a garbage collection.
    pub pinned: Vec<NodeId>,
    stop: Option<StopReason>,
    ticks_until_poll: u32,
    /// The number of budget checks so far: a deterministic measure of work.
    pub effort: u64,
    /// An operation stops with a timeout when `effort` exceeds this value.
    pub max_effort: u64,
    /// A saturation returns a subset of its fixpoint when `effort` exceeds this value.
    pub max_saturation_effort: u64,
    /// The node count at the last budget check.
    node_count: usize,
    gc_threshold: usize,
    capacity: usize,
    /// The estimated number of nodes that fit in memory.
    estimated_node_limit: usize,
    /// Reservations are never released, because the store does not unmap its pages.
    reservations: Vec<Reservation>,
    reserved_bytes: usize,
    peak_node_count: usize,
}

impl Workspace {
    pub fn new(budget: Budget, capacity: usize) -> EngineResult<Self> {
        Ok(Self {
            cache: ComputedTable::new(INITIAL_CACHE_ENTRIES, &budget)?,
            budget,
            operation_start: 0,
            effort: 0,
            max_effort: u64::MAX,
            max_saturation_effort: u64::MAX,
            estimated_node_limit: capacity,
            relations: RelationStore::default(),
            pinned: Vec::new(),
            stop: None,
            ticks_until_poll: POLL_INTERVAL_TICKS,
            node_count: 0,
            gc_threshold: MIN_GC_THRESHOLD.min(capacity / 2),
            capacity,
            reservations: Vec::new(),
            reserved_bytes: 0,
            peak_node_count: 0,
        })
    }

    /// Checks all limits, and reserves memory for the current nodes and relations.
    fn check_limits(&mut self) -> EngineResult<()> {
        self.budget.check()?;
        if self.effort > self.max_effort {
            return Err(StopReason::Timeout);
        }
        if self.node_count > self.capacity {
            return Err(StopReason::MemoryLimit((self.capacity * NODE_BYTES) as u64));
        }
        if self.relations.estimate_bytes() as u64 > MAX_RELATION_BYTES {
            return Err(StopReason::MemoryLimit(MAX_RELATION_BYTES));
        }
        let peak_node_count = self.peak_node_count.max(self.node_count);
        let required_bytes = peak_node_count * NODE_BYTES + self.relations.estimate_bytes();
        if required_bytes > self.reserved_bytes {
            // `oxidd` aborts if a unique table cannot grow. Its slots are mapped already.
            if required_bytes / ADDRESS_CHECK_BYTES > self.reserved_bytes / ADDRESS_CHECK_BYTES {
                check_address_space(required_bytes / 2, &self.budget)?;
            }
            self.reservations
                .push(self.budget.reserve((required_bytes - self.reserved_bytes) as u64)?);
            self.reserved_bytes = required_bytes;
        }
        self.peak_node_count = peak_node_count;
        Ok(())
    }

    /// An undersized cache makes an operation exponential, and an oversized one makes each lookup
    /// miss the processor's caches. So it grows when one operation has filled it.
    fn grow_cache_if_due(&mut self) {
        let entry_count = self.cache.len();
        let insertion_count = (self.effort - self.operation_start) * u64::from(POLL_INTERVAL_TICKS);
        let is_filled = insertion_count >= entry_count as u64;
        let max_entry_count =
            self.peak_node_count.max(BASE_MAX_CACHE_ENTRIES).min(self.estimated_node_limit / 8);
        if (is_filled || entry_count < BASE_CACHE_ENTRIES) && entry_count < max_entry_count {
            self.cache.grow_table(&self.budget);
            self.gc_threshold = self.gc_threshold.max(self.compute_gc_threshold(0));
        }
    }

    /// Returns the node count for the next collection, if the last one has left `live_count` nodes.
    /// Garbage is kept about as long as the cache may refer to it.
    fn compute_gc_threshold(&self, live_count: usize) -> usize {
        let max_threshold =
            live_count.midpoint(self.estimated_node_limit).max(live_count + live_count / 8);
        (3 * live_count).max(self.cache.len()).max(MIN_GC_THRESHOLD).min(max_threshold)
    }
}

/// The state of one operation.
pub(super) struct Kernel<'a> {
    pub store: StoreRef<'a>,
    pub workspace: &'a mut Workspace,
}

impl Kernel<'_> {
    /// Runs `operation`. At the memory limit, collects garbage and retries once.
    pub fn run_with_gc_retry<T>(
        &mut self,
        mut operation: impl FnMut(&mut Self) -> KernelResult<T>,
    ) -> EngineResult<T> {
        let mut attempt = |kernel: &mut Self| {
            kernel.workspace.pinned.clear();
            kernel.workspace.operation_start = kernel.workspace.effort;
            kernel.collect_garbage_if_due();
            operation(kernel).map_err(|Aborted| {
                kernel.workspace.stop.take().expect("a stopped operation records its reason")
            })
        };
        match attempt(self) {
            Err(StopReason::MemoryLimit(_)) => {
                (self.workspace.estimated_node_limit, self.workspace.gc_threshold) =
                    (self.workspace.peak_node_count, 0);
                attempt(self)
            }
            result => result,
        }
    }

    /// Reserves `bytes` for the operation's temporary data.
    pub fn reserve_memory(&mut self, bytes: usize) -> KernelResult<Reservation> {
        self.workspace.budget.reserve(bytes as u64).map_err(|stop| {
            self.workspace.stop = Some(stop);
            Aborted
        })
    }

    #[inline(always)]
    pub fn lookup_cache(&self, key: CacheKey) -> Option<NodeId> {
        self.workspace.cache.get(key)
    }

    /// Creates a node, and caches it as the result for `key`.
    #[inline(always)]
    pub fn make_cached_node(
        &mut self,
        key: CacheKey,
        level: u32,
        low: NodeId,
        high: NodeId,
    ) -> KernelResult {
        let node = self.store.make_node(level, low, high);
        self.insert_cache(key, node)
    }

    /// Like [`Self::make_cached_node`], but skips the unique table if the result is one of
    /// `operands`, as is common in a fixpoint. Each operand comes with its cofactors at `level`.
    #[inline(always)]
    pub fn reuse_or_make_node(
        &mut self,
        key: CacheKey,
        level: u32,
        children: [NodeId; 2],
        operands: [(NodeId, [NodeId; 2]); 2],
    ) -> KernelResult {
        match operands.into_iter().find(|operand| operand.1 == children) {
            Some((operand, _)) => self.insert_cache(key, operand),
            None => self.make_cached_node(key, level, children[0], children[1]),
        }
    }

    #[inline(always)]
    pub fn insert_cache(&mut self, key: CacheKey, result: NodeId) -> KernelResult {
        self.workspace.cache.insert(key, result);
        self.count_work().map(|()| result)
    }

    /// Counts one unit of work, which may create at most one node.
    #[inline(always)]
    pub fn count_work(&mut self) -> KernelResult<()> {
        self.workspace.ticks_until_poll -= 1;
        if self.workspace.ticks_until_poll == 0 { self.poll_limits() } else { Ok(()) }
    }

    #[cold]
    fn poll_limits(&mut self) -> KernelResult<()> {
        let workspace = &mut *self.workspace;
        workspace.node_count = self.store.len();
        workspace.effort += 1;
        if let Err(stop) = workspace.check_limits() {
            // Check again at the next unit, so that a caller that retries cannot overflow the
            // store.
            (workspace.stop, workspace.ticks_until_poll) = (Some(stop), 1);
            return Err(Aborted);
        }
        workspace.ticks_until_poll = POLL_INTERVAL_TICKS;
        workspace.grow_cache_if_due();
        Ok(())
    }

    /// Collects garbage if the node count has reached the threshold. The pinned nodes survive.
    #[inline(always)]
    pub fn collect_garbage_if_due(&mut self) {
        if self.workspace.node_count >= self.workspace.gc_threshold {
            self.collect_garbage();
        }
    }

    #[cold]
    fn collect_garbage(&mut self) {
        let workspace = &mut *self.workspace;
        workspace.cache.retain_marked(&self.store.collect_garbage(&workspace.pinned));
        workspace.node_count = self.store.len();
        workspace.gc_threshold = workspace.compute_gc_threshold(workspace.node_count);
    }
}
