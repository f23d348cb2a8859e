//! Removes the transitions that the model's constraint cuts.

use stabcheck_explicit::packed::{self, BATCH_SIZE, PackedLayout};
use stabcheck_explicit::table::{EvaluationScratch, StateFilter};
use stabcheck_model::Expr;

use super::Successors;

#[derive(Clone)]
pub struct ConstraintFilter {
    words: usize,
    filter: StateFilter,
    scratch: EvaluationScratch,
    uncut: Successors,
}

impl ConstraintFilter {
    pub fn new(layout: &PackedLayout, constraint: &Expr) -> Self {
        let (scratch, uncut) = Default::default();
        let filter = StateFilter::new(layout, constraint);
        Self { words: layout.word_count(), filter, scratch, uncut }
    }

    /// Returns the transitions of `successors` whose targets satisfy the constraint.
    pub fn select_uncut(&mut self, successors: &Successors) -> &Successors {
        let Self { words, filter, scratch, uncut } = self;
        uncut.clear();
        let batches = successors.states.chunks(BATCH_SIZE * *words);
        for (first_row, batch) in (0..).step_by(BATCH_SIZE).zip(batches) {
            let rows = filter.find_matching_rows(batch, scratch);
            packed::append_rows(*words, batch, rows, &mut uncut.states);
            let indices = rows.iter().map(|&row| first_row + row as usize);
            uncut.sources.extend(indices.clone().map(|index| successors.sources[index]));
            uncut.labels.extend(indices.map(|index| successors.labels[index]));
        }
        uncut
    }
}
