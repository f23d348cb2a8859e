//! Evaluates many conditions at once. Their conjuncts share tables, whose entries are masks of the
//! conditions that are false.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use stabcheck_model::{Expr, Op};

use super::{AdaptiveEvaluator, EvaluationScratch, TableSet, Term, TermKind};
use crate::packed::PackedLayout;

/// The maximum number of conditions in a group. With 64, "all are false" would equal the marker of
/// an unfilled entry.
pub const MAX_GROUP_SIZE: usize = 63;

/// Builds the tables for each [`MAX_GROUP_SIZE`] of `conditions`. They give the mask of the
/// conditions that are false.
fn build_tables(layout: &PackedLayout, conditions: &[Term]) -> Vec<TableSet> {
    let build_group = |group: &[Term]| {
        let mut masks = IndexMap::<_, u64, FxBuildHasher>::default();
        for (bit, condition) in group.iter().enumerate() {
            for negated_conjunct in collect_disjuncts(&condition.expr.not()) {
                *masks.entry(negated_conjunct).or_default() |= 1 << bit;
            }
        }
        let terms = masks.into_iter().map(|(expr, mask)| Term::new(expr, mask));
        TableSet::new(layout, terms.collect(), TermKind::Flags)
    };
    conditions.chunks(MAX_GROUP_SIZE).map(build_group).collect()
}

/// Writes to `matches`, for each of `states`, the mask of the conditions of `tables` that hold.
/// There are `condition_count` of them.
#[inline]
fn evaluate_group(
    tables: &mut TableSet,
    condition_count: usize,
    states: &[u64],
    matches: &mut [u64],
    scratch: &mut EvaluationScratch,
) {
    matches.fill(0);
    tables.evaluate_batch(states, &[0], matches, scratch);
    matches.iter_mut().for_each(|word| *word ^= (1 << condition_count) - 1);
}

/// At most [`MAX_GROUP_SIZE`] conditions.
#[derive(Clone)]
pub struct ConditionGroup(AdaptiveEvaluator);

impl ConditionGroup {
    /// Creates the group in which each of `conditions` has the bit at its index.
    pub fn new(layout: &PackedLayout, conditions: &[Expr]) -> Self {
        let terms = (0..).zip(conditions).map(|(bit, expr)| Term::new(expr.clone(), 1 << bit));
        Self(AdaptiveEvaluator::new(layout, terms))
    }

    /// Writes to `matches`, for each of `states`, the mask of the conditions that hold.
    #[inline]
    pub fn evaluate_batch(
        &mut self,
        states: &[u64],
        matches: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        let condition_count = self.0.bytecode.terms().len();
        if let Some([tables]) = self.0.select_tables(matches.len(), build_tables) {
            return evaluate_group(tables, condition_count, states, matches, scratch);
        }
        matches.fill(0);
        self.0.bytecode.or_into(states, None, matches, &mut scratch.interpreter);
    }
}

/// One predicate, as a disjunction of conditions.
#[derive(Clone)]
pub struct StateFilter {
    words: usize,
    evaluator: AdaptiveEvaluator,
    matches: Vec<u64>,
    rows: Vec<u32>,
}

impl StateFilter {
    /// Creates the filter that accepts the states of `predicate`.
    pub fn new(layout: &PackedLayout, predicate: &Expr) -> Self {
        let mut disjuncts = collect_disjuncts(predicate);
        if disjuncts.len() > MAX_GROUP_SIZE {
            let runs = disjuncts.chunk_by(|a, b| a.conjuncts()[0] == b.conjuncts()[0]);
            disjuncts = runs.map(factor_disjunction).collect();
        }
        let terms = disjuncts.into_iter().map(|disjunct| Term::new(disjunct, 1));
        let evaluator = AdaptiveEvaluator::new(layout, terms);
        Self { words: layout.word_count(), evaluator, matches: Vec::new(), rows: Vec::new() }
    }

