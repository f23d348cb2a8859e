//! Fair cycles under global fairness.
//!
//! A set of product states is *fair* if it is strongly connected, satisfies the acceptance
//! conditions, and *covers* the required steps of its model states: each is the projection of some
//! transition inside the set. A step is required of a model state, and not of each product state
//! above it, so the automaton does not change which computations are fair.
//!
//! This is a Streett condition with one pair for each step. As in the usual algorithm for those,
//! the search removes the states with an uncovered step, and decomposes the rest into components.

mod tour;

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use stabcheck_engine::Direction::Backward;
use stabcheck_engine::{EngineResult, FairnessConstraint, Space, StateSet, StopReason};
use stabcheck_model::{Expr, FairnessKind, FairnessStrength, Model, TransitionFilter, VarId};

use super::automaton::{Automaton, AutomatonEdge, AutomatonState};
use super::product::{ProductSpace, get_product_parts, intersect_filters, split_product_state};
use crate::start_states::build_cut_predicate;
use crate::trace::{LassoSearch, StatePath};

/// The steps that global fairness requires, in a space whose states extend those of a model.
#[derive(Clone)]
pub struct GlobalFairness {
    /// The model. Its variables are the first of the space.
    pub model: Arc<Model>,
    /// Admits the required steps.
    pub required_steps: TransitionFilter,
    /// The states with a required step that no cycle may take.
    pub excluded_states: Expr,
    /// The other variables of the space.
    pub hidden_variables: Vec<VarId>,
    /// Whether the codes of `hidden_variables` after a step also depend on those before it. Coverage
    /// is then only approximated, and a search may be inconclusive.
    pub has_memory: bool,
}

impl GlobalFairness {
    /// Returns the requirement of `model`, or `None` if its fairness is not global. `model` must
    /// have its whole constraint, which the model of an engine does not.
    pub fn from_model(model: &Arc<Model>) -> EngineResult<Option<Self>> {
        if model.fairness.strength != FairnessStrength::Global {
            return Ok(None);
        }
        Ok(Some(Self {
            model: model.clone(),
            required_steps: model.build_required_step_filter(),
            excluded_states: build_cut_predicate(model, |action| {
                action.fairness_kind != FairnessKind::Optional
            })?,
            hidden_variables: Vec::new(),
            has_memory: false,
        }))
    }

    /// Adapts the requirement to a space whose states have `variable_count` variables.
    #[must_use]
    pub fn with_variable_count(self, variable_count: usize) -> Self {
        let hidden_variables =
            (self.model.variables.len()..variable_count).map(VarId::new).collect();
        Self { hidden_variables, ..self }
    }

    /// Returns a globally fair lasso of `search` that starts in `from`, has its stem in `within`, and
    /// has its cycle in `region`. The filter of `search` applies only to the cycle. `states` must
    /// be closed and contain `within`, and `from` must reach every state of `region` in `within`.
    pub fn find_lasso(
        &self,
        search: LassoSearch,
        states: &StateSet,
        [from, within, region]: [&StateSet; 3],
    ) -> EngineResult<Option<StatePath>> {
        let edge =
            AutomatonEdge { from: 0, to: 0, guard: states.clone(), steps: search.steps.clone() };
        let automaton =
            Automaton { automaton_states: vec![AutomatonState::default()], edges: vec![edge] };
        let product = &ProductSpace::new(search.space, automaton);
        let lift_set = |set: &StateSet| product.lift_set(set, |_, _| true);
        let lift_constraint = |constraint: &FairnessConstraint| {
            let disabled_states = lift_set(&constraint.disabled_states)?;
            EngineResult::Ok(FairnessConstraint { disabled_states, ..constraint.clone() })
        };
        let constraints: Vec<_> = search.constraints.iter().map(lift_constraint).try_collect()?;
        let component_search =
            ComponentSearch { fairness: self, product, states, constraints: &constraints };
        let Some(component) = component_search.find_fair_component(&lift_set(region)?)? else {
            return Ok(None);
        };
        let stem_search = LassoSearch { steps: &TransitionFilter::all(), ..search };
        let mut path = stem_search.find_path(from, within, &product.project_set(&component)?)?;
        let entry = path.last_state().0.iter().copied().chain([0]).collect();
        let mut cycle = component_search.find_tour(&entry, &component)?;
        cycle.states.iter_mut().for_each(|state| *state = split_product_state(state).0);
        cycle
            .filters
            .iter_mut()
            .for_each(|filter| *filter = intersect_filters(filter, search.steps));
        path.append_path(cycle);
        Ok(Some(path))
    }
}

