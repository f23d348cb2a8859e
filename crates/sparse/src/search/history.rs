//! The stored levels of a search, from which a path is reconstructed backwards without parent
//! pointers.

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::BudgetedVec;
use stabcheck_explicit::packed::BATCH_SIZE;
use stabcheck_model::{Action, State};

use crate::checkpoint::{CheckpointReader, CheckpointWriter, LoadError};
use crate::hosts::HostGroup;
use crate::step::SuccessorGenerator;

/// The states of the completed levels, concatenated.
#[derive(Default)]
pub struct LevelHistory {
    states: BudgetedVec<u64>,
    /// Where each level starts in `states`.
    level_offsets: BudgetedVec<u64>,
}

impl LevelHistory {
    pub fn count_words(&self) -> usize {
        self.states.len() + self.level_offsets.len()
    }

    /// Appends the level that is the concatenation of `parts`.
    pub fn push_level<'a>(
        &mut self,
        mut parts: impl Iterator<Item = &'a [u64]> + Clone,
        budget: &Budget,
    ) -> EngineResult<()> {
        // Reserving first ensures that a memory limit cannot leave a partial level.
        self.states.reserve_spare(parts.clone().map(<[u64]>::len).sum(), budget)?;
        self.level_offsets.push(self.states.len() as u64, budget)?;
        parts.try_for_each(|states| self.states.extend_from_slice(states, budget))
    }

    pub fn write_to(&self, writer: &mut CheckpointWriter) -> std::io::Result<()> {
        [&self.states, &self.level_offsets]
            .into_iter()
            .try_for_each(|list| writer.write_list([&**list].into_iter()))
    }

    pub fn read_from(reader: &mut CheckpointReader, budget: &Budget) -> Result<Self, LoadError> {
        let mut history = Self::default();
        for list in [&mut history.states, &mut history.level_offsets] {
            reader
                .read_list(1, |words| Ok::<_, LoadError>(list.extend_from_slice(words, budget)?))?;
        }
        Ok(history)
    }

    /// Returns the path to `end` through the minimum predecessor in each level. `end` must be in
    /// the level after the last stored one.
    pub fn reconstruct_path(
        mut self,
        end: Vec<u64>,
        generator: &mut SuccessorGenerator,
        hosts: &dyn HostGroup,
        budget: &Budget,
    ) -> EngineResult<Vec<State>> {
        let layout = generator.layout().clone();
        let max_distance = compute_max_changed_bits(generator);
        let (mut path, mut successor) = (vec![layout.unpack_state(&end)], end);
        while let Some(start) = self.level_offsets.pop().map(|start| start as usize) {
            let mut min_predecessor = None;
            for states in self.states[start..].chunks(16 * BATCH_SIZE * layout.word_count()) {
                let is_within_distance = |state: &&[u64]| {
                    state.iter().zip(&successor).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>()
                        <= max_distance
                };
                let candidates: Vec<_> = states
                    .chunks(layout.word_count())
                    .filter(is_within_distance)
                    .flatten()
                    .copied()
                    .collect();
                budget.check()?;
                generator.find_min_predecessor(
                    &candidates,
                    &successor,
                    &mut min_predecessor,
                    budget,
                )?;
            }
            let min_predecessor = hosts.all_reduce_min_state(min_predecessor.as_deref())?;
            successor =
                min_predecessor.expect("every state has a predecessor in the previous level");
            path.push(layout.unpack_state(&successor));
            self.states.set_len(start);
        }
        path.reverse();
        Ok(path)
    }
}

/// Returns the maximum Hamming distance between a state and its successor.
fn compute_max_changed_bits(generator: &SuccessorGenerator) -> u32 {
    let (model, layout) = (generator.model(), generator.layout());
    let count_written_bits = |action: &Action| {
        action.collect_written_variables().iter().map(|&id| layout.get_field(id).width).sum()
    };
    if model.get_scheduling_rules().is_interleaving() {
        model.actions.iter().map(count_written_bits).max().unwrap_or(0)
    } else {
        u32::MAX
    }
}
