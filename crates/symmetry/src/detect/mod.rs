//! Finds symmetries by guessing candidates and verifying each.
//!
//! The search for the slots of a candidate is conflict-directed: it tries a default, and then
//! changes only the slots of an action or a predicate that was not preserved. Its failures have a
//! budget of work, so that a model without symmetries is dismissed quickly.

mod graph;
mod prover;
pub mod slots;
mod terms;
mod verifier;

use std::collections::BinaryHeap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{Expr, Model, Value};
use stabcheck_topology::ProcessId;

use crate::automorphism::Automorphism;
use crate::factor::{Cell, GroupFactor, MAX_COSET_COUNT};
use crate::group::SymmetryGroup;
use slots::{Renaming, Slot, SlotTable};
use verifier::{Conflict, Substitution, Verifier};

/// The maximum number of processes, or of values of one type, that are permuted.
const MAX_POINT_COUNT: usize = 256;

/// The maximum total size of a group's cosets, and of the transpositions of one cell. An entry is the
/// image of an action, of a variable, or of some codes, in about 24 bytes.
const MAX_STORED_ENTRIES: usize = 1 << 22;
const CODES_PER_ENTRY: usize = 6;

/// In a type with at most this many values, every transposition is a candidate.
const MAX_EXHAUSTIVE_VALUE_COUNT: usize = 6;

/// The number of sets of slots that are tried for one permutation of values. It keeps a type with no
/// symmetry from using up the work of the others.
const MAX_VALUE_ATTEMPTS: usize = 32;

/// The work that failed candidates may take, for processes and again for values: about 10 ms, or
/// a multiple of the work of the largest proof.
const MIN_FAILURE_WORK: u64 = 1 << 17;
const FAILURE_WORK_PER_PROOF_WORK: u64 = 4;

/// Finds the symmetry groups of one model.
pub struct SymmetryDetector {
    model: Arc<Model>,
    budget: Budget,
    slots: SlotTable,
    verifier: Verifier,
    /// The predicates that the group must preserve.
    predicates: Vec<Expr>,
    failure_work: u64,
    max_proof_work: u64,
    /// How many more sets of slots may fail for the current candidate.
    remaining_attempts: usize,
}

/// A permutation of the points of a factor, whose slots are being decided.
struct Candidate {
    permutation: Vec<u32>,
    images: FxHashMap<Value, Value>,

    /// For each slot, whether it contains an atom that the permutation moves.
    is_affected: Vec<bool>,
    is_of_processes: bool,
}

impl SymmetryDetector {
    /// Creates the detector for `model`.
    pub fn new(model: Arc<Model>, budget: Budget) -> EngineResult<Self> {
        let (slots, verifier) = (SlotTable::new(&model, &budget)?, Verifier::new(model.clone()));
        let predicates = Vec::new();
        Ok(Self {
            model,
            budget,
            slots,
            verifier,
            predicates,
            failure_work: 0,
            max_proof_work: 0,
            remaining_attempts: 0,
        })
    }

    /// Returns a group that preserves the steps of the model and each of `predicates`. It is
    /// trivial if no symmetry is found.
    pub fn find_group(&mut self, predicates: &[&Expr]) -> EngineResult<SymmetryGroup> {
        let predicates = predicates.iter().copied().chain([self.model.constraint.expr()]);
        self.predicates = predicates.cloned().collect();
        let mut factors = Vec::new();
        if !self.verifier.has_write_conflicts() {
            self.failure_work = 0;
            factors.extend(self.find_process_factor()?);
            self.failure_work = 0;
            self.find_value_factors(&mut factors)?;
        }
        let max_coset_count = self.count_storable_elements().clamp(1, MAX_COSET_COUNT);
        Ok(SymmetryGroup::new(&self.model, &self.slots, factors, max_coset_count))
    }

