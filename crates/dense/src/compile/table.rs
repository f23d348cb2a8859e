//! A lookup table from tiles to precomputed values.

use stabcheck_engine::{EngineResult, Reservation};

use crate::executor::Executor;
use crate::layout::{DigitSet, RowProjection, TileAddress};

pub struct TileTable<T> {
    projection: RowProjection,
    rows: Vec<u32>,
    pub cases: Vec<T>,
    _reservation: Reservation,
}

impl<T> TileTable<T> {
    /// Creates the table. `rows` maps each row of `digits` to an index into `cases`.
    pub fn new(
        executor: &Executor,
        digits: DigitSet,
        rows: Vec<u32>,
        cases: Vec<T>,
    ) -> EngineResult<Self> {
        let layout = &executor.layout;
        let bytes = size_of_val(&*rows) + size_of_val(&*cases);
        Ok(Self {
            projection: layout.create_projection(layout.get_all_digits(), digits),
            _reservation: executor.pool.reserve_items::<u8>(bytes)?,
            rows,
            cases,
        })
    }

    #[inline(always)]
    pub fn get_row(&self, address: TileAddress) -> usize {
        self.projection.project_tile(address)
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    #[inline(always)]
    pub fn get_case(&self, address: TileAddress) -> &T {
        &self.cases[self.rows[self.get_row(address)] as usize]
    }
}
