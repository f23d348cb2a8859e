//! Completeness: every finite abstract computation is matched by a concrete one.
//!
//! A stuttering simulation proves completeness. If there is none, a bounded subset construction
//! searches for an unmatched abstract computation. If that finds none, the verdict is unknown.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{EngineResult, ReachableStates, Space, StateSet, StopReason};
use stabcheck_model::{Predicate, State, TransitionFilter};
use stabcheck_results::{
    FailureKind, FailureNote, PropertyResult, QueryResult, ResultNote, SpecError, Verdict,
};

use super::mapping::RefinementMapping;
use super::split::{SplitModel, StepClassifier};
use super::{create_failed_result, run_on_split_model};
use crate::portfolio::Portfolio;
use crate::trace::{LassoSearch, StatePath};

/// The maximum number of nodes that the subset construction expands.
const MAX_SEARCH_NODE_COUNT: usize = 2_000;

/// Checks completeness. It holds if each image of a start state is also the image of a start state
/// in the greatest stuttering simulation.
pub fn check_completeness(
    portfolio: &Portfolio,
    from: &Predicate,
    mapping: Arc<RefinementMapping>,
) -> Result<QueryResult<PropertyResult>, SpecError> {
    let mapping_ref = &*mapping;
    let matching = |step| {
        Box::new(move |effect: &_| mapping_ref.create_match_condition(effect, step))
            as StepClassifier
    };
    let stutter: StepClassifier = Box::new(|effect| mapping_ref.create_stutter_condition(effect));
    let classifiers =
        mapping_ref.abstract_steps.iter().map(matching).chain([stutter]).collect_vec();
    let (model, split) = SplitModel::new(mapping_ref, &classifiers);
    let mapping = mapping.clone();
    run_on_split_model(portfolio, from, mapping_ref, model, move |engine, start| {
        let covered = engine.compute_reachable_states(start)?;
        let (stutter, matching) =
            split.class_filters.split_last().expect("the last class is that of the stutter steps");
        let game = SimulationGame {
            mapping: &mapping,
            space: &*covered.space,
            covered: &covered,
            stutter,
            matching,
        };
        let simulating = game.compute_greatest_simulation()?;
        let unsimulated = game.find_unsimulated_starts(&simulating)?;
        let name = &mapping.abstraction.model.name;
        if unsimulated.is_empty() {
            let note = ResultNote::FiniteComputationsMatched { abstract_program: name.clone() };
            return Ok(PropertyResult { note: Some(note), ..PropertyResult::new(Verdict::Holds) });
        }
        let Some((path, steps)) = game.find_unmatched_computation(unsimulated, &simulating)? else {
            let reason =
                format!("there is no simulation of {name}, but no computation was found unmatched");
            return Ok(PropertyResult::new(Verdict::Unknown(
                StopReason::Inconclusive(reason).into(),
            )));
        };
        let list_action_names = |&step: &usize| {
            let choices = mapping.abstract_steps[step].step.0.iter();
            choices.map(|choice| mapping.abstraction.model[choice.action].to_string()).collect()
        };
        let note = FailureNote::UnmatchedComputation {
            abstract_program: name.clone(),
            steps: steps.iter().map(list_action_names).collect(),
        };
        Ok(create_failed_result(
            FailureKind::BadPrefix,
            split.to_concrete_trace(engine.model(), &path)?,
            note,
        ))
    })
}

struct SimulationGame<'a> {
    mapping: &'a RefinementMapping,
    space: &'a dyn Space,
    covered: &'a ReachableStates,
    stutter: &'a TransitionFilter,
    /// For each abstract step, the concrete steps that match it.
    matching: &'a [TransitionFilter],
}

/// A node of the subset construction: the concrete states in which a match of one abstract
/// computation can end.
struct SubsetNode {
    /// The states directly after the last matching step.
    entries: StateSet,
    /// The states that `entries` reach by stutter steps, including `entries`.
    states: StateSet,
    /// One state of `entries`, which determines the abstract state.
    sample: State,
    /// The index of the parent node, and the index of the abstract step from it.
    parent: Option<(usize, usize)>,
}

