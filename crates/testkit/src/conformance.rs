//! Differential test of every operation of an engine and of its spaces against the reference.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{
    BigUint, Budget, Engine, EngineResult, FairnessConstraint, FullSpaceEngine, Space, StateSet,
};
use stabcheck_model::{Expr, Model, State, TransitionFilter};

use crate::{ModelGenerator, ReferenceSpace};

/// Panics unless the engine from `create_engine` agrees with the reference on the random model of
/// `seed`, which has at most `max_state_count` states.
pub fn assert_conformance(
    seed: u64,
    max_state_count: u64,
    create_engine: impl Fn(Arc<Model>, Budget) -> EngineResult<Box<dyn Engine>>,
) {
    let mut random = ModelGenerator::new(seed);
    let model = Arc::new(match random.rng.u32(..6) {
        0 => random.generate_constrained_model(max_state_count),
        1 => random.generate_constrained_model(max_state_count).fold_constraint(),
        _ => random.generate_model(max_state_count),
    });
    assert_engine_conformance(
        seed,
        &*create_engine(model, Budget::default()).expect("the model is small"),
    );
}

/// Panics unless `engine` agrees with the reference on the random queries of `seed`.
pub fn assert_engine_conformance(seed: u64, engine: &dyn Engine) {
    let model = engine.model();
    let reference = ReferenceSpace::new(model, Budget::default());
    let mut random = ModelGenerator::new(!seed);
    let reference_engine =
        FullSpaceEngine::new(model.clone(), ReferenceSpace::new(model, Budget::default()));
    let mut compare_queries = || -> EngineResult<()> {
        let (from, to) = (random.generate_start_predicate(model), random.generate_predicate(model));
        let [from, to] = [from, to].map(|predicate| predicate.and(model.assumption.expr()));
        let (unsatisfiable, preferred) = (Expr::from_bool(false), random.generate_predicate(model));
        assert_eq!(
            engine.find_witness(&to)?,
            reference_engine.find_witness(&to)?,
            "find_witness, seed {seed}"
        );
        assert_eq!(
            engine.find_closure_violation(&to)?,
            reference_engine.find_closure_violation(&to)?,
            "find_closure_violation, seed {seed}"
        );
        assert_eq!(
            engine.compute_stats(&from, &unsatisfiable)?,
            reference_engine.compute_stats(&from, &unsatisfiable)?,
            "seed {seed}"
        );
        assert_eq!(
            engine.compute_stats(&from, &to)?,
            reference_engine.compute_stats(&from, &to)?,
            "seed {seed}"
        );
        let search = |engine: &dyn Engine| engine.search_path(&from, &to, &preferred);
        assert_eq!(search(engine)?, search(&reference_engine)?, "search_path, seed {seed}");
        assert_eq!(
            engine.is_reachable(&from, &to)?,
            reference_engine.is_reachable(&from, &to)?,
            "is_reachable, seed {seed}"
        );

        let reachable = engine.compute_reachable_states(&from)?;
        let (universe, start) = (
            reference.evaluate_predicate(&Expr::from_bool(true))?,
            reference.evaluate_predicate(&from)?,
        );
        let states = reference.compute_reachable(
            Forward,
            &TransitionFilter::all(),
            &start,
            &universe,
            None,
        )?;
        let space_pair =
            SpacePair { seed, spaces: [&*reachable.space, &reference], reference: &reference };
        space_pair.assert_sets_equal("start", &[reachable.start, start])?;
        space_pair.compare_operations(&mut random, model, &[reachable.states, states])
    };
    (0..2).try_for_each(|_| compare_queries()).expect("there is no limit");
}

/// One set, in the engine's space and in the reference.
type SetPair = [StateSet; 2];

struct SpacePair<'a> {
    seed: u64,
    spaces: [&'a dyn Space; 2],
    reference: &'a ReferenceSpace,
}

