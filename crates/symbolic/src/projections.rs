//! Localization abstraction (Kurshan, "Computer-aided verification of coordinating processes",
//! 1994), to prune the search for fair cycles.
//!
//! A projection has every step that some values of its hidden variables allow, and a fairness
//! constraint is disabled wherever some values disable it. Every fair cycle of the model therefore
//! maps to a fair cycle of the projection, and a state on no abstract fair cycle is on no concrete
//! one. Projections alone decide protocols that stabilize link by link or layer by layer.

use std::collections::{BTreeMap, BTreeSet};

use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::EngineResult;
use stabcheck_model::TransitionFilter;

use crate::diagram::Bdd;
use crate::fairness::{BddFairnessConstraint, CycleSearch};
use crate::memo::MemoTable;
use crate::transitions::TransitionRelations;

struct Projection {
    transitions: TransitionRelations,
    /// Caches the states that may be on a fair cycle, by the steps, the constraints and the
    /// bounding set.
    recurrent_cache: MemoTable<(TransitionFilter, Vec<BddFairnessConstraint>, Bdd), Bdd>,
}

impl Projection {
    /// Returns a superset of the states on fair cycles in `within`, which must depend only on
    /// visible variables.
    fn compute_recurrent_states(
        &self,
        filter: &TransitionFilter,
        constraints: &[BddFairnessConstraint],
        mut within: Bdd,
    ) -> EngineResult<Bdd> {
        self.recurrent_cache.get_or_compute(
            (filter.clone(), constraints.to_vec(), within.clone()),
            || {
                let cycle_search =
                    CycleSearch { transitions: &self.transitions, filter, constraints };
                cycle_search.run_emerson_lei(&[Forward, Backward], &mut within).map(|()| within)
            },
        )
    }

    /// Returns the constraints whose actions are all visible, with their disabled states projected.
    fn project_constraints(
        &self,
        constraints: &[BddFairnessConstraint],
    ) -> EngineResult<Vec<BddFairnessConstraint>> {
        let is_visible = |constraint: &&BddFairnessConstraint| {
            constraint.actions.iter().all(|id| self.transitions.is_action_visible(id))
        };
        let project_constraint = |constraint: &BddFairnessConstraint| {
            Ok(BddFairnessConstraint {
                disabled_states: self.transitions.quantify_hidden(&constraint.disabled_states)?,
                ..constraint.clone()
            })
        };
        constraints.iter().filter(is_visible).map(project_constraint).collect()
    }

    /// Returns a superset of the states on fair cycles of the model inside `remaining`.
    fn overapproximate_fair_cycles(
        &self,
        cycle_search: CycleSearch,
        remaining: &Bdd,
    ) -> EngineResult<Bdd> {
        let forbidden = cycle_search
            .filter
            .forbidden
            .iter()
            .filter(|&id| self.transitions.is_action_visible(id));
        let filter = TransitionFilter::all().with_forbidden(&forbidden.collect());
        self.compute_recurrent_states(
            &filter,
            &self.project_constraints(cycle_search.constraints)?,
            self.transitions.quantify_hidden(remaining)?,
        )
    }
}

/// The projections of a model.
pub struct ProjectionSet(Vec<Projection>);

impl ProjectionSet {
    /// Creates one projection for each set of processes that an action connects, onto the variables
    /// of all such actions.
    pub fn new(concrete: &TransitionRelations) -> EngineResult<Self> {
        let model = &concrete.model;
        let mut variables_by_owners = BTreeMap::<BTreeSet<_>, BTreeSet<_>>::new();
        for support in model.actions.iter().map(|action| action.compute_support()) {
            let owners = support.iter().filter_map(|&variable| model[variable].owner).collect();
            variables_by_owners.entry(owners).or_default().extend(support);
        }
        variables_by_owners
            .retain(|owners, visible| owners.len() > 1 && visible.len() < model.variables.len());
        let make_projection = |visible: BTreeSet<_>| {
            concrete.budget.check()?;
            let transitions = concrete.project_onto(visible.into_iter().collect());
            Ok(Projection { transitions, recurrent_cache: MemoTable::default() })
        };
        variables_by_owners
            .into_values()
            .map(make_projection)
            .collect::<EngineResult<_>>()
            .map(Self)
    }

