//! The reference implementations of the fixpoints of [`Space`], in terms of images. An engine that
//! overrides one must meet the same contract.

use stabcheck_model::{Expr, State, TransitionFilter};

use super::Direction::{Backward, Forward};
use super::{Direction, FairnessConstraint, Space, StateSet};
use crate::EngineResult;

/// [`Space::is_closed`].
pub fn is_closed<S: Space + ?Sized>(space: &S, set: &StateSet) -> EngineResult<bool> {
    let outside = space.difference(&space.evaluate_predicate(&Expr::from_bool(true))?, set)?;
    Ok(space.is_empty(&space.compute_image(Backward, &TransitionFilter::all(), &outside, set)?))
}

/// [`Space::compute_reachable`].
pub fn compute_reachable<S: Space + ?Sized>(
    space: &S,
    direction: Direction,
    filter: &TransitionFilter,
    from: &StateSet,
    within: &StateSet,
    until: Option<&StateSet>,
) -> EngineResult<StateSet> {
    let unvisited =
        search_breadth_first(space, direction, filter, from, within, &mut |level| match until {
            Some(until) => Ok(space.is_empty(&space.intersection(level, until)?)),
            None => Ok(true),
        })?;
    space.difference(within, &unvisited)
}

/// [`Space::visit_levels`].
pub fn visit_levels<S: Space + ?Sized>(
    space: &S,
    filter: &TransitionFilter,
    from: &StateSet,
    within: &StateSet,
    visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
) -> EngineResult<()> {
    search_breadth_first(space, Forward, filter, from, within, visit).map(drop)
}

/// Searches breadth-first, and returns the states of `within` that were not visited.
fn search_breadth_first<S: Space + ?Sized>(
    space: &S,
    direction: Direction,
    filter: &TransitionFilter,
    from: &StateSet,
    within: &StateSet,
    visit: &mut dyn FnMut(&StateSet) -> EngineResult<bool>,
) -> EngineResult<StateSet> {
    let (mut level, mut unvisited) = (from.clone(), within.clone());
    while !space.is_empty(&level) {
        space.budget().check()?;
        unvisited = space.difference(&unvisited, &level)?;
        if !visit(&level)? {
            break;
        }
        level = space.compute_image(direction, filter, &level, &unvisited)?;
    }
    Ok(unvisited)
}

/// [`Space::find_shortest_path`].
pub fn find_shortest_path<S: Space + ?Sized>(
    space: &S,
    filter: &TransitionFilter,
    from: &StateSet,
    within: &StateSet,
    to: &StateSet,
) -> EngineResult<Option<Vec<State>>> {
    let (mut earlier_levels, mut end) = (Vec::new(), None);
    space.visit_levels(filter, from, within, &mut |level| {
        end = space.find_min_state(&space.intersection(level, to)?)?;
        if end.is_none() {
            earlier_levels.push(level.clone());
        }
        Ok(end.is_none())
    })?;
    let Some(end) = end else { return Ok(None) };
    let mut path = vec![end];
    while let Some(level) = earlier_levels.pop() {
        space.budget().check()?;
        let successor = space.make_singleton(&path[path.len() - 1])?;
        let predecessor =
            space.find_min_state(&space.compute_image(Backward, filter, &successor, &level)?)?;
        path.push(predecessor.expect("every state has a predecessor in the previous level"));
    }
    path.reverse();
    Ok(Some(path))
}

/// [`Space::remove_sinks_by_layer`].
pub fn remove_sinks_by_layer<S: Space + ?Sized>(
    space: &S,
    filter: &TransitionFilter,
    within: &StateSet,
    visit: &mut dyn FnMut(&StateSet) -> EngineResult<()>,
) -> EngineResult<StateSet> {
    let mut remaining = within.clone();
    loop {
        space.budget().check()?;
        let non_sinks = space.compute_image(Backward, filter, &remaining, &remaining)?;
        if space.is_equal(&non_sinks, &remaining) {
            return Ok(remaining);
        }
        visit(&space.difference(&remaining, &non_sinks)?)?;
        remaining = non_sinks;
    }
}

/// [`Space::compute_fair_hull`], by the Emerson-Lei algorithm ("Efficient model checking in
/// fragments of the propositional mu-calculus", LICS 1986). In the greatest fixpoint, every state
/// has a successor and can reach a state or step that satisfies each constraint.
pub fn compute_fair_hull<S: Space + ?Sized>(
    space: &S,
    filter: &TransitionFilter,
    within: &StateSet,
    constraints: &[FairnessConstraint],
) -> EngineResult<StateSet> {
    let mut remaining = within.clone();
    // `None` stands for trimming the sinks. The loop ends after a full iteration without a change.
    let schedule = constraints.iter().map(Some).chain([None]);
    let mut unchanged_count = 0;
    for constraint in schedule.cycle() {
        if unchanged_count > constraints.len() || space.is_empty(&remaining) {
            break;
        }
        space.budget().check()?;
        let kept = match constraint {
            Some(constraint) => restrict_to_constraint(space, filter, &remaining, constraint)?,
            None => space.trim_sinks(filter, &remaining)?,
        };
        // Removing states can remove the steps that satisfied the constraint, so only trimming is
        // idempotent.
        let count_after_change = usize::from(constraint.is_none());
        unchanged_count = if space.is_equal(&kept, &remaining) {
            unchanged_count + 1
        } else {
            count_after_change
        };
        remaining = kept;
    }
    Ok(remaining)
}

/// Returns the states of `within` from which `constraint` can be satisfied inside `within`.
pub fn restrict_to_constraint<S: Space + ?Sized>(
    space: &S,
    filter: &TransitionFilter,
    within: &StateSet,
    constraint: &FairnessConstraint,
) -> EngineResult<StateSet> {
    let disabled_states = space.intersection(&constraint.disabled_states, within)?;
    if space.is_equal(&disabled_states, within) {
        return Ok(disabled_states);
    }
    let action_sources = space.compute_image(
        Backward,
        &filter.with_required(&constraint.actions),
        within,
        within,
    )?;
    if constraint.is_strong {
        space.union(
            &disabled_states,
            &space.compute_reachable(Backward, filter, &action_sources, within, None)?,
        )
    } else {
        space.compute_reachable(
            Backward,
            filter,
            &space.union(&disabled_states, &action_sources)?,
            within,
            None,
        )
    }
}
