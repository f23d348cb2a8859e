//! The explicit state graph that the oracles search.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stabcheck_engine::{Budget, StateSet};
use stabcheck_model::{Expr, Model};
use stabcheck_testkit::{ModelGenerator, ReferenceSpace};

/// Indices into [`ReferenceSpace::states`].
pub type StateIndices = BTreeSet<usize>;

/// The state graph of a random model.
pub struct StateGraph {
    pub model: Arc<Model>,
    pub reference: ReferenceSpace,
}

impl StateGraph {
    pub fn new(model: Model) -> Self {
        Self { reference: ReferenceSpace::new(&model, Budget::default()), model: Arc::new(model) }
    }

    pub fn filter_states(&self, predicate: &Expr) -> StateIndices {
        (0..self.reference.states.len())
            .filter(|&index| predicate.holds_in(&self.reference.states[index]))
            .collect()
    }

    pub fn iter_successors(&self, state: usize) -> impl Iterator<Item = usize> {
        self.reference.edges[state].iter().map(|&(_, to)| to)
    }

    /// Returns the distance of each state that is reachable from `from` outside `avoided`.
    pub fn compute_distances(
        &self,
        from: &StateIndices,
        avoided: &StateIndices,
    ) -> BTreeMap<usize, usize> {
        let (mut distances, mut level) = (BTreeMap::new(), from - avoided);
        for distance in 0.. {
            distances.extend(level.iter().map(|&state| (state, distance)));
            level = level.iter().flat_map(|&state| self.iter_successors(state)).collect();
            level.retain(|state| !avoided.contains(state) && !distances.contains_key(state));
            if level.is_empty() {
                break;
            }
        }
        distances
    }

    pub fn compute_reachable(&self, from: &StateIndices, avoided: &StateIndices) -> StateIndices {
        self.compute_distances(from, avoided).into_keys().collect()
    }

    pub fn find_fair_cycles(&self, within: &StateIndices) -> StateIndices {
        let constraints = stabcheck_engine::FairnessConstraint::from_obligations(
            &self.reference,
            &self.model.build_fairness_obligations(),
        )
        .unwrap();
        let cycles = self.reference.find_fair_cycles(
            &Default::default(),
            &StateSet::new(within.clone()),
            &constraints,
        );
        cycles.downcast_ref::<StateIndices>().clone()
    }

    /// Whether some fair computation stays in `pre_target_states`.
    pub fn has_divergence(&self, pre_target_states: &StateIndices) -> bool {
        !pre_target_states.is_disjoint(&self.filter_states(&self.model.build_deadlock_predicate()))
            || !self.find_fair_cycles(pre_target_states).is_empty()
    }

    /// Generates a satisfiable start predicate.
    pub fn generate_start(&self, random: &mut ModelGenerator) -> Expr {
        let start = random.generate_start_predicate(&self.model);
        if self.filter_states(&start).is_empty() { Expr::from_bool(true) } else { start }
    }

    /// Generates a target predicate, biased towards those that every fair computation reaches.
    pub fn generate_target(&self, random: &mut ModelGenerator) -> Expr {
        let predicate = random.generate_predicate(&self.model);
        if random.sample_one_in(3) {
            return predicate;
        }
        let cycle_states = self.find_fair_cycles(&self.filter_states(&Expr::from_bool(true)));
        let seeds = if random.rng.bool() {
            &cycle_states | &self.filter_states(&predicate)
        } else {
            cycle_states
        };
        let closed = self.compute_reachable(&seeds, &StateIndices::new());
        let state_predicates = closed
            .into_iter()
            .map(|state| self.model.build_state_predicate(&self.reference.states[state]));
        Expr::any(state_predicates.chain([self.model.build_deadlock_predicate()]))
    }
}
