//! Numbers the states of a finished search, reusing the visited set.

use std::sync::Arc;

use stabcheck_engine::{Budget, Buffer, EngineResult};

use super::buckets::{STAGE_DISTANCE, TableView};
use super::tiling::get_shard_index;
use super::{ProbeBuffers, VisitedSet};
use crate::simd::{self, prefetch};
use crate::{BudgetedVec, parallel, unroll_words};

/// The index of a state that is not in the set.
const NO_INDEX: u32 = u32::MAX;

/// Maps a state to its index. The states are numbered shard by shard and tile by tile. That is close
/// to their order of discovery, so the endpoints of most edges are close in memory.
pub struct StateIndex {
    shards: Arc<[VisitedSet]>,
    /// For each shard, the index of the first state of each tile.
    first_indices: Vec<Buffer<u32>>,
}

impl StateIndex {
    /// Indexes the states of `shards`, which [`super::Tiling::partition_states`] must have
    /// partitioned. Also returns the states, by index.
    pub(crate) fn new(
        shards: Arc<[VisitedSet]>,
        budget: &Budget,
    ) -> EngineResult<(Self, BudgetedVec<u64>)> {
        let words = shards[0].tiling.word_count();
        let state_count = shards.iter().map(VisitedSet::state_count).sum::<u64>();
        if state_count >= u64::from(NO_INDEX) - 1 {
            return Err(crate::graph::make_node_limit_error());
        }
        let mut states = BudgetedVec::zeroed(state_count as usize * words, budget)?;
        let first_indices = shards.iter().map(|shard| Buffer::zeroed(shard.tile_count(), budget));
        let mut first_indices = first_indices.collect::<EngineResult<Vec<Buffer<u32>>>>()?;
        let (mut remaining_states, mut next_index) = (&mut *states, 0);
        let tasks = shards.iter().zip(&mut first_indices).map(move |(shard, first_indices)| {
            let (first_index, count) = (next_index, shard.state_count as usize);
            next_index += count as u32;
            let states = remaining_states.split_off_mut(..count * words);
            (shard, first_index, first_indices, states.expect("`states` is sized by the shards"))
        });
        parallel::run_tasks(tasks, budget, |(shard, mut next_index, first_indices, states)| {
            shard.tiling.expand_tiles(&shard.tiles, states);
            for (first, tile) in first_indices.iter_mut().zip(shard.tiles.chunks_exact(words + 1)) {
                *first = next_index;
                next_index += tile[words].count_ones();
            }
        })?;
        Ok((Self { shards, first_indices }, states))
    }

    /// Returns the index of each of `states`, or `u32::MAX` for a state that is not in the set.
    pub fn find_indices(&self, states: &[u64]) -> Vec<u32> {
        let (tiling, mut probes) = (&self.shards[0].tiling, ProbeBuffers::default());
        let (words, shards) = (tiling.word_count(), self.shards.iter().zip(&self.first_indices));
        let views: Vec<_> = shards.map(|(shard, indices)| (shard.as_view(), &**indices)).collect();
        let mut indices = vec![NO_INDEX; states.len() / words];
        probes.prepare_batch(tiling, states);
        simd::dispatch(
            tiling.layout.arch(),
            #[inline(always)]
            || {
                unroll_words!(
                    words,
                    look_up_states(
                        &views,
                        &tiling.key_mask[..words],
                        states,
                        &probes,
                        &mut indices
                    )
                )
            },
        );
        indices
    }
}

#[inline(always)]
fn look_up_states(
    shards: &[(TableView, &[u32])],
    key_mask: &[u64],
    states: &[u64],
    ProbeBuffers { hashes, members }: &ProbeBuffers,
    indices: &mut [u32],
) {
    let (words, get_shard) = (key_mask.len(), |hash| &shards[get_shard_index(hash, shards.len())]);
    hashes[..2 * STAGE_DISTANCE].iter().for_each(|&hash| get_shard(hash).0.prefetch_bucket(hash));
    for (row, (state, index)) in states.chunks_exact(words).zip(indices).enumerate() {
        let (hash, near_hash) = (hashes[row], hashes[row + STAGE_DISTANCE]);
        let far_hash = hashes[row + 2 * STAGE_DISTANCE];
        get_shard(far_hash).0.prefetch_bucket(far_hash);
        let (view, first_indices) = get_shard(near_hash);
        prefetch(first_indices, view.prefetch_tile(near_hash, words));
        let (view, first_indices) = get_shard(hash);
        if let Some(tile_index) = view.find_tile(hash, state, key_mask)
            && let tile_members = view.tiles[tile_index * (words + 1) + words]
            && tile_members & members[row] != 0
        {
            *index = first_indices[tile_index] + (tile_members & (members[row] - 1)).count_ones();
        }
    }
}
