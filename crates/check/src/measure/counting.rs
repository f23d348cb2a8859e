//! Counts worst-case rounds and moves, by the method that suits each engine. It builds no trace.
//!
//! The model gets a bit for each process, which its actions clear, and a local action that also
//! clears it. No action sets a bit, so the states in which all are clear are a copy of the model. An
//! engine with an explicit graph searches only that copy. One with the full state space also uses
//! the other values of the bits, at little cost, because every action stays local.

use std::rc::Rc;

use itertools::Itertools;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{Engine, EngineResult, ReachableStates, Space, StateSet, StopReason};
use stabcheck_explicit::GraphSpace;
use stabcheck_model::{
    ActionId, ActionSet, Expr, FairnessKind, FairnessObligation, Model, Predicate,
    TransitionFilter, VarId, VariableWrite,
};
use stabcheck_results::{QueryResult, SpecError};

use super::{explicit, remove_dead_ends};
use crate::instrument::{AuxiliarySteps, add_auxiliary_variable, create_auxiliary_action};
use crate::portfolio::Portfolio;
use crate::property::compute_pre_target_states;
use crate::start_states::StartStates;

/// The figure to count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CountedUnit {
    /// Requires that every fair computation reaches the target.
    Rounds,
    /// Requires that the number of steps is bounded.
    Moves,
}

/// Returns the maximum time to `target`, where `Some(None)` means unbounded. The value is `None` if
/// the engine has neither the full state space nor an explicit graph.
pub fn count_max_time(
    portfolio: &Portfolio,
    start_states: &StartStates,
    target: &Predicate,
    unit: CountedUnit,
) -> Result<QueryResult<Option<Option<u64>>>, SpecError> {
    let base_model = portfolio.model().clone();
    let (model, bits) = ProcessBits::instrument_model(&base_model, unit);
    let start_states =
        StartStates { states: start_states.states.and(&bits.all_clear), ..start_states.clone() };
    let (required_states, target) = (start_states.states.clone(), target.clause.clone());
    portfolio.derive_for_model(model).run_job(&required_states, move |engine| {
        let graph = match build_graph_unless_full(engine, &start_states.states) {
            Err(StopReason::Unsupported(_)) => return Ok(None),
            graph => graph?,
        };
        let covered = match &graph {
            Some(graph) => start_states.apply_corruption(
                engine.model(),
                ReachableStates {
                    space: graph.clone(),
                    start: graph.evaluate_predicate(&start_states.states)?,
                    states: graph.evaluate_predicate(&Expr::from_bool(true))?,
                },
            )?,
            None => start_states.compute_reachable_states(engine)?,
        };
        let within = remove_dead_ends(
            &base_model,
            &covered,
            &compute_pre_target_states(&covered, &target)?,
        )?;
        Ok(Some(match (graph, unit) {
            (Some(graph), CountedUnit::Rounds) => {
                explicit::count_max_rounds(&graph, &bits.participants, &within)?
            }
            (Some(graph), CountedUnit::Moves) => Some(explicit::count_max_moves(&graph, &within)?),
            (None, CountedUnit::Rounds) => bits.count_max_rounds(&*covered.space, &within)?,
            (None, CountedUnit::Moves) => Some(bits.count_max_moves(&*covered.space, &within)?),
        }))
    })
}

fn build_graph_unless_full(
    engine: &dyn Engine,
    from: &Expr,
) -> EngineResult<Option<Rc<GraphSpace>>> {
    (!engine.has_full_space()).then(|| GraphSpace::from_engine(engine, from)).transpose()
}

/// The bits of an instrumented model.
struct ProcessBits {
    variables: Vec<VarId>,
    /// For each bit, the actions of the program that clear it, and where one is enabled.
    participants: Vec<FairnessObligation>,
    steps: AuxiliarySteps,
    all_set: Expr,
    all_clear: Expr,
}

