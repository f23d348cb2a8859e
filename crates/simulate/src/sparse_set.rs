//! A sparse set of ids (Briggs and Torczon, 1993), with constant-time insertion, removal and
//! random selection.

use fastrand::Rng;
use stabcheck_model::ActionId;

use crate::circuit::CellId;

/// An id that is an index into an array.
pub trait DenseId: Copy {
    fn index(self) -> usize;
}

impl DenseId for CellId {
    #[inline]
    fn index(self) -> usize {
        self.index()
    }
}

impl DenseId for ActionId {
    #[inline]
    fn index(self) -> usize {
        self.index()
    }
}

pub struct SparseSet<Id = CellId> {
    members: Vec<Id>,
    /// Indexed by id: the index in `members`. The entries of non-members are unspecified.
    indices: Vec<u32>,
}

impl<Id: DenseId> SparseSet<Id> {
    /// Creates the empty set of ids below `id_count`.
    pub fn new(id_count: usize) -> Self {
        Self { members: Vec::new(), indices: vec![0; id_count] }
    }

    pub fn members(&self) -> &[Id] {
        &self.members
    }

    /// Adds `id`, which must not be a member.
    #[inline]
    pub fn insert(&mut self, id: Id) {
        self.indices[id.index()] = self.members.len() as u32;
        self.members.push(id);
    }

    /// Removes `id`, which must be a member.
    #[inline]
    pub fn remove(&mut self, id: Id) {
        let index = self.indices[id.index()];
        self.members.swap_remove(index as usize);
        if let Some(moved) = self.members.get(index as usize) {
            self.indices[moved.index()] = index;
        }
    }

    #[inline]
    pub fn choose_member(&self, rng: &mut Rng) -> Option<Id> {
        (!self.members.is_empty()).then(|| self.members[draw_index(self.members.len(), rng)])
    }
}

/// Returns a uniform index below `count`. Unlike `Rng::usize`, it is platform-independent.
#[inline]
pub fn draw_index(count: usize, rng: &mut Rng) -> usize {
    rng.u32(..count as u32) as usize
}
