//! Sets of node indices. A small set is a sorted list, so that a level of a deep graph costs time
//! proportional to its size.

use itertools::Either;
use stabcheck_engine::{Budget, Buffer, EngineResult};

use crate::packed::iter_ones;
use crate::parallel;

/// The size of the part of a bit set that a thread takes at once.
pub const WORDS_PER_TASK: usize = 256;
pub const NODES_PER_TASK: usize = 64 * WORDS_PER_TASK;

/// One bit for each node, in budgeted memory.
///
/// This is not a `bitvec::BitSlice`, which adds a length check to each access to a borrowed buffer
/// and an indirect call for each member that it iterates over. The fixpoints do these for each
/// edge or node.
pub struct NodeBitSet(pub Buffer<u64>);

impl NodeBitSet {
    pub fn empty(node_count: usize, budget: &Budget) -> EngineResult<Self> {
        Buffer::zeroed(node_count.div_ceil(64), budget).map(Self)
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.0[node as usize / 64] >> (node % 64) & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, node: u32) {
        self.0[node as usize / 64] |= 1 << (node % 64);
    }

    /// Removes `node`, and returns whether it was a member.
    #[inline]
    pub fn remove(&mut self, node: u32) -> bool {
        let (word, bit) = (&mut self.0[node as usize / 64], 1 << (node % 64));
        let was_member = *word & bit != 0;
        *word &= !bit;
        was_member
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let words = self.0.iter().enumerate();
        words.flat_map(|(word_index, &word)| {
            iter_ones(word).map(move |bit| (64 * word_index + bit) as u32)
        })
    }

    pub fn count_members(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    pub fn iter_chunks(&self) -> impl Iterator<Item = NodeChunk<'_>> + Send {
        let chunks = self.0.chunks(WORDS_PER_TASK).enumerate();
        chunks.map(|(index, words)| NodeChunk { first_word_index: index * WORDS_PER_TASK, words })
    }

    /// Calls `visit` with each member, on all threads.
    pub fn visit_in_parallel(
        &self,
        budget: &Budget,
        visit: impl Fn(u32) + Sync,
    ) -> EngineResult<()> {
        parallel::run_tasks(self.iter_chunks(), budget, |chunk| chunk.visit_nodes(&visit))
    }

    /// Removes the members that do not satisfy `predicate`, on all threads.
    pub fn retain_in_parallel(
        &mut self,
        budget: &Budget,
        predicate: impl Fn(u32) -> bool + Sync,
    ) -> EngineResult<()> {
        parallel::run_tasks(
            self.0.chunks_mut(WORDS_PER_TASK).enumerate(),
            budget,
            |(index, words)| {
                for (word_index, word) in (index * WORDS_PER_TASK..).zip(words) {
                    let get_bit = |bit| u64::from(predicate((64 * word_index + bit) as u32)) << bit;
                    *word = iter_ones(*word).fold(0, |kept, bit| kept | get_bit(bit));
                }
            },
        )
    }
}

/// Consecutive words of a [`NodeBitSet`].
pub struct NodeChunk<'a> {
    first_word_index: usize,
    words: &'a [u64],
}

impl NodeChunk<'_> {
    /// Yields each word that has a member, with its index in the whole set.
    #[inline(always)]
    pub fn iter_words(&self) -> impl Iterator<Item = (usize, u64)> {
        (self.first_word_index..).zip(self.words.iter().copied()).filter(|&(_, word)| word != 0)
    }

    #[inline(always)]
    pub fn visit_nodes(&self, mut visit: impl FnMut(u32)) {
        for (word_index, word) in self.iter_words() {
            for bit in iter_ones(word) {
                visit((64 * word_index + bit) as u32);
            }
        }
    }
}

/// The representation of a `StateSet` in an explicit graph.
pub enum NodeSet {
    /// Ascending, without duplicates.
    Sorted(Vec<u32>),
    Dense(NodeBitSet),
}

impl NodeSet {
    /// Creates the set of `members`, which may be in any order, in a graph of `node_count` nodes.
    pub fn from_nodes(members: &[u32], node_count: usize, budget: &Budget) -> EngineResult<Self> {
        if members.len() <= node_count / 256 + 1 {
            let mut members = members.to_vec();
            members.sort_unstable();
            members.dedup();
            return Ok(Self::Sorted(members));
        }
        let mut bits = NodeBitSet::empty(node_count, budget)?;
        members.iter().for_each(|&node| bits.insert(node));
        Ok(Self::Dense(bits))
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        match self {
            Self::Sorted(members) => members.binary_search(&node).is_ok(),
            Self::Dense(bits) => bits.contains(node),
        }
    }

    /// Returns the word at `word_index` of the set as a bit set.
    #[inline]
    pub fn get_word(&self, word_index: usize) -> u64 {
        match self {
            Self::Sorted(members) => {
                let first = members.partition_point(|&node| node as usize / 64 < word_index);
                let members =
                    members[first..].iter().take_while(|&&node| node as usize / 64 == word_index);
                members.fold(0, |word, node| word | 1 << (node % 64))
            }
            Self::Dense(bits) => bits.0[word_index],
        }
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        match self {
            Self::Sorted(members) => Either::Left(members.iter().copied()),
            Self::Dense(bits) => Either::Right(bits.iter()),
        }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Sorted(members) => members.len() as u64,
            Self::Dense(bits) => bits.count_members(),
        }
    }

    /// Copies the set to a bit set for `node_count` nodes.
    pub fn to_bits(&self, node_count: usize, budget: &Budget) -> EngineResult<NodeBitSet> {
        let mut copy = NodeBitSet::empty(node_count, budget)?;
        match self {
            Self::Sorted(members) => members.iter().for_each(|&node| copy.insert(node)),
            Self::Dense(bits) => copy.0.copy_from_slice(&bits.0),
        }
        Ok(copy)
    }

    /// Applies `op` bitwise to `self` and `other`. `op(0, 0)` must be 0.
    pub fn combine_bitwise(
        &self,
        other: &Self,
        op: impl Fn(u64, u64) -> u64,
        node_count: usize,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let filter_members = |members: &[u32]| {
            let is_kept =
                |&node: &u32| op(self.contains(node).into(), other.contains(node).into()) & 1 != 0;
            Ok(Self::Sorted(members.iter().copied().filter(is_kept).collect()))
        };
        let copy;
        let right = match (self, other) {
            (Self::Sorted(members), _) if op(0, 1) & 1 == 0 => return filter_members(members),
            (_, Self::Sorted(members)) if op(1, 0) & 1 == 0 => return filter_members(members),
            (_, Self::Dense(bits)) => bits,
            (_, Self::Sorted(_)) => {
                copy = other.to_bits(node_count, budget)?;
                &copy
            }
        };
        let mut result = self.to_bits(node_count, budget)?;
        result.0.iter_mut().zip(&*right.0).for_each(|(a, &b)| *a = op(*a, b));
        Ok(Self::Dense(result))
    }
}
