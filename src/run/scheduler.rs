//! Distributes the instances of workloads over the worker threads, and collects their results.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use itertools::Itertools;
use stabcheck_budget::StopReason;
use stabcheck_portfolio::EngineSettings;

use super::{
    Activity, Environment, Event, InstanceContext, InstanceResults, Run, Workload, checkpoint,
    lock_ignoring_poison,
};
use crate::plan::{Instance, Plan, Topology};
use crate::{Error, Result, Status};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TaskId {
    workload_index: usize,
    instance_index: usize,
}

#[derive(PartialEq)]
pub(super) enum TaskStatus {
    Finished,
    OutOfMemory,
}

pub(super) struct Scheduler<W: Workload> {
    pub workloads: Vec<Arc<W>>,
    pub environment: Arc<Environment>,
    state: Mutex<SchedulerState<W::Output>>,
}

struct SchedulerState<T> {
    finished_count: usize,
    total_count: usize,
    /// Oldest first.
    running: Vec<(TaskId, Arc<InstanceContext<T>>)>,
    results: Vec<InstanceResults<T>>,
    /// For each workload, the error of its earliest instance, with the index of that instance.
    errors: Vec<Option<(usize, Error)>>,
}

impl<T> SchedulerState<T> {
    /// Whether an earlier instance of the same workload has an error.
    fn is_superseded(&self, task: TaskId) -> bool {
        let error = self.errors[task.workload_index].as_ref();
        error.is_some_and(|&(index, _)| index < task.instance_index)
    }

    /// Keeps an internal error over any other, and otherwise that of the earliest instance.
    fn record_error(&mut self, task: TaskId, error: Error) {
        let slot = &mut self.errors[task.workload_index];
        let candidates = slot.take().into_iter().chain([(task.instance_index, error)]);
        *slot =
            candidates.min_by_key(|(index, error)| (error.status() != Status::Internal, *index));
    }
}

impl Run {
    /// Runs the instances of `workload` until all are finished or a limit is reached.
    pub(crate) fn run_workload<W: Workload>(
        &self,
        workload: &Arc<W>,
    ) -> Result<InstanceResults<W::Output>> {
        self.report_notes(workload.plan());
        self.run_workloads(vec![workload.clone()])?.remove(0)
    }

    /// Tells the observer how the options of `plan` were interpreted.
    pub(crate) fn report_notes(&self, plan: &Plan) {
        plan.notes.iter().for_each(|note| (self.observer)(Event::Note(note)));
    }

    /// Runs the instances of all `workloads`, smallest graph first. An error in one workload does
    /// not end the others.
    pub(crate) fn run_workloads<W: Workload>(
        &self,
        workloads: Vec<Arc<W>>,
    ) -> Result<Vec<Result<InstanceResults<W::Output>>>> {
        let scheduler = Arc::new(Scheduler::new(workloads, self.environment.clone()));
        let worker = scheduler.clone();
        self.supervise(move || worker.run_all(), || scheduler.get_activity())?.transpose()?;
        Ok(scheduler.collect_results())
    }
}

impl<W: Workload> Scheduler<W> {
    fn new(workloads: Vec<Arc<W>>, environment: Arc<Environment>) -> Self {
        let empty = InstanceResults {
            outputs: BTreeMap::new(),
            unfinished: BTreeMap::new(),
            instance_count: None,
            stop: StopReason::Interrupted,
        };
        let state = SchedulerState {
            finished_count: 0,
            total_count: 0,
            running: Vec::new(),
            results: vec![empty; workloads.len()],
            errors: vec![None; workloads.len()],
        };
        Self { workloads, environment, state: Mutex::new(state) }
    }

    pub(super) fn get_instance(&self, task: TaskId) -> &Instance {
        &self.workloads[task.workload_index].plan().instances[task.instance_index]
    }

