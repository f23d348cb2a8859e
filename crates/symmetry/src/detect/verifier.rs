//! Proves that a permutation of states preserves the actions of a model, or a predicate.
//!
//! Invariant: the soundness of the reduction rests on this module alone, and not on how a
//! permutation was guessed.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_model::{Action, ActionId, Expr, Model, Op, VarId};
use stabcheck_topology::ProcessId;

use super::prover::Prover;
use super::terms::{Term, TermArena, TermId, TranslationCache};
use crate::automorphism::{StatePermutation, VariableImage, invert_permutation};

/// The variables of an action or a predicate that a permutation was not proved to preserve.
pub type Conflict = Vec<VarId>;

/// A permutation of states, and the expressions that it has been applied to.
pub struct Substitution<'a> {
    permutation: &'a StatePermutation,
    cache: TranslationCache,
}

impl<'a> Substitution<'a> {
    pub fn new(permutation: &'a StatePermutation) -> Self {
        Self { permutation, cache: TranslationCache::default() }
    }
}

/// The normal form of a move. The writes are in ascending order of their variables.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MoveTerms {
    condition: TermId,
    writes: Vec<(VarId, TermId)>,
}

pub struct Verifier {
    model: Arc<Model>,
    prover: Prover,
    /// The normal forms of the model's own expressions.
    cache: TranslationCache,
    /// Each action with its support, in ascending order of size. Small actions give small conflicts.
    supports: Vec<(ActionId, Vec<VarId>)>,
    /// The actions that may write exactly these variables.
    actions_by_writes: FxHashMap<Vec<VarId>, Vec<ActionId>>,
}

impl Verifier {
    pub fn new(model: Arc<Model>) -> Self {
        let supports = model.action_ids().map(|id| (id, model[id].compute_support()));
        let supports = supports.sorted_by_key(|(_, support)| support.len()).collect();
        let mut actions_by_writes = FxHashMap::<_, Vec<_>>::default();
        for id in model.action_ids() {
            actions_by_writes.entry(model[id].collect_written_variables()).or_default().push(id);
        }
        let (prover, cache) = Default::default();
        Self { model, prover, cache, supports, actions_by_writes }
    }

    /// See [`TermArena::work_count`].
    pub fn work_count(&self) -> u64 {
        self.prover.arena.work_count
    }

    /// Whether two processes may write one variable in one step. The result of such a step depends
    /// on the order of the processes.
    pub fn has_write_conflicts(&self) -> bool {
        let model = &self.model;
        let mut writers = vec![Vec::new(); model.variables.len()];
        !model.get_scheduling_rules().is_interleaving()
            && self.actions_by_writes.iter().any(|(variables, actions)| {
                variables.iter().cartesian_product(actions).any(|(variable, &action)| {
                    let (writers, process) =
                        (&mut writers[variable.index()], model[action].process);
                    if writers.contains(&process) {
                        return false;
                    }
                    let is_conflict =
                        writers.iter().any(|&other| model.may_move_together(other, process));
                    writers.push(process);
                    is_conflict
                })
            })
    }

    fn translate_expr(&mut self, expr: &Expr) -> TermId {
        self.prover.arena.translate_expr(expr, &mut self.cache, &TermArena::make_variable)
    }

    /// Returns the term whose value in the image of each state is that of `expr` in the state.
    fn translate_image(&mut self, expr: &Expr, substitution: &mut Substitution) -> TermId {
        let Substitution { permutation, cache } = substitution;
        self.prover.arena.translate_expr(expr, cache, &|arena, variable, size| {
            let VariableImage { target, codes } = &permutation[variable];
            let code = arena.make_variable(*target, size);
            codes.as_ref().map_or(code, |codes| map_codes(arena, &invert_permutation(codes), code))
        })
    }

    /// Proves that `predicate` has the same value in each state and in its image.
    pub fn verify_predicate(
        &mut self,
        predicate: &Expr,
        substitution: &mut Substitution,
    ) -> Result<(), Conflict> {
        let (image, original) =
            (self.translate_image(predicate, substitution), self.translate_expr(predicate));
        if self.prover.prove_equal(image, original) {
            return Ok(());
        }
        Err(self.find_small_conflict(image, original))
    }

    /// Returns the variables of an operand of the junction `image` that `original` lacks.
    fn find_small_conflict(&mut self, image: TermId, original: TermId) -> Conflict {
        let prover = &mut self.prover;
        let [image_operands, original_operands] =
            [image, original].map(|term| prover.arena.get_operands(term).to_vec());
        let mut culprit = image;
        match (&prover.arena[image], &prover.arena[original]) {
            (Term::Apply(Op::Not, _), Term::Apply(Op::Not, _)) => {
                return self.find_small_conflict(image_operands[0], original_operands[0]);
            }
            (Term::Apply(Op::And | Op::Or, _), _) => {
                let samples: rustc_hash::FxHashSet<_> =
                    original_operands.iter().map(|&term| prover.compute_samples(term)).collect();
                let mut operands = image_operands.into_iter();
                culprit = (operands.find(|&term| !samples.contains(&prover.compute_samples(term))))
                    .unwrap_or(image);
            }
            _ => {}
        }
        prover.arena.collect_variables(culprit)
    }

