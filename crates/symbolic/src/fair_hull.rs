//! Interleaves the fair-cycle algorithms, with an effort limit that doubles in each iteration.
//!
//! Any of them can be a thousand times faster than the others, unpredictably. Effort is counted in
//! operations rather than time, so a run is deterministic.

use stabcheck_engine::EngineResult;

use crate::diagram::Bdd;
use crate::fairness::CycleSearch;
use crate::lemmas::LemmaStore;
use crate::projections::ProjectionSet;

/// The effort limit of the first iteration. Most small queries finish within it.
const INITIAL_EFFORT: u64 = 4;

/// The effort multiplier for the projections, until they have reached their fixpoint.
const PROJECTION_EFFORT_FACTOR: u64 = 16;

/// The effort divisor for the cycle search that ignores fairness.
const UNFAIR_EFFORT_DIVISOR: u64 = 4;

/// Returns a fair hull of `within`, with the contract of [`CycleSearch::narrow_to_fair_hull`].
pub fn compute_fair_hull(
    cycle_search: CycleSearch,
    projections: &ProjectionSet,
    lemmas: &LemmaStore,
    within: &Bdd,
) -> EngineResult<Bdd> {
    if cycle_search.constraints.is_empty() {
        return cycle_search.compute_cycle_hull(within);
    }
    let mut constraints = lemmas.list_conclusions(cycle_search, within)?;
    constraints.extend_from_slice(cycle_search.constraints);
    let exact_search = CycleSearch { constraints: &constraints, ..cycle_search };
    let fair_hull = interleave_searches(exact_search, cycle_search, projections, within)?;
    if fair_hull.is_false() {
        lemmas.record_empty_hull(cycle_search, within)?;
    }
    Ok(fair_hull)
}

/// `exact_search` is `cycle_search` with further constraints that follow from its own.
fn interleave_searches(
    exact_search: CycleSearch,
    cycle_search: CycleSearch,
    projections: &ProjectionSet,
    within: &Bdd,
) -> EngineResult<Bdd> {
    let manager = &cycle_search.transitions.encoding.manager;
    let (mut remaining, mut narrowed) = (within.clone(), within.clone());
    let (mut is_narrowed, mut has_cycles, mut effort) = (false, false, INITIAL_EFFORT);
    while manager
        .run_with_effort_limit(effort, || exact_search.narrow_to_fair_hull(&mut remaining))?
        .is_none()
    {
        if !is_narrowed {
            let projection_effort = effort.saturating_mul(PROJECTION_EFFORT_FACTOR);
            is_narrowed = manager
                .run_with_effort_limit(projection_effort, || {
                    projections.narrow_by_projections(cycle_search, &mut narrowed)
                })?
                .is_some();
            if is_narrowed && narrowed != *within {
                remaining = narrowed.clone();
                continue;
            }
        }
        // Many protocols need no fairness. If there is no cycle at all, there is no fair one.
        if !has_cycles {
            match manager.run_with_effort_limit(effort / UNFAIR_EFFORT_DIVISOR, || {
                cycle_search.compute_cycle_hull(&narrowed)
            })? {
                Some(cycle_hull) if cycle_hull.is_false() => return Ok(cycle_hull),
                cycle_hull => has_cycles = cycle_hull.is_some(),
            }
        }
        effort = if is_narrowed && has_cycles { u64::MAX } else { effort.saturating_mul(2) };
    }
    Ok(remaining)
}
