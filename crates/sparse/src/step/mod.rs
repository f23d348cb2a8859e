//! The successor function, for every daemon, on batches of packed states.

mod combinations;
mod constraint;
mod joint;
mod rule_rows;
mod rules;
mod sleep;

use std::sync::Arc;

use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::LabelTable;
use stabcheck_explicit::packed::{self, BATCH_SIZE, PackedLayout};
use stabcheck_model::Model;

use constraint::ConstraintFilter;
use joint::{JointOutput, JointStepGenerator};
use rules::RuleSet;
pub use sleep::NO_LABEL;
use sleep::SleepSets;

/// The number of buffered successors at which they are passed to the sink.
pub const FLUSH_THRESHOLD: usize = 1024;

/// Fewer successors are passed to the sink if they take this many words.
const MAX_BUFFERED_WORDS: usize = 1 << 18;

/// Checks `budget` at every 16th group of rules, so a model with few rules never reads the clock.
#[inline]
fn check_budget_periodically(group_index: usize, budget: &Budget) -> EngineResult<()> {
    if group_index % 16 == 15 { budget.check() } else { Ok(()) }
}

/// A batch of transitions as parallel arrays, including duplicates and self-loops.
#[derive(Clone, Debug, Default)]
pub struct Successors {
    /// The packed target states.
    pub states: Vec<u64>,
    /// The row of each source state.
    pub sources: Vec<u32>,
    /// The label of each transition, in [`SuccessorGenerator::labels`]. Under the central daemon it
    /// is an action id.
    pub labels: Vec<u32>,
}

/// Receives successors, a few thousand at a time.
pub type SuccessorSink<'a> = &'a mut dyn FnMut(&Successors) -> EngineResult<()>;

impl Successors {
    fn clear(&mut self) {
        self.states.clear();
        self.sources.clear();
        self.labels.clear();
    }

    fn flush_to(&mut self, min_count: usize, sink: SuccessorSink) -> EngineResult<()> {
        if self.sources.len() >= min_count || self.states.len() >= MAX_BUFFERED_WORDS {
            sink(self)?;
            self.clear();
        }
        Ok(())
    }
}

/// What a caller needs of the transitions.
#[derive(Clone, Copy)]
enum Expansion<'a> {
    /// Every transition, with its label.
    Labelled,
    /// Every transition. Joint steps have no label.
    Unlabelled,
    /// The targets that a breadth-first search needs, given the incoming label of each state.
    Reduced(&'a [u32]),
    /// Only their number.
    Counted,
}

/// Generates successors. It fills its tables lazily, so each thread needs its own clone.
#[derive(Clone)]
pub struct SuccessorGenerator {
    model: Arc<Model>,
    layout: PackedLayout,
    rules: RuleSet,
    sleep_sets: SleepSets,
    joint_generator: Option<JointStepGenerator>,
    constraint_filter: Option<ConstraintFilter>,
    labels: LabelTable,
    successors: Successors,
    budget: Budget,
}

impl SuccessorGenerator {
    /// Compiles the successor function of `model` under its daemon.
    pub fn new(model: &Arc<Model>, layout: &PackedLayout, budget: &Budget) -> EngineResult<Self> {
        Ok(Self {
            model: model.clone(),
            layout: layout.clone(),
            rules: RuleSet::new(model, layout, budget)?,
            sleep_sets: SleepSets::default(),
            joint_generator: (!model.get_scheduling_rules().is_interleaving())
                .then(|| JointStepGenerator::new(model, layout, budget)),
            constraint_filter: model
                .has_constraint()
                .then(|| ConstraintFilter::new(layout, model.constraint.expr())),
            labels: LabelTable::new(model),
            successors: Successors::default(),
            budget: budget.clone(),
        })
    }

    /// The model.
    pub(crate) fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The layout of the packed states.
    pub fn layout(&self) -> &PackedLayout {
        &self.layout
    }

    /// The action sets of the labels that have been generated so far.
    pub fn labels(&self) -> &LabelTable {
        &self.labels
    }

    /// Returns an upper bound on [`LabelTable::count_labels`].
    pub fn get_max_label_count(&self) -> usize {
        if self.joint_generator.is_none() {
            return self.model.actions.len();
        }
        let count_choices = |process| 1 + self.model.get_process_actions(process).count();
        let set_count =
            self.model.list_participants().map(count_choices).fold(1, usize::saturating_mul);
        set_count.min(u32::MAX as usize)
    }

    /// Passes every transition from `states` to `sink`, in unspecified order, and returns their
    /// number.
    pub fn generate_successors(
        &mut self,
        states: &[u64],
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        self.expand_states(states, Expansion::Labelled, sink)
    }

