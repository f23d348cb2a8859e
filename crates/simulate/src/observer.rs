//! The monitors and the probes that a plan needs.

use stabcheck_model::{Claim, Model, Predicate, RuntimeError, State};
use stabcheck_results::{FaultInjection, FaultTiming};

use crate::compiled_model::build_error_disjunction;
use crate::monitor::{Monitor, ProbeList, list_invariants, list_step_invariants};
use crate::monitored_run::ErrorSource;
use crate::{CountedEvent, SimulationPlan};

/// What the runs of `plan` observe in each state.
pub(crate) struct Observer<'a> {
    pub model: &'a Model,
    pub plan: &'a SimulationPlan,
    pub monitors: Vec<Monitor<'a>>,
    /// The index of the probe of the plan's target.
    pub target_probe: Option<usize>,
    /// The probe index of each event that is a predicate.
    pub event_probes: Vec<Option<usize>>,
    /// The index of the probe of any runtime error in [`iter_evaluated_predicates`].
    pub error_probe: usize,
}

/// Returns the predicates of `plan` that are evaluated in every state.
pub(crate) fn iter_evaluated_predicates(plan: &SimulationPlan) -> impl Iterator<Item = &Predicate> {
    let events = plan.events.iter().filter_map(|event| match event {
        CountedEvent::BecomesTrue(predicate) => Some(predicate),
        CountedEvent::ActionTaken(_) => None,
    });
    let sources = plan.properties.iter().flat_map(|property| match &property.claim {
        Claim::Converges { from, to, .. } | Claim::ConvergesWeakly { from, to } => vec![from, to],
        claim => {
            let invariants = list_invariants(claim).into_iter().chain(list_step_invariants(claim));
            invariants.take(1).map(|invariant| invariant.source).collect()
        }
    });
    plan.target.iter().chain(events).chain(sources)
}

impl<'a> Observer<'a> {
    /// Returns the observer of `plan`, and the probes that an execution must maintain for it.
    pub fn new(model: &'a Model, plan: &'a SimulationPlan) -> (Self, ProbeList) {
        let mut probes = ProbeList::default();
        let properties = plan.properties.iter().enumerate();
        let monitors = properties
            .flat_map(|(index, property)| {
                Monitor::create_monitors(model, index, &property.claim, &mut probes)
            })
            .collect();
        let target_probe =
            plan.target.as_ref().map(|target| probes.add_probe(target.expr().clone()));
        let add_event_probe = |event: &CountedEvent| match event {
            CountedEvent::BecomesTrue(predicate) => {
                Some(probes.add_probe(predicate.expr().clone()))
            }
            CountedEvent::ActionTaken(_) => None,
        };
        let event_probes = plan.events.iter().map(add_event_probe).collect();
        let error_probe = probes.add_probe(build_error_disjunction(
            iter_evaluated_predicates(plan).flat_map(|predicate| &predicate.error_conditions),
        ));
        (Self { model, plan, monitors, target_probe, event_probes, error_probe }, probes)
    }

    /// Returns the number of steps between bursts, if the bursts are periodic.
    pub fn get_fault_period(&self) -> Option<u64> {
        match self.plan.fault_injection {
            Some(FaultInjection { timing: FaultTiming::Periodic(steps), .. }) => Some(steps),
            _ => None,
        }
    }

    /// Returns the first runtime error that `source` raises in `state`.
    pub fn find_runtime_error(&self, source: &ErrorSource, state: &State) -> Option<RuntimeError> {
        match source {
            ErrorSource::Step(runtime_error) => Some(&**runtime_error),
            ErrorSource::Monitor(index) => RuntimeError::find_first_raised(
                &self.monitors[*index].predicate.error_conditions,
                state,
            ),
            ErrorSource::ActionOrPredicate => {
                let action_errors =
                    self.model.actions.iter().flat_map(|action| &action.error_conditions);
                let predicate_errors = iter_evaluated_predicates(self.plan)
                    .flat_map(|predicate| &predicate.error_conditions);
                RuntimeError::find_first_raised(action_errors.chain(predicate_errors), state)
            }
        }
        .cloned()
    }
}
