//! Instruments a model with one bit per process, to detect the end of a round.
//!
//! A process is *pending* if its bit is set and it is enabled. A round has ended in a state with no
//! pending process. A step clears the bits of the processes that move, and those of the disabled
//! processes that it might enable. The actions of no process together count as one process.

use itertools::Itertools;
use stabcheck_model::{
    Action, Expr, FairnessKind, Model, RequiredMovers, TransitionFilter, VarId, VariableWrite,
};
use stabcheck_topology::ProcessId;

use crate::instrument::{AuxiliarySteps, add_auxiliary_action, add_auxiliary_variable};

/// The predicates and step filters of a model with pending bits.
pub struct RoundInstrumentation {
    /// The states in which every pending bit is set.
    pub round_start: Expr,
    /// The states in which no process is pending.
    pub round_end: Expr,
    /// The steps of the original model.
    pub program_steps: TransitionFilter,
    /// The step that sets every pending bit and changes nothing else.
    pub reset_steps: TransitionFilter,
}

impl RoundInstrumentation {
    /// Returns `base_model` with a pending bit for each process that can be enabled, and with an
    /// action that sets all of the bits.
    pub fn instrument_model(base_model: &Model) -> (Model, Self) {
        let mut model = base_model.clone();
        let mut pending_bits = Vec::new();
        for process in base_model.list_participants() {
            let enabled =
                base_model.build_enabled_predicate(base_model.get_required_actions(process));
            if !enabled.is_false() {
                let bit = add_auxiliary_variable(&mut model, "pending", process, 2);
                pending_bits.push(PendingBit {
                    process,
                    bit,
                    reads: enabled.compute_support(),
                    enabled,
                });
            }
        }
        let round_start = Expr::all(pending_bits.iter().map(PendingBit::create_set_condition));
        let round_end = Expr::any(
            pending_bits
                .iter()
                .map(|pending_bit| pending_bit.create_set_condition().and(&pending_bit.enabled)),
        )
        .not();
        // If enabled processes must move, the reset is a separate step only when all are disabled.
        let (may_reset, may_move) = match base_model.get_scheduling_rules().required_movers {
            RequiredMovers::AllEnabled => (round_end.clone(), round_end.not()),
            RequiredMovers::None => (Expr::from_bool(true), Expr::from_bool(true)),
        };
        for action in &mut model.actions {
            let clear_writes = pending_bits
                .iter()
                .filter_map(|pending_bit| pending_bit.create_clear_write(action))
                .collect_vec();
            action
                .moves
                .iter_mut()
                .for_each(|action_move| action_move.writes.extend_from_slice(&clear_writes));
            action.guard = action.guard.and(&may_move);
        }
        let assignments =
            pending_bits.iter().map(|pending_bit| (pending_bit.bit, Expr::from_bool(true)));
        let AuxiliarySteps { program_steps, auxiliary_steps: reset_steps } =
            add_auxiliary_action(&mut model, "next_round", may_reset, assignments);
        (model, Self { round_start, round_end, program_steps, reset_steps })
    }
}

/// The pending bit of one process.
struct PendingBit {
    process: Option<ProcessId>,
    bit: VarId,
    enabled: Expr,
    reads: Vec<VarId>,
}

impl PendingBit {
    fn create_set_condition(&self) -> Expr {
        Expr::variable(self.bit, 2).equals_constant(1)
    }

    /// Returns the write by which `action` clears the bit, or `None` if `action` cannot affect it.
    fn create_clear_write(&self, action: &Action) -> Option<VariableWrite> {
        let assigned =
            if action.process == self.process && action.fairness_kind != FairnessKind::Optional {
                Expr::from_bool(true)
            } else if action
                .collect_written_variables()
                .iter()
                .any(|variable| self.reads.contains(variable))
            {
                self.enabled.not()
            } else {
                return None;
            };
        Some(VariableWrite {
            variable: self.bit,
            value: self.create_set_condition().and(&assigned.not()),
            assignment_condition: assigned,
        })
    }
}
