//! Runs the tasks of a scheduler on several hosts, which share each search.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_cluster::{Cluster, HostList, JobFingerprint, JoinError};
use stabcheck_portfolio::EngineChoice;

use super::Workload;
use super::scheduler::{Scheduler, TaskId};
use crate::{Hosts, Result};

impl<W: Workload> Scheduler<W> {
    /// All hosts must make the same searches in the same order, so `tasks` run one at a time.
    pub(super) fn run_in_cluster(&self, hosts: &Hosts, tasks: &[TaskId]) -> Result<()> {
        let (host_list, budget) =
            (HostList::read_file(&hosts.file, hosts.index)?, &self.environment.budget);
        match Cluster::connect_hosts(&host_list, compute_fingerprint(&self.workloads), budget) {
            Ok(cluster) => {
                let cluster = Arc::new(cluster);
                let engine = create_engine_choice(&cluster).into();
                for &task in tasks {
                    // A proof for every graph is small, so each host makes it alone.
                    let is_shared = self.get_instance(task).graph().is_some();
                    self.run_task(task, if is_shared { &engine } else { &self.environment.engine });
                }
                cluster.get_failure().into_iter().for_each(|reason| budget.stop(reason));
                cluster.disconnect_hosts();
            }
            Err(JoinError::Misconfigured(error)) => return Err(error.into()),
            Err(JoinError::Stopped(reason)) => budget.stop(reason),
        }
        Ok(())
    }
}

/// Hashes all that determines the searches of `workloads`, which file names and limits do not.
fn compute_fingerprint(workloads: &[Arc<impl Workload>]) -> JobFingerprint {
    let plans = workloads.iter().map(|workload| workload.plan());
    let texts = plans.clone().flat_map(|plan| {
        let sources = &plan.spec.sources;
        // An option's text is a source too, under the option's name.
        let files = sources.file_ids().filter(|&file| !sources.get_name(file).starts_with("--"));
        files.map(|file| sources.get_text(file).lines().collect_vec())
    });
    let instances = plans.clone().flat_map(|plan| &plan.instances);
    let graphs = instances.clone().filter_map(|instance| instance.graph()).dedup().map(|graph| {
        let attributes = (&graph.process_attributes, &graph.link_attributes);
        (graph.process_count(), graph.links().collect_vec(), graph.directed_edges(), attributes)
    });
    let options = (
        workloads.iter().map(|workload| workload.describe_query()).collect_vec(),
        plans.map(|plan| plan.options.get_overrides()).collect_vec(),
        instances
            .map(|instance| {
                (instance.graph().is_some(), instance.settings.to_string_pairs(), instance.faults)
            })
            .collect_vec(),
    );
    JobFingerprint::new(texts.collect_vec(), graphs.collect_vec(), options)
}

/// The engine whose searches `cluster` shares.
fn create_engine_choice(cluster: &Arc<Cluster>) -> EngineChoice {
    let cluster = cluster.clone();
    EngineChoice::Other(
        "cluster",
        Arc::new(move |model, budget| cluster.create_engine(model, budget)),
    )
}
