//! The reference interpreter, which defines the steps of a model under each daemon.
//!
//! It processes one state at a time and caches nothing. The engines are tested against it, and
//! every trace is replayed on it before it is reported.

use std::ops::ControlFlow;

use itertools::Itertools;
use stabcheck_topology::ProcessId;

use crate::{ActionId, ActionSet, Model, Move, State, VariableWrite};

/// An action instance, and one of its moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Choice {
    /// The action instance.
    pub action: ActionId,
    /// The index of the move in [`Action::moves`](crate::Action::moves).
    pub move_index: usize,
}

/// One choice for each process that moves, in ascending order, or one choice of no process. The
/// empty step is the stuttering step of a computation that has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Step(pub Vec<Choice>);

impl Step {
    /// Whether the step takes at least one of `actions`.
    pub fn takes_any(&self, actions: &ActionSet) -> bool {
        self.0.iter().any(|choice| actions.contains(choice.action))
    }
}

/// A filter on steps, by the actions that they take. The default admits every step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TransitionFilter {
    /// An admitted step takes none of these actions.
    pub forbidden: ActionSet,
    /// An admitted step takes at least one action from each of these sets.
    pub required: Vec<ActionSet>,
}

impl TransitionFilter {
    /// The filter that admits every step.
    pub fn all() -> Self {
        Self::default()
    }

    /// Restricts the filter to the steps that take at least one of `actions`.
    #[must_use]
    pub fn with_required(&self, actions: &ActionSet) -> Self {
        let required = self.required.iter().chain([actions]).cloned().collect();
        Self { forbidden: self.forbidden.clone(), required }
    }

    /// Restricts the filter to the steps that take none of `actions`.
    #[must_use]
    pub fn with_forbidden(&self, actions: &ActionSet) -> Self {
        let forbidden = self.forbidden.iter().chain(actions.iter()).collect();
        Self { forbidden, required: self.required.clone() }
    }

    /// Whether the filter admits the step that takes only `action`.
    pub fn admits_single_action(&self, action: ActionId) -> bool {
        !self.forbidden.contains(action) && self.required.iter().all(|set| set.contains(action))
    }

    /// Whether the filter admits `step`.
    pub fn admits_step(&self, step: &Step) -> bool {
        !step.takes_any(&self.forbidden) && self.required.iter().all(|set| step.takes_any(set))
    }
}

/// The choices of one participant in one state.
struct ProcessChoices {
    process: Option<ProcessId>,
    choices: Vec<Choice>,
    may_idle: bool,
}

impl Model {
    /// Returns the move of `choice`.
    pub fn get_move(&self, choice: Choice) -> &Move {
        &self[choice.action].moves[choice.move_index]
    }

    /// Iterates over the moves of `action` that apply in `state`.
    pub fn iterate_choices(&self, action: ActionId, state: &State) -> impl Iterator<Item = Choice> {
        let moves = if self[action].guard.holds_in(state) { &self[action].moves[..] } else { &[] };
        moves
            .iter()
            .positions(|candidate| candidate.condition.holds_in(state))
            .map(move |move_index| Choice { action, move_index })
    }

    /// Returns the successor of `state` under `step`, which must be allowed in `state`.
    pub fn apply_step(&self, state: &State, step: &Step) -> State {
        let mut next = state.clone();
        for write in step.0.iter().flat_map(|&choice| self.iterate_assignments(choice, state)) {
            next[write.variable] = write.evaluate_code(state);
        }
        next
    }

    /// Returns every step that the daemon allows in `state` and that the constraint does not cut.
    pub fn enumerate_steps(&self, state: &State) -> Vec<Step> {
        let steps = self.enumerate_steps_up_to(state, &TransitionFilter::all(), usize::MAX);
        steps.expect("a list has at most `usize::MAX` elements")
    }

