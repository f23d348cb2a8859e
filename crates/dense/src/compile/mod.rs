//! Compiles expressions to masks, operating on whole tiles.

mod case;
mod function;
mod masks;
mod table;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use stabcheck_engine::EngineResult;
use stabcheck_model::{Expr, Move, Op, VarId, VariableWrite};

pub use case::{MaskedValue, TileValues};
pub use function::TiledFunction;
pub use masks::{MaskId, MaskInterner};
pub use table::TileTable;

use crate::bits::{Bitmap, Bits512, tile};
use crate::executor::Executor;

/// The maximum size of the cache between calls, in addition to the size of one full bitmap.
const MAX_CACHE_BYTES: usize = 16 << 20;

/// Compiles expressions to tiled functions, and caches them.
pub struct MaskCompiler {
    pub executor: Arc<Executor>,
    pub masks: MaskInterner,
    cache: FxHashMap<Expr, Rc<TiledFunction>>,
}

impl MaskCompiler {
    pub fn new(executor: Arc<Executor>) -> EngineResult<Self> {
        Ok(Self { masks: MaskInterner::new(&executor)?, executor, cache: FxHashMap::default() })
    }

    /// Clears the cache if it is too large, which invalidates every function and mask id.
    pub fn evict_if_full(&mut self) -> EngineResult<()> {
        let layout = &self.executor.layout;
        let cached_bytes = self.masks.count_bytes()
            + self.cache.values().map(|function| function.bytes).sum::<usize>();
        if cached_bytes
            > MAX_CACHE_BYTES + layout.tile_count * layout.lines_per_tile * size_of::<Bits512>()
        {
            *self = Self::new(self.executor.clone())?;
        }
        Ok(())
    }

    /// Compiles `predicate` to a bitmap.
    pub fn compile_bitmap(&mut self, predicate: &Expr) -> EngineResult<Bitmap> {
        let executor = &*self.executor.clone();
        let layout = &executor.layout;
        let mut holds = self.compile_guard(predicate)?;
        for variable in layout.iter_padded_variables() {
            let valid = self.get_variable_function(variable)?;
            holds = self.zip_with([&holds, &valid], |_, _| Some(0))?;
        }
        let mut store = executor.pool.acquire_buffer(holds.cases.len() * layout.lines_per_tile)?;
        for (case, slot) in holds.cases.iter().zip(store.chunks_mut(layout.lines_per_tile)) {
            case.iter().for_each(|piece| slot.copy_from_slice(&self.masks[piece.mask]));
        }
        let (mut tiles, mut slots) = (Vec::new(), Vec::new());
        if holds.cases.iter().any(|case| !case.is_empty()) {
            let _reservation = executor.pool.reserve_items::<[u32; 2]>(layout.tile_count)?;
            let projection = layout.create_projection(layout.get_all_digits(), holds.digits);
            (tiles, slots) =
                (Vec::with_capacity(layout.tile_count), Vec::with_capacity(layout.tile_count));
            projection.iter_runs().flatten().enumerate().for_each(|(tile, row)| {
                if !holds.cases[holds.rows[row] as usize].is_empty() {
                    tiles.push(tile as u32);
                    slots.push(holds.rows[row]);
                }
            });
            tiles.shrink_to_fit();
            slots.shrink_to_fit();
        }
        let mut bitmap = Bitmap::new(executor, tiles, slots, store)?;
        bitmap.predicate = Some(predicate.clone());
        self.evict_if_full()?;
        Ok(bitmap)
    }

    /// Returns the function that is 0 where `predicate` holds, and undefined elsewhere.
    pub fn compile_guard(&mut self, predicate: &Expr) -> EngineResult<Rc<TiledFunction>> {
        let truth = self.compile_expression(predicate)?;
        self.map_values(&truth, |truth| (truth != 0).then_some(0))
    }

    /// Returns the address offset of the writes of `branch` to the variables that satisfy
    /// `is_included`. It is defined where `guard` and the condition of `branch` hold.
    pub fn compile_displacement(
        &mut self,
        guard: &Expr,
        branch: &Move,
        is_included: impl Fn(VarId) -> bool,
    ) -> EngineResult<Rc<TiledFunction>> {
        let mut total = self.compile_guard(&guard.and(&branch.condition))?;
        for write in branch.writes.iter().filter(|write| is_included(write.variable)) {
            let part = self.compile_write(write)?;
            total = self.zip_with([&total, &part], |total, part| Some(total + part))?;
        }
        Ok(total)
    }

    /// Returns the address offset of `write`. It is defined where the new value is in the domain.
    pub fn compile_write(&mut self, write: &VariableWrite) -> EngineResult<Rc<TiledFunction>> {
        let variable_layout = *self.executor.layout.get_variable(write.variable);
        let old = self.get_variable_function(write.variable)?;
        let new = self.compile_expression(&write.value)?;
        self.zip_with([&new, &old], |new, old| {
            Some(variable_layout.compute_address(new)? - variable_layout.compute_address(old)?)
        })
    }

