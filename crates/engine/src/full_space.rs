//! Implements [`Engine`] on any [`Space`] whose universe is the full state space.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use stabcheck_model::{Expr, Model, State, TransitionFilter};

use crate::Direction::Forward;
use crate::constrained_space::ConstrainedSpace;
use crate::{Engine, EngineResult, ReachableStates, SearchResult, Space, StateSet};
use stabcheck_results::StateSpaceStats;

/// An engine on a space that contains every state of the model.
pub struct FullSpaceEngine {
    model: Arc<Model>,
    space: Rc<dyn Space>,
    reachable: RefCell<FxHashMap<Expr, StateSet>>,
}

impl FullSpaceEngine {
    /// Creates the engine. The universe of `space` must be every state of `model`; the engine
    /// restricts it to the constraint.
    pub fn new(model: Arc<Model>, space: impl Space + 'static) -> Self {
        let space: Rc<dyn Space> = if model.has_constraint() {
            Rc::new(ConstrainedSpace { inner: space, constraint: model.constraint.expr().clone() })
        } else {
            Rc::new(space)
        };
        Self { model, space, reachable: RefCell::default() }
    }

    fn get_universe(&self) -> EngineResult<StateSet> {
        self.space.evaluate_predicate(&Expr::from_bool(true))
    }

    /// Returns the states reachable from `from`, or `None` if one of them satisfies `until`.
    fn compute_reachable_unless_hit(
        &self,
        from: &Expr,
        until: &Expr,
    ) -> EngineResult<Option<StateSet>> {
        let space = &*self.space;
        let until = (!until.is_false()).then(|| space.evaluate_predicate(until)).transpose()?;
        let cached = self.reachable.borrow().get(from).cloned();
        let reached = match cached {
            Some(cached) => cached,
            None => {
                let start = space.evaluate_predicate(from)?;
                if from.is_true() || space.is_closed(&start)? {
                    start
                } else {
                    let universe = self.get_universe()?;
                    space.compute_reachable(
                        Forward,
                        &TransitionFilter::all(),
                        &start,
                        &universe,
                        until.as_ref(),
                    )?
                }
            }
        };
        if let Some(until) = &until
            && !space.is_empty(&space.intersection(&reached, until)?)
        {
            return Ok(None);
        }
        self.reachable.borrow_mut().insert(from.clone(), reached.clone());
        Ok(Some(reached))
    }

    /// Returns the shortest path from `from` to `to`. A state of `to` must be reachable.
    fn find_path(&self, from: &Expr, to: &Expr) -> EngineResult<Vec<State>> {
        let (from, to) = (self.space.evaluate_predicate(from)?, self.space.evaluate_predicate(to)?);
        let path = self.space.find_shortest_path(
            &TransitionFilter::all(),
            &from,
            &self.get_universe()?,
            &to,
        )?;
        Ok(path.expect("the target is reachable"))
    }
}

impl Engine for FullSpaceEngine {
    fn model(&self) -> &Arc<Model> {
        &self.model
    }

    fn has_full_space(&self) -> bool {
        true
    }

    fn find_witness(&self, predicate: &Expr) -> EngineResult<Option<State>> {
        self.space.find_min_state(&self.space.evaluate_predicate(predicate)?)
    }

    fn find_closure_violation(&self, inside: &Expr) -> EngineResult<Option<Vec<State>>> {
        let set = self.space.evaluate_predicate(inside)?;
        let cached = self
            .reachable
            .borrow()
            .get(inside)
            .map(|reachable| self.space.is_equal(reachable, &set));
        if cached.map_or_else(|| self.space.is_closed(&set), Ok)? {
            self.reachable.borrow_mut().insert(inside.clone(), set);
            return Ok(None);
        }
        self.find_path(inside, &inside.not()).map(Some)
    }

    fn search_path(
        &self,
        from: &Expr,
        to: &Expr,
        preferred: &Expr,
    ) -> EngineResult<SearchResult<BigUint>> {
        let space = &*self.space;
        if let Some(reached) = self.compute_reachable_unless_hit(from, to)? {
            return space.count_states(&reached).map(SearchResult::Exhausted);
        }
        let path = self.find_path(from, to)?;
        let preferred_target = to.and(preferred);
        if preferred_target.is_false() || preferred_target.holds_in(&path[path.len() - 1]) {
            return Ok(SearchResult::Found(path));
        }
        let (goal, mut level_count, mut is_at_same_depth) =
            (space.evaluate_predicate(&preferred_target)?, 0, false);
        space.visit_levels(
            &TransitionFilter::all(),
            &space.evaluate_predicate(from)?,
            &self.get_universe()?,
            &mut |level| {
                level_count += 1;
                is_at_same_depth = !space.is_empty(&space.intersection(level, &goal)?);
                Ok(!is_at_same_depth && level_count < path.len())
            },
        )?;
        Ok(SearchResult::Found(if is_at_same_depth {
            self.find_path(from, &preferred_target)?
        } else {
            path
        }))
    }

    fn compute_stats(&self, from: &Expr, to: &Expr) -> EngineResult<SearchResult<StateSpaceStats>> {
        let space = &*self.space;
        let Some(reached) = self.compute_reachable_unless_hit(from, to)? else {
            return self.find_path(from, to).map(SearchResult::Found);
        };
        let (start, mut level_count) = (space.evaluate_predicate(from)?, 0);
        space.visit_levels(&TransitionFilter::all(), &start, &reached, &mut |_| {
            level_count += 1;
            space.budget().record_progress(|progress| progress.levels = level_count);
            Ok(true)
        })?;
        Ok(SearchResult::Exhausted(StateSpaceStats {
            start_count: space.count_states(&start)?,
            state_count: space.count_states(&reached)?,
            transition_count: space.count_transitions(&reached)?,
            level_count,
        }))
    }

    fn is_reachable(&self, from: &Expr, to: &Expr) -> EngineResult<bool> {
        Ok(self.compute_reachable_unless_hit(from, to)?.is_none())
    }

    fn compute_reachable_states(&self, from: &Expr) -> EngineResult<ReachableStates> {
        let states = self
            .compute_reachable_unless_hit(from, &Expr::from_bool(false))?
            .expect("no state is false");
        Ok(ReachableStates {
            space: self.space.clone(),
            start: self.space.evaluate_predicate(from)?,
            states,
        })
    }
}