    /// Returns the steps in `state` that `filter` admits, or `None` if those are more than
    /// `max_count`.
    pub fn enumerate_steps_up_to(
        &self,
        state: &State,
        filter: &TransitionFilter,
        max_count: usize,
    ) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        let process_choices =
            self.collect_process_choices(state, |choice| !filter.forbidden.contains(choice.action));
        let flow = self.visit_combinations(&process_choices, &mut Step::default(), &mut |step| {
            if filter.admits_step(step) && !self.is_step_cut(state, step) {
                steps.push(step.clone());
            }
            if steps.len() > max_count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        flow.continue_value().map(|()| steps)
    }

    /// Whether the result of `step`, which the daemon must allow in `state`, violates the constraint.
    pub fn is_step_cut(&self, state: &State, step: &Step) -> bool {
        self.has_constraint() && !self.constraint.expr().holds_in(&self.apply_step(state, step))
    }

    /// Whether the daemon allows `step` in `state`, and the constraint does not cut it.
    pub fn allows_step(&self, state: &State, step: &Step) -> bool {
        let movers = step.0.iter().map(|choice| self[choice.action].process).collect_vec();
        let is_mover = |&process: &ProcessId| movers.binary_search(&Some(process)).is_ok();
        let is_compatible_with_neighbours = |&u: &ProcessId| {
            let mut moving_neighbours = self.graph.neighbours(u).iter().filter(|v| is_mover(v));
            moving_neighbours.all(|&v| self.may_move_together(u, v))
        };
        !movers.is_empty()
            && step
                .0
                .iter()
                .all(|choice| self.iterate_choices(choice.action, state).contains(choice))
            && movers.iter().tuple_windows().all(|(&u, &v)| u < v && self.may_move_together(u, v))
            && movers.iter().flatten().all(is_compatible_with_neighbours)
            && (movers == [None]
                || self
                    .graph
                    .processes()
                    .all(|process| is_mover(&process) || self.may_idle(Some(process), state)))
            && !self.is_step_cut(state, step)
    }

    /// Returns the first step from `state` to `next` that `filter` admits.
    pub fn find_step_between(
        &self,
        state: &State,
        next: &State,
        filter: &TransitionFilter,
    ) -> Option<Step> {
        if !self.constraint.expr().holds_in(next) {
            return None;
        }
        // There are 2^n sets of processes, so prune first. A move that writes a value other than
        // that in `next` is excluded, and the only possible writer of a changed variable must move.
        let mut process_choices = self.collect_process_choices(state, |choice| {
            !filter.forbidden.contains(choice.action)
                && self
                    .iterate_assignments(choice, state)
                    .all(|write| write.evaluate_code(state) == next[write.variable])
        });
        for changed in self.variable_ids().filter(|&id| state[id] != next[id]) {
            let writes_changed_variable = |&choice: &Choice| {
                self.iterate_assignments(choice, state).any(|write| write.variable == changed)
            };
            match process_choices
                .iter_mut()
                .filter(|candidate| candidate.choices.iter().any(writes_changed_variable))
                .at_most_one()
            {
                Ok(None) => return None,
                Ok(Some(only_writer)) => {
                    only_writer.choices.retain(writes_changed_variable);
                    only_writer.may_idle = false;
                }
                Err(_several) => {}
            }
        }
        let found = self.visit_combinations(&process_choices, &mut Step::default(), &mut |step| {
            let is_match = filter.admits_step(step) && self.apply_step(state, step) == *next;
            if is_match { ControlFlow::Break(step.clone()) } else { ControlFlow::Continue(()) }
        });
        found.break_value()
    }

    fn iterate_assignments(
        &self,
        choice: Choice,
        state: &State,
    ) -> impl Iterator<Item = &VariableWrite> {
        self.get_move(choice)
            .writes
            .iter()
            .filter(|write| write.assignment_condition.holds_in(state))
    }

    fn may_idle(&self, process: Option<ProcessId>, state: &State) -> bool {
        !self.get_forcing_actions(process).any(|action| self[action].guard.holds_in(state))
    }

    fn collect_process_choices(
        &self,
        state: &State,
        is_candidate: impl Fn(Choice) -> bool,
    ) -> Vec<ProcessChoices> {
        let collect_for_process = |process| {
            let choices = self
                .get_process_actions(process)
                .flat_map(|action| self.iterate_choices(action, state));
            let choices = choices.filter(|&choice| is_candidate(choice)).collect();
            ProcessChoices { process, choices, may_idle: self.may_idle(process, state) }
        };
        self.list_participants().map(collect_for_process).collect()
    }

    /// Calls `visit` for every step that extends `step` with choices from `process_choices`.
    fn visit_combinations<B>(
        &self,
        process_choices: &[ProcessChoices],
        step: &mut Step,
        visit: &mut impl FnMut(&Step) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if step.0.first().is_some_and(|choice| self[choice.action].process.is_none()) {
            return visit(step);
        } else if !step.0.is_empty() && process_choices.iter().all(|current| current.may_idle) {
            visit(step)?;
        }
        for (index, current) in process_choices.iter().enumerate() {
            let is_compatible = |chosen: &Choice| {
                self.may_move_together(self[chosen.action].process, current.process)
            };
            if step.0.iter().all(is_compatible) {
                for &choice in &current.choices {
                    step.0.push(choice);
                    self.visit_combinations(&process_choices[index + 1..], step, visit)?;
                    step.0.pop();
                }
            }
            if !current.may_idle {
                break;
            }
        }
        ControlFlow::Continue(())
    }
}

impl VariableWrite {
    /// Returns the code that is written in `state`, in which the move must apply.
    pub fn evaluate_code(&self, state: &State) -> u32 {
        u32::try_from(self.value.evaluate(state)).expect("a move keeps values in their domains")
    }
}
