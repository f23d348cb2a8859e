//! Joint steps as the parallel composition of the processes' relations, for models in which no two
//! processes write one variable.
//!
//! The processes decide from the top level down whether they move. What the earlier decisions
//! demand of the later processes is a [`Demand`], and the steps that meet it are built once, so
//! subsets of processes are never enumerated.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use stabcheck_engine::EngineResult;
use stabcheck_model::{ActionId, Model, TransitionFilter};
use stabcheck_topology::ProcessId;

use crate::diagram::Relation;
use crate::transitions::TransitionRelations;

/// Returns whether no variable of `model` is written by two processes.
pub fn has_single_writers(model: &Model) -> bool {
    let writes = model.actions.iter().filter_map(|action| {
        let process = action.process?;
        Some(action.collect_written_variables().into_iter().map(move |id| (id, process)))
    });
    writes.flatten().unique().map(|(variable, _)| variable).all_unique()
}

/// The conditions on the processes that have not decided yet.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Demand {
    /// Whether no process has moved, so that one must.
    needs_mover: bool,
    /// The indices of the filter's required sets from which no action has been taken.
    unmet_sets: Vec<usize>,
    /// The processes that conflict with an earlier mover, ascending.
    blocked: Vec<ProcessId>,
}

/// The alternatives of one process under one demand: its steps, by the index of the demand that
/// they leave for the next process.
type Alternatives = IndexMap<usize, Relation>;

impl TransitionRelations {
    /// Returns the relation of the steps of processes that `filter` admits.
    pub fn compose_joint_steps(&self, filter: &TransitionFilter) -> EngineResult<Relation> {
        let manager = &self.encoding.manager;
        let is_visible = |&process: &ProcessId| {
            self.model.get_process_actions(process).any(|action| self.is_action_visible(action))
        };
        let processes = self.list_participants_by_level().into_iter().flatten().filter(is_visible);
        let processes = processes.collect_vec();
        let unmet_sets = (0..filter.required.len()).collect();
        let mut demands =
            IndexSet::from([Demand { needs_mover: true, unmet_sets, blocked: Vec::new() }]);
        let mut layers = Vec::new();
        for (index, &process) in processes.iter().enumerate() {
            let mut next_demands = IndexSet::new();
            let layer = demands.iter().map(|demand| {
                self.list_alternatives(
                    filter,
                    process,
                    &processes[index + 1..],
                    demand,
                    &mut next_demands,
                )
            });
            layers.push(layer.collect::<EngineResult<Vec<_>>>()?);
            demands = next_demands;
        }

        let get_final_steps = |demand: &Demand| {
            let is_met = !demand.needs_mover && demand.unmet_sets.is_empty();
            if is_met { Relation::IDENTITY } else { Relation::EMPTY }
        };
        // For each demand, the steps of the later processes that meet it.
        let mut later_steps = demands.iter().map(get_final_steps).collect_vec();
        for layer in layers.into_iter().rev() {
            let unite_alternatives = |alternatives: Alternatives| {
                alternatives.into_iter().try_fold(
                    Relation::EMPTY,
                    |union, (demand_index, steps)| {
                        let joint_steps =
                            manager.compose_parallel(steps, later_steps[demand_index])?;
                        manager.unite_relations(union, joint_steps)
                    },
                )
            };
            later_steps = layer.into_iter().map(unite_alternatives).try_collect()?;
        }
        Ok(later_steps[0])
    }

    /// Returns the alternatives of `process` under `demand`, and adds the demands that they leave
    /// for `later_processes` to `next_demands`.
    fn list_alternatives(
        &self,
        filter: &TransitionFilter,
        process: ProcessId,
        later_processes: &[ProcessId],
        demand: &Demand,
        next_demands: &mut IndexSet<Demand>,
    ) -> EngineResult<Alternatives> {
        self.budget.check()?;
        let (model, manager) = (&self.model, &self.encoding.manager);
        let mut alternatives = Alternatives::new();
        let mut add_alternative = |next_demand, steps| {
            let union =
                alternatives.entry(next_demands.insert_full(next_demand).0).or_insert(steps);
            manager.unite_relations(*union, steps).map(|united| *union = united)
        };
        let mut idle_demand = demand.clone();
        idle_demand.blocked.retain(|&other| other != process);
        add_alternative(idle_demand, self.build_idle_relation(process)?)?;
        if demand.blocked.contains(&process) {
            return Ok(alternatives);
        }
        let conflicting =
            later_processes.iter().filter(|&&other| !model.may_move_together(process, other));
        let blocked = conflicting.chain(&demand.blocked).copied().sorted().dedup().collect_vec();
        let is_allowed = |&action: &ActionId| !filter.forbidden.contains(action);
        for action in model.get_process_actions(process).filter(is_allowed) {
            let mut unmet_sets = demand.unmet_sets.clone();
            unmet_sets.retain(|&index| !filter.required[index].contains(action));
            let next_demand = Demand { needs_mover: false, unmet_sets, blocked: blocked.clone() };
            add_alternative(next_demand, self.get_action_relation(action)?)?;
        }
        Ok(alternatives)
    }

    /// Returns the identity on the states in which `process` may be idle.
    fn build_idle_relation(&self, process: ProcessId) -> EngineResult<Relation> {
        let may_idle = self.model.build_must_move_predicate(process).not();
        let states = self.quantify_hidden(&self.encoding.encode_predicate(&may_idle)?)?;
        self.encoding.manager.build_relation(&states, &[])
    }
}
