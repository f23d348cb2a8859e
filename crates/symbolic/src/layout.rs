//! Assigns BDD levels to the bits of each variable.
//!
//! Each bit has two levels: an even one for the current state, and the following one for the next
//! state.

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult, StopReason};
use stabcheck_model::{Model, VarId};
use stabcheck_topology::ProcessId;

use crate::order;

/// Operations recurse once for each level, and must fit in the default stack of a thread.
const MAX_BITS: usize = 4096;

/// Returns the number of bits for the codes `0..size`.
pub fn count_bits(size: u32) -> usize {
    (u32::BITS - (size - 1).leading_zeros()) as usize
}

/// The levels of the state variables and, if processes move together, of one choice variable for
/// each process.
pub struct LevelLayout {
    sizes: Vec<u32>,
    levels: Vec<Vec<u32>>,
    state_variable_count: usize,
    bit_count: u32,
}

impl LevelLayout {
    pub fn new(model: &Model, budget: &Budget) -> EngineResult<Self> {
        let mut sizes = model.variable_ids().map(|id| model.get_domain_size(id)).collect_vec();
        let state_variable_count = sizes.len();
        let choosing_processes =
            model.list_participants().filter(|_| !model.get_scheduling_rules().is_interleaving());
        let choosing_processes = choosing_processes.collect_vec();
        sizes.extend(choosing_processes.iter().map(|&process| {
            let move_count: usize =
                model.get_process_actions(process).map(|id| model[id].moves.len()).sum();
            u32::try_from(move_count + 1).expect("ground models are limited in size")
        }));
        let bits: usize = sizes.iter().map(|&size| count_bits(size)).sum();
        if bits > MAX_BITS {
            return Err(StopReason::Unsupported(format!(
                "the symbolic engine supports at most {MAX_BITS} bits; this check needs {bits}"
            )));
        }
        let groups = insert_choice_variables(
            model,
            order::order_variable_groups(model, budget)?,
            &choosing_processes,
        );
        let (mut levels, mut next_bit) = (vec![Vec::new(); sizes.len()], 0);
        for group in groups {
            let get_width = |variable: &VarId| count_bits(sizes[variable.index()]);
            for bit_index in (0..group.iter().map(get_width).max().unwrap_or(0)).rev() {
                for variable in group.iter().filter(|variable| get_width(variable) > bit_index) {
                    levels[variable.index()].insert(0, 2 * next_bit);
                    next_bit += 1;
                }
            }
        }
        Ok(Self { sizes, levels, state_variable_count, bit_count: next_bit })
    }

    /// The total number of state bits and choice bits.
    pub fn bit_count(&self) -> u32 {
        self.bit_count
    }

    pub fn get_domain_size(&self, variable: VarId) -> u32 {
        self.sizes[variable.index()]
    }

    /// The levels of the bits of `variable`, lowest bit first.
    pub fn get_levels(&self, variable: VarId) -> &[u32] {
        &self.levels[variable.index()]
    }

    /// The levels of all the bits of `variables`, ascending.
    pub fn collect_levels(&self, variables: &[VarId]) -> Vec<u32> {
        variables
            .iter()
            .flat_map(|&id| self.get_levels(id))
            .copied()
            .sorted_unstable()
            .dedup()
            .collect()
    }

    /// Returns each process's choice variable: 0 if it does not move, and otherwise the number of
    /// its move.
    pub fn list_choice_variables(&self) -> Vec<VarId> {
        (self.state_variable_count..self.sizes.len()).map(VarId::new).collect()
    }
}

/// Inserts each process's choice variable directly above the first variable that it may write.
fn insert_choice_variables(
    model: &Model,
    groups: Vec<Vec<VarId>>,
    choosing_processes: &[Option<ProcessId>],
) -> Vec<Vec<VarId>> {
    let mut positions = vec![groups.len(); model.variables.len()];
    for (position, group) in groups.iter().enumerate() {
        group.iter().for_each(|variable| positions[variable.index()] = position);
    }
    let choices = choosing_processes.iter().enumerate().map(|(index, &process)| {
        let written = model
            .get_process_actions(process)
            .flat_map(|action| model[action].collect_written_variables());
        let first_position = written.map(|variable| positions[variable.index()]).min();
        (first_position.unwrap_or(usize::MAX), vec![VarId::new(model.variables.len() + index)])
    });
    let positioned_groups = choices.chain(groups.into_iter().enumerate());
    positioned_groups.sorted_by_key(|&(position, _)| position).map(|(_, group)| group).collect()
}
