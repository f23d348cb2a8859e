//! A function restricted to one tile: its values, each with the mask of the states that have it.

use itertools::Itertools;
use smallvec::SmallVec;
use stabcheck_engine::EngineResult;

use super::masks::{MaskId, MaskInterner};
use crate::bits::tile;
use crate::executor::Executor;

/// A value, and the states of a tile that have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MaskedValue {
    pub value: i64,
    pub mask: MaskId,
}

/// The masked values of one tile, by ascending value. A state may be in any number of the masks.
pub type TileValues = SmallVec<MaskedValue, 2>;

/// A value, and two masks whose intersection has it.
type Overlap = (i64, MaskId, MaskId);

/// Above this many pairs of masks, most masks have few states, and iterating over states is faster.
const MAX_MASK_PAIRS: usize = 1 << 10;

/// Applies `op` pointwise. Each state must have at most one value in each operand.
pub fn zip_with(
    executor: &Executor,
    masks: &mut MaskInterner,
    [left, right]: [&TileValues; 2],
    op: &mut dyn FnMut(i64, i64) -> Option<i64>,
) -> EngineResult<TileValues> {
    if left.len() * right.len() > MAX_MASK_PAIRS && left.len().min(right.len()) > 2 {
        return zip_by_states(executor, masks, [left, right], op);
    }
    let mut overlaps = SmallVec::<Overlap, 64>::new();
    for left in left {
        for right in right {
            if let Some(value) = op(left.value, right.value) {
                overlaps.push((value, left.mask, right.mask));
            }
        }
    }
    merge_overlaps(executor, masks, &mut overlaps)
}

/// Returns the pointwise union of the value sets of `left` and `right`.
pub fn union(
    executor: &Executor,
    masks: &mut MaskInterner,
    [left, right]: [&TileValues; 2],
) -> EngineResult<TileValues> {
    let overlaps = left.iter().chain(right).map(|piece| (piece.value, piece.mask, MaskId::FULL));
    merge_overlaps(executor, masks, &mut overlaps.collect_vec())
}

/// Merges `overlaps` into one mask for each value.
fn merge_overlaps(
    executor: &Executor,
    masks: &mut MaskInterner,
    overlaps: &mut [Overlap],
) -> EngineResult<TileValues> {
    overlaps.sort_unstable_by_key(|overlap| overlap.0);
    executor.run_vectorized(
        #[inline(always)]
        || {
            let (mut case, mut union) = (TileValues::new(), executor.create_tile_buffer());
            for equal_values in overlaps.chunk_by(|left, right| left.0 == right.0) {
                let mask =
                    if let [(_, MaskId::FULL, mask) | (_, mask, MaskId::FULL)] = *equal_values {
                        Some(mask)
                    } else {
                        tile::clear_lines(&mut union);
                        for &(_, left, right) in equal_values {
                            tile::add_intersection(&mut union, &masks[left], &masks[right]);
                        }
                        masks.intern_mask(executor, &union)?
                    };
                if let Some(mask) = mask {
                    case.push(MaskedValue { value: equal_values[0].0, mask });
                }
            }
            Ok(case)
        },
    )
}

fn zip_by_states(
    executor: &Executor,
    masks: &mut MaskInterner,
    [left, right]: [&TileValues; 2],
    op: &mut dyn FnMut(i64, i64) -> Option<i64>,
) -> EngineResult<TileValues> {
    executor.run_vectorized(
        #[inline(always)]
        || {
            let mut right_values = vec![None; executor.layout.bits_per_tile];
            for piece in right {
                tile::for_each_bit(&masks[piece.mask], |bit| right_values[bit] = Some(piece.value));
            }
            let mut values = Vec::with_capacity(right_values.len());
            for piece in left {
                tile::for_each_bit(&masks[piece.mask], |bit| {
                    values.extend(
                        right_values[bit]
                            .and_then(|right| op(piece.value, right))
                            .map(|v| (v, bit)),
                    );
                });
            }
            values.sort_unstable_by_key(|&(value, _)| value);
            let (mut case, mut mask) = (TileValues::new(), executor.create_tile_buffer());
            for equal_values in values.chunk_by(|left, right| left.0 == right.0) {
                tile::clear_lines(&mut mask);
                equal_values
                    .iter()
                    .for_each(|&(_, bit)| tile::insert_range(&mut mask, bit..bit + 1));
                let value = equal_values[0].0;
                case.extend(
                    masks.intern_mask(executor, &mask)?.map(|mask| MaskedValue { value, mask }),
                );
            }
            Ok(case)
        },
    )
}
