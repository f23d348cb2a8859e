//! Evaluates the terms that do not depend on the future as sets of states.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, StateSet};
use stabcheck_model::Expr;

use super::kripke::KripkeStructure;
use super::terms::{Term, TermArena, TermId};

/// Computes and caches the state set of each term for which [`TermArena::is_present`] holds.
pub struct PresentEvaluator<'a> {
    pub terms: &'a TermArena,
    pub structure: &'a KripkeStructure,
    past: Option<BTreeSet<TermId>>,
    cache: FxHashMap<TermId, StateSet>,
}

impl<'a> PresentEvaluator<'a> {
    /// Creates an evaluator for the first point of a computation.
    pub fn new(terms: &'a TermArena, structure: &'a KripkeStructure) -> Self {
        Self { terms, structure, past: None, cache: FxHashMap::default() }
    }

    /// Sets the terms that were true at the previous point, and invalidates the dependent sets.
    pub fn set_past(&mut self, past: &Option<BTreeSet<TermId>>) {
        if self.past != *past {
            self.cache.retain(|&id, _| self.terms.get_past_terms(id).is_empty());
            self.past.clone_from(past);
        }
    }

    /// Whether `id` was true at the previous point. Returns `initial_value` at the first point.
    pub fn was_true(&self, id: TermId, initial_value: bool) -> bool {
        self.past.as_ref().map_or(initial_value, |past| past.contains(&id))
    }

    /// Returns the states that satisfy at least one of `ids`.
    pub fn evaluate_any(&mut self, ids: &[TermId]) -> EngineResult<StateSet> {
        let mut union = self.evaluate_constant(false)?;
        for &id in ids {
            union = self.structure.space.union(&union, &self.evaluate_term(id)?)?;
        }
        Ok(union)
    }

    fn evaluate_all(&mut self, ids: &[TermId]) -> EngineResult<StateSet> {
        let mut intersection = self.evaluate_constant(true)?;
        for &id in ids {
            intersection =
                self.structure.space.intersection(&intersection, &self.evaluate_term(id)?)?;
        }
        Ok(intersection)
    }

    fn evaluate_constant(&self, value: bool) -> EngineResult<StateSet> {
        let KripkeStructure { space, states, .. } = self.structure;
        if value { Ok(states.clone()) } else { space.evaluate_predicate(&Expr::from_bool(false)) }
    }

    /// Returns the states that satisfy `id`.
    pub fn evaluate_term(&mut self, id: TermId) -> EngineResult<StateSet> {
        if let Some(set) = self.cache.get(&id) {
            return Ok(set.clone());
        }
        let KripkeStructure { space, states, fact_states, .. } = self.structure;
        let apply_polarity = |set: &StateSet, truth| match truth {
            true => space.intersection(states, set),
            false => space.difference(states, set),
        };
        let set = match self.terms[id] {
            Term::Constant(value) => self.evaluate_constant(value),
            Term::State(ref expr, truth) => apply_polarity(&space.evaluate_predicate(expr)?, truth),
            Term::Knows(fact, truth) => apply_polarity(&fact_states[&fact], truth),
            Term::And(ref operands) => self.evaluate_all(operands),
            Term::Or(ref operands) => self.evaluate_any(operands),
            Term::Previous(a, initial_value) => {
                self.evaluate_constant(self.was_true(a, initial_value))
            }
            Term::Since(a, b) if self.was_true(id, false) => self.evaluate_any(&[a, b]),
            Term::Trigger(a, b) if !self.was_true(id, true) => self.evaluate_all(&[a, b]),
            Term::Since(_, b) | Term::Trigger(_, b) => self.evaluate_term(b),
            Term::Taken(..) | Term::Next(_) | Term::Until(..) | Term::Release(..) => {
                unreachable!("a term that depends on the future has no state set")
            }
        }?;
        self.cache.insert(id, set.clone());
        Ok(set)
    }
}
