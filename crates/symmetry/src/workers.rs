//! The successor generator and the canonicalizer of each thread, and the queries on lists of
//! representatives that need both.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use stabcheck_engine::{BigUint, Budget, EngineResult};
use stabcheck_explicit::packed::{BATCH_SIZE, PackedLayout};
use stabcheck_sparse::SuccessorGenerator;

use crate::canonical::Canonicalizer;
use crate::group::SymmetryGroup;

/// A thread gets at least this many states, unless it is the only one.
const MIN_STATES_PER_THREAD: usize = 256;

/// Aligned to prevent false sharing.
#[derive(Clone)]
#[repr(align(128))]
pub struct Worker {
    pub generator: SuccessorGenerator,
    pub canonicalizer: Canonicalizer,
}

/// What [`WorkerPool::count_in_orbits`] counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counted {
    States,
    Transitions,
}

pub struct WorkerPool {
    /// There is at least one. The others are cloned from it when they are first needed.
    workers: Vec<Worker>,
    pub layout: PackedLayout,
    pub budget: Budget,
}

impl WorkerPool {
    pub fn new(worker: Worker, budget: Budget) -> Self {
        Self { layout: worker.generator.layout().clone(), workers: vec![worker], budget }
    }

    pub fn group(&self) -> &SymmetryGroup {
        self.workers[0].canonicalizer.group()
    }

    pub fn get_first_worker(&mut self) -> &mut Worker {
        &mut self.workers[0]
    }

    /// Returns the workers that should share `state_count` states.
    pub fn get_workers(&mut self, state_count: usize) -> &mut [Worker] {
        let count = (state_count / MIN_STATES_PER_THREAD).clamp(1, rayon::current_num_threads());
        while self.workers.len() < count {
            self.workers.push(self.workers[0].clone());
        }
        &mut self.workers[..count]
    }

    /// Splits `states` evenly among the threads, and calls `task` with each batch and the output of
    /// its thread. `outputs` is extended to one for each thread that takes part.
    pub fn process_batches<T: Default + Send>(
        &mut self,
        states: &[u64],
        outputs: &mut Vec<T>,
        task: impl Fn(&mut Worker, &[u64], &mut T) -> EngineResult<()> + Sync,
    ) -> EngineResult<()> {
        let (words, budget) = (self.layout.word_count(), self.budget.clone());
        let workers = self.get_workers(states.len() / words);
        let share = (states.len() / words).div_ceil(workers.len()).max(1) * words;
        outputs.resize_with(outputs.len().max(workers.len()), T::default);
        let run_share = |((worker, states), output): ((&mut Worker, &[u64]), &mut T)| {
            states.chunks(BATCH_SIZE * words).try_for_each(|batch| {
                budget.check()?;
                task(worker, batch, output)
            })
        };
        match workers {
            [worker] => run_share(((worker, states), &mut outputs[0])),
            _ => workers
                .par_iter_mut()
                .zip(states.par_chunks(share))
                .zip(outputs)
                .try_for_each(run_share),
        }
    }

    /// Counts the states of the orbits of the distinct `representatives`, or their transitions.
    pub fn count_in_orbits(
        &mut self,
        representatives: &[u64],
        counted: Counted,
    ) -> EngineResult<BigUint> {
        let (words, budget) = (self.layout.word_count(), self.budget.clone());
        // The total weight of the representatives whose stabilizer's order has these factors.
        let mut histograms = Vec::<FxHashMap<Vec<u32>, u64>>::new();
        self.process_batches(representatives, &mut histograms, |worker, batch, histogram| {
            let mut weights = vec![u64::from(counted == Counted::States); batch.len() / words];
            if counted == Counted::Transitions {
                worker.generator.generate_successors(batch, &mut |successors| {
                    successors.sources.iter().for_each(|&row| weights[row as usize] += 1);
                    budget.check()
                })?;
            }
            for (state, weight) in batch.chunks_exact(words).zip(weights) {
                let factors = &worker.canonicalizer.compute_labeling(state).stabilizer_factors;
                match histogram.get_mut(factors) {
                    Some(total) => *total += weight,
                    None => _ = histogram.insert(factors.clone(), weight),
                }
            }
            Ok(())
        })?;
        let order = self.group().count_elements();
        let counts = histograms.into_iter().flatten().map(|(factors, weight)| {
            &order / factors.into_iter().map(BigUint::from).product::<BigUint>() * weight
        });
        Ok(counts.sum())
    }
}