    /// Returns `true` only if every element of `group` preserves `predicate`.
    pub fn is_invariant(&mut self, group: &SymmetryGroup, predicate: &Expr) -> EngineResult<bool> {
        for generator in group.generators() {
            self.budget.check()?;
            let substitution = &mut Substitution::new(&generator.states);
            if self.verifier.verify_predicate(predicate, substitution).is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn find_process_factor(&mut self) -> EngineResult<Option<GroupFactor>> {
        let graph = self.model.graph.clone();
        if !(2..=MAX_POINT_COUNT).contains(&graph.process_count()) {
            return Ok(None);
        }
        let points = graph.processes().map(|process| Value::Int(process.0.into())).collect();
        let mut factor = GroupFactor::new(points, true, self.slots.iter_slots().len());
        let classes = graph::find_twin_classes(&graph);
        for class in &classes {
            self.find_cells(&mut factor, class)?;
        }
        // The spec may impose an order on twins, such as a ring on a complete graph.
        let count = graph.process_count() as u32;
        let cyclic = [compute_rotation(count), (0..count).rev().collect()];
        let cyclic = cyclic.into_iter().filter(|cyclic| graph::is_automorphism(&graph, cyclic));
        for permutation in
            cyclic.chain(graph::find_automorphisms(&graph, &classes, MAX_COSET_COUNT))
        {
            self.try_generator(&mut factor, permutation)?;
        }
        Ok(Some(factor).filter(|factor| !factor.is_trivial()))
    }

    /// Appends to `factors` the permutations of the values of each slot that no factor renames.
    fn find_value_factors(&mut self, factors: &mut Vec<GroupFactor>) -> EngineResult<()> {
        let slot_values = self.slots.iter_slots().map(|slot| {
            let is_eligible = !slot.is_owner && (2..=MAX_POINT_COUNT).contains(&slot.values.len());
            is_eligible.then(|| slot.values.iter().cloned().collect_vec())
        });
        let slot_values = slot_values.collect_vec();
        // Small types have few candidates, so they come before the work can run out.
        let seeds = slot_values
            .iter()
            .enumerate()
            .sorted_by_key(|(_, points)| points.as_ref().map(Vec::len));
        for (seed, points) in seeds {
            let is_used = |slot: usize| factors.iter().any(|factor| factor.renames_slot(slot));
            let Some(points) = points.as_ref().filter(|_| !is_used(seed)) else { continue };
            let mut factor = GroupFactor::new(points.clone(), false, slot_values.len());
            for (slot, values) in slot_values.iter().enumerate() {
                // A renaming that includes an earlier slot with these values has been tried.
                if is_used(slot)
                    || values.as_ref().is_none_or(|values| slot < seed && values == points)
                {
                    factor.is_renamed[slot] = Some(false);
                }
            }
            factor.is_renamed[seed] = Some(true);
            let count = points.len() as u32;
            self.find_cells(&mut factor, &(0..count).collect_vec())?;
            if count > 2 {
                self.try_generator(&mut factor, compute_rotation(count))?;
            }
            if !factor.is_trivial() {
                factors.push(factor);
            }
        }
        Ok(())
    }

    /// Adds to `factor` the maximal sets of `points` whose transpositions are symmetries.
    fn find_cells(&mut self, factor: &mut GroupFactor, points: &[u32]) -> EngineResult<()> {
        let is_exhaustive = factor.is_of_processes || points.len() <= MAX_EXHAUSTIVE_VALUE_COUNT;
        // The transposition of any two points of a cell may be stored.
        let max_cell_size = (2 * self.count_storable_elements()).isqrt();
        let mut cells: Vec<Cell> = Vec::new();
        'points: for &point in points {
            for cell in cells.iter_mut().rev().take(if is_exhaustive { usize::MAX } else { 1 }) {
                if cell.points.len() >= max_cell_size {
                    continue;
                }
                let permutation = factor.create_transposition(cell.get_last_point(), point);
                if let Some(swap) = self.verify_permutation(factor, permutation)? {
                    cell.points.push(point);
                    cell.adjacent_swaps.push(swap);
                    continue 'points;
                }
            }
            cells.push(Cell { points: vec![point], adjacent_swaps: Vec::new() });
        }
        factor.cells.extend(cells.into_iter().filter(|cell| cell.points.len() > 1));
        Ok(())
    }

    /// Adds `permutation` to `factor` if it is a new symmetry.
    fn try_generator(
        &mut self,
        factor: &mut GroupFactor,
        permutation: Vec<u32>,
    ) -> EngineResult<()> {
        if !self.is_exhausted()
            && factor.is_new_generator(&permutation)
            && let Some(automorphism) = self.verify_permutation(factor, permutation.clone())?
        {
            factor.add_generator(permutation, automorphism);
        }
        Ok(())
    }

    /// Returns how many automorphisms have [`MAX_STORED_ENTRIES`] entries in all.
    fn count_storable_elements(&self) -> usize {
        MAX_STORED_ENTRIES
            / (1 + self.model.actions.len()
                + self.model.variables.len()
                + self.slots.count_renamable_codes() / CODES_PER_ENTRY)
    }

    fn is_exhausted(&self) -> bool {
        self.failure_work > MIN_FAILURE_WORK.max(FAILURE_WORK_PER_PROOF_WORK * self.max_proof_work)
    }

    /// Searches for slots on which `permutation` of the points of `factor` is a symmetry. If there
    /// are any, records the decisions in `factor`, so that all its elements rename the same slots.
    fn verify_permutation(
        &mut self,
        factor: &mut GroupFactor,
        permutation: Vec<u32>,
    ) -> EngineResult<Option<Automorphism>> {
        if self.is_exhausted() {
            return Ok(None);
        }
        let pairs = factor.points.iter().zip(&permutation);
        let pairs =
            pairs.map(|(point, &image)| (point.clone(), factor.points[image as usize].clone()));
        let images: FxHashMap<_, _> = pairs.filter(|(point, image)| point != image).collect();
        let (mut decisions, mut is_affected) = (factor.is_renamed.clone(), Vec::new());
        for (slot, decision) in self.slots.iter_slots().zip(&mut decisions) {
            let moved_count = images.keys().filter(|point| slot.values.contains(point)).count();
            let is_closed = (images.iter())
                .all(|(point, image)| slot.values.contains(point) == slot.values.contains(image));
            if moved_count == 0 || !is_closed {
                decision.get_or_insert(false);
            }

            is_affected.push(moved_count > 0);
        }
        let candidate =
            Candidate { permutation, images, is_affected, is_of_processes: factor.is_of_processes };
        self.remaining_attempts =
            if factor.is_of_processes { usize::MAX } else { MAX_VALUE_ATTEMPTS };
        let guess_slots = |is_selected: &dyn Fn(&Slot) -> bool| {
            let slots = self.slots.iter_slots().zip(&decisions);
            slots
                .map(|(slot, decision)| decision.unwrap_or_else(|| is_selected(slot)))
                .collect_vec()
        };
        // The fewest slots come first, so that two types with the same values become two factors.
        // Counters often have the range of the ids, so the search assumes that only of indices.
        let minimal = guess_slots(&|slot| slot.is_owner);
        let typical = guess_slots(&|slot| is_typical_of_points(slot, factor));
        let defaults =
            guess_slots(&|slot| slot.is_in_address && is_typical_of_points(slot, factor));
        self.budget.check()?;
        let mut guesses = [minimal, typical].into_iter().dedup();
        let mut solution = guesses
            .find_map(|guess| Some((self.attempt_candidate(&candidate, &guess).ok()?, guess)));
        if solution.is_none() && decisions.contains(&None) {
            solution = self.search_slots(&candidate, &defaults, decisions)?;
        }
        let Some((automorphism, is_renamed)) = solution else { return Ok(None) };
        for slot in candidate.is_affected.iter().positions(|&is_affected| is_affected) {
            factor.is_renamed[slot] = Some(is_renamed[slot]);
        }
        Ok(Some(automorphism))
    }

    /// Completes `decisions`, which tell for some slots whether `candidate` renames them.
    /// The first attempt takes the others from `defaults`.
    ///
    /// The search is best-first. Actions are verified in ascending order of size, so a larger
    /// conflict means that more of them were preserved. Ties go to the earlier attempt.
    fn search_slots(
        &mut self,
        candidate: &Candidate,
        defaults: &[bool],
        decisions: Vec<Option<bool>>,
    ) -> EngineResult<Option<(Automorphism, Vec<bool>)>> {
        let (mut attempts, mut failures) = (vec![decisions], BinaryHeap::new());
        loop {
            for decisions in attempts.drain(..) {
                self.budget.check()?;
                if self.remaining_attempts == 0 || self.is_exhausted() {
                    return Ok(None);
                }
                let pairs = decisions.iter().zip(defaults);
                let is_renamed =
                    pairs.map(|(decision, &default)| decision.unwrap_or(default)).collect_vec();
                match self.attempt_candidate(candidate, &is_renamed) {
                    Ok(automorphism) => return Ok(Some((automorphism, is_renamed))),
                    Err(conflict) => failures.push((
                        conflict.len(),
                        self.remaining_attempts,
                        conflict,
                        decisions,
                    )),
                }
            }
            let Some((_, _, conflict, mut decisions)) = failures.pop() else { return Ok(None) };
            for slot in self.slots.collect_slots(conflict) {
                if decisions[slot].is_none() {
                    decisions[slot] = Some(!defaults[slot]);
                    attempts.push(decisions.clone());
                    decisions[slot] = Some(defaults[slot]);
                }
            }
        }
    }

    /// Like [`Self::verify_candidate`], and accounts for the work.
    fn attempt_candidate(
        &mut self,
        candidate: &Candidate,
        is_renamed: &[bool],
    ) -> Result<Automorphism, Conflict> {
        let initial_work = self.verifier.work_count();
        let outcome = self.verify_candidate(candidate, is_renamed);
        let work = self.verifier.work_count() - initial_work
            + (self.model.actions.len() + self.slots.estimate_work(is_renamed)) as u64;
        if outcome.is_ok() {
            self.max_proof_work = self.max_proof_work.max(work);
        } else {
            self.failure_work += work;
            self.remaining_attempts -= 1;
        }
        outcome
    }

    fn verify_candidate(
        &mut self,
        candidate: &Candidate,
        is_renamed: &[bool],
    ) -> Result<Automorphism, Conflict> {
        let renaming = Renaming { images: &candidate.images, is_renamed };
        let states = self.slots.build_permutation(&renaming).map_err(|variable| vec![variable])?;
        if self.model.variable_ids().all(|variable| states.fixes_variable(variable)) {
            return Err(Conflict::new());
        }
        let substitution = &mut Substitution::new(&states);
        for predicate in &self.predicates {
            self.verifier.verify_predicate(predicate, substitution)?;
        }
        let map_process = |process: ProcessId| match candidate.is_of_processes {
            true => ProcessId(candidate.permutation[process.index()] + 1),
            false => process,
        };
        let actions = self.verifier.match_actions(substitution, map_process)?;
        Ok(Automorphism { states, actions })
    }
}

/// Returns the permutation that adds 1 modulo `count`.
fn compute_rotation(count: u32) -> Vec<u32> {
    (1..count).chain([0]).collect()
}

/// Whether `slot` is an owner, or has exactly the points of `factor`, perhaps with 0 for no process.
/// Booleans are too common for that to suggest one type.
fn is_typical_of_points(slot: &Slot, factor: &GroupFactor) -> bool {
    let values =
        slot.values.iter().filter(|&value| !factor.is_of_processes || *value != Value::Int(0));
    slot.is_owner || (!matches!(factor.points[0], Value::Bool(_)) && values.eq(&factor.points))
}
