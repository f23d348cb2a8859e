//! The dense engine: state sets as bitmaps with one bit for every state of the model.
//!
//! States are numbered in a mixed radix and partitioned into tiles (`layout`). Expressions compile
//! to masks over a tile (`compile`), and actions to masked shifts (`step`). Images and fixpoints
//! (`pass`) then take a few vector instructions for each 512 states.
//!
//! Invariant: no result depends on the layout, the vector width or the thread count.

mod bits;
mod compile;
mod executor;
mod layout;
mod pass;
mod space;
mod step;

use std::sync::Arc;

use stabcheck_engine::{Budget, Engine, EngineResult, FullSpaceEngine, SimdLevel, StopReason};
use stabcheck_model::Model;

use crate::bits::{Bits512, tile};
use crate::executor::Executor;
use crate::layout::{MAX_TILES, TileLayout};
use crate::space::DenseSpace;

/// The maximum number of states in a tile, which is also the default.
pub const MAX_TILE_BITS: usize = tile::MAX_LINES * Bits512::BITS;

/// Creates the engine for `model`. Fails immediately if one bitmap of all states exceeds `budget`.
pub fn create_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    create_engine_with_simd_level(model, budget, SimdLevel::from_environment()?)
}

/// Like [`create_engine`], with SIMD instructions limited to `max_simd_level`.
pub fn create_engine_with_simd_level(
    model: Arc<Model>,
    budget: Budget,
    max_simd_level: SimdLevel,
) -> EngineResult<Box<dyn Engine>> {
    create_engine_with_tile_bits(model, budget, max_simd_level, MAX_TILE_BITS)
}

/// Like [`create_engine_with_simd_level`], with at most `tile_bits` states in a tile. `tile_bits`
/// must be from 2 to [`MAX_TILE_BITS`]. Small tiles make small models cross tile boundaries.
pub fn create_engine_with_tile_bits(
    model: Arc<Model>,
    budget: Budget,
    max_simd_level: SimdLevel,
    tile_bits: usize,
) -> EngineResult<Box<dyn Engine>> {
    // The masks of a joint step are too sparse to benefit from tiles larger than a cache line.
    let is_joint = !model.get_scheduling_rules().is_interleaving();
    let tile_bits = if is_joint { tile_bits.min(Bits512::BITS) } else { tile_bits };
    let state_bits = model.compute_state_bits();
    let max_state_bits = (MAX_TILES as f64 * tile_bits as f64).log2();
    if state_bits > max_state_bits {
        return Err(StopReason::Unsupported(format!(
            "the dense engine supports states of at most {max_state_bits:.0} bits; this check needs {}",
            state_bits.ceil()
        )));
    }
    let radices = layout::choose_inner_radices(&model, tile_bits, &budget)?;
    let layout = TileLayout::new(&model, &radices).ok_or_else(|| {
        StopReason::Unsupported(format!(
            "this check needs more than the dense engine's {MAX_TILES} tiles"
        ))
    })?;
    budget.reserve(
        (layout.tile_count * layout.lines_per_tile) as u64 * size_of::<Bits512>() as u64,
    )?;
    let space = DenseSpace::new(model.clone(), Executor::new(layout, budget, max_simd_level))?;
    Ok(Box::new(FullSpaceEngine::new(model, space)))
}
