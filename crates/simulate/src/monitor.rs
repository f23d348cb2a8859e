//! Runtime monitors for the parts of properties that a finite run can refute.
//!
//! Every segment of a run between two bursts of faults is a computation. So a claim about the
//! computations from P applies from the first state of P in each segment, regardless of the run's
//! start state.

use stabcheck_certify::Trace;
use stabcheck_model::{Claim, ConvergenceBound, Expr, Model, Predicate, RuntimeError, TimeUnit};
use stabcheck_results::{Failure, FailureKind};

use crate::compiled_model::build_error_disjunction;
use crate::computation::Computation;
use crate::execution::LogicalTime;
use crate::step_checker::{StepChecker, StepConjuncts};

/// The probes: the expressions whose values an execution maintains incrementally.
#[derive(Default)]
pub struct ProbeList(pub Vec<Expr>);

impl ProbeList {
    /// Appends `expr`, and returns its probe index.
    pub fn add_probe(&mut self, expr: Expr) -> usize {
        self.0.push(expr);
        self.0.len() - 1
    }
}

/// A monitor for one invariant or one reachability requirement of a property.
pub struct Monitor<'a> {
    /// The index of the property in the plan.
    pub property_index: usize,
    /// The probe of the predicate that activates the monitor.
    source_probe: usize,
    pub predicate: &'a Predicate,
    /// The probe of `predicate`. `error_probe` is that of its error conditions.
    predicate_probe: usize,
    error_probe: Option<usize>,
    requirement: Requirement,
}

enum Requirement {
    /// The predicate stays true. A violation is a failure of this kind.
    Invariant(FailureKind),
    /// The predicate becomes true, within the bound if there is one.
    Reachability(Option<ConvergenceBound>),
    /// The predicate is true, or some action is enabled.
    PossibleReachability,
    /// The predicate is true of every step. Its probe has the value on a stutter step.
    StepInvariant(StepConjuncts),
}

/// The state of one monitor in one run.
#[derive(Clone, Copy, Default)]
pub struct MonitorState {
    /// The time at which the monitor was activated.
    active_since: Option<LogicalTime>,
    pub has_applied: bool,
    pub has_failed: bool,
}

impl MonitorState {
    /// Deactivates the monitor, because a burst of faults has ended the computation.
    pub fn reset(&mut self) {
        self.active_since = None;
    }
}

/// The problem that a monitor detects in a state.
pub enum MonitorAlarm {
    Violation(FailureKind),
    /// The monitored predicate has a runtime error.
    RuntimeError,
    /// The monitored step predicate has this runtime error.
    StepError(Box<RuntimeError>),
}

/// `predicate` holds in every state that is reachable from a state of `source`.
pub struct Invariant<'a> {
    pub source: &'a Predicate,
    pub predicate: &'a Predicate,
}

/// Returns the invariants that `claim` implies.
pub fn list_invariants(claim: &Claim) -> Vec<Invariant<'_>> {
    let to_closure = |predicate| Invariant { source: predicate, predicate };
    match claim {
        Claim::Closed(predicate) => vec![to_closure(predicate)],
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to }
            if from.expr().is_true() =>
        {
            vec![to_closure(to)]
        }
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to } => {
            vec![to_closure(from), to_closure(to)]
        }
        Claim::Temporal { from, formula } => {
            let predicates = formula.extract_invariants().predicates.into_iter();
            predicates.map(|predicate| Invariant { source: from, predicate }).collect()
        }
        Claim::Refines { .. } | Claim::Serializable(_) | Claim::Reachable { .. } => Vec::new(),
    }
}

/// Returns the step predicates that `claim` requires of every step from a reachable state.
pub fn list_step_invariants(claim: &Claim) -> Vec<Invariant<'_>> {
    let Claim::Temporal { from, formula } = claim else { return Vec::new() };
    let predicates = formula.extract_invariants().step_predicates.into_iter();
    predicates.map(|predicate| Invariant { source: from, predicate }).collect()
}

/// Returns the kind of failure that a violated invariant of `claim` is.
pub fn get_violation_kind(claim: &Claim) -> FailureKind {
    match claim {
        Claim::Temporal { .. } => FailureKind::BadPrefix,
        _ => FailureKind::ClosureViolation,
    }
}

