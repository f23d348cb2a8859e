//! Implements [`Engine`]: a query is reduced if that pays, and otherwise goes to the sparse engine.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stabcheck_engine::{
    BigUint, Budget, Engine, EngineResult, ReachableStates, SearchResult, Space, StopReason,
};
use stabcheck_explicit::packed::BATCH_SIZE;
use stabcheck_explicit::table::{EvaluationScratch, StateFilter};
use stabcheck_model::{Expr, Model, State};
use stabcheck_results::{StateSpaceStats, SymmetryOrder};
use stabcheck_sparse::SparseEngine;

use crate::canonical::Canonicalizer;
use crate::context::EngineContext;
use crate::group::SymmetryGroup;
use crate::search::OrbitSearch;
use crate::space::QuotientSpace;
use crate::workers::Worker;

/// The estimated time of a reduced transition relative to an unreduced one, as a base-2 logarithm.
const TRANSITION_COST_BITS: f64 = 2.0;

/// A closure check of more than 2^this representatives goes to the sparse engine, which refuses it.
const MAX_CLOSURE_BITS: f64 = 34.0;

/// [`Engine::estimate_start_bits`] looks for a symmetry above this many times the bits of
/// [`Thresholds::max_unreduced_states`]. It delays the other engines, which are quick below that.
const ESTIMATE_BITS_FACTOR: f64 = 1.6;

/// When a search is reduced.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// A search of at most this many states is not reduced, and costs no detection.
    pub max_unreduced_states: u64,
    /// A group with fewer elements is not used.
    pub min_group_order: u64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { max_unreduced_states: 1 << 15, min_group_order: 4 }
    }
}

/// What is known about the searches from one start set.
#[derive(Default)]
struct StartCache {
    /// Whether a search has exceeded [`Thresholds::max_unreduced_states`].
    is_large: bool,
    /// The group of the start set, once it is computed. It is `None` if it is too small.
    group: Option<Option<Canonicalizer>>,
    /// The latest search. Its group may be a subgroup of `group`.
    search: Option<Rc<RefCell<OrbitSearch>>>,
    space: Option<(Rc<QuotientSpace>, SymmetryOrder)>,
}

/// The sparse engine with symmetry reduction. Every result is that of the unreduced model.
pub struct SymmetricEngine {
    context: Rc<EngineContext>,
    thresholds: Thresholds,
    caches: RefCell<FxHashMap<Expr, StartCache>>,
    /// The predicate of the latest closure check, which a convergence check uses next as its target.
    closure_predicate: RefCell<Option<Expr>>,
}

impl SymmetricEngine {
    /// Adds symmetry reduction to `unreduced`, which must have `budget`, one host and no checkpoints.
    pub fn new(unreduced: SparseEngine, budget: Budget, thresholds: Thresholds) -> Self {
        let (caches, closure_predicate) = Default::default();
        let context = Rc::new(EngineContext::new(unreduced, budget));
        Self { context, thresholds, caches, closure_predicate }
    }

