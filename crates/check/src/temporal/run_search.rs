//! Searches the product of a Kripke structure and an automaton for fair accepting runs.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_certify::Trace;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{EngineResult, FairnessConstraint, Space, StateSet};
use stabcheck_model::{ActionSet, Model, State, Step, TransitionFilter};
use stabcheck_results::{FailureKind, SpecError};

use super::automaton::{Automaton, AutomatonState};
use super::global::ComponentSearch;
use super::kripke::{KripkeStructure, StutterEncoding};
use super::present::PresentEvaluator;
use super::product::{ProductSpace, intersect_filters, split_product_state};
use super::run::AcceptingRun;
use super::terms::{TermArena, TermId};
use crate::CheckResult;
use crate::trace::{LassoSearch, StatePath, find_irredundant_indices};

/// The search for runs of one term.
pub struct RunSearch<'a> {
    structure: &'a KripkeStructure,
    terms: &'a TermArena,
    root: TermId,
    pub product: ProductSpace<'a>,
    start: StateSet,
    /// The product states that are reachable from `start`.
    pub reached: StateSet,
    constraints: Vec<FairnessConstraint>,
}

impl<'a> RunSearch<'a> {
    /// Builds and explores the product for `root`. `structure` must have the facts of `root`.
    pub fn new(
        terms: &'a TermArena,
        structure: &'a KripkeStructure,
        root: TermId,
    ) -> EngineResult<Self> {
        let product = ProductSpace::new(&*structure.space, Automaton::new(terms, structure, root)?);
        let (start, all) = (&structure.start, &structure.states);
        // With an unconditional self-loop, the initial automaton state pairs with every reachable
        // state, and the engine has already computed those.
        let has_initial_self_loop = product.iter_edges(Forward, 0).any(|edge| {
            edge.to == 0
                && edge.steps == TransitionFilter::all()
                && structure.space.is_equal(&edge.guard, all)
        });
        let seeds = product
            .lift_set(if has_initial_self_loop { all } else { start }, |automaton_state, _| {
                automaton_state == 0
            })?;
        let all_states = product.lift_set(all, |_, _| true)?;
        let reached = product.compute_reachable(
            Forward,
            &TransitionFilter::all(),
            &seeds,
            &all_states,
            None,
        )?;
        let start = product.lift_set(start, |automaton_state, _| automaton_state == 0)?;
        let constraints = build_constraints(terms, structure, &product)?;
        Ok(Self { structure, terms, root, product, start, reached, constraints })
    }

    /// Replaces `best_run` with a shorter finite run if there is one, or with any run if it is
    /// `None`.
    pub fn improve_run(
        &self,
        best_run: &mut Option<AcceptingRun>,
        model: &Model,
    ) -> CheckResult<()> {
        let best_length =
            best_run.as_ref().and_then(AcceptingRun::get_finite_length).unwrap_or(usize::MAX);
        match self.find_finite_run(model)? {
            Some(run) if run.get_finite_length() < Some(best_length) => *best_run = Some(run),
            None if best_run.is_none() => *best_run = self.find_lasso_run(model)?,
            _ => {}
        }
        Ok(())
    }

    /// Returns the shortest finite run: a prefix whose every continuation satisfies the term, or a
    /// computation that ends in a deadlock.
    fn find_finite_run(&self, model: &Model) -> CheckResult<Option<AcceptingRun>> {
        let (product, steps) = (&self.product, &TransitionFilter::all());
        let lasso_search = LassoSearch { space: product, steps, constraints: &self.constraints };
        let stutter_states = self.select_stutter_states(&self.reached)?;
        let active_states = product.difference(&self.reached, &stutter_states)?;
        let accepted_states =
            product.intersection(&self.compute_accepted_states()?, &active_states)?;
        let goal = match lasso_search.find_fair_states(&stutter_states)? {
            Some(terminated_states) => product.union(
                &accepted_states,
                &product.compute_image(Backward, steps, &terminated_states, &active_states)?,
            )?,
            None => accepted_states.clone(),
        };
        if product.is_empty(&goal) {
            return Ok(None);
        }
        let mut path = lasso_search.find_path(&self.start, &active_states, &goal)?;
        let last = product.make_singleton(path.last_state())?;
        if !product.is_empty(&product.intersection(&last, &accepted_states)?) {
            return self.build_run(model, FailureKind::BadPrefix, &path).map(Some);
        }
        let descendants = product.compute_reachable(
            Forward,
            steps,
            &last,
            &product.union(&last, &stutter_states)?,
            None,
        )?;
        let stutter_suffix = lasso_search.find_lasso(
            &last,
            &descendants,
            &product.intersection(&descendants, &stutter_states)?,
        )?;
        path.append_path(stutter_suffix.expect("the last state has a fair stutter suffix"));
        self.build_run(model, FailureKind::Deadlock, &path).map(Some)
    }

