//! The interface between the scheduler and the computation of each command.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use stabcheck_budget::{Budget, StopReason};
use stabcheck_check::Checker;
use stabcheck_model::Model;
use stabcheck_portfolio::EngineSettings;
use stabcheck_results::{QueryResult, Undecided};

use super::lock_ignoring_poison;
use crate::Result;
use crate::plan::{Instance, Plan};

/// The same computation on each instance of a plan.
pub(crate) trait Workload: Send + Sync + 'static {
    /// The result on one instance.
    type Output: Clone + Send + 'static;

    fn plan(&self) -> &Plan;

    /// The indices of the instances to run, in ascending order.
    fn list_instances(&self) -> Vec<usize> {
        (0..self.plan().instances.len()).collect()
    }

    /// A text that differs whenever the searches of two workloads on one plan do. The hosts of a
    /// cluster compare it.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    fn describe_query(&self) -> String;

    /// Computes the result on the instance of `context`. An error with the status
    /// [`Undecided`](crate::Status::Undecided) leaves that instance unfinished; any other ends the workload.
    fn run_instance(&self, context: &InstanceContext<Self::Output>) -> Result<Self::Output>;

    /// Whether `output` is incomplete for lack of memory, so that a retry alone may complete it.
    fn is_out_of_memory(output: &Self::Output) -> bool;
}

/// The engine and the budget for one instance, and its partial result.
pub(crate) struct InstanceContext<T> {
    /// The index of the instance in its plan.
    pub index: usize,
    pub engine: EngineSettings,
    pub budget: Budget,
    /// The result of an earlier attempt. An instance may update it as it runs, so that the report
    /// has its results even if it never returns.
    pub partial_output: Mutex<Option<T>>,
    /// What the progress bar shows after the name of the instance.
    pub detail: Mutex<String>,
    pub(super) started_at: Instant,
}

impl<T> InstanceContext<T> {
    /// Creates a checker for `model`, which is the model of `instance`.
    pub fn create_checker(&self, model: &Arc<Model>, instance: &Instance) -> Checker {
        Checker::new(model.clone(), &self.engine, self.budget.clone()).with_faults(instance.faults)
    }

    fn to_unfinished(&self, stop: StopReason) -> Unfinished {
        let reason = Undecided { progress: self.budget.progress(), ..stop.into() };
        Unfinished { reason, time: self.started_at.elapsed() }
    }
}

/// Why an instance has no complete result.
#[derive(Clone)]
pub(crate) struct Unfinished {
    pub reason: Undecided,
    /// How long it ran.
    pub time: Duration,
}

/// The results of one workload, by instance index.
#[derive(Clone)]
pub(crate) struct InstanceResults<T> {
    pub(super) outputs: BTreeMap<usize, T>,
    /// The instances that started, but did not return a result.
    pub(super) unfinished: BTreeMap<usize, Unfinished>,
    /// The number of instances to run, once they have been listed.
    pub(super) instance_count: Option<usize>,
    /// Why the other instances did not start.
    pub(super) stop: StopReason,
}

impl<T> InstanceResults<T> {
    /// The result of the instance at `index`, which is partial if the instance is unfinished.
    pub fn get_output(&self, index: usize) -> Option<&T> {
        self.outputs.get(&index)
    }

    /// The results that there are, in the order of their instances.
    pub fn iter_outputs(&self) -> impl Iterator<Item = &T> {
        self.outputs.values()
    }

    /// Whether every instance that was to run has a result.
    pub fn is_complete(&self) -> bool {
        self.instance_count == Some(self.outputs.len())
    }

    /// Why the result of the instance at `index` is missing or partial.
    pub fn get_unfinished(&self, index: usize) -> Unfinished {
        let not_started = || Unfinished { reason: self.stop.clone().into(), time: Duration::ZERO };
        self.unfinished.get(&index).cloned().unwrap_or_else(not_started)
    }

    /// The undecided answer for an instance that has no result.
    pub fn get_undecided_answer<V>(&self, index: usize) -> QueryResult<V> {
        let Unfinished { reason, time } = self.get_unfinished(index);
        QueryResult { value: Err(reason), engine: "", symmetry: None, time }
    }
}

impl<T: Clone> InstanceResults<T> {
    pub(super) fn record_unfinished(&mut self, context: &InstanceContext<T>, stop: StopReason) {
        let output = lock_ignoring_poison(&context.partial_output).clone();
        self.outputs.extend(output.map(|output| (context.index, output)));
        self.unfinished.insert(context.index, context.to_unfinished(stop));
    }
}