    /// Removes states from `remaining` until no projection excludes any more. States that one
    /// projection removes can let another remove more.
    pub fn narrow_by_projections(
        &self,
        cycle_search: CycleSearch,
        remaining: &mut Bdd,
    ) -> EngineResult<()> {
        let manager = &cycle_search.transitions.encoding.manager;
        // The result for the unrestricted state space is cached, and applies to every later query.
        let unrestricted_bounds = self.0.iter().map(|projection| {
            projection.compute_recurrent_states(
                &TransitionFilter::all(),
                &projection.project_constraints(cycle_search.constraints)?,
                manager.make_constant(true),
            )
        });
        *remaining = manager
            .and(remaining, &manager.and_all(unrestricted_bounds.collect::<EngineResult<_>>()?)?)?;
        let mut unchanged_count = 0;
        for projection in self.0.iter().cycle() {
            if unchanged_count == self.0.len() || remaining.is_false() {
                break;
            }
            let narrowed = manager.and(
                remaining,
                &projection.overapproximate_fair_cycles(cycle_search, remaining)?,
            )?;
            unchanged_count = if narrowed == *remaining { unchanged_count + 1 } else { 1 };
            *remaining = narrowed;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use stabcheck_engine::{Budget, FairnessConstraint, Space};
    use stabcheck_testkit::{ModelGenerator, ReferenceSpace, get_test_seeds};

    use super::*;

    /// Small models are decided before projections are used, so this test applies them directly.
    #[test]
    fn projections_preserve_fair_cycles() -> EngineResult<()> {
        let mut narrowed_count = 0;
        for seed in get_test_seeds(800) {
            let mut random = ModelGenerator::new(seed);
            let model = Arc::new(random.generate_model(200));
            let (filter, within) =
                (&random.generate_transition_filter(&model), random.generate_predicate(&model));
            let transitions = &TransitionRelations::new(model.clone(), Budget::default())?;
            let encoding = &transitions.encoding;
            let encode_obligation = |obligation: stabcheck_model::FairnessObligation| {
                let disabled_states = encoding.encode_predicate(&obligation.enabled.not())?;
                Ok(BddFairnessConstraint {
                    actions: obligation.actions,
                    disabled_states,
                    is_strong: obligation.is_strong,
                })
            };
            let constraints = &model
                .build_fairness_obligations()
                .into_iter()
                .map(encode_obligation)
                .collect::<EngineResult<Vec<_>>>()?;
            let mut remaining = encoding.encode_predicate(&within)?;
            ProjectionSet::new(transitions)?.narrow_by_projections(
                CycleSearch { transitions, filter, constraints },
                &mut remaining,
            )?;
            let mut removed =
                encoding.manager.and_not(&encoding.encode_predicate(&within)?, &remaining)?;
            narrowed_count += usize::from(!removed.is_false());

            let space = ReferenceSpace::new(&model, Budget::default());
            let constraints =
                FairnessConstraint::from_obligations(&space, &model.build_fairness_obligations())?;
            let fair_cycles =
                space.find_fair_cycles(filter, &space.evaluate_predicate(&within)?, &constraints);
            while let Some(state) = encoding.find_min_state(&removed)? {
                assert!(
                    space.is_empty(
                        &space.intersection(&fair_cycles, &space.make_singleton(&state)?)?
                    ),
                    "{seed}"
                );
                removed = encoding.manager.and_not(&removed, &encoding.encode_state(&state)?)?;
            }
        }
        assert!(narrowed_count > 5, "only {narrowed_count} cases were narrowed by a projection");
        Ok(())
    }
}
