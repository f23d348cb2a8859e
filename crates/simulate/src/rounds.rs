//! Counts rounds in constant time per change of an action's enabledness.
//!
//! A round ends when every process that was enabled at its start has moved or become disabled. The
//! pending processes are not listed: a process is pending if it is enabled and its
//! `completed_round` is not the current round. The actions of no process together count as one
//! process.

use crate::compiled_model::Participant;

pub struct RoundCounter {
    processes: Vec<ProcessStatus>,
    enabled_count: u32,
    pending_count: u32,
    round_count: u64,
}

#[derive(Clone, Copy, Default)]
struct ProcessStatus {
    /// The number of the process's enabled non-optional actions.
    required_action_count: u32,
    /// The low 32 bits of the last round in which the process was not pending. Every round updates
    /// this for every enabled process, so wraparound is harmless.
    completed_round: u32,
}

impl RoundCounter {
    pub fn new(process_count: usize) -> Self {
        Self {
            processes: vec![ProcessStatus::default(); process_count + 1],
            enabled_count: 0,
            pending_count: 0,
            round_count: 0,
        }
    }

    /// Returns the number of rounds started.
    pub fn round_count(&self) -> u64 {
        self.round_count
    }

    /// Whether only optional actions are enabled.
    pub fn is_deadlock(&self) -> bool {
        self.enabled_count == 0
    }

    pub fn is_enabled(&self, process: Participant) -> bool {
        self.processes[process.index()].required_action_count > 0
    }

    #[inline]
    pub fn begin_step(&mut self) {
        if self.pending_count == 0 {
            self.round_count += 1;
            self.pending_count = self.enabled_count;
        }
    }

    /// Makes the next step begin a round.
    pub fn end_round(&mut self) {
        self.pending_count = 0;
    }

    /// Records that `process` has executed a non-optional action or become disabled.
    #[inline]
    pub fn mark_completed(&mut self, process: Participant) {
        let completed_round = self.round_count as u32;
        let was_pending = std::mem::replace(
            &mut self.processes[process.index()].completed_round,
            completed_round,
        ) != completed_round;
        self.pending_count = self.pending_count.saturating_sub(was_pending.into());
    }

    /// Records a newly enabled non-optional action of `process`. For each step, call this before
    /// [`Self::record_disabled_action`], or a process that switches between two actions would count
    /// as disabled.
    #[inline]
    pub fn record_enabled_action(&mut self, process: Participant) {
        let status = &mut self.processes[process.index()];
        if status.required_action_count == 0 {
            status.completed_round = self.round_count as u32;
            self.enabled_count += 1;
        }
        status.required_action_count += 1;
    }

    #[inline]
    pub fn record_disabled_action(&mut self, process: Participant) {
        let status = &mut self.processes[process.index()];
        status.required_action_count -= 1;
        if status.required_action_count == 0 {
            self.enabled_count -= 1;
            self.mark_completed(process);
        }
    }
}