impl ProcessBits {
    /// For rounds, a bit means that its process is pending: an optional action does not clear it,
    /// and the auxiliary action does so only while the process is disabled.
    fn instrument_model(base_model: &Model, unit: CountedUnit) -> (Model, Self) {
        let is_counted = |&id: &ActionId| {
            unit == CountedUnit::Moves || base_model[id].fairness_kind != FairnessKind::Optional
        };
        let groups = base_model.list_participants().map(|process| {
            let actions = base_model.get_process_actions(process).filter(is_counted).collect_vec();
            (process, base_model.build_enabled_predicate(actions.iter().copied()), actions)
        });
        let groups = groups.filter(|(_, enabled, _)| !enabled.is_false()).collect_vec();
        let (mut model, auxiliary_count) = (base_model.clone(), groups.len());
        let (mut variables, mut participants, mut auxiliary_actions) =
            (Vec::new(), Vec::new(), Vec::new());
        for (process, enabled, actions) in groups {
            let variable = add_auxiliary_variable(&mut model, "pending", process, 2);
            let write = VariableWrite {
                variable,
                value: Expr::from_bool(false),
                assignment_condition: Expr::from_bool(true),
            };
            for action in &actions {
                model.actions[action.index()]
                    .moves
                    .iter_mut()
                    .for_each(|action_move| action_move.writes.push(write.clone()));
            }
            let may_clear =
                if unit == CountedUnit::Rounds { enabled.not() } else { Expr::from_bool(true) };
            let guard = model.build_variable_expr(variable).and(&may_clear);
            auxiliary_actions.push(create_auxiliary_action(
                &model,
                "clear",
                None,
                guard,
                [(variable, write.value)],
            ));
            let actions = actions
                .iter()
                .map(|action| ActionId::new(auxiliary_count + action.index()))
                .collect();
            participants.push(FairnessObligation { actions, enabled, is_strong: false });
            variables.push(variable);
        }
        // An action of no process takes its steps alone, and precedes the others.
        model.actions.splice(..0, auxiliary_actions);
        let forbid_actions = |actions: ActionSet| TransitionFilter::all().with_forbidden(&actions);
        let steps = AuxiliarySteps {
            program_steps: forbid_actions(model.action_ids().take(auxiliary_count).collect()),
            auxiliary_steps: forbid_actions(model.action_ids().skip(auxiliary_count).collect()),
        };
        let bits = || variables.iter().map(|&variable| model.build_variable_expr(variable));
        let (all_set, all_clear) = (Expr::all(bits()), Expr::all(bits().map(|bit| bit.not())));
        (model, Self { variables, participants, steps, all_set, all_clear })
    }

    /// Returns the maximum number of rounds that begin in `within`, or `None` if that is unbounded.
    ///
    /// A round may end late. A segment that contains a complete round still contains one when it is
    /// extended, so this never overestimates the count.
    fn count_max_rounds(&self, space: &dyn Space, within: &StateSet) -> EngineResult<Option<u64>> {
        let within = space.quantify_exists(within, &self.variables)?;
        let (all_set, all_clear) =
            (space.evaluate_predicate(&self.all_set)?, space.evaluate_predicate(&self.all_clear)?);
        // The states in which the next round can begin, with any bits.
        let (mut round_starts, mut round_count) = (within.clone(), 0);
        while !space.is_empty(&round_starts) {
            let starts = space.intersection(&round_starts, &all_set)?;
            let reached = space.compute_reachable(
                Forward,
                &TransitionFilter::all(),
                &starts,
                &within,
                None,
            )?;
            let next = space
                .quantify_exists(&space.intersection(&reached, &all_clear)?, &self.variables)?;
            if space.is_equal(&next, &round_starts) {
                return Ok(None);
            }
            (round_starts, round_count) = (next, round_count + 1);
        }
        Ok(Some(round_count))
    }

    /// A step from a state in which all bits are set clears those of its movers. The layer k has the
    /// states whose clear bits and later moves are at least k together. It depends only on the number
    /// of clear bits, whereas a forward search would relate each state to its sets of movers.
    fn count_max_moves(&self, space: &dyn Space, within: &StateSet) -> EngineResult<u64> {
        let states = space.evaluate_predicate(&Expr::from_bool(true))?;
        let within = space.quantify_exists(within, &self.variables)?;
        let sources = space.intersection(&within, &space.evaluate_predicate(&self.all_set)?)?;
        let (mut layer, mut move_count) = (states.clone(), 0);
        loop {
            space.budget().check()?;
            let targets =
                space.compute_image(Forward, &self.steps.auxiliary_steps, &layer, &states)?;
            let predecessors =
                space.compute_image(Backward, &self.steps.program_steps, &targets, &sources)?;
            if space.is_empty(&predecessors) {
                return Ok(move_count);
            }
            (layer, move_count) = (space.union(&targets, &predecessors)?, move_count + 1);
        }
    }
}