    /// Returns one word for each of `states`, which is 0 if the predicate is false.
    pub fn compute_matches(&mut self, states: &[u64], scratch: &mut EvaluationScratch) -> &[u64] {
        let (count, disjunct_count) =
            (states.len() / self.words, self.evaluator.bytecode.terms().len());
        self.matches.resize(self.matches.len().max(2 * count), 0);
        let (matches, group_matches) = self.matches[..2 * count].split_at_mut(count);
        matches.fill(0);
        let Some(table_sets) = self.evaluator.select_tables(count, build_tables) else {
            self.evaluator.bytecode.or_into(states, None, matches, &mut scratch.interpreter);
            return matches;
        };
        for (first, tables) in (0..).step_by(MAX_GROUP_SIZE).zip(table_sets) {
            let condition_count = MAX_GROUP_SIZE.min(disjunct_count - first);
            evaluate_group(tables, condition_count, states, group_matches, scratch);
            matches.iter_mut().zip(&*group_matches).for_each(|(any, word)| *any |= word);
        }
        matches
    }

    /// Sets, for each of `states` where the predicate holds, its bit in `bits`.
    pub fn compute_bits(
        &mut self,
        states: &[u64],
        bits: &mut [u64],
        scratch: &mut EvaluationScratch,
    ) {
        if self.evaluator.select_tables(states.len() / self.words, build_tables).is_none() {
            return self.evaluator.bytecode.or_into_bits(states, bits, &mut scratch.interpreter);
        }
        for (word, matches) in bits.iter_mut().zip(self.compute_matches(states, scratch).chunks(64))
        {
            *word |= matches.iter().rfold(0, |word, &mask| word << 1 | u64::from(mask != 0));
        }
    }

    /// The rows of `states` where the predicate holds, ascending.
    #[inline]
    pub fn find_matching_rows(
        &mut self,
        states: &[u64],
        scratch: &mut EvaluationScratch,
    ) -> &[u32] {
        if self.evaluator.bytecode.terms().is_empty()
            || self.compute_matches(states, scratch).iter().fold(0, |a, b| a | b) == 0
        {
            return &[];
        }
        let (matches, mut count) = (&self.matches[..states.len() / self.words], 0);
        self.rows.resize(matches.len(), 0);
        for (row, &word) in (0..).zip(matches) {
            self.rows[count] = row;
            count += usize::from(word != 0);
        }
        &self.rows[..count]
    }
}

/// Returns the disjunction of `disjuncts`, with their common prefix of conjuncts factored out. The
/// runtime errors of one action start with its guard, which then spares all of them.
fn factor_disjunction(disjuncts: &[Expr]) -> Expr {
    let first = disjuncts[0].conjuncts();
    let count_common = |disjunct: &Expr| {
        first.iter().zip(disjunct.conjuncts()).take_while(|(a, b)| a == b).count()
    };
    let prefix_len = disjuncts.iter().map(count_common).min().unwrap_or(0);
    let suffixes = disjuncts.iter().map(|expr| Expr::all(expr.conjuncts()[prefix_len..].to_vec()));
    Expr::all(first[..prefix_len].iter().cloned().chain([Expr::any(suffixes)]))
}

/// Splits `predicate` into disjuncts, using De Morgan's law on negated conjunctions.
pub fn collect_disjuncts(predicate: &Expr) -> Vec<Expr> {
    let (mut disjuncts, mut stack) = (Vec::new(), vec![predicate.clone()]);
    let mut visited = FxHashSet::default();
    while let Some(subexpression) = stack.pop() {
        match (subexpression.op(), subexpression.operands()) {
            _ if subexpression.is_false() || !visited.insert(subexpression.clone()) => {}
            (Op::Or, operands) => stack.extend(operands.iter().rev().cloned()),
            (Op::Not, [inner]) if *inner.op() == Op::And => {
                stack.extend(inner.operands().iter().rev().map(Expr::not));
            }
            _ => disjuncts.push(subexpression),
        }
    }
    disjuncts
}
