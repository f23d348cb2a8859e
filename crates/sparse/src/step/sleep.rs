//! Sleep sets (Godefroid, "Partial-order methods for the verification of concurrent systems",
//! 1996), in a form that preserves every state and its breadth-first level.
//!
//! Suppose that action `a` reaches `s` from the previous level, and that `b` is independent of `a`
//! and has a lower index. Then `a` also reaches `b(s)` from the level of `s` or an earlier one, so
//! `b` is in the sleep set of `s`. Among the last actions of the shortest paths to a state, the
//! highest is never asleep, because that would require a higher one. So every state is found at its
//! level, whichever incoming label is stored.

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::packed::PackedLayout;
use stabcheck_explicit::table::MAX_GROUP_SIZE;
use stabcheck_model::{Action, Model};

use super::rules::RuleSet;

/// The incoming label of a state without a known predecessor, such as a start state.
pub const NO_LABEL: u32 = u32::MAX;

/// The maximum size of the independence matrix, in pairs of an action and a rule.
const MAX_ACTION_RULE_PAIRS: usize = 1 << 25;

#[derive(Clone, Default)]
pub struct SleepSets {
    /// For each group of rules and each incoming label, the mask of the rules that are not asleep.
    awake: Vec<Vec<u64>>,
    expanded_count: usize,
}

impl SleepSets {
    /// Computes the independence matrix, once the search is large enough to amortize it.
    /// `batch_size` is the size of the current batch.
    pub fn compute_if_worthwhile(
        &mut self,
        model: &Model,
        layout: &PackedLayout,
        rules: &RuleSet,
        batch_size: usize,
        budget: &Budget,
    ) -> EngineResult<()> {
        self.expanded_count += batch_size;
        let pair_count = model.actions.len() * rules.choices.len();
        let is_worthwhile =
            self.expanded_count > 32 + pair_count / 16 && pair_count <= MAX_ACTION_RULE_PAIRS;
        if !self.awake.is_empty()
            || !is_worthwhile
            || !model.get_scheduling_rules().is_interleaving()
        {
            return Ok(());
        }
        let compute_footprint = |action: &Action| {
            [action.collect_written_variables(), action.compute_support()]
                .map(|variables| layout.create_mask(variables))
        };
        let footprints: Vec<_> = model.actions.iter().map(compute_footprint).collect();
        let interferes = |a: usize, b: usize| {
            footprints[a][0]
                .iter()
                .zip(&footprints[b][1])
                .any(|(write, access)| write & access != 0)
        };
        let mut awake_rules = Vec::new();
        for group in rules.choices.chunks(MAX_GROUP_SIZE) {
            budget.check()?;
            let awake = |incoming_label| {
                group.iter().rev().map(|rule| rule.action.index()).fold(0, |awake, action| {
                    let is_awake = action >= incoming_label
                        || interferes(action, incoming_label)
                        || interferes(incoming_label, action);
                    awake << 1 | u64::from(is_awake)
                })
            };
            awake_rules.push((0..model.actions.len()).map(awake).collect());
        }
        self.awake = awake_rules;
        Ok(())
    }

    /// Clears in `enabled` the rules of `group` that are in each state's sleep set.
    pub fn remove_sleeping_rules(
        &self,
        group: usize,
        incoming_labels: &[u32],
        enabled: &mut [u64],
    ) {
        let Some(awake) = self.awake.get(group) else { return };
        for (rules, &incoming_label) in enabled.iter_mut().zip(incoming_labels) {
            *rules &= awake.get(incoming_label as usize).unwrap_or(&u64::MAX);
        }
    }
}
