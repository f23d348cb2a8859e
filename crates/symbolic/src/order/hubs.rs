//! Finds the scalars that many processes use, such as a turn or a coordinator's phase.
//!
//! On top, such a hub multiplies a BDD's size by at most its number of values. Lower down, the BDD
//! must remember which of those values each process above it allows.

use std::cmp::Reverse;

use itertools::{Either, Itertools};
use rustc_hash::FxHashSet;
use stabcheck_model::{Model, VarId};
use stabcheck_topology::ProcessId;

use super::dependencies::Access;

/// The number of clusters from which a global is a hub.
const MIN_GLOBAL_HUB_CLUSTERS: usize = 3;

/// The number of clusters from which a variable of a process is a hub.
const MIN_OWNED_HUB_CLUSTERS: usize = 5;

/// An action on more clusters does not tie a variable to any one of them.
const MAX_ACTION_CLUSTERS: usize = 3;

/// Returns the clusters that `access` uses. A cluster is the variables of one process or, for an
/// action on globals alone, the elements of arrays and structured values with one index.
fn list_clusters(model: &Model, access: &Access) -> Vec<Either<ProcessId, String>> {
    let variables = access.read.iter().chain(&access.written).map(|&id| &model[id]);
    let owners = variables.clone().filter_map(|variable| variable.owner).unique();
    let owners = owners.map(Either::Left).collect_vec();
    if !owners.is_empty() {
        return owners;
    }
    let indices = variables.filter_map(|variable| {
        let path = variable.component.as_ref().map(|component| component.path.to_string());
        variable.indices.first().map(|index| format!("[{index}]")).or(path)
    });
    indices.unique().map(Either::Right).collect()
}

/// Returns the index of the first scalar of the declared variable that `id` belongs to.
fn get_first_component(model: &Model, id: VarId) -> usize {
    id.index() - model[id].component.as_ref().map_or(0, |component| component.index)
}

/// Returns for each variable whether it is a hub.
pub fn find_hubs(model: &Model, accesses: &[Access]) -> Vec<bool> {
    // For each variable, the clusters of the actions that use it, and of those that write it.
    let mut clusters = vec![FxHashSet::default(); model.variables.len()];
    let mut writers = clusters.clone();
    let component_counts = model.variable_ids().map(|id| get_first_component(model, id)).counts();
    for access in accesses {
        let used_clusters = list_clusters(model, access);
        if used_clusters.len() <= MAX_ACTION_CLUSTERS {
            // An operation on a whole structured value does not single out any of its components.
            let support = access.read.iter().merge(&access.written).dedup().collect_vec();
            let values = support.chunk_by(|a, b| {
                get_first_component(model, **a) == get_first_component(model, **b)
            });
            let is_whole = |ids: &[&VarId]| {
                ids.len() > 1 && ids.len() == component_counts[&get_first_component(model, *ids[0])]
            };
            let singled_out: FxHashSet<_> =
                values.filter(|ids| !is_whole(ids)).flatten().copied().collect();
            for id in &singled_out {
                clusters[id.index()].extend(used_clusters.iter().cloned());
            }
            for id in access.written.iter().filter(|id| singled_out.contains(id)) {
                writers[id.index()]
                    .extend(used_clusters.iter().filter(|cluster| cluster.is_left()).cloned());
            }
        }
    }
    let is_candidate = |id: VarId| {
        let min_count = model[id].owner.map_or(MIN_GLOBAL_HUB_CLUSTERS, |_| MIN_OWNED_HUB_CLUSTERS);
        // A component that only one process writes belongs beside that process.
        let has_home = model[id].component.is_some() && writers[id.index()].len() == 1;
        model[id].indices.is_empty() && !has_home && clusters[id.index()].len() >= min_count
    };
    // On a dense graph, every process has candidates, and they belong with its other variables.
    let candidates = model.variable_ids().filter(|&id| is_candidate(id));
    let has_single_owner = candidates.filter_map(|id| model[id].owner).all_equal();
    let is_hub = |id| is_candidate(id) && (has_single_owner || model[id].owner.is_none());
    model.variable_ids().map(is_hub).collect()
}

/// Sorts `groups` by the number of guards that test one of their variables alone, descending. Such
/// a hub selects the enabled actions, so saturation should handle its values in turn.
pub fn sort_hubs(model: &Model, groups: &mut [Vec<VarId>]) {
    if groups.len() < 2 {
        return;
    }
    let conjuncts = model.actions.iter().flat_map(|action| action.guard.conjuncts());
    let tested =
        conjuncts.filter_map(|conjunct| conjunct.compute_support().into_iter().exactly_one().ok());
    let test_counts = tested.counts();
    groups.sort_by_key(|group| {
        Reverse(group.iter().filter_map(|id| test_counts.get(id)).sum::<usize>())
    });
}
