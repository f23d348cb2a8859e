//! Reachability by saturation (Ciardo, Lüttgen and Siminiceanu, "Saturation: an efficient iteration
//! strategy for symbolic state-space generation", TACAS 2001). Lower levels reach their fixpoint
//! first, which keeps intermediate BDDs about as small as the result.
//!
//! A relation that keeps the value of a level continues below it as its cofactor, so an action that
//! only reads a global on top is still local (Molnár and Majzik, "Saturation enhanced with
//! conditional locality: application to Petri nets", Petri Nets 2019).
//!
//! Saturation may collect garbage, so a caller must pin the nodes that it uses afterwards.

use super::cache::{CacheKey, Operation};
use super::kernel::{Kernel, KernelResult};
use super::relation::{Schedule, ScheduleSplit};
use super::store::NodeId;

impl Kernel<'_> {
    #[inline(always)]
    fn is_saturation_suspended(&self) -> bool {
        self.workspace.effort > self.workspace.max_saturation_effort
    }

    /// Returns the states reachable from `set` by `schedule` inside `within`. `set` must be a
    /// subset of `within`. If the saturation is suspended, returns a subset that includes `set`.
    pub fn compute_saturation(
        &mut self,
        schedule: Schedule,
        set: NodeId,
        within: NodeId,
    ) -> KernelResult {
        if schedule == Schedule::EMPTY
            || set == within
            || set == NodeId::FALSE
            || self.is_saturation_suspended()
        {
            return Ok(set);
        }
        let key = CacheKey::new(Operation::Saturate, set, within, schedule.0);
        let roots = [self.store.read_node(set), self.store.read_node(within)];
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(cached);
        }
        let first_level = self.workspace.relations.get_schedule_entry(schedule).level;
        let level = roots[0].level.min(roots[1].level).min(first_level);
        let pinned_count = self.workspace.pinned.len();
        self.workspace.pinned.extend([set, within]);
        let split = self.workspace.relations.split_schedule(schedule, level);
        let [set_cofactors, within_cofactors] = roots.map(|root| root.get_cofactors(level));
        let low = self.compute_saturation(split.lower[0], set_cofactors[0], within_cofactors[0])?;
        self.workspace.pinned.push(low);
        let high =
            self.compute_saturation(split.lower[1], set_cofactors[1], within_cofactors[1])?;
        let children = self.close_children(&split, [low, high], within_cofactors)?;
        self.workspace.pinned.truncate(pinned_count);
        if self.is_saturation_suspended() {
            let node = self.store.make_node(level, children[0], children[1]);
            return self.count_work().map(|()| node);
        }
        let operands = [(set, set_cofactors), (within, within_cofactors)];
        let result = self.reuse_or_make_node(key, level, children, operands)?;
        if result == set {
            return Ok(result);
        }
        self.insert_cache(CacheKey::new(Operation::Saturate, result, within, schedule.0), result)
    }

    /// Fires the relations of `split` that change its level until a fixpoint. `children` are the
    /// cofactors of a set, each saturated with its lower schedule.
    #[inline(always)]
    fn close_children(
        &mut self,
        split: &ScheduleSplit,
        mut children: [NodeId; 2],
        within: [NodeId; 2],
    ) -> KernelResult<[NodeId; 2]> {
        if split.crossing == [Schedule::EMPTY; 2] {
            return Ok(children);
        }
        let (pinned_count, mut is_pending) = (self.workspace.pinned.len(), [true; 2]);
        while let Some(source) = is_pending.iter().position(|&is_pending| is_pending) {
            let (target, crossing) = (1 - source, split.crossing[source]);
            is_pending[source] = false;
            if children[target] == within[target] || self.is_saturation_suspended() {
                continue;
            }
            self.workspace.pinned.extend(children);
            self.collect_garbage_if_due();
            let image = self.compute_schedule_image(crossing, children[source], within[target])?;
            let union = self.or(children[target], image)?;
            if union != children[target] {
                children[target] =
                    self.compute_saturation(split.lower[target], union, within[target])?;
                is_pending[target] = true;
            }
            self.workspace.pinned.truncate(pinned_count);
        }
        Ok(children)
    }
}