    fn run_all(&self) -> Result<()> {
        let Environment { engine, budget, checkpoints, .. } = &*self.environment;
        let workloads = self.workloads.iter().enumerate().take_while(|_| budget.check().is_ok());
        let tasks = workloads.flat_map(|(workload_index, workload)| {
            let indices = workload.list_instances().into_iter();
            lock_ignoring_poison(&self.state).results[workload_index].instance_count =
                Some(indices.len());
            indices.map(move |instance_index| TaskId { workload_index, instance_index })
        });
        let get_size = |&task: &TaskId| {
            self.get_instance(task).graph().map_or(usize::MAX, |graph| graph.process_count())
        };
        let tasks = tasks.sorted_by_key(get_size).collect_vec();
        lock_ignoring_poison(&self.state).total_count = tasks.len();
        if let Some(checkpoints) = checkpoints {
            checkpoint::claim_store(
                checkpoints,
                self.workloads.iter().map(|workload| workload.plan()),
            )?;
        }
        #[cfg(feature = "cluster")]
        if let Some(hosts) = &self.environment.hosts {
            return self.run_in_cluster(hosts, &tasks);
        }

        // Each thread takes whole tasks in order, and then helps with those of other threads. As a
        // rayon job, a small task could be blocked beneath a large one on the same stack.
        let next_index = AtomicUsize::new(0);
        let retries = rayon::broadcast(|_| {
            std::iter::from_fn(|| tasks.get(next_index.fetch_add(1, Relaxed)).copied())
                .take_while(|_| budget.check().is_ok())
                .filter(|&task| self.run_task(task, engine) == TaskStatus::OutOfMemory)
                .collect_vec()
        });
        if tasks.len() > 1 && retries.len() > 1 {
            // A task that ran out of memory beside another may fit alone.
            retries.into_iter().flatten().sorted().for_each(|task| _ = self.run_task(task, engine));
        }
        Ok(())
    }

    pub(super) fn run_task(&self, task: TaskId, engine: &EngineSettings) -> TaskStatus {
        let Some(context) = self.start_task(task, engine) else { return TaskStatus::Finished };
        let result = self.workloads[task.workload_index].run_instance(&context);

        let mut state = lock_ignoring_poison(&self.state);
        state.finished_count += 1;
        state.running.retain(|&(other, _)| other != task);
        let results = &mut state.results[task.workload_index];
        let is_out_of_memory = match result {
            Ok(output) => {
                let is_out_of_memory = W::is_out_of_memory(&output);
                results.outputs.insert(task.instance_index, output);
                is_out_of_memory
            }
            Err(error) if error.status() == Status::Undecided => {
                let stop = match &self.get_instance(task).topology {
                    Topology::Unexpanded { stop, .. } => stop.clone(),
                    Topology::Graph(_) | Topology::Any => context.budget.stop_reason(),
                };
                results.record_unfinished(&context, stop.clone());
                matches!(stop, StopReason::MemoryLimit(_))
            }
            Err(error) => {
                state.record_error(task, error);
                false
            }
        };
        if state.errors.iter().all(Option::is_some)
            && state.running.iter().all(|&(other, _)| state.is_superseded(other))
        {
            self.environment.budget.interrupt();
        }
        if is_out_of_memory { TaskStatus::OutOfMemory } else { TaskStatus::Finished }
    }

    /// Registers `task` as running. Returns `None` if it must not start.
    fn start_task(
        &self,
        task: TaskId,
        engine: &EngineSettings,
    ) -> Option<Arc<InstanceContext<W::Output>>> {
        let budget = &self.environment.budget;
        let mut state = lock_ignoring_poison(&self.state);
        if budget.check().is_err() || state.is_superseded(task) {
            return None;
        }
        let earlier_output = state.results[task.workload_index].get_output(task.instance_index);
        let context = Arc::new(InstanceContext {
            index: task.instance_index,
            engine: engine.clone(),
            budget: budget.create_task(),
            partial_output: Mutex::new(earlier_output.cloned()),
            detail: Mutex::default(),
            started_at: Instant::now(),
        });
        state.running.push((task, context.clone()));
        Some(context)
    }

    fn get_activity(&self) -> Activity {
        let state = lock_ignoring_poison(&self.state);
        let oldest = state.running.first().map(|&(task, ref context)| {
            let name = &self.workloads[task.workload_index].plan().spec.program.spec.name.text;
            let (setup, detail) =
                (self.get_instance(task).to_configuration(), lock_ignoring_poison(&context.detail));
            (format!("{name} on {setup}{detail}"), context.budget.progress())
        });
        let (description, progress) = oldest.unwrap_or_default();
        let total_count = state.total_count;
        let finished_count = state.finished_count.min(total_count);
        Activity { finished_count, total_count, description, progress }
    }

    /// Copies the results so far. Tasks that the watchdog has detached may still be running.
    fn collect_results(&self) -> Vec<Result<InstanceResults<W::Output>>> {
        let state = lock_ignoring_poison(&self.state);
        let stop = self.environment.budget.check().err().unwrap_or(StopReason::Interrupted);
        let mut all_results = state.results.clone();
        for (task, context) in &state.running {
            all_results[task.workload_index].record_unfinished(context, stop.clone());
        }
        let with_errors = all_results.into_iter().zip(&state.errors);
        Vec::from_iter(with_errors.map(|(results, error)| match error {
            Some((_, error)) => Err(error.clone()),
            None => Ok(InstanceResults { stop: stop.clone(), ..results }),
        }))
    }
}
