//! The node store: `oxidd`'s unique table and garbage collector.
//!
//! Operations pass nodes without reference counting, which accounts for most of their speed.
//!
//! Invariant: a [`NodeId`] never leaves the `diagram` module, and is not used after a collection
//! unless it is reachable from a [`Bdd`] or was passed to [`StoreRef::collect_garbage`]. `oxidd`
//! starts a collection itself only at 95% occupancy, and [`NodeStore::capacity`] is lower.
//!
//! This module depends on private details of three crates, so the manifest pins their versions: the
//! layout of `Ref` (`oxidd-core`), the layout of `Edge` and the collection threshold
//! (`oxidd-manager-index`), and the normal form of complement edges (`oxidd-rules-bdd`).
#![allow(unsafe_code)]

use std::mem::transmute;

use oxidd::bcdd::{BCDDFunction, BCDDManagerRef};
use oxidd::util::Ref;
use oxidd::{BooleanFunction, Function, HasLevel, InnerNode, Manager as _, ManagerRef};
use oxidd_core::LevelView;
use stabcheck_engine::{Budget, EngineResult, check_address_space};

use super::Bdd;
use super::kernel::NODE_BYTES;

type Manager = <BCDDFunction as Function>::Manager<'static>;
type Edge = <Manager as oxidd::Manager>::Edge;

/// Sets the stack size of the worker thread that `oxidd` starts with every manager.
const STACK_VARIABLE: &str = "OXIDD_STACK_SIZE";
const DEFAULT_STACK_BYTES: usize = 1 << 30;

/// The bytes of one of `oxidd`'s slots.
const SLOT_BYTES: usize = 16;

/// The bounds on the slot count. The last quarter of the slots absorbs the nodes that are created
/// between two budget checks, and those that `oxidd` has not counted yet.
const MIN_SLOTS: usize = 1 << 20;
const MAX_SLOTS: usize = (1 << NodeId::SLOT_BITS) - 1;

/// Prevents `oxidd` from mapping a 1 GiB stack in each engine, for a worker thread that is
/// never used. Without this, fewer engines fit under `ulimit -v`.
///
/// # Safety
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn shrink_idle_stacks() {
    // SAFETY: the caller has the only thread.
    unsafe { std::env::set_var(STACK_VARIABLE, "262144") }
}

/// An edge: a slot index, with the top bit set for a complement edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(pub u32);

impl NodeId {
    pub const TRUE: NodeId = NodeId(0);
    pub const FALSE: NodeId = NodeId(1 << 31);

    /// The width of a slot index. Cache keys use the two bits above it.
    pub const SLOT_BITS: u32 = 29;

    pub fn is_constant(self) -> bool {
        self.to_regular() == NodeId::TRUE
    }

    pub fn to_regular(self) -> NodeId {
        NodeId(self.0 & !NodeId::FALSE.0)
    }

    /// Returns the slot index, without the bits above it.
    fn get_slot(self) -> usize {
        self.0 as usize & ((1 << Self::SLOT_BITS) - 1)
    }

    /// Complements `self` if `other` is a complement edge.
    pub fn complement_if(self, other: NodeId) -> NodeId {
        NodeId(self.0 ^ (other.0 & NodeId::FALSE.0))
    }

    fn from_edge(edge: Ref<'_, Edge>) -> NodeId {
        NodeId(edge.raw().raw())
    }

    fn to_edge<'a>(self) -> Ref<'a, Edge> {
        // SAFETY: in the pinned versions, `Ref` and `Edge` are `repr(transparent)` wrappers of the
        // `u32` that `Edge::raw` returns. By the module's invariant its slot is live.
        unsafe { transmute::<u32, Ref<'a, Edge>>(self.0) }
    }
}

impl std::ops::Not for NodeId {
    type Output = NodeId;

    fn not(self) -> NodeId {
        self.complement_if(NodeId::FALSE)
    }
}

/// A node with its level and children loaded. The level of a constant is `u32::MAX`.
#[derive(Clone, Copy)]
pub(super) struct NodeView {
    node: NodeId,
    pub level: u32,
    children: [NodeId; 2],
}

impl NodeView {
    /// Returns the negative and positive cofactors at `level`, which must not be below the node.
    #[inline(always)]
    pub fn get_cofactors(self, level: u32) -> [NodeId; 2] {
        if self.level == level { self.children } else { [self.node; 2] }
    }
}

/// The owner of the nodes.
pub(super) struct NodeStore {
    manager: BCDDManagerRef,
    /// The maximum number of stored nodes.
    pub capacity: usize,
}

impl NodeStore {
    /// Allocates slots for as many nodes as `budget` and the address space allow. The slots use no
    /// memory until they are written.
    pub fn new(level_count: u32, budget: &Budget) -> EngineResult<Self> {
        let stack_bytes = std::env::var(STACK_VARIABLE).ok().and_then(|size| size.parse().ok());
        let max_nodes =
            usize::try_from(budget.memory_limit() / NODE_BYTES as u64).unwrap_or(usize::MAX);
        let mut slot_count = (max_nodes / 3).saturating_mul(4).clamp(MIN_SLOTS, MAX_SLOTS);
        // `oxidd` aborts if it cannot allocate its slots, and panics if it cannot start its
        // threads. The factor leaves address space for its unique tables and for the cache.
        let get_required_bytes = |slot_count: usize| {
            slot_count
                .saturating_mul(4 * SLOT_BYTES)
                .saturating_add(stack_bytes.unwrap_or(DEFAULT_STACK_BYTES))
        };
        while let Err(stop) = check_address_space(get_required_bytes(slot_count), budget) {
            slot_count /= 2;
            if slot_count < MIN_SLOTS {
                return Err(stop);
            }
        }
        let manager = oxidd::bcdd::new_manager(slot_count, 1, 1);
        manager.with_manager_exclusive(|manager| manager.add_vars(level_count));
        let constants = manager
            .with_manager_shared(|manager| [BCDDFunction::t(manager), BCDDFunction::f(manager)]);
        let nodes = Self { manager, capacity: slot_count / 4 * 3 };
        let terminal_ids =
            nodes.with_store(|store| constants.map(|constant| store.get_node_id(&Bdd(constant))));
        assert_eq!(
            terminal_ids,
            [NodeId::TRUE, NodeId::FALSE],
            "`oxidd` numbers its edges differently"
        );
        Ok(nodes)
    }