    /// Applies `op` pointwise to `operands`.
    pub fn zip_with(
        &mut self,
        operands: [&TiledFunction; 2],
        mut op: impl FnMut(i64, i64) -> Option<i64>,
    ) -> EngineResult<Rc<TiledFunction>> {
        let Self { executor, masks, .. } = self;
        TiledFunction::combine_pointwise(executor, operands, &mut |cases| {
            case::zip_with(executor, masks, cases, &mut op)
        })
    }

    /// Returns the pointwise union of the value sets of `operands`.
    pub fn union(&mut self, operands: [&TiledFunction; 2]) -> EngineResult<Rc<TiledFunction>> {
        let Self { executor, masks, .. } = self;
        TiledFunction::combine_pointwise(executor, operands, &mut |cases| {
            case::union(executor, masks, cases)
        })
    }

    /// Returns the function that is undefined in every state.
    pub fn create_empty_function(&self) -> EngineResult<Rc<TiledFunction>> {
        TiledFunction::new(&self.executor, 0, vec![0], vec![TileValues::new()])
    }

    fn create_constant(&self, value: i64) -> EngineResult<Rc<TiledFunction>> {
        let case = TileValues::from([MaskedValue { value, mask: MaskId::FULL }]);
        TiledFunction::new(&self.executor, 0, vec![0], vec![case])
    }

    pub fn map_values(
        &mut self,
        operand: &TiledFunction,
        mut op: impl FnMut(i64) -> Option<i64>,
    ) -> EngineResult<Rc<TiledFunction>> {
        self.zip_with([operand, &*self.create_constant(0)?], |value, _| op(value))
    }

    fn get_variable_function(&mut self, variable: VarId) -> EngineResult<Rc<TiledFunction>> {
        self.compile_expression(&Expr::variable(
            variable,
            self.executor.layout.get_variable(variable).size as u32,
        ))
    }

    /// Compiles `expr` to its value in every state.
    pub fn compile_expression(&mut self, expr: &Expr) -> EngineResult<Rc<TiledFunction>> {
        if let Some(cached) = self.cache.get(expr) {
            return Ok(cached.clone());
        }
        let operands = expr.operands().iter().map(|operand| self.compile_expression(operand));
        let operands = operands.collect::<EngineResult<Vec<_>>>()?;
        let function = match (expr.op(), operands.as_slice()) {
            (Op::Variable { id, .. }, _) => self.compile_variable(*id)?,
            (Op::If, [condition, then, otherwise]) => {
                let then =
                    self.zip_with([condition, then], |truth, value| (truth != 0).then_some(value))?;
                let rest = self.zip_with([condition, otherwise], |truth, value| {
                    (truth == 0).then_some(value)
                })?;
                self.union([&then, &rest])?
            }
            (op, []) => self.create_constant(op.apply(0, |_| 0))?,
            (op, [only]) => self.map_values(only, |value| Some(op.apply(1, |_| value)))?,
            (op, [first, rest @ ..]) => {
                rest.iter().try_fold(first.clone(), |accumulator, next| {
                    self.zip_with([&accumulator, next], |left, right| {
                        Some(op.apply(2, |index| [left, right][index]))
                    })
                })?
            }
        };
        self.cache.insert(expr.clone(), function.clone());
        Ok(function)
    }

    /// Returns the code of `variable`. It is undefined on padding bits.
    fn compile_variable(&mut self, variable: VarId) -> EngineResult<Rc<TiledFunction>> {
        let executor = &*self.executor;
        let (variable_layout, layout) = (executor.layout.get_variable(variable), &executor.layout);
        let (radix, stride) = (variable_layout.inner.radix, variable_layout.inner.stride);
        let mut masks = Vec::new();
        for digit in 0..radix {
            let mut mask = tile::EMPTY_TILE;
            for start in (digit * stride..layout.bits_per_tile).step_by(radix * stride) {
                tile::insert_range(&mut mask, start..start + stride);
            }
            masks.extend(self.masks.intern_mask(executor, &mask[..layout.lines_per_tile])?);
        }
        let _reservation = executor
            .pool
            .reserve_items::<MaskedValue>(variable_layout.size + 3 * variable_layout.outer.radix)?;
        let build_case = |outer| {
            let pieces = (outer * radix..variable_layout.size).zip(&masks);
            pieces.map(|(code, &mask)| MaskedValue { value: code as i64, mask }).collect()
        };
        let cases = (0..variable_layout.outer.radix).map(build_case).collect();
        TiledFunction::new(
            executor,
            variable_layout.digits,
            (0..variable_layout.outer.radix as u32).collect(),
            cases,
        )
    }
}
