//! Proves that two terms are equal in every state.
//!
//! Invariant: the prover is sound and incomplete. Random states only refute, and a proof consists
//! of congruence steps and case splits on every code of a variable.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_model::{Op, VarId};

use super::terms::{Term, TermArena, TermId};
use crate::hash::mix_hash;

/// The number of random states on which each term is evaluated.
const SAMPLE_COUNT: usize = 32;

/// The maximum number of nested case splits.
const MAX_SPLIT_DEPTH: u32 = 24;

/// The work after which one proof is abandoned.
const MAX_PROOF_WORK: u64 = 1 << 17;

type Samples = [i64; SAMPLE_COUNT];

#[derive(Default)]
pub struct Prover {
    pub arena: TermArena,
    samples: FxHashMap<TermId, Samples>,
    /// Whether each pair of terms has been proved equal.
    results: FxHashMap<[TermId; 2], bool>,
    /// The value of the arena's `work_count` at which the current proof is abandoned.
    work_limit: u64,
}

impl Prover {
    /// Returns `true` only if `a` and `b` have the same value in every state.
    pub fn prove_equal(&mut self, a: TermId, b: TermId) -> bool {
        self.work_limit = self.arena.work_count + MAX_PROOF_WORK;
        self.prove_pair(a, b, MAX_SPLIT_DEPTH)
    }

    /// Returns `true` only if `a` and `b` have the same value wherever `condition` holds.
    pub fn prove_equal_under(&mut self, condition: TermId, a: TermId, b: TermId) -> bool {
        self.prove_equal(a, b) || {
            let zero = self.arena.make_constant(0);
            let [a, b] =
                [a, b].map(|term| self.arena.apply_op(&Op::If, vec![condition, term, zero]));
            self.prove_equal(a, b)
        }
    }

    /// Returns the values of `term` in the random states.
    pub fn compute_samples(&mut self, term: TermId) -> Samples {
        if let Some(&cached) = self.samples.get(&term) {
            return cached;
        }
        self.arena.work_count += 2;
        let samples = match self.arena[term].clone() {
            Term::Constant(value) => [value; SAMPLE_COUNT],
            Term::Function(variable, table) => {
                let table = self.arena.get_table(table);
                std::array::from_fn(|index| table[sample_code(variable, table.len(), index)])
            }
            Term::Apply(Op::Variable { id, size }, _) => {
                std::array::from_fn(|index| sample_code(id, size as usize, index) as i64)
            }
            Term::Apply(op, operands) => {
                let columns =
                    operands.iter().map(|&operand| self.compute_samples(operand)).collect_vec();
                std::array::from_fn(|index| op.apply(columns.len(), |k| columns[k][index]))
            }
        };
        self.samples.insert(term, samples);
        samples
    }

    fn prove_pair(&mut self, a: TermId, b: TermId, max_depth: u32) -> bool {
        if a == b {
            return true;
        } else if let Some(&cached) = self.results.get(&[a, b]) {
            return cached;
        } else if self.arena.work_count > self.work_limit {
            return false;
        }
        self.arena.work_count += 1;
        let is_proved = self.compute_samples(a) == self.compute_samples(b)
            && (self.prove_by_congruence(a, b, max_depth) || self.prove_by_cases(a, b, max_depth));
        self.results.insert([a, b], is_proved);
        is_proved
    }

    /// Proves that `a` and `b` apply one operator to equal operands.
    fn prove_by_congruence(&mut self, a: TermId, b: TermId, max_depth: u32) -> bool {
        let (Term::Apply(op, left), Term::Apply(right_op, right)) =
            (self.arena[a].clone(), self.arena[b].clone())
        else {
            return false;
        };
        if op != right_op {
            return false;
        } else if !matches!(op, Op::And | Op::Or | Op::Sum | Op::Min | Op::Max | Op::Equal) {
            return left.iter().zip(&right).all(|(&a, &b)| self.prove_pair(a, b, max_depth));
        }
        let (mut only_left, mut only_right) = (Vec::new(), Vec::new());
        for pair in left.into_iter().merge_join_by(right, TermId::cmp) {
            if !pair.is_both() {
                let (a, b) = pair.left_and_right();
                only_left.extend(a);
                only_right.extend(b);
            }
        }
        // Grounding drops some of the runtime errors that cannot occur, and keeps their images.
        let neutral = matches!(op, Op::And | Op::Or)
            .then(|| self.arena.make_constant((op == Op::And).into()));
        let prove_neutral = |prover: &mut Self, term| {
            neutral.is_some_and(|neutral| prover.prove_pair(term, neutral, max_depth))
        };
        // An operand that reads other variables is seldom equal, and its refutation may be slow.
        let mut candidates = self.group_by_support(only_right);
        self.group_by_support(only_left).into_iter().all(|(support, operands)| {
            let candidates = candidates.entry(support).or_default();
            operands.into_iter().all(|a| {
                let index = candidates.iter().position(|&b| self.prove_pair(a, b, max_depth));
                index.map(|index| candidates.swap_remove(index)).is_some() || prove_neutral(self, a)
            })
        }) && candidates.into_values().flatten().all(|b| prove_neutral(self, b))
    }

    fn group_by_support(&mut self, terms: Vec<TermId>) -> FxHashMap<Vec<VarId>, Vec<TermId>> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for term in terms {
            let support = self.arena.collect_variables(term).into_iter().sorted().dedup();
            groups.entry(support.collect()).or_default().push(term);
        }
        groups
    }

    /// Proves that the cofactors of `a` and `b` are equal for each code of one variable.
    fn prove_by_cases(&mut self, a: TermId, b: TermId, max_depth: u32) -> bool {
        let Some((max_depth, (variable, size))) =
            max_depth.checked_sub(1).zip(self.select_split_variable(a, b))
        else {
            return false;
        };
        (0..size).all(|code| {
            let cache = &mut FxHashMap::default();
            let [a, b] =
                [a, b].map(|term| self.arena.compute_cofactor(term, variable, code, cache));
            self.arena.work_count <= self.work_limit && self.prove_pair(a, b, max_depth)
        })
    }

    /// Returns the variable, and its domain size, with the most functions that occur in only one of
    /// `a` and `b`. That is typically a pointer, whose cofactors differ only by a renaming.
    fn select_split_variable(&mut self, a: TermId, b: TermId) -> Option<(VarId, usize)> {
        let [left, right] = [a, b].map(|term| self.arena.collect_subterms(term));
        let mut scores = FxHashMap::<_, (usize, usize)>::default();
        for term in left.union(&right) {
            if let Term::Function(variable, table) = self.arena[*term] {
                let score =
                    scores.entry((variable, self.arena.get_table(table).len())).or_default();
                score.0 += usize::from(left.contains(term) != right.contains(term));
                score.1 += 1;
            }
        }
        let best =
            scores.into_iter().max_by_key(|&((id, size), score)| (score, Reverse((size, id))));
        best.map(|(variable_and_size, _)| variable_and_size)
    }
}

/// Returns the code of `variable` in the random state at `sample_index`. Every second state has
/// mostly zeros, which enables the guards that test for empty channels and cleared flags.
fn sample_code(variable: VarId, size: usize, sample_index: usize) -> usize {
    let random = mix_hash(mix_hash(1, variable.0.into()), sample_index as u64);
    let is_zero = sample_index % 2 == 1 && !(random >> 8).is_multiple_of(4);
    if is_zero { 0 } else { (random >> 32) as usize % size }
}
