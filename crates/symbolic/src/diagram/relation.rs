//! Transition relations as identity-reduced decision diagrams, which omit unchanged levels.
//!
//! An image under a local action therefore visits only that action's levels, and needs neither
//! next-state variables nor a renaming.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use stabcheck_engine::Direction;

use super::kernel::{Kernel, KernelResult};
use super::store::NodeId;

/// A set of pairs of a source state and a target state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Relation(pub(super) u32);

impl Relation {
    pub const EMPTY: Self = Self(0);
    pub const IDENTITY: Self = Self(1);

    /// The flag of an inverse relation, which shares the nodes of the original.
    const INVERSE_BIT: u32 = 1 << 31;

    /// Returns the relation for images in `direction`. `self` must be that for forward images.
    #[inline(always)]
    pub fn to_direction(self, direction: Direction) -> Self {
        let is_inverted = direction == Direction::Backward && self > Self::IDENTITY;
        if is_inverted { Self(self.0 | Self::INVERSE_BIT) } else { self }
    }
}

/// A disjunctively partitioned relation: a linked list of relations, sorted by top level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Schedule(pub(super) u32);

impl Schedule {
    pub(super) const EMPTY: Self = Self(0);
}

/// The child relations of a node, indexed by the target bit and then the source bit.
pub(super) type RelationChildren = [[Relation; 2]; 2];

/// Returns the children of `relation` at a level that it does not change.
#[inline(always)]
fn make_identity_children(relation: Relation) -> RelationChildren {
    [[relation, Relation::EMPTY], [Relation::EMPTY, relation]]
}

/// The top node of a relation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RelationNode {
    level: u32,
    children: RelationChildren,
}

/// A relation with its top level and children loaded.
#[derive(Clone, Copy)]
pub(super) struct RelationView {
    relation: Relation,
    pub level: u32,
    children: RelationChildren,
}

impl RelationView {
    /// Returns the children at `level`, which must not be below the top level.
    #[inline(always)]
    pub fn get_children(self, level: u32) -> RelationChildren {
        if self.level == level { self.children } else { make_identity_children(self.relation) }
    }
}

/// The head of a schedule.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ScheduleEntry {
    pub level: u32,
    pub relation: Relation,
    pub tail: Schedule,
}

/// A schedule, divided by the value of one level before and after a step.
#[derive(Clone, Copy)]
pub(super) struct ScheduleSplit {
    /// For each value, the steps of the lower levels that keep it.
    pub lower: [Schedule; 2],
    /// For each value, the steps of the lower levels that change it.
    pub crossing: [Schedule; 2],
}

/// The maximum of [`RelationStore::estimate_bytes`], at which ids still fit in cache keys.
pub(super) const MAX_RELATION_BYTES: u64 = (ITEM_BYTES as u64) << (NodeId::SLOT_BITS - 1);

/// An upper bound on the bytes for one relation node or schedule entry, including the tables used
/// in conversion.
const ITEM_BYTES: usize = 128;

/// An interner whose ids are insertion indices.
type Interner<T> = IndexSet<T, FxBuildHasher>;

/// Returns the id of `item`, which is inserted if it is new.
fn intern_item<T: Eq + std::hash::Hash>(interner: &mut Interner<T>, item: T) -> u32 {
    let id = interner.insert_full(item).0;
    assert!(id < 1 << NodeId::SLOT_BITS, "a budget check limits the item count");
    id as u32
}

/// All relations and schedules, hash-consed so that equal ones share cached images.
pub(super) struct RelationStore {
    relation_nodes: Interner<RelationNode>,
    schedule_entries: Interner<ScheduleEntry>,
    /// The split of each schedule at its top level, once it has been needed.
    splits: Vec<Option<ScheduleSplit>>,
}

impl Default for RelationStore {
    fn default() -> Self {
        let level = u32::MAX;
        let make_terminal =
            |relation| RelationNode { level, children: make_identity_children(relation) };
        let end_entry = ScheduleEntry { level, relation: Relation::EMPTY, tail: Schedule::EMPTY };
        Self {
            relation_nodes: Interner::from_iter(
                [Relation::EMPTY, Relation::IDENTITY].map(make_terminal),
            ),
            schedule_entries: Interner::from_iter([end_entry]),
            splits: Vec::new(),
        }
    }
}

impl RelationStore {
    #[inline(always)]
    pub fn read_relation(&self, relation: Relation) -> RelationView {
        let RelationNode { level, mut children } =
            self.relation_nodes[(relation.0 & !Relation::INVERSE_BIT) as usize];
        if relation.0 & Relation::INVERSE_BIT != 0 {
            let invert = |source: usize, target: usize| {
                children[source][target].to_direction(Direction::Backward)
            };
            children = [[invert(0, 0), invert(1, 0)], [invert(0, 1), invert(1, 1)]];
        }
        RelationView { relation, level, children }
    }

