//! Images of sets under relations.

use super::cache::{CacheKey, Operation};
use super::kernel::{Kernel, KernelResult};
use super::relation::{Relation, Schedule};
use super::store::NodeId;

impl Kernel<'_> {
    /// Returns the image of `set` under `relation`, intersected with `within`.
    #[inline(always)]
    pub fn compute_image(
        &mut self,
        relation: Relation,
        set: NodeId,
        within: NodeId,
    ) -> KernelResult {
        if relation == Relation::EMPTY || set == NodeId::FALSE || within == NodeId::FALSE {
            Ok(NodeId::FALSE)
        } else if relation == Relation::IDENTITY {
            self.and(set, within)
        } else {
            self.compute_image_recursive(relation, set, within)
        }
    }

    fn compute_image_recursive(
        &mut self,
        relation: Relation,
        set: NodeId,
        within: NodeId,
    ) -> KernelResult {
        let key = CacheKey::new(Operation::Image, set, within, relation.0);
        let roots = [self.store.read_node(set), self.store.read_node(within)];
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(cached);
        }
        let branch = self.workspace.relations.read_relation(relation);
        let level = branch.level.min(roots[0].level).min(roots[1].level);
        let [set_cofactors, within_cofactors] =
            [roots[0].get_cofactors(level), roots[1].get_cofactors(level)];
        let subrelations = branch.get_children(level);
        let mut children = [NodeId::FALSE; 2];
        for (child, (subrelations, within_cofactor)) in
            children.iter_mut().zip(subrelations.into_iter().zip(within_cofactors))
        {
            *child = self.compute_image(subrelations[0], set_cofactors[0], within_cofactor)?;
            if *child != within_cofactor {
                let other_image =
                    self.compute_image(subrelations[1], set_cofactors[1], within_cofactor)?;
                *child = self.or(*child, other_image)?;
            }
        }
        self.reuse_or_make_node(
            key,
            level,
            children,
            [(set, set_cofactors), (within, within_cofactors)],
        )
    }

    /// Returns the image of `set` under the union of `schedule`, intersected with `within`.
    ///
    /// Each union is taken at the top level of its relation, so all relations share the traversal
    /// of the levels above.
    pub fn compute_schedule_image(
        &mut self,
        schedule: Schedule,
        set: NodeId,
        within: NodeId,
    ) -> KernelResult {
        if schedule == Schedule::EMPTY || set == NodeId::FALSE || within == NodeId::FALSE {
            return Ok(NodeId::FALSE);
        }
        let key = CacheKey::new(Operation::ScheduleImage, set, within, schedule.0);
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(cached);
        }
        let roots = [self.store.read_node(set), self.store.read_node(within)];
        let level = roots[0].level.min(roots[1].level);
        let first_level = self.workspace.relations.get_schedule_entry(schedule).level;
        if level < first_level {
            let [set_cofactors, within_cofactors] =
                [roots[0].get_cofactors(level), roots[1].get_cofactors(level)];
            let low =
                self.compute_schedule_image(schedule, set_cofactors[0], within_cofactors[0])?;
            let high =
                self.compute_schedule_image(schedule, set_cofactors[1], within_cofactors[1])?;
            return self.reuse_or_make_node(
                key,
                level,
                [low, high],
                [(set, set_cofactors), (within, within_cofactors)],
            );
        }
        let lower_schedule = self.get_schedule_below(schedule, level);
        let (mut result, mut remaining_schedule) =
            (self.compute_schedule_image(lower_schedule, set, within)?, schedule);
        while remaining_schedule != lower_schedule && result != within {
            let event = self.workspace.relations.get_schedule_entry(remaining_schedule);
            let image = self.compute_image(event.relation, set, within)?;
            (result, remaining_schedule) = (self.or(result, image)?, event.tail);
        }
        self.insert_cache(key, result)
    }

    /// Returns the suffix of `schedule` whose relations start below `level`.
    fn get_schedule_below(&self, mut schedule: Schedule, level: u32) -> Schedule {
        while schedule != Schedule::EMPTY
            && self.workspace.relations.get_schedule_entry(schedule).level <= level
        {
            schedule = self.workspace.relations.get_schedule_entry(schedule).tail;
        }
        schedule
    }
}