impl<'a> Monitor<'a> {
    /// Creates the monitors for `claim`, and adds their probes to `probes`.
    pub fn create_monitors(
        model: &Model,
        property_index: usize,
        claim: &'a Claim,
        probes: &mut ProbeList,
    ) -> Vec<Self> {
        let kind = get_violation_kind(claim);
        let invariants =
            list_invariants(claim).into_iter().map(|Invariant { source, predicate }| {
                (source, predicate, Requirement::Invariant(kind))
            });
        let reachability = match claim {
            Claim::Converges { from, to, within, .. } => {
                Some((from, to, Requirement::Reachability(*within)))
            }
            Claim::ConvergesWeakly { from, to } => {
                Some((from, to, Requirement::PossibleReachability))
            }
            _ => None,
        };
        let step_invariants =
            list_step_invariants(claim).into_iter().map(|Invariant { source, predicate }| {
                (
                    source,
                    predicate,
                    Requirement::StepInvariant(StepConjuncts::new(model, predicate)),
                )
            });
        let create_monitor = |(source, predicate, requirement): (&Predicate, &'a Predicate, _)| {
            let is_step = matches!(requirement, Requirement::StepInvariant(_));
            Self {
                property_index,
                source_probe: probes.add_probe(source.expr().clone()),
                predicate,
                predicate_probe: probes.add_probe(match is_step {
                    true => predicate.expr().to_unprimed(model.variables.len()),
                    false => predicate.expr().clone(),
                }),
                error_probe: (!is_step && !predicate.error_conditions.is_empty()).then(|| {
                    probes.add_probe(build_error_disjunction(&predicate.error_conditions))
                }),
                requirement,
            }
        };
        invariants.chain(reachability).chain(step_invariants).map(create_monitor).collect()
    }

    /// Whether the monitor needs a [`StepChecker`].
    pub fn has_step_invariant(&self) -> bool {
        matches!(self.requirement, Requirement::StepInvariant(_))
    }

    /// Checks the current state of `execution`, and updates `state`.
    #[inline]
    pub fn check_state(
        &self,
        execution: &impl Computation,
        step_checker: Option<&StepChecker>,
        state: &mut MonitorState,
    ) -> Option<MonitorAlarm> {
        let active_since = match state.active_since {
            Some(active_since) => active_since,
            None if state.has_failed || execution.get_probe_value(self.source_probe) == 0 => {
                return None;
            }
            None => {
                state.has_applied = true;
                *state.active_since.insert(execution.get_time())
            }
        };
        if self.error_probe.is_some_and(|error_probe| execution.get_probe_value(error_probe) != 0) {
            return Some(MonitorAlarm::RuntimeError);
        }
        // Rounds counted from `active_since` end no later than the execution's rounds, so their
        // number is at least the number of rounds that the execution has started since then.
        let exceeds_bound = |bound: ConvergenceBound| {
            let elapsed = execution.get_time() - active_since;
            bound.max_count
                < match bound.unit {
                    TimeUnit::Steps => elapsed.steps,
                    TimeUnit::Rounds => elapsed.rounds,
                    TimeUnit::Moves => elapsed.moves,
                }
        };
        let kind = match (&self.requirement, execution.get_probe_value(self.predicate_probe) != 0) {
            (Requirement::Invariant(_), true) => return None,
            (Requirement::Invariant(kind), false) => *kind,
            (Requirement::StepInvariant(conjuncts), holds_on_stutter) => {
                let has_stepped = execution.get_time().steps > active_since.steps;
                match step_checker.filter(|checker| has_stepped && !checker.is_satisfied(conjuncts))
                {
                    Some(checker) if let Some(error) = checker.find_error(self.predicate) => {
                        return Some(MonitorAlarm::StepError(Box::new(error)));
                    }
                    None if holds_on_stutter || !execution.is_deadlock() => return None,
                    _ => FailureKind::BadPrefix,
                }
            }
            (Requirement::PossibleReachability, false) if !execution.has_enabled_action() => {
                FailureKind::Deadlock
            }
            (Requirement::PossibleReachability, _) => return None,
            (&Requirement::Reachability(Some(bound)), _) if exceeds_bound(bound) => {
                FailureKind::BoundExceeded { bound, worst_case: None }
            }
            (Requirement::Reachability(_), true) => {
                state.active_since = None;
                return None;
            }
            (Requirement::Reachability(_), false) if execution.is_deadlock() => {
                FailureKind::Deadlock
            }
            (Requirement::Reachability(_), false) => return None,
        };
        *state = MonitorState { active_since: None, has_applied: true, has_failed: true };
        Some(MonitorAlarm::Violation(kind))
    }

    /// Returns the failure in the last state of `tail`, or `None` if the interpreter does not
    /// confirm it.
    pub fn confirm_failure(&self, kind: FailureKind, tail: Trace) -> Option<Failure> {
        if self.has_step_invariant() {
            let is_false = |&index: &usize| {
                !self
                    .predicate
                    .expr()
                    .holds_in(&tail.states[index].with_successor(tail.after(index)))
            };
            let index = (tail.steps.len().saturating_sub(1)..tail.states.len()).find(is_false)?;
            return Some(Failure::new(kind, tail).with_blame(&self.predicate.clause, index));
        }
        let (is_false, last_index) =
            (!self.predicate.expr().holds_in(tail.last()), tail.states.len() - 1);
        let failure = Failure::new(kind, tail);
        match kind {
            _ if is_false => Some(failure.with_blame(&self.predicate.clause, last_index)),
            FailureKind::BoundExceeded { .. } => Some(failure),
            _ => None,
        }
    }
}
