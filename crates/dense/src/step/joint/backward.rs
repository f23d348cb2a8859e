//! Computes the states of a tile that have a joint step into a set.

use rustc_hash::FxHashMap;
use stabcheck_engine::EngineResult;

use super::{AddressOffset, JointStep, PartialStep, ProcessStage, ShiftMode};
use crate::bits::{Bits512, PaddedLine, TileBuffer, TileSource, Worklist};
use crate::layout::TileAddress;
use crate::step::PullStep;

/// The number of recursive calls between two checks of the budget.
const CALLS_PER_BUDGET_CHECK: u32 = 1 << 12;

/// The maximum number of cached results for one tile on one thread.
const MAX_CACHE_ENTRIES: usize = 1 << 12;

#[derive(Default)]
pub struct JointScratch {
    /// The stages that can or must move in the current tile. Those from `first_independent` on are
    /// independent.
    active_stages: Vec<usize>,
    first_independent: usize,
    /// Caches the result of the independent stages for each partial step.
    cache: FxHashMap<PartialStep, Bits512>,
    call_count: u32,
}

/// The search from one tile.
struct BackwardSearch<'a, S> {
    joint: &'a JointStep<'a>,
    scratch: &'a mut JointScratch,
    address: TileAddress,
    source: &'a S,
}

impl<S: TileSource> BackwardSearch<'_, S> {
    /// Returns the states from which the active stages from `depth` on can complete `partial` to a
    /// step into `source`. The result is exact only within `care_set`.
    #[inline(always)]
    fn find_completions(
        &mut self,
        depth: usize,
        partial: PartialStep,
        care_set: Bits512,
    ) -> EngineResult<Bits512> {
        if depth != self.scratch.first_independent {
            return self.find_completions_uncached(depth, partial, care_set);
        }
        // No later stage reads the old inner digits, so the deferred shift is applied here.
        let unshifted =
            PartialStep { offset: AddressOffset { bits: 0, ..partial.offset }, ..partial };
        let found = match self.scratch.cache.get(&unshifted) {
            Some(&found) => found,
            None => {
                let found = self.find_completions_uncached(depth, unshifted, self.joint.full)?;
                if self.scratch.cache.len() < MAX_CACHE_ENTRIES {
                    self.scratch.cache.insert(unshifted, found);
                }
                found
            }
        };
        Ok(PaddedLine::new(found).load_shifted(partial.offset.bits))
    }

    #[inline(always)]
    fn find_completions_uncached(
        &mut self,
        depth: usize,
        partial: PartialStep,
        care_set: Bits512,
    ) -> EngineResult<Bits512> {
        let joint = self.joint;
        let mut found = [Bits512::EMPTY];
        if let Some(&stage) = self.scratch.active_stages.get(depth) {
            self.expand_stage(&joint.stages[stage], depth, &partial, &care_set, &mut found[0])?;
        } else if partial.satisfied_sets == joint.required {
            let target_tile = self.address.tile.wrapping_add_signed(partial.offset.tiles as isize);
            self.source.read_tile(target_tile, &mut found);
        }
        Ok(found[0])
    }

    /// Writes to `found` the states in which `stage`, at `depth`, begins such a completion.
    #[inline(never)]
    fn expand_stage(
        &mut self,
        stage: &ProcessStage,
        depth: usize,
        &partial: &PartialStep,
        care_set: &Bits512,
        found: &mut Bits512,
    ) -> EngineResult<()> {
        let executor = self.joint.executor;
        self.scratch.call_count = self.scratch.call_count.wrapping_add(1);
        if self.scratch.call_count.is_multiple_of(CALLS_PER_BUDGET_CHECK) {
            executor.budget.check()?;
        }
        executor.run_vectorized(
            #[inline(always)]
            || {
                // Terms with the same partial step share one result, which must then be exact for
                // every state.
                let is_shared = stage.shift_mode != ShiftMode::Deferred;
                let (mut last, mut successor_result) = (None, PaddedLine::new(Bits512::EMPTY));
                let mut undecided = *care_set;
                let may_stay = stage.get_idle_mask(self.address, partial) & undecided;
                if !may_stay.is_empty() {
                    let next = stage.apply_idle(partial);
                    let next_care_set = if stage.shift_mode == ShiftMode::Immediate {
                        self.joint.full
                    } else {
                        undecided
                    };
                    let answer = self.find_completions(depth + 1, next, next_care_set)?;
                    (last, successor_result) = (Some(next), PaddedLine::new(answer));
                    undecided = undecided & !(may_stay & answer);
                }
                for &(satisfied_sets, terms) in stage.get_allowed_moves(partial) {
                    for term in terms.get_case(self.address) {
                        let mask = term.mask & undecided;
                        if mask.is_empty() {
                            continue;
                        }
                        let (next, shift) = stage.apply_term(partial, satisfied_sets, term);
                        if !is_shared || last != Some(next) {
                            let next_care_set = match stage.shift_mode {
                                ShiftMode::Immediate => self.joint.full,
                                ShiftMode::Independent => undecided,
                                ShiftMode::Deferred => mask,
                            };
                            successor_result = PaddedLine::new(self.find_completions(
                                depth + 1,
                                next,
                                next_care_set,
                            )?);
                            last = Some(next);
                        }
                        undecided = undecided & !(mask & successor_result.load_shifted(shift));
                    }
                }
                *found = *care_set & !undecided;
                Ok(())
            },
        )
    }
}

/// Computes pre-images only. Predecessors cannot be enumerated, because the old state determines
/// which processes move.
impl PullStep for JointStep<'_> {
    type Scratch = JointScratch;

    const TRACKS_DEPENDENTS: bool = false;

    fn create_scratch(&self) -> JointScratch {
        JointScratch::default()
    }

    #[inline(always)]
    fn remove_with_remote_neighbour(
        &self,
        scratch: &mut JointScratch,
        address: TileAddress,
        source: &impl TileSource,
        candidates: &mut TileBuffer,
    ) -> EngineResult<()> {
        scratch.cache.clear();
        scratch.active_stages.clear();
        scratch.first_independent = 0;
        for (index, stage) in self.stages.iter().enumerate() {
            let can_move = stage.moves.iter().any(|(_, terms)| !terms.get_case(address).is_empty());
            if can_move || !stage.must_move.get_case(address).is_empty() {
                scratch.active_stages.push(index);
                scratch.first_independent +=
                    usize::from(stage.shift_mode != ShiftMode::Independent);
            }
        }
        let mut search = BackwardSearch { joint: self, scratch, address, source };
        candidates[0] =
            candidates[0] & !search.find_completions(0, PartialStep::default(), candidates[0])?;
        Ok(())
    }

    fn enqueue_dependents(
        &self,
        _: TileAddress,
        _: &TileBuffer,
        _: impl Fn(usize) -> bool,
        _: &Worklist,
    ) {
    }
}
