//! Recovers states of the unreduced model from representatives, for canonical traces.

use itertools::Itertools;
use stabcheck_engine::EngineResult;
use stabcheck_explicit::packed::{self, BATCH_SIZE};
use stabcheck_explicit::{BudgetedVec, Tiling, VisitedSet};
use stabcheck_model::TransitionFilter;

use crate::automorphism::StatePermutation;
use crate::canonical::PackedMap;
use crate::workers::{Worker, WorkerPool};

impl WorkerPool {
    /// Returns the minimum state in the orbits of `representatives`.
    pub fn find_min_in_orbits(&self, representatives: &[u64]) -> EngineResult<Option<Vec<u64>>> {
        let generators = self.group().generators().iter().map(|generator| &generator.states);
        let (generators, words) = (self.compile_permutations(generators), self.layout.word_count());
        let mut min_state = None;
        for seeds in representatives.chunks(16 * words) {
            let orbits = self.enumerate_orbits(seeds, &generators)?;
            orbits.chunks(words).for_each(|state| packed::update_min_state(&mut min_state, state));
        }
        Ok(min_state)
    }

    /// Returns the distinct predecessors of `state` in the orbits of `representatives`, by steps
    /// that `filter` admits. The group must preserve `filter`.
    pub fn find_predecessors(
        &mut self,
        state: &[u64],
        representatives: &[u64],
        filter: &TransitionFilter,
    ) -> EngineResult<BudgetedVec<u64>> {
        let (layout, budget, words) = (self.layout.clone(), self.budget.clone(), state.len());
        let canonicalizer = &mut self.get_first_worker().canonicalizer;
        let labeling = canonicalizer.compute_labeling(state).clone();
        let to_state = canonicalizer.group().evaluate_word(&labeling.word).compute_inverse();
        let stabilizer = canonicalizer.compute_stabilizer(state);

        // Each edge into the orbit of `state` is permuted so that it ends in `state`.
        let mut seeds = Vec::<Vec<u64>>::new();
        self.process_batches(representatives, &mut seeds, |worker, batch, seeds| {
            let Worker { generator, canonicalizer } = worker;
            let (mut targets, mut edges) = (Vec::new(), Vec::new());
            generator.generate_successors(batch, &mut |successors| {
                targets.clone_from(&successors.states);
                canonicalizer.canonicalize_states(&mut targets);
                for index in targets.chunks(words).positions(|target| target == labeling.state) {
                    let successor = &successors.states[index * words..][..words];
                    let word = canonicalizer.compute_labeling(successor).word.clone();
                    edges.push((
                        successors.sources[index] as usize,
                        successors.labels[index],
                        word,
                    ));
                }
                budget.check()
            })?;
            if !edges.is_empty() {
                let is_admitted = generator.labels().find_admitted_labels(filter);
                for (row, _, word) in edges.into_iter().filter(|edge| is_admitted[edge.1 as usize])
                {
                    let permutation =
                        canonicalizer.group().evaluate_word(&word).compose_with(&to_state);
                    let source = layout.unpack_state(&batch[row * words..][..words]);
                    seeds.extend(layout.pack_state(&permutation.map_state(&source)));
                }
            }
            Ok(())
        })?;
        self.enumerate_orbits(&seeds.concat(), &self.compile_permutations(&stabilizer))
    }

    fn compile_permutations<'a>(
        &self,
        permutations: impl IntoIterator<Item = &'a StatePermutation>,
    ) -> Vec<PackedMap> {
        permutations
            .into_iter()
            .map(|permutation| PackedMap::new(&self.layout, permutation))
            .collect()
    }

    /// Returns the distinct images of `seeds` under the group of `generators`.
    fn enumerate_orbits(
        &self,
        seeds: &[u64],
        generators: &[PackedMap],
    ) -> EngineResult<BudgetedVec<u64>> {
        let (words, budget) = (self.layout.word_count(), &self.budget);
        let mut visited = VisitedSet::new(&Tiling::new(&self.layout), 0, budget)?;
        let (mut states, mut images, mut new_rows) =
            (BudgetedVec::default(), seeds.to_vec(), Vec::new());
        let mut expanded_len = 0;
        loop {
            budget.check()?;
            visited.insert_batch(&images, &mut new_rows)?;
            for &row in &new_rows {
                states.extend_from_slice(&images[row as usize * words..][..words], budget)?;
            }
            let Some(batch) = states[expanded_len..].chunks(BATCH_SIZE * words).next() else {
                return Ok(states);
            };
            expanded_len += batch.len();
            images.resize(batch.len() * generators.len(), 0);
            let pairs = batch.chunks(words).cartesian_product(generators);
            for (image, (state, generator)) in images.chunks_mut(words).zip(pairs) {
                generator.map_state(state, image);
            }
        }
    }
}