impl SpacePair<'_> {
    fn compare_operations(
        &self,
        random: &mut ModelGenerator,
        model: &Model,
        covered: &SetPair,
    ) -> EngineResult<()> {
        let mut generate_subset = |is_negated| {
            let predicate = random.generate_predicate(model);
            let predicate = if is_negated { predicate.not() } else { predicate };
            self.compare_sets("evaluate_predicate", |space, space_index| {
                space.intersection(&covered[space_index], &space.evaluate_predicate(&predicate)?)
            })
        };
        let (a, b, large_subset) =
            (generate_subset(false)?, generate_subset(false)?, generate_subset(true)?);
        let within = if random.sample_one_in(3) { covered } else { &large_subset };
        let filter = &random.generate_transition_filter(model);
        let from = self.compare_sets("intersection", |space, space_index| {
            space.intersection(&a[space_index], &within[space_index])
        })?;
        self.compare_sets("union", |space, space_index| {
            space.union(&a[space_index], &b[space_index])
        })?;
        self.compare_sets("difference", |space, space_index| {
            space.difference(&a[space_index], &b[space_index])
        })?;
        self.compare_values("is_equal", |space, space_index| {
            Ok(space.is_equal(&from[space_index], &a[space_index]))
        })?;
        self.compare_values("count_transitions", |space, space_index| {
            space.count_transitions(&a[space_index])
        })?;
        self.compare_values("is_closed", |space, space_index| space.is_closed(&a[space_index]))?;
        let variables = model.variable_ids().filter(|_| random.sample_one_in(3)).collect_vec();
        self.compare_sets("quantify_exists", |space, space_index| {
            space.intersection(
                &space.quantify_exists(&a[space_index], &variables)?,
                &covered[space_index],
            )
        })?;
        for direction in [Forward, Backward] {
            self.compare_sets("compute_image", |space, space_index| {
                space.compute_image(direction, filter, &a[space_index], &within[space_index])
            })?;
            let compute_reachable = |space: &dyn Space, space_index: usize, until| {
                space.compute_reachable(
                    direction,
                    filter,
                    &from[space_index],
                    &within[space_index],
                    until,
                )
            };
            self.compare_sets("compute_reachable", |space, space_index| {
                compute_reachable(space, space_index, None)
            })?;
            self.compare_values("compute_reachable until", |space, space_index| {
                Ok(space.is_empty(&space.intersection(
                    &compute_reachable(space, space_index, Some(&b[space_index]))?,
                    &b[space_index],
                )?))
            })?;
        }
        self.compare_values("visit_levels", |space, space_index| {
            let mut levels = Vec::new();
            space.visit_levels(filter, &from[space_index], &within[space_index], &mut |level| {
                levels.push(summarize_set(space, level)?);
                Ok(true)
            })?;
            Ok(levels)
        })?;
        self.compare_values("find_shortest_path", |space, space_index| {
            space.find_shortest_path(
                filter,
                &from[space_index],
                &within[space_index],
                &b[space_index],
            )
        })?;
        self.compare_values("remove_sinks_by_layer", |space, space_index| {
            let mut layers = Vec::new();
            let remaining =
                space.remove_sinks_by_layer(filter, &within[space_index], &mut |layer| {
                    layers.push(summarize_set(space, layer)?);
                    Ok(())
                })?;
            Ok((layers, summarize_set(space, &remaining)?))
        })?;
        self.compare_sets("trim_sinks", |space, space_index| {
            space.trim_sinks(filter, &within[space_index])
        })?;
        self.compare_fair_hull(model, filter, within)
    }

    /// `compute_fair_hull` may return any set between the fair cycles and their ancestors.
    fn compare_fair_hull(
        &self,
        model: &Model,
        filter: &TransitionFilter,
        within: &SetPair,
    ) -> EngineResult<()> {
        let compute_hull = |space: &dyn Space, space_index: usize| {
            space.compute_fair_hull(
                filter,
                &within[space_index],
                &FairnessConstraint::from_obligations(space, &model.build_fairness_obligations())?,
            )
        };
        let [hull, cycles] = [compute_hull(self.spaces[0], 0)?, compute_hull(self.spaces[1], 1)?];
        if let Some(state) = self.reference.find_min_state(&cycles)? {
            let space = self.spaces[0];
            let intersection = space.intersection(&hull, &space.make_singleton(&state)?)?;
            assert!(
                !space.is_empty(&intersection),
                "the fair hull lacks a fair cycle, seed {}",
                self.seed
            );
        }
        let hulls = [hull, cycles];
        self.compare_sets("compute_fair_hull", |space, space_index| {
            space.compute_reachable(
                Backward,
                filter,
                &hulls[space_index],
                &within[space_index],
                None,
            )
        })
        .map(drop)
    }

    fn compare_sets(
        &self,
        operation_name: &str,
        compute_set: impl Fn(&dyn Space, usize) -> EngineResult<StateSet>,
    ) -> EngineResult<SetPair> {
        let pair = [compute_set(self.spaces[0], 0)?, compute_set(self.spaces[1], 1)?];
        self.assert_sets_equal(operation_name, &pair)?;
        Ok(pair)
    }

    /// Compares the state counts, the minimum states, and a sample of the members.
    fn assert_sets_equal(&self, operation_name: &str, pair: &SetPair) -> EngineResult<()> {
        self.compare_values(operation_name, |space, space_index| {
            summarize_set(space, &pair[space_index])
        })?;
        let states = &self.reference.states;
        for state in states.iter().rev().step_by(states.len().div_ceil(4)) {
            let member =
                self.reference.intersection(&pair[1], &self.reference.make_singleton(state)?)?;
            if !self.reference.is_empty(&member) {
                let space = self.spaces[0];
                let intersection = space.intersection(&pair[0], &space.make_singleton(state)?)?;
                assert!(
                    !space.is_empty(&intersection),
                    "{operation_name} lacks {state:?}, seed {}",
                    self.seed
                );
            }
        }
        Ok(())
    }

    fn compare_values<T: PartialEq + std::fmt::Debug>(
        &self,
        operation_name: &str,
        compute_value: impl Fn(&dyn Space, usize) -> EngineResult<T>,
    ) -> EngineResult<()> {
        assert_eq!(
            compute_value(self.spaces[0], 0)?,
            compute_value(self.spaces[1], 1)?,
            "{operation_name}, seed {}",
            self.seed
        );
        Ok(())
    }
}

