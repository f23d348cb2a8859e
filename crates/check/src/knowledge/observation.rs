//! Knowledge under `observation`, which depends only on the current view. Runs on any engine.

use std::sync::Arc;

use itertools::{Either, Itertools};
use stabcheck_engine::{EngineResult, StateSet};
use stabcheck_model::{Expr, GroupKnowledge, Model, Op, ProcessView, State, VarId};

use super::{create_same_view_predicate, list_observed_exprs};
use crate::temporal::{
    KnowledgeFact, KripkeStructure, PresentEvaluator, RunSearch, Term, TermArena, TermId,
};

/// Evaluates facts as sets of states, and caches them in `structure`.
pub struct ObservationKnowledge {
    model: Arc<Model>,
    /// The number of variables of a state of `structure`, of which the first are those of `model`.
    variable_count: usize,
    structure: KripkeStructure,
    /// The states that are a point of some computation, once they have been needed.
    points: Option<StateSet>,
}

impl ObservationKnowledge {
    pub fn new(model: Arc<Model>, variable_count: usize, structure: KripkeStructure) -> Self {
        Self { model, variable_count, structure, points: None }
    }

    /// Returns a Kripke structure that is labelled with the facts of `term`.
    pub fn build_structure(
        &mut self,
        terms: &mut TermArena,
        term: TermId,
    ) -> EngineResult<KripkeStructure> {
        for id in terms.get_facts(term).clone() {
            if self.structure.fact_states.contains_key(&id) {
                continue;
            }
            let fact = terms[id].clone();
            let refuting_states = self.compute_refuting_states(terms, &fact)?;
            let unknown = match fact.group {
                GroupKnowledge::Distributed => {
                    self.compute_indistinguishable_states(&fact.views, &refuting_states)?
                }
                GroupKnowledge::Common => self
                    .compute_closure_levels(&fact.views, refuting_states)?
                    .pop()
                    .expect("there is at least one level"),
            };
            self.structure
                .fact_states
                .insert(id, self.structure.space.difference(&self.structure.states, &unknown)?);
        }
        let fact_states =
            terms.get_facts(term).iter().map(|id| (*id, self.structure.fact_states[id].clone()));
        Ok(self.structure.with_facts(fact_states.collect()))
    }