    /// Returns the product states of `set` in which the computation has terminated.
    fn select_stutter_states(&self, set: &StateSet) -> EngineResult<StateSet> {
        let product = &self.product;
        match &self.structure.stutter {
            StutterEncoding::Implicit(_) => {
                product.filter_set(set, |_, automaton_state| automaton_state.is_stuttering)
            }
            StutterEncoding::Explicit(stutter_states) => {
                product.intersection(set, &product.lift_set(stutter_states, |_, _| true)?)
            }
        }
    }

    /// Returns the search for fair components, if the fairness is global.
    fn create_component_search(&self) -> Option<ComponentSearch<'_>> {
        let KripkeStructure { global_fairness, states, .. } = self.structure;
        let (product, constraints) = (&self.product, &self.constraints[..]);
        global_fairness.as_ref().map(|fairness| ComponentSearch {
            fairness,
            product,
            states,
            constraints,
        })
    }

    /// Like [`Space::compute_fair_hull`], under the fairness of the model.
    fn compute_fair_hull(&self, within: &StateSet) -> EngineResult<StateSet> {
        let (product, steps) = (&self.product, &TransitionFilter::all());
        let Some(component_search) = self.create_component_search() else {
            return product.compute_fair_hull(steps, within, &self.constraints);
        };
        let stutter_states = self.select_stutter_states(within)?;
        product.union(
            &product.compute_fair_hull(steps, &stutter_states, &self.constraints)?,
            &component_search.compute_fair_states(&product.difference(within, &stutter_states)?)?,
        )
    }

    /// Returns a fair lasso. Requires that there is no finite run.
    fn find_lasso_run(&self, model: &Model) -> CheckResult<Option<AcceptingRun>> {
        let active_states = self
            .product
            .filter_set(&self.reached, |_, automaton_state| !automaton_state.is_stuttering)?;
        let lasso_search = LassoSearch {
            space: &self.product,
            steps: &TransitionFilter::all(),
            constraints: &self.constraints,
        };
        let lasso = match self.create_component_search() {
            None => lasso_search.find_lasso(&self.start, &active_states, &active_states)?,
            Some(search) => {
                let region = self
                    .product
                    .difference(&active_states, &self.select_stutter_states(&active_states)?)?;
                let Some(component) = search.find_fair_component(&region)? else { return Ok(None) };
                let mut path = lasso_search.find_path(&self.start, &active_states, &component)?;
                path.append_path(search.find_tour(path.last_state(), &component)?);
                Some(path)
            }
        };
        lasso.map(|path| self.build_run(model, FailureKind::FairCycle, &path)).transpose()
    }

    /// For a root `eventually F`, returns the product states at which F is true on some fair
    /// computation.
    pub fn compute_satisfiable_points(&self) -> EngineResult<StateSet> {
        let (product, steps) = (&self.product, &TransitionFilter::all());
        let pending_states = product.filter_set(&self.reached, |_, automaton_state| {
            self.is_root_pending(automaton_state)
        })?;
        let fulfilled_states = product.difference(&self.reached, &pending_states)?;
        let accepted_states = product.filter_set(&fulfilled_states, |_, automaton_state| {
            automaton_state.obligations.is_empty()
        })?;
        let fair_hull =
            self.compute_fair_hull(&product.difference(&fulfilled_states, &accepted_states)?)?;
        // These need no successor, which a constraint may cut.
        let decided_states = self.compute_accepted_states()?;
        let accepted_states = product
            .union(&accepted_states, &product.intersection(&decided_states, &fulfilled_states)?)?;
        let live_states = product.compute_reachable(
            Backward,
            steps,
            &product.union(&accepted_states, &fair_hull)?,
            &fulfilled_states,
            None,
        )?;
        product.union(
            &product.compute_image(Backward, steps, &live_states, &pending_states)?,
            &product.intersection(&decided_states, &pending_states)?,
        )
    }

    /// Whether the root term is among the obligations of `automaton_state`.
    pub fn is_root_pending(&self, automaton_state: &AutomatonState) -> bool {
        automaton_state.obligations.contains(&self.root)
    }

    /// Returns the product states in which every obligation is satisfied, whichever step follows.
    fn compute_accepted_states(&self) -> EngineResult<StateSet> {
        let is_accepting = |automaton_state: &AutomatonState| {
            automaton_state.obligations.is_empty() && !automaton_state.is_stuttering
        };
        self.product.build_set(|index, automaton_state| {
            if is_accepting(automaton_state) {
                return Ok(Some(self.structure.states.clone()));
            }
            let mut edges = self.product.iter_edges(Forward, index);
            let last = edges.find(|edge| {
                is_accepting(&self.product.automaton_states[edge.to])
                    && edge.steps == TransitionFilter::all()
            });
            Ok(last.map(|edge| edge.guard.clone()))
        })
    }

    /// Converts `path`, a path of the product, to a run of `model`.
    fn build_run(
        &self,
        model: &Model,
        kind: FailureKind,
        path: &StatePath,
    ) -> CheckResult<AcceptingRun> {
        let (points, automaton_states): (Vec<State>, Vec<usize>) =
            path.states.iter().map(split_product_state).unzip();
        let states = points.iter().map(|point| model.project_state(point)).collect();
        let mut trace = Trace { states, steps: Vec::new(), loop_start: path.loop_start };
        for (index, filter) in path.filters.iter().enumerate() {
            let next = path.loop_start.filter(|_| index + 1 == points.len()).unwrap_or(index + 1);
            let is_stutter = match &self.structure.stutter {
                StutterEncoding::Implicit(_) => {
                    self.product.automaton_states[automaton_states[next]].is_stuttering
                }
                StutterEncoding::Explicit(stutter_states) => {
                    self.structure.contains_state(stutter_states, &points[next])?
                }
            };
            let mut step = is_stutter.then(Step::default);
            for edge in self.product.iter_edges(Forward, automaton_states[index]) {
                if step.is_none()
                    && edge.to == automaton_states[next]
                    && self.structure.contains_state(&edge.guard, &points[index])?
                {
                    let steps = intersect_filters(filter, &edge.steps);
                    step =
                        model.find_step_between(&trace.states[index], &trace.states[next], &steps);
                }
            }
            let create_error = || {
                SpecError::Internal(format!(
                    "step {} of a run is not a transition of the model",
                    index + 1
                ))
            };
            trace.steps.push(step.ok_or_else(create_error)?);
        }
        let indices = find_irredundant_indices(&path.states, &trace.steps, path.loop_start);
        let mut fact_values = FxHashMap::default();
        for fact in self.terms.get_facts(self.root) {
            let holds = |&index: &usize| {
                self.structure.contains_state(&self.structure.fact_states[fact], &points[index])
            };
            fact_values.insert(*fact, indices.iter().map(holds).try_collect()?);
        }
        Ok(AcceptingRun { kind, trace: trace.select_indices(&indices), fact_values })
    }
}

