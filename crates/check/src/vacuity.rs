//! Vacuity detection: finds the actions that are never enabled and the premises that never hold.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_certify::Trace;
use stabcheck_model::{Claim, Expr, Model, Operator, Premise, Property, State, Step};
use stabcheck_results::{Coverage, SpecError, VacuityCandidate};

use crate::portfolio::Portfolio;
use crate::start_states::{Corruption, StartStates};
use crate::temporal;

/// The maximum number of times that a sample computation schedules each action.
const MAX_SAMPLE_PASSES: usize = 8;
/// The maximum length of a sample computation, and the number of random states that are sampled.
const SAMPLE_STATE_COUNT: usize = 64;

type CoverageResult = Result<Coverage, SpecError>;

/// Computes the coverage of each candidate that `is_selected` accepts. If `fault_count` is set,
/// convergence also starts in the states of its target with that many processes corrupted.
pub fn compute_coverage(
    portfolio: &Portfolio,
    properties: &[Property],
    fault_count: Option<u32>,
    is_selected: impl Fn(&VacuityCandidate) -> bool,
) -> Result<Vec<(VacuityCandidate, Coverage)>, SpecError> {
    let model = portfolio.model();
    let assumption = model.assumption.expr();
    let start_sets = properties.iter().map(|property| match &property.claim {
        Claim::Closed(from)
        | Claim::Temporal { from, .. }
        | Claim::Converges { from, .. }
        | Claim::ConvergesWeakly { from, .. }
        | Claim::Reachable { from, .. }
        | Claim::Refines { from, .. }
        | Claim::Serializable(from) => assumption.and(from.expr()),
    });
    let start_sets = start_sets.collect_vec();
    // A convergence also covers the states of its target, even those that its source cannot reach.
    let targets = properties.iter().filter_map(|property| match &property.claim {
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to }
            if !from.expr().is_true() =>
        {
            Some(assumption.and(to.expr()))
        }
        _ => None,
    });
    let targets = targets.unique().collect_vec();
    let distinct_start_sets = start_sets.iter().chain(&targets).unique().collect_vec();
    let mut search = CoverageSearch::new(portfolio);
    let mut results = Vec::new();

    let guards = model.actions.iter().map(|action| {
        let (name, span) = (action.name.clone(), action.span);
        (VacuityCandidate::Action { name, span }, &action.guard)
    });
    for (candidate, guards) in group_instances(guards, &is_selected) {
        let enabled = Expr::any(guards.into_iter().cloned());
        let mut coverage = search.find_reachable_state(&distinct_start_sets, &enabled)?;
        for (legitimate, process_count) in targets.iter().cloned().cartesian_product(fault_count) {
            let corruption = Corruption { legitimate, process_count };
            coverage =
                extend_coverage(coverage, || search.find_after_faults(corruption, &enabled))?;
        }
        results.push((candidate, coverage));
    }
    for (property_index, property) in properties.iter().enumerate() {
        let premises = property.premises.iter().map(|premise| {
            let (span, call_sites) = (premise.span, premise.call_sites.clone());
            (VacuityCandidate::Premise { property_index, span, call_sites }, premise)
        });
        // A predicate that should be closed may itself exclude the states where its premise holds.
        let is_temporal = matches!(property.claim, Claim::Temporal { .. });
        let start = if is_temporal { &start_sets[property_index] } else { assumption };
        for (candidate, instances) in group_instances(premises, &is_selected) {
            results.push((candidate, search.find_premise(start, &instances)?));
        }
    }
    Ok(results)
}

/// Groups `instances` by selected candidate, in the order of first occurrence.
fn group_instances<T>(
    instances: impl Iterator<Item = (VacuityCandidate, T)>,
    is_selected: impl Fn(&VacuityCandidate) -> bool,
) -> IndexMap<VacuityCandidate, Vec<T>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (candidate, instance) in instances {
        groups.entry(candidate).or_default().push(instance);
    }
    groups.retain(|candidate, _| is_selected(candidate));
    groups
}

/// Searches samples first, which exercise most candidates, and then the whole state space.
struct CoverageSearch<'a> {
    portfolio: &'a Portfolio,
    random_states: Option<Vec<State>>,
    /// A short computation from each start set, unless that is empty or a limit was reached.
    sample_traces: FxHashMap<Expr, Option<Trace>>,
}

impl<'a> CoverageSearch<'a> {
    fn new(portfolio: &'a Portfolio) -> Self {
        Self { portfolio, random_states: None, sample_traces: FxHashMap::default() }
    }

    /// Searches the computations from `start` for a point where one of `instances` holds.
    fn find_premise(&mut self, start: &Expr, instances: &[&Premise]) -> CoverageResult {
        let (mut initial, mut reachable, mut temporal) = (Vec::new(), Vec::new(), Vec::new());
        for &premise in instances {
            match &premise.formula.operator {
                Operator::State(state) if premise.is_initial => initial.push(state.expr().clone()),
                Operator::State(state) => reachable.push(state.expr().clone()),
                _ => temporal.push(premise.clone()),
            }
        }
        let coverage = self.find_state(&start.and(&Expr::any(initial)))?;
        let coverage = extend_coverage(coverage, || {
            self.find_reachable_state(&[start], &Expr::any(reachable))
        })?;
        extend_coverage(coverage, || self.find_computation(start, temporal))
    }

