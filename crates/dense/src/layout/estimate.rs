//! The cost model for a choice of inner digits.
//!
//! A move costs one term for each distinct shift within a tile, and one edge for each other tile
//! that it can reach. The best inner variables are therefore small, and read by few writes to outer
//! variables. A poor estimate affects only speed.

use itertools::Itertools;
use stabcheck_model::{Expr, ExprProgram, Model, VarId, VariableWrite};

use crate::bits::Block;

/// The fixed costs of a tile and of a block, in units of one term on one block.
const TILE_OVERHEAD: f64 = 60.0;
const BLOCK_OVERHEAD: f64 = 15.0;

/// The cost of an edge to another tile, in terms: a memory access, more sweeps, and fewer empty
/// tiles.
const EDGE_OVERHEAD: f64 = 24.0;

/// The properties of a write that the cost model uses.
#[derive(Clone, PartialEq, Eq, Hash)]
struct WriteSummary {
    variable: usize,
    reads: Vec<usize>,
    /// The number of values that it can assign.
    value_count: usize,
    /// If it reads only its own variable, the number of distinct increments.
    changes: Option<usize>,
}

impl WriteSummary {
    fn new(model: &Model, write: &VariableWrite) -> Self {
        let reads = write.value.compute_support();
        let size = model.get_domain_size(write.variable);
        let changes = (reads == [write.variable]).then(|| {
            // The first 64 codes show whether the increment is constant.
            let program = ExprProgram::new([&write.value]);
            let values = &program.build_value_table(&[(write.variable, size.min(64))])[0];
            let changes = values.iter().zip(0..).map(|(new, old)| new.wrapping_sub(old));
            changes.unique().count() * size.div_ceil(64) as usize
        });
        let adjust_count =
            |changes: usize| if changes <= size.div_ceil(64) as usize { 2 } else { changes };
        Self {
            variable: write.variable.index(),
            reads: reads.into_iter().map(VarId::index).collect(),
            value_count: count_possible_values(&write.value).min(size as usize),
            changes: changes.map(adjust_count),
        }
    }

    /// Counts the values that it can assign within one tile.
    fn count_values_per_tile(&self, radices: &[usize]) -> usize {
        self.reads.iter().map(|&read| radices[read]).product::<usize>().min(self.value_count)
    }

    /// Counts the tiles that it can reach from one tile.
    fn count_target_tiles(&self, sizes: &[usize], radices: &[usize]) -> f64 {
        let outer = sizes[self.variable].div_ceil(radices[self.variable]);
        self.count_values_per_tile(radices).div_ceil(radices[self.variable]).min(outer) as f64
    }

    /// Counts its distinct shifts within one tile.
    fn count_offsets(&self, radices: &[usize]) -> usize {
        let old = radices[self.variable];
        self.changes
            .map_or(old + self.count_values_per_tile(radices) - 1, |changes| changes.min(old))
    }
}

fn count_possible_values(expr: &Expr) -> usize {
    (expr.bounds().high.abs_diff(expr.bounds().low) as usize).saturating_add(1)
}

/// Estimates the time of one pass over all states, as a function of the inner radices.
pub struct CostModel<'a> {
    sizes: &'a [usize],
    moves: Vec<MoveSummary>,
}

/// A run of `count` moves with equal effects.
struct MoveSummary {
    effects: Vec<WriteSummary>,
    /// The variables that the effects read or write.
    support: Vec<usize>,
    count: usize,
}

impl<'a> CostModel<'a> {
    pub fn new(model: &Model, sizes: &'a [usize]) -> Self {
        let moves = model.actions.iter().flat_map(|action| &action.moves);
        let effects = moves.map(|branch| {
            branch.writes.iter().map(|write| WriteSummary::new(model, write)).collect()
        });
        let summarize_move = |(count, effects): (usize, Vec<WriteSummary>)| {
            let support =
                effects.iter().flat_map(|effect| effect.reads.iter().chain([&effect.variable]));
            let support = support.copied().sorted().dedup().collect();
            MoveSummary { effects, support, count }
        };
        Self { sizes, moves: effects.dedup_with_count().map(summarize_move).collect() }
    }

    /// Estimates the number of terms for one tile, with edges converted to terms.
    pub fn estimate_term_count(&self, radices: &[usize]) -> f64 {
        let term_counts = self.moves.iter().map(|MoveSummary { effects, support, count }| {
            let independent_bound: f64 =
                effects.iter().map(|effect| effect.count_offsets(radices) as f64).product();
            let joint_bound: usize = support.iter().map(|&variable| radices[variable]).product();
            let edge_count: f64 = effects
                .iter()
                .map(|effect| effect.count_target_tiles(self.sizes, radices))
                .product();
            let crosses_tiles =
                effects.iter().any(|effect| radices[effect.variable] < self.sizes[effect.variable]);
            let edge_count = if crosses_tiles { edge_count.min(joint_bound as f64) } else { 0.0 };
            (independent_bound.min(joint_bound as f64) + edge_count * EDGE_OVERHEAD) * *count as f64
        });
        term_counts.sum()
    }

    pub fn estimate_cost(&self, radices: &[usize], term_count: f64) -> f64 {
        let blocks = radices.iter().product::<usize>().div_ceil(Block::BITS) as f64;
        let tiles =
            self.sizes.iter().zip(radices).map(|(size, &radix)| size.div_ceil(radix) as f64);
        tiles.product::<f64>() * (TILE_OVERHEAD + (BLOCK_OVERHEAD + term_count) * blocks)
    }
}
