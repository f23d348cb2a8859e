//! Chooses the variables that index the bits of a tile, by a heuristic search on the cost model.

use std::cmp::Reverse;

use itertools::Itertools;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::Model;

use super::estimate::CostModel;
use crate::bits::Bits512;

/// The maximum inner radix, unless more is needed to fill a line. Each value costs one tile-sized
/// mask.
const MAX_RADIX: usize = 64;

/// A second candidate radix for a large variable, which leaves space for other variables.
const SMALL_RADIX: usize = 16;

/// Returns the radix of each variable's inner digit. Their product is at most `max_tile_bits`.
pub fn choose_inner_radices(
    model: &Model,
    max_tile_bits: usize,
    budget: &Budget,
) -> EngineResult<Vec<usize>> {
    let sizes =
        model.variable_ids().map(|variable| model.get_domain_size(variable) as usize).collect_vec();
    if model.compute_state_bits() <= (Bits512::BITS.min(max_tile_bits) as f64).log2() {
        return Ok(sizes);
    }
    let cost_model = CostModel::new(model, &sizes);
    let mut search = LayoutSearch {
        sizes: &sizes,
        max_tile_bits,
        cost_model,
        budget,
        best_cost: f64::INFINITY,
        best_radices: Vec::new(),
    };
    // Group the variables by process, the last process first, so that it wins ties.
    let varying = (0..sizes.len()).filter(|&variable| sizes[variable] > 1);
    let order = varying
        .sorted_by_key(|&index| Reverse((model.variables[index].owner, index)))
        .collect_vec();
    for start in 0..order.len() {
        search.try_in_order(order[start..].iter().chain(&order[..start]).copied())?;
    }
    search.try_greedily(&order)?;
    Ok(search.best_radices)
}

struct LayoutSearch<'a> {
    sizes: &'a [usize],
    max_tile_bits: usize,
    cost_model: CostModel<'a>,
    budget: &'a Budget,
    best_cost: f64,
    best_radices: Vec<usize>,
}

impl LayoutSearch<'_> {
    /// Records `radices` if their cost is the lowest so far, and returns their term count.
    fn evaluate_candidate(&mut self, radices: &[usize]) -> EngineResult<f64> {
        self.budget.check()?;
        let terms = self.cost_model.estimate_term_count(radices);
        let cost = self.cost_model.estimate_cost(radices, terms);
        if cost < self.best_cost {
            (self.best_cost, self.best_radices) = (cost, radices.to_vec());
        }
        Ok(terms)
    }

    /// Returns the largest radix of `variable` that fits in the tile, reduced to minimize padding.
    fn compute_max_radix(&self, radices: &[usize], variable: usize) -> usize {
        let others = radices.iter().product::<usize>() / radices[variable];
        let size = self.sizes[variable];
        let available_radix =
            (self.max_tile_bits / others).min(MAX_RADIX.max(Bits512::BITS / others));
        size.div_ceil(size.div_ceil(available_radix))
    }

    /// Evaluates each prefix of `order`. Neighbouring processes usually have consecutive ids, and
    /// read each other's variables.
    fn try_in_order(&mut self, order: impl Iterator<Item = usize>) -> EngineResult<()> {
        let mut radices = vec![1; self.sizes.len()];
        for variable in order {
            radices[variable] = self.compute_max_radix(&radices, variable);
            let bits = radices.iter().product::<usize>();
            if bits * 8 >= self.max_tile_bits || radices[variable] < self.sizes[variable] {
                self.evaluate_candidate(&radices)?;
            }
            if bits * 2 > self.max_tile_bits {
                break;
            }
        }
        Ok(())
    }

    /// Repeatedly adds the digit with the fewest additional terms for each bit.
    fn try_greedily(&mut self, variables: &[usize]) -> EngineResult<()> {
        let mut radices = vec![1; self.sizes.len()];
        loop {
            let terms = self.cost_model.estimate_term_count(&radices);
            let mut next: Option<(f64, usize, usize)> = None;
            for &variable in variables {
                let (old, max_radix) =
                    (radices[variable], self.compute_max_radix(&radices, variable));
                for radix in [SMALL_RADIX.min(max_radix), max_radix]
                    .into_iter()
                    .dedup()
                    .filter(|&radix| radix > old)
                {
                    radices[variable] = radix;
                    let added = self.evaluate_candidate(&radices)? - terms;
                    let growth = added / (radix as f64 / old as f64).ln();
                    let is_last = radix == max_radix && radix < self.sizes[variable];
                    if !is_last && next.is_none_or(|(min_growth, ..)| growth < min_growth) {
                        next = Some((growth, variable, radix));
                    }
                }
                radices[variable] = old;
            }
            let Some((_, variable, radix)) = next else { return Ok(()) };
            radices[variable] = radix;
        }
    }
}