/// Returns the automaton's generalized Büchi acceptance conditions as weak fairness constraints,
/// followed by the fairness constraints of `structure`.
fn build_constraints(
    terms: &TermArena,
    structure: &KripkeStructure,
    product: &ProductSpace,
) -> EngineResult<Vec<FairnessConstraint>> {
    let mut constraints = Vec::new();
    let obligations: BTreeSet<_> = product
        .automaton_states
        .iter()
        .flat_map(|automaton_state| &automaton_state.obligations)
        .collect();
    for id in obligations {
        if let Some((goals, actions)) = terms.match_recurrence(*id) {
            let goal = PresentEvaluator::new(terms, structure).evaluate_any(&goals)?;
            let disabled_states = product.build_set(|_, automaton_state| {
                Ok(Some(
                    if automaton_state.obligations.contains(id) {
                        &goal
                    } else {
                        &structure.states
                    }
                    .clone(),
                ))
            })?;
            constraints.push(FairnessConstraint { actions, disabled_states, is_strong: false });
        } else if product
            .automaton_states
            .iter()
            .any(|automaton_state| automaton_state.pending_eventualities.contains(id))
        {
            let disabled_states = product.lift_set(&structure.states, |_, automaton_state| {
                !automaton_state.pending_eventualities.contains(id)
            })?;
            constraints.push(FairnessConstraint {
                actions: ActionSet::default(),
                disabled_states,
                is_strong: false,
            });
        }
    }
    for constraint in structure.constraints.iter() {
        constraints.push(FairnessConstraint {
            disabled_states: product.lift_set(&constraint.disabled_states, |_, _| true)?,
            ..constraint.clone()
        });
    }
    Ok(constraints)
}
