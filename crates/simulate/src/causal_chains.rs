//! Tracks causal chains under an interleaving daemon. The cause of a step is the step that last
//! made its guard true.

use stabcheck_model::{ActionSet, Model};
use stabcheck_topology::ProcessId;

use crate::Execution;
use stabcheck_results::DelayStats;

/// Measures the lengths of the causal chains between executions of `endpoint_actions` at
/// neighbouring processes.
pub struct CausalChainTracker<'a> {
    model: &'a Model,
    endpoint_actions: &'a ActionSet,
    /// Indexed by action: the chain that last enabled the action.
    chains: Vec<Option<CausalChain>>,
    /// The remaining number of executions of `endpoint_actions` to exclude.
    warm_up_count: u64,
    delays: DelayStats,
}

#[derive(Clone, Copy)]
struct CausalChain {
    /// The process that executed the endpoint action at which the chain starts.
    origin: ProcessId,
    /// The number of steps on the chain after that action.
    length: u64,
}

impl<'a> CausalChainTracker<'a> {
    pub fn new(model: &'a Model, endpoint_actions: &'a ActionSet, warm_up_count: u64) -> Self {
        Self {
            model,
            endpoint_actions,
            chains: vec![None; model.actions.len()],
            warm_up_count,
            delays: DelayStats::default(),
        }
    }

    pub fn record_step(&mut self, execution: &Execution) {
        let action = execution.iter_taken_actions().next().expect("a step takes an action");
        let (process, chain) = (self.model[action].process, self.chains[action.index()]);
        let extended_chain = if self.endpoint_actions.contains(action) {
            match chain.filter(|chain| {
                process.is_some_and(|process| self.model.graph.are_adjacent(chain.origin, process))
            }) {
                _ if self.warm_up_count > 0 => self.warm_up_count -= 1,
                Some(chain) => self.delays.lengths.add_sample(chain.length),
                None => {}
            }
            process.map(|origin| CausalChain { origin, length: 0 })
        } else {
            chain.map(|chain| CausalChain { length: chain.length + 1, ..chain })
        };
        execution
            .iter_newly_enabled_actions()
            .for_each(|effect| self.chains[effect.index()] = extended_chain);
    }

    pub fn record_burst(&mut self, execution: &Execution) {
        execution
            .iter_newly_enabled_actions()
            .for_each(|effect| self.chains[effect.index()] = None);
    }

    pub fn into_delay_stats(mut self) -> DelayStats {
        self.delays.means.extend(self.delays.lengths.estimate_mean().map(|estimate| estimate.mean));
        self.delays
    }
}
