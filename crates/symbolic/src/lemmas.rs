//! Reuses the proofs that a set has no fair cycle, as fairness constraints of later searches.
//!
//! If no fair cycle stays in a set and avoids some actions, then every fair cycle leaves that set or
//! takes one of those actions. That is a weak fairness constraint. So once one process is known to
//! make progress, a process that waits for it does not have to derive that again.

use std::cell::RefCell;
use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use stabcheck_engine::EngineResult;

use crate::diagram::Bdd;
use crate::fairness::{BddFairnessConstraint, CycleSearch};

struct Lemma {
    /// A cycle that satisfies all these constraints satisfies `conclusion`.
    premises: Vec<BddFairnessConstraint>,
    conclusion: BddFairnessConstraint,
}

/// The most recent lemmas of one model.
#[derive(Default)]
pub struct LemmaStore(RefCell<VecDeque<Lemma>>);

impl LemmaStore {
    /// Records that `search` has no fair cycle in `within`.
    pub fn record_empty_hull(&self, search: CycleSearch, within: &Bdd) -> EngineResult<()> {
        if !search.filter.required.is_empty() || within.is_false() {
            return Ok(());
        }
        let conclusion = BddFairnessConstraint {
            actions: search.filter.forbidden.clone(),
            disabled_states: within.not(),
            is_strong: false,
        };
        // An automaton's constraint has no actions. Later queries lack it, so it is no premise
        // unless the proof can have used it.
        let mut premises = Vec::new();
        for constraint in search.constraints {
            if !constraint.actions.is_empty() || search.is_enabled_in(constraint, within)? {
                premises.push(constraint.clone());
            }
        }
        // Each lemma costs a later search as much as a constraint of the model.
        let lemmas = &mut *self.0.borrow_mut();
        lemmas.truncate(search.constraints.len());
        lemmas.push_front(Lemma { premises, conclusion });
        Ok(())
    }

    /// Returns the constraints that follow from those of `search`, and can narrow `within`.
    pub fn list_conclusions(
        &self,
        search: CycleSearch,
        within: &Bdd,
    ) -> EngineResult<Vec<BddFairnessConstraint>> {
        #[expect(clippy::mutable_key_type, reason = "a `Bdd` hashes its edge, which never changes")]
        let assumed: FxHashSet<_> = search.constraints.iter().collect();
        let mut conclusions = Vec::new();
        for Lemma { premises, conclusion } in self.0.borrow().iter() {
            if premises.iter().all(|premise| assumed.contains(premise))
                && search.is_enabled_in(conclusion, within)?
            {
                conclusions.push(conclusion.clone());
            }
        }
        Ok(conclusions)
    }
}
