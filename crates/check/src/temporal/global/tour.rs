//! Builds a cycle through a fair component that takes every required step.

use indexmap::IndexMap;
use itertools::Itertools;
use stabcheck_certify::RequiredSteps;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{EngineResult, Space, StateSet};
use stabcheck_model::{State, Step, TransitionFilter};

use super::ComponentSearch;
use crate::trace::StatePath;

/// The required steps of one model state that the cycle has not taken yet.
struct UntakenSteps {
    /// The product states of the component above the model state.
    sources: StateSet,
    steps: Vec<Step>,
}

impl ComponentSearch<'_> {
    /// Returns a cycle from `entry` through the fair `component`. It is accepting, and takes every
    /// required step of its states unless [`RequiredSteps`] finds too many.
    pub fn find_tour(&self, entry: &State, component: &StateSet) -> EngineResult<StatePath> {
        let (product, model, all) = (self.product, &*self.fairness.model, &TransitionFilter::all());
        let search = self.create_lasso_search(all);
        let project_state = |state: &State| model.project_state(state);
        let mut path = search.find_fair_cycle(entry, component)?;
        path.states.push(entry.clone());
        path.loop_start = None;

        let mut required_steps = RequiredSteps::new(model, &self.fairness.required_steps);
        let (mut untaken, mut scanned_count) = (IndexMap::new(), 0);
        let mut goal = product.build_set(|_, _| Ok(None))?;
        while let Some(added) =
            required_steps.add_states(path.states[scanned_count..].iter().map(project_state))
        {
            scanned_count = path.states.len();
            for (state, steps) in added.into_iter().filter(|(_, steps)| !steps.is_empty()) {
                let sources = self.select_states_above(&state, component)?;
                goal = product.union(&goal, &sources)?;
                untaken.insert(state, UntakenSteps { sources, steps });
            }
            if untaken.is_empty() && path.last_state() == entry {
                break;
            }
            let state = project_state(path.last_state());
            let current = product.make_singleton(path.last_state())?;
            let Some(UntakenSteps { sources, steps }) = untaken.get_mut(&state) else {
                let goal = if untaken.is_empty() { &product.make_singleton(entry)? } else { &goal };
                path.append_path(search.find_path(&current, component, goal)?);
                continue;
            };
            let step = steps.remove(0);
            path.append_path(
                self.find_path_with_step(&current, &state, sources, &step, component)?,
            );
            if steps.is_empty() {
                goal = product.difference(&goal, sources)?;
                untaken.swap_remove(&state);
            }
        }
        let (current, entry) =
            (product.make_singleton(path.last_state())?, product.make_singleton(entry)?);
        path.append_path(search.find_path(&current, component, &entry)?);
        path.states.pop();
        path.loop_start = Some(0);
        Ok(path)
    }

    /// Returns a shortest path in `component` from `current` whose last transition takes `step` from
    /// the model state `state`. `sources` are the product states above `state`.
    fn find_path_with_step(
        &self,
        current: &StateSet,
        state: &State,
        sources: &StateSet,
        step: &Step,
        component: &StateSet,
    ) -> EngineResult<StatePath> {
        let (product, model, all) = (self.product, &*self.fairness.model, &TransitionFilter::all());
        let targets = self.select_states_above(&model.apply_step(state, step), component)?;
        let origins = product.compute_step_image(Backward, step, &targets, sources)?;
        let mut path = self.create_lasso_search(all).find_path(current, component, &origins)?;
        let origin = product.make_singleton(path.last_state())?;
        let next = product
            .find_min_state(&product.compute_step_image(Forward, step, &origin, &targets)?)?;
        let actions = step.0.iter().map(|choice| choice.action).collect_vec();
        let filter = TransitionFilter {
            forbidden: model.action_ids().filter(|action| !actions.contains(action)).collect(),
            required: actions.iter().map(|&action| [action].into_iter().collect()).collect(),
        };
        let states = vec![path.last_state().clone(), next.expect("`origin` has this step")];
        path.append_path(StatePath::new(states, &filter));
        Ok(path)
    }

    /// Returns the product states of `component` whose model state is `state`.
    fn select_states_above(&self, state: &State, component: &StateSet) -> EngineResult<StateSet> {
        let (product, base) = (self.product, self.product.base);
        let base_states = match self.fairness.hidden_variables.is_empty() {
            true => base.make_singleton(state)?,
            false => base.evaluate_predicate(&self.fairness.model.build_state_predicate(state))?,
        };
        product.intersection(component, &product.lift_set(&base_states, |_, _| true)?)
    }
}