    /// Returns the unique relation with `children` at `level`.
    pub fn make_relation(&mut self, level: u32, children: RelationChildren) -> Relation {
        if children == make_identity_children(children[0][0]) {
            return children[0][0];
        }
        Relation(intern_item(&mut self.relation_nodes, RelationNode { level, children }))
    }

    #[inline(always)]
    pub fn get_schedule_entry(&self, schedule: Schedule) -> ScheduleEntry {
        self.schedule_entries[schedule.0 as usize]
    }

    /// An upper bound on their size in bytes.
    pub fn estimate_bytes(&self) -> usize {
        ITEM_BYTES * (self.relation_nodes.len() + self.schedule_entries.len())
    }

    /// Returns the split of `schedule` at `level`, which must not be below its top level.
    #[inline(always)]
    pub fn split_schedule(&mut self, schedule: Schedule, level: u32) -> ScheduleSplit {
        if level < self.get_schedule_entry(schedule).level {
            return ScheduleSplit { lower: [schedule; 2], crossing: [Schedule::EMPTY; 2] };
        }
        match self.splits.get(schedule.0 as usize) {
            Some(&Some(split)) => split,
            _ => self.compute_split(schedule, level),
        }
    }

    fn compute_split(&mut self, schedule: Schedule, level: u32) -> ScheduleSplit {
        let (mut top_nodes, mut tail) = (Vec::new(), schedule);
        while let entry = self.get_schedule_entry(tail)
            && entry.level == level
        {
            top_nodes.push(self.read_relation(entry.relation));
            tail = entry.tail;
        }
        let collect_children = |target: usize, source: usize| -> Vec<_> {
            top_nodes.iter().map(|node| node.children[target][source]).collect()
        };
        let lower = [0, 1].map(|value| {
            let mut relations = collect_children(value, value);
            relations.retain(|&relation| relation != Relation::IDENTITY);
            self.extend_schedule(tail, relations)
        });
        let crossing = [0, 1].map(|value| self.build_schedule(collect_children(1 - value, value)));
        let split = ScheduleSplit { lower, crossing };
        self.splits.resize(self.schedule_entries.len(), None);
        self.splits[schedule.0 as usize] = Some(split);
        split
    }

    pub fn build_schedule(&mut self, relations: Vec<Relation>) -> Schedule {
        self.extend_schedule(Schedule::EMPTY, relations)
    }

    /// Returns the union of `schedule` and `relations`.
    fn extend_schedule(
        &mut self,
        mut schedule: Schedule,
        mut relations: Vec<Relation>,
    ) -> Schedule {
        relations.retain(|&relation| relation != Relation::EMPTY);
        let get_level = |&relation: &Relation| self.read_relation(relation).level;
        let last_level = relations.iter().map(get_level).max();
        while let entry = self.get_schedule_entry(schedule)
            && schedule != Schedule::EMPTY
            && Some(entry.level) <= last_level
        {
            relations.push(entry.relation);
            schedule = entry.tail;
        }
        relations.sort_unstable_by_key(|relation| (get_level(relation), *relation));
        relations.dedup();
        relations.into_iter().rfold(schedule, |tail, relation| {
            let level = self.read_relation(relation).level;
            Schedule(intern_item(
                &mut self.schedule_entries,
                ScheduleEntry { level, relation, tail },
            ))
        })
    }
}

/// The cache of one conversion, keyed by the node and the number of remaining written levels.
pub(super) type ConversionCache = FxHashMap<(NodeId, usize), Relation>;

impl Kernel<'_> {
    /// Converts `node` to a relation. `written_levels` lists the levels that it changes, ascending.
    /// The next-state variable of each is the level directly below it.
    pub fn build_relation(
        &mut self,
        node: NodeId,
        written_levels: &[u32],
        cache: &mut ConversionCache,
    ) -> KernelResult<Relation> {
        if node == NodeId::FALSE {
            return Ok(Relation::EMPTY);
        } else if node == NodeId::TRUE && written_levels.is_empty() {
            return Ok(Relation::IDENTITY);
        } else if let Some(&cached) = cache.get(&(node, written_levels.len())) {
            return Ok(cached);
        }
        let root = self.store.read_node(node);
        let is_written =
            written_levels.first().is_some_and(|&first_level| first_level <= root.level);
        let (level, lower_written_levels) = if is_written {
            (written_levels[0], &written_levels[1..])
        } else {
            (root.level, written_levels)
        };
        let mut children = make_identity_children(Relation::EMPTY);
        for (current_bit, child) in root.get_cofactors(level).into_iter().enumerate() {
            for (next_bit, child) in
                self.store.read_node(child).get_cofactors(level + 1).into_iter().enumerate()
            {
                if is_written || current_bit == next_bit {
                    children[next_bit][current_bit] =
                        self.build_relation(child, lower_written_levels, cache)?;
                }
            }
        }
        let relation = self.workspace.relations.make_relation(level, children);
        cache.insert((node, written_levels.len()), relation);
        self.count_work().map(|()| relation)
    }
}
