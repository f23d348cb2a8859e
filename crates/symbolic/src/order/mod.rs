//! The static variable order, derived from the actions and the start states.
//!
//! Invariant: the order does not depend on the order of declarations. Every tie is broken by the
//! owner, the indices and the name of a variable.

mod affinity;
mod arrangement;
mod dependencies;
mod hubs;
mod interleaving;

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{Model, VarId, Variable};
use stabcheck_topology::ProcessId;

use crate::layout::count_bits;
use affinity::{AffinityGraph, Hyperedge, ItemSize};
use dependencies::Dependencies;

/// An unused variable of more bits goes to the bottom, where all paths share its nodes. A narrower
/// one stays with its owner, in case a property relates it to the owner's other variables.
const MAX_UNUSED_BITS: usize = 3;

/// Returns the variables from top to bottom, in groups whose bits are interleaved.
pub fn order_variable_groups(model: &Model, budget: &Budget) -> EngineResult<Vec<Vec<VarId>>> {
    let dependencies = Dependencies::new(model, budget)?;
    let get_width = |id: VarId| count_bits(model.get_domain_size(id));
    let (variables, unused): (Vec<_>, Vec<_>) = model
        .variable_ids()
        .filter(|&id| get_width(id) > 0)
        .sorted_by_key(|&id| {
            let Variable { owner, indices, name, component, .. } = &model[id];
            (owner, !indices.is_empty() || component.is_some(), indices, name)
        })
        .partition(|&id| dependencies.is_used[id.index()] || get_width(id) <= MAX_UNUSED_BITS);
    let is_hub = hubs::find_hubs(model, &dependencies.accesses);
    let (mut hub_groups, groups): (Vec<_>, Vec<_>) =
        interleaving::group_variables(model, &variables, &dependencies.flows)
            .into_iter()
            .partition(|group| group.iter().any(|id| is_hub[id.index()]));
    hubs::sort_hubs(model, &mut hub_groups);
    let order = arrange_groups(model, &variables, &groups, &dependencies, budget)?;
    let ordered_groups = order.into_iter().map(|group_index| groups[group_index].clone());
    let unused_groups = unused.into_iter().map(|variable| vec![variable]);
    Ok(hub_groups.into_iter().chain(ordered_groups).chain(unused_groups).collect())
}

/// Returns the indices of `groups` from top to bottom. `variables` must be sorted by owner.
fn arrange_groups(
    model: &Model,
    variables: &[VarId],
    groups: &[Vec<VarId>],
    dependencies: &Dependencies,
    budget: &Budget,
) -> EngineResult<Vec<usize>> {
    let mut group_of = vec![None; model.variables.len()];
    for (group_index, group) in groups.iter().enumerate() {
        group.iter().for_each(|variable| group_of[variable.index()] = Some(group_index));
    }
    let to_group_indices = |variables: &[VarId]| {
        let indices = variables.iter().filter_map(|id| group_of[id.index()]);
        indices.sorted_unstable().dedup().collect_vec()
    };
    let accesses = dependencies
        .accesses
        .iter()
        .map(|access| (to_group_indices(&access.read), to_group_indices(&access.written)));
    let accesses = accesses.collect_vec();

    let supports = accesses.iter().map(|(read, written)| read.iter().merge(written).copied());
    let owned_sets = variables.chunk_by(|&a, &b| model[a].owner == model[b].owner);
    let owned_sets = owned_sets.filter(|owned| model[owned[0]].owner.is_some());
    let edge_kinds = [
        (supports.map(|support| support.dedup().collect()).collect_vec(), 2),
        (accesses.iter().map(|(_, written)| written.clone()).collect(), 4),
        (dependencies.flows.iter().map(|flow| to_group_indices(&flow.variables)).collect(), 2),
        (dependencies.terms.iter().map(|term| to_group_indices(term)).collect(), 1),
        (owned_sets.map(to_group_indices).collect(), 2),
    ];
    let edges = edge_kinds.into_iter().flat_map(|(sets, weight)| {
        sets.into_iter().unique().map(move |members| Hyperedge { members, weight })
    });
    // The members of a group on one link are correlated, and carry about as much as the widest.
    let sizes = groups.iter().map(|group| {
        let widths = group.iter().map(|&id| count_bits(model.get_domain_size(id)) as f64);
        let link_count = group.iter().map(|&id| model[id].owner).dedup().count().max(2) - 1;
        let information = link_count as f64 * widths.clone().fold(0.0, f64::max);
        ItemSize { level_count: widths.sum(), information }
    });
    let graph = AffinityGraph::new(sizes.collect(), &edges.collect_vec(), budget)?;

    let owners = groups.iter().map(|group| model[group[0]].owner).collect_vec();
    let greedy_order = arrangement::find_greedy_order(&graph, budget)?;
    let initial_orders =
        [order_by_owner(&owners, &accesses), gather_by_owner(&owners, greedy_order)];
    arrangement::select_arrangement(&graph, initial_orders, budget)
}