    /// Like [`Self::generate_successors`], but applies sleep sets and omits some duplicates, so it
    /// is valid only in a breadth-first search. The count includes the omitted transitions.
    ///
    /// `incoming_labels` has, for each state, the label of any transition to it from the previous
    /// level, or [`NO_LABEL`]. The generated labels are valid only for that purpose.
    pub(crate) fn generate_reduced_successors(
        &mut self,
        states: &[u64],
        incoming_labels: &[u32],
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        // Two independent actions need not commute if the constraint cuts the state between them,
        // and the uncut transitions can be counted only by generating them.
        if self.constraint_filter.is_some() {
            return self.expand_states(states, Expansion::Unlabelled, sink);
        }
        self.sleep_sets.compute_if_worthwhile(
            &self.model,
            &self.layout,
            &self.rules,
            incoming_labels.len(),
            &self.budget,
        )?;
        self.expand_states(states, Expansion::Reduced(incoming_labels), sink)
    }

    /// Returns the number of transitions from `states`.
    pub(crate) fn count_transitions(&mut self, states: &[u64]) -> EngineResult<u64> {
        let expansion = if self.constraint_filter.is_some() {
            Expansion::Unlabelled
        } else {
            Expansion::Counted
        };
        let budget = self.budget.clone();
        self.expand_states(states, expansion, &mut |_| budget.check())
    }

    /// Adds the out-degree of each of `states` to the corresponding element of `degrees`.
    pub(crate) fn count_out_degrees(
        &mut self,
        states: &[u64],
        degrees: &mut [usize],
        budget: &Budget,
    ) -> EngineResult<()> {
        if self.joint_generator.is_some() || self.constraint_filter.is_some() {
            let sink = &mut |successors: &Successors| {
                successors.sources.iter().for_each(|&row| degrees[row as usize] += 1);
                budget.check()
            };
            return self.expand_states(states, Expansion::Unlabelled, sink).map(drop);
        }
        let batches = states
            .chunks(BATCH_SIZE * self.layout.word_count())
            .zip(degrees.chunks_mut(BATCH_SIZE));
        for (batch, degrees) in batches {
            for group in 0..self.rules.count_groups() {
                check_budget_periodically(group, budget)?;
                let enabled = self.rules.compute_enabled(group, batch).iter();
                degrees
                    .iter_mut()
                    .zip(enabled)
                    .for_each(|(degree, mask)| *degree += mask.count_ones() as usize);
            }
        }
        budget.check()
    }

    /// Lowers `min_predecessor` to the minimum of those `states` that have a transition to
    /// `target`.
    pub(crate) fn find_min_predecessor(
        &mut self,
        states: &[u64],
        target: &[u64],
        min_predecessor: &mut Option<Vec<u64>>,
        budget: &Budget,
    ) -> EngineResult<()> {
        let words = target.len();
        let sink = &mut |successors: &Successors| {
            for (successor, &row) in successors.states.chunks(words).zip(&successors.sources) {
                if successor == target {
                    packed::update_min_state(
                        min_predecessor,
                        &states[row as usize * words..][..words],
                    );
                }
            }
            budget.check()
        };
        self.generate_successors(states, sink).map(drop)
    }

    fn expand_states(
        &mut self,
        states: &[u64],
        expansion: Expansion,
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        let Some(mut filter) = self.constraint_filter.take() else {
            return self.expand_without_constraint(states, expansion, sink);
        };
        let mut uncut_count = 0;
        let result = self.expand_without_constraint(states, expansion, &mut |successors| {
            let uncut = filter.select_uncut(successors);
            uncut_count += uncut.sources.len() as u64;
            sink(uncut)
        });
        self.constraint_filter = Some(filter);
        result.map(|_| uncut_count)
    }

    fn expand_without_constraint(
        &mut self,
        states: &[u64],
        expansion: Expansion,
        sink: SuccessorSink,
    ) -> EngineResult<u64> {
        let Self { rules, successors, .. } = self;
        let mut transition_count = 0;
        successors.clear();
        let batch_size = self.layout.get_batch_size();
        let batches = states.chunks(batch_size * self.layout.word_count());
        for (first_row, batch) in (0..).step_by(batch_size).zip(batches) {
            if let Some(joint_generator) = &mut self.joint_generator {
                let output = match expansion {
                    Expansion::Labelled => JointOutput::Labelled(&mut self.labels),
                    Expansion::Unlabelled => JointOutput::Unlabelled,
                    Expansion::Reduced(_) => JointOutput::Targets,
                    Expansion::Counted => JointOutput::Count,
                };
                transition_count += joint_generator
                    .expand_batch(rules, batch, first_row, output, successors, sink)?;
                continue;
            }
            for group in 0..rules.count_groups() {
                check_budget_periodically(group, &self.budget)?;
                let enabled = rules.compute_enabled(group, batch);
                let enabled_count = self.layout.arch().dispatch(
                    #[inline(always)]
                    || enabled.iter().map(|word| u64::from(word.count_ones())).sum::<u64>(),
                );
                transition_count += enabled_count;
                if enabled_count == 0 || matches!(expansion, Expansion::Counted) {
                    continue;
                } else if let Expansion::Reduced(incoming_labels) = expansion {
                    self.sleep_sets.remove_sleeping_rules(
                        group,
                        &incoming_labels[first_row as usize..],
                        enabled,
                    );
                }
                rules.fire_enabled(group, batch, first_row, successors, None);
                successors.flush_to(FLUSH_THRESHOLD, sink)?;
            }
        }
        successors.flush_to(1, sink)?;
        Ok(transition_count)
    }
}
