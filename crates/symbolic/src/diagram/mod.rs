//! Reduced ordered BDDs (Bryant, "Graph-based algorithms for Boolean function manipulation", 1986)
//! with complement edges, and operations that observe a budget.
//!
//! `oxidd` stores the nodes. The operations are implemented here because those of `oxidd` cannot be
//! cancelled, and because an image under a local relation is much cheaper than a general relational
//! product.
//!
//! Invariant: this module does not depend on the model.

mod cache;
mod image;
mod kernel;
mod logic;
mod relation;
mod relation_algebra;
mod saturation;
mod store;

use std::cell::RefCell;

use oxidd::bcdd::BCDDFunction;
use oxidd::{BooleanFunction, Function};
use rustc_hash::FxHashMap;
use stabcheck_engine::{Budget, EngineResult, StopReason};

use kernel::{Kernel, KernelResult, Workspace};
pub use relation::{Relation, Schedule};
pub use store::shrink_idle_stacks;
use store::{NodeId, NodeStore};

/// A fold reserves memory for this many values at a time.
const RESERVATION_BATCH_SIZE: usize = 1 << 12;

/// A Boolean function of the BDD variables. The representation is canonical.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bdd(BCDDFunction);

impl Bdd {
    pub fn not(&self) -> Bdd {
        Bdd(self.0.not().expect("a complement needs no node"))
    }

    pub fn is_false(&self) -> bool {
        !self.0.satisfiable()
    }

    /// Counts the nodes, including the constant.
    pub fn count_nodes(&self) -> usize {
        self.0.node_count()
    }
}

/// A BDD manager with a fixed number of levels.
pub struct BddManager {
    nodes: NodeStore,
    workspace: RefCell<Workspace>,
    true_bdd: Bdd,
    /// An upper bound on the bytes that [`Self::fold_nodes`] stores for each node.
    value_bytes: usize,
}

impl BddManager {
    pub fn new(level_count: u32, budget: Budget) -> EngineResult<Self> {
        let nodes = NodeStore::new(level_count, &budget)?;
        let true_bdd = nodes.with_store(|store| store.to_bdd(NodeId::TRUE));
        let value_bytes = 128 + level_count as usize / 8;
        Ok(Self {
            value_bytes,
            workspace: Workspace::new(budget, nodes.capacity)?.into(),
            nodes,
            true_bdd,
        })
    }

    fn run_kernel<T>(
        &self,
        operation: impl FnMut(&mut Kernel) -> KernelResult<T>,
    ) -> EngineResult<T> {
        self.nodes.with_store(|store| {
            Kernel { store, workspace: &mut self.workspace.borrow_mut() }
                .run_with_gc_retry(operation)
        })
    }

    fn apply_operation<const N: usize>(
        &self,
        operands: [&Bdd; N],
        operation: impl Fn(&mut Kernel, [NodeId; N]) -> KernelResult,
    ) -> EngineResult<Bdd> {
        self.run_kernel(|kernel| {
            let result =
                operation(kernel, operands.map(|operand| kernel.store.get_node_id(operand)))?;
            kernel.count_work().map(|()| kernel.store.to_bdd(result))
        })
    }

    /// Returns the effort of all operations so far.
    pub fn get_effort(&self) -> u64 {
        self.workspace.borrow().effort
    }