/// The search for the fair sets of one product.
pub struct ComponentSearch<'a> {
    pub fairness: &'a GlobalFairness,
    pub product: &'a ProductSpace<'a>,
    /// The states of the base space, which are closed under its steps.
    pub states: &'a StateSet,
    /// The acceptance conditions, and the constraints that global fairness implies.
    pub constraints: &'a [FairnessConstraint],
}

/// The transitions of a product from some base states to others, under one filter.
struct EdgeBundle<'a> {
    sources: StateSet,
    steps: &'a TransitionFilter,
    targets: &'a StateSet,
}

impl ComponentSearch<'_> {
    /// Returns a fair subset of `within`, if there is one. `within` has no stutter step.
    pub fn find_fair_component(&self, within: &StateSet) -> EngineResult<Option<StateSet>> {
        let mut candidates = self.split_by_automaton(within)?;
        let mut has_undecided = false;
        let component = self.pop_fair_component(&mut candidates, &mut has_undecided)?;
        if component.is_none() && has_undecided {
            Err(create_inconclusive_stop())
        } else {
            Ok(component)
        }
    }

    /// Returns the states with a path in `within` to a fair subset. `within` has no stutter step.
    pub fn compute_fair_states(&self, within: &StateSet) -> EngineResult<StateSet> {
        let (product, all) = (self.product, &TransitionFilter::all());
        let mut fair_states = product.build_set(|_, _| Ok(None))?;
        for region in self.split_by_automaton(within)? {
            let (mut candidates, mut has_undecided) = (vec![self.prune_states(region)?], false);
            // Each step then has one transition, so every bottom component is fair.
            if self.list_bundles(&candidates[0])?.len() == 1 && !self.fairness.has_memory {
                fair_states = product.union(&fair_states, &candidates.remove(0))?;
            }
            while let Some(component) =
                self.pop_fair_component(&mut candidates, &mut has_undecided)?
            {
                let ancestors =
                    product.compute_reachable(Backward, all, &component, within, None)?;
                fair_states = product.union(&fair_states, &ancestors)?;
                for candidate in &mut candidates {
                    *candidate = product.difference(candidate, &ancestors)?;
                }
            }
            if has_undecided {
                return Err(create_inconclusive_stop());
            }
        }
        product.compute_reachable(Backward, all, &fair_states, within, None)
    }

    fn split_by_automaton(&self, within: &StateSet) -> EngineResult<Vec<StateSet>> {
        let components = self.product.list_automaton_components(within).into_iter();
        components
            .map(|members| self.product.filter_set(within, |index, _| members.contains(&index)))
            .collect()
    }

    /// Decomposes `candidates` until one is fair, and removes that one. Every fair set lies within
    /// one candidate.
    fn pop_fair_component(
        &self,
        candidates: &mut Vec<StateSet>,
        has_undecided: &mut bool,
    ) -> EngineResult<Option<StateSet>> {
        let product = self.product;
        while let Some(candidate) = candidates.pop() {
            let candidate = self.prune_states(candidate)?;
            if product.is_empty(&candidate) {
                continue;
            }
            let component = self
                .create_lasso_search(&TransitionFilter::all())
                .find_bottom_component(&candidate)?;
            let remainder = product.difference(&candidate, &component)?;
            let pruned = if product.is_empty(&remainder) {
                candidate
            } else {
                self.prune_states(component.clone())?
            };
            candidates.push(remainder);
            if !product.is_equal(&pruned, &component) {
                candidates.push(pruned);
            } else if self.fairness.has_memory
                && !product.base.is_empty(&self.compute_uncovered_states(&component)?)
            {
                *has_undecided = true;
            } else {
                return Ok(Some(component));
            }
        }
        Ok(None)
    }

    fn create_lasso_search<'a>(&'a self, steps: &'a TransitionFilter) -> LassoSearch<'a> {
        LassoSearch { space: self.product, steps, constraints: self.constraints }
    }

    /// Returns the greatest subset of `set` that covers its required steps, and in which every state
    /// reaches an accepting cycle. It contains every fair subset.
    fn prune_states(&self, mut set: StateSet) -> EngineResult<StateSet> {
        let (product, base, required_steps) =
            (self.product, self.product.base, &self.fairness.required_steps);
        let mut removed = base
            .intersection(self.states, &base.evaluate_predicate(&self.fairness.excluded_states)?)?;
        let mut is_accepting = false;
        while !product.is_empty(&set) {
            let outside =
                base.difference(self.states, &self.saturate_set(product.project_set(&set)?)?)?;
            let escaping = base.compute_reachable(
                Backward,
                required_steps,
                &base.union(&outside, &removed)?,
                self.states,
                None,
            )?;
            let closed = product.difference(&set, &product.lift_set(&escaping, |_, _| true)?)?;
            if is_accepting && product.is_equal(&closed, &set) {
                break;
            }
            set = match self
                .create_lasso_search(&TransitionFilter::all())
                .find_fair_states(&closed)?
            {
                Some(accepting) => accepting,
                None => product.build_set(|_, _| Ok(None))?,
            };
            if !self.fairness.has_memory {
                removed = self.compute_uncovered_states(&set)?;
            }
            is_accepting = true;
        }
        Ok(set)
    }

    /// Returns the base states that have the same model state as one of `set`.
    fn saturate_set(&self, set: StateSet) -> EngineResult<StateSet> {
        let (base, hidden_variables) = (self.product.base, &self.fairness.hidden_variables);
        if hidden_variables.is_empty() {
            return Ok(set);
        }
        base.intersection(&base.quantify_exists(&set, hidden_variables)?, self.states)
    }

    /// Returns the transitions inside `set`, by target automaton state and filter.
    fn list_bundles<'a>(&'a self, set: &'a StateSet) -> EngineResult<Vec<EdgeBundle<'a>>> {
        let (base, parts) = (self.product.base, get_product_parts(set));
        let mut bundles = IndexMap::<_, EdgeBundle>::new();
        for AutomatonEdge { from, to, guard, steps } in &self.product.edges {
            let (Some(sources), Some(targets)) = (&parts[*from], &parts[*to]) else { continue };
            let sources = base.intersection(sources, guard)?;
            match bundles.get_mut(&(to, steps)) {
                _ if base.is_empty(&sources) => {}
                Some(bundle) => bundle.sources = base.union(&bundle.sources, &sources)?,
                None => drop(bundles.insert((to, steps), EdgeBundle { sources, steps, targets })),
            }
        }
        Ok(bundles.into_values().collect())
    }

    /// Returns the base states of `set` with a required step that no transition inside `set` takes.
    /// With memory, the transition must leave the same base state, so the result may be too large.
    fn compute_uncovered_states(&self, set: &StateSet) -> EngineResult<StateSet> {
        let (base, mut bundles) = (self.product.base, self.list_bundles(set)?);
        for bundle in bundles.iter_mut().filter(|_| !self.fairness.has_memory) {
            bundle.sources = self.saturate_set(bundle.sources.clone())?;
        }
        let mut uncovered = base.evaluate_predicate(&Expr::from_bool(false))?;
        // Each entry is a class of steps that the bundles before its index do not take.
        let required_steps = self.fairness.required_steps.clone();
        let mut stack =
            vec![(0, self.product.project_set(set)?, required_steps, self.states.clone())];
        while let Some((index, sources, steps, targets)) = stack.pop() {
            base.budget().check()?;
            let mut sources = base.difference(&sources, &uncovered)?;
            if base.is_empty(&sources) || base.is_empty(&targets) {
                continue;
            }
            sources = base.compute_image(Backward, &steps, &targets, &sources)?;
            for (bundle, next_index) in bundles[index..].iter().zip(index + 1..) {
                let inside = base.intersection(&sources, &bundle.sources)?;
                if base.is_empty(&inside) {
                    continue;
                }
                sources = base.difference(&sources, &inside)?;
                let TransitionFilter { forbidden, required } = bundle.steps;
                let rejections = required.iter().map(|actions| steps.with_forbidden(actions));
                for rejected in rejections
                    .chain((!forbidden.is_empty()).then(|| steps.with_required(forbidden)))
                {
                    stack.push((
                        next_index,
                        inside.clone(),
                        rejected,
                        base.intersection(&targets, bundle.targets)?,
                    ));
                }
                stack.push((
                    next_index,
                    inside,
                    steps.clone(),
                    base.difference(&targets, bundle.targets)?,
                ));
            }
            uncovered = base.union(&uncovered, &sources)?;
        }
        Ok(uncovered)
    }
}

fn create_inconclusive_stop() -> StopReason {
    StopReason::Inconclusive(
        "a cycle may be globally fair, depending on what the processes remember; use `knowledge observation`".into(),
    )
}