    /// Runs `operation` under the manager's shared lock.
    pub fn with_store<T>(&self, operation: impl FnOnce(StoreRef<'_>) -> T) -> T {
        self.manager.with_manager_shared(|manager| {
            // SAFETY: this changes only the brand, a phantom lifetime that keeps the edges of
            // different managers apart. `get_node_id` checks that at run time instead.
            operation(StoreRef(unsafe { &*std::ptr::from_ref(manager).cast::<Manager>() }))
        })
    }
}

/// Access to the nodes.
#[derive(Clone, Copy)]
pub(super) struct StoreRef<'a>(&'a Manager);

impl StoreRef<'_> {
    pub fn get_node_id(self, bdd: &Bdd) -> NodeId {
        NodeId::from_edge(bdd.0.as_edge(self.0))
    }

    pub fn to_bdd(self, node: NodeId) -> Bdd {
        Bdd(BCDDFunction::from_edge_ref(self.0, node.to_edge()))
    }

    #[inline(always)]
    pub fn read_node(self, node: NodeId) -> NodeView {
        match self.0.get_node(node.to_edge()) {
            oxidd::Node::Inner(inner) => {
                let get_child = |index| NodeId::from_edge(inner.child(index)).complement_if(node);
                NodeView { node, level: inner.level(), children: [get_child(1), get_child(0)] }
            }
            oxidd::Node::Terminal(_) => NodeView { node, level: u32::MAX, children: [node; 2] },
        }
    }

    /// Returns the unique node at `level` with the cofactors `low` and `high`.
    #[inline(always)]
    pub fn make_node(self, level: u32, low: NodeId, high: NodeId) -> NodeId {
        if low == high {
            return low;
        }
        // The normal form has the high child first, and never complements it.
        let children = [
            self.0.clone_edge(high.to_regular().to_edge()),
            self.0.clone_edge(low.complement_if(high).to_edge()),
        ];
        let insertion = self.0.level(level).get_or_insert(InnerNode::new(level, children));
        let edge = insertion.expect("a budget check stops the operation before the store is full");
        let node = NodeId::from_edge(edge.borrowed());
        self.0.drop_edge(edge);
        node.complement_if(high)
    }

    /// Returns the node count, including garbage.
    pub fn len(self) -> usize {
        self.0.num_inner_nodes()
    }

    /// Frees every node that is reachable from neither a [`Bdd`] nor `pinned`, and returns the
    /// others.
    pub fn collect_garbage(self, pinned: &[NodeId]) -> NodeMarks {
        let _roots: Vec<_> = pinned.iter().map(|&node| self.to_bdd(node)).collect();
        self.0.gc();
        let mut marks = NodeMarks(Vec::new());
        marks.insert(NodeId::TRUE);
        for level in self.0.levels() {
            level.iter().for_each(|edge| marks.insert(NodeId::from_edge(edge)));
        }
        marks
    }
}

/// A set of nodes, with one bit for each slot.
pub(super) struct NodeMarks(Vec<u64>);

impl NodeMarks {
    fn insert(&mut self, node: NodeId) {
        let index = node.get_slot() / 64;
        self.0.resize(self.0.len().max(index + 1), 0);
        self.0[index] |= 1 << (node.get_slot() % 64);
    }

    #[inline(always)]
    pub fn contains(&self, node: NodeId) -> bool {
        self.0.get(node.get_slot() / 64).is_some_and(|word| word >> (node.get_slot() % 64) & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fails if an upgrade of `oxidd` changes the edge layout or the normal form.
    #[test]
    fn nodes_equal_those_of_oxidd_for_all_functions_of_two_variables() -> EngineResult<()> {
        let nodes = NodeStore::new(2, &Budget::default())?;
        let (constants, variables) = nodes.manager.with_manager_shared(|manager| {
            let variables = [0, 1].map(|index| BCDDFunction::var(manager, index).unwrap());
            ([BCDDFunction::f(manager), BCDDFunction::t(manager)], variables)
        });
        for truth_table in 0..16_usize {
            let bits = [0, 1, 2, 3].map(|row| truth_table >> row & 1);
            let [low, high] = [0, 2].map(|row| {
                variables[1].ite(&constants[bits[row + 1]], &constants[bits[row]]).unwrap()
            });
            let expected = Bdd(variables[0].ite(&high, &low).unwrap());
            nodes.with_store(|store| {
                let leaves = bits.map(|bit| [NodeId::FALSE, NodeId::TRUE][bit]);
                let children = [0, 2].map(|row| store.make_node(1, leaves[row], leaves[row + 1]));
                let actual = store.make_node(0, children[0], children[1]);
                assert!(store.to_bdd(actual) == expected, "truth table {truth_table:04b}");
                assert_eq!(
                    store.read_node(store.get_node_id(&expected)).get_cofactors(0),
                    children
                );
            });
        }
        Ok(())
    }
}
