//! Symbolic fair-cycle detection.

use itertools::Itertools;
use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{Direction, EngineResult};
use stabcheck_model::{ActionSet, TransitionFilter};

use crate::diagram::Bdd;
use crate::transitions::TransitionRelations;

/// A [fairness constraint](stabcheck_engine::FairnessConstraint) whose set is a BDD.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BddFairnessConstraint {
    pub actions: ActionSet,
    pub disabled_states: Bdd,
    pub is_strong: bool,
}

/// A query for the cycles under `filter` that satisfy some fairness constraints.
#[derive(Clone, Copy)]
pub struct CycleSearch<'a> {
    pub transitions: &'a TransitionRelations,
    pub filter: &'a TransitionFilter,
    pub constraints: &'a [BddFairnessConstraint],
}

impl CycleSearch<'_> {
    /// Shrinks `remaining` to a fair hull: it keeps all fair cycles, and only states that can reach
    /// one. If a limit stops it, the set still contains all fair cycles.
    pub fn narrow_to_fair_hull(&self, remaining: &mut Bdd) -> EngineResult<()> {
        if self.constraints.is_empty() {
            return self.compute_cycle_hull(remaining).map(|cycle_hull| *remaining = cycle_hull);
        }
        let manager = &self.transitions.encoding.manager;
        let all_disabled = manager.and_all(
            self.constraints.iter().map(|constraint| constraint.disabled_states.clone()).collect(),
        )?;
        loop {
            self.run_emerson_lei(&[Backward], remaining)?;
            // A state with an enabled constraint is known to have a successor here. Trimming those
            // states would distinguish the unfair paths, which needs far larger BDDs.
            let remaining_disabled = manager.and(remaining, &all_disabled)?;
            let non_terminal = manager.or(
                &manager.and_not(remaining, &all_disabled)?,
                &self.compute_cycle_hull(&remaining_disabled)?,
            )?;
            let narrowed = self.transitions.compute_reachable(
                Backward,
                self.filter,
                &non_terminal,
                remaining,
            )?;
            if narrowed == *remaining {
                return Ok(());
            }
            *remaining = narrowed;
        }
    }

    /// Returns whether `constraint` is enabled in some state of `set`.
    pub fn is_enabled_in(
        &self,
        constraint: &BddFairnessConstraint,
        set: &Bdd,
    ) -> EngineResult<bool> {
        Ok(!self.transitions.encoding.manager.and_not(set, &constraint.disabled_states)?.is_false())
    }

    /// Shrinks `remaining` until every state can satisfy every constraint in each of `directions`.
    /// This is the Emerson-Lei algorithm ("Efficient model checking in fragments of the
    /// propositional mu-calculus", LICS 1986).
    pub fn run_emerson_lei(
        &self,
        directions: &[Direction],
        remaining: &mut Bdd,
    ) -> EngineResult<()> {
        let mut unchanged_count = 0;
        for (&direction, constraint) in
            directions.iter().cartesian_product(self.constraints).cycle()
        {
            if unchanged_count == directions.len() * self.constraints.len() || remaining.is_false()
            {
                break;
            }
            let narrowed = self.restrict_to_constraint(direction, constraint, remaining)?;
            unchanged_count = if narrowed == *remaining { unchanged_count + 1 } else { 0 };
            *remaining = narrowed;
        }
        Ok(())
    }

    /// Returns the states of `remaining` from which the constraint can be satisfied inside
    /// `remaining`.
    fn restrict_to_constraint(
        &self,
        direction: Direction,
        constraint: &BddFairnessConstraint,
        remaining: &Bdd,
    ) -> EngineResult<Bdd> {
        let Self { transitions, filter, .. } = *self;
        let manager = &transitions.encoding.manager;
        let disabled_states = manager.and(&constraint.disabled_states, remaining)?;
        if disabled_states == *remaining {
            return Ok(disabled_states);
        }
        let action_endpoints = transitions.compute_image(
            direction,
            &filter.with_required(&constraint.actions),
            remaining,
            remaining,
        )?;
        if constraint.is_strong {
            manager.or(
                &disabled_states,
                &transitions.compute_reachable(direction, filter, &action_endpoints, remaining)?,
            )
        } else {
            transitions.compute_reachable(
                direction,
                filter,
                &manager.or(&disabled_states, &action_endpoints)?,
                remaining,
            )
        }
    }
}