    /// Returns a shortest chain of views and states from `state`, where `fact` must not be common
    /// knowledge. Each view cannot distinguish its state from the previous one, and the operand of
    /// `fact` can be false in the last state.
    pub fn find_indistinguishability_chain<'a>(
        &mut self,
        terms: &mut TermArena,
        fact: &'a KnowledgeFact,
        state: &State,
    ) -> EngineResult<Vec<(&'a ProcessView, State)>> {
        let refuting_states = self.compute_refuting_states(terms, fact)?;
        let mut levels = self.compute_closure_levels(&fact.views, refuting_states.clone())?;
        levels.insert(0, refuting_states);
        let (space, mut chain) = (&*self.structure.space, Vec::new());
        loop {
            let current_state = chain.last().map_or(state, |(_, state)| state);
            let mut nearest = None;
            for (distance, view) in (0..levels.len()).cartesian_product(&fact.views) {
                let same_view = create_same_view_predicate(
                    &list_observed_exprs(&self.model, std::slice::from_ref(view)),
                    current_state,
                );
                if let Some(next) = space.find_min_state(
                    &space
                        .intersection(&levels[distance], &space.evaluate_predicate(&same_view)?)?,
                )? {
                    nearest = Some((distance, view, next));
                    break;
                }
            }
            let (distance, view, next) = nearest.expect("the fact is not common knowledge here");
            chain.push((view, self.model.project_state(&next)));
            if distance == 0 {
                return Ok(chain);
            }
        }
    }

    /// Returns the states at which the operand of `fact` is false on some fair computation.
    fn compute_refuting_states(
        &mut self,
        terms: &mut TermArena,
        fact: &KnowledgeFact,
    ) -> EngineResult<StateSet> {
        let operand = fact.negated_operand;
        let structure = self.build_structure(terms, operand)?;
        if !terms.is_present(operand) || !terms.get_past_terms(operand).is_empty() {
            return compute_satisfiable_points(terms, &structure, operand);
        }
        // The operand depends only on the state, so it needs no automaton of its own.
        let points = match &self.points {
            Some(points) => points,
            None => {
                let constant_true = terms.add_term(Term::Constant(true));
                self.points.insert(compute_satisfiable_points(terms, &structure, constant_true)?)
            }
        };
        let states = PresentEvaluator::new(terms, &structure).evaluate_term(operand)?;
        if structure.space.is_equal(points, &structure.states) {
            return Ok(states);
        }
        structure.space.intersection(&states, points)
    }

    /// Returns, for k = 1, 2, … up to the fixpoint, the states within k indistinguishability steps
    /// of `initial_states`. Each step uses one of `views`.
    fn compute_closure_levels(
        &self,
        views: &[ProcessView],
        initial_states: StateSet,
    ) -> EngineResult<Vec<StateSet>> {
        let (space, mut levels) = (&*self.structure.space, Vec::new());
        loop {
            let inner = levels.last().unwrap_or(&initial_states);
            let mut outer = space.evaluate_predicate(&Expr::from_bool(false))?;
            for view in views {
                outer = space.union(
                    &outer,
                    &self.compute_indistinguishable_states(std::slice::from_ref(view), inner)?,
                )?;
            }
            if !levels.is_empty() && space.is_equal(inner, &outer) {
                return Ok(levels);
            }
            levels.push(outer);
        }
    }

    /// Returns the states that the union of `views` cannot distinguish from some state of `set`.
    fn compute_indistinguishable_states(
        &self,
        views: &[ProcessView],
        set: &StateSet,
    ) -> EngineResult<StateSet> {
        let space = &*self.structure.space;
        let (visible_variables, computed_exprs): (Vec<_>, Vec<_>) =
            list_observed_exprs(&self.model, views).into_iter().partition_map(|expr| {
                match find_revealed_variable(&expr) {
                    Some(variable) => Either::Left(variable),
                    None => Either::Right(expr),
                }
            });
        let hidden = (0..self.variable_count)
            .map(VarId::new)
            .filter(|id| !visible_variables.contains(id))
            .collect_vec();
        if computed_exprs.is_empty() {
            return space
                .intersection(&space.quantify_exists(set, &hidden)?, &self.structure.states);
        }
        let (mut remaining, mut found) =
            (set.clone(), space.evaluate_predicate(&Expr::from_bool(false))?);
        while let Some(state) = space.find_min_state(&remaining)? {
            space.budget().check()?;
            let view_class =
                space.evaluate_predicate(&create_same_view_predicate(&computed_exprs, &state))?;
            let same =
                space.quantify_exists(&space.intersection(&remaining, &view_class)?, &hidden)?;
            found = space.union(&found, &space.intersection(&same, &view_class)?)?;
            remaining = space.difference(&remaining, &view_class)?;
        }
        space.intersection(&found, &self.structure.states)
    }
}

/// Returns the states of `structure` at which `term` is true on some fair computation.
fn compute_satisfiable_points(
    terms: &mut TermArena,
    structure: &KripkeStructure,
    term: TermId,
) -> EngineResult<StateSet> {
    let root = terms.add_eventually(term);
    let search = RunSearch::new(terms, structure, root)?;
    search.product.project_set(&search.compute_satisfiable_points()?)
}

/// Returns the variable that `expr` is an injective function of, if this is evident from its form.
fn find_revealed_variable(expr: &Expr) -> Option<VarId> {
    match (expr.op(), expr.operands()) {
        (Op::Variable { id, .. }, _) => Some(*id),
        (Op::Sum, [term, offset]) if offset.as_constant().is_some() => find_revealed_variable(term),
        (Op::Lookup(table), [index])
            if table.iter().all_unique()
                && index.bounds().low >= 0
                && usize::try_from(index.bounds().high).is_ok_and(|high| high < table.len()) =>
        {
            find_revealed_variable(index)
        }
        _ => None,
    }
}
