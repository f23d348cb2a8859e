//! Worst-case moves and their computations, under a daemon that moves several processes in a step.
//! It runs on every engine, and is slower than [`counting`](super::counting).
//!
//! The model is instrumented with a bit for each process, which its actions set. An auxiliary action
//! then clears the bits one at a time, and the program waits until all are clear. A computation
//! takes that action once for each move.

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_engine::Direction::{Backward, Forward};
use stabcheck_engine::{EngineResult, Space, StateSet};
use stabcheck_model::{Expr, Model, Predicate, State, VariableWrite};
use stabcheck_results::{QueryResult, SpecError};

use super::WorstCase;
use crate::instrument::{AuxiliarySteps, add_auxiliary_action, add_auxiliary_variable};
use crate::portfolio::Portfolio;
use crate::property::compute_pre_target_states;
use crate::start_states::StartStates;
use crate::trace::StatePath;

/// Computes the maximum number of moves to `target`, and a computation that exceeds `limit` if there
/// is one. Requires that the number of steps is bounded.
pub fn compute_worst_case(
    portfolio: &Portfolio,
    start_states: &StartStates,
    target: &Predicate,
    limit: Option<u64>,
) -> Result<QueryResult<WorstCase>, SpecError> {
    let base_model = portfolio.model().clone();
    let (model, steps, has_no_bit) = instrument_model(&base_model);
    let start_states =
        StartStates { states: start_states.states.and(&has_no_bit), ..start_states.clone() };
    let (required_states, target) = (start_states.get_required_states(), target.clause.clone());
    portfolio.derive_for_model(model).run_job(&required_states, move |engine| {
        let covered = start_states.compute_reachable_states(engine)?;
        let space = &*covered.space;
        let sources = space.intersection(
            &compute_pre_target_states(&covered, &target)?,
            &space.evaluate_predicate(&has_no_bit)?,
        )?;
        let search = MoveSearch { space, states: &covered.states, steps: &steps, sources };
        let mut layers = Vec::new();
        let max = search.visit_layers(|layer| layers.extend(limit.map(|_| layer.clone())))?;
        let mut counterexample = None;
        if limit.is_some_and(|limit| max > limit) {
            let transitions = search.find_program_transitions(&layers)?;
            let mut trace = Trace {
                states: vec![base_model.project_state(&transitions[0][0])],
                steps: Vec::new(),
                loop_start: None,
            };
            for states in transitions {
                let path = StatePath::new(states.into(), &steps.program_steps);
                trace.push_step(&base_model, path.to_trace(engine.model())?.steps.remove(0));
            }
            counterexample = Some(trace);
        }
        Ok(WorstCase { max: Some(max), counterexample })
    })
}

/// Returns the instrumented model, its two kinds of step, and the states in which every bit is clear.
fn instrument_model(base_model: &Model) -> (Model, AuxiliarySteps, Expr) {
    let (mut model, mut bits) = (base_model.clone(), Vec::new());
    for process in base_model.actions.iter().map(|action| action.process).dedup() {
        let variable = add_auxiliary_variable(&mut model, "moved", process, 2);
        let write = VariableWrite {
            variable,
            value: Expr::from_bool(true),
            assignment_condition: Expr::from_bool(true),
        };
        for action in base_model.get_process_actions(process) {
            model.actions[action.index()]
                .moves
                .iter_mut()
                .for_each(|action_move| action_move.writes.push(write.clone()));
        }
        bits.push(variable);
    }
    let (mut has_bit, mut assignments) = (Expr::from_bool(false), Vec::new());
    for bit in bits {
        let is_set = model.build_variable_expr(bit);
        assignments.push((bit, is_set.and(&has_bit)));
        has_bit = has_bit.or(&is_set);
    }
    let has_no_bit = has_bit.not();
    model.actions.iter_mut().for_each(|action| action.guard = action.guard.and(&has_no_bit));
    let steps = add_auxiliary_action(&mut model, "count_move", has_bit, assignments);
    (model, steps, has_no_bit)
}

/// A search in which each move of a program step is followed by one auxiliary step.
struct MoveSearch<'a> {
    space: &'a dyn Space,
    /// A closed set that contains `sources`.
    states: &'a StateSet,
    /// The pre-target states in which no move remains to be counted.
    sources: StateSet,
    steps: &'a AuxiliarySteps,
}

impl MoveSearch<'_> {
    /// Calls `visit` with the states that follow 0, 1, 2, … moves from any source, and returns the
    /// maximum number of moves. A longest path begins in a start state.
    fn visit_layers(&self, mut visit: impl FnMut(&StateSet)) -> EngineResult<u64> {
        let (space, mut layer, mut move_count) = (self.space, self.sources.clone(), 0);
        loop {
            space.budget().check()?;
            visit(&layer);
            let uncounted = space.union(&layer, &self.take_program_step(&layer)?)?;
            layer = space.compute_image(
                Forward,
                &self.steps.auxiliary_steps,
                &uncounted,
                self.states,
            )?;
            if space.is_empty(&layer) {
                return Ok(move_count);
            }
            move_count += 1;
        }
    }

    fn take_program_step(&self, layer: &StateSet) -> EngineResult<StateSet> {
        let sources = self.space.intersection(layer, &self.sources)?;
        self.space.compute_image(Forward, &self.steps.program_steps, &sources, self.states)
    }

    /// Returns the source and the target of each program step on a path through all `layers`.
    fn find_program_transitions(&self, layers: &[StateSet]) -> EngineResult<Vec<[State; 2]>> {
        let (space, AuxiliarySteps { program_steps, auxiliary_steps }) = (self.space, self.steps);
        let find_predecessor = |steps, state: &State, within: &StateSet| {
            space.find_min_state(&space.compute_image(
                Backward,
                steps,
                &space.make_singleton(state)?,
                within,
            )?)
        };
        let (last_layer, earlier_layers) = layers.split_last().expect("there is a first layer");
        let (mut state, mut transitions) =
            (space.find_min_state(last_layer)?.expect("a layer is not empty"), Vec::new());
        for layer in earlier_layers.iter().rev() {
            space.budget().check()?;
            if let Some(predecessor) = find_predecessor(auxiliary_steps, &state, layer)? {
                state = predecessor;
                continue;
            }
            let target =
                find_predecessor(auxiliary_steps, &state, &self.take_program_step(layer)?)?;
            let target = target.expect("a state has a predecessor in the previous layer");
            let source = find_predecessor(
                program_steps,
                &target,
                &space.intersection(layer, &self.sources)?,
            )?;
            state = source.expect("`target` follows a program step");
            transitions.push([state.clone(), target]);
        }
        transitions.reverse();
        Ok(transitions)
    }
}
