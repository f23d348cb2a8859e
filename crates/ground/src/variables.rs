//! The declared variables of an [`Environment`], each of which occupies consecutive slots.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_model::{Action, Expr};

use crate::environment::{Environment, IndexTuple};
use crate::value::{Encoder, GuardedSet, PartialValue, Sort};

/// Binary search: returns the first index in `range` for which `is_before` is false. `is_before`
/// must be false for all later indices.
pub fn partition_point(mut range: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if is_before(middle) { middle + 1..range.end } else { range.start..middle };
    }
    range.start
}

/// Splits `range` into the runs whose keys have the same first `prefix_len` values. `get_key` must
/// be ascending.
pub fn group_by_key_prefix<'k>(
    mut range: Range<usize>,
    prefix_len: usize,
    get_key: impl Fn(usize) -> &'k IndexTuple,
) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let first = range.next()?;
        let get_prefix = |index| get_key(index).iter_values().take(prefix_len);
        let is_in_group = |index| get_prefix(index).eq(get_prefix(first));
        if !range.is_empty() && is_in_group(range.start) {
            range.start = partition_point(range.clone(), is_in_group);
        }
        Some(first..range.start)
    })
}

/// A value of an index, and the consecutive slots that have it.
type IndexRun = (i64, Range<usize>);

impl Environment<'_> {
    /// Returns the runs of `slots` for each value of the index at `depth`, with those values and
    /// their sort. Returns `None` if `slots` is one variable, which has no such index.
    pub fn split_by_index(
        &self,
        slots: Range<usize>,
        depth: usize,
    ) -> Option<(Vec<IndexRun>, Sort)> {
        let sort = match self.slots[slots.clone()].first() {
            Some(first) => first.key.0.get(depth)?.1.clone(),
            None => Sort::Int,
        };
        let groups = group_by_key_prefix(slots, depth + 1, |slot| &self.slots[slot].key);
        Some((groups.map(|group| (self.slots[group.start].key.0[depth].0, group)).collect(), sort))
    }

    /// Returns the first slot of each variable in `slots`, with its part of `value`. That is a table
    /// over the indices from `depth` on, if there are any.
    pub fn distribute_value(
        &self,
        slots: Range<usize>,
        depth: usize,
        value: PartialValue,
        path_condition: &Expr,
        encoder: &mut Encoder,
    ) -> Vec<(usize, PartialValue)> {
        let Some((groups, sort)) = self.split_by_index(slots.clone(), depth) else {
            return vec![(slots.start, value)];
        };
        let keys = GuardedSet::List(groups.iter().map(|group| group.0).collect());
        let elements = encoder.match_array_keys(&keys, &sort, &value, path_condition);
        let pairs = groups.into_iter().zip_eq(elements);
        pairs
            .flat_map(|((_, group), element)| {
                self.distribute_value(group, depth + 1, element, path_condition, encoder)
            })
            .collect()
    }

    /// Returns the condition under which the codes of each variable that contains one of the
    /// ascending `slots` denote a value.
    pub fn build_well_formedness(&self, slots: impl Iterator<Item = usize>) -> Expr {
        let variables = slots.filter_map(|slot| self.find_first_slot(slot)).dedup();
        Expr::all(variables.filter_map(|first_slot| {
            let variable = &self.slots[first_slot];
            Some(variable.declared_type.layout.build_well_formedness(variable.codes.as_ref()?))
        }))
    }

    /// Returns the first slot of the structured variable that contains `slot`, if there is one.
    fn find_first_slot(&self, slot: usize) -> Option<usize> {
        Some(slot - self.slots[slot].component.as_ref()?.index)
    }

    /// Removes the writes that leave a scalar of a structured variable unchanged.
    ///
    /// If `has_joint_steps`, a variable that several processes write keeps them: they make two
    /// different assignments of the whole variable a write conflict.
    pub fn remove_identity_writes(&self, actions: &mut [Action], has_joint_steps: bool) {
        if !self.has_structured_variables {
            return;
        }
        // For each variable, a process that writes it, and whether another does too.
        let mut writers = FxHashMap::default();
        for action in actions.iter().filter(|action| has_joint_steps && action.process.is_some()) {
            let writes = action.moves.iter().flat_map(|action_move| &action_move.writes);
            for first_slot in
                writes.filter_map(|write| self.find_first_slot(write.variable.index())).dedup()
            {
                let (process, is_shared) =
                    writers.entry(first_slot).or_insert((action.process, false));
                *is_shared |= *process != action.process;
            }
        }
        for action_move in actions.iter_mut().flat_map(|action| &mut action.moves) {
            action_move.writes.retain(|write| {
                let slot = write.variable.index();
                self.find_first_slot(slot).is_none_or(|first_slot| {
                    write.value != self.slots[slot].value
                        || writers.get(&first_slot).is_some_and(|writer| writer.1)
                })
            });
        }
    }
}
