//! A compressed representation of an expression's value in every state.
//!
//! A table over the outer digits that it reads selects each tile's *case*, its [`TileValues`]. Even
//! a function of all variables usually has few distinct cases, and an operator is evaluated once
//! for each pair of cases.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use stabcheck_engine::{EngineResult, Reservation};

use super::TileValues;
use crate::executor::Executor;
use crate::layout::DigitSet;

/// A function from states to sets of integers.
pub struct TiledFunction {
    /// The outer digits that it reads.
    pub digits: DigitSet,
    /// For each row of `digits`, an index into `cases`.
    pub rows: Vec<u32>,
    pub cases: Vec<TileValues>,
    pub bytes: usize,
    _reservation: Reservation,
}

/// The numbers of mask pairs and of rows between two checks of the budget.
const PAIRS_PER_BUDGET_CHECK: usize = 1 << 13;
const ROWS_PER_BUDGET_CHECK: usize = 1 << 16;

const NOT_COMPUTED: u32 = u32::MAX;

impl TiledFunction {
    pub fn new(
        executor: &Executor,
        mut digits: DigitSet,
        mut rows: Vec<u32>,
        cases: Vec<TileValues>,
    ) -> EngineResult<Rc<Self>> {
        if cases.len() == 1 {
            (digits, rows) = (0, vec![0]);
        }
        let bytes = size_of_val(&*rows) + cases.iter().map(count_case_bytes).sum::<usize>();
        let _reservation = executor.pool.reserve_items::<u8>(bytes)?;
        Ok(Rc::new(Self { digits, rows, cases, bytes, _reservation }))
    }

    /// Returns the function whose case in each tile is `combine` of those of `left` and `right`.
    pub fn combine_pointwise(
        executor: &Executor,
        [left, right]: [&Self; 2],
        combine: &mut dyn FnMut([&TileValues; 2]) -> EngineResult<TileValues>,
    ) -> EngineResult<Rc<Self>> {
        executor.budget.check()?;
        let (layout, digits) = (&executor.layout, left.digits | right.digits);
        let row_count = layout.count_rows(digits);
        let mut reservations = vec![executor.pool.reserve_items::<[u32; 3]>(row_count)?];
        let mut ids = FxHashMap::<TileValues, u32>::default();
        let (mut effort, mut unreserved_bytes) = (0, 0);
        let mut compute_case = |left_case: usize, right_case: usize| {
            let operands = [&left.cases[left_case], &right.cases[right_case]];
            let case = combine(operands)?;
            let (bytes, next_id) = (count_case_bytes(&case), ids.len() as u32);
            let id = *ids.entry(case).or_insert(next_id);
            unreserved_bytes += if id == next_id { 2 * bytes } else { 0 };
            effort += (operands[0].len() + 1) * (operands[1].len() + 1);
            if effort > PAIRS_PER_BUDGET_CHECK {
                executor.budget.check()?;
                reservations.push(executor.pool.reserve_items::<u8>(unreserved_bytes)?);
                (effort, unreserved_bytes) = (0, 0);
            }
            Ok(id)
        };
        // Results are cached in an array if the number of pairs is small, and otherwise in a hash
        // table.
        let pair_count = left.cases.len() * right.cases.len();
        let mut direct_cache =
            vec![NOT_COMPUTED; if pair_count <= 2 * row_count + 1024 { pair_count } else { 0 }];
        let mut hashed_cache = FxHashMap::default();
        let mut rows = Vec::with_capacity(row_count);
        let [left_projection, right_projection] =
            [left, right].map(|operand| layout.create_projection(digits, operand.digits));
        let mut rows_at_last_check = 0;
        for (left_run, right_run) in left_projection.iter_runs().zip(right_projection.iter_runs()) {
            for (left_row, right_row) in left_run.zip(right_run) {
                let (left_case, right_case) =
                    (left.rows[left_row] as usize, right.rows[right_row] as usize);
                let pair = left_case * right.cases.len() + right_case;
                let id = match direct_cache.get_mut(pair) {
                    Some(id) => id,
                    None => hashed_cache.entry(pair).or_insert(NOT_COMPUTED),
                };
                if *id == NOT_COMPUTED {
                    *id = compute_case(left_case, right_case)?;
                }
                rows.push(*id);
            }
            if rows.len() > rows_at_last_check + ROWS_PER_BUDGET_CHECK {
                rows_at_last_check = rows.len();
                executor.budget.check()?;
            }
        }
        let mut cases = vec![TileValues::new(); ids.len()];
        ids.into_iter().for_each(|(case, id)| cases[id as usize] = case);
        drop(reservations);
        Self::new(executor, digits, rows, cases)
    }
}

fn count_case_bytes(case: &TileValues) -> usize {
    size_of::<TileValues>() + size_of_val(&**case)
}
