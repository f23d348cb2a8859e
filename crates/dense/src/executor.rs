//! Runs passes over tiles: the layout, the buffer pool, the threads and SIMD dispatch.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use pulp::{Arch, Simd, WithSimd};
use stabcheck_engine::{BigUint, Budget, EngineResult, SimdLevel};

use crate::bits::{BufferPool, TileBuffer};
use crate::layout::TileLayout;

/// The number of tiles that a thread takes at a time.
pub const TILES_PER_JOB: usize = 64;

/// How long a pass runs on one thread before it uses all. Most passes of a narrow search are
/// shorter than a thread's wake-up latency.
const SINGLE_THREAD_DURATION: Duration = Duration::from_micros(40);

/// The state of a space that its threads share.
pub struct Executor {
    pub layout: TileLayout,
    pub budget: Budget,
    pub pool: BufferPool,
    pub arch: Arch,
}

impl Executor {
    pub fn new(layout: TileLayout, budget: Budget, max_simd_level: SimdLevel) -> Self {
        let pool = BufferPool::new(budget.clone(), layout.tile_count * layout.lines_per_tile);
        Self { layout, budget, pool, arch: max_simd_level.detect_arch() }
    }

    /// Creates an empty tile buffer.
    pub fn create_tile_buffer(&self) -> TileBuffer {
        TileBuffer::new(self.layout.lines_per_tile)
    }

    /// Runs `work`, compiled for the selected instruction set. That applies only to inlined code,
    /// so all kernels and their closures are `#[inline(always)]`.
    #[inline(always)]
    pub fn run_vectorized<T>(&self, work: impl FnOnce() -> T) -> T {
        struct VectorizedCall<F>(F);
        impl<T, F: FnOnce() -> T> WithSimd for VectorizedCall<F> {
            type Output = T;

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> T {
                self.0()
            }
        }
        self.arch.dispatch(VectorizedCall(work))
    }

    /// Calls `work` on each of `jobs` in parallel, starting them in order. Each thread calls
    /// `create_scratch` once.
    pub fn run_jobs<J, S>(
        &self,
        jobs: impl Iterator<Item = J> + Send,
        create_scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, J) -> EngineResult<()> + Sync,
    ) -> EngineResult<()> {
        let jobs = Mutex::new(jobs.fuse());
        let stop = OnceLock::new();
        let next_job = || jobs.lock().expect("making a job does not panic").next();
        self.run_on_all_threads(&|should_continue| {
            let mut scratch = create_scratch();
            while should_continue() && stop.get().is_none() {
                let Some(job) = next_job() else { return true };
                let result = self.run_vectorized(
                    #[inline(always)]
                    || work(&mut scratch, job),
                );
                if let Err(reason) = result.and_then(|()| self.budget.check()) {
                    stop.get_or_init(|| reason);
                }
            }
            stop.get().is_some()
        });
        stop.into_inner().map_or(Ok(()), Err)
    }

    /// Runs `worker` briefly on this thread and then, unless it returns `true` for finished, on all
    /// threads.
    fn run_on_all_threads(&self, worker: &(dyn Fn(&dyn Fn() -> bool) -> bool + Sync)) {
        let started = Instant::now();
        if worker(&|| started.elapsed() < SINGLE_THREAD_DURATION) {
            return;
        }
        rayon::in_place_scope(|scope| {
            for _ in 1..rayon::current_num_threads() {
                scope.spawn(|_| _ = worker(&|| true));
            }
            worker(&|| true);
        });
    }

    /// Returns whether `predicate` holds for any of `tiles`. No job starts after a match.
    pub fn any_tile<S>(
        &self,
        tiles: &[u32],
        create_scratch: impl Fn() -> S + Sync,
        predicate: impl Fn(&mut S, usize) -> EngineResult<bool> + Sync,
    ) -> EngineResult<bool> {
        let is_found = AtomicBool::new(false);
        self.run_jobs(
            tiles.chunks(TILES_PER_JOB).take_while(|_| !is_found.load(Relaxed)),
            create_scratch,
            #[inline(always)]
            |scratch, tiles| {
                for &tile in tiles {
                    if predicate(scratch, tile as usize)? {
                        is_found.store(true, Relaxed);
                    }
                }
                Ok(())
            },
        )?;
        Ok(is_found.into_inner())
    }

    /// Sums `term` over `tiles`. Each term must be below 2^120.
    pub fn sum_over_tiles<S>(
        &self,
        tiles: &[u32],
        create_scratch: impl Fn() -> S + Sync,
        term: impl Fn(&mut S, usize) -> EngineResult<u128> + Sync,
    ) -> EngineResult<BigUint> {
        let total = Mutex::new(BigUint::ZERO);
        self.run_jobs(
            tiles.chunks(TILES_PER_JOB),
            create_scratch,
            #[inline(always)]
            |scratch, tiles| {
                let mut partial_sum = 0;
                for &tile in tiles {
                    partial_sum += term(scratch, tile as usize)?;
                }
                *total.lock().expect("adding does not panic") += partial_sum;
                Ok(())
            },
        )?;
        Ok(total.into_inner().expect("adding does not panic"))
    }
}