fn summarize_set(
    space: &dyn Space,
    set: &StateSet,
) -> EngineResult<(BigUint, Option<State>, bool)> {
    Ok((space.count_states(set)?, space.find_min_state(set)?, space.is_empty(set)))
}

#[cfg(test)]
mod tests {
    use stabcheck_engine::defaults;

    use super::*;

    /// Compares the Emerson-Lei fixpoint with the definition by strongly connected components.
    #[test]
    fn default_fair_hull_is_between_fair_cycles_and_their_ancestors() -> EngineResult<()> {
        let mut cyclic_case_count = 0;
        for seed in crate::get_test_seeds(400) {
            let mut random = ModelGenerator::new(seed);
            let model = random.generate_model(100);
            let space = ReferenceSpace::new(&model, Budget::default());
            let (filter, within) = (
                random.generate_transition_filter(&model),
                space.evaluate_predicate(&random.generate_predicate(&model))?,
            );
            let constraints =
                FairnessConstraint::from_obligations(&space, &model.build_fairness_obligations())?;
            let cycles = space.find_fair_cycles(&filter, &within, &constraints);
            let found = defaults::compute_fair_hull(&space, &filter, &within, &constraints)?;
            let ancestors = space.compute_reachable(Backward, &filter, &cycles, &within, None)?;
            assert!(space.is_empty(&space.difference(&cycles, &found)?), "seed {seed}");
            assert!(space.is_empty(&space.difference(&found, &ancestors)?), "seed {seed}");
            cyclic_case_count += usize::from(!space.is_empty(&cycles));
        }
        assert!(cyclic_case_count > 0);
        Ok(())
    }

    #[test]
    fn folded_constraint_and_cut_predicate_match_the_interpreter() {
        let mut cut_count = 0;
        for seed in crate::get_test_seeds(300) {
            let model = ModelGenerator::new(seed).generate_constrained_model(60);
            let (folded, unconstrained) = (model.fold_constraint(), model.without_constraint());
            let (states, cut_predicate) =
                (crate::enumerate_states(&model), model.build_cut_predicate(|_| true));
            for state in states.iter().filter(|state| model.constraint.expr().holds_in(state)) {
                let (steps, all_steps) =
                    (model.enumerate_steps(state), unconstrained.enumerate_steps(state));
                assert_eq!(folded.enumerate_steps(state), steps, "seed {seed}");
                for step in &all_steps {
                    assert_eq!(model.allows_step(state, step), steps.contains(step), "seed {seed}");
                }
                if let Some(cut_predicate) = &cut_predicate {
                    assert_eq!(cut_predicate.holds_in(state), steps != all_steps, "seed {seed}");
                    cut_count += usize::from(steps != all_steps);
                }
            }
        }
        assert!(cut_count > 0);
    }

    #[test]
    fn reference_engine_passes_conformance() {
        crate::get_test_seeds(20)
            .for_each(|seed| assert_conformance(seed, 100, crate::create_reference_engine));
    }
}
