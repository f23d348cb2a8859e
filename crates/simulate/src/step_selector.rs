//! Selects the actions of one step at random, according to the scheduling rules.

use fastrand::Rng;
use stabcheck_model::Model;
use stabcheck_topology::ProcessId;

use crate::compiled_model::Participant;
use crate::rounds::RoundCounter;
use crate::sparse_set::{DenseId, SparseSet, draw_index};

/// Reusable buffers for selecting a step in which several processes may move.
pub struct StepSelector<Id> {
    /// Each enabled process, with one of its enabled actions.
    candidates: Vec<(Participant, Id)>,
    /// Indexed by participant: the state of the reservoir sampling of its enabled actions.
    reservoirs: Vec<Reservoir>,
    /// Indexed by participant: whether the process moves in the current step.
    is_moving: Vec<bool>,
}

#[derive(Clone, Copy, Default)]
struct Reservoir {
    /// The index in `candidates` of the sampled action.
    candidate_index: u32,
    /// The number of enabled actions visited so far.
    action_count: u32,
}

impl<Id: DenseId> StepSelector<Id> {
    pub fn new(process_count: usize) -> Self {
        Self {
            candidates: Vec::new(),
            reservoirs: vec![Reservoir::default(); process_count + 1],
            is_moving: vec![false; process_count + 1],
        }
    }

    /// Appends the id of each action of the next step to `movers`, which must be empty. It
    /// stays empty only if `enabled` is empty.
    #[inline]
    pub fn select_movers(
        &mut self,
        model: &Model,
        get_participant: impl Fn(Id) -> Participant,
        enabled: &SparseSet<Id>,
        rounds: &RoundCounter,
        rng: &mut Rng,
        movers: &mut Vec<Id>,
    ) {
        if model.get_scheduling_rules().is_interleaving() {
            movers.extend(enabled.choose_member(rng));
        } else {
            self.collect_candidates(get_participant, enabled, rng);
            // An action of no process moves alone, as often as each enabled process would.
            let top_level = std::mem::take(&mut self.reservoirs[Participant::TOP_LEVEL.index()]);
            if top_level.action_count > 0 {
                let is_selected = draw_index(self.candidates.len(), rng) == 0;
                let (_, action) = self.candidates.swap_remove(top_level.candidate_index as usize);
                movers.extend(is_selected.then_some(action));
            }
            while movers.is_empty() && !self.candidates.is_empty() {
                self.select_candidates(model, rounds, rng, movers);
            }
            for (process, _) in self.candidates.drain(..) {
                (self.reservoirs[process.index()], self.is_moving[process.index()]) =
                    (Reservoir::default(), false);
            }
        }
    }

    fn collect_candidates(
        &mut self,
        get_participant: impl Fn(Id) -> Participant,
        enabled: &SparseSet<Id>,
        rng: &mut Rng,
    ) {
        for &action in enabled.members() {
            let process = get_participant(action);
            let Reservoir { candidate_index, action_count } = &mut self.reservoirs[process.index()];
            *action_count += 1;
            if *action_count == 1 {
                *candidate_index = self.candidates.len() as u32;
                self.candidates.push((process, action));
            } else if rng.u32(..*action_count) == 0 {
                self.candidates[*candidate_index as usize].1 = action;
            }
        }
    }

    fn select_candidates(
        &mut self,
        model: &Model,
        rounds: &RoundCounter,
        rng: &mut Rng,
        movers: &mut Vec<Id>,
    ) {
        let (rules, graph) = (model.get_scheduling_rules(), &model.graph);
        if rules.has_neighbour_conflicts() {
            // Of two selected neighbours only the first moves, so shuffle the order (Fisher-Yates).
            for index in 1..self.candidates.len() {
                self.candidates.swap(index, draw_index(index + 1, rng));
            }
        }
        for &(process, action) in &self.candidates {
            let must_move = rules.has_required_movers() && rounds.is_enabled(process);
            let has_moving_neighbour = || {
                rules.has_neighbour_conflicts()
                    && graph
                        .neighbours(ProcessId(process.0))
                        .iter()
                        .any(|neighbour| self.is_moving[Participant(neighbour.0).index()])
            };
            if must_move || (rng.bool() && !has_moving_neighbour()) {
                self.is_moving[process.index()] = true;
                movers.push(action);
            }
        }
    }
}
