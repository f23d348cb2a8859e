//! Computes and counts the joint successors of the states of a tile.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, Reservation, StopReason};

use super::{AddressOffset, JointStep, MoveTerm, PartialStep, ProcessStage, ShiftMode};
use crate::bits::{Bits512, PaddedLine, TileSource};
use crate::layout::TileAddress;

/// The number of entries between two checks of the budget.
const ENTRIES_PER_BUDGET_CHECK: usize = 1 << 10;

/// The maximum bit width of the number of transitions from one state.
const MAX_COUNT_BITS: u32 = 80;

/// Expands a tile stage by stage, merging the states that have the same partial step.
pub struct ForwardExpander<'a> {
    joint: &'a JointStep<'a>,
    steps: DoubleBuffer<PartialStep>,
    /// Bit-sliced counters: for each partial step and bit index, the states whose path count has
    /// that bit set.
    counts: DoubleBuffer<(PartialStep, u32)>,
}

/// The entries before and after one stage.
struct DoubleBuffer<K> {
    previous: FxHashMap<K, Bits512>,
    current: FxHashMap<K, Bits512>,
    reservation: Option<Reservation>,
}

impl<K: Copy + Eq + Hash> DoubleBuffer<K> {
    fn new() -> Self {
        Self { previous: FxHashMap::default(), current: FxHashMap::default(), reservation: None }
    }

