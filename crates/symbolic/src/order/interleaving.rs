//! Selects the variables whose bits are interleaved.
//!
//! Separating variables of `b` bits that are compared or copied costs a factor of `2^b` for each
//! value that crosses a level, and often two do. Interleaving `m` variables costs up to `3^m` nodes
//! for each level, and far more if they are added to each other, because carries run upward.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use stabcheck_model::{Domain, Model, VarId};

use super::dependencies::DataFlow;
use crate::layout::count_bits;

/// Variables that are added to each other are interleaved only from this many bits on.
const MIN_ARITHMETIC_WIDTH: usize = 7;

/// Partitions `variables` into groups. The groups and their members keep the order of `variables`.
pub fn group_variables(model: &Model, variables: &[VarId], flows: &[DataFlow]) -> Vec<Vec<VarId>> {
    let get_width = |variable: VarId| count_bits(model.get_domain_size(variable));
    let mut ranks = vec![0; model.variables.len()];
    variables.iter().enumerate().for_each(|(rank, variable)| ranks[variable.index()] = rank);
    let mut is_arithmetic = vec![false; model.variables.len()];
    for variable in flows.iter().filter(|flow| flow.is_arithmetic).flat_map(|flow| &flow.variables)
    {
        is_arithmetic[variable.index()] = true;
    }
    let (mut groups, mut remaining) = (Vec::new(), variables.to_vec());
    while !remaining.is_empty() {
        let members = std::mem::take(&mut remaining);
        for component in find_components(model.variables.len(), &members, flows) {
            let min_width = component.iter().map(|&id| get_width(id)).min().unwrap_or(0);
            let has_arithmetic = component.iter().any(|id| is_arithmetic[id.index()]);
            let required_width = if has_arithmetic { MIN_ARITHMETIC_WIDTH } else { 2 };
            // The code of a channel packs its elements, so its bits line up with no others.
            let is_channel = |id: &VarId| matches!(model[*id].domain, Domain::Channel(_));
            let max_size =
                if component.iter().any(is_channel) { 2 } else { (min_width + 1).max(4) };
            if min_width >= required_width && component.len() <= max_size {
                groups.push(component);
                continue;
            }
            let (narrow, wide): (Vec<_>, Vec<_>) =
                component.iter().partition(|&&id| get_width(id) == min_width);
            groups.extend(narrow.into_iter().map(|variable| vec![variable]));
            remaining.extend(wide);
        }
    }
    groups.sort_unstable_by_key(|group| ranks[group[0].index()]);
    groups
}

/// Partitions `members` into the connected components of `flows`, each in the order of `members`.
/// `variable_count` is the number of variables in the model.
fn find_components(
    variable_count: usize,
    members: &[VarId],
    flows: &[DataFlow],
) -> Vec<Vec<VarId>> {
    let mut is_member = vec![false; variable_count];
    members.iter().for_each(|member| is_member[member.index()] = true);
    let mut partition = UnionFind::new(variable_count);
    for flow in flows {
        let indices = flow.variables.iter().map(|id| id.index());
        for (first, second) in indices.filter(|&index| is_member[index]).tuple_windows() {
            partition.union(first, second);
        }
    }
    let classes = members.iter().copied().into_group_map_by(|id| partition.find(id.index()));
    classes.into_values().collect()
}
