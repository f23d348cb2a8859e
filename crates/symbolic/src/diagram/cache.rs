//! The computed table. Unlike `oxidd`'s cache, it starts small and grows on demand.

use stabcheck_engine::{Budget, Buffer, EngineResult};

use super::store::{NodeId, NodeMarks};

/// The operations whose results are cached.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    And = 1,
    IfThenElse,
    Exists,
    Image,
    ScheduleImage,
    Saturate,
    /// The operands and the results of this and the later operations are relations.
    Union,
    Parallel,
}

/// An operation and its operands. No key is all zeros.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CacheKey([u32; 3]);

impl CacheKey {
    #[inline(always)]
    pub fn new(operation: Operation, a: NodeId, b: NodeId, c: u32) -> Self {
        let to_tag_bits = |bits: u32| (bits & 3) << NodeId::SLOT_BITS;
        Self([a.0 | to_tag_bits(operation as u32), b.0 | to_tag_bits(operation as u32 >> 2), c])
    }

    /// Returns the discriminant of the operation.
    fn get_tag(self) -> u32 {
        (self.0[0] >> NodeId::SLOT_BITS & 3) | (self.0[1] >> NodeId::SLOT_BITS & 3) << 2
    }

    /// Whether the operation is on nodes, and they are all in `marks`.
    fn is_marked(self, marks: &NodeMarks) -> bool {
        let ([a, b, c], tag) = (self.0, self.get_tag());
        tag < Operation::Union as u32
            && marks.contains(NodeId(a))
            && marks.contains(NodeId(b))
            && (tag != Operation::IfThenElse as u32 || marks.contains(NodeId(c)))
    }
}

/// A direct-mapped cache: an insertion overwrites the entry at its index.
pub(super) struct ComputedTable {
    /// Each entry is a key followed by its result.
    entries: Buffer<[u32; 4]>,
    shift: u32,
}

impl ComputedTable {
    /// Creates a cache of `entry_count` entries, which must be a power of two.
    pub fn new(entry_count: usize, budget: &Budget) -> EngineResult<Self> {
        Ok(Self {
            entries: Buffer::zeroed(entry_count, budget)?,
            shift: u64::BITS - entry_count.ilog2(),
        })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    fn compute_index(&self, CacheKey([a, b, c]): CacheKey) -> usize {
        let operand_hash = (u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash =
            (operand_hash.rotate_left(32) ^ u64::from(c)).wrapping_mul(0xd6e8_feb8_6659_fd93);
        (hash >> self.shift) as usize
    }

    #[inline(always)]
    pub fn get(&self, key: CacheKey) -> Option<NodeId> {
        let [a, b, c, result] = self.entries[self.compute_index(key)];
        (CacheKey([a, b, c]) == key).then_some(NodeId(result))
    }

    #[inline(always)]
    pub fn insert(&mut self, key: CacheKey, result: NodeId) {
        let (index, CacheKey([a, b, c])) = (self.compute_index(key), key);
        self.entries[index] = [a, b, c, result.0];
    }

    /// Retains only the entries of operations on nodes, whose nodes are all in `marks`.
    pub fn retain_marked(&mut self, marks: &NodeMarks) {
        for entry in self.entries.iter_mut() {
            let [a, b, c, result] = *entry;
            if !(CacheKey([a, b, c]).is_marked(marks) && marks.contains(NodeId(result))) {
                *entry = [0; 4];
            }
        }
    }

    /// Quadruples the capacity, if `budget` allows it.
    pub fn grow_table(&mut self, budget: &Budget) {
        let Ok(larger) = Self::new(4 * self.len(), budget) else { return };
        for &[a, b, c, result] in std::mem::replace(self, larger).entries.iter() {
            if [a, b, c] != [0; 3] {
                self.insert(CacheKey([a, b, c]), NodeId(result));
            }
        }
    }
}
