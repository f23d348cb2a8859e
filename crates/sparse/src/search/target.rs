//! Tracks the best target state that a search has found.

use stabcheck_explicit::packed::{self, BATCH_SIZE, PackedLayout};
use stabcheck_explicit::table::{EvaluationScratch, StateFilter};
use stabcheck_model::Expr;

/// Tracks the minimum preferred target state or, if there is none, the minimum target state.
#[derive(Clone)]
pub struct TargetTracker {
    words: usize,
    target: StateFilter,
    preferred: StateFilter,
    /// The minimum preferred target state, and the minimum target state.
    min_states: [Option<Vec<u64>>; 2],
    scratch: EvaluationScratch,
}

impl TargetTracker {
    /// Creates a tracker for the states of `target`, with priority for those of `preferred`.
    pub fn new(layout: &PackedLayout, target: &Expr, preferred: &Expr) -> Self {
        let [target, preferred] = [target, preferred].map(|expr| StateFilter::new(layout, expr));
        let (min_states, scratch) = Default::default();
        Self { words: layout.word_count(), target, preferred, min_states, scratch }
    }

    /// Updates the minima with `states`.
    pub fn observe_states(&mut self, states: &[u64]) {
        let Self { words, scratch, min_states, .. } = self;
        for batch in states.chunks(BATCH_SIZE * *words) {
            let rows = self.target.find_matching_rows(batch, scratch);
            if !rows.is_empty() {
                let mut target_states = Vec::new();
                packed::append_rows(*words, batch, rows, &mut target_states);
                for &row in self.preferred.find_matching_rows(&target_states, scratch) {
                    packed::update_min_state(
                        &mut min_states[0],
                        &target_states[row as usize * *words..][..*words],
                    );
                }
                target_states
                    .chunks(*words)
                    .for_each(|state| packed::update_min_state(&mut min_states[1], state));
            }
        }
    }

    /// The best state so far.
    pub fn get_best_state(&self) -> Option<&[u64]> {
        self.min_states.iter().flatten().next().map(Vec::as_slice)
    }
}