    /// Runs `operation`, or returns `None` if it exceeds `max_effort`. One unit of effort is about
    /// a millisecond.
    pub fn run_with_effort_limit<T>(
        &self,
        max_effort: u64,
        operation: impl FnOnce() -> EngineResult<T>,
    ) -> EngineResult<Option<T>> {
        let (outer_limit, inner_limit) = {
            let workspace = &mut *self.workspace.borrow_mut();
            let (outer_limit, inner_limit) =
                (workspace.max_effort, workspace.effort.saturating_add(max_effort));
            workspace.max_effort = outer_limit.min(inner_limit);
            (outer_limit, inner_limit)
        };
        let result = operation();
        let workspace = &mut *self.workspace.borrow_mut();
        workspace.max_effort = outer_limit;
        match result {
            Err(StopReason::Timeout) if workspace.effort > inner_limit => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn make_constant(&self, value: bool) -> Bdd {
        if value { self.true_bdd.clone() } else { self.true_bdd.not() }
    }

    /// Returns the conjunction of `literals`, which are pairs of a level and a value, by ascending
    /// level.
    pub fn make_cube(&self, literals: &[(u32, bool)]) -> EngineResult<Bdd> {
        self.apply_operation([], |kernel, []| {
            literals.iter().try_rfold(NodeId::TRUE, |suffix, &(level, value)| {
                let (low, high) =
                    if value { (NodeId::FALSE, suffix) } else { (suffix, NodeId::FALSE) };
                kernel.count_work().map(|()| kernel.store.make_node(level, low, high))
            })
        })
    }

    pub fn and(&self, left: &Bdd, right: &Bdd) -> EngineResult<Bdd> {
        self.apply_operation([left, right], |kernel, [left, right]| kernel.and(left, right))
    }

    pub fn or(&self, left: &Bdd, right: &Bdd) -> EngineResult<Bdd> {
        self.apply_operation([left, right], |kernel, [left, right]| kernel.or(left, right))
    }

    pub fn and_not(&self, left: &Bdd, right: &Bdd) -> EngineResult<Bdd> {
        self.apply_operation([left, right], |kernel, [left, right]| kernel.and(left, !right))
    }

    pub fn xor(&self, left: &Bdd, right: &Bdd) -> EngineResult<Bdd> {
        self.apply_operation([left, right], |kernel, [left, right]| {
            kernel.if_then_else(left, !right, right)
        })
    }

    /// Returns if-then-else: `left` where `condition` holds, and `right` elsewhere.
    pub fn if_then_else(&self, condition: &Bdd, left: &Bdd, right: &Bdd) -> EngineResult<Bdd> {
        self.apply_operation([condition, left, right], |kernel, [condition, left, right]| {
            kernel.if_then_else(condition, left, right)
        })
    }

    /// The conjunction.
    pub fn and_all(&self, operands: Vec<Bdd>) -> EngineResult<Bdd> {
        Ok(reduce_pairwise(operands, |left, right| self.and(left, right))?
            .unwrap_or_else(|| self.make_constant(true)))
    }

    /// The disjunction.
    pub fn or_all(&self, operands: Vec<Bdd>) -> EngineResult<Bdd> {
        Ok(reduce_pairwise(operands, |left, right| self.or(left, right))?
            .unwrap_or_else(|| self.make_constant(false)))
    }

    /// Quantifies `levels`, which must be ascending, existentially in `bdd`.
    pub fn quantify_exists(&self, bdd: &Bdd, levels: &[u32]) -> EngineResult<Bdd> {
        let cube =
            self.make_cube(&levels.iter().map(|&level| (level, true)).collect::<Vec<_>>())?;
        self.apply_operation([bdd, &cube], |kernel, [node, cube]| {
            kernel.quantify_exists(node, cube)
        })
    }

    /// Converts `bdd` to a relation for forward images. `written_levels` lists the levels that it
    /// changes, ascending. The next-state variable of each is the level directly below it.
    pub fn build_relation(&self, bdd: &Bdd, written_levels: &[u32]) -> EngineResult<Relation> {
        self.run_kernel(|kernel| {
            kernel.build_relation(
                kernel.store.get_node_id(bdd),
                written_levels,
                &mut FxHashMap::default(),
            )
        })
    }

    /// Returns the union of `left` and `right`, which must be for forward images.
    pub fn unite_relations(&self, left: Relation, right: Relation) -> EngineResult<Relation> {
        self.run_kernel(|kernel| kernel.unite_relations(left, right))
    }

    /// Returns the steps that take `left` and `right` at once. Both must be for forward images, and
    /// no level may be changed by both.
    pub fn compose_parallel(&self, left: Relation, right: Relation) -> EngineResult<Relation> {
        self.run_kernel(|kernel| kernel.compose_parallel(left, right))
    }

    /// The union of `relations`.
    pub fn build_schedule(&self, relations: Vec<Relation>) -> Schedule {
        self.workspace.borrow_mut().relations.build_schedule(relations)
    }

    /// Returns the image of `set` under `schedule`, intersected with `within`.
    pub fn compute_image(&self, schedule: Schedule, set: &Bdd, within: &Bdd) -> EngineResult<Bdd> {
        self.apply_operation([set, within], |kernel, [set, within]| {
            kernel.compute_schedule_image(schedule, set, within)
        })
    }

    /// Returns the states reachable from `set` by `schedule` inside `within`, or a subset that
    /// includes `set` if [the effort](Self::get_effort) exceeds `max_total_effort`. `set` must be a
    /// subset of `within`.
    pub fn compute_saturation(
        &self,
        schedule: Schedule,
        set: &Bdd,
        within: &Bdd,
        max_total_effort: u64,
    ) -> EngineResult<Bdd> {
        self.apply_operation([set, within], |kernel, [set, within]| {
            kernel.workspace.max_saturation_effort = max_total_effort;
            kernel.compute_saturation(schedule, set, within)
        })
    }

    /// Folds `bdd` bottom-up. `constants` are the values of false and true. `combine` receives a
    /// node's level and the values of its low and high children. A value may store at most one bit
    /// for each level.
    pub fn fold_nodes<T: Clone>(
        &self,
        bdd: &Bdd,
        constants: [T; 2],
        combine: impl Fn(u32, &T, &T) -> T,
    ) -> EngineResult<T> {
        self.run_kernel(|kernel| {
            let (mut values, mut reservations) = (FxHashMap::default(), Vec::new());
            values.extend([NodeId::FALSE, NodeId::TRUE].into_iter().zip(constants.clone()));
            let root_node = kernel.store.get_node_id(bdd);
            let mut stack = vec![root_node];
            while let Some(&node) = stack.last() {
                let root = kernel.store.read_node(node);
                let children = root.get_cofactors(root.level);
                match children.map(|child| values.get(&child)) {
                    _ if node.is_constant() => break,
                    [None, _] => stack.push(children[0]),
                    [_, None] => stack.push(children[1]),
                    [Some(low), Some(high)] => {
                        values.insert(node, combine(root.level, low, high));
                        stack.pop();
                        if values.len() % RESERVATION_BATCH_SIZE == 0 {
                            reservations.push(
                                kernel.reserve_memory(RESERVATION_BATCH_SIZE * self.value_bytes)?,
                            );
                        }
                        kernel.count_work()?;
                    }
                }
            }
            Ok(values[&root_node].clone())
        })
    }
}

/// Reduces `operands` as a balanced tree, because operands of similar size create the fewest
/// intermediate nodes.
pub fn reduce_pairwise<T>(
    mut operands: Vec<T>,
    mut combine: impl FnMut(&T, &T) -> EngineResult<T>,
) -> EngineResult<Option<T>> {
    while operands.len() > 1 {
        let unpaired = (operands.len() % 2 == 1).then(|| operands.pop()).flatten();
        let pairs = operands.chunks(2).map(|pair| combine(&pair[0], &pair[1]));
        operands = pairs.chain(unpaired.map(Ok)).collect::<EngineResult<_>>()?;
    }
    Ok(operands.pop())
}