    fn get_cache(&self, from: &Expr) -> RefMut<'_, StartCache> {
        RefMut::map(self.caches.borrow_mut(), |caches| caches.entry(from.clone()).or_default())
    }

    fn get_max_unreduced_bits(&self) -> f64 {
        (self.thresholds.max_unreduced_states as f64).log2()
    }

    /// Returns a group that preserves `predicates`, unless it is too small.
    fn detect_group(&self, predicates: &[&Expr]) -> EngineResult<Option<Canonicalizer>> {
        let group = self.context.get_detector()?.find_group(predicates)?;
        let is_worthwhile = group.count_elements() >= self.thresholds.min_group_order.into();
        Ok(is_worthwhile
            .then(|| Canonicalizer::new(self.model(), self.context.unreduced.layout(), group)))
    }

    /// Returns a group that preserves `from` and `predicates`, unless it is too small.
    fn find_group(&self, from: &Expr, predicates: &[&Expr]) -> EngineResult<Option<Canonicalizer>> {
        let cached = self.get_cache(from).group.clone();
        let group = cached.map_or_else(|| self.detect_group(&[from]), Ok)?;
        self.get_cache(from).group = Some(group.clone());
        match group {
            Some(canonicalizer) if !self.are_invariant(canonicalizer.group(), predicates)? => {
                self.detect_group(&[&[from], predicates].concat())
            }
            group => Ok(group),
        }
    }

    fn are_invariant(&self, group: &SymmetryGroup, predicates: &[&Expr]) -> EngineResult<bool> {
        for predicate in predicates.iter().filter(|predicate| predicate.as_constant().is_none()) {
            if !self.context.get_detector()?.is_invariant(group, predicate)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn create_search(
        &self,
        from: &Expr,
        canonicalizer: Canonicalizer,
    ) -> EngineResult<OrbitSearch> {
        let worker = Worker { generator: self.context.unreduced.take_generator()?, canonicalizer };
        OrbitSearch::new(self.model().clone(), from.clone(), worker, &self.context.budget)
    }

    /// Whether a search from `from` that stops in `to` is large enough to be reduced.
    fn is_search_large(&self, from: &Expr, to: &Expr) -> EngineResult<bool> {
        let (was_large, max_state_count) =
            (self.get_cache(from).is_large, self.thresholds.max_unreduced_states);
        let is_large = was_large
            || (self.model().compute_state_bits() > self.get_max_unreduced_bits()
                && self.context.unreduced.is_search_larger(from, to, max_state_count)?);
        self.get_cache(from).is_large = is_large;
        Ok(is_large)
    }

    /// Returns a search from `from` whose group preserves `predicates`, if there is such a group.
    fn get_search(
        &self,
        from: &Expr,
        predicates: &[&Expr],
    ) -> EngineResult<Option<Rc<RefCell<OrbitSearch>>>> {
        let cached = self.get_cache(from).search.clone();
        if let Some(search) = cached
            && self.are_invariant(search.borrow().pool.group(), predicates)?
        {
            return Ok(Some(search));
        }
        let Some(canonicalizer) = self.find_group(from, predicates)? else { return Ok(None) };
        let search = Rc::new(RefCell::new(self.create_search(from, canonicalizer)?));
        self.get_cache(from).search = Some(search.clone());
        Ok(Some(search))
    }

    /// Runs `query` on a search from `from` whose group preserves `to` and `preferred`. Returns
    /// `None` if the search should not be reduced.
    fn run_reduced<T>(
        &self,
        from: &Expr,
        [to, preferred]: [&Expr; 2],
        query: impl FnOnce(&mut OrbitSearch) -> EngineResult<T>,
    ) -> EngineResult<Option<T>> {
        if !self.is_search_large(from, to)? {
            return Ok(None);
        }
        let Some(search) = self.get_search(from, &[to, preferred])? else { return Ok(None) };
        // The sparse engine finds a target among many start states without enumerating them.
        if !to.is_false()
            && self.context.unreduced.estimate_start_bits(from)?
                > self.get_max_unreduced_bits().max(16.0)
            && self.find_witness(&from.and(to))?.is_some()
        {
            return Ok(None);
        }
        let search = &mut *search.borrow_mut();
        self.context.record_symmetry(Some(search.pool.group().order().clone()));
        query(search).inspect_err(|_| self.get_cache(from).search = None).map(Some)
    }

    /// Whether no step leaves the start states of `search`, which are those of `inside`.
    fn is_closed(&self, search: &mut OrbitSearch, inside: &Expr) -> EngineResult<bool> {
        let (layout, budget) = (self.context.unreduced.layout(), &self.context.budget);
        let (mut enumerator, words) = (search.create_start_enumerator()?, layout.word_count());
        let (mut outside, mut scratch) =
            (StateFilter::new(layout, &inside.not()), EvaluationScratch::default());
        let Worker { generator, canonicalizer } = search.pool.get_first_worker();
        let (mut is_closed, mut images, mut representatives) = (true, Vec::new(), Vec::new());
        while is_closed && let Some(states) = enumerator.next_batch(budget)? {
            states.clone_into(&mut images);
            canonicalizer.canonicalize_states(&mut images);
            representatives.clear();
            let pairs = states.chunks(words).zip(images.chunks(words));
            representatives
                .extend(pairs.filter(|(state, image)| state == image).flat_map(|pair| pair.0));
            budget.record_progress(|progress| {
                progress.states += (representatives.len() / words) as u64
            });
            generator.generate_successors(&representatives, &mut |successors| {
                let mut batches = successors.states.chunks(BATCH_SIZE * words);
                is_closed &=
                    batches.all(|batch| outside.find_matching_rows(batch, &mut scratch).is_empty());
                budget.check()
            })?;
        }
        Ok(is_closed)
    }

    /// Returns the quotient space of the states that are reachable from `from`, if it pays.
    fn get_space(&self, from: &Expr) -> EngineResult<Option<Rc<QuotientSpace>>> {
        let cached = self.get_cache(from).space.clone();
        let (space, order) = match cached {
            Some(cached) => cached,
            None => {
                if !self.is_search_large(from, &Expr::from_bool(false))? {
                    return Ok(None);
                }
                let target = self.closure_predicate.borrow().clone();
                let search = match self.get_search(from, &Vec::from_iter(&target))? {
                    None => self.get_search(from, &[])?,
                    search => search,
                };
                let Some(search) = search else { return Ok(None) };
                let order = search.borrow().pool.group().order().clone();
                let space = QuotientSpace::new(self.context.clone(), from.clone(), search);
                (Rc::new(space.inspect_err(|_| self.get_cache(from).search = None)?), order)
            }
        };
        self.get_cache(from).space = Some((space.clone(), order.clone()));
        self.context.record_symmetry(space.is_reduced().then_some(order));
        Ok(Some(space))
    }
}

/// Returns the base-2 logarithm of the factor by which `canonicalizer` speeds a search up.
fn estimate_speedup_bits(canonicalizer: &Canonicalizer) -> f64 {
    (canonicalizer.group().count_elements().bits() as f64 - 0.5 - TRANSITION_COST_BITS).max(0.0)
}

impl Engine for SymmetricEngine {
    fn model(&self) -> &Arc<Model> {
        self.context.model()
    }

    fn estimate_start_bits(&self, from: &Expr) -> EngineResult<f64> {
        let bits = self.context.unreduced.estimate_start_bits(from)?;
        if bits <= ESTIMATE_BITS_FACTOR * self.get_max_unreduced_bits() {
            return Ok(bits);
        }
        self.get_cache(from).is_large = true;
        Ok((bits - self.find_group(from, &[])?.as_ref().map_or(0.0, estimate_speedup_bits))
            .max(0.0))
    }

    fn find_witness(&self, predicate: &Expr) -> EngineResult<Option<State>> {
        self.context.unreduced.find_witness(predicate)
    }

    fn find_closure_violation(&self, inside: &Expr) -> EngineResult<Option<Vec<State>>> {
        let (unreduced, min_bits) = (&self.context.unreduced, self.get_max_unreduced_bits());
        self.closure_predicate.replace(Some(inside.clone()));
        if !inside.is_true()
            && self.model().compute_state_bits() > min_bits
            && let bits = unreduced.estimate_start_bits(inside)?
            && bits > min_bits
            && let Some(canonicalizer) = self.find_group(inside, &[])?
            && bits - estimate_speedup_bits(&canonicalizer) <= MAX_CLOSURE_BITS
        {
            self.context.record_symmetry(Some(canonicalizer.group().order().clone()));
            let search = &mut self.create_search(inside, canonicalizer)?;
            if self.is_closed(search, inside)? {
                return Ok(None);
            }
            return search.find_path(&inside.not(), &Expr::from_bool(false));
        }
        unreduced.find_closure_violation(inside)
    }

    fn search_path(
        &self,
        from: &Expr,
        to: &Expr,
        preferred: &Expr,
    ) -> EngineResult<SearchResult<BigUint>> {
        let query = |search: &mut OrbitSearch| match search.find_path(to, preferred)? {
            Some(path) => Ok(SearchResult::Found(path)),
            None => search.count_states().map(SearchResult::Exhausted),
        };
        // From all states, the sparse engine needs no search.
        let reduced =
            if from.is_true() { None } else { self.run_reduced(from, [to, preferred], query)? };
        reduced.map_or_else(|| self.context.unreduced.search_path(from, to, preferred), Ok)
    }

    fn compute_stats(&self, from: &Expr, to: &Expr) -> EngineResult<SearchResult<StateSpaceStats>> {
        let preferred = &Expr::from_bool(false);
        let reduced = self.run_reduced(from, [to, preferred], |search| {
            match search.find_path(to, preferred)? {
                Some(path) => Ok(SearchResult::Found(path)),
                None => search.compute_stats().map(SearchResult::Exhausted),
            }
        })?;
        reduced.map_or_else(|| self.context.unreduced.compute_stats(from, to), Ok)
    }

    fn is_reachable(&self, from: &Expr, to: &Expr) -> EngineResult<bool> {
        let query = |search: &mut OrbitSearch| Ok(search.find_target_level(to)?.is_some());
        let reduced = self.run_reduced(from, [to, &Expr::from_bool(false)], query)?;
        reduced.map_or_else(|| self.context.unreduced.is_reachable(from, to), Ok)
    }

    fn compute_reachable_states(&self, from: &Expr) -> EngineResult<ReachableStates> {
        let Some(space) = self.get_space(from)? else {
            return self.context.unreduced.compute_reachable_states(from);
        };
        let (start, states) =
            (space.evaluate_predicate(from)?, space.evaluate_predicate(&Expr::from_bool(true))?);
        Ok(ReachableStates { space, start, states })
    }

    fn build_explicit_graph(&self, from: &Expr) -> EngineResult<Rc<dyn Any>> {
        self.context.unreduced.build_explicit_graph(from)
    }

    fn take_symmetry(&self) -> Option<SymmetryOrder> {
        self.context.used_symmetry.take()
    }

    fn finish_query(&self, stop: Option<&StopReason>) -> EngineResult<()> {
        self.context.record_symmetry(None);
        self.context
            .deferred_error
            .take()
            .map_or_else(|| self.context.unreduced.finish_query(stop), Err)
    }
}
