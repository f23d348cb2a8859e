//! Longest paths by repeated images, for an engine with the full state space.
//!
//! The forward layer at index k has the states that follow k steps. A stabilizing protocol maps many
//! states to few, so these sets shrink much faster than the backward layers.

use itertools::Itertools;
use stabcheck_engine::Direction::{self, Backward, Forward};
use stabcheck_engine::{BigUint, EngineResult, ReachableStates, StateSet};
use stabcheck_model::TransitionFilter;

use crate::trace::StatePath;

/// Of a decreasing sequence of layers, one in this many is stored.
const CHECKPOINT_INTERVAL: usize = 4;

/// A search for the longest path that stays in `within` until its last step.
pub struct DepthSearch<'a> {
    pub covered: &'a ReachableStates,
    /// States that have a successor, and that the start states reach within this set.
    pub within: &'a StateSet,
}

impl DepthSearch<'_> {
    /// Returns the maximum number of steps, or `None` if that is unbounded.
    pub fn count_max_steps(&self) -> EngineResult<Option<u64>> {
        self.visit_layers(Forward, self.within, |_| Ok(()))
    }

    /// Returns the lexicographically least longest path, or `None` if the length is unbounded.
    pub fn find_longest_path(&self) -> EngineResult<Option<StatePath>> {
        self.find_longest_path_from(self.within, CHECKPOINT_INTERVAL)
    }

    /// Returns the number of start states for each maximum number of steps, and the result of
    /// [`Self::find_longest_path`]. Start states with no maximum are not counted.
    pub fn compute_histogram(&self) -> EngineResult<(Vec<BigUint>, Option<StatePath>)> {
        let (ReachableStates { space, start, states }, mut last_layer) =
            (self.covered, self.within.clone());
        // At index k, the number of start states from which some path has at least k steps.
        let (mut counts, starts_anywhere) =
            (vec![space.count_states(start)?], space.is_equal(start, states));
        let max_steps = self.visit_layers(Backward, self.within, |layer| {
            let starts = if starts_anywhere { layer } else { &space.intersection(layer, start)? };
            counts.push(space.count_states(starts)?);
            last_layer = layer.clone();
            Ok(())
        })?;
        counts.extend(max_steps.map(|_| BigUint::ZERO));
        let histogram = counts.iter().tuple_windows().map(|(count, next)| count - next).collect();
        let path = match (max_steps, space.find_min_state(&last_layer)?) {
            (None, _) => None,
            (_, Some(state)) => self.find_longest_path_from(&space.make_singleton(&state)?, 1)?,
            (_, None) => self.find_longest_path()?,
        };
        Ok((histogram, path))
    }

    /// Calls `visit` with `first_layer` and its images in `within`, and returns their number, or
    /// `None` if that is unbounded. Unless `first_layer` is `within`, it must be bounded.
    fn visit_layers(
        &self,
        direction: Direction,
        first_layer: &StateSet,
        mut visit: impl FnMut(&StateSet) -> EngineResult<()>,
    ) -> EngineResult<Option<u64>> {
        let (space, mut layer, mut layer_count) = (&*self.covered.space, first_layer.clone(), 0);
        while !space.is_empty(&layer) {
            space.budget().check()?;
            visit(&layer)?;
            let next =
                space.compute_image(direction, &TransitionFilter::all(), &layer, self.within)?;
            if space.is_equal(&next, &layer) {
                return Ok(None);
            }
            (layer, layer_count) = (next, layer_count + 1);
        }
        Ok(Some(layer_count))
    }

    /// Stores one layer in `interval`, which must then contain the layers up to the next stored one.
    /// If `first_layer` is empty, the path is the minimum start state.
    fn find_longest_path_from(
        &self,
        first_layer: &StateSet,
        interval: usize,
    ) -> EngineResult<Option<StatePath>> {
        let (space, all, mut layers) =
            (&*self.covered.space, &TransitionFilter::all(), Vec::<StateSet>::new());
        let store_layer = |layer: &StateSet| {
            // Only the last layer must be exact.
            if let Some(previous) =
                layers.len().checked_sub(1).filter(|index| !index.is_multiple_of(interval))
            {
                layers[previous] = layers[previous - 1].clone();
            }
            layers.push(layer.clone());
            Ok(())
        };
        if self.visit_layers(Forward, first_layer, store_layer)?.is_none() {
            return Ok(None);
        }
        // Restricts each set to the states from which a path continues to the last layer.
        for index in (1..layers.len()).rev() {
            space.budget().check()?;
            layers[index - 1] =
                space.compute_image(Backward, all, &layers[index], &layers[index - 1])?;
        }
        layers.push(
            if layers.is_empty() { &self.covered.start } else { &self.covered.states }.clone(),
        );
        let mut states = Vec::new();
        for layer in layers {
            let candidates = match states.last() {
                Some(state) => {
                    space.compute_image(Forward, all, &space.make_singleton(state)?, &layer)?
                }
                None => layer,
            };
            states.push(
                space
                    .find_min_state(&candidates)?
                    .expect("a state has a successor in the next set"),
            );
        }
        Ok(Some(StatePath::new(states, all)))
    }
}
