//! Interns tile-sized masks.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use stabcheck_engine::{EngineResult, Reservation};

use crate::bits::{Bits512, tile};
use crate::executor::Executor;

/// The id of a nonempty mask in a [`MaskInterner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MaskId(u32);

impl MaskId {
    /// The mask of the used bits of a tile.
    pub const FULL: Self = Self(0);
}

/// The number of masks in one allocation: small enough that the allocator reuses its pages.
const MASKS_PER_CHUNK: usize = 32;

pub struct MaskInterner {
    lines_per_mask: usize,
    chunks: Vec<(Vec<Bits512>, Reservation)>,
    ids: HashTable<(u64, MaskId)>,
}

impl MaskInterner {
    pub fn new(executor: &Executor) -> EngineResult<Self> {
        let lines_per_mask = executor.layout.lines_per_tile;
        let mut masks = Self { lines_per_mask, chunks: Vec::new(), ids: HashTable::new() };
        let mut full = tile::EMPTY_TILE;
        tile::insert_range(&mut full, 0..executor.layout.bits_per_tile);
        masks.intern_mask(executor, &full[..lines_per_mask])?;
        Ok(masks)
    }

    /// Returns the id of `mask`, or `None` if it is empty.
    #[inline(always)]
    pub fn intern_mask(
        &mut self,
        executor: &Executor,
        mask: &[Bits512],
    ) -> EngineResult<Option<MaskId>> {
        if tile::is_empty(mask) {
            return Ok(None);
        }
        let mut folded = Bits512::EMPTY;
        for &line in mask {
            folded = folded.mix_hash(line);
            tile::prevent_loop_vectorization();
        }
        let hash = FxBuildHasher.hash_one(folded);
        let is_match =
            |&(other, id): &(u64, MaskId)| other == hash && !tile::is_different(&self[id], mask);
        if let Some(&(_, id)) = self.ids.find(hash, is_match) {
            return Ok(Some(id));
        }
        if self.ids.len().is_multiple_of(MASKS_PER_CHUNK) {
            // One extra line for each mask accounts for its hash table entry.
            let reservation = executor
                .pool
                .reserve_items::<Bits512>(MASKS_PER_CHUNK * (self.lines_per_mask + 1))?;
            self.chunks
                .push((Vec::with_capacity(MASKS_PER_CHUNK * self.lines_per_mask), reservation));
        }
        self.chunks[self.ids.len() / MASKS_PER_CHUNK].0.extend_from_slice(mask);
        let id = MaskId(self.ids.len() as u32);
        self.ids.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        Ok(Some(id))
    }

    pub fn count_bytes(&self) -> usize {
        self.ids.len() * self.lines_per_mask * size_of::<Bits512>()
    }
}

impl std::ops::Index<MaskId> for MaskInterner {
    type Output = [Bits512];

    #[inline(always)]
    fn index(&self, id: MaskId) -> &[Bits512] {
        let id = id.0 as usize;
        &self.chunks[id / MASKS_PER_CHUNK].0[id % MASKS_PER_CHUNK * self.lines_per_mask..]
            [..self.lines_per_mask]
    }
}