/// Moves the groups of each process in `order` to their median position. The variables of a process
/// are correlated in ways that the actions do not show, so this is the safer start for sifting.
fn gather_by_owner(owners: &[Option<ProcessId>], order: Vec<usize>) -> Vec<usize> {
    let positions = (0..order.len()).into_group_map_by(|&position| owners[order[position]]);
    let get_position = |&(position, group_index): &(usize, usize)| {
        let owned = &positions[&owners[group_index]];
        owners[group_index].map_or(position, |_| owned[owned.len() / 2])
    };
    let positioned = order.iter().copied().enumerate().sorted_by_key(get_position);
    positioned.map(|(_, group_index)| group_index).collect()
}

/// Returns the groups, which have the ascending `owners`, with the globals first, and then process by process.
///
/// Saturation is fastest if an action reads above the levels that it writes, so the processes are
/// in the direction in which most of `accesses` do.
fn order_by_owner(
    owners: &[Option<ProcessId>],
    accesses: &[(Vec<usize>, Vec<usize>)],
) -> Vec<usize> {
    let list_owners = |indices: &[usize]| {
        indices.iter().filter_map(|&group_index| owners[group_index]).dedup().collect_vec()
    };
    let directions = accesses.iter().flat_map(|(read, written)| {
        let pairs = list_owners(read).into_iter().cartesian_product(list_owners(written));
        pairs.map(|(source, target)| target.cmp(&source) as i64)
    });
    let mut order = (0..owners.len()).collect_vec();
    if directions.sum::<i64>() < 0 {
        order.sort_by_key(|&group_index| owners[group_index].map(std::cmp::Reverse));
    }
    order
}

#[cfg(test)]
mod tests {
    use stabcheck_ground::GroundedSpec;

    use super::*;

    /// Returns the names of the variables of `spec` on `graph`, from top to bottom.
    fn list_ordered_names(spec: &str, graph: &str) -> Vec<String> {
        let text = format!("program Test\natomicity none\n{spec}");
        let model = GroundedSpec::from_text(&text, graph.parse().unwrap()).unwrap().model;
        let groups = order_variable_groups(&model, &Budget::default()).unwrap();
        groups.into_iter().flatten().map(|id| model[id].to_string()).collect()
    }

    const GLOBALS: [&str; 2] = ["global phase: 0..2", "global seen[u in procs]: bool"];
    const MEMBERS: [&str; 4] = [
        "public x: 0..3",
        "public sent: bool",
        "action copy: phase == 0 and not sent -> { x := left.x; sent := true }",
        "action record: phase == 1 and sent -> { seen[i] := true; phase := 0 }",
    ];

    fn build_spec(globals: &[&str], members: &[&str]) -> String {
        format!("{}\nprocess i {{\n{}\n}}", globals.join("\n"), members.join("\n"))
    }

    #[test]
    fn order_is_independent_of_declaration_order() {
        let expected = list_ordered_names(&build_spec(&GLOBALS, &MEMBERS), "ring:6");
        for members in MEMBERS.into_iter().permutations(MEMBERS.len()) {
            let spec = build_spec(&[GLOBALS[1], GLOBALS[0]], &members);
            assert_eq!(list_ordered_names(&spec, "ring:6"), expected, "{spec}");
        }
    }

    #[test]
    fn unused_wide_variable_goes_to_the_bottom() {
        let mut expected = list_ordered_names(&build_spec(&GLOBALS, &MEMBERS), "ring:6");
        expected.push("unused".into());
        let spec = build_spec(&["global unused: 0..4999", GLOBALS[0], GLOBALS[1]], &MEMBERS);
        assert_eq!(list_ordered_names(&spec, "ring:6"), expected);
    }

    #[test]
    fn members_of_a_global_set_are_beside_their_process() {
        let spec = "global waiting, served: subset of procs
            process i { public is_done: bool }
            action restart[u in procs]: u.is_done -> { u.is_done := false; waiting := served }
            action serve[u in procs]: u in waiting and not u.is_done -> {
                u.is_done := true; waiting := waiting minus {u}; served := served union {u}
            }";
        let names = list_ordered_names(spec, "complete:12");
        let find_position = |name: String| names.iter().position(|other| *other == name).unwrap();
        for process in 1..=12 {
            let distance = find_position(format!("waiting[{process}]"))
                .abs_diff(find_position(format!("{process}.is_done")));
            assert!(distance <= 6, "process {process} in {names:?}");
        }
    }

    #[test]
    fn shared_global_is_on_top_and_array_elements_are_beside_their_process() {
        let names = list_ordered_names(&build_spec(&GLOBALS, &MEMBERS), "ring:20");
        let find_position = |name: String| names.iter().position(|other| *other == name).unwrap();
        assert_eq!(names[0], "phase");
        for process in 1..=20 {
            let distance = find_position(format!("seen[{process}]"))
                .abs_diff(find_position(format!("{process}.sent")));
            assert!(distance <= 4, "process {process} in {names:?}");
        }
    }
}