    /// Replaces each entry with those that `expand_entry` inserts.
    #[inline(always)]
    fn advance_stage(
        &mut self,
        joint: &JointStep,
        mut expand_entry: impl FnMut(K, Bits512, &mut FxHashMap<K, Bits512>) -> EngineResult<()>,
    ) -> EngineResult<()> {
        std::mem::swap(&mut self.previous, &mut self.current);
        for (processed_count, (key, states)) in (1..).zip(self.previous.drain()) {
            expand_entry(key, states, &mut self.current)?;
            if processed_count % ENTRIES_PER_BUDGET_CHECK == 0 {
                joint.executor.budget.check()?;
                self.reservation = None;
                let entries = 4 * self.current.capacity();
                self.reservation =
                    Some(joint.executor.pool.reserve_items::<(K, Bits512)>(entries)?);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn insert_states<K: Eq + Hash>(map: &mut FxHashMap<K, Bits512>, key: K, states: Bits512) {
    if !states.is_empty() {
        let existing = map.entry(key).or_insert(Bits512::EMPTY);
        *existing = *existing | states;
    }
}

impl<'a> ForwardExpander<'a> {
    pub fn new(joint: &'a JointStep<'a>) -> Self {
        Self { joint, steps: DoubleBuffer::new(), counts: DoubleBuffer::new() }
    }

    /// Adds to `found` the successors of `states`, which belong to the tile at `address`.
    /// Successors in tiles that `within` lacks are omitted.
    #[inline(always)]
    pub fn add_successors(
        &mut self,
        address: TileAddress,
        states: Bits512,
        within: &impl TileSource,
        found: &mut FxHashMap<u32, Bits512>,
    ) -> EngineResult<()> {
        let joint = self.joint;
        insert_states(&mut self.steps.current, PartialStep::default(), states);
        for stage in &joint.stages {
            self.steps.advance_stage(
                joint,
                #[inline(always)]
                |partial, states, next| {
                    stage.visit_extensions(
                        address,
                        partial,
                        states,
                        #[inline(always)]
                        |partial, states| {
                            insert_states(next, partial, states);
                            Ok(())
                        },
                    )
                },
            )?;
        }
        for (partial, states) in self.steps.current.drain() {
            let target_tile = address.tile.wrapping_add_signed(partial.offset.tiles as isize);
            if partial.satisfied_sets == joint.required && within.has_tile(target_tile) {
                insert_states(found, target_tile as u32, apply_deferred_shift(partial, states).1);
            }
        }
        Ok(())
    }

    /// Counts the transitions from `states`, which belong to the tile at `address`.
    #[inline(always)]
    pub fn count_transitions(
        &mut self,
        address: TileAddress,
        states: Bits512,
    ) -> EngineResult<u128> {
        let joint = self.joint;
        insert_states(&mut self.counts.current, (PartialStep::default(), 0), states);
        let mut enabled_masks = Vec::new();
        for stage in &joint.stages {
            let applies =
                |terms: &[MoveTerm]| terms.iter().fold(Bits512::EMPTY, |all, term| all | term.mask);
            enabled_masks.clear();
            enabled_masks
                .extend(stage.moves.iter().map(|(_, terms)| applies(terms.get_case(address))));
            self.counts.advance_stage(
                joint,
                #[inline(always)]
                |(partial, digit), states, next| {
                    increment_counts(
                        next,
                        stage.apply_idle(partial),
                        digit,
                        states & stage.get_idle_mask(address, partial),
                    )?;
                    let excluded = partial.excluded | stage.conflict_mask;
                    let moved = PartialStep { satisfied_sets: 1, excluded, ..partial };
                    for &applies in &enabled_masks[..stage.get_allowed_moves(partial).len()] {
                        increment_counts(next, moved, digit, states & applies)?;
                    }
                    Ok(())
                },
            )?;
        }
        let steps =
            self.counts.current.drain().filter(|((partial, _), _)| partial.satisfied_sets != 0);
        Ok(steps.map(|((_, digit), states)| u128::from(states.count_ones()) << digit).sum())
    }

    /// Like [`Self::count_transitions`], but counts only the transitions into `targets`.
    pub fn count_transitions_into(
        &mut self,
        address: TileAddress,
        states: Bits512,
        targets: &impl TileSource,
    ) -> EngineResult<u128> {
        let joint = self.joint;
        insert_states(&mut self.counts.current, (PartialStep::default(), 0), states);
        for stage in &joint.stages {
            self.counts.advance_stage(joint, |(partial, digit), states, next| {
                stage.visit_extensions(address, partial, states, |partial, states| {
                    increment_counts(next, partial, digit, states)
                })
            })?;
        }
        let (mut count, mut target_states) = (0, [Bits512::EMPTY]);
        for ((partial, digit), states) in self.counts.current.drain() {
            let target_tile = address.tile.wrapping_add_signed(partial.offset.tiles as isize);
            if partial.satisfied_sets != 0
                && !states.is_empty()
                && targets.read_tile(target_tile, &mut target_states)
            {
                let successors = apply_deferred_shift(partial, states).1 & target_states[0];
                count += u128::from(successors.count_ones()) << digit;
            }
        }
        Ok(count)
    }
}

impl ProcessStage<'_> {
    /// Calls `visit` with each extension of `partial` by this stage, and with the image of `states`
    /// under it.
    #[inline(always)]
    fn visit_extensions(
        &self,
        address: TileAddress,
        mut partial: PartialStep,
        mut states: Bits512,
        mut visit: impl FnMut(PartialStep, Bits512) -> EngineResult<()>,
    ) -> EngineResult<()> {
        if self.shift_mode == ShiftMode::Independent {
            (partial, states) = apply_deferred_shift(partial, states);
        }
        visit(self.apply_idle(partial), states & self.get_idle_mask(address, partial))?;
        for &(satisfied_sets, terms) in self.get_allowed_moves(partial) {
            for term in terms.get_case(address) {
                let moving = states & term.mask;
                if !moving.is_empty() {
                    let (partial, shift) = self.apply_term(partial, satisfied_sets, term);
                    visit(partial, PaddedLine::new(moving).load_shifted(-shift))?;
                }
            }
        }
        Ok(())
    }
}

/// Adds `2^digit` to the counter of each of `states`.
#[inline(always)]
fn increment_counts(
    counts: &mut FxHashMap<(PartialStep, u32), Bits512>,
    partial: PartialStep,
    mut digit: u32,
    mut states: Bits512,
) -> EngineResult<()> {
    while !states.is_empty() {
        if digit == MAX_COUNT_BITS {
            return Err(StopReason::Unsupported(format!(
                "the dense engine counts fewer than 2^{MAX_COUNT_BITS} steps from one state"
            )));
        }
        let ones = counts.entry((partial, digit)).or_insert(Bits512::EMPTY);
        (*ones, states, digit) = (*ones ^ states, *ones & states, digit + 1);
    }
    Ok(())
}

/// Applies the deferred shift of `partial` to `states`.
#[inline(always)]
fn apply_deferred_shift(partial: PartialStep, states: Bits512) -> (PartialStep, Bits512) {
    let offset = AddressOffset { bits: 0, ..partial.offset };
    (PartialStep { offset, ..partial }, PaddedLine::new(states).load_shifted(-partial.offset.bits))
}
