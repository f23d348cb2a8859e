//! Images and reachability fixpoints.

use stabcheck_engine::{Direction, EngineResult};
use stabcheck_model::TransitionFilter;

use crate::diagram::Bdd;
use crate::transitions::TransitionRelations;

/// The effort limit of the first round of a search for a target.
const INITIAL_EFFORT: u64 = 1;

/// The effort divisor for the breadth-first search.
const BREADTH_FIRST_EFFORT_DIVISOR: u64 = 8;

impl TransitionRelations {
    fn begin_pass(&self) -> EngineResult<()> {
        self.budget.record_progress(|progress| progress.passes += 1);
        self.budget.check()
    }

    /// Returns the image of `set` under `filter`, intersected with `within`.
    pub fn compute_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        set: &Bdd,
        within: &Bdd,
    ) -> EngineResult<Bdd> {
        self.begin_pass()?;
        let (manager, schedule) = (&self.encoding.manager, self.get_schedule(filter, direction)?);
        if self.model.get_scheduling_rules().is_interleaving() {
            return manager.compute_image(schedule, set, within);
        }
        // A joint relation spans all levels, so `within` would multiply the subproblems.
        manager.and(within, &manager.compute_image(schedule, set, &manager.make_constant(true))?)
    }

    /// Returns the states reachable from `from` under `filter` inside `within`. `from` must be a
    /// subset of `within`.
    pub fn compute_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &Bdd,
        within: &Bdd,
    ) -> EngineResult<Bdd> {
        let mut reached = from.clone();
        self.extend_reachable(direction, filter, &mut reached, within, u64::MAX).map(|_| reached)
    }

    /// Adds to `reached` the states that are reachable from it under `filter` inside `within`, with
    /// about `max_effort`. Returns whether it has added them all.
    pub fn extend_reachable(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        reached: &mut Bdd,
        within: &Bdd,
        max_effort: u64,
    ) -> EngineResult<bool> {
        let manager = &self.encoding.manager;
        let local_schedule = self.get_local_schedule(filter, direction)?;
        let max_total_effort = manager.get_effort().saturating_add(max_effort);
        loop {
            self.begin_pass()?;
            *reached =
                manager.compute_saturation(local_schedule, reached, within, max_total_effort)?;
            if manager.get_effort() > max_total_effort {
                return Ok(false);
            } else if reached == within
                || local_schedule == self.get_schedule(filter, direction)?
                || !self.add_image(direction, filter, reached, within)?
            {
                return Ok(true);
            }
        }
    }

    /// Returns the result of [`Self::compute_reachable`], or a subset that intersects `target`.
    ///
    /// Saturation reaches the fixpoint fastest, but may find a near target last. It is therefore
    /// interleaved with a breadth-first search, which finds one regardless of the size of the state
    /// space.
    pub fn search_until(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        from: &Bdd,
        within: &Bdd,
        target: &Bdd,
    ) -> EngineResult<Bdd> {
        let manager = &self.encoding.manager;
        let has_target = |set: &Bdd| manager.and(set, target).map(|hits| !hits.is_false());
        let (mut reached, mut bfs_reached, mut effort) =
            (from.clone(), from.clone(), INITIAL_EFFORT);
        loop {
            let search_breadth_first = || {
                while !has_target(&bfs_reached)?
                    && self.add_image(direction, filter, &mut bfs_reached, within)?
                {
                }
                Ok(())
            };
            let bfs_effort = effort / BREADTH_FIRST_EFFORT_DIVISOR;
            if manager.run_with_effort_limit(bfs_effort, search_breadth_first)?.is_some() {
                return Ok(bfs_reached);
            } else if self.extend_reachable(direction, filter, &mut reached, within, effort)?
                || has_target(&reached)?
            {
                return Ok(reached);
            }
            effort = effort.saturating_mul(4);
        }
    }

    /// Adds the image of `reached` to it, and returns whether it has grown.
    fn add_image(
        &self,
        direction: Direction,
        filter: &TransitionFilter,
        reached: &mut Bdd,
        within: &Bdd,
    ) -> EngineResult<bool> {
        let image = self.compute_image(direction, filter, reached, within)?;
        let expanded = self.encoding.manager.or(reached, &image)?;
        Ok(std::mem::replace(reached, expanded) != *reached)
    }
}