    /// Searches for a state of `predicate`, reachable or not.
    fn find_state(&mut self, predicate: &Expr) -> CoverageResult {
        if predicate.is_false() {
            return Ok(Coverage::Vacuous);
        } else if self.has_random_state(predicate) {
            return Ok(Coverage::Exercised);
        }
        let states = predicate.clone();
        let result =
            self.portfolio.run_job(predicate, move |engine| Ok(engine.find_witness(&states)?))?;
        Ok(result.value.map(|witness| witness.is_some()).into())
    }

    /// Searches for a state of `target` that is reachable from one of `start_sets`.
    fn find_reachable_state(&mut self, start_sets: &[&Expr], target: &Expr) -> CoverageResult {
        if target.is_false() {
            return Ok(Coverage::Vacuous);
        } else if start_sets.iter().any(|start| self.has_random_state(&start.and(target))) {
            return Ok(Coverage::Exercised);
        }
        for start in start_sets {
            let sample = self.get_sample_trace(start)?;
            if sample.is_some_and(|trace| trace.states.iter().any(|state| target.holds_in(state))) {
                return Ok(Coverage::Exercised);
            }
        }
        let mut coverage = Coverage::Vacuous;
        for &start in start_sets {
            let (from, to) = (start.clone(), target.clone());
            coverage = extend_coverage(coverage, || {
                let result = self.portfolio.run_job(start, move |engine| {
                    let is_initial = engine.find_witness(&from.and(&to))?.is_some();
                    Ok(is_initial || (!from.is_true() && engine.is_reachable(&from, &to)?))
                })?;
                Ok(result.value.into())
            })?;
        }
        Ok(coverage)
    }

    /// Searches for a state of `target` that is reachable after `corruption`.
    fn find_after_faults(&self, corruption: Corruption, target: &Expr) -> CoverageResult {
        if target.is_false() {
            return Ok(Coverage::Vacuous);
        }
        let states = self.portfolio.model().assumption.expr().clone();
        let (start, target) =
            (StartStates { states, corruption: Some(corruption) }, target.clone());
        let result = self.portfolio.run_job(&start.get_required_states(), move |engine| {
            let reachable = start.compute_reachable_states(engine)?;
            let space = &*reachable.space;
            let target_states = space.evaluate_predicate(&target)?;
            Ok(!space.is_empty(&space.intersection(&reachable.states, &target_states)?))
        })?;
        Ok(result.value.into())
    }

    /// Searches for a fair computation from `start` on which one of `premises` holds.
    fn find_computation(&mut self, start: &Expr, premises: Vec<Premise>) -> CoverageResult {
        if premises.is_empty() {
            return Ok(Coverage::Vacuous);
        } else if let Some(trace) = self.get_sample_trace(start)?
            && premises.iter().any(|premise| temporal::is_premise_witnessed(premise, trace))
        {
            return Ok(Coverage::Exercised);
        }
        match temporal::is_any_premise_satisfiable(self.portfolio, start, premises) {
            // The property was decided, so constant folding has removed this premise from it.
            Err(SpecError::Unsupported { .. }) => Ok(Coverage::Exercised),
            result => Ok(result?.value.into()),
        }
    }

    fn has_random_state(&mut self, predicate: &Expr) -> bool {
        let model = self.portfolio.model();
        let states = self.random_states.get_or_insert_with(|| {
            let mut rng = fastrand::Rng::with_seed(0);
            let generate_state =
                |_| model.variable_ids().map(|id| rng.u32(..model.get_domain_size(id))).collect();
            (0..SAMPLE_STATE_COUNT).map(generate_state).collect()
        });
        states.iter().any(|state| predicate.holds_in(state))
    }

    fn get_sample_trace(&mut self, start: &Expr) -> Result<Option<&Trace>, SpecError> {
        if !self.sample_traces.contains_key(start) {
            let states = start.clone();
            let result =
                self.portfolio.run_job(start, move |engine| Ok(engine.find_witness(&states)?))?;
            // The exhaustive search that follows reports a limit.
            let first_state = result.value.unwrap_or_default();
            let trace =
                first_state.map(|state| simulate_round_robin(self.portfolio.model(), state));
            self.sample_traces.insert(start.clone(), trace);
        }
        Ok(self.sample_traces[start].as_ref())
    }
}

/// Returns a short computation from `first_state` that schedules the actions round-robin.
fn simulate_round_robin(model: &Model, first_state: State) -> Trace {
    let mut trace = Trace { states: vec![first_state], steps: Vec::new(), loop_start: None };
    for action in (0..MAX_SAMPLE_PASSES).flat_map(|_| model.action_ids()) {
        if trace.states.len() == SAMPLE_STATE_COUNT {
            break;
        }
        let step = Step(model.iterate_choices(action, trace.last()).take(1).collect());
        if model.allows_step(trace.last(), &step) {
            trace.push_step(model, step);
        }
    }
    trace
}

/// Returns the union of `coverage` and the result of `search`. Skips `search` if `coverage` is
/// already [`Coverage::Exercised`].
fn extend_coverage(coverage: Coverage, search: impl FnOnce() -> CoverageResult) -> CoverageResult {
    if coverage.is_exercised() { Ok(coverage) } else { Ok(coverage.union(search()?)) }
}
