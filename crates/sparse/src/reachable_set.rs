//! The states of an exhausted search, which answer later queries from the same start states.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::table::{EvaluationScratch, StateFilter};
use stabcheck_explicit::{PackedLayout, Tiling, VisitedSet, parallel};
use stabcheck_model::Expr;
use stabcheck_results::StateSpaceStats;

use crate::UnreachableDisjuncts;

/// This host's part of the states that are reachable from some start states.
#[derive(Clone)]
pub struct ReachableSet {
    pub shards: Arc<[VisitedSet]>,
    /// The tiling that assigns each state to its host.
    pub host_partition: Tiling,
    /// The statistics of the search on all hosts.
    pub stats: StateSpaceStats,
    /// What is known to be false in the states of all hosts.
    pub unreachable: Rc<RefCell<UnreachableDisjuncts>>,
}

impl ReachableSet {
    /// Returns whether one of the states satisfies `predicate`.
    pub fn has_match(
        &self,
        layout: &PackedLayout,
        predicate: &Expr,
        budget: &Budget,
    ) -> EngineResult<bool> {
        if predicate.is_false() {
            return Ok(false);
        }
        let (filter, has_match) = (StateFilter::new(layout, predicate), AtomicBool::new(false));
        let chunks = self.shards.iter().flat_map(VisitedSet::iter_tile_chunks).collect::<Vec<_>>();
        let first_shard = &self.shards[0];
        // Several chunks at a time keep a small set on the calling thread.
        parallel::map_workers(chunks.chunks(8), budget, |tasks| {
            let (mut filter, mut scratch) = (filter.clone(), EvaluationScratch::default());
            let mut states = Vec::new();
            for tiles in tasks.flatten().take_while(|_| !has_match.load(Relaxed)) {
                first_shard.expand_tiles(tiles, &mut states);
                let mut batches = states.chunks(layout.get_batch_size() * layout.word_count());
                if batches.any(|batch| !filter.find_matching_rows(batch, &mut scratch).is_empty()) {
                    has_match.store(true, Relaxed);
                }
            }
            Ok(())
        })?;
        Ok(has_match.into_inner())
    }
}
