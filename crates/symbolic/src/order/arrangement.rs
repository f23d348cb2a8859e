//! Finds an order whose [cuts](super::affinity) are narrow: a few initial orders, each improved by
//! sifting (Rudell, "Dynamic variable ordering for ordered binary decision diagrams", ICCAD 1993).

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};

use super::affinity::{AffinityGraph, Cut};

/// The number of links that one pass of sifting may visit. It limits how far an item moves.
const MAX_PASS_WORK: usize = 1 << 21;

const MAX_SIFT_PASSES: usize = 6;

/// A change must lower the cost to this fraction to count as an improvement.
const IMPROVEMENT_RATIO: f64 = 0.99;

/// The second initial order is used only if it lowers the cost to this fraction.
const REPLACEMENT_RATIO: f64 = 0.9;

/// Improves both `initial_orders`, and returns the first unless the second is clearly better.
pub fn select_arrangement(
    graph: &AffinityGraph,
    initial_orders: [Vec<usize>; 2],
    budget: &Budget,
) -> EngineResult<Vec<usize>> {
    let [first, second] = initial_orders.map(|order| sift_order(graph, order, budget));
    let (first, second) = (first?, second?);
    let is_second_better =
        compute_cost(graph, &second) < REPLACEMENT_RATIO * compute_cost(graph, &first);
    Ok(if is_second_better { second } else { first })
}

/// Returns the better of two greedy orders. The second starts where the first ends, which is at the
/// periphery of the graph.
pub fn find_greedy_order(graph: &AffinityGraph, budget: &Budget) -> EngineResult<Vec<usize>> {
    let Some(last_item) = graph.len().checked_sub(1) else { return Ok(Vec::new()) };
    let first = order_greedily(graph, last_item, budget)?;
    let second = order_greedily(graph, first[last_item], budget)?;
    Ok(std::cmp::min_by(first, second, |a, b| {
        compute_cost(graph, a).total_cmp(&compute_cost(graph, b))
    }))
}

/// Returns the cost of one level at a cut of `width` bits. The nodes of a level grow exponentially
/// with the width, but the estimate is too rough to let the widest cut decide alone.
fn compute_level_cost(width: f64) -> f64 {
    (width + 1.0).powi(2)
}

/// Returns the cost of the levels of `item`, between cuts of the widths `above` and `below`.
fn compute_item_cost(graph: &AffinityGraph, item: usize, above: f64, below: f64) -> f64 {
    graph.sizes[item].level_count * (compute_level_cost(above) + compute_level_cost(below))
}

fn compute_cost(graph: &AffinityGraph, order: &[usize]) -> f64 {
    let mut cut = Cut::new(graph);
    let costs = order.iter().map(|&item| {
        let above = cut.width;
        cut.move_item(item);
        compute_item_cost(graph, item, above, cut.width)
    });
    costs.sum()
}

/// Starts with `first_item`, and repeatedly appends the neighbour that gives the narrowest cut.
fn order_greedily(
    graph: &AffinityGraph,
    first_item: usize,
    budget: &Budget,
) -> EngineResult<Vec<usize>> {
    let (mut cut, mut order) = (Cut::new(graph), Vec::new());
    let link_count: usize = graph.links.iter().map(Vec::len).sum();
    let max_candidates = (MAX_PASS_WORK / link_count.max(1)).max(1);
    let (mut frontier, mut is_discovered) = (Vec::new(), vec![false; graph.len()]);
    for root in std::iter::once(first_item).chain(0..graph.len()) {
        if !std::mem::replace(&mut is_discovered[root], true) {
            frontier.push(root);
        }
        while let Some(index) = (frontier.iter().take(max_candidates))
            .map(|&item| cut.compute_moved_width(item))
            .position_min_by(f64::total_cmp)
        {
            budget.check()?;
            let item = frontier.remove(index);
            cut.move_item(item);
            order.push(item);
            let neighbours = graph.links[item].iter().map(|link| link.neighbour);
            frontier.extend(
                neighbours.filter(|&item| !std::mem::replace(&mut is_discovered[item], true)),
            );
        }
    }
    Ok(order)
}

/// Moves each item in turn to its cheapest position, until that no longer helps.
fn sift_order(
    graph: &AffinityGraph,
    mut order: Vec<usize>,
    budget: &Budget,
) -> EngineResult<Vec<usize>> {
    let link_count: usize = graph.links.iter().map(Vec::len).sum();
    let max_distance = MAX_PASS_WORK / (6 * (link_count + graph.len() + 1));
    let mut cost = compute_cost(graph, &order);
    for _ in 0..MAX_SIFT_PASSES {
        let (mut cut, mut cut_position) = (Cut::new(graph), 0);
        for item in order.clone() {
            budget.check()?;
            let position = order.iter().position(|&other| other == item).expect("it is in `order`");
            let first = position.saturating_sub(max_distance);
            let last = (position + max_distance).min(order.len() - 1);
            order[cut_position.min(first)..cut_position.max(first)]
                .iter()
                .for_each(|&other| cut.move_item(other));
            order.remove(position);
            let offset =
                find_cheapest_offset(&mut cut, graph, item, &order[first..last], position - first);
            order.insert(first + offset, item);
            cut.move_item(item);
            cut_position = last + 1;
        }
        let previous_cost = std::mem::replace(&mut cost, compute_cost(graph, &order));
        if cost >= IMPROVEMENT_RATIO * previous_cost {
            break;
        }
    }
    Ok(order)
}

/// Returns the offset in `others` at which `item` costs least, or `current_offset` if none is
/// cheaper. `cut` must be directly above `item` and `others`, and is moved past `others`.
fn find_cheapest_offset(
    cut: &mut Cut,
    graph: &AffinityGraph,
    item: usize,
    others: &[usize],
    current_offset: usize,
) -> usize {
    // The widths of the current cut without `item` above it, and with it.
    let (mut without, mut with) = (cut.width, cut.compute_moved_width(item));
    let mut costs = vec![compute_item_cost(graph, item, without, with)];
    let mut others_cost = 0.0;
    for &other in others {
        cut.move_item(other);
        let (next_without, next_with) = (cut.width, cut.compute_moved_width(item));
        others_cost += compute_item_cost(graph, other, without, next_without)
            - compute_item_cost(graph, other, with, next_with);
        (without, with) = (next_without, next_with);
        costs.push(others_cost + compute_item_cost(graph, item, without, with));
    }
    let cheapest = costs.iter().position_min_by(|a, b| a.total_cmp(b)).unwrap_or(current_offset);
    // The margin exceeds the rounding errors, which must not break ties.
    if costs[cheapest] < costs[current_offset] - 1e-6 { cheapest } else { current_offset }
}