impl SimulationGame<'_> {
    /// Returns the states in which the abstract step at `step_index` is possible and changes the
    /// abstract state.
    fn create_challenge_condition(&self, step_index: usize) -> stabcheck_model::Expr {
        let symbolic_step = &self.mapping.abstract_steps[step_index];
        symbolic_step
            .condition
            .and(&self.mapping.create_stutter_condition(&symbolic_step.effect).not())
    }

    /// Returns the greatest set of states from which every possible abstract step is matched, after
    /// stutter steps, by a step back into the set.
    fn compute_greatest_simulation(&self) -> EngineResult<StateSet> {
        let (space, all) = (self.space, &self.covered.states);
        let mut simulation = all.clone();
        loop {
            let previous = simulation.clone();
            for (step, matching) in self.matching.iter().enumerate() {
                let challenged = space.intersection(
                    all,
                    &space.evaluate_predicate(&self.create_challenge_condition(step))?,
                )?;
                let matched = space.compute_image(Backward, matching, &simulation, &challenged)?;
                let matchable =
                    space.compute_reachable(Backward, self.stutter, &matched, &challenged, None)?;
                simulation =
                    space.difference(&simulation, &space.difference(&challenged, &matchable)?)?;
            }
            if space.is_equal(&simulation, &previous) {
                return Ok(simulation);
            }
        }
    }

    /// Groups the start states by their image, and returns the groups that are disjoint from
    /// `simulating`.
    fn find_unsimulated_starts(&self, simulating: &StateSet) -> EngineResult<Vec<StateSet>> {
        let (space, start) = (self.space, &self.covered.start);
        let (mut remaining, mut unsimulated) = (space.difference(start, simulating)?, Vec::new());
        while let Some(state) =
            space.find_min_state(&remaining)?.filter(|_| unsimulated.len() < MAX_SEARCH_NODE_COUNT)
        {
            space.budget().check()?;
            let same_image = space.intersection(
                start,
                &space.evaluate_predicate(&self.mapping.create_same_image_predicate(&state))?,
            )?;
            remaining = space.difference(&remaining, &same_image)?;
            if space.is_empty(&space.intersection(&same_image, simulating)?) {
                unsimulated.push(same_image);
            }
        }
        Ok(unsimulated)
    }

    /// Searches for a shortest unmatched abstract computation. Returns a concrete path that matches
    /// all but its last step, and the indices of its abstract steps.
    fn find_unmatched_computation(
        &self,
        starts: Vec<StateSet>,
        simulating: &StateSet,
    ) -> EngineResult<Option<(StatePath, Vec<usize>)>> {
        let space = self.space;
        let nodes =
            starts.into_iter().filter_map(|entries| self.create_node(entries, None).transpose());
        let mut nodes: Vec<SubsetNode> = nodes.try_collect()?;
        let mut node_index = 0;
        while node_index < nodes.len().min(MAX_SEARCH_NODE_COUNT) {
            for (step, matching) in self.matching.iter().enumerate() {
                if !self.create_challenge_condition(step).holds_in(&nodes[node_index].sample) {
                    continue;
                }
                let entries = space.compute_image(
                    Forward,
                    matching,
                    &nodes[node_index].states,
                    &self.covered.states,
                )?;
                let Some(node) = self.create_node(entries, Some((node_index, step)))? else {
                    return self.reconstruct_path(&nodes, node_index, step).map(Some);
                };
                let is_new = !nodes.iter().any(|known| space.is_equal(&known.states, &node.states));
                if is_new && space.is_empty(&space.intersection(&node.states, simulating)?) {
                    nodes.push(node);
                }
            }
            node_index += 1;
        }
        Ok(None)
    }

    fn create_node(
        &self,
        entries: StateSet,
        parent: Option<(usize, usize)>,
    ) -> EngineResult<Option<SubsetNode>> {
        let Some(sample) = self.space.find_min_state(&entries)? else { return Ok(None) };
        let states = self.space.compute_reachable(
            Forward,
            self.stutter,
            &entries,
            &self.covered.states,
            None,
        )?;
        Ok(Some(SubsetNode { entries, states, sample, parent }))
    }

    fn reconstruct_path(
        &self,
        nodes: &[SubsetNode],
        mut node_index: usize,
        last_step: usize,
    ) -> EngineResult<(StatePath, Vec<usize>)> {
        let space = self.space;
        let stuttering = LassoSearch { space, steps: self.stutter, constraints: &[] };
        let (mut states, mut steps) = (vec![nodes[node_index].sample.clone()], vec![last_step]);
        while let Some((parent, step)) = nodes[node_index].parent {
            let (node, entry) = (&nodes[parent], space.make_singleton(&states[0])?);
            let exits =
                space.compute_image(Backward, &self.matching[step], &entry, &node.states)?;
            states.splice(..0, stuttering.find_path(&node.entries, &node.states, &exits)?.states);
            steps.insert(0, step);
            node_index = parent;
        }
        Ok((StatePath::new(states, &TransitionFilter::all()), steps))
    }
}