    /// Pairs each action with one that does to the image of each state what it does to the state.
    /// Returns the index of each action's partner. `map_process` gives the image of a process, which
    /// must own the partner if the daemon lets processes move together.
    pub fn match_actions(
        &mut self,
        substitution: &mut Substitution,
        map_process: impl Fn(ProcessId) -> ProcessId,
    ) -> Result<Vec<u32>, Conflict> {
        let (model, permutation) = (self.model.clone(), substitution.permutation);
        let is_interleaving = model.get_scheduling_rules().is_interleaving();
        let (mut partners, mut is_taken) =
            (vec![0; model.actions.len()], vec![false; model.actions.len()]);
        for index in 0..self.supports.len() {
            let (id, support) = &self.supports[index];
            let (id, action) = (*id, &model[*id]);
            let process = action.process.map(&map_process);
            let is_fixed = process == action.process
                && support.iter().all(|&variable| permutation.fixes_variable(variable));
            let partner = if is_fixed && !is_taken[id.index()] {
                Some(id)
            } else {
                let written = action.collect_written_variables().into_iter();
                let written = written.map(|variable| permutation[variable].target);
                let candidates = self.actions_by_writes.get(&written.sorted().collect_vec());
                let candidates = candidates.into_iter().flatten().copied().filter(|&candidate| {
                    !is_taken[candidate.index()]
                        && model[candidate].fairness_kind == action.fairness_kind
                        && (is_interleaving || model[candidate].process == process)
                });
                // Fairness for each process needs the partner that the image of the process owns.
                let candidates = candidates.sorted_by_key(|&candidate| {
                    (model[candidate].process != process, model[candidate].name != action.name)
                });
                candidates
                    .into_iter()
                    .find(|&candidate| self.prove_partners(action, &model[candidate], substitution))
            };
            let partner = partner.ok_or_else(|| self.supports[index].1.clone())?;
            (partners[id.index()], is_taken[partner.index()]) = (partner.0, true);
        }
        Ok(partners)
    }

    /// Proves that the guards are equal, and that the moves correspond one to one.
    fn prove_partners(
        &mut self,
        action: &Action,
        partner: &Action,
        substitution: &mut Substitution,
    ) -> bool {
        let (image_guard, guard) = (
            self.translate_image(&action.guard, substitution),
            self.translate_expr(&partner.guard),
        );
        if action.moves.len() != partner.moves.len() || !self.prover.prove_equal(image_guard, guard)
        {
            return false;
        }
        let images = self.translate_moves(action, Some(substitution));
        let mut unmatched = self.translate_moves(partner, None);
        images == unmatched
            || images.iter().all(|image| {
                let index =
                    unmatched.iter().position(|other| self.prove_moves(guard, image, other));
                index.map(|index| unmatched.remove(index)).is_some()
            })
    }

    /// Returns the sorted normal forms of the moves of `action`, or of their images. A write's
    /// assignment condition is irrelevant, because the model has no write conflicts.
    fn translate_moves(
        &mut self,
        action: &Action,
        mut substitution: Option<&mut Substitution>,
    ) -> Vec<MoveTerms> {
        let permutation = substitution.as_ref().map(|substitution| substitution.permutation);
        let mut translate = |verifier: &mut Self, expr: &Expr| match &mut substitution {
            Some(substitution) => verifier.translate_image(expr, substitution),
            None => verifier.translate_expr(expr),
        };
        let moves = action.moves.iter().map(|action_move| {
            let writes = action_move.writes.iter().map(|write| {
                let value = translate(self, &write.value);
                match permutation.map(|permutation| &permutation[write.variable]) {
                    None => (write.variable, value),
                    Some(VariableImage { target, codes: None }) => (*target, value),
                    Some(VariableImage { target, codes: Some(codes) }) => {
                        (*target, map_codes(&mut self.prover.arena, codes, value))
                    }
                }
            });
            let writes = writes.sorted().collect();
            MoveTerms { condition: translate(self, &action_move.condition), writes }
        });
        moves.sorted().collect()
    }

    /// Proves that `a` and `b` have the same effect wherever `guard` holds.
    fn prove_moves(&mut self, guard: TermId, a: &MoveTerms, b: &MoveTerms) -> bool {
        let prover = &mut self.prover;
        let applies = prover.arena.apply_op(&Op::And, vec![guard, b.condition]);
        a.writes.iter().map(|write| write.0).eq(b.writes.iter().map(|write| write.0))
            && prover.prove_equal_under(guard, a.condition, b.condition)
            && (a.writes.iter().zip(&b.writes))
                .all(|(a, b)| prover.prove_equal_under(applies, a.1, b.1))
    }
}

/// Returns the term `codes[code]`.
fn map_codes(arena: &mut TermArena, codes: &[u32], code: TermId) -> TermId {
    arena.apply_op(&Op::Lookup(codes.iter().map(|&image| image.into()).collect()), vec![code])
}
